//! A program analyzer whose analyses are Datalog rules over three-address code.
//!
#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

pub mod analysis;
mod batch;
mod cli;
pub mod datalog;
mod diagnostic;
pub mod facts;
mod files;
pub mod frontend;
pub mod ir;
mod memory;
mod report;
mod signals;
mod tools;

pub use cli::main;
pub use diagnostic::{Error, Result, Source};
use files::{Outputs, Project};
use memory::Memory;
