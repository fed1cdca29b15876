use super::*;
use crate::analysis::testing::{SHARED, level_run, processes, race, set_core, set_cycles};
use crate::analysis::{Findings, Speed};
use crate::record::{Entry, Reading, Record, Scenario};

fn conclusion(run: &Record) -> String {
    Race::of(&Evidence::new(run)).unwrap().conclusion()
}

fn notes(run: &Record) -> String {
    Race::of(&Evidence::new(run)).unwrap().notes().join(" ")
}

fn entry(run: &mut Record, rival: usize) -> &mut Entry {
    run.scenarios[0].rivals[rival].entry.as_mut().unwrap()
}

/// Gives each link of each rival the cycles of `cycles(rival, link)`.
fn time_links(scenario: &mut Scenario, links: usize, mut cycles: impl FnMut(usize, usize) -> f64) {
    let process = |link| {
        let times = [0, 1].map(|rival| cycles(rival, link));
        let mut process = processes(2, |rival, _, _| times[rival]).remove(0);
        process
            .rivals
            .iter_mut()
            .for_each(|samples| (samples.nanos.truncate(1), samples.events.truncate(1)).1);
        process.link = Some(link);
        process
    };
    scenario.timing = Some(Reading::Measured((0..links).map(process).collect()));
}

#[test]
fn the_winner_its_margin_and_the_change_of_lead_follow_the_times() {
    let run = race(&["a", "b"], &[(256, &[10.0, 15.0]), (16_000, &[12.0, 10.0]), (1_000_000, &[30.0, 10.0])]);
    assert_eq!(
        conclusion(&run),
        "a wins at 256 items (50% faster than b); b wins at 16,000 items (20% faster than a) and at 1,000,000 items \
         (3.0 times faster than a), so the lead changes hands between 256 and 16,000 items."
    );
    let run = race(&["a", "b", "c"], &[(9, &[20.0, 11.0, 10.0])]);
    assert_eq!(conclusion(&run), "c wins at 9 items (10% faster than b).");
}

#[test]
fn no_one_wins_without_beating_every_other() {
    let run = race(&["a", "b", "c"], &[(9, &[20.0, 10.0, 10.1])]);
    assert_eq!(
        conclusion(&run),
        "b and c tie for first place at 9 items (within 2%; a is 2.0 times slower than the quickest)."
    );
    assert!(conclusion(&race(&["a"], &[(9, &[20.0])])).contains("(20.0 cycles an item)"));

    let mut run = race(&["a", "b"], &[(9, &[10.0, 10.0])]);
    time_links(&mut run.scenarios[0], 8, |rival, link| if rival == link % 2 { 10.0 } else { 12.0 });
    assert!(conclusion(&run).starts_with("There is no clear winner between a and b"));
}

#[test]
fn a_shared_core_or_a_doubted_timer_withholds_the_winner() {
    let mut run = race(&["c-fat", "c-embedded"], &[(9, &[10.0, 12.0])]);
    set_core(&mut run.scenarios[0], SHARED);
    let said = conclusion(&run);
    assert!(said.contains("no clear winner") && said.contains("the core was shared"), "{said}");

    let mut run = race(&["a", "b"], &[(9, &[10.0, 20.0])]);
    set_cycles(run.selfcheck.as_mut().unwrap(), &[]);
    assert!(conclusion(&run).starts_with("There is no verdict, since the timer failed"));
    assert!(Race::of(&Evidence::new(&level_run())).is_none());
}

#[test]
fn a_few_processes_with_the_core_do_not_blur_the_self_check() {
    let mut run = race(&["a", "b"], &[(9, &[10.0, 20.0])]);
    let mut all = processes(4, |rival, _, _| [10.0, 10.0, 10.5, 25.0][rival]);
    all.iter_mut().for_each(|process| process.core = SHARED);
    all.extend(
        [9.0, 10.5, 12.0]
            .map(|planted| processes(4, |rival, _, _| [10.0, 10.0, planted, 25.0][rival]).remove(0)),
    );
    run.selfcheck.as_mut().unwrap().timing = Some(Reading::Measured(all));
    assert!(conclusion(&run).starts_with("a wins"));
}

