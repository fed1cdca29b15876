//! Shows two runs side by side: as text for the terminal, as JSON, or as a page.
//!
//! The text and the page have the same sections (`sections`) and the same conclusion (`conclusion`). The text ends with
//! the conclusion, where a terminal leaves it in view, and the page opens with it.

mod conclusion;
mod facts;
mod json;
mod plot;
mod sections;

use anyhow::Result;
use vtable_report::plot::Plot;
use vtable_report::{
    Document, OutputFile, Report, RunDescription, markdown_code, render_table, to_json, wrap,
};

use crate::judge::{ComparedRun, RunChanges};
use json::SideBySideJson;

pub const COMPARISON_PAGE: &str = "compare.html";
const COMPARISON_MARKDOWN: &str = "compare.md";
/// The files that `compare` writes, apart from its plot.
pub const COMPARISON_FILES: [&str; 2] = [COMPARISON_MARKDOWN, COMPARISON_PAGE];

/// The words for the two runs, in sentences and in the headers of tables.
const RUN_NAMES: [&str; 2] = ["first", "second"];

/// What a command has found in a record. It can be shown by itself, as a [`Report`], or beside another run.
pub trait ComparableReport: Report {
    /// Returns all that can be compared of this run.
    fn to_compared_run(&self) -> ComparedRun<'_>;
}

/// The comparison of two runs, ready to be shown.
pub struct SideBySide<'a> {
    runs: [RunDescription<'a>; 2],
    /// Whether each run was made with `--quick`.
    is_quick: [bool; 2],
    /// A sentence that says why one of the runs has little to compare.
    note: Option<&'static str>,
    changes: RunChanges<'a>,
}

impl<'a> SideBySide<'a> {
    pub fn new(reports: [&'a dyn ComparableReport; 2]) -> Self {
        let compared_runs = reports.map(|report| report.to_compared_run());
        let [first, second] = &compared_runs;
        Self {
            runs: reports.map(|report| report.describe_run()),
            is_quick: [first.is_quick, second.is_quick],
            note: first.note.or(second.note),
            changes: RunChanges::between(&compared_runs),
        }
    }

    /// Returns the text for the terminal.
    pub fn text(&self) -> String {
        let mut blocks = Vec::new();
        for section in self.sections() {
            let mut lines = vec![section.title.to_string()];
            for sentence in &section.sentences {
                lines.push(wrap("  ", sentence));
            }
            if !section.table.rows.is_empty() {
                lines.push(render_table(&section.table));
            }
            blocks.push(lines.join("\n"));
        }

        blocks.push(wrap("", &self.conclusion()));
        blocks.join("\n\n")
    }

    /// Returns the page, its Markdown and its plot.
    pub fn files(&self) -> Result<Vec<OutputFile>> {
        let mut out = Document::new("Two runs, side by side");
        out.paragraph(&self.conclusion());
        for (run_name, run) in RUN_NAMES.iter().zip(&self.runs) {
            if let Some(command) = run.context.command {
                out.raw_markdown(format!("To reproduce the {run_name}: {}", markdown_code(command)));
            }
        }
        if let Some(picture) = plot::most_changed_ratios(&self.changes.ratios)? {
            out.folded_plot(&Plot::new("compare", picture));
        }

        for section in self.sections() {
            out.section(section.title, section.title);
            for sentence in &section.sentences {
                out.paragraph(sentence);
            }
            if !section.table.rows.is_empty() {
                out.table(&section.table);
            }
        }
        out.into_files(COMPARISON_MARKDOWN, COMPARISON_PAGE)
    }

    /// Returns the indented JSON that `--json` prints.
    pub fn json(&self) -> String {
        format!("{:#}", to_json(&SideBySideJson::new(self)))
    }
}

/// Words [`RatioChange::moved`](crate::judge::RatioChange::moved), for the table and for the plot.
fn movement_label(moved: Option<bool>) -> &'static str {
    match moved {
        Some(true) => "moved",
        Some(false) => "within noise",
        None => "not judged",
    }
}
