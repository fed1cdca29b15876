//! What every feature that takes a time shares. The Logger is here since the timer checks itself on it.

pub mod data;
pub mod instruments;
pub mod judge;
pub mod logger;
pub mod schedule;
pub mod show;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
