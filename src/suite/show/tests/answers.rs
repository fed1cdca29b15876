//! The opening answers follow from the figures, and agree with the advice.

use vtable_core::Reading;
use vtable_report::{Report, render_table};
use vtable_timing::testing::{SHARED_CORE_STATE, fake_processes, set_core};

use crate::suite::show::advice::advice_from;
use crate::suite::show::answers::{ALTERNATIVES_QUESTION, COST_QUESTION, LAYOUT_QUESTION, opening_answers};
use crate::testing::{SyntheticRun, run_with_equal_times, set_cycles};

/// Returns the run's answer to `question` as one paragraph, which is empty if it has none.
pub fn answer_to(question: &str, run: &SyntheticRun) -> String {
    let answer = opening_answers(&run.evidence()).into_iter().find(|answer| answer.question == question);
    answer.map(|answer| answer.as_paragraph()).unwrap_or_default()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} isn't in {text:?}");
}

#[test]
fn the_cost_covers_all_four_designs_and_both_orders_of_the_loop() {
    let mut run = run_with_equal_times();
    let answer = answer_to(COST_QUESTION, &run);
    assert_has(&answer, "one type, in cache: 10.0 cycles (5.0 ns), which is as fast as a direct");

    run.set_times("cached-early", &[("rust-dyn", 12.0)]);
    run.set_times(
        "three-types",
        &[("c-embedded", 21.0), ("c-fat", 20.0), ("cpp-virtual", 26.0), ("rust-dyn", 22.0)],
    );
    let answer = answer_to(COST_QUESTION, &run);
    assert_has(&answer, "10.0 to 12.0 cycles (5.0 to 6.0 ns), which is up to 20% slower than a direct call");
    assert_has(&answer, "random order, in cache: 20.0 to 26.0 cycles");
    assert_has(&answer, "two orders");

    // An order that was timed on a shared core isn't mixed with one that had a free core.
    set_core(run.scenario_mut("cached-early"), SHARED_CORE_STATE);
    let answer = answer_to(COST_QUESTION, &run);
    assert_has(&answer, "cache: 10.0 cycles");
    assert_has(&answer, "one order of the loop's instructions");
}

#[test]
fn the_choice_of_layout_follows_every_case_and_each_example_keeps_its_condition() {
    let mut run = run_with_equal_times();
    let answer = answer_to(LAYOUT_QUESTION, &run);
    assert_has(&answer, "neither wins by over 10%");
    assert_has(&answer, "handle wins 0 of");

    // Only the fat pointer wins anywhere.
    run.set_times("uncached-name", &[("c-embedded", 80.0)]);
    run.set_times("map-random-log-4096", &[("c-embedded", 13.0)]);
    let answer = answer_to(LAYOUT_QUESTION, &run);
    assert_has(&answer, "For speed, in the handle. With tiny methods in C, the handle wins 1 of");
    assert_has(&answer, "128 MiB of one type, shuffled, that the method never reads: handle, by");
    assert_has(&answer, "in the handle if objects outnumber handles, and in the object if handles do");

    // The thin pointer also wins, in a case that isn't one of the usual examples.
    run.set_times("list-cached-256", &[("c-fat", 13.0)]);
    let answer = answer_to(LAYOUT_QUESTION, &run);
    assert_has(&answer, "For speed, it depends");
    assert_has(&answer, "and the object 1.");
    assert_has(&answer, "at 256 nodes: object, by 30%");

    // The fat pointer loses its one win among the cases that are counted.
    run.set_times("map-random-log-4096", &[]);
    run.set_times("spaced-mixed", &[("c-fat", 13.0)]);
    let answer = answer_to(LAYOUT_QUESTION, &run);
    assert_has(&answer, "For speed, in the object");
    assert_has(&answer, "in cache: object, by 30%");
}

#[test]
fn a_lead_at_one_placement_alone_is_no_lead() {
    // The first rival is c-embedded. It is twice as fast as the rest at one placement, and slower at all the others.
    let with_one_lucky_placement = |rival_count| {
        let timings = fake_processes(rival_count, |rival, placement, _| match (rival, placement) {
            (0, 0) => 5.0,
            (0, _) => 12.0,
            _ => 10.0,
        });
        Some(Reading::Measured(timings))
    };
    let mut run = run_with_equal_times();
    run.scenario_mut("spaced-mixed").timing = with_one_lucky_placement(4);
    run.scenario_mut("map-cyclic-log-4096").timing = with_one_lucky_placement(2);

    let answer = answer_to(LAYOUT_QUESTION, &run);
    assert_has(&answer, "random order, in cache: unclear");
    assert_has(&answer, "and the object 0.");
}

#[test]
fn the_opening_and_the_advice_give_one_answer_on_enums_with_the_losses() {
    let mut run = run_with_equal_times();
    run.set_times("shapes-even-1000", &[("rust-enum", 5.0)]);
    run.set_times("shapes-rare-large-1000", &[("rust-enum", 2.0)]);
    run.set_times("interpreter-tree-256", &[("rust-enum", 15.0)]);

    let expected = "If you know every type, an enum is from 5.0 times faster to 50% slower than Box<dyn>: of 9 cases, \
        it wins 2 and loses 1.";
    assert_has(&answer_to(ALTERNATIVES_QUESTION, &run), expected);

    let all_advice = advice_from(&run.evidence());
    let on_enums = all_advice.iter().find(|advice| advice.topic.question == "An enum, or boxes?").unwrap();
    assert_eq!(on_enums.points[0].sentence, expected);

    let cases = on_enums.points[0].cases.as_ref().unwrap();
    assert_eq!(cases.rows.len(), 9);
    for part in ["at 256 nodes", "50% slower", "times the memory"] {
        assert_has(&render_table(cases), part);
    }
}

#[test]
fn without_the_studies_the_logger_answers_on_the_alternatives() {
    let mut run = run_with_equal_times();
    run.studies.clear();
    run.set_times("three-types", &[("rust-generic", 2.0)]);
    assert_has(&answer_to(ALTERNATIVES_QUESTION, &run), "a Vec for each type is 5.0 times faster than dyn");
}

#[test]
fn a_failed_selfcheck_leaves_no_advice_and_only_the_answer_on_memory() {
    let mut run = run_with_equal_times();
    // With equal times, the self-check misses its planted slowdown.
    set_cycles(run.session.selfcheck.as_mut().unwrap(), &[]);

    let report = run.report();
    assert!(report.describe_run().warnings[0].contains("failed its self-check"));
    assert!(advice_from(&report.evidence).is_empty());
    assert_eq!(opening_answers(&report.evidence).len(), 1);

    let answer = answer_to(LAYOUT_QUESTION, &run);
    assert_has(&answer, "For memory");
    assert!(!answer.contains("speed") && !answer.contains("cache"), "{answer}");
}
