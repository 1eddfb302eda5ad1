// The heap after a statement: direction and interference as matrices, and both as a graph with the shapes.

import { make, makeSvg } from "./dom.js";

const MOST_POINTERS = 16;

/**
 * @param {string} title
 * @param {string} meaning
 * @param {string[]} names
 * @param {(p: number, q: number) => boolean} holds
 * @param {((p: number) => Node)} [last] A further column.
 * @returns {HTMLElement}
 */
function matrix(title, meaning, names, holds, last) {
  const rows = names.map((name, p) => {
    const cells = names.map((_, q) => (holds(p, q) ? make("td", { class: "set" }, "1") : make("td", {}, "·")));
    return make("tr", {}, make("th", { scope: "row" }, name), ...cells, ...(last ? [last(p)] : []));
  });
  const headings = [title, ...names, ...(last ? ["shape"] : [])].map((name) => make("th", { scope: "col" }, name));
  return make(
    "table",
    { class: `matrix ${title}` },
    make("caption", {}, meaning),
    make("tr", {}, ...headings),
    ...rows,
  );
}

/**
 * The pointers stand in a ring, where no edge runs through a third.
 * @param {Pointer[]} pointers
 * @param {string[]} names
 * @param {(p: number, q: number) => boolean} reaches
 * @param {(p: number, q: number) => boolean} meets
 * @returns {SVGElement}
 */
function ring(pointers, names, reaches, meets) {
  const labels = names.map((name) => (name.length > 12 ? `${name.slice(0, 11)}…` : name));
  const halves = labels.map((label) => Math.max(label.length, 3) * 3.7 + 8);
  const down = names.length < 3 ? 0 : 14 + 12 * names.length;
  const across = names.length < 2 ? 0 : Math.max(...halves) * (1 + names.length / 6) + 20;
  const places = names.map((_, at) => {
    const angle = Math.PI * (1 + (2 * at) / names.length);
    return { x: across * Math.cos(angle), y: down * Math.sin(angle) };
  });
  /** @type {(from: number, to: number) => string} Where the line between two leaves the first. */
  const border = (from, to) => {
    const [x, y] = [places[to].x - places[from].x, places[to].y - places[from].y];
    const part = Math.min((halves[from] + 2) / Math.abs(x), 13 / Math.abs(y));
    return `${places[from].x + x * part} ${places[from].y + y * part}`;
  };
  const edges = names.flatMap((_, p) =>
    names.flatMap((_, q) => {
      const isShown = p !== q && (reaches(p, q) || (p < q && meets(p, q) && !reaches(q, p)));
      const look = reaches(p, q) ? "edge arrow" : "edge dashed";
      return isShown ? [makeSvg("path", { class: look, d: `M${border(p, q)}L${border(q, p)}` })] : [];
    }),
  );
  const nodes = places.map(({ x, y }, at) =>
    makeSvg(
      "g",
      { class: `node ${pointers[at].shape.toLowerCase()}`, transform: `translate(${x} ${y})` },
      makeSvg("title", {}, `${names[at]}: ${pointers[at].shape}`),
      makeSvg("rect", { x: -halves[at], y: -11, width: 2 * halves[at], height: 22, rx: 4 }),
      makeSvg("text", { class: "heading", y: 4 }, labels[at]),
    ),
  );
  const [width, height] = [2 * (across + Math.max(...halves) + 4), 2 * (down + 14)];
  const viewBox = `${-width / 2} ${-height / 2} ${width} ${height}`;
  return makeSvg(
    "svg",
    { width, height, viewBox, role: "img", "aria-label": "The matrices as a graph" },
    ...edges,
    ...nodes,
  );
}

/**
 * @param {Code} code
 * @param {Heap} heap
 * @param {number | undefined} variable It is kept if there are too many pointers.
 * @returns {HTMLElement}
 */
export function heapView(code, heap, variable) {
  const ranked = heap.pointers
    .map((_, at) => at)
    .sort((a, b) => Number(heap.pointers[b].variable === variable) - Number(heap.pointers[a].variable === variable));
  const kept = ranked.slice(0, MOST_POINTERS).sort((a, b) => a - b);
  const pointers = kept.map((at) => heap.pointers[at]);
  const names = pointers.map((pointer) => code.variables[pointer.variable].name);
  /** @type {(p: number, q: number) => boolean} */
  const reaches = (p, q) => pointers[p].direction[kept[q]] === "1";
  /** @type {(p: number, q: number) => boolean} */
  const meets = (p, q) => pointers[p].interference[kept[q]] === "1";
  /** @param {number} p */
  const shape = (p) => {
    const { shape, cause } = pointers[p];
    const by = cause === null ? "" : make("span", { class: "quiet" }, ` by ${cause}`);
    return make("td", { class: "shape" }, make("span", { class: `tag ${shape.toLowerCase()}` }, shape), by);
  };
  const notes = [
    kept.length < ranked.length ? `${kept.length} of ${ranked.length} pointers; choose a variable to bring it in.` : "",
    code.is_coarse
      ? "This function or its program is too large to follow calls in, so they count as unknown code."
      : "",
  ];
  return make(
    "div",
    { class: "heap" },
    make("p", { class: "quiet" }, notes.join(" ").trim()),
    make("figure", {}, make("figcaption", {}, "Arrows: D. Dashes: only I"), ring(pointers, names, reaches, meets)),
    matrix("D", "Row may reach column", names, reaches, shape),
    matrix("I", "Both may reach one object", names, meets),
  );
}
