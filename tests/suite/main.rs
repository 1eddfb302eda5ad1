//! The tests that need nothing but Rust.

#[path = "../common/mod.rs"]
mod common;
#[path = "../evm/replay.rs"]
mod replay;

#[cfg(unix)]
mod batch;
#[cfg(unix)]
mod builds;
mod bytecode;
mod c_source;
mod checks;
mod class_files;
mod commands;
mod compile;
mod dataflow;
mod docs;
mod drawings;
mod engine;
mod errors;
mod exports;
mod fact_files;
mod functors;
mod fuzz;
mod heap;
mod interface;
mod language;
mod large_functions;
mod layers;
mod linking;
mod llvm_text;
#[cfg(unix)]
mod outputs;
mod questions;
#[cfg(unix)]
mod safety;
mod second_returns;
#[cfg(unix)]
mod slurm;
mod sparse;
mod tac_text;
mod visibility;
mod watching;
mod word_size;
