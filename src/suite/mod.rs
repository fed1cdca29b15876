//! The benchmark suite itself: what dynamic dispatch costs on this machine, and which of the common claims about it
//! are true.
//!
//! Other commands (`race`, `profile` and `weigh`) examine the user's program. The three commands here examine code that
//! comes with the suite:
//!
//! | Command | What it does | What it stores | Its report |
//! | --- | --- | --- | --- |
//! | `run`, the *main job* | Measures a fixed catalogue of scenarios, and judges every claim | [`data::MainJobData`] | `show/run.rs` |
//! | `measure` | Times one workload of the user's choice, or a sweep over one parameter | [`data::MeasureData`] | [`show::measure`] |
//! | `study` | Races all the designs of a study, and judges the claims that it bears on | [`data::StudyData`] | `show/study.rs` |
//!
//! # What is measured
//!
//! - **The Logger** is one small interface, implemented in several ways, each of which is a *mechanism*. The four core
//!   mechanisms cover the two layouts. `cpp-virtual` and `c-embedded` keep the vtable pointer in the object (a thin
//!   pointer), and `rust-dyn` and `c-fat` keep it in the caller's handle (a fat pointer). The two in C share a
//!   compiler, so they differ in nothing but layout.
//! - **A probe** is a timed or traced loop over some other operation, such as a downcast or a move of an owning
//!   pointer.
//! - **A study** is a small, natural program that is written in several ways. It is built when the command runs, with
//!   the optimiser left alone, and is timed as a race.
//! - **The layout survey** reads sizes, offsets and vtables from live objects. It times nothing.
//!
//! A *scenario* is one job at one size, done by several *rivals*: mechanisms, probes, or builds of a study's designs.
//! Scenarios that differ in one parameter form a *series*, and each of them is a *step* of it.
//!
//! # The way through
//!
//! ```text
//! collect --> data (results.json) --> judge --> claims --> show
//! ```
//!
//! 1. [`collect`] plans the scenarios and runs the instruments. No other module here touches the machine.
//! 2. [`data`] defines what is stored, and the names that it is stored under.
//! 3. [`judge`] turns the stored samples into values, such as ratios with confidence intervals, winners and break-even
//!    points. It writes no sentence. Its [`judge::Evidence`] is how later stages look anything up.
//! 4. [`claims`] lists the claims, and gives each a verdict together with the sentences that justify it.
//! 5. [`show`] writes the terminal's text, the pages, the plots, the CSV and the JSON.
//!
//! The last three stages read only the record, so a stored run can be judged and drawn again on any machine, and tests
//! can judge a run whose figures they have chosen. A measurement that is missing is not an error: the reason is carried
//! along, and whatever needed the measurement is reported as unmeasured.
//!
//! `docs/method.md` explains how the figures are obtained, and `docs/architecture.md` how to add a workload or a claim.

pub mod claims;
pub mod collect;
pub mod data;
pub mod judge;
pub mod show;
