// The data of a page, as `mod.rs`, `program.rs` and `../code.rs` write it.

type Sort = "function" | "block" | "statement" | "variable";

/** A sort of part, its function, and its position there. */
type Link = [Sort, number, number];

type Entry = { text: string; detail: string; link: Link | null };

type Cell = string | [string, Link];

type Table = { name: string; columns: string[]; rows: Cell[][]; size: number };

type Index = { title: string; summary: string; functions: Entry[]; findings: Entry[]; tables: Table[] };

type Block = { name: string; statements: { start: number; end: number }; parent: number | null };

type Statement = { name: string; text: string; line: number; defs: number[]; uses: number[]; readers: number[] };

type Variable = { name: string; live: [number, number][] };

type Pointer = { variable: number; shape: string; cause: string | null; direction: string; interference: string };

type Heap = { statement: number; pointers: Pointer[] };

/** A line of TAC or SSA, and the statement that it shows. */
type Line = [string, number | null];

type Code = {
  id: string;
  blocks: Block[];
  statements: Statement[];
  variables: Variable[];
  heaps: Heap[];
  is_coarse: boolean;
  file: string;
  source: [number, string][];
  ssa: Line[][] | null;
  graph: string | null;
};

/** What the reader has chosen. A variable can be chosen within a statement. */
type Choice = { block?: number; statement?: number; variable?: number };

/** Statements, but for the dominators, which are blocks. */
type Marks = { defs: number[]; uses: number[]; live: number[]; dominators: number[]; block: number | undefined };
