//! What the instruments read, as a record stores it.

mod counts;
mod design;
mod list;
mod scenario;

mod workload;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use counts::*;
pub use design::*;
pub use list::*;
pub use scenario::*;
use vtable_core::Reading;
pub use vtable_timer::data::*;
pub use workload::*;

/// What a run knows of its timer, beside the scenarios that it timed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub seconds: f64,
    /// The part of that which went on batches that were lacking a free core.
    pub waited_seconds: f64,
    /// Which events the hardware could count.
    pub counters: Vec<(Metric, Reading<()>)>,
    pub checked: Checked,
    /// `None` where nothing was timed.
    pub selfcheck: Option<Scenario>,
    /// The self-check's twins again, out of cache. `None` where nothing else was out of cache.
    pub uncached_selfcheck: Option<Scenario>,
}

/// The parts of the self-check that a verdict must wait for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Checked {
    Wholly,
    InCache,
    Never,
}

impl Session {
    /// For a run that uses no part of the timer which has a self-check.
    pub fn without_checks() -> Self {
        let (selfcheck, uncached_selfcheck, counters) = Default::default();
        Self {
            seconds: 0.0,
            waited_seconds: 0.0,
            counters,
            checked: Checked::Never,
            selfcheck,
            uncached_selfcheck,
        }
    }

    /// Those that the hardware can count.
    pub fn events(&self) -> Vec<Metric> {
        self.counters.iter().filter(|(_, opened)| opened.get().is_ok()).map(|(event, _)| *event).collect()
    }

    pub fn add(&mut self, time: Duration, waited: Duration) {
        let tenths = |seconds: f64, more: Duration| ((seconds + more.as_secs_f64()) * 10.0).round() / 10.0;
        (self.seconds, self.waited_seconds) =
            (tenths(self.seconds, time), tenths(self.waited_seconds, waited));
    }

    pub fn check(&self) -> anyhow::Result<()> {
        self.selfcheck.iter().chain(&self.uncached_selfcheck).try_for_each(Scenario::check)
    }
}
