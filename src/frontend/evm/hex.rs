//! Bytecode as hexadecimal text. A library's placeholder becomes zeros.

use crate::diagnostic::Problem;

/// Twenty times what Ethereum lets a transaction create.
const MAX_CODE_BYTES: usize = 1 << 20;
const PLACEHOLDER_LENGTH: usize = 40;

#[derive(Default)]
pub struct Hex {
    pub bytes: Vec<u8>,
    /// Where each of them starts in the text.
    pub places: Vec<usize>,
}

/// As solc prints them around code: `======= A.sol:A =======`, `Binary:` and `// $hash$ -> A.sol:Library`.
fn is_title(line: &str) -> bool {
    line.starts_with("==") || line.ends_with(':')
}

pub fn read(text: &str) -> Result<Hex, Problem> {
    let mut hex = Hex::default();
    let mut pending = None;
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let mut at = start;
        let end = start + line.len();
        let trimmed = line.trim();
        start = end;
        if is_title(trimmed) && !hex.bytes.is_empty() {
            return Err(Problem::new(
                at..end,
                "a second piece of code starts here; give each a file of its own",
            ));
        }
        if is_title(trimmed) || trimmed.starts_with("//") || trimmed.starts_with('#') {
            continue;
        }
        while let Some(character) = text[at..end].chars().next() {
            let rest = &text[at..end];
            at += match (character.to_digit(16), pending) {
                (_, None) if rest.starts_with("0x") || rest.starts_with("0X") => match hex.bytes.is_empty() {
                    true => 2,
                    false => {
                        return Err(Problem::new(
                            at..at + 2,
                            "a second piece of code starts here; give each a file of its own",
                        ));
                    }
                },
                (_, None)
                    if rest.starts_with("__")
                        && rest.get(..PLACEHOLDER_LENGTH).is_some_and(|name| name.ends_with("__")) =>
                {
                    (0..PLACEHOLDER_LENGTH).step_by(2).for_each(|digit| hex.push(0, at + digit));
                    PLACEHOLDER_LENGTH
                }
                (Some(digit), _) => {
                    match pending.take() {
                        Some((high, place)) => hex.push((high * 16 + digit) as u8, place),
                        None => pending = Some((digit, at)),
                    }
                    1
                }
                _ if character.is_whitespace() || character == '"' => character.len_utf8(),
                _ => {
                    return Err(Problem::new(
                        at..at + character.len_utf8(),
                        format!("{character:?} is no hexadecimal digit"),
                    ));
                }
            };
            if hex.bytes.len() > MAX_CODE_BYTES {
                return Err(Problem::new(at..at, "the code is larger than the limit of 1 MiB"));
            }
        }
    }
    match (pending, &hex.bytes[..]) {
        (Some((_, place)), _) => Err(Problem::new(place..place + 1, "the code ends in half a byte")),
        (_, [0xef, 0x01, 0x00, ..]) => {
            Err(Problem::new(0..0, "this account only delegates to another (EIP-7702); give that one's code"))
        }
        (_, [0xef, 0x00, ..]) => {
            Err(Problem::new(0..0, "this is an EOF container, which Ethereum does not run"))
        }
        _ => Ok(hex),
    }
}

impl Hex {
    fn push(&mut self, byte: u8, place: usize) {
        self.bytes.push(byte);
        self.places.push(place);
    }
}
