//! Measures the monotonic clock itself: its resolution, and the cost of reading it.
//!
//! The resolution that the system reports can't be trusted. WSL2's clock ticks every 100 ns, and claims to tick every
//! 1 ns. Nor is the smallest difference between two readings the tick, since a reading may take longer than a tick.
//!
//! So [`tick_nanos`] times a series of busy loops whose lengths rise smoothly. The clock rounds each length to a whole
//! number of ticks, so the sorted readings form a staircase, and the height of a stair is the tick.

use std::hint::black_box;
use std::iter;
use std::time::Instant;

use itertools::Itertools;

/// If successive readings differ by more than this, the search for a finer tick would be long, and in vain.
const HOPELESS_STEP_NANOS: u64 = 50_000;
/// The number of busy loops in one series.
const INTERVALS: u64 = 256;
/// The number of series. An interrupt can widen a gap, so the series with the smallest result counts.
const SERIES: usize = 3;
/// The number of times that a short measurement is repeated, so that one of them escapes every interrupt.
const REPEATS: usize = 16;

/// Returns the smallest difference between two readings: one tick, or the time that a reading takes if that is longer.
pub fn smallest_step_nanos() -> u64 {
    let next_step = || {
        let start = Instant::now();
        iter::repeat_with(|| start.elapsed().as_nanos() as u64).find(|&nanos| nanos > 0)
    };
    (0..REPEATS).filter_map(|_| next_step()).min().unwrap_or(1)
}

/// Returns the time that one reading of the clock takes.
pub fn reading_cost_nanos() -> f64 {
    const READINGS: usize = 64;

    let mean_cost = || {
        let readings: [_; READINGS + 1] = std::array::from_fn(|_| Instant::now());
        (readings[READINGS] - readings[0]).as_nanos() as f64 / READINGS as f64
    };
    (0..REPEATS).map(|_| mean_cost()).fold(f64::INFINITY, f64::min)
}

/// Returns the measured resolution of the clock.
pub fn tick_nanos() -> u64 {
    let step = smallest_step_nanos();
    if step > HOPELESS_STEP_NANOS {
        return step;
    }

    // Each loop is longer than the last by a small fraction of a step.
    let time_busy_loop = |index| {
        let start = Instant::now();
        (0..index * step / 12).for_each(|lap| _ = black_box(lap));
        start.elapsed().as_nanos() as u64
    };
    let gaps = (0..SERIES).filter_map(|_| widest_gap((0..INTERVALS).map(time_busy_loop)));
    gaps.min().map_or(step, |gap| gap.min(step))
}

/// Returns the widest gap between neighbours among the sorted intervals, or `None` if they are all equal.
///
/// The longest quarter of the intervals is left out, as they may have met an interrupt.
fn widest_gap(intervals: impl Iterator<Item = u64>) -> Option<u64> {
    let undisturbed = intervals.sorted().take(INTERVALS as usize * 3 / 4);
    let gaps = undisturbed.tuple_windows().map(|(shorter, longer)| longer - shorter);
    gaps.max().filter(|&gap| gap > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the tick that is found for a simulated clock, on which every fiftieth interval meets an interrupt.
    fn tick_found(true_tick: f64, reading_cost: u64) -> u64 {
        let intervals = (0..INTERVALS).map(|index| {
            let interrupt = if index.is_multiple_of(50) { 9000 } else { 0 };
            let true_nanos = reading_cost + 2 * index + interrupt;
            ((true_nanos as f64 / true_tick).floor() * true_tick) as u64
        });
        widest_gap(intervals).unwrap()
    }

    #[test]
    fn the_tick_is_found_whether_a_reading_takes_more_or_less_than_a_tick() {
        assert_eq!(tick_found(100.0, 20), 100);
        assert_eq!(tick_found(41.67, 20), 42);
        assert_eq!(tick_found(10.0, 300), 10);
        assert!(tick_found(1.0, 20) <= 4);
    }
}
