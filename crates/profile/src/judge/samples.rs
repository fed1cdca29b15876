//! Judges a sampled profile: the shares of the CPU time, the verdict, and where to start.
//!
//! A share is of *all* the command's CPU time. Dividing a site's samples by the number of samples would overstate it,
//! because the kernel's time gives no samples. So the CPU time that the kernel reports is converted into the number
//! of samples that it would have given, and that is the denominator of every share.
//!
//! The same two figures check the profile. If the samples cover far less than the reported user time, then part of the
//! command wasn't sampled at all, and there is no verdict.

use vtable_core::RecordContext;
use vtable_stats::Interval;

use super::groups::{SiteGroup, group_sites};
use super::rule::MIN_TELLING_SAMPLES;
use super::{ProfileVerdict, REMOVABLE_KINDS};
use crate::data::SiteKind;
use crate::data::samples::SampledProfile;

/// A run whose CPU time is worth fewer samples than this gets no verdict.
const MIN_SAMPLES: f64 = 100.0;
/// A gain below this share of the CPU time is negligible.
const NEGLIGIBLE_SHARE: f64 = 0.02;
/// A gain below this share of the CPU time is small.
const SMALL_SHARE: f64 = 0.05;
/// There is a place to start only if the high end of some group's gain is at least this.
const MIN_STARTING_GAIN: f64 = 0.02;
/// A report opens with at most this many groups.
const MAX_LEADING_GROUPS: usize = 5;
/// A group with less than this share of the CPU time isn't worth a reader's attention.
const MIN_GROUP_SHARE: f64 = 0.002;
/// The samples must cover this fraction of the user time, or the profile is incomplete.
const MIN_COVERAGE: f64 = 0.7;
/// The kernel divides CPU time into user and system time only to within a few timer ticks. This allows for that.
const USER_TIME_ERROR_MS: f64 = 50.0;

pub struct JudgedSamples<'a> {
    pub context: RecordContext<'a>,
    pub profile: &'a SampledProfile,
    /// The command with its arguments, if it has just run. Only the terminal may show them.
    pub typed_words: Option<&'a [String]>,
    /// The groups of sites that have samples, with the most promising first.
    pub groups: Vec<SiteGroup<'a>>,
    /// The command's CPU time, including the kernel's.
    pub cpu_ms: f64,
    /// The number of samples that `cpu_ms` would have given, had all of it been sampled.
    samples_for_all_time: f64,
    /// Whether much of the time outside the kernel gave no samples.
    pub is_incomplete: bool,
    is_too_short: bool,
}

/// Which change to make first.
pub enum StartingPoint<'j, 'a> {
    Group(&'j SiteGroup<'a>),
    /// The samples can't tell which of these two groups would gain more.
    Either([&'j SiteGroup<'a>; 2]),
    /// The time is spread so thinly that no group would gain more than this small share.
    Nowhere {
        highest_gain: f64,
    },
}

/// A reason that there may be more dispatch than the profile has found.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Doubt {
    /// This share of the CPU time is in code that couldn't be read.
    UnreadCode(f64),
    /// This share may be the allocation of type-erased objects, by code without symbols.
    UnexplainedAllocations(f64),
    /// The profile didn't search for guards and allocations.
    NotSearched,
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
            groups: group_sites(&profile.sites),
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

    /// Returns the samples of all the sites that a rewrite could remove.
    pub fn samples_at_sites(&self) -> u64 {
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
        let with_doubts = highest_gain + self.doubts().iter().map(Doubt::share).sum::<f64>();
        if with_doubts < NEGLIGIBLE_SHARE {
            ProfileVerdict::Negligible
        } else if with_doubts < SMALL_SHARE {
            ProfileVerdict::Small
        } else if highest_gain < SMALL_SHARE {
            ProfileVerdict::Unclear
        } else {
            ProfileVerdict::Large
        }
    }

    /// Whether even the low end of the gain is more than small.
    pub fn is_gain_sure(&self) -> bool {
        self.gain().is_some_and(|gain| gain.low >= SMALL_SHARE)
    }

    /// Returns the reasons that the profile may have missed some dispatch, with the weightiest first.
    pub fn doubts(&self) -> Vec<Doubt> {
        let about_allocations = match &self.profile.other_allocations {
            Some(other) => Doubt::UnexplainedAllocations(self.share(other.unexplained).value),
            None => Doubt::NotSearched,
        };
        let mut doubts =
            vec![Doubt::UnreadCode(self.share_of_kind(SiteKind::Unknown).value), about_allocations];
        doubts.sort_by(|a, b| b.share().total_cmp(&a.share()));
        doubts
    }

    /// Returns the groups that a report opens with. The first group is always among them.
    pub fn leading_groups(&self) -> Vec<&SiteGroup<'a>> {
        let is_worth_showing = |group: &&SiteGroup| {
            let samples = group.samples.own();
            samples > 1 && self.share(samples).value >= MIN_GROUP_SHARE
        };
        let others = self.groups.iter().skip(1).filter(is_worth_showing);
        self.groups.first().into_iter().chain(others).take(MAX_LEADING_GROUPS).collect()
    }

    pub fn starting_point(&self) -> Option<StartingPoint<'_, 'a>> {
        let groups = self.leading_groups();
        let first = *groups.first()?;
        let gains = self.groups.iter().filter_map(|group| self.gain_at(&group.sites()));
        let highest_gain = gains.map(|gain| gain.high).fold(0.0, f64::max);
        if highest_gain < MIN_STARTING_GAIN {
            return Some(StartingPoint::Nowhere { highest_gain });
        }
        Some(match groups.get(1) {
            Some(&second) if !first.is_clearly_above(second) => StartingPoint::Either([first, second]),
            _ => StartingPoint::Group(first),
        })
    }
}

impl Doubt {
    /// Returns the share of the CPU time in which dispatch may be hidden.
    pub fn share(&self) -> f64 {
        match *self {
            Self::UnreadCode(share) | Self::UnexplainedAllocations(share) => share,
            Self::NotSearched => 1.0,
        }
    }
}
