//! A race between rivals that the user wrote.

mod conclusion;
mod notes;
#[cfg(test)]
mod tests;

use super::{Evidence, Summary};
use crate::record::{Built, Scope};

pub struct Race<'a> {
    /// One for each size, rising.
    pub steps: &'a [Summary<'a>],
}

impl<'a> Race<'a> {
    pub fn of(evidence: &'a Evidence) -> Option<Self> {
        (evidence.record.scope == Scope::Race).then_some(Self { steps: &evidence.summaries })
    }

    /// Each rival's name and build.
    pub fn builds(&self) -> impl Iterator<Item = (&'a str, &'a Built)> + Clone + use<'a> {
        self.steps
            .iter()
            .take(1)
            .flat_map(|step| step.scenario.entries())
            .map(|(name, entry)| (name, &entry.built))
    }
}
