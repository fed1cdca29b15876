//! Says which layout is faster: the vtable pointer embedded in the object, or a fat pointer that carries it.
//!
//! No one scenario can answer that, since the winner depends on whether the method touches the object, on whether the
//! objects are in cache, and on whether the branch predictor can guess the type. The *map* is a grid over those three
//! conditions, with a winner in each cell.
//!
//! Only the two mechanisms in C are compared, since they have one compiler and differ in nothing but layout. Every
//! ratio here is `c-embedded`'s time divided by `c-fat`'s, so a ratio over 1 favours the fat pointer.

use std::ops::RangeInclusive;

use itertools::{Itertools, iproduct};
use vtable_stats::SpeedVerdict;
use vtable_timing::data::{C_EMBEDDED, C_FAT, Method, Mix};
use vtable_timing::judge::{Comparison, ScenarioSummary};

use super::evidence::Evidence;
use super::study::{design_pairs, timed_pairs};
use crate::suite::data::{ScenarioName, Study};

/// The orders of types that the map covers, from the easiest to predict to the hardest. `None` stands for one type.
const TYPE_MIXES: [Option<Mix>; 3] = [None, Some(Mix::Cyclic), Some(Mix::Random)];

/// The ratios that count as a tie: those within 5%.
const TIE: RangeInclusive<f64> = 0.95..=1.05;

/// A win affects the overall advice only if the longer time is more than this many times the shorter.
const IMPORTANT_LEAD: f64 = 1.1;

/// A cell of the map: the two layouts compared in one scenario.
pub struct MapCell<'a> {
    summary: &'a ScenarioSummary<'a>,
    pub method: Method,
    /// The order in which the types come, or `None` if there is one type.
    pub mix: Option<Mix>,
    pub working_set_bytes: u64,
    /// The ratio of times with each loop at its best placement.
    pub comparison: Comparison,
    /// The ratio of times at the typical placement, which is the geometric mean over all of them.
    pub typical: Comparison,
    /// The winner at the best placement, or `None` if the typical placement contradicts it.
    pub winner: Option<LayoutWinner>,
}

impl MapCell<'_> {
    /// Returns the longer time divided by the shorter.
    pub fn lead_factor(&self) -> f64 {
        let ratio = self.comparison.ratio.value;
        ratio.max(ratio.recip())
    }
}

/// The layout that is faster.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum LayoutWinner {
    Embedded,
    Fat,
    /// Neither is clearly faster, and the whole confidence interval lies within 5%.
    Tie,
    /// Neither is clearly faster, but the confidence interval is too wide for a tie.
    Unclear,
}

impl LayoutWinner {
    /// Returns the winner, given the embedded layout's time divided by the fat one's.
    pub fn of(comparison: Comparison) -> Self {
        match comparison.speed {
            SpeedVerdict::Faster => Self::Embedded,
            SpeedVerdict::Slower => Self::Fat,
            _ if comparison.bounds.lies_in(&TIE) == Some(true) => Self::Tie,
            _ => Self::Unclear,
        }
    }
}

/// Returns the cells that the run has times for, in order of method, then of mix, and then of working set.
pub fn layout_map<'a>(evidence: &'a Evidence) -> Vec<MapCell<'a>> {
    // A quick run has only the random mix, so that series gives the sizes for all of them.
    let random_steps = evidence.series(ScenarioName::Map(Mix::Random, Method::Log));
    let object_counts = random_steps.iter().map(|summary| summary.sweep_value()).collect_vec();

    iproduct!([Method::Log, Method::Name], TYPE_MIXES, object_counts)
        .filter_map(|(method, mix, objects)| map_cell(evidence, method, mix, objects))
        .collect()
}

fn map_cell<'a>(
    evidence: &'a Evidence,
    method: Method,
    mix: Option<Mix>,
    objects: f64,
) -> Option<MapCell<'a>> {
    let series = match mix {
        Some(mix) => ScenarioName::Map(mix, method),
        None => ScenarioName::WorkingSet(method),
    };
    let summary = evidence.step(series, objects).ok()?;
    let [best, typical] = summary.compare_best_and_typical(C_EMBEDDED, C_FAT).ok()?;

    let winner = LayoutWinner::of(best);
    let depends_on_placement = match winner {
        LayoutWinner::Embedded | LayoutWinner::Fat => typical.contradicts(&best),
        LayoutWinner::Tie => typical.bounds.lies_in(&TIE) == Some(false),
        LayoutWinner::Unclear => false,
    };
    Some(MapCell {
        summary,
        method,
        mix,
        working_set_bytes: summary.working_set_bytes() as u64,
        comparison: best,
        typical,
        winner: if depends_on_placement { None } else { Some(winner) },
    })
}

/// Returns the comparisons on which the overall advice about layouts rests, each with its scenario.
///
/// They are the cells of the map, two more scenarios of the Logger, and the study of linked lists. The Logger's ratios
/// span both the best placement and the typical one. A run without a map has no such comparisons.
pub fn layout_comparisons<'a>(evidence: &'a Evidence) -> Vec<(&'a ScenarioSummary<'a>, Comparison)> {
    let cells = layout_map(evidence);
    if cells.is_empty() {
        return Vec::new();
    }

    let in_map = cells.iter().map(|cell| cell.summary);
    let outside_map = [ScenarioName::Cached(Method::Log), ScenarioName::ManyHandles]
        .map(|name| evidence.trusted_scenario(name));
    let mut comparisons = Vec::new();
    for summary in in_map.chain(outside_map.into_iter().flatten()) {
        if let Some(comparison) = summary.compare_at_any_placement(C_EMBEDDED, C_FAT) {
            comparisons.push((summary, comparison));
        }
    }

    let list_designs = Study::List.variants().flat_map(design_pairs).collect_vec();
    for (pair, comparison) in timed_pairs(&list_designs, evidence) {
        comparisons.push((pair.summary, comparison));
    }
    comparisons
}

/// Returns the layout to recommend for speed, judging by the wins of over 10% among `comparisons`.
///
/// If both layouts have such wins, the answer is `Unclear`. If neither has, it is `Tie`, unless at least half of the
/// comparisons are unclear. Then the run can't say, and the answer is `None`.
pub fn overall_winner(comparisons: &[Comparison]) -> Option<LayoutWinner> {
    let won_by =
        |winner| comparisons.iter().filter(move |&&comparison| LayoutWinner::of(comparison) == winner);
    // The logarithm treats a ratio and its reciprocal alike.
    let is_important = |comparison: &Comparison| comparison.ratio.value.ln().abs() > IMPORTANT_LEAD.ln();

    let fat_wins = won_by(LayoutWinner::Fat).any(is_important);
    let embedded_wins = won_by(LayoutWinner::Embedded).any(is_important);
    let most_are_clear = 2 * won_by(LayoutWinner::Unclear).count() < comparisons.len();
    match (fat_wins, embedded_wins) {
        (true, false) => Some(LayoutWinner::Fat),
        (false, true) => Some(LayoutWinner::Embedded),
        (true, true) => Some(LayoutWinner::Unclear),
        (false, false) if most_are_clear => Some(LayoutWinner::Tie),
        (false, false) => None,
    }
}
