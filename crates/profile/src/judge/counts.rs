//! Judges a counted profile. Counts tell no time, so they rank the sites but can't say whether the calls matter.

use std::cmp::Reverse;

use itertools::Itertools;
use vtable_core::RecordContext;

use super::ProfileVerdict;
use crate::data::SiteKind;
use crate::data::counts::{CountedProfile, CountedSite};

/// A site with less than this fraction of the dynamic calls and casts isn't worth a reader's time.
const MIN_FRACTION_OF_CALLS: f64 = 0.001;
/// Nor is a site with fewer calls than this, such as those that the C library makes as any program starts.
const MIN_CALLS: u64 = 100;

pub struct JudgedCounts<'a> {
    pub context: RecordContext<'a>,
    pub profile: &'a CountedProfile,
    /// The command with its arguments, if it has just run. Only the terminal may show them.
    pub typed_words: Option<&'a [String]>,
    /// All the sites, sorted by kind, and within a kind with the busiest first.
    pub sites: Vec<&'a CountedSite>,
}

impl<'a> JudgedCounts<'a> {
    pub fn of(
        context: RecordContext<'a>,
        profile: &'a CountedProfile,
        typed_words: Option<&'a [String]>,
    ) -> Self {
        let sites = profile.sites.iter().sorted_by_key(|site| (site.kind, Reverse(site.branches.calls)));
        Self { context, profile, typed_words, sites: sites.collect() }
    }

    pub fn verdict(&self) -> ProfileVerdict {
        if self.profile.run.has_failed() {
            ProfileVerdict::Failed
        } else if self.profile.gaps.is_empty() {
            ProfileVerdict::Untimed
        } else {
            ProfileVerdict::Incomplete
        }
    }

    /// Returns the number of dynamic calls and casts together.
    pub fn calls_and_casts(&self) -> u64 {
        self.profile.of_kind(SiteKind::Dispatch).calls + self.profile.of_kind(SiteKind::Cast).calls
    }

    /// Returns up to `limit` sites of dynamic calls and casts that are worth showing. The busiest always is.
    pub fn top_sites(&self, limit: usize) -> Vec<&'a CountedSite> {
        let min_calls = MIN_CALLS.max((MIN_FRACTION_OF_CALLS * self.calls_and_casts() as f64) as u64);
        let calls_and_casts =
            self.sites.iter().filter(|site| matches!(site.kind, SiteKind::Dispatch | SiteKind::Cast));

        let mut shown = Vec::new();
        for &site in calls_and_casts.sorted_by_key(|site| Reverse(site.branches.calls)).take(limit) {
            if shown.is_empty() || site.branches.calls >= min_calls {
                shown.push(site);
            }
        }
        shown
    }

    /// Returns the CPU time of the run without callgrind, if there was one and it ended as the counted run did.
    pub fn cpu_ms(&self) -> Option<f64> {
        let native = self.profile.native.as_ref()?.get().ok()?;
        let ended_alike = !native.is_interrupted && native.ending == self.profile.run.ending;
        ended_alike.then_some((native.user_seconds + native.system_seconds) * 1e3)
    }
}

impl CountedSite {
    /// Returns the fraction of this site's calls that went to its commonest target.
    pub fn top_share(&self) -> Option<f64> {
        let commonest = self.commonest.first()?;
        Some(self.share_of(commonest.calls))
    }

    /// Returns the fraction of this site's calls that went to another target than the call before.
    pub fn change_rate(&self) -> f64 {
        self.share_of(self.branches.changes)
    }

    /// Returns `calls` as a fraction of this site's calls.
    pub fn share_of(&self, calls: u64) -> f64 {
        (calls as f64 / self.branches.calls as f64).min(1.0)
    }

    /// Returns the number of targets that the record doesn't name.
    pub fn unnamed_targets(&self) -> u64 {
        self.targets - self.commonest.len() as u64
    }

    /// Returns what [`Self::change_rate`] would be if the same calls came in random order.
    ///
    /// Two random calls have the same target with a probability that is the sum of the targets' squared shares. The
    /// targets that the record doesn't name are assumed to be equally common.
    pub fn change_rate_at_random(&self) -> f64 {
        let named_shares = self.commonest.iter().map(|target| self.share_of(target.calls)).collect_vec();
        let named_repeat: f64 = named_shares.iter().map(|share| share * share).sum();

        let unnamed_share = 1.0 - named_shares.iter().sum::<f64>();
        let unnamed_repeat = unnamed_share.powi(2) / self.unnamed_targets().max(1) as f64;
        1.0 - named_repeat - unnamed_repeat
    }
}

/// Returns the number of calls for each 1,000 instructions.
pub fn calls_per_thousand(calls: u64, instructions: u64) -> f64 {
    calls as f64 * 1e3 / instructions as f64
}
