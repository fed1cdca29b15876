//! All of vtable-bench that runs in or between timed batches, and the loops that build their millions of objects.
//!
//! It is a crate so that it can be optimised while the rest isn't, which halves the first `cargo bench`. It knows a
//! [`Subject`] and nothing of any command, and it never judges.

mod clock;
mod counter;
pub mod data;
mod job;
pub mod logger;
pub mod native;
mod passes;
mod rhythm;
mod runner;
mod subject;
mod system;
mod tally;
mod turns;
mod watch;

pub use clock::tick_nanos;
pub use counter::Counter;
pub use job::*;
pub use passes::{Ask, Racer};
pub use rhythm::{LEAST_TRAINING, LONG_PASS, MOST_TRAINING, Rhythm, SHORTEST_BATCH};
pub use runner::Runner;
pub use subject::*;
pub use system::{pin, pin_thread, unpin};
pub use watch::{CHAINS, Cores, Mark, Moment, Watch};
