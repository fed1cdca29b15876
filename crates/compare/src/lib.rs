//! The `compare` command, which shows two stored runs side by side. It measures nothing, and has no record of its own.
//!
//! The two runs may be of any kind, and from different machines. This crate doesn't know the other commands, so each
//! of them reduces its own results to one common form.
//!
//! # The way through
//!
//! 1. A command's results implement [`show::ComparableReport`], which gives a [`judge::ComparedRun`]. That holds
//!    whatever the run has to compare: timings, verdicts on claims, CPU times, counts of calls or weighed amounts.
//! 2. [`judge::RunChanges`] matches the parts of one run with those of the other, and decides which ratios have moved.
//!    It holds values, and no sentences.
//! 3. [`show::SideBySide`] words those changes, along with the differences between the machines and the builds. It
//!    gives text for the terminal, JSON, or a page with a plot.

pub mod judge;
pub mod show;
