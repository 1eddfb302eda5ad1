//! Relations to and from files, as `.input` and `.output` ask for.

mod channel;
mod clean;
mod compound;
mod inputs;
mod json;
mod listing;
mod outputs;
mod read;
mod sqlite;
mod write;

pub(crate) use channel::{Channel, Encoding, Format};
pub(crate) use compound::print as print_compound;
pub(crate) use listing::Listing;
pub(crate) use read::{FieldError, Width, read_rows};
