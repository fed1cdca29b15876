//! Runs the rivals in pairs, with a new link for each where there can be one, until the race is decided.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fastrand::Rng;
use itertools::{Itertools, izip};
use vtable_timer::{Moment, Watch};

use super::fidelity::Relinked;
use super::rival::Rival;
use super::runs::Runner;
use super::tally::{Lap, Tally, benchmarks};
use crate::data::{Runs, SLICE};
use vtable_core::Machine;
use vtable_stats::median;
use vtable_stats::{AlphaSpending, FINAL_SIGNIFICANCE_LEVEL};
use vtable_system::supervisor::shell::Ran;
use vtable_timing::data::{Core, ENOUGH_LINKS};
use vtable_timing::judge::Summary;
use vtable_timing::schedule::{cores_of, is_hurried};

/// Of the budget, the most that may go on anything but the user's commands.
const OWN_SHARE: f64 = 0.09;
/// A link is run again until its runs have taken this many times as long as its making.
const RUNS_TO_LINKING: u32 = 16;
/// Beyond these, a record would grow large.
const MOST_LINKS: usize = 2000;
const MOST_TIMES: usize = 80_000;
/// A rival's time in slices over its time alone, beyond which the slices grow by this factor.
const MOST_SLOWED: f64 = 1.15;
const SLICE_GROWTH: u32 = 8;

pub struct Pairs<'a, 'r> {
    pub rivals: &'a [Rival<'a>],
    pub relinked: Vec<Relinked<'a>>,
    pub runner: &'a mut Runner<'r>,
    pub tally: Tally,
    /// Each rival's, the warm-up first.
    pub runs: Vec<Vec<Seen>>,
    /// `None` for whole runs.
    pub slice: Option<Duration>,
    pub rng: Rng,
}

pub enum Ending {
    Finished,
    /// The rival at this place didn't behave as its original once it was relinked. The original is back in place.
    Misbehaved(usize),
}

/// What is kept of a run.
pub struct Seen {
    cpu_nanos: u64,
    peak_bytes: u64,
    output: u32,
    has_leftovers: bool,
}

impl Seen {
    pub fn of(ran: &Ran) -> Self {
        let (cpu_nanos, output) = ((ran.cpu.as_nanos() as u64).max(1), ran.stdout.checksum);
        Self { cpu_nanos, peak_bytes: ran.peak_bytes.max(1), output, has_leftovers: ran.has_leftovers }
    }
}

impl Pairs<'_, '_> {
    /// The budget lasts from `start` to `end`.
    pub fn take(
        &mut self,
        machine: &mut Machine,
        [start, end]: [Instant; 2],
        limit: Option<f64>,
    ) -> Result<Ending> {
        let (budget, mut alpha_spending) = (end - start, AlphaSpending::starting_at(ENOUGH_LINKS));
        let tick = machine.clock_tick_nanos.unwrap_or(1);
        let mut watch = self.slice.map(|_| Watch::start(cores_of(machine), tick));
        self.slice = watch.as_mut().map(|watch| self.fit_slice(watch)).transpose()?;
        for link in 0..MOST_LINKS {
            let began = Instant::now();
            for relinked in &self.relinked {
                relinked.relinker.put_in_place(link).context("can't link a build again")?;
            }
            let linking =
                if self.relinked.is_empty() || is_hurried() { Duration::ZERO } else { began.elapsed() };
            let enough = Instant::now() + (RUNS_TO_LINKING * linking).min(budget / (2 * ENOUGH_LINKS as u32));
            let (mut rounds, mut moments) = (Vec::new(), Vec::new());
            while rounds.is_empty() || (Instant::now() < enough && !self.is_full()) {
                let round = self.round(watch.as_mut(), &mut moments);
                if let Some(place) = self.find_misbehaving_link(link, &round)? {
                    return Ok(Ending::Misbehaved(place));
                }
                let ran = round?;
                rounds.push(ran.iter().enumerate().map(|(place, ran)| self.lap(place, ran)).collect());
            }
            self.tally.add(
                link,
                watch.as_ref().map_or(Core::Unknown, |watch| watch.state(&moments)),
                &rounds,
            )?;
            machine.free_pace = watch.as_ref().and_then(|watch| watch.cores.free_pace);

            if let Some(risk) = alpha_spending.next_interim_test(link + 1, false) {
                self.tally.share(risk);
                if self
                    .tally
                    .scenarios
                    .iter()
                    .all(|each| Summary::of_commands(each, machine).is_decided(limit))
                {
                    return Ok(Ending::Finished);
                }
            }
            let is_spent = Instant::now() + began.elapsed() > end
                || start.elapsed().saturating_sub(self.runner.spent) + linking > budget.mul_f64(OWN_SHARE);
            if link + 1 >= ENOUGH_LINKS && (is_spent || self.is_full()) {
                break;
            }
        }
        self.tally.share(FINAL_SIGNIFICANCE_LEVEL);
        Ok(Ending::Finished)
    }

