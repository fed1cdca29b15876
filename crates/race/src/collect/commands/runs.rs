//! Runs the rivals' commands once each: one after the other, or interleaved.
//!
//! A machine's speed drifts, so two runs that follow each other can meet different conditions. To interleave, all the
//! rivals are started at once on one CPU, and each is let run for a short slice while the others are stopped. They then
//! meet nearly the same conditions, and are compared by their CPU time.

use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;
use vtable_system::supervisor::shell::{BETWEEN_CHECKS, ShellJob, ShellOutcome};
use vtable_system::supervisor::{Stopwatch, suspensions};
use vtable_timer::{CoreCheck, CoreMonitor};

use super::rival::BuiltRival;
use crate::collect::guard::{LAST_LINES, LONGEST_LINE};
use crate::data::SHORTEST_SLICE;

/// The status that a shell exits with if it finds no such command.
const NOT_FOUND: i32 = 127;

pub struct CommandRunner<'a> {
    /// The `--prepare` command, which runs before each run and isn't timed.
    pub prepare: Option<&'a str>,
    /// How long one command may take.
    pub timeout: Option<Duration>,
    /// A function that is called often while a command runs, to show progress.
    pub meanwhile: &'a (dyn Fn() + Sync),
    /// The time that the user's commands have taken so far.
    pub spent: Duration,
}

impl CommandRunner<'_> {
    /// Runs a rival's command to its end, and fails if the command does.
    pub fn run(&mut self, rival: &BuiltRival) -> Result<ShellOutcome> {
        without_suspension(|| self.run_with(rival, BETWEEN_CHECKS, |_| {}))
    }

    /// Runs a rival's command, and also returns how many of its threads were at work at each poll during the run.
    pub fn run_and_count_threads(&mut self, rival: &BuiltRival) -> Result<(ShellOutcome, Vec<usize>)> {
        let mut threads = Vec::new();
        let ran = self.run_with(rival, SHORTEST_SLICE, |job| threads.push(job.busy_threads()))?;
        // The command may have ended during the last count.
        threads.pop();
        Ok((ran, threads))
    }

    fn run_with(
        &mut self,
        rival: &BuiltRival,
        poll_interval: Duration,
        poll: impl FnMut(&ShellJob),
    ) -> Result<ShellOutcome> {
        let _preparation = self.prepare(rival)?;
        let job = rival.start(&rival.spec.run)?;
        let job = self.complete(job, poll_interval, poll).context(rival.spec.name.clone())?;
        finish(job, rival, &rival.spec.name)
    }

    /// Runs the `--prepare` command. Whatever that leaves running, such as a server, lasts until its job is dropped.
    fn prepare(&mut self, rival: &BuiltRival) -> Result<Option<ShellJob>> {
        let Some(line) = self.prepare else { return Ok(None) };
        let name = format!("--prepare for {}", rival.spec.name);
        let job =
            self.complete(rival.start_preparation(line)?, BETWEEN_CHECKS, |_| {}).context(name.clone())?;
        if job.has_succeeded() {
            return Ok(Some(job));
        }
        finish(job, rival, &name)?;
        Ok(None)
    }

    /// Lets a job run until its command ends, and calls `poll` at intervals meanwhile.
    fn complete(
        &mut self,
        mut job: ShellJob,
        poll_interval: Duration,
        mut poll: impl FnMut(&ShellJob),
    ) -> Result<ShellJob> {
        let mut stopwatch = Stopwatch::start();
        job.resume();
        while !job.wait(poll_interval)? {
            self.check(stopwatch.elapsed())?;
            poll(&job);
        }
        self.spent += stopwatch.elapsed();
        self.check(stopwatch.elapsed())?;
        Ok(job)
    }

    /// Shows progress, and fails if a command has `taken` too long.
    fn check(&self, taken: Duration) -> Result<()> {
        (self.meanwhile)();
        let timeout = self.timeout.unwrap_or(Duration::MAX);
        ensure!(taken <= timeout, "it timed out after {} s: give a longer --timeout", timeout.as_secs_f64());
        Ok(())
    }

    /// Runs all the rivals in slices, on the CPU that `monitor` has pinned this thread to. Returns their runs, and the
    /// core check that was made before each slice.
    ///
    /// The next slice goes to the rival that has had the least of its `expected` time, and `order` breaks ties. So even
    /// rivals of unequal length are spread over the same stretch of time, and end together.
    pub fn interleave(
        &mut self,
        rivals: &[BuiltRival],
        order: &[usize],
        expected: &[f64],
        slice: Duration,
        monitor: &mut CoreMonitor,
    ) -> Result<(Vec<ShellOutcome>, Vec<CoreCheck>)> {
        let _preparations: Vec<_> = rivals.iter().map(|rival| self.prepare(rival)).try_collect()?;
        let mut jobs: Vec<_> = rivals.iter().map(|rival| rival.start(&rival.spec.run)).try_collect()?;
        let mut unfinished = order.to_vec();
        let mut taken = vec![Duration::ZERO; rivals.len()];
        let mut core_checks = Vec::new();

        let progress = |taken: &[Duration], rival: usize| taken[rival].as_secs_f64() / expected[rival];
        while let Some(&next) =
            unfinished.iter().min_by(|&&a, &&b| progress(&taken, a).total_cmp(&progress(&taken, b)))
        {
            core_checks.push(monitor.check_core());
            let job = &mut jobs[next];
            let name = &rivals[next].spec.name;
            let mut stopwatch = Stopwatch::start();
            job.resume();
            let has_ended = job.wait(slice).context(name.clone())?;
            job.pause();
            taken[next] += stopwatch.elapsed();
            self.check(taken[next]).context(name.clone())?;

            if has_ended && !job.has_succeeded() {
                // Finishing a job that failed gives its error.
                return finish(jobs.swap_remove(next), &rivals[next], name).map(|_| Default::default());
            }
            if has_ended {
                unfinished.retain(|&rival| rival != next);
            }
        }

        self.spent += taken.iter().sum();
        let ran = jobs.into_iter().zip(rivals).map(|(job, rival)| finish(job, rival, &rival.spec.name));
        Ok((ran.try_collect()?, core_checks))
    }
}

