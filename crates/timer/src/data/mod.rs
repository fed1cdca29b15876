//! What the timer is asked to run, and what it reads. A record stores both.

mod samples;
mod shares;
mod workload;

pub use samples::*;
pub use shares::*;
pub use workload::*;
