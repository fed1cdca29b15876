//! What is said of samples from a free core, from a shared one, and from a false peak.

use itertools::Itertools;

use super::answers::answer;
use crate::suite::claims::Outcome;
use crate::testing::{MadeRun, level_run};
use vtable_core::Reading;
use vtable_report::Report;
use vtable_stats::{Speed, Verdict};
use vtable_timing::data::{Core, Metric, Pace, Process, Scenario};
use vtable_timing::judge::{CoreState, Source};
use vtable_timing::show::while_shared;
use vtable_timing::testing::{SHARED, set_core};

/// A level run with `cached-log` as a busy Zen 3 host gave it, after `change` to each process.
fn recorded(change: impl Fn(Process) -> Option<Process>) -> MadeRun {
    let (free_pace, mut scenario): (Pace, Scenario) =
        serde_json::from_str(include_str!("../../../../tests/records/both-states.json")).unwrap();
    scenario.timing =
        Some(Reading::Measured(scenario.processes().iter().cloned().filter_map(change).collect()));
    let mut run = level_run();
    run.machine.free_pace = Some(free_pace);
    *run.scenario_mut("cached-log") = scenario;
    run
}

fn is_shared(process: &Process) -> bool {
    matches!(process.core, Core::Shared { .. })
}

/// c-fat's cycles in `cached-log`, and its `own-core`.
fn figures(run: &MadeRun) -> [f64; 2] {
    let findings = run.findings();
    let fat = findings.evidence.named("cached-log").unwrap().rival("c-fat").unwrap();
    [Metric::Cycles, Metric::OwnCore].map(|metric| fat.figure(metric, Source::Timer).unwrap().value)
}

fn outcome(run: &MadeRun, id: &str) -> Outcome {
    run.findings().claims.into_iter().find(|judged| judged.claim.id == id).expect(id).outcome
}

#[test]
fn of_both_states_the_figure_is_the_free_cores_and_the_other_is_beside_it() {
    let both = recorded(Some);
    let [free_alone, shared_alone] =
        [false, true].map(|shared| recorded(|process| (is_shared(&process) == shared).then_some(process)));
    assert_eq!(figures(&both), figures(&free_alone));
    assert_eq!(figures(&both)[1], 1.0);

    let findings = both.findings();
    let beside = while_shared(findings.evidence.named("cached-log").unwrap(), &both.machine).unwrap();
    assert!(beside.contains(&format!("c-fat {:.2}", figures(&shared_alone)[0])), "{beside}");
    assert!(!findings.about().warnings.concat().contains("no free core"));
    assert!(!answer(&both, "cost").contains("shared"));
}

#[test]
fn a_shared_core_alone_is_labelled_and_decides_nothing_between_unlike_code() {
    let mut run = recorded(|process| is_shared(&process).then_some(process));
    run.keep(|scenario| scenario.name != "cached-early");
    let findings = run.findings();
    assert_eq!(figures(&run)[1], 0.0);
    assert!(findings.about().warnings[0].contains("a spell with no free core"));
    assert!(answer(&run, "cost").contains(" ns) (shared core), which is"), "{}", answer(&run, "cost"));
    let footer = outcome(&run, "header-faster-than-footer");
    assert!(
        footer.verdict == Verdict::Inconclusive && footer.evidence.concat().contains("(shared core)"),
        "{footer:?}"
    );
}

#[test]
fn a_false_peak_is_a_shared_core() {
    // As a worker would report them if it had taken the neighbour's steady pace for the core's own.
    let fooled = |process: Process| match process.core {
        Core::Shared { pace, .. } => Process { core: Core::Free(pace), ..process },
        _ => process,
    };
    assert_eq!(figures(&recorded(|process| Some(fooled(process)))), figures(&recorded(Some)));
    let false_peak_alone = recorded(|process| is_shared(&process).then(|| fooled(process)));
    assert_eq!(figures(&false_peak_alone)[1], 0.0);
}

#[test]
fn a_verdict_stands_if_a_third_could_not_turn_it() {
    let with_casts_at = |cycles: f64| {
        let mut run = level_run();
        run.time("downcasts", &[("virtual-call", 100.0 / cycles)]);
        set_core(run.scenario_mut("downcasts"), SHARED);
        outcome(&run, "checked-cast-costs")
    };
    assert_eq!(with_casts_at(13.7).verdict, Verdict::Holds);
    let close = with_casts_at(13.5);
    assert!(
        close.verdict == Verdict::Inconclusive && close.evidence.concat().contains("the core was shared"),
        "{close:?}"
    );
}

#[test]
fn the_layouts_stay_in_step_unless_a_shared_cache_holds_the_objects() {
    let speeds = ["spaced-mixed", "map-random-log-4096", "uncached-mixed"].map(|scenario| {
        let mut run = level_run();
        run.time(scenario, &[("c-embedded", 12.0)]);
        set_core(run.scenario_mut(scenario), SHARED);
        run.findings().evidence.named(scenario).unwrap().compare("c-embedded", "c-fat").unwrap().speed
    });
    assert_eq!(speeds, [Speed::Slower, Speed::Inconclusive, Speed::Slower]);
}

#[test]
fn work_too_long_for_any_quiet_moment_is_allowed_for_sharing_like_any_other() {
    let with_quiet_moments_of = |longest_quiet_nanos| {
        let mut run = level_run();
        // A batch of `virtual` takes 110 µs.
        run.time("call-costs", &[("virtual", 11.0)]);
        let pace = Pace { width: 3.4, jumps: 0.45 };
        set_core(run.scenario_mut("call-costs"), Core::Shared { pace, longest_quiet_nanos });
        outcome(&run, "virtual-costs-ten-percent")
    };
    let outcomes = [50_000, 500_000].map(with_quiet_moments_of);
    assert_eq!(outcomes.each_ref().map(|outcome| outcome.verdict), [Verdict::Inconclusive; 2]);
    assert!(outcomes.iter().all(|outcome| outcome.evidence.concat().contains("(shared core)")));
}

#[test]
fn too_few_free_processes_give_way_and_are_never_mixed_in() {
    let state = |free: usize| {
        let mut run = recorded(Some);
        let Some(Reading::Measured(processes)) = &mut run.scenario_mut("cached-log").timing else { panic!() };
        let (shared, own): (Vec<_>, Vec<_>) = processes.drain(..).partition(is_shared);
        *processes = own.into_iter().take(free).chain(shared).collect_vec();
        (run.findings().evidence.named("cached-log").unwrap().core, figures(&run)[0])
    };
    assert_eq!(state(2), state(0));
    assert_eq!([state(2).0, state(3).0], [CoreState::Shared, CoreState::Own]);
}
