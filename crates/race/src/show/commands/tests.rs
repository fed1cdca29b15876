//! Tests of the conclusion of a race of commands, on made-up races whose ratios are known.

use serde_json::{Value, json};
use vtable_core::Reading;
use vtable_report::Report;
use vtable_timing::data::{CorePace, ObservedCore, ProcessSamples, RivalSamples, Scenario, SessionRecord};

use crate::data::{CommandRace, RivalResult, ShuffledSections, WHOLE_RUN};
use crate::judge::commands::JudgedCommandRace;
use crate::testing::race;

/// Returns a race with eight pairs in each of the named scenarios, in which `new` takes `ratio` times as long as `old`.
fn commands(ratios: &[(&str, f64)]) -> CommandRace {
    let scenario = |&(name, ratio): &(&str, f64)| {
        let samples =
            |nanos: f64| RivalSamples { calls: 1, nanos: vec![vec![nanos as u64]], events: vec![vec![]] };
        let pair = |link| ProcessSamples {
            core: ObservedCore::Unknown,
            link_order: Some(link),
            chain_cycles: 0,
            chain_nanos: Vec::new(),
            events: Vec::new(),
            rivals: vec![samples(1e9), samples(1e9 * ratio)],
        };
        Scenario {
            name: name.into(),
            timing: Some(Reading::Measured((0..8).map(pair).collect())),
            ..race(&["old", "new"], &[(1, &[1.0, 1.0])]).sizes[0].scenario.clone()
        }
    };
    let rival = RivalResult { commit: None, programs: Vec::new(), shuffled: None, runs: Default::default() };
    CommandRace {
        session: SessionRecord::without_checks(),
        own_seconds: 0.0,
        rivals: vec![rival; 2],
        slice_nanos: None,
        is_of_benchmarks: ratios[0].0 != WHOLE_RUN,
        scenarios: ratios.iter().map(scenario).collect(),
        skipped: Vec::new(),
    }
}

fn said(commands: &CommandRace, key: &str) -> Value {
    commands.clone().validate().unwrap();
    JudgedCommandRace::new(race(&["a"], &[(1, &[1.0])]).context(), commands).json()[key].take()
}

fn conclusion(commands: &CommandRace) -> String {
    said(commands, "conclusion").as_str().unwrap().into()
}

#[test]
fn a_small_gap_is_put_down_to_the_link_unless_that_was_varied() {
    assert_eq!(
        conclusion(&commands(&[(WHOLE_RUN, 0.5)])),
        "new wins in elapsed time (2.0 times faster than old)."
    );
    let mut close = commands(&[(WHOLE_RUN, 1.05)]);
    let win = "old wins in elapsed time (5% faster than new).";
    assert!(conclusion(&close).starts_with(&format!("{win} That is for old and new as linked once.")));
    assert_eq!(said(&close, "winners"), json!([{ "scenario": "race-run", "winner": "old" }]));

    let shuffled = Some(Reading::Measured(ShuffledSections { count: 90, bytes: 900, largest_bytes: 30 }));
    close.rivals[0].shuffled = shuffled.clone();
    close.rivals[1].shuffled = Some(Reading::Missing("so".into()));
    assert!(
        conclusion(&close).contains("For new, the link wasn't varied, since so. That is for new as linked")
    );
    close.rivals[1].shuffled = shuffled;
    assert_eq!(conclusion(&close), win);
}

#[test]
fn outputs_that_differ_come_first_if_each_repeats() {
    let with = |outputs: [Option<usize>; 2]| {
        let mut race = commands(&[(WHOLE_RUN, 2.0)]);
        for (rival, output) in race.rivals.iter_mut().zip(outputs) {
            rival.runs.output = output;
        }
        conclusion(&race).starts_with("The outputs differ")
    };
    assert_eq!([[Some(0), Some(1)], [Some(0), Some(0)], [Some(0), None]].map(with), [true, false, false]);
}

#[test]
fn slices_on_a_shared_core_keep_their_verdict_and_say_so() {
    let mut race = CommandRace { slice_nanos: Some(2_000_000), ..commands(&[(WHOLE_RUN, 1.4)]) };
    let Some(Reading::Measured(pairs)) = &mut race.scenarios[0].timing else { panic!() };
    let shared = ObservedCore::Shared { pace: CorePace { width: 2.0, jumps: 0.5 }, longest_free_nanos: 0 };
    for (pair, core) in pairs.iter_mut().zip([shared, ObservedCore::Single].repeat(4)) {
        pair.core = core;
    }
    assert_eq!(
        conclusion(&race),
        "old wins in CPU time, run in alternate slices (40% faster than new; shared core)."
    );
}

#[test]
fn the_summary_names_the_benchmarks_that_moved_beyond_their_rounding() {
    let mut race = commands(&[("a", 0.5), ("b", 1.0), ("c", 1.1), ("d", 0.8)]);
    let start = "Of 4 benchmarks, against old, new is faster in 2 (a by 2.0 times and d by 25%)";
    assert!(
        conclusion(&race)
            .starts_with(&format!("{start}, slower in 1 (c by 10%) and the same within 2% in 1."))
    );
    for scenario in &mut race.scenarios[1..3] {
        scenario.rounding = Some(0.1);
    }
    assert!(conclusion(&race).starts_with(&format!("{start} and not clearly faster or slower in 2.")));
    assert!(!said(&race, "measurements").to_string().contains("cycles"));
}
