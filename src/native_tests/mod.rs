//! Tests of the timing and race crates that run native code.
//!
//! Those crates only declare the C, C++ and Rust under test. This package's build.rs compiles it, so only this
//! package's tests can call it.

#[cfg(target_os = "linux")]
mod counters;
mod groups;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod kernels;
mod logger;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod race_driver;
mod schedule;
mod storage;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod system_calls;
