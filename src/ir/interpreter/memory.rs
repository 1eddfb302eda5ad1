//! Objects of bytes. An address has its object's number in the upper half, so it survives a trip through an
//! integer, and an access out of bounds is noticed.

use compact_str::CompactString;

use super::{Ran, Value, arithmetic, fault};
use crate::ir::Type;

pub const MAX_OBJECT_BYTES: usize = 1 << 28;

/// Of an object that has no stated size.
pub const UNTYPED_BYTES: usize = 512;

/// Small numbers are no addresses.
const FIRST_OBJECT: i128 = 0x7a00_0000;

/// What made an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Site {
    /// A global or a function, by its id.
    Global(CompactString),
    /// A function, and the name of its slot.
    Slot(CompactString, CompactString),
    /// An `alloca`, by its place among all statements.
    Stack(usize),
    /// A `new` or a call, by its place among all statements.
    Heap(usize),
}

#[derive(Default)]
pub struct Memory {
    objects: Vec<Option<(Vec<u8>, Site)>>,
}

pub fn size_of(ty: Type) -> usize {
    match ty {
        Type::Bytes(size) | Type::Refs(size) => size as usize,
        scalar => arithmetic::width(scalar).div_ceil(8) as usize,
    }
}

pub fn put(bytes: &mut [u8], offset: usize, value: &Value, ty: Type) -> Ran<()> {
    let new = match value {
        Value::Scalar(number) => &arithmetic::unsigned(*number, ty).to_le_bytes()[..size_of(ty).min(16)],
        Value::Aggregate(new) => new,
    };
    let place = bytes.get_mut(offset..).and_then(|rest| rest.get_mut(..new.len()));
    place.map(|place| place.copy_from_slice(new)).map_or_else(|| fault("a store out of bounds"), Ok)
}

fn split(address: i128) -> (usize, usize) {
    (((address >> 32) - FIRST_OBJECT) as usize, address as u32 as usize)
}

impl Memory {
    pub fn allocate(&mut self, size: usize, site: Site) -> Ran<i128> {
        if size > MAX_OBJECT_BYTES {
            return fault("an object that is too large");
        }
        self.objects.push(Some((vec![0; size], site)));
        Ok((FIRST_OBJECT + self.objects.len() as i128 - 1) << 32)
    }

    pub fn release(&mut self, address: i128) {
        self.objects.get_mut(split(address).0).into_iter().for_each(|object| *object = None);
    }

    pub fn object(&self, address: i128) -> Option<(usize, &Site)> {
        Some((split(address).0, &self.objects.get(split(address).0)?.as_ref()?.1))
    }

    pub fn objects(&self) -> impl Iterator<Item = usize> {
        itertools::Itertools::positions(self.objects.iter(), Option::is_some)
    }

    pub fn pointers_in(&self, object: usize) -> Vec<i128> {
        let words = self.objects[object].iter().flat_map(|(bytes, _)| bytes.as_chunks().0);
        words
            .map(|&word| u64::from_le_bytes(word).into())
            .filter(|&address| self.object(address).is_some())
            .collect()
    }

    /// From the address to the end of its object.
    pub fn rest(&mut self, address: i128) -> Ran<&mut [u8]> {
        let (object, offset) = split(address);
        let bytes = self.objects.get_mut(object).and_then(|object| object.as_mut()?.0.get_mut(offset..));
        bytes.map_or_else(|| fault("an access through a null or dangling pointer"), Ok)
    }

    pub fn bytes(&mut self, address: i128, size: usize) -> Ran<&mut [u8]> {
        self.rest(address)?.get_mut(..size).map_or_else(|| fault("an access out of bounds"), Ok)
    }

    pub fn load(&mut self, address: i128, ty: Type) -> Ran<Value> {
        let bytes = self.bytes(address, size_of(ty))?;
        Ok(match ty {
            Type::Bytes(_) | Type::Refs(_) => Value::Aggregate(bytes[..].into()),
            _ => Value::Scalar(bytes.iter().rev().fold(0, |number, &byte| number << 8 | i128::from(byte))),
        })
    }

    pub fn store(&mut self, address: i128, value: &Value, ty: Type) -> Ran<()> {
        put(self.rest(address)?, 0, value, ty)
    }
}
