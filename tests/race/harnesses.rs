//! Races of benchmark harnesses. Those run for a set time, so the race compares the figures that they print.
//!
//! The programs are `google.cpp` and `steps.rs` in `tests/commands`. They use the real libraries, and report times that
//! are fixed, so every ratio here is exact.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{RaceFixture, exit_status};
use crate::common::tools::{is_installed, works};
use crate::common::{RunAndCheck, assert_no_file_contains, assert_says, contents, stderr_of};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands");
const WORK: &str = "work<int *, (a+b)[2]>/manual_time";

/// Returns a fixture with `./google`, stripped of its symbols, if Google Benchmark is installed.
fn fixture_with_google_benchmark() -> Option<RaceFixture> {
    if !works("echo '#include <benchmark/benchmark.h>' >>main.cpp; c++ -E main.cpp >/dev/null") {
        return None;
    }
    let fixture = RaceFixture::new();
    fixture.shell(&format!(
        "c++ -Wall -Wextra -Werror -s '{PROGRAMS}/google.cpp' -o google -lbenchmark -pthread"
    ));
    Some(fixture)
}

/// Returns a fixture with `./steps`, which is built with the criterion that Cargo has built for this package.
fn fixture_with_criterion() -> RaceFixture {
    let dependencies = env::current_exe().unwrap().with_file_name("");
    let is_criterion = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libcriterion-") && name.ends_with(".rlib")
    };
    let libraries =
        fs::read_dir(&dependencies).unwrap().map(|entry| entry.unwrap().path()).filter(is_criterion);
    let newest = libraries.max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap();

    let fixture = RaceFixture::new();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "-Dwarnings", &format!("{PROGRAMS}/steps.rs"), "-L"]).arg(dependencies);
    rustc
        .arg(format!("--extern=criterion={}", newest.display()))
        .arg("-o")
        .arg(fixture.path("steps"))
        .succeeds();
    fixture
}

/// Returns a race of two commands, named `old` and `new`. Each start of a harness is logged in `starts`.
fn race(fixture: &RaceFixture, [old, new]: [&str; 2], flags: &str) -> Command {
    let mut race = fixture.race(&format!("--name old --name new {flags}"));
    race.args(["--run", old, "--run", new]).env("STARTS", fixture.path("starts"));
    race.env("CRITERION_HOME", fixture.path("criterion"));
    race
}

/// Returns each comparison's scenario, with its ratio to two decimals.
fn ratios(document: &Value) -> Vec<String> {
    let show =
        |row: &Value| format!("{} {:.2}", row["scenario"].as_str().unwrap(), row["ratio"].as_f64().unwrap());
    document["comparisons"].as_array().unwrap().iter().map(show).collect()
}

#[test]
fn google_benchmark_runs_each_benchmark_alone_from_within_a_script_and_however_much_it_prints() {
    let Some(fixture) = fixture_with_google_benchmark() else { return };
    fixture.write(
        "bench.sh",
        "echo >>scripts; ./google --benchmark_filter='work|check' --benchmark_out=mine.json",
    );
    let document = race(&fixture, ["LOUD=1 sh bench.sh", "LOUD=1 SLOW=3 sh bench.sh"], "--json").json();
    assert_eq!(ratios(&document), [format!("{WORK} 3.00"), "check/manual_time 1.00".into()]);
    assert_says(document["notes"].to_string(), &["each benchmark alone"]);

    // The script ran only for the warm-ups, and the user's own file still has both of its results.
    assert_eq!(fixture.read("scripts").lines().count(), 2);
    assert_eq!(fixture.read("mine.json").matches("\"real_time\"").count(), 2);
    // Each benchmark of each rival ran once as a trial, and six times for its samples.
    assert_eq!(fixture.read("starts").matches("--benchmark_min_time=0.01").count(), 2 * 2 * 7);
    fixture.assert_nothing_is_left();
}

