//! Runs a job on rivals whose kernels are linked into this program.
//!
//! The rivals take short turns in shuffled order, so that drift in the machine's speed affects them all alike. The
//! price is that each rival evicts the others' data, so a turn starts by warming the caches as its `BatchKind` says.
//!
//! A job has three phases:
//!
//! 1. Every round is timed, whatever the state of the core. A quiet machine thus never waits, and a busy one shows
//!    what the calls cost on a shared core.
//! 2. Each kernel that has too few batches from a free core is retried, until the wait budget is spent.
//! 3. Hardware events are counted. This comes last, because a counter is read by a system call, which would disturb
//!    a timed batch that followed it.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;

use crate::batch_kind::{BatchKind, LONG_PASS_TIME};
use crate::counter::PerfCounter;
use crate::data::Metric;
use crate::job::{MIN_TICKS_PER_BATCH, TimingJob, TimingResult};
use crate::monitor::{CoreCheck, CoreMonitor, SETTLING_TIME};
use crate::native;
use crate::runner::BatchRunner;
use crate::subject::TaskIndex;
use crate::system::THIS_THREAD;
use crate::tally::{
    BatchCounts, BatchTally, CountedBatch, EventCounts, MIN_BATCHES_PER_STATE, Round, TimedBatch,
};
use crate::turns::{RoundStep, plan_round};

/// The last-level cache is warm once a lap takes more than this fraction of the time of the lap before.
const WARM_LAP_RATIO: f64 = 0.98;
const MAX_WARM_UP_LAPS: usize = 8;
/// How long a turn that has warmed the last-level cache stays on a shared core, before another CPU is tried.
const MAX_WARM_WAIT: Duration = Duration::from_millis(20);
/// The number of trial batches from which a rival's batch length is chosen.
const SIZING_BATCHES: usize = 8;

impl TimingJob {
    /// Pins this thread, builds the rivals with `build_rivals`, and times them.
    ///
    /// The rivals are built only once the thread is on its CPU, so that their pages are local to it (NUMA). This
    /// function isn't generic, because a generic one would be compiled with its caller, without optimisation.
    ///
    /// Fails if the rivals can't be built, or if a checksum shows that one of them didn't do its work.
    pub fn run(&self, build_rivals: &dyn Fn() -> Result<Vec<BatchRunner>>) -> Result<TimingResult> {
        let start = Instant::now();
        let monitor = CoreMonitor::start(self.cores.clone(), self.tick_nanos);
        let mut timer = InProcessTimer {
            monitor,
            runners: build_rivals()?,
            batch_kind: self.batch_kind,
            rng: Rng::with_seed(self.seed),
        };

        for &task in &self.tasks {
            timer.lengthen_batches(task, self.tick_nanos);
        }
        if self.batch_kind == BatchKind::InMemory {
            // Flush the caches, or the fixture that was built last would start partly cached.
            black_box(vec![1u8; self.last_cache_bytes as usize]);
        }
        let mut tallies = self.tasks.iter().map(|&task| (task, timer.empty_tally(self.rounds))).collect_vec();

        // Phase 1: time every round, whatever the state of the core.
        let batches_per_round = self.batch_kind.batches_per_round();
        let full_round = timer.placement_counts().map(|count| vec![batches_per_round; count]).collect_vec();
        for (task, tally) in &mut tallies {
            for round in &mut tally.rounds {
                timer.take_turns(*task, round, &full_round, None);
            }
        }

        // Phase 2: retry for a free core. Rounds are the outer loop, so that every task gets its first rounds.
        let wait_start = Instant::now();
        let deadline = wait_start + self.wait_budget.allowance(start.elapsed());
        for round in 0..self.rounds {
            for (task, tally) in &mut tallies {
                timer.retry_on_free_core(*task, &mut tally.rounds[round], deadline);
            }
        }
        let waited = wait_start.elapsed();

        // Phase 3: count hardware events.
        for (task, tally) in &mut tallies {
            tally.event_counts = timer.count_events(*task, &self.events);
        }

        for runner in &timer.runners {
            runner.verify()?;
        }
        let CoreMonitor { cores, longest_free_stretch, .. } = timer.monitor;
        let processes = tallies
            .iter()
            .map(|(_, tally)| tally.samples_by_state(cores.free_pace, longest_free_stretch))
            .collect();
        Ok(TimingResult { processes, cores, waited })
    }
}

