//! A race of commands, on the terminal and as a page.

mod sentences;
#[cfg(test)]
mod tests;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::cells::{against_baseline, cell};
use super::json::RaceJson;
use crate::judge::commands::Judged;
use sentences::{conclusion, notes, unit};
use vtable_compare::judge::Side;
use vtable_compare::show::Findings;
use vtable_report::plot::{Caption, Picture, Row, Rows, Scale, by_place};
use vtable_report::{About, Document, Filled, Report, Table, conditions, paragraphs, table, wrap};
use vtable_stats::{bytes, counted, listed, time, time_unit};
use vtable_timing::data::Metric;
use vtable_timing::judge::{Contender, Summary};

const MOST_PLOTTED: usize = 40;

impl Report for Judged<'_> {
    fn about(&self) -> About<'_> {
        let facts = self.contestants().flat_map(|(name, each)| {
            let sizes =
                each.programs.iter().map(|program| format!("{} ({})", program.name, bytes(program.bytes)));
            let sizes = Some(listed(sizes)).filter(|sizes| !sizes.is_empty());
            let facts = [("Commit", each.commit.clone()), ("Executables", sizes)];
            facts.into_iter().filter_map(move |(title, value)| Some((format!("{title} of {name}"), value?)))
        });
        let times = [
            ("Duration", format!("{} s", self.race.session.seconds)),
            ("The suite's own part, builds aside", time(self.race.own_seconds * 1e9)),
        ];
        About {
            context: self.timings.context,
            title: "Which is faster?",
            warnings: Vec::new(),
            builds: facts.collect(),
            checks: Vec::new(),
            circumstances: times.map(|(title, value)| (title.into(), value)).into(),
        }
    }

    fn text(&self, _: bool) -> String {
        let figures = self.figures().map(|(heading, figures)| format!("{heading}\n{}", table(&figures)));
        let parts = figures.into_iter().chain([paragraphs(notes(self)), wrap("", &conclusion(self))]);
        parts.filter(|part| !part.is_empty()).join("\n\n")
    }

    fn json(&self) -> Value {
        vtable_report::to_json(&RaceJson::new(&self.timings, conclusion(self), notes(self)))
    }

    fn sheets(&self) -> Vec<Filled> {
        self.timings.sheets(Vec::new())
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        out.answer(&conclusion(self));
        conditions(self.timings.context, out);
        out.open_pictures([("race", self.times()?), ("race-ratios", self.ratios()?)]);
        out.section("Figures", "Figures");
        if let Some((heading, figures)) = self.figures() {
            out.heading(&heading);
            out.table(&figures);
        }
        notes(self).iter().for_each(|note| out.paragraph(note));
        out.section("Method", "Method and limits");
        out.prose(include_str!("method.md").trim());
        Ok(())
    }
}

impl Findings for Judged<'_> {
    fn side(&self) -> Side<'_> {
        Side::new(&self.timings, vec![("--interleave", self.race.is_interleaved().to_string())])
    }
}

impl Judged<'_> {
    fn heading(&self, step: &Summary) -> String {
        let what = match (self.race.is_of_benchmarks, self.race.is_interleaved()) {
            (true, _) => "Time of an iteration, as the harness gives it",
            (_, true) => "CPU time of a run, in alternate slices",
            _ => "Elapsed time of a run",
        };
        step.core.label(format!("{what}, over {}", counted(step.processes, unit(self))))
    }

    /// With their heading, if anything was timed.
    fn figures(&self) -> Option<(String, Table)> {
        let (steps, of_benchmarks) = (&self.timings.summaries, self.race.is_of_benchmarks);
        let size: fn(f64) -> String = |size| bytes(size as u64);
        let further = [
            ("CPU time", Metric::CpuNs, time as _, !of_benchmarks && !self.race.is_interleaved()),
            ("peak memory", Metric::PeakBytes, size, !of_benchmarks),
            ("size", Metric::CodeBytes, size, !of_benchmarks),
        ];
        let further = further.iter().filter(|(.., is_shown)| *is_shown);
        let titles =
            ["", "time", "÷ baseline (95%)", "verdict"].into_iter().chain(further.clone().map(|each| each.0));
        let mut table = Table::new(of_benchmarks.then_some("benchmark").into_iter().chain(titles));
        for step in steps {
            for (place, each) in step.rivals.iter().enumerate() {
                let lead = of_benchmarks
                    .then(|| if place == 0 { step.scenario.name.clone() } else { String::new() });
                let name = &each.rival.name;
                let own = [name.clone(), cell(each, Metric::Ns, time)]
                    .into_iter()
                    .chain(against_baseline(step, name));
                let further = further.clone().map(|&(_, metric, show, _)| cell(each, metric, show));
                table.row(lead.into_iter().chain(own).chain(further));
            }
        }
        steps[0].was_run().then(|| (self.heading(&steps[0]), table))
    }

    fn times(&self) -> Result<Option<Picture>> {
        let ([step], false) = (&self.timings.summaries[..], self.race.is_of_benchmarks) else {
            return Ok(None);
        };
        let nanos = |each: &Contender| each.timing.as_ref().ok().map(|timing| timing.nanos);
        let (unit, name) =
            time_unit(step.rivals.iter().filter_map(nanos).map(|each| each.value).fold(0.0, f64::max));
        let row = |(place, each): (usize, &Contender)| {
            Some(Row::new(&each.rival.name, by_place(place), nanos(each)?.map(|nanos| nanos / unit)))
        };
        let rows = step.rivals.iter().enumerate().filter_map(row).collect();
        Rows::new((Scale::Linear, name), [(self.heading(step), rows)])
            .draw(Caption::new("Time of a run", "With 95% intervals. Lower is faster."))
    }

    /// A rival's ratios are far better known than its times, since it ran in pairs.
    fn ratios(&self) -> Result<Option<Picture>> {
        let group = |(place, (name, _)): (usize, (&str, _))| {
            let all = self.timings.summaries.iter();
            let ratios =
                all.filter_map(|step| Some((step, step.compare(name, &step.scenario.baseline).ok()?.ratio)));
            let largest = ratios
                .k_largest_by(MOST_PLOTTED, |a, b| a.1.value.ln().abs().total_cmp(&b.1.value.ln().abs()));
            let rows = largest.sorted_by(|a, b| a.1.value.total_cmp(&b.1.value)).map(|(step, ratio)| {
                let label = if self.race.is_of_benchmarks { &step.scenario.name } else { name };
                Row::new(step.core.label(label), by_place(place), ratio)
            });
            (format!("{name} ÷ {}", self.race.scenarios[0].baseline), rows.collect())
        };
        let title = if self.race.scenarios.len() > MOST_PLOTTED {
            "The largest changes"
        } else {
            "Time against the baseline"
        };
        Rows::new((Scale::Log, "ratio of times"), self.contestants().enumerate().skip(1).map(group))
            .draw(Caption::new(title, "With 95% intervals. Below 1 is faster than the baseline."))
    }
}
