//! The request that one timing process is given, and the result that it returns.
//!
//! Both are serialisable, since a job may be sent to a fresh worker process. `in_process.rs` and `external.rs` have
//! the two ways to run one.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::batch_kind::BatchKind;
use crate::data::{Metric, ProcessSamples};
use crate::monitor::CoreKnowledge;
use crate::subject::TaskIndex;

/// A batch lasts at least this many ticks of the clock, so that one tick is at most half a percent of it.
pub const MIN_TICKS_PER_BATCH: u64 = 200;

/// The coarsest usable clock. Beyond it, batches and core checks would be too long for a run to end in good time.
pub const MAX_TICK_NANOS: u64 = 2000;

/// Everything that one process needs to know in order to time a set of rivals.
#[derive(Clone, Serialize, Deserialize)]
pub struct TimingJob {
    /// The tasks to time, one after another, on the same fixtures.
    pub tasks: Vec<TaskIndex>,
    /// The hardware events to count once the timing is over.
    pub events: Vec<Metric>,
    /// The number of rounds for each task.
    pub rounds: usize,
    /// The seed from which the rivals' turns are shuffled.
    pub seed: u64,
    /// What earlier processes have learnt about the cores.
    pub cores: CoreKnowledge,
    pub wait_budget: WaitBudget,
    pub batch_kind: BatchKind,
    /// The size of the last-level cache.
    pub last_cache_bytes: u64,
    /// The resolution of the clock.
    pub tick_nanos: u64,
}

/// How long a process may spend on retrying the batches that didn't get a free core.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum WaitBudget {
    /// This fraction of the time that the job took before the retries began.
    ShareOfElapsed(f64),
    Fixed(Duration),
}

impl WaitBudget {
    /// Returns the time allowed for retries, in a job that has taken `elapsed` so far.
    pub(crate) fn allowance(self, elapsed: Duration) -> Duration {
        match self {
            Self::ShareOfElapsed(share) => elapsed.mul_f64(share),
            Self::Fixed(allowance) => allowance,
        }
    }
}

/// What one job measured.
#[derive(Serialize, Deserialize)]
pub struct TimingResult {
    /// The samples of each task, in up to two sets: one from a free core, and one from a shared core. A state that
    /// didn't last long enough has none.
    pub processes: Vec<Vec<ProcessSamples>>,
    /// What is now known about the cores, for the next job.
    pub cores: CoreKnowledge,
    /// The time that was spent on retrying for a free core.
    pub waited: Duration,
}
