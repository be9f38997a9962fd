// Page's world. Tells the journal before and after each write to the document, and on request who is writing.
const NativeError = Error;
const { captureStackTrace } = Error;
const { set } = Reflect;
const isConnectedGetter = getter(Node, "isConnected");
const { Node: NativeNode } = window;
const { toLowerCase } = String.prototype;
const markupAttributes = Object.create(null);
for (const name of CONFIG.attributes) markupAttributes[name] = true;
let depth = 0;

const isDetached = (value) => !(value instanceof NativeNode) || !apply(isConnectedGetter, value, []);

function announcedWrite(native, self, args) {
  // A script that runs as it is inserted writes from inside the write that inserted it.
  tell("write", depth ? 2 : 0);
  depth++;
  try {
    return apply(native, self, args);
  } finally {
    depth--;
    tell("write", 1);
  }
}

const CHILDREN = "append prepend replaceChildren moveBefore";
const SIBLINGS = "before after remove replaceWith";
const WRITES = {
  Node: "appendChild insertBefore removeChild replaceChild textContent= nodeValue=",
  Element: `${CHILDREN} ${SIBLINGS} insertAdjacentElement insertAdjacentHTML insertAdjacentText innerHTML= outerHTML= setHTML setHTMLUnsafe setAttributeNS removeAttributeNS setAttributeNode removeAttributeNode`,
  CharacterData: `${SIBLINGS} data= appendData deleteData insertData replaceData`,
  Document: `${CHILDREN} open write writeln adoptNode title= body=`,
  DocumentFragment: CHILDREN,
  ShadowRoot: "innerHTML= setHTML setHTMLUnsafe",
  HTMLElement: "innerText= outerText=",
  HTMLScriptElement: "text= textContent= innerText= src= type=",
  HTMLMetaElement: "content= name=",
  HTMLLinkElement: "href= rel= hreflang=",
  HTMLAnchorElement: "href=",
  HTMLBaseElement: "href=",
  HTMLImageElement: "src=",
  HTMLTitleElement: "text=",
  HTMLTimeElement: "dateTime=",
  HTMLDataElement: "value=",
};
const ATTRIBUTE_WRITES = "setAttribute removeAttribute toggleAttribute";
const writeNames = Object.create(null);
for (const name of [...Object.values(WRITES), ATTRIBUTE_WRITES].join(" ").split(/[ =]+/)) writeNames[name] = true;

wrapAll(WRITES, (native, self, args) => (isDetached(self) && isDetached(args[0]) ? apply : announcedWrite)(native, self, args));
wrapAll({ Element: ATTRIBUTE_WRITES }, (native, self, args) => {
  const matters = !isDetached(self) && typeof args[0] === "string" && markupAttributes[apply(toLowerCase, args[0], [])];
  return (matters ? announcedWrite : apply)(native, self, args);
});
wrapAll({ Attr: "value=", Range: "insertNode deleteContents extractContents surroundContents" }, announcedWrite);
wrap(Element.prototype, "attachShadow", (native, self, args) => {
  const root = apply(native, self, args);
  tellOf("shadow-root", root);
  return root;
});

// A page may have frozen Error, and then nobody is named.
function callSites() {
  const { prepareStackTrace, stackTraceLimit } = NativeError;
  const holder = {};
  set(NativeError, "prepareStackTrace", (_, sites) => sites);
  set(NativeError, "stackTraceLimit", 40);
  captureStackTrace(holder);
  const sites = holder.stack;
  set(NativeError, "prepareStackTrace", prepareStackTrace);
  set(NativeError, "stackTraceLimit", stackTraceLimit);
  return typeof sites === "object" ? sites : [];
}

// Monitoring and consent scripts put functions of their own in place of the DOM's.
const isStandInForWrite = (site) => writeNames[site.getMethodName()] && window[site.getTypeName()]?.prototype instanceof NativeNode;

// The callers of the innermost write (1), or of the one around it (2).
answer("who", (level) => {
  const sites = callSites();
  const frames = [];
  for (let index = 0; index < sites.length && frames.length < 12; index++) {
    const site = sites[index];
    if (site.getScriptNameOrSourceURL() === CONFIG.scriptName) {
      if (site.getFunctionName() === "announcedWrite") level--;
    } else if (level <= 0 && site.getLineNumber()) {
      const url = site.getFileName() || "";
      frames[frames.length] = {
        url,
        wraps: !!isStandInForWrite(site),
        line: site.getLineNumber(),
        column: site.getColumnNumber(),
        origin: site.isEval() ? `${site.getEvalOrigin()}` : "",
        hash: url || site.isEval() ? "" : site.getScriptHash(),
      };
    }
  }
  return { frames, at: floor(now()) };
});
