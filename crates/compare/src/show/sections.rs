//! The sections of a comparison, which the terminal's text and the page have in common.
//!
//! They say in turn how the machines and builds differ, how the runs' settings differ, how the figures compare, and
//! which verdicts changed. The figures are CPU times or counts for two profiles, amounts for two weighings, and
//! otherwise ratios.

use itertools::Itertools;
use vtable_core::shorten_symbol;
use vtable_report::Table;
use vtable_stats::{Interval, count_with_noun, format_count, format_estimate};

use super::facts::{FactDifference, fact_differences};
use super::{RUN_NAMES, SideBySide, movement_label};
use crate::judge::{AmountChange, CountChange, FlagChange, RunChanges};

const MAX_PARTS_PER_GROUP: usize = 12;
const MAX_TYPES_PER_MEASURE: usize = 5;
const MAX_TYPE_NAME_LENGTH: usize = 60;

const QUICK_RUN_NOTE: &str = "One of the runs used --quick. That gives wider confidence intervals, so a real \
    change may go undetected.";
const RESIZED_SCENARIOS_NOTE: &str = "These scenarios had different sizes in the two runs, since `run` fits them to \
    a machine's caches and to --quick. They are compared all the same, so a change in one of their ratios may be due \
    to the size.";

/// Some sentences, and the table that they introduce. A table without rows isn't shown.
pub struct ComparisonSection {
    pub title: &'static str,
    pub sentences: Vec<String>,
    pub table: Table,
}

impl SideBySide<'_> {
    pub(super) fn sections(&self) -> Vec<ComparisonSection> {
        let changes = &self.changes;
        let mut sections = vec![self.machine_section()];

        let settings = self.settings_section();
        if !settings.sentences.is_empty() || !settings.table.rows.is_empty() {
            sections.push(settings);
        }

        if let Some(cpu_ms) = changes.cpu_ms {
            sections.push(times_section(changes, cpu_ms));
        } else if !changes.counts.is_empty() {
            sections.push(counts_section(&changes.counts));
        } else if !changes.amounts.is_empty() {
            sections.push(amounts_section(&changes.amounts));
        } else {
            sections.push(ratios_section(changes));
        }

        // Without a shared claim, "no verdict changed" would be read as speaking of the ratios.
        if !changes.claims.is_empty() {
            sections.push(verdicts_section(changes));
        }
        sections
    }

    /// Lists what differs in the machine, the build and the command line, and repeats each run's warnings.
    fn machine_section(&self) -> ComparisonSection {
        let mut table = Table::new(["", RUN_NAMES[0], RUN_NAMES[1]]);
        for FactDifference { title, first, second } in fact_differences(&self.runs) {
            table.add_row([title, first, second]);
        }

        let mut sentences = Vec::new();
        if table.rows.is_empty() {
            sentences.push("Nothing differs.".into());
        }
        for (run_name, run) in RUN_NAMES.iter().zip(&self.runs) {
            for warning in &run.warnings {
                sentences.push(format!("Warning on the {run_name} run: {warning}"));
            }
        }
        ComparisonSection { title: "Machine and build", sentences, table }
    }

    /// Lists the flags that differ.
    fn settings_section(&self) -> ComparisonSection {
        let mut table = Table::new(["scenario", "flag", RUN_NAMES[0], RUN_NAMES[1]]);
        for FlagChange { scenario, flag, values: [first, second] } in &self.changes.flags {
            table.add_row([scenario.unwrap_or("all"), flag, first, second]);
        }
        ComparisonSection { title: "What was run", sentences: self.notes_on_settings(), table }
    }

    /// Returns a sentence for each way in which the two runs weren't asked for the same thing.
    pub(super) fn notes_on_settings(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let [first_kind, second_kind] = self.runs.each_ref().map(|run| run.context.kind.to_string());
        if first_kind != second_kind {
            notes.push(format!("The first is {first_kind}, and the second {second_kind}."));
        }
        if self.is_quick[0] != self.is_quick[1] {
            notes.push(QUICK_RUN_NOTE.into());
        }
        if self.changes.flags.iter().any(|change| change.scenario.is_some()) {
            notes.push(RESIZED_SCENARIOS_NOTE.into());
        }
        notes
    }
}

