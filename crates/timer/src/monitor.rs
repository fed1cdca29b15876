//! Detects whether the core's SMT sibling is busy, and searches the allowed CPUs for a core whose sibling is idle.
//!
//! # The problem
//!
//! In the cloud, the other hardware thread of our core often runs another guest's code. That slows some rivals more
//! than others, so it changes ratios as well as times. A guest can't ask what the sibling is doing, and often has no
//! hardware counters. It can only observe its own speed.
//!
//! # A core check
//!
//! Each check times three short routines from `csrc/harness/core_check.h`:
//!
//! 1. A *calibration chain* of dependent one-cycle additions. It is bound by latency, so a busy sibling hardly slows
//!    it, and its time gives the length of a cycle.
//! 2. A run of no-ops, which only the core's issue width limits. A busy sibling takes part of that width.
//! 3. A run of taken jumps. The two threads take turns at those even while the sibling is stalled, as on a cache miss,
//!    and so leaves us the whole width.
//!
//! No-ops and jumps per cycle make up the core's *pace*. The core is free if its pace is close to a free core's.
//!
//! # Learning a free core's pace
//!
//! That pace differs between processor models, so the monitor learns it as it goes. The obvious rule, to take the best
//! pace seen so far, fails in two ways. A sibling that is always busy gives a steady but low pace, which would pass for
//! free. And one chain that an interrupt has slowed makes the pace look too high, so that no later check would match.
//!
//! So a promising pace is only a candidate, and must be confirmed by several trials in a row that agree closely. Each
//! trial also times a tight loop, which takes exactly one cycle a lap on a free core of any model. For some models the
//! width is known in advance, and the candidate must reach that too.

use std::collections::VecDeque;
use std::iter;
use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::data::{CorePace, ObservedCore};
use crate::{clock, native, system};

/// How long the search stays on a shared core before it tries the next CPU. A move briefly disturbs both CPUs.
const TIME_ON_SHARED_CORE: Duration = Duration::from_millis(3);
/// How long a core must have been free before it is trusted. Just after the sibling stops, the core is still slow, or
/// the sibling has only paused.
pub const SETTLING_TIME: Duration = Duration::from_micros(60);

/// The shortest time between two attempts to confirm a candidate for a free core's pace.
const CONFIRMATION_INTERVAL: Duration = Duration::from_millis(1);
/// The number of trials in a row that must pass in order to confirm a candidate.
const CONFIRMATION_TRIALS: usize = 4;
/// The cycles for a lap of the tight loop that show a free core. A shared core takes 1.6 or more.
const FREE_LAP_CYCLES: RangeInclusive<f64> = 0.95..=1.08;
/// The greatest ratio of the widest trial to the narrowest that a free core gives.
const MAX_WIDTH_SPREAD: f64 = 1.03;
/// The fewest laps of the tight loop in a trial. A branch predictor can lose 3,000 cycles while it learns the loop.
const MIN_TIGHT_LOOP_LAPS: u64 = 50_000;

/// The clock speed is estimated from this many of the latest calibration chains. `csrc/driver/main.c` has the same.
pub const CALIBRATION_CHAINS: usize = 8;

// These three convert the cycles that a part of a core check should take into a routine's laps. `csrc/driver/main.c`
// has the same.
/// The cycles in one lap of a calibration chain.
const CYCLES_PER_CHAIN_LAP: u64 = 100;
/// Roughly the cycles in one lap of no-ops.
const CYCLES_PER_NO_OP_LAP: u64 = 24;
/// Roughly twice the cycles in one lap of jumps. Jumps are judged less finely than no-ops, so half as long will do.
const CYCLES_PER_JUMP_LAP: u64 = 48;

/// What is known about the machine's cores. Each timing process hands this on to the next.
#[derive(Clone, Serialize, Deserialize)]
pub struct CoreKnowledge {
    /// The CPUs that the timer may use, starting with the current one. It is empty if threads can't be pinned.
    pub cpus: Vec<usize>,
    /// Whether each core has only one hardware thread, and so is always free.
    pub has_no_sibling: bool,
    /// The no-ops per cycle of a free core, if this processor model has been measured in advance.
    pub known_width: Option<f64>,
    /// The pace of a free core, once one has been confirmed.
    pub free_pace: Option<CorePace>,
}