#[test]
fn every_link_counts_towards_the_typical_time_and_the_best_is_the_quickest() {
    let mut run = race(&["a", "b"], &[(9, &[10.0, 10.0])]);
    time_links(&mut run.scenarios[0], 24, |rival, link| if (rival, link) == (1, 5) { 4.0 } else { 8.0 });
    let evidence = Evidence::new(&run);
    let timing = evidence.summaries[0].timing("b").unwrap();
    assert!((timing.cycles.value - 8.0 * 0.5f64.powf(1.0 / 24.0)).abs() < 1e-9);
    let [cycles, nanos] = [timing.best_link, timing.best_link_nanos()].map(Option::unwrap);
    assert!((cycles.value - 4.0).abs() < 1e-9 && (nanos.value - 2.0).abs() < 1e-9);
}

#[test]
fn a_link_that_was_timed_twice_counts_once() {
    let mut run = race(&["a", "b"], &[(9, &[10.0, 10.0])]);
    let Some(Reading::Measured(processes)) = &mut run.scenarios[0].timing else { panic!() };
    let links = processes.len();
    processes.extend_from_within(..);
    assert_eq!(Evidence::new(&run).summaries[0].processes, links);
}

#[test]
fn twins_whose_links_differ_are_seldom_told_apart() {
    let (mut run, mut rng) = (race(&["a", "b"], &[(9, &[10.0, 10.0])]), fastrand::Rng::with_seed(2));
    let told_apart = (0..200).filter(|_| {
        time_links(&mut run.scenarios[0], 48, |_, _| if rng.usize(..6) == 0 { 5.1 } else { 4.1 });
        Summary::of(&run.scenarios[0], &run.machine).compare("b", "a").unwrap().speed.has_a_winner()
    });
    assert!(told_apart.count() <= 2);
}

#[test]
fn a_rival_whose_work_was_removed_gets_a_warning_and_no_verdict() {
    let verdict = |instructions, work| {
        let mut run = race(&["a", "b"], &[(9, &[10.0, 1.0])]);
        let entry = entry(&mut run, 1);
        let Reading::Measured(pass) = &mut entry.pass else { panic!() };
        (pass.instructions, entry.work) = (instructions, Some(work));
        let findings = Findings::of(&run);
        let speed = findings.evidence.summaries[0].compare("b", "a").ok().map(|each| each.speed);
        (speed, findings.warnings.iter().any(|warning| warning.contains("b does no work")))
    };
    assert_eq!([verdict(9, 9), verdict(9, 16_384)], [(None, true), (Some(Speed::Faster), false)]);

    let mut run = race(&["a", "b"], &[(20_000, &[10.0, 0.001])]);
    (entry(&mut run, 1).pass, entry(&mut run, 1).work) = (Reading::Missing("no valgrind".into()), None);
    assert!(conclusion(&run).starts_with("a runs unopposed"));
}

#[test]
fn the_notes_follow_the_counts_and_the_builds() {
    let mut run = race(&["a", "b"], &[(1000, &[10.0, 10.0])]);
    assert_eq!(notes(&run), "");
    let changed = entry(&mut run, 1);
    let Reading::Measured(pass) = &mut changed.pass else { panic!() };
    pass.indirect_calls = 0;
    (changed.built.command, changed.built.is_shuffled, changed.built.links) =
        ("cc -O2 -O0".into(), false, 16);
    let said = notes(&run);
    for phrase in
        ["no indirect calls in b.", "command for b doesn't turn the optimiser on", "only 16 placements"]
    {
        assert!(said.contains(phrase), "{said}");
    }
}
