//! What a contest's batches are, which decides how the timer warms them and which it keeps.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::tally::Keep;

/// The batches of each kernel in a round. Some short one escapes the interrupts.
const TRIES: usize = 8;
/// A busy host has too few quiet moments that fit several such passes.
pub const LONG_PASS: Duration = Duration::from_millis(1);
/// A batch of passes takes this long, which hides the clock.
pub const SHORTEST_BATCH: Duration = Duration::from_micros(10);
/// By then, a clock that the last rival lowered has risen again.
pub const LEAST_TRAINING: Duration = Duration::from_millis(2);
/// A turn starts no more training of the predictor after this.
pub const MOST_TRAINING: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Rhythm {
    /// A few thousand calls, on items that the core's own caches hold.
    Private,
    /// The same, where the last cache holds them.
    Last,
    Memory,
    /// Whole passes of code that can't be cut up, the slowest of which takes this long.
    Passes(Duration),
}

impl Rhythm {
    /// Whether a batch is short enough for a wait to find it a free core.
    pub fn can_wait(self) -> bool {
        !matches!(self, Self::Passes(time) if time >= LONG_PASS)
    }

    pub fn tries(self) -> usize {
        match self {
            Self::Passes(time) if time > MOST_TRAINING => 1,
            _ if !self.can_wait() => 3,
            _ => TRIES,
        }
    }

    pub(super) fn keep(self) -> Keep {
        match self {
            Self::Private => Keep::Quickest,
            Self::Last | Self::Memory => Keep::Middle,
            Self::Passes(_) => Keep::MiddleInSeconds,
        }
    }

    /// Roughly what a turn takes, for a rival with this pass.
    pub fn turn_time(self, pass_time: Duration) -> Duration {
        let training = (3 * pass_time).clamp(2 * LEAST_TRAINING, MOST_TRAINING.max(pass_time));
        training + pass_time.max(SHORTEST_BATCH) * self.tries() as u32
    }
}