impl CoreKnowledge {
    /// Returns whether `pace` is a candidate for the pace of a free core.
    ///
    /// A candidate must be so much wider than the present `free_pace` that the latter would count as shared. If any
    /// improvement were enough, the luckiest core check would set the standard.
    fn is_candidate(&self, pace: CorePace) -> bool {
        let reaches_known_width = self.known_width.is_none_or(|known_width| pace.reaches_width(known_width));
        let is_clearly_wider = self.free_pace.is_none_or(|free_pace| !free_pace.reaches_width(pace.width));
        reaches_known_width && is_clearly_wider
    }

    /// Returns a better pace for a free core, if the next few `trials` confirm one. It stops at the first that fails.
    ///
    /// A steadily busy sibling gives a steady width too, so each trial's tight loop must also show a free core.
    fn confirm_free_pace(&self, trials: impl Iterator<Item = PaceTrial>) -> Option<CorePace> {
        let passes =
            |trial: &PaceTrial| FREE_LAP_CYCLES.contains(&trial.lap_cycles) && self.is_candidate(trial.pace);
        let paces = trials.take(CONFIRMATION_TRIALS).take_while(passes).map(|trial| trial.pace).collect_vec();
        if paces.len() < CONFIRMATION_TRIALS {
            return None;
        }

        let (narrowest, widest) = paces.iter().map(|pace| pace.width).minmax().into_option()?;
        let fewest_jumps = paces.iter().map(|pace| pace.jumps).reduce(f64::min)?;
        let is_steady = widest <= narrowest * MAX_WIDTH_SPREAD;
        is_steady.then_some(CorePace { width: narrowest, jumps: fewest_jumps })
    }

    /// Pins this thread to the first CPU that accepts it. A CPU that is refused, as by a sandbox, is forgotten.
    fn pin_to_first_cpu(&mut self) {
        while let Some(&cpu) = self.cpus.first() {
            if system::pin_to_cpu(cpu).is_ok() {
                return;
            }
            self.cpus.remove(0);
        }
    }
}

/// A trial of a candidate for the pace of a free core.
#[derive(Clone, Copy)]
struct PaceTrial {
    pace: CorePace,
    /// The cycles that a lap of the tight loop took. This is 1 on a free core of any model.
    lap_cycles: f64,
}

/// The result of one core check: the clock speed and the state of the core at one moment.
#[derive(Clone, Copy)]
pub struct CoreCheck {
    /// The length of one cycle.
    pub cycle_nanos: f64,
    /// The core's pace, or `None` if the core has no SMT sibling.
    pub pace: Option<CorePace>,
    /// How long every check had been finding the core free, or `None` if this check found it shared.
    pub free_for: Option<Duration>,
}

impl CoreCheck {
    /// Returns the check of a core that has no SMT sibling, and so has always been free.
    pub(crate) fn without_sibling(cycle_nanos: f64) -> Self {
        Self { cycle_nanos, pace: None, free_for: Some(Duration::MAX) }
    }

    /// Returns whether the core was free, judged by a `free_pace` that may have been learnt since the check.
    pub fn is_free(self, free_pace: Option<CorePace>) -> bool {
        self.pace.is_none_or(|pace| pace.is_free(free_pace))
    }

    pub(crate) fn has_been_free_for(self, time: Duration) -> bool {
        self.free_for.is_some_and(|free_for| free_for >= time)
    }
}

/// The readings of a core check that an external rival made. It matches `struct raw_core_check` in
/// `csrc/driver/main.c`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct RawCoreCheck {
    /// The time of the batch that ended just before this check, or 0 if no timed batch did.
    pub batch_nanos: u64,
    /// The monotonic clock's reading at the end of the check.
    end_nanos: u64,
    /// The calibration chains. A chain that wasn't run has 0 steps.
    chains: [RoutineTiming; CALIBRATION_CHAINS],
    no_ops: RoutineTiming,
    jumps: RoutineTiming,
}

