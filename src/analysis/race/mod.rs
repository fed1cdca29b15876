//! A race between rivals that were compiled for the run: the user's, or a study's.

mod conclusion;
mod notes;
#[cfg(test)]
mod tests;

use super::{Evidence, Summary};
use crate::record::{Built, Record, Scope};

/// Under this many for each item, indirect calls are no part of the work on it.
pub const RARE_CALLS: f64 = 0.01;

pub struct Race<'a> {
    pub record: &'a Record,
    /// One for each size, rising.
    pub steps: &'a [Summary<'a>],
}

impl<'a> Race<'a> {
    pub fn of(evidence: &'a Evidence) -> Option<Self> {
        (evidence.record.scope == Scope::Race)
            .then_some(Self { record: evidence.record, steps: &evidence.summaries })
    }

    pub fn builds(&self) -> impl Iterator<Item = (&'a str, &'a Built)> + use<'a> {
        self.steps.iter().take(1).flat_map(|step| step.scenario.builds())
    }
}
