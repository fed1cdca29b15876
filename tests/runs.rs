//! Real runs of the main job, `measure` and `selfcheck`, from the command line to the files. No test asserts a time.
//!
//! A word such as `printing` or `memory-many` at the start of a command line is a filter of the main job. It picks the
//! scenarios and claims that have it in their names, which keeps the run short.

use std::fs;

use itertools::Itertools;
use serde_json::json;
use tempfile::tempdir;

use crate::common::{
    RunAndCheck, assert_says, claim_result, contents, csv_rows, program, stderr_of, unhurried_program,
};

/// The three results of the timer's self-check, which are printed whether it passes or fails. That depends on the
/// machine, so the tests of stored records check what follows from each outcome.
const SELF_CHECK_PHRASES: [&str; 3] =
    ["an identical copy of a loop took", "5% more work took", "25 cycles were timed as"];

#[test]
fn measure_compares_with_the_first_named_and_says_what_it_skips() {
    let folder = tempdir().unwrap();
    // `rust-generic` keeps no handles, so it can't visit its objects in shuffled order.
    let arguments =
        "measure --types 3 --objects 3e2 --visit Shuffled --mechanisms rust-dyn,rust-enum,rust-generic";

    let printed = unhurried_program(&folder, arguments).succeeds();
    assert_says(&printed, &["against rust-dyn", "Skipped rust-generic", "may inline"]);
    assert_says(printed, &SELF_CHECK_PHRASES);
    assert!(contents(&folder).is_empty(), "without --out, nothing is written");

    program(&folder, arguments).args(["--out", "."]).succeeds();
    let comparisons = csv_rows(folder.path().join("comparisons.csv"));
    assert_eq!(comparisons.len(), 1);
    assert_eq!(comparisons[0]["scenario"], "custom");
    assert_eq!(comparisons[0]["mechanism"], "rust-enum");
    assert_eq!(comparisons[0]["baseline"], "rust-dyn");

    // There are 300 objects of 24 bytes. A random mix of types gets 16,384 handles, here of 8 bytes.
    let total_bytes = 300 * 24 + 16_384 * 8;
    assert_says(
        &contents(&folder)["measurements.csv"],
        &[
            &format!("custom,rust-enum,total-bytes,layout,{total_bytes},"),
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
        // The enums have 2, 3, 4, 8 or 64 variants, and the smallest that fits is used.
        "has 8 types, of which the workload uses 5",
        "the interface timed here, leaves out",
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

    // A scenario is named for its handles per object, which go up to 32 ÷ 8.
    let comparisons = csv_rows(folder.path().join("comparisons.csv"));
    let scenarios = comparisons.iter().map(|row| &row["scenario"]).collect_vec();
    assert_eq!(scenarios, ["custom-handles-0.25", "custom-handles-1", "custom-handles-4"]);
    assert!(folder.path().join("plots/sweep.svg").exists());
}

#[test]
fn a_filtered_run_leaves_nothing_of_an_earlier_one_and_keeps_the_users_files() {
    let folder = tempdir().unwrap();
    program(&folder, "memory-many --out .").succeeds();
    assert!(claim_result(&folder, "memory-many-handles").starts_with("holds"));

    // The user keeps a plot under a name of their own, and the same run then draws `memory.svg` again.
    fs::rename(folder.path().join("plots/memory.svg"), folder.path().join("plots/mine.svg")).unwrap();
    program(&folder, "memory-many --out .").succeeds();

    program(&folder, "handle-width --out .").succeeds();
    assert!(claim_result(&folder, "handle-width").starts_with("holds"));
    assert!(claim_result(&folder, "memory-many-handles").starts_with("unmeasured"));
    let files = contents(&folder);
    assert!(files.contains_key("plots/mine.svg"));
    assert!(!files.contains_key("plots/memory.svg"));
    assert!(!files["measurements.csv"].contains("memory"));
}

#[test]
fn a_timed_run_checks_itself_and_is_drawn_again_byte_for_byte() {
    let folder = tempdir().unwrap();
    let printed = unhurried_program(&folder, "printing --quick --out run").succeeds();
    assert_says(&printed, &["against c-fat"]);
    assert_says(printed, &SELF_CHECK_PHRASES);

    program(&folder, "report run --out again").succeeds();
    let files = contents(folder.path().join("run"));
    assert!(files == contents(folder.path().join("again")));

    let home = std::env::home_dir().unwrap();
    let path_in_home = format!("{}/", home.display());
    assert!(!files["results.json"].contains(&path_in_home), "the record names the user's home");
}

#[test]
fn selfcheck_times_four_questions() {
    let printed = program(".", "selfcheck").succeeds();
    assert_says(&printed, &["two identical loops", "5% more work", "dependency chain", "out of cache"]);

    // The table comes before the sentence that says whether the timer passed. An interval is printed as "LOW to HIGH".
    let (table, _) = printed.split_once("The timer ").unwrap();
    assert_eq!(table.matches(" to ").count(), 4, "each question has an interval: {table}");
}

/// This claim compares the sizes of whole programs. CI also runs the test with ccache in front of the compilers.
#[test]
fn every_program_is_weighed_whatever_wraps_the_compiler() {
    let folder = tempdir().unwrap();
    program(&folder, "rust-size-is-std --out .").succeeds();
    let result = claim_result(&folder, "rust-size-is-std");
    assert!(!result.starts_with("unmeasured"), "{result}");
}

/// The code under test is compiled into the executable, so a compiler or a flag that is set at run time comes too late.
#[test]
fn a_variable_that_acts_only_in_the_build_is_warned_of() {
    assert_eq!(stderr_of(&mut program(".", "layout")), "");

    let warnings = stderr_of(program(".", "layout").env("CXX", "my-c++").env("VTABLE_BENCH_CFLAGS", "-O3"));
    assert_says(warnings, &["CXX=\"my-c++\" is ignored", "VTABLE_BENCH_CFLAGS=\"-O3\" is ignored"]);
}

#[test]
fn measure_ends_with_its_winner_and_stores_a_command_that_takes_the_same_run() {
    let folder = tempdir().unwrap();
    let arguments = "measure --types 2 --objects 1k --mechanisms c-fat,rust-enum --out a --seed 5";
    let printed = program(&folder, arguments).succeeds();
    let first_run = program(&folder, "report a --json").json();
    assert!(printed.ends_with(first_run["conclusion"].as_str().unwrap()), "{printed}");

    let stored_command = first_run["command"].as_str().unwrap();
    assert_says(&contents(&folder)["a/index.html"], &[stored_command]);

    // The stored command's first word is the program's name.
    let stored_words = shlex::split(stored_command).unwrap();
    let second_run = program(&folder, "").args(&stored_words[1..]).args(["--out", "b", "--json"]).json();
    assert_eq!(second_run["command"], first_run["command"]);
    assert_eq!(second_run["comparisons"][0]["mechanism"], "rust-enum");

    // `compare` would add a note if the two runs had been asked for differently.
    let compared = program(&folder, "compare a b --json").json();
    assert_eq!(compared["notes"], json!([]));
    assert_eq!(compared["comparisons"][0]["second"]["ratio"], second_run["comparisons"][0]["ratio"]);
}

#[test]
fn the_main_job_prints_one_json_document_with_the_rows_of_its_files() {
    let folder = tempdir().unwrap();
    let document = program(&folder, "memory-many --json --out .").json();
    assert_eq!(document["command"], "vtable-bench run memory-many");
    assert_eq!(document["claims"][1]["claim"], "memory-many-handles");

    let rows_in_file = csv_rows(folder.path().join("measurements.csv"));
    assert_eq!(document["measurements"].as_array().unwrap().len(), rows_in_file.len());
}
