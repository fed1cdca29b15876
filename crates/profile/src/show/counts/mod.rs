//! Lays out a counted profile, which says how many calls ran, from where, and to what.
//!
//! The terminal and the page have the same parts in the same order: the conclusion, the programs, the busiest sites
//! with their targets, and a race that would test a change. The page adds a plot, and shows more sites.

mod json;
mod sentences;

use std::cmp::Reverse;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;
use vtable_compare::judge::{ComparedRun, CountedPart};
use vtable_compare::show::ComparableReport;
use vtable_core::RecordContext;
use vtable_report::plot::{BLUE, Caption, ChartRow, Picture, RowChart, Scale, VERMILION};
use vtable_report::{
    Document, FilledSheet, Report, RunDescription, Table, escape_at_line_start, markdown_table,
    origin_as_markdown, render_table, to_json, wrap, wrap_paragraphs, write_conditions,
};
use vtable_stats::{Interval, format_count, format_estimate};

use self::json::{CountsJson, site_row};
pub use self::sentences::explain_gap;
use self::sentences::{COUNTS_HAVE_NO_TIME, site_figures, target_shares};
use super::race_suggestion::{ProfiledCommand, RaceSuggestion};
use super::{MAX_BARS, SITES, SITES_ON_THE_PAGE, SITES_ON_THE_TERMINAL, TITLE};
use crate::data::SiteKind;
use crate::data::counts::CountedSite;
use crate::judge::{JudgedCounts, REMOVABLE_KINDS, calls_per_thousand};

impl Report for JudgedCounts<'_> {
    fn describe_run(&self) -> RunDescription<'_> {
        RunDescription::without_builds(self.context, TITLE, self.warnings())
    }

    fn text(&self, _all_claims: bool) -> String {
        let shown = self.top_sites(SITES_ON_THE_TERMINAL);
        let mut blocks = vec![wrap("", &self.conclusion())];
        if self.profile.programs.len() > 1 {
            blocks.push(render_table(&self.table_of_programs()));
        }
        for (index, site) in shown.iter().enumerate() {
            let mut lines = vec![self.site_heading(index, &shown), wrap("   ", &site_figures(site))];
            for target in target_shares(site) {
                lines.push(format!("   {:>10}  {}", target.share, target.name));
            }
            blocks.push(lines.join("\n"));
        }
        blocks.push(wrap_paragraphs(self.notes(&shown)));
        blocks.push(RaceSuggestion::for_terminal(self.profiled_command(), self.typed_words).text());
        blocks.join("\n\n")
    }

    fn markdown_summary(&self) -> Option<String> {
        let mut parts = vec![escape_at_line_start(&self.conclusion())];
        let mut table = Table::new(["site", "kind", "times run"]);
        for site in self.top_sites(SITES_ON_THE_TERMINAL) {
            table.add_row([
                site.location().to_string(),
                site.kind.noun().into(),
                format_count(site.branches.calls),
            ]);
        }
        if !table.rows.is_empty() {
            parts.push(markdown_table(&table));
        }
        parts.push(origin_as_markdown(self.context));
        Some(parts.join("\n\n"))
    }

    fn json(&self) -> Value {
        to_json(&CountsJson::new(self))
    }

    fn sheets(&self) -> Vec<FilledSheet> {
        vec![SITES.with_rows(self.sites.iter().copied().map(site_row))]
    }

    fn page(&self, page: &mut Document) -> Result<()> {
        self.add_findings(self.context, page)?;
        self.add_race_suggestion(page);
        Ok(())
    }
}

impl ComparableReport for JudgedCounts<'_> {
    /// Gives `compare` the totals, and the count of each site. It pairs them by their names.
    fn to_compared_run(&self) -> ComparedRun<'_> {
        let total = |name: &str, count| CountedPart { group: CountedPart::TOTALS, name: name.into(), count };
        let mut counts = vec![
            total("dynamic calls", self.profile.of_kind(SiteKind::Dispatch).calls),
            total("casts", self.profile.of_kind(SiteKind::Cast).calls),
            total("jumps through tables", self.profile.of_kind(SiteKind::Switch).calls),
            total("instructions", self.profile.instructions()),
        ];
        for site in self.sites.iter().filter(|site| REMOVABLE_KINDS.contains(&site.kind)) {
            // An edit moves the lines below it, and a build moves every address, so a site is known by its function.
            let place =
                if site.function.is_some() { site.location().short_name() } else { site.object.clone() };
            let name = format!("{} in {place}", site.kind.plural_noun());
            counts.push(CountedPart { group: "function", name, count: site.branches.calls });
        }
        ComparedRun { note: Some(COUNTS_HAVE_NO_TIME), counts, ..ComparedRun::default() }
    }
}

