//! Finds where, along a sweep, one rival overtakes another in time or in memory.
//!
//! A sweep times one workload at several values of a parameter, and each value is a *step*. At each step, every rival
//! is compared with one reference rival. A break-even point lies where that finding changes.
//!
//! Time is judged only at the steps themselves. Memory is exact, and is often a straight line in the number of handles,
//! so [`memory_crossover`] can find a break-even point between two steps.

use itertools::Itertools;
use vtable_stats::{SpeedVerdict, format_bytes};
use vtable_timing::data::{C_DIRECT, Footprint, SweepParameter};
use vtable_timing::judge::{Comparison, ScenarioSummary};

use super::evidence::Evidence;

/// Dispatch adds little to a method if the call takes less than this many times as long as a direct call.
const SMALL_OVERHEAD: f64 = 1.05;

/// The steps of the sweep that `measure` ran.
pub struct SweepResults<'a> {
    /// The parameter that the sweep varies.
    pub parameter: SweepParameter,
    pub steps: Vec<&'a ScenarioSummary<'a>>,
    /// The name of the rival that the others are compared with.
    pub reference: &'a str,
}

/// How a rival compares with the reference at one step.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum StepFinding {
    Faster,
    AsFast,
    Slower,
    /// Dispatch adds under 5% to the time of a direct call.
    AddsLittle,
    /// Dispatch adds 5% or more to the time of a direct call.
    AddsMore,
    /// The rival takes less memory.
    Smaller,
    /// The rival takes exactly as much memory.
    AsLarge,
    /// The amounts of memory differ, but by so little that a table would show the same figure for both.
    NearlyAsLarge,
    /// The rival takes more memory.
    Larger,
}

impl<'a> SweepResults<'a> {
    /// Returns the sweep, or `None` if `measure` timed a single workload.
    pub fn of(evidence: &'a Evidence) -> Option<Self> {
        let first = evidence.scenarios().next()?;
        let parameter = first.sweep.as_ref()?.parameter;
        let steps = evidence.summaries.iter().collect_vec();

        // These are the candidates for the reference, in order of preference. A sweep over the work in a method asks
        // when dispatch stops mattering, which only a direct call can show.
        let mut candidates = Vec::new();
        if parameter == SweepParameter::Work {
            candidates.push(C_DIRECT);
        }
        candidates.push(first.baseline.as_str());
        candidates.extend(rival_names(&steps));

        // At a step that the reference can't run, the others have nothing to be compared with. So the reference is the
        // first of the candidates that miss the fewest steps.
        let missed_steps = |name: &&str| steps.iter().filter(|step| step.rival(name).is_err()).count();
        let reference = candidates.into_iter().min_by_key(missed_steps)?;
        Some(Self { parameter, steps, reference })
    }

