//! The answers that open the main job's report, to the three questions that readers come with: what a dynamic call
//! costs, where the vtable pointer should live, and when to do without dynamic dispatch.
//!
//! Each answer has its conditions beside its figure, so that it stays true when it is quoted. A figure covers both the
//! best placement and the typical one, so an answer needs to mention neither.

use itertools::{Itertools, iproduct};
use vtable_report::{Document, Table, TableCell, address, markdown_list, render_table, wrap};
use vtable_stats::{
    capitalise, count_with_noun, format_bytes, format_count, format_figure, format_whole_or_figure,
};
use vtable_timing::data::{C_DIRECT, C_EMBEDDED, C_FAT, MAIN_MECHANISMS, Method, RUST_DYN};
use vtable_timing::judge::{Comparison, ScenarioSummary, margin_of};
use vtable_timing::show::{describe_relation, widest_gap};

use super::advice;
use super::linked_sentence::LinkedSentence;
use crate::suite::claims::Chart;
use crate::suite::data::ScenarioName;
use crate::suite::judge::{Evidence, LayoutWinner, layout_comparisons, memory_crossover, overall_winner};

pub const COST_QUESTION: &str = "What does a virtual or dyn call cost?";
pub const LAYOUT_QUESTION: &str =
    "Keep the vtable pointer in the object (C++), or in the caller's handle (Rust)?";
pub const ALTERNATIVES_QUESTION: &str = "When should I use neither?";

pub struct OpeningAnswer {
    pub question: &'static str,
    sentences: Vec<LinkedSentence>,
    /// Examples, for an answer that depends on the case.
    examples: Option<Table>,
    /// The conditions that all its figures share.
    conditions: Option<String>,
}

/// Answers each question for which the run has figures that can be trusted.
pub fn opening_answers(evidence: &Evidence) -> Vec<OpeningAnswer> {
    let mut answers = vec![answer_cost(evidence), answer_layout(evidence), answer_alternatives(evidence)];
    answers.retain(|answer| !answer.sentences.is_empty() || answer.examples.is_some());
    answers
}

impl OpeningAnswer {
    /// Returns the question and its answer as one paragraph, in which each row of the table is a sentence.
    pub fn as_paragraph(&self) -> String {
        let mut parts = vec![self.question.to_string()];
        parts.extend(self.sentences.iter().map(LinkedSentence::plain_text));
        if let Some(examples) = &self.examples {
            for row in &examples.rows {
                parts.push(row.iter().map(|cell| &cell.text).join(": ") + ".");
            }
        }
        parts.extend(self.conditions.clone());
        parts.join(" ")
    }

    pub fn for_terminal(&self) -> String {
        let mut lines = vec![self.question.to_string()];
        for sentence in &self.sentences {
            lines.push(wrap("- ", &sentence.plain_text()));
        }
        if let Some(examples) = &self.examples {
            lines.push(render_table(examples));
        }
        if let Some(conditions) = &self.conditions {
            lines.push(wrap("  ", conditions));
        }
        lines.join("\n")
    }

    pub fn write(&self, out: &mut Document) {
        out.heading(self.question);
        out.raw_markdown(markdown_list(self.sentences.iter().map(LinkedSentence::markdown)));
        if let Some(examples) = &self.examples {
            out.table(examples);
        }
        if let Some(conditions) = &self.conditions {
            out.group("conditions", |out| out.paragraph(conditions));
        }
    }
}

/// Makes `text` a link to the scenario that it comes from, and labels it if that scenario's core was shared.
fn link_to_scenario(summary: &ScenarioSummary, text: String) -> TableCell {
    TableCell { text: summary.core.label(text), link: Some(address::scenario(&summary.scenario.name)) }
}

fn link_to_chart(chart: Chart, text: String) -> TableCell {
    TableCell { text, link: Some(address::plot(&chart.to_string())) }
}

// What does a dynamic call cost?

fn answer_cost(evidence: &Evidence) -> OpeningAnswer {
    // These two scenarios are the same loop, with its instructions in two orders.
    let mut loop_orders = [ScenarioName::Cached(Method::Log), ScenarioName::CachedEarly]
        .into_iter()
        .filter_map(|case| evidence.trusted_scenario(case))
        .collect_vec();
    // No figure may mix a free core with a shared one.
    if loop_orders.iter().any(|summary| !summary.core.is_shared()) {
        loop_orders.retain(|summary| !summary.core.is_shared());
    }

    let sentences = [cost_with_one_type(&loop_orders), cost_with_three_types(evidence)];
    let on_loop_orders = match loop_orders.len() {
        2 => " The first covers two orders of the loop's instructions.",
        1 => " The first is for one order of the loop's instructions, and another may be slower.",
        _ => "",
    };
    OpeningAnswer {
        question: COST_QUESTION,
        sentences: sentences.into_iter().flatten().collect(),
        examples: None,
        conditions: Some(format!("For a tiny method in a tight loop, in C, C++ and Rust.{on_loop_orders}")),
    }
}

