//! The [`Executor`] for a race of commands, which relinks the rivals and times the rounds of each link order.
//!
//! A link order is one sample for the statistics, and its ratio is the median over its rounds. It has three rounds or
//! more, because two things can make a run slow, and only one of them is the program's:
//!
//! - ASLR puts the stack and the heap somewhere new in each process. A few processes in a hundred then run up to three
//!   times slower throughout. That is an outlier, and the median leaves it out.
//! - A slow link order is slow in every process, so it stays in the answer. A linker is as likely to produce it as any
//!   other.
//!
//! The median has a price: it needs more rounds than a mean for the same precision. Where rivals take turns on a busy
//! machine, the noise dwarfs any outlier, and a link order may then have a single round.
//!
//! Rivals that can't be relinked are timed in the same groups of rounds, with one link order throughout.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;
use vtable_core::Machine;
use vtable_timing::data::{MIN_LINK_ORDERS, Scenario};
use vtable_timing::judge::ScenarioSummary;
use vtable_timing::schedule::{Executor, SampleCount, StoppingRule};

use super::fidelity::RelinkedRival;
use super::relink::Relinker;
use super::workload::{Round, RoundContext, TimedWorkload};
use crate::collect::link::MAX_LINK_ORDERS;

/// The fewest rounds whose median leaves an outlier out.
const ROBUST_ROUNDS: u32 = 3;
/// If the budget has room for this many samples of [`ROBUST_ROUNDS`], even a noisy workload gets those rounds.
const MANY_SAMPLES: u32 = 100;
/// A link order is run again until its runs have taken this many times as long as its linking.
const RUNS_TO_LINKING: u32 = 8;
/// The most times that are kept, over all rivals and scenarios. Beyond this, a record would grow large.
const MAX_STORED_TIMES: usize = 80_000;

/// A finding after which the times so far can't be trusted, so that the race has to start again.
pub enum Restart {
    /// The rival with this index didn't behave as its original once it was relinked. The original is back in place.
    Misbehaved(usize),
    /// The slices of a workload slow one rival by more than another.
    SlicesAreBiased { workload: usize, rival: usize },
}

pub struct CommandExecutor<'a, 'r> {
    pub workloads: Vec<TimedWorkload<'a>>,
    pub restart: Option<Restart>,
    context: RoundContext<'a, 'r>,
    machine: &'a Machine,
    /// Each rival's relinker, if its link order is varied.
    relinkers: &'a [Option<Relinker>],
    /// What each relinked rival is expected to do in each workload.
    relinked: Vec<RelinkedRival<'a>>,
    /// Where each scenario that can be timed is kept: the index of its workload, and its index within that.
    places: Vec<(usize, usize)>,
    budget: Duration,
    link_orders_timed: usize,
    last_link_order_time: Duration,
    stored_times: usize,
}

impl<'a, 'r> CommandExecutor<'a, 'r> {
    pub fn new(
        workloads: Vec<TimedWorkload<'a>>,
        context: RoundContext<'a, 'r>,
        relinkers: &'a [Option<Relinker>],
        machine: &'a Machine,
        budget: Duration,
    ) -> Self {
        let mut places = Vec::new();
        let mut relinked = Vec::new();
        for TimedWorkload { plan, scenarios, .. } in workloads.iter().filter(|it| it.plan.refusal.is_none()) {
            places.extend((0..scenarios.len()).map(|scenario| (plan.index, scenario)));
            for (index, relinker) in relinkers.iter().enumerate() {
                let Some(relinker) = relinker else { continue };
                // A harness prints its times, which differ from run to run.
                let first_output = plan.first_runs[index].run.outcome.stdout.checksum;
                let expected_output = (!plan.method.is_of_benchmarks()).then_some(first_output);
                relinked.push(RelinkedRival { index, workload: plan.index, relinker, expected_output });
            }
        }
        Self {
            workloads,
            restart: None,
            context,
            machine,
            relinkers,
            relinked,
            places,
            budget,
            link_orders_timed: 0,
            last_link_order_time: Duration::ZERO,
            stored_times: 0,
        }
    }

    fn scenario(&self, scenario: usize) -> &Scenario {
        let (workload, index) = self.places[scenario];
        &self.workloads[workload].scenarios[index]
    }

    fn allows_another_link_order(&self, deadline: Instant) -> bool {
        let is_in_time = Instant::now() + self.last_link_order_time < deadline;
        let has_room = self.stored_times < MAX_STORED_TIMES && self.link_orders_timed < MAX_LINK_ORDERS;
        self.link_orders_timed < MIN_LINK_ORDERS || (is_in_time && has_room)
    }

