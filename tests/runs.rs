//! Real runs, from the command line to the files. No test here asserts a time.

use std::fs;

use crate::common::{Outcome, SELF_CHECK, assert_says, claim, contents, program, rows, unhurried};
use itertools::Itertools;
use tempfile::tempdir;

#[test]
fn measure_compares_with_the_first_named_and_says_what_it_skips() {
    let folder = tempdir().unwrap();
    let arguments =
        "measure --types 3 --objects 3e2 --visit Shuffled --mechanisms rust-dyn,rust-enum,rust-generic";
    let printed = unhurried(&folder, arguments).succeeds();
    assert_says(&printed, &["against rust-dyn", "Skipped rust-generic", "may inline"]);
    assert_says(printed, &SELF_CHECK);
    assert!(contents(&folder).is_empty());

    program(&folder, arguments).args(["--out", "."]).succeeds();
    let [row] = rows(folder.path().join("comparisons.csv")).try_into().unwrap();
    assert_eq!(
        ["scenario", "mechanism", "baseline"].map(|column| &row[column]),
        ["custom", "rust-enum", "rust-dyn"]
    );
    assert_says(
        &contents(&folder)["measurements.csv"],
        &[
            "custom,rust-enum,total-bytes,layout,138272,",
            "custom,rust-enum,cycles-typical,timer,",
            "custom,rust-enum,cycles-best,timer,",
            "custom,rust-enum,own-core,timer,",
        ],
    );
}

#[test]
fn shares_give_the_types_and_a_table_with_an_enum_says_what_it_leaves_out() {
    let folder = tempdir().unwrap();
    let arguments = "measure --shares 60,10,10,10,10 --mix sorted --mechanisms rust-dyn,rust-enum --out .";
    let phrases = [
        "5 types in sorted order, with shares of 60%, 10%, 10%, 10% and 10%",
        "has 8 types, of which the workload uses 5",
        "The Logger leaves out",
        "Sorting only the pointers",
        "vtable-bench study shapes",
    ];
    assert_says(program(&folder, arguments).succeeds(), &phrases);
    assert_says(program(&folder, "report .").succeeds(), &phrases);
    assert_says(&contents(&folder)["report.md"], &phrases);
}

#[test]
fn each_step_of_a_sweep_is_a_scenario() {
    let folder = tempdir().unwrap();
    let printed = program(&folder, "measure --sweep handles --objects 8 --handles 32 --out .").succeeds();
    assert_says(printed, &["beyond 1 handle for each object, c-embedded takes less than c-fat"]);
    let scenarios =
        rows(folder.path().join("comparisons.csv")).into_iter().map(|row| row["scenario"].clone());
    assert_eq!(scenarios.collect_vec(), ["custom-handles-0.25", "custom-handles-1", "custom-handles-4"]);
    assert!(folder.path().join("plots/sweep.svg").exists());
}

#[test]
fn a_filtered_run_leaves_nothing_of_an_earlier_one_and_keeps_the_users_files() {
    let folder = tempdir().unwrap();
    program(&folder, "memory-many --out .").succeeds();
    assert!(claim(&folder, "memory-many-handles").starts_with("holds"));
    fs::rename(folder.path().join("plots/memory.svg"), folder.path().join("plots/mine.svg")).unwrap();
    program(&folder, "memory-many --out .").succeeds();

    program(&folder, "handle-width --out .").succeeds();
    assert!(claim(&folder, "handle-width").starts_with("holds"));
    assert!(claim(&folder, "memory-many-handles").starts_with("unmeasured"));
    let files = contents(&folder);
    assert!(files.contains_key("plots/mine.svg") && !files.contains_key("plots/memory.svg"));
    assert!(!files["measurements.csv"].contains("memory"));
}

#[test]
fn a_timed_run_checks_itself_and_is_drawn_again_byte_for_byte() {
    let folder = tempdir().unwrap();
    let printed = unhurried(&folder, "printing --quick --out run").succeeds();
    assert_says(&printed, &["against c-fat"]);
    assert_says(printed, &SELF_CHECK);
    program(&folder, "report run --out again").succeeds();
    let files = contents(folder.path().join("run"));
    assert!(files == contents(folder.path().join("again")));

    let home = std::env::home_dir().unwrap();
    assert!(!files["results.json"].contains(&format!("{}/", home.display())));
}

#[test]
fn selfcheck_times_four_questions() {
    let printed = program(".", "selfcheck").succeeds();
    assert_says(&printed, &["twin", "5% more work", "known chain", "out of cache"]);
    let (table, _) = printed.split_once("The timer ").unwrap();
    assert_eq!(table.matches(" to ").count(), 4, "each question has an interval: {table}");
}

#[test]
fn every_program_is_weighed_whatever_wraps_the_compiler() {
    let folder = tempdir().unwrap();
    program(&folder, "rust-size-is-std --out .").succeeds();
    let claim = claim(&folder, "rust-size-is-std");
    assert!(!claim.starts_with("unmeasured"), "{claim}");
}

#[test]
fn a_variable_that_acts_only_in_the_build_is_warned_of() {
    let warnings =
        |command: &mut std::process::Command| String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert_eq!(warnings(&mut program(".", "layout")), "");
    let too_late = warnings(program(".", "layout").env("CXX", "my-c++").env("VTABLE_BENCH_CFLAGS", "-O3"));
    assert_says(too_late, &["CXX=\"my-c++\" is ignored", "VTABLE_BENCH_CFLAGS=\"-O3\" is ignored"]);
}

#[test]
fn measure_ends_with_its_winner_and_stores_a_command_that_takes_the_same_run() {
    let folder = tempdir().unwrap();
    let printed =
        program(&folder, "measure --types 2 --objects 1k --mechanisms c-fat,rust-enum --out a --seed 5")
            .succeeds();
    let stored = program(&folder, "report a --json").json();
    assert!(printed.ends_with(stored["conclusion"].as_str().unwrap()), "{printed}");

    let command = stored["command"].as_str().unwrap();
    assert_says(&contents(&folder)["a/index.html"], &[command]);
    let words = shlex::split(command).unwrap();
    let again = program(&folder, "").args(&words[1..]).args(["--out", "b", "--json"]).json();
    assert_eq!(
        (&again["command"], &again["comparisons"][0]["mechanism"]),
        (&stored["command"], &"rust-enum".into())
    );
    let compared = program(&folder, "compare a b --json").json();
    assert_eq!(
        (&compared["notes"], &compared["comparisons"][0]["second"]["ratio"]),
        (&serde_json::json!([]), &again["comparisons"][0]["ratio"])
    );
}

#[test]
fn the_main_job_prints_one_json_document_with_the_rows_of_its_files() {
    let folder = tempdir().unwrap();
    let document = program(&folder, "memory-many --json --out .").json();
    assert_eq!(document["command"], "vtable-bench run memory-many");
    assert_eq!(document["claims"][1]["claim"], "memory-many-handles");
    assert_eq!(
        document["measurements"].as_array().unwrap().len(),
        rows(folder.path().join("measurements.csv")).len()
    );
}
