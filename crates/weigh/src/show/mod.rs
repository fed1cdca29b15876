//! Presents a weighing: on the terminal, as a page, as JSON and CSV, and as one side of a comparison.
//!
//! This module puts the parts in order. The text comes from `conclusion`, `sentences` and `words`, the tables from
//! `tables`, the plots from `plots`, and the figures for other programs from `json`.

mod conclusion;
mod json;
mod plots;
mod sentences;
mod tables;
mod words;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;
use vtable_compare::judge::{ComparedRun, WeighedAmount};
use vtable_compare::show::ComparableReport;
use vtable_report::{
    Document, FilledSheet, Report, RunDescription, Sheet, Table, escape_at_line_start, markdown_table,
    origin_as_markdown, render_table, to_json, wrap, wrap_paragraphs, write_conditions,
};

use crate::data::{UNNAMED_PREFIX, WeighedType, Weighing};
use crate::judge::{JudgedWeighing, TypeFootprint};
use json::{TypeRow, WeighJson, WeighTotals};
use sentences::{key_to_changes, key_to_last_column};

const MAX_TERMINAL_ROWS: usize = 8;
const MAX_PAGE_ROWS: usize = 30;
const MAX_MARKDOWN_ROWS: usize = 5;
/// The most names in each list of classes on the terminal.
const MAX_TERMINAL_NAMES: usize = 4;

/// The CSV file with a row for each type.
pub const TYPES_SHEET: Sheet = Sheet {
    name: "types.csv",
    header: "program,type,vtables,vtable-bytes,relocations,code-bytes,objects,object-bytes,handles,thin-bytes,fat-bytes,\
             base,plain-bytes",
    decimals: 0,
};

impl Report for JudgedWeighing<'_> {
    fn describe_run(&self) -> RunDescription<'_> {
        RunDescription::without_builds(self.context, "What do vtables weigh here?", self.warnings())
    }

    fn text(&self, _all_claims: bool) -> String {
        let mut parts = vec![wrap("", &self.conclusion())];
        if let Some(process) = &self.weighing.process {
            parts.push(wrap("", &self.process_summary(process)));
            if let Some(groups) = render_tables([self.groups_table(MAX_TERMINAL_ROWS)]).next() {
                let key = key_to_changes(self.layout_in_groups_table(MAX_TERMINAL_ROWS));
                parts.extend([groups, wrap("", &key)]);
            }
            parts.extend(render_tables([self.objects_table(MAX_TERMINAL_ROWS), self.account_table(process)]));
            parts.push(wrap_paragraphs(self.process_notes(process)));
            parts.push(wrap("", &self.file_summary()));
        } else if self.vtable_totals.vtables > 0 {
            parts.push(wrap("", &self.file_summary()));
            parts.extend(render_tables(self.file_tables(MAX_TERMINAL_ROWS)));
        }
        parts.push(wrap_paragraphs(self.hierarchy_notes(MAX_TERMINAL_NAMES)));
        parts.push(wrap_paragraphs(self.file_notes()));
        parts.iter().filter(|part| !part.is_empty()).join("\n\n")
    }

    fn markdown_summary(&self) -> Option<String> {
        let (table, summary) = match &self.weighing.process {
            Some(process) => (self.groups_table(MAX_MARKDOWN_ROWS), self.process_summary(process)),
            None => (self.file_costs_table(), self.file_summary()),
        };
        let mut parts = vec![escape_at_line_start(&self.conclusion())];
        if !table.rows.is_empty() {
            parts.push(markdown_table(&table));
            if self.weighing.process.is_some() {
                parts.push(key_to_last_column(self.layout_in_groups_table(MAX_MARKDOWN_ROWS)).into());
            }
        }
        parts.push(format!("{} {}", escape_at_line_start(&summary), origin_as_markdown(self.context)));
        Some(parts.join("\n\n"))
    }

    fn json(&self) -> Value {
        to_json(&WeighJson::new(self))
    }

    fn sheets(&self) -> Vec<FilledSheet> {
        vec![TYPES_SHEET.with_rows(TypeRow::all(self.weighing))]
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        out.answer(&self.conclusion());
        write_conditions(self.context, out);

        if let Some(process) = &self.weighing.process {
            out.open_pictures([("savings", self.savings_plot(process)?)]);
            out.section("Objects", "Objects and handles");
            out.paragraph(&self.process_summary(process));
            let groups = self.groups_table(MAX_PAGE_ROWS);
            if !groups.rows.is_empty() {
                out.table(&groups);
                out.paragraph(&key_to_changes(self.layout_in_groups_table(MAX_PAGE_ROWS)));
            }
            write_tables([self.objects_table(MAX_PAGE_ROWS)], out);
            out.open_pictures([("layouts", self.layouts_plot()?)]);
            write_tables([self.account_table(process)], out);
            for note in self.census_note(process).into_iter().chain(self.process_notes(process)) {
                out.paragraph(&note);
            }
        }

        out.section("File", "The file");
        out.paragraph(&self.file_summary());
        out.open_pictures([("file", self.file_plot()?)]);
        write_tables(self.file_tables(MAX_PAGE_ROWS), out);
        for note in self.hierarchy_notes(MAX_PAGE_ROWS).into_iter().chain(self.file_notes()) {
            out.paragraph(&note);
        }

        out.section("Method", "Method and limits");
        out.raw_markdown(include_str!("method.md").trim());
        Ok(())
    }

    fn ends_with_its_answer(&self) -> bool {
        false
    }
}