#[test]
fn a_harness_runs_as_it_was_typed_if_the_user_has_set_its_times_or_how_it_runs() {
    let Some(fixture) = fixture_with_google_benchmark() else { return };
    for (command, reason) in [
        ("./google --benchmark_filter=work --benchmark_min_time=0.02", "sets how long the harness runs"),
        ("BENCHMARK_REPETITIONS=2 ./google --benchmark_filter=work", "sets how long the harness runs"),
        ("nice ./google --benchmark_filter=work --benchmark_format=csv", "runs under nice"),
        (
            "./google --benchmark_filter=work --benchmark_format=json <boxed.rs",
            "standard input is redirected",
        ),
    ] {
        let document = race(&fixture, [command, &format!("SLOW=2 {command}")], "--json").json();
        assert_eq!(ratios(&document), [format!("{WORK} 2.00")], "{command}");
        assert_says(document["notes"].to_string(), &["their whole harness", reason]);
        assert!(!fixture.read("starts").contains("min_time=0.01"));
    }
}

#[test]
fn a_benchmarks_error_fails_the_gate_and_reaches_only_the_terminal() {
    let Some(fixture) = fixture_with_google_benchmark() else { return };
    let command = "./google '--benchmark_filter=work|check'";
    let commands = [command, &format!("BROKEN=1 {command}")];
    assert_eq!(exit_status(race(&fixture, commands, "--fail-if-slower 10")), 1);

    let said = stderr_of(&mut race(&fixture, commands, "--out out"));
    assert_says(said, &["In new, the benchmark check/manual_time reports: wrong result"]);
    assert_says(fixture.read("out/report.md"), &["it reports an error in new"]);
    assert_no_file_contains(&contents(fixture.path("out")), &["wrong result"]);
}

#[test]
fn a_harness_whose_results_cant_be_read_is_never_timed_as_a_whole() {
    let Some(fixture) = fixture_with_google_benchmark() else { return };
    for command in ["./google >/dev/null", "./google --benchmark_filter=absent", "./google | wc -l"] {
        assert_says(race(&fixture, [command; 2], "").fails(1), &["old runs Google Benchmark", "no result"]);
    }
}

#[test]
fn a_harness_whose_results_are_hidden_beside_another_fails_the_gate() {
    let Some(fixture) = fixture_with_google_benchmark() else { return };
    let command = "./google --benchmark_filter=work && ./google --benchmark_filter=check >/dev/null";
    assert_eq!(exit_status(race(&fixture, [command; 2], "--fail-if-slower 10")), 1);
}

#[test]
fn commands_that_each_put_their_harness_in_one_place_are_run_in_full() {
    let Some(fixture) = fixture_with_google_benchmark() else { return };
    let command = "cp google built && ./built --benchmark_filter=work";
    let document = race(&fixture, [command; 2], "--json").json();
    assert_says(document["notes"].to_string(), &["their whole harness", "changes a file"]);
}

#[test]
fn a_program_that_has_google_benchmark_and_does_not_use_it_is_timed_as_any_other() {
    let Some(fixture) = fixture_with_google_benchmark() else { return };
    fixture.write("plain.c", "int main(void) {}");
    fixture.shell("cc plain.c -o plain -Wl,--no-as-needed -lbenchmark");
    assert_eq!(race(&fixture, ["./plain"; 2], "--json").json()["winners"][0]["scenario"], "race-run");
}

#[test]
fn two_designs_in_one_program_are_paired_by_what_their_names_have_in_common() {
    let Some(fixture) = fixture_with_google_benchmark() else { return };
    let runs = "--run './google --benchmark_filter=Virtual' --run './google --benchmark_filter=Flat'";
    assert_says(
        fixture.race(runs).succeeds(),
        &[
            "Flat is faster than Virtual",
            "Fill_Virtual/1/manual_time against Fill_Flat/1/manual_time 3.00 ms 1.00 ms 0.333",
            "Fill_Virtual/2/manual_time against Fill_Flat/2/manual_time 4.00 ms 2.00 ms 0.500",
        ],
    );
}

#[test]
fn criterion_is_driven_in_any_unit_and_is_refused_where_it_only_tests() {
    let fixture = fixture_with_criterion();
    let commands = ["./steps --bench --noplot walk", "SLOW=3 ./steps --bench --noplot walk"];
    assert_says(
        race(&fixture, commands, "--out out").succeeds(),
        &["new is 3.0 times slower than old in walk (a+b)", "100 steps 300 steps", "each benchmark alone"],
    );
    assert_eq!(fixture.read("starts").matches("--measurement-time").count(), 2 * 7);
    assert!(!fixture.read("out/measurements.csv").contains(",ns,"), "a step is no nanosecond");

    fs::remove_file(fixture.path("starts")).unwrap();
    let with_own_times = "./steps --bench --measurement-time 0.02";
    race(&fixture, [with_own_times; 2], "").succeeds();
    assert!(fixture.read("starts").lines().all(|start| start.starts_with("--bench --measurement-time 0.02")));

    assert_says(race(&fixture, ["./steps", "SLOW=3 ./steps"], "").fails(1), &["add --bench"]);
}

