//! From a profile's samples to shares of the time, a range for the gain, and a verdict.

pub mod counts;
mod gain;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use itertools::Itertools;
use strum::IntoStaticStr;

use super::data::Kind;
use super::data::samples::{Hits, Sampled, Site};
pub use gain::Gain;
use gain::TELLING_SAMPLES;
use vtable_core::Context;
use vtable_stats::Interval;

/// What the range is for.
pub const KINDS: [Kind; 3] = [Kind::Dispatch, Kind::Cast, Kind::Switch];
const LEAST_SAMPLES: f64 = 100.0;
const NEGLIGIBLE: f64 = 0.02;
const SMALL: f64 = 0.05;
/// With less than this part of the time at all sites, the dearest line is no place to start.
const LEAST_LEAD: f64 = 0.1;
/// Of the time outside the kernel. The kernel tells the two apart only to within a few of its ticks.
const LEAST_COVERED: f64 = 0.7;
const TICKS_MS: f64 = 50.0;

/// The names are those of the JSON, and never change.
#[derive(Clone, Copy, PartialEq, Debug, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Failed,
    /// Some of the command was neither sampled nor counted.
    Incomplete,
    TooFewSamples,
    /// Its calls were counted.
    Untimed,
    Negligible,
    Small,
    /// It would be one of those, but for code that couldn't be read.
    Unclear,
    Large,
}

/// A change that has been seen to help a real program.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Remedy {
    InlineTheTarget,
    ComputedGoto,
}

pub struct Judged<'a> {
    pub context: Context<'a>,
    pub sampled: &'a Sampled,
    /// The dearest first.
    pub lines: Vec<Line<'a>>,
    /// The samples that all the CPU time would have given, the kernel's too.
    whole: f64,
    pub cpu_ms: f64,
    /// Whether much of the time outside the kernel gave no samples.
    pub is_incomplete: bool,
    is_too_short: bool,
}

/// The sites of one kind on one line of source, or a site that has no line.
pub struct Line<'a> {
    /// The dearest first.
    pub sites: Vec<&'a Site>,
    pub hits: Hits,
}

impl<'a> Judged<'a> {
    pub fn of(context: Context<'a>, sampled: &'a Sampled) -> Self {
        let known = sampled.sites.iter().filter(|site| KINDS.contains(&site.kind));
        let by_line = known.sorted_by_key(|site| Reverse(site.hits.own())).into_group_map_by(|&site| {
            (
                site.kind,
                &site.program,
                &site.line,
                &site.source,
                site.line.is_none().then_some((&site.object, site.address)),
            )
        });
        let lines = by_line.into_iter().sorted_by_key(|(key, _)| *key);
        let lines = lines.map(|(_, sites)| Line { hits: sites.iter().map(|site| site.hits).sum(), sites });
        let lines = lines.filter(|line| line.hits.own() > 0).sorted_by_key(|line| Reverse(line.hits.own()));
        let [user_ms, system_ms] =
            [sampled.run.user_seconds, sampled.run.system_seconds].map(|time| time * 1e3);
        let (samples, sampled_ms) = (sampled.samples() as f64, sampled.samples() as f64 * sampled.sample_ms);
        let (cpu_ms, is_incomplete) =
            ((user_ms + system_ms).max(sampled_ms), sampled_ms < LEAST_COVERED * user_ms - TICKS_MS);
        // A few are always missed, such as at each thread's start, and the others stand for them.
        let missed_ms = if is_incomplete { 0.0 } else { (user_ms - sampled_ms).max(0.0) };
        let whole = (cpu_ms / (sampled.sample_ms + missed_ms / samples.max(1.0))).max(samples).max(1.0);
        let (lines, is_too_short) = (lines.collect(), whole < LEAST_SAMPLES);
        let mut judged = Self { context, sampled, lines, cpu_ms, whole, is_incomplete, is_too_short };
        // The sampling error alone mustn't make dispatch matter.
        judged.is_too_short |= judged.at_sites() < TELLING_SAMPLES && judged.verdict() == Verdict::Large;
        judged
    }

    fn at_sites(&self) -> u64 {
        KINDS.iter().map(|&kind| self.sampled.of_kind(kind).own()).sum()
    }

    /// Of the CPU time.
    pub fn share(&self, samples: u64) -> Interval {
        Interval::of_proportion(samples as f64, self.whole)
    }

    pub fn milliseconds(&self, samples: u64) -> Interval {
        self.share(samples).map(|share| share * self.cpu_ms)
    }

    /// The kernel's, and those of any process that couldn't be sampled.
    pub fn unseen(&self) -> u64 {
        self.whole as u64 - self.sampled.samples()
    }

    fn withheld(&self) -> Option<Verdict> {
        match () {
            _ if self.sampled.run.has_failed() => Some(Verdict::Failed),
            _ if self.is_incomplete => Some(Verdict::Incomplete),
            _ => self.is_too_short.then_some(Verdict::TooFewSamples),
        }
    }

    pub fn verdict(&self) -> Verdict {
        let high = self.gain().map_or(1.0, |gain| gain.high);
        let with_unread = high + self.share(self.sampled.of_kind(Kind::Unknown).own()).value;
        self.withheld().unwrap_or(match (high, with_unread) {
            (_, ..NEGLIGIBLE) => Verdict::Negligible,
            (_, ..SMALL) => Verdict::Small,
            (..SMALL, _) => Verdict::Unclear,
            _ => Verdict::Large,
        })
    }

    pub fn remedy(&self, sites: &[&Site]) -> Option<Remedy> {
        let gain = self.gain_at(sites)?;
        let has_one_target = |site: &&Site| {
            site.targets == 1 && site.busiest.iter().all(|target| target.object == site.object)
        };
        let is_c = sites[0].line.as_ref().is_some_and(|line| !line.contains(".rs:"));
        match sites[0].kind {
            Kind::Dispatch if gain.low > 0.0 && sites.iter().all(has_one_target) => {
                Some(Remedy::InlineTheTarget)
            }
            Kind::Switch if is_c && self.share(sites[0].hits.own()).low >= SMALL => {
                Some(Remedy::ComputedGoto)
            }
            _ => None,
        }
    }

    /// The dearest line's part of the time at all sites, and whether that makes it a place to start.
    pub fn lead(&self) -> Option<(&Line<'a>, f64, bool)> {
        let line = self.lines.first()?;
        let part = (line.hits.own() as f64 / self.at_sites() as f64).min(1.0);
        Some((line, part, part >= LEAST_LEAD))
    }
}
