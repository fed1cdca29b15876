//! Runs a job on rivals that each live in a process of their own, as the rivals of a race do.
//!
//! A timing can't span two processes without including the context switches. So each rival times its own batches and
//! makes its own core checks, in `csrc/driver/main.c`. This thread only hands out the turns, in shuffled order, and
//! interprets the raw readings that come back. It shares one CPU with all the rivals, and only one of them runs at a
//! time. An external rival has a single placement.
//!
//! The phases are those of `in_process.rs`: time every round, retry for a free core, and count hardware events. Long
//! passes are the exception. A busy host would interrupt nearly every one, so they are neither retried nor sorted by
//! the state of the core.

use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;

use crate::data::Metric;
use crate::job::{TimingJob, TimingResult, WaitBudget};
use crate::monitor::{CoreMonitor, RawCoreCheck};
use crate::native;
use crate::tally::{BatchCounts, BatchTally, CountedBatch, EventCounts, Round, TimedBatch};

/// The index of an external rival's only placement.
const ONLY_PLACEMENT: usize = 0;
/// The most extra turns that a rival gets in each round, in order to complete one state of the core.
const MAX_COMPLETING_TURNS: usize = 4;
/// The length of a turn that is retried for a free core. The training at its start takes longer than a core usually
/// stays free, so its batches go on for this long, in order to meet the next free stretch.
const RETRY_TURN_TIME: Duration = Duration::from_millis(4);

/// What an external rival is to do in one turn.
#[derive(Clone, Copy)]
pub struct TurnRequest {
    /// The number of batches to time.
    pub batches: usize,
    /// Roughly how many cycles each part of a core check should take.
    pub check_cycles: u64,
    /// The CPU to run on, or `None` if threads can't be pinned.
    pub cpu: Option<usize>,
}

/// A rival in a process of its own, which runs only when it is asked to. It times its own batches, and makes a core
/// check on each side of them.
pub trait ExternalRival {
    /// Returns the number of items that one batch visits.
    fn calls_per_batch(&self) -> u64;

    /// Estimates the time of one batch, with any set-up that it needs.
    fn batch_time(&self) -> Duration;

    /// Takes a turn, and returns its core checks in order. They cover at least one timed batch, and no more batches
    /// than were requested.
    fn take_turn(&mut self, request: TurnRequest) -> Result<Vec<RawCoreCheck>>;

    /// Returns how often `event` occurs in one batch, if it can be counted. The timer calls this just after a turn.
    fn count_event(&mut self, event: Metric) -> Result<Option<u64>>;
}

impl TimingJob {
    /// Pins this thread, starts the rivals with `start_rivals` so that they inherit its CPU, and times them.
    pub fn run_external<'a>(
        &self,
        start_rivals: &dyn Fn() -> Result<Vec<Box<dyn ExternalRival + 'a>>>,
    ) -> Result<TimingResult> {
        let start = Instant::now();
        let monitor = CoreMonitor::start(self.cores.clone(), self.tick_nanos);
        let batches_per_round = self.batch_kind.batches_per_round();
        let mut timer = ExternalTimer {
            monitor,
            rivals: start_rivals()?,
            batches_per_round,
            rng: Rng::with_seed(self.seed),
        };
        let mut tally = BatchTally {
            calls_per_batch: timer.rivals.iter().map(|rival| rival.calls_per_batch()).collect(),
            rounds: (0..self.rounds).map(|_| Round::new(timer.rivals.iter().map(|_| 1))).collect(),
            event_counts: EventCounts::default(),
            keep: self.batch_kind.batch_to_keep(),
        };

        // No wait can keep the core free for a long pass, but a round that starts on a free core has a better chance.
        // So with long passes, a fixed wait budget is spent before the rounds.
        let can_wait = self.batch_kind.can_wait_for_free_core();
        let start_deadline = match self.wait_budget {
            WaitBudget::Fixed(allowance) if !can_wait => Some(Instant::now() + allowance),
            _ => None,
        };
        let full_round = vec![vec![batches_per_round]; timer.rivals.len()];
        for round in &mut tally.rounds {
            if let Some(deadline) = start_deadline {
                timer.monitor.find_free_core(deadline);
            }
            timer.take_turns(round, &full_round, None)?;
        }

        let wait_start = Instant::now();
        let deadline = wait_start + self.wait_budget.allowance(start.elapsed());
        if can_wait {
            for round in &mut tally.rounds {
                timer.retry_on_free_core(round, deadline)?;
            }
        }
        let waited = wait_start.elapsed();
        if can_wait {
            timer.complete_one_state(&mut tally)?;
        }

        // Each event costs a batch, so a job of long passes counts only the first few.
        let countable_events = self.events.len().min(batches_per_round);
        tally.event_counts = timer.count_events(&self.events[..countable_events])?;

        let CoreMonitor { cores, longest_free_stretch, .. } = timer.monitor;
        let samples = if can_wait {
            tally.samples_by_state(cores.free_pace, longest_free_stretch)
        } else {
            Vec::from_iter(tally.samples_of_long_batches(cores.free_pace))
        };
        Ok(TimingResult { processes: vec![samples], cores, waited })
    }
}

