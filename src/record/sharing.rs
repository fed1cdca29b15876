//! Whether another hardware thread was running on the core, as the timer saw it.

use serde::{Deserialize, Serialize};

/// Fewer processes with the core give so wide an interval that a greater number without it say more.
pub const ENOUGH_OWN: usize = 3;

/// A free core's width is one sharp peak.
const LEAST_WIDTH: f64 = 0.95;
/// Sharing costs a core two fifths of its jumps or more.
const LEAST_JUMPS: f64 = 0.8;

/// What a core gets through in a cycle. A busy second thread takes some of each, and a stalled one
/// only jumps.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Pace {
    /// No-ops.
    pub width: f64,
    pub jumps: f64,
}

impl Pace {
    pub fn reaches_width(self, width: f64) -> bool {
        self.width >= width * LEAST_WIDTH
    }

    /// Until a free core's pace is known, none shows that a core is free.
    pub fn is_free(self, free_pace: Option<Self>) -> bool {
        free_pace.is_some_and(|free| self.reaches_width(free.width) && self.jumps >= free.jumps * LEAST_JUMPS)
    }
}

/// The state in which all of some times were taken. A pace is the median beside their batches.
#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Core {
    /// Format 1 didn't look.
    #[default]
    Unknown,
    /// The core has no second thread.
    Single,
    /// As far as the process knew. A later one may find the core wider, and this a false peak.
    Free(Pace),
    Shared {
        pace: Pace,
        /// The longest that the core stayed free in this process.
        longest_quiet_nanos: u64,
    },
}

impl Core {
    pub fn is_own(self, free_pace: Option<Pace>) -> bool {
        match self {
            Self::Single => true,
            Self::Free(pace) => pace.is_free(free_pace),
            Self::Unknown | Self::Shared { .. } => false,
        }
    }
}
