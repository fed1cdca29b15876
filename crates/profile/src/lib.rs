//! The `profile` command: does dynamic dispatch matter in the user's own program, and on which lines?
//!
//! A *site* is one instruction that dispatches: an indirect call, a compiler's guard for one, a jump through a jump
//! table, a cast, or the allocation of a type-erased object. A profile runs the user's command once, and measures its
//! sites in one of two ways.
//!
//! - A **sampled** profile, the default, interrupts the program a thousand times a second. It gathers the sites into
//!   groups that one change would remove, and estimates what each change could gain.
//! - A **counted** profile (`--count`) runs the program under valgrind's callgrind. It gives each site's exact calls
//!   and targets, but no time.
//!
//! # The way through
//!
//! | Stage | Sampled | Counted |
//! | --- | --- | --- |
//! | [`collect`] runs the command | [`collect::sample`] | [`collect::CallCounter`] |
//! | [`data`] is what the record stores | [`data::samples`] | [`data::counts`] |
//! | [`judge`] computes shares and a verdict | [`judge::JudgedSamples`] | [`judge::JudgedCounts`] |
//!
//! [`show`] then implements [`vtable_report::Report`] for the two judged types, which gives the terminal's text, the
//! page, `sites.csv` and the JSON. Judging and showing read only the record, so a stored profile can be drawn again on
//! any machine.
//!
//! docs/profile.md is the user's manual, and docs/profile-method.md has the trials behind the estimate of the gain.

#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    allow(dead_code, unused_imports, reason = "nothing is sampled there")
)]

pub mod collect;
pub mod data;
pub mod judge;
pub mod show;