/// Lists the whole CPU time of two sampled commands, and the longest of its parts.
fn times_section(changes: &RunChanges, [first_cpu_ms, second_cpu_ms]: [f64; 2]) -> ComparisonSection {
    let mut table = Table::new(["", "time at", "first, in ms", "second, in ms"]);
    table.add_row([
        "all",
        "the whole command",
        &format_estimate(first_cpu_ms),
        &format_estimate(second_cpu_ms),
    ]);
    for group in changes.times.chunk_by(|a, b| a.group == b.group) {
        for time in group.iter().take(MAX_PARTS_PER_GROUP) {
            let [first, second] = time.ms.map(format_sampled_ms);
            table.add_row([time.group, &time.name, &first, &second]);
        }
    }

    let explanation = "Brackets hold the sampling error alone. A site is matched by the text of its line, or else by \
        its function.";
    ComparisonSection { title: "Times", sentences: vec![explanation.into()], table }
}

fn format_sampled_ms(ms: Option<Interval>) -> String {
    match ms {
        Some(Interval { value, low, high }) => {
            format!("{} ({} to {})", format_estimate(value), format_estimate(low), format_estimate(high))
        }
        None => "not seen".into(),
    }
}

/// Lists the totals of two counted commands, and the functions whose counts changed most.
fn counts_section(counts: &[CountChange]) -> ComparisonSection {
    let mut table = Table::new(["", "count of", RUN_NAMES[0], RUN_NAMES[1], "change"]);
    for group in counts.chunk_by(|a, b| a.group == b.group) {
        for count in group.iter().take(MAX_PARTS_PER_GROUP) {
            let [first, second] = count.values.map(format_count);
            table.add_row([count.group, &count.name, &first, &second, &format_difference(count.values)]);
        }
    }

    let explanation =
        "The totals, and then the functions whose counts changed most. Functions are matched by name.";
    ComparisonSection { title: "Counts", sentences: vec![explanation.into()], table }
}

/// Lists all the totals of two weighed programs, and for each measure the types that changed most.
fn amounts_section(amounts: &[AmountChange]) -> ComparisonSection {
    let mut table = Table::new(["of", "measure", RUN_NAMES[0], RUN_NAMES[1], "change"]);
    // Each total is a group by itself, so none is cut.
    for group in amounts.chunk_by(|a, b| !a.is_total() && a.measure == b.measure) {
        for amount in group.iter().take(MAX_TYPES_PER_MEASURE) {
            let name = shorten_symbol(amount.type_name.unwrap_or("the whole program"), MAX_TYPE_NAME_LENGTH);
            let [first, second] = amount.values.map(format_count);
            table.add_row([name, amount.measure.into(), first, second, format_difference(amount.values)]);
        }
    }

    let explanation = "The totals, and then the types that changed most. Types are matched by name.";
    ComparisonSection { title: "What grew", sentences: vec![explanation.into()], table }
}

fn format_difference([first, second]: [u64; 2]) -> String {
    if first == second {
        return "none".into();
    }
    let sign = if second > first { "+" } else { "−" };
    format!("{sign}{}", format_count(first.abs_diff(second)))
}

/// Lists every ratio that both runs timed. The ratios that moved come last, where a terminal leaves them in view.
fn ratios_section(changes: &RunChanges) -> ComparisonSection {
    let mut table = Table::new(["scenario", "ratio of times", RUN_NAMES[0], RUN_NAMES[1], "change"]);
    for ratio in changes.ratios.iter().sorted_by_key(|ratio| ratio.moved) {
        let rivals = format!("{} ÷ {}", ratio.rival, ratio.baseline);
        let [first, second] = ratio.runs.map(|run| run.to_string());
        table.add_row([ratio.scenario, &rivals, &first, &second, movement_label(ratio.moved)]);
    }

    let shared = count_with_noun(changes.shared_scenario_count, "scenario");
    let scope = match changes.unshared_scenario_counts {
        _ if changes.shared_scenario_count == 0 => "The runs share no scenario.".into(),
        [0, 0] => format!("The runs have the same {shared}."),
        [first, second] => format!(
            "The runs are compared only on the {shared} that they share. The first has {first} more, and the second \
             {second}."
        ),
    };
    ComparisonSection { title: "Ratios", sentences: vec![scope], table }
}

/// Lists the claims whose verdict changed.
fn verdicts_section(changes: &RunChanges) -> ComparisonSection {
    let mut table = Table::new(["claim", RUN_NAMES[0], RUN_NAMES[1]]);
    for (id, [first, second]) in changes.changed_verdicts() {
        table.add_row([id.to_string(), first.to_string(), second.to_string()]);
    }

    let measured = count_with_noun(changes.claims.len(), "claim");
    let changed = match table.rows.len() {
        0 => "no verdict".into(),
        changed_count => count_with_noun(changed_count, "verdict"),
    };
    let mut sentences = vec![format!("Both runs measured {measured}, and {changed} changed.")];
    if changes.has_change_to_or_from_inconclusive() {
        sentences.push("A change to or from inconclusive may be no more than noise.".into());
    }
    ComparisonSection { title: "Verdicts", sentences, table }
}
