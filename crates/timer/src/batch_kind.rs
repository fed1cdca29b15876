//! The kinds of batch. The kind decides how the timer warms a batch up, how many it takes, and which one it keeps.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::tally::BatchToKeep;

/// The usual number of batches of each kernel in a round. Among so many short ones, some escape every interrupt.
const BATCHES_PER_ROUND: usize = 8;
/// The number of batches in a round when a pass is long.
const LONG_BATCHES_PER_ROUND: usize = 3;

/// A pass of this length or more is long: on a busy host, a core too seldom stays free for several such passes.
pub const LONG_PASS_TIME: Duration = Duration::from_millis(1);

/// A batch of whole passes lasts at least this long, which makes the cost of reading the clock negligible.
pub const MIN_BATCH_TIME: Duration = Duration::from_micros(10);

/// An external rival starts each turn with untimed passes, which train the branch predictor, for at least this long.
/// If the previous rival's code lowered the clock speed, it has risen again by then.
pub const MIN_TRAINING_TIME: Duration = Duration::from_millis(2);

/// After this long, a turn starts no further stretch of training passes.
pub const MAX_TRAINING_TIME: Duration = Duration::from_millis(30);

/// What the batches of a job consist of, and where their data lives.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum BatchKind {
    /// A few thousand calls, on items that fit in the core's own caches.
    InPrivateCache,
    /// A few thousand calls, on items that fit only in the last-level cache.
    InLastLevelCache,
    /// A few thousand calls, on items that fit in no cache.
    InMemory,
    /// Whole passes of code that can't be cut into smaller batches. The field is the slowest rival's time for a pass.
    WholePasses(Duration),
}

impl BatchKind {
    /// Returns whether a batch is short enough that waiting is likely to find it a free core.
    pub fn can_wait_for_free_core(self) -> bool {
        match self {
            Self::WholePasses(pass_time) => pass_time < LONG_PASS_TIME,
            Self::InPrivateCache | Self::InLastLevelCache | Self::InMemory => true,
        }
    }

    /// Returns the number of batches that each kernel runs in a round, before any retry.
    pub fn batches_per_round(self) -> usize {
        match self {
            Self::WholePasses(pass_time) if pass_time > MAX_TRAINING_TIME => 1,
            Self::WholePasses(pass_time) if pass_time >= LONG_PASS_TIME => LONG_BATCHES_PER_ROUND,
            _ => BATCHES_PER_ROUND,
        }
    }

    pub(crate) fn batch_to_keep(self) -> BatchToKeep {
        match self {
            Self::InPrivateCache => BatchToKeep::FewestCycles,
            Self::InLastLevelCache | Self::InMemory => BatchToKeep::MedianCycles,
            Self::WholePasses(_) => BatchToKeep::MedianTime,
        }
    }

    /// Estimates the length of one turn, training included, for an external rival whose pass takes `pass_time`.
    pub fn turn_time(self, pass_time: Duration) -> Duration {
        let training_time = (3 * pass_time).clamp(2 * MIN_TRAINING_TIME, MAX_TRAINING_TIME.max(pass_time));
        let batch_time = pass_time.max(MIN_BATCH_TIME);
        training_time + batch_time * self.batches_per_round() as u32
    }
}
