//! Runs the rivals' commands once each: one after the other, or interleaved.
//!
//! A machine's speed drifts, so two runs that follow each other can meet different conditions. To interleave, all the
//! rivals are started at once on one CPU, and each is let run for a short slice while the others are stopped. They then
//! meet nearly the same conditions, and are compared by their CPU time.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;
use vtable_system::GroupActivity;
use vtable_system::supervisor::shell::{BETWEEN_CHECKS, ShellJob, ShellOutcome, has_shell_complaint};
use vtable_system::supervisor::{Stopwatch, suspensions};

use super::harness::{HarnessOutput, OutputReader};
use super::rival::BuiltRival;
use crate::collect::guard::{LAST_LINES, LONGEST_LINE};

/// The status that a shell exits with if it finds no such command.
const NOT_FOUND: i32 = 127;
/// How often the threads of a run are counted, if they are.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
const MAX_POLLS_AFTER_END: usize = 4;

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

/// What to find out about a run beyond its times. Each costs CPU time beside the run.
#[derive(Clone, Copy, Default)]
pub struct RunOptions {
    pub reads_benchmarks: bool,
    pub polls_activity: bool,
}

/// A run that has succeeded. Whatever its options didn't ask for is empty.
pub struct Run {
    pub outcome: ShellOutcome,
    pub benchmarks: HarnessOutput,
    /// What its processes were doing, at each poll.
    pub activity: Vec<GroupActivity>,
}

/// One round in which the rivals are interleaved.
pub struct SlicedRound<'a> {
    pub workload: usize,
    pub cpu: usize,
    pub slice: Duration,
    /// The indices of the rivals, in the order of their first slices.
    pub order: &'a [usize],
    /// The time that each rival is expected to need. Only the proportions matter.
    pub expected: &'a [f64],
}

impl CommandRunner<'_> {
    /// Times a rival's command for one workload, and fails if the command does.
    pub fn time(&mut self, rival: &BuiltRival, workload: usize) -> Result<ShellOutcome> {
        Ok(self.time_command(rival, || rival.command(workload), RunOptions::default())?.outcome)
    }

    /// Runs a command until this program isn't suspended during it. A suspension would count as elapsed time.
    pub fn time_command(
        &mut self,
        rival: &BuiltRival,
        command: impl Fn() -> Result<Command>,
        options: RunOptions,
    ) -> Result<Run> {
        loop {
            let before = suspensions();
            let run = self.run(rival, &command, options)?;
            if suspensions() == before {
                return Ok(run);
            }
        }
    }

    /// Runs one of a rival's commands once, after the `--prepare` command.
    pub fn run(
        &mut self,
        rival: &BuiltRival,
        command: impl FnOnce() -> Result<Command>,
        options: RunOptions,
    ) -> Result<Run> {
        let _preparation = self.prepare(rival)?;
        let reader = OutputReader::default();
        let mut job = ShellJob::start(command()?, options.reads_benchmarks.then(|| reader.line_readers()))?;
        let activity = self.complete(&mut job, options.polls_activity).context(rival.spec.name.clone())?;
        let outcome = finish(job, rival, rival.name())?;
        Ok(Run { outcome, benchmarks: reader.finish(), activity })
    }

    /// Runs the `--prepare` command. Whatever that leaves running, such as a server, lasts until its job is dropped.
    fn prepare(&mut self, rival: &BuiltRival) -> Result<Option<ShellJob>> {
        let Some(line) = self.prepare else { return Ok(None) };
        let name = format!("--prepare for {}", rival.name());
        let mut job = rival.start_preparation(line)?;
        self.complete(&mut job, false).context(name.clone())?;
        if job.has_succeeded() {
            return Ok(Some(job));
        }
        finish(job, rival, &name)?;
        Ok(None)
    }

    /// Lets a job run until its command ends. Returns its activity at each poll, if that is wanted.
    fn complete(&mut self, job: &mut ShellJob, polls_activity: bool) -> Result<Vec<GroupActivity>> {
        let mut activity = Vec::new();
        let mut stopwatch = Stopwatch::start();
        job.resume();
        while !job.wait(if polls_activity { POLL_INTERVAL } else { BETWEEN_CHECKS })? {
            self.check(stopwatch.elapsed())?;
            if polls_activity {
                // A poll reads one thread after another, and can find them all idle if one hands over meanwhile.
                let poll = job.activity();
                activity.push(if poll.busy_threads == 0 { job.activity() } else { poll });
            }
        }
        self.spent += stopwatch.elapsed();
        self.check(stopwatch.elapsed())?;
        // On a busy machine, the news that a command has ended may come a few polls late. Those find no process.
        for _ in 0..MAX_POLLS_AFTER_END {
            activity.pop_if(|poll| poll.resident_bytes == 0);
        }
        Ok(activity)
    }

    /// Shows progress, and fails if a command has `taken` too long.
    fn check(&self, taken: Duration) -> Result<()> {
        (self.meanwhile)();
        let timeout = self.timeout.unwrap_or(Duration::MAX);
        ensure!(
            taken <= timeout,
            "the command timed out after {} s: give a longer --timeout",
            timeout.as_secs_f64()
        );
        Ok(())
    }

    /// Runs all the rivals in slices, and returns their runs.
    ///
    /// The next slice goes to the rival that has had the least of its expected time. So even rivals of unequal length
    /// are spread over the same stretch of time, and end together.
    pub fn interleave(&mut self, rivals: &[BuiltRival], round: SlicedRound) -> Result<Vec<ShellOutcome>> {
        let _preparations: Vec<_> = rivals.iter().map(|rival| self.prepare(rival)).try_collect()?;
        let mut jobs = Vec::new();
        for rival in rivals {
            let job = ShellJob::start(rival.command(round.workload)?, None)?;
            vtable_timer::pin_thread_to_cpu(job.shell_process().as_raw(), round.cpu)
                .with_context(|| format!("can't pin {} to one CPU", rival.name()))?;
            jobs.push(job);
        }

        let mut unfinished = round.order.to_vec();
        let mut taken = vec![Duration::ZERO; rivals.len()];
        let progress = |taken: &[Duration], rival: usize| taken[rival].as_secs_f64() / round.expected[rival];
        while let Some(&next) =
            unfinished.iter().min_by(|&&a, &&b| progress(&taken, a).total_cmp(&progress(&taken, b)))
        {
            let job = &mut jobs[next];
            let name = &rivals[next].spec.name;
            let mut stopwatch = Stopwatch::start();
            job.resume();
            let has_ended = job.wait(round.slice).context(name.clone())?;
            job.pause();
            taken[next] += stopwatch.elapsed();
            self.check(taken[next]).context(name.clone())?;

            if has_ended && !job.has_succeeded() {
                // Finishing a job that failed gives its error.
                return finish(jobs.swap_remove(next), &rivals[next], name).map(|_| Vec::new());
            }
            if has_ended {
                unfinished.retain(|&rival| rival != next);
            }
        }

        self.spent += taken.iter().sum();
        // Finishing one job kills what all of them have left.
        jobs.iter_mut().for_each(ShellJob::wait_for_stragglers);
        jobs.into_iter().zip(rivals).map(|(job, rival)| finish(job, rival, rival.name())).collect()
    }
}

