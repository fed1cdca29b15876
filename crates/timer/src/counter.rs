//! A hardware counter, in user mode. One event is counted at a time, so none ever has to share.

use std::io;

use crate::data::Metric;

/// A counter's running totals. They can't all be reset, so a batch takes differences.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
struct Totals {
    count: u64,
    enabled: u64,
    running: u64,
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
impl Totals {
    /// The events since `earlier`, scaled up if another program had the counter for part of the
    /// time. `None` if it never ran, as on the other kind of core in a hybrid processor.
    fn since(self, earlier: Self) -> Option<u64> {
        let (count, enabled) = (self.count - earlier.count, self.enabled - earlier.enabled);
        let running = self.running - earlier.running;
        (u128::from(count) * u128::from(enabled)).checked_div(running.into()).map(|scaled| scaled as u64)
    }
}

#[cfg(target_os = "linux")]
pub struct Counter(perf_event::Counter);

#[cfg(target_os = "linux")]
impl Counter {
    /// For the thread with that id, or with 0, for this one.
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
            // A software event, which takes the same path on a machine that has no counters.
            Metric::Ns => Builder::new(Software::TASK_CLOCK),
            _ => return Err(io::ErrorKind::Unsupported.into()),
        };
        builder.observe_pid(thread).build().map(Self)
    }

    /// The counter is on only during `action`, which runs whatever becomes of the count.
    pub fn count(&mut self, action: impl FnOnce()) -> Option<u64> {
        let earlier = self.totals().filter(|_| self.0.enable().is_ok());
        action();
        self.0.disable().ok()?;
        self.totals()?.since(earlier?)
    }

    fn totals(&mut self) -> Option<Totals> {
        let read = self.0.read_count_and_time().ok()?;
        Some(Totals { count: read.count, enabled: read.time_enabled, running: read.time_running })
    }
}

#[cfg(not(target_os = "linux"))]
pub enum Counter {}

#[cfg(not(target_os = "linux"))]
impl Counter {
    pub fn open(_: Metric, _: i32) -> io::Result<Self> {
        Err(io::Error::other("counters are read only on Linux"))
    }

    pub fn count(&mut self, _: impl FnOnce()) -> Option<u64> {
        match *self {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_counter_is_scaled_and_an_idle_one_is_missing() {
        let start = Totals { count: 50, enabled: 1000, running: 900 };
        assert_eq!(Totals { count: 80, enabled: 1100, running: 1000 }.since(start), Some(30));
        assert_eq!(Totals { count: 80, enabled: 1100, running: 925 }.since(start), Some(120));
        assert_eq!(Totals { count: 50, enabled: 1100, running: 1000 }.since(start), Some(0));
        assert_eq!(Totals { count: 50, enabled: 1100, running: 900 }.since(start), None);
    }
}
