//! Makes the scenarios of a race of commands from their runs: one for the whole run, or one for each benchmark.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use itertools::Itertools;

use super::harness::{self, Reported};
use crate::data::WHOLE_RUN;
use vtable_core::{Reading, without_folders};
use vtable_stats::listed;
use vtable_system::supervisor::shell::Ran;
use vtable_timing::data::{Core, MOST_SCENARIOS, Process, Rival, Samples, Scenario, Skipped};

/// A benchmark's time is stored for so many iterations, since it may be a fraction of a nanosecond.
const ITERATIONS: u64 = 1000;
/// Of one iteration. A record holds no larger number.
const LONGEST_NANOS: f64 = 1e12;

/// What one rival's run gave.
pub struct Lap {
    pub nanos: u64,
    pub benchmarks: IndexMap<String, Reported>,
}

pub struct Tally {
    pub scenarios: Vec<Scenario>,
    pub is_of_benchmarks: bool,
    /// The benchmarks that can't be raced.
    pub skipped: Vec<Skipped>,
}

/// Those that a command printed, when it ran in `folder`.
pub fn benchmarks(ran: &Ran, folder: &std::path::Path) -> IndexMap<String, Reported> {
    let found =
        [&ran.stdout, &ran.stderr].into_iter().flat_map(|printed| harness::benchmarks(&printed.text()));
    let folders =
        [folder.into()].into_iter().chain(std::env::current_dir()).map(|each| (each, ".")).collect_vec();
    found.map(|(name, each)| (without_folders(&name, &folders), each)).collect()
}

impl Tally {
    /// From what each rival printed in its first run.
    pub fn new(names: &[&str], first: &[IndexMap<String, Reported>]) -> Result<Self> {
        let scenario = |name: &str| Scenario {
            name: name.into(),
            baseline: names[0].into(),
            rivals: names.iter().map(|&name| Rival { name: name.into(), ..Rival::default() }).collect(),
            ..Scenario::default()
        };
        let with = |is: &dyn Fn(&IndexMap<_, Reported>) -> bool| {
            listed(names.iter().zip(first).filter(|(_, found)| is(found)).map(|(name, _)| name))
        };
        let (mut scenarios, mut skipped) = (Vec::new(), Vec::new());
        for name in first.iter().flat_map(IndexMap::keys).unique() {
            let is_unfit = |found: &IndexMap<String, Reported>| {
                found
                    .get(name)
                    .is_some_and(|each| each.nanos < each.step.max(1e-3) || each.nanos > LONGEST_NANOS)
            };
            let mut skip = |reason| skipped.push(Skipped { name: name.clone(), reason });
            match [with(&|found| !found.contains_key(name)), with(&is_unfit)] {
                [lacking, _] if !lacking.is_empty() => skip(format!("it isn't in {lacking}")),
                [_, unfit] if !unfit.is_empty() => skip(format!("its time is 0 or out of range in {unfit}")),
                _ => scenarios.push(scenario(name)),
            }
        }
        if let (None, Some(Skipped { name, reason })) = (scenarios.first(), skipped.first()) {
            anyhow::bail!("the rivals print benchmarks, and none can be raced. As for {name}, {reason}");
        }
        ensure!(
            scenarios.len() <= MOST_SCENARIOS,
            "there are over {MOST_SCENARIOS} benchmarks: have the harness filter them"
        );
        let is_of_benchmarks = !scenarios.is_empty();
        scenarios.extend((!is_of_benchmarks).then(|| scenario(WHOLE_RUN)));
        Ok(Self { scenarios, is_of_benchmarks, skipped })
    }

    /// The `rounds` of one link, each with a lap of every rival.
    pub fn add(&mut self, link: usize, core: Core, rounds: &[Vec<Lap>]) -> Result<()> {
        let calls = if self.is_of_benchmarks { ITERATIONS } else { 1 };
        for Scenario { name, rivals, timing, rounding, .. } in &mut self.scenarios {
            let mut nanos = |lap: &Lap| match self.is_of_benchmarks {
                false => Some(lap.nanos.max(1)),
                true => {
                    let Reported { nanos, step } = *lap.benchmarks.get(name)?;
                    let nanos = nanos.clamp(step.clamp(1e-3, LONGEST_NANOS), LONGEST_NANOS);
                    // Each of a ratio's two times may be half a step out.
                    *rounding = Some(rounding.unwrap_or(0.0).max((step / nanos).min(1.0)));
                    Some((nanos * ITERATIONS as f64).round() as u64)
                }
            };
            let samples = rivals.iter().enumerate().map(|(place, rival)| {
                let nanos: Option<_> = rounds.iter().map(|laps| nanos(&laps[place])).collect();
                let nanos = nanos.with_context(|| {
                    format!("{} printed {name} in one run and not in another", rival.name)
                })?;
                anyhow::Ok(Samples { calls, nanos: vec![nanos], events: vec![Vec::new()] })
            });
            let (rivals, chain_nanos, events) = (samples.try_collect()?, Vec::new(), Vec::new());
            if let Reading::Measured(processes) = timing.get_or_insert(Reading::Measured(Vec::new())) {
                processes.push(Process {
                    core,
                    link: Some(link),
                    chain_cycles: 0,
                    chain_nanos,
                    events,
                    rivals,
                });
            }
        }
        Ok(())
    }

    /// Each scenario gets an equal part of the `risk`, so that all their intervals hold together.
    pub fn share(&mut self, risk: f64) {
        let part = risk / self.scenarios.len() as f64;
        self.scenarios.iter_mut().for_each(|scenario| scenario.risk = Some(part));
    }
}
