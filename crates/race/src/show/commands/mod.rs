//! Shows a race of commands on the terminal, as JSON and as a page.
//!
//! There is one table. For whole runs it has a row for each rival, with its time, its memory and its size. For the
//! benchmarks of a harness it has a row for each rival in each benchmark, with only the time that the harness reported.
//! The notes and the conclusion that follow it are worded in `sentences`.

mod sentences;
#[cfg(test)]
mod tests;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;
use vtable_compare::judge::ComparedRun;
use vtable_compare::show::ComparableReport;
use vtable_report::plot::{Caption, ChartRow, Picture, RowChart, Scale, colour_by_index};
use vtable_report::{
    Document, FilledSheet, Report, RunDescription, RunFact, Table, render_table, wrap, wrap_paragraphs,
    write_conditions,
};
use vtable_stats::{count_with_noun, format_bytes, format_nanos, join_with_and, time_unit};
use vtable_timing::data::Metric;
use vtable_timing::judge::{RivalSummary, ScenarioSummary};

use super::cells::{against_baseline, cell};
use super::json::RaceJson;
use crate::judge::commands::JudgedCommandRace;
use sentences::{conclusion, notes, unit};

/// The most benchmarks that the plot of ratios shows for one rival. Those with the largest changes are chosen.
const MOST_PLOTTED: usize = 40;

/// A column that the table has only for whole runs.
struct UsageColumn {
    title: &'static str,
    metric: Metric,
    format: fn(f64) -> String,
}

impl Report for JudgedCommandRace<'_> {
    fn describe_run(&self) -> RunDescription<'_> {
        let mut facts = Vec::new();
        for (name, rival) in self.named_rivals() {
            if let Some(commit) = &rival.commit {
                facts.push(RunFact::new(format!("Commit of {name}"), commit.clone()));
            }
            if !rival.programs.is_empty() {
                let sizes = rival
                    .programs
                    .iter()
                    .map(|program| format!("{} ({})", program.name, format_bytes(program.bytes)));
                facts.push(RunFact::new(format!("Executables of {name}"), join_with_and(sizes)));
            }
        }
        let circumstances = vec![
            RunFact::new("Duration", format!("{} s", self.race.session.seconds)),
            RunFact::new("The suite's own part, builds aside", format_nanos(self.race.own_seconds * 1e9)),
        ];
        RunDescription {
            context: self.timings.context,
            title: "Which is faster?",
            warnings: Vec::new(),
            builds: facts,
            checks: Vec::new(),
            circumstances,
        }
    }

    fn text(&self, _: bool) -> String {
        let figures =
            self.figures().map(|(heading, figures)| format!("{heading}\n{}", render_table(&figures)));
        let parts = figures.into_iter().chain([wrap_paragraphs(notes(self)), wrap("", &conclusion(self))]);
        parts.filter(|part| !part.is_empty()).join("\n\n")
    }

    fn json(&self) -> Value {
        vtable_report::to_json(&RaceJson::new(&self.timings, conclusion(self), notes(self)))
    }

    fn sheets(&self) -> Vec<FilledSheet> {
        self.timings.sheets(Vec::new())
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        out.answer(&conclusion(self));
        write_conditions(self.timings.context, out);
        out.open_pictures([("race", self.plot_times()?), ("race-ratios", self.plot_ratios()?)]);
        out.section("Figures", "Figures");
        if let Some((heading, figures)) = self.figures() {
            out.heading(&heading);
            out.table(&figures);
        }
        for note in notes(self) {
            out.paragraph(&note);
        }
        out.section("Method", "Method and limits");
        out.raw_markdown(include_str!("method.md").trim());
        Ok(())
    }
}

impl ComparableReport for JudgedCommandRace<'_> {
    fn to_compared_run(&self) -> ComparedRun<'_> {
        ComparedRun::new(&self.timings, vec![("--interleave", self.race.is_interleaved().to_string())])
    }
}