fn render_tables(tables: impl IntoIterator<Item = Table>) -> impl Iterator<Item = String> {
    tables.into_iter().filter(|table| !table.rows.is_empty()).map(|table| render_table(&table))
}

fn write_tables(tables: impl IntoIterator<Item = Table>, out: &mut Document) {
    for table in tables.into_iter().filter(|table| !table.rows.is_empty()) {
        out.table(&table);
    }
}

impl ComparableReport for JudgedWeighing<'_> {
    fn to_compared_run(&self) -> ComparedRun<'_> {
        let mut amounts = Vec::new();
        for (measure, value) in WeighTotals::new(self).by_name() {
            if let Some(value) = value {
                amounts.push(WeighedAmount { type_name: None, measure, value });
            }
        }

        for weighed_type in &self.weighing.types {
            // An unnamed type's name has its address, which changes with every build, so they are compared as one.
            let name = if weighed_type.is_unnamed() { UNNAMED_PREFIX } else { &weighed_type.name };
            for (measure, value) in measures_to_compare(weighed_type, self.weighing) {
                if let Some(value) = value {
                    amounts.push(WeighedAmount { type_name: Some(name), measure, value });
                }
            }
        }
        ComparedRun { amounts, ..ComparedRun::default() }
    }
}

/// Returns the figures by which `compare` tells whether a type grew, with their names. One that doesn't apply is
/// `None`.
fn measures_to_compare(weighed_type: &WeighedType, weighing: &Weighing) -> [(&'static str, Option<u64>); 5] {
    let has_process = weighing.process.is_some();
    let has_code_bytes = !weighing.file.lacks_function_bounds;
    let counts = weighed_type.live.as_ref();
    let objects = counts.map_or(0, |counts| counts.objects);
    let handles = counts.map_or(0, |counts| counts.handles);
    [
        ("vtable-bytes", weighed_type.tables.map(|totals| totals.bytes)),
        ("code-bytes", weighed_type.tables.filter(|_| has_code_bytes).map(|totals| totals.code_bytes)),
        ("objects", has_process.then_some(objects)),
        ("handles", has_process.then_some(handles)),
        ("memory-bytes", TypeFootprint::new(weighed_type).map(|footprint| footprint.bytes as u64)),
    ]
}
