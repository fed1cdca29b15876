//! The timer of vtable-bench: all the code that runs in or between timed batches, and the loops that build their
//! millions of objects.
//!
//! The timer is a crate of its own so that it can be optimised while the rest of the program isn't, which halves the
//! time of the first `cargo bench`. It only measures. It knows nothing of any command, computes no statistics, and
//! gives no verdict.
//!
//! # The problem
//!
//! A dynamic call costs a few cycles, and a plain timing loop has larger errors than that. The clock speed drifts,
//! interrupts add time, and a loop's address changes its speed. Above all, in the cloud the core's SMT sibling often
//! runs another guest's code, which changes ratios as well as times. So the timer takes many short timings of the
//! rivals in shuffled order, checks the state of the core on each side of every timing, and never mixes timings from
//! a free core with those from a shared one. `docs/method.md` gives the evidence for each of these steps.
//!
//! # Vocabulary
//!
//! | Term | Meaning |
//! | --- | --- |
//! | rival | One of the things that are timed against each other. |
//! | kernel | A timed loop: a native function `kernel(items, count, laps)` that returns a checksum. |
//! | lap | One trip of a kernel over the items that it was given. |
//! | pass | One call of an external rival's `race_run`, over all its items. |
//! | placement | One address of a kernel. The same loop is compiled at up to eight. |
//! | batch | One timing, usually of a few thousand calls. |
//! | turn | Several batches of one rival in a row. |
//! | round | Several batches of every rival at every placement, of which one each is kept. |
//! | free core, shared core | A core whose SMT sibling is idle, and one whose sibling is busy. |
//! | core check | A measurement of the clock speed, and of whether the core is free. |
//!
//! # The main types
//!
//! - A [`TimingJob`] says what one process is to time, and returns a [`TimingResult`]. Its [`BatchKind`] decides how
//!   batches are warmed up and which one is kept. Its [`WaitBudget`] limits the wait for a free core.
//! - A [`Subject`] is a rival whose kernels are linked into this program, such as a [`LoggerFixture`] or a
//!   [`ProbeFixture`]. A [`BatchRunner`] cuts its items into batches, and verifies its checksum.
//! - An [`ExternalRival`] runs in a process of its own, as in a race, and times its own batches on request.
//! - A [`CoreMonitor`] makes each [`CoreCheck`], and moves among the CPUs in search of a free core. What it learns
//!   goes on to the next process as [`CoreKnowledge`].
//! - A [`PerfCounter`] reads one hardware event, apart from the timing.
//! - The [`data`] module has the types that a record stores: the [`Workload`](data::Workload) that was asked for,
//!   and the [`ProcessSamples`] that were measured.
//!
//! # The way through a job
//!
//! 1. The caller fills in a job (`job.rs`) and runs it, either on subjects (`in_process.rs`) or on external rivals
//!    (`external.rs`). The job pins its thread to a CPU, and only then has the rivals built.
//! 2. Every round is timed once, whatever the state of the core. The rivals take turns in shuffled order
//!    (`turns.rs`), with a core check on each side of every batch (`monitor.rs`).
//! 3. The batches that didn't get a free core are retried, until the wait budget is spent.
//! 4. Hardware events are counted, in batches of their own (`counter.rs`).
//! 5. The batches are sorted by the state of the core, and one is kept for each rival, placement and round
//!    (`tally.rs`).
//!
//! The assembly that the core checks run is in `csrc/harness`, and [`native`] declares it. [`logger::abi`] declares
//! the tables through which the C, C++ and Rust under test export their kernels.
//!
//! [`LoggerFixture`]: logger::LoggerFixture
//! [`ProbeFixture`]: logger::ProbeFixture
//! [`ProcessSamples`]: data::ProcessSamples

mod batch_kind;
mod clock;
mod counter;
pub mod data;
mod external;
mod in_process;
mod job;
pub mod logger;
mod monitor;
pub mod native;
mod runner;
mod subject;
mod system;
mod tally;
mod turns;

pub use batch_kind::{BatchKind, LONG_PASS_TIME, MAX_TRAINING_TIME, MIN_BATCH_TIME, MIN_TRAINING_TIME};
pub use clock::tick_nanos;
pub use counter::PerfCounter;
pub use external::{ExternalRival, TurnRequest};
pub use job::{MAX_TICK_NANOS, MIN_TICKS_PER_BATCH, TimingJob, TimingResult, WaitBudget};
pub use monitor::{CALIBRATION_CHAINS, CoreCheck, CoreKnowledge, CoreMonitor, RawCoreCheck};
pub use runner::BatchRunner;
pub use subject::{DataRegions, KernelCall, Subject, TaskIndex};
pub use system::{THIS_THREAD, pin_thread_to_cpu, pin_to_cpu, unpin};
