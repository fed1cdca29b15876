//! Why a figure is missing, or may be given no verdict.

use strum::Display;

use super::conditions::CoreState;
use super::guard::Defeat;
use crate::core::Interval;
use crate::timing::data::Metric;

/// In order of preference, where several give the same metric.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    Timer,
    Trace,
    Perf,
    Callgrind,
    Layout,
}

/// Why there is no figure.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Lack {
    /// As the record gives it.
    Stated(String),
    Unrecorded,
    Unrun(String),
    Untimed(String),
    Absent {
        rival: String,
        scenario: String,
    },
    Unmet {
        rivals: [String; 2],
        scenario: String,
    },
    NoFixture(String),
    NoFigure(Source, Metric),
    /// No two processes met the core in one state.
    Unpaired,
    Defeated(String, Defeat),
    /// With the instructions in a pass over many items, unless only its time shows it.
    Idle(String, Option<u64>),
}

impl From<String> for Lack {
    fn from(reason: String) -> Self {
        Self::Stated(reason)
    }
}

/// The self-check's wrong answers.
#[derive(Clone)]
pub struct Doubt(pub Vec<Answer>);

/// One of its questions.
#[derive(Clone)]
pub struct Answer {
    pub question: Question,
    pub measured: Result<Interval, Lack>,
    pub core: CoreState,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Question {
    Twin,
    Planted,
    Chain,
    UncachedTwin,
}
