// Isolated world. A visitor who touches nothing, lets time pass, and tells the driver what is left to wait for.
const SLICE_MS = 300;
const RUNNABLE = 'script:not([type*="json" i]), iframe, frame, object, embed';
const cancelled = [];
const watched = new Set();
const measured = new Set();
let windowStart = null;
let realStart = null;
let interacting = false;
let reported = {};
let leaving = false;
let frameIsLate = false;

function startWindow() {
  windowStart = ask("state").now;
  realStart = performance.now();
}

const parsed = new Promise((resolve) => document.addEventListener("readystatechange", resolve, { once: true })).then(startWindow);

// The headless browser moves a mouse that nobody holds.
for (const name of ["over", "enter", "move", "out", "leave"].flatMap((each) => ["mouse" + each, "pointer" + each])) {
  addEventListener(name, (event) => event.isTrusted && !interacting && event.stopImmediatePropagation(), true);
}

window.navigation?.addEventListener("navigate", (event) => {
  if (event.destination.sameDocument) return;
  const { now } = ask("state");
  const url = event.destination.url;
  const late = windowStart !== null && now - windowStart > CONFIG.lateMs;
  if (late || !/^https?:/.test(url) || event.downloadRequest !== null) {
    event.preventDefault();
    if (cancelled.length < 5) cancelled.push({ url: clean(url), at: Math.floor(now) });
  } else {
    leaving = true;
  }
});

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

const runningAnimations = () => document.getAnimations().filter((each) => each.playState === "running" && each.timeline === document.timeline && each.playbackRate);

function timeLeft(animation) {
  const end = animation.playbackRate > 0 ? (animation.effect?.getComputedTiming().endTime ?? 0) : 0;
  return (end - animation.currentTime) / animation.playbackRate;
}

const nextAnimationEnd = (now) => runningAnimations().reduce((first, each) => Math.min(first, now + timeLeft(each)), Infinity);

function isBusy(state) {
  const playing = [...watched].some((each) => each instanceof HTMLMediaElement && !each.paused && !each.ended);
  return state.busy || leaving || frameIsLate || playing || loadingScripts.size > 0 || document.readyState !== "complete";
}

// A page that passes messages to itself is working in slices, and is not done until they stop.
async function stateAfterMessages(until) {
  for (let before = ask("state"); ; ) {
    await nextTask(); // The first hop may be ahead of a message that a promise's callback posts.
    await nextTask();
    const state = ask("state");
    if (state.messages === before.messages || state.now >= until) return { ...state, working: state.messages !== before.messages };
    before = state;
  }
}

// Run one slice of timers early. It stops as soon as anything starts that takes real time.
async function skipAhead(limit) {
  let state = await stateAfterMessages(ask("state").now + SLICE_MS);
  const first = state;
  const animations = runningAnimations();
  const animationEnd = nextAnimationEnd(state.now);
  // The driver's word that the network is idle only covers what had run when it last heard from us.
  const from = state.fired === reported.fired ? Math.min(state.due ?? Infinity, animationEnd) : state.now;
  const until = Math.min(from + SLICE_MS, animationEnd, limit);
  const mayGoOn = () => !isBusy(state) && !state.working && state.started === reported.started;
  while (mayGoOn() && state.due !== null && state.due <= until) {
    tell("skip-to", state.due);
    state = await stateAfterMessages(until);
  }
  if (mayGoOn() && until < limit) tell("skip-to", until);
  const jump = ask("state").skipped - first.skipped;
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
    const isFound = () => !waitFor || document.querySelector(waitFor) !== null;
    if (step === "frame") await nextFrame();
    if (step === "skip") await skipAhead(isFound() ? windowStart + CONFIG.windowMs : Infinity);
    const state = (reported = ask("state"));
    const due = Math.min(state.due ?? Infinity, nextAnimationEnd(state.now));
    return {
      age: state.now - windowStart,
      real: performance.now() - realStart,
      skipped: state.skipped,
      due: due === Infinity ? null : due - windowStart,
      busy: isBusy(state),
      activity: state.fired + state.started + state.messages,
      inert: hasNothingToRun(),
      found: isFound(),
      hears_frames: state.hearsFrames,
      refresh: document.querySelector('meta[http-equiv="refresh" i]')?.content ?? null,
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
