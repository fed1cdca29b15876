//! What the main job, `measure` and `study` store.

mod layout;
mod names;
mod study;

use std::fmt;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use layout::*;
pub use names::*;
pub use study::*;
use vtable_core::Reading;
use vtable_race::data::{Heat, settle_heats};
use vtable_timing::data::{
    Listing, MOST_SCENARIOS, Mechanics, Scenario, Session, Skipped, few_scenarios, settle_scenarios,
};

/// The main job.
#[derive(Clone, Serialize, Deserialize)]
pub struct Catalogue {
    pub quick: bool,
    pub filter: Option<String>,
    pub session: Session,
    pub mechanisms: Vec<Mechanics>,
    pub layout: Layout,
    pub listings: Reading<Vec<Listing>>,
    #[serde(deserialize_with = "few_scenarios")]
    pub scenarios: Vec<Scenario>,
    #[serde(deserialize_with = "few_scenarios")]
    pub studies: Vec<Heat>,
    /// The scenarios that aren't what their names say, and so decide nothing.
    #[serde(deserialize_with = "few_scenarios")]
    pub set_aside: Vec<Skipped>,
}

/// What `measure` was asked for: one workload, or the steps of a sweep.
#[derive(Clone, Serialize, Deserialize)]
pub struct Custom {
    pub session: Session,
    pub mechanisms: Vec<Mechanics>,
    #[serde(deserialize_with = "few_scenarios")]
    pub scenarios: Vec<Scenario>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StudyRun {
    pub session: Session,
    #[serde(deserialize_with = "few_scenarios")]
    pub heats: Vec<Heat>,
}

impl Catalogue {
    pub fn is_full(&self) -> bool {
        !self.quick && self.filter.is_none()
    }

    pub fn settle(&mut self) -> Result<()> {
        self.layout.check()?;
        settle_heats(&mut self.studies)?;
        settle_loggers(&self.session, &self.mechanisms, &mut self.scenarios)
    }
}

impl fmt::Display for Catalogue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a {} run", if self.quick { "quick" } else { "full" })?;
        self.filter.iter().try_for_each(|filter| write!(f, " of \"{filter}\""))
    }
}

impl Custom {
    pub fn settle(&mut self) -> Result<()> {
        settle_loggers(&self.session, &self.mechanisms, &mut self.scenarios)
    }
}

impl StudyRun {
    pub fn settle(&mut self) -> Result<()> {
        self.session.check().and_then(|()| settle_heats(&mut self.heats))
    }
}

fn settle_loggers(session: &Session, mechanisms: &[Mechanics], scenarios: &mut Vec<Scenario>) -> Result<()> {
    ensure!(mechanisms.len() <= MOST_SCENARIOS, "it has over {MOST_SCENARIOS} mechanisms");
    session.check().and_then(|()| settle_scenarios(scenarios))
}
