//! The conditions under which a scenario was timed, and how far they could move its ratios.

use itertools::Itertools;

use crate::data::{Core, ENOUGH_LINKS, ENOUGH_OWN, GRID, Process, SMALLEST_PAGE, Scenario, Spacing};
use vtable_core::Machine;
use vtable_stats::Interval;

/// The most that sharing a core is taken to move a ratio of unlike code.
pub const SHARING_SHIFT: f64 = 4.0 / 3.0;
/// A shorter batch fits the quiet moments of a usual busy host, whatever one run happened to meet.
const LONG_BATCH_NANOS: u64 = 100_000;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum CoreState {
    Own,
    Shared,
    /// Shared, as such work always is on a busy machine: no quiet moment was long enough for a batch.
    TooLong,
    /// The timer didn't look, or nothing was timed.
    Unknown,
}

impl CoreState {
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Shared | Self::TooLong)
    }
}

/// A scenario's processes, by the state of the core.
pub struct ByState<'a> {
    own: Vec<&'a Process>,
    others: Vec<&'a Process>,
    enough: usize,
}

impl<'a> ByState<'a> {
    pub fn of(scenario: &'a Scenario, machine: &Machine, is_linked: bool) -> Self {
        let (own, others) = scenario.by_core(machine.free_pace);
        Self { own, others, enough: if is_linked { ENOUGH_LINKS } else { ENOUGH_OWN } }
    }

    /// The processes of one state, with the core if enough had it.
    pub fn best(self) -> (CoreState, Vec<&'a Process>) {
        if self.own.len() >= self.enough.min(self.others.len()).max(2) {
            (CoreState::Own, self.own)
        } else {
            self.without_the_core()
        }
    }

    /// A command's run is too dear to leave out, unless enough others had the core.
    pub fn own_or_all(self) -> (CoreState, Vec<&'a Process>) {
        match self.own.len() >= self.enough {
            true => (CoreState::Own, self.own),
            false => Self { others: [&self.own[..], &self.others].concat(), ..self }.without_the_core(),
        }
    }

    pub fn commoner(self) -> (CoreState, Vec<&'a Process>) {
        Self { enough: usize::MAX, ..self }.best()
    }

    pub fn without_the_core(self) -> (CoreState, Vec<&'a Process>) {
        let state = match self.others.as_slice() {
            others if others.iter().all(|process| process.core == Core::Unknown) => CoreState::Unknown,
            others if others.iter().all(|process| outlasts_every_quiet_moment(process)) => CoreState::TooLong,
            _ => CoreState::Shared,
        };
        (state, self.others)
    }
}

fn outlasts_every_quiet_moment(process: &Process) -> bool {
    let Core::Shared { longest_quiet_nanos, .. } = process.core else { return false };
    let quickest_batches = process.rivals.iter().filter_map(|samples| samples.nanos.iter().flatten().min());
    // The timer believes a batch only after the core has been free for as long again.
    quickest_batches.max().is_some_and(|&batch| batch >= LONG_BATCH_NANOS && 2 * batch > longest_quiet_nanos)
}

/// The outermost memory that a scenario's calls reach.
#[derive(Clone, Copy, PartialEq, PartialOrd, Debug)]
pub enum Reach {
    /// The objects are in L1, and the handles in the core's own caches.
    Nearest,
    Private,
    /// Other cores have a part in this and in memory, where no probe sees them.
    LastCache,
    Memory,
}

impl Reach {
    pub fn of(scenario: &Scenario, machine: &Machine) -> Self {
        let sizes = scenario.rivals.iter().filter_map(|rival| rival.footprint);

        let totals = sizes
            .clone()
            .filter_map(|size| Some(scenario.workload?.bytes_in_use(size.total_bytes, SMALLEST_PAGE)));
        let object_bytes = scenario.workload.map(|workload| {
            workload.objects.saturating_mul(match workload.spacing {
                Spacing::Stride(stride) => stride.min(SMALLEST_PAGE),
                _ => sizes.map(|size| size.object_bytes).max().unwrap_or(0),
            })
        });
        Self::of_bytes(totals, object_bytes, machine)
    }

    /// From each rival's memory in all, and the part that is objects if that is known.
    pub fn of_bytes(totals: impl Iterator<Item = u64>, object_bytes: Option<u64>, machine: &Machine) -> Self {
        let Some((least, most)) = totals.minmax().into_option() else { return Self::Nearest };
        let first_cache = machine.caches.first().map_or(0, |cache| cache.bytes);
        match () {
            _ if least > machine.last_cache_bytes() => Self::Memory,
            _ if most > machine.private_cache_bytes() => Self::LastCache,
            _ if object_bytes.unwrap_or(most) > first_cache => Self::Private,
            _ => Self::Nearest,
        }
    }

    /// Sharing a core leaves the two layouts of one language in step, unless the other thread's part of a
    /// cache decides whose objects fit in it.
    pub fn keeps_in_step(self, name: &str, baseline: &str) -> bool {
        let one_language = GRID.iter().any(|pair| pair.contains(&name) && pair.contains(&baseline));
        one_language && matches!(self, Self::Nearest | Self::Memory)
    }
}

/// Where a ratio that was timed on a shared core could lie on a free one.
pub fn shifted(ratio: Interval) -> Interval {
    Interval { low: ratio.low / SHARING_SHIFT, high: ratio.high * SHARING_SHIFT, ..ratio }
}
