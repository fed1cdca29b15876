//! The rivals of a race at one size, each in a process of its own, as the timer meets them.

use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;
use vtable_timer::{
    Ask, CHAINS, Counter, Job, LEAST_TRAINING, MOST_TRAINING, Mark, Racer, Rhythm, SHORTEST_BATCH,
    TICKS_IN_BATCH, Timed,
};

use super::board::{MOST_BATCHES, Order, Task};
use super::link::Links;
use super::process::{Process, Start};
use vtable_stats::listed;
use vtable_timing::data::Metric;

/// After a longer batch, the few looks of a turn would have too few chains to read the clock from.
const LONGEST_WITH_ONE_CHAIN: Duration = Duration::from_micros(100);
/// A set-up counts this much less than a pass towards being too long to wait for a free core.
const SET_UP_DISCOUNT: u32 = 8;
const MOST_FRESH_PASSES: u64 = 16;
/// A rival whose passes have taken this much more memory is started again.
const MOST_GROWTH: u64 = 64 << 20;
/// The hardware counts over this long, beside which waking the process is nothing.
const COUNTED_TIME: Duration = Duration::from_millis(1);

#[derive(Clone, Default)]
pub struct Field {
    pub lanes: Vec<Lane>,
    pub size: u64,
    pub timeout: Duration,
    /// If each pass is to be the first on its state, how many states a process may make.
    pub fresh_states: Option<u64>,
}

#[derive(Clone)]
pub struct Lane {
    pub links: Arc<Links>,
    pub set_up_time: Duration,
    pub pass_time: Duration,
}

/// A lane, at one link.
struct Running<'a> {
    field: &'a Field,
    lane: &'a Lane,
    start: Start<'a>,
    /// In a batch.
    passes: u64,
    seed: u64,
    fresh_seeds: Rng,
    /// The one whose passes repeat, with the bytes that it had after its first.
    kept: Option<(Process, u64)>,
    cpu: Option<usize>,
}

impl Field {
    /// Of the rival that has most.
    pub fn links(&self) -> usize {
        self.lanes.iter().map(|lane| lane.links.count()).max().unwrap_or(0)
    }

    pub fn rhythm(&self) -> Rhythm {
        let time = |lane: &Lane| match self.fresh_states {
            None => lane.pass_time,
            Some(_) => lane.pass_time.max(lane.set_up_time / SET_UP_DISCOUNT),
        };
        Rhythm::Passes(self.lanes.iter().map(time).max().unwrap_or_default())
    }

    /// Roughly what one link takes.
    pub fn link_time(&self, rounds: u32) -> Duration {
        let time = |&Lane { set_up_time, pass_time, .. }: &Lane| match self.fresh_states {
            None => set_up_time + pass_time + self.rhythm().turn_time(pass_time) * rounds,
            Some(_) => (set_up_time + pass_time) * (1 + self.rhythm().tries() as u32) * rounds,
        };
        self.lanes.iter().map(time).sum()
    }

    pub fn time(&self, link: usize, mut job: Job) -> Result<Timed> {
        job.events.retain(|_| self.fresh_states.is_none());
        let programs: Vec<_> =
            self.lanes.par_iter().map(|lane| lane.links.make(link)).collect::<Result<_>>()?;
        let start = || self.start(&programs, link, &job);
        // The timer pins the thread that it runs on.
        let timed = thread::scope(|scope| scope.spawn(|| job.run_passes(&start)).join());
        self.lanes.iter().for_each(|lane| lane.links.release(link));
        timed.expect("the timer doesn't panic")
    }

    fn start<'a>(
        &'a self,
        programs: &'a [impl AsRef<Path>],
        link: usize,
        job: &Job,
    ) -> Result<Vec<Box<dyn Racer + 'a>>> {
        let shortest = SHORTEST_BATCH.max(Duration::from_nanos(TICKS_IN_BATCH * job.tick_nanos));
        let most_passes =
            self.fresh_states.map_or(u64::MAX, |states| (states - 1).clamp(1, MOST_FRESH_PASSES));
        let running = self.lanes.iter().zip(programs).map(|(lane, program)| Running {
            field: self,
            lane,
            start: Start {
                name: &lane.links.name,
                program: program.as_ref(),
                size: self.size,
                link,
                timeout: self.timeout,
            },
            passes: most_passes.min(shortest.as_nanos().div_ceil(lane.pass_time.as_nanos().max(1)) as u64),
            seed: job.seed,
            fresh_seeds: Rng::with_seed(job.seed),
            kept: None,
            cpu: None,
        });
        let mut running = running.collect_vec();
        if self.fresh_states.is_none() {
            // The pages that are handed out first can be slower.
            let mut queue = running.iter_mut().enumerate().collect_vec();
            Rng::with_seed(job.seed).shuffle(&mut queue);
            let sums =
                queue.into_iter().map(|(place, rival)| anyhow::Ok((place, rival.start.name, rival.begin()?)));
            let sums = sums.collect::<Result<Vec<_>>>()?.into_iter().sorted();
            check_sums(sums.map(|(_, name, sum)| (name, sum)), job.seed)?;
        }
        Ok(running.into_iter().map(|rival| Box::new(rival) as _).collect())
    }
}

