//! The paragraph that sums up a comparison.

use vtable_stats::{capitalise, count_with_noun, format_count, format_estimate, join_with_and};

use super::{RUN_NAMES, SideBySide};
use crate::judge::{AmountChange, CountChange, RunChanges};

/// The weighed totals that the conclusion mentions. Each is the name of a measure, and then the noun for it.
const HEADLINE_MEASURES: [(&str, &str); 4] =
    [("vtables", "vtables"), ("vtable-bytes", "their bytes"), ("objects", "objects"), ("handles", "handles")];

impl SideBySide<'_> {
    pub(super) fn conclusion(&self) -> String {
        if let Some(cpu_ms) = self.changes.cpu_ms {
            return conclusion_on_cpu_time(cpu_ms);
        }
        if !self.changes.counts.is_empty() {
            return conclusion_on_counts(&self.changes.counts);
        }
        if !self.changes.amounts.is_empty() {
            return conclusion_on_amounts(&self.changes.amounts);
        }

        let mut sentences = sentences_on_ratios(&self.changes);
        if let Some(note) = self.note {
            sentences.push(note.into());
        }
        sentences.join(" ")
    }
}

fn conclusion_on_cpu_time(cpu_ms: [f64; 2]) -> String {
    let [first, second] = cpu_ms.map(format_estimate);
    format!(
        "The first run took {first} ms of CPU time, and the second {second} ms. One run of each can't show which is \
         faster. Nor can less time at a call site, since its work may only have moved. To find out, use \
         `vtable-bench race`."
    )
}

fn conclusion_on_amounts(amounts: &[AmountChange]) -> String {
    let mut clauses = Vec::new();
    for total in amounts.iter().filter(|amount| amount.is_total()) {
        let Some((_, noun)) = HEADLINE_MEASURES.iter().find(|(measure, _)| *measure == total.measure) else {
            continue;
        };
        clauses.push(change_in_words(noun, total.values));
    }
    format!("From the first run to the second, {}.", join_with_and(clauses))
}

/// Gives the first total, which is that of the dynamic calls, and then a sentence for each other one that changed.
fn conclusion_on_counts(counts: &[CountChange]) -> String {
    let mut sentences = Vec::new();
    for total in counts.iter().filter(|count| count.is_total()) {
        let change = change_in_words(&total.name, total.values);
        if sentences.is_empty() {
            sentences.push(format!("From the first run to the second, {change}."));
        } else if total.values[0] != total.values[1] {
            sentences.push(format!("{}.", capitalise(&change)));
        }
    }
    sentences.push("Counts can't show which is faster. To find out, use `vtable-bench race`.".into());
    sentences.join(" ")
}

fn change_in_words(noun: &str, [first, second]: [u64; 2]) -> String {
    if first == second {
        return format!("{noun} stayed at {}", format_count(first));
    }
    let verb = if second > first { "grew" } else { "fell" };
    format!("{noun} {verb} from {} to {}", format_count(first), format_count(second))
}

/// Says how many ratios moved, and how many couldn't be judged.
fn sentences_on_ratios(changes: &RunChanges) -> Vec<String> {
    let ratios = &changes.ratios;
    if ratios.is_empty() {
        return vec!["The runs have no ratio of times in common, so no speeds are compared.".into()];
    }
    let judged_count = ratios.iter().filter(|ratio| ratio.moved.is_some()).count();
    let moved_count = ratios.iter().filter(|ratio| ratio.moved == Some(true)).count();
    let unjudged_count = ratios.len() - judged_count;

    let mut sentences = Vec::new();
    if judged_count > 0 {
        let judged = count_with_noun(judged_count, "ratio");
        sentences.push(format!(
            "Of {judged}, {moved_count} moved. A ratio has moved if it changed by over 5%, and by more than the \
             confidence intervals or a shared core can explain."
        ));
    }
    if unjudged_count > 0 {
        let mut failed_runs = Vec::new();
        for (run_name, has_failed) in RUN_NAMES.iter().zip(changes.has_failed_selfcheck) {
            if has_failed {
                failed_runs.push(format!("the {run_name}"));
            }
        }
        let unjudged = count_with_noun(unjudged_count, if judged_count > 0 { "more ratio" } else { "ratio" });
        sentences.push(format!(
            "{unjudged} can't be judged, since the timer failed its self-check in {} run.",
            join_with_and(failed_runs)
        ));
    }
    sentences
}
