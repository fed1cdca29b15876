//! Plots of a race.

use anyhow::Result;

use crate::judge::{Raced, builds};
use vtable_core::cut;
use vtable_report::plot::{Caption, Line, Lines, Picture, Row, Rows, Scale, by_place};
use vtable_stats::{count, opening};
use vtable_timing::judge::Summary;

pub const PLOT_KEY: &str = "Timed at the typical placement, with 95% intervals. Lower is faster.";

/// `names` has every rival in the plot, and so chooses the colours.
pub fn group(step: &Summary, names: &[&str], label: impl Fn(&str) -> String) -> (String, Vec<Row>) {
    let rows = step.rivals.iter().filter_map(|each| {
        let place = names.iter().position(|name| *name == each.rival.name).unwrap_or(0);
        Some(Row::new(label(&each.rival.name), by_place(place), each.timing.as_ref().ok()?.cycles))
    });
    (step.core.label(opening(&step.scenario.setting())), rows.collect())
}

pub fn cycles(steps: &[Raced]) -> Result<Option<Picture>> {
    let names: Vec<_> = builds(steps).map(|(name, _)| name).collect();
    Rows::new((Scale::Linear, "cycles an item"), steps.iter().map(|step| group(step, &names, str::to_string)))
        .draw(Caption::new("Cost of an item", PLOT_KEY))
}

/// Shows where the lead changes hands.
pub fn ratios(steps: &[Raced]) -> Result<Option<Picture>> {
    let [first, _, ..] = steps else { return Ok(None) };
    let baseline = &first.scenario.baseline;
    let size = |step: &Raced| step.heat.size as f64;
    let others = builds(steps).enumerate().filter(|(_, (name, _))| name != baseline);
    let lines = others.map(|(place, (name, _))| {
        let points =
            steps.iter().filter_map(|step| Some((size(step), step.compare(name, baseline).ok()?.ratio)));
        let shared = steps.iter().filter(|step| step.core.is_shared()).map(size).collect();
        Line { shared, ..Line::new(name, by_place(place), points) }
    });
    let axes = ((Scale::Log, "items"), (Scale::Log, "time ÷ the baseline's"));
    Lines {
        x_label: |size| count(size as u64),
        y_marks: vec![(1.0, cut(baseline, 40))],
        ..Lines::new(axes.0, axes.1, lines)
    }
    .draw(Caption::new("Time against the baseline, by size", PLOT_KEY))
}
