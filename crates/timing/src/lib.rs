//! Times rivals against each other, judges the samples, and words the result.
//!
//! Every command of vtable-bench that reports a time goes through this crate. The code that runs while the clock does
//! is in [`vtable_timer`]. This crate decides what that timer is run on and when, and what its samples mean.
//! `docs/method.md` gives the evidence behind each choice.
//!
//! # The way through
//!
//! 1. A command makes a [plan](schedule::ScenarioPlan) for each [`Scenario`](data::Scenario), which is one job at one
//!    size with the rivals that do it.
//! 2. A [timing session](schedule::TimingSession) first runs the [`instruments`] that count. The tracer shows that the
//!    compiler left each kernel doing what it is timed for, and callgrind simulates the cache.
//! 3. The [`schedule`] then times each scenario in many fresh processes, spread over the whole run, with a self-check
//!    among them. A race goes on until its [`StoppingRule`](schedule::StoppingRule) ends it.
//! 4. The raw samples are [`data`], which goes into the record. Nothing after this point runs an instrument, so a
//!    stored run can be drawn again on any machine.
//! 5. The [`judge`] makes a [summary](judge::ScenarioSummary) of each scenario, with confidence intervals, and gives a
//!    [`Comparison`](judge::Comparison) of any two rivals and a [`Ranking`](judge::Ranking) of them all. If the timer
//!    failed its [`SelfCheck`](judge::SelfCheck), there are no verdicts.
//! 6. [`show`] turns those values into sentences, tables, CSV and JSON.
//!
//! The [`logger`] module leads to the suite's own native code. The Logger is a small interface that is built in many
//! ways in C, C++ and Rust. It belongs in this crate because the self-check is made of it.
//!
//! # Words
//!
//! | Word | Meaning |
//! | --- | --- |
//! | rival | One of the things that are timed against each other. |
//! | mechanism | One way to build the Logger, such as C++ virtual functions. |
//! | kernel | A timed loop. A *probe* is a kernel with items of its own. |
//! | placement | One address of a kernel. The address can change its speed by more than dispatch does. |
//! | link order | One executable of a rival in a race, with its functions shuffled. It serves as a placement. |
//! | pass | One call of a kernel over all its items. |
//! | batch | One timing, of many calls. A *round* is one batch of every rival. |
//! | fixture | The objects and handles that a kernel works on. |
//! | free core | A core whose SMT sibling is idle. On a *shared* core the sibling is busy, which changes ratios. |

pub mod data;
pub mod instruments;
pub mod judge;
pub mod logger;
pub mod schedule;
pub mod show;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
