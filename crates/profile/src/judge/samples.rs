//! Judges a sampled profile: each line's share of the CPU time, the verdict, and the remedies.
//!
//! A share is of *all* the command's CPU time. Dividing a site's samples by the number of samples would overstate it,
//! because the kernel's time gives no samples. So the CPU time that the kernel reports is converted into the number
//! of samples that it would have given, and that is the denominator of every share.
//!
//! The same two figures check the profile. If the samples cover far less than the reported user time, then part of the
//! command wasn't sampled at all, and there is no verdict.

use std::cmp::Reverse;

use itertools::Itertools;
use vtable_core::RecordContext;
use vtable_stats::Interval;

use super::{ProfileVerdict, REMOVABLE_KINDS};
use crate::data::SiteKind;
use crate::data::samples::{SampledProfile, SampledSite, SiteSamples};

/// A run whose CPU time is worth fewer samples than this gets no verdict.
const MIN_SAMPLES: f64 = 100.0;
/// With fewer samples of its own than this, a site's figures are mostly chance.
pub(super) const MIN_TELLING_SAMPLES: u64 = 10;
/// A gain below this share of the CPU time is negligible.
const NEGLIGIBLE_SHARE: f64 = 0.02;
/// A gain below this share of the CPU time is small.
const SMALL_SHARE: f64 = 0.05;
/// The most expensive line is a place to start only if it has this fraction of the time at all sites.
const MIN_STARTING_FRACTION: f64 = 0.1;
/// The samples must cover this fraction of the user time, or the profile is incomplete.
const MIN_COVERAGE: f64 = 0.7;
/// The kernel divides CPU time into user and system time only to within a few timer ticks. This allows for that.
const USER_TIME_ERROR_MS: f64 = 50.0;

/// A change that has been seen to help a real program.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Remedy {
    /// Test for the site's one type and call its method directly, which is known as guarded devirtualisation.
    InlineTheTarget,
    /// End each case of an interpreter's `switch` with a jump of its own.
    ComputedGoto,
}

pub struct JudgedSamples<'a> {
    pub context: RecordContext<'a>,
    pub profile: &'a SampledProfile,
    /// The command with its arguments, if it has just run. Only the terminal may show them.
    pub typed_words: Option<&'a [String]>,
    /// The lines whose sites have samples, with the most expensive first.
    pub lines: Vec<SourceLine<'a>>,
    /// The command's CPU time, including the kernel's.
    pub cpu_ms: f64,
    /// The number of samples that `cpu_ms` would have given, had all of it been sampled.
    samples_for_all_time: f64,
    /// Whether much of the time outside the kernel gave no samples.
    pub is_incomplete: bool,
    is_too_short: bool,
}

/// The sites of one kind on one line of source. Inlining and templates give a line several. A site whose line isn't
/// known stands alone.
pub struct SourceLine<'a> {
    /// The sites, with the most expensive first. There is at least one.
    pub sites: Vec<&'a SampledSite>,
    /// The samples of all those sites together.
    pub samples: SiteSamples,
}

/// The line on which dispatch takes the most time.
pub struct TopLine<'a> {
    pub line: &'a SourceLine<'a>,
    /// The line's fraction of the time at all sites.
    pub fraction: f64,
    /// Whether that fraction is large enough to be worth changing this line first.
    pub is_place_to_start: bool,
}

impl<'a> SourceLine<'a> {
    /// Returns the most expensive site, which stands for the line in a report.
    pub fn top_site(&self) -> &'a SampledSite {
        self.sites[0]
    }
}

impl<'a> JudgedSamples<'a> {
    pub fn of(
        context: RecordContext<'a>,
        profile: &'a SampledProfile,
        typed_words: Option<&'a [String]>,
    ) -> Self {
        let user_ms = profile.run.user_seconds * 1e3;
        let system_ms = profile.run.system_seconds * 1e3;
        let samples = profile.samples() as f64;
        let sampled_ms = samples * profile.sample_ms;
        let cpu_ms = (user_ms + system_ms).max(sampled_ms);
        let is_incomplete = sampled_ms < MIN_COVERAGE * user_ms - USER_TIME_ERROR_MS;

        // A few samples are always missed, such as at the start of each thread. Their time is spread over the others.
        let missed_ms = if is_incomplete { 0.0 } else { (user_ms - sampled_ms).max(0.0) };
        let ms_per_sample = profile.sample_ms + missed_ms / samples.max(1.0);
        let samples_for_all_time = (cpu_ms / ms_per_sample).max(samples).max(1.0);

        let mut judged = Self {
            context,
            profile,
            typed_words,
            lines: group_by_line(&profile.sites),
            cpu_ms,
            samples_for_all_time,
            is_incomplete,
            is_too_short: samples_for_all_time < MIN_SAMPLES,
        };
        // A handful of samples has a wide confidence interval, and that alone mustn't make dispatch seem to matter.
        if judged.samples_at_sites() < MIN_TELLING_SAMPLES && judged.verdict() == ProfileVerdict::Large {
            judged.is_too_short = true;
        }
        judged
    }

