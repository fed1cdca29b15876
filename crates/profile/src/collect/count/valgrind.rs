//! Has callgrind follow a command and all that it starts, and collects what each process leaves.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use crate::data::counts::Gap;
use vtable_system::supervisor::foreground::Watcher;
use vtable_system::{scratch, tell};
use vtable_timing::instruments::callgrind::format::Dump;
use vtable_timing::instruments::callgrind::{self, BY_INSTRUCTION, LEASH, file_option};

const PURPOSE: &str = "count a program's calls";
const BETWEEN_CHECKS: Duration = Duration::from_millis(30);
const OPTIONS: [&str; 6] = [
    "--trace-children=yes",
    "--collect-jumps=yes",
    // Otherwise a PLT's jump is booked on the instruction that calls it.
    "--skip-plt=no",
    "--separate-recs=1",
    "--demangle=no",
    "--show-below-main=yes",
];
/// A dump sets the counts to zero. So a child inherits none, and `exec`, which dumps nothing, loses none.
const DUMP_BEFORE: [&str; 11] = [
    "fork",
    "_Fork",
    "vfork",
    "posix_spawn",
    "posix_spawn@*",
    "posix_spawnp",
    "posix_spawnp@*",
    "pidfd_spawn*",
    "execve",
    "execveat",
    "fexecve",
];
/// What valgrind's log says of each.
const COMPLAINTS: [(&str, Gap); 6] = [
    ("unhandled instruction", Gap::UnknownInstruction),
    ("debuginfo reader", Gap::UnreadableDebugInformation),
    ("number of threads is too low", Gap::TooManyThreads),
    ("setuid/setgid", Gap::PrivilegedProgram),
    ("host stacktrace", Gap::ValgrindFailed),
    ("out of memory", Gap::ValgrindFailed),
];
/// The log of a process that has only forked lacks this.
const GREETING: &str = "For interactive control";

pub struct Valgrind {
    /// A process leaves `PID.log`, `PID.dump.N` for each part, and `PID.dump` at its end.
    folder: TempDir,
    /// Each with its process.
    parts: Vec<(String, PathBuf)>,
}

impl Valgrind {
    pub fn prepare() -> Result<Self> {
        let mut command = callgrind::command(PURPOSE)?;
        scratch::check_room()?;
        // The user's command may take any time, so a valgrind that hangs must be found out before.
        LEASH.run(command.arg("--version"), &[])?;
        Ok(Self { folder: scratch::folder()?, parts: Vec::new() })
    }

    pub fn command(&self) -> Result<Command> {
        let (mut command, folder) = (callgrind::command(PURPOSE)?, self.folder.path());
        command
            .args(BY_INSTRUCTION)
            .args(OPTIONS)
            .args(DUMP_BEFORE.map(|name| format!("--dump-before={name}")));
        command.args([
            file_option("callgrind-out-file", folder, "%p.dump"),
            file_option("log-file", folder, "%p.log"),
        ]);
        Ok(command)
    }

    fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path()).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// After `exec`, a process numbers its parts from 1 again, and would write over the earlier ones. Valgrind
    /// takes many times longer to start than the pause between calls of this.
    fn set_parts_aside(&mut self) {
        for name in self.files() {
            let Some((process, _)) = name.split_once(".dump.") else { continue };
            let aside = self.folder.path().join(self.parts.len().to_string());
            if fs::rename(self.folder.path().join(&name), &aside).is_ok() {
                self.parts.push((process.into(), aside));
            }
        }
    }

    /// Gives `add` each dump that counts, and returns what they lack.
    pub fn read(&mut self, mut add: impl FnMut(&Dump)) -> Vec<Gap> {
        self.set_parts_aside();
        let (mut gaps, mut forks, mut dumps) = (BTreeSet::new(), BTreeSet::new(), self.parts.clone());
        for name in self.files() {
            let Some(process) = name.strip_suffix(".log") else { continue };
            let log = text(&self.folder.path().join(&name));
            // It opens with the arguments, which could pass for anything.
            let said = log.rsplit_once("== Parent PID: ").map_or(&log[..], |(_, said)| said);
            gaps.extend(COMPLAINTS.iter().filter(|(sign, _)| said.contains(sign)).map(|(_, gap)| *gap));
            forks.extend((!said.contains(GREETING)).then(|| process.to_string()));
            dumps.push((process.into(), self.folder.path().join(format!("{process}.dump"))));
        }
        let (mut unfinished, mut inheriting) = (BTreeSet::new(), BTreeSet::new());
        for (process, path) in &dumps {
            match Dump::parse(&text(path)) {
                None => _ = unfinished.insert(process),
                Some(dump) if dump.is_from_start && forks.contains(process) => _ = inheriting.insert(process),
                Some(dump) => add(&dump),
            }
        }
        let counted = [(unfinished, Gap::Unfinished as fn(_) -> _), (inheriting, Gap::Inheriting)];
        gaps.extend(
            counted.iter().filter(|(some, _)| !some.is_empty()).map(|(some, gap)| gap(some.len() as u64)),
        );
        gaps.into_iter().collect()
    }

    /// For processes that are still running, since valgrind can start nothing more for them without it.
    pub fn leave_folder(self) {
        let folder = self.folder.keep();
        tell(&format!("Processes are still running under valgrind, and will write to {}.", folder.display()));
    }
}

impl Watcher for Valgrind {
    fn pause(&mut self) {
        self.set_parts_aside();
        thread::sleep(BETWEEN_CHECKS);
    }
}

/// Empty if there is no such file.
fn text(path: &Path) -> String {
    String::from_utf8(fs::read(path).unwrap_or_default())
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}
