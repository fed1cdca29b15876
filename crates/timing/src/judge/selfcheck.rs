//! The self-check, which tests the timer on code whose speed is known.
//!
//! A confidence interval only describes the noise that the samples show. It says nothing of a bias, or of a machine
//! that is too unsteady to time anything on. So every timed run also times some controls, in the same way and spread
//! over the same minutes as its real scenarios:
//!
//! - A kernel against its *twin*, the same source compiled again. This A/A test catches false positives.
//! - The kernel against itself with 5% more work *planted* in it. This catches false negatives.
//! - A *chain* of dependent instructions that takes 25 cycles. This checks the conversion of nanoseconds to cycles.
//! - The twins again with their data out of cache, where the physical pages that each gets could tell them apart.
//!   This part is needed only if some real scenario is out of cache too.
//!
//! If one of the first three fails, no timing of the run gets a verdict. If only the last fails, the scenarios that
//! fit in a cache keep theirs.

use itertools::Itertools;
use vtable_stats::Interval;

use super::answer::{PLANTED_RATIO, SelfCheckAnswer, SelfCheckFailure, SelfCheckQuestion};
use super::conditions::{CoreState, MemoryLevel};
use super::missing::MissingReason;
use super::summary::ScenarioSummary;
use crate::data::{SELFCHECK_RIVALS, UNCACHED_TWINS};

/// The timer's answers to the questions of the self-check.
pub struct SelfCheck {
    pub twin: SelfCheckAnswer,
    pub planted: SelfCheckAnswer,
    pub chain: SelfCheckAnswer,
    /// The answer out of cache, or `None` if no real scenario was timed out of cache.
    pub uncached_twin: Option<SelfCheckAnswer>,
}

impl SelfCheck {
    /// Reads the answers from the summaries of the self-check's two scenarios.
    ///
    /// A summary is `None` if the record lacks that scenario, and its questions then fail. The outer `Option` of
    /// `uncached` is `None` if the run doesn't need that part at all.
    pub fn from_summaries(
        cached: Option<ScenarioSummary>,
        uncached: Option<Option<ScenarioSummary>>,
    ) -> Self {
        Self {
            twin: read_answer(SelfCheckQuestion::Twin, cached.as_ref()),
            planted: read_answer(SelfCheckQuestion::Planted, cached.as_ref()),
            chain: read_answer(SelfCheckQuestion::Chain, cached.as_ref()),
            uncached_twin: uncached
                .map(|summary| read_answer(SelfCheckQuestion::UncachedTwin, summary.as_ref())),
        }
    }

    pub fn answers(&self) -> impl Iterator<Item = &SelfCheckAnswer> {
        [&self.twin, &self.planted, &self.chain].into_iter().chain(&self.uncached_twin)
    }

    pub fn passed(&self) -> bool {
        self.answers().all(SelfCheckAnswer::passed)
    }

    /// Returns the wrong or missing answers that forbid a verdict at this level of memory, if there are any.
    pub fn failure_at(&self, memory_level: MemoryLevel) -> Option<SelfCheckFailure> {
        let is_relevant = |answer: &SelfCheckAnswer| {
            answer.question != SelfCheckQuestion::UncachedTwin || memory_level == MemoryLevel::MainMemory
        };
        let wrong_answers =
            self.answers().filter(|answer| is_relevant(answer) && !answer.passed()).cloned().collect_vec();
        if wrong_answers.is_empty() { None } else { Some(SelfCheckFailure { wrong_answers }) }
    }
}

fn read_answer(question: SelfCheckQuestion, summary: Option<&ScenarioSummary>) -> SelfCheckAnswer {
    match summary {
        Some(summary) => {
            SelfCheckAnswer { question, measured: measurement(question, summary), core: summary.core }
        }
        None => {
            SelfCheckAnswer { question, measured: Err(MissingReason::NotInRecord), core: CoreState::Unknown }
        }
    }
}

/// Returns the figure that answers a question. A ratio is taken as measured, without any allowance for a shared core.
fn measurement(question: SelfCheckQuestion, summary: &ScenarioSummary) -> Result<Interval, MissingReason> {
    let [original, twin, planted, chain] = SELFCHECK_RIVALS;
    let [uncached_original, uncached_twin] = UNCACHED_TWINS;
    Ok(match question {
        SelfCheckQuestion::Twin => summary.compare(twin, original)?.ratio,
        SelfCheckQuestion::Planted => summary.compare(planted, original)?.ratio,
        SelfCheckQuestion::Chain => summary.timing(chain)?.cycles,
        SelfCheckQuestion::UncachedTwin => summary.compare(uncached_twin, uncached_original)?.ratio,
    })
}

/// Returns whether the interval of the planted ratio is wider than the slowdown that it is meant to find.
///
/// The schedule then takes more processes. Only the interval's width counts, and not where it lies, so this is no way
/// to retry a wrong answer until it comes right.
pub fn is_selfcheck_too_imprecise(cached: &ScenarioSummary) -> bool {
    measurement(SelfCheckQuestion::Planted, cached).is_ok_and(|ratio| ratio.high / ratio.low > PLANTED_RATIO)
}

#[cfg(test)]
mod tests {
    use vtable_core::Reading;

    use super::*;
    use crate::testing::{fake_machine, fake_processes, timed_scenario};

    /// Returns the questions that fail when the original, the twin, the planted rival and the chain take these cycles.
    fn failed_questions(cycles: [f64; 4]) -> Vec<SelfCheckQuestion> {
        let scenario = timed_scenario("selfcheck", SELFCHECK_RIVALS.into_iter().zip(cycles));
        let selfcheck =
            SelfCheck::from_summaries(Some(ScenarioSummary::of_kernels(&scenario, &fake_machine())), None);
        match selfcheck.failure_at(MemoryLevel::L1) {
            Some(failure) => failure.wrong_answers.iter().map(|answer| answer.question).collect(),
            None => Vec::new(),
        }
    }

    #[test]
    fn a_wide_interval_makes_a_check_imprecise_and_a_wrong_answer_does_not() {
        const PLANTED_RIVAL: usize = 2;
        // The planted rival takes the first cycles in half of the processes, and the second in the rest.
        let is_imprecise = |planted_cycles: [f64; 2]| {
            let mut scenario = timed_scenario("selfcheck", SELFCHECK_RIVALS.map(|name| (name, 10.0)));
            let halves = planted_cycles.map(|cycles| {
                fake_processes(4, |rival, _, _| if rival == PLANTED_RIVAL { cycles } else { 10.0 })
            });
            scenario.timing = Some(Reading::Measured(halves.concat()));
            is_selfcheck_too_imprecise(&ScenarioSummary::of_kernels(&scenario, &fake_machine()))
        };
        assert!(!is_imprecise([10.5, 10.5]));
        assert!(!is_imprecise([13.0, 13.0]));
        assert!(is_imprecise([9.0, 12.0]));
    }

    #[test]
    fn each_wrong_answer_is_named() {
        assert_eq!(failed_questions([6.0, 6.03, 6.31, 25.2]), []);
        assert_eq!(failed_questions([6.0, 6.3, 6.3, 25.0]), [SelfCheckQuestion::Twin]);
        assert_eq!(failed_questions([6.0, 6.0, 6.0, 25.0]), [SelfCheckQuestion::Planted]);
        assert_eq!(failed_questions([6.0, 6.0, 6.6, 25.0]), [SelfCheckQuestion::Planted]);
        assert_eq!(failed_questions([6.0, 6.0, 6.3, 30.0]), [SelfCheckQuestion::Chain]);
    }
}
