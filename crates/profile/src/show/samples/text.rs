//! Lays out a sampled profile for the terminal, and as a short summary in Markdown.

use vtable_report::{
    Table, escape_at_line_start, markdown_table, origin_as_markdown, render_table, wrap, wrap_paragraphs,
};
use vtable_stats::{capitalise, count_with_noun};

use super::breakdown::targets_of;
use super::shares::range_in_words;
use crate::judge::{JudgedSamples, SiteGroup};
use crate::show::SITES_ON_THE_TERMINAL;
use crate::show::race_suggestion::RaceSuggestion;

/// The most lines that are shown of the first group, and of each other one.
const LINES_OF_FIRST_GROUP: usize = 6;
const LINES_OF_OTHER_GROUPS: usize = 3;
const MAX_CALLERS: usize = 3;
/// The width of a column of shares, with its indentation.
const SHARE_WIDTH: usize = 11;

impl JudgedSamples<'_> {
    pub(super) fn terminal_text(&self) -> String {
        let groups = self.leading_groups();
        let mut blocks = vec![wrap("", &self.conclusion())];
        for (index, group) in groups.iter().enumerate() {
            let max_lines = if index == 0 { LINES_OF_FIRST_GROUP } else { LINES_OF_OTHER_GROUPS };
            blocks.push(self.group_as_text(group, max_lines));
        }
        blocks.extend(self.note_on_smaller_groups().map(|note| wrap("", &note)));
        blocks.extend(self.rest_as_text());
        if self.profile.programs.len() > 1 {
            blocks.push(render_table(&self.table_of_programs()));
        }

        blocks.push(wrap_paragraphs([self.extent_of_run()].into_iter().chain(self.notes(&groups))));
        blocks.push(RaceSuggestion::for_terminal(self.profiled_command(), self.typed_words).text());
        blocks.join("\n\n")
    }

    fn group_as_text(&self, group: &SiteGroup, max_lines: usize) -> String {
        let (shown, hidden) = group.lines.split_at(max_lines.min(group.lines.len()));
        let mut rows = vec![capitalise(&group.name()), wrap("  ", &self.figures_of(group))];

        for line in shown {
            rows.push(self.share_as_text(line.samples.own(), &self.place_of(line)));
            if let Some(source) = &line.top_site().source {
                rows.push(format!("{:SHARE_WIDTH$}  | {source}", ""));
            }
        }
        if !hidden.is_empty() {
            let samples = hidden.iter().map(|line| line.samples.own()).sum();
            rows.push(self.share_as_text(samples, &count_with_noun(hidden.len(), "more line")));
        }

        let targets = targets_of(group);
        if !targets.is_empty() {
            rows.push(
                "  Time inside the functions that were called, which includes some of that overhead:".into(),
            );
            rows.extend(targets.iter().map(|target| self.share_as_text(target.samples, &target.name)));
        }
        let remedy = group.remedy();
        rows.push(wrap("  ", &format!("Usual remedy: {}", remedy.advice())));
        rows.push(format!("  To time that remedy on a sample program: {}", remedy.study_command()));
        rows.join("\n")
    }

    fn rest_as_text(&self) -> Option<String> {
        let rest = self.shown_rest_of_time(SITES_ON_THE_TERMINAL, MAX_CALLERS);
        if self.profile.samples() == 0 || rest.is_empty() {
            return None;
        }
        let mut rows = vec![format!("{}:", super::REST_HEADING)];
        for part in rest {
            rows.push(self.share_as_text(part.samples, &part.name));
            for caller in &part.callers {
                rows.push(format!(
                    "{:SHARE_WIDTH$}    {} from {}",
                    "",
                    self.percent(caller.samples),
                    caller.name
                ));
            }
        }
        Some(rows.join("\n"))
    }

    fn share_as_text(&self, samples: u64, name: &str) -> String {
        format!("{:>SHARE_WIDTH$}  {name}", self.percent(samples))
    }

    pub(super) fn summary_as_markdown(&self) -> String {
        let mut parts = vec![escape_at_line_start(&self.conclusion())];
        let groups = self.leading_groups();
        if !groups.is_empty() {
            let mut table = Table::new([
                "what to change",
                "share of the whole run",
                "gain, of the whole run",
                "usual remedy",
            ]);
            for group in groups {
                let gain = self.gain_at(&group.sites());
                table.add_row([
                    capitalise(&group.name_and_place()),
                    self.percent(group.samples.own()),
                    gain.map_or("unknown".into(), |gain| range_in_words(gain.low, gain.high)),
                    group.remedy().advice().into(),
                ]);
            }
            parts.push(markdown_table(&table));
        }
        parts.push(format!(
            "{} {}",
            escape_at_line_start(&self.extent_of_run()),
            origin_as_markdown(self.context)
        ));
        parts.join("\n\n")
    }
}
