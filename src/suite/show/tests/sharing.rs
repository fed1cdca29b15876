//! What a report says of samples from a free core (whose SMT sibling was idle) and from a shared one (whose sibling was
//! busy).

use vtable_core::Reading;
use vtable_report::Report;
use vtable_stats::{SpeedVerdict, Verdict};
use vtable_timing::data::{CorePace, Metric, ObservedCore, ProcessSamples, Scenario};
use vtable_timing::judge::{CoreState, FigureSource};
use vtable_timing::show::shared_core_note;
use vtable_timing::testing::{SHARED_CORE_STATE, set_core};

use super::answers::answer_to;
use crate::suite::claims::Outcome;
use crate::suite::show::answers::COST_QUESTION;
use crate::testing::{SyntheticRun, run_with_equal_times};

/// The pace of a free core, and the scenario `cached-log`, as recorded on a busy Zen 3 host. Some of its processes had
/// a free core, and some a shared one.
const BUSY_HOST: &str = include_str!("../../../../tests/records/both-states.json");

/// Returns a run of equal times, but for `cached-log`, which is from [`BUSY_HOST`]. `edit` may change its processes.
fn busy_run(edit: impl FnOnce(&mut Vec<ProcessSamples>)) -> SyntheticRun {
    let (free_pace, mut scenario): (CorePace, Scenario) = serde_json::from_str(BUSY_HOST).unwrap();
    let mut processes = scenario.processes().to_vec();
    edit(&mut processes);
    scenario.timing = Some(Reading::Measured(processes));

    let mut run = run_with_equal_times();
    run.machine.free_pace = Some(free_pace);
    *run.scenario_mut("cached-log") = scenario;
    run
}

fn is_shared(process: &ProcessSamples) -> bool {
    matches!(process.core, ObservedCore::Shared { .. })
}

/// What a run reports of `c-fat` in `cached-log`.
#[derive(PartialEq, Debug)]
struct FatFigures {
    cycles: f64,
    /// The metric `own-core`, which is 1 if the cycles are from a free core, and 0 if from a shared one.
    own_core: f64,
}

fn fat_figures(run: &SyntheticRun) -> FatFigures {
    let evidence = run.evidence();
    let fat = evidence.named("cached-log").unwrap().rival("c-fat").unwrap();
    let value_of = |metric| fat.figure(metric, FigureSource::Timer).unwrap().value;
    FatFigures { cycles: value_of(Metric::Cycles), own_core: value_of(Metric::OwnCore) }
}

fn outcome_of(claim_id: &str, run: &SyntheticRun) -> Outcome {
    run.report().claims.into_iter().find(|judgement| judgement.claim.id == claim_id).expect(claim_id).outcome
}

#[track_caller]
fn assert_inconclusive(outcome: &Outcome, reason: &str) {
    assert_eq!(outcome.verdict, Verdict::Inconclusive, "{outcome:?}");
    assert!(outcome.evidence.concat().contains(reason), "{outcome:?}");
}

#[test]
fn of_both_states_the_figure_is_the_free_cores_and_the_other_is_beside_it() {
    let both = busy_run(|_| ());
    let only_free = busy_run(|processes| processes.retain(|process| !is_shared(process)));
    let only_shared = busy_run(|processes| processes.retain(is_shared));
    assert_eq!(fat_figures(&both), fat_figures(&only_free));
    assert_eq!(fat_figures(&both).own_core, 1.0);

    let report = both.report();
    let note = shared_core_note(report.evidence.named("cached-log").unwrap(), &both.machine).unwrap();
    assert!(note.contains(&format!("c-fat {:.2}", fat_figures(&only_shared).cycles)), "{note}");
    assert!(!report.describe_run().warnings.concat().contains("kept sharing the core"));
    assert!(!answer_to(COST_QUESTION, &both).contains("shared"));
}

