//! Helpers that run the real `vtable-bench` executable, as a user would, and read the files that it writes.
//!
//! A typical test makes a temporary folder, starts the executable in it with [`program`], and checks how that ended
//! with a method of [`RunAndCheck`]. It then checks the printed text with [`assert_says`], or the files with
//! [`contents`], [`csv_rows`] and [`claim_result`].
#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    allow(dead_code, unused_imports, reason = "fewer tests run there")
)]

#[cfg(target_os = "linux")]
pub mod processes;
pub mod skip;
#[cfg(target_os = "linux")]
pub mod surroundings;
pub mod tools;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use serde_json::Value;
use tempfile::{TempDir, tempdir};
pub use tools::is_installed;

/// The folder of the committed full run that the README quotes. It holds the record and every file drawn from it.
pub const REFERENCE_RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/reports/reference");

/// The folder of the C, C++ and Rust programs that the tests compile, and then profile or weigh.
pub const TEST_PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

/// The environment variable that shortens a run. The program then times only the fewest processes and link orders
/// that give a confidence interval, and doesn't wait for a free core.
pub const HURRY_VARIABLE: &str = "VTABLE_BENCH_HURRY";

/// Returns the path of a stored record in `tests/records`, such as `format-1.json` or the folder `format-4/race`.
pub fn record_path(name: &str) -> String {
    format!("{}/tests/records/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Returns a command that runs `vtable-bench` in `folder`, with [`HURRY_VARIABLE`] set.
///
/// `arguments` is split at white space, with no quoting. Add an argument that may hold a space with [`Command::arg`].
pub fn program(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = unhurried_program(folder, arguments);
    command.env(HURRY_VARIABLE, "1");
    command
}

/// Returns a command like that of [`program`], but which times for as long as it would for a user.
pub fn unhurried_program(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_vtable-bench"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// Ways to run a command to its end, and to assert how it ended.
///
/// The text that these return has passed through [`collapse_white_space`].
pub trait RunAndCheck {
    /// Asserts that the command exits with status 0, and returns its standard output.
    fn succeeds(&mut self) -> String;
    /// Asserts that the command exits with status 0 and prints one JSON document, and returns that.
    fn json(&mut self) -> Value;
    /// Asserts that the command exits with `status` and has no standard output, and returns its standard error.
    ///
    /// `vtable-bench` exits with 2 for a wrong command line, and with 1 for any other error.
    fn fails(&mut self, status: i32) -> String;
}

impl RunAndCheck for Command {
    fn succeeds(&mut self) -> String {
        run_expecting(self, 0).stdout
    }

    fn json(&mut self) -> Value {
        serde_json::from_str(&self.succeeds()).unwrap()
    }

    fn fails(&mut self, status: i32) -> String {
        let printed = run_expecting(self, status);
        assert_eq!(printed.stdout, "");
        printed.stderr
    }
}

struct PrintedText {
    stdout: String,
    stderr: String,
}

/// Runs a command to its end, and asserts that it exits with `status`.
fn run_expecting(command: &mut Command, status: i32) -> PrintedText {
    let output = command.output().unwrap();
    let stdout = collapse_white_space(&String::from_utf8(output.stdout).unwrap());
    let stderr = collapse_white_space(&String::from_utf8(output.stderr).unwrap());
    assert_eq!(output.status.code(), Some(status), "{:?}: {stderr}", command.get_args());
    PrintedText { stdout, stderr }
}

/// Runs a command to its end, and returns its standard error exactly as it was printed, whatever the exit status.
pub fn stderr_of(command: &mut Command) -> String {
    String::from_utf8(command.output().unwrap().stderr).unwrap()
}

/// Replaces each run of white space with one space, and trims the ends. A phrase can then be found wherever the
/// program wrapped its lines, and a table's row can be written as its cells with a space between them.
pub fn collapse_white_space(text: &str) -> String {
    text.split_whitespace().join(" ")
}

/// Asserts that `text` contains every one of `phrases`, in any order.
#[track_caller]
pub fn assert_says(text: impl AsRef<str>, phrases: &[&str]) {
    let text = text.as_ref();
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` isn't in: {text}");
    }
}

/// Asserts that none of `files`, as [`contents`] returns them, contains any of `secrets`.
#[track_caller]
pub fn assert_no_file_contains(files: &BTreeMap<String, String>, secrets: &[&str]) {
    for (name, text) in files {
        for secret in secrets {
            assert!(!text.contains(secret), "{name} has {secret:?}");
        }
    }
}

/// One row of a CSV file, as a map from each column's heading to its cell.
pub type CsvRow = HashMap<String, String>;

pub fn csv_rows(path: impl AsRef<Path>) -> Vec<CsvRow> {
    let reader = csv::Reader::from_path(path).unwrap();
    reader.into_deserialize().map(Result::unwrap).collect()
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

/// Returns `VERDICT: EVIDENCE` for the claim with this id, from the `claims.csv` of the run in `folder`.
pub fn claim_result(folder: impl AsRef<Path>, id: &str) -> String {
    let claims = csv_rows(folder.as_ref().join("claims.csv"));
    let claim = claims.iter().find(|row| row["claim"] == id).unwrap();
    format!("{}: {}", claim["verdict"], claim["evidence"])
}

/// Reads every file in `folder` and below it. Returns a map from each relative path, such as `plots/map.svg`, to the
/// file's text. Tests compare two such maps with `assert!`, since `assert_eq!` would print megabytes on a failure.
pub fn contents(folder: impl AsRef<Path>) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            for (path_below, text) in contents(entry.path()) {
                files.insert(format!("{name}/{path_below}"), text);
            }
        } else {
            files.insert(name, fs::read_to_string(entry.path()).unwrap());
        }
    }
    files
}

/// Returns a temporary folder that holds a copy of each source file in [`TEST_PROGRAMS`].
pub fn copy_program_sources() -> TempDir {
    let folder = tempdir().unwrap();
    for (name, source) in contents(TEST_PROGRAMS) {
        fs::write(folder.path().join(name), source).unwrap();
    }
    folder
}

/// Runs a compiler's command line, such as `cc -O2 family.c`, in `folder`, with `-o OUTPUT` added.
pub fn compile(folder: impl AsRef<Path>, output: &str, command_line: &str) {
    let (compiler, arguments) = command_line.split_once(' ').unwrap();
    Command::new(compiler).current_dir(folder).args(arguments.split(' ')).args(["-o", output]).succeeds();
}

/// Copies the test programs' sources to a temporary folder, and builds some of them there, in order.
///
/// Each pair in `programs` is the name of the file to make, and the compiler's command line.
pub fn build_programs(programs: &[(&str, &str)]) -> TempDir {
    let folder = copy_program_sources();
    for (output, command_line) in programs {
        compile(&folder, output, command_line);
    }
    folder
}
