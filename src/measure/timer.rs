//! Times rivals in turn, at every placement, within one process.

use std::hint::black_box;
use std::iter;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::counters::Counter;
use super::tally::{ENOUGH_TRIES, Keep, Round, Tally, Try};
use super::watch::{Cores, Moment, SETTLING, Watch};
use crate::mechanism::abi::PLACEMENTS;
use crate::mechanism::native;
use crate::record::{Metric, Process};
use crate::workload::{Contest, Method, Runner};

/// The batches of each kernel in a round. Some short one escapes the interrupts.
const TRIES: usize = 8;
/// A predictor can settle on a slow way to run one loop, and keep to it for the life of a process.
/// So it is made to forget after this many tries, and a kernel has some both fresh and trained.
const TRIES_TO_A_FRESH_START: usize = 2;
/// A cache is warm once a lap takes at least this share of the time of the one before.
const SETTLED: f64 = 0.98;
const MOST_WARMING_LAPS: usize = 8;
/// How long a turn that has warmed the last cache holds on to a shared core, before another CPU is tried.
const WARM_WAIT: Duration = Duration::from_millis(20);

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub contest: Contest,
    /// Timed one after another, on the same fixtures.
    pub methods: Vec<Method>,
    /// What the hardware is to count, one event to a round, in rotation.
    pub events: Vec<Metric>,
    pub rounds: usize,
    pub seed: u64,
    pub cores: Cores,
    pub patience: Patience,
    pub private_cache_bytes: u64,
    pub last_cache_bytes: u64,
}

/// How long a process may spend on the batches that lacked a free core.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Patience {
    /// This share of the time that it had taken until then.
    Share(f64),
    Fixed(Duration),
}

#[derive(Serialize, Deserialize)]
pub struct Timed {
    /// For each method, the samples of each state that the core was in for long enough.
    pub processes: Vec<Vec<Process>>,
    pub cores: Cores,
    pub waited: Duration,
}

impl Job {
    pub fn run(&self) -> Result<Timed> {
        let (start, watch) = (Instant::now(), Watch::start(self.cores.clone())?);
        let mut timer = Timer {
            watch,
            runners: self.contest.build(self.seed)?,
            calls: self.contest.batch_calls(),
            level: Level::of(&self.contest, self.private_cache_bytes, self.last_cache_bytes),
            rng: Rng::with_seed(self.seed),
        };
        if timer.level == Level::Memory {
            // Otherwise the fixture that was built last would start partly in the cache.
            black_box(vec![1u8; self.last_cache_bytes as usize]);
        }
        let mut tallies = self.methods.iter().map(|&method| (method, self.tally(&timer))).collect_vec();

        // First every round as the core comes, which costs a quiet machine no wait and shows a busy one's cost.
        let every_try = vec![[TRIES; PLACEMENTS]; timer.runners.len()];
        for (method, tally) in &mut tallies {
            for round in &mut tally.rounds {
                timer.take_turns(*method, round, &every_try, None)?;
            }
        }
        let waiting = Instant::now();
        let patience = match self.patience {
            Patience::Share(share) => start.elapsed().mul_f64(share),
            Patience::Fixed(patience) => patience,
        };
        for round in 0..self.rounds {
            for (method, tally) in &mut tallies {
                timer.fill(*method, &mut tally.rounds[round], waiting + patience)?;
            }
        }
        let waited = waiting.elapsed();

        timer.runners.iter().try_for_each(Runner::verify)?;
        let Watch { cores, longest_quiet, .. } = timer.watch;
        let processes = tallies.iter().map(|(_, tally)| tally.processes(cores.free_pace, longest_quiet));
        Ok(Timed { processes: processes.collect(), cores, waited })
    }

    fn tally(&self, timer: &Timer) -> Tally {
        let mut events = self.events.iter().copied().cycle();
        Tally {
            calls: timer.runners.iter().map(|runner| runner.calls_in_batch(timer.calls)).collect(),
            rounds: (0..self.rounds).map(|_| Round::new(timer.runners.len(), events.next())).collect(),
            keep: if timer.level == Level::Private { Keep::Quickest } else { Keep::Middle },
        }
    }
}

/// What holds a contest's fixtures.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// The core's own caches.
    Private,
    Last,
    Memory,
}

impl Level {
    fn of(contest: &Contest, private_cache_bytes: u64, last_cache_bytes: u64) -> Self {
        match (contest.fits_for_all(private_cache_bytes), contest.is_cached(last_cache_bytes)) {
            (true, _) => Self::Private,
            (false, true) => Self::Last,
            (false, false) => Self::Memory,
        }
    }
}

struct Timer {
    watch: Watch,
    runners: Vec<Runner>,
    calls: usize,
    level: Level,
    rng: Rng,
}

impl Timer {
    /// Takes the batches that the round lacks on a free core, until it has them all or time is up.
    fn fill(&mut self, method: Method, round: &mut Round, deadline: Instant) -> Result<()> {
        while Instant::now() < deadline {
            let lacking = round.lacking(self.watch.cores.free_pace);
            if lacking.iter().flatten().all(|&tries| tries == 0) {
                break;
            }
            self.take_turns(method, round, &lacking, Some(deadline))?;
        }
        Ok(())
    }

