//! The user's own code as a subject: finds it, builds it, and loads it.

pub mod beacon;
mod build;
mod cargo;
mod field;
mod heap;
mod link;
mod loaded;
mod names;
mod native;
mod profile;
mod source;
mod toolchain;
mod weigh;

pub use build::{Links, Recipe};
pub use field::{Field, Lane, check_sums};
pub use loaded::{Loaded, Rehearsal};
pub use names::recipes;
pub use source::Source;
pub use toolchain::Compiler;