#[test]
fn a_shared_core_alone_is_labelled_and_decides_nothing_between_unlike_code() {
    let mut run = busy_run(|processes| processes.retain(is_shared));
    // The answer on cost would otherwise come from this scenario, whose core was free.
    run.retain_scenarios(|scenario| scenario.name != "cached-early");

    assert_eq!(fat_figures(&run).own_core, 0.0);
    assert!(run.report().describe_run().warnings[0].contains("Another thread kept sharing the core"));

    let answer = answer_to(COST_QUESTION, &run);
    assert!(answer.contains(" ns) (shared core). That is"), "{answer}");
    assert_inconclusive(&outcome_of("header-faster-than-footer", &run), "(shared core)");
}

#[test]
fn a_core_that_was_taken_for_free_at_a_shared_pace_counts_as_shared() {
    // A worker reports this if the sibling is so steadily busy that the worker takes that pace for a free core's.
    fn mislabel_as_free(processes: &mut [ProcessSamples]) {
        for process in processes {
            if let ObservedCore::Shared { pace, .. } = process.core {
                process.core = ObservedCore::Free(pace);
            }
        }
    }

    let mislabelled = busy_run(|processes| mislabel_as_free(processes));
    assert_eq!(fat_figures(&mislabelled), fat_figures(&busy_run(|_| ())));

    let only_mislabelled = busy_run(|processes| {
        processes.retain(is_shared);
        mislabel_as_free(processes);
    });
    assert_eq!(fat_figures(&only_mislabelled).own_core, 0.0);
}

#[test]
fn a_verdict_on_a_shared_core_stands_if_a_shift_of_a_third_could_not_turn_it() {
    // Every cast takes 10 cycles. The virtual call is sped up, as if it took 10 and a cast took `cycles`.
    let outcome_with_casts_at = |cycles: f64| {
        let mut run = run_with_equal_times();
        run.set_times("downcasts", &[("virtual-call", 100.0 / cycles)]);
        set_core(run.scenario_mut("downcasts"), SHARED_CORE_STATE);
        outcome_of("checked-cast-costs", &run)
    };
    assert_eq!(outcome_with_casts_at(13.7).verdict, Verdict::Holds);
    assert_inconclusive(&outcome_with_casts_at(13.5), "the core was shared");
}

#[test]
fn sharing_slows_both_layouts_alike_unless_a_shared_cache_holds_the_objects() {
    let verdict_in = |scenario| {
        let mut run = run_with_equal_times();
        run.set_times(scenario, &[("c-embedded", 12.0)]);
        set_core(run.scenario_mut(scenario), SHARED_CORE_STATE);
        run.evidence().named(scenario).unwrap().compare("c-embedded", "c-fat").unwrap().speed
    };
    assert_eq!(verdict_in("spaced-mixed"), SpeedVerdict::Slower);
    assert_eq!(verdict_in("map-random-log-4096"), SpeedVerdict::Inconclusive);
    assert_eq!(verdict_in("uncached-mixed"), SpeedVerdict::Slower);
}

#[test]
fn a_batch_too_long_for_any_quiet_moment_gets_the_same_allowance_for_sharing() {
    // A batch of `virtual` takes 110 µs, which lies between these two.
    for longest_quiet_nanos in [50_000, 500_000] {
        let mut run = run_with_equal_times();
        run.set_times("call-costs", &[("virtual", 11.0)]);
        let pace = CorePace { width: 3.4, jumps: 0.45 };
        set_core(
            run.scenario_mut("call-costs"),
            ObservedCore::Shared { pace, longest_free_nanos: longest_quiet_nanos },
        );
        assert_inconclusive(&outcome_of("virtual-costs-ten-percent", &run), "(shared core)");
    }
}

#[test]
fn too_few_free_processes_give_way_and_are_never_mixed_in() {
    let with_free_processes = |count: usize| {
        busy_run(|processes| {
            let (shared, free): (Vec<_>, Vec<_>) = processes.drain(..).partition(is_shared);
            processes.extend(free.into_iter().take(count));
            processes.extend(shared);
        })
    };
    let core_state = |run: &SyntheticRun| run.evidence().named("cached-log").unwrap().core;
    let [none, two, three] = [0, 2, 3].map(with_free_processes);

    assert_eq!(core_state(&none), CoreState::Shared);
    assert_eq!(core_state(&two), CoreState::Shared);
    assert_eq!(fat_figures(&two).cycles, fat_figures(&none).cycles);
    assert_eq!(core_state(&three), CoreState::Free);
}
