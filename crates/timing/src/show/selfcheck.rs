//! Words the result of the self-check, in which the timer is tried on code whose speed is known.
//!
//! A timed run gets one sentence, and the reasons if the check failed. The `selfcheck` command gets a table: of the
//! answers if it made one trial, and of how often each outcome happened if it made several.

use std::fmt;
use std::time::Duration;

use itertools::Itertools;
use vtable_report::Table;
use vtable_stats::{Interval, join_with_and};

use crate::data::{CHAIN_CYCLES, PLANTED_PERCENT};
use crate::judge::{
    CoreState, PLANTED_RATIO, SelfCheck, SelfCheckAnswer, SelfCheckFailure, SelfCheckQuestion,
    shows_a_difference, shows_a_slowdown,
};

fn describe_question(question: SelfCheckQuestion) -> String {
    match question {
        SelfCheckQuestion::Twin => "the time ratio of two identical loops".into(),
        SelfCheckQuestion::Planted => format!("the time ratio for {PLANTED_PERCENT}% more work"),
        SelfCheckQuestion::Chain => "the cycle count of a dependency chain".into(),
        SelfCheckQuestion::UncachedTwin => "the time ratio of two identical loops out of cache".into(),
    }
}

/// Writes a clause that lists the wrong answers, and completes "since ...".
impl fmt::Display for SelfCheckFailure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // If a whole scenario is missing, all its answers are missing for one reason, which is given once.
        let distinct =
            self.wrong_answers.iter().dedup_by(|a, b| a.measured.is_err() && a.measured == b.measured);
        write!(f, "the timer failed its self-check: {}", join_with_and(distinct.map(describe_wrong_answer)))
    }
}

fn describe_wrong_answer(answer: &SelfCheckAnswer) -> String {
    match &answer.measured {
        Ok(measured) => format!(
            "{} should be {}, and was timed as {}",
            describe_question(answer.question),
            answer.question.true_answer(),
            answer.core.label(measured)
        ),
        Err(reason) => format!("one of its tests has no result ({reason})"),
    }
}

/// Returns one sentence with the result and the answers. Missing answers are left out, since a warning reports them.
pub(super) fn sentence(check: &SelfCheck) -> String {
    // If all the answers met the core in one state, its label is given once, at the end.
    let is_one_state = check.answers().all(|answer| answer.core == check.twin.core);

    // The twin out of cache is worded to follow the twin in cache.
    let in_order =
        [Some(&check.twin), check.uncached_twin.as_ref(), Some(&check.planted), Some(&check.chain)];
    let mut clauses = Vec::new();
    for answer in in_order.into_iter().flatten() {
        let Ok(measured) = answer.measured else { continue };
        let clause = describe_measurement(answer.question, measured);
        clauses.push(if is_one_state { clause } else { answer.core.label(clause) });
    }

    let result = format!("The timer {} its self-check", passed_or_failed(check.passed()));
    if clauses.is_empty() {
        format!("{result}.")
    } else if is_one_state {
        format!("{result}: {}.", check.twin.core.label(join_with_and(clauses)))
    } else {
        format!("{result}: {}.", join_with_and(clauses))
    }
}

fn describe_measurement(question: SelfCheckQuestion, Interval { value, .. }: Interval) -> String {
    match question {
        SelfCheckQuestion::Twin => {
            format!("an identical copy of a loop took {value:.3} times as long as the loop")
        }
        SelfCheckQuestion::UncachedTwin => format!("{value:.2} times out of cache"),
        SelfCheckQuestion::Planted => {
            format!("{PLANTED_PERCENT}% more work took {:.1}% longer", (value - 1.0) * 100.0)
        }
        SelfCheckQuestion::Chain => format!("{CHAIN_CYCLES} cycles were timed as {value:.1}"),
    }
}

fn passed_or_failed(has_passed: bool) -> &'static str {
    if has_passed { "passed" } else { "failed" }
}

/// Returns the `selfcheck` command's output for one trial: a table of its answers, and what they mean.
pub fn report_one_trial(check: &SelfCheck) -> String {
    let mut table = Table::new(["test", "true value", "measured (95% interval)", ""]);
    for answer in check.answers() {
        let measured = match &answer.measured {
            Ok(measured) => answer.core.label(measured),
            Err(reason) => reason.to_string(),
        };
        table.add_row([
            describe_question(answer.question),
            answer.question.true_answer().to_string(),
            measured,
            passed_or_failed(answer.passed()).into(),
        ]);
    }

    let conclusion = if check.passed() {
        "The timer passed: on this machine, it detects a difference of 5%, and finds none between identical loops."
    } else {
        "The timer failed, and a run would withhold the verdicts that rest on it. Try a quieter machine."
    };
    format!("{}\n\n{conclusion}", vtable_report::render_table(&table))
}

/// Returns the `selfcheck` command's output for several trials: a table of how many had each outcome. `elapsed` is
/// the time of all the trials together.
pub fn report_many_trials(trials: &[SelfCheck], elapsed: Duration) -> String {
    let mut table = Table::new(["outcome".into(), format!("of {} trials", trials.len())]);
    let mut add_outcome = |title: &str, happened: fn(&SelfCheck) -> bool| {
        let trials_with_outcome = trials.iter().filter(|check| happened(check)).count();
        table.add_row([title.into(), trials_with_outcome.to_string()]);
    };

    add_outcome("identical loops were wrongly found to differ", |check| {
        check.twin.satisfies(shows_a_difference)
    });
    add_outcome("identical loops were wrongly found to differ, out of cache", |check| {
        check.uncached_twin.as_ref().is_some_and(|twin| twin.satisfies(shows_a_difference))
    });
    add_outcome(&format!("{PLANTED_PERCENT}% more work was found to be slower"), |check| {
        check.planted.satisfies(shows_a_slowdown)
    });
    add_outcome("that slowdown was measured to within one percentage point", |check| {
        check.planted.satisfies(|ratio| (ratio.value - PLANTED_RATIO).abs() <= 0.01)
    });
    add_outcome("a dependency chain's cycles were measured to within 2%", |check| {
        check.chain.satisfies(|cycles| (cycles.value / CHAIN_CYCLES - 1.0).abs() <= 0.02)
    });
    add_outcome("no other thread shared the core", |check| {
        check.answers().all(|answer| answer.core == CoreState::Free)
    });
    add_outcome("the whole check passed", SelfCheck::passed);

    let seconds_per_trial = elapsed.as_secs_f64() / trials.len() as f64;
    format!("{}\n\nA trial took {seconds_per_trial:.2} s.", vtable_report::render_table(&table))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::SELFCHECK_RIVALS;
    use crate::judge::ScenarioSummary;
    use crate::testing::{fake_machine, timed_scenario};

    /// Returns the output for a trial whose ratios are right, and whose chain was timed as this many cycles.
    fn output_with_chain(chain_cycles: f64) -> String {
        let scenario =
            timed_scenario("selfcheck", SELFCHECK_RIVALS.into_iter().zip([6.0, 6.0, 6.3, chain_cycles]));
        report_one_trial(&SelfCheck::from_summaries(
            Some(ScenarioSummary::of_kernels(&scenario, &fake_machine())),
            None,
        ))
    }

    #[test]
    fn the_timer_passes_only_if_every_question_does() {
        let all_right = output_with_chain(25.0);
        assert_eq!(all_right.matches(" passed\n").count(), 3);
        assert!(all_right.contains("The timer passed"));

        let one_wrong = output_with_chain(30.0);
        assert_eq!(one_wrong.matches(" passed\n").count(), 2);
        assert!(!one_wrong.contains("The timer passed"));
    }
}