    /// Returns whether a link order should have another round, after `rounds` of them have taken the time `running`.
    /// `is_noisy` says that every workload being timed is [noisy](TimedWorkload::is_noisy).
    fn wants_another_round(&self, rounds: u32, running: Duration, linking: Duration, is_noisy: bool) -> bool {
        let robust_sample_time = running / rounds * ROBUST_ROUNDS;
        // A verdict's few link orders have to fit in the budget, so a slow command gets a single round for each.
        let time_for_link_order = self.budget / MIN_LINK_ORDERS as u32;
        if rounds == 1 && robust_sample_time > time_for_link_order {
            return false;
        }

        let are_samples_scarce = robust_sample_time * MANY_SAMPLES > self.budget;
        let min_rounds = if is_noisy && are_samples_scarce { 1 } else { ROBUST_ROUNDS };
        let is_linking_dominant = running < (RUNS_TO_LINKING * linking).min(time_for_link_order / 2);
        rounds < min_rounds || (is_linking_dominant && self.stored_times < MAX_STORED_TIMES)
    }

    /// Times one round of a workload. Returns `None` if that shows a relinked rival to misbehave.
    fn checked_round(&mut self, workload: usize, wanted: &[usize], number: u32) -> Result<Option<Round>> {
        let round = self.workloads[workload].time_round(wanted, number as usize, &mut self.context);
        for relinked in self.relinked.iter_mut().filter(|relinked| relinked.workload == workload) {
            let output = self.workloads[workload].latest_output(relinked.index);
            let is_as_expected = round.is_ok() && output.is_none_or(|output| relinked.is_expected(output));
            let rival = &self.context.rivals[relinked.index];
            if !is_as_expected && relinked.misbehaves(rival, self.link_orders_timed, self.context.runner)? {
                self.restart = Some(Restart::Misbehaved(relinked.index));
                return Ok(None);
            }
        }
        self.stored_times += wanted.len() * self.context.rivals.len();
        round.map(Some)
    }
}

impl Executor for CommandExecutor<'_, '_> {
    fn scenario_count(&self) -> usize {
        self.places.len()
    }

    fn sample_count(&self, scenario: usize) -> SampleCount {
        SampleCount { link_orders: self.scenario(scenario).processes().len(), is_core_shared: false }
    }

    fn summarise(&self, scenario: usize) -> ScenarioSummary<'_> {
        ScenarioSummary::of_commands(self.scenario(scenario), self.machine)
    }

    /// Gives each scenario an equal part of the significance level, so that all their confidence intervals hold
    /// together. This is the Bonferroni correction.
    fn set_significance_level(&mut self, scenario: usize, significance_level: f64) {
        let (workload, index) = self.places[scenario];
        let part = significance_level / self.places.len() as f64;
        self.workloads[workload].scenarios[index].significance_level = Some(part);
    }

    fn time_link_order(&mut self, undecided: &[usize], rule: &StoppingRule) -> Result<bool> {
        if !self.allows_another_link_order(rule.deadline) {
            return Ok(false);
        }
        let start = Instant::now();
        for relinker in self.relinkers.iter().flatten() {
            relinker
                .put_in_place(self.link_orders_timed)
                .context("can't relink a rival in a new link order")?;
        }
        let linking = start.elapsed();

        let by_workload = undecided.iter().map(|&scenario| self.places[scenario]).into_group_map();
        let by_workload = by_workload.into_iter().sorted().collect_vec();
        let mut rounds_by_workload = vec![Vec::new(); by_workload.len()];
        let is_noisy = by_workload.iter().all(|(workload, _)| self.workloads[*workload].is_noisy());
        for number in 0.. {
            for ((workload, wanted), rounds) in by_workload.iter().zip(&mut rounds_by_workload) {
                let Some(round) = self.checked_round(*workload, wanted, number)? else { return Ok(false) };
                rounds.push(round);
            }
            if !self.wants_another_round(number + 1, start.elapsed() - linking, linking, is_noisy) {
                break;
            }
        }

        for ((workload, wanted), rounds) in by_workload.into_iter().zip(rounds_by_workload) {
            self.workloads[workload].add_link_order(self.link_orders_timed, &wanted, &rounds);
            if let Some(rival) = self.workloads[workload].rival_biased_by_slices() {
                self.restart = Some(Restart::SlicesAreBiased { workload, rival });
                return Ok(false);
            }
        }
        self.link_orders_timed += 1;
        self.last_link_order_time = start.elapsed();
        Ok(true)
    }
}
