//! Programs of one form in each language, at any size. Their answers grow in step with them, but for nested loops.

use itertools::Itertools;

#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// So many functions, each of which calls the one before.
    Functions,
    /// One function with so many blocks, in a row of `if`s.
    Blocks,
    Switch,
    /// Loops, so deep in each other.
    Nesting,
}

/// Each with the size that is then taken ten times. The second row of blocks is too large for start-up to hide a square.
pub const FORMS: [(Form, usize); 5] = [
    (Form::Functions, 2000),
    (Form::Blocks, 2000),
    (Form::Blocks, 20_000),
    (Form::Switch, 1000),
    (Form::Nesting, 25),
];

/// A method of Java has room for 65,535 bytes.
pub fn fits_java(form: Form, size: usize) -> bool {
    !matches!(form, Form::Blocks) || size <= 20_000
}

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).join("\n")
}

/// The bodies of functions of `x`, which C and Java read alike.
fn bodies(form: Form, size: usize, callee: impl Fn(usize) -> String) -> Vec<String> {
    match form {
        Form::Functions => (0..size)
            .map(|n| format!("if (x > 1) x = {}(x - 1); return x;", callee(n.saturating_sub(1))))
            .collect(),
        Form::Blocks => vec![format!("int y = 1; {} return y;", "if (x == 0) return y;\n".repeat(size / 2))],
        Form::Switch => vec![format!(
            "switch (x) {{ {} }} return x;",
            each(size, |n| format!("case {n}: return {};", n % 5))
        )],
        Form::Nesting => {
            vec![format!("{} x--; {} return x;", "while (x > 1) {".repeat(size), "}".repeat(size))]
        }
    }
}

pub fn c(form: Form, size: usize) -> String {
    bodies(form, size, |n| format!("f{n}"))
        .iter()
        .enumerate()
        .map(|(n, body)| format!("int f{n}(int x) {{ {body} }}"))
        .join("\n")
}

pub fn java(form: Form, size: usize) -> String {
    let methods = bodies(form, size, |n| format!("C{}.f{n}", n / 100));
    let class = |(number, chunk): (usize, &[String])| {
        let methods =
            (100 * number..).zip(chunk).map(|(n, body)| format!("static int f{n}(int x) {{ {body} }}"));
        format!("class C{number} {{ {} }}", methods.format("\n"))
    };
    methods.chunks(100).enumerate().map(class).join("\n")
}

pub fn tac(form: Form, size: usize) -> String {
    match form {
        Form::Functions => each(size, |n| {
            format!("func f{n}(x) {{ if x <= 1 goto L; x = f{}(x - 1); L: return x }}", n.saturating_sub(1))
        }),
        Form::Blocks => each(size / 2, |n| format!("if x > {n} goto L{n}; y = {n}; L{n}: x = x + y; y = 0")),
        Form::Switch => {
            let cases = (0..size).map(|n| format!("{n}: L{n}")).join(", ");
            format!(
                "switch x goto default: End, {cases}\n{}\nEnd: return y",
                each(size, |n| format!("L{n}: y = {n}; goto End"))
            )
        }
        Form::Nesting => {
            let closings = (0..size).rev().map(|n| format!("goto H{n}; E{n}:")).join("\n");
            format!("{}\nx = x - 1\n{closings}", each(size, |n| format!("H{n}: if x <= 1 goto E{n}")))
        }
    }
}

/// Each address has three bytes.
pub fn evm(form: Form, size: usize) -> String {
    match form {
        // A dispatcher, and a function for each selector that stores its argument.
        Form::Functions => {
            let tests = each(size, |n| format!("80 63{:08x} 14 62{:06x} 57", n + 1, 6 + 12 * size + 10 * n));
            format!("5f35 60e0 1c {tests} 00 {}", each(size, |n| format!("5b 600435 62{n:06x} 55 00")))
        }
        Form::Blocks => {
            format!("5f35 {}", each(size / 2, |n| format!("36 62{:06x} 57 600101 5b", 11 + 10 * n)))
        }
        Form::Switch => {
            let tests = each(size, |n| format!("80 61{n:04x} 14 62{:06x} 57", 3 + 10 * size + 7 * n));
            format!("5f35 {tests} 00 {}", each(size, |n| format!("5b 61{n:04x} 5f 55 00")))
        }
        Form::Nesting => {
            let (heads, ends) = (|n: usize| 2 + 8 * n, |n: usize| 5 + 8 * size + 6 * (size - 1 - n) + 5);
            let closings = (0..size).rev().map(|n| format!("62{:06x} 56 5b", heads(n))).join(" ");
            format!("5f35 {} 600101 {closings}", each(size, |n| format!("5b 80 15 62{:06x} 57", ends(n))))
        }
    }
}
