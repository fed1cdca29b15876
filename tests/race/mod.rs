//! `race`, on real compilers. An emulated machine's would build for the wrong processor.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod alone;
mod bad_input;
mod builds;
mod commands;
mod counts;
mod revisions;
mod sealed;
mod supervision;
mod work;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::tools::real_path;
use crate::common::{Outcome, Row, contents, program, rows};
use tempfile::{TempDir, tempdir};

/// A user's folder, with the examples of the docs in it, and the `cases` that are easy to get wrong.
struct Desk {
    folder: TempDir,
    temporary: TempDir,
    /// A folder outside the project, in which its commands may write. They know it as `$NOTES`.
    notes: TempDir,
}

impl Desk {
    fn new() -> Self {
        let desk =
            Self { folder: tempdir().unwrap(), temporary: tempdir().unwrap(), notes: tempdir().unwrap() };
        for name in ["boxed.rs", "enum.rs", "shapes.cpp"] {
            let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/example").join(name);
            fs::copy(example, desk.path(name)).unwrap();
        }
        for (name, text) in contents(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rivals/cases")) {
            desk.write(&format!("cases/{name}"), &text);
        }
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn note(&self, name: &str) -> String {
        fs::read_to_string(self.notes.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// A C rival that sums its items, after `statement`.
    fn write_sum(&self, name: &str, statement: &str) {
        let source = format!(
            "#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n\
             static uint64_t count, first;\n\
             void *race_setup(uint64_t size, uint64_t seed) {{\n\
                 uint64_t *items = malloc(8 * (count = size));\n\
                 for (first = seed; size--;) items[size] = seed + size;\n\
                 return items;\n\
             }}\n\
             uint64_t race_run(void *items) {{\n\
                 uint64_t sum = 0;\n\
                 {statement};\n\
                 for (uint64_t index = 0; index < count; index++) sum += ((uint64_t *)items)[index];\n\
                 return sum;\n\
             }}\n"
        );
        self.write(name, &source);
    }

    /// `arguments` are split as a shell would.
    fn race(&self, arguments: &str) -> Command {
        let mut command = program(&self.folder, "race");
        command.args(shlex::split(arguments).unwrap()).env("TMPDIR", self.temporary.path());
        command.env("NOTES", self.notes.path());
        command
    }

    /// From the run in `out`.
    fn figure(&self, scenario: &str, rival: &str, metric: &str) -> f64 {
        let is_wanted = |row: &Row| {
            [&row["scenario"], &row["mechanism"], &row["metric"]] == [scenario, rival, metric]
                && row["source"] != "perf"
        };
        let found = rows(self.path("out/measurements.csv")).into_iter().find(is_wanted);
        found.unwrap_or_else(|| panic!("{rival} has no {metric}"))["value"].parse().unwrap()
    }

    /// The first size's part of its record.
    fn heat(&self) -> serde_json::Value {
        let mut record: serde_json::Value = serde_json::from_str(&self.read("out/results.json")).unwrap();
        record["data"]["race"]["heats"][0].take()
    }

    /// A `PATH` with only these tools.
    fn only(&self, tools: &[&str]) -> PathBuf {
        fs::create_dir(self.path("bin")).unwrap();
        for tool in tools {
            std::os::unix::fs::symlink(real_path(tool), self.path("bin").join(tool)).unwrap();
        }
        self.path("bin")
    }

    /// Runs `line` here, and returns what it printed.
    fn shell(&self, line: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", line]).current_dir(&self.folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
        shell.env("NOTES", self.notes.path());
        let who = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
        shell.envs(who.map(|variable| (variable, "ann"))).succeeds()
    }

    fn assert_tidy(&self) {
        assert_eq!(fs::read_dir(&self.temporary).unwrap().count(), 0, "a temporary file is left");
        assert_eq!(self.processes_with_a_rival(), 0, "a process is left");
        let is_ours = |process: &fs::DirEntry| {
            let variables = fs::read_to_string(process.path().join("environ")).unwrap_or_default();
            variables.contains(&format!("VTABLE_BENCH_DIR={}\0", self.folder.path().display()))
        };
        assert_eq!(fs::read_dir("/proc").unwrap().flatten().filter(is_ours).count(), 0, "a command is left");
    }

    fn processes_with_a_rival(&self) -> usize {
        let has_rival = |process: &Path| {
            let maps = fs::read_to_string(process.join("maps")).unwrap_or_default();
            maps.contains(self.temporary.path().to_str().unwrap()) && maps.contains("/link-")
        };
        fs::read_dir("/proc").unwrap().flatten().filter(|process| has_rival(&process.path())).count()
    }
}
