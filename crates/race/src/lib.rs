//! `race`: which of the user's own designs is faster? The studies are races too.

pub mod collect;
pub mod data;
pub mod judge;
pub mod show;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
