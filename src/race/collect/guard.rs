//! Watches a worker that runs the user's code. If no reply comes, says whose fault that is.

use std::os::unix::process::ExitStatusExt;
use std::process::Output;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, bail};
use itertools::Itertools;
use nix::sys::signal::Signal;

use super::beacon::{Beacon, Sighting};
use crate::core::{bytes, listed};
use crate::system;

/// Of what a rival wrote to standard error before it stopped.
const LAST_LINES: usize = 12;
const LONGEST_LINE: usize = 300;

pub struct Guard {
    names: Vec<String>,
    timeout: Duration,
    most_bytes: u64,
    pub beacon: Beacon,
    last_change: (Sighting, Instant),
}

impl Guard {
    pub fn new(names: Vec<String>, timeout: Duration) -> Result<Self> {
        // The system would otherwise choose what to kill, after a long crawl.
        let (beacon, most_bytes) = (Beacon::new()?, system::available_memory() / 10 * 9);
        Ok(Self { names, timeout, most_bytes, last_change: (beacon.look(), Instant::now()), beacon })
    }

    pub fn check(&mut self, worker: u32) -> Result<()> {
        let sighting = self.beacon.look();
        if sighting != self.last_change.0 {
            self.last_change = (sighting, Instant::now());
        }
        let Some((name, stage)) = sighting.inside(&self.names) else { return Ok(()) };
        if self.last_change.1.elapsed() > self.timeout {
            let seconds = self.timeout.as_secs_f64();
            bail!("{name} timed out after {seconds} s {stage}: use a smaller --size, or a longer --timeout")
        }
        if system::private_bytes(worker) > Some(self.most_bytes) {
            bail!(
                "{name} was stopped {stage}, as memory ran out at {}: use a smaller --size",
                bytes(self.most_bytes)
            )
        }
        Ok(())
    }

    pub fn blame(&self, output: &Output) -> Error {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let lines = complaint.trim_end().lines().collect_vec();
        // A panic that reaches a C function causes another, with a backtrace that says nothing new.
        let panic = lines.iter().position(|line| line.contains("panicked at"));
        let (fate, said) = match (panic, output.status.signal()) {
            (Some(first), Some(_)) => {
                let message = lines[first..].iter().take_while(|line| {
                    !["note: run with", "stack backtrace"].iter().any(|end| line.starts_with(end))
                });
                ("panicked".into(), message.take(LAST_LINES).collect_vec())
            }
            (_, signal) => {
                let fate = match signal.map(Signal::try_from) {
                    Some(Ok(signal)) => format!("crashed with {signal}"),
                    Some(Err(_)) => format!("crashed ({})", output.status),
                    None => format!("called exit({})", output.status.code().unwrap_or_default()),
                };
                (fate, lines.iter().tail(LAST_LINES).collect_vec())
            }
        };
        let said = said.iter().map(|line| format!("\n{line:.LONGEST_LINE$}")).join("");
        let said = if said.is_empty() { said } else { format!(", and said:{said}") };
        match self.beacon.look().inside(&self.names) {
            Some((name, stage)) => anyhow!("{name} {fate} {stage}{said}"),
            None => anyhow!("the process that ran {} {fate} between two calls{said}", listed(&self.names)),
        }
    }
}
