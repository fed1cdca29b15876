//! Runs the rivals once each: one after the other, or in alternate slices.

use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;
use vtable_timer::{Moment, Watch};

use super::rival::Rival;
use crate::collect::guard::{LAST_LINES, LONGEST_LINE};
use crate::data::SLICE;
use vtable_system::supervisor::shell::{BETWEEN_CHECKS, Job, Ran};
use vtable_system::supervisor::{Stopwatch, suspensions};

/// What a shell exits with if it finds no such command.
const NOT_FOUND: i32 = 127;

pub struct Runner<'a> {
    pub prepare: Option<&'a str>,
    pub timeout: Option<Duration>,
    /// Called often.
    pub meanwhile: &'a (dyn Fn() + Sync),
    /// On the user's commands.
    pub spent: Duration,
}

impl Runner<'_> {
    pub fn run(&mut self, rival: &Rival) -> Result<Ran> {
        without_suspension(|| self.run_with(rival, BETWEEN_CHECKS, |_| {}))
    }

    /// Also gives how many threads were at work, at moments all through the run.
    pub fn run_and_count_threads(&mut self, rival: &Rival) -> Result<(Ran, Vec<usize>)> {
        let mut threads = Vec::new();
        let ran = self.run_with(rival, SLICE, |job| threads.push(job.busy_threads()))?;
        // It may have ended while they were counted.
        threads.pop();
        Ok((ran, threads))
    }

    fn run_with(&mut self, rival: &Rival, pause: Duration, look: impl FnMut(&Job)) -> Result<Ran> {
        let _prepared = self.prepare(rival)?;
        let job =
            self.complete(rival.start(&rival.wanted.run)?, pause, look).context(rival.wanted.name.clone())?;
        finish(job, rival, &rival.wanted.name)
    }

    /// What it leaves running, such as a server, lasts as long as its job.
    fn prepare(&mut self, rival: &Rival) -> Result<Option<Job>> {
        let (Some(line), name) = (self.prepare, format!("--prepare for {}", rival.wanted.name)) else {
            return Ok(None);
        };
        match self.complete(rival.start_preparation(line)?, BETWEEN_CHECKS, |_| {}).context(name.clone())? {
            job if job.has_succeeded() => Ok(Some(job)),
            job => finish(job, rival, &name).map(|_| None),
        }
    }

    fn complete(&mut self, mut job: Job, pause: Duration, mut look: impl FnMut(&Job)) -> Result<Job> {
        let mut stopwatch = Stopwatch::start();
        job.resume();
        while !job.wait(pause)? {
            self.check(stopwatch.elapsed())?;
            look(&job);
        }
        self.spent += stopwatch.elapsed();
        self.check(stopwatch.elapsed()).map(|()| job)
    }

    fn check(&self, taken: Duration) -> Result<()> {
        (self.meanwhile)();
        let timeout = self.timeout.unwrap_or(Duration::MAX);
        ensure!(taken <= timeout, "it timed out after {} s: give a longer --timeout", timeout.as_secs_f64());
        Ok(())
    }

    /// On the CPU that `watch` has pinned this thread to. The rival that has had the least of its `expected` time goes
    /// next, so that all meet the same moments, and end together.
    pub fn interleave(
        &mut self,
        rivals: &[Rival],
        order: &[usize],
        expected: &[f64],
        slice: Duration,
        watch: &mut Watch,
    ) -> Result<(Vec<Ran>, Vec<Moment>)> {
        let _prepared: Vec<_> = rivals.iter().map(|rival| self.prepare(rival)).try_collect()?;
        let mut jobs: Vec<_> = rivals.iter().map(|rival| rival.start(&rival.wanted.run)).try_collect()?;
        let (mut going, mut had, mut looks) =
            (order.to_vec(), vec![Duration::ZERO; rivals.len()], Vec::new());
        let share = |had: &[Duration], rival: usize| had[rival].as_secs_f64() / expected[rival];
        while let Some(&next) = going.iter().min_by(|&&a, &&b| share(&had, a).total_cmp(&share(&had, b))) {
            looks.push(watch.look());
            let job = &mut jobs[next];
            let name = &rivals[next].wanted.name;
            let mut stopwatch = Stopwatch::start();
            job.resume();
            let has_ended = job.wait(slice).context(name.clone())?;
            job.pause();
            had[next] += stopwatch.elapsed();
            self.check(had[next]).context(name.clone())?;
            if has_ended && !job.has_succeeded() {
                return finish(jobs.swap_remove(next), &rivals[next], name).map(|_| Default::default());
            }
            going.retain(|&rival| rival != next || !has_ended);
        }
        self.spent += had.iter().sum();
        let ran = jobs.into_iter().zip(rivals).map(|(job, rival)| finish(job, rival, &rival.wanted.name));
        Ok((ran.try_collect()?, looks))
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

fn finish(job: Job, rival: &Rival, name: &str) -> Result<Ran> {
    let ran = job.finish()?;
    let explanation = rival.review(&ran, name)?;
    if ran.status.success() { Ok(ran) } else { Err(failure(&ran, name, &explanation)) }
}

fn failure(Ran { status, stdout, stderr, .. }: &Ran, name: &str, explanation: &str) -> Error {
    let streams =
        [stdout, stderr].map(|printed| console::strip_ansi_codes(printed.text().trim_end()).into_owned());
    let lines = streams.iter().flat_map(|text| text.lines().tail(LAST_LINES));
    let said = lines.map(|line| format!("\n{:.LONGEST_LINE$}", line.replace('\t', "    "))).join("");
    let fate = if status.code() == Some(NOT_FOUND) { "has a command that wasn't found" } else { "failed" };
    let colon = if said.is_empty() { "" } else { ":" };
    anyhow!("{name} {fate} ({status}){colon}{said}{explanation}")
}
