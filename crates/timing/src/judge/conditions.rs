//! The conditions under which a scenario was timed, and how far they could have moved its ratios.
//!
//! A *scenario* is one job at one size, and its *rivals* are the implementations that are compared on it. A *ratio* is
//! one rival's time divided by another's. Each of several processes times the rivals in short *batches* of calls.
//!
//! # The state of the core
//!
//! With simultaneous multithreading (SMT), two hardware threads share one core. In the cloud, our thread's SMT sibling
//! often belongs to another guest. A core is *free* while its sibling is idle, and *shared* while it is busy.
//!
//! Alternating the rivals doesn't cancel the effect of sharing, since it changes ratios as well as times. On Ice Lake,
//! a dynamic call took 4.1 cycles on a free core and a direct one 3.1, and on a shared core both took over 6. A mean
//! over both states would describe neither, and would depend on how busy the neighbour happened to be.
//!
//! So the timer checks the core around every batch, and labels each process's samples with one state. This module picks
//! the processes of one state for all of a scenario's figures, and prefers the free core. If it has to settle for a
//! shared core, the ratios are widened by [`widen_for_sharing`] before they get a verdict. The exceptions are the
//! ratios of whole commands, and those for which `MemoryLevel::ratio_survives_sharing` holds.
//!
//! # The level of memory
//!
//! Other cores use the last-level cache and main memory too, and the core check can't see them. How much they
//! matter depends on how far out the scenario's data lies, which is its `MemoryLevel`.

use itertools::Itertools;
use vtable_core::Machine;
use vtable_stats::Interval;

use crate::data::{
    LAYOUT_PAIRS, MIN_FREE_CORE_PROCESSES, MIN_LINK_ORDERS, ObservedCore, ProcessSamples, ProcessesByCore,
    SMALLEST_PAGE, Scenario, Spacing,
};

/// The largest factor by which a busy SMT sibling is assumed to move the ratio between two different kernels.
pub const MAX_SHARING_SHIFT: f64 = 4.0 / 3.0;

/// A confidence interval needs at least this many processes.
pub const MIN_PROCESSES_FOR_INTERVAL: usize = 2;

/// The shortest batch that can count as too long for a free core. On a typical busy host, the SMT sibling is sometimes
/// idle for long enough to fit a shorter one, even if this run never saw that happen.
const LONG_BATCH_NANOS: u64 = 100_000;

/// The state of the core in the processes that a scenario's figures come from.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum CoreState {
    /// The SMT sibling was idle, or the core has none.
    Free,
    /// The SMT sibling was busy.
    Shared,
    /// The sibling was busy, and was never idle for long enough to fit a batch. Work with such long batches always
    /// shares the core on a busy machine, so trying again wouldn't help.
    SharedWithLongBatches,
    /// The timer made no core checks, or nothing was timed.
    Unknown,
}

impl CoreState {
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Shared | Self::SharedWithLongBatches)
    }
}

/// The processes that a scenario's figures are computed from, and the state of the core in them.
pub(super) struct ChosenProcesses<'a> {
    pub core: CoreState,
    pub processes: Vec<&'a ProcessSamples>,
}

impl<'a> ChosenProcesses<'a> {
    /// Chooses among processes that each timed every placement of the kernels. A kernel is a timed loop, and its
    /// placements are copies of it at different addresses.
    pub fn for_kernels(scenario: &'a Scenario, machine: &Machine) -> Self {
        Self::preferring_free(scenario, machine, MIN_FREE_CORE_PROCESSES)
    }

    /// Chooses among processes that each timed one link order, which is an executable with its functions shuffled.
    pub fn for_link_orders(scenario: &'a Scenario, machine: &Machine) -> Self {
        Self::preferring_free(scenario, machine, MIN_LINK_ORDERS)
    }

    /// Chooses the state that more processes met. A tie goes to the free core.
    pub fn in_commoner_state(scenario: &'a Scenario, machine: &Machine) -> Self {
        Self::preferring_free(scenario, machine, usize::MAX)
    }

    /// Chooses among runs of whole commands. Those are too expensive to leave out, so all of them count, unless those
    /// with a free core are enough for a verdict by themselves.
    pub fn for_commands(scenario: &'a Scenario, machine: &Machine) -> Self {
        let ProcessesByCore { free, not_free } = scenario.processes_by_core(machine.free_pace);
        if free.len() >= MIN_LINK_ORDERS {
            Self { core: CoreState::Free, processes: free }
        } else {
            Self::labelled_not_free([free, not_free].concat())
        }
    }

    /// Chooses the processes that didn't have a free core.
    pub fn without_free_core(scenario: &'a Scenario, machine: &Machine) -> Self {
        Self::labelled_not_free(scenario.processes_by_core(machine.free_pace).not_free)
    }

