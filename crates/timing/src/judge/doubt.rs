//! Why a figure is missing or may be given no verdict, and whether what was executed bears a timing out.

use itertools::Itertools;
use strum::Display;

use super::conditions::CoreState;
use crate::data::{Dispatch, Metric, Placement, Traced};
use vtable_stats::Interval;

/// A pass over at least this many items, in fewer than [`LEAST_WORK`] instructions, can't be visiting them.
pub const MANY_ITEMS: u64 = 16_384;
pub const LEAST_WORK: u64 = 256;
/// Nor can one that takes less than this.
pub const LEAST_PASS_NANOS: f64 = 40.0;

/// How a compiler has kept a kernel from doing what is timed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Defeat {
    Folded,
    Devirtualised,
    Inlined,
    Merged,
    Padded,
    Unmoved,
    Unlike,
}

pub fn defeat(traced: &Traced) -> Option<Defeat> {
    let anywhere = |fault: fn(&Placement) -> bool| traced.placements.iter().any(fault);
    let faults = [
        (anywhere(|placed| placed.instructions == 0), Defeat::Folded),
        (
            traced.dispatch == Dispatch::Indirect && anywhere(|placed| placed.indirect_branches == 0),
            Defeat::Devirtualised,
        ),
        (traced.dispatch == Dispatch::Direct && anywhere(|placed| placed.calls == 0), Defeat::Inlined),
        (traced.distinct_paths < traced.types, Defeat::Merged),
        (anywhere(|placed| placed.padding > 0), Defeat::Padded),
        (!traced.placements.iter().map(|placed| placed.loop_offset / 8).all_unique(), Defeat::Unmoved),
        (!traced.placements.iter().map(|placed| placed.instructions).all_equal(), Defeat::Unlike),
    ];
    faults.into_iter().find(|(found, _)| *found).map(|(_, fault)| fault)
}

/// In order of preference, where several give the same metric.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    Timer,
    Trace,
    Perf,
    Callgrind,
    Layout,
    System,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_defeat_a_kernel_is_seen() {
        let placed = |index: u8| Placement {
            loop_offset: index * 8 + 3,
            instructions: 9,
            calls: 1,
            indirect_branches: 1,
            padding: 0,
        };
        let after = |change: fn(&mut Traced)| {
            let placements = (0..8).map(placed).collect();
            let mut traced = Traced {
                dispatch: Dispatch::Indirect,
                counts: None,
                placements,
                types: 4,
                distinct_paths: 4,
            };
            change(&mut traced);
            defeat(&traced)
        };
        assert_eq!(after(|_| ()), None);
        assert_eq!(after(|traced| traced.placements[5].instructions = 0), Some(Defeat::Folded));
        assert_eq!(after(|traced| traced.placements[5].indirect_branches = 0), Some(Defeat::Devirtualised));
        assert_eq!(after(|traced| traced.placements[5].padding = 2), Some(Defeat::Padded));
        assert_eq!(after(|traced| traced.placements[5].loop_offset = 0), Some(Defeat::Unmoved));
        assert_eq!(after(|traced| traced.placements[5].instructions = 12), Some(Defeat::Unlike));
        assert_eq!(after(|traced| traced.distinct_paths = 3), Some(Defeat::Merged));
        assert_eq!(
            after(|traced| (traced.dispatch, traced.placements[0].calls) = (Dispatch::Direct, 0)),
            Some(Defeat::Inlined)
        );
    }
}
