//! A race between rivals that the user wrote.

mod conclusion;
mod notes;
#[cfg(test)]
mod tests;

use super::{Evidence, Summary};
use crate::record::{Record, Scope};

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
}
