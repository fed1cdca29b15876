//! Measures what dynamic dispatch costs in C, C++ and Rust, and judges the common claims about it.
//!
//! The product is the `vtable-bench` command and the files that it writes. This library exists so
//! that `cargo bench` can run the same code.

#![cfg_attr(
    not(test),
    deny(clippy::print_stdout, clippy::print_stderr, reason = "they panic on a closed pipe")
)]
#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    allow(dead_code, unused_imports, reason = "nothing is sampled there")
)]

// build.rs can't tell: Cargo leaves musl's default out of the features that it is given.
#[cfg(target_feature = "crt-static")]
compile_error!(
    "vtable-bench can't be a static program, as musl's are by default: it needs the shared C++ library, and a race \
     loads code. Build it with RUSTFLAGS=\"-Ctarget-feature=-crt-static\", or for a glibc target."
);

#[doc(hidden)]
pub mod bench;
mod built;
mod cli;
#[cfg(test)]
mod native_tests;
mod record;
mod suite;
#[cfg(test)]
mod testing;

// build.rs compiles the Rust under test by itself. This shows it to clippy and rustfmt.
#[cfg(clippy)]
#[path = "../rsrc/lib.rs"]
mod under_test;

#[cfg(all(test, target_os = "linux"))]
#[path = "../tests/common/skip.rs"]
mod skip;

pub use cli::main;
