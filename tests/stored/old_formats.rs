//! Records of formats 1 to 5, which earlier releases wrote, still open, and migration to format 6 loses nothing.
//!
//! Each figure that a test expects here follows from the raw measurements in its record in `tests/records/`. It can
//! change only if the migration or the judging does.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::tempdir;

use super::{folder_with_record, format_4_record};
use crate::common::{
    REFERENCE_RUN, RunAndCheck, assert_says, claim_result, contents, csv_rows, program, read_json,
    record_path,
};

/// How many times each pair of a field's name and its value occurs in a record, at any depth.
type FieldCounts<'a> = HashMap<(&'a str, &'a Value), usize>;

/// Adds every leaf of `value`, which belongs to the field `name`, to `counts`. An array of numbers is a single leaf, so
/// the order of its numbers matters.
fn count_fields<'a>(name: &'a str, value: &'a Value, counts: &mut FieldCounts<'a>) {
    match value {
        Value::Object(fields) => {
            for (field_name, field) in fields {
                count_fields(field_name, field, counts);
            }
        }
        Value::Array(items) if !items.iter().all(Value::is_number) => {
            for item in items {
                count_fields(name, item, counts);
            }
        }
        _ => *counts.entry((name, value)).or_default() += 1,
    }
}

/// Asserts that a migrated record still has every value of the old one, under the same field name, and as often.
///
/// Migration moves fields about, so this doesn't check where in the record a value is.
fn assert_nothing_is_lost(old_path: impl AsRef<Path>, migrated_path: impl AsRef<Path>) {
    let mut old = read_json(old_path);
    let migrated = read_json(migrated_path);

    // Commands other than the main job stored facts about the Logger that they never used, and those may be gone.
    // `scope` says which command wrote an old record. The main job has no name there, and `measure` is "custom".
    let unused_fields: &[&str] = match old["scope"].as_str() {
        None => &[],
        Some("custom") => &["layout", "listings"],
        Some(_) => &["layout", "listings", "mechanisms"],
    };
    // Format 5 says these in another way.
    let replaced_fields = ["format", "scope"];
    for &field in unused_fields.iter().chain(&replaced_fields) {
        old.as_object_mut().unwrap().remove(field);
    }

    let mut old_counts = FieldCounts::new();
    count_fields("", &old, &mut old_counts);
    let mut migrated_counts = FieldCounts::new();
    count_fields("", &migrated, &mut migrated_counts);

    let mut lost = Vec::new();
    for ((name, value), old_count) in old_counts {
        let migrated_count = migrated_counts.get(&(name, value)).copied().unwrap_or(0);
        // Migration words the descriptions of a study's scenarios afresh.
        if migrated_count < old_count && name != "description" {
            lost.push(format!("{name}: {value}"));
        }
    }
    assert!(lost.is_empty(), "{lost:?}");
}

/// Format 1 doesn't say whether the SMT sibling was busy during a timing.
#[test]
fn a_record_of_format_1_opens_whole_with_the_cores_state_unknown() {
    let folder = tempdir().unwrap();
    let old_record = record_path("format-1.json");
    program(&folder, "report --out .").arg(&old_record).succeeds();

    let files = contents(&folder);
    let report = &files["report.md"];
    assert_says(
        report,
        &["didn't check whether another thread shared its core", "Of 85 claims, 47 hold", "18 are refuted"],
    );
    assert!(!report.contains("(shared core)"));

    let measurements = &files["measurements.csv"];
    assert_says(
        measurements,
        &["cached-log,c-fat,cycles,timer,7.5482,", "cached-log,c-fat,cycles-best,timer,6.3058,"],
    );
    assert!(!measurements.contains("own-core"));
    assert_eq!(csv_rows(folder.path().join("comparisons.csv")).len(), 156);
    assert_nothing_is_lost(old_record, folder.path().join("results.json"));

    let compared = program(&folder, "compare .").arg(REFERENCE_RUN).succeeds();
    assert_says(compared, &["Both runs measured 68 claims"]);
}

#[test]
fn records_of_formats_2_and_3_open_with_their_figures_and_verdicts() {
    /// The colour of one of the plot's series.
    const GREEN: &str = "#009E73";

    for old_record in [record_path("format-2.json"), record_path("format-3.json")] {
        let folder = tempdir().unwrap();
        program(&folder, "report --out .").arg(&old_record).succeeds();

        let files = contents(&folder);
        assert_says(&files["report.md"], &["5.10 to 5.11 cycles", "Of 85 claims, 47 hold", "19 are refuted"]);
        assert_says(&files["plots/alternatives.svg"], &["rust-enum", GREEN]);
        assert_nothing_is_lost(old_record, folder.path().join("results.json"));
    }
}

