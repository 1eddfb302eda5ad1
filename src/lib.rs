//! A program analyzer whose analyses are Datalog rules over three-address code.
//!
//! [`frontend`] lowers a program to [`ir`], [`facts`] turns that into relations, [`analysis`] runs the
//! shipped rules and the user's on the [`datalog`] engine, and [`report`] shows the answers.
//!
#![doc = include_str!("../docs/library.md")]

pub mod analysis;
pub mod batch;
pub mod datalog;
mod diagnostic;
pub mod facts;
mod files;
pub mod frontend;
pub mod ir;
mod memory;
pub mod report;

pub use diagnostic::{Error, Result, Source};
pub use files::Outputs;
pub use memory::Memory;
