//! Keeps a valgrind that hangs from holding up a run.

use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};

use vtable_system::supervisor::{self, Stopwatch};

/// Over ten times what the longest job takes, and under two minutes.
pub static LEASH: Leash = Leash::new(Duration::from_secs(110));

pub struct Leash {
    limit: Duration,
    /// A run may have dozens of jobs for valgrind, and waits out the limit only once.
    has_hung: AtomicBool,
}

#[derive(Debug)]
pub struct Hung(Duration);

impl std::fmt::Display for Hung {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "valgrind gave no answer within {} s: check that `valgrind true` ends", self.0.as_secs())
    }
}

impl Leash {
    const fn new(limit: Duration) -> Self {
        Self { limit, has_hung: AtomicBool::new(false) }
    }

    /// Calls [`supervisor::run`], and fails once the limit has passed.
    pub fn run(&self, command: &mut Command, input: &[u8]) -> Result<Output> {
        let mut stopwatch = Stopwatch::start();
        let mut in_time = || {
            self.has_hung.fetch_or(stopwatch.elapsed() > self.limit, Ordering::Relaxed);
            ensure!(!self.has_hung.load(Ordering::Relaxed), Hung(self.limit));
            Ok(())
        };
        in_time()?;
        supervisor::run(command, input, in_time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_stopped_and_none_is_started_after_it() {
        let run = |leash: &Leash, script| leash.run(Command::new("sh").args(["-c", script]), &[]);
        assert_eq!(run(&Leash::new(LEASH.limit), "echo counted").unwrap().stdout, b"counted\n");
        let short = Leash::new(Duration::from_millis(50));
        assert!(run(&short, "trap '' TERM; sleep 1000 & wait").unwrap_err().is::<Hung>());
        assert!(run(&short, "true").unwrap_err().is::<Hung>());
        assert!(LEASH.limit <= Duration::from_secs(120));
    }
}