/// The state of a running job. A `rival` argument is an index into `runners`.
struct InProcessTimer {
    monitor: CoreMonitor,
    runners: Vec<BatchRunner>,
    batch_kind: BatchKind,
    rng: Rng,
}

impl InProcessTimer {
    /// Returns each rival's number of placements.
    fn placement_counts(&self) -> impl Iterator<Item = usize> {
        self.runners.iter().map(|runner| runner.subject.placement_count())
    }

    fn empty_tally(&self, rounds: usize) -> BatchTally {
        BatchTally {
            calls_per_batch: self.runners.iter().map(BatchRunner::calls_in_batch).collect(),
            rounds: (0..rounds).map(|_| Round::new(self.placement_counts())).collect(),
            event_counts: EventCounts::default(),
            keep: self.batch_kind.batch_to_keep(),
        }
    }

    /// Multiplies each rival's calls per batch, where needed, so that a batch lasts `MIN_TICKS_PER_BATCH` ticks.
    fn lengthen_batches(&mut self, task: TaskIndex, tick_nanos: u64) {
        let min_batch_nanos = (MIN_TICKS_PER_BATCH * tick_nanos) as f64;

        for runner in &mut self.runners {
            let mut quickest = f64::INFINITY;
            for placement in (0..runner.subject.placement_count()).cycle().take(SIZING_BATCHES) {
                let batch = runner.next_batch(task, placement);
                let nanos = self.monitor.time(|| batch.run());
                quickest = quickest.min(nanos);
                // One long batch is enough to show that the batches are long enough.
                if nanos >= LONG_PASS_TIME.as_nanos() as f64 {
                    break;
                }
            }

            // A batch that is shorter than a tick may be read as taking no time.
            let batch_nanos = quickest.max(tick_nanos as f64);
            runner.target_batch_calls *= (min_batch_nanos / batch_nanos).ceil().max(1.0) as usize;
        }
    }

    /// Runs one batch of each kernel for each event, and counts it. An event that can't be opened is left out.
    fn count_events(&mut self, task: TaskIndex, wanted_events: &[Metric]) -> EventCounts {
        let mut counts = EventCounts::default();
        let mut counters = Vec::new();
        for &event in wanted_events {
            if let Ok(counter) = PerfCounter::open(event, THIS_THREAD) {
                counts.events.push(event);
                counters.push(counter);
            }
        }
        if counters.is_empty() {
            return counts;
        }

        for rival in 0..self.runners.len() {
            self.warm_up(rival, task, 0);
            for placement in 0..self.runners[rival].subject.placement_count() {
                // An uncounted batch warms this placement's code and trains the branch predictor.
                self.runners[rival].next_batch(task, placement).run();
                let batches =
                    counters.iter_mut().map(|counter| self.count_batch(rival, task, placement, counter));
                counts.batches.push(batches.collect());
            }
        }
        counts
    }

    /// Counts one batch. The batch is timed too, but only so that the state of the core can be decided.
    fn count_batch(
        &mut self,
        rival: usize,
        task: TaskIndex,
        placement: usize,
        counter: &mut PerfCounter,
    ) -> CountedBatch {
        let before = self.monitor.check_core();
        let batch = self.runners[rival].next_batch(task, placement);
        let mut count = None;
        let nanos = self.monitor.time(|| count = counter.count(|| batch.run()));
        let after = self.monitor.check_core();
        CountedBatch { batch: TimedBatch { nanos, before, after }, count }
    }

    /// Times the batches that the round still lacks on a free core, until it has them all or the deadline passes.
    fn retry_on_free_core(&mut self, task: TaskIndex, round: &mut Round, deadline: Instant) {
        while Instant::now() < deadline {
            let missing = round.missing_on_free_core(self.monitor.cores.free_pace);
            if missing.iter().flatten().all(|&batches| batches == 0) {
                break;
            }
            self.take_turns(task, round, &missing, Some(deadline));
        }
    }

