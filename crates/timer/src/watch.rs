//! Watches whether the core is ours, and goes in search of one that is.

use std::collections::VecDeque;
use std::iter;
use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::native;
use crate::data::{Core, Pace};
use crate::{clock, system};

/// How long a busy core gets before the next CPU is tried. A move itself disturbs both for a moment.
const STAY: Duration = Duration::from_millis(3);
/// The first moments after the other thread stops are still slow, or only a pause in its work.
pub const SETTLING: Duration = Duration::from_micros(60);
/// A look that could be a new peak is put to the test, but only so often.
const BETWEEN_TESTS: Duration = Duration::from_millis(1);
const TRIALS_IN_A_TEST: usize = 4;
/// A free core takes 1 cycle a lap of the tight loop, and a shared one 1.6 or more.
const FREE_LAP_CYCLES: RangeInclusive<f64> = 0.95..=1.08;
/// A free core's widths agree this closely.
const SHARP_PEAK: f64 = 1.03;
/// The clock speed is read from this many of the latest chains.
pub const CHAINS: usize = 8;

/// What one worker hands on to the next.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cores {
    /// The first is the one in use. There are none where a thread can't choose.
    pub cpus: Vec<usize>,
    pub one_thread: bool,
    pub known_width: Option<f64>,
    pub free_pace: Option<Pace>,
}

impl Cores {
    /// A new peak must show the last one to be shared. Otherwise the luckiest look would set the standard.
    fn could_be_peak(&self, pace: Pace) -> bool {
        self.known_width.is_none_or(|known| pace.reaches_width(known))
            && self.free_pace.is_none_or(|free| !free.reaches_width(pace.width))
    }

    /// A free core's pace, if the next trials show a better one than is known. A steady neighbour makes
    /// a steady width too, so being the widest seen isn't enough.
    fn peak(&self, trials: impl Iterator<Item = Trial>) -> Option<Pace> {
        let passes =
            |trial: &Trial| FREE_LAP_CYCLES.contains(&trial.lap_cycles) && self.could_be_peak(trial.pace);
        let paces = trials.take(TRIALS_IN_A_TEST).take_while(passes).map(|trial| trial.pace).collect_vec();
        let (width, widest) = paces.iter().map(|pace| pace.width).minmax().into_option()?;
        let jumps = paces.iter().map(|pace| pace.jumps).reduce(f64::min)?;
        (paces.len() == TRIALS_IN_A_TEST && widest <= width * SHARP_PEAK).then_some(Pace { width, jumps })
    }

    /// Gives up any CPU that is refused, as by a sandbox.
    fn pin(&mut self) {
        while self.cpus.first().is_some_and(|&cpu| system::pin(cpu).is_err()) {
            self.cpus.remove(0);
        }
    }
}

/// The clock speed and the core, at one moment.
#[derive(Clone, Copy)]
pub struct Moment {
    pub cycle_nanos: f64,
    /// `None` where a core has one thread.
    pub pace: Option<Pace>,
    /// How long the core had been free, if it was.
    pub quiet: Option<Duration>,
}

impl Moment {
    fn of_one_thread(cycle_nanos: f64) -> Self {
        Self { cycle_nanos, pace: None, quiet: Some(Duration::MAX) }
    }

    pub fn is_free(self, free_pace: Option<Pace>) -> bool {
        self.pace.is_none_or(|pace| pace.is_free(free_pace))
    }
}

/// A look that a rival's own process took. It matches `struct mark` in the race's driver.c.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Mark {
    /// Of the batch that had just ended, or 0 if none was timed.
    pub batch_nanos: u64,
    at_nanos: u64,
    /// Each probe's steps and its nanoseconds. A chain that wasn't run has no steps.
    chains: [[u64; 2]; CHAINS],
    no_ops: [u64; 2],
    jumps: [u64; 2],
}

pub struct Watch {
    pub cores: Cores,
    pub longest_quiet: Duration,
    clock_nanos: f64,
    /// About how many cycles each part of a look takes.
    pub look_cycles: u64,
    /// The nanoseconds a cycle that the latest chains gave.
    chains: VecDeque<f64>,
    free_since: Option<Instant>,
    next_test: Instant,
}