/// The timing of one routine in a raw core check. It matches `struct routine_timing` in `csrc/driver/main.c`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct RoutineTiming {
    /// The number of additions, no-ops or jumps.
    steps: u64,
    nanos: u64,
}

impl RoutineTiming {
    fn nanos_per_step(self) -> f64 {
        self.nanos as f64 / self.steps as f64
    }
}

/// Makes core checks on the CPU that it has pinned this thread to, and times whatever runs between them.
pub struct CoreMonitor {
    pub cores: CoreKnowledge,
    /// The longest time for which the core has been seen to stay free.
    pub longest_free_stretch: Duration,
    /// The time that one reading of the clock takes.
    clock_cost_nanos: f64,
    /// Roughly how many cycles each part of a core check takes.
    pub check_cycles: u64,
    /// The length of a cycle, in nanoseconds, according to each of the latest calibration chains.
    recent_cycle_nanos: VecDeque<f64>,
    /// When the present run of free checks began, or `None` if the last check found the core shared.
    free_since: Option<Instant>,
    /// The earliest time for the next attempt to confirm a candidate pace.
    next_confirmation: Instant,
}

impl CoreMonitor {
    /// Pins this thread to the first of `cores.cpus`, and measures the clock there.
    pub fn start(mut cores: CoreKnowledge, tick_nanos: u64) -> Self {
        cores.pin_to_first_cpu();
        let clock_cost_nanos = clock::reading_cost_nanos();

        // At 4 GHz, each part of a check lasts about 40 readings of the clock, and at least 100 ticks. In a shorter
        // one, the clock's own error could make a free core look shared.
        let cycles_to_hide_readings = (150 * clock::smallest_step_nanos()).clamp(2400, 100_000);
        let cycles_to_hide_ticks = 400 * tick_nanos;

        Self {
            cores,
            longest_free_stretch: Duration::ZERO,
            clock_cost_nanos,
            check_cycles: cycles_to_hide_readings.max(cycles_to_hide_ticks),
            recent_cycle_nanos: VecDeque::new(),
            free_since: None,
            next_confirmation: Instant::now(),
        }
    }

    /// Returns the nanoseconds that `action` takes, less the cost of reading the clock. The result is at least 1.
    pub fn time(&self, action: impl FnOnce()) -> f64 {
        let start = Instant::now();
        action();
        (start.elapsed().as_nanos() as f64 - self.clock_cost_nanos).max(1.0)
    }

    /// Makes a core check. If the pace is a candidate for a free core's, this also tries to confirm it.
    pub fn check_core(&mut self) -> CoreCheck {
        let cycle_nanos = self.measure_cycle_nanos();
        if self.cores.has_no_sibling {
            return CoreCheck::without_sibling(cycle_nanos);
        }
        let pace = self.measure_pace(cycle_nanos);
        let now = Instant::now();

        if now >= self.next_confirmation && self.cores.is_candidate(pace) {
            // The trials borrow the whole monitor, so a copy of the knowledge judges them.
            let knowledge = self.cores.clone();
            if let Some(free_pace) = knowledge.confirm_free_pace(iter::repeat_with(|| self.run_trial())) {
                self.cores.free_pace = Some(free_pace);
            }
            self.next_confirmation = Instant::now() + CONFIRMATION_INTERVAL;
        }
        self.record_check(cycle_nanos, pace, now)
    }

