// Pages patch built-ins, so whatever our scripts need later is taken now, before any of the page's code has run.
// For the same reason, code in the page's own world uses no array methods, `for…of` or `Map` once it is installed.
const { apply, construct, getOwnPropertyDescriptor, defineProperty } = Reflect;
const { addEventListener: nativeListen } = EventTarget.prototype;
const { stopImmediatePropagation: nativeStop } = Event.prototype;
const { postMessage: nativePortPost } = MessagePort.prototype;
const { floor, max, min } = Math;
const NativeProxy = Proxy;

/** @type {any} The window, or a worker's own global. */
const scope = globalThis;

/** @returns {any} An object to use as a map. */
const table = () => Object.create(null);

/** @returns {any} */
const getterOf = (type, name) => getOwnPropertyDescriptor(type.prototype, name)?.get;

function listen(target, name, handle, capture = false) {
  apply(nativeListen, target, [name, handle, capture]);
}
