//! What a run records about its timer, as opposed to the scenarios that it timed.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use vtable_core::Reading;
use vtable_timer::data::Metric;

use super::scenario::Scenario;

/// The duration of a timing session, its hardware counters, and the samples of its self-check.
#[derive(Clone, Serialize, Deserialize)]
pub struct SessionRecord {
    /// The session's duration, rounded to a tenth of a second.
    pub seconds: f64,
    /// The part of `seconds` that was spent retrying batches until the core was free.
    pub waited_seconds: f64,
    /// Each hardware event, with the reason if its counter couldn't be used.
    pub counters: Vec<(Metric, Reading<()>)>,
    pub checked: SelfCheckScope,
    /// The self-check's samples in cache, or `None` if the run timed nothing.
    pub selfcheck: Option<Scenario>,
    /// The samples of the self-check's twins out of cache, or `None` if no other scenario was out of cache.
    pub uncached_selfcheck: Option<Scenario>,
    /// The warning to give for times whose core's state is unknown. Whoever opens the record may attach one.
    #[serde(skip)]
    pub unknown_core_caveat: Option<&'static str>,
}

/// The parts of the self-check that must pass before a timing gets a verdict.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SelfCheckScope {
    /// The part in cache must pass, and so must the part out of cache for a scenario that reaches main memory.
    Wholly,
    /// Only the part in cache must pass.
    InCache,
    /// No self-check is required.
    Never,
}

impl SessionRecord {
    /// Returns an empty record, for a run whose way of timing has no self-check.
    pub fn without_checks() -> Self {
        Self {
            seconds: 0.0,
            waited_seconds: 0.0,
            counters: Vec::new(),
            checked: SelfCheckScope::Never,
            selfcheck: None,
            uncached_selfcheck: None,
            unknown_core_caveat: None,
        }
    }

    /// Returns the events that the hardware can count.
    pub fn countable_events(&self) -> Vec<Metric> {
        self.counters.iter().filter(|(_, opened)| opened.get().is_ok()).map(|(event, _)| *event).collect()
    }

    /// Adds a stretch of timing to the totals. `waited` is the part of `elapsed` that went on waiting for a free core.
    pub fn add_time(&mut self, elapsed: Duration, waited: Duration) {
        self.seconds = round_to_tenths(self.seconds + elapsed.as_secs_f64());
        self.waited_seconds = round_to_tenths(self.waited_seconds + waited.as_secs_f64());
    }

    /// Checks that the self-check's samples, as read from a file, are complete enough to be judged.
    pub fn validate(&self) -> Result<()> {
        for scenario in self.selfcheck.iter().chain(&self.uncached_selfcheck) {
            scenario.validate()?;
        }
        Ok(())
    }
}

fn round_to_tenths(seconds: f64) -> f64 {
    (seconds * 10.0).round() / 10.0
}