    fn samples_at_sites(&self) -> u64 {
        REMOVABLE_KINDS.iter().map(|&kind| self.profile.of_kind(kind).own()).sum()
    }

    /// Returns the share of the CPU time that so many samples stand for, with its 95% confidence interval.
    pub fn share(&self, samples: u64) -> Interval {
        Interval::proportion(samples as f64, self.samples_for_all_time)
    }

    /// Returns the share of the CPU time that all the sites of one kind took.
    pub fn share_of_kind(&self, kind: SiteKind) -> Interval {
        self.share(self.profile.of_kind(kind).own())
    }

    pub fn milliseconds(&self, samples: u64) -> Interval {
        self.share(samples).map(|share| share * self.cpu_ms)
    }

    /// Returns the time that gave no samples, as a number of samples. That is the kernel's time, and the time of any
    /// process that couldn't be sampled.
    pub fn unsampled(&self) -> u64 {
        self.samples_for_all_time as u64 - self.profile.samples()
    }

    /// Returns the reason that this profile can't say whether dispatch matters, if there is one.
    pub(super) fn reason_for_no_answer(&self) -> Option<ProfileVerdict> {
        if self.profile.run.has_failed() {
            Some(ProfileVerdict::Failed)
        } else if self.is_incomplete {
            Some(ProfileVerdict::Incomplete)
        } else if self.is_too_short {
            Some(ProfileVerdict::TooFewSamples)
        } else {
            None
        }
    }

    /// Decides by the high end of the gain, so that dispatch is dismissed only if even the best case is small.
    pub fn verdict(&self) -> ProfileVerdict {
        if let Some(reason) = self.reason_for_no_answer() {
            return reason;
        }

        let highest_gain = self.gain().map_or(1.0, |gain| gain.high);
        let with_unread_code = highest_gain + self.share_of_kind(SiteKind::Unknown).value;
        if with_unread_code < NEGLIGIBLE_SHARE {
            ProfileVerdict::Negligible
        } else if with_unread_code < SMALL_SHARE {
            ProfileVerdict::Small
        } else if highest_gain < SMALL_SHARE {
            ProfileVerdict::Unclear
        } else {
            ProfileVerdict::Large
        }
    }

    /// Returns the change to suggest for the sites of one line, if their figures are like those that it has helped.
    pub fn remedy(&self, sites: &[&SampledSite]) -> Option<Remedy> {
        let gain = self.gain_at(sites)?;
        let top_site = sites[0];
        match top_site.kind {
            SiteKind::Dispatch => {
                let can_inline = sites.iter().all(|site| has_one_target_in_same_file(site));
                (can_inline && gain.low > 0.0).then_some(Remedy::InlineTheTarget)
            }
            SiteKind::Switch => {
                // Rust has no computed goto.
                let is_c_or_cpp = top_site.line.as_ref().is_some_and(|line| !line.contains(".rs:"));
                let is_expensive = self.share(top_site.hits.own()).low >= SMALL_SHARE;
                (is_c_or_cpp && is_expensive).then_some(Remedy::ComputedGoto)
            }
            SiteKind::Cast | SiteKind::Import | SiteKind::Unknown => None,
        }
    }

    pub fn top_line(&self) -> Option<TopLine<'_>> {
        let line = self.lines.first()?;
        let fraction = (line.samples.own() as f64 / self.samples_at_sites() as f64).min(1.0);
        Some(TopLine { line, fraction, is_place_to_start: fraction >= MIN_STARTING_FRACTION })
    }
}

/// A target in another shared library can't be inlined.
fn has_one_target_in_same_file(site: &SampledSite) -> bool {
    site.targets == 1 && site.busiest.iter().all(|target| target.object == site.object)
}

/// What the sites of one [`SourceLine`] have in common. Its order breaks ties between equally expensive lines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct LineKey<'a> {
    kind: SiteKind,
    program: &'a str,
    line: Option<&'a str>,
    source: Option<&'a str>,
    /// The file and the address of a site whose line isn't known, which keep it apart from all others.
    lone_site: Option<(&'a str, u64)>,
}

impl<'a> LineKey<'a> {
    fn of(site: &'a SampledSite) -> Self {
        Self {
            kind: site.kind,
            program: &site.program,
            line: site.line.as_deref(),
            source: site.source.as_deref(),
            lone_site: site.line.is_none().then_some((&site.object, site.address)),
        }
    }
}

/// Returns the lines of the removable sites that have samples of their own, with the most expensive first.
fn group_by_line(sites: &[SampledSite]) -> Vec<SourceLine<'_>> {
    let sites_by_line = sites
        .iter()
        .filter(|site| REMOVABLE_KINDS.contains(&site.kind))
        .sorted_by_key(|site| Reverse(site.hits.own()))
        .into_group_map_by(|&site| LineKey::of(site));

    let mut lines = Vec::new();
    for (_, sites) in sites_by_line.into_iter().sorted_by_key(|(key, _)| *key) {
        let samples: SiteSamples = sites.iter().map(|site| site.hits).sum();
        if samples.own() > 0 {
            lines.push(SourceLine { sites, samples });
        }
    }
    lines.sort_by_key(|line| Reverse(line.samples.own()));
    lines
}
