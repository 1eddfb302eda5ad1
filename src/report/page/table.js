// A relation as a table that can be filtered and sorted.

import { address, button, counted, make, matches } from "./dom.js";

const PAGE = 200;

/**
 * @param {Cell} cell
 * @returns {string}
 */
function cellText(cell) {
  return typeof cell === "string" ? cell : cell[0];
}

/**
 * @param {Table} table
 * @returns {HTMLElement}
 */
export function tableView(table) {
  const filter = make("input", { type: "search", placeholder: "Filter rows", "aria-label": `Filter ${table.name}` });
  const [body, count] = [make("tbody"), make("span", { class: "quiet", role: "status" })];
  const isNumeric = table.columns.map((_, at) => table.rows.every((row) => !Number.isNaN(Number(cellText(row[at])))));
  const collator = new Intl.Collator("en", { numeric: true });
  let [rows, shown] = [table.rows, PAGE];

  const more = button("Show more", () => {
    shown += 5 * PAGE;
    draw();
  });
  const draw = () => {
    const kept = filter.value ? rows.filter((row) => matches(row.map(cellText).join(" "), filter.value)) : rows;
    const drawn = kept.slice(0, shown).map((row) => {
      const cells = row.map((cell) =>
        typeof cell === "string" ? cell : make("a", { href: address(cell[1]) }, cell[0]),
      );
      return make("tr", {}, ...cells.map((cell, at) => make("td", { class: isNumeric[at] ? "number" : "" }, cell)));
    });
    body.replaceChildren(...drawn);
    more.hidden = kept.length <= shown;
    const cut = table.size > rows.length ? `; the page has the first ${rows.length.toLocaleString("en")}` : "";
    count.textContent = `${filter.value ? `${kept.length.toLocaleString("en")} of ` : ""}${counted(table.size, "row")}${cut}`;
  };
  const headings = table.columns.map((name, at) => {
    const sort = button(name, () => {
      const sign = headings[at].ariaSort === "ascending" ? -1 : 1;
      for (const heading of headings) heading.ariaSort = null;
      headings[at].ariaSort = sign > 0 ? "ascending" : "descending";
      rows = rows.toSorted((first, second) => {
        const [a, b] = [cellText(first[at]), cellText(second[at])];
        return sign * (isNumeric[at] ? Number(a) - Number(b) : collator.compare(a, b));
      });
      draw();
    });
    return make("th", { scope: "col", class: isNumeric[at] ? "number" : "" }, sort);
  });
  filter.addEventListener("input", draw);
  filter.hidden = rows.length <= 20;
  draw();
  const top = make("div", { class: "bar" }, make("h2", {}, table.name), count, filter);
  const grid = make("table", { class: "rows" }, make("thead", {}, make("tr", {}, ...headings)), body);
  grid.hidden = rows.length === 0;
  return make("section", { class: "relation" }, top, grid, more);
}
