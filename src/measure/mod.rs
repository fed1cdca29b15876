//! The instruments. They record, and never judge.

pub mod callgrind;
pub mod counters;
pub mod layout;
mod symbols;
mod tally;
pub mod timer;
pub mod trace;
pub mod watch;
pub mod worker;
