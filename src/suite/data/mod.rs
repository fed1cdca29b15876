//! What the main job, `measure` and `study` store in the record (`results.json`).
//!
//! The names of the fields are the record's keys, so they never change. A record that is read from a file may have been
//! edited or damaged. Each type here therefore has a `settle` method, which sorts the steps of each series and checks
//! what judging and drawing take for granted.

mod layout;
mod names;
mod study;

use std::fmt;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use vtable_core::Reading;
use vtable_race::data::{Heat, settle_heats};
use vtable_timing::data::{
    Listing, MOST_SCENARIOS, Mechanics, Scenario, Session, Skipped, few_scenarios, settle_scenarios,
};

pub use layout::*;
pub use names::*;
pub use study::*;

/// Everything that the main job measured.
#[derive(Clone, Serialize, Deserialize)]
// RENAME: MainJobData
pub struct Catalogue {
    /// Whether the run had `--quick`, which takes fewer samples and leaves the studies out.
    pub quick: bool,
    /// The text by which the user selected some claims and scenarios, if not all of them were wanted.
    pub filter: Option<String>,
    /// The conditions of the run, including the timer's self-checks.
    pub session: Session,
    /// A description of each way in which the Logger is built.
    pub mechanisms: Vec<Mechanics>,
    pub layout: Layout,
    /// The instructions that each traced operation executed, or the reason that nothing could be traced.
    pub listings: Reading<Vec<Listing>>,
    /// The scenarios of the Logger and of the probes.
    #[serde(deserialize_with = "few_scenarios")]
    pub scenarios: Vec<Scenario>,
    /// The scenarios of the studies: one for each variant at each size.
    #[serde(deserialize_with = "few_scenarios")]
    pub studies: Vec<Heat>,
    /// The scenarios that didn't measure what their names say, such as an "uncached" one that could fit in a cache.
    /// They decide no claim.
    #[serde(deserialize_with = "few_scenarios")]
    pub set_aside: Vec<Skipped>,
}

/// Everything that `measure` measured.
#[derive(Clone, Serialize, Deserialize)]
// RENAME: MeasureData
pub struct Custom {
    /// The conditions of the run, including the timer's self-checks.
    pub session: Session,
    /// A description of each way in which the Logger is built.
    pub mechanisms: Vec<Mechanics>,
    /// The one workload that the user asked for, or the steps of a sweep.
    #[serde(deserialize_with = "few_scenarios")]
    pub scenarios: Vec<Scenario>,
}

/// Everything that `study` measured.
#[derive(Clone, Serialize, Deserialize)]
// RENAME: StudyData
pub struct StudyRun {
    /// The conditions of the run, including the timer's self-checks.
    pub session: Session,
    /// The study's scenarios: one for each variant at each size.
    #[serde(deserialize_with = "few_scenarios")]
    pub heats: Vec<Heat>,
}

impl Catalogue {
    /// Returns whether the run measured the whole catalogue, with full effort.
    pub fn is_full(&self) -> bool {
        !self.quick && self.filter.is_none()
    }

    /// Sorts and checks data that was read from a file.
    pub fn settle(&mut self) -> Result<()> {
        self.layout.check()?;
        settle_heats(&mut self.studies)?;
        settle_logger_data(&self.session, &self.mechanisms, &mut self.scenarios)
    }
}

/// Names the kind of run, as in `a quick run of "uncached"`.
impl fmt::Display for Catalogue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a {} run", if self.quick { "quick" } else { "full" })?;
        if let Some(filter) = &self.filter {
            write!(f, " of \"{filter}\"")?;
        }
        Ok(())
    }
}

impl Custom {
    /// Sorts and checks data that was read from a file.
    pub fn settle(&mut self) -> Result<()> {
        settle_logger_data(&self.session, &self.mechanisms, &mut self.scenarios)
    }
}

impl StudyRun {
    /// Sorts and checks data that was read from a file.
    pub fn settle(&mut self) -> Result<()> {
        self.session.check()?;
        settle_heats(&mut self.heats)
    }
}

/// Sorts and checks the fields that the main job and `measure` have in common.
fn settle_logger_data(
    session: &Session,
    mechanisms: &[Mechanics],
    scenarios: &mut Vec<Scenario>,
) -> Result<()> {
    ensure!(mechanisms.len() <= MOST_SCENARIOS, "it has over {MOST_SCENARIOS} mechanisms");
    session.check()?;
    settle_scenarios(scenarios)
}
