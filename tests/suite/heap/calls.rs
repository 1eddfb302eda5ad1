//! The heap across calls: random programs against the interpreter, and C programs whose exact shapes are known.

use std::collections::BTreeMap;

use fastrand::Rng;
use rayon::prelude::*;
use taclog::analysis::{SsaStyle, into_ssa};
use taclog::frontend::{self, Language};

use crate::common::heap::{self, Claims};
use crate::common::runs::lower;
use crate::common::{Folder, assert_contains, files_in, project};

/// What an unknown function may do. The run has this body, and the analysis does not.
const MYSTERY: &str = "global mystery_kept: ptr = null
func mystery(p: ptr) {
    var old: ptr
    old = mystery_kept
    if rand() & 1 goto A
    mystery_kept = p
A:  ifFalse p goto C
    if rand() & 1 goto B
    p->0 = old
B:  if rand() & 1 goto C
    old = p->0
C:  return old }";

struct Writer {
    rng: Rng,
    text: String,
    labels: usize,
    functions: usize,
    /// Whether variables are `ptr` and fields have offsets, or neither.
    is_typed: bool,
    /// How many of the kinds of statement are used. The later ones spoil more.
    kinds: usize,
}

impl Writer {
    fn pointer(&mut self) -> String {
        format!("p{}", self.rng.usize(..4))
    }

    fn field(&mut self, base: &str) -> String {
        let which = self.rng.usize(..2);
        if self.is_typed { format!("{base}->{}", 8 * which) } else { format!("{base}->f{which}") }
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }

    fn guarded(&mut self, pointers: &[&str], body: &str) -> String {
        let skip = self.label();
        format!(
            "{}{body}\n{skip}:",
            String::from_iter(pointers.iter().map(|p| format!("ifFalse {p} goto {skip}\n")))
        )
    }

    fn statement(&mut self, depth: usize) -> String {
        let [p, mut q, r] = [(); 3].map(|()| self.pointer());
        // An object that points to itself would soon make every shape a cycle.
        while p == q && self.rng.u8(..8) > 0 {
            q = self.pointer();
        }
        let (field, other, cell) =
            (self.field(&p), self.field(&q), self.rng.choice(["g0", "g1", "local"]).unwrap());
        let (callee, one, two) = (self.rng.usize(..self.functions), self.label(), self.label());
        let new =
            if self.is_typed { self.rng.choice(["malloc(16)", "allocate(16)"]).unwrap() } else { "new" };
        match self.rng.usize(..self.kinds) {
            0 | 1 => format!("{p} = {new}"),
            2 if self.rng.u8(..3) == 0 => format!("{p} = null"),
            2 => format!("if rand() % 4 == 0 goto {one}\n{r} = f{callee}({p}, {q})\n{one}:"),
            3 => format!("{p} = {q}"),
            4 | 5 => self.guarded(&[&p], &format!("{q} = {field}")),
            6 => self.guarded(
                &[&p],
                &format!("{field} = {}", if self.text.len().is_multiple_of(2) { "null" } else { &q }),
            ),
            7 => self.guarded(&[&p], &format!("{q} = {field}\n{field} = null")),
            8 | 9 if p != q => self.guarded(&[&p], &format!("{q} = {new}\n{other} = {field}\n{field} = {q}")),
            10 if depth < 2 => {
                format!("{one}: if rand() & 1 goto {two}\n{}\ngoto {one}\n{two}:", self.block(depth + 1, 4))
            }
            11 if depth < 2 => format!(
                "if rand() & 1 goto {one}\n{}\ngoto {two}\n{one}: {}\n{two}:",
                self.block(depth + 1, 3),
                self.block(depth + 1, 3)
            ),
            12 => format!("if rand() % 3 == 0 goto {one}\n{p} = f{callee}({q}, null)\n{one}:"),
            13 => self
                .guarded(&[&p], &format!("if rand() & 1 goto {one}\n{r} = f{callee}({field}, {q})\n{one}:")),
            14 if p != q => {
                self.guarded(&[&p], &format!("{r} = {field}\n{field} = {q}\n{q} = {p}\n{p} = {r}"))
            }
            15 => format!("{p} = {cell}"),
            16 => format!("{cell} = {p}"),
            17 | 18 => self.guarded(&[&p], &format!("{field} = {q}")),
            19 => format!("if rand() & 1 goto {one}\nf{callee}({p}, {q})\n{one}:"),
            20 => self.guarded(&[&p, &q], &format!("{r} = {field}\n{field} = {other}")),
            21 => format!("{p} = &{cell}"),
            22 => self.guarded(&[&p], &format!("{q} = &{field}")),
            23 => self.guarded(&[&p], &format!("*{p} = {q}")),
            24 => self.guarded(&[&p], &format!("{q} = *{p}")),
            25 if self.is_typed => self
                .guarded(&[&p], &format!("index = rand() & 1\n{r} = {p}[index : 8]\n{p}[index : 8] = {q}")),
            26 if self.is_typed => self.guarded(&[&p, &q], &format!("memcpy({p}, {q}, 16)")),
            27 if self.is_typed => self.guarded(&[&p, &q], &format!("both = *{p}\n*{q} = both")),
            28 => self.guarded(&[&p], &format!("{q} = {field}\nfree({p})\n{p} = null")),
            29 => format!("{p} = mystery({q})"),
            _ => format!("{p} = {new}"),
        }
    }

