//! Counts under callgrind: instructions, and either misses in a small simulated cache or indirect branches.

mod dump;
pub mod format;
mod leash;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::symbols;
use crate::data::{Pass, SIMULATED_L1_BYTES, SIMULATED_LAST_CACHE_BYTES, Simulated};
pub use leash::{Hung, LEASH};
use vtable_system::scratch;

/// For a dump that [`format`] can read.
pub const BY_INSTRUCTION: [&str; 2] = ["--dump-instr=yes", "--branch-sim=yes"];

/// Callgrind, without the user's own options. `purpose` completes "install it to ...".
pub fn command(purpose: &str) -> Result<Command> {
    let valgrind = which::which("valgrind").ok().with_context(|| {
        format!("valgrind isn't installed: install it (`apt install valgrind`) to {purpose}")
    })?;
    let mut command = Command::new(valgrind);
    command.args(["--tool=callgrind", "--command-line-only=yes", "--vgdb=no"]);
    if std::env::var_os("TMPDIR").is_some() {
        // Valgrind has files of its own there, and a process that it follows may change its folder.
        command.env("TMPDIR", scratch::root()?);
    }
    Ok(command)
}

/// An option that names a file in `folder`. Valgrind expands a percent sign in `name`, and none in the folder's.
pub fn file_option(option: &str, folder: &Path, name: &str) -> String {
    format!("--{option}={}/{name}", folder.display().to_string().replace('%', "%%"))
}

/// Valgrind reads a program's symbols by its name, so one whose file is gone gets a copy in `folder`.
fn this_program(folder: &Path) -> std::io::Result<PathBuf> {
    let (running, named) = (vtable_system::this_program()?, std::env::current_exe()?);
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if identity(&named) == identity(&running) {
        return Ok(named);
    }
    let copy = folder.join("program");
    fs::copy(running, &copy).map(|_| copy)
}

/// One run of a program under callgrind, which leaves a dump for each counted call.
pub struct Callgrind {
    dumps: TempDir,
}

impl Callgrind {
    /// With the command to run.
    pub fn simulating_caches() -> Result<(Self, Command)> {
        let caches =
            [format!("--D1={SIMULATED_L1_BYTES},8,64"), format!("--LL={SIMULATED_LAST_CACHE_BYTES},16,64")];
        let (callgrind, mut command) = Self::prepare("simulate the cache")?;
        let program =
            this_program(callgrind.dumps.path()).map_err(|error| scratch::or_lack_of_room(error.into()))?;
        command.args(["--cache-sim=yes", "--I1=32768,8,64"]).args(caches).arg(program);
        Ok((callgrind, command))
    }

    /// With the command to run.
    pub fn counting_branches(program: &Path) -> Result<(Self, Command)> {
        let (callgrind, mut command) = Self::prepare("count a long pass")?;
        command.args(BY_INSTRUCTION).arg("--collect-jumps=yes").arg(program);
        Ok((callgrind, command))
    }

    fn prepare(purpose: &str) -> Result<(Self, Command)> {
        let (mut command, dumps) = (command(purpose)?, scratch::folder()?);
        command.args(["--quiet", "--zero-before=vb_counted_from", "--dump-before=vb_counted_to"]);
        // What it books on a PLT's caller is never set to zero.
        command.arg("--skip-plt=no");
        command.arg(file_option("callgrind-out-file", dumps.path(), "dump"));
        Ok((Self { dumps }, command))
    }

    /// What `parse` finds in the dump of one counted call.
    fn read<T>(&self, index: usize, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let dump = fs::read(self.dumps.path().join(format!("dump.{}", index + 1)));
        let counts = dump.ok().and_then(|dump| parse(&String::from_utf8_lossy(&dump)));
        let cause = || match symbols::is_stripped() {
            true => "callgrind counted nothing, since the program is stripped: build without `strip`",
            false => "valgrind ran, and left no counts that can be read",
        };
        counts.with_context(cause).map_err(scratch::or_lack_of_room)
    }

    /// `calls` has the number in each counted batch.
    pub fn simulated(&self, calls: &[u64]) -> Result<Vec<Simulated>> {
        let read = |(index, &calls)| self.read(index, |dump| dump::simulated(dump, calls));
        calls.iter().enumerate().map(read).collect()
    }

    /// `program` is the file with the subject's own functions.
    pub fn pass(&self, index: usize, program: &Path) -> Result<Pass> {
        let name = program.file_name().unwrap_or_default();
        self.read(index, |dump| dump::pass(dump, |object| Path::new(object).ends_with(name)))
    }
}
