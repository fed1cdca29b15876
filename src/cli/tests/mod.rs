//! Tests that take a whole record through judging and showing, as `report` and `compare` do.
//!
//! They are here because only `cli` knows the reports of all the commands. They measure nothing: each starts from a
//! stored or a synthetic record, changes it, and checks what is drawn. This file holds what they share.

mod damaged_records;
mod main_job_report;
mod untrusted_text;

use serde_json::Value;
use vtable_compare::show::SideBySide;
use vtable_race::data::SourceRace;
use vtable_report::OutputFile;
use vtable_timing::testing::FakeRun;

use super::output::judge_record;
use crate::record::{Record, RecordData};
use crate::testing::{SyntheticRun, record_of, run_with_equal_times};

/// The path under which [`draw`] returns the text for the terminal, as if that were a file.
const TERMINAL: &str = "terminal";

/// A stored record of `weigh` or `profile`, which examine a user's own program.
struct ProgramRecord {
    text: &'static str,
    /// The JSON pointer (RFC 6901) to the command's own data within the record.
    data_pointer: &'static str,
}

impl ProgramRecord {
    fn to_json(&self) -> Value {
        serde_json::from_str(self.text).unwrap()
    }
}

const PROGRAM_RECORDS: [ProgramRecord; 5] = [
    ProgramRecord {
        text: include_str!("../../../tests/records/accounted.json"),
        data_pointer: "/data/weigh",
    },
    ProgramRecord {
        text: include_str!("../../../tests/records/grouped.json"),
        data_pointer: "/data/samples",
    },
    ProgramRecord { text: include_str!("../../../tests/records/weighed.json"), data_pointer: "/data/weigh" },
    ProgramRecord {
        text: include_str!("../../../tests/records/format-4-profile.json"),
        data_pointer: "/profile",
    },
    ProgramRecord {
        text: include_str!("../../../tests/records/sampled.json"),
        data_pointer: "/data/samples",
    },
];

fn main_job_record(run: &SyntheticRun) -> Record {
    record_of(run, |data| RecordData::Run(data.into()))
}

fn race_record(race: &FakeRun<SourceRace>) -> Record {
    record_of(race, RecordData::Race).as_stored().unwrap()
}

/// Returns a race of two rivals at two sizes. The first wins at one size, and the second at the other.
fn race_of_two(names: [&str; 2]) -> FakeRun<SourceRace> {
    vtable_race::testing::race(&names, &[(1, &[5.0, 6.0]), (2, &[6.0, 5.0])])
}

/// Opens `json` as `report` would open a file that held it.
fn open_record(json: &Value) -> anyhow::Result<Record> {
    Record::parse(json.to_string().as_bytes())
}

/// Returns every file that `report` writes for `record`, and that `compare` writes for it and a main job. What the two
/// commands print is the file [`TERMINAL`].
///
/// It also checks that each plot is well-formed XML, and has no coordinate that isn't a number.
fn draw(record: &Record) -> Vec<OutputFile> {
    let report = judge_record(record);
    let other_run = run_with_equal_times();
    let other_report = other_run.report();
    let comparison = SideBySide::new([&*report, &other_report]);

    let mut files = vtable_report::render_files(&*report, &report.describe_run()).unwrap();
    files.extend(comparison.files().unwrap());
    let with_claims = true;
    files.push(OutputFile::new(TERMINAL, report.text(with_claims) + &comparison.text()));

    for plot in files.iter().filter(|file| file.path.ends_with(".svg")) {
        roxmltree::Document::parse(&plot.content).expect(&plot.path);
        assert!(!plot.content.contains("NaN"), "{}", plot.path);
    }
    files
}

/// Returns the content of the file at `path`, if that is among `files`.
fn content_of<'a>(files: &'a [OutputFile], path: &str) -> Option<&'a str> {
    files.iter().find(|file| file.path == path).map(|file| file.content.as_str())
}

/// Calls `visit` with the key and the value of everything within `json`, parents first. The key of an array's element
/// is empty.
fn visit_fields(json: &mut Value, visit: &mut impl FnMut(&str, &mut Value)) {
    let children: Vec<_> = match json {
        Value::Object(fields) => fields.iter_mut().map(|(key, value)| (key.as_str(), value)).collect(),
        Value::Array(elements) => elements.iter_mut().map(|element| ("", element)).collect(),
        _ => Vec::new(),
    };
    for (key, child) in children {
        visit(key, child);
        visit_fields(child, visit);
    }
}
