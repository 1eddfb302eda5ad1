//! The few functions of the C library, and the builtins, that test programs need.

use super::memory::{Memory, Site};
use super::{Frame, Ran, Stop, Value, arithmetic, fault};
use crate::ir::{Op, Operand, Type};

fn string(memory: &mut Memory, address: i128) -> Ran<Vec<u8>> {
    Ok(memory.rest(address)?.iter().copied().take_while(|&byte| byte != 0).collect())
}

pub fn call(
    name: &str,
    arguments: &[Value],
    site: usize,
    memory: &mut Memory,
    printed: &mut Vec<u8>,
) -> Ran<i128> {
    let numbers: Vec<i128> = arguments.iter().map(Value::scalar).collect::<Ran<_>>()?;
    let name = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()).unwrap_or(name);
    Ok(match (name, &numbers[..]) {
        ("malloc", &[size]) => memory.allocate(size as usize, Site::Heap(site))?,
        ("calloc", &[count, size]) => {
            memory.allocate(count.saturating_mul(size) as usize, Site::Heap(site))?
        }
        ("realloc", &[old, size]) => {
            let kept = if old == 0 { Vec::new() } else { memory.rest(old)?.to_vec() };
            let new = memory.allocate(size as usize, Site::Heap(site))?;
            memory.rest(new)?.iter_mut().zip(kept).for_each(|(byte, old)| *byte = old);
            memory.release(old);
            new
        }
        ("free", &[address]) => {
            memory.release(address);
            0
        }
        ("memcpy" | "memmove", &[to, from, size, ..]) => {
            let bytes = memory.bytes(from, size as usize)?.to_vec();
            memory.bytes(to, bytes.len())?.copy_from_slice(&bytes);
            to
        }
        ("memset", &[to, byte, size, ..]) => {
            memory.bytes(to, size as usize).map(|bytes| bytes.fill(byte as u8)).map(|()| to)?
        }
        ("strlen", &[text]) => string(memory, text)?.len() as i128,
        ("strcmp", &[left, right]) => string(memory, left)?.cmp(&string(memory, right)?) as i128,
        ("printf", [format, rest @ ..]) => {
            let text = formatted(&string(memory, *format)?, rest, memory)?;
            printed.extend(&text);
            text.len() as i128
        }
        ("exit", &[status]) => return Err(Stop::Exit(status as i32)),
        _ => return fault(format_args!("a call of `{name}`")),
    })
}

/// `%d`, `%u`, `%x`, `%X`, `%c`, `%s` and `%f`, with `l` but with no flag or width.
fn formatted(format: &[u8], arguments: &[i128], memory: &mut Memory) -> Ran<Vec<u8>> {
    let mut format = format.iter().copied().peekable();
    let mut arguments = arguments.iter().copied();
    let mut text = Vec::new();
    while let Some(byte) = format.next() {
        if byte != b'%' || format.next_if_eq(&b'%').is_some() {
            text.push(byte);
            continue;
        }
        let is_long = std::iter::from_fn(|| format.next_if(|each| b"lz".contains(each))).count() > 0;
        let value = arguments.next().unwrap_or(0);
        let ty = Type::Integer(if is_long { 64 } else { 32 });
        text.extend(match format.next() {
            Some(b'd') => arithmetic::wrap(value, ty).to_string().into_bytes(),
            Some(b'u') => arithmetic::unsigned(value, ty).to_string().into_bytes(),
            Some(b'x') => format!("{:x}", arithmetic::unsigned(value, ty)).into_bytes(),
            Some(b'X') => format!("{:X}", arithmetic::unsigned(value, ty)).into_bytes(),
            Some(b'f') => format!("{:.6}", f64::from_bits(value as u64)).into_bytes(),
            Some(b'c') => vec![value as u8],
            Some(b's') => string(memory, value)?,
            _ => return fault("a format of `printf`"),
        });
    }
    Ok(text)
}

/// A `va_list` holds the address of a row of words.
pub fn builtin(name: &str, frame: &mut Frame, operands: &[Operand], memory: &mut Memory) -> Ran<Value> {
    let numbers: Vec<i128> =
        operands.iter().map(|&operand| frame.get(operand).scalar()).collect::<Ran<_>>()?;
    let ty = operands.first().map_or(Type::Any, |&operand| frame.function.type_of(operand));
    let bits = arithmetic::unsigned(numbers.first().copied().unwrap_or(0), ty);
    let unused = 128 - arithmetic::width(ty);
    Ok(Value::Scalar(match (name, &numbers[..]) {
        ("va_start", &[list]) => {
            let more = frame
                .arguments
                .iter()
                .skip(frame.function.statements().take_while(|each| each.op == Op::Parameter).count());
            let row = memory
                .allocate(8 * more.len(), Site::Slot(frame.function.name.as_str().into(), "...".into()))?;
            more.zip((row..).step_by(8))
                .try_for_each(|(value, address)| memory.store(address, value, Type::Any))?;
            memory.store(list, &Value::Scalar(row), Type::Pointer).map(|()| 0)?
        }
        ("va_arg", &[list]) => {
            let next = memory.load(list, Type::Pointer)?.scalar()?;
            memory.store(list, &Value::Scalar(next + 8), Type::Pointer)?;
            return memory.load(next, Type::Any);
        }
        ("va_copy", &[to, from]) => memory
            .load(from, Type::Pointer)
            .and_then(|row| memory.store(to, &row, Type::Pointer))
            .map(|()| 0)?,
        ("va_end", _) => 0,
        ("abs", &[number]) => number.abs(),
        ("fabs", _) => (bits & u128::MAX >> (unused + 1)).cast_signed(),
        ("bswap", _) => (bits.swap_bytes() >> unused).cast_signed(),
        ("set-bits", _) => bits.count_ones().into(),
        _ => return fault(format_args!("the builtin `{name}`")),
    }))
}
