// The list at the side, and the way from an address to what is shown.

import { address, button, counted, filled, make, matches } from "./dom.js";
import { FunctionView } from "./function.js";
import { tableView } from "./table.js";

const chunks = document.querySelectorAll('script[type="application/gzip"]');

/**
 * @param {number} chunk
 * @returns {Promise<unknown>}
 */
function unpack(chunk) {
  const text = atob(chunks[chunk].textContent ?? "");
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const index = /** @type {Index} */ (await unpack(0));
const [main, list] = [make("main"), make("div", { class: "list" })];
const search = make("input", {
  type: "search",
  placeholder: "Search (/)",
  "aria-label": "Search functions and findings",
});

/** @type {{at: number, view: FunctionView} | undefined} */
let shown;

/** Of each part of the list, until more are asked for. */
const MOST_ENTRIES = 100;

function drawList() {
  /** @param {Entry} entry */
  const linked = ({ text, detail, link }) => ({ text, detail, href: link ? address(link) : "#" });
  const tables = index.tables.map(({ name, size }, at) => ({
    text: name,
    detail: counted(size, "row"),
    href: `#table=${at}`,
  }));
  const parts = {
    Findings: index.findings.map(linked),
    [index.functions.length > 0 ? "Relations" : "Tables"]: tables,
    Functions: index.functions.map(linked),
  };
  const sections = Object.entries(parts).flatMap(([title, all]) => {
    const isExact = (/** @type {{text: string}} */ entry) =>
      Number(entry.text.toLowerCase() === search.value.trim().toLowerCase());
    const kept = all
      .filter(({ text, detail }) => matches(`${text} ${detail}`, search.value))
      .sort((a, b) => isExact(b) - isExact(a));
    const links = (/** @type {typeof kept} */ entries) =>
      entries.map(({ text, detail, href }) =>
        make("a", { href, tabindex: -1, title: text }, text, make("small", {}, detail)),
      );
    const first = links(kept.slice(0, title === "Findings" && !search.value ? 5 : MOST_ENTRIES));
    const more = button(`Show all ${kept.length.toLocaleString("en")}`, () => {
      const rest = links(kept.slice(first.length));
      more.replaceWith(filled(make("div"), {}, rest));
      rest[0].focus();
    });
    const heading = make("h2", {}, title, make("span", { class: "quiet" }, kept.length.toLocaleString("en")));
    return kept.length > 0
      ? [make("section", { "aria-label": title }, heading, ...first, kept.length > first.length ? more : "")]
      : [];
  });
  list.replaceChildren(...(sections.length > 0 ? sections : [make("p", { class: "quiet" }, "Nothing matches.")]));
  markCurrent();
}

function markCurrent() {
  const own = [location.hash, shown ? `#function=${shown.at}` : ""];
  for (const link of list.querySelectorAll("a")) link.ariaCurrent = own.includes(link.hash) ? "page" : null;
}

async function follow() {
  const [hash, asked] = [location.hash, new URLSearchParams(location.hash.slice(1))];
  /** @type {(key: string, among: unknown[]) => number | undefined} */
  const position = (key, among) =>
    asked.get(key) && Number(asked.get(key)) in among ? Number(asked.get(key)) : undefined;
  const table = position("table", index.tables);
  const at =
    position("function", index.functions) ??
    Math.max(
      0,
      index.functions.findIndex(({ text }) => text === "main"),
    );
  if (table !== undefined || index.functions.length === 0) {
    shown = undefined;
    main.replaceChildren(...(table === undefined ? index.tables : [index.tables[table]]).map(tableView));
    return markCurrent();
  }
  if (shown?.at !== at) {
    const code = /** @type {Code} */ (await unpack(at + 1));
    if (hash !== location.hash) return;
    const findings = index.findings.flatMap((entry) =>
      entry.link?.[0] === "statement" && entry.link[1] === at ? [{ statement: entry.link[2], entry }] : [],
    );
    const view = new FunctionView(code, findings, (choice) => {
      const parts = Object.entries(choice).flatMap(([sort, part]) => (part === undefined ? [] : [`&${sort}=${part}`]));
      history.replaceState(null, "", `#function=${at}${parts.join("")}`);
      markCurrent();
    });
    shown = { at, view };
    main.replaceChildren(view.element);
    view.settle();
  }
  const { blocks, statements, variables } = shown.view.code;
  shown.view.choose({
    block: position("block", blocks),
    statement: position("statement", statements),
    variable: position("variable", variables),
  });
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.style.colorScheme
    ? root.style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = isDark ? "light" : "dark";
}

const side = make("nav", { "aria-label": "Contents" }, search, list);
search.addEventListener("input", drawList);
side.addEventListener("keydown", (event) => {
  const stops = [search, .../** @type {NodeListOf<HTMLElement>} */ (list.querySelectorAll("a, button"))];
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (step !== undefined) {
    stops[stops.indexOf(/** @type {HTMLElement} */ (event.target)) + step]?.focus();
    event.preventDefault();
  } else if (event.key === "Enter" && event.target === search) {
    (stops.find((stop) => stop.title === search.value.trim()) ?? stops.at(1))?.click();
  }
});
document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  const act = { "/": () => search.select(), s: () => shown?.view.showForm(!FunctionView.wantsSsa), t: switchTheme }[
    event.key
  ];
  if (!act || isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  act();
});
window.addEventListener("hashchange", follow);

document.title = `${index.title} – taclog`;
const top = make(
  "header",
  { class: "bar" },
  make("h1", {}, index.title),
  make("span", { class: "quiet" }, index.summary),
  button("Light or dark (t)", switchTheme),
);
document.body.append(top, side, main);
drawList();
await follow();
