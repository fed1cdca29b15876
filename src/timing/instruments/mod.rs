//! The instruments. They run any [`subject::Subject`], and record, and never judge.

pub mod callgrind;
pub mod counters;
pub mod native;
pub mod rhythm;
pub mod runner;
pub mod subject;
pub mod symbols;
mod tally;
pub mod timer;
pub mod trace;
mod turns;
pub mod watch;
