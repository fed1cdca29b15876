//! Detects kernels that don't do what they are timed for.
//!
//! A benchmark of dispatch is easy to optimise away. The compiler may devirtualise the call, inline the method, merge
//! identical functions, or remove the loop. The time would then look fine and mean nothing. So every timed kernel is
//! also single-stepped, and a rival whose trace shows one of these defects gets no time.

use itertools::Itertools;

use crate::data::{ExpectedDispatch, KernelTrace, PlacementTrace};

/// A race can tell that a rival does no work only if a pass has at least this many items.
pub const MANY_ITEMS: u64 = 16_384;

/// If a pass over [`MANY_ITEMS`] executes fewer instructions than this, it can't be visiting them.
pub const MIN_PASS_INSTRUCTIONS: u64 = 256;

/// If a pass over [`MANY_ITEMS`] takes less time than this, it can't be visiting them.
pub const MIN_PASS_NANOS: f64 = 40.0;

/// The distance between one placement of a loop and the next, in bytes.
const PLACEMENT_SPACING: u8 = 8;

/// A way in which the compiler has kept a kernel from doing what is timed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum KernelDefect {
    /// The loop is gone: a run over one more item executes no more instructions.
    LoopFolded,
    /// No indirect branch executes, although the kernel is meant to dispatch.
    Devirtualised,
    /// No call executes, although the kernel is meant to make a direct one.
    Inlined,
    /// Different types run the same code, so the branch predictor sees fewer targets than there are types.
    TypesMerged,
    /// Alignment no-ops execute in the loop or in the method, and add to the time.
    PaddingExecuted,
    /// Two placements of the loop start at the same place in a cache line.
    PlacementsCoincide,
    /// The placements have different numbers of instructions, so they aren't the same code at different addresses.
    PlacementsDiffer,
}

/// Returns the first defect that a kernel's trace shows, if it shows any.
pub fn find_defect(trace: &KernelTrace) -> Option<KernelDefect> {
    let placements = &trace.placements;
    let at_any_placement = |is_faulty: fn(&PlacementTrace) -> bool| placements.iter().any(is_faulty);

    if at_any_placement(|placement| placement.instructions == 0) {
        return Some(KernelDefect::LoopFolded);
    }
    if trace.dispatch == ExpectedDispatch::Indirect
        && at_any_placement(|placement| placement.indirect_branches == 0)
    {
        return Some(KernelDefect::Devirtualised);
    }
    if trace.dispatch == ExpectedDispatch::Direct && at_any_placement(|placement| placement.calls == 0) {
        return Some(KernelDefect::Inlined);
    }
    if trace.distinct_paths < trace.types {
        return Some(KernelDefect::TypesMerged);
    }
    if at_any_placement(|placement| placement.padding > 0) {
        return Some(KernelDefect::PaddingExecuted);
    }
    if !placements.iter().map(|placement| placement.loop_offset / PLACEMENT_SPACING).all_unique() {
        return Some(KernelDefect::PlacementsCoincide);
    }
    if !placements.iter().map(|placement| placement.instructions).all_equal() {
        return Some(KernelDefect::PlacementsDiffer);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::KernelDefect::*;
    use super::*;

    /// Returns the defect that is found once `change` has been made to the trace of a sound kernel.
    fn defect_after(change: fn(&mut KernelTrace)) -> Option<KernelDefect> {
        let placement = |index: u8| PlacementTrace {
            loop_offset: index * 8 + 3,
            instructions: 9,
            calls: 1,
            indirect_branches: 1,
            padding: 0,
        };
        let mut trace = KernelTrace {
            dispatch: ExpectedDispatch::Indirect,
            counts: None,
            placements: (0..8).map(placement).collect(),
            types: 4,
            distinct_paths: 4,
        };
        change(&mut trace);
        find_defect(&trace)
    }

    #[test]
    fn each_defect_is_found_in_a_trace() {
        assert_eq!(defect_after(|_| ()), None);
        assert_eq!(defect_after(|trace| trace.placements[5].instructions = 0), Some(LoopFolded));
        assert_eq!(defect_after(|trace| trace.placements[5].indirect_branches = 0), Some(Devirtualised));
        assert_eq!(defect_after(|trace| trace.placements[5].padding = 2), Some(PaddingExecuted));
        assert_eq!(defect_after(|trace| trace.placements[5].loop_offset = 0), Some(PlacementsCoincide));
        assert_eq!(defect_after(|trace| trace.placements[5].instructions = 12), Some(PlacementsDiffer));
        assert_eq!(defect_after(|trace| trace.distinct_paths = 3), Some(TypesMerged));

        let inline_the_direct_call = |trace: &mut KernelTrace| {
            trace.dispatch = ExpectedDispatch::Direct;
            trace.placements[0].calls = 0;
        };
        assert_eq!(defect_after(inline_the_direct_call), Some(Inlined));
    }
}
