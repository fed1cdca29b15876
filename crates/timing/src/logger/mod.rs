//! The way into the suite's own native code, which is the C, C++ and Rust under test in `csrc/` and `rsrc/`.
//!
//! The *Logger* is a small interface with three methods, and a *mechanism* is one way to build it. Each mechanism
//! exports several *families*: sets of Logger types, each with the timed loops (*kernels*) that call them. A *probe* is
//! a kernel for some other operation, such as a cast, with items of its own.
//!
//! This crate only declares the native symbols. The root package's build script compiles them, so the tests that call
//! them are in that package's `src/native_tests`.

mod mechanism;
pub mod native;
pub mod probes;
mod storage;
pub mod tracing;

pub use mechanism::*;
pub use storage::{check_spacing, family_for, footprint, storage_note};
