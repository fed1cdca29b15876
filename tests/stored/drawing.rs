//! What `report` concludes from a record, and which files it writes and removes.
//!
//! `report RECORD --out FOLDER` judges the record's raw measurements afresh, and draws the pages, plots and CSV
//! files. In a folder that holds another run, it replaces the files that the program wrote, and no others.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::tempdir;

use super::{SECOND_RUN, folder_with_record, format_4_record, reference_record, reference_text};
use crate::common::{
    REFERENCE_RUN, RunAndCheck, assert_says, claim_result, contents, csv_rows, program, read_json,
    record_path,
};

#[test]
fn a_script_gets_a_races_winners_and_a_profiles_verdict_as_data() {
    let folder = tempdir().unwrap();
    let report_as_json = |name| program(&folder, "report --json --out .").arg(record_path(name)).json();

    let winners = json!([
        { "scenario": "race-1000", "winner": "grouped" },
        { "scenario": "race-100000", "winner": "grouped" },
    ]);
    assert_eq!(report_as_json("format-4/race")["winners"], winners);
    // The first profile only counted calls, and the second sampled their time.
    assert_eq!(report_as_json("format-4/profile")["verdict"], "untimed");
    assert_eq!(report_as_json("sampled.json")["verdict"], "large");
}

#[test]
fn a_profile_that_could_not_see_allocations_or_casts_is_warned_of() {
    let warnings_of = |record: &Value| {
        let folder = folder_with_record(&record.to_string());
        program(&folder, "report --json .").json()["warnings"].to_string()
    };
    assert_says(warnings_of(&read_json(record_path("sampled.json"))), &["didn't search for guarded calls"]);
    assert_eq!(warnings_of(&read_json(record_path("grouped.json"))), "[]");

    // Only the first of these programs made any cast.
    assert_says(warnings_of(&format_4_record("profile")), &["counted no casts"]);
    assert!(!warnings_of(&read_json(record_path("format-4-profile.json"))).contains("counted no casts"));
}

#[test]
fn a_failed_self_check_is_warned_of_and_a_passed_one_is_not() {
    const PASSED: &str = "The timer passed its self-check";
    const WARNING: &str = "verdicts are withheld";
    let report = |record: &Value| {
        let folder = folder_with_record(&record.to_string());
        program(&folder, "report .").output().unwrap()
    };

    let mut record = format_4_record("measure");
    let output = report(&record);
    assert!(String::from_utf8_lossy(&output.stdout).contains(PASSED));
    assert!(!String::from_utf8_lossy(&output.stderr).contains(WARNING));

    // The self-check's rivals are a loop, its twin, the loop with 5% more work, and a chain of known length. Swapping
    // the middle two gives each the other's times.
    record["selfcheck"]["rivals"].as_array_mut().unwrap().swap(1, 2);
    let output = report(&record);
    assert!(!String::from_utf8_lossy(&output.stdout).contains(PASSED));
    assert!(String::from_utf8_lossy(&output.stderr).contains(WARNING));
}

/// `report.md` is the abridged report, and `evidence.md` is the whole one.
#[test]
fn report_md_can_be_read_through_and_leads_to_each_claims_evidence() {
    for record in [REFERENCE_RUN, SECOND_RUN, &record_path("format-1.json")] {
        let folder = tempdir().unwrap();
        program(&folder, "report --out .").arg(record).succeeds();
        let files = contents(&folder);

        let report = &files["report.md"];
        assert!(report.len() < files["evidence.md"].len() / 3, "{record}");
        assert!(!report.contains("<details>"), "{record}");
        assert_says(report, &["(plots/map.svg)", "(plots/memory.svg)"]);

        // Each claim has a line that starts with its verdict. If it is refuted, the line says what is true instead.
        for claim in csv_rows(folder.path().join("claims.csv")) {
            let link_to_evidence = format!("](evidence.md#{})", claim["claim"]);
            let line = report.lines().find(|line| line.contains(&link_to_evidence)).unwrap();
            assert!(line.starts_with(&format!("- **{}**", claim["verdict"])), "{line}");
            assert_eq!(line.contains("Instead: "), claim["verdict"] == "refuted", "{line}");
        }

        // The evidence links to where a claim was made.
        assert_says(
            &files["evidence.md"],
            &["[thread 68262 of rust-lang/rust](https://github.com/rust-lang/rust/issues/68262)"],
        );
    }
}

/// The parts of a report that mustn't depend on the order of the scenarios in its record.
#[derive(Debug, PartialEq)]
struct OrderlessFindings {
    claims_csv: String,
    report_before_studies: String,
    sorted_comparisons: String,
}

