//! Times the rivals of a race of commands in rounds, until the race is decided or its time is spent.
//!
//! A *round* runs every rival once, in a shuffled order or in alternate slices. The rivals are compared round by round,
//! so a slow drift of the machine affects both sides of each ratio alike. With two rivals, a round is a pair.
//!
//! Rivals that can be relinked get a new link order before each group of rounds, and a group is one sample for the
//! statistics. Where linking is slow, a group has more rounds, so that most of the time goes on the user's commands.
//! Without any relinking, a group is a single round.
//!
//! Stopping as soon as a test passed would give a false verdict too often. So the race is tested only when
//! [`AlphaSpending`] calls for an interim test, and at the significance level that it allows.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fastrand::Rng;
use itertools::{Itertools, izip};
use vtable_core::Machine;
use vtable_stats::{AlphaSpending, FINAL_SIGNIFICANCE_LEVEL, median};
use vtable_system::supervisor::shell::ShellOutcome;
use vtable_timer::{CoreCheck, CoreMonitor};
use vtable_timing::data::{MIN_LINK_ORDERS, ObservedCore};
use vtable_timing::judge::ScenarioSummary;
use vtable_timing::schedule::{core_knowledge_of, is_hurried};

use super::fidelity::RelinkedRival;
use super::recorder::{RunTimes, ScenarioRecorder, benchmarks};
use super::rival::BuiltRival;
use super::runs::CommandRunner;
use crate::collect::link::MAX_LINK_ORDERS;
use crate::data::{SHORTEST_SLICE, TimedRuns};

/// The largest share of the budget that may go on anything but the user's commands.
const OWN_SHARE: f64 = 0.09;
/// A link order is run again until its runs have taken this many times as long as its linking.
const RUNS_TO_LINKING: u32 = 16;
/// The most times that are kept, over all rivals and scenarios. Beyond this, a record would grow large.
const MOST_TIMES: usize = 80_000;
/// If a rival takes over this many times as long in slices as it does alone, the slices grow by [`SLICE_GROWTH`].
const MOST_SLOWED: f64 = 1.15;
const SLICE_GROWTH: u32 = 8;

/// The timed runs of a race of commands.
pub struct PairedRuns<'a, 'r> {
    pub rivals: &'a [BuiltRival<'a>],
    /// The rivals whose link order is varied.
    pub relinked: Vec<RelinkedRival<'a>>,
    pub runner: &'a mut CommandRunner<'r>,
    pub recorder: ScenarioRecorder,
    /// The runs of each rival, starting with its warm-up.
    pub runs: Vec<Vec<RunUsage>>,
    /// The length of a time slice, or `None` if the rivals aren't interleaved.
    pub slice: Option<Duration>,
    /// The generator that shuffles the order of the rivals in each round.
    pub rng: Rng,
}

pub enum TimingOutcome {
    /// The race was decided, or reached one of its limits.
    Finished,
    /// The rival with this index didn't behave as its original once it was relinked. The original is back in place.
    Misbehaved(usize),
}

/// What one run used and printed.
pub struct RunUsage {
    cpu_nanos: u64,
    peak_bytes: u64,
    /// The checksum of the run's standard output.
    output: u32,
    has_leftovers: bool,
}

impl RunUsage {
    pub fn of(ran: &ShellOutcome) -> Self {
        Self {
            cpu_nanos: (ran.cpu.as_nanos() as u64).max(1),
            peak_bytes: ran.peak_bytes.max(1),
            output: ran.stdout.checksum,
            has_leftovers: ran.has_leftovers,
        }
    }
}

