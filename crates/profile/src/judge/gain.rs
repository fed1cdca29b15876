//! Estimates what removing dispatch could gain, as a range of the CPU time.
//!
//! The obvious estimate is the time that was sampled at the dispatch itself, but that bounds the gain on neither side.
//! The gain can be less, because a site often waits for a cache miss on the object, which a rewrite would suffer too.
//! It can be more, because a direct call can be inlined, and because a branch misprediction also slows the target's
//! body.
//!
//! So the range comes from an empirical rule. Its factors were fitted to races between programs with dispatch and
//! rewrites without it, and follow from no theory. docs/profile.md has the rule as a table, with those trials. The
//! rule is applied to each site, and the sum is then widened by the confidence interval of the sites' share.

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

/// The two ends for a cast, as multiples of its own time.
const CAST_LOW: f64 = 0.4;
const CAST_HIGH: f64 = 1.1;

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
struct SiteGroup {
    kind: SiteKind,
    samples: SiteSamples,
    may_be_mispredicted: bool,
}

impl SiteGroup {
    fn of_one(site: &SampledSite) -> Self {
        // With few samples, a site may well have more targets than were seen.
        let may_be_mispredicted = site.targets > 1 || site.hits.own() < MIN_TELLING_SAMPLES;
        Self { kind: site.kind, samples: site.hits, may_be_mispredicted }
    }

    fn samples_saved(&self) -> SamplesSaved {
        let own = self.samples.own() as f64;
        match self.kind {
            SiteKind::Dispatch => self.samples_saved_by_direct_call(),
            SiteKind::Cast => SamplesSaved { low: CAST_LOW * own, high: CAST_HIGH * own },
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

impl JudgedSamples<'_> {
    /// Returns what removing all the dispatch could gain, or `None` if the profile has no answer.
    pub fn gain(&self) -> Option<Gain> {
        let mut groups = Vec::new();
        for kind in REMOVABLE_KINDS {
            let mut remainder = self.profile.of_kind(kind);
            for site in &self.profile.sites {
                if site.kind == kind && site.hits.own() >= MIN_TELLING_SAMPLES {
                    groups.push(SiteGroup::of_one(site));
                    remainder.waiting = remainder.waiting.saturating_sub(site.hits.waiting);
                    remainder.turning = remainder.turning.saturating_sub(site.hits.turning);
                    remainder.body = remainder.body.saturating_sub(site.hits.body);
                }
            }
            // Chance decides how the few samples of each other site fall, so those sites are taken together.
            groups.push(SiteGroup { kind, samples: remainder, may_be_mispredicted: true });
        }
        self.gain_of_groups(&groups)
    }

    /// Returns what removing these sites could gain, or `None` if one can't be removed or the profile has no answer.
    pub fn gain_at(&self, sites: &[&SampledSite]) -> Option<Gain> {
        if !sites.iter().all(|site| REMOVABLE_KINDS.contains(&site.kind)) {
            return None;
        }
        let groups: Vec<_> = sites.iter().map(|site| SiteGroup::of_one(site)).collect();
        self.gain_of_groups(&groups)
    }

    fn gain_of_groups(&self, groups: &[SiteGroup]) -> Option<Gain> {
        if self.reason_for_no_answer().is_some() {
            return None;
        }

        // First each end is found as a multiple of the groups' own time. With no samples, assume the widest range.
        let own: u64 = groups.iter().map(|group| group.samples.own()).sum();
        let mut low_multiple = 0.0;
        let mut high_multiple = MAX_HIGH_MULTIPLE_IF_MISPREDICTED;
        if own > 0 {
            let saved: Vec<_> = groups.iter().map(SiteGroup::samples_saved).collect();
            low_multiple = saved.iter().map(|saved| saved.low).sum::<f64>() / own as f64;
            high_multiple = saved.iter().map(|saved| saved.high).sum::<f64>() / own as f64;
        }

        // Then each multiplies the matching end of that time's confidence interval.
        let share = self.share(own);
        let low = low_multiple * share.low;
        let high = high_multiple * share.high;
        Some(Gain { low: if low >= MIN_RELIABLE_GAIN { low } else { 0.0 }, high: high.min(1.0) })
    }
}
