//! Plots for choosing between languages, alternatives and owners.

use anyhow::Result;

use super::cost::{CYCLES, TIMED};
use super::models::group;
use crate::suite::data::Case;
use crate::suite::judge::Evidence;
use vtable_report::plot::{Caption, Picture, Row, Rows, Scale};
use vtable_timing::data::{CORE, Method, Style};

/// The scenarios that all six mechanisms of the grid run, with what each shows.
pub const GRID_SCENARIOS: [(Case, &str); 4] = [
    (Case::Cached(Method::Log), "One type, in cache"),
    (Case::ThreeTypes, "Three types at random"),
    (Case::ScatteredName, "Scattered objects that the method ignores"),
    (Case::Cached(Method::Info), "A default method, which embedded C and C++ share among their types"),
];

pub fn grid(evidence: &Evidence) -> Result<Option<Picture>> {
    let by_layout = |name: &str| evidence.design(name).map(|design| (design.style, design.language));
    let groups = GRID_SCENARIOS.map(|(scenario, heading)| {
        let (heading, mut rows) =
            group(evidence, heading, scenario, |name| evidence.has_style(name, Style::LAYOUTS));
        rows.sort_by_key(|row| by_layout(&row.label));
        (heading, rows)
    });
    let subtitle =
        format!("{TIMED} The first three have the vtable pointer in the object, and the rest in the handle.");
    let title = "Two layouts in three languages";
    Rows::new((Scale::Linear, CYCLES), groups).draw(Caption::new(title, &subtitle))
}

/// As [`group`], with the bytes of one object and of its handle in each label.
fn sized_group(
    evidence: &Evidence,
    heading: &str,
    scenario: Case,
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

pub fn alternatives(evidence: &Evidence) -> Result<Option<Picture>> {
    let scenarios = [
        ("One type", Case::Cached(Method::Log)),
        ("Three types, sorted", Case::ThreeTypesSorted),
        ("Three types at random", Case::ThreeTypes),
    ];
    let shown = |name: &str| CORE.contains(&name) || evidence.has_style(name, Style::ALTERNATIVES);
    let groups = scenarios.map(|(heading, scenario)| sized_group(evidence, heading, scenario, shown));
    let subtitle = format!("{TIMED} Sizes are of an object and its handle.");
    let title = "Dynamic dispatch beside the alternatives, which may inline";
    Rows::new((Scale::Linear, CYCLES), groups).draw(Caption::new(title, &subtitle))
}

pub fn ownership(evidence: &Evidence) -> Result<Option<Picture>> {
    let actions = [
        ("Create and drop", Case::OwnershipCreate),
        ("Move into a function and back", Case::OwnershipMove),
        ("Share with a function, and drop the copy", Case::OwnershipShare),
        ("Call", Case::OwnershipCall),
    ];
    let groups = actions.map(|(heading, scenario)| sized_group(evidence, heading, scenario, |_| true));
    let subtitle = format!("{TIMED} Sizes are of the allocation and the owner.");
    Rows::new((Scale::Linear, "cycles"), groups).draw(Caption::new("The cost of owning a logger", &subtitle))
}
