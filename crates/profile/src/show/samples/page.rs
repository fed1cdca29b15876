//! Lays out a sampled profile as a page, with a plot.

use anyhow::Result;
use vtable_report::plot::{
    BLUE, Caption, ChartRow, GREEN, GREY, PINK, Picture, RowChart, Scale, VERMILION, YELLOW,
};
use vtable_report::{Document, Table, write_conditions};
use vtable_stats::{capitalise, count_with_noun, format_estimate};

use super::REST_HEADING;
use super::breakdown::targets_of;
use super::shares::share_in_words;
use crate::data::SiteKind;
use crate::judge::{JudgedSamples, REMOVABLE_KINDS, SiteGroup};
use crate::show::race_suggestion::RaceSuggestion;
use crate::show::{MAX_BARS, SITES_ON_THE_PAGE};

const MAX_CALLERS: usize = 5;

impl JudgedSamples<'_> {
    pub(super) fn write_page(&self, page: &mut Document) -> Result<()> {
        let groups = self.leading_groups();
        page.answer(&self.conclusion());
        page.paragraph(&self.extent_of_run());
        write_conditions(self.context, page);
        page.open_pictures([("sites", self.plot()?)]);
        for note in self.notes(&groups) {
            page.paragraph(&note);
        }

        if !groups.is_empty() {
            page.section("Changes", "What to change");
        }
        for group in groups {
            self.write_group(group, page);
        }

        if let Some(note) = self.note_on_smaller_groups() {
            page.paragraph(&note);
        }

        page.section("The rest", REST_HEADING);
        self.write_rest_of_time(page);
        page.section("Programs", "Programs");
        page.table(&self.table_of_programs());
        page.section("Method", "Method and limits");
        page.raw_markdown(include_str!("method.md").trim());
        RaceSuggestion::from_record(self.profiled_command()).add_section(page);
        Ok(())
    }

    fn write_group(&self, group: &SiteGroup, page: &mut Document) {
        page.heading(&capitalise(&group.name()));
        page.paragraph(&self.figures_of(group));
        let remedy = group.remedy();
        page.paragraph(&format!("Usual remedy: {}", remedy.advice()));
        page.raw_markdown(format!(
            "To time that remedy on a sample program, run `{}`.",
            remedy.study_command()
        ));

        let (shown, hidden) = group.lines.split_at(SITES_ON_THE_PAGE.min(group.lines.len()));
        let mut lines = Table::new(["line", "share", "source"]);
        for line in shown {
            let source = line.top_site().source.clone().unwrap_or_default();
            lines.add_row([self.place_of(line), share_in_words(self.share(line.samples.own())), source]);
        }
        if !hidden.is_empty() {
            let share = self.share(hidden.iter().map(|line| line.samples.own()).sum());
            lines.add_row([count_with_noun(hidden.len(), "more line"), share_in_words(share), String::new()]);
        }
        page.table(&lines);

        let mut targets =
            Table::new(["function that was called", "time inside it, with some of the overhead"]);
        for target in targets_of(group) {
            targets.add_row([target.name, share_in_words(self.share(target.samples))]);
        }
        if !targets.rows.is_empty() {
            page.table(&targets);
        }
    }

    fn write_rest_of_time(&self, page: &mut Document) {
        let mut table = Table::new(["function", "share", "ms", "called from"]);
        for part in self.shown_rest_of_time(SITES_ON_THE_PAGE, MAX_CALLERS) {
            let callers: Vec<_> = part
                .callers
                .iter()
                .map(|caller| format!("{} ({})", caller.name, self.percent(caller.samples)))
                .collect();
            table.add_row([
                part.name,
                share_in_words(self.share(part.samples)),
                format_estimate(self.milliseconds(part.samples).value),
                callers.join("; "),
            ]);
        }
        if !table.rows.is_empty() {
            page.table(&table);
        }
    }

    /// Draws three panels of bars: the groups, the kinds of site, and the rest of the time.
    fn plot(&self) -> Result<Option<Picture>> {
        let colour_of = |kind| match kind {
            SiteKind::Dispatch => BLUE,
            SiteKind::Guard => PINK,
            SiteKind::Cast => VERMILION,
            SiteKind::Allocation => YELLOW,
            SiteKind::Switch => GREEN,
            SiteKind::Import | SiteKind::Unknown => GREY,
        };
        let bar = |label, colour, samples| {
            ChartRow::new(label, colour, self.share(samples).map(|share| share * 100.0))
        };

        let mut groups = Vec::new();
        for group in self.leading_groups() {
            groups.push(bar(group.name(), colour_of(group.kind), group.samples.own()));
        }
        let mut kinds = Vec::new();
        for kind in REMOVABLE_KINDS {
            kinds.push(bar(kind.plural_noun(), colour_of(kind), self.profile.of_kind(kind).own()));
        }
        let mut rest = Vec::new();
        for part in self.shown_rest_of_time(MAX_BARS, 0) {
            rest.push(bar(part.name, GREY, part.samples));
        }

        let panels = [
            ("What to change".into(), groups),
            ("Each kind, in all".into(), kinds),
            ("The rest".into(), rest),
        ];
        let caption =
            Caption::new("Where the time goes", "Each share of the whole run, with its 95% interval.");
        RowChart::new((Scale::Linear, "% of the CPU time"), panels).draw(caption)
    }
}
