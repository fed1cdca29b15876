//! What a profile's counts show. They tell no time, so they give no verdict on whether the calls matter.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Verdict;
use crate::data::Kind;
use crate::data::counts::{Counted, Profile, Site};
use vtable_core::Context;
use vtable_timing::judge::{Summary, Timings};

/// A site with less than this part of the calls isn't worth a reader's time.
const LEAST_PART: f64 = 0.001;
/// Nor is one with fewer, such as the C library makes as any program starts.
const LEAST_CALLS: u64 = 100;

pub struct Judged<'a> {
    pub context: Context<'a>,
    pub profile: &'a Profile,
    /// The busiest first, within each kind.
    pub sites: Vec<&'a Site>,
    pub timings: Option<Timings<'a>>,
}

impl<'a> Judged<'a> {
    pub fn of(context: Context<'a>, Counted { counts: profile, session, prices }: &'a Counted) -> Self {
        let summaries = prices.iter().map(|scenario| Summary::of(scenario, context.machine)).collect();
        let timings = session.as_ref().map(|session| Timings::new(context, session, summaries, Summary::of));
        let sites = profile.sites.iter().sorted_by_key(|site| (site.kind, Reverse(site.branches.calls)));
        Self { context, profile, sites: sites.collect(), timings }
    }

    pub fn verdict(&self) -> Verdict {
        match () {
            _ if self.profile.run.has_failed() => Verdict::Failed,
            _ if self.profile.gaps.is_empty() => Verdict::Untimed,
            _ => Verdict::Incomplete,
        }
    }

    /// The sites of dispatch that are worth showing.
    pub fn top_sites(&self) -> impl Iterator<Item = &'a Site> {
        let least = LEAST_CALLS.max((LEAST_PART * self.profile.of_kind(Kind::Dispatch).calls as f64) as u64);
        let dispatch = self.sites.iter().copied().filter(|site| site.kind == Kind::Dispatch);
        dispatch.clone().take(1).chain(dispatch.skip(1).filter(move |site| site.branches.calls >= least))
    }

    /// Of a second run, if it ended as the first did.
    pub fn cpu_ms(&self) -> Option<f64> {
        let native = self.profile.native.as_ref()?.get().ok()?;
        let is_alike = !native.is_interrupted && native.ending == self.profile.run.ending;
        is_alike.then_some((native.user_seconds + native.system_seconds) * 1e3)
    }
}

impl Site {
    /// The commonest target's part of the calls.
    pub fn top_share(&self) -> Option<f64> {
        Some(self.share_of(self.commonest.first()?.calls))
    }

    pub fn change_rate(&self) -> f64 {
        self.share_of(self.branches.changes)
    }

    pub fn share_of(&self, calls: u64) -> f64 {
        (calls as f64 / self.branches.calls as f64).min(1.0)
    }

    /// How often the target would change in random order, if the rarer ones were equally common.
    pub fn change_rate_at_random(&self) -> f64 {
        let shares = self.commonest.iter().map(|target| self.share_of(target.calls));
        let others = (self.targets - self.commonest.len() as u64).max(1) as f64;
        1.0 - shares.clone().map(|share| share * share).sum::<f64>()
            - (1.0 - shares.sum::<f64>()).powi(2) / others
    }
}
