//! Numbers to and from text, and ranges of them.

/// In decimal, or after `0x` or `0b`. The sign is 1 or -1.
pub fn sign_and_magnitude(text: &str) -> Option<(i8, u64)> {
    let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let magnitude = match magnitude.get(..2) {
        Some("0x" | "0X") => u64::from_str_radix(&magnitude[2..], 16),
        Some("0b" | "0B") => u64::from_str_radix(&magnitude[2..], 2),
        _ => magnitude.parse(),
    };
    Some((sign, magnitude.ok()?))
}

/// One whose size is at most 32 bits.
pub fn whole(text: &str) -> Option<i64> {
    let (sign, magnitude) = sign_and_magnitude(text)?;
    Some(i64::from(sign) * i64::from(u32::try_from(magnitude).ok()?))
}

/// `None` also if it is too large.
pub fn float(text: &str) -> Option<f32> {
    let float = text.parse::<f32>().ok().or_else(|| whole(text).map(|whole| whole as f32))?;
    let overflowed = float.is_infinite() && text.contains(|each: char| each.is_ascii_digit());
    (!overflowed).then_some(float)
}

/// As in Soufflé's `to_number`, whatever follows the number is ignored.
pub fn leading<T>(text: &str, has_fraction: bool, read: impl Fn(&str) -> Option<T>) -> Option<T> {
    let text = text.trim();
    let belongs = |&(at, each): &(usize, char)| {
        each.is_ascii_digit() || at == 0 && "+-".contains(each) || has_fraction && each == '.'
    };
    let end = text.char_indices().find(|each| !belongs(each)).map_or(text.len(), |(at, _)| at);
    let has_base = text.starts_with("0x") || text.starts_with("0b");
    read(text).or_else(|| read(&text[..end]).filter(|_| !has_base))
}

/// With nine significant digits and no trailing zeros, as C's `%.9g` and so Soufflé write it.
pub fn float_text(float: f32) -> String {
    with_digits(float.into(), 9)
}

/// With so many significant digits, as C's `%g` writes it.
pub fn with_digits(float: f64, count: i32) -> String {
    let scientific = format!("{float:.*e}", count as usize - 1);
    let Some((digits, Ok(exponent))) =
        scientific.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>()))
    else {
        return scientific.to_lowercase();
    };
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    match exponent {
        -4.. if exponent < count => trimmed(&format!("{float:.*}", (count - 1 - exponent) as usize)),
        _ => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}

/// The values of `range(from, to)` or `range(from, to, step)`. `to` is not among them.
pub fn range(from: f64, to: f64, step: Option<f64>, rounds_to_f32: bool) -> impl Iterator<Item = f64> {
    let step = step.unwrap_or(if from <= to { 1.0 } else { -1.0 });
    let advance = move |&at: &f64| {
        let next = if rounds_to_f32 { f64::from((at + step) as f32) } else { at + step };
        (next != at).then_some(next)
    };
    let inside = move |&at: &f64| if step == 0.0 { at != to } else { (to - at) * step > 0.0 };
    std::iter::successors(Some(from), advance).take_while(inside)
}