impl Running<'_> {
    /// Returns the checksum.
    fn begin(&mut self) -> Result<u64> {
        self.kept = None;
        let mut process = self.start.spawn()?;
        let checksum = process.checksum(self.seed)?;
        let bytes = process.private_bytes();
        self.kept = Some((process, bytes));
        Ok(checksum)
    }

    fn repeated_turn(&mut self, order: Order, cpu: Option<usize>) -> Result<Vec<Mark>> {
        if self.kept.as_ref().is_none_or(|(process, bytes)| process.private_bytes() > bytes + MOST_GROWTH) {
            self.begin()?;
        }
        let chains = if self.batch_time() > LONGEST_WITH_ONE_CHAIN { CHAINS as u64 } else { 1 };
        let (process, _) = self.kept.as_mut().expect("it has begun");
        if std::mem::replace(&mut self.cpu, cpu) != cpu {
            cpu.inspect(|&cpu| process.pin(cpu));
        }
        let training_nanos = [LEAST_TRAINING, MOST_TRAINING].map(|time| time.as_nanos() as u64);
        process.ask(Order { task: Task::Turn, chains, training_nanos, ..order })?;
        Ok(process.board.marks())
    }

    /// The first state only warms the code, unless it is the only one.
    fn fresh_turn(&mut self, order: Order, states: u64) -> Result<Vec<Mark>> {
        let (mut process, warming) = (self.start.spawn()?, u64::from(states > 1));
        let (batches, seed) = (order.batches.min((states - warming) / self.passes), self.fresh_seeds.u64(..));
        process.ask(Order {
            task: Task::FreshTurn,
            chains: CHAINS as u64,
            warming,
            batches,
            seed,
            ..order
        })?;
        Ok(process.board.marks())
    }
}

impl Racer for Running<'_> {
    fn calls(&self) -> u64 {
        self.passes * self.start.size
    }

    fn batch_time(&self) -> Duration {
        let set_up = self.field.fresh_states.map_or(Duration::ZERO, |_| self.lane.set_up_time);
        (set_up + self.lane.pass_time).mul_f64(self.passes as f64).max(SHORTEST_BATCH)
    }

    fn turn(&mut self, Ask { batches, look_cycles, cpu }: Ask) -> Result<Vec<Mark>> {
        let batches = batches.min(MOST_BATCHES) as u64;
        let order = Order { passes: self.passes, batches, look_cycles, ..Order::default() };
        match self.field.fresh_states {
            None => self.repeated_turn(order, cpu),
            Some(states) => self.fresh_turn(order, states),
        }
    }

    fn count(&mut self, event: Metric) -> Result<Option<u64>> {
        let batches = COUNTED_TIME.div_duration_f64(self.batch_time()).ceil() as u64;
        let Some((process, _)) = &mut self.kept else { return Ok(None) };
        let Ok(mut counter) = Counter::open(event, process.id.as_raw()) else { return Ok(None) };
        let mut ran = Ok(());
        let count = counter.count(|| ran = process.run(batches * self.passes).map(drop));
        ran.map(|()| count.map(|count| (count + batches / 2) / batches))
    }
}

/// Rivals that give different answers aren't doing the same job.
pub fn check_sums<'a>(sums: impl Iterator<Item = (&'a str, u64)> + Clone, seed: u64) -> Result<()> {
    ensure!(
        sums.clone().map(|(_, sum)| sum).all_equal(),
        "the checksums differ: with the seed {seed}, the first race_run of {}. \
         Rivals must build the same items from the seed, and return the same number",
        listed(sums.map(|(name, sum)| format!("{name} returned {sum}")))
    );
    Ok(())
}
