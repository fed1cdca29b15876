//! Counts instructions and misses under callgrind, with a small simulated cache.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;
use tempfile::TempDir;

use crate::record::{SIMULATED_L1_BYTES, SIMULATED_LAST_CACHE_BYTES, Simulated};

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

    /// What `parse` finds in the dump of each counted call, given the calls that were in it.
    fn read<T>(&self, calls: &[u64], parse: impl Fn(&str, u64) -> Option<T>) -> Result<Vec<T>> {
        let read = |(index, &calls): (usize, &u64)| {
            let dump = fs::read(self.dumps.path().join(format!("dump.{}", index + 1)));
            parse(&String::from_utf8_lossy(&dump.ok()?), calls)
        };
        let counts: Option<_> = calls.iter().enumerate().map(read).collect();
        counts.context("callgrind counted nothing, as happens to a stripped program: build without `strip`")
    }

    pub fn simulated(&self, calls: &[u64]) -> Result<Vec<Simulated>> {
        self.read(calls, parse)
    }
}

fn parse(dump: &str, calls: u64) -> Option<Simulated> {
    let line = |key| Some(dump.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace());
    let totals: Vec<u64> = line("totals:")?.map(str::parse).try_collect().ok()?;
    // Callgrind leaves out the zeros at the end of a line.
    let events: HashMap<_, _> =
        line("events:")?.zip(totals.into_iter().chain(std::iter::repeat(0))).collect();
    let per_call = |names: &[&str]| {
        Some(names.iter().map(|name| events.get(name)).sum::<Option<u64>>()? as f64 / calls as f64)
    };
    Some(Simulated {
        instructions: per_call(&["Ir"]).filter(|&count| count > 0.0)?,
        loads: per_call(&["Dr"])?,
        l1d_misses: per_call(&["D1mr", "D1mw"])?,
        llc_misses: per_call(&["DLmr", "DLmw"])?,
    })
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn misses_add_reads_and_writes_and_an_empty_dump_is_no_reading() {
        let events = "events: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw\n";
        let counts = parse(&format!("{events}totals: 1000 400 200 3 25 100\n"), 100).unwrap();
        assert_eq!(
            [counts.instructions, counts.loads, counts.l1d_misses, counts.llc_misses],
            [10.0, 4.0, 1.25, 0.0]
        );
        assert!(parse(&format!("{events}totals: 0\n"), 100).is_none());
    }
}
