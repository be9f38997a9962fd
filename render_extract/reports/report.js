"use strict";
const SCREENFUL = 100;
const SIGNS = { added: "+", removed: "−", changed: "~", duplicated: "=" };
const byId = (id) => document.getElementById(id);
const shared = JSON.parse(byId("shared").textContent);
const detailScripts = document.querySelectorAll("script.details");
const pages = [...document.querySelectorAll("script.rows")]
  .flatMap((script) => JSON.parse(script.textContent))
  .map(([url, standing, types, changes, errors, warnings, causes], index) => {
    const words = [url, ...types.map(([name]) => name), ...causes].join(" ").toLowerCase();
    return { index, url, standing, types, changes, errors, warnings, causes, words };
  });
let matching = pages;
let shown = 0;
let cause = "";

// Strings become text nodes, so nothing from an audited page is ever read as HTML.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function table(title, headings, rows) {
  if (!rows.length) return "";
  const head = make("thead", "", make("tr", "", ...headings.map((heading) => make("th", "", heading))));
  const body = make("tbody", "", ...rows.map((cells) => make("tr", "", ...cells.map((cell) => make("td", "", cell)))));
  return make("div", "", make("h3", "", title), make("table", "", head, body));
}

function side(title, sections) {
  const line = ([path, value, mark]) => make("p", mark, ...[SIGNS[mark] ?? "", path, value].map((text) => make("span", "", text)));
  const item = ([name, mark, lines]) => make("div", `item ${mark}`, make("h4", "", mark ? `${name} · ${mark}` : name), ...lines.map(line));
  return make("div", "", make("h3", "", title), ...(sections.length ? sections.map(item) : [make("p", "quiet", "Nothing.")]));
}

function detailRow(page) {
  const detail = JSON.parse(detailScripts[Math.floor(page.index / shared.batch)].textContent)[page.index % shared.batch];
  const seen = (word) => (word ? make("span", word, word) : "");
  const yesOrNo = (flag) => (flag === null ? "" : seen(flag ? "yes" : "no"));
  const script = (name, chain) => make("div", "", make("span", "script", name), make("p", "quiet", chain.join(" ← ")));
  const rendered = detail.rendered === true ? detail.raw : detail.rendered;
  const cell = make(
    "td",
    "",
    make("strong", "", detail.verdict),
    detail.final ? make("p", "quiet", `It lands on ${detail.final}`) : "",
    table("What JavaScript did", ["Markup", "Change", "Script, and what loaded it"], detail.changes.map(([kind, what, how, name, chain]) => [make("span", kind, what), how, script(name, chain)])),
    detail.more ? make("p", "quiet", `${detail.more} more changes are in the JSON report.`) : "",
    table("Findings", ["Severity", "Rule", "Finding"], detail.findings.map(([severity, rule, message]) => [make("span", `badge ${severity}`, severity), rule, message])),
    table("Who sees what", ["Markup", ...shared.readers], detail.reach.map(([what, ...readers]) => [what, ...readers.map(seen)])),
    table("Eligible for Google's rich results", ["Result", "Raw HTML", "Rendered"], detail.eligible.map(([name, ...flags]) => [name, ...flags.map(yesOrNo)])),
    make("div", "sides", detail.raw ? side("Raw HTML", detail.raw) : "", rendered ? side("Rendered", rendered) : ""),
  );
  cell.colSpan = 6;
  return make("tr", "detail", cell);
}

function pageRow(page) {
  const opener = make("button", "opener", page.url);
  const badge = make("span", "badge", shared.labels[page.standing]);
  const number = (value, className) => make("td", `number ${value ? className : "quiet"}`, value || "–");
  const types = page.types.map(([name, served]) => make("span", served ? "type" : "type late", name));
  const row = make("tr", "", make("td", "", opener), make("td", "", badge), make("td", "", ...types));
  row.append(number(page.changes, ""), number(page.errors, "error"), number(page.warnings, "warning"));
  badge.dataset.standing = page.standing;
  opener.ariaExpanded = "false";
  opener.onclick = () => {
    const wasOpen = opener.ariaExpanded === "true";
    opener.ariaExpanded = String(!wasOpen);
    if (wasOpen) row.nextSibling.remove();
    else row.after(detailRow(page));
  };
  return row;
}

function showMore() {
  const rows = matching.slice(shown, shown + SCREENFUL).map(pageRow);
  byId("rows").append(...rows);
  shown += rows.length;
  byId("more").hidden = shown === matching.length;
  byId("tally").textContent = `Showing ${shown.toLocaleString("en")} of ${matching.length.toLocaleString("en")} pages.`;
  return rows[0]?.querySelector("button");
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const standing = byId("standing").value;
  const needsErrors = byId("errors").checked;
  matching = pages.filter(
    (page) =>
      (!standing || page.standing === standing) &&
      (!needsErrors || page.errors) &&
      (!cause || page.causes.includes(cause)) &&
      words.every((word) => page.words.includes(word)),
  );
  byId("cause").hidden = !cause;
  byId("cause").textContent = `${cause} ✕`;
  byId("rows").replaceChildren();
  shown = 0;
  return showMore();
}

function showOnly(standing, wantedCause) {
  byId("search").value = "";
  byId("errors").checked = false;
  byId("standing").value = standing;
  cause = wantedCause;
  filter();
  byId("pages").scrollIntoView();
  byId("tally").focus({ preventScroll: true });
}

for (const id of ["search", "standing", "errors"]) byId(id).oninput = filter;
for (const button of document.querySelectorAll(".tiles button, .causes button")) {
  button.onclick = () => showOnly(button.dataset.standing ?? "", button.dataset.cause ?? "");
}
byId("cause").onclick = () => showOnly("", "");
byId("more").onclick = () => showMore()?.focus();
const firstOpener = filter();
if (pages.length === 1) firstOpener.click();