    /// Chooses the processes with a free core if there are `enough` of them, or at least as many as of the others.
    fn preferring_free(scenario: &'a Scenario, machine: &Machine, enough: usize) -> Self {
        let ProcessesByCore { free, not_free } = scenario.processes_by_core(machine.free_pace);
        let needed = enough.min(not_free.len()).max(MIN_PROCESSES_FOR_INTERVAL);
        if free.len() >= needed {
            Self { core: CoreState::Free, processes: free }
        } else {
            Self::labelled_not_free(not_free)
        }
    }

    /// Finds the state that describes some processes which can't be said to have had a free core.
    fn labelled_not_free(processes: Vec<&'a ProcessSamples>) -> Self {
        let core = if processes.iter().all(|process| process.core == ObservedCore::Unknown) {
            CoreState::Unknown
        } else if processes.iter().all(|process| outlasts_every_quiet_moment(process)) {
            CoreState::SharedWithLongBatches
        } else {
            CoreState::Shared
        };
        Self { core, processes }
    }
}

/// Returns whether some rival's batches were too long to fit in any moment for which the SMT sibling was idle.
fn outlasts_every_quiet_moment(process: &ProcessSamples) -> bool {
    let ObservedCore::Shared { longest_free_nanos: longest_quiet_nanos, .. } = process.core else {
        return false;
    };
    let quickest_batches = process.rivals.iter().filter_map(|samples| samples.nanos.iter().flatten().min());
    let Some(&batch_nanos) = quickest_batches.max() else { return false };

    // The timer counts a batch as free only if the core had already been free for the batch's own length when it began.
    let quiet_nanos_needed = 2 * batch_nanos;
    batch_nanos >= LONG_BATCH_NANOS && quiet_nanos_needed > longest_quiet_nanos
}

/// Widens a ratio that was timed on a shared core, to cover where it could lie on a free one.
pub fn widen_for_sharing(ratio: Interval) -> Interval {
    Interval { low: ratio.low / MAX_SHARING_SHIFT, high: ratio.high * MAX_SHARING_SHIFT, ..ratio }
}

/// The outermost level of the memory hierarchy that a scenario's calls reach.
#[derive(Clone, Copy, PartialEq, PartialOrd, Debug)]
pub enum MemoryLevel {
    /// The objects fit in the L1 cache, and fit in the core's private caches together with their handles. A handle is
    /// the thin or fat pointer through which an object is called.
    L1,
    /// Everything fits in the core's private caches.
    PrivateCache,
    /// Some rival's data needs the last-level cache, which other cores use too.
    LastLevelCache,
    /// No rival's data fits in any cache.
    MainMemory,
}

impl MemoryLevel {
    /// Returns the level that a scenario of the built-in kernels reaches. One with no workload stays in L1.
    pub fn of_scenario(scenario: &Scenario, machine: &Machine) -> Self {
        let Some(workload) = scenario.workload else { return Self::L1 };
        let footprints = scenario.rivals.iter().filter_map(|rival| rival.footprint).collect_vec();

        // However far apart the objects are, each is taken to use at most a page.
        let totals =
            footprints.iter().map(|footprint| workload.bytes_in_use(footprint.total_bytes, SMALLEST_PAGE));
        let bytes_per_object = match workload.spacing {
            Spacing::Stride(stride) => stride.min(SMALLEST_PAGE),
            _ => footprints.iter().map(|footprint| footprint.object_bytes).max().unwrap_or(0),
        };
        Self::of_bytes(totals, Some(workload.objects.saturating_mul(bytes_per_object)), machine)
    }

    /// Returns the level for rivals that each use one of these `totals` of bytes. `object_bytes` is the part of a
    /// total that is objects and not handles, if that is known.
    pub fn of_bytes(totals: impl Iterator<Item = u64>, object_bytes: Option<u64>, machine: &Machine) -> Self {
        let Some((smallest, largest)) = totals.minmax().into_option() else { return Self::L1 };
        let l1_bytes = machine.caches.first().map_or(0, |cache| cache.bytes);
        if smallest > machine.last_cache_bytes() {
            Self::MainMemory
        } else if largest > machine.private_cache_bytes() {
            Self::LastLevelCache
        } else if object_bytes.unwrap_or(largest) > l1_bytes {
            Self::PrivateCache
        } else {
            Self::L1
        }
    }

    /// Returns whether a busy SMT sibling slows these two mechanisms alike at this level, so that their ratio holds.
    ///
    /// That is so for the two layouts of one language, with the vtable pointer in the object or in a fat pointer, in L1
    /// and in main memory. In the levels between, the part of a cache that the sibling takes can decide whose objects
    /// fit in it.
    pub(super) fn ratio_survives_sharing(self, name: &str, baseline: &str) -> bool {
        let are_of_one_language =
            LAYOUT_PAIRS.iter().any(|pair| pair.contains(&name) && pair.contains(&baseline));
        are_of_one_language && matches!(self, Self::L1 | Self::MainMemory)
    }
}
