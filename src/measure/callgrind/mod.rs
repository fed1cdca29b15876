//! Counts under callgrind: instructions, and either misses in a small simulated cache or indirect branches.

mod dump;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::record::{Pass, SIMULATED_L1_BYTES, SIMULATED_LAST_CACHE_BYTES, Simulated};

/// One run of this program under callgrind, which leaves a dump for each counted call.
pub struct Callgrind {
    dumps: TempDir,
}

impl Callgrind {
    /// With the command to run.
    pub fn simulating_caches() -> Result<(Self, Command)> {
        let caches =
            [format!("--D1={SIMULATED_L1_BYTES},8,64"), format!("--LL={SIMULATED_LAST_CACHE_BYTES},16,64")];
        Self::prepare("simulate the cache", &["--cache-sim=yes", "--I1=32768,8,64", &caches[0], &caches[1]])
    }

    /// With the command to run.
    pub fn counting_branches() -> Result<(Self, Command)> {
        let plain_dump = ["--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no"];
        Self::prepare("count a long pass", &[&["--branch-sim=yes"], &plain_dump[..]].concat())
    }

    fn prepare(purpose: &str, options: &[&str]) -> Result<(Self, Command)> {
        let valgrind = which::which("valgrind").ok().with_context(|| {
            format!("valgrind isn't installed: install it (`apt install valgrind`) to {purpose}")
        })?;
        let dumps = tempfile::tempdir()?;
        // valgrind would expand a percent sign.
        let out = std::path::absolute(dumps.path())?.join("dump").display().to_string().replace('%', "%%");
        let mut command = Command::new(valgrind);
        command.args(["--tool=callgrind", "--quiet", "--command-line-only=yes", "--vgdb=no"]);
        command.args(["--toggle-collect=vb_counted", "--dump-after=vb_counted"]);
        command.arg(format!("--callgrind-out-file={out}")).args(options).arg(std::env::current_exe()?);
        Ok((Self { dumps }, command))
    }

    /// What `parse` finds in the dump of one counted call.
    fn read<T>(&self, index: usize, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let dump = fs::read(self.dumps.path().join(format!("dump.{}", index + 1)));
        let counts = dump.ok().and_then(|dump| parse(&String::from_utf8_lossy(&dump)));
        counts.context("callgrind counted nothing, as happens to a stripped program: build without `strip`")
    }

    /// `calls` has the number in each counted batch.
    pub fn simulated(&self, calls: &[u64]) -> Result<Vec<Simulated>> {
        let read = |(index, &calls)| self.read(index, |dump| dump::simulated(dump, calls));
        calls.iter().enumerate().map(read).collect()
    }

    /// `library` is the file with the subject's own functions.
    pub fn pass(&self, index: usize, library: &Path) -> Result<Pass> {
        let name = library.file_name().unwrap_or_default();
        self.read(index, |dump| dump::pass(dump, |object| Path::new(object).ends_with(name)))
    }
}