    fn block(&mut self, depth: usize, most: usize) -> String {
        itertools::join((0..self.rng.usize(1..=most)).map(|_| self.statement(depth)), "\n")
    }

    fn program(seed: u64) -> String {
        let mut rng = Rng::with_seed(seed);
        let (functions, is_typed, kinds) =
            (rng.usize(1..4), rng.u8(..4) > 0, rng.choice([15, 17, 21, 25, 29, 30]).unwrap());
        let mut writer = Writer { rng, text: String::new(), labels: 0, functions, is_typed, kinds };
        let (ty, fresh) = if is_typed { (": ptr", "malloc(16)") } else { ("", "new") };
        writer.text += &format!(
            "global g0{ty} = null\nglobal g1{ty} = null\nfunc allocate(n: i64) {{ var m: ptr; m = malloc(n); return m }}\n"
        );
        let locals = format!(
            "var p2{ty}; var p3{ty}; var index: i64; var both: refs16; slot local{ty}; p2 = {fresh}; p3 = null"
        );
        for function in 0..functions {
            let (body, result) = (writer.block(0, 4), writer.pointer());
            writer.text +=
                &format!("func f{function}(p0{ty}, p1{ty}) {{ {locals}\n{body}\nreturn {result} }}\n");
        }
        // Each pointer starts at a new object, or at one that is linked to those before it.
        let start = |at: usize| {
            let links = Vec::from_iter(
                (0..writer.rng.usize(..=at.min(2)))
                    .map(|_| format!("{} = p{}\n", writer.field(&format!("p{at}")), writer.rng.usize(..at))),
            );
            format!("p{at} = {fresh}\n{}", links.concat())
        };
        let (start, body) = (String::from_iter((0..4).map(start)), writer.block(0, 9));
        writer.text + &format!("func main() {{ var p0{ty}; var p1{ty}; {locals}\n{start}{body}\nreturn }}\n")
    }
}

/// Programs that copy a held field with others, put named fields on what has none, and leak what a wrapper makes.
const RARE: [u64; 6] = [1782, 2287, 2582, 8398, 8516, 6922];

/// `HEAP_SEEDS` sets how many programs are tried.
#[test]
fn no_run_of_a_program_with_calls_contradicts_the_answers() {
    let (analyzer, seeds) = (
        heap::analyzer(),
        std::env::var("HEAP_SEEDS").map_or(crate::common::cases(150), |count| count.parse().unwrap()),
    );
    let try_seed = |seed| {
        let text = Writer::program(seed);
        let read = |text: &str| match lower(Language::Tac, text) {
            program if seed % 5 == 4 => into_ssa(program, SsaStyle::Pruned).unwrap(),
            program => program,
        };
        let (claims, whole) = (Claims::of(&analyzer, &read(&text)), read(&format!("{text}{MYSTERY}")));
        let mut seen = BTreeMap::new();
        for run in 0..12 {
            // A fault, such as a dangling pointer, only ends the run.
            _ = whole.interpret(400, run, |step| {
                claims
                    .check(step, &mut seen)
                    .unwrap_or_else(|wrong| panic!("seed {seed}: {wrong}\n{}", whole.tac()))
            });
        }
        Vec::from_iter(seen.into_iter().map(|(at, real)| (real, claims.shapes[&at])))
    };
    let counts = itertools::Itertools::counts(
        (0..seeds)
            .into_par_iter()
            .chain(RARE.into_par_iter().filter(|&seed| seed >= seeds))
            .flat_map_iter(try_seed)
            .collect::<Vec<_>>()
            .into_iter(),
    );
    let exact: usize = (0..3).filter_map(|shape| counts.get(&(shape, shape))).sum();
    println!("{exact} of {} shapes are the worst that a run met: {counts:?}", counts.values().sum::<usize>());
    assert!(
        exact * 3 > counts.values().sum::<usize>() * 2 && counts[&(1, 1)] as u64 > crate::common::cases(100)
    );
}

