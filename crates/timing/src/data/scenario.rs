//! A scenario: one job at one size, the rivals that did it, and their raw samples.
//!
//! The samples nest four deep. A scenario has processes, each process has every rival, each rival has placements of
//! its loop, and each placement has one batch time for each round. In a race a process runs one link order of every
//! rival, and that link order is its only placement.

use std::collections::HashSet;
use std::fmt;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::Display;
use vtable_core::Reading;
use vtable_stats::SIGNIFICANCE_LEVEL;
use vtable_timer::data::{CorePace, ProcessSamples, RivalSamples, SampleUnit, Workload};

use super::counts::{KernelTrace, SimulatedCounts};
use super::list::{MAX_RIVALS, at_most, sort_sweep_steps};
use super::workload::describe_workload;

/// The number of processes on a free core that a scenario needs. Fewer give so wide a confidence interval that a
/// greater number on a shared core say more.
pub const MIN_FREE_CORE_PROCESSES: usize = 3;

/// The number of link orders that a verdict needs. Fewer could all happen to favour one rival.
pub const MIN_LINK_ORDERS: usize = 6;

/// The most placements that a record may give a rival. The limit is far beyond any real run, and keeps a made-up
/// record quick to draw.
const MAX_PLACEMENTS: usize = 1000;
/// The smallest significance level that a record may state.
const MIN_SIGNIFICANCE_LEVEL: f64 = 1e-9;
/// The largest rounding error that a record may state, as a natural logarithm.
const MAX_ROUNDING_ERROR: f64 = 2.0;

/// A job at one size, with everything that the instruments read of the rivals that did it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scenario {
    pub name: String,
    pub description: String,
    /// The calls that were made on the Logger. It is `None` in a scenario of probes, and in a race.
    pub workload: Option<Workload>,
    pub sweep: Option<SweepStep>,
    /// The name of the rival whose time the others' are divided by.
    pub baseline: String,
    #[serde(deserialize_with = "at_most::<MAX_RIVALS, _, _>")]
    pub rivals: Vec<Rival>,
    pub skipped: Vec<SkippedRival>,
    /// The samples of each process, or the reason that there are none. It is `None` if the scenario isn't meant to
    /// be timed.
    pub timing: Option<Reading<Vec<ProcessSamples>>>,
    /// The significance level of the last test, in a race that made interim tests. It is that test's share of the
    /// overall 5%, and sets the width of the confidence intervals. `None` stands for the whole 5%.
    #[serde(rename = "risk", skip_serializing_if = "Option::is_none")]
    pub significance_level: Option<f64>,
    /// How far rounding may have moved the natural logarithm of a ratio, if the times were read from what a
    /// benchmark harness printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounding: Option<f64>,
}

/// A scenario's place in a sweep, which is a series of scenarios that differ in one parameter.
#[derive(Clone, Serialize, Deserialize)]
pub struct SweepStep {
    /// The name that all the steps of the sweep share.
    pub series: String,
    pub parameter: SweepParameter,
    /// The parameter's value at this step.
    pub value: f64,
}

/// The quantity that a sweep varies.
#[derive(Clone, Copy, PartialEq, Debug, Display, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SweepParameter {
    // These variants have no doc comments, since clap would print those as help.
    Objects,
    // A step's value is the number of handles for each object.
    Handles,
    Types,
    Work,
}

/// A rival of a scenario, with what the counting instruments read of it. Its times are in [`Scenario::timing`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rival {
    pub name: String,
    /// What a reader must know to compare this rival with the others.
    pub note: Option<String>,
    /// The number of types in the closed set, if the rival is an enum, a variant or a tagged union.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_types: Option<u64>,
    pub footprint: Option<Footprint>,
    /// What the tracer saw, or `None` if it wasn't asked.
    pub traced: Option<Reading<KernelTrace>>,
    /// What callgrind counted, or `None` if it wasn't asked.
    pub simulated: Option<Reading<SimulatedCounts>>,
}

/// A rival that was asked for and couldn't take part.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct SkippedRival {
    pub name: String,
    pub reason: String,
}

/// The memory that a mechanism takes for a workload.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Footprint {
    /// The size of one object, including any bytes that it keeps outside itself.
    pub object_bytes: u64,
    /// The size of one handle.
    pub handle_bytes: u64,
    /// The size of all the objects, the gaps between them, and all the handles.
    pub total_bytes: u64,
}

/// A scenario's processes, divided by whether the core was free, which means that its SMT sibling was idle.
pub struct ProcessesByCore<'a> {
    pub free: Vec<&'a ProcessSamples>,
    /// The processes whose core was shared, or in an unknown state.
    pub not_free: Vec<&'a ProcessSamples>,
}

impl Scenario {
    /// Returns the samples of each process. The list is empty if the scenario wasn't timed.
    pub fn processes(&self) -> &[ProcessSamples] {
        match &self.timing {
            Some(Reading::Measured(processes)) => processes,
            _ => &[],
        }
    }

    /// Returns the name of the samples' unit. It is `None` for calibrated cycles, and if there are no samples.
    pub fn unit_name(&self) -> Option<&str> {
        self.processes().first()?.unit.name()
    }