#[test]
fn a_race_of_format_3_opens_with_its_figures_and_its_winner() {
    let folder = tempdir().unwrap();
    let old_record = record_path("format-3-race.json");
    let printed = program(&folder, "report --out .").arg(&old_record).succeeds();
    assert_says(
        printed,
        &["enum is faster than boxed at 256 items (by 5.9 to 6.5 times)", "loaded all rivals as libraries"],
    );

    let files = contents(&folder);
    assert_says(&files["comparisons.csv"], &["race-2000,enum,boxed,0.1633,0.156,0.1709,faster"]);
    assert_says(&files["measurements.csv"], &["race-256,boxed,heap-bytes,layout,12336,"]);

    // The migrated record is compared with the old one, and gives the same results.
    let compared = program(&folder, "compare .").arg(old_record).succeeds();
    assert_says(&compared, &["Of 2 ratios, 0 moved"]);
    assert!(!compared.contains("verdict changed"), "{compared}");
}

#[test]
fn a_record_of_format_4_from_before_commands_were_stored_opens_whole() {
    let folder = tempdir().unwrap();
    let old_record = record_path("format-4.json");
    let printed = program(&folder, "report --out .").arg(&old_record).succeeds();
    assert_says(
        printed,
        &["handle, by 7.0 to 10.4 times", "54 hold, 3 are inconclusive, 2 are unmeasured and 26 are refuted"],
    );
    assert_nothing_is_lost(old_record, folder.path().join("results.json"));

    // Migration works the command out from the record's other fields.
    assert_says(&contents(&folder)["report.md"], &["vtable-bench run --seed 1"]);
}

/// The claims in `format-4/run` whose verdict is no longer the one that its release gave, each with its verdict now.
///
/// That release judged the first by the best placement of a loop. The others come from two faults in judging races
/// and studies. It didn't let a shared core withhold the verdict on a long pass, and it took the median of a link
/// order's rounds without taking logarithms first.
const CORRECTED_VERDICTS: [&str; 3] =
    ["checked-cast-costs holds", "extra-load-hidden-chained inconclusive", "thin-error-faster holds"];

/// Returns whether a line of a CSV file belongs to a race or a study, and not to the suite's own loops.
fn is_raced(line: &str) -> bool {
    const RACED_SCENARIO_PREFIXES: [&str; 8] =
        ["race", "interpreter", "shapes", "callbacks", "devirtualise", "list", "errors", "async"];
    RACED_SCENARIO_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
}

/// Checks that two lines of a CSV file are about one of the suite's own loops, and give the same figure except that it
/// is now for the median placement. A ratio may then have moved by any amount.
fn differs_only_by_the_placement(new_line: &str, old_line: &str) -> bool {
    let new = new_line.split(',').collect_vec();
    let old = old_line.split(',').collect_vec();
    if is_raced(new_line) || new[..3] != old[..3] {
        return false;
    }
    match new[2] {
        // The best placement gives the same figure as before, unless that read slower than the median does.
        "cycles-best" => new[4].parse::<f64>().unwrap() < old[4].parse().unwrap(),
        "cycles" | "ns" => true,
        // In comparisons.csv, this column is the baseline, and the next is the ratio.
        _ => new[3].parse::<f64>().is_ok(),
    }
}

/// Checks that two lines of a CSV file belong to a race or a study, and differ no more than mending the faults behind
/// [`CORRECTED_VERDICTS`] can explain: a number by under 5%, and a verdict to or from `inconclusive`.
fn differs_only_by_the_correction(new_line: &str, old_line: &str) -> bool {
    if !is_raced(new_line) {
        return false;
    }
    let mut cell_pairs = new_line.split(',').zip_eq(old_line.split(','));
    cell_pairs.all(|(new, old)| match (new.parse::<f64>(), old.parse::<f64>()) {
        (Ok(new), Ok(old)) => (new / old - 1.0).abs() < 0.05,
        _ => new == old || new == "inconclusive" || old == "inconclusive",
    })
}

/// Compares two files of claims, and returns `ID NEW_VERDICT` for each row whose claim or verdict has changed.
/// Newer claims come last, and are left out.
fn changed_verdicts(old_csv: &Path, new_csv: &Path) -> Vec<String> {
    let mut changed = Vec::new();
    for (old, new) in csv_rows(old_csv).into_iter().zip(csv_rows(new_csv)) {
        if old["claim"] != new["claim"] || old["verdict"] != new["verdict"] {
            changed.push(format!("{} {}", new["claim"], new["verdict"]));
        }
    }
    changed
}

/// Returns the lines of a `sites.csv`, sorted, and without their last two columns. The release of format 4 filled those
/// from a model of the cost, which also gave the order of the lines.
fn sites_without_estimates(csv: &str) -> Vec<&str> {
    csv.lines().map(|line| line.rsplitn(3, ',').last().unwrap()).sorted().collect()
}

