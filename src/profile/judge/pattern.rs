//! How a site's targets follow each other.

use super::Priced;
use crate::profile::data::Site;

const TINY_BODY: f64 = 20.0;
/// At two instructions a cycle, dispatch then adds under 5%.
const LARGE_BODY_A_CYCLE: f64 = 40.0;
const LEAST_LARGE_BODY: f64 = 200.0;
const DOMINANT_SHARE: f64 = 0.75;
const RARE_CHANGES: f64 = 0.05;
/// Of the changes that random order would give.
const PARTLY_SORTED: f64 = 0.7;
/// Where chance would give fewer repeats than this, a lack of them shows nothing.
const TELLING_REPEATS: f64 = 30.0;

#[derive(PartialEq, Debug)]
pub enum Pattern {
    LostInBody,
    OneTarget,
    Dominant,
    LongRuns,
    /// It repeats a target far less often than chance would.
    Alternating,
    PartlyInRuns,
    Disordered,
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

    pub fn has_tiny_callee(&self) -> bool {
        self.callee.is_some_and(|callee| callee.instructions <= TINY_BODY)
    }

    /// How often the same target would come twice running, in random order.
    pub fn chance_of_a_repeat(&self) -> f64 {
        let shares = self.commonest.iter().map(|target| self.share_of(target.calls));
        let others = (self.targets - self.commonest.len() as u64).max(1) as f64;
        shares.clone().map(|share| share * share).sum::<f64>() + (1.0 - shares.sum::<f64>()).powi(2) / others
    }

    fn avoids_repeats(&self) -> bool {
        let by_chance = self.chance_of_a_repeat() * self.branches.calls as f64;
        by_chance >= TELLING_REPEATS
            && ((self.branches.calls - self.branches.changes) as f64) < by_chance / 2.0
    }
}

impl Priced<'_> {
    /// The most cycles that dispatch adds to one call.
    pub fn most_cycles(&self, site: &Site) -> Option<f64> {
        Some(self.prices.as_ref().ok()?.cycles(site.branches).high / site.branches.calls as f64)
    }

    pub fn pattern(&self, site: &Site) -> Pattern {
        let large = self.most_cycles(site).map(|cycles| (cycles * LARGE_BODY_A_CYCLE).max(LEAST_LARGE_BODY));
        match () {
            _ if site.callee.zip(large).is_some_and(|(callee, large)| callee.instructions >= large) => {
                Pattern::LostInBody
            }
            _ if site.targets <= 1 => Pattern::OneTarget,
            _ if site.top_share().is_some_and(|share| share >= DOMINANT_SHARE) => Pattern::Dominant,
            _ if site.change_rate() < RARE_CHANGES => Pattern::LongRuns,
            _ if site.avoids_repeats() => Pattern::Alternating,
            _ if site.change_rate() < (1.0 - site.chance_of_a_repeat()) * PARTLY_SORTED => {
                Pattern::PartlyInRuns
            }
            _ => Pattern::Disordered,
        }
    }
}
