//! Plans for the suite's own code, and its counts.

use std::thread;

use itertools::Itertools;

use super::builtin::{Builtin, simulate};
use super::plan::{Effort, Plan};
use crate::data::{
    C_FAT, KNOWN_ANSWERS, Rival, Scenario, Skipped, Spacing, Style, UNCACHED_TWINS, Visit, Workload,
    described,
};
use crate::logger::{Mechanism, family_for, footprint, probes, storage_note, tracing};
use vtable_core::Reading;

pub const SELFCHECK: &str = "selfcheck";
pub const LINE_BYTES: u64 = 64;
pub const SCATTERED: Workload =
    Workload { spacing: Spacing::Stride(LINE_BYTES), visit: Visit::Shuffled, ..Workload::DEFAULT };
/// The most that one rival's uncached data may take, which keeps the main job within 2 GiB.
pub const LARGEST_FIXTURE: u64 = 512 << 20;

impl Plan<Builtin> {
    /// Mechanisms that can't express the workload are set aside, with the reason.
    pub fn loggers(name: impl ToString, workload: Workload, mechanisms: &[&str]) -> Self {
        let (mut rivals, mut skipped) = (Vec::new(), Vec::new());
        for &name in mechanisms {
            match family_for(Mechanism::named(name), &workload) {
                Ok(family) => {
                    rivals.push(Rival {
                        name: name.into(),
                        note: storage_note(Mechanism::named(name), family, &workload),
                        set_types: (Mechanism::named(name).style == Style::ClosedSet)
                            .then_some(family.type_count as u64),
                        footprint: Some(footprint(family, &workload)),
                        ..Rival::default()
                    });
                }
                Err(reason) => skipped.push(Skipped { name: name.into(), reason }),
            }
        }
        let mechanisms: Vec<_> = rivals.iter().map(|rival| rival.name.clone()).collect();
        let baseline = mechanisms.iter().find(|name| *name == C_FAT).or(mechanisms.first());
        let scenario = Scenario {
            name: name.to_string(),
            description: described(workload),
            workload: Some(workload),
            baseline: baseline.cloned().unwrap_or_default(),
            rivals,
            skipped,
            ..Scenario::default()
        };
        Self::new(scenario, Builtin::Loggers { workload, mechanisms })
    }

    pub fn probes(
        name: impl ToString,
        description: &str,
        operation: &str,
        baseline: &str,
        rough_cycles: u64,
    ) -> Self {
        let scenario = Scenario {
            name: name.to_string(),
            description: description.into(),
            baseline: baseline.into(),
            rivals: probes::of_operation(operation)
                .map(|(name, _)| Rival { name, ..Rival::default() })
                .collect(),
            ..Scenario::default()
        };
        Self::new(scenario, Builtin::Probes { operation: operation.into(), rough_cycles })
    }

    pub fn selfcheck(processes: usize) -> Self {
        let scenario = Scenario {
            name: SELFCHECK.into(),
            description: "questions whose answers are known".into(),
            baseline: KNOWN_ANSWERS[0].into(),
            rivals: KNOWN_ANSWERS.map(|name| Rival { name: name.into(), ..Rival::default() }).into(),
            ..Scenario::default()
        };
        Self::new(scenario, Builtin::SelfCheck).timed(Effort { processes, rounds: 4 })
    }

    /// Identical rivals far out of cache, where the pages that each gets could tell them apart.
    pub fn uncached_selfcheck(last_cache_bytes: u64, effort: Effort) -> Self {
        let bytes = (2 * last_cache_bytes).min(LARGEST_FIXTURE.max(last_cache_bytes));
        let workload = Workload { objects: bytes / LINE_BYTES, ..SCATTERED };
        Self::loggers("uncached-selfcheck", workload, &UNCACHED_TWINS).timed(effort)
    }
}

/// Traces every kernel that is to be timed or simulated, and simulates those that ask for it.
/// Neither instrument takes a time, so they run side by side.
pub fn count(plans: &mut [Plan<Builtin>], seed: u64, cpu: Option<usize>) {
    let wanted = plans.iter().filter(|plan| plan.simulated);
    let rivals = wanted.clone().map(|plan| plan.scenario.rivals.len()).sum();
    let contests = wanted.map(|plan| plan.contest.clone()).collect_vec();
    let simulated = thread::scope(|scope| {
        scope.spawn(|| trace_rivals(plans, cpu));
        (!contests.is_empty()).then(|| Reading::of(simulate(contests, rivals, seed)))
    });
    let rivals = plans.iter_mut().filter(|plan| plan.simulated).flat_map(|plan| &mut plan.scenario.rivals);
    for (index, rival) in rivals.enumerate() {
        rival.simulated = simulated.as_ref().map(|counts| counts.get().map(|counts| counts[index]).into());
    }
}

fn trace_rivals(plans: &mut [Plan<Builtin>], cpu: Option<usize>) {
    // A step is much quicker when the tracer and its child share a CPU. It works without, too.
    let _ = cpu.map(vtable_timer::pin);
    let mut tracer = tracing::Tracer::default();
    let traced = plans.iter_mut().filter(|plan| plan.effort.is_some() || plan.simulated);
    for plan in traced {
        for rival in &mut plan.scenario.rivals {
            rival.traced = match &plan.contest {
                Builtin::Loggers { workload, .. } => {
                    Some(tracer.logger(Mechanism::named(&rival.name), workload))
                }
                Builtin::Probes { operation, .. } => {
                    Some(tracing::probe(&format!("{}/{operation}", rival.name)))
                }
                Builtin::SelfCheck => None,
            }
            .map(Reading::of);
        }
    }
}
