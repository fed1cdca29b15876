//! A profile: what a command's dynamic calls cost at this machine's prices, and which sites cost most.

mod pattern;
mod prices;
#[cfg(test)]
mod tests;
mod verdict;

use itertools::Itertools;

use super::data::{Branches, Kind, Profile, Profiled, Site};
use crate::core::Context;
use crate::timing::judge::{Lack, Summary, Timings};
pub use pattern::Pattern;
pub use prices::{Cost, Prices};
pub use verdict::*;

/// A site with less than this part of both the calls and the cost isn't worth a reader's time.
const LEAST_PART: f64 = 0.001;
/// Nor is one with fewer calls, such as the C library makes as any program starts.
const LEAST_CALLS: u64 = 100;

pub struct Priced<'a> {
    pub profile: &'a Profile,
    pub prices: Result<Prices, Lack>,
    /// The dearest first, within each kind.
    pub sites: Vec<&'a Site>,
}

pub struct Judged<'a> {
    pub timings: Timings<'a>,
    pub priced: Priced<'a>,
}

impl<'a> Judged<'a> {
    pub fn of(context: Context<'a>, Profiled { counts, session, prices }: &'a Profiled) -> Self {
        let summaries = prices.iter().map(|scenario| Summary::of(scenario, context.machine)).collect();
        let timings = Timings::new(context, session, summaries, Summary::of);
        Self { priced: Priced::at(counts, Prices::of(&timings)), timings }
    }
}

impl<'a> Priced<'a> {
    pub fn at(profile: &'a Profile, prices: Result<Prices, Lack>) -> Self {
        let weight = |site: &Site| match &prices {
            Ok(prices) => prices.cycles(site.branches).high,
            Err(_) => site.branches.calls as f64,
        };
        let sites =
            profile.sites.iter().sorted_by(|a, b| a.kind.cmp(&b.kind).then(weight(b).total_cmp(&weight(a))));
        Self { profile, sites: sites.collect(), prices }
    }

    pub fn milliseconds(&self, branches: Branches) -> Option<Cost> {
        Some(self.prices.as_ref().ok()?.milliseconds(branches))
    }

    /// The site's part of what all the dynamic calls may cost.
    pub fn part_of_cost(&self, site: &Site) -> Option<f64> {
        let [own, all] =
            [site.branches, self.profile.of_kind(Kind::Dispatch)].map(|each| self.milliseconds(each));
        Some(own?.high / all?.high).filter(|part| part.is_finite())
    }

    /// The sites of dispatch that deserve a hint, the dearest first.
    pub fn top_sites(&self) -> impl Iterator<Item = &'a Site> {
        let least_calls = LEAST_PART * self.profile.of_kind(Kind::Dispatch).calls as f64;
        let matters = move |site: &&Site| {
            site.branches.calls as f64 >= least_calls
                || self.part_of_cost(site).is_some_and(|part| part >= LEAST_PART)
        };
        let dispatch = self.sites.iter().copied().filter(|site| site.kind == Kind::Dispatch);
        dispatch
            .clone()
            .take(1)
            .chain(dispatch.skip(1).filter(|site| site.branches.calls >= LEAST_CALLS).filter(matters))
    }
}
