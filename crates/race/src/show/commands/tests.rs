//! Tests of the report and the gate of a race of commands, on made-up races whose times are known.

use serde_json::{Value, json};
use vtable_core::{Reading, RecordContext};
use vtable_report::Report;
use vtable_timing::data::{
    NANOSECONDS, ObservedCore, ProcessSamples, Rival, RivalSamples, SampleUnit, Scenario, SessionRecord,
};

use crate::data::{
    CommandRace, RivalResult, ShuffledSections, SkippedBenchmark, TimedRuns, TimingMethod, WHOLE_RUN,
    WorkloadResult,
};
use crate::judge::commands::JudgedCommandRace;
use crate::judge::gate::GateOutcome;
use crate::show::RaceReport;
use crate::testing::race;

const LINK_ORDERS: usize = 8;
/// The time of the baseline, which isn't a round one.
const OLD_NANOS: f64 = 1.234e9;
const SHUFFLED: Option<Reading<ShuffledSections>> =
    Some(Reading::Measured(ShuffledSections { count: 90, bytes: 900, largest_bytes: 30 }));

/// Returns a scenario with three rounds for each link order. `nanos(rival, link_order, round)` gives each time.
fn scenario(name: &str, nanos: impl Fn(usize, usize, usize) -> f64) -> Scenario {
    let sample = |link_order| {
        let times = |rival| (0..3).map(|round| nanos(rival, link_order, round) as u64).collect();
        ProcessSamples {
            core: ObservedCore::Unknown,
            link_order: Some(link_order),
            unit: SampleUnit::Named { unit: NANOSECONDS.into() },
            events: Vec::new(),
            rivals: [0, 1]
                .map(|rival| RivalSamples { calls: 1, nanos: vec![times(rival)], events: vec![vec![]] })
                .into(),
        }
    };
    Scenario {
        name: name.into(),
        baseline: "old".into(),
        rivals: ["old", "new"].map(|name| Rival { name: name.into(), ..Rival::default() }).into(),
        timing: Some(Reading::Measured((0..LINK_ORDERS).map(sample).collect())),
        ..Scenario::default()
    }
}

/// Returns a scenario in which `new` takes `ratio` times as long as `old`, give or take `spread` by link order.
fn with_ratio(name: &str, ratio: f64, spread: f64) -> Scenario {
    scenario(name, |rival, link_order, _| {
        let luck = if link_order % 2 == 0 { 1.0 + spread } else { (1.0 + spread).recip() };
        [OLD_NANOS, OLD_NANOS * ratio * luck][rival]
    })
}

/// Returns a race of two relinked builds, with one workload.
fn race_of(scenarios: Vec<Scenario>) -> CommandRace {
    let is_whole_run = scenarios[0].name == WHOLE_RUN;
    let method =
        if is_whole_run { TimingMethod::Turns { reason: None } } else { TimingMethod::DrivenHarness };
    let runs = vec![TimedRuns::default(); 2];
    CommandRace {
        session: SessionRecord { seconds: 60.0, ..SessionRecord::without_checks() },
        own_seconds: 0.0,
        rivals: vec![RivalResult { shuffled: SHUFFLED, ..RivalResult::default() }; 2],
        workloads: vec![WorkloadResult { label: None, method, runs, scenarios, skipped: Vec::new() }],
        has_ignored_input: false,
    }
}

fn whole_run(ratio: f64, spread: f64) -> CommandRace {
    race_of(vec![with_ratio(WHOLE_RUN, ratio, spread)])
}

fn with_judged<T>(commands: &CommandRace, inspect: impl FnOnce(JudgedCommandRace) -> T) -> T {
    commands.validate().unwrap();
    let envelope = race(&["a"], &[(1, &[1.0])]);
    let command = Some("vtable-bench race --budget 9 --run app");
    inspect(JudgedCommandRace::new(RecordContext { command, ..envelope.context() }, commands))
}

fn said(commands: &CommandRace, key: &str) -> Value {
    with_judged(commands, |race| RaceReport { race, typed_words: None }.json()[key].take())
}

