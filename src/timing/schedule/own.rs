//! Plans for the suite's own code.

use super::builtin::Builtin;
use super::plan::{Effort, Plan};
use crate::timing::data::{
    C_FAT, KNOWN_ANSWERS, Rival, Scenario, Skipped, Spacing, Style, UNCACHED_TWINS, Visit, Workload,
    described,
};
use crate::timing::logger::{Mechanism, family_for, footprint, probes, storage_note};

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
