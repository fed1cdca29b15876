//! Times the rivals of a race at one size, each in a process of its own.
//!
//! For one link order, [`RivalTimer::time`] makes every rival's executable, and hands the timer a [`RunningRival`] for
//! each. The timer decides whose turn it is, and a `RunningRival` turns that into an order for the rival's driver,
//! which times the batches itself. The other rivals are stopped meanwhile.
//!
//! There are two kinds of passes. *Repeated* passes run on one state, in a process that is kept from turn to turn.
//! *Fresh* passes are each the first on a new state. A rival has no way to free a state, so each turn of fresh passes
//! gets a new process.

use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;
use vtable_stats::join_with_and;
use vtable_timer::{
    BatchKind, CALIBRATION_CHAINS, ExternalRival, MAX_TRAINING_TIME, MIN_BATCH_TIME, MIN_TICKS_PER_BATCH,
    MIN_TRAINING_TIME, PerfCounter, RawCoreCheck, TimingJob, TimingResult, TurnRequest,
};
use vtable_timing::data::Metric;

use super::board::{DriverOrder, DriverTask, MAX_BATCHES};
use super::link::LinkOrders;
use super::process::{RivalLaunch, RivalProcess};

/// After a longer batch, a core check runs several calibration chains. A turn then has few core checks, and one chain
/// in each would be too few to read the clock speed from.
const LONGEST_WITH_ONE_CHAIN: Duration = Duration::from_micros(100);
/// A set-up's time is divided by this in deciding whether a turn is too long to wait for a free core.
const SET_UP_DISCOUNT: u32 = 8;
/// The most passes in one batch on fresh states.
const MOST_FRESH_PASSES: u64 = 16;
/// A rival whose passes have taken this much more memory is started again.
const MOST_GROWTH: u64 = 64 << 20;
/// Hardware events are counted over this long, so that the cost of waking the process is negligible.
const COUNTED_TIME: Duration = Duration::from_millis(1);

/// Times one kind of passes for all the rivals at one size.
#[derive(Clone, Default)]
pub struct RivalTimer {
    pub rivals: Vec<PlannedRival>,
    /// The number of items in a state.
    pub size: u64,
    /// How long a set-up or a pass may take.
    pub timeout: Duration,
    /// If each pass is to be the first on its state, how many states a process may make.
    pub fresh_states: Option<u64>,
}

/// A rival's executables, with the rough times from its rehearsal, from which its batches are planned.
#[derive(Clone)]
pub struct PlannedRival {
    pub link_orders: Arc<LinkOrders>,
    pub set_up_time: Duration,
    pub pass_time: Duration,
}

/// A rival while one of its link orders is being timed.
struct RunningRival<'a> {
    timer: &'a RivalTimer,
    planned: &'a PlannedRival,
    launch: RivalLaunch<'a>,
    /// The number of passes in a batch.
    passes: u64,
    /// The seed of the state on which passes repeat.
    seed: u64,
    /// The source of each fresh turn's seed. It gives every rival the same sequence.
    fresh_seeds: Rng,
    /// The process whose passes repeat, with the private memory that it had after its first pass.
    kept: Option<(RivalProcess, u64)>,
    /// The CPU that the timer asked for in the latest turn.
    cpu: Option<usize>,
}

impl RivalTimer {
    /// Returns the number of link orders of the rival that has most.
    pub fn link_order_count(&self) -> usize {
        self.rivals.iter().map(|rival| rival.link_orders.count()).max().unwrap_or(0)
    }

    /// Returns the kind of batch, which tells the timer how long the slowest rival's pass takes.
    pub fn batch_kind(&self) -> BatchKind {
        let time = |rival: &PlannedRival| match self.fresh_states {
            None => rival.pass_time,
            Some(_) => rival.pass_time.max(rival.set_up_time / SET_UP_DISCOUNT),
        };
        BatchKind::WholePasses(self.rivals.iter().map(time).max().unwrap_or_default())
    }

    /// Estimates how long it takes to time one link order of every rival.
    pub fn time_per_link_order(&self, rounds: u32) -> Duration {
        let time = |&PlannedRival { set_up_time, pass_time, .. }: &PlannedRival| match self.fresh_states {
            None => set_up_time + pass_time + self.batch_kind().turn_time(pass_time) * rounds,
            Some(_) => {
                (set_up_time + pass_time) * (1 + self.batch_kind().batches_per_round() as u32) * rounds
            }
        };
        self.rivals.iter().map(time).sum()
    }

    /// Times one link order of every rival.
    pub fn time(&self, link_order: usize, mut job: TimingJob) -> Result<TimingResult> {
        // Hardware events are counted in a kept process, and fresh passes have none.
        if self.fresh_states.is_some() {
            job.events.clear();
        }
        let programs: Vec<_> =
            self.rivals.par_iter().map(|rival| rival.link_orders.make(link_order)).collect::<Result<_>>()?;
        let launch = || self.start_rivals(&programs, link_order, &job);
        // The timer pins the thread that it runs on.
        let timed = thread::scope(|scope| scope.spawn(|| job.run_external(&launch)).join());
        for rival in &self.rivals {
            rival.link_orders.release(link_order);
        }
        timed.expect("the timer doesn't panic")
    }