fn cost_with_one_type(loop_orders: &[&ScenarioSummary]) -> Option<LinkedSentence> {
    let against_direct_call = iproduct!(loop_orders, MAIN_MECHANISMS)
        .filter_map(|(summary, mechanism)| summary.compare_at_any_placement(mechanism, C_DIRECT))
        .reduce(Comparison::spanning)?;
    Some(LinkedSentence {
        before: "With objects of one type, in cache:".into(),
        figure: range_of_times(loop_orders)?,
        after: format!(", which is {} a direct call", describe_relation(against_direct_call)),
    })
}

fn cost_with_three_types(evidence: &Evidence) -> Option<LinkedSentence> {
    Some(LinkedSentence {
        before: "With three types in random order, in cache:".into(),
        figure: range_of_times(&[evidence.trusted_scenario(ScenarioName::ThreeTypes)?])?,
        after: String::new(),
    })
}

/// Words the range of the four main mechanisms' times in `summaries`, at the best and the typical placement, as in
/// "5.11 to 6.10 cycles (1.7 to 2.0 ns)".
fn range_of_times(summaries: &[&ScenarioSummary]) -> Option<TableCell> {
    let mut all_cycles = Vec::new();
    let mut all_nanos = Vec::new();
    for (summary, mechanism) in iproduct!(summaries, MAIN_MECHANISMS) {
        let Ok(timing) = summary.timing(mechanism) else { continue };
        for cycles in [timing.cycles.value, timing.typical_cycles.value] {
            all_cycles.push(cycles);
            // Only the best placement has a time in nanoseconds, so it gives the length of a cycle.
            all_nanos.push(cycles * timing.nanos.value / timing.cycles.value);
        }
    }

    let cycles = format_range(all_cycles, format_figure)?;
    let nanos = format_range(all_nanos, |nanos| format!("{nanos:.1}"))?;
    Some(link_to_scenario(summaries.first()?, format!("{cycles} cycles ({nanos} ns)")))
}

/// Returns "LEAST to MOST", or one figure if both round to the same. Returns `None` if there are no values.
fn format_range(values: Vec<f64>, format_value: fn(f64) -> String) -> Option<String> {
    let (least, most) = values.into_iter().minmax().into_option()?;
    Some([least, most].map(format_value).iter().dedup().join(" to "))
}

// Should the vtable pointer be in the object, or in the handle?

/// The scenarios that the table of examples always has, if they were timed.
const LAYOUT_EXAMPLES: [ScenarioName; 5] = [
    ScenarioName::Cached(Method::Log),
    ScenarioName::SpacedMixed,
    ScenarioName::Uncached(Method::Name),
    ScenarioName::Uncached(Method::Log),
    ScenarioName::ManyHandles,
];

/// A row of the table of examples.
struct LayoutExample<'a> {
    description: String,
    summary: &'a ScenarioSummary<'a>,
    /// The time of `c-embedded` divided by that of `c-fat`.
    comparison: Comparison,
}

fn answer_layout(evidence: &Evidence) -> OpeningAnswer {
    let all_cases = layout_comparisons(evidence);

    // The examples must not hide that a layout wins somewhere. If none shows it, one case that it wins is added.
    let mut examples =
        LAYOUT_EXAMPLES.into_iter().filter_map(|case| layout_example(evidence, case)).collect_vec();
    for layout in [LayoutWinner::Fat, LayoutWinner::Embedded] {
        if examples.iter().any(|example| LayoutWinner::of(example.comparison) == layout) {
            continue;
        }
        let first_win = all_cases.iter().find(|&&(_, comparison)| LayoutWinner::of(comparison) == layout);
        if let Some(&(summary, comparison)) = first_win {
            examples.push(LayoutExample {
                description: capitalise(&summary.scenario.describe_setting()),
                summary,
                comparison,
            });
        }
    }

    let mut table = Table::new(["Objects", "Which is faster?"]);
    for LayoutExample { description, summary, comparison } in examples {
        table.add_row([description.into(), link_to_scenario(summary, describe_winner(comparison))]);
    }

    let comparisons = all_cases.iter().map(|&(_, comparison)| comparison).collect_vec();
    let sentences = [layout_for_speed(&comparisons), layout_for_memory(evidence)];
    OpeningAnswer {
        question: LAYOUT_QUESTION,
        sentences: sentences.into_iter().flatten().collect(),
        examples: (!table.rows.is_empty()).then_some(table),
        conditions: None,
    }
}

