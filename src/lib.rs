//! Measures what dynamic dispatch costs in C, C++ and Rust, and judges the common claims about it.
//!
//! The product is the `vtable-bench` command and the files that it writes. This library exists so that `cargo bench`
//! can run the same code, and [`main`] is its whole public interface.
//!
//! # Modules
//!
//! - `cli` parses the command line, runs one command, and sends its findings to the terminal and to a folder.
//! - `suite` holds the commands that time our own code: `run` (the *main job*), `measure` and `study`. It also holds
//!   the claims that they judge.
//! - `record` is the stored form of a run, `results.json`, with the migrations from its earlier formats.
//! - `built` holds what `build.rs` leaves for the program, and `bench` what the criterion and gungraun benches need.
//!
//! `build.rs` compiles the code under test, in `csrc/` and `rsrc/`, with fixed flags, and links it into this package.
//!
//! # The crates that this one builds on
//!
//! Each depends only on crates that are listed above it.
//!
//! | Crate | What it holds |
//! | --- | --- |
//! | [`vtable_stats`] | Confidence intervals, verdicts, alpha spending and units. |
//! | [`vtable_timer`] | All that runs in or between timed batches. It is optimised even where the others aren't. |
//! | [`vtable_core`] | The types that every command shares, such as the description of a machine. |
//! | [`vtable_system`] | All that we ask of the operating system, such as supervising and tracing processes. |
//! | `vtable_binary` | The reader of executables and libraries. |
//! | [`vtable_report`] | Documents, tables, plots, CSV files, and the folder that they go to. |
//! | [`vtable_timing`] | The instruments, the schedule and the statistics of every command that takes a time. |
//! | [`vtable_compare`] | `compare`, which sets two stored runs side by side. |
//! | [`vtable_race`] | `race`, which finds the fastest of the user's own designs. |
//! | [`vtable_profile`] | `profile`, which finds how much of a program's time goes to dispatch. |
//! | [`vtable_weigh`] | `weigh`, which finds what vtables cost a program in size and in memory. |
//!
//! # From a command line to a report
//!
//! 1. **Parse.** `cli` reads the arguments, and calls the command's own function, such as `cli::race::race`. That
//!    checks the request and the output folder first, so that a mistake doesn't come to light after minutes of work.
//! 2. **Collect.** The command's `collect` module runs the instruments, and returns raw figures as the types of its
//!    `data` module.
//! 3. **Record.** Those figures go into a `Record`, with the machine, the build and the command line.
//! 4. **Judge.** The command's `judge` module turns the record into values, such as ratios, intervals and verdicts.
//! 5. **Show.** Its `show` module words those values, by implementing [`vtable_report::Report`].
//! 6. **Publish.** `cli::output` writes the record, the pages, the plots and the CSV files, and `main` prints the text.
//!
//! Judging and showing see nothing but the record. `vtable-bench report` can therefore open a stored one on any
//! machine, and start at the fourth step.

#![cfg_attr(
    not(test),
    deny(clippy::print_stdout, clippy::print_stderr, reason = "they panic on a closed pipe")
)]

// build.rs can't make this check, because Cargo leaves musl's default out of the target features that it is given.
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

// build.rs compiles the Rust under test by itself. This declaration only lets clippy and rustfmt see that code.
#[cfg(clippy)]
#[path = "../rsrc/lib.rs"]
mod under_test;

// The unit tests skip themselves for lack of a tool in the same way as the integration tests.
#[cfg(all(test, target_os = "linux"))]
#[path = "../tests/common/skip.rs"]
mod skip;

pub use cli::main;
