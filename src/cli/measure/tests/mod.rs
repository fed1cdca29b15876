//! Tests of what `measure` says of a sweep, from its flags to its sentences.
//!
//! They use the real plans, so the steps, the rivals and their sizes are those that a user would get. Only the times
//! are made up. The main test generates many sweeps, and has [`sentences`] check what is said of each against its
//! table.

mod sentences;

use clap::Parser;
use fastrand::Rng;
use itertools::Itertools;
use vtable_core::Reading;
use vtable_report::Report;
use vtable_timing::data::Scenario;
use vtable_timing::logger::Mechanism;
use vtable_timing::testing::{
    FakeRun, SHARED_CORE_STATE, fake_processes, run_with_passed_selfcheck, set_core,
};

use self::sentences::SweepTable;
use super::plan_workloads;
use crate::cli::arguments::{Arguments, CliCommand};
use crate::suite::data::MeasureData;
use crate::suite::judge::{Evidence, SweepResults};
use crate::suite::show::measure;
use crate::testing::set_cycles;

/// The size of the last-level cache for which sweeps are planned. It decides where a sweep of objects or handles ends.
const LAST_CACHE_BYTES: u64 = 1 << 20;

/// Returns a run of `measure` with these flags and random times, or `None` if the command refuses the flags.
fn run_with_random_times(flags: &str, rng: &mut Rng) -> Option<FakeRun<MeasureData>> {
    let words = ["vtable-bench", "measure"].into_iter().chain(flags.split(' '));
    let Some(CliCommand::Measure(arguments)) = Arguments::parse_from(words).command else {
        unreachable!("the command is `measure`");
    };
    let plans = plan_workloads(&arguments, LAST_CACHE_BYTES).ok()?;

    let mut scenarios = plans.into_iter().map(|plan| plan.scenario).collect_vec();
    for scenario in &mut scenarios {
        set_random_times(scenario, rng);
    }
    Some(run_with_passed_selfcheck(|session| MeasureData { session, mechanisms: Vec::new(), scenarios }))
}

/// Gives a scenario times that can lead to any verdict.
fn set_random_times(scenario: &mut Scenario, rng: &mut Rng) {
    const PROCESSES: usize = 3;

    // Rivals are level, 3% apart or 30% apart. One scenario in three has enough noise to hide even that.
    let true_cycles =
        scenario.rivals.iter().map(|_| rng.choice([10.0, 10.0, 10.3, 13.0]).unwrap()).collect_vec();
    let max_noise = rng.choice([0.0, 0.0, 0.5]).unwrap();

    let mut timed_processes = Vec::new();
    for _ in 0..PROCESSES {
        let cycles = true_cycles.iter().map(|cycles| cycles * (1.0 + max_noise * rng.f64())).collect_vec();
        timed_processes.push(fake_processes(cycles.len(), |rival, _, _| cycles[rival]).remove(0));
    }
    scenario.timing = Some(Reading::Measured(timed_processes));

    // One scenario in ten wasn't timed at all, and another was timed on a shared core.
    match rng.u8(..10) {
        0 => scenario.timing = Some(Reading::Missing("no room".into())),
        1 => set_core(scenario, SHARED_CORE_STATE),
        _ => {}
    }
}

/// Returns the flags of a sweep of three random mechanisms, with a random part of its workload changed.
fn random_sweep_flags(rng: &mut Rng) -> String {
    const WORKLOAD_FLAGS: [(&str, &str); 5] = [
        ("--types", "3"),
        ("--objects", "100"),
        ("--handles", "3000"),
        ("--spacing", "malloc"),
        ("--spacing", "4096"),
    ];
    let parameter = rng.choice(["objects", "handles", "handles", "types", "work"]).unwrap();

    let mut workload_words = Vec::new();
    for (flag, value) in WORKLOAD_FLAGS {
        let is_chosen = rng.u8(..4) == 0;
        if is_chosen && !workload_words.contains(&flag) {
            workload_words.extend([flag, value]);
        }
    }

    let all_mechanisms = Mechanism::names().collect_vec();
    let mechanisms = rng.choose_multiple(&all_mechanisms, 3).into_iter().join(",");
    let mut words = vec!["--sweep", parameter, "--mechanisms", &mechanisms];
    words.extend(workload_words);
    words.join(" ")
}

