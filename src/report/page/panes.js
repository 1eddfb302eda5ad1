// The source, the TAC and the graph of a function. Each pane lists its elements by what they show, so that marking
// touches no others.

import { button, filled, make } from "./dom.js";
import { range } from "./marks.js";

/** The browser lays out a group of rows only once it is in view. */
const GROUP = 60;

const TOKEN = /"(?:[^"\\]|\\.)*"|[\p{L}\p{N}_$.~]+(?:-(?!>)[\p{L}\p{N}_$.~]+)*/gu;

/**
 * @param {HTMLElement[]} rows
 * @param {number} widest In characters.
 * @returns {HTMLElement}
 */
function grouped(rows, widest) {
  const groups = range(0, Math.ceil(rows.length / GROUP)).map((group) => {
    const own = rows.slice(group * GROUP, (group + 1) * GROUP);
    return make("div", { class: "group", style: `--rows: ${own.length}` }, ...own);
  });
  return filled(make("div"), { class: "rows-of-code", style: `--widest: ${widest}` }, groups);
}

/**
 * @param {Code} code
 * @returns {{element: HTMLElement, lines: Map<number, HTMLElement>}}
 */
export function sourcePane(code) {
  const lines = new Map();
  for (const [number, text] of code.source) {
    lines.set(number, make("div", { class: "row", "data-line": number, "data-gutter": number }, text));
  }
  const widest = code.source.reduce((most, [, text]) => Math.max(most, text.replaceAll("\t", "    ").length), 0);
  const absent = make("p", { class: "quiet" }, code.file ? `${code.file} could not be read.` : "It has no source.");
  return { element: lines.size > 0 ? grouped([...lines.values()], widest) : absent, lines };
}

/**
 * @param {Code} code
 * @param {boolean} isSsa
 * @returns {{element: HTMLElement, statements: HTMLElement[], blocks: HTMLElement[], variables: HTMLElement[][]}}
 */
export function tacPane(code, isSsa) {
  const byName = new Map(code.variables.map(({ name }, at) => [name, at]));
  /** @type {{statements: HTMLElement[], blocks: HTMLElement[], variables: HTMLElement[][]}} */
  const parts = { statements: [], blocks: [], variables: code.variables.map(() => []) };
  const heaps = new Set(code.heaps.map((heap) => heap.statement));
  let widest = 0;

  /** @param {Line} line */
  const statementRow = ([text, at]) => {
    const statement = at === null ? null : code.statements[at];
    const row = make("div", { class: "row", "data-gutter": statement?.name ?? "" });
    let written = 0;
    for (const { 0: token, index } of text.matchAll(TOKEN)) {
      // A version's name is its variable's, with a number.
      const names = isSsa ? [token.replace(/_\d+(~\d+)?(?="?$)/, ""), token] : [token];
      const variable = names
        .map((name) => byName.get(name))
        .find(
          (each) =>
            each !== undefined && (!statement || statement.defs.includes(each) || statement.uses.includes(each)),
        );
      if (variable === undefined || /(->|goto |@)$/.test(text.slice(Math.max(0, index - 5), index))) continue;
      const name = make("span", { class: "variable", "data-variable": variable }, token);
      parts.variables[variable].push(name);
      row.append(text.slice(written, index), name);
      written = index + token.length;
    }
    row.append(text.slice(written));
    widest = Math.max(widest, text.length);
    if (at !== null) {
      parts.statements[at] = filled(row, { "data-statement": at }, []);
      row.classList.toggle("has-heap", heaps.has(at));
    }
    return row;
  };
  const rows = code.blocks.flatMap(({ name, statements }, at) => {
    parts.blocks.push(make("div", { class: "row block", "data-block": at, "data-gutter": "" }, `${name}:`));
    /** @type {Line[]} */
    const plain = range(statements.start, statements.end).map((each) => [code.statements[each].text, each]);
    return [parts.blocks[at], ...(isSsa && code.ssa ? code.ssa[at] : plain).map(statementRow)];
  });
  return { element: grouped(rows, widest + 2), ...parts };
}

/**
 * @param {Code} code
 * @returns {{element: HTMLElement, controls: HTMLElement[], blocks: Element[], fit: () => void}}
 */
export function graphPane(code) {
  if (code.graph === null) {
    return {
      element: make("p", { class: "quiet" }, "The graph is too large to lay out."),
      controls: [],
      blocks: [],
      fit: () => {},
    };
  }
  const picture = new DOMParser().parseFromString(code.graph, "image/svg+xml").documentElement;
  const element = make(
    "div",
    { class: "graph" },
    filled(picture, { role: "img", "aria-label": "Control-flow graph" }, []),
  );
  const [width, height] = ["width", "height"].map((side) => Number(picture.getAttribute(side)));
  const blocks = [...picture.querySelectorAll(".node.plain")].map((node, at) => filled(node, { "data-block": at }, []));
  let scale = 1;
  /** @param {number} next */
  const zoom = (next) => {
    const [pane, factor] = [element.parentElement, next / scale];
    if (!pane) return;
    const [x, y] = [pane.scrollLeft + pane.clientWidth / 2, pane.scrollTop + pane.clientHeight / 2];
    scale = next;
    filled(picture, { width: width * scale, height: height * scale }, []);
    pane.scrollTo(x * factor - pane.clientWidth / 2, y * factor - pane.clientHeight / 2);
  };
  const fitting = () => Math.min(1, ((element.parentElement?.clientWidth ?? width) - 2) / width);
  const controls = [
    filled(
      button("−", () => zoom(scale / 1.4)),
      { "aria-label": "Zoom out" },
      [],
    ),
    filled(
      button("+", () => zoom(Math.min(3, scale * 1.4))),
      { "aria-label": "Zoom in" },
      [],
    ),
    button("Fit", () => zoom(fitting())),
  ];
  // Any smaller, and the names cannot be read.
  return { element, controls, blocks, fit: () => zoom(Math.max(0.75, fitting())) };
}
