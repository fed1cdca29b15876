//! The rule by which the samples at some sites give a range for what removing those sites could save.
//!
//! The obvious estimate is the time that was sampled at the dispatch itself, but that bounds the gain on neither side.
//! The gain can be less, because a site often waits for a cache miss on the object, which a rewrite would suffer too.
//! It can be more, because a direct call can be inlined, and because a branch misprediction also slows the target's
//! body.
//!
//! So the range comes from an empirical rule. Its factors were fitted to races between programs with dispatch and
//! rewrites without it, and follow from no theory. docs/profile-method.md has the rule, with those trials.

use crate::data::SiteKind;
use crate::data::samples::{SampledSite, SiteSamples};

/// A site's figures are mostly chance if it has fewer samples of its own than this.
pub const MIN_TELLING_SAMPLES: u64 = 10;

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
pub const MAX_HIGH_MULTIPLE_IF_MISPREDICTED: f64 = 5.0;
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

/// The range of a gain, as numbers of samples.
pub struct SamplesSaved {
    pub low: f64,
    pub high: f64,
}

/// What the rule is applied to: one site, or all the sites of a kind that have too few samples to be taken singly.
pub struct PooledSites {
    kind: SiteKind,
    pub samples: SiteSamples,
    may_be_mispredicted: bool,
}

impl PooledSites {
    /// Returns a pool for each site that has enough samples to be taken singly, and then one for the rest of `total`.
    /// The sites must be of one kind, and `total` must include their samples.
    pub fn of(kind: SiteKind, sites: &[&SampledSite], total: SiteSamples) -> Vec<Self> {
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
    pub fn of_sites(sites: &[&SampledSite]) -> Vec<Self> {
        let Some(first) = sites.first() else { return Vec::new() };
        Self::of(first.kind, sites, sites.iter().map(|site| site.hits).sum())
    }

    fn samples_saved(&self) -> SamplesSaved {
        let own = self.samples.own() as f64;
        match self.kind {
            SiteKind::Dispatch => self.samples_saved_by_direct_call(),
            SiteKind::Cast => SamplesSaved { low: CAST_LOW * own, high: CAST_HIGH * own },
            SiteKind::Allocation => SamplesSaved { low: ALLOCATION_LOW * own, high: ALLOCATION_HIGH * own },
            // A guard may run in the shadow of other work, and cost nothing. But it also keeps the code that it
            // protects from being vectorised, or moved out of its loop.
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

pub fn samples_saved(pools: &[PooledSites]) -> SamplesSaved {
    let mut total = SamplesSaved { low: 0.0, high: 0.0 };
    for saved in pools.iter().map(PooledSites::samples_saved) {
        total.low += saved.low;
        total.high += saved.high;
    }
    total
}

/// Returns the middle of the range that the rule gives for some sites of one kind, as a number of samples.
pub fn expected_saving(sites: &[&SampledSite]) -> f64 {
    let SamplesSaved { low, high } = samples_saved(&PooledSites::of_sites(sites));
    low.midpoint(high)
}
