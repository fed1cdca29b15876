//! What makes a Rust mechanism measurable. csrc/harness is the same for C and C++.

/// The declarations of timer/src/logger/abi.rs, which build.rs fetches from the timer's package.
#[allow(dead_code, reason = "only the suite uses some of them")]
pub mod abi {
    include!(concat!(env!("OUT_DIR"), "/abi.rs"));
}
pub mod closed_set;
pub mod export;
pub mod kernel;
pub mod probe;
pub mod quiet;
#[cfg(not(clippy))]
mod runtime;
pub mod shared;
mod survey;
pub mod vtable;