#[test]
fn rusts_tests_are_timed_as_any_program_is() {
    if !is_installed("rustc") {
        return;
    }
    let fixture = RaceFixture::new();
    fixture.write("unit.rs", "#[test] fn passes() {}");
    fixture.shell("rustc --test unit.rs");
    assert_eq!(fixture.race("--run ./unit --json").json()["winners"][0]["scenario"], "race-run");
    assert_says(fixture.race("--run './unit --bench'").fails(1), &["runs libtest", "no result"]);
}

/// Returns a fixture in which `cat old` and `cat new` print these benchmarks, as Rust's libtest would.
fn fixture_printing(benchmarks: [&[(&str, &str)]; 2]) -> RaceFixture {
    let fixture = RaceFixture::new();
    for (file, benchmarks) in ["old", "new"].into_iter().zip(benchmarks) {
        let line = |(name, nanos): &(&str, &str)| format!("test {name} ... bench: {nanos} ns/iter (+/- 1)\n");
        fixture.write(file, &benchmarks.iter().map(line).join(""));
    }
    fixture
}

const CAT: [&str; 2] = ["cat old", "cat new"];

#[test]
fn printed_figures_are_raced_by_name_and_a_new_benchmark_passes_the_gate() {
    let fixture = fixture_printing([
        &[("a", "100.00"), ("<b>", "100.00")],
        &[("<b>", "150.00"), ("a", "100.00"), ("added", "5")],
    ]);
    let document = race(&fixture, CAT, "--json --out out").json();
    assert_eq!(
        document["winners"],
        json!([{ "scenario": "a", "winner": null }, { "scenario": "<b>", "winner": "old" }])
    );
    assert_says(
        document.to_string(),
        &["new is 50% slower than old in <b>", "Skipped added: it isn't in old"],
    );
    assert_eq!(fixture.measurement("<b>", "new", "ns"), 150.0);
    assert!(!fixture.read("out/index.html").contains("<b>"));

    // The record calls the significance level `risk`. The race ends at its first interim test, whose level is 0.005,
    // and the Bonferroni correction divides that between the two benchmarks.
    assert!(fixture.read("out/results.json").contains(r#""risk":0.0025"#));

    let status = |flags| exit_status(race(&fixture, CAT, flags));
    assert_eq!([status("--fail-if-slower 40"), status("--fail-if-slower 60 --strict")], [3, 0]);
    assert_eq!([status("--fail-if-slower 50"), status("--fail-if-slower 50 --strict")], [0, 4]);
    assert_says(race(&fixture, CAT, "--interleave").fails(1), &["race again without --interleave"]);
}

#[test]
fn a_benchmark_that_cant_be_compared_fails_the_gate() {
    let steady = ("a", "100.00");
    for (old, new, reason) in [
        (&[steady, ("gone", "5")][..], &[steady][..], "it isn't in new"),
        (&[steady, ("none", "0")], &[steady, ("none", "0")], "its time is 0"),
        (&[steady, ("b", "100"), ("b", "900")], &[steady, ("b", "900")], "can't be matched"),
        (&[("b", "100"), ("b", "900")], &[("b", "900")], "can't be matched"),
    ] {
        let output = race(&fixture_printing([old, new]), CAT, "--fail-if-slower 10").output().unwrap();
        assert_says(String::from_utf8(output.stderr).unwrap(), &[reason]);
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn a_harness_that_we_cant_read_gets_no_verdict_and_fails_the_gate() {
    let fixture = fixture_printing([&[("a", "100.00")], &[]]);
    assert_says(race(&fixture, CAT, "").fails(1), &["none can be raced", "isn't in new"]);

    // This is the heading of divan's table.
    fixture.write("other", "a  fastest │ slowest │ median\n");
    assert_says(race(&fixture, ["cat other"; 2], "").succeeds(), &["no verdict", "divan"]);
    for command in ["cat other", "cat old other"] {
        assert_eq!(exit_status(race(&fixture, [command; 2], "--fail-if-slower 10")), 1);
    }
}