impl PairedRuns<'_, '_> {
    /// Times rounds until the race is decided. The budget lasts from `start` to `end`.
    ///
    /// With a `limit` from `--fail-if-slower`, the race is decided against that.
    pub fn run(
        &mut self,
        machine: &mut Machine,
        [start, end]: [Instant; 2],
        limit: Option<f64>,
    ) -> Result<TimingOutcome> {
        let budget = end - start;
        let mut alpha_spending = AlphaSpending::starting_at(MIN_LINK_ORDERS);
        let mut monitor = None;
        if self.slice.is_some() {
            let tick_nanos = machine.clock_tick_nanos.unwrap_or(1);
            let monitor = monitor.insert(CoreMonitor::start(core_knowledge_of(machine), tick_nanos));
            self.slice = Some(self.fit_slice(monitor)?);
        }

        for link_order in 0..MAX_LINK_ORDERS {
            let began = Instant::now();
            for relinked in &self.relinked {
                relinked.relinker.put_in_place(link_order).context("can't link a build again")?;
            }
            let linking =
                if self.relinked.is_empty() || is_hurried() { Duration::ZERO } else { began.elapsed() };

            let enough =
                Instant::now() + (RUNS_TO_LINKING * linking).min(budget / (2 * MIN_LINK_ORDERS as u32));
            let mut rounds = Vec::new();
            let mut core_checks = Vec::new();
            while rounds.is_empty() || (Instant::now() < enough && !self.is_full()) {
                let round = self.round(monitor.as_mut(), &mut core_checks);
                if let Some(index) = self.find_misbehaving_rival(link_order, &round)? {
                    return Ok(TimingOutcome::Misbehaved(index));
                }
                let mut times = Vec::new();
                for (index, ran) in round?.iter().enumerate() {
                    times.push(self.note_run(index, ran));
                }
                rounds.push(times);
            }
            let core = monitor
                .as_ref()
                .map_or(ObservedCore::Unknown, |monitor| monitor.sustained_state(&core_checks));
            self.recorder.add(link_order, core, &rounds)?;
            machine.free_pace = monitor.as_ref().and_then(|monitor| monitor.cores.free_pace);

            if let Some(significance_level) = alpha_spending.next_interim_test(link_order + 1, false) {
                self.recorder.set_significance_level(significance_level);
                let is_decided = |scenario| ScenarioSummary::of_commands(scenario, machine).is_decided(limit);
                if self.recorder.scenarios.iter().all(is_decided) {
                    return Ok(TimingOutcome::Finished);
                }
            }

            // The next link order would probably take as long as this one, both in all and in linking.
            let would_overrun = Instant::now() + began.elapsed() > end;
            let overhead = start.elapsed().saturating_sub(self.runner.spent) + linking;
            let is_spent = would_overrun || overhead > budget.mul_f64(OWN_SHARE);
            if link_order + 1 >= MIN_LINK_ORDERS && (is_spent || self.is_full()) {
                break;
            }
        }
        self.recorder.set_significance_level(FINAL_SIGNIFICANCE_LEVEL);
        Ok(TimingOutcome::Finished)
    }

    /// Runs each rival once, in shuffled order, and returns the runs in the rivals' own order.
    ///
    /// If the rivals are interleaved, the core checks between their slices are added to `core_checks`.
    fn round(
        &mut self,
        monitor: Option<&mut CoreMonitor>,
        core_checks: &mut Vec<CoreCheck>,
    ) -> Result<Vec<ShellOutcome>> {
        let mut order = (0..self.rivals.len()).collect_vec();
        self.rng.shuffle(&mut order);
        if let Some((slice, monitor)) = self.slice.zip(monitor) {
            let expected = self.relative_times();
            let (ran, checks) = self.runner.interleave(self.rivals, &order, &expected, slice, monitor)?;
            core_checks.extend(checks);
            return Ok(ran);
        }
        let mut ran = Vec::new();
        for index in order {
            ran.push((index, self.runner.run(&self.rivals[index])?));
        }
        Ok(ran.into_iter().sorted_by_key(|(index, _)| *index).map(|(_, ran)| ran).collect())
    }