fn conclusion(commands: &CommandRace) -> String {
    said(commands, "conclusion").as_str().unwrap().into()
}

fn gate(commands: &CommandRace, percent: f64) -> GateOutcome {
    with_judged(commands, |race| race.gate(percent).outcome())
}

#[test]
fn each_kind_of_finding_has_its_own_sentence() {
    assert_eq!(conclusion(&whole_run(0.5, 0.0)), "new is 2.0 times faster than old.");
    assert_eq!(conclusion(&whole_run(1.05, 0.005)), "new is 5% slower than old.");
    assert_eq!(conclusion(&whole_run(1.0, 0.005)), "new is as fast as old, within 2%.");
    assert_eq!(
        conclusion(&whole_run(1.012, 0.002)),
        "new is 1.2% slower than old. A gap under 2% counts as the same."
    );
    assert!(conclusion(&whole_run(1.016, 0.01)).starts_with(
        "new is 0.7% to 2.5% slower than old. That is a real gap, but it may be under the 2% that a verdict needs."
    ));
    assert!(conclusion(&whole_run(1.0, 0.05)).starts_with("No difference found: new is within 5% of old."));
}

#[test]
fn an_unclear_race_gives_its_command_with_a_longer_budget_and_only_the_terminal_gets_its_arguments() {
    let typed = ["race", "--run", "./app secret", "--budget=9"].map(String::from);
    with_judged(&whole_run(1.0, 0.05), |race| {
        let report = RaceReport { race, typed_words: Some(&typed) };
        assert!(report.text(false).contains("\n  vtable-bench race --run './app secret' --budget 4m\n"));
        for shared in [report.json().to_string(), report.markdown_summary().unwrap()] {
            assert!(shared.contains("vtable-bench race --run app --budget 4m") && !shared.contains("secret"));
        }
    });
}

#[test]
fn a_slow_process_is_left_out_and_a_slow_link_order_is_not() {
    let ratio = |is_slow: fn(usize, usize) -> bool| {
        let nanos = |rival, link_order, round| {
            if rival == 1 && is_slow(link_order, round) { 3.0 * OLD_NANOS } else { OLD_NANOS }
        };
        said(&race_of(vec![scenario(WHOLE_RUN, nanos)]), "comparisons")[0]["ratio"].as_f64().unwrap()
    };
    assert_eq!(ratio(|link_order, round| link_order == round), 1.0);
    let with_slow_link_order = ratio(|link_order, _| link_order == 0);
    assert!((with_slow_link_order - 3f64.powf(1.0 / LINK_ORDERS as f64)).abs() < 1e-9);
}

#[test]
fn a_small_gap_may_be_put_down_to_a_link_order_that_was_not_varied() {
    let linked_once =
        |ratio| CommandRace { rivals: vec![RivalResult::default(); 2], ..whole_run(ratio, 0.0) };
    assert_eq!(conclusion(&linked_once(0.5)), "new is 2.0 times faster than old.");
    assert!(
        conclusion(&linked_once(1.05))
            .ends_with("by 30%. To allow for that, let the race build the rivals, with --build.")
    );
    assert_eq!(said(&linked_once(1.05), "winners"), json!([{ "scenario": "race-run", "winner": "old" }]));

    let mut race = whole_run(1.05, 0.0);
    race.rivals[1].shuffled = Some(Reading::Missing("so".into()));
    assert!(conclusion(&race).contains("For new, the link order wasn't varied, since so. Link order alone"));
}

#[test]
fn outputs_that_differ_come_first_and_leave_the_gate_undecided_if_each_repeats() {
    let with = |outputs: [Option<usize>; 2]| {
        let mut race = whole_run(1.0, 0.0);
        for (runs, output) in race.workloads[0].runs.iter_mut().zip(outputs) {
            runs.output = output;
        }
        (conclusion(&race).starts_with("The outputs differ"), gate(&race, 5.0))
    };
    assert_eq!(with([Some(0), Some(1)]), (true, GateOutcome::Undecided));
    assert_eq!(with([Some(0), Some(0)]), (false, GateOutcome::Passed));
    assert_eq!(with([Some(0), None]), (false, GateOutcome::Passed));
}

