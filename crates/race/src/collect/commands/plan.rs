//! Decides, from the rivals' first runs, how one workload is to be timed.

use std::time::Duration;

use anyhow::{Result, ensure};
use vtable_timing::judge::MissingReason;

use super::benchmarks;
use super::harness::{HarnessDriver, Matching};
use super::interleaving::{Interleaving, MethodChooser, waiting_share};
use super::rival::BuiltRival;
use super::runs::CommandRunner;
use super::warm_up::FirstRun;
use crate::data::TimingMethod;

pub struct WorkloadPlan {
    /// The workload's index among those of the race.
    pub index: usize,
    pub label: Option<String>,
    pub method: TimingMethod,
    /// The reason that timing it would give a wrong verdict, if there is one. It follows the word "since".
    pub refusal: Option<String>,
    /// The workload's benchmarks, if it is a harness.
    pub matching: Matching,
    /// Each rival's driver, if the workload is a harness.
    pub drivers: Vec<HarnessDriver>,
    /// Each rival's first run.
    pub first_runs: Vec<FirstRun>,
    /// The rivals that seem to run for a set time.
    pub ending_by_the_clock: Vec<usize>,
}

/// What the plans of all the workloads have in common.
pub struct Planner<'a> {
    pub rivals: &'a [BuiltRival<'a>],
    pub interleaving: Interleaving,
    /// The CPU on which the rivals are interleaved, if they are.
    pub cpu: usize,
}

impl Planner<'_> {
    pub fn plan(
        &self,
        index: usize,
        label: Option<String>,
        first_runs: Vec<FirstRun>,
        runner: &mut CommandRunner,
    ) -> Result<WorkloadPlan> {
        let mut plan = WorkloadPlan {
            index,
            label,
            method: TimingMethod::Turns { reason: None },
            refusal: None,
            matching: Matching::default(),
            drivers: Vec::new(),
            first_runs,
            ending_by_the_clock: Vec::new(),
        };

        plan.refusal = self.refusal(&plan.first_runs, runner.prepare.is_some());
        if plan.refusal.is_some() {
            return Ok(plan);
        }
        if plan.first_runs.iter().any(benchmarks::is_readable_harness) {
            self.plan_benchmarks(&mut plan, runner)?;
            return Ok(plan);
        }

        let mut chooser = MethodChooser {
            rivals: self.rivals,
            workload: index,
            first_runs: &plan.first_runs,
            runner,
            cpu: self.cpu,
        };
        let choice = chooser.choose(self.interleaving)?;
        Ok(WorkloadPlan {
            method: choice.method,
            refusal: choice.refusal,
            ending_by_the_clock: choice.ending_by_the_clock,
            ..plan
        })
    }

    /// Returns the reason that there is no time to race: neither one that a harness prints, nor the command's own.
    fn refusal(&self, first_runs: &[FirstRun], has_preparation: bool) -> Option<String> {
        if first_runs.iter().any(|first| !first.run.benchmarks.results.is_empty()) {
            return None;
        }
        let mut named_runs = self.rivals.iter().map(BuiltRival::name).zip(first_runs);
        for (name, first) in named_runs.clone() {
            if let Some(harness) = benchmarks::unreadable_harness(first) {
                return Some(format!(
                    "{name} runs benchmarks with {harness}, whose results the race can't read. It reads only those of \
                     Google Benchmark, criterion and libtest"
                ));
            }
        }

        // A server that `--prepare` has started is among the other processes, and is meant to be.
        let is_unfinished = |first: &FirstRun| {
            first.run.outcome.has_leftovers || (first.run.outcome.has_other_processes && !has_preparation)
        };
        let (unfinished, _) = named_runs.find(|(_, first)| is_unfinished(first))?;
        Some(MissingReason::LeftProcesses(unfinished.into()).to_string())
    }

    fn plan_benchmarks(&self, plan: &mut WorkloadPlan, runner: &mut CommandRunner) -> Result<()> {
        ensure!(
            self.interleaving != Interleaving::Always,
            "--interleave can't be used with a benchmark harness, since the harness's timer would keep running while \
             it is paused: race again without --interleave"
        );
        plan.matching = benchmarks::find(self.rivals, plan.index, &plan.first_runs)?;
        plan.drivers = benchmarks::drivers(self.rivals, &mut plan.first_runs, &mut plan.matching, runner);
        let WorkloadPlan { first_runs, drivers, matching, .. } = &*plan;
        plan.method =
            match benchmarks::check_driving(self.rivals, first_runs, drivers, &matching.benchmarks, runner) {
                Ok(()) => TimingMethod::DrivenHarness,
                Err(reason) => TimingMethod::WholeHarness { reason: Some(reason) },
            };
        Ok(())
    }
}

impl WorkloadPlan {
    /// Returns the time of a rival's first run, in a form that can be compared with its samples.
    pub fn warm_up_time(&self, rival: usize) -> Option<Duration> {
        let FirstRun { run, seen, was_suspended, .. } = &self.first_runs[rival];
        let time = match self.method {
            _ if *was_suspended => return None,
            TimingMethod::Turns { .. } => run.outcome.elapsed,
            // Like a sample of CPU time, this leaves out the time for which other programs had the CPU.
            TimingMethod::Slices { .. } => {
                run.outcome.cpu + run.outcome.elapsed.mul_f64(waiting_share(&run.activity))
            }
            _ => return None,
        };
        Some(time.saturating_sub(seen.as_ref().map_or(Duration::ZERO, |seen| seen.delay)))
    }
}
