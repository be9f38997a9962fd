// Isolated world. Reads the live DOM into the elements that extract/tree.py describes.
const ATTRIBUTES = new Set(CONFIG.attributes);
const ids = new WeakMap();
const hiddenRoots = new WeakMap();
let nextId = 0;
let selector = CONFIG.markup;

// A form's fields shadow its own properties, so go through the prototypes.
const parentNodeOf = getter(Node, "parentNode");
const attributesOf = getter(Element, "attributes");
const matches = (element, pattern) => Element.prototype.matches.call(element, pattern);
const select = (root, pattern) => (root instanceof Element ? Element.prototype : root).querySelectorAll.call(root, pattern);
const shadowRootOf = (element) => (element.shadowRoot instanceof ShadowRoot ? element.shadowRoot : hiddenRoots.get(element));
const clean = (text) => text.toWellFormed();

function parentOf(node) {
  const parent = parentNodeOf.call(node);
  return parent instanceof ShadowRoot ? parent.host : parent;
}

function idOf(element) {
  if (!ids.has(element)) ids.set(element, nextId++);
  return ids.get(element);
}

// Markup elements in page order, through shadow roots.
function findMarkup(root, onShadowRoot, found = []) {
  const kept = new Set(select(root, selector));
  if (root instanceof Element && matches(root, selector)) kept.add(root);
  for (const element of root instanceof Element ? [root, ...select(root, "*")] : select(root, "*")) {
    if (kept.has(element)) found.push(element);
    const shadowRoot = shadowRootOf(element);
    if (shadowRoot) {
      onShadowRoot(shadowRoot);
      findMarkup(shadowRoot, onShadowRoot, found);
    }
  }
  return found;
}

function findAllMarkup(onShadowRoot = () => {}) {
  const found = findMarkup(document, onShadowRoot);
  if (selector !== CONFIG.markup || !found.some((element) => matches(element, "[itemref]"))) return found;
  selector += ", [id]";
  return findMarkup(document, onShadowRoot);
}

function textOf(element) {
  if (matches(element, CONFIG.notText) || !select(element, CONFIG.notText).length) return element.textContent;
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_CDATA_SECTION);
  let text = "";
  while (walker.nextNode()) if (!matches(walker.currentNode.parentNode, CONFIG.notText)) text += walker.currentNode.data;
  return text;
}

function rowOf(element, isKept) {
  let parent = parentOf(element);
  while (parent && !isKept(parent)) parent = parentOf(parent);
  const attributes = {};
  for (const { name, value } of attributesOf.call(element)) if (ATTRIBUTES.has(name)) attributes[name] = clean(value);
  const text = matches(element, CONFIG.textHolders) ? clean(textOf(element)) : "";
  return [idOf(element), parent && idOf(parent), clean(`${element.localName}`), attributes, text];
}

function readVisible() {
  const seen = { text: [], struck: [], headings: [] };
  let leadStart = null;
  const pending = document.body ? [[document.body, seen.text, null]] : [];
  while (pending.length) {
    let [node, sink, heading] = pending.pop();
    if (node instanceof Text) {
      sink.push(node.data);
      heading?.push(node.data);
      if (heading && heading === seen.headings.find((each) => each.join("").trim())) leadStart = seen.text.length;
    } else if (node instanceof HTMLElement && !matches(node, CONFIG.notText)) {
      const style = getComputedStyle(node);
      if (style.display === "none" || style.visibility === "hidden") continue;
      if (style.textDecorationLine.includes("line-through")) sink = seen.struck;
      if (node.localName === "h1") seen.headings.push((heading = []));
      const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
      const isFolded = node instanceof HTMLDetailsElement && !node.open;
      const children = isFolded ? select(node, ":scope > summary") : slotted.length ? slotted : (shadowRootOf(node) ?? node).childNodes;
      for (let index = children.length - 1; index >= 0; index--) pending.push([children[index], sink, heading]);
    }
  }
  const join = (parts) => clean(parts.join(" ").replace(/\s+/g, " ").trim());
  const lead = leadStart === null ? "" : clean(join(seen.text.slice(leadStart)).slice(0, CONFIG.leadLength));
  return { text: join(seen.text), lead, struck: join(seen.struck), headings: seen.headings.map(join).filter(Boolean) };
}

function readSnapshot() {
  const roots = [document];
  const kept = new Set(findAllMarkup((root) => roots.push(root)));
  const elements = [...kept].map((element) => rowOf(element, (each) => kept.has(each)));
  const anchors = CONFIG.links ? roots.flatMap((root) => [...select(root, "a[href], area[href]")]) : [];
  const links = new Set(anchors.map((anchor) => anchor.href).filter((url) => typeof url === "string"));
  const makesClaims = [...kept].some((each) => matches(each, 'script, [itemscope], [typeof], meta[property*="price"]'));
  return { elements, visible: makesClaims ? readVisible() : {}, links: [...links] };
}
