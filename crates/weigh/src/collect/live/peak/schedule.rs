//! Decides when a snapshot of a command's largest process is worth the stop that it costs.
//!
//! The decision depends on how the process's size compares with the largest size at which one has been counted:
//!
//! - **Larger.** This may be a new peak, so a snapshot is due once the growth pauses. The larger the process, and the
//!   smaller its growth, the longer the pause has to be. Small growth is ignored once snapshots have used up their
//!   budget.
//! - **About the same.** The objects may still change, so snapshots are repeated, at intervals that double.
//! - **Smaller.** The peak has passed, and no snapshot is due.
//!
//! Times are on the command's own clock, and sizes are of resident anonymous memory.

use std::time::Duration;

use crate::judge::MIN_FRACTION_OF_PEAK;

/// No snapshot is taken earlier in a command's run than this.
const EARLIEST_SNAPSHOT: Duration = Duration::from_millis(5);

/// Two sizes are about the same if they differ by no more than this fraction, or by no more than [`SAME_SIZE_BYTES`].
const SAME_SIZE_FRACTION: f64 = 0.02;
const SAME_SIZE_BYTES: u64 = 64 << 10;

/// How long a process must pause for each byte of its size, if all of that size is new. If only a tenth is new, it must
/// pause ten times as long.
const PAUSE_SECONDS_PER_BYTE: f64 = 15e-12;

/// Counting may take this long in all, plus the command's own time divided by [`BUDGET_DIVISOR`].
const BASE_BUDGET: Duration = Duration::from_secs(1);
const BUDGET_DIVISOR: u32 = 4;
/// If more than this fraction of a process's size is new, it is counted even when the budget is spent. The report
/// would otherwise have to say that the peak was missed.
const LARGE_GROWTH_FRACTION: f64 = 1.0 - MIN_FRACTION_OF_PEAK;

/// After a snapshot that found growth, the first repeat waits this many times as long as the count took.
const FIRST_REPEAT_FACTOR: u32 = 4;
const MIN_REPEAT_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct SnapshotSchedule {
    /// The size of the largest process at the latest poll.
    polled_bytes: u64,
    /// Whether that size was larger than at the poll before.
    is_growing: bool,
    /// When a poll last found growth.
    latest_growth: Duration,

    /// The largest size that a snapshot has found.
    counted_bytes: u64,
    /// The time that all snapshots have spent on counting, without the reading of files.
    total_counting_time: Duration,

    /// When the next snapshot is due if nothing grows.
    next_repeat: Duration,
    /// The time from the latest snapshot to `next_repeat`.
    repeat_interval: Duration,
}

impl SnapshotSchedule {
    pub fn record_poll(&mut self, bytes: u64, now: Duration) {
        self.is_growing = bytes > self.polled_bytes;
        if self.is_growing {
            self.latest_growth = now;
        }
        self.polled_bytes = bytes;
    }

    /// Records a snapshot that was taken at `time`, and plans its repeat. A failed snapshot has found 0 bytes.
    pub fn record_snapshot(&mut self, time: Duration, bytes: u64, counting_time: Duration) {
        let interval = if self.exceeds_counted_size(bytes) {
            FIRST_REPEAT_FACTOR * counting_time
        } else {
            2 * self.repeat_interval
        };
        self.repeat_interval = interval.max(MIN_REPEAT_INTERVAL);
        self.next_repeat = time + self.repeat_interval;

        self.counted_bytes = self.counted_bytes.max(bytes);
        self.total_counting_time += counting_time;
    }

    /// Makes any size count as growth again.
    pub fn forget_counted_size(&mut self) {
        self.counted_bytes = 0;
    }

    /// Returns whether a process of this size is clearly larger than any that has been counted.
    pub fn exceeds_counted_size(&self, bytes: u64) -> bool {
        is_clearly_larger(bytes, self.counted_bytes)
    }

    /// Returns whether to take a snapshot after the latest poll. `has_failed` tells whether the previous snapshot
    /// failed.
    pub fn is_due(&self, now: Duration, has_failed: bool) -> bool {
        if self.is_growing || now < EARLIEST_SNAPSHOT {
            return false;
        }
        let is_repeat_due = now >= self.next_repeat;
        if has_failed && !is_repeat_due {
            return false;
        }

        if self.exceeds_counted_size(self.polled_bytes) {
            return self.is_growth_worth_counting(now);
        }
        let has_shrunk = is_clearly_larger(self.counted_bytes, self.polled_bytes);
        is_repeat_due && !has_shrunk
    }

    fn is_growth_worth_counting(&self, now: Duration) -> bool {
        let bytes = self.polled_bytes as f64;
        let new_fraction = (self.polled_bytes - self.counted_bytes) as f64 / bytes;

        let pause_seconds = (now - self.latest_growth).as_secs_f64();
        let has_paused = pause_seconds * new_fraction >= bytes * PAUSE_SECONDS_PER_BYTE;
        let is_within_budget = self.total_counting_time < now / BUDGET_DIVISOR + BASE_BUDGET;
        has_paused && (new_fraction > LARGE_GROWTH_FRACTION || is_within_budget)
    }
}

fn is_clearly_larger(bytes: u64, other_bytes: u64) -> bool {
    let tolerance = SAME_SIZE_BYTES.max((other_bytes as f64 * SAME_SIZE_FRACTION) as u64);
    bytes > other_bytes + tolerance
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn once_the_budget_is_spent_only_a_new_peak_is_counted() {
        const MIB: u64 = 1 << 20;
        let seconds = Duration::from_secs;

        for (mebibytes, is_due) in [(420, false), (480, true)] {
            let mut schedule = SnapshotSchedule::default();
            schedule.record_snapshot(seconds(1), 400 * MIB, seconds(100));
            schedule.record_poll(mebibytes * MIB, seconds(2));
            schedule.record_poll(mebibytes * MIB, seconds(3));
            assert_eq!(schedule.is_due(seconds(3), false), is_due, "{mebibytes} MiB");
        }
    }
}
