//! One contest between rivals, with its raw samples.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::counts::{Simulated, Traced};
use super::list::{MOST_RIVALS, at_most, sort_steps};
use super::workload::described;
use super::{Pace, Process, Workload};
use vtable_core::Reading;
use vtable_stats::RISK;

/// Fewer processes with the core give so wide an interval that a greater number without it say more.
pub const ENOUGH_OWN: usize = 3;
/// Fewer placements than this could all happen to favour one rival.
pub const ENOUGH_LINKS: usize = 6;
/// Far beyond any real run. It keeps a made-up one quick to draw.
const MOST_PLACEMENTS: usize = 1000;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scenario {
    pub name: String,
    pub description: String,
    /// `None` for a contest of probes, and for a race.
    pub workload: Option<Workload>,

    pub sweep: Option<Sweep>,
    pub baseline: String,
    #[serde(deserialize_with = "at_most::<MOST_RIVALS, _, _>")]
    pub rivals: Vec<Rival>,
    pub skipped: Vec<Skipped>,
    /// `None` where the scenario isn't meant to be timed.
    pub timing: Option<Reading<Vec<Process>>>,
    /// Where its links were looked at again and again, the part of the 5% that the last look had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<f64>,
    /// Where its times were read as a harness printed them, how far rounding may have moved a ratio's logarithm.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounding: Option<f64>,
}

/// A scenario's place in a series of them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sweep {
    pub series: String,
    pub parameter: Parameter,
    pub value: f64,
}

#[derive(Clone, Copy, PartialEq, Debug, Display, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Parameter {
    Objects,
    // Its value is the handles for each object.
    Handles,
    Types,
    Work,
}

/// An instrument that wasn't asked leaves `None`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rival {
    pub name: String,
    /// What a reader must know to compare it with the others.
    pub note: Option<String>,
    /// For an enum and its like, the types that it can hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_types: Option<u64>,
    pub footprint: Option<Footprint>,
    pub traced: Option<Reading<Traced>>,
    pub simulated: Option<Reading<Simulated>>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Footprint {
    pub object_bytes: u64,
    pub handle_bytes: u64,
    pub total_bytes: u64,
}

impl Scenario {
    /// None, if it wasn't timed.
    pub fn processes(&self) -> &[Process] {
        match &self.timing {
            Some(Reading::Measured(processes)) => processes,
            _ => &[],
        }
    }

    /// The processes that had the core, and the others. A link that was timed again, to get the core, is still one
    /// placement, and so counts once in each.
    pub fn by_core(&self, free_pace: Option<Pace>) -> (Vec<&Process>, Vec<&Process>) {
        let is_own = |process: &Process| process.core.is_own(free_pace);
        let processes = self.processes().iter().enumerate();
        let distinct = processes.unique_by(|(index, process)| (process.link.ok_or(*index), is_own(process)));
        distinct.map(|(_, process)| process).partition(|process| is_own(process))
    }

    /// What was run.
    pub fn setting(&self) -> String {
        self.workload.map_or_else(|| self.description.clone(), described)
    }

    /// Makes this a step of the series that it is named for.
    pub fn make_step(&mut self, parameter: Parameter, value: f64) {
        let series = std::mem::take(&mut self.name);
        self.name = step_name(&series, value);
        self.sweep = Some(Sweep { series, parameter, value });
    }

    /// What judging takes for granted of one from a file, beyond its types.
    pub fn check(&self) -> Result<()> {
        self.check_with(|process| {
            let rounds = process.chain_nanos.len();
            (rounds >= 2 && process.chain_cycles > 0 && !process.chain_nanos.contains(&0)).then_some(rounds)
        })
    }

    /// Likewise, where whole commands were timed.
    pub fn check_commands(&self) -> Result<()> {
        self.check_with(|process| {
            let rounds = process.rivals.first()?.nanos.first()?.len();
            (rounds > 0 && process.chain_cycles == 0 && process.chain_nanos.is_empty()).then_some(rounds)
        })
    }

    /// `rounds` counts a process's, if it is sound.
    fn check_with(&self, rounds: fn(&Process) -> Option<usize>) -> Result<()> {
        let Some(Reading::Measured(processes)) = &self.timing else { return Ok(()) };
        let name = &self.name;
        ensure!(processes.len() >= 2, "in the scenario {name}: an interval needs two processes or more");
        ensure!(
            self.risk.is_none_or(|risk| (1e-9..=RISK).contains(&risk))
                && self.rounding.is_none_or(|error| (0.0..=2.0).contains(&error)),
            "in the scenario {name}: its risk is unsound"
        );
        let placements =
            |process: &Process| process.rivals.iter().map(|samples| samples.nanos.len()).collect_vec();
        let is_whole = |each| rounds(each).is_some_and(|rounds| is_whole(each, self.rivals.len(), rounds));
        let whole = processes.iter().all(is_whole);
        let whole = whole && processes.iter().map(placements).all_equal();
        ensure!(whole, "in the scenario {name}: some times are missing, or are 0");
        Ok(())
    }

    pub fn series(&self) -> Option<&str> {
        self.sweep.as_ref().map(|sweep| sweep.series.as_str())
    }

    pub fn series_or_name(&self) -> &str {
        self.series().unwrap_or(&self.name)
    }
}

fn is_whole(process: &Process, rivals: usize, rounds: usize) -> bool {
    let timed = |nanos: &Vec<u64>| nanos.len() == rounds && !nanos.contains(&0);
    let every_batch = process.rivals.iter().all(|samples| {
        samples.calls > 0
            && (1..=MOST_PLACEMENTS).contains(&samples.nanos.len())
            && samples.events.len() == samples.nanos.len()
            && samples.nanos.iter().all(timed)
    });
    process.rivals.len() == rivals && every_batch
}

/// Puts scenarios from a file in order, and checks them.
pub fn settle_scenarios(scenarios: &mut Vec<Scenario>) -> Result<()> {
    sort_steps(scenarios, |each| each.sweep.as_ref().map(|sweep| (sweep.series.clone(), sweep.value)));
    scenarios.iter().try_for_each(Scenario::check)
}

pub fn step_name(series: impl std::fmt::Display, value: f64) -> String {
    format!("{series}-{value}")
}
