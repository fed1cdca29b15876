//! The rules for deciding a claim about a ratio of times.
//!
//! Such a claim gives a range for the ratio, such as `0.0..=1.1` for "costs under 10%". It isn't enough to test the
//! measured confidence interval against that range, for three reasons:
//!
//! - The timer may have failed its self-check. Then no ratio can be trusted.
//! - The core's SMT sibling may have been busy, which can move a ratio by a third.
//! - A loop's address, its *placement*, can change its speed by more than dispatch does.
//!
//! A [`Comparison`] allows for the first two in its `bounds`, which are its interval widened as far as those conditions
//! require. So every verdict rests on the bounds. For the third, each loop's best placement decides. Wherever one of
//! the three makes a difference, the evidence says so.

use std::ops::RangeInclusive;

use vtable_stats::{Verdict, capitalise};
use vtable_timing::judge::{Comparison, ScenarioSummary};
use vtable_timing::show::{WITHHELD_BY_SHARING, describe_relation, describe_time_ratio};

use super::outcome::{Decision, Outcome, verdict_for};
use crate::suite::data::ScenarioName;
use crate::suite::judge::Evidence;

/// The ratios at which two times are within 5% of each other.
pub const WITHIN_5_PERCENT: RangeInclusive<f64> = 0.95..=1.05;
/// The ratios at which the first time is at most 10% more than the second.
pub const UNDER_10_PERCENT_MORE: RangeInclusive<f64> = 0.0..=1.1;

/// Decides a claim that, in one scenario, the first rival's time divided by the second's lies in the range `claimed`.
pub fn time_ratio(
    evidence: &Evidence,
    scenario: ScenarioName,
    [rival, baseline]: [&str; 2],
    claimed: RangeInclusive<f64>,
) -> Decision {
    let summary = evidence.scenario(scenario)?;
    let [best, typical] = summary.compare_best_and_typical(rival, baseline)?;

    let sentence = format!("In {scenario}, {}", describe_time_ratio([rival, baseline], best));
    let outcome = judge_ratio(summary, [best, typical], &claimed, sentence);

    let correction = speed_in_words([&sentence_opening_for(rival), describe_rival(baseline)], best);
    Ok(outcome.with_correction(&correction))
}

/// Judges a ratio that has already been computed, at the best placement and at the typical one.
///
/// `sentence` gives the ratio at the best placement. A note follows it if a reader who compared that ratio with the
/// claim could be misled.
pub fn judge_ratio(
    summary: &ScenarioSummary,
    [best, typical]: [Comparison; 2],
    claimed: &RangeInclusive<f64>,
    sentence: String,
) -> Outcome {
    let verdict = verdict_for(best.bounds, claimed);
    let outcome = Outcome::new(verdict, sentence);

    if let Some(failed_self_check) = &summary.selfcheck_failure {
        return outcome.note(capitalise(&failed_self_check.to_string()));
    }

    let verdict_as_measured = verdict_for(best.ratio, claimed);
    if verdict_as_measured != verdict {
        return outcome.note(format!("That is inconclusive, since {WITHHELD_BY_SHARING}"));
    }

    let typical_verdict = verdict_for(typical.bounds, claimed);
    if typical_verdict == verdict {
        return outcome;
    }
    let effect = match typical_verdict {
        Verdict::Holds => "would make the claim hold",
        Verdict::Refuted => "would refute the claim",
        Verdict::Inconclusive | Verdict::Unmeasured => "wouldn't decide the claim",
    };
    outcome.note(format!("That is at the best placement. At the typical one it is {typical}, which {effect}"))
}

/// Returns a sentence that gives a ratio of times for information only, or `None` if the run doesn't have that ratio.
///
/// The sentence starts with `introduction`.
pub fn ratio_note(
    evidence: &Evidence,
    introduction: &str,
    scenario: ScenarioName,
    [rival, baseline]: [&str; 2],
) -> Option<String> {
    let comparison = evidence.scenario(scenario).ok()?.compare(rival, baseline).ok()?;
    Some(format!("{introduction}, {}", describe_time_ratio([rival, baseline], comparison)))
}

/// Words a ratio for a correction, as in "X is 20% slower than Y".
pub fn speed_in_words([subject, baseline]: [&str; 2], comparison: Comparison) -> String {
    comparison.core.label(format!("{subject} is {} {baseline}", describe_relation(comparison)))
}

/// Returns the words for a rival in a correction. They are its name, unless that would be unclear out of context.
fn describe_rival(rival: &str) -> &str {
    description_of_probe(rival).unwrap_or(rival)
}

/// Returns the words for a rival at the start of a correction.
///
/// A description or a plain word, such as `friend`, takes a capital. An identifier, such as `c-fat`, keeps its case.
fn sentence_opening_for(rival: &str) -> String {
    let is_identifier = rival.contains(['-', ':', '_']);
    match description_of_probe(rival) {
        Some(description) => capitalise(description),
        None if is_identifier => rival.into(),
        None => capitalise(rival),
    }
}

fn description_of_probe(rival: &str) -> Option<&'static str> {
    match rival {
        "virtual" | "virtual-call" => Some("a virtual call"),
        "member" | "member-invariant" => Some("a member call"),
        "inline-invariant" => Some("the inlined call"),
        "second-base" => Some("a call through a second base"),
        "virtual-base" => Some("a call through a virtual base"),
        "any-hit" => Some("an Any that matches"),
        "any-miss" => Some("an Any that doesn't match"),
        _ => None,
    }
}