impl JudgedCounts<'_> {
    pub fn warnings(&self) -> Vec<String> {
        self.profile.gaps.iter().map(explain_gap).chain(self.profile.caveat.map(String::from)).collect()
    }

    /// Writes all of the page but its last section. `origin` gives the line that says how to reproduce the profile.
    pub fn add_findings(&self, origin: RecordContext, page: &mut Document) -> Result<()> {
        let shown = self.top_sites(SITES_ON_THE_PAGE);
        page.answer(&self.conclusion());
        write_conditions(origin, page);
        page.open_pictures([("sites", self.plot(&shown)?)]);
        for note in self.notes(&shown) {
            page.paragraph(&note);
        }

        page.section("Programs", "Programs");
        page.table(&self.table_of_programs());

        page.section("Sites", "The busiest sites");
        page.raw_markdown(include_str!("method.md").trim());
        for (index, site) in shown.iter().enumerate() {
            page.heading(&self.site_heading(index, &shown));
            page.paragraph(&site_figures(site));
            page.list(
                target_shares(site).into_iter().map(|target| format!("{}: {}", target.share, target.name)),
            );
        }
        Ok(())
    }

    /// Writes the last section of the page.
    pub fn add_race_suggestion(&self, page: &mut Document) {
        RaceSuggestion::from_record(self.profiled_command()).add_section(page);
    }

    fn profiled_command(&self) -> ProfiledCommand<'_> {
        let busiest_file = self.top_sites(1).first().map(|site| site.object.as_str());
        ProfiledCommand { context: self.context, recipe: self.profile.recipe.as_ref(), busiest_file }
    }

    /// Returns a row for each program, starting with the one that made the most dynamic calls.
    fn table_of_programs(&self) -> Table {
        let header = [
            "program",
            "starts",
            "instructions",
            "dynamic calls",
            "in 1,000",
            "casts",
            "jump tables",
            "PLT and GOT",
        ];
        let mut programs = Table::new(header);
        let busiest_first = self
            .profile
            .programs
            .iter()
            .sorted_by_key(|program| Reverse(program.of_kind(SiteKind::Dispatch).calls));
        for program in busiest_first {
            let dynamic_calls = program.of_kind(SiteKind::Dispatch).calls;
            programs.add_row([
                program.name.clone(),
                format_count(program.starts),
                format_count(program.instructions),
                format_count(dynamic_calls),
                format_estimate(calls_per_thousand(dynamic_calls, program.instructions)),
                format_count(program.of_kind(SiteKind::Cast).calls),
                format_count(program.of_kind(SiteKind::Switch).calls),
                format_count(program.of_kind(SiteKind::Import).calls),
            ]);
        }
        programs
    }

    /// Draws a bar for each site's share of the dynamic calls and casts, divided by whether a call changed its target.
    fn plot(&self, shown: &[&CountedSite]) -> Result<Option<Picture>> {
        let all_calls = self.calls_and_casts().max(1) as f64;
        let as_percentage = |calls: u64| calls as f64 * 100.0 / all_calls;

        let mut bars = Vec::new();
        for (site, number) in shown.iter().zip(1..=MAX_BARS) {
            let calls = as_percentage(site.branches.calls);
            let changes = as_percentage(site.branches.changes);
            bars.push(ChartRow {
                label: format!("{number}. {}", site.location().plot_label()),
                total: Interval::exact(calls),
                parts: vec![(BLUE, calls - changes), (VERMILION, changes)],
            });
        }

        let legend = vec![(BLUE, "to the same target as the last".into()), (VERMILION, "to another".into())];
        let axis = (Scale::Linear, "% of the dynamic calls and casts");
        let chart = RowChart { legend, ..RowChart::new(axis, [("Sites".into(), bars)]) };
        chart.draw(Caption::new("Where the calls come from", "As callgrind counted them."))
    }
}
