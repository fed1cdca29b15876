//! The opening answers follow from the figures, and say what the advice does.

use crate::suite::show::{advice, answers};
use crate::testing::{MadeRun, level_run, set_cycles};
use vtable_core::Reading;
use vtable_report::{Report, table};
use vtable_timing::testing::{SHARED, processes, set_core};

pub fn answer(run: &MadeRun, question: &str) -> String {
    let found = answers::of(&run.evidence()).into_iter().find(|answer| answer.question.contains(question));
    found.map(|answer| answer.text()).unwrap_or_default()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} isn't in {text:?}"));
}

#[test]
fn the_cost_covers_all_four_designs_and_both_orders_of_the_loop() {
    let mut run = level_run();
    assert_has(
        &answer(&run, "cost"),
        &["one type, in cache: 10.0 cycles (5.0 ns), which is as fast as a direct"],
    );
    run.time("cached-early", &[("rust-dyn", 12.0)]);
    run.time(
        "three-types",
        &[("c-embedded", 21.0), ("c-fat", 20.0), ("cpp-virtual", 26.0), ("rust-dyn", 22.0)],
    );
    assert_has(
        &answer(&run, "cost"),
        &[
            "10.0 to 12.0 cycles (5.0 to 6.0 ns), which is up to 20% slower than a direct call",
            "random order, in cache: 20.0 to 26.0 cycles",
            "two orders",
        ],
    );
    set_core(run.scenario_mut("cached-early"), SHARED);
    assert_has(&answer(&run, "cost"), &["cache: 10.0 cycles", "one order of the loop's instructions"]);
}

#[test]
fn the_choice_of_layout_follows_every_case_and_each_example_keeps_its_condition() {
    let mut run = level_run();
    assert_has(&answer(&run, "vtable pointer"), &["neither wins by over 10%", "handle wins 0 of"]);
    run.time("uncached-name", &[("c-embedded", 80.0)]);
    run.time("map-random-log-4096", &[("c-embedded", 13.0)]);
    assert_has(
        &answer(&run, "vtable pointer"),
        &[
            "For speed, in the handle. With tiny methods in C, the handle wins 1 of",
            "128 MiB of one type, shuffled, that the method never reads: handle, by",
            "in the handle if objects outnumber handles, and in the object if handles do",
        ],
    );
    run.time("list-cached-256", &[("c-fat", 13.0)]);
    assert_has(
        &answer(&run, "vtable pointer"),
        &["For speed, it depends", "and the object 1.", "at 256 nodes: object, by 30%"],
    );
    run.time("map-random-log-4096", &[]);
    run.time("spaced-mixed", &[("c-fat", 13.0)]);
    assert_has(&answer(&run, "vtable pointer"), &["For speed, in the object", "in cache: object, by 30%"]);
}

#[test]
fn a_lead_at_one_placement_alone_is_no_lead() {
    let mut run = level_run();
    let lucky = |rivals| {
        processes(rivals, |rival, placement, _| [[5.0, 12.0], [10.0; 2]][rival.min(1)][placement.min(1)])
    };
    run.scenario_mut("spaced-mixed").timing = Some(Reading::Measured(lucky(4)));
    run.scenario_mut("map-cyclic-log-4096").timing = Some(Reading::Measured(lucky(2)));
    assert_has(&answer(&run, "vtable pointer"), &["random order, in cache: unclear", "and the object 0."]);
}

#[test]
fn the_opening_and_the_advice_give_one_answer_on_enums_with_the_losses() {
    let mut run = level_run();
    run.time("shapes-even-1000", &[("rust-enum", 5.0)]);
    run.time("shapes-rare-large-1000", &[("rust-enum", 2.0)]);
    run.time("interpreter-tree-256", &[("rust-enum", 15.0)]);
    let said = "If you know every type, an enum is from 5.0 times faster to 50% slower than Box<dyn>: of 9 cases, it \
        wins 2 and loses 1.";
    assert_has(&answer(&run, "neither"), &[said]);
    let advice =
        advice::of(&run.evidence()).into_iter().find(|advice| advice.question.starts_with("An enum"));
    let (sentence, cases) = advice.unwrap().points.remove(0);
    assert_eq!((sentence.as_str(), cases.as_ref().map(|cases| cases.rows.len())), (said, Some(9)));
    assert_has(&table(&cases.unwrap()), &["at 256 nodes", "50% slower", "times the memory"]);

    run.studies.clear();
    run.time("three-types", &[("rust-generic", 2.0)]);
    assert_has(&answer(&run, "neither"), &["a Vec for each type is 5.0 times faster than dyn"]);
}

#[test]
fn a_timer_in_doubt_gives_no_advice_and_no_timed_answer() {
    let mut run = level_run();
    set_cycles(run.session.selfcheck.as_mut().unwrap(), &[]);
    let findings = run.findings();
    let said = answer(&run, "vtable pointer");
    assert!(advice::of(&findings.evidence).is_empty() && answers::of(&findings.evidence).len() == 1);
    assert!(said.contains("For memory") && !said.contains("speed") && !said.contains("cache"), "{said}");
    assert!(findings.about().warnings[0].contains("failed its self-check"));
}
