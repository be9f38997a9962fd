// Isolated world. A visitor who touches nothing, lets time pass, and tells the driver what is left to wait for.
const SLICE_MS = 300;
const RUNNABLE = 'script:not([type*="json" i]), iframe, frame, object, embed';
const cancelled = [];
const refreshes = new Set();
const watched = new Set();
const measured = new Set();
let windowStart = null;
let realStart = null;
let interacting = false;
let reported = {};
let leaving = false;
let intercepted = false;
let frameIsLate = false;
let hasTimedDrawing = false;

// Where a sandbox forbids scripts, ours does not run in the page's world either.
const NO_SCRIPTS = { due: null, busy: false, skipped: 0, fired: 0, started: 0, messages: 0, hearsFrames: false, forbidden: true };
const pageState = () => ask("state") ?? { ...NO_SCRIPTS, now: performance.now() };

// A refresh stays scheduled when its tag is removed.
function noteRefreshes() {
  for (const tag of select(document, 'meta[http-equiv="refresh" i]')) refreshes.add(tag.content);
  return [...refreshes];
}

function startWindow() {
  noteRefreshes();
  windowStart = pageState().now;
  realStart = performance.now();
}

const parsed = new Promise((resolve) => document.addEventListener("readystatechange", resolve, { once: true })).then(startWindow);

// The headless browser moves a mouse that nobody holds.
for (const name of ["over", "enter", "move", "out", "leave"].flatMap((each) => ["mouse" + each, "pointer" + each])) {
  addEventListener(name, (event) => event.isTrusted && !interacting && event.stopImmediatePropagation(), true);
}

function onNavigate(event) {
  const staysHere = event.destination.sameDocument || event.defaultPrevented || intercepted;
  intercepted = false;
  if (staysHere) return;
  const { now } = pageState();
  const url = event.destination.url;
  const late = windowStart !== null && now - windowStart > CONFIG.lateMs;
  if (late || !/^https?:/.test(url) || event.downloadRequest !== null) {
    event.preventDefault();
    if (cancelled.length < 5) cancelled.push({ url: clean(url), at: Math.floor(now) });
  } else {
    leaving = true;
  }
}

// Last among the listeners, since the page's router may turn a navigation into a change of route.
function listenLast() {
  window.navigation?.removeEventListener("navigate", onNavigate);
  window.navigation?.addEventListener("navigate", onNavigate);
}
listenLast();
hear("router", listenLast);
hear("intercepted", () => (intercepted = true));

hearOf("watched", (element) => watched.add(element));
hearOf("measured", (element) => element.currentSrc && measured.add(element.currentSrc));

const channel = new MessageChannel();
function nextTask() {
  return new Promise((resolve) => {
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(0);
  });
}

// Observers and animations report when a real frame is drawn.
async function nextFrame() {
  frameIsLate = true;
  await new Promise((resolve) => {
    requestAnimationFrame(() => resolve((frameIsLate = false)));
    setTimeout(resolve, 1000);
  });
  await new Promise((resolve) => setTimeout(resolve));
}

function runningAnimations() {
  const all = [...knownRoots].flatMap((root) => (root.isConnected ? root.getAnimations() : []));
  return all.filter((each) => each.playState === "running" && each.timeline === document.timeline && each.playbackRate);
}

// Until its next event: its start, the end of an iteration, or its end.
function timeLeft({ effect, currentTime, playbackRate }) {
  if (!effect || playbackRate < 0) return -currentTime / playbackRate;
  const { delay, duration, endTime } = effect.getComputedTiming();
  const iterations = currentTime < delay || !duration ? 0 : Math.floor((currentTime - delay) / duration) + 1;
  return Math.max(Math.min(delay + iterations * duration, endTime) - currentTime, 1) / playbackRate;
}

const nextAnimationEvent = (now) => runningAnimations().reduce((first, each) => Math.min(first, now + timeLeft(each)), Infinity);

function isBusy(state) {
  const playing = [...watched].some((each) => each instanceof HTMLMediaElement && !each.paused && !each.ended);
  return state.busy || hasTimedDrawing || leaving || frameIsLate || playing || loadingScripts.size > 0 || document.readyState !== "complete";
}

