//! How finely the clock really ticks. WSL2's ticks every 100 ns, and says that it does every 1.

use std::hint::black_box;
use std::iter;
use std::time::Instant;

use itertools::Itertools;

/// With a coarser clock than this, the search for a finer tick would be long, and in vain.
const HOPELESS_NANOS: u64 = 50_000;
const INTERVALS: u64 = 256;

/// The least by which two readings differ: a tick, or what a reading takes if that is longer.
pub fn step_nanos() -> u64 {
    let step = || {
        let start = Instant::now();
        iter::repeat_with(|| start.elapsed().as_nanos() as u64).find(|&nanos| nanos > 0)
    };
    (0..16).filter_map(|_| step()).min().unwrap_or(1)
}

pub fn tick_nanos() -> u64 {
    let step = step_nanos();
    if step > HOPELESS_NANOS {
        return step;
    }
    let interval = |index| {
        let start = Instant::now();
        (0..index * step / 12).for_each(|lap| _ = black_box(lap));
        start.elapsed().as_nanos() as u64
    };
    (0..3).filter_map(|_| widest_gap((0..INTERVALS).map(interval))).min().map_or(step, |gap| gap.min(step))
}

/// Intervals that rise smoothly are read as whole ticks. The longest are left out, as they may have met an interrupt.
fn widest_gap(intervals: impl Iterator<Item = u64>) -> Option<u64> {
    let usual = intervals.sorted().take(INTERVALS as usize * 3 / 4);
    usual.tuple_windows().map(|(shorter, longer)| longer - shorter).max().filter(|&gap| gap > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tick_is_found_whether_a_reading_takes_more_or_less() {
        let found = |tick: f64, reading: u64| {
            let interrupt = |index: u64| if index.is_multiple_of(50) { 9000 } else { 0 };
            let nanos = (0..INTERVALS).map(|index| reading + 2 * index + interrupt(index));
            widest_gap(nanos.map(|nanos| ((nanos as f64 / tick).floor() * tick) as u64)).unwrap()
        };
        assert_eq!([found(100.0, 20), found(41.67, 20), found(10.0, 300)], [100, 42, 10]);
        assert!(found(1.0, 20) <= 4);
    }
}
