//! Lays out a sampled profile, which gives the time at each line of dispatch and says where the rest goes.
//!
//! The terminal and the page have the same parts: the conclusion, the most expensive lines with their targets, the
//! rest of the time, the programs, and a race that would test a change. The page adds a plot and the method.

mod breakdown;
mod json;
mod sentences;

use std::cmp::Reverse;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;
use vtable_compare::judge::{ComparedRun, CpuTimePart};
use vtable_compare::show::ComparableReport;
use vtable_report::plot::{BLUE, Caption, ChartRow, GREEN, GREY, Picture, RowChart, Scale, VERMILION};
use vtable_report::{
    Document, FilledSheet, Report, RunDescription, Table, render_table, to_json, wrap, wrap_paragraphs,
    write_conditions,
};
use vtable_stats::{format_estimate, format_percent};

use self::breakdown::{NamedSamples, targets_of};
use self::json::SamplesJson;
use self::sentences::share_in_words;
use super::race_suggestion::RaceSuggestion;
use super::{MAX_BARS, SITES, SITES_ON_THE_PAGE, SITES_ON_THE_TERMINAL, TITLE};
use crate::data::SiteKind;
use crate::judge::{JudgedSamples, REMOVABLE_KINDS, SourceLine};

const REST_HEADING: &str = "Where the rest of the time goes";

impl Report for JudgedSamples<'_> {
    fn describe_run(&self) -> RunDescription<'_> {
        RunDescription::without_builds(self.context, TITLE, self.warnings())
    }

    fn text(&self, _all_claims: bool) -> String {
        let shown = self.shown_lines(SITES_ON_THE_TERMINAL);
        let mut blocks = vec![wrap("", &self.time_at_dispatch()), wrap("", &self.advice())];
        if self.profile.programs.len() > 1 {
            blocks.push(render_table(&self.table_of_programs()));
        }
        for (line, number) in shown.iter().zip(1..) {
            blocks.push(self.line_as_text(line, number));
        }
        if self.profile.samples() > 0 {
            let rest = self.shown_rest_of_time(SITES_ON_THE_TERMINAL);
            let rows = rest.iter().map(|part| self.share_as_text(part)).join("\n");
            blocks.push(format!("{REST_HEADING}:\n{rows}"));
        }

        let notes = self.notes(shown);
        if !notes.is_empty() {
            blocks.push(wrap_paragraphs(notes));
        }
        blocks.push(RaceSuggestion::for_terminal(self.context, self.typed_words).text());
        blocks.join("\n\n")
    }

    fn json(&self) -> Value {
        to_json(&SamplesJson::new(self))
    }

    fn sheets(&self) -> Vec<FilledSheet> {
        vec![SITES.with_rows(self.listed_sites().map(|site| self.site_row(site)))]
    }

    fn page(&self, page: &mut Document) -> Result<()> {
        let shown = self.shown_lines(SITES_ON_THE_PAGE);
        page.paragraph(&self.time_at_dispatch());
        page.answer(&self.advice());
        write_conditions(self.context, page);
        page.open_pictures([("sites", self.plot()?)]);
        for note in self.notes(shown) {
            page.paragraph(&note);
        }

        if !shown.is_empty() {
            page.section("Lines", "The dearest lines");
        }
        for (line, number) in shown.iter().zip(1..) {
            page.heading(&format!("{number}. {}", self.place_of(line)));
            if let Some(source) = &line.top_site().source {
                page.code_block(source);
            }
            page.paragraph(&self.figures_of(line));
            self.add_table_of_times("target", targets_of(line), page);
        }

        page.section("The rest", REST_HEADING);
        self.add_table_of_times("function", self.shown_rest_of_time(SITES_ON_THE_PAGE), page);
        page.section("Programs", "Programs");
        page.table(&self.table_of_programs());
        page.section("Method", "Method and limits");
        page.raw_markdown(include_str!("method.md").trim());
        RaceSuggestion::from_record(self.context).add_section(page);
        Ok(())
    }
}

