//! Checks that `docs/reference.md` has a row for every name that a script can meet in the output of a stored run.
//!
//! A field that none of the stored records has is beyond this test, and so is the truth of what a row says.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;
use tempfile::tempdir;

use super::REPOSITORY;
use crate::common::{REFERENCE_RUN, RunAndCheck, csv_rows, program, read_json, record_path};

/// Together with the reference run, these records in `tests/records` cover every kind of run.
const RECORDS: [&str; 9] = [
    "format-4/measure",
    "format-4/study",
    "format-4/race",
    "format-4/profile",
    "commands.json",
    "sampled.json",
    "grouped.json",
    "weighed.json",
    "accounted.json",
];

/// These fields are maps whose keys are data, such as a mechanism's name or a number of bytes, and not field names.
const MAPS_KEYED_BY_DATA: [&str; 4] = ["facts", "demos", "defaults", "boxed"];

/// Returns every piece of inline code that stands in the first cell of a table's row on the page.
fn documented_names() -> BTreeSet<String> {
    let page = fs::read_to_string(Path::new(REPOSITORY).join("docs/reference.md")).unwrap();
    let mut names = BTreeSet::new();
    let mut is_in_first_cell = false;
    for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::TableRow) => is_in_first_cell = true,
            Event::End(TagEnd::TableCell) => is_in_first_cell = false,
            Event::Code(name) if is_in_first_cell => {
                names.insert(name.into_string());
            }
            _ => {}
        }
    }
    names
}

/// Adds the name of every field in `value`, at any depth, to `names`.
fn add_field_names(value: &Value, names: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => {
            for item in items {
                add_field_names(item, names);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                names.insert(name.clone());
                if MAPS_KEYED_BY_DATA.contains(&name.as_str()) {
                    for entry in field.as_object().unwrap().values() {
                        add_field_names(entry, names);
                    }
                } else {
                    add_field_names(field, names);
                }
            }
        }
        _ => {}
    }
}

/// Adds the columns of a CSV file to `names`, and also every metric and every source that its rows name.
fn add_csv_names(file: &Path, names: &mut BTreeSet<String>) {
    for (column, cell) in csv_rows(file).into_iter().flatten() {
        if column == "metric" || column == "source" {
            names.insert(cell);
        }
        names.insert(column);
    }
}

/// Draws a stored run and compares it with `other`. Returns the names in the JSON, the record and the CSV files.
fn names_in_output(record: &str, other: &str) -> BTreeSet<String> {
    let folder = tempdir().unwrap();
    let report = program(&folder, "report --json --out .").arg(record).json();
    let comparison = program(&folder, "compare --json").args([record, other]).json();
    let rewritten_record = read_json(folder.path().join("results.json"));

    let mut names = BTreeSet::new();
    for document in [report, comparison, rewritten_record] {
        add_field_names(&document, &mut names);
    }
    for entry in fs::read_dir(&folder).unwrap() {
        let file = entry.unwrap().path();
        if file.extension().is_some_and(|extension| extension == "csv") {
            add_csv_names(&file, &mut names);
        }
    }
    names
}

#[test]
fn every_column_metric_and_key_has_a_row() {
    // The list of `differences` has items only if two runs differ, so the reference run is compared with another.
    let mut names = names_in_output(REFERENCE_RUN, &record_path("format-4/run"));
    for record in RECORDS.map(record_path) {
        names.extend(names_in_output(&record, &record));
    }

    let documented = documented_names();
    let missing: Vec<_> = names.difference(&documented).collect();
    assert!(missing.is_empty(), "docs/reference.md has no row for {missing:?}");
}
