//! The conclusions that can be drawn from a confidence interval: about a claim, and about a rival's speed.

use std::ops::RangeInclusive;

use strum::{Display, EnumIter, IntoStaticStr};

use crate::interval::Interval;

/// The verdict on a claim.
///
/// The order of the variants matters. A claim of several parts takes the greatest of its parts' verdicts, so it holds
/// only if they all do, and is refuted if any is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Display, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Holds,
    /// The run measured the claim, but the evidence doesn't decide it.
    Inconclusive,
    /// The run lacks a measurement that the claim needs.
    Unmeasured,
    Refuted,
}

/// The ratios of times at which the numerator counts as faster.
pub const FASTER_RATIOS: RangeInclusive<f64> = 0.0..=0.98;
/// The ratios of times that count as a tie, which are those within 2%.
pub const SAME_RATIOS: RangeInclusive<f64> = 0.98..=1.02;
/// The ratios of times at which the numerator counts as slower.
pub const SLOWER_RATIOS: RangeInclusive<f64> = 1.02..=f64::INFINITY;

/// What a ratio of two rivals' times says of the rival in its numerator.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Display)]
#[strum(serialize_all = "lowercase")]
pub enum SpeedVerdict {
    Faster,
    /// The rivals have been shown to be within 2%. That is a finding, and not merely a failure to find a difference.
    Same,
    Slower,
    /// The confidence interval spans more than one of the other cases.
    Inconclusive,
}

impl SpeedVerdict {
    /// Returns the verdict whose range holds the ratio's whole confidence interval.
    pub fn from_ratio(ratio: Interval) -> Self {
        let is_wholly_in = |range| ratio.lies_in(&range) == Some(true);
        if is_wholly_in(SAME_RATIOS) {
            Self::Same
        } else if is_wholly_in(FASTER_RATIOS) {
            Self::Faster
        } else if is_wholly_in(SLOWER_RATIOS) {
            Self::Slower
        } else {
            Self::Inconclusive
        }
    }

    pub fn has_a_winner(self) -> bool {
        matches!(self, Self::Faster | Self::Slower)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_needs_the_whole_interval() {
        let verdict = |low, high| SpeedVerdict::from_ratio(Interval { value: (low + high) / 2.0, low, high });
        assert_eq!(verdict(0.90, 0.97), SpeedVerdict::Faster);
        assert_eq!(verdict(0.99, 1.01), SpeedVerdict::Same);
        assert_eq!(verdict(1.03, 1.50), SpeedVerdict::Slower);
        assert_eq!(verdict(1.01, 1.50), SpeedVerdict::Inconclusive);
        assert_eq!(verdict(0.97, 1.01), SpeedVerdict::Inconclusive);
    }
}