    /// Interprets a core check that an external rival made on this CPU. The checks of a turn must be given in order.
    ///
    /// `last` is the turn's final check, which is taken to have been made at `turn_end`.
    pub fn interpret(&mut self, raw: &RawCoreCheck, last: &RawCoreCheck, turn_end: Instant) -> CoreCheck {
        for chain in raw.chains {
            if chain.steps > 0 {
                self.recent_cycle_nanos.push_back(chain.nanos_per_step());
            }
        }
        let outdated = self.recent_cycle_nanos.len().saturating_sub(CALIBRATION_CHAINS);
        self.recent_cycle_nanos.drain(..outdated);

        let cycle_nanos = self.estimated_cycle_nanos();
        if self.cores.has_no_sibling {
            return CoreCheck::without_sibling(cycle_nanos);
        }

        let pace = CorePace {
            width: cycle_nanos / raw.no_ops.nanos_per_step(),
            jumps: cycle_nanos / raw.jumps.nanos_per_step(),
        };
        let age = Duration::from_nanos(last.end_nanos.saturating_sub(raw.end_nanos));
        self.record_check(cycle_nanos, pace, turn_end - age)
    }

    /// Updates how long the core has been free, given a pace that was measured at `checked_at`.
    fn record_check(&mut self, cycle_nanos: f64, pace: CorePace, checked_at: Instant) -> CoreCheck {
        if !pace.is_free(self.cores.free_pace) {
            self.free_since = None;
            return CoreCheck { cycle_nanos, pace: Some(pace), free_for: None };
        }

        let free_since = *self.free_since.get_or_insert(checked_at);
        let free_for = checked_at - free_since;
        self.longest_free_stretch = self.longest_free_stretch.max(free_for);
        CoreCheck { cycle_nanos, pace: Some(pace), free_for: Some(free_for) }
    }

    /// Replaces the oldest calibration chain with a new one, and returns the length of a cycle. On a new CPU, it runs a
    /// whole set of chains.
    fn measure_cycle_nanos(&mut self) -> f64 {
        self.recent_cycle_nanos.pop_front();
        while self.recent_cycle_nanos.len() < CALIBRATION_CHAINS {
            let mut cycles = 0;
            let nanos = self.time(|| cycles = native::cycle_chain(self.check_cycles / CYCLES_PER_CHAIN_LAP));
            self.recent_cycle_nanos.push_back(nanos / cycles as f64);
        }
        self.estimated_cycle_nanos()
    }

    /// Returns the length of a cycle: the lower quartile of the latest calibration chains.
    ///
    /// An interrupt or the sibling can slow a chain. A cycle would then seem long, the core wide, and a batch quick.
    fn estimated_cycle_nanos(&self) -> f64 {
        let mut estimates: [_; CALIBRATION_CHAINS] =
            std::array::from_fn(|index| self.recent_cycle_nanos[index]);
        let (_, lower_quartile, _) = estimates.select_nth_unstable_by(CALIBRATION_CHAINS / 4, f64::total_cmp);
        *lower_quartile
    }

    fn measure_pace(&self, cycle_nanos: f64) -> CorePace {
        let steps_per_cycle = |routine: extern "C" fn(NonZeroU64) -> u64, cycles_per_lap: u64| {
            let laps = NonZeroU64::MIN.saturating_add(self.check_cycles / cycles_per_lap);
            let mut steps = 0;
            // A batch that overflows the caches evicts the routine's code too, and the time to fetch it would look like
            // a busy sibling. So one lap runs first, and its time is ignored.
            self.time(|| _ = routine(NonZeroU64::MIN));
            let cycles = self.time(|| steps = routine(laps)) / cycle_nanos;
            steps as f64 / cycles
        };
        CorePace {
            width: steps_per_cycle(native::no_ops, CYCLES_PER_NO_OP_LAP),
            jumps: steps_per_cycle(native::jumps, CYCLES_PER_JUMP_LAP),
        }
    }

