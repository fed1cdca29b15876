//! The table of the Logger's mechanisms, the probes, and the way into their native code.

mod mechanism;
pub mod native;
pub mod probes;
mod storage;
pub mod tracing;

pub use mechanism::*;
pub use storage::{check_spacing, family_for, footprint, storage_note};
