//! Plans for the same workload are timed together, and share their samples.

use itertools::Itertools;
use vtable_timing::data::{Core, Method, Mix, Workload};
use vtable_timing::data::{Pace, Process};
use vtable_timing::schedule::Builtin;
use vtable_timing::schedule::{Effort, Plan, groups};
use vtable_timing::testing::processes;

#[test]
fn two_names_for_one_workload_get_the_same_samples() {
    let plan = |name, workload, rivals, processes| {
        Plan::loggers(name, workload, rivals).timed(Effort { processes, rounds: 2 })
    };
    let respelt = Workload { mix: Mix::Cyclic, handles: Some(256), ..Workload::DEFAULT };
    let mut plans = [
        plan("pair", respelt, &["rust-dyn", "c-fat"][..], 9),
        plan("three", Workload::DEFAULT, &["c-embedded", "c-fat", "rust-dyn"], 5),
    ];
    let [mut group] = groups(plans.iter_mut().map(|plan| plan as _)).try_into().ok().unwrap();
    assert_eq!((group.tasks(), group.effort.processes), (vec![Method::Log.into()], 9));
    group.share_out(&[Method::Log.into()], &[processes(3, |rival, _, _| rival as f64 + 1.0)]);
    let times = |plan: &Plan<Builtin>| {
        plan.scenario.processes()[0].rivals.iter().map(|each| each.nanos[0][0]).collect_vec()
    };
    assert_eq!(plans.each_ref().map(times), [vec![30_000, 20_000], vec![10_000, 20_000, 30_000]]);
}

#[test]
fn a_link_that_was_timed_twice_gives_no_figure_by_itself() {
    let has_figures = |links: [usize; 2]| {
        let effort = Effort { processes: 3, rounds: 2 };
        let mut plan = Plan::loggers("pair", Workload::DEFAULT, &["rust-dyn", "c-fat"]).timed(effort);
        let [mut group] = groups([&mut plan as _].into_iter()).try_into().ok().unwrap();
        let core = Core::Shared { pace: Pace { width: 2.3, jumps: 0.5 }, longest_quiet_nanos: 0 };
        let shared = |(link, process)| Process { link: Some(link), core, ..process };
        let timed = links.into_iter().zip(processes(2, |_, _, _| 1.0)).map(shared).collect();
        group.share_out(&[Method::Log.into()], &[timed]);
        group.has_figures(None)
    };
    assert_eq!([[0, 0], [0, 1]].map(has_figures), [false, true]);
}
