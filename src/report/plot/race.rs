//! Plots of a race.

use anyhow::Result;

use super::canvas::{Caption, Picture, Scale};
use super::lines::{Line, Lines};
use super::palette::Paint;
use super::rows::{Row, Rows};
use crate::analysis::Summary;
use crate::analysis::race::Race;
use crate::units::count;

const TIMED: &str = "Timed, at the typical link, with 95% intervals.";

pub fn cycles(race: &Race) -> Result<Option<Picture>> {
    let group = |step: &Summary| {
        let rows = step.rivals.iter().enumerate().filter_map(|(place, each)| {
            let total = each.timing.as_ref().ok()?.cycles;
            Some(Row {
                label: each.rival.name.clone(),
                total,
                parts: vec![(Paint::by_place(place), total.value)],
            })
        });
        (step.core.label(&step.scenario.description), rows.collect())
    };
    Rows::new((Scale::Linear, "cycles an item"), race.steps.iter().map(group))
        .draw(race.record, Caption::new("Cost of an item", TIMED))
}

/// Shows where the lead changes hands.
pub fn ratios(race: &Race) -> Result<Option<Picture>> {
    let [first, _, ..] = race.steps else { return Ok(None) };
    let baseline = &first.scenario.baseline;
    let size = |step: &Summary| step.scenario.size.unwrap_or(1) as f64;
    let others = race.record.builds().enumerate().filter(|(_, (name, _))| name != baseline);
    let lines = others.map(|(place, (name, _))| {
        let points =
            race.steps.iter().filter_map(|step| Some((size(step), step.compare(name, baseline).ok()?.ratio)));
        let shared = race.steps.iter().filter(|step| step.core.is_shared()).map(size).collect();
        Line { paint: Paint::by_place(place), shared, ..Line::of(name, points) }
    });
    let axes = (
        (Scale::Log, "items (log scale)"),
        (Scale::Log, "time ÷ the baseline's: lower is faster (log scale)"),
    );
    Lines {
        x_label: |size| count(size as u64),
        y_marks: vec![(1.0, baseline.clone())],
        ..Lines::new(axes.0, axes.1, lines)
    }
    .draw(race.record, Caption::new("Time against the baseline, by size", TIMED))
}