impl Watch {
    pub fn start(mut cores: Cores, tick_nanos: u64) -> Self {
        cores.pin();
        Self {
            cores,
            longest_quiet: Duration::ZERO,
            clock_nanos: clock_cost(),
            // At 4 GHz, some 40 readings of the clock and 100 of its ticks. Less could make a free core look shared.
            look_cycles: (150 * clock::step_nanos()).clamp(2400, 100_000).max(400 * tick_nanos),
            chains: VecDeque::new(),
            free_since: None,
            next_test: Instant::now(),
        }
    }

    /// The time that `action` takes, without that of reading the clock.
    pub fn nanos(&self, action: impl FnOnce()) -> f64 {
        let start = Instant::now();
        action();
        (start.elapsed().as_nanos() as f64 - self.clock_nanos).max(1.0)
    }

    pub fn look(&mut self) -> Moment {
        let cycle_nanos = self.cycle_nanos();
        if self.cores.one_thread {
            return Moment::of_one_thread(cycle_nanos);
        }
        let (pace, now) = (self.pace(cycle_nanos), Instant::now());
        if now >= self.next_test && self.cores.could_be_peak(pace) {
            let known = self.cores.clone();
            let peak = known.peak(iter::repeat_with(|| self.trial()));
            self.cores.free_pace = peak.or(known.free_pace);
            self.next_test = Instant::now() + BETWEEN_TESTS;
        }
        self.moment(cycle_nanos, pace, now)
    }

    /// A mark that was made on this CPU, in the turn that has just ended with `last`.
    pub fn read(&mut self, mark: &Mark, last: &Mark, ended: Instant) -> Moment {
        let step_nanos = |[steps, nanos]: [u64; 2]| nanos as f64 / steps as f64;
        self.chains.extend(mark.chains.into_iter().filter(|&[steps, _]| steps > 0).map(step_nanos));
        self.chains.drain(..self.chains.len().saturating_sub(CHAINS));
        let cycle_nanos = self.lower_quartile();
        if self.cores.one_thread {
            return Moment::of_one_thread(cycle_nanos);
        }
        let [width, jumps] = [mark.no_ops, mark.jumps].map(|probe| cycle_nanos / step_nanos(probe));
        let age = Duration::from_nanos(last.at_nanos.saturating_sub(mark.at_nanos));
        self.moment(cycle_nanos, Pace { width, jumps }, ended - age)
    }

    fn moment(&mut self, cycle_nanos: f64, pace: Pace, now: Instant) -> Moment {
        self.free_since = pace.is_free(self.cores.free_pace).then(|| self.free_since.unwrap_or(now));
        let quiet = self.free_since.map(|since| now - since);
        self.longest_quiet = self.longest_quiet.max(quiet.unwrap_or_default());
        Moment { cycle_nanos, pace: Some(pace), quiet }
    }

    /// An interrupt or the other thread can slow a chain, which would make the core look wide and a batch
    /// quick. So this is the lower quartile of several.
    fn cycle_nanos(&mut self) -> f64 {
        self.chains.pop_front();
        while self.chains.len() < CHAINS {
            let mut cycles = 0;
            let nanos = self.nanos(|| cycles = native::cycle_chain(self.look_cycles / 100));
            self.chains.push_back(nanos / cycles as f64);
        }
        self.lower_quartile()
    }

    fn lower_quartile(&self) -> f64 {
        let mut chains: [_; CHAINS] = std::array::from_fn(|index| self.chains[index]);
        *chains.select_nth_unstable_by(CHAINS / 4, f64::total_cmp).1
    }

    fn pace(&self, cycle_nanos: f64) -> Pace {
        let each_cycle = |probe: extern "C" fn(NonZeroU64) -> u64, rough_lap_cycles: u64| {
            let (laps, mut done) = (NonZeroU64::MIN.saturating_add(self.look_cycles / rough_lap_cycles), 0);
            // A batch that overflows the caches evicts the probe's code too, and fetching it would pass for sharing.
            self.nanos(|| _ = probe(NonZeroU64::MIN));
            let cycles = self.nanos(|| done = probe(laps)) / cycle_nanos;
            done as f64 / cycles
        };
        // Jumps are judged less finely, so half as long will do.
        Pace { width: each_cycle(native::no_ops, 24), jumps: each_cycle(native::jumps, 48) }
    }

