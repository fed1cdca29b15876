//! Shows a sampled profile, which names the changes that are worth making, and says where the rest of the time goes.
//!
//! The terminal (`text`) and the `page` have the same parts: the conclusion, the leading groups of sites with their
//! lines and remedies, the rest of the time, the programs, and a race that would test a change. Both take their words
//! from `sentences` and `groups`.

mod breakdown;
mod groups;
mod json;
mod page;
mod sentences;
mod shares;
mod text;

use std::cmp::Reverse;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;
use vtable_compare::judge::{ComparedRun, CpuTimePart};
use vtable_compare::show::ComparableReport;
use vtable_report::{Document, FilledSheet, Report, RunDescription, Table, to_json};

use self::breakdown::NamedSamples;
use self::json::SamplesJson;
use super::race_suggestion::ProfiledCommand;
use super::{SITES, SITES_ON_THE_PAGE, TITLE};
use crate::data::SiteKind;
use crate::judge::{JudgedSamples, REMOVABLE_KINDS};

const REST_HEADING: &str = "Where the rest of the time goes";

impl Report for JudgedSamples<'_> {
    fn describe_run(&self) -> RunDescription<'_> {
        RunDescription::without_builds(self.context, TITLE, self.warnings())
    }

    fn text(&self, _all_claims: bool) -> String {
        self.terminal_text()
    }

    fn markdown_summary(&self) -> Option<String> {
        Some(self.summary_as_markdown())
    }

    fn json(&self) -> Value {
        to_json(&SamplesJson::new(self))
    }

    fn sheets(&self) -> Vec<FilledSheet> {
        vec![SITES.with_rows(self.listed_sites().map(|site| self.site_row(site)))]
    }

    fn page(&self, page: &mut Document) -> Result<()> {
        self.write_page(page)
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
        for line in self.groups.iter().flat_map(|group| &group.lines) {
            let site = line.top_site();
            let name = format!("{} at {}", site.kind.noun(), site.location());
            // An edit moves the lines below it, and a build moves every address, so a line is known by its text.
            let key = match site.source.as_ref().or(site.function.as_ref()) {
                Some(text) => format!("{} {text}", site.kind),
                None => name.clone(),
            };
            times.push(CpuTimePart { group: "site", key, name, ms: self.milliseconds(line.samples.own()) });
        }
        for NamedSamples { name, samples, .. } in self.rest_of_time() {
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
    fn profiled_command(&self) -> ProfiledCommand<'_> {
        let busiest_site = self.groups.first().map(|group| &group.lines[0].top_site().object);
        let busiest_function = self.profile.functions.first().map(|function| &function.object);
        ProfiledCommand {
            context: self.context,
            recipe: self.profile.recipe.as_ref(),
            busiest_file: busiest_site.or(busiest_function).map(String::as_str),
        }
    }

    /// Returns a row for each of the busiest programs, with its share of the time and that of each kind of site.
    fn table_of_programs(&self) -> Table {
        let mut header = vec!["program".to_string(), "share".to_string()];
        header.extend(REMOVABLE_KINDS.map(SiteKind::plural_noun));
        let mut programs = Table::new(header);

        let busiest_first = self.profile.programs.iter().sorted_by_key(|program| Reverse(program.samples));
        for program in busiest_first.take(SITES_ON_THE_PAGE) {
            let mut cells = vec![program.name.clone(), self.percent(program.samples)];
            cells.extend(REMOVABLE_KINDS.map(|kind| self.percent(program.of_kind(kind).own())));
            programs.add_row(cells);
        }
        programs
    }
}
