//! The instruments that count instead of timing: the tracer, callgrind and the hardware's counters.
//!
//! They work on anything that the timer can run. They only record what they see, and leave the verdicts to the judge.

pub mod callgrind;
pub mod counters;
pub mod symbols;
pub mod trace;
