//! The Logger's mechanisms and the probes as subjects: their objects and handles, and the checksums
//! that prove that the calls were made.

mod fixture;
mod memory;
mod order;
mod probe;
mod storage;
pub mod tracing;

pub use fixture::Fixture;
pub use order::Order;
pub use probe::Prepared;
pub use storage::{check_spacing, family_for, footprint, storage_note};
