//! The self-check as text.

use std::fmt;
use std::time::Duration;

use itertools::Itertools;

use crate::data::{CHAIN_CYCLES, PLANTED_PERCENT};
use crate::judge::{
    Answer, CoreState, Doubt, Lack, PLANTED_RATIO, Question, SelfCheck, finds_slower, tells_apart,
};
use vtable_report::Table;
use vtable_stats::{Interval, listed};

fn asked(question: Question) -> String {
    match question {
        Question::Twin => "a loop's twin ÷ the loop".into(),
        Question::Planted => format!("{PLANTED_PERCENT}% more work ÷ the loop"),
        Question::Chain => "cycles in a known chain".into(),
        Question::UncachedTwin => "the twin ÷ the loop, out of cache".into(),
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let fault = |Answer { question, measured, core }: &Answer| match measured {
            Ok(measured) => {
                let (asked, truth) = (asked(*question), question.truth());
                format!("{asked} should be {truth}, and was timed as {}", core.label(measured))
            }
            Err(lack) => format!("a part can't be read ({lack})"),
        };
        let wrong = self.0.iter().dedup_by(|a, b| a.measured.is_err() && a.measured == b.measured);
        write!(f, "the timer failed its self-check: {}", listed(wrong.map(fault)))
    }
}

/// The warnings say what can't be read.
pub fn line(check: &SelfCheck) -> String {
    let is_one_state = check.answers().all(|answer| answer.core == check.twin.core);
    let timed = |answer: &Answer, say: &dyn Fn(Interval) -> String| {
        let said = say(*answer.measured.as_ref().ok()?);
        Some(if is_one_state { said } else { answer.core.label(said) })
    };
    let answers = [
        timed(&check.twin, &|ratio| {
            format!("a loop's identical twin took {:.3} times as long as the loop", ratio.value)
        }),
        check
            .uncached_twin
            .as_ref()
            .and_then(|twin| timed(twin, &|ratio| format!("{:.2} times out of cache", ratio.value))),
        timed(&check.planted, &|ratio| {
            format!("{PLANTED_PERCENT}% more work took {:.1}% longer", (ratio.value - 1.0) * 100.0)
        }),
        timed(&check.chain, &|cycles| format!("{CHAIN_CYCLES} cycles were timed as {:.1}", cycles.value)),
    ];
    let result = format!("The timer {} its self-check", if check.passed() { "passed" } else { "failed" });
    match listed(answers.into_iter().flatten()) {
        answers if answers.is_empty() => format!("{result}."),
        answers if is_one_state => format!("{result}: {}.", check.twin.core.label(answers)),
        answers => format!("{result}: {answers}."),
    }
}

pub fn one(check: &SelfCheck) -> String {
    let mut table = Table::new(["question", "truth", "measured (95%)", ""]);
    for answer in check.answers() {
        let measured = answer.measured.as_ref().map_or_else(Lack::to_string, |each| answer.core.label(each));
        let result = if answer.passed() { "passed" } else { "failed" };
        table.row([asked(answer.question), answer.question.truth().to_string(), measured, result.into()]);
    }
    let ending = match check.passed() {
        true => "The timer passed: on this machine, it finds a difference of 5% and invents none.",
        false => {
            "The timer failed, and a run would withhold the verdicts that rest on it. Try a quieter machine."
        }
    };
    format!("{}\n\n{ending}", vtable_report::table(&table))
}

pub fn many(checks: &[SelfCheck], elapsed: Duration) -> String {
    type Outcome = fn(&SelfCheck) -> bool;
    let outcomes: [(&str, Outcome); 7] = [
        ("twins called faster or slower", |check| check.twin.is(tells_apart)),
        ("the same, out of cache", |check| check.uncached_twin.iter().any(|twin| twin.is(tells_apart))),
        ("the planted difference found", |check| check.planted.is(finds_slower)),
        ("its size estimated within one point", |check| {
            check.planted.is(|ratio| (ratio.value - PLANTED_RATIO).abs() <= 0.01)
        }),
        ("the chain's cycles within 2%", |check| {
            check.chain.is(|cycles| (cycles.value / CHAIN_CYCLES - 1.0).abs() <= 0.02)
        }),
        ("every answer timed with the core to itself", |check| {
            check.answers().all(|answer| answer.core == CoreState::Own)
        }),
        ("the whole check passed", SelfCheck::passed),
    ];
    let mut table = Table::new(["outcome".into(), format!("of {} trials", checks.len())]);
    for (title, happened) in outcomes {
        table.row([title.into(), checks.iter().filter(|check| happened(check)).count().to_string()]);
    }
    format!(
        "{}\n\nA trial took {:.2} s.",
        vtable_report::table(&table),
        elapsed.as_secs_f64() / checks.len() as f64
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::KNOWN_ANSWERS;
    use crate::judge::Summary;
    use crate::testing::{machine, timed};

    #[test]
    fn the_timer_passes_only_if_every_question_does() {
        let said = |chain| {
            let scenario = timed("selfcheck", KNOWN_ANSWERS.into_iter().zip([6.0, 6.0, 6.3, chain]));
            let said = one(&SelfCheck::of(Some(Summary::of(&scenario, &machine())), None));
            (said.matches(" passed\n").count(), said.contains("The timer passed"))
        };
        assert_eq!([25.0, 30.0].map(said), [(3, true), (2, false)]);
    }
}
