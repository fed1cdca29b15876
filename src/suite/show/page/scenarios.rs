//! Every scenario, with all its figures.

use itertools::Itertools;

use super::Page;
use crate::suite::show::notes;
use vtable_race::show::figures;
use vtable_report::{Document, Table, address};
use vtable_stats::{bytes, exact, opening};
use vtable_timing::data::Metric;
use vtable_timing::judge::{Contender, Source, Summary};
use vtable_timing::show::{times, while_shared};

impl Page<'_> {
    pub fn scenarios_and_method(&self, out: &mut Document) {
        out.section("Scenarios", "Scenarios");
        out.paragraph(
            "Times and counts are for one call, or in a study for one item. A ratio is a design's time over the \
             baseline's, so under 1 is faster. Ratios and verdicts are for the best placement, or in a study for the typical one.",
        );
        let summaries = &self.evidence.summaries;
        for name in summaries.iter().map(|step| step.scenario.series_or_name()).unique() {
            let steps = summaries.iter().filter(|step| step.scenario.series_or_name() == name).collect_vec();
            let first = steps[0].scenario;
            let more = if steps.len() > 1 {
                format!(", and {} more like it", steps.len() - 1)
            } else {
                String::new()
            };
            let at = address::scenario(name);
            out.tagged_fold("", &at, &at, &(opening(&first.setting()) + &more), |out| {
                for step in &steps {
                    match step.scenario.sweep {
                        None => self.figures(out, step),
                        Some(_) => out.at(&address::scenario(&step.scenario.name), |out| {
                            out.heading(&step.scenario.name);
                            out.paragraph(&format!("{}.", opening(&step.scenario.setting())));
                            self.figures(out, step);
                        }),
                    }
                }
                notes::of(&steps).iter().for_each(|note| out.paragraph(note));
            });
        }
        out.section("Method", "Method and limits");
        out.prose(include_str!("method.md").trim());
    }

    fn figures(&self, out: &mut Document, step: &Summary) {
        let sources: [&[_]; 3] = [&[Source::Trace, Source::Layout], &[Source::Callgrind], &[Source::Perf]];
        let shown = match step.is_linked {
            true => vec![(!step.rivals.is_empty()).then(|| figures(step))],
            false => [times(step)].into_iter().chain(sources.map(|sources| counts(step, sources))).collect(),
        };
        shown.iter().flatten().for_each(|table| out.table(table));
        while_shared(step, self.evidence.context.machine).inspect(|note| out.paragraph(note));
    }
}

/// Each rival's sizes, or what was counted for one call. `None` if the `sources` have no figures.
fn counts(summary: &Summary, sources: &[Source]) -> Option<Table> {
    let figures =
        summary.rivals.iter().flat_map(Contender::figures).filter(|figure| sources.contains(&figure.source));
    let columns = figures.map(|figure| (figure.metric, figure.source)).sorted().dedup().collect_vec();
    let titles = columns.iter().map(|(metric, source)| match source {
        Source::Perf => summary.core.label(format!("{}, by the hardware", title(*metric))),
        Source::Callgrind => format!("{}, simulated", title(*metric)),
        _ => title(*metric),
    });
    let mut table = Table::new([String::new()].into_iter().chain(titles));
    for contender in &summary.rivals {
        let cell = |&(metric, source)| match contender.figure(metric, source) {
            Ok(size) if source == Source::Layout => bytes(size.value as u64),
            Ok(count) if count.low == count.high => exact(count.value),
            Ok(count) => count.to_string(),
            Err(_) => "unmeasured".into(),
        };
        table.row([contender.rival.name.clone()].into_iter().chain(columns.iter().map(cell)));
    }
    (!columns.is_empty()).then_some(table)
}

/// For the title of a column.
fn title(metric: Metric) -> String {
    match metric {
        Metric::L1dMisses => "L1 misses".into(),
        Metric::LlcMisses => "last-cache misses".into(),
        Metric::ObjectBytes => "one object".into(),
        Metric::HandleBytes => "one handle".into(),
        Metric::TotalBytes => "total memory".into(),
        _ => metric.to_string().replace('-', " "),
    }
}
