//! Estimates what removing dispatch could gain, as a range of the CPU time.
//!
//! The obvious estimate is the time that was sampled at the dispatch itself, but that bounds the gain on neither side.
//! The gain can be less, because a site often waits for a cache miss on the object, which a rewrite would suffer too.
//! It can be more, because a direct call can be inlined, and because a branch misprediction also slows the target's
//! body.
//!
//! So the range comes from an empirical rule. Its factors were fitted to races between programs with dispatch and
//! rewrites without it, and follow from no theory. docs/profile-method.md has the rule, with those trials. The
//! rule is applied to each site, and the sum is then widened by the confidence interval of the sites' share.
//!
//! Last, the high end is kept below the time that must remain. A rewrite can shorten only the sites, their targets and
//! the functions that hold the sites. It leaves all other time alone, and still has the work of those functions to do.

use std::collections::HashSet;

use super::REMOVABLE_KINDS;
use super::samples::{JudgedSamples, MIN_TELLING_SAMPLES};
use crate::data::SiteKind;
use crate::data::samples::{SampledSite, SiteSamples};

/// The avoidable time of a call is its `turning` samples times this, less its `waiting` samples times the next.
const AVOIDABLE_PER_TURNING: f64 = 3.0;
const UNAVOIDABLE_PER_WAITING: f64 = 0.1;

/// The low end for a call, as a fraction of its avoidable time.
const LOW_IF_MISPREDICTED: f64 = 0.75;
const LOW_IF_PREDICTED: f64 = 0.55;
/// The high end for a call is at least this multiple of its own time, since inlining also saves the caller's work
/// around the call.
const MIN_HIGH_MULTIPLE: f64 = 1.3;
/// The high end for a call is at most this multiple of its own time.
const MAX_HIGH_MULTIPLE_IF_MISPREDICTED: f64 = 5.0;
const MAX_HIGH_MULTIPLE_IF_PREDICTED: f64 = 2.0;
/// A misprediction keeps one call's body from overlapping the next. This fraction of the body may be lost to that.
const BODY_LOST_TO_MISPREDICTION: f64 = 0.4;

/// The high end for a guard includes this fraction of the code that it protects.
const BODY_LOST_TO_GUARD: f64 = 0.3;

/// The two ends for a cast, as multiples of its own time.
const CAST_LOW: f64 = 0.4;
const CAST_HIGH: f64 = 1.1;
/// The same for an allocation. The object must still be stored, but the code that called the allocator goes too.
const ALLOCATION_LOW: f64 = 0.6;
const ALLOCATION_HIGH: f64 = 1.4;

/// The most that a rewrite can remove of the sites' own time, since the object is still loaded there.
const MAX_REMOVED_OF_SITES: f64 = 0.98;
/// The most that it can remove of the time in their targets, and in the functions that hold them.
const MAX_REMOVED_OF_SURROUNDINGS: f64 = 0.8;

/// A low end under this share is given as 0, since merely moving the code can undo so small a gain.
const MIN_RELIABLE_GAIN: f64 = 0.005;

/// The range of a gain, as shares of the CPU time.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Gain {
    pub low: f64,
    pub high: f64,
}

/// The range of a gain, as numbers of samples.
struct SamplesSaved {
    low: f64,
    high: f64,
}

/// What the rule is applied to: one site, or all the sites of a kind that have too few samples to be taken singly.
struct PooledSites {
    kind: SiteKind,
    samples: SiteSamples,
    may_be_mispredicted: bool,
}

impl PooledSites {
    /// Returns a pool for each site that has enough samples to be taken singly, and then one for the rest of `total`.
    /// The sites must be of one kind, and `total` must include their samples.
    fn of(kind: SiteKind, sites: &[&SampledSite], total: SiteSamples) -> Vec<Self> {
        let mut pools = Vec::new();
        let mut remainder = total;
        for site in sites.iter().filter(|site| site.hits.own() >= MIN_TELLING_SAMPLES) {
            pools.push(Self { kind, samples: site.hits, may_be_mispredicted: site.targets > 1 });
            remainder.waiting = remainder.waiting.saturating_sub(site.hits.waiting);
            remainder.turning = remainder.turning.saturating_sub(site.hits.turning);
            remainder.body = remainder.body.saturating_sub(site.hits.body);
        }
        // Chance decides how the few samples of each other site fall, and it may have more targets than were seen.
        pools.push(Self { kind, samples: remainder, may_be_mispredicted: true });
        pools
    }

    /// Returns the pools of some sites, which must be of one kind.
    fn of_sites(sites: &[&SampledSite]) -> Vec<Self> {
        let Some(first) = sites.first() else { return Vec::new() };
        Self::of(first.kind, sites, sites.iter().map(|site| site.hits).sum())
    }

