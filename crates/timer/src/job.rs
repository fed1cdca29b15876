//! Times rivals in turn, at every placement, within one process.

use std::hint::black_box;
use std::iter;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::counter::Counter;
use super::native;
use super::rhythm::{LONG_PASS, Rhythm};
use super::runner::Runner;
use super::subject::Task;
use super::tally::{Counted, ENOUGH_TRIES, Round, Tally, Try};
use super::turns::{Turn, turns};
use super::watch::{Cores, Moment, SETTLING, Watch};
use crate::data::{Metric, Process};

/// A cache is warm once a lap takes at least this share of the time of the one before.
const SETTLED: f64 = 0.98;
const MOST_WARMING_LAPS: usize = 8;
/// How long a turn that has warmed the last cache holds on to a shared core, before another CPU is tried.
const WARM_WAIT: Duration = Duration::from_millis(20);
/// A tick of the clock is then half a percent of a batch.
pub const TICKS_IN_BATCH: u64 = 200;
/// With a coarser clock, batches and looks would be too long for the run to end in good time.
pub const COARSEST_TICK_NANOS: u64 = 2000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    /// Timed one after another, on the same fixtures.
    pub tasks: Vec<Task>,
    /// What the hardware is to count, once the timing is over.
    pub events: Vec<Metric>,
    pub rounds: usize,
    pub seed: u64,
    pub cores: Cores,
    pub patience: Patience,
    pub rhythm: Rhythm,
    pub last_cache_bytes: u64,
    pub tick_nanos: u64,
}

/// How long a process may spend on the batches that lacked a free core.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Patience {
    /// This share of the time that it had taken until then.
    Share(f64),
    Fixed(Duration),
}