/// Calls `run` until this program isn't suspended during the call. A suspension would count as elapsed time.
fn without_suspension<T>(mut run: impl FnMut() -> Result<T>) -> Result<T> {
    loop {
        let before = suspensions();
        let outcome = run()?;
        if suspensions() == before {
            return Ok(outcome);
        }
    }
}

/// Collects the outcome of a job that has ended. Fails if its command failed, or tried to change the user's files.
fn finish(job: ShellJob, rival: &BuiltRival, name: &str) -> Result<ShellOutcome> {
    let ran = job.finish()?;
    let explanation = rival.review(&ran, name)?;
    if ran.status.success() { Ok(ran) } else { Err(failure(&ran, name, &explanation)) }
}

/// Returns the error for a command that failed, which quotes the end of its output.
fn failure(
    ShellOutcome { status, stdout, stderr, .. }: &ShellOutcome,
    name: &str,
    explanation: &str,
) -> Error {
    let streams =
        [stdout, stderr].map(|printed| console::strip_ansi_codes(printed.text().trim_end()).into_owned());
    let lines = streams.iter().flat_map(|text| text.lines().tail(LAST_LINES));
    let said = lines.map(|line| format!("\n{:.LONGEST_LINE$}", line.replace('\t', "    "))).join("");
    let fate = if status.code() == Some(NOT_FOUND) { "has a command that wasn't found" } else { "failed" };
    let colon = if said.is_empty() { "" } else { ":" };
    anyhow!("{name} {fate} ({status}){colon}{said}{explanation}")
}