    /// With a deadline, each turn waits for a free core, and ends when it loses it.
    fn take_turns(
        &mut self,
        method: Method,
        round: &mut Round,
        tries: &[[usize; PLACEMENTS]],
        deadline: Option<Instant>,
    ) -> Result<()> {
        // Short turns pair best, but in cache each starts with a lap, which is long for a large fixture.
        let items = self.runners.iter().map(|runner| runner.subject.items()).max().unwrap_or(0);
        let length = match self.level {
            Level::Private => (2 * (items / self.calls)).max(1),
            Level::Last => (4 * (items / self.calls)).max(1),
            Level::Memory => PLACEMENTS,
        };
        // The other thread has just had the predictor, so a kernel's first try after a wait only trains it.
        let in_a_row = if deadline.is_some() { ENOUGH_TRIES } else { 1 };
        let mut counter = round.event.and_then(|event| Counter::open(event).ok());
        let mut last = None;
        for turn in turns(tries, in_a_row, length.max(in_a_row), &mut self.rng) {
            let Turn::Rival(rival, placements) = turn else {
                native::forget_branches();
                last = None;
                continue;
            };
            if let Some(deadline) = deadline
                && !self.watch.find_free_core(deadline)?
            {
                break;
            }
            self.warm_up(rival, method, placements[0]);
            // The look after one turn serves the next, unless much has happened between them.
            let is_recent = deadline.is_none() && length == 1;
            let mut before = last.filter(|_| is_recent).unwrap_or_else(|| self.watch.look());
            for placement in placements {
                if let Some(deadline) = deadline
                    && before.quiet.is_none()
                {
                    let Some(free) = self.regain_core(rival, method, placement, deadline) else { break };
                    before = free;
                }
                let batch = self.runners[rival].next_batch(method, placement, self.calls);
                let mut totals = || counter.as_mut()?.read().ok();
                let (earlier, nanos, later) = (totals(), self.watch.nanos(|| batch.run()), totals());
                let events = later.zip(earlier).and_then(|(later, earlier)| later.since(earlier));
                let after = self.watch.look();
                round.tries[rival][placement].push(Try { nanos, events, sides: [before, after] });
                (before, last) = (after, Some(after));
            }
        }
        Ok(())
    }

    /// Neighbours empty the last cache during a wait, and warming it again outlasts most quiet moments.
    /// So a turn there waits by going on with its calls. Any other just ends.
    fn regain_core(&mut self, rival: usize, method: Method, placement: usize, by: Instant) -> Option<Moment> {
        let give_up = by.min(Instant::now() + WARM_WAIT);
        while self.level == Level::Last && Instant::now() < give_up {
            self.runners[rival].next_batch(method, placement, self.calls).run();
            let moment = self.watch.look();
            if moment.quiet >= Some(SETTLING) {
                return Some(moment);
            }
        }
        None
    }

    /// Leaves the caches as they would be if this rival ran alone.
    fn warm_up(&mut self, rival: usize, method: Method, placement: usize) {
        let mut lap = || self.watch.nanos(|| self.runners[rival].warm_up(method, placement));
        match self.level {
            Level::Private => _ = lap(),
            // A last cache may keep a line only once it has been used again, and so fills over several laps.
            Level::Last => {
                let laps = iter::repeat_with(lap).take(MOST_WARMING_LAPS);
                laps.tuple_windows().find(|(earlier, later)| *later > earlier * SETTLED);
            }
            Level::Memory => {}
        }
    }
}

#[derive(Clone)]
enum Turn {
    Forget,
    Rival(usize, Vec<usize>),
}

/// These tries of each rival at each placement, in shuffled order: `in_a_row` at one placement, and
/// `length` to a turn.
fn turns(tries: &[[usize; PLACEMENTS]], in_a_row: usize, length: usize, rng: &mut Rng) -> Vec<Turn> {
    let most = tries.iter().flatten().copied().max().unwrap_or(0);
    let mut turns = Vec::new();
    for (rival, tries) in tries.iter().enumerate() {
        let visit_each = |done| {
            let mut placements = tries.iter().positions(|&wanted| wanted > done).collect_vec();
            rng.shuffle(&mut placements);
            placements
                .into_iter()
                .flat_map(move |each| iter::repeat_n(each, in_a_row.min(tries[each] - done)))
        };
        let placements = (0..most).step_by(in_a_row).flat_map(visit_each).collect_vec();
        turns.extend(placements.chunks(length).map(|turn| Turn::Rival(rival, turn.to_vec())));
    }
    rng.shuffle(&mut turns);

    let fresh_starts =
        tries.iter().flatten().sum::<usize>() / (tries.len() * PLACEMENTS * TRIES_TO_A_FRESH_START);
    if fresh_starts == 0 {
        return turns;
    }
    let stretches = turns.chunks(turns.len().div_ceil(fresh_starts));
    stretches.flat_map(|stretch| [&[Turn::Forget], stretch].concat()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_turns_hold_exactly_the_tries_that_were_asked_for() {
        let mut rng = Rng::with_seed(4);
        for _ in 0..50 {
            let wanted =
                (0..rng.usize(1..5)).map(|_| [(); PLACEMENTS].map(|()| rng.usize(..=TRIES))).collect_vec();
            let mut given = vec![[0; PLACEMENTS]; wanted.len()];
            for turn in turns(&wanted, rng.usize(1..5), rng.usize(1..20), &mut rng) {
                if let Turn::Rival(rival, placements) = turn {
                    placements.into_iter().for_each(|placement| given[rival][placement] += 1);
                }
            }
            assert_eq!(given, wanted);
        }
    }
}
