//! How the timer did on questions whose answers are known.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::conditions::{CoreState, Reach};
use super::doubt::{Answer, Doubt, Lack, Question};
use super::summary::Summary;
use crate::data::{CHAIN_CYCLES, KNOWN_ANSWERS, PLANTED_PERCENT, UNCACHED_TWINS};
use vtable_stats::{Interval, Speed};

pub const PLANTED_RATIO: f64 = 1.0 + PLANTED_PERCENT as f64 / 100.0;
const WITHIN_A_POINT: RangeInclusive<f64> = PLANTED_RATIO - 0.01..=PLANTED_RATIO + 0.01;

pub struct SelfCheck {
    pub twin: Answer,
    pub planted: Answer,
    pub chain: Answer,
    /// `None` where nothing else was timed out of cache.
    pub uncached_twin: Option<Answer>,
}

impl Question {
    pub fn truth(self) -> f64 {
        match self {
            Self::Twin | Self::UncachedTwin => 1.0,
            Self::Planted => PLANTED_RATIO,
            Self::Chain => CHAIN_CYCLES,
        }
    }
}

impl Answer {
    fn of(question: Question, summary: Option<&Summary>) -> Self {
        let ([original, twin, planted, chain], [far_original, far_twin]) = (KNOWN_ANSWERS, UNCACHED_TWINS);
        let measured = summary.ok_or(Lack::Unrecorded).and_then(|summary| {
            Ok(match question {
                Question::Twin => summary.compare(twin, original)?.ratio,
                Question::Planted => summary.compare(planted, original)?.ratio,
                Question::Chain => summary.timing(chain)?.cycles,
                Question::UncachedTwin => summary.compare(far_twin, far_original)?.ratio,
            })
        });
        Self { question, measured, core: summary.map_or(CoreState::Unknown, |summary| summary.core) }
    }

    /// An answer that can't be read is never anything.
    pub fn is(&self, test: impl Fn(Interval) -> bool) -> bool {
        self.measured.as_ref().is_ok_and(|&measured| test(measured))
    }

    pub fn passed(&self) -> bool {
        self.is(|measured| match self.question {
            Question::Twin | Question::UncachedTwin => !tells_apart(measured),
            Question::Planted => finds_slower(measured) && measured.lies_in(&WITHIN_A_POINT) != Some(false),
            Question::Chain => (measured.value / CHAIN_CYCLES - 1.0).abs() <= 0.05,
        })
    }
}

pub fn tells_apart(ratio: Interval) -> bool {
    Speed::of(ratio).has_a_winner()
}

pub fn finds_slower(ratio: Interval) -> bool {
    Speed::of(ratio) == Speed::Slower
}

/// Whether the planted ratio's interval is too wide to tell it from none, wherever it lies.
pub fn is_blurred(cached: &Summary) -> bool {
    let [original, _, planted, _] = KNOWN_ANSWERS;
    cached
        .compare(planted, original)
        .is_ok_and(|planted| planted.ratio.high / planted.ratio.low > PLANTED_RATIO)
}

impl SelfCheck {
    /// Each scenario is `None` where the record lacks it. `uncached` is asked for only where it is needed.
    pub fn of(cached: Option<Summary>, uncached: Option<Option<Summary>>) -> Self {
        let [twin, planted, chain] = [Question::Twin, Question::Planted, Question::Chain]
            .map(|each| Answer::of(each, cached.as_ref()));
        let uncached_twin = uncached.map(|summary| Answer::of(Question::UncachedTwin, summary.as_ref()));
        Self { twin, planted, chain, uncached_twin }
    }

    pub fn answers(&self) -> impl Iterator<Item = &Answer> {
        self.bearing_on(Reach::Memory)
    }

    fn bearing_on(&self, reach: Reach) -> impl Iterator<Item = &Answer> {
        let uncached = self.uncached_twin.iter().filter(move |_| reach == Reach::Memory);
        [&self.twin, &self.planted, &self.chain].into_iter().chain(uncached)
    }

    pub fn passed(&self) -> bool {
        self.answers().all(Answer::passed)
    }

    /// Why no timing of this reach may be given a verdict, if an answer was wrong or can't be read.
    pub fn doubt(&self, reach: Reach) -> Option<Doubt> {
        let wrong = self.bearing_on(reach).filter(|answer| !answer.passed()).cloned().collect_vec();
        (!wrong.is_empty()).then_some(Doubt(wrong))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::Question;
    use crate::testing::{machine, processes, timed};
    use vtable_core::Reading;

    fn wrong(cycles: [f64; 4]) -> Vec<Question> {
        let scenario = timed("selfcheck", KNOWN_ANSWERS.into_iter().zip(cycles));
        let doubt = SelfCheck::of(Some(Summary::of(&scenario, &machine())), None).doubt(Reach::Nearest);
        doubt.into_iter().flat_map(|doubt| doubt.0).map(|answer| answer.question).collect()
    }

    #[test]
    fn a_check_is_blurred_by_its_width_and_not_by_a_wrong_answer() {
        let is_blurred = |planted: [f64; 2]| {
            let mut scenario = timed("selfcheck", KNOWN_ANSWERS.map(|name| (name, 10.0)));
            let halves =
                planted.map(|cycles| processes(4, |rival, _, _| if rival == 2 { cycles } else { 10.0 }));
            scenario.timing = Some(Reading::Measured(halves.concat()));
            is_blurred(&Summary::of(&scenario, &machine()))
        };
        assert_eq!([[10.5, 10.5], [13.0, 13.0], [9.0, 12.0]].map(is_blurred), [false, false, true]);
    }

    #[test]
    fn each_wrong_answer_is_named() {
        assert_eq!(wrong([6.0, 6.03, 6.31, 25.2]), []);
        assert_eq!(wrong([6.0, 6.3, 6.3, 25.0]), [Question::Twin]);
        assert_eq!([6.0, 6.6].map(|planted| wrong([6.0, 6.0, planted, 25.0])), [[Question::Planted]; 2]);
        assert_eq!(wrong([6.0, 6.0, 6.3, 30.0]), [Question::Chain]);
    }
}