    /// Readies each rival for its turns. For repeated passes, that starts its process and checks its checksum.
    fn start_rivals<'a>(
        &'a self,
        programs: &'a [impl AsRef<Path>],
        link_order: usize,
        job: &TimingJob,
    ) -> Result<Vec<Box<dyn ExternalRival + 'a>>> {
        let shortest = MIN_BATCH_TIME.max(Duration::from_nanos(MIN_TICKS_PER_BATCH * job.tick_nanos));
        let most_passes =
            self.fresh_states.map_or(u64::MAX, |states| (states - 1).clamp(1, MOST_FRESH_PASSES));
        let running = self.rivals.iter().zip(programs).map(|(rival, program)| RunningRival {
            timer: self,
            planned: rival,
            launch: RivalLaunch {
                name: &rival.link_orders.name,
                program: program.as_ref(),
                size: self.size,
                link_order,
                timeout: self.timeout,
            },
            passes: most_passes.min(shortest.as_nanos().div_ceil(rival.pass_time.as_nanos().max(1)) as u64),
            seed: job.seed,
            fresh_seeds: Rng::with_seed(job.seed),
            kept: None,
            cpu: None,
        });
        let mut running = running.collect_vec();
        if self.fresh_states.is_none() {
            // The pages that the kernel hands out first can be slower, so the rivals start in a shuffled order.
            let mut queue = running.iter_mut().enumerate().collect_vec();
            Rng::with_seed(job.seed).shuffle(&mut queue);
            let mut checksums = vec![0; queue.len()];
            for (index, rival) in queue {
                checksums[index] = rival.restart()?;
            }
            check_sums(running.iter().map(|rival| rival.launch.name).zip(checksums), job.seed)?;
        }
        Ok(running.into_iter().map(|rival| Box::new(rival) as _).collect())
    }
}

impl RunningRival<'_> {
    /// Replaces the kept process with a new one, and returns the checksum of that one's first pass.
    fn restart(&mut self) -> Result<u64> {
        self.kept = None;
        let mut process = self.launch.spawn()?;
        let checksum = process.checksum(self.seed)?;
        let bytes = process.private_bytes();
        self.kept = Some((process, bytes));
        Ok(checksum)
    }

    fn repeated_turn(&mut self, order: DriverOrder, cpu: Option<usize>) -> Result<Vec<RawCoreCheck>> {
        if self.kept.as_ref().is_none_or(|(process, bytes)| process.private_bytes() > bytes + MOST_GROWTH) {
            self.restart()?;
        }
        let chains = if self.batch_time() > LONGEST_WITH_ONE_CHAIN { CALIBRATION_CHAINS as u64 } else { 1 };
        let (process, _) = self.kept.as_mut().expect("it has been started");
        if let Some(cpu) = cpu
            && self.cpu != Some(cpu)
        {
            process.pin(cpu);
        }
        self.cpu = cpu;

        process.ask(DriverOrder {
            task: DriverTask::Turn,
            chains,
            min_training_nanos: MIN_TRAINING_TIME.as_nanos() as u64,
            max_training_nanos: MAX_TRAINING_TIME.as_nanos() as u64,
            ..order
        })?;
        Ok(process.board.checks())
    }

    /// Takes a turn in a new process, which may make this many `states`. The first state only warms the code, unless it
    /// is the only one.
    fn fresh_turn(&mut self, order: DriverOrder, states: u64) -> Result<Vec<RawCoreCheck>> {
        let mut process = self.launch.spawn()?;
        let warm_up_states = u64::from(states > 1);
        process.ask(DriverOrder {
            task: DriverTask::FreshTurn,
            chains: CALIBRATION_CHAINS as u64,
            warm_up_states,
            batches: order.batches.min((states - warm_up_states) / self.passes),
            seed: self.fresh_seeds.u64(..),
            ..order
        })?;
        Ok(process.board.checks())
    }
}

impl ExternalRival for RunningRival<'_> {
    fn calls_per_batch(&self) -> u64 {
        self.passes * self.launch.size
    }

    fn batch_time(&self) -> Duration {
        let set_up = self.timer.fresh_states.map_or(Duration::ZERO, |_| self.planned.set_up_time);
        (set_up + self.planned.pass_time).mul_f64(self.passes as f64).max(MIN_BATCH_TIME)
    }

    fn take_turn(&mut self, request: TurnRequest) -> Result<Vec<RawCoreCheck>> {
        let order = DriverOrder {
            passes: self.passes,
            batches: request.batches.min(MAX_BATCHES) as u64,
            check_cycles: request.check_cycles,
            ..DriverOrder::default()
        };
        match self.timer.fresh_states {
            None => self.repeated_turn(order, request.cpu),
            Some(states) => self.fresh_turn(order, states),
        }
    }

    fn count_event(&mut self, event: Metric) -> Result<Option<u64>> {
        let batches = COUNTED_TIME.div_duration_f64(self.batch_time()).ceil() as u64;
        let Some((process, _)) = &mut self.kept else { return Ok(None) };
        let Ok(mut counter) = PerfCounter::open(event, process.id.as_raw()) else { return Ok(None) };
        let mut ran = Ok(());
        let count = counter.count(|| ran = process.run(batches * self.passes).map(drop));
        ran?;
        // The result is the count for one batch, rounded to the nearest whole number.
        Ok(count.map(|count| (count + batches / 2) / batches))
    }
}

/// Fails unless the rivals' checksums are all equal. Rivals that give different answers aren't doing the same job.
pub fn check_sums<'a>(sums: impl Iterator<Item = (&'a str, u64)> + Clone, seed: u64) -> Result<()> {
    ensure!(
        sums.clone().map(|(_, sum)| sum).all_equal(),
        "the checksums differ: with the seed {seed}, the first race_run of {}. \
         Rivals must build the same items from the seed, and return the same number",
        join_with_and(sums.map(|(name, sum)| format!("{name} returned {sum}")))
    );
    Ok(())
}