/// Collects the outcome of a job that has ended. Fails if any part of its command failed, or if it tried to change the
/// user's files.
fn finish(job: ShellJob, rival: &BuiltRival, name: &str) -> Result<ShellOutcome> {
    let ran = job.finish()?;
    let mut explanation = rival.review(&ran, name)?;
    if ran.status.success() && !has_shell_complaint(&ran.stderr.text()) {
        return Ok(ran);
    }
    if ran.status.code() == Some(1) && rival.spec.runs.iter().any(|line| line.contains('|')) {
        explanation += "\nA pipeline fails if any of its stages does. To let a stage fail, \
            write it as `{ grep x || true; }`.";
    }
    Err(failure(&ran, name, &explanation))
}

/// Returns the error for a command that failed, which quotes its output.
fn failure(
    ShellOutcome { status, stdout, stderr, .. }: &ShellOutcome,
    name: &str,
    explanation: &str,
) -> Error {
    let streams =
        [stdout, stderr].map(|printed| console::strip_ansi_codes(printed.text().trim_end()).into_owned());
    let lines = streams.iter().flat_map(|text| lines_to_quote(text));
    let said = lines.map(|line| format!("\n{:.LONGEST_LINE$}", line.replace('\t', "    "))).join("");
    let fate = match status.code() {
        Some(0) => "has a command that the shell couldn't run".into(),
        Some(NOT_FOUND) => format!("has a command that wasn't found ({status})"),
        _ => format!("failed ({status})"),
    };
    let colon = if said.is_empty() { "" } else { ":" };
    anyhow!("{name} {fate}{colon}{said}{explanation}")
}

/// Returns the first lines of `text` and the last. The cause of a failure is usually at the end, but a backtrace comes
/// after it.
fn lines_to_quote(text: &str) -> Vec<&str> {
    const FIRST_LINES: usize = 4;

    let mut lines = text.lines().collect_vec();
    if lines.len() > FIRST_LINES + LAST_LINES {
        lines.splice(FIRST_LINES..lines.len() - LAST_LINES, ["…"]);
    }
    lines
}