    /// Returns the names of all the rivals but the reference.
    pub fn other_rivals(&self) -> Vec<&'a str> {
        rival_names(&self.steps).filter(|name| *name != self.reference).collect()
    }

    /// Returns whether the parameter changes how much memory the rivals take.
    pub fn varies_memory(&self) -> bool {
        matches!(self.parameter, SweepParameter::Objects | SweepParameter::Handles)
    }

    /// Returns whether the question is how much dispatch adds to a direct call, and not which rival is faster.
    fn measures_overhead(&self) -> bool {
        self.parameter == SweepParameter::Work && self.reference == C_DIRECT
    }

    /// Returns how a rival's time compares at each step. A step that is untimed or inconclusive gives `None`.
    pub fn time_findings(&self, name: &str) -> Vec<Option<StepFinding>> {
        self.steps.iter().map(|step| self.time_finding(step, name)).collect()
    }

    fn time_finding(&self, step: &ScenarioSummary, name: &str) -> Option<StepFinding> {
        let comparison = step.compare(name, self.reference).ok()?;
        if self.measures_overhead() {
            return if comparison.bounds.high < SMALL_OVERHEAD {
                Some(StepFinding::AddsLittle)
            } else if comparison.bounds.low >= SMALL_OVERHEAD {
                Some(StepFinding::AddsMore)
            } else {
                None
            };
        }

        match comparison.speed {
            SpeedVerdict::Faster => Some(StepFinding::Faster),
            SpeedVerdict::Same => Some(StepFinding::AsFast),
            SpeedVerdict::Slower => Some(StepFinding::Slower),
            SpeedVerdict::Inconclusive => None,
        }
    }

    /// Returns the last step at which a rival is clearly faster or slower than the reference, as the parameter's value
    /// and the ratio of times there. A sweep that measures overhead has no such step.
    pub fn last_lead(&self, name: &str) -> Option<(f64, Comparison)> {
        if self.measures_overhead() {
            return None;
        }
        for step in self.steps.iter().rev() {
            if let Ok(comparison) = step.compare(name, self.reference)
                && comparison.speed.has_a_winner()
            {
                return Some((step.sweep_value(), comparison));
            }
        }
        None
    }

    /// Returns how a rival's memory compares at each step. A step where either size is unknown gives `None`.
    pub fn memory_findings(&self, name: &str) -> Vec<Option<StepFinding>> {
        self.steps.iter().map(|step| self.memory_finding(step, name)).collect()
    }

    fn memory_finding(&self, step: &ScenarioSummary, name: &str) -> Option<StepFinding> {
        let [total, reference_total] = footprints(step, name, self.reference)?.map(|size| size.total_bytes);
        Some(if total == reference_total {
            StepFinding::AsLarge
        } else if format_bytes(total) == format_bytes(reference_total) {
            StepFinding::NearlyAsLarge
        } else if total < reference_total {
            StepFinding::Smaller
        } else {
            StepFinding::Larger
        })
    }
}

/// Returns the name of each rival that any step has, once, in order of first appearance.
fn rival_names<'a>(steps: &[&'a ScenarioSummary]) -> impl Iterator<Item = &'a str> {
    steps.iter().flat_map(|step| &step.scenario.rivals).map(|rival| rival.name.as_str()).unique()
}

/// Returns the memory that two rivals take at one step, if both are known.
fn footprints(step: &ScenarioSummary, name: &str, baseline: &str) -> Option<[Footprint; 2]> {
    Some([step.footprint(name).ok()?, step.footprint(baseline).ok()?])
}

/// Returns the number of handles for each object at which two rivals take the same memory, and the name of the rival
/// that takes less beyond that point.
///
/// The point is interpolated between two steps, which is right only if memory is a straight line in the parameter. So
/// the result is `None` unless the sweep varies the handles, and each rival's objects and handles keep their sizes
/// throughout.
pub fn memory_crossover<'a>(
    steps: &[&ScenarioSummary],
    name: &'a str,
    baseline: &'a str,
) -> Option<(f64, &'a str)> {
    /// How much more memory the first rival takes than the baseline, at one step.
    struct Excess {
        handles_per_object: f64,
        bytes: f64,
    }

    let mut unit_sizes = Vec::new();
    let mut excesses = Vec::new();
    for step in steps {
        if step.scenario.sweep.as_ref()?.parameter != SweepParameter::Handles {
            return None;
        }
        let sizes = footprints(step, name, baseline)?;
        unit_sizes.push(sizes.map(|size| (size.object_bytes, size.handle_bytes)));

        // A step that is exactly at the break-even point is left out, so that its neighbours show the change of sign.
        let [total, baseline_total] = sizes.map(|size| size.total_bytes as f64);
        if total != baseline_total {
            excesses.push(Excess { handles_per_object: step.sweep_value(), bytes: total - baseline_total });
        }
    }
    if !unit_sizes.iter().all_equal() {
        return None;
    }

    let (before, after) = excesses.iter().tuple_windows().find(|(a, b)| a.bytes * b.bytes < 0.0)?;
    let distance = after.handles_per_object - before.handles_per_object;
    let crossover = before.handles_per_object + distance * before.bytes / (before.bytes - after.bytes);
    let smaller_beyond = if after.bytes < 0.0 { name } else { baseline };
    Some((crossover, smaller_beyond))
}
