// Page's world. Timers run in real time, and can also be run early by moving the page's clocks forward.
const { setTimeout: nativeTimeout, clearTimeout: nativeClear, cancelAnimationFrame: nativeCancelFrame } = window;
const { DOMException, AbortController, Date: NativeDate } = window;
const { abort } = AbortController.prototype;
const { floor, max } = Math;
const nativeNow = performance.now.bind(performance);
const nativeDateNow = Date.now;
const FRAME_MS = 1000 / 60;

const timers = Object.create(null);
let skipped = 0;
let fired = 0;
let nesting = 0;
let serial = 0;

const now = () => nativeNow() + skipped;
const dateNow = () => nativeDateNow() + floor(skipped);
// The standard slows a chain of timers that have no delay.
const dueAfter = (delay, depth) => now() + (depth > 5 ? max(delay, 4) : delay);

function arm(timer) {
  nativeClear(timer.native);
  timer.native = nativeTimeout(() => fire(timer), timer.due - now() + 0.999);
}

function fire(timer) {
  fired++;
  if (timer.isFrame) nativeCancelFrame(timer.native);
  else nativeClear(timer.native);
  if (timer.repeats) {
    timer.due = dueAfter(timer.delay, ++timer.depth);
    arm(timer);
  } else {
    delete timers[timer.key];
  }
  nesting = timer.depth;
  try {
    if (typeof timer.handler === "function") apply(timer.handler, window, timer.args);
    else nativeTimeout(timer.handler); // Code as a string stays under the page's own CSP.
  } finally {
    nesting = 0;
  }
}

function schedule(repeats, handler, wait, ...args) {
  const delay = max(wait | 0, 0);
  const depth = nesting + 1;
  const timer = { handler, args, delay, repeats, depth, due: dueAfter(delay, depth), serial: serial++, isFrame: false };
  timer.key = timer.native = nativeTimeout(() => fire(timer), delay);
  timers[timer.key] = timer;
  return timer.key;
}

function earliest() {
  let first = null;
  for (const key in timers) {
    const timer = timers[key];
    if (!first || timer.due < first.due || (timer.due === first.due && timer.serial < first.serial)) first = timer;
  }
  return first;
}

const scheduleOnce = schedule.bind(null, false);
const scheduleRepeats = schedule.bind(null, true);
wrap(window, "setTimeout", (_, __, args) => apply(scheduleOnce, null, args));
wrap(window, "setInterval", (_, __, args) => apply(scheduleRepeats, null, args));
wrapAll({ window: "clearTimeout clearInterval" }, (_, __, args) => {
  const timer = timers[args[0] | 0];
  if (!timer) return;
  nativeClear(timer.native);
  delete timers[timer.key];
});
wrap(window, "requestAnimationFrame", (native, _, args) => {
  if (typeof args[0] !== "function") return apply(native, window, args);
  const due = (floor(now() / FRAME_MS + 1e-6) + 1) * FRAME_MS;
  const timer = { handler: args[0], args: [due], repeats: false, depth: 0, due, serial: serial++, isFrame: true };
  timer.native = native((time) => {
    timer.args = [time + skipped];
    fire(timer);
  });
  timers[(timer.key = "frame" + timer.native)] = timer;
  return timer.native;
});
wrap(window, "cancelAnimationFrame", (native, _, args) => {
  delete timers["frame" + args[0]];
  return apply(native, window, args);
});
wrap(AbortSignal, "timeout", (_, __, args) => {
  const controller = new AbortController();
  const timeOut = () => apply(abort, controller, [new DOMException("signal timed out", "TimeoutError")]);
  schedule(false, timeOut, args[0] > 2 ** 31 - 1 ? 2 ** 31 - 1 : args[0]);
  return controller.signal;
});

wrap(Performance.prototype, "now", now);
wrap(Date, "now", dateNow);
wrapConstructor("Date", {
  apply: () => `${new NativeDate(dateNow())}`,
  construct: (target, args, newTarget) => construct(target, args.length ? args : [dateNow()], newTarget),
});

hear("skip-to", (time) => {
  skipped += max(time - now(), 0);
  const timer = earliest();
  if (timer && timer.due <= time) fire(timer);
});
hear("rearm", () => {
  for (const key in timers) if (!timers[key].isFrame) arm(timers[key]);
});
