//! The instruments that count. They run any subject of the timer's, and record, and never judge.

pub mod callgrind;
pub mod counters;
pub mod symbols;
pub mod trace;
