//! Makes the plans for the suite's own kernels: the Logger's mechanisms, the probes and the self-check.

use itertools::Itertools;

use super::builtin::BuiltinRivals;
use super::plan::{SampleSize, ScenarioPlan};
use crate::data::{
    C_FAT, CACHE_LINE_BYTES, DispatchStyle, Rival, SELFCHECK_RIVALS, Scenario, SkippedRival, Spacing,
    UNCACHED_TWINS, Visit, Workload, describe_workload,
};
use crate::logger::{Mechanism, family_for, footprint, probes, storage_note};

/// The name of the self-check's scenario in cache.
pub const SELFCHECK_SCENARIO: &str = "selfcheck";
const SELFCHECK_ROUNDS: usize = 4;

/// A workload whose objects each have a cache line to themselves, and are visited in shuffled order.
pub const SCATTERED_WORKLOAD: Workload =
    Workload { spacing: Spacing::Stride(CACHE_LINE_BYTES), visit: Visit::Shuffled, ..Workload::DEFAULT };

/// The most memory that one rival's uncached objects may take, which keeps the main job within 2 GiB.
pub const MAX_FIXTURE_BYTES: u64 = 512 << 20;

impl ScenarioPlan<BuiltinRivals> {
    /// Plans a scenario of the named mechanisms on one workload. A mechanism that can't express the workload is
    /// skipped, with the reason. The baseline is `c-fat` if that takes part, and otherwise the first rival.
    pub fn loggers(scenario_name: impl ToString, workload: Workload, mechanism_names: &[&str]) -> Self {
        let mut rivals = Vec::new();
        let mut skipped = Vec::new();
        for &name in mechanism_names {
            let mechanism = Mechanism::named(name);
            match family_for(mechanism, &workload) {
                Ok(family) => rivals.push(Rival {
                    name: name.into(),
                    note: storage_note(mechanism, family, &workload),
                    set_types: (mechanism.style == DispatchStyle::ClosedSet)
                        .then_some(family.type_count as u64),
                    footprint: Some(footprint(family, &workload)),
                    ..Rival::default()
                }),
                Err(reason) => skipped.push(SkippedRival { name: name.into(), reason }),
            }
        }

        let mechanisms = rivals.iter().map(|rival| rival.name.clone()).collect_vec();
        let baseline = mechanisms.iter().find(|name| *name == C_FAT).or(mechanisms.first());
        let scenario = Scenario {
            name: scenario_name.to_string(),
            description: describe_workload(workload),
            workload: Some(workload),
            baseline: baseline.cloned().unwrap_or_default(),
            rivals,
            skipped,
            ..Scenario::default()
        };
        Self::new(scenario, BuiltinRivals::Loggers { workload, mechanisms })
    }

    /// Plans a scenario of all the probes of one operation. `rough_cycles` is about what the slowest takes for a call.
    pub fn probes(
        scenario_name: impl ToString,
        description: &str,
        operation: &str,
        baseline: &str,
        rough_cycles: u64,
    ) -> Self {
        let rivals = probes::for_operation(operation).map(|(name, _)| Rival { name, ..Rival::default() });
        let scenario = Scenario {
            name: scenario_name.to_string(),
            description: description.into(),
            baseline: baseline.into(),
            rivals: rivals.collect(),
            ..Scenario::default()
        };
        Self::new(scenario, BuiltinRivals::Probes { operation: operation.into(), rough_cycles })
    }

    /// Plans the self-check in cache.
    pub fn selfcheck(processes: usize) -> Self {
        let [original, ..] = SELFCHECK_RIVALS;
        let scenario = Scenario {
            name: SELFCHECK_SCENARIO.into(),
            description: "questions whose answers are known".into(),
            baseline: original.into(),
            rivals: SELFCHECK_RIVALS.map(|name| Rival { name: name.into(), ..Rival::default() }).into(),
            ..Scenario::default()
        };
        Self::new(scenario, BuiltinRivals::SelfCheck)
            .timed(SampleSize { processes, rounds: SELFCHECK_ROUNDS })
    }

    /// Plans the self-check out of cache. Its two rivals are identical, but the physical pages that each gets could
    /// tell them apart.
    pub fn uncached_selfcheck(last_cache_bytes: u64, sample_size: SampleSize) -> Self {
        // The objects fill the cache twice if the limit on memory allows that, and at least once.
        let working_set_bytes = (2 * last_cache_bytes).min(MAX_FIXTURE_BYTES.max(last_cache_bytes));
        let workload = Workload { objects: working_set_bytes / CACHE_LINE_BYTES, ..SCATTERED_WORKLOAD };
        Self::loggers("uncached-selfcheck", workload, &UNCACHED_TWINS).timed(sample_size)
    }
}
