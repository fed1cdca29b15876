//! Makes the plans for the suite's own kernels: the Logger's mechanisms, the probes and the self-check.

use itertools::Itertools;

use super::builtin::Builtin;
use super::plan::{Effort, Plan};
use crate::data::{
    C_FAT, KNOWN_ANSWERS, Rival, Scenario, Skipped, Spacing, Style, UNCACHED_TWINS, Visit, Workload,
    described,
};
use crate::logger::{Mechanism, family_for, footprint, probes, storage_note};

/// The name of the self-check's scenario in cache.
pub const SELFCHECK_SCENARIO: &str = "selfcheck";
const SELFCHECK_ROUNDS: usize = 4;

// RENAME: CACHE_LINE_BYTES
pub const LINE_BYTES: u64 = 64;

/// A workload whose objects each have a cache line to themselves, and are visited in shuffled order.
// RENAME: SCATTERED_WORKLOAD
pub const SCATTERED: Workload =
    Workload { spacing: Spacing::Stride(LINE_BYTES), visit: Visit::Shuffled, ..Workload::DEFAULT };

/// The most memory that one rival's uncached objects may take, which keeps the main job within 2 GiB.
// RENAME: MAX_FIXTURE_BYTES
pub const LARGEST_FIXTURE: u64 = 512 << 20;

impl Plan<Builtin> {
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
                    set_types: (mechanism.style == Style::ClosedSet).then_some(family.type_count as u64),
                    footprint: Some(footprint(family, &workload)),
                    ..Rival::default()
                }),
                Err(reason) => skipped.push(Skipped { name: name.into(), reason }),
            }
        }

        let mechanisms = rivals.iter().map(|rival| rival.name.clone()).collect_vec();
        let baseline = mechanisms.iter().find(|name| *name == C_FAT).or(mechanisms.first());
        let scenario = Scenario {
            name: scenario_name.to_string(),
            description: described(workload),
            workload: Some(workload),
            baseline: baseline.cloned().unwrap_or_default(),
            rivals,
            skipped,
            ..Scenario::default()
        };
        Self::new(scenario, Builtin::Loggers { workload, mechanisms })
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
        Self::new(scenario, Builtin::Probes { operation: operation.into(), rough_cycles })
    }

    /// Plans the self-check in cache.
    pub fn selfcheck(processes: usize) -> Self {
        let [original, ..] = KNOWN_ANSWERS;
        let scenario = Scenario {
            name: SELFCHECK_SCENARIO.into(),
            description: "questions whose answers are known".into(),
            baseline: original.into(),
            rivals: KNOWN_ANSWERS.map(|name| Rival { name: name.into(), ..Rival::default() }).into(),
            ..Scenario::default()
        };
        Self::new(scenario, Builtin::SelfCheck).timed(Effort { processes, rounds: SELFCHECK_ROUNDS })
    }

    /// Plans the self-check out of cache. Its two rivals are identical, but the physical pages that each gets could
    /// tell them apart.
    pub fn uncached_selfcheck(last_cache_bytes: u64, sample_size: Effort) -> Self {
        // The objects fill the cache twice if the limit on memory allows that, and at least once.
        let working_set_bytes = (2 * last_cache_bytes).min(LARGEST_FIXTURE.max(last_cache_bytes));
        let workload = Workload { objects: working_set_bytes / LINE_BYTES, ..SCATTERED };
        Self::loggers("uncached-selfcheck", workload, &UNCACHED_TWINS).timed(sample_size)
    }
}
