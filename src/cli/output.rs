//! Where a run's findings go: to its folder, and to the terminal.

use std::path::Path;

use anyhow::Result;

use super::arguments::Form;
use super::warn;
use crate::built::this_build;
use crate::record::{Data, Record};
use crate::suite::judge::Evidence;
use crate::suite::show::{MainJob, Measured, Studying};
use vtable_compare::show::Findings;
use vtable_core::Machine;
use vtable_profile::judge::JudgedSamples;
use vtable_profile::show::SITES;
use vtable_report::{File, Folder, Known, MARKDOWN, PAGE, RECORD, Report, Sheet, Turn};
use vtable_timing::show::TIMED_SHEETS;
use vtable_weigh::show::TYPES;

static KNOWN: Known = Known { sheets: &[TIMED_SHEETS, &[SITES, TYPES]], is_record: Record::is_stored_in };

/// Judges a record.
pub fn findings(record: &Record) -> Box<dyn Findings + '_> {
    findings_with_typed_words(record, None)
}

/// Judges a record. `typed_words` is a profiled command with its arguments, which the record doesn't keep, since they
/// may hold secrets. Only the text for the terminal shows them.
pub fn findings_with_typed_words<'a>(
    record: &'a Record,
    typed_words: Option<&'a [String]>,
) -> Box<dyn Findings + 'a> {
    let context = record.context();
    match &record.data {
        Data::Run(data) => Box::new(MainJob::of(context, data)),
        Data::Measure(data) => Box::new(Measured(Evidence::of_measure(context, data))),
        Data::Study(data) => Box::new(Studying::of(context, data)),
        Data::Race(data) => Box::new(vtable_race::judge::Judged::of(context, data)),
        Data::Commands(data) => Box::new(vtable_race::judge::commands::Judged::of(context, data)),
        Data::Profile(data) => data.findings(context, typed_words),
        Data::Samples(data) => Box::new(JudgedSamples::of(context, data, typed_words)),
        Data::Weigh(data) => Box::new(vtable_weigh::judge::Judged::of(context, data)),
    }
}

/// Of a run that the `typed` command has just taken.
pub fn new_record(typed: String, machine: Machine, seed: u64, data: Data) -> Result<Record> {
    Record::new(Some(typed), machine, this_build(), seed, data).as_stored()
}

/// A folder that can take these files.
pub fn folder(
    path: &Path,
    names: impl IntoIterator<Item = &'static str>,
    held: Option<Turn>,
) -> Result<Folder> {
    Folder::prepare(path, &Vec::from_iter(names), &KNOWN, held)
}

pub struct Output {
    pub folder: Option<Folder>,
    pub form: Form,
}

impl Output {
    /// For a run that is yet to be taken.
    pub fn new(out: Option<&Path>, sheets: &[Sheet], form: Form) -> Result<Self> {
        let names = [RECORD].into_iter().chain(sheets.iter().map(|sheet| sheet.name)).chain([MARKDOWN, PAGE]);
        Ok(Self { folder: out.map(|out| folder(out, names, None)).transpose()?, form })
    }

    /// As [`Self::publish`], for a run that the `typed` command has just taken.
    pub fn publish_new(self, typed: String, machine: Machine, seed: u64, data: Data) -> Result<String> {
        let record = new_record(typed, machine, seed, data)?;
        self.publish(&record, &*findings(&record))
    }

    /// Gives the warnings, writes the run's folder if there is one, and returns what to print.
    pub fn publish(self, record: &Record, report: &dyn Report) -> Result<String> {
        let about = report.about();
        about.warnings.iter().for_each(|warning| warn(warning));
        let text =
            if self.form.json { vtable_report::json(report, &about) } else { report.text(self.form.claims) };
        let Some(folder) = self.folder else { return Ok(text) };
        let worth_keeping = |path: &Path| match Record::open(path) {
            Ok(earlier) => (!record.supersedes(&earlier)).then(|| earlier.data.to_string()),
            Err(_) => Some("a run that this version can't open".into()),
        };
        let written = vtable_report::files(report, &about).and_then(|mut files| {
            files.push(File::new(RECORD, serde_json::to_string(record)? + "\n"));
            folder.replace(files, worth_keeping)
        });
        // The figures have taken long to get, and this is their last way out.
        written.inspect_err(|_| vtable_system::tell(&text))?.iter().for_each(|warning| warn(warning));
        let [markdown, page] = [MARKDOWN, PAGE].map(|name| folder.path(name));
        let path = format!("Report: {} and {}", page.display(), markdown.display());
        Ok(match report.ends_with_its_answer() {
            _ if self.form.json => text,
            true => format!("{path}\n\n{text}"),
            false => format!("{text}\n\n{path}"),
        })
    }
}
