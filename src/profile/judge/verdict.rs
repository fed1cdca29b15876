//! Whether the calls matter, and where to start.

use strum::IntoStaticStr;

use super::Priced;
use super::prices::{Cost, Prices};
use crate::core::{Ending, Run};
use crate::profile::data::{Branches, Kind, Site};

/// No processor keeps up more instructions a cycle, so a program's count gives the least time that it can take.
pub const FASTEST: f64 = 8.0;

const NEARLY_ALL: f64 = 0.9;
pub const NEGLIGIBLE: f64 = 0.01;
const SMALL: f64 = 0.05;
/// Callgrind slows a program down by more than this, unless it waits for memory or runs for a set time.
const LEAST_SLOWDOWN: f64 = 3.0;
/// With less than this part of the cost, the dearest site is no place to start.
pub const LEAST_LEAD: f64 = 0.1;

/// A number is the most of the time that the calls may cost. The names are those of the JSON, and never change.
#[derive(PartialEq, Debug, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict<'a> {
    /// Some calls weren't counted.
    Incomplete,
    Unpriced,
    /// There is no CPU time to set the cost against.
    Untimed,
    Negligible,
    Small(f64),
    /// The calls cost little, and there may be more to gain all the same.
    Unclear(f64, Beyond<'a>),
    Large(f64),
}

#[derive(PartialEq, Debug)]
pub enum Beyond<'a> {
    /// With the most of the time that they may cost.
    UnknownBranches(f64),
    /// With the busiest site whose callee is tiny.
    Inlining(&'a Site),
}

/// What must be so for a small share to be the true one.
#[derive(Clone, Copy, PartialEq, Debug, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Proviso {
    PartIsTypical,
    WorkIsFixed,
}

/// Why the native run can't be set against the counts.
#[derive(PartialEq, Debug)]
pub enum Mismatch {
    Stated(String),
    Interrupted,
    Ended(Ending),
    /// With its milliseconds.
    TooQuick(f64),
}

impl<'a> Priced<'a> {
    pub fn trusted_prices(&self) -> Option<&Prices> {
        self.prices.as_ref().ok().filter(|prices| !prices.is_doubted)
    }

    pub fn verdict(&self) -> Verdict<'a> {
        if !self.profile.gaps.is_empty() {
            return Verdict::Incomplete;
        }
        let Some(prices) = self.trusted_prices() else { return Verdict::Unpriced };
        let whole = self.cpu_milliseconds().or(self.least_milliseconds()).unwrap_or_default();
        let [most, unknown] = [Kind::Dispatch, Kind::Unknown]
            .map(|kind| prices.milliseconds(self.profile.of_kind(kind)).high / whole);
        let cheap = |bound: f64, verdict| match self.worth_inlining(prices, bound * whole) {
            _ if most + unknown >= bound => Verdict::Unclear(most, Beyond::UnknownBranches(unknown.min(1.0))),
            Some(site) => Verdict::Unclear(most, Beyond::Inlining(site)),
            None => verdict,
        };
        match most {
            ..NEGLIGIBLE => cheap(NEGLIGIBLE, Verdict::Negligible),
            _ if self.cpu_milliseconds().is_none() => Verdict::Untimed,
            ..SMALL => cheap(SMALL, Verdict::Small(most)),
            _ => Verdict::Large(most),
        }
    }

    pub fn provisos(&self) -> Vec<Proviso> {
        let (run, native) =
            (self.profile.run, self.profile.native.as_ref().and_then(|native| native.get().ok()));
        let is_partial = run.is_interrupted || run.ending != Ending::Exit(0);
        let was_barely_slowed = self
            .cpu_milliseconds()
            .and(native)
            .is_some_and(|native| native.user_seconds * LEAST_SLOWDOWN > run.user_seconds);
        [is_partial.then_some(Proviso::PartIsTypical), was_barely_slowed.then_some(Proviso::WorkIsFixed)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// The CPU time of the native run. `None` if there was none.
    pub fn native_milliseconds(&self) -> Option<Result<f64, Mismatch>> {
        let check = |native: &Run| match (native.user_seconds + native.system_seconds) * 1e3 {
            _ if native.is_interrupted => Err(Mismatch::Interrupted),
            _ if native.ending != self.profile.run.ending => Err(Mismatch::Ended(native.ending)),
            time if time <= self.least_milliseconds().unwrap_or(0.0) => Err(Mismatch::TooQuick(time)),
            time => Ok(time),
        };
        Some(self.profile.native.as_ref()?.get().map_err(Mismatch::Stated).and_then(check))
    }

    pub fn cpu_milliseconds(&self) -> Option<f64> {
        self.native_milliseconds()?.ok()
    }

    /// The least time that the counted instructions can take.
    fn least_milliseconds(&self) -> Option<f64> {
        Some(self.profile.instructions() as f64 / FASTEST * self.prices.as_ref().ok()?.nanos_a_cycle / 1e6)
    }

    /// The dynamic calls' part of the CPU time.
    pub fn share(&self) -> Option<Cost> {
        let native = self.cpu_milliseconds()?;
        Some(self.milliseconds(self.profile.of_kind(Kind::Dispatch))?.times(1.0 / native))
    }

    /// Whether several programs did a part of the work, as under a build tool.
    pub fn is_teamwork(&self) -> bool {
        let most = self.profile.programs.iter().map(|program| program.instructions).max().unwrap_or(0);
        (most as f64) < NEARLY_ALL * self.profile.instructions() as f64
    }

    /// The busiest site with a tiny callee, if the whole calls at such sites may take this many milliseconds.
    fn worth_inlining(&self, prices: &Prices, milliseconds: f64) -> Option<&'a Site> {
        let tiny =
            self.sites.iter().copied().filter(|site| site.kind == Kind::Dispatch && site.has_tiny_callee());
        let branches: Branches = tiny.clone().map(|site| site.branches).sum();
        let cycles = prices.cycles(branches).high + prices.direct * branches.calls as f64;
        tiny.max_by_key(|site| site.branches.calls)
            .filter(|_| cycles * prices.nanos_a_cycle / 1e6 >= milliseconds)
    }
}
