// One function: its three panes, what is chosen in them, and the details of that.

import { button, counted, filled, make } from "./dom.js";
import { heapView } from "./heap.js";
import { blockOf, marksOf } from "./marks.js";
import { graphPane, sourcePane, tacPane } from "./panes.js";

const MOST_LISTED = 24;

const HELP =
  "Click a variable, a statement or a block. In a pane, ↑ and ↓ choose a statement, ← and → its variables, and Esc nothing.";

/**
 * @param {string} name
 * @param {Node[]} top
 * @param {HTMLElement} content
 * @returns {HTMLElement}
 */
function pane(name, top, content) {
  const scroller = make("div", { class: "scroller", tabindex: 0, role: "region", "aria-label": name }, content);
  return make("section", { class: `pane ${name.toLowerCase()}` }, make("div", { class: "bar" }, ...top), scroller);
}

/**
 * Scrolls its pane, unless it is in view.
 * @param {Element | undefined} element
 */
function reveal(element) {
  const scroller = element?.closest(".scroller");
  if (!element || !scroller) return;
  const [own, around] = [element.getBoundingClientRect(), scroller.getBoundingClientRect()];
  if (own.top < around.top || own.top + 18 > around.bottom)
    scroller.scrollTop += own.top - around.top - around.height / 3;
  if (element instanceof SVGElement && (own.left < around.left || own.right > around.right)) {
    scroller.scrollLeft += (own.left + own.right - around.left - around.right) / 2;
  }
}

export class FunctionView {
  /** It stays as it is from one function to the next. */
  static wantsSsa = false;

  /**
   * @param {Code} code
   * @param {{statement: number, entry: Entry}[]} findings
   * @param {(choice: Choice) => void} onChoice
   */
  constructor(code, findings, onChoice) {
    this.code = code;
    this.findings = findings;
    this.onChoice = onChoice;
    /** @type {Choice} */
    this.choice = {};
    /** @type {[Element, string][]} */
    this.marked = [];
    this.source = sourcePane(code);
    this.tac = tacPane(code, FunctionView.wantsSsa && code.ssa !== null);
    this.graph = graphPane(code);
    this.forms = ["TAC", "SSA"].map((name, at) => button(name, () => this.showForm(at === 1)));
    this.forms[1].disabled = code.ssa === null;
    this.details = make("section", { class: "details", "aria-live": "polite", "aria-label": "Details" });
    this.heap = make("section", { class: "heaps", "aria-label": "Heap" });
    this.heap.hidden = code.heaps.length === 0;
    const panes = make(
      "div",
      { class: "panes" },
      pane(
        "Source",
        [make("h3", {}, "Source"), make("span", { class: "quiet", title: code.file }, code.file)],
        this.source.element,
      ),
      pane("Code", this.forms, this.tac.element),
      pane("CFG", [make("h3", {}, "Control flow"), ...this.graph.controls], this.graph.element),
    );
    panes.addEventListener("click", (event) => this.click(event));
    panes.addEventListener("keydown", (event) => this.press(event));
    const sizes = `${counted(code.blocks.length, "block")}, ${counted(code.statements.length, "statement")}`;
    const top = make("div", { class: "bar" }, make("h2", {}, code.id), make("span", { class: "quiet" }, sizes));
    this.element = make(
      "div",
      { class: "function" },
      top,
      panes,
      make("div", { class: "below" }, this.details, this.heap),
    );
  }

  /** Once it is on the page. */
  settle() {
    this.graph.fit();
    reveal(this.graph.blocks[0]);
    this.graph.element.parentElement?.scrollTo({ top: 0 });
  }

  /** @param {boolean} isSsa */
  showForm(isSsa) {
    FunctionView.wantsSsa = isSsa;
    const old = this.tac.element;
    this.tac = tacPane(this.code, isSsa && this.code.ssa !== null);
    old.replaceWith(this.tac.element);
    this.choose(this.choice);
  }

