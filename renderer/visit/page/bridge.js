// The page's own world and our isolated one share no variables, only the DOM.
// They talk through synchronous events on `performance`, whose listeners survive document.open().
// Pages patch built-ins, so whatever is needed later is taken now.
const { apply, construct, getOwnPropertyDescriptor, defineProperty } = Reflect;
const { addEventListener: listen, dispatchEvent: dispatch } = EventTarget.prototype;
const { CustomEvent, FocusEvent, Proxy } = window;
const bus = performance;
const getter = (type, name) => getOwnPropertyDescriptor(type.prototype, name).get;
const detailOf = getter(CustomEvent, "detail");

const tell = (name, detail) => apply(dispatch, bus, [new CustomEvent(CONFIG.channel + name, { detail })]);
const tellOf = (name, node) => apply(dispatch, bus, [new FocusEvent(CONFIG.channel + name, { relatedTarget: node })]);
const hear = (name, handle) => apply(listen, bus, [CONFIG.channel + name, (event) => handle(apply(detailOf, event, []))]);
const hearOf = (name, handle) => apply(listen, bus, [CONFIG.channel + name, (event) => handle(event.relatedTarget)]);
const answer = (name, reply) => hear(name, (detail) => tell("reply", reply(detail)));
