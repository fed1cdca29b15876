//! Puts a time limit on valgrind, so that one that hangs can't hold up a run.

use std::fmt;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use vtable_system::supervisor::{self, Stopwatch};

/// The limit on each run of valgrind. It is over ten times what the longest takes, and under two minutes.
pub static VALGRIND_TIMEOUT: ValgrindTimeout = ValgrindTimeout::new(Duration::from_secs(110));

/// A time limit that, once one command has exceeded it, also fails every later command without starting it.
///
/// A run may have dozens of jobs for valgrind, and should wait out the limit only once.
pub struct ValgrindTimeout {
    limit: Duration,
    has_expired: AtomicBool,
}

/// The error for a valgrind that exceeded this time limit.
#[derive(Debug)]
pub struct ValgrindTimedOut(Duration);

impl fmt::Display for ValgrindTimedOut {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "valgrind gave no answer within {} s: check that `valgrind true` ends", self.0.as_secs())
    }
}

impl ValgrindTimeout {
    const fn new(limit: Duration) -> Self {
        Self { limit, has_expired: AtomicBool::new(false) }
    }

    /// Runs a command as [`supervisor::run`] does, but fails with [`ValgrindTimedOut`] once the limit has passed.
    pub fn run(&self, command: &mut Command, input: &[u8]) -> Result<Output> {
        let mut stopwatch = Stopwatch::start();
        let mut check_in_time = || {
            if stopwatch.elapsed() > self.limit {
                self.has_expired.store(true, Ordering::Relaxed);
            }
            ensure!(!self.has_expired.load(Ordering::Relaxed), ValgrindTimedOut(self.limit));
            Ok(())
        };

        check_in_time()?;
        supervisor::run(command, input, check_in_time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_script(timeout: &ValgrindTimeout, script: &str) -> Result<Output> {
        timeout.run(Command::new("sh").args(["-c", script]), &[])
    }

    #[test]
    fn a_program_that_hangs_is_stopped_and_none_is_started_after_it() {
        let generous = ValgrindTimeout::new(VALGRIND_TIMEOUT.limit);
        assert_eq!(run_script(&generous, "echo counted").unwrap().stdout, b"counted\n");

        let short = ValgrindTimeout::new(Duration::from_millis(50));
        assert!(run_script(&short, "trap '' TERM; sleep 1000 & wait").unwrap_err().is::<ValgrindTimedOut>());
        assert!(run_script(&short, "true").unwrap_err().is::<ValgrindTimedOut>());

        assert!(VALGRIND_TIMEOUT.limit <= Duration::from_secs(120));
    }
}