    /// Returns the number of batches in one turn.
    ///
    /// Short turns are best, since the batches that a ratio compares are then close in time. But in cache each turn
    /// starts with a warm-up lap, which is long for a large fixture, so there a turn lasts several laps.
    fn batches_per_turn(&self) -> usize {
        let batches_in_lap = |runner: &BatchRunner| runner.subject.item_count() / runner.target_batch_calls;
        let longest_lap = self.runners.iter().map(batches_in_lap).max().unwrap_or(0);
        match self.batch_kind {
            BatchKind::InPrivateCache => (2 * longest_lap).max(1),
            BatchKind::InLastLevelCache => (4 * longest_lap).max(1),
            BatchKind::InMemory | BatchKind::WholePasses(_) => self.placement_counts().max().unwrap_or(1),
        }
    }

    /// Times the `wanted` batches in shuffled turns, and adds them to `round`.
    ///
    /// Without a deadline, the batches run whatever the state of the core. With one, each turn first waits for a free
    /// core, and ends early if it loses that core.
    fn take_turns(
        &mut self,
        task: TaskIndex,
        round: &mut Round,
        wanted: &BatchCounts,
        deadline: Option<Instant>,
    ) {
        let batches_per_turn = self.batches_per_turn();
        // After a wait, the SMT sibling has just had the branch predictor, and a kernel's first batch only retrains
        // it. So a retry runs several batches in a row at each placement.
        let batches_in_a_row = if deadline.is_some() { MIN_BATCHES_PER_STATE } else { 1 };
        // The core check that ends one turn can also start the next, unless much happens between the two.
        let can_reuse_check = deadline.is_none() && batches_per_turn == 1;

        let mut last_check = None;
        for step in
            plan_round(wanted, batches_in_a_row, batches_per_turn.max(batches_in_a_row), &mut self.rng)
        {
            let RoundStep::Turn { rival, placements } = step else {
                native::forget_branches();
                last_check = None;
                continue;
            };
            if let Some(deadline) = deadline
                && !self.monitor.find_free_core(deadline)
            {
                break;
            }

            self.warm_up(rival, task, placements[0]);
            let mut before = match last_check {
                Some(check) if can_reuse_check => check,
                _ => self.monitor.check_core(),
            };

            for placement in placements {
                if let Some(deadline) = deadline
                    && before.free_for.is_none()
                {
                    match self.stay_warm_until_free(rival, task, placement, deadline) {
                        Some(free_check) => before = free_check,
                        None => break,
                    }
                }

                let batch = self.runners[rival].next_batch(task, placement);
                let nanos = self.monitor.time(|| batch.run());
                let after = self.monitor.check_core();

                round.batches[rival][placement].push(TimedBatch { nanos, before, after });
                before = after;
                last_check = Some(after);
            }
        }
    }

    /// Runs untimed batches until the core is free again, and returns the core check that found it so. Returns `None`
    /// if the turn should end instead.
    ///
    /// During an idle wait, other guests evict our data from the last-level cache and our branches from the predictor.
    /// Warming those again takes longer than a core usually stays free. So a turn that depends on the last-level cache
    /// waits by going on with its calls. Any other turn just ends.
    fn stay_warm_until_free(
        &mut self,
        rival: usize,
        task: TaskIndex,
        placement: usize,
        deadline: Instant,
    ) -> Option<CoreCheck> {
        if self.batch_kind != BatchKind::InLastLevelCache {
            return None;
        }

        let give_up_at = deadline.min(Instant::now() + MAX_WARM_WAIT);
        while Instant::now() < give_up_at {
            self.runners[rival].next_batch(task, placement).run();
            let check = self.monitor.check_core();
            if check.has_been_free_for(SETTLING_TIME) {
                return Some(check);
            }
        }
        None
    }

    /// Leaves the caches as they would be if this rival ran alone.
    fn warm_up(&mut self, rival: usize, task: TaskIndex, placement: usize) {
        let mut run_lap = || self.monitor.time(|| self.runners[rival].warm_up(task, placement));
        match self.batch_kind {
            BatchKind::InPrivateCache => {
                run_lap();
            }
            // A last-level cache may keep a line only once the line has been reused, and so fills over several laps.
            BatchKind::InLastLevelCache => {
                let mut previous_nanos = run_lap();
                for _ in 1..MAX_WARM_UP_LAPS {
                    let nanos = run_lap();
                    if nanos > previous_nanos * WARM_LAP_RATIO {
                        break;
                    }
                    previous_nanos = nanos;
                }
            }
            BatchKind::InMemory | BatchKind::WholePasses(_) => {}
        }
    }
}