impl ComparableReport for JudgedSamples<'_> {
    /// Gives `compare` the time of each kind, each line and each other function. It pairs them by their keys.
    fn to_compared_run(&self) -> ComparedRun<'_> {
        let mut times = Vec::new();
        for kind in REMOVABLE_KINDS {
            let ms = self.milliseconds(self.profile.of_kind(kind).own());
            times.push(CpuTimePart { group: "kind", key: kind.plural_noun(), name: kind.plural_noun(), ms });
        }
        for line in &self.lines {
            let site = line.top_site();
            let name = format!("{} at {}", site.kind.noun(), site.location());
            // An edit moves the lines below it, and a build moves every address, so a line is known by its text.
            let key = match site.source.as_ref().or(site.function.as_ref()) {
                Some(text) => format!("{} {text}", site.kind),
                None => name.clone(),
            };
            times.push(CpuTimePart { group: "site", key, name, ms: self.milliseconds(line.samples.own()) });
        }
        for NamedSamples { name, samples } in self.rest_of_time() {
            times.push(CpuTimePart {
                group: "the rest",
                key: name.clone(),
                name,
                ms: self.milliseconds(samples),
            });
        }
        ComparedRun { cpu_ms: Some(self.cpu_ms), times, ..ComparedRun::default() }
    }
}

impl JudgedSamples<'_> {
    fn line_as_text(&self, line: &SourceLine, number: usize) -> String {
        let mut rows = vec![format!("{number}. {}", self.place_of(line))];
        if let Some(source) = &line.top_site().source {
            rows.push(format!("   | {source}"));
        }
        rows.push(wrap("   ", &self.figures_of(line)));
        for target in targets_of(line) {
            rows.push(self.share_as_text(&target));
        }
        rows.join("\n")
    }

    fn share_as_text(&self, part: &NamedSamples) -> String {
        format!("   {:>10}  {}", format_percent(self.share(part.samples).value), part.name)
    }

    /// Writes a table with the share and the milliseconds of each part, unless there are no parts.
    fn add_table_of_times(&self, first_column: &str, parts: Vec<NamedSamples>, page: &mut Document) {
        if parts.is_empty() {
            return;
        }
        let mut times = Table::new([first_column, "share", "ms"]);
        for NamedSamples { name, samples } in parts {
            times.add_row([
                name,
                share_in_words(self.share(samples)),
                format_estimate(self.milliseconds(samples).value),
            ]);
        }
        page.table(&times);
    }

    /// Returns a row for each of the busiest programs, with its share of the time and that of each kind of site.
    fn table_of_programs(&self) -> Table {
        let mut header = vec!["program".to_string(), "share".to_string()];
        header.extend(REMOVABLE_KINDS.map(SiteKind::plural_noun));
        let mut programs = Table::new(header);

        let busiest_first = self.profile.programs.iter().sorted_by_key(|program| Reverse(program.samples));
        for program in busiest_first.take(SITES_ON_THE_PAGE) {
            let mut cells = vec![program.name.clone(), format_percent(self.share(program.samples).value)];
            for kind in REMOVABLE_KINDS {
                cells.push(format_percent(self.share(program.of_kind(kind).own()).value));
            }
            programs.add_row(cells);
        }
        programs
    }

    /// Draws three groups of bars: the kinds of site, the most expensive lines, and the rest of the time.
    fn plot(&self) -> Result<Option<Picture>> {
        let colour_of = |kind| match kind {
            SiteKind::Dispatch => BLUE,
            SiteKind::Cast => VERMILION,
            SiteKind::Switch => GREEN,
            SiteKind::Import | SiteKind::Unknown => GREY,
        };
        let bar = |label, colour, samples| {
            ChartRow::new(label, colour, self.share(samples).map(|share| share * 100.0))
        };

        let mut kinds = Vec::new();
        for kind in REMOVABLE_KINDS {
            kinds.push(bar(kind.plural_noun(), colour_of(kind), self.profile.of_kind(kind).own()));
        }
        let mut lines = Vec::new();
        for (line, number) in self.shown_lines(MAX_BARS).iter().zip(1..) {
            let site = line.top_site();
            let label = format!("{number}. {}", site.location().plot_label());
            lines.push(bar(label, colour_of(site.kind), line.samples.own()));
        }
        let mut rest = Vec::new();
        for part in self.shown_rest_of_time(MAX_BARS) {
            rest.push(bar(part.name, GREY, part.samples));
        }

        let groups =
            [("Each kind".into(), kinds), ("The dearest lines".into(), lines), ("The rest".into(), rest)];
        let caption =
            Caption::new("Where the time goes", "Each share of the samples, with its 95% interval.");
        RowChart::new((Scale::Linear, "% of the CPU time"), groups).draw(caption)
    }
}