    fn run_trial(&mut self) -> PaceTrial {
        // The loop runs twice, since the branch predictor may still be learning it the first time.
        let laps = NonZeroU64::MIN.saturating_add(self.check_cycles.max(MIN_TIGHT_LOOP_LAPS));
        let first_nanos = self.time(|| native::tight_loop(laps));
        let second_nanos = self.time(|| native::tight_loop(laps));
        let cycle_nanos = self.measure_cycle_nanos();
        let lap_cycles = first_nanos.min(second_nanos) / cycle_nanos / laps.get() as f64;

        // A lap can't take less than a cycle. If it seems to, the chains were slowed, and the pace would come out too
        // high. The lap is then the better measure of a cycle.
        let corrected_cycle_nanos = cycle_nanos * lap_cycles.min(1.0);
        PaceTrial { pace: self.measure_pace(corrected_cycle_nanos), lap_cycles }
    }

    /// Returns the state that the core sustained: nine in ten of the `checks` found it in this state or a better one.
    pub fn sustained_state(&self, checks: &[CoreCheck]) -> ObservedCore {
        let is_free = |pace: CorePace| pace.is_free(self.cores.free_pace);
        // Shared paces sort before free ones, and then by width. Positive floats sort as their bits do.
        let paces = checks.iter().filter_map(|check| check.pace);
        let mut worst_first = paces.sorted_by_key(|&pace| (is_free(pace), pace.width.to_bits()));

        match worst_first.nth(checks.len() / 10) {
            None => ObservedCore::Single,
            Some(pace) if is_free(pace) => ObservedCore::Free(pace),
            Some(pace) => ObservedCore::Shared { pace, longest_free_nanos: 0 },
        }
    }

    /// Tries each CPU in rotation until one has a free core, and stays there. Returns false if none had by `deadline`.
    pub fn find_free_core(&mut self, deadline: Instant) -> bool {
        let mut arrived_at = Instant::now();
        while Instant::now() < deadline {
            let check = self.check_core();
            if check.has_been_free_for(SETTLING_TIME) {
                return true;
            }

            let is_shared = check.free_for.is_none();
            if is_shared && self.cores.cpus.len() > 1 && arrived_at.elapsed() > TIME_ON_SHARED_CORE {
                self.cores.cpus.rotate_left(1);
                self.cores.pin_to_first_cpu();
                // The new core may run at another clock speed.
                self.recent_cycle_nanos.clear();
                arrived_at = Instant::now();
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pace(width: f64) -> CorePace {
        CorePace { width, jumps: 1.0 }
    }

    fn trial(width: f64, lap_cycles: f64) -> PaceTrial {
        PaceTrial { pace: pace(width), lap_cycles }
    }

    /// Returns the width that the trials confirm, given the model's known width and the free width learnt so far.
    fn confirmed_width(
        known_width: Option<f64>,
        free_width: Option<f64>,
        trials: [PaceTrial; 4],
    ) -> Option<f64> {
        let cores = CoreKnowledge {
            cpus: Vec::new(),
            has_no_sibling: false,
            known_width,
            free_pace: free_width.map(pace),
        };
        cores.confirm_free_pace(trials.into_iter()).map(|pace| pace.width)
    }

    #[test]
    fn a_slow_tight_loop_or_the_known_width_exposes_a_steadily_shared_core() {
        assert_eq!(confirmed_width(None, None, [trial(4.75, 1.01); 4]), Some(4.75));
        assert_eq!(confirmed_width(None, None, [trial(3.82, 2.0); 4]), None);
        assert_eq!(confirmed_width(Some(4.7), None, [trial(3.82, 1.0); 4]), None);
    }

    #[test]
    fn only_a_steady_and_clearly_wider_pace_replaces_the_free_pace() {
        let replacement = |free_width, trials| confirmed_width(None, Some(free_width), trials);

        assert_eq!(replacement(3.82, [trial(4.75, 1.01); 4]), Some(4.75));
        assert_eq!(replacement(4.75, [trial(3.82, 1.01); 4]), None);
        assert_eq!(replacement(11.6, [trial(12.05, 1.0); 4]), None, "both are the free core");
        assert_eq!(replacement(5.9, [trial(7.2, 0.83); 4]), None, "the calibration chains were slowed");
        assert_eq!(replacement(5.9, [7.2, 6.5, 7.2, 7.2].map(|width| trial(width, 1.0))), None);
    }
}
