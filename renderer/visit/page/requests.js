// Data requests are work, and each is the `cause` of what the page does with its answer.
// A cause lasts for the task that got the answer, and passes on to the timers and messages that the task sends.
/** @type {string | null} */
let cause = null;
let causeTimer = 0;

function setCause(url) {
  if (cause) nativeClear(causeTimer);
  cause = url || null;
  if (!cause) return;
  causeTimer = nativeTimeout(() => {
    cause = null;
  }, 1);
}

wrapAll({ global: "fetch" }, (native, self, args) => {
  const promise = apply(native, self, args);
  const isBorrowed = self && self !== scope; // Another realm's request is no work of this one's.
  return isBorrowed ? promise : untilSettled("a request", promise, (response) => setCause(response.url));
});

wrapAll({ Response: "arrayBuffer blob bytes formData json text" }, (native, self, args) =>
  untilSettled("a reply's body", apply(native, self, args), () => setCause(self.url)),
);

// Listeners that are added as an object is made run before any of the page's.
watchNew("XMLHttpRequest", (request) => {
  listen(request, "readystatechange", () => request.readyState === 4 && setCause(request.responseURL));
  listen(request, "loadstart", () => {
    const end = untilEvent("a request", request, "loadend");
    // Opening it again drops the request under way, with no other event.
    listen(request, "readystatechange", () => request.readyState === 1 && end());
  });
});

watchNew("WebSocket", (socket) => {
  untilEvent("a socket", socket, "close");
  listen(socket, "message", () => setCause(socket.url));
});

const CLOSED = CONFIG.channel + "closed";
watchNew("EventSource", (source) => {
  const end = untilEvent("an event stream", source, CLOSED);
  listen(source, "error", () => source.readyState === source.CLOSED && end());
  listen(source, "message", () => setCause(source.url));
});
watchAll({ EventSource: "close" }, (source) => source.dispatchEvent(new Event(CLOSED)));
