//! What one process timed, and the state that it found its core in.

use serde::{Deserialize, Serialize};
use strum::Display;

/// What one fresh process timed with the core in one state. A process that met both gives two.
#[derive(Clone, Serialize, Deserialize)]
pub struct Process {
    #[serde(default)]
    pub core: Core,
    /// In a race, which link of each rival ran, each in a process of its own. That is then its one placement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<usize>,
    /// 0 for whole runs of commands, which have no chain and are read in nanoseconds.
    pub chain_cycles: u64,
    /// The time for that many cycles, in each round.
    pub chain_nanos: Vec<u64>,
    /// What the hardware counted, if it counted anything.
    pub events: Vec<Metric>,
    /// In the order of the scenario's rivals.
    pub rivals: Vec<Samples>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Samples {
    /// The calls in one batch.
    pub calls: u64,
    /// The time of the batch that was kept, at the round's clock speed, by placement and then by round.
    pub nanos: Vec<Vec<u64>>,
    /// The count in one batch, by placement and then by the process's event. `None` where the counter never ran,
    /// or the core was in another state.
    pub events: Vec<Vec<Option<u64>>>,
}

/// The state in which all of some times were taken. A pace is the median beside their batches.
#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Core {
    /// The timer didn't look.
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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Metric {
    Cycles,
    Ns,
    CyclesTypical,
    CyclesBest,
    CyclesFresh,
    CyclesLater,
    NsBest,
    OwnCore,
    Instructions,
    Loads,
    IndirectBranches,
    IndirectCalls,
    #[strum(serialize = "l1d-misses")]
    L1dMisses,
    LlcMisses,
    BranchMisses,
    ObjectBytes,
    HandleBytes,
    TotalBytes,
    HeapBytes,
    CodeBytes,
    CpuNs,
    PeakBytes,
}
