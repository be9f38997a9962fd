// Page's world. Work that takes real time: while any is open, no timer may be run early.
const { then } = Promise.prototype;
const idleCallbacks = Object.create(null);
let open = 0;
let started = 0;
let messages = 0;
let hearsFrames = false;
let readsOtherClock = false;

function begin() {
  let done = false;
  open++;
  started++;
  return () => {
    if (!done) open--;
    done = true;
  };
}

function untilEvent(target, ...names) {
  const end = begin();
  for (let index = 0; index < names.length; index++) apply(listen, target, [names[index], end]);
  return target;
}

const BODY = "arrayBuffer blob bytes formData json text";
wrapAll(
  {
    window: "fetch createImageBitmap",
    Response: BODY,
    Request: BODY,
    Blob: "arrayBuffer bytes text",
    ReadableStream: "pipeTo",
    ReadableStreamDefaultReader: "read",
    ReadableStreamBYOBReader: "read",
    SubtleCrypto: "decrypt deriveBits deriveKey digest encrypt exportKey generateKey importKey sign unwrapKey verify wrapKey",
    WebAssembly: "compile compileStreaming instantiate instantiateStreaming",
    CacheStorage: "delete has keys match open",
    Cache: "add addAll delete keys match matchAll put",
    CookieStore: "delete get getAll set",
    StorageManager: "estimate getDirectory persist persisted",
    IDBFactory: "databases",
    LockManager: "query request",
    Permissions: "query",
    Scheduler: "postTask yield",
    FontFace: "load",
    FontFaceSet: "load",
    HTMLImageElement: "decode",
    OffscreenCanvas: "convertToBlob",
    OfflineAudioContext: "startRendering",
    BaseAudioContext: "decodeAudioData",
    MediaDevices: "enumerateDevices",
    Navigator: "getBattery",
    NavigatorUAData: "getHighEntropyValues",
    ServiceWorkerContainer: "getRegistration getRegistrations",
  },
  (native, self, args) => {
    const promise = apply(native, self, args);
    const end = begin();
    const fail = (error) => {
      end();
      throw error;
    };
    return apply(then, promise, [(value) => (end(), value), fail]);
  },
);

wrapAll({ IDBFactory: "open deleteDatabase" }, (native, self, args) => untilEvent(apply(native, self, args), "success", "error"));
wrapAll({ IDBDatabase: "transaction" }, (native, self, args) => untilEvent(apply(native, self, args), "complete", "abort"));
wrapAll({ FileReader: "readAsArrayBuffer readAsBinaryString readAsDataURL readAsText" }, (native, self, args) => {
  apply(native, self, args);
  untilEvent(self, "loadend");
});
wrapConstructor("WebSocket", { construct: (type, args, newTarget) => untilEvent(construct(type, args, newTarget), "close") });

wrapAll({ window: "requestIdleCallback", HTMLCanvasElement: "toBlob" }, (native, self, args) => {
  const callback = args[0];
  if (typeof callback !== "function") return apply(native, self, args);
  args[0] = (value) => (end(), callback(value));
  const id = apply(native, self, args);
  const end = (idleCallbacks[id] = begin());
  return id;
});
wrap(window, "cancelIdleCallback", (native, self, args) => (idleCallbacks[args[0]]?.(), apply(native, self, args)));

// Nothing tells when these are done, so the rest of the window passes in real time.
for (const name of ["Worker", "SharedWorker", "RTCPeerConnection", "WebTransport"]) {
  wrapConstructor(name, { construct: (type, args, newTarget) => (begin(), construct(type, args, newTarget)) });
}
wrapAll(
  { ReadableStream: "values", ServiceWorkerContainer: "register", Geolocation: "getCurrentPosition watchPosition", Document: "startViewTransition" },
  (native, self, args) => (begin(), apply(native, self, args)),
);
wrap(ReadableStream.prototype, Symbol.asyncIterator, (native, self, args) => (begin(), apply(native, self, args)));
const readOtherClock = (native, self, args) => ((readsOtherClock = true), apply(native, self, args));
wrapAll({ AnimationTimeline: "currentTime?" }, readOtherClock);
for (const name of ["instant", "zonedDateTimeISO", "plainDateTimeISO", "plainTimeISO"]) wrap(window.Temporal?.Now, name, readOtherClock);

// The driver sees the requests that these start, and the next frame delivers what the observers saw.
wrapAll(
  { XMLHttpRequest: "send", HTMLImageElement: "src=", IntersectionObserver: "observe", ResizeObserver: "observe" },
  (native, self, args) => (started++, apply(native, self, args)),
);
wrapAll({ MessagePort: "postMessage", BroadcastChannel: "postMessage" }, (native, self, args) => (messages++, apply(native, self, args)));
apply(listen, window, ["message", () => messages++]);

// Another origin's frame can only matter to a page that talks to it.
wrapAll({ window: "onmessage=", HTMLIFrameElement: "contentWindow?" }, (native, self, args) => ((hearsFrames = true), apply(native, self, args)));

// Images and media get a stand-in, unless a script would notice.
const { HTMLImageElement, HTMLMediaElement, SVGAnimationElement } = window;
wrap(EventTarget.prototype, "addEventListener", (native, self, args) => {
  if (args[0] === "message" && (self ?? window) === window) hearsFrames = true;
  if (self instanceof HTMLMediaElement || (args[0] === "error" && self instanceof HTMLImageElement)) tellOf("watched", self);
  if (self instanceof SVGAnimationElement) readsOtherClock = true;
  apply(native, self, args);
  if (args[0] === "navigate") tell("router");
});
wrapAll({ Navigation: "onnavigate=" }, (native, self, args) => (apply(native, self, args), tell("router")));
wrapAll({ NavigateEvent: "intercept" }, (native, self, args) => (apply(native, self, args), tell("intercepted")));
wrapAll({ HTMLElement: "onerror= onended= ontimeupdate=", HTMLMediaElement: "play" }, (native, self, args) => {
  if (self instanceof HTMLImageElement || self instanceof HTMLMediaElement) tellOf("watched", self);
  return apply(native, self, args);
});
wrapAll(
  { HTMLImageElement: "naturalWidth? naturalHeight? width? height?", HTMLMediaElement: "duration?", HTMLVideoElement: "videoWidth? videoHeight?" },
  (native, self, args) => {
    const value = apply(native, self, args);
    if (value <= 1) tellOf("measured", self); // A stand-in is one pixel, or under a second.
    return value;
  },
);

answer("state", () => ({ now: now(), due: earliest()?.due ?? null, busy: open > 0 || readsOtherClock, skipped, fired, started, messages, hearsFrames }));
