//! Words what a sweep of `measure` shows: where along it one rival overtakes another, in time and in memory.
//!
//! A sentence on time names only steps that were measured, and whose rows in the table bear it out. Only a break-even
//! point in memory, which is exact, may lie between two steps.

use itertools::Itertools;
use vtable_stats::{count_with_noun, format_count, format_decimal, format_whole_or_figure, join_with_and};
use vtable_timing::data::SweepParameter;
use vtable_timing::judge::ScenarioSummary;

use crate::suite::judge::{StepFinding, SweepResults, memory_crossover};

const NO_BREAK_EVEN_IN_TIME: &str = "The sweep shows no break-even point in time";

impl SweepResults<'_> {
    /// Returns the break-even points of each rival against the reference, in time and in memory, and any caveats.
    pub fn break_even_sentences(&self) -> Vec<String> {
        let others = self.other_rivals();

        let mut sentences = Vec::new();
        for rival in &others {
            sentences.push(self.break_even_in_time(rival));
            sentences.extend(self.break_even_in_memory(rival));
        }
        if others.is_empty() {
            sentences.push(format!(
                "Only {} ran, so nothing is compared. A break-even point needs two in --mechanisms.",
                self.reference
            ));
        }
        sentences.extend(self.shared_core_caveat());
        sentences
    }

    /// Says who won the last step that was timed, if any was.
    pub fn last_winner_sentence(&self) -> Option<String> {
        let last_timed = self.steps.iter().rfind(|step| step.process_count > 0)?;
        Some(format!(
            "At {}, {}.",
            describe_value(self.parameter, last_timed.sweep_value()),
            last_timed.winner_clause()
        ))
    }

    fn break_even_in_time(&self, rival: &str) -> String {
        let findings = self.time_findings(rival);
        let Some(description) = self.describe_findings(rival, &findings) else {
            return format!(
                "{NO_BREAK_EVEN_IN_TIME}: no step shows whether {rival} or {} is faster.",
                self.reference
            );
        };

        let never_changes = findings.iter().flatten().all_equal();
        let title = if never_changes { NO_BREAK_EVEN_IN_TIME } else { "Break-even in time" };
        let mut text = format!("{title}: {description}");

        if let Some((value, comparison)) = self.last_lead(rival) {
            let lead = comparison.core.label(comparison.in_words());
            text += &format!(" At {}, it is {lead}.", describe_value(self.parameter, value));
        }
        if findings.contains(&None) {
            text += " The other steps give no verdict.";
        }
        text
    }

    /// Returns `None` if there is nothing to say about memory.
    fn break_even_in_memory(&self, rival: &str) -> Option<String> {
        let findings = self.memory_findings(rival);
        let is_ever = |finding| findings.contains(&Some(finding));

        // An exact point is given only if the table can bear it out. It can't if two sizes round to one figure.
        if let Some((crossover, smaller)) = memory_crossover(&self.steps, rival, self.reference)
            && !is_ever(StepFinding::NearlyAsLarge)
        {
            let point = describe_value(self.parameter, crossover);
            let larger = if smaller == rival { self.reference } else { rival };
            return Some(format!(
                "Break-even in memory: beyond {point}, {smaller} takes less than {larger}."
            ));
        }

        let title = if is_ever(StepFinding::Smaller) && is_ever(StepFinding::Larger) {
            "Break-even in memory"
        } else if self.varies_memory() {
            "The sweep shows no break-even point in memory"
        } else {
            return None;
        };
        Some(format!("{title}: {}", self.describe_findings(rival, &findings)?))
    }

    /// Gives each different finding a sentence that names the steps at which it holds. `findings` has an element for
    /// each step, which is `None` if that step decides nothing. Returns `None` if no step decides anything.
    fn describe_findings(&self, rival: &str, findings: &[Option<StepFinding>]) -> Option<String> {
        let mut sentences = Vec::new();
        for &finding in findings.iter().flatten().unique() {
            let subject = if sentences.is_empty() { rival } else { "It" };
            let steps = describe_steps(&self.steps, |index| findings[index] == Some(finding));
            sentences.push(format!("{subject} {} {} {steps}.", verb_phrase(finding), self.reference));
        }
        if sentences.is_empty() { None } else { Some(sentences.join(" ")) }
    }

    fn shared_core_caveat(&self) -> Option<String> {
        let shared_steps = self.steps.iter().filter(|step| step.core.is_shared());
        let values =
            shared_steps.map(|step| describe_value(self.parameter, step.sweep_value())).collect_vec();
        if values.is_empty() {
            return None;
        }
        Some(format!(
            "The core was shared at {}, so a result there counts only if the sharing couldn't have changed it.",
            join_with_and(values)
        ))
    }
}

