//! Plots for choosing: between languages, alternatives and owners, and between two runs.

use anyhow::Result;
use itertools::Itertools;

use super::Plot;
use super::canvas::{Caption, Scale};
use super::cost::{CYCLES, TIMED};
use super::models::group;
use super::palette::{GREY, PINK};
use super::rows::{Row, Rows};
use crate::analysis::Evidence;
use crate::analysis::changes::{Changes, Ratio};
use crate::record::{ALTERNATIVES, CORE, GRID};
use crate::report::choices::GRID_SCENARIOS;

pub fn grid(evidence: &Evidence) -> Result<Option<Plot>> {
    let by_layout =
        |name: &str| GRID.concat().iter().position(|each| *each == name).map(|index| (index % 2, index));
    let groups = GRID_SCENARIOS.map(|(scenario, heading)| {
        let (heading, mut rows) = group(evidence, heading, scenario, |name| by_layout(name).is_some());
        rows.sort_by_key(|row| by_layout(&row.label));
        (heading, rows)
    });
    let title = "Two layouts in three languages: in the object first, and then in the handle";
    Rows::new((Scale::Linear, CYCLES), groups).draw(Caption::new("grid", title, TIMED))
}

/// As [`group`], with the bytes of one object and of its handle in each label.
fn sized_group(
    evidence: &Evidence,
    heading: &str,
    scenario: &str,
    wanted: impl Fn(&str) -> bool,
) -> (String, Vec<Row>) {
    let (heading, mut rows) = group(evidence, heading, scenario, wanted);
    for row in &mut rows {
        if let Ok(size) = evidence.scenario(scenario).and_then(|summary| summary.footprint(&row.label)) {
            row.label += &format!(", {} + {} B", size.object_bytes, size.handle_bytes);
        }
    }
    (heading, rows)
}

pub fn alternatives(evidence: &Evidence) -> Result<Option<Plot>> {
    let scenarios = [
        ("One type", "cached-log"),
        ("Three types, sorted", "three-types-sorted"),
        ("Three types at random", "three-types"),
    ];
    let shown = |name: &str| CORE.contains(&name) || ALTERNATIVES.contains(&name);
    let groups = scenarios.map(|(heading, scenario)| sized_group(evidence, heading, scenario, shown));
    let subtitle = format!("{TIMED} Sizes are of an object and its handle.");
    let title = "Dynamic dispatch beside the alternatives, which may inline";
    Rows::new((Scale::Linear, CYCLES), groups).draw(Caption::new("alternatives", title, &subtitle))
}

pub fn ownership(evidence: &Evidence) -> Result<Option<Plot>> {
    let actions = [
        ("Create and drop", "ownership-create"),
        ("Move into a function and back", "ownership-move"),
        ("Share with a function, and drop the copy", "ownership-share"),
        ("Call", "ownership-call"),
    ];
    let groups = actions.map(|(heading, scenario)| sized_group(evidence, heading, scenario, |_| true));
    let subtitle = format!("{TIMED} Sizes are of the allocation and the owner.");
    Rows::new((Scale::Linear, "cycles"), groups).draw(Caption::new(
        "ownership",
        "The cost of owning a logger",
        &subtitle,
    ))
}

pub fn changes(changes: &Changes) -> Result<Option<Plot>> {
    const SHOWN: usize = 16;
    let order = |a: &&Ratio, b: &&Ratio| b.moved.cmp(&a.moved).then(b.shift().total_cmp(&a.shift()));
    let groups = changes.ratios.iter().sorted_by(order).take(SHOWN).map(|ratio| {
        let rows = [("first run", GREY), ("second run", PINK)].into_iter().zip(ratio.runs).map(
            |((label, colour), run)| Row {
                label: run.core.label(label),
                total: run.ratio,
                parts: vec![(colour, run.ratio.value)],
            },
        );
        let moved = if ratio.moved { "moved" } else { "within noise" };
        (format!("{}: {} ÷ {} ({moved})", ratio.scenario, ratio.name, ratio.baseline), rows.collect())
    });
    let subtitle = "Each ratio is from within its own run, with its 95% interval.";
    Rows::new((Scale::Log, "ratio of times (log scale)"), groups).draw(Caption::new(
        "compare",
        "The ratios that differ most",
        subtitle,
    ))
}