fn orderless_findings(record_text: &str) -> OrderlessFindings {
    let folder = folder_with_record(record_text);
    program(&folder, "report .").succeeds();
    let files = contents(&folder);
    OrderlessFindings {
        claims_csv: files["claims.csv"].clone(),
        report_before_studies: files["report.md"].split("## Studies").next().unwrap().to_owned(),
        sorted_comparisons: files["comparisons.csv"].lines().sorted().join("\n"),
    }
}

#[test]
fn the_order_of_the_scenarios_changes_no_finding() {
    fn reverse(scenarios: &mut [Value]) {
        scenarios.reverse();
    }
    fn shuffle(scenarios: &mut [Value]) {
        fastrand::Rng::with_seed(2).shuffle(scenarios);
    }

    let in_stored_order = orderless_findings(&reference_text());
    for reorder in [reverse, shuffle] {
        let mut record = reference_record();
        reorder(record["data"]["run"]["scenarios"].as_array_mut().unwrap());
        reorder(record["data"]["run"]["studies"].as_array_mut().unwrap());
        assert_eq!(orderless_findings(&serde_json::to_string_pretty(&record).unwrap()), in_stored_order);
    }
}

/// A machine that reports no L3 may still have a system-level cache, which the program takes to be 96 MiB.
#[test]
fn a_working_set_is_not_called_uncached_if_an_unreported_cache_could_hold_it() {
    // The machine keeps its L1 and its L2 of 1 MiB, and the working set of one scenario becomes five times that L2.
    const WORKING_SET_BYTES: u64 = 5 << 20;
    let mut record = format_4_record("run");
    record["machine"]["caches"].as_array_mut().unwrap().truncate(2);
    let scenarios = record["scenarios"].as_array_mut().unwrap();
    let uncached = scenarios.iter_mut().find(|scenario| scenario["name"] == "uncached-name").unwrap();
    for rival in uncached["rivals"].as_array_mut().unwrap() {
        rival["footprint"]["total_bytes"] = json!(WORKING_SET_BYTES);
    }

    let folder = folder_with_record(&record.to_string());
    program(&folder, "report .").succeeds();

    // The first claim rests on that scenario, and the second doesn't.
    assert_says(
        claim_result(&folder, "fat-wins-untouched"),
        &["unmeasured", "a cache that the machine doesn't report"],
    );
    assert!(!claim_result(&folder, "extra-load-hidden").starts_with("unmeasured"));
    assert_says(&contents(&folder)["report.md"], &["reports no L3", "over 96 MiB"]);
}

#[test]
fn a_stored_profile_opens_whole_and_takes_the_place_of_a_run() {
    let folder = tempdir().unwrap();
    let race = record_path("format-3-race.json");
    program(&folder, "report --out .").arg(&race).succeeds();

    let printed = program(&folder, "report --out .").arg(record_path("format-4-profile.json")).succeeds();
    assert_says(
        printed,
        &["48,000,013 dynamic calls ran", "ms of CPU time", "1. shapes.cpp:76, in race_run"],
    );

    // Nothing is left of the race but its record, as `earlier-1.json`.
    let files = contents(&folder);
    assert_eq!(
        files.keys().collect_vec(),
        ["earlier-1.json", "index.html", "plots/sites.svg", "report.md", "results.json", "sites.csv"]
    );
    assert_says(&files["report.md"], &["The timings behind the prices", "cpp-virtual"]);
    // These columns are the site, its function, its kind, its calls and its targets.
    assert_says(&files["sites.csv"], &[" shapes.cpp:76,race_run,dispatch,48000000,4,"]);

    program(&folder, "report --out .").arg(race).succeeds();
    assert!(!folder.path().join("sites.csv").exists());
}

/// Only the main job writes `evidence.md`.
#[test]
fn the_evidence_goes_with_its_run_and_a_users_file_of_that_name_stays() {
    let folder = tempdir().unwrap();
    let race = record_path("format-3-race.json");
    let evidence = folder.path().join("evidence.md");

    program(&folder, "report --out .").arg(REFERENCE_RUN).succeeds();
    assert!(evidence.exists());
    program(&folder, "report --out .").arg(&race).succeeds();
    assert!(!evidence.exists());

    // A race leaves the user's file alone. The main job would have to overwrite it, and so is refused.
    fs::write(&evidence, "mine").unwrap();
    program(&folder, "report --out .").arg(&race).succeeds();
    let error = program(&folder, "run --out .").fails(1);
    assert_says(error, &["evidence.md wasn't written by"]);
    let error = program(&folder, "report --out .").arg(REFERENCE_RUN).fails(1);
    assert_says(error, &["evidence.md wasn't written by"]);
    assert_eq!(fs::read_to_string(evidence).unwrap(), "mine");
}