    /// Runs each rival once, in shuffled order, and returns the runs in the rivals' own order.
    fn round(&mut self, watch: Option<&mut Watch>, moments: &mut Vec<Moment>) -> Result<Vec<Ran>> {
        let mut order = (0..self.rivals.len()).collect_vec();
        self.rng.shuffle(&mut order);
        if let Some((slice, watch)) = self.slice.zip(watch) {
            let (ran, core_checks) =
                self.runner.interleave(self.rivals, &order, &self.expected(), slice, watch)?;
            moments.extend(core_checks);
            return Ok(ran);
        }
        let mut ran = Vec::new();
        for place in order {
            ran.push((place, self.runner.run(&self.rivals[place])?));
        }
        Ok(ran.into_iter().sorted_by_key(|(place, _)| *place).map(|(_, ran)| ran).collect())
    }

    /// Returns the place of a rival whose link is the reason that a `round` failed, or printed something new.
    fn find_misbehaving_link(&mut self, link: usize, round: &Result<Vec<Ran>>) -> Result<Option<usize>> {
        for relinked in &mut self.relinked {
            let place = relinked.place;
            let is_as_expected =
                round.as_ref().is_ok_and(|ran| relinked.is_expected(ran[place].stdout.checksum));
            if !is_as_expected && relinked.misbehaves(&self.rivals[place], link, self.runner)? {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// A rival whose data leaves a cache between its turns slows down by a factor of its own, which would bias a ratio.
    fn fit_slice(&mut self, watch: &mut Watch) -> Result<Duration> {
        let mut alone = self.runs.iter().map(|runs| Duration::from_nanos(runs[0].cpu_nanos)).collect_vec();
        let (order, mut slice) = ((0..alone.len()).collect_vec(), SLICE);
        loop {
            let (sliced, _) = self.runner.interleave(self.rivals, &order, &self.expected(), slice, watch)?;
            let mut has_slowed = false;
            for (rival, sliced, alone) in izip!(self.rivals, sliced, &mut alone) {
                let is_slowed = |alone: Duration| sliced.cpu > alone.mul_f64(MOST_SLOWED).max(slice);
                // The machine itself may have slowed since.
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

    fn lap(&mut self, place: usize, ran: &Ran) -> Lap {
        self.runs[place].push(Seen::of(ran));
        let found = self.tally.is_of_benchmarks.then(|| benchmarks(ran, self.rivals[place].folder()));
        let time = if self.slice.is_some() { ran.cpu } else { ran.elapsed };
        Lap { nanos: time.as_nanos() as u64, benchmarks: found.unwrap_or_default() }
    }

    fn is_full(&self) -> bool {
        self.runs[0].len() * self.runs.len() * self.tally.scenarios.len() >= MOST_TIMES
    }

    /// Each rival's time over the first's. The warm-up tells that only roughly.
    fn expected(&self) -> Vec<f64> {
        let ratio = |runs: &Vec<Seen>| {
            let pairs = runs.iter().zip(&self.runs[0]).skip(usize::from(runs.len() > 1));
            median(pairs.map(|(ours, first)| ours.cpu_nanos as f64 / first.cpu_nanos as f64))
        };
        self.runs.iter().map(ratio).collect()
    }

    /// For the record, which tells outputs apart and holds nothing of them.
    pub fn summed_up(&self) -> Vec<Runs> {
        let repeated = |runs: &Vec<Seen>| {
            runs.iter().map(|run| run.output).all_equal_value().ok().filter(|_| runs.len() > 1)
        };
        let sum_up = |runs: &Vec<Seen>| Runs {
            cpu_nanos: runs[1..].iter().map(|run| run.cpu_nanos).collect(),
            peak_bytes: runs[1..].iter().map(|run| run.peak_bytes).collect(),
            output: repeated(runs)
                .and_then(|own| self.runs.iter().position(|other| repeated(other) == Some(own))),
            has_leftovers: runs.iter().any(|run| run.has_leftovers),
        };
        self.runs.iter().map(sum_up).collect()
    }
}