/// Returns the words that go between the names of a rival and the reference.
fn verb_phrase(finding: StepFinding) -> &'static str {
    match finding {
        StepFinding::Faster => "is faster than",
        StepFinding::AsFast => "is as fast as",
        StepFinding::Slower => "is slower than",
        StepFinding::AddsLittle => "adds under 5% to",
        StepFinding::AddsMore => "adds 5% or more to",
        StepFinding::Smaller => "takes less than",
        StepFinding::AsLarge => "takes as much as",
        StepFinding::NearlyAsLarge => "takes about as much as",
        StepFinding::Larger => "takes more than",
    }
}

/// Words a value of `parameter` for a sentence, as in "4 types" or "one handle to 16 objects".
fn describe_value(parameter: SweepParameter, value: f64) -> String {
    let number =
        if value.fract() == 0.0 { format_count(value as u64) } else { format_whole_or_figure(value) };
    match parameter {
        SweepParameter::Objects => count_with_noun(number, "object"),
        SweepParameter::Handles if value < 1.0 => {
            format!("one handle to {} objects", format_whole_or_figure(value.recip()))
        }
        SweepParameter::Handles => count_with_noun(number, "handle") + " for each object",
        SweepParameter::Types => count_with_noun(number, "type"),
        SweepParameter::Work => count_with_noun(number, "step") + " of work",
    }
}

/// Names those of `steps` whose index `is_included`, as in "at 1 type and from 4 types on".
///
/// If the scenarios aren't all steps of one sweep, they are listed by name instead.
pub fn describe_steps(steps: &[&ScenarioSummary], is_included: impl Fn(usize) -> bool) -> String {
    let included = (0..steps.len()).filter(|&index| is_included(index)).collect_vec();

    let Some(parameter) = common_parameter(steps) else {
        return format!("in {}", join_with_and(included.iter().map(|&index| &steps[index].scenario.name)));
    };

    let value_at = |index: usize| describe_value(parameter, steps[index].sweep_value());
    let mut phrases = Vec::new();
    for stretch in included.chunk_by(|&index, &next| next == index + 1) {
        let first = stretch[0];
        let last = stretch[stretch.len() - 1];
        phrases.push(if first == last {
            format!("at {}", value_at(first))
        } else if stretch.len() == steps.len() {
            "at every step".into()
        } else if last == steps.len() - 1 {
            format!("from {} on", value_at(first))
        } else {
            format!("from {} to {}", value_at(first), value_at(last))
        });
    }
    join_with_and(phrases)
}

/// Returns the parameter that `steps` vary, if they all belong to one sweep.
fn common_parameter(steps: &[&ScenarioSummary]) -> Option<SweepParameter> {
    if !steps.iter().map(|step| step.scenario.series()).all_equal() {
        return None;
    }
    Some(steps.first()?.scenario.sweep.as_ref()?.parameter)
}

/// Returns the title of the column or the axis that holds the values of `parameter`.
pub fn parameter_title(parameter: SweepParameter) -> &'static str {
    match parameter {
        SweepParameter::Objects => "objects",
        SweepParameter::Handles => "handles for each object",
        SweepParameter::Types => "types",
        SweepParameter::Work => "steps of work",
    }
}

/// Formats a step's value for a table or an axis, as in "1/16" or "65,536".
pub fn step_label(value: f64) -> String {
    if value.fract() == 0.0 {
        format_count(value as u64)
    } else if value < 1.0 {
        format!("1/{}", format_decimal(value.recip()))
    } else {
        format_decimal(value)
    }
}
