//! Has callgrind follow a command and all that it starts, and gathers the dumps that each process leaves.
//!
//! Callgrind is made for one process that exits normally. A forked child starts with a copy of its parent's counts,
//! which would then count twice, and `exec` throws its counts away. So callgrind is told to dump, which also sets the
//! counts to zero, just before each function that forks or executes. What still goes wrong is reported as a gap.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use tempfile::TempDir;
use vtable_system::supervisor::foreground::Watcher;
use vtable_system::{print_to_stderr, scratch};
use vtable_timing::instruments::callgrind::format::CallgrindDump;
use vtable_timing::instruments::callgrind::{self, PER_INSTRUCTION_OPTIONS, VALGRIND_TIMEOUT, file_option};

use crate::data::counts::CountingGap;

/// What valgrind is needed for, as the error says if it is missing.
const PURPOSE: &str = "count a program's calls";
/// The time between two searches for new dumps.
const POLL_INTERVAL: Duration = Duration::from_millis(30);
const OPTIONS: [&str; 6] = [
    "--trace-children=yes",
    "--collect-jumps=yes",
    // Otherwise the jump in a PLT stub is booked on the instruction that calls the stub.
    "--skip-plt=no",
    "--separate-recs=1",
    "--demangle=no",
    "--show-below-main=yes",
];
/// The functions that fork or execute, before each of which callgrind dumps its counts.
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
/// Phrases in valgrind's log, each with the gap that it reveals.
const COMPLAINTS: [(&str, CountingGap); 6] = [
    ("unhandled instruction", CountingGap::UnknownInstruction),
    ("debuginfo reader", CountingGap::UnreadableDebugInformation),
    ("number of threads is too low", CountingGap::TooManyThreads),
    ("setuid/setgid", CountingGap::PrivilegedProgram),
    ("host stacktrace", CountingGap::ValgrindFailed),
    ("out of memory", CountingGap::ValgrindFailed),
];
/// Callgrind logs this as it starts a program. The log of a process that has only been forked lacks it.
const STARTUP_MESSAGE: &str = "For interactive control";

/// A run of a command under callgrind.
pub struct CallCounter {
    /// The folder where each process leaves `PID.log`, a `PID.dump.N` for each dump on the way, and `PID.dump` at its
    /// end.
    folder: TempDir,
    /// The dumps on the way that have been moved to names of their own.
    saved_dumps: Vec<DumpFile>,
}

#[derive(Clone)]
struct DumpFile {
    process_id: String,
    path: PathBuf,
}

impl CallCounter {
    /// Checks that valgrind works, and that there is room for its dumps.
    pub fn prepare() -> Result<Self> {
        let mut command = callgrind::command(PURPOSE)?;
        scratch::check_room()?;
        // The user's command may take any time, so a valgrind that hangs must be found out beforehand.
        VALGRIND_TIMEOUT.run(command.arg("--version"), &[])?;
        Ok(Self { folder: scratch::folder()?, saved_dumps: Vec::new() })
    }

    /// Returns valgrind's command line, to which the user's is to be appended.
    pub(super) fn command(&self) -> Result<Command> {
        let mut command = callgrind::command(PURPOSE)?;
        command.args(PER_INSTRUCTION_OPTIONS);
        command.args(OPTIONS);
        command.args(DUMP_BEFORE.map(|function| format!("--dump-before={function}")));
        command.arg(file_option("callgrind-out-file", self.folder.path(), "%p.dump"));
        command.arg(file_option("log-file", self.folder.path(), "%p.log"));
        Ok(command)
    }

    fn file_names(&self) -> Vec<String> {
        let Ok(entries) = fs::read_dir(self.folder.path()) else { return Vec::new() };
        entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// Moves each new `PID.dump.N` to a name of its own.
    ///
    /// After `exec`, a process numbers its dumps from 1 again, and would write over the earlier ones. Polling is quick
    /// enough, because valgrind takes many times longer than [`POLL_INTERVAL`] to start the new program.
    fn save_new_dumps(&mut self) {
        for name in self.file_names() {
            let Some((process_id, _number)) = name.split_once(".dump.") else { continue };
            let path = self.folder.path().join(self.saved_dumps.len().to_string());
            if fs::rename(self.folder.path().join(&name), &path).is_ok() {
                self.saved_dumps.push(DumpFile { process_id: process_id.into(), path });
            }
        }
    }

    /// Passes each dump that can be trusted to `add`, and returns what those dumps lack.
    pub(super) fn read_dumps(&mut self, mut add: impl FnMut(&CallgrindDump)) -> Vec<CountingGap> {
        self.save_new_dumps();
        let mut dump_files = self.saved_dumps.clone();
        let mut gaps = BTreeSet::new();

        let mut only_forked = BTreeSet::new();
        for name in self.file_names() {
            let Some(process_id) = name.strip_suffix(".log") else { continue };
            let log = read_text(&self.folder.path().join(&name));
            let messages = after_command_line(&log);
            for (phrase, gap) in COMPLAINTS {
                if messages.contains(phrase) {
                    gaps.insert(gap);
                }
            }
            if !messages.contains(STARTUP_MESSAGE) {
                only_forked.insert(process_id.to_string());
            }
            let final_dump = self.folder.path().join(format!("{process_id}.dump"));
            dump_files.push(DumpFile { process_id: process_id.into(), path: final_dump });
        }

        let mut unfinished = BTreeSet::new();
        let mut with_inherited_counts = BTreeSet::new();
        for DumpFile { process_id, path } in &dump_files {
            let text = read_text(path);
            let Some(dump) = CallgrindDump::parse(&text) else {
                unfinished.insert(process_id);
                continue;
            };
            // A child's dump goes back to the start of the program only if its parent didn't dump before the fork.
            if dump.is_from_start && only_forked.contains(process_id) {
                with_inherited_counts.insert(process_id);
            } else {
                add(&dump);
            }
        }

        if !unfinished.is_empty() {
            gaps.insert(CountingGap::Unfinished(unfinished.len() as u64));
        }
        if !with_inherited_counts.is_empty() {
            gaps.insert(CountingGap::Inheriting(with_inherited_counts.len() as u64));
        }
        gaps.into_iter().collect()
    }

    /// Leaves the folder for the processes that are still running. Without it, valgrind can start nothing more for
    /// them.
    pub(super) fn keep_folder(self) {
        let folder = self.folder.keep();
        print_to_stderr(&format!(
            "Processes are still running under valgrind, and will write to {}. Delete that folder once they have \
             ended.",
            folder.display()
        ));
    }
}

impl Watcher for CallCounter {
    fn poll(&mut self) {
        self.save_new_dumps();
        thread::sleep(POLL_INTERVAL);
    }
}

/// Skips the start of a log. That quotes the command's arguments, which could pass for any message.
fn after_command_line(log: &str) -> &str {
    log.rsplit_once("== Parent PID: ").map_or(log, |(_, messages)| messages)
}

/// Reads a file that may not be valid UTF-8. The text is empty if there is no such file.
fn read_text(path: &Path) -> String {
    let bytes = fs::read(path).unwrap_or_default();
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}
