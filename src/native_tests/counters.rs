//! Tests the path from a performance counter to a figure.
//!
//! Most test machines have no hardware counters. So the event here is nanoseconds, which Linux counts in software
//! behind the same `perf_event_open` interface.

use vtable_core::Reading;
use vtable_timer::{Cores, Counter, Job, Patience, Rhythm, Task};
use vtable_timing::data::{Metric, Workload};
use vtable_timing::judge::{Source, Summary};
use vtable_timing::schedule::Plan;

/// Returns a job of two rounds that counts these events. It says that the core has no SMT sibling, so it never waits.
pub(super) fn job_counting(events: Vec<Metric>, tasks: Vec<Task>, batch_kind: Rhythm) -> Job {
    Job {
        tasks,
        events,
        rounds: 2,
        seed: 1,
        cores: Cores { cpus: Vec::new(), one_thread: true, known_width: None, free_pace: None },
        patience: Patience::Share(1.0),
        rhythm: batch_kind,
        last_cache_bytes: 1 << 20,
        tick_nanos: 1,
    }
}

#[test]
fn a_software_event_goes_from_the_timer_to_a_figure() {
    if let Err(error) = Counter::open(Metric::Ns, 0) {
        return crate::skip::skip(format!("no counter can be opened: {error}"));
    }
    let Plan { mut scenario, contest: rival_set, .. } =
        Plan::loggers("custom", Workload::DEFAULT, &["c-fat"]);
    let machine = vtable_system::machine();
    let job = job_counting(vec![Metric::Ns; 5], vec![rival_set.task()], Rhythm::Private);

    let mut processes = Vec::new();
    for _ in 0..4 {
        processes.extend(job.run(&|| rival_set.build(1)).unwrap().processes.concat());
    }
    for counts in processes.iter().flat_map(|process| &process.rivals[0].events) {
        assert_eq!(counts.len(), 5, "a process of two rounds counts every event");
    }

    scenario.timing = Some(Reading::Measured(processes));
    let per_call = Summary::of(&scenario, &machine).rivals[0].figure(Metric::Ns, Source::Perf);
    assert!(per_call.unwrap().value > 0.0);
}