// A page that passes messages to itself is working in slices, and is not done until they stop.
async function stateAfterMessages(until) {
  for (let before = pageState(); ; ) {
    await nextTask(); // The first hop may be ahead of a message that a promise's callback posts.
    await nextTask();
    const state = pageState();
    if (state.messages === before.messages || state.now >= until) return { ...state, working: state.messages !== before.messages };
    before = state;
  }
}

// Run one slice of timers early. It stops as soon as anything starts that takes real time.
async function skipAhead(limit) {
  let state = await stateAfterMessages(pageState().now + SLICE_MS);
  const first = state;
  const animations = runningAnimations();
  const animationEvent = nextAnimationEvent(state.now);
  // The driver's word that the network is idle only covers what had run when it last heard from us.
  const from = state.fired === reported.fired ? Math.min(state.due ?? Infinity, animationEvent) : state.now;
  const until = Math.min(from + SLICE_MS, animationEvent, limit);
  const mayGoOn = () => !isBusy(state) && !state.working && state.started === reported.started;
  while (mayGoOn() && state.due !== null && state.due <= until) {
    tell("skip-to", state.due);
    state = await stateAfterMessages(until);
  }
  if (mayGoOn() && until < limit) tell("skip-to", until);
  const jump = pageState().skipped - first.skipped;
  for (const animation of animations) if (animation.playState === "running") animation.currentTime += jump * animation.playbackRate;
  tell("rearm");
  await nextFrame();
}

function hasNothingToRun() {
  const handlers = () => document.evaluate('boolean(//@*[starts-with(name(), "on")])', document).booleanValue;
  return !anyWrite && !document.querySelector(RUNNABLE) && !handlers();
}

globalThis.visitor = {
  // `step` is "look", "frame" to look after a real frame, or "skip".
  async poll(step, waitFor) {
    if (windowStart === null) await Promise.race([parsed, new Promise((resolve) => setTimeout(resolve, 500))]);
    if (windowStart === null) return null;
    hasTimedDrawing = document.querySelector("svg :is([onbegin], [onend], [onrepeat])") !== null;
    const isFound = () => !waitFor || document.querySelector(waitFor) !== null;
    if (step === "frame") await nextFrame();
    if (step === "skip") await skipAhead(isFound() ? windowStart + CONFIG.windowMs : Infinity);
    const state = (reported = pageState());
    const due = Math.min(state.due ?? Infinity, nextAnimationEvent(state.now));
    return {
      age: state.now - windowStart,
      real: performance.now() - realStart,
      skipped: state.skipped,
      due: due === Infinity ? null : due - windowStart,
      busy: isBusy(state),
      activity: state.fired + state.started + state.messages,
      inert: state.forbidden || hasNothingToRun(),
      found: isFound(),
      hears_frames: state.hearsFrames,
      refreshes: noteRefreshes(),
      measured: [...measured],
    };
  },

  // The addresses of the images and media whose failure a script is listening for.
  async watchedSources() {
    await parsed;
    const elements = [...watched, ...select(document, "img[onerror], video[onerror], video[onended], audio[onended]")];
    const candidates = (element) => (element.srcset ?? "").split(/,\s+/).map((each) => each.trim().split(" ")[0]);
    const written = elements.flatMap((element) => [element.currentSrc, element.src, ...candidates(element)]);
    return written.filter(Boolean).map((url) => URL.parse(url, document.baseURI)?.href);
  },

  stay() {
    leaving = false;
  },

  interact() {
    interacting = true;
    startWindow();
  },

  addShadowRoot: (root) => void hiddenRoots.set(root.host, root),

  // One string, because the driver's pipe is slow with many small values.
  read() {
    const journal = readJournal();
    const seen = { ...readSnapshot(), ...journal, cancelled, address: location.href, encoding: document.characterSet, parsed: windowStart !== null };
    const text = JSON.stringify(seen, (_, value) => (typeof value === "string" ? clean(value) : value));
    return text.length > CONFIG.maxCharacters ? null : text;
  },
};