    fn samples_saved(&self) -> SamplesSaved {
        let own = self.samples.own() as f64;
        match self.kind {
            SiteKind::Dispatch => self.samples_saved_by_direct_call(),
            SiteKind::Cast => SamplesSaved { low: CAST_LOW * own, high: CAST_HIGH * own },
            SiteKind::Allocation => SamplesSaved { low: ALLOCATION_LOW * own, high: ALLOCATION_HIGH * own },
            // A guard may run in the shadow of other work, and cost nothing. But it also keeps the code that it protects
            // from being vectorised, or moved out of its loop.
            SiteKind::Guard => SamplesSaved {
                low: 0.0,
                high: MIN_HIGH_MULTIPLE * own + BODY_LOST_TO_GUARD * self.samples.body as f64,
            },
            // Whatever replaces a jump table has to choose a case too, so it may save nothing.
            SiteKind::Switch | SiteKind::Import | SiteKind::Unknown => SamplesSaved { low: 0.0, high: own },
        }
    }

    fn samples_saved_by_direct_call(&self) -> SamplesSaved {
        let waiting = self.samples.waiting as f64;
        let turning = self.samples.turning as f64;
        let body = self.samples.body as f64;
        let own = waiting + turning;

        // A site that mostly waits is waiting for its object, which a rewrite has to fetch too.
        let avoidable = (AVOIDABLE_PER_TURNING * turning - UNAVOIDABLE_PER_WAITING * waiting).clamp(0.0, own);
        let min_high = MIN_HIGH_MULTIPLE * own;
        if self.may_be_mispredicted {
            let high = own + BODY_LOST_TO_MISPREDICTION * body;
            SamplesSaved {
                low: LOW_IF_MISPREDICTED * avoidable,
                high: high.clamp(min_high, MAX_HIGH_MULTIPLE_IF_MISPREDICTED * own),
            }
        } else {
            SamplesSaved {
                low: LOW_IF_PREDICTED * avoidable,
                high: (own + body).clamp(min_high, MAX_HIGH_MULTIPLE_IF_PREDICTED * own),
            }
        }
    }
}

fn samples_saved(pools: &[PooledSites]) -> SamplesSaved {
    let mut total = SamplesSaved { low: 0.0, high: 0.0 };
    for saved in pools.iter().map(PooledSites::samples_saved) {
        total.low += saved.low;
        total.high += saved.high;
    }
    total
}

/// Returns the middle of the range that the rule gives for some sites of one kind, as a number of samples.
pub(super) fn expected_saving(sites: &[&SampledSite]) -> f64 {
    let SamplesSaved { low, high } = samples_saved(&PooledSites::of_sites(sites));
    low.midpoint(high)
}

impl JudgedSamples<'_> {
    /// Returns what removing all the dispatch could gain, or `None` if the profile has no answer.
    pub fn gain(&self) -> Option<Gain> {
        let mut pools = Vec::new();
        let mut all_sites = Vec::new();
        for kind in REMOVABLE_KINDS {
            let sites: Vec<_> = self.profile.sites.iter().filter(|site| site.kind == kind).collect();
            pools.extend(PooledSites::of(kind, &sites, self.profile.of_kind(kind)));
            all_sites.extend(sites);
        }
        self.gain_of_pools(&pools, &all_sites)
    }

    /// Returns what removing some sites of one kind could gain, or `None` if they can't be removed or the profile has
    /// no answer.
    pub fn gain_at(&self, sites: &[&SampledSite]) -> Option<Gain> {
        if !sites.iter().all(|site| REMOVABLE_KINDS.contains(&site.kind)) {
            return None;
        }
        self.gain_of_pools(&PooledSites::of_sites(sites), sites)
    }

    fn gain_of_pools(&self, pools: &[PooledSites], sites: &[&SampledSite]) -> Option<Gain> {
        if self.reason_for_no_answer().is_some() {
            return None;
        }
        let samples: SiteSamples = pools.iter().map(|pool| pool.samples).sum();
        let own = samples.own();
        let share = self.share(own);

        let saved = samples_saved(pools);
        if own == 0 {
            // A few samples could have fallen at sites by chance, so this assumes the widest range for those.
            let high = saved.high * self.share(1).value + MAX_HIGH_MULTIPLE_IF_MISPREDICTED * share.high;
            return Some(Gain { low: 0.0, high: high.min(MAX_REMOVED_OF_SITES) });
        }

        // Each end is scaled to the matching end of the confidence interval of the sites' own time.
        let low = saved.low / own as f64 * share.low;
        let high = saved.high / own as f64 * share.high;
        Some(Gain {
            low: if low >= MIN_RELIABLE_GAIN { low } else { 0.0 },
            high: high.min(self.most_that_can_go(samples, sites)),
        })
    }

    /// Returns the largest share of the CPU time that a rewrite of these sites could remove.
    fn most_that_can_go(&self, samples: SiteSamples, sites: &[&SampledSite]) -> f64 {
        // A function without a name can't be matched with its sites, so any such function may hold one.
        let holders: HashSet<_> = sites.iter().map(|site| (&site.object, &site.function)).collect();
        let holding = self
            .profile
            .functions
            .iter()
            .filter(|function| holders.contains(&(&function.object, &function.name)));
        let in_holders: u64 = holding.map(|function| function.samples).sum();
        // A target may hold a site too, so the sum can count a sample twice.
        let within_reach = (samples.own() + samples.body + in_holders).min(self.profile.samples());

        let at_sites = self.share(samples.own()).high;
        let around_sites = (self.share(within_reach).high - at_sites).max(0.0);
        MAX_REMOVED_OF_SITES * at_sites + MAX_REMOVED_OF_SURROUNDINGS * around_sites
    }
}