/// The state of a running job. A `rival` argument is an index into `rivals`.
struct ExternalTimer<'a> {
    monitor: CoreMonitor,
    rivals: Vec<Box<dyn ExternalRival + 'a>>,
    batches_per_round: usize,
    rng: Rng,
}

impl ExternalTimer<'_> {
    /// Times the batches that the round still lacks on a free core, until it has them all or the deadline passes.
    fn retry_on_free_core(&mut self, round: &mut Round, deadline: Instant) -> Result<()> {
        while Instant::now() < deadline {
            let missing = round.missing_on_free_core(self.monitor.cores.free_pace);
            if missing.iter().flatten().all(|&batches| batches == 0) {
                break;
            }
            self.take_turns(round, &missing, Some(deadline))?;
        }
        Ok(())
    }

    /// Gives extra turns, without waiting, so that every rival has enough batches in one state of the core.
    ///
    /// One turn holds all of a rival's batches for a round, and so often meets only one state. With many rivals, some
    /// turn would meet the rarer state in nearly every link order, and that link order would then give no figure.
    fn complete_one_state(&mut self, tally: &mut BatchTally) -> Result<()> {
        for _ in 0..MAX_COMPLETING_TURNS {
            let missing_by_round = tally.missing_in_nearer_state(self.monitor.cores.free_pace);
            for (round, missing) in tally.rounds.iter_mut().zip(missing_by_round) {
                self.take_turns(round, &missing, None)?;
            }
        }
        Ok(())
    }

    /// Gives one turn to each rival that has `wanted` batches, in shuffled order, and adds the batches to `round`.
    ///
    /// With a deadline, each turn first waits for a free core, and then lasts at least [`RETRY_TURN_TIME`].
    fn take_turns(
        &mut self,
        round: &mut Round,
        wanted: &BatchCounts,
        deadline: Option<Instant>,
    ) -> Result<()> {
        let mut rivals = wanted.iter().positions(|batches| batches[ONLY_PLACEMENT] > 0).collect_vec();
        self.rng.shuffle(&mut rivals);

        for rival in rivals {
            let batch_count = if let Some(deadline) = deadline {
                if !self.monitor.find_free_core(deadline) {
                    break;
                }
                let batches_that_fit = RETRY_TURN_TIME.div_duration_f64(self.rivals[rival].batch_time());
                self.batches_per_round.max(batches_that_fit as usize)
            } else {
                wanted[rival][ONLY_PLACEMENT]
            };

            native::forget_branches();
            let batches = self.time_batches(rival, batch_count)?;
            round.batches[rival][ONLY_PLACEMENT].extend(batches);
        }
        Ok(())
    }

    /// Has a rival time `batch_count` batches. A rival may time fewer than it is asked to, and is then asked again.
    fn time_batches(&mut self, rival: usize, batch_count: usize) -> Result<Vec<TimedBatch>> {
        let mut batches = Vec::new();
        while batches.len() < batch_count {
            // The monitor learns a free core's pace only from its own core checks, and not from a rival's.
            self.monitor.check_core();

            let raw_checks = self.rivals[rival].take_turn(TurnRequest {
                batches: batch_count - batches.len(),
                check_cycles: self.monitor.check_cycles,
                cpu: self.monitor.cores.cpus.first().copied(),
            })?;
            let turn_end = Instant::now();
            let last_raw_check = &raw_checks[raw_checks.len() - 1];

            // A timed batch lies between the core check that reports it and the check before that one.
            let mut previous_check = None;
            for raw_check in &raw_checks {
                let after = self.monitor.interpret(raw_check, last_raw_check, turn_end);
                if let Some(before) = previous_check
                    && raw_check.batch_nanos > 0
                {
                    batches.push(TimedBatch { nanos: raw_check.batch_nanos as f64, before, after });
                }
                previous_check = Some(after);
            }
        }
        Ok(batches)
    }

    /// Counts each event in one batch of each rival.
    fn count_events(&mut self, events: &[Metric]) -> Result<EventCounts> {
        let mut counts = EventCounts { events: events.into(), batches: Vec::new() };
        if events.is_empty() {
            return Ok(counts);
        }

        for rival in 0..self.rivals.len() {
            // A turn warms the rival up. Its time stands in for that of the counted batches, which aren't timed.
            let nanos = self.time_batches(rival, 1)?[0].nanos;

            let mut batches = Vec::new();
            for &event in events {
                let before = self.monitor.check_core();
                let count = self.rivals[rival].count_event(event)?;
                let after = self.monitor.check_core();
                batches.push(CountedBatch { batch: TimedBatch { nanos, before, after }, count });
            }
            counts.batches.push(batches);
        }
        Ok(counts)
    }
}
