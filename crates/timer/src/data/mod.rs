//! The plain data that a record stores: the workload that the timer was given, and the samples that it took.
//!
//! The names of serialised fields and variants are part of the record's format.

mod samples;
mod shares;
mod workload;

pub use samples::*;
pub use shares::*;
pub use workload::*;