#[test]
fn c_programs_have_their_exact_shapes() {
    let analyzer = heap::analyzer();
    for path in files_in(&project("tests/shapes"))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|end| end == "c"))
    {
        let program = frontend::read(std::slice::from_ref(&path), &Default::default()).unwrap();
        heap::assert_exact_shapes(&analyzer, &program, &path.display().to_string());
    }
}

const STRUCTURES: &str = "#include <stdlib.h>
typedef struct N { int v; struct N *a, *b; } N;
static N *make(N *a, N *b) { N *n = malloc(sizeof *n); n->a = a; n->b = b; return n; }
static N *tree(int d) { return d ? make(tree(d - 1), tree(d - 1)) : 0; }
static int seen;
static void bump(N *n) { if (n) { n->v++; bump(n->a); bump(n->b); } } // calls
static void flip(N *n) { if (n) { N *t = n->a; n->a = n->b; n->b = t; flip(n->a); flip(n->b); } } // calls
static void shared(N *n) { if (n) { n->v++; shared(n->a); shared(n->b); } }
static void counted(N *n) { if (n) { seen++; counted(n->a); counted(n->b); } }
static void again(N *n) { if (n) { n->v++; again(n->a); again(n->a); } }
int main(void) {
    N *t = tree(3), *sub = tree(2), *dag = make(sub, sub), *ring = make(0, 0), **row = calloc(4, sizeof *row);
    ring->a = ring;
    bump(t), flip(t), shared(dag), counted(t), again(t);
    for (int i = 0; i < 4; i++) { N *made = tree(2); row[i] = made; }
    for (N *p = t; p; p = p->a) p->v = 1; // loop
    for (N *p = t; p; p = p->a) bump(p->b); // loop
    for (int i = 0; i < 4; i++) bump(row[i]); // loop
    for (N *p = t; p; p = p->a) bump(p);
    for (N *p = t; p->a; p = p->a) p->v = p->a->v;
    for (N *p = t; p; p = p->a) t->v += p->v;
    for (N *p = dag; p; p = p->a) shared(p->b);
    for (int i = 0; i < 4; i++) row[i]->v = row[0]->v;
    for (N *p = ring; p; p = p->a) p->v++;
}";

#[test]
fn parallel_loops_and_calls_are_told_from_their_near_misses() {
    let folder = Folder::with(&[("a.c", STRUCTURES)]);
    folder.taclog("analyze a.c -a parallel -o out");
    for (relation, mark) in [("parallel_calls", "// calls"), ("parallel_loop", "// loop")] {
        let marked = (1..)
            .zip(STRUCTURES.lines())
            .filter(|(_, line)| line.ends_with(mark))
            .map(|(number, _)| number.to_string());
        assert_eq!(
            Vec::from_iter(
                folder.csv(&format!("out/{relation}.csv")).into_iter().map(|mut row| row.remove(3))
            ),
            Vec::from_iter(marked)
        );
    }
}

#[test]
fn a_flaw_is_printed_with_its_cause() {
    let printed = Folder::with(&[("a.c", STRUCTURES)]).taclog("analyze a.c -a shape --function main");
    assert_contains(&printed, "DAG, by n->b@16 = b at a.c:3");
    assert_contains(&printed, "Cycle, by ring->a@8 = ring at a.c:13");
}

#[test]
fn library_functions_can_be_described() {
    let text = "func main() {\np = grab()\nq = grab()\np->next = q\nlog(p)\nreturn }";
    let folder = Folder::with(&[("a.tac", text), ("own.dl", "allocator(\"grab\"). harmless(\"log\").")]);
    assert_contains(&folder.taclog("analyze a.tac --only shape"), "main:5  main%p  Cycle");
    assert_contains(&folder.taclog("analyze a.tac -r own.dl --only shape"), "main:5  main%p  Tree");
}

#[test]
fn points_to_keeps_fields_and_wrapped_allocations_apart() {
    let text = "#include <stdlib.h>
        static void *wrap(size_t n) { void *m = malloc(n); if (!m) abort(); return m; }
        static int x, y; static void one(void) {} static void two(void) {}
        struct box { int *left, *right; void (*act)(void), (*other)(void); };
        int main(void) { struct box *a = wrap(32), *b = wrap(32); a->left = &x; a->right = &y; b->left = &y; a->act = one; a->other = two;
            int *l = a->left, *r = a->right, *m = b->left; a->act(); return *l + *r + *m; }";
    let folder = Folder::with(&[("a.c", text)]);
    folder.taclog("analyze a.c -a points-to,connection -o out");
    assert_contains(&folder.read("out/points_to.csv"), "main%l,x\nmain%r,y\nmain%m,y\n");
    assert_eq!(folder.read("out/may_alias.csv"), "p,q\nmain%r,main%m\nmain%m,main%r\n");
    let graph = folder.read("out/call_graph.csv");
    assert!(graph.contains("main,one") && !graph.contains("two"), "{graph}");
}
