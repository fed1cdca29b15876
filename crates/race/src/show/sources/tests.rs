//! Tests of the report of a race of source files, on made-up races whose times are known.

use serde_json::{Value, json};
use vtable_core::Reading;
use vtable_report::Report;
use vtable_timing::testing::{FakeRun, SHARED_CORE_STATE, set_core, set_cycles};

use crate::data::{RivalAtSize, SourceRace};
use crate::judge::JudgedSourceRace;
use crate::judge::gate::{Gate, GateOutcome};
use crate::show::RaceReport;
use crate::testing::race;

fn said(run: &FakeRun<SourceRace>, key: &str) -> Value {
    RaceReport { race: JudgedSourceRace::new(run.context(), run), typed_words: None }.json()[key].take()
}

fn conclusion(run: &FakeRun<SourceRace>) -> String {
    said(run, "conclusion").as_str().unwrap().into()
}

#[test]
fn the_conclusion_gives_each_size_and_where_the_lead_changes() {
    let run = race(&["a", "b"], &[(256, &[10.0, 15.0]), (16_000, &[12.0, 10.0]), (1_000_000, &[30.0, 10.0])]);
    assert_eq!(
        conclusion(&run),
        "b is 50% slower than a at 256 items. \
         b is faster than a at 16,000 items (by 20%) and at 1,000,000 items (by 3.0 times). \
         The lead changes hands between 256 and 16,000 items."
    );
    assert_eq!(said(&run, "winners")[1], json!({ "scenario": "race-16000", "winner": "b" }));
}

#[test]
fn every_rival_is_compared_with_the_baseline_before_first_place_is_given() {
    let run = race(&["a", "b", "c"], &[(9, &[20.2, 10.0, 10.1])]);
    assert_eq!(
        conclusion(&run),
        "b is 2.0 times faster than a at 9 items. c is 2.0 times faster than a at 9 items. \
         b and c tie for first place at 9 items."
    );
    assert_eq!(said(&run, "winners"), json!([{ "scenario": "race-9", "winner": null }]));
    assert_eq!(
        conclusion(&race(&["a"], &[(9, &[20.0])])),
        "a has no rival, and takes 20.0 cycles an item at 9 items."
    );
}

#[test]
fn a_shared_core_or_a_doubted_timer_is_given_as_the_reason_for_no_verdict() {
    let mut run = race(&["a", "b"], &[(9, &[10.0, 12.0])]);
    set_core(&mut run.sizes[0].scenario, SHARED_CORE_STATE);
    let withheld =
        "Against a, b was timed 20% slower at 9 items. That gives no verdict, since the core was shared";
    assert!(conclusion(&run).starts_with(withheld));

    set_cycles(run.session.selfcheck.as_mut().unwrap(), &[]);
    assert!(conclusion(&run).starts_with("There is no verdict at 9 items, since the timer failed"));
}

#[test]
fn fresh_states_are_named_only_where_they_would_change_the_winner() {
    let with_fresh = |usual: &[f64], fresh: &[f64]| {
        let mut run = race(&["a", "b"], &[(9, usual), (9, fresh)]);
        run.sizes[0].other_passes = run.sizes.pop().map(|race| race.scenario);
        conclusion(&run).split_once("On fresh states, ").map(|(_, end)| end.to_owned())
    };
    assert_eq!(with_fresh(&[10.0, 4.4], &[10.0, 15.0]).unwrap(), "a wins at 9 items (50% faster than b).");
    assert!(with_fresh(&[10.0, 4.4], &[10.0, 10.0]).unwrap().starts_with("a and b tie"));
    assert_eq!(with_fresh(&[10.0, 4.4], &[10.0, 9.0]), None);
    assert_eq!(with_fresh(&[10.0, 10.0], &[20.0, 22.0]), None);
}

#[test]
fn the_gate_passes_only_what_was_measured_and_lies_within_the_limit() {
    let outcome = |run: &FakeRun<SourceRace>, percent| {
        Gate::new(&JudgedSourceRace::new(run.context(), run).timings, percent).outcome()
    };
    let mut run = race(&["a", "b"], &[(9, &[10.0, 12.0])]);
    assert_eq!([outcome(&run, 19.0), outcome(&run, 21.0)], [GateOutcome::TooSlow, GateOutcome::Passed]);

    set_core(&mut run.sizes[0].scenario, SHARED_CORE_STATE);
    assert_eq!(outcome(&run, 19.0), GateOutcome::Undecided);

    set_cycles(run.session.selfcheck.as_mut().unwrap(), &[]);
    assert_eq!(outcome(&run, 99.0), GateOutcome::Unmeasured);
    assert_eq!(outcome(&race(&["a"], &[(9, &[10.0])]), 99.0), GateOutcome::Unmeasured);
}

#[test]
fn the_notes_follow_the_counts_and_the_builds() {
    let mut run = race(&["a", "b"], &[(1000, &[10.0, 10.0])]);
    assert_eq!(said(&run, "notes"), json!([super::FIGURES_KEY]));

    let RivalAtSize { pass: Reading::Measured(pass), build, .. } = &mut run.sizes[0].rivals[1] else {
        panic!()
    };
    pass.indirect_calls = 0;
    build.command = "cc -O2 -O0".into();
    build.is_shuffled = false;
    build.max_link_orders = 16;
    let notes = said(&run, "notes").to_string();
    for phrase in
        ["no indirect calls in b.", "command for b doesn't turn the optimiser on", "to 16 different offsets"]
    {
        assert!(notes.contains(phrase), "{notes}");
    }
}
