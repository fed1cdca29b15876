//! The plots of a race of source files: each rival's cost at each size, and its ratio to the baseline.

use anyhow::Result;
use vtable_core::cut;
use vtable_report::plot::{Caption, Line, Lines, Picture, Row, Rows, Scale, by_place};
use vtable_stats::{count, opening};
use vtable_timing::judge::Summary;

use crate::judge::{Raced, builds};

pub const PLOT_KEY: &str = "Timed at the typical placement, with 95% intervals. Lower is faster.";

/// Returns the title and the rows for one size in a chart of cycles.
///
/// `names` has every rival in the whole plot, and so chooses the colours. `label` turns a name into its row's label.
// RENAME: row_group
pub fn group(summary: &Summary, names: &[&str], label: impl Fn(&str) -> String) -> (String, Vec<Row>) {
    let rows = summary.rivals.iter().filter_map(|rival| {
        let place = names.iter().position(|name| *name == rival.rival.name).unwrap_or(0);
        Some(Row::new(label(&rival.rival.name), by_place(place), rival.timing.as_ref().ok()?.cycles))
    });
    (summary.core.label(opening(&summary.scenario.setting())), rows.collect())
}

/// Plots each rival's cycles for an item, with a group of rows for each size.
pub fn cycles(sizes: &[Raced]) -> Result<Option<Picture>> {
    let names: Vec<_> = builds(sizes).map(|(name, _)| name).collect();
    Rows::new(
        (Scale::Linear, "cycles an item"),
        sizes.iter().map(|judged| group(judged, &names, str::to_string)),
    )
    .draw(Caption::new("Cost of an item", PLOT_KEY))
}

/// Plots each rival's ratio to the baseline against the size, which shows where the lead changes hands.
pub fn ratios(sizes: &[Raced]) -> Result<Option<Picture>> {
    let [first, _, ..] = sizes else { return Ok(None) };
    let baseline = &first.scenario.baseline;
    let size = |judged: &Raced| judged.heat.size as f64;
    let others = builds(sizes).enumerate().filter(|(_, (name, _))| name != baseline);
    let lines = others.map(|(place, (name, _))| {
        let points = sizes
            .iter()
            .filter_map(|judged| Some((size(judged), judged.compare(name, baseline).ok()?.ratio)));
        let shared = sizes.iter().filter(|judged| judged.core.is_shared()).map(size).collect();
        Line { shared, ..Line::new(name, by_place(place), points) }
    });
    Lines {
        x_label: |size| count(size as u64),
        y_marks: vec![(1.0, cut(baseline, 40))],
        ..Lines::new((Scale::Log, "items"), (Scale::Log, "time ÷ the baseline's"), lines)
    }
    .draw(Caption::new("Time against the baseline, by size", PLOT_KEY))
}
