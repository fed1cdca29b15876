//! Runs the tracer and callgrind. If either fails, the record gets the reason and the run goes on.

use std::thread;

use itertools::Itertools;

use super::builtin::{Builtin, simulate};
use super::plan::Plan;
use crate::core::Reading;
use crate::system::child;
use crate::timing::logger::{Mechanism, tracing};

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
    for plan in traced.take_while(|_| child::check_signals().is_ok()) {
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
