//! `compare`, mostly on a stored record and an edited copy of it, so that the differences are known.
//!
//! In its JSON, `first` and `second` are the two runs, in the order of the command line.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::tempdir;

use super::reference_record;
use crate::common::{REFERENCE_RUN, RunAndCheck, assert_says, contents, program, read_json, record_path};

#[test]
fn compare_names_what_differs_and_keeps_to_shared_scenarios() {
    let mut other = reference_record();
    other["machine"]["kernel"] = json!("9.9");
    let run = &mut other["data"]["run"];
    // A fat pointer of three words refutes the claim `handle-width`.
    run["layout"]["facts"]["c-fat.handle-bytes"] = json!(24);
    run["scenarios"].as_array_mut().unwrap().truncate(3);
    run["studies"] = json!([]);

    let folder = tempdir().unwrap();
    fs::write(folder.path().join("other.json"), other.to_string()).unwrap();
    let printed = program(&folder, "compare other.json --out .").arg(REFERENCE_RUN).succeeds();

    assert_says(&printed, &["kernel 9.9", "handle-width refuted holds", "only on the 3 scenarios"]);
    // Those three scenarios have the same times in both records.
    assert_says(&printed, &["cached-name c-embedded ÷ c-fat", "within noise", "0 moved"]);
    assert_eq!(
        contents(&folder).keys().collect_vec(),
        ["compare.html", "compare.md", "other.json", "plots/compare.svg"]
    );
}

/// Returns what `compare` prints for `record` as the first run, and the reference run as the second.
fn compare_with_reference(record: &Value) -> String {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("other.json"), serde_json::to_string_pretty(record).unwrap()).unwrap();
    program(&folder, "compare other.json").arg(REFERENCE_RUN).succeeds()
}

#[test]
fn compare_judges_no_ratio_if_a_timer_failed_its_self_check() {
    // The self-check's third rival is the loop with 5% more work. Under another name it isn't found, so the
    // check fails.
    let mut record = reference_record();
    record["data"]["run"]["session"]["selfcheck"]["rivals"][2]["name"] = json!("lost");

    let printed = compare_with_reference(&record);
    assert_says(
        &printed,
        &["ratios can't be judged, since the timer failed its self-check in the first run"],
    );
    assert!(!printed.contains("moved"), "{printed}");
}

#[test]
fn compare_says_how_the_runs_were_asked_for() {
    // The first scenario is `cached-name`, which has 256 objects.
    let mut record = reference_record();
    record["data"]["run"]["quick"] = json!(true);
    record["data"]["run"]["scenarios"][0]["workload"]["objects"] = json!(512);
    assert_says(
        compare_with_reference(&record),
        // "Ratios" heads the next section, which shows that the table of differences ends with that row.
        &["first is a quick run, and the second a full run", "cached-name --objects 512 256 Ratios"],
    );

    // Both of these scenarios are called `custom`, but their workloads differ.
    let folder = tempdir().unwrap();
    program(&folder, "measure --mechanisms c-fat --out a").succeeds();
    program(&folder, "measure --mechanisms c-fat --visit shuffled --out b").succeeds();
    let printed = program(&folder, "compare a b").succeeds();
    assert_says(printed, &["all --visit sequential shuffled", "share no scenario"]);
}

#[test]
fn two_sampled_profiles_are_compared_by_time_and_a_smaller_share_is_no_gain() {
    let folder = tempdir().unwrap();
    let original = record_path("sampled.json");

    // The second profile spends a second more in the operating system, so every site has the same time, and a smaller
    // share of the whole. Its first site has also moved, from line 52.
    let mut slower = read_json(&original);
    let profile = &mut slower["data"]["samples"];
    let system_seconds = profile["run"]["system_seconds"].as_f64().unwrap();
    profile["run"]["system_seconds"] = json!(system_seconds + 1.0);
    profile["sites"][0]["line"] = json!("db/dbformat.cc:99");
    fs::write(folder.path().join("slower.json"), slower.to_string()).unwrap();

    let compared = program(&folder, "compare --json").args([&original, "slower.json"]).json();
    let whole_ms = |time: &Value| time.as_f64().unwrap().round();
    let times = compared["times"].as_array().unwrap();
    let site = times.iter().find(|time| time["group"] == "site").unwrap();
    assert!(whole_ms(&site["first"]["ms"]) > 0.0, "{site}");
    assert_eq!(whole_ms(&site["first"]["ms"]), whole_ms(&site["second"]["ms"]), "{site}");
    assert_eq!(whole_ms(&compared["cpu-ms"][0]) + 1000.0, whole_ms(&compared["cpu-ms"][1]));

    let printed = program(&folder, "compare").args([&original, "slower.json"]).succeeds();
    assert_says(&printed, &["db/dbformat.cc:52", "can't show which is faster"]);
    assert!(!printed.contains('%'), "{printed}");
    assert!(!printed.contains(" gain"), "{printed}");
}

#[test]
fn a_stored_weighing_is_judged_again_and_compared_by_type() {
    let folder = tempdir().unwrap();
    let original = record_path("weighed.json");

    // The copy keeps only the handles that lie inside counted objects, which `held` counts. With so few handles, fat
    // pointers would save memory, where in the original they would cost some.
    let mut fewer_handles = read_json(&original);
    for weighed_type in fewer_handles["data"]["weigh"]["types"].as_array_mut().unwrap() {
        let live = &mut weighed_type["live"];
        if !live.is_null() {
            live["handles"] = live["held"].clone();
        }
    }
    fs::write(folder.path().join("fewer.json"), fewer_handles.to_string()).unwrap();

    let printed = program(&folder, "report --out .").arg(&original).succeeds();
    assert_says(printed, &["At its peak", "This is worth your time"]);
    assert_says(fs::read_to_string(folder.path().join("report.md")).unwrap(), &["check its counts"]);
    let added_bytes = |record: &str| {
        program(&folder, "report --json --out drawn").arg(record).json()["change-bytes"]["high"].as_f64()
    };
    assert!(added_bytes(&original) > Some(0.0));
    assert!(added_bytes("fewer.json") < Some(0.0));

    let compared = program(&folder, "compare --json").args([&original, "fewer.json"]).json();
    let circle_handles = json!({ "type": "Circle", "measure": "handles", "first": 20_000, "second": 0 });
    assert!(compared["weights"].as_array().unwrap().contains(&circle_handles));
}

#[test]
fn a_weighing_that_missed_the_peak_does_not_dismiss_every_change() {
    let folder = tempdir().unwrap();
    let verdict_with_peak = |peak_bytes: u64| {
        // With this much memory, the record's objects are too few to matter.
        let mut record = read_json(record_path("weighed.json"));
        let process = &mut record["data"]["weigh"]["process"];
        process["resident_bytes"] = json!(1u64 << 30);
        process["command"]["peak_bytes"] = json!(peak_bytes);
        fs::write(folder.path().join("record.json"), record.to_string()).unwrap();
        program(&folder, "report --json record.json").json()["is-worthwhile"].as_bool()
    };
    assert_eq!(verdict_with_peak(1 << 30), Some(false));
    assert_eq!(verdict_with_peak(1 << 31), None);
}