/// The CSV files beside each of these records are those that its own release wrote.
#[test]
fn each_commands_record_of_format_4_opens_whole_with_the_same_figures_and_verdicts() {
    for command in ["run", "measure", "study", "race", "profile"] {
        let is_main_job = command == "run";
        let old_folder = record_path(&format!("format-4/{command}"));
        let new_folder = tempdir().unwrap();
        program(&new_folder, "report --out .").arg(&old_folder).succeeds();
        let new_files = contents(&new_folder);

        for (name, old_text) in contents(&old_folder) {
            let old_path = Path::new(&old_folder).join(&name);
            let new_path = new_folder.path().join(&name);
            let new_text = &new_files[&name];
            match name.as_str() {
                "results.json" => assert_nothing_is_lost(old_path, new_path),
                "claims.csv" => {
                    let expected: &[&str] = if is_main_job { &CORRECTED_VERDICTS } else { &[] };
                    assert_eq!(changed_verdicts(&old_path, &new_path), expected);
                }
                "sites.csv" => {
                    assert_eq!(sites_without_estimates(new_text), sites_without_estimates(&old_text))
                }
                _ => {
                    for (new, old) in new_text.lines().zip_eq(old_text.lines()) {
                        let is_explained = differs_only_by_the_correction(new, old)
                            || differs_only_by_the_placement(new, old);
                        assert!(new == old || is_explained, "{new} was {old}");
                    }
                }
            }
        }

        let migrated = read_json(new_folder.path().join("results.json"));
        assert_eq!(migrated["format"], 6);
        assert!(migrated["data"][command].is_object());
        // Only the main job keeps the diagrams of the Logger's layouts.
        assert_eq!(new_files["results.json"].contains("\"diagrams\""), is_main_job);
    }
}

/// The release of format 5 judged by the best placement, and timed most loops in one order.
#[test]
fn a_main_job_of_format_5_is_judged_by_the_median_and_keeps_its_best_figures() {
    let folder = tempdir().unwrap();
    let old_record = record_path("format-5.json");
    program(&folder, "report --out .").arg(&old_record).succeeds();
    assert_eq!(read_json(folder.path().join("results.json"))["data"], read_json(old_record)["data"]);

    let files = contents(&folder);
    assert_says(&files["comparisons.csv"], &["cached-info,c-embedded,c-fat,1.1378,"]);
    assert_says(&files["measurements.csv"], &["cached-info,c-fat,cycles-best,timer,4.4604,"]);
    assert_says(&files["report.md"], &["usually the handle", "only one order", "40 bytes, and not 48"]);
    assert_says(claim_result(&folder, "compares-learnt-further"), &["unmeasured"]);
}

/// The ratio here is the one that the release of format 5 gave.
#[test]
fn a_race_of_commands_of_format_5_keeps_its_samples_and_its_ratio() {
    let folder = tempdir().unwrap();
    let old_record = record_path("commands.json");
    program(&folder, "report --out .").arg(&old_record).succeeds();
    assert_says(
        &contents(&folder)["comparisons.csv"],
        &["race-run,clang,gcc,1.0233,1.0027,1.0443,inconclusive"],
    );

    let old = &read_json(old_record)["data"]["commands"];
    let migrated = &read_json(folder.path().join("results.json"))["data"]["commands"];
    let workload = &migrated["workloads"][0];
    for (index, old_rival) in old["contestants"].as_array().unwrap().iter().enumerate() {
        for field in ["commit", "programs", "shuffled"] {
            assert_eq!(migrated["rivals"][index][field], old_rival[field]);
        }
        for (field, value) in old_rival["runs"].as_object().unwrap() {
            assert_eq!(&workload["runs"][index][field], value);
        }
    }
    let times = |scenarios: &Value| {
        let samples = scenarios[0]["timing"]["measured"].as_array().unwrap();
        samples.iter().map(|sample| sample["rivals"].clone()).collect_vec()
    };
    assert_eq!(times(&workload["scenarios"]), times(&old["scenarios"]));
}

/// An earlier release read the same perf event on every processor. Only on Intel's does it count the last-level cache.
#[test]
fn an_earlier_releases_count_of_last_level_misses_is_believed_only_on_intel() {
    const PLACEMENTS: usize = 8;

    for (cpu, is_believed) in [("Intel(R) Xeon(R)", true), ("AMD EPYC", false), ("Neoverse-N1", false)] {
        // The stored run had no hardware counters, so every placement is given an arbitrary count of 7 misses.
        let mut record = format_4_record("measure");
        record["machine"]["cpu"] = json!(cpu);
        for process in record["scenarios"][0]["timing"]["measured"].as_array_mut().unwrap() {
            process["events"] = json!(["llc-misses"]);
            for rival in process["rivals"].as_array_mut().unwrap() {
                rival["events"] = json!(vec![[7]; PLACEMENTS]);
            }
        }

        let folder = folder_with_record(&record.to_string());
        program(&folder, "report .").succeeds();
        let is_shown = contents(&folder)["measurements.csv"].contains("llc-misses,perf");
        assert_eq!(is_shown, is_believed, "{cpu}");
    }
}
