// Page's world. Proxies keep the name, the length and the "[native code]" that libraries look for.
function wrap(owner, name, call, part = "value") {
  const descriptor = owner && getOwnPropertyDescriptor(owner, name);
  if (typeof descriptor?.[part] !== "function") return;
  descriptor[part] = new Proxy(descriptor[part], { apply: call });
  defineProperty(owner, name, descriptor);
}

// `table` maps an interface, or an object such as WebAssembly, to its members. "x=" is a setter and "x?" a getter.
function wrapAll(table, call) {
  for (const [type, members] of Object.entries(table)) {
    const owner = type === "window" ? window : (window[type]?.prototype ?? window[type]);
    for (const member of members.split(" ")) {
      wrap(owner, member.replace(/[=?]$/, ""), call, { "=": "set", "?": "get" }[member.at(-1)]);
    }
  }
}

function wrapConstructor(name, traps) {
  if (!window[name]) return;
  const proxy = new Proxy(window[name], traps);
  defineProperty(proxy.prototype, "constructor", { value: proxy });
  window[name] = proxy;
}
