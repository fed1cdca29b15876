//! The Logger's mechanisms and the probes as subjects: their objects and handles, and the checksums
//! that prove that the calls were made.

#[path = "../../../rsrc/harness/abi.rs"]
pub mod abi;
mod fixture;
mod mechanism;
mod memory;
pub mod native;
mod order;
mod probe;
pub mod probes;
mod storage;
#[cfg(test)]
mod tests;
pub mod tracing;

pub use fixture::Fixture;
pub use mechanism::*;
pub use order::Order;
pub use probe::Prepared;
pub use storage::{check_spacing, family_for, footprint, storage_note};