  /** @param {MouseEvent} event */
  click({ target }) {
    /** @param {string} sort */
    const part = (sort) => {
      const found = target instanceof Element && target.closest(`[data-${sort}]`);
      return found ? Number(found.getAttribute(`data-${sort}`)) : undefined;
    };
    const [line, choice] = [
      part("line"),
      { block: part("block"), statement: part("statement"), variable: part("variable") },
    ];
    if (line !== undefined) {
      // Each click on a line goes on to its next statement.
      const own = this.code.statements.flatMap((each, at) => (each.line === line ? [at] : []));
      choice.statement = own.find((at) => at > (this.choice.statement ?? -1)) ?? own.at(0);
    }
    if (Object.values(choice).some((each) => each !== undefined)) this.choose(choice);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { statements, blocks } = this.code;
    const { block, statement, variable } = this.choice;
    const step = { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity }[event.key];
    const turn = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey || statements.length === 0) return;
    if (event.key === "Escape") {
      this.choose({});
    } else if (step !== undefined) {
      const from = statement ?? (block === undefined ? 0 : blocks[block].statements.start) - 1;
      this.choose({ statement: Math.max(0, Math.min(statements.length - 1, from + step)) });
    } else if (turn !== undefined && statement !== undefined) {
      const ring = [undefined, ...new Set([...statements[statement].defs, ...statements[statement].uses])];
      this.choose({ statement, variable: ring.at((ring.indexOf(variable) + turn) % ring.length) });
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {Choice} choice */
  choose(choice) {
    const { code, source, tac, graph } = this;
    const marks = marksOf(code, choice);
    this.choice = choice;
    for (const [element, mark] of this.marked.splice(0)) element.classList.remove(mark);
    /** @type {(element: Element | undefined, mark: string) => void} */
    const add = (element, mark) => {
      element?.classList.add(mark);
      if (element) this.marked.push([element, mark]);
    };
    /** @type {[string, number[]][]} */
    const lists = [
      ["def", marks.defs],
      ["use", marks.uses],
      ["live", marks.live],
      ["flagged", this.findings.map((finding) => finding.statement)],
      ["chosen", choice.statement === undefined ? [] : [choice.statement]],
    ];
    for (const [mark, statements] of lists) {
      for (const at of statements) {
        add(tac.statements[at], mark);
        add(source.lines.get(code.statements[at].line), mark);
      }
      for (const block of new Set(statements.map((at) => blockOf(code, at)))) add(graph.blocks[block], mark);
    }
    for (const blocks of [tac.blocks, graph.blocks]) {
      for (const block of marks.dominators) add(blocks[block], "dominator");
      if (choice.block !== undefined) add(blocks[choice.block], "chosen");
    }
    for (const name of choice.variable === undefined ? [] : tac.variables[choice.variable]) add(name, "chosen");
    const isSsa = FunctionView.wantsSsa && code.ssa !== null;
    for (const [at, form] of this.forms.entries()) form.ariaPressed = String(isSsa === (at === 1));

    const anchor =
      choice.statement ??
      marks.defs.at(0) ??
      (marks.block === undefined ? undefined : code.blocks[marks.block].statements.start);
    this.describe(marks);
    this.showHeap(code.heaps.findLast((heap) => heap.statement <= (choice.statement ?? Infinity)) ?? code.heaps.at(0));
    if (anchor !== undefined && marks.block !== undefined) {
      reveal(choice.block === undefined ? tac.statements[anchor] : tac.blocks[choice.block]);
      reveal(source.lines.get(code.statements[anchor]?.line));
      reveal(graph.blocks[marks.block]);
    }
    this.onChoice(choice);
  }

  /** @param {Marks} marks */
  describe(marks) {
    const { code, choice } = this;
    const { block, statement, variable } = choice;
    /** @type {(mark: string, title: string, parts: number[], link: (at: number) => HTMLElement) => HTMLElement[]} */
    const item = (mark, title, parts, link) => {
      const rest =
        parts.length > MOST_LISTED ? `and ${parts.length - MOST_LISTED} more` : parts.length === 0 ? "none" : "";
      const listed = mark === "dominator" ? parts.slice(-MOST_LISTED) : parts.slice(0, MOST_LISTED);
      return [
        make("dt", {}, make("span", { class: `tag ${mark}` }, title)),
        make("dd", { class: `${mark}s` }, ...listed.map(link), rest),
      ];
    };
    /** @param {number} at */
    const toStatement = (at) =>
      filled(
        button(code.statements[at].name, () => this.jump({ statement: at, variable })),
        { title: code.statements[at].text },
        [],
      );
    const own = variable === undefined ? (statement === undefined ? [] : code.statements[statement].defs) : [variable];
    const live = `${own.map((each) => code.variables[each].name).join(", ")}, after ${counted(marks.live.length, "statement")}`;
    const items = [
      ...(block === undefined
        ? item("def", variable === undefined ? "Reads from" : "Definitions", marks.defs, toStatement)
        : []),
      ...(block === undefined
        ? item("use", variable === undefined ? "Is read by" : "Uses", marks.uses, toStatement)
        : []),
      ...(own.length > 0
        ? [make("dt", {}, make("span", { class: "tag live" }, "Live")), make("dd", { class: "lives" }, live)]
        : []),
      ...item("dominator", "Dominators", marks.dominators, (at) =>
        button(code.blocks[at].name, () => this.jump({ block: at })),
      ),
    ];
    const title =
      (variable !== undefined && `Variable ${code.variables[variable].name}`) ||
      (statement !== undefined && `Statement ${code.statements[statement].name}: ${code.statements[statement].text}`) ||
      (block !== undefined && `Block ${code.blocks[block].name}`);
    const findings = this.findings.filter((finding) => finding.statement === statement);
    const warnings = findings.map(({ entry }) => make("p", { class: "warning" }, `${entry.text} (${entry.detail})`));
    this.details.replaceChildren(
      ...(title
        ? [make("h3", {}, title), ...warnings, make("dl", {}, ...items)]
        : [make("p", { class: "quiet" }, HELP)]),
    );
  }

  /**
   * From a button of the details, which is about to go.
   * @param {Choice} choice
   */
  jump(choice) {
    this.choose(choice);
    this.tac.element.parentElement?.focus();
  }

  /** @param {Heap | undefined} heap */
  showHeap(heap) {
    if (!heap) return;
    const { code } = this;
    const options = code.heaps.map(
      ({ statement }) => `${code.statements[statement].name}: ${code.statements[statement].text.slice(0, 60)}`,
    );
    const list = filled(
      make("select"),
      { "aria-label": "The statement after which the heap is shown" },
      options.map((text) => make("option", {}, text)),
    );
    list.selectedIndex = code.heaps.indexOf(heap);
    let view = heapView(code, heap, this.choice.variable);
    list.addEventListener("change", () => {
      const old = view;
      view = heapView(code, code.heaps[list.selectedIndex], this.choice.variable);
      old.replaceWith(view);
    });
    this.heap.replaceChildren(make("div", { class: "bar" }, make("h3", {}, "Heap after"), list), view);
  }
}
