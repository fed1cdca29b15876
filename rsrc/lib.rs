//! The Rust under test: the Logger interface built in four ways, and probes of Rust's object model.
//!
//! Start with `logger.rs`, which has the trait, and `trait_object.rs`, which calls it through `dyn`. `alternatives` has
//! the other three ways, `probes` has the small experiments, and `harness` makes all of them measurable.
//!
//! This is not a Cargo crate. `build.rs` compiles it with fixed flags into one self-contained object, so that no Cargo
//! profile or `RUSTFLAGS` can change the code that is timed. The suite also includes it as a module, but only for the
//! linters. That is why its paths start with `super::`, and never with `crate::`.
//!
//! The suite finds the tables here by their `vb_*` symbols. It also copies the symbols of kernels and methods into its
//! records, so renaming a function, type or module here can change a report.
#![cfg_attr(not(clippy), no_std)]

mod alternatives;
mod harness;
mod logger;
mod probes;
mod trait_object;
