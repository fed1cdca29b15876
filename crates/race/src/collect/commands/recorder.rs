//! Records the times of a race of commands as scenarios: one for the whole run, or one for each benchmark.
//!
//! The warm-ups decide which. If they printed the results of a benchmark harness, each benchmark that every rival has
//! becomes a scenario, with the times that the harness reports. Otherwise the one scenario has the times that we
//! measure.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use vtable_core::{Reading, redact_folders};
use vtable_stats::join_with_and;
use vtable_system::supervisor::shell::ShellOutcome;
use vtable_timing::data::{
    MAX_SCENARIOS, ObservedCore, ProcessSamples, Rival, RivalSamples, Scenario, SkippedRival,
};

use super::harness::{self, Reported};
use crate::data::WHOLE_RUN;

/// A benchmark's time is stored for this many iterations, since one may take a fraction of a nanosecond.
const ITERATIONS: u64 = 1000;
/// The shortest time of one iteration that a record can hold, which is 1 ns for all the [`ITERATIONS`].
const SHORTEST_NANOS: f64 = 1e-3;
/// The longest time of one iteration that a record can hold.
const LONGEST_NANOS: f64 = 1e12;

/// The times from one run of one rival.
pub struct RunTimes {
    /// The time of the whole run.
    pub nanos: u64,
    /// The time of each benchmark that the run printed, by its name.
    pub benchmarks: IndexMap<String, Reported>,
}

pub struct ScenarioRecorder {
    pub scenarios: Vec<Scenario>,
    /// Whether each scenario is one benchmark of a harness.
    pub is_of_benchmarks: bool,
    /// The benchmarks that can't be raced.
    pub skipped: Vec<SkippedRival>,
}

/// Returns the benchmarks that a command printed when it ran in `folder`.
///
/// A name may hold that folder, which differs from rival to rival, so the folder is replaced by `.`.
pub fn benchmarks(ran: &ShellOutcome, folder: &std::path::Path) -> IndexMap<String, Reported> {
    let found =
        [&ran.stdout, &ran.stderr].into_iter().flat_map(|printed| harness::benchmarks(&printed.text()));
    let folders =
        [folder.into()].into_iter().chain(std::env::current_dir()).map(|folder| (folder, ".")).collect_vec();
    found.map(|(name, time)| (redact_folders(&name, &folders), time)).collect()
}

impl ScenarioRecorder {
    /// Makes the scenarios from the rivals' `names`, and the benchmarks that each printed in its `first` run.
    pub fn new(names: &[&str], first: &[IndexMap<String, Reported>]) -> Result<Self> {
        let scenario = |name: &str| Scenario {
            name: name.into(),
            baseline: names[0].into(),
            rivals: names.iter().map(|&name| Rival { name: name.into(), ..Rival::default() }).collect(),
            ..Scenario::default()
        };
        let rivals_where = |is_wanted: &dyn Fn(&IndexMap<_, Reported>) -> bool| {
            join_with_and(names.iter().zip(first).filter(|(_, found)| is_wanted(found)).map(|(name, _)| name))
        };
        let is_out_of_range =
            |time: &Reported| time.nanos < time.step.max(SHORTEST_NANOS) || time.nanos > LONGEST_NANOS;

        let mut scenarios = Vec::new();
        let mut skipped = Vec::new();
        for name in first.iter().flat_map(IndexMap::keys).unique() {
            let lacking = rivals_where(&|found| !found.contains_key(name));
            let unfit = rivals_where(&|found| found.get(name).is_some_and(is_out_of_range));
            if !lacking.is_empty() {
                skipped.push(SkippedRival { name: name.clone(), reason: format!("it isn't in {lacking}") });
            } else if !unfit.is_empty() {
                let reason = format!("its time is 0 or out of range in {unfit}");
                skipped.push(SkippedRival { name: name.clone(), reason });
            } else {
                scenarios.push(scenario(name));
            }
        }
        if scenarios.is_empty()
            && let Some(SkippedRival { name, reason }) = skipped.first()
        {
            anyhow::bail!("the rivals print benchmarks, and none can be raced. As for {name}, {reason}");
        }
        ensure!(
            scenarios.len() <= MAX_SCENARIOS,
            "there are over {MAX_SCENARIOS} benchmarks: have the harness filter them"
        );

        let is_of_benchmarks = !scenarios.is_empty();
        if !is_of_benchmarks {
            scenarios.push(scenario(WHOLE_RUN));
        }
        Ok(Self { scenarios, is_of_benchmarks, skipped })
    }

    /// Adds the `rounds` of one link order to every scenario. Each round has the times of every rival.
    pub fn add(&mut self, link_order: usize, core: ObservedCore, rounds: &[Vec<RunTimes>]) -> Result<()> {
        let calls = if self.is_of_benchmarks { ITERATIONS } else { 1 };
        for Scenario { name, rivals, timing, rounding, .. } in &mut self.scenarios {
            let mut samples = Vec::new();
            for (index, rival) in rivals.iter().enumerate() {
                let mut nanos = Vec::new();
                for round in rounds {
                    let run = &round[index];
                    if self.is_of_benchmarks {
                        let missing =
                            || format!("{} printed {name} in one run and not in another", rival.name);
                        nanos
                            .push(nanos_to_store(*run.benchmarks.get(name).with_context(missing)?, rounding));
                    } else {
                        nanos.push(run.nanos.max(1));
                    }
                }
                samples.push(RivalSamples { calls, nanos: vec![nanos], events: vec![Vec::new()] });
            }

            if let Reading::Measured(processes) = timing.get_or_insert(Reading::Measured(Vec::new())) {
                processes.push(ProcessSamples {
                    core,
                    link_order: Some(link_order),
                    chain_cycles: 0,
                    chain_nanos: Vec::new(),
                    events: Vec::new(),
                    rivals: samples,
                });
            }
        }
        Ok(())
    }

    /// Gives each scenario an equal part of the significance level, so that all their confidence intervals hold
    /// together. This is the Bonferroni correction.
    pub fn set_significance_level(&mut self, significance_level: f64) {
        let part = significance_level / self.scenarios.len() as f64;
        for scenario in &mut self.scenarios {
            scenario.significance_level = Some(part);
        }
    }
}

/// Returns a benchmark's time for [`ITERATIONS`] iterations, and raises its scenario's relative `rounding` error to
/// cover the digits that the harness didn't print.
fn nanos_to_store(Reported { nanos, step }: Reported, rounding: &mut Option<f64>) -> u64 {
    let nanos = nanos.clamp(step.clamp(SHORTEST_NANOS, LONGEST_NANOS), LONGEST_NANOS);
    // Each of a ratio's two times may be half a step out.
    *rounding = Some(rounding.unwrap_or(0.0).max((step / nanos).min(1.0)));
    (nanos * ITERATIONS as f64).round() as u64
}
