//! `report` and `compare`, on stored runs. Almost nothing is measured here, so the results are the same on any machine.
//!
//! A run's *record* is its `results.json`, from which every other file of the run is drawn. The records come from
//! `reports/`, which has two full runs in the current format, and from `tests/records/`, where most were written by
//! earlier releases. Many tests edit a record first, to make a case that a real run seldom gives.

mod committed;
mod comparing;
mod drawing;
mod old_formats;
mod opening;

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::common::{REFERENCE_RUN, read_json, record_path};

/// The folder of the other committed full run, which is from another processor than the reference run.
const SECOND_RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/reports/second");

/// Returns the text of the reference run's record, which is JSON without white space.
fn reference_text() -> String {
    fs::read_to_string(Path::new(REFERENCE_RUN).join("results.json")).unwrap()
}

/// Returns the reference run's record, parsed so that a test can edit it.
fn reference_record() -> Value {
    serde_json::from_str(&reference_text()).unwrap()
}

/// Returns the record of format 4 that an earlier release wrote for `command`, such as `measure`.
fn format_4_record(command: &str) -> Value {
    read_json(record_path(&format!("format-4/{command}/results.json")))
}

/// Returns a temporary folder that holds only a `results.json` with this text.
fn folder_with_record(text: &str) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("results.json"), text).unwrap();
    folder
}
