// What goes with a chosen variable, statement or block. It only looks up what the rules have found.

/**
 * @param {number} start
 * @param {number} end
 * @returns {number[]}
 */
export function range(start, end) {
  return Array.from({ length: end - start }, (_, offset) => start + offset);
}

/**
 * @param {Code} code
 * @param {number} statement
 * @returns {number}
 */
export function blockOf(code, statement) {
  return code.blocks.findIndex(({ statements }) => statements.start <= statement && statement < statements.end);
}

/**
 * For a variable: all its definitions and uses. For a statement: the definitions that it reads, and the uses of its own.
 * @param {Code} code
 * @param {Choice} choice
 * @returns {Marks}
 */
export function marksOf(code, { block: chosenBlock, statement, variable }) {
  /** @param {(each: Statement) => boolean} holds */
  const those = (holds) => code.statements.flatMap((each, at) => (holds(each) ? [at] : []));
  /** @type {Marks} */
  const marks = { defs: [], uses: [], live: [], dominators: [], block: chosenBlock };
  let variables = statement === undefined ? [] : code.statements[statement].defs;
  if (variable !== undefined) {
    variables = [variable];
    marks.defs = those((each) => each.defs.includes(variable));
    marks.uses = those((each) => each.uses.includes(variable));
  } else if (statement !== undefined) {
    marks.defs = those((each) => each.readers.includes(statement));
    marks.uses = [...new Set(code.statements[statement].readers)];
  }
  marks.live = variables.flatMap((each) =>
    code.variables[each].live.flatMap(([first, last]) => range(first, last + 1)),
  );
  const anchor = statement ?? marks.defs.at(0);
  marks.block ??= anchor === undefined ? undefined : blockOf(code, anchor);
  for (let block = marks.block ?? null; block !== null; block = code.blocks[block].parent) marks.dominators.push(block);
  marks.dominators.reverse();
  return marks;
}