    /// Divides the processes by the state of the core. `free_pace` is the run's final estimate of a free core's pace.
    ///
    /// A link order may have been timed several times in the hope of a free core. It is still only one placement, and
    /// counting it twice would narrow the interval falsely. So only its first process in each state is kept.
    pub fn processes_by_core(&self, free_pace: Option<CorePace>) -> ProcessesByCore<'_> {
        let mut by_core = ProcessesByCore { free: Vec::new(), not_free: Vec::new() };
        let mut seen = HashSet::new();
        for process in self.processes() {
            let is_free = process.core.is_free(free_pace);
            if let Some(link_order) = process.link_order
                && !seen.insert((link_order, is_free))
            {
                continue;
            }
            if is_free {
                by_core.free.push(process);
            } else {
                by_core.not_free.push(process);
            }
        }
        by_core
    }

    /// Returns a phrase that says what was run.
    pub fn describe_setting(&self) -> String {
        match self.workload {
            Some(workload) => describe_workload(workload),
            None => self.description.clone(),
        }
    }

    /// Turns this scenario into one step of a sweep. Its present name becomes the name of the series.
    pub fn make_sweep_step(&mut self, parameter: SweepParameter, value: f64) {
        let series = std::mem::take(&mut self.name);
        self.name = step_name(&series, value);
        self.sweep = Some(SweepStep { series, parameter, value });
    }

    /// Returns the name of the sweep that this scenario is a step of.
    pub fn series(&self) -> Option<&str> {
        self.sweep.as_ref().map(|sweep| sweep.series.as_str())
    }

    pub fn series_or_name(&self) -> &str {
        self.series().unwrap_or(&self.name)
    }

    /// Checks a scenario from a file for what judging takes for granted: that no sample is missing, and that no
    /// time is 0. Judging indexes the samples, divides by them and takes their logarithms.
    pub fn validate(&self) -> Result<()> {
        self.validate_with(rounds_of_kernels)
    }

    /// Makes the same checks of a scenario in which whole commands were timed.
    pub fn validate_commands(&self) -> Result<()> {
        self.validate_with(rounds_of_commands)
    }

    /// Makes the checks. `count_rounds` returns the number of rounds in a process, or `None` if it is malformed.
    fn validate_with(&self, count_rounds: fn(&ProcessSamples) -> Option<usize>) -> Result<()> {
        let Some(Reading::Measured(processes)) = &self.timing else { return Ok(()) };
        let name = &self.name;
        ensure!(processes.len() >= 2, "in the scenario {name}: an interval needs two processes or more");

        let is_level_valid = self
            .significance_level
            .is_none_or(|level| (MIN_SIGNIFICANCE_LEVEL..=SIGNIFICANCE_LEVEL).contains(&level));
        let is_rounding_valid = self.rounding.is_none_or(|error| (0.0..=MAX_ROUNDING_ERROR).contains(&error));
        ensure!(
            is_level_valid && is_rounding_valid,
            "in the scenario {name}: its significance level or its rounding error is out of range"
        );

        let is_complete = |process: &ProcessSamples| {
            let Some(rounds) = count_rounds(process) else { return false };
            process.rivals.len() == self.rivals.len()
                && process.rivals.iter().all(|samples| has_every_batch(samples, rounds))
        };
        ensure!(
            processes.iter().all(is_complete) && processes.iter().map(placement_counts).all_equal(),
            "in the scenario {name}: some times are missing, or are 0"
        );
        Ok(())
    }
}

/// Counts the rounds of a process that timed kernels. Each round needs a time for its calibration chain, and there
/// must be two, since the best placement is chosen on half of the rounds and read on the other half.
fn rounds_of_kernels(process: &ProcessSamples) -> Option<usize> {
    let SampleUnit::Cycles { chain_cycles, chain_nanos } = &process.unit else { return None };
    let rounds = chain_nanos.len();
    let is_valid = rounds >= 2 && *chain_cycles > 0 && !chain_nanos.contains(&0);
    is_valid.then_some(rounds)
}

/// Counts the rounds of a process that timed whole commands, which have no calibration chain.
fn rounds_of_commands(process: &ProcessSamples) -> Option<usize> {
    let rounds = process.rivals.first()?.nanos.first()?.len();
    let is_valid = rounds > 0 && process.unit.name().is_some();
    is_valid.then_some(rounds)
}

/// Returns whether one rival has a time above 0 for every round at every placement.
fn has_every_batch(samples: &RivalSamples, rounds: usize) -> bool {
    let placements = samples.nanos.len();
    samples.calls > 0
        && (1..=MAX_PLACEMENTS).contains(&placements)
        && samples.events.len() == placements
        && samples.nanos.iter().all(|by_round| by_round.len() == rounds && !by_round.contains(&0))
}

/// Returns the number of placements that each rival had in this process.
fn placement_counts(process: &ProcessSamples) -> Vec<usize> {
    process.rivals.iter().map(|samples| samples.nanos.len()).collect()
}

/// Prepares scenarios from a file for judging: puts each sweep's steps in order, and checks every scenario.
pub fn sort_and_validate_scenarios(scenarios: &mut Vec<Scenario>) -> Result<()> {
    sort_sweep_steps(scenarios, |scenario| {
        let step = scenario.sweep.as_ref()?;
        Some((step.series.clone(), step.value))
    });
    for scenario in scenarios {
        scenario.validate()?;
    }
    Ok(())
}

/// Returns the name of the scenario that is the step with this value in a sweep.
pub fn step_name(series: impl fmt::Display, value: f64) -> String {
    format!("{series}-{value}")
}