    /// Returns the index of a rival whose link order is the reason that a `round` failed, or printed something new.
    fn find_misbehaving_rival(
        &mut self,
        link_order: usize,
        round: &Result<Vec<ShellOutcome>>,
    ) -> Result<Option<usize>> {
        for relinked in &mut self.relinked {
            let index = relinked.index;
            let is_as_expected =
                round.as_ref().is_ok_and(|ran| relinked.is_expected(ran[index].stdout.checksum));
            if !is_as_expected && relinked.misbehaves(&self.rivals[index], link_order, self.runner)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Finds a length of slice at which no rival is much slower than it is alone.
    ///
    /// A rival whose data is evicted from a cache between its slices slows down by a factor of its own, which would
    /// bias a ratio. Longer slices make that rarer.
    fn fit_slice(&mut self, monitor: &mut CoreMonitor) -> Result<Duration> {
        let mut alone = self.runs.iter().map(|runs| Duration::from_nanos(runs[0].cpu_nanos)).collect_vec();
        let order = (0..alone.len()).collect_vec();
        let mut slice = SHORTEST_SLICE;
        loop {
            let (sliced_runs, _core_checks) =
                self.runner.interleave(self.rivals, &order, &self.relative_times(), slice, monitor)?;
            let mut has_slowed = false;
            for (rival, sliced, alone) in izip!(self.rivals, sliced_runs, &mut alone) {
                let is_slowed = |alone: Duration| sliced.cpu > alone.mul_f64(MOST_SLOWED).max(slice);
                // The machine itself may have slowed since the rival ran alone, so it runs alone once more.
                if !has_slowed && is_slowed(*alone) {
                    *alone = self.runner.run(rival)?.cpu;
                    has_slowed = is_slowed(*alone);
                }
            }
            if !has_slowed {
                return Ok(slice);
            }
            slice *= SLICE_GROWTH;
        }
    }

    /// Notes what a run of the rival at `index` used, and returns its times.
    fn note_run(&mut self, index: usize, ran: &ShellOutcome) -> RunTimes {
        self.runs[index].push(RunUsage::of(ran));
        let found = self.recorder.is_of_benchmarks.then(|| benchmarks(ran, self.rivals[index].folder()));
        let time = if self.slice.is_some() { ran.cpu } else { ran.elapsed };
        RunTimes { nanos: time.as_nanos() as u64, benchmarks: found.unwrap_or_default() }
    }

    /// Returns whether the record has as many times as it should hold.
    fn is_full(&self) -> bool {
        self.runs[0].len() * self.runs.len() * self.recorder.scenarios.len() >= MOST_TIMES
    }

    /// Returns each rival's median CPU time as a multiple of the first rival's.
    ///
    /// The warm-up tells that only roughly, so it counts only until there are other runs.
    fn relative_times(&self) -> Vec<f64> {
        let ratio = |runs: &Vec<RunUsage>| {
            let pairs = runs.iter().zip(&self.runs[0]).skip(usize::from(runs.len() > 1));
            median(pairs.map(|(ours, first)| ours.cpu_nanos as f64 / first.cpu_nanos as f64))
        };
        self.runs.iter().map(ratio).collect()
    }

    /// Returns each rival's runs as the record stores them. That says which outputs are equal, and holds nothing of
    /// them.
    pub fn summed_up(&self) -> Vec<TimedRuns> {
        // This gives the checksum of a rival's output, if it ran more than once and always printed the same.
        let repeated = |runs: &Vec<RunUsage>| {
            runs.iter().map(|run| run.output).all_equal_value().ok().filter(|_| runs.len() > 1)
        };
        let sum_up = |runs: &Vec<RunUsage>| TimedRuns {
            cpu_nanos: runs[1..].iter().map(|run| run.cpu_nanos).collect(),
            peak_bytes: runs[1..].iter().map(|run| run.peak_bytes).collect(),
            output: repeated(runs)
                .and_then(|own| self.runs.iter().position(|other| repeated(other) == Some(own))),
            has_leftovers: runs.iter().any(|run| run.has_leftovers),
        };
        self.runs.iter().map(sum_up).collect()
    }
}
