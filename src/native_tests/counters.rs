//! Tests the path from a performance counter to a figure.
//!
//! Most test machines have no hardware counters. So the event here is nanoseconds, which Linux counts in software
//! behind the same `perf_event_open` interface.

use vtable_core::Reading;
use vtable_timer::{BatchKind, CoreKnowledge, PerfCounter, TaskIndex, TimingJob, WaitBudget};
use vtable_timing::data::{Metric, Workload};
use vtable_timing::judge::{FigureSource, ScenarioSummary};
use vtable_timing::schedule::ScenarioPlan;

/// Returns a job of two rounds that counts these events. It says that the core has no SMT sibling, so it never waits.
pub(super) fn job_counting(events: Vec<Metric>, tasks: Vec<TaskIndex>, batch_kind: BatchKind) -> TimingJob {
    TimingJob {
        tasks,
        events,
        rounds: 2,
        seed: 1,
        cores: CoreKnowledge { cpus: Vec::new(), has_no_sibling: true, known_width: None, free_pace: None },
        wait_budget: WaitBudget::ShareOfElapsed(1.0),
        batch_kind,
        last_cache_bytes: 1 << 20,
        tick_nanos: 1,
    }
}

#[test]
fn a_software_event_goes_from_the_timer_to_a_figure() {
    if let Err(error) = PerfCounter::open(Metric::Ns, 0) {
        return crate::skip::skip(format!("no counter can be opened: {error}"));
    }
    let ScenarioPlan { mut scenario, rival_set, .. } =
        ScenarioPlan::loggers("custom", Workload::DEFAULT, &["c-fat"]);
    let machine = vtable_system::describe_machine();
    let job = job_counting(vec![Metric::Ns; 5], vec![rival_set.task()], BatchKind::InPrivateCache);

    let mut processes = Vec::new();
    for _ in 0..4 {
        processes.extend(job.run(&|| rival_set.build_runners(1)).unwrap().processes.concat());
    }
    for counts in processes.iter().flat_map(|process| &process.rivals[0].events) {
        assert_eq!(counts.len(), 5, "a process of two rounds counts every event");
    }

    scenario.timing = Some(Reading::Measured(processes));
    let per_call =
        ScenarioSummary::of_kernels(&scenario, &machine).rivals[0].figure(Metric::Ns, FigureSource::Perf);
    assert!(per_call.unwrap().value > 0.0);
}
