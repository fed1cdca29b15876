//! The code that makes a Rust mechanism measurable: its timed loops, its logger types, and the tables that export them.
//!
//! csrc/harness does the same for C and C++.

/// The tables that the suite reads. This is crates/timer/src/logger/abi.rs, which build.rs copies to `OUT_DIR`.
#[allow(dead_code, reason = "only the suite uses some of them")]
pub mod abi {
    include!(concat!(env!("OUT_DIR"), "/abi.rs"));
}
pub mod closed_set;
pub mod export;
pub mod kernel;
pub mod probe;
pub mod quiet;
// Under clippy, this code is a module of the suite, which already has an allocator and a panic handler.
#[cfg(not(clippy))]
mod runtime;
pub mod shared;
mod survey;
pub mod vtable;