impl Patience {
    pub(super) fn after(self, taken: Duration) -> Duration {
        match self {
            Self::Share(share) => taken.mul_f64(share),
            Self::Fixed(patience) => patience,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Timed {
    /// For each task, the samples of each state that the core was in for long enough.
    pub processes: Vec<Vec<Process>>,
    pub cores: Cores,
    pub waited: Duration,
}

impl Job {
    /// The rivals are built once the process is on its CPU, so that their pages are near it. This isn't generic, or it
    /// would be compiled as its caller is.
    pub fn run(&self, build: &dyn Fn() -> Result<Vec<Runner>>) -> Result<Timed> {
        let (start, watch) = (Instant::now(), Watch::start(self.cores.clone(), self.tick_nanos));
        let mut timer =
            Timer { watch, runners: build()?, rhythm: self.rhythm, rng: Rng::with_seed(self.seed) };
        self.tasks.iter().for_each(|&task| timer.lengthen_batches(task, self.tick_nanos));
        if timer.rhythm == Rhythm::Memory {
            // Otherwise the fixture that was built last would start partly in the cache.
            black_box(vec![1u8; self.last_cache_bytes as usize]);
        }
        let mut tallies = self.tasks.iter().map(|&task| (task, self.tally(&timer))).collect_vec();

        // First every round as the core comes, which costs a quiet machine no wait and shows a busy one's cost.
        let every_try = timer.placements().map(|count| vec![self.rhythm.tries(); count]).collect_vec();
        for (task, tally) in &mut tallies {
            for round in &mut tally.rounds {
                timer.take_turns(*task, round, &every_try, None);
            }
        }
        let waiting = Instant::now();
        let patience = self.patience.after(start.elapsed());
        for round in 0..self.rounds {
            for (task, tally) in &mut tallies {
                timer.fill(*task, &mut tally.rounds[round], waiting + patience);
            }
        }
        let waited = waiting.elapsed();
        // A counter is read by a system call, which must come before no timed batch.
        tallies.iter_mut().for_each(|(task, tally)| tally.counted = timer.count(*task, &self.events));

        timer.runners.iter().try_for_each(Runner::verify)?;
        let Watch { cores, longest_quiet, .. } = timer.watch;
        let processes = tallies.iter().map(|(_, tally)| tally.processes(cores.free_pace, longest_quiet));
        Ok(Timed { processes: processes.collect(), cores, waited })
    }

    fn tally(&self, timer: &Timer) -> Tally {
        Tally {
            calls: timer.runners.iter().map(Runner::calls_in_batch).collect(),
            rounds: (0..self.rounds).map(|_| Round::new(timer.placements())).collect(),
            counted: Counted::default(),
            keep: self.rhythm.keep(),
        }
    }
}

struct Timer {
    watch: Watch,
    runners: Vec<Runner>,
    rhythm: Rhythm,
    rng: Rng,
}

impl Timer {
    fn placements(&self) -> impl Iterator<Item = usize> {
        self.runners.iter().map(|runner| runner.subject.placements())
    }

    /// Gives each rival as many more calls in a batch as the clock's tick calls for.
    fn lengthen_batches(&mut self, task: Task, tick_nanos: u64) {
        let least = (TICKS_IN_BATCH * tick_nanos) as f64;
        for runner in &mut self.runners {
            let placements = (0..runner.subject.placements()).cycle().take(8);
            let times = placements.map(|placement| {
                let batch = runner.next_batch(task, placement);
                self.watch.nanos(|| batch.run())
            });
            // No more of a long pass is needed to see that it is long enough.
            let quickest = times
                .take_while_inclusive(|&nanos| nanos < LONG_PASS.as_nanos() as f64)
                .fold(f64::INFINITY, f64::min);
            runner.batch_calls *= (least / quickest.max(tick_nanos as f64)).ceil().max(1.0) as usize;
        }
    }

    /// One batch of each kernel for each event.
    fn count(&mut self, task: Task, events: &[Metric]) -> Counted {
        let opened = events.iter().filter_map(|&event| Some((event, Counter::open(event, 0).ok()?)));
        let (events, mut counters): (Vec<_>, Vec<_>) = opened.unzip();
        let mut batches = Vec::new();
        for rival in (0..self.runners.len()).filter(|_| !events.is_empty()) {
            self.warm_up(rival, task, 0);
            for placement in 0..self.runners[rival].subject.placements() {
                self.runners[rival].next_batch(task, placement).run();
                let counted = counters.iter_mut().map(|counter| {
                    let before = self.watch.look();
                    let (batch, mut count) = (self.runners[rival].next_batch(task, placement), None);
                    let nanos = self.watch.nanos(|| count = counter.count(|| batch.run()));
                    (Try { nanos, sides: [before, self.watch.look()] }, count)
                });
                batches.push(counted.collect());
            }
        }
        Counted { events, batches }
    }

    /// Takes the batches that the round lacks on a free core, until it has them all or time is up.
    fn fill(&mut self, task: Task, round: &mut Round, deadline: Instant) {
        while Instant::now() < deadline {
            let lacking = round.lacking(self.watch.cores.free_pace);
            if lacking.iter().flatten().all(|&tries| tries == 0) {
                break;
            }
            self.take_turns(task, round, &lacking, Some(deadline));
        }
    }

    /// With a deadline, each turn waits for a free core, and ends when it loses it.
    fn take_turns(&mut self, task: Task, round: &mut Round, tries: &[Vec<usize>], deadline: Option<Instant>) {
        // Short turns pair best, but in cache each starts with a lap, which is long for a large fixture.
        let batches_in_lap = |runner: &Runner| runner.subject.items() / runner.batch_calls;
        let lap = self.runners.iter().map(batches_in_lap).max().unwrap_or(0);
        let length = match self.rhythm {
            Rhythm::Private => (2 * lap).max(1),
            Rhythm::Last => (4 * lap).max(1),
            Rhythm::Memory | Rhythm::Passes(_) => self.placements().max().unwrap_or(1),
        };
        // The other thread has just had the predictor, so a kernel's first try after a wait only trains it.
        let in_a_row = if deadline.is_some() { ENOUGH_TRIES } else { 1 };
        let mut last = None;
        for turn in turns(tries, in_a_row, length.max(in_a_row), &mut self.rng) {
            let Turn::Rival(rival, placements) = turn else {
                native::forget_branches();
                last = None;
                continue;
            };
            if let Some(deadline) = deadline
                && !self.watch.find_free_core(deadline)
            {
                break;
            }
            self.warm_up(rival, task, placements[0]);
            // The look after one turn serves the next, unless much has happened between them.
            let is_recent = deadline.is_none() && length == 1;
            let mut before = last.filter(|_| is_recent).unwrap_or_else(|| self.watch.look());
            for placement in placements {
                if let Some(deadline) = deadline
                    && before.quiet.is_none()
                {
                    let Some(free) = self.regain_core(rival, task, placement, deadline) else { break };
                    before = free;
                }
                let batch = self.runners[rival].next_batch(task, placement);
                let nanos = self.watch.nanos(|| batch.run());
                let after = self.watch.look();
                round.tries[rival][placement].push(Try { nanos, sides: [before, after] });
                (before, last) = (after, Some(after));
            }
        }
    }

    /// Neighbours empty the last cache and the predictor during a wait, and warming those again outlasts most
    /// quiet moments. So a turn that needs them waits by going on with its calls. Any other just ends.
    fn regain_core(&mut self, rival: usize, task: Task, placement: usize, by: Instant) -> Option<Moment> {
        let give_up = by.min(Instant::now() + WARM_WAIT);
        while self.rhythm == Rhythm::Last && Instant::now() < give_up {
            self.runners[rival].next_batch(task, placement).run();
            let moment = self.watch.look();
            if moment.quiet >= Some(SETTLING) {
                return Some(moment);
            }
        }
        None
    }

    /// Leaves the caches as they would be if this rival ran alone.
    fn warm_up(&mut self, rival: usize, task: Task, placement: usize) {
        let mut lap = || self.watch.nanos(|| self.runners[rival].warm_up(task, placement));
        match self.rhythm {
            Rhythm::Private => _ = lap(),
            // A last cache may keep a line only once it has been used again, and so fills over several laps.
            Rhythm::Last => {
                let laps = iter::repeat_with(lap).take(MOST_WARMING_LAPS);
                laps.tuple_windows().find(|(earlier, later)| *later > earlier * SETTLED);
            }
            Rhythm::Memory | Rhythm::Passes(_) => {}
        }
    }
}
