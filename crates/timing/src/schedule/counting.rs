//! Runs the two counting instruments, the tracer and callgrind, on the suite's own kernels.
//!
//! The trace shows whether the compiler left each kernel doing what it is timed for. Callgrind adds the misses of a
//! simulated cache. Neither measures a time, so they can run side by side, before any timing starts.

use std::thread;

use itertools::Itertools;
use vtable_core::Reading;

use super::builtin::{BuiltinRivals, simulate};
use super::plan::ScenarioPlan;
use crate::logger::Mechanism;
use crate::logger::tracing::{self, TraceCache};

/// Traces every kernel that is to be timed or simulated, and simulates those whose plans ask for it. The readings are
/// left in the plans' rivals. `tracer_cpu` is the CPU to run the tracer on.
pub fn trace_and_simulate(plans: &mut [ScenarioPlan<BuiltinRivals>], seed: u64, tracer_cpu: Option<usize>) {
    let to_simulate = plans.iter().filter(|plan| plan.is_simulated).collect_vec();
    let rival_count = to_simulate.iter().map(|plan| plan.scenario.rivals.len()).sum();
    let rival_sets = to_simulate.iter().map(|plan| plan.rival_set.clone()).collect_vec();

    let simulation = thread::scope(|scope| {
        scope.spawn(|| trace_rivals(plans, tracer_cpu));
        if rival_sets.is_empty() {
            None
        } else {
            Some(Reading::from_result(simulate(rival_sets, rival_count, seed)))
        }
    });
    let Some(simulation) = simulation else { return };

    let rivals = plans.iter_mut().filter(|plan| plan.is_simulated).flat_map(|plan| &mut plan.scenario.rivals);
    for (index, rival) in rivals.enumerate() {
        rival.simulated = Some(match &simulation {
            Reading::Measured(counts) => Reading::Measured(counts[index]),
            Reading::Missing(reason) => Reading::Missing(reason.clone()),
        });
    }
}

/// Traces the rivals. It pins the calling thread, and so needs one of its own.
fn trace_rivals(plans: &mut [ScenarioPlan<BuiltinRivals>], cpu: Option<usize>) {
    if let Some(cpu) = cpu {
        // Single-stepping is much quicker when the tracer and its child share a CPU. It still works if this fails.
        let _ = vtable_timer::pin_to_cpu(cpu);
    }

    let mut cache = TraceCache::default();
    for plan in plans.iter_mut().filter(|plan| plan.sample_size.is_some() || plan.is_simulated) {
        for rival in &mut plan.scenario.rivals {
            let trace = match &plan.rival_set {
                BuiltinRivals::Loggers { workload, .. } => {
                    Some(cache.trace_logger(Mechanism::named(&rival.name), workload))
                }
                BuiltinRivals::Probes { operation, .. } => {
                    Some(tracing::trace_probe(&format!("{}/{operation}", rival.name)))
                }
                BuiltinRivals::SelfCheck => None,
            };
            rival.traced = trace.map(Reading::from_result);
        }
    }
}
