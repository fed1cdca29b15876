//! The commands that read stored runs, and measure nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::arguments::Form;
use super::output::{Output, findings, folder};
use crate::record::Record;
use vtable_compare::show::{COMPARISON_FILES, COMPARISON_PAGE, SideBySide};
use vtable_report::{MARKDOWN, PAGE, RECORD, Turn};

fn record_path(run: &Path) -> PathBuf {
    if run.is_dir() { run.join(RECORD) } else { run.into() }
}

pub fn report(run: &Path, out: Option<PathBuf>, form: Form) -> Result<String> {
    let path = record_path(run);
    // A record with another name may lie beside another run, so it gets a folder of its own.
    let own = if path.ends_with(RECORD) {
        Path::new(".").join(path.with_file_name(""))
    } else {
        path.with_extension("report")
    };
    let out = out.unwrap_or_else(|| own.components().collect());
    let in_place = path.canonicalize().is_ok_and(|path| out.join(RECORD).canonicalize().ok() == Some(path));
    let turn = in_place.then(|| Turn::wait_for(&out));
    let record = Record::open(&path)?;
    let findings = findings(&record);
    let sheets = findings.sheets().into_iter().map(|filled| filled.sheet.name);
    let names = (!in_place).then_some(RECORD).into_iter().chain(sheets).chain([MARKDOWN, PAGE]);
    Output { folder: Some(folder(&out, names, turn)?), form }.publish(&record, &*findings)
}

pub fn compare(runs: [&Path; 2], out: Option<PathBuf>, json: bool) -> Result<String> {
    let records = [Record::open(&record_path(runs[0]))?, Record::open(&record_path(runs[1]))?];
    let findings = records.each_ref().map(findings);
    let comparison = SideBySide::of(findings.each_ref().map(Box::as_ref));
    let text = if json { comparison.json() } else { comparison.text() };
    let Some(out) = out else { return Ok(text) };
    let folder = folder(&out, COMPARISON_FILES, None)?;
    folder.add(comparison.files()?)?;
    Ok(if json { text } else { format!("{text}\n\nReport: {}", folder.path(COMPARISON_PAGE).display()) })
}