    fn trial(&mut self) -> Trial {
        // Long and repeated, since a predictor can lose 3,000 cycles while it learns the loop.
        let laps = NonZeroU64::MIN.saturating_add(self.look_cycles.max(50_000));
        let nanos = self.nanos(|| native::tight_loop(laps)).min(self.nanos(|| native::tight_loop(laps)));
        let cycle_nanos = self.cycle_nanos();
        let lap_cycles = nanos / cycle_nanos / laps.get() as f64;
        // A lap can't take under a cycle. If it seems to, the chain was slow, and would set the peak too high.
        Trial { pace: self.pace(cycle_nanos * lap_cycles.min(1.0)), lap_cycles }
    }

    /// The state in which nine in ten of these `looks` found the core, or a better one.
    pub fn state(&self, looks: &[Moment]) -> Core {
        let paces = looks.iter().filter_map(|look| look.pace);
        let rank = |pace: &Pace| (pace.is_free(self.cores.free_pace), pace.width.to_bits());
        match paces.sorted_by_key(rank).nth(looks.len() / 10) {
            None => Core::Single,
            Some(pace) if pace.is_free(self.cores.free_pace) => Core::Free(pace),
            Some(pace) => Core::Shared { pace, longest_quiet_nanos: 0 },
        }
    }

    /// Tries each CPU in turn until one is free. False if none was by `deadline`.
    pub fn find_free_core(&mut self, deadline: Instant) -> bool {
        let mut arrived = Instant::now();
        while Instant::now() < deadline {
            let quiet = self.look().quiet;
            if quiet >= Some(SETTLING) {
                return true;
            }
            if quiet.is_none() && self.cores.cpus.len() > 1 && arrived.elapsed() > STAY {
                self.cores.cpus.rotate_left(1);
                self.cores.pin();
                self.chains.clear();
                arrived = Instant::now();
            }
        }
        false
    }
}

/// A pace, beside a witness whose answer on a free core is the same for every model.
#[derive(Clone, Copy)]
struct Trial {
    pace: Pace,
    lap_cycles: f64,
}

/// What a reading of the clock takes.
fn clock_cost() -> f64 {
    const READINGS: usize = 64;
    let cost = || {
        let readings: [_; READINGS + 1] = std::array::from_fn(|_| Instant::now());
        (readings[READINGS] - readings[0]).as_nanos() as f64 / READINGS as f64
    };
    (0..16).map(|_| cost()).fold(f64::INFINITY, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peak(known_width: Option<f64>, free_width: Option<f64>, trials: [(f64, f64); 4]) -> Option<f64> {
        let pace = |width| Pace { width, jumps: 1.0 };
        let cores =
            Cores { cpus: Vec::new(), one_thread: false, known_width, free_pace: free_width.map(pace) };
        let trials = trials.into_iter().map(|(width, lap_cycles)| Trial { pace: pace(width), lap_cycles });
        cores.peak(trials).map(|pace| pace.width)
    }

    #[test]
    fn either_witness_exposes_a_false_peak() {
        assert_eq!(peak(None, None, [(4.75, 1.01); 4]), Some(4.75));
        assert_eq!(peak(None, None, [(3.82, 2.0); 4]), None);
        assert_eq!(peak(Some(4.7), None, [(3.82, 1.0); 4]), None);
    }

    #[test]
    fn only_a_steady_and_wider_peak_replaces_the_last() {
        assert_eq!(peak(None, Some(3.82), [(4.75, 1.01); 4]), Some(4.75));
        assert_eq!(peak(None, Some(4.75), [(3.82, 1.01); 4]), None);
        assert_eq!(peak(None, Some(11.6), [(12.05, 1.0); 4]), None, "both are the free core");
        assert_eq!(peak(None, Some(5.9), [(7.2, 0.83); 4]), None, "the yardstick was slowed");
        assert_eq!(peak(None, Some(5.9), [(7.2, 1.0), (6.5, 1.0), (7.2, 1.0), (7.2, 1.0)]), None);
    }
}
