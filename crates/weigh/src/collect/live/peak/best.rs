//! Chooses which of a command's snapshots to report.
//!
//! A snapshot is better than an earlier one if the process has grown and has more memory in use. But freeing seldom
//! makes a process smaller, so many snapshots have about the same size. Among those, the one with more objects is
//! better, and so is a state that lasted rather than one that was caught in passing.

use std::time::Duration;

use crate::collect::live::snapshot::Snapshot;

/// The objects of a lasting state count this many times in its score.
const LASTING_STATE_WEIGHT: u64 = 4;
/// Two snapshots show the same state if their populations differ by no more than one part in this many.
const SAME_POPULATION_DIVISOR: u64 = 100;
/// An exiting process has already destroyed its objects if over one part in this many of its memory is free.
const TORN_DOWN_DIVISOR: u64 = 4;

/// A snapshot, and the circumstances in which it was taken.
pub struct Candidate {
    pub snapshot: Snapshot,
    /// When the snapshot was taken, on the command's own clock.
    pub time: Duration,
    /// Whether all the process's threads were asleep.
    pub was_idle: bool,
    /// Whether the process was clearly larger than at any earlier snapshot.
    pub has_grown: bool,
    pub is_exiting: bool,
}

impl Candidate {
    /// Returns the sum, over the types, of their objects or their handles, whichever are more.
    pub fn population(&self) -> u64 {
        self.snapshot.counts_by_type.iter().map(|counts| counts.objects.max(counts.handles)).sum()
    }

    /// Returns the process's anonymous memory, without what malloc has free.
    fn bytes_in_use(&self) -> u64 {
        self.snapshot.anonymous_bytes.saturating_sub(self.snapshot.process.free_bytes)
    }

    fn is_torn_down(&self) -> bool {
        self.is_exiting
            && self.snapshot.process.free_bytes > self.snapshot.anonymous_bytes / TORN_DOWN_DIVISOR
    }
}

/// The best of the candidates so far.
#[derive(Default)]
pub struct BestSnapshot {
    best: Option<Candidate>,
    best_score: u64,
    /// The population of the latest candidate, whether or not that was kept.
    latest_population: Option<u64>,
}

impl BestSnapshot {
    /// Keeps a candidate if it is better than the best so far. A tie goes to the later one.
    pub fn consider(&mut self, candidate: Candidate) {
        let population = candidate.population();
        let is_unchanged = self
            .latest_population
            .is_some_and(|latest| latest.abs_diff(population) <= population / SAME_POPULATION_DIVISOR);
        self.latest_population = Some(population);

        let is_lasting = candidate.was_idle || (is_unchanged && !candidate.has_grown);
        let score = if is_lasting { population * LASTING_STATE_WEIGHT } else { population };

        let is_better = self.best.as_ref().is_none_or(|best| {
            score >= self.best_score
                || (candidate.has_grown && candidate.bytes_in_use() > best.bytes_in_use())
        });
        if is_better && !candidate.is_torn_down() {
            self.best = Some(candidate);
            self.best_score = score;
        }
    }

    pub fn exists(&self) -> bool {
        self.best.is_some()
    }

    /// Removes and returns the best candidate.
    pub fn take(&mut self) -> Option<Candidate> {
        self.best.take()
    }
}
