//! Estimates what removing dispatch could gain, as a range of the CPU time.
//!
//! The `rule` is applied to each site, and the sum is widened by the confidence interval of the sites' share.
//!
//! Last, the high end is kept below the time that must remain. A rewrite can shorten only the sites, their targets and
//! the functions that hold the sites. It leaves all other time alone, and still has the work of those functions to do.

use std::collections::HashSet;

use super::REMOVABLE_KINDS;
use super::rule::{MAX_HIGH_MULTIPLE_IF_MISPREDICTED, PooledSites, samples_saved};
use super::samples::JudgedSamples;
use crate::data::samples::{SampledSite, SiteSamples};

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
