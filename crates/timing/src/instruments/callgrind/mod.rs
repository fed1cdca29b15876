//! Counts under callgrind, the tool of valgrind that runs a program on a simulated processor.
//!
//! It counts instructions, and either the misses in a small simulated cache or the indirect branches. Unlike the
//! hardware's counters, it works in any virtual machine, and gives the same answer everywhere.
//!
//! Only one call at a time is wanted, without the set-up around it. So the native harness calls the empty function
//! `vb_counted_from` just before each *counted call*, and `vb_counted_to` just after. Callgrind is told to zero its
//! counts on entering the first, and to write them to a file, a *dump*, on entering the second. The dumps are numbered
//! from 1, in the order of the calls.

mod counts;
pub mod format;
mod timeout;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;
use vtable_system::scratch;

use super::symbols;
use crate::data::{PassCounts, SIMULATED_L1_BYTES, SIMULATED_LAST_CACHE_BYTES, SimulatedCounts};

pub use timeout::{VALGRIND_TIMEOUT, ValgrindTimedOut};

/// The options that give a dump which [`mod@format`] can read, with a line for each instruction and counts of branches.
pub const PER_INSTRUCTION_OPTIONS: [&str; 2] = ["--dump-instr=yes", "--branch-sim=yes"];

/// Returns a command that starts callgrind, ignoring the user's own valgrind options. `purpose` is for the error if
/// valgrind is missing, and completes "install it to ...".
pub fn command(purpose: &str) -> Result<Command> {
    let valgrind = which::which("valgrind").ok().with_context(|| {
        format!("valgrind isn't installed: install it (`apt install valgrind`) to {purpose}")
    })?;
    let mut command = Command::new(valgrind);
    command.args(["--tool=callgrind", "--command-line-only=yes", "--vgdb=no"]);
    if env::var_os("TMPDIR").is_some() {
        // Valgrind keeps files of its own there. A process that it follows may change its working directory, so the
        // path must be absolute.
        command.env("TMPDIR", scratch::root()?);
    }
    Ok(command)
}

/// Returns an option that names a file in `folder`.
///
/// Valgrind expands patterns such as `%p` in a file's name. They are left to work in `name`, and escaped in `folder`.
pub fn file_option(option: &str, folder: &Path, name: &str) -> String {
    format!("--{option}={}/{name}", folder.display().to_string().replace('%', "%%"))
}

/// Returns a path from which valgrind can run this program.
///
/// Valgrind reads a program's symbols by its name. If the running program's file has been deleted or replaced, it is
/// therefore copied into `folder`.
fn path_of_this_program(folder: &Path) -> io::Result<PathBuf> {
    let running = vtable_system::this_program()?;
    let by_name = env::current_exe()?;
    let device_and_inode = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if device_and_inode(&by_name) == device_and_inode(&running) {
        return Ok(by_name);
    }

    let copy = folder.join("program");
    fs::copy(running, &copy)?;
    Ok(copy)
}

/// A run of a program under callgrind. It owns the folder that receives a dump for each counted call.
///
/// Each constructor also returns the command. The caller adds the program's arguments, runs it, and then reads the
/// dumps.
pub struct Callgrind {
    dump_folder: TempDir,
}

impl Callgrind {
    /// Prepares to run this very program with simulated caches.
    pub fn simulating_caches() -> Result<(Self, Command)> {
        let (callgrind, mut command) = Self::prepare("simulate the cache")?;
        let program = path_of_this_program(callgrind.dump_folder.path())
            .map_err(|error| scratch::blame_full_disk(error.into()))?;

        // Each cache is given as its size, its associativity and the size of a line.
        command.args(["--cache-sim=yes", "--I1=32768,8,64"]);
        command.arg(format!("--D1={SIMULATED_L1_BYTES},8,64"));
        command.arg(format!("--LL={SIMULATED_LAST_CACHE_BYTES},16,64"));
        command.arg(program);
        Ok((callgrind, command))
    }

    /// Prepares to run a rival's executable, and to count the instructions and indirect branches of its passes.
    pub fn counting_branches(program: &Path) -> Result<(Self, Command)> {
        let (callgrind, mut command) = Self::prepare("count a long pass")?;
        command.args(PER_INSTRUCTION_OPTIONS).arg("--collect-jumps=yes").arg(program);
        Ok((callgrind, command))
    }

    fn prepare(purpose: &str) -> Result<(Self, Command)> {
        let mut command = command(purpose)?;
        let dump_folder = scratch::folder()?;
        command.args(["--quiet", "--zero-before=vb_counted_from", "--dump-before=vb_counted_to"]);
        // By default callgrind charges a PLT stub to its caller, and that part of the counts is never zeroed.
        command.arg("--skip-plt=no");
        command.arg(file_option("callgrind-out-file", dump_folder.path(), "dump"));
        Ok((Self { dump_folder }, command))
    }

    /// Returns the counts for one call in each counted batch, given the number of calls in each.
    pub fn read_simulated_counts(&self, calls_by_batch: &[u64]) -> Result<Vec<SimulatedCounts>> {
        let batches = calls_by_batch.iter().enumerate();
        batches.map(|(index, &calls)| self.read_dump(index, |dump| counts::per_call(dump, calls))).collect()
    }

    /// Returns the counts of the counted pass with this index. `program` is the file with the rival's own functions.
    pub fn read_pass_counts(&self, index: usize, program: &Path) -> Result<PassCounts> {
        let file_name = program.file_name().unwrap_or_default();
        let is_rivals_file = |object: &str| Path::new(object).ends_with(file_name);
        self.read_dump(index, |dump| counts::of_pass(dump, is_rivals_file))
    }

    /// Returns what `parse` finds in the dump of one counted call. The first call has the index 0.
    fn read_dump<T>(&self, index: usize, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let path = self.dump_folder.path().join(format!("dump.{}", index + 1));
        if let Ok(dump) = fs::read(path)
            && let Some(counts) = parse(&String::from_utf8_lossy(&dump))
        {
            return Ok(counts);
        }

        // Without symbols, callgrind can't find the two functions that mark a counted call.
        let cause = if symbols::is_stripped() {
            "callgrind counted nothing, since vtable-bench is stripped: build it without `strip`"
        } else {
            "valgrind ran, but left no counts that can be read: try a newer valgrind"
        };
        Err(scratch::blame_full_disk(anyhow!(cause)))
    }
}