#[test]
fn a_rival_that_left_processes_running_wins_nothing_and_fails_the_gate() {
    let mut race = whole_run(0.01, 0.0);
    race.workloads[0].runs[1].has_leftovers = true;
    assert!(conclusion(&race).starts_with("There is no verdict, since new left running processes"));
    assert_eq!(said(&race, "winners")[0]["winner"], Value::Null);
    assert_eq!(gate(&race, 5.0), GateOutcome::Unmeasured);
}

#[test]
fn only_a_round_and_steady_time_is_taken_for_a_set_one() {
    let is_set = |nanos: f64, spread: f64| {
        let times = scenario(WHOLE_RUN, |_, _, round| nanos * (1.0 + spread * round as f64));
        conclusion(&race_of(vec![times])).starts_with("old and new seem to run for a fixed duration")
    };
    assert!(is_set(2.002e9, 0.0001) && is_set(151e6, 0.001));
    assert!(!is_set(2.1e9, 0.0001) && !is_set(2.002e9, 0.005));
}

#[test]
fn a_far_slower_warm_up_and_ignored_input_are_warned_of() {
    let warnings = |warm_up_nanos: f64, has_ignored_input| {
        let mut race = CommandRace { has_ignored_input, ..whole_run(1.0, 0.0) };
        race.workloads[0].runs[1].warm_up_nanos = Some(warm_up_nanos as u64);
        with_judged(&race, |race| super::sentences::warnings(&race).join(" "))
    };
    assert_eq!(warnings(2e9, false), "");
    assert!(warnings(9e9, false).starts_with("The warm-up of new took 9.00 s, and later runs only 1.23 s."));
    assert!(warnings(2e9, true).contains("input was ignored"));
}

#[test]
fn the_conclusion_names_the_benchmarks_that_moved_beyond_their_rounding() {
    let ratios = [("a", 0.5), ("b", 1.0), ("c", 1.1), ("d", 0.8)];
    let mut race = race_of(ratios.map(|(name, ratio)| with_ratio(name, ratio, 0.0)).into());
    let faster = "new is faster than old in a (by 2.0 times) and in d (by 25%).";
    assert_eq!(
        conclusion(&race),
        format!("new is 10% slower than old in c. {faster} new is as fast as old in b, within 2%.")
    );

    for scenario in &mut race.workloads[0].scenarios[1..3] {
        scenario.rounding = Some(0.1);
    }
    assert!(conclusion(&race).starts_with(&format!("{faster} No difference found in b and in c")));
    assert!(!said(&race, "measurements").to_string().contains("cycles"));
}

#[test]
fn a_skipped_benchmark_fails_the_gate_unless_it_is_new_and_a_regression_outranks_it() {
    let outcome = |ratio, is_new| {
        let mut race = race_of(vec![with_ratio("a", ratio, 0.0)]);
        race.workloads[0].skipped.push(SkippedBenchmark { name: "b".into(), reason: "so".into(), is_new });
        gate(&race, 5.0)
    };
    assert_eq!(outcome(1.0, true), GateOutcome::Passed);
    assert_eq!(outcome(1.0, false), GateOutcome::Unmeasured);
    assert_eq!(outcome(1.1, false), GateOutcome::TooSlow);
}

#[test]
fn the_summary_for_a_pull_request_keeps_the_largest_gaps_and_escapes_their_names() {
    let benchmark = |number| with_ratio(&format!("<b>|{number}"), 1.0 + f64::from(number) / 10.0, 0.0);
    let race = race_of((0..100).map(benchmark).collect());
    let summary =
        with_judged(&race, |race| RaceReport { race, typed_words: None }.markdown_summary().unwrap());
    assert!(summary.lines().count() < 20, "{summary}");
    assert!(summary.contains(r"| \<b\>\|99 |") && summary.contains("88 more"), "{summary}");
    assert!(!summary.contains("<b>"));
}
