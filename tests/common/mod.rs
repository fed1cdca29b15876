//! Runs the real program, as a user would.
#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    allow(dead_code, unused_imports, reason = "fewer tests run there")
)]

pub mod skip;
#[cfg(target_os = "linux")]
pub mod surroundings;
pub mod tools;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::{TempDir, tempdir};
pub use tools::is_installed;

pub const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/reports/reference");

pub const HURRY: &str = "VTABLE_BENCH_HURRY";
pub const RECORDS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/records");

/// The program, started in `folder` with the words of `arguments`, and timing no more than a figure takes.
pub fn program(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = unhurried(folder, arguments);
    command.env(HURRY, "1");
    command
}

/// The same, with the effort that users get.
pub fn unhurried(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_vtable-bench"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

pub trait Outcome {
    /// What it prints, with each run of white space as one space.
    fn succeeds(&mut self) -> String;
    /// What it prints, which must be one JSON document.
    fn json(&mut self) -> serde_json::Value;
    /// Its error, with its white space likewise.
    fn fails(&mut self, status: i32) -> String;
}

impl Outcome for Command {
    fn succeeds(&mut self) -> String {
        finish(self, 0).0
    }

    fn json(&mut self) -> serde_json::Value {
        serde_json::from_str(&self.succeeds()).unwrap()
    }

    fn fails(&mut self, status: i32) -> String {
        let (printed, complaint) = finish(self, status);
        assert_eq!(printed, "");
        complaint
    }
}

fn finish(command: &mut Command, status: i32) -> (String, String) {
    let output = command.output().unwrap();
    let [printed, complaint] = [output.stdout, output.stderr]
        .map(|bytes| String::from_utf8(bytes).unwrap().split_whitespace().collect::<Vec<_>>().join(" "));
    assert_eq!(output.status.code(), Some(status), "{:?}: {complaint}", command.get_args());
    (printed, complaint)
}

pub fn assert_says(text: impl AsRef<str>, phrases: &[&str]) {
    let text = text.as_ref();
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "`{phrase}` isn't in: {text}"));
}

/// Whether it passes depends on the machine, so stored runs show what follows from that.
pub const SELF_CHECK: [&str; 3] =
    ["a loop's identical twin took", "5% more work took", "25 cycles were timed as"];

pub type Row = HashMap<String, String>;

pub fn rows(path: impl AsRef<Path>) -> Vec<Row> {
    csv::Reader::from_path(path).unwrap().into_deserialize().map(Result::unwrap).collect()
}

/// The verdict and the evidence of a claim, in the run at `folder`.
pub fn claim(folder: impl AsRef<Path>, id: &str) -> String {
    let row = rows(folder.as_ref().join("claims.csv")).into_iter().find(|row| row["claim"] == id).unwrap();
    format!("{}: {}", row["verdict"], row["evidence"])
}

/// Every file in a folder and below it.
pub fn contents(folder: impl AsRef<Path>) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            files.extend(
                contents(entry.path()).into_iter().map(|(below, text)| (format!("{name}/{below}"), text)),
            );
        } else {
            files.insert(name, fs::read_to_string(entry.path()).unwrap());
        }
    }
    files
}

/// A folder with each program built in it, from a name and a command.
pub fn built(programs: &[(&str, &str)]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, source) in contents(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs")) {
        fs::write(folder.path().join(name), source).unwrap();
    }
    for (name, command) in programs {
        let (compiler, flags) = command.split_once(' ').unwrap();
        Command::new(compiler).current_dir(&folder).args(flags.split(' ')).args(["-o", name]).succeeds();
    }
    folder
}