fn layout_example<'a>(evidence: &'a Evidence, case: ScenarioName) -> Option<LayoutExample<'a>> {
    let summary = evidence.trusted_scenario(case)?;
    let workload = summary.scenario.workload?;
    let description = match case {
        ScenarioName::Cached(_) => "One type, in cache".into(),
        ScenarioName::SpacedMixed => format!("{} types in random order, in cache", workload.types),
        ScenarioName::Uncached(method) => {
            let access = if method == Method::Name { "never reads" } else { "updates" };
            format!(
                "{} of one type, shuffled, that the method {access}",
                format_bytes(workload.working_set()?)
            )
        }
        _ => format!(
            "{} of one type, with {} handles",
            format_count(workload.objects),
            format_count(workload.handles())
        ),
    };
    Some(LayoutExample {
        description,
        summary,
        comparison: summary.compare_at_any_placement(C_EMBEDDED, C_FAT)?,
    })
}

/// Says where the vtable pointer is in the faster layout. `comparison` is embedded ÷ fat.
fn describe_winner(comparison: Comparison) -> String {
    match LayoutWinner::of(comparison) {
        LayoutWinner::Fat => format!("handle, by {}", margin_of(comparison.ratio)),
        LayoutWinner::Embedded => format!("object, by {}", margin_of(comparison.ratio)),
        LayoutWinner::Tie => format!("neither, within {}", widest_gap([comparison.ratio])),
        LayoutWinner::Unclear => format!("unclear, within {}", widest_gap([comparison.ratio])),
    }
}

/// Sums up `comparisons`, which are embedded ÷ fat in every case that timed both.
fn layout_for_speed(comparisons: &[Comparison]) -> Option<LinkedSentence> {
    let choice = match overall_winner(comparisons)? {
        LayoutWinner::Fat => "in the handle",
        LayoutWinner::Embedded => "in the object",
        LayoutWinner::Unclear => "it depends",
        LayoutWinner::Tie => "neither wins by over 10%",
    };
    let wins_of =
        |layout| comparisons.iter().filter(|&&comparison| LayoutWinner::of(comparison) == layout).count();
    let score = format!(
        "the handle wins {} of {}, and the object {}",
        wins_of(LayoutWinner::Fat),
        count_with_noun(comparisons.len(), "case"),
        wins_of(LayoutWinner::Embedded)
    );
    Some(LinkedSentence {
        before: format!("For speed, {choice}. With tiny methods in C,"),
        figure: link_to_chart(Chart::Map, score),
        after: String::new(),
    })
}

/// Says which layout takes less memory on each side of the number of handles at which they take the same.
fn layout_for_memory(evidence: &Evidence) -> Option<LinkedSentence> {
    let (handles_per_object, smaller_with_many) =
        memory_crossover(&evidence.series(ScenarioName::MemoryPacked), C_EMBEDDED, C_FAT)?;

    let fat_wins_with_many = smaller_with_many == C_FAT;
    let place_with_few = if fat_wins_with_many { "object" } else { "handle" };
    let place_with_many = if fat_wins_with_many { "handle" } else { "object" };
    let (few_handles, many_handles) = if handles_per_object == 1.0 {
        ("objects outnumber handles".to_string(), "handles do")
    } else {
        (format!("each has under {} handles", format_whole_or_figure(handles_per_object)), "it has more")
    };
    Some(LinkedSentence {
        before: format!("For memory, with objects in an array: in the {place_with_few} if"),
        figure: link_to_chart(Chart::Memory, few_handles),
        after: format!(", and in the {place_with_many} if {many_handles}"),
    })
}

// When should neither be used?

fn answer_alternatives(evidence: &Evidence) -> OpeningAnswer {
    let mut sentences = advice::headlines(evidence);
    // Without the studies, as in a quick run, the Logger's own alternatives have to do.
    if sentences.is_empty() {
        sentences.extend(logger_alternative(evidence, "rust-generic", "a Vec for each type"));
        sentences.extend(logger_alternative(evidence, "rust-enum", "an enum"));
    }
    OpeningAnswer {
        question: ALTERNATIVES_QUESTION,
        sentences,
        examples: None,
        conditions: Some("The methods are tiny, so dispatch is as large a part as it can be.".into()),
    }
}

/// Compares `mechanism`, which the sentence calls `description`, with Rust's `dyn`.
fn logger_alternative(evidence: &Evidence, mechanism: &str, description: &str) -> Option<LinkedSentence> {
    let summary = evidence.trusted_scenario(ScenarioName::ThreeTypes)?;
    let against_dyn = summary.compare_at_any_placement(mechanism, RUST_DYN)?;
    Some(LinkedSentence {
        before: format!("With three known types of one size in random order, {description} is"),
        figure: link_to_scenario(summary, describe_relation(against_dyn)),
        after: " dyn".into(),
    })
}
