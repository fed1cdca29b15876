//! Counts a hardware event in user mode, with Linux's `perf_event_open`.
//!
//! The `perf_event` crate's builder excludes kernel mode by default, so nothing here has to ask for that.
//!
//! Only one counter is enabled at a time, so the kernel never has to multiplex our own events. Another program may
//! still compete for the hardware, and the count is then scaled up, as `perf stat` scales it.

use std::io;

use crate::data::Metric;

/// A counter's running totals. The two times can't be reset, so each count is the difference of two readings.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
struct CounterTotals {
    count: u64,
    /// How long the counter has been enabled.
    time_enabled: u64,
    /// How much of that time it was really on the hardware.
    time_running: u64,
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
impl CounterTotals {
    /// Returns the number of events since `earlier`, scaled up if the counter was multiplexed.
    ///
    /// Returns `None` if the counter never ran, as happens in a hybrid processor when the thread runs on one kind
    /// of core and the event belongs to the other kind's performance monitoring unit.
    fn events_since(self, earlier: Self) -> Option<u64> {
        let count = u128::from(self.count - earlier.count);
        let time_enabled = u128::from(self.time_enabled - earlier.time_enabled);
        let time_running = u128::from(self.time_running - earlier.time_running);
        let scaled = (count * time_enabled).checked_div(time_running)?;
        Some(scaled as u64)
    }
}

/// An open counter for one event on one thread. Outside Linux, none can be opened.
pub struct PerfCounter(#[cfg(target_os = "linux")] perf_event::Counter);

impl PerfCounter {
    /// Opens a disabled counter for the thread with the id `thread`, which may be in another process. The id 0 means
    /// the calling thread.
    #[cfg(target_os = "linux")]
    pub fn open(metric: Metric, thread: i32) -> io::Result<Self> {
        use perf_event::Builder;
        use perf_event::events::{Cache, CacheId, CacheOp, CacheResult, Hardware, Software};

        let mut builder = match metric {
            Metric::Cycles => Builder::new(Hardware::CPU_CYCLES),
            Metric::Instructions => Builder::new(Hardware::INSTRUCTIONS),
            Metric::BranchMisses => Builder::new(Hardware::BRANCH_MISSES),
            Metric::L1dMisses => Builder::new(Cache {
                which: CacheId::L1D,
                operation: CacheOp::READ,
                result: CacheResult::MISS,
            }),
            Metric::LlcMisses => Builder::new(Hardware::CACHE_MISSES),
            // A software event lets the tests run this code on a machine that has no hardware counters.
            Metric::Ns => Builder::new(Software::TASK_CLOCK),
            _ => return Err(io::ErrorKind::Unsupported.into()),
        };
        builder.observe_pid(thread).build().map(Self)
    }

    /// Runs `action` with the counter enabled, and returns the number of events. `action` runs even if counting fails.
    #[cfg(target_os = "linux")]
    pub fn count(&mut self, action: impl FnOnce()) -> Option<u64> {
        // The counter is enabled only if it could be read, and `earlier` is `None` if either step failed.
        let earlier = self.totals().filter(|_| self.0.enable().is_ok());
        action();
        self.0.disable().ok()?;
        self.totals()?.events_since(earlier?)
    }

    #[cfg(target_os = "linux")]
    fn totals(&mut self) -> Option<CounterTotals> {
        let read = self.0.read_count_and_time().ok()?;
        Some(CounterTotals {
            count: read.count,
            time_enabled: read.time_enabled,
            time_running: read.time_running,
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn open(_: Metric, _: i32) -> io::Result<Self> {
        Err(io::Error::other("counters are read only on Linux"))
    }

    #[cfg(not(target_os = "linux"))]
    pub fn count(&mut self, _: impl FnOnce()) -> Option<u64> {
        unreachable!("no counter can be opened")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_multiplexed_counter_is_scaled_and_one_that_never_ran_has_no_count() {
        let start = CounterTotals { count: 50, time_enabled: 1000, time_running: 900 };
        let events = |count, time_running| {
            CounterTotals { count, time_enabled: 1100, time_running }.events_since(start)
        };

        assert_eq!(events(80, 1000), Some(30));
        assert_eq!(events(80, 925), Some(120));
        assert_eq!(events(50, 1000), Some(0));
        assert_eq!(events(50, 900), None);
    }
}
