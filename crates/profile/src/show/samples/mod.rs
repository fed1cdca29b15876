//! A sampled profile: the time at each line, and where the rest goes.

mod rows;
mod sentences;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::{BARS, SITES_ON_THE_PAGE, SITES_ON_THE_TERMINAL, TITLE, ending, last_section};
use crate::judge::{Judged, KINDS, Line};
use sentences::with_error;
use vtable_compare::judge::{Side, Time};
use vtable_compare::show::Findings;
use vtable_report::plot::{BLUE, Caption, GREEN, GREY, Picture, Row, Rows, Scale, VERMILION};
use vtable_report::{About, Document, Filled, Report, Table, conditions, paragraphs, table, wrap};
use vtable_stats::{percent, rough};

/// A line with less of the CPU time isn't worth a reader's, unless it is the dearest.
const LEAST_SHARE: f64 = 0.001;
const REST: &str = "Where the rest of the time goes";

impl Judged<'_> {
    fn shown(&self, most: usize) -> &[Line<'_>] {
        let worthy = self
            .lines
            .partition_point(|line| line.hits.own() > 1 && self.share(line.hits.own()).value >= LEAST_SHARE);
        &self.lines[..worthy.clamp(1, most).min(self.lines.len())]
    }

    fn worthy_rest(&self, most: usize) -> impl Iterator<Item = (String, u64)> {
        self.rest().take(most).filter(|&(_, samples)| self.share(samples).value >= LEAST_SHARE)
    }

    /// The busiest first.
    fn programs(&self) -> Table {
        let mut table = Table::new(
            ["program".into(), "share".into()]
                .into_iter()
                .chain(KINDS.map(|kind| format!("{}s", kind.noun()))),
        );
        for program in
            self.sampled.programs.iter().sorted_by_key(|program| !program.samples).take(SITES_ON_THE_PAGE)
        {
            let samples = [program.samples].into_iter().chain(KINDS.map(|kind| program.of_kind(kind).own()));
            table.row(
                [program.name.clone()]
                    .into_iter()
                    .chain(samples.map(|samples| percent(self.share(samples).value))),
            );
        }
        table
    }

    fn plot(&self) -> Result<Option<Picture>> {
        let colours = KINDS.into_iter().zip([BLUE, VERMILION, GREEN]);
        let bar =
            |label, colour, samples| Row::new(label, colour, self.share(samples).map(|share| share * 100.0));
        let kinds = colours
            .clone()
            .map(|(kind, colour)| bar(format!("{}s", kind.noun()), colour, self.sampled.of_kind(kind).own()));
        let lines = self.shown(BARS).iter().zip(1..).filter_map(|(line, number)| {
            let (_, colour) = colours.clone().find(|(kind, _)| *kind == line.sites[0].kind)?;
            Some(bar(format!("{number}. {}", line.sites[0].location().label()), colour, line.hits.own()))
        });
        let rest = self.worthy_rest(BARS).map(|(name, samples)| bar(name, GREY, samples));
        let groups = [
            ("Each kind".into(), kinds.collect()),
            ("The dearest lines".into(), lines.collect()),
            ("The rest".into(), rest.collect()),
        ];
        Rows::new((Scale::Linear, "% of the CPU time"), groups)
            .draw(Caption::new("Where the time goes", "Each share of the samples, with its 95% interval."))
    }
}

impl Report for Judged<'_> {
    fn about(&self) -> About<'_> {
        About::plain(self.context, TITLE, self.warnings())
    }

    fn text(&self, _: bool) -> String {
        let listed = |(name, samples)| format!("   {:>10}  {name}", percent(self.share(samples).value));
        let line = |(line, number): (&Line, usize)| {
            let source = line.sites[0].source.iter().map(|source| format!("   | {source}"));
            let opening = [format!("{number}. {}", self.place(line))].into_iter().chain(source);
            opening
                .chain([wrap("   ", &self.figures(line))])
                .chain(self.targets(line).into_iter().map(listed))
                .join("\n")
        };
        let shown = self.shown(SITES_ON_THE_TERMINAL);
        let programs = (self.sampled.programs.len() > 1).then(|| table(&self.programs()));
        let rest = (self.sampled.samples() > 0)
            .then(|| format!("{REST}:\n{}", self.worthy_rest(SITES_ON_THE_TERMINAL).map(listed).join("\n")));
        let opening = [wrap("", &self.answer()), wrap("", &self.advice())].into_iter().chain(programs);
        let all = opening
            .chain(shown.iter().zip(1..).map(line))
            .chain(rest)
            .chain([paragraphs(self.notes(shown)), ending(self.context)]);
        all.filter(|part| !part.is_empty()).join("\n\n")
    }

    fn json(&self) -> Value {
        self.document()
    }

    fn sheets(&self) -> Vec<Filled> {
        vec![self.rows()]
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        let shown = self.shown(SITES_ON_THE_PAGE);
        let times = |title: &str, rows: Vec<(String, u64)>, out: &mut Document| {
            let mut table = Table::new([title, "share", "ms"]);
            for (name, samples) in rows {
                table.row([name, with_error(self.share(samples)), rough(self.milliseconds(samples).value)]);
            }
            (!table.rows.is_empty()).then(|| out.table(&table));
        };
        out.paragraph(&self.answer());
        out.answer(&self.advice());
        conditions(self.context, out);
        out.open_pictures([("sites", self.plot()?)]);
        self.notes(shown).iter().for_each(|note| out.paragraph(note));
        if !shown.is_empty() {
            out.section("Lines", "The dearest lines");
        }
        for (line, number) in shown.iter().zip(1..) {
            out.heading(&format!("{number}. {}", self.place(line)));
            line.sites[0].source.iter().for_each(|source| out.code(source));
            out.paragraph(&self.figures(line));
            times("target", self.targets(line), out);
        }
        out.section("The rest", REST);
        times("function", self.worthy_rest(SITES_ON_THE_PAGE).collect(), out);
        out.section("Programs", "Programs");
        out.table(&self.programs());
        out.section("Method", "Method and limits");
        out.prose(include_str!("method.md").trim());
        last_section(self.context, out);
        Ok(())
    }
}

impl Findings for Judged<'_> {
    fn side(&self) -> Side<'_> {
        let time = |group, name: String, key: Option<String>, samples| Time {
            group,
            key: key.unwrap_or(name.clone()),
            name,
            ms: self.milliseconds(samples),
        };
        let kinds = KINDS
            .map(|kind| time("kind", format!("{}s", kind.noun()), None, self.sampled.of_kind(kind).own()));
        // An edit moves the lines below it, and a build moves every address.
        let lines = self.lines.iter().map(|line| {
            let site = line.sites[0];
            let key =
                site.source.clone().or(site.function.clone()).map(|text| format!("{} {text}", site.kind));
            time("site", format!("{} at {}", site.kind.noun(), site.location()), key, line.hits.own())
        });
        let rest = self.rest().map(|(name, samples)| time("the rest", name, None, samples));
        Side {
            cpu_ms: Some(self.cpu_ms),
            times: kinds.into_iter().chain(lines).chain(rest).collect(),
            ..Side::default()
        }
    }
}
