//! The questions of the self-check, their true answers, and how close the timer must come to each.
//!
//! The neighbouring `selfcheck` module reads the answers from the samples, and explains why these are the questions.

use std::ops::RangeInclusive;

use vtable_stats::{Interval, SpeedVerdict};

use super::conditions::CoreState;
use super::missing::MissingReason;
use crate::data::{CHAIN_CYCLES, PLANTED_PERCENT};

/// The true ratio of the kernel with planted extra work to the original.
pub const PLANTED_RATIO: f64 = 1.0 + PLANTED_PERCENT as f64 / 100.0;
/// The interval of the planted ratio must come within one percentage point of the truth.
const ACCEPTED_PLANTED_RATIOS: RangeInclusive<f64> = PLANTED_RATIO - 0.01..=PLANTED_RATIO + 0.01;
/// The relative error that the chain's cycles may have.
const MAX_CHAIN_ERROR: f64 = 0.05;

/// A question that the self-check asks of the timer.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum SelfCheckQuestion {
    /// What is the ratio between two compilations of one kernel?
    Twin,
    /// What is the ratio between a kernel with 5% more work and the original?
    Planted,
    /// How many cycles does a chain of dependent instructions take?
    Chain,
    /// What is the ratio between the twins when their data is out of cache?
    UncachedTwin,
}

impl SelfCheckQuestion {
    pub fn true_answer(self) -> f64 {
        match self {
            Self::Twin | Self::UncachedTwin => 1.0,
            Self::Planted => PLANTED_RATIO,
            Self::Chain => CHAIN_CYCLES,
        }
    }
}

/// The timer's answer to one question of the self-check.
#[derive(Clone)]
pub struct SelfCheckAnswer {
    pub question: SelfCheckQuestion,
    /// The ratio or the cycles that the timer measured.
    pub measured: Result<Interval, MissingReason>,
    pub core: CoreState,
}

impl SelfCheckAnswer {
    /// Returns whether there is a measurement and it passes `test`.
    pub fn satisfies(&self, test: impl Fn(Interval) -> bool) -> bool {
        self.measured.as_ref().is_ok_and(|&measured| test(measured))
    }

    /// Returns whether the answer is close enough to the truth. A missing answer fails.
    pub fn passed(&self) -> bool {
        let Ok(measured) = self.measured else { return false };
        match self.question {
            SelfCheckQuestion::Twin | SelfCheckQuestion::UncachedTwin => !shows_a_difference(measured),
            SelfCheckQuestion::Planted => {
                let is_clearly_the_wrong_size = measured.lies_in(&ACCEPTED_PLANTED_RATIOS) == Some(false);
                shows_a_slowdown(measured) && !is_clearly_the_wrong_size
            }
            SelfCheckQuestion::Chain => (measured.value / CHAIN_CYCLES - 1.0).abs() <= MAX_CHAIN_ERROR,
        }
    }
}

/// The answers of the self-check that were wrong or missing. There is at least one.
#[derive(Clone)]
pub struct SelfCheckFailure {
    pub wrong_answers: Vec<SelfCheckAnswer>,
}

/// Returns whether a ratio would get the verdict `faster` or `slower`.
pub fn shows_a_difference(ratio: Interval) -> bool {
    SpeedVerdict::from_ratio(ratio).has_a_winner()
}

/// Returns whether a ratio would get the verdict `slower`.
pub fn shows_a_slowdown(ratio: Interval) -> bool {
    SpeedVerdict::from_ratio(ratio) == SpeedVerdict::Slower
}
