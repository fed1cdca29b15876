//! Runs the timer on the Logger, within this process.

use vtable_timer::logger::abi::PLACEMENTS;

use vtable_timer::logger::Prepared;
use vtable_timer::{Runner, Task};
use vtable_timing::data::{Method, Mix, Spacing, Visit, Workload};
use vtable_timing::logger::{MECHANISMS, family_for, probes};
use vtable_timing::schedule::*;

fn runners(workload: Workload, seed: u64) -> Vec<Runner> {
    let able = MECHANISMS.iter().filter(|mechanism| family_for(mechanism, &workload).is_ok());
    let mechanisms = able.map(|mechanism| mechanism.name.into()).collect();
    Builtin::Loggers { workload, mechanisms }.build(seed).unwrap()
}

#[test]
fn every_mechanism_passes_the_checksum_on_any_workload() {
    let mut rng = fastrand::Rng::with_seed(11);
    for _ in 0..120 {
        let printing = rng.u8(..6) == 0;
        let most = if printing { 2 } else { rng.choice([1, 4, 64]).unwrap() };
        let types = rng.u64(1..=most);
        let objects = rng.u64(types..200);
        let mut workload = Workload {
            types,
            objects,
            printing,
            handles: Some(objects),
            mix: rng.choice([Mix::Sorted, Mix::Cyclic, Mix::Random]).unwrap(),
            work: rng.choice([0, 0, 1, 37]).unwrap(),
            ..Workload::DEFAULT
        };
        if rng.bool() {
            workload.handles = Some(rng.u64(types..500));
            workload.visit = rng.choice([Visit::Sequential, Visit::Shuffled]).unwrap();
            workload.spacing = rng.choice([Spacing::Packed, Spacing::Malloc, Spacing::Stride(64)]).unwrap();
        }
        for mut runner in runners(workload, rng.u64(..)) {
            for placement in 0..PLACEMENTS {
                for method in [Method::Name, Method::Log, Method::Info] {
                    runner.batch_calls = rng.usize(1..300);
                    runner.next_batch(method.into(), placement).run();
                }
            }
            runner.warm_up(Method::Log.into(), 0);
            runner.verify().unwrap_or_else(|error| panic!("{workload:?}: {error}"));
        }
    }
}

#[test]
fn every_timed_probe_passes_its_checksum() {
    for (name, probe) in probes::all().filter(|(_, probe)| probe.is_timed()) {
        let mut runner = Runner::new(&name, Prepared::new(probe).unwrap(), 600);
        (0..PLACEMENTS).for_each(|placement| runner.next_batch(Task::default(), placement).run());
        runner.verify().unwrap();
        let _skipped = runner.next_batch(Task::default(), 0);
        assert!(runner.verify().is_err(), "{name}");
    }
}

#[test]
fn a_batch_that_never_ran_fails_the_checksum() {
    for method in [Method::Name, Method::Log] {
        for mut runner in runners(Workload::DEFAULT, 1) {
            let _skipped = runner.next_batch(method.into(), 0);
            assert!(runner.verify().unwrap_err().to_string().contains("checksum"));
        }
    }
}

#[test]
fn a_batch_continues_where_the_last_one_stopped() {
    let workload = Workload { types: 2, mix: Mix::Sorted, objects: 200, ..Workload::DEFAULT };
    let mut runner = runners(workload, 1).remove(0);
    runner.batch_calls = 100;
    let totals = [(); 3].map(|()| {
        runner.next_batch(Method::Log.into(), 0).run();
        runner.subject.left_in_objects()
    });
    assert_eq!(totals, [200, 200 + 300, 200 + 300 + 200]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_software_event_goes_from_the_timer_to_a_figure() {
    use vtable_timer::{Cores, Counter, Job, Patience, Rhythm};

    use vtable_core::Reading;
    use vtable_timing::data::Metric;
    use vtable_timing::judge::{Source, Summary};
    use vtable_timing::schedule::Plan;

    if let Err(error) = Counter::open(Metric::Ns, 0) {
        return crate::skip::skip(format!("no counter can be opened: {error}"));
    }
    let Plan { mut scenario, contest, .. } = Plan::loggers("custom", Workload::DEFAULT, &["c-fat"]);
    let machine = vtable_system::machine();
    let job = Job {
        tasks: vec![contest.task()],
        events: vec![Metric::Ns; 5],
        rounds: 2,
        seed: 1,
        cores: Cores { cpus: Vec::new(), one_thread: true, known_width: None, free_pace: None },
        patience: Patience::Share(1.0),
        rhythm: Rhythm::Private,
        last_cache_bytes: 1 << 20,
        tick_nanos: 1,
    };
    let processes = (0..4).flat_map(|_| job.run(&|| contest.build(1)).unwrap().processes.concat());
    let processes: Vec<_> = processes.collect();
    let mut counts = processes.iter().flat_map(|process| &process.rivals[0].events);
    assert!(counts.all(|counts| counts.len() == 5), "a process of two rounds counts every event");
    scenario.timing = Some(Reading::Measured(processes));
    let counted = Summary::of(&scenario, &machine).rivals[0].figure(Metric::Ns, Source::Perf);
    assert!(counted.unwrap().value > 0.0);
}

#[test]
fn an_address_leads_to_its_short_name() {
    let inside_function = vtable_timer::native::cycle_chain as *const () as u64 + 1;
    let symbol = vtable_timing::instruments::symbols::containing(inside_function).unwrap();
    assert_eq!(symbol.name(), "vb_cycle_chain");
}
