//! What generated code builds on. Each file is copied into the code that needs it, so it uses only the
//! standard library and the crates that it names. The engine shares those that define what a value is.

pub mod command;
pub mod functors;
pub mod records;
pub mod tables;
pub mod values;

pub use crate::datalog::value::{numeral, pattern, quoting};