impl JudgedCommandRace<'_> {
    fn heading(&self, summary: &ScenarioSummary) -> String {
        let what = match (self.race.is_of_benchmarks, self.race.is_interleaved()) {
            (true, _) => "Time of an iteration, as the harness gives it",
            (_, true) => "CPU time of a run, in alternate slices",
            _ => "Elapsed time of a run",
        };
        summary.core.label(format!("{what}, over {}", count_with_noun(summary.process_count, unit(self))))
    }

    fn usage_columns(&self) -> Vec<UsageColumn> {
        let mut columns = Vec::new();
        if self.race.is_of_benchmarks {
            return columns;
        }
        // The main column of an interleaved race is already the CPU time.
        if !self.race.is_interleaved() {
            columns.push(UsageColumn { title: "CPU time", metric: Metric::CpuNs, format: format_nanos });
        }
        let format: fn(f64) -> String = |size| format_bytes(size as u64);
        columns.push(UsageColumn { title: "peak memory", metric: Metric::PeakBytes, format });
        columns.push(UsageColumn { title: "size", metric: Metric::CodeBytes, format });
        columns
    }

    /// Returns the heading and the table of figures, if anything was timed.
    fn figures(&self) -> Option<(String, Table)> {
        let summaries = &self.timings.summaries;
        if !summaries[0].was_timed() {
            return None;
        }

        let usage_columns = self.usage_columns();
        let mut titles = vec!["", "time", "÷ baseline (95%)", "verdict"];
        if self.race.is_of_benchmarks {
            titles.insert(0, "benchmark");
        }
        titles.extend(usage_columns.iter().map(|column| column.title));

        let mut table = Table::new(titles);
        for summary in summaries {
            for (index, rival) in summary.rivals.iter().enumerate() {
                let name = &rival.rival.name;
                let mut row = Vec::new();
                if self.race.is_of_benchmarks {
                    row.push(if index == 0 { summary.scenario.name.clone() } else { String::new() });
                }
                row.push(name.clone());
                row.push(cell(rival, Metric::Ns, format_nanos));
                row.extend(against_baseline(summary, name));
                row.extend(usage_columns.iter().map(|column| cell(rival, column.metric, column.format)));
                table.add_row(row);
            }
        }
        Some((self.heading(&summaries[0]), table))
    }

    /// Plots the time of each rival's whole run. A race of benchmarks has no such plot.
    fn plot_times(&self) -> Result<Option<Picture>> {
        let [summary] = &self.timings.summaries[..] else { return Ok(None) };
        if self.race.is_of_benchmarks {
            return Ok(None);
        }
        let nanos = |rival: &RivalSummary| rival.timing.as_ref().ok().map(|timing| timing.nanos);
        let longest = summary.rivals.iter().filter_map(nanos).map(|nanos| nanos.value).fold(0.0, f64::max);
        let (nanos_per_unit, unit_name) = time_unit(longest);
        let row = |(place, rival): (usize, &RivalSummary)| {
            Some(ChartRow::new(
                &rival.rival.name,
                colour_by_index(place),
                nanos(rival)?.map(|nanos| nanos / nanos_per_unit),
            ))
        };
        let rows = summary.rivals.iter().enumerate().filter_map(row).collect();
        RowChart::new((Scale::Linear, unit_name), [(self.heading(summary), rows)])
            .draw(Caption::new("Time of a run", "With 95% intervals. Lower is faster."))
    }

    /// Plots each rival's ratios to the baseline. They are far better known than its times, since the two ran in pairs.
    fn plot_ratios(&self) -> Result<Option<Picture>> {
        let group = |(place, (name, _)): (usize, (&str, _))| {
            let ratios = self.timings.summaries.iter().filter_map(|summary| {
                Some((summary, summary.compare(name, &summary.scenario.baseline).ok()?.ratio))
            });
            let largest = ratios.k_largest_by(MOST_PLOTTED, |(_, a), (_, b)| {
                a.value.ln().abs().total_cmp(&b.value.ln().abs())
            });
            let rows =
                largest.sorted_by(|(_, a), (_, b)| a.value.total_cmp(&b.value)).map(|(summary, ratio)| {
                    let label = if self.race.is_of_benchmarks { &summary.scenario.name } else { name };
                    ChartRow::new(summary.core.label(label), colour_by_index(place), ratio)
                });
            (format!("{name} ÷ {}", self.race.scenarios[0].baseline), rows.collect())
        };
        let title = if self.race.scenarios.len() > MOST_PLOTTED {
            "The largest changes"
        } else {
            "Time against the baseline"
        };
        RowChart::new((Scale::Log, "ratio of times"), self.named_rivals().enumerate().skip(1).map(group))
            .draw(Caption::new(title, "With 95% intervals. Below 1 is faster than the baseline."))
    }
}
