//! Gives turns to rivals that each run in a process of their own, on the CPU that this thread watches.

use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;

use super::job::{Job, Patience, Timed};
use super::native;
use super::tally::{Counted, Round, Tally, Try};
use super::watch::{Mark, Watch};
use crate::data::Metric;

const MOST_MENDING_TURNS: usize = 4;
/// Training outlasts most quiet moments, so a turn that needs one goes on this long, to meet the next.
const WAITING_TURN: Duration = Duration::from_millis(4);

/// What a turn is to be.
#[derive(Clone, Copy)]
pub struct Ask {
    pub batches: usize,
    /// About how many cycles each part of a look takes.
    pub look_cycles: u64,
    pub cpu: Option<usize>,
}

/// A rival that runs only when it is asked to. It times its own batches, and looks at the core on each side of them.
pub trait Racer {
    /// The items in a batch.
    fn calls(&self) -> u64;
    /// Roughly, with all that goes before it.
    fn batch_time(&self) -> Duration;
    /// Returns the marks of at least one batch, and of no more than were asked for.
    fn turn(&mut self, ask: Ask) -> Result<Vec<Mark>>;
    /// The events in one batch, just after a turn.
    fn count(&mut self, event: Metric) -> Result<Option<u64>>;
}

struct Relay<'a> {
    job: &'a Job,
    watch: Watch,
    racers: Vec<Box<dyn Racer + 'a>>,
    rng: Rng,
}

impl Job {
    /// Pins this thread, and then `start`s the rivals, so that they have its CPU.
    pub fn run_passes<'a>(&self, start: &dyn Fn() -> Result<Vec<Box<dyn Racer + 'a>>>) -> Result<Timed> {
        let (began, watch) = (Instant::now(), Watch::start(self.cores.clone(), self.tick_nanos));
        let mut relay = Relay { job: self, watch, racers: start()?, rng: Rng::with_seed(self.seed) };
        let mut tally = Tally {
            calls: relay.racers.iter().map(|racer| racer.calls()).collect(),
            rounds: (0..self.rounds).map(|_| Round::new(relay.racers.iter().map(|_| 1))).collect(),
            counted: Counted::default(),
            keep: self.rhythm.keep(),
        };
        let every_try = vec![vec![self.rhythm.tries()]; relay.racers.len()];
        let can_wait = self.rhythm.can_wait();
        let start_by = match self.patience {
            Patience::Fixed(patience) if !can_wait => Some(Instant::now() + patience),
            _ => None,
        };
        for round in &mut tally.rounds {
            // No wait can keep the core for a long pass, but one that starts on a free core is likelier to.
            start_by.inspect(|&deadline| _ = relay.watch.find_free_core(deadline));
            relay.take_turns(round, &every_try, None)?;
        }

        let waiting = Instant::now();
        let deadline = waiting + self.patience.after(began.elapsed());
        tally.rounds.iter_mut().filter(|_| can_wait).try_for_each(|round| relay.fill(round, deadline))?;
        let waited = waiting.elapsed();
        if can_wait {
            relay.mend(&mut tally)?;
        }
        tally.counted = relay.count(&self.events[..self.events.len().min(self.rhythm.tries())])?;

        let Watch { cores, longest_quiet, .. } = relay.watch;
        let processes = match can_wait {
            true => tally.processes(cores.free_pace, longest_quiet),
            false => Vec::from_iter(tally.unsorted(cores.free_pace)),
        };
        Ok(Timed { processes: vec![processes], cores, waited })
    }
}

impl Relay<'_> {
    /// Takes the batches that the round lacks on a free core, until it has them all or time is up.
    fn fill(&mut self, round: &mut Round, deadline: Instant) -> Result<()> {
        while Instant::now() < deadline {
            let lacking = round.lacking(self.watch.cores.free_pace);
            if lacking.iter().flatten().all(|&tries| tries == 0) {
                break;
            }
            self.take_turns(round, &lacking, Some(deadline))?;
        }
        Ok(())
    }

    /// A turn has all of a rival's batches, and so often meets only one state. Among many rivals, some turn would
    /// meet the rarer one for nearly every link, which would then give no figure.
    fn mend(&mut self, tally: &mut Tally) -> Result<()> {
        for _ in 0..MOST_MENDING_TURNS {
            let lacking = tally.least_lacking(self.watch.cores.free_pace);
            for (round, tries) in tally.rounds.iter_mut().zip(lacking) {
                self.take_turns(round, &tries, None)?;
            }
        }
        Ok(())
    }

    /// In shuffled order. With a deadline, each waits for a free core.
    fn take_turns(
        &mut self,
        round: &mut Round,
        tries: &[Vec<usize>],
        deadline: Option<Instant>,
    ) -> Result<()> {
        let mut rivals = tries.iter().positions(|tries| tries[0] > 0).collect_vec();
        self.rng.shuffle(&mut rivals);
        for rival in rivals {
            let batches = match deadline {
                None => tries[rival][0],
                Some(deadline) if !self.watch.find_free_core(deadline) => break,
                Some(_) => {
                    let fitting = WAITING_TURN.div_duration_f64(self.racers[rival].batch_time());
                    self.job.rhythm.tries().max(fitting as usize)
                }
            };
            native::forget_branches();
            round.tries[rival][0].extend(self.turn(rival, batches)?);
        }
        Ok(())
    }

    fn turn(&mut self, rival: usize, batches: usize) -> Result<Vec<Try>> {
        let mut tries = Vec::new();
        while tries.len() < batches {
            // Only a look of our own can learn what a free core is.
            self.watch.look();
            let (look_cycles, cpu) = (self.watch.look_cycles, self.watch.cores.cpus.first().copied());
            let marks = self.racers[rival].turn(Ask { batches: batches - tries.len(), look_cycles, cpu })?;
            let (ended, last) = (Instant::now(), marks[marks.len() - 1]);
            let moments = marks.iter().map(|mark| (mark.batch_nanos, self.watch.read(mark, &last, ended)));
            let timed = moments.tuple_windows().filter(|(_, (nanos, _))| *nanos > 0);
            tries.extend(
                timed
                    .map(|((_, before), (nanos, after))| Try { nanos: nanos as f64, sides: [before, after] }),
            );
        }
        Ok(tries)
    }

    fn count(&mut self, events: &[Metric]) -> Result<Counted> {
        let mut batches = Vec::new();
        for rival in (0..self.racers.len()).filter(|_| !events.is_empty()) {
            let Try { nanos, .. } = self.turn(rival, 1)?[0];
            let count = |&event: &Metric| {
                let before = self.watch.look();
                let count = self.racers[rival].count(event)?;
                Ok((Try { nanos, sides: [before, self.watch.look()] }, count))
            };
            batches.push(events.iter().map(count).collect::<Result<_>>()?);
        }
        Ok(Counted { events: events.into(), batches })
    }
}
