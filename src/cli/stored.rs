//! The commands `report` and `compare`, which read stored runs, and measure nothing.
//!
//! A run is stored as its record, `results.json`, which has only raw measurements. Both commands judge it afresh.

use std::path::{Path, PathBuf};

use anyhow::Result;
use vtable_compare::show::{COMPARISON_FILES, COMPARISON_PAGE, SideBySide};
use vtable_report::{FolderLock, MARKDOWN_FILE, PAGE_FILE, RECORD_FILE};

use super::arguments::OutputFlags;
use super::output::{ReportPublisher, judge_record, prepare_folder};
use crate::record::Record;

/// Judges a stored run again, writes its report, and returns what to print.
pub fn report(run: &Path, out: Option<PathBuf>, flags: OutputFlags) -> Result<String> {
    let record_path = record_path(run);
    let out = out.unwrap_or_else(|| default_report_folder(&record_path));

    // A run that is redrawn in its own folder keeps its record as it is. The folder is locked from before the record is
    // read, or another run could replace the record, and end up with this one's report.
    let is_in_place = is_same_file(&record_path, &out.join(RECORD_FILE));
    let lock = if is_in_place { Some(FolderLock::acquire(&out)) } else { None };
    let record = Record::open(&record_path)?;
    let report = judge_record(&record);

    // The folder is refused if one of these would overwrite a file that isn't ours. A sheet is a CSV file.
    let mut file_names = Vec::new();
    if !is_in_place {
        file_names.push(RECORD_FILE);
    }
    file_names.extend(report.sheets().iter().map(|filled| filled.sheet.name));
    file_names.extend([MARKDOWN_FILE, PAGE_FILE]);
    let folder = prepare_folder(&out, &file_names, lock)?;
    ReportPublisher { folder: Some(folder), flags }.publish(&record, &*report)
}

/// Sets two stored runs side by side, writes the comparison's files if `out` is given, and returns what to print.
pub fn compare(first_run: &Path, second_run: &Path, out: Option<PathBuf>, json: bool) -> Result<String> {
    let first_record = Record::open(&record_path(first_run))?;
    let second_record = Record::open(&record_path(second_run))?;
    let first_report = judge_record(&first_record);
    let second_report = judge_record(&second_record);

    let comparison = SideBySide::new([&*first_report, &*second_report]);
    let text = if json { comparison.json() } else { comparison.text() };
    let Some(out) = out else {
        return Ok(text);
    };

    let folder = prepare_folder(&out, &COMPARISON_FILES, None)?;
    folder.add(comparison.files()?)?;
    if json { Ok(text) } else { Ok(format!("{text}\n\nReport: {}", folder.path(COMPARISON_PAGE).display())) }
}

/// Returns the path of a run's record. The user may name either the record or its folder.
fn record_path(run: &Path) -> PathBuf {
    if run.is_dir() { run.join(RECORD_FILE) } else { run.into() }
}

/// Returns the folder that a record's report goes to without `--out`.
fn default_report_folder(record_path: &Path) -> PathBuf {
    let folder = if record_path.ends_with(RECORD_FILE) {
        // The folder of a bare `results.json` would be an empty path without the leading dot.
        Path::new(".").join(record_path.with_file_name(""))
    } else {
        // A record with another name may lie beside another run, so it gets a folder of its own.
        record_path.with_extension("report")
    };
    // The path is shown to the user, so it is rebuilt without a trailing slash or a repeated dot.
    folder.components().collect()
}

/// Returns whether both paths exist, and lead to one file.
fn is_same_file(first: &Path, second: &Path) -> bool {
    match (first.canonicalize(), second.canonicalize()) {
        (Ok(first), Ok(second)) => first == second,
        _ => false,
    }
}