#[test]
fn every_sentence_on_a_sweep_follows_from_its_table() {
    const FIXED_SWEEPS: [&str; 4] = [
        "--sweep types --types 2 --mechanisms c-fat,c-inline",
        "--sweep handles --handles 2048 --mechanisms rust-dyn,rust-enum",
        "--sweep objects --objects 65k --types 3",
        "--sweep types --mechanisms c-direct,rust-dyn,cpp-virtual",
    ];
    const RANDOM_SWEEPS: usize = 150;

    let mut rng = Rng::with_seed(13);
    let mut sweeps = FIXED_SWEEPS.map(String::from).to_vec();
    for _ in 0..RANDOM_SWEEPS {
        sweeps.push(random_sweep_flags(&mut rng));
    }

    let mut statements_checked = 0;
    for flags in sweeps {
        let Some(run) = run_with_random_times(&flags, &mut rng) else { continue };
        let evidence = Evidence::of_measure(run.context(), &run);
        let sweep = SweepResults::of(&evidence).unwrap();
        let paragraphs = sweep.break_even_sentences();
        // A sweep in which only one mechanism ran compares nothing.
        if sweep.other_rivals().is_empty() {
            continue;
        }

        let table = SweepTable::new(&sweep);
        for paragraph in paragraphs {
            if paragraph.to_lowercase().contains("break-even") {
                statements_checked += table.check_paragraph(&paragraph);
            }
        }
    }
    assert!(statements_checked > 500, "{statements_checked}");
}

/// Returns the sentences on a sweep whose rivals all take the same time, and the header of its table.
fn text_for_equal_times(flags: &str) -> String {
    let mut run = run_with_random_times(flags, &mut Rng::with_seed(1)).unwrap();
    for scenario in &mut run.scenarios {
        set_cycles(scenario, &[]);
    }

    let evidence = Evidence::of_measure(run.context(), &run);
    let sweep = SweepResults::of(&evidence).unwrap();
    [sweep.break_even_sentences(), measure::sweep_table(&sweep).header].concat().join("\n")
}

#[test]
fn a_point_between_steps_is_named_only_while_the_storage_stays_the_same() {
    let text = text_for_equal_times("--sweep handles --handles 1000 --mechanisms c-fat,c-embedded");
    assert!(text.contains("beyond 1 handle for each object, c-embedded takes less"), "{text}");

    let text = text_for_equal_times("--sweep types --types 2 --mechanisms c-fat,c-inline");
    assert!(text.contains("more than c-fat at 1 type. It takes less than c-fat at 2 types."), "{text}");
}

#[test]
fn a_lone_mechanism_is_compared_with_nothing() {
    let text = text_for_equal_times("--sweep objects --mechanisms c-fat");
    assert!(text.contains("Only c-fat ran"), "{text}");
    assert!(!text.contains("against"), "{text}");
}

#[test]
fn a_baseline_that_drops_out_of_a_sweep_is_replaced() {
    // rust-generic comes first, but it can only run where there is one handle for each object.
    let text = text_for_equal_times("--sweep handles --mechanisms rust-generic,rust-dyn,cpp-virtual");
    for expected in [
        "cpp-virtual is as fast as rust-dyn from one handle to 16 objects to 64 handles for each object",
        "rust-generic is as fast as rust-dyn at 1 handle for each object. The other steps give no verdict",
    ] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn several_types_have_a_direct_call_beside_them_on_as_many_objects_and_handles() {
    const OBJECT_BYTES: u64 = 16;
    const HANDLE_BYTES: u64 = 8;
    // A random mix of types gets this many handles, however few the objects are.
    const HANDLES: u64 = 16_384;

    let run = run_with_random_times("--shares 80,10,10 --objects 100", &mut Rng::with_seed(1)).unwrap();
    let evidence = Evidence::of_measure(run.context(), &run);

    let footprint = evidence.summaries[0].footprint("c-direct").unwrap();
    assert_eq!(footprint.total_bytes, 100 * OBJECT_BYTES + HANDLES * HANDLE_BYTES);
    assert!(measure::MeasureReport(evidence).text(false).contains("A direct call has one target"));
}
