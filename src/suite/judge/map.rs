//! Which layout wins, over working set and predictability of types, in the C pair.

use std::ops::RangeInclusive;

use itertools::iproduct;

use super::evidence::Evidence;
use crate::core::Speed;
use crate::suite::data::Case;
use crate::timing::data::{C_EMBEDDED, C_FAT, Method, Mix};
use crate::timing::judge::Comparison;

/// The mix of each row's types, from the easiest to predict to the hardest.
const ROWS: [Option<Mix>; 3] = [None, Some(Mix::Cyclic), Some(Mix::Random)];

const TIE: RangeInclusive<f64> = 0.95..=1.05;

pub struct Square {
    pub method: Method,
    /// `None` where there is one type.
    pub mix: Option<Mix>,
    pub working_set_bytes: u64,
    /// Embedded ÷ fat.
    pub comparison: Comparison,
    pub typical: Comparison,
    /// `None` where it depends on the placement.
    pub winner: Option<Winner>,
}

impl Square {
    /// The longer time over the shorter.
    pub fn lead(&self) -> f64 {
        let ratio = self.comparison.ratio.value;
        ratio.max(ratio.recip())
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Winner {
    Embedded,
    Fat,
    /// Neither is clearly faster, and the whole interval lies within 5%.
    Tie,
    Unclear,
}

impl Winner {
    /// From embedded ÷ fat.
    pub fn of(comparison: Comparison) -> Self {
        match comparison.speed {
            Speed::Faster => Self::Embedded,
            Speed::Slower => Self::Fat,
            _ if comparison.bounds.lies_in(&TIE) == Some(true) => Self::Tie,
            _ => Self::Unclear,
        }
    }
}

pub fn map(evidence: &Evidence) -> Vec<Square> {
    let cell = |(method, mix, objects): (Method, Option<Mix>, f64)| {
        let step = evidence
            .step(mix.map_or(Case::WorkingSet(method), |mix| Case::Map(mix, method)), objects)
            .ok()?;
        let [comparison, typical] = step.compare_both(C_EMBEDDED, C_FAT).ok()?;
        let winner = Winner::of(comparison);
        let stands = match winner {
            Winner::Embedded | Winner::Fat => !typical.contradicts(&comparison),
            Winner::Tie => typical.bounds.lies_in(&TIE) != Some(false),
            Winner::Unclear => true,
        };
        let (working_set_bytes, winner) = (step.working_set_bytes() as u64, stands.then_some(winner));
        Some(Square { method, mix, working_set_bytes, comparison, typical, winner })
    };
    let sizes: Vec<_> =
        evidence.series(Case::Map(Mix::Random, Method::Log)).iter().map(|step| step.step()).collect();
    iproduct!([Method::Log, Method::Name], ROWS, sizes).filter_map(cell).collect()
}

/// The cell that a layout wins by most.
pub fn widest<'a>(cells: &[&'a Square], winner: Winner) -> Option<&'a Square> {
    cells
        .iter()
        .copied()
        .filter(|cell| cell.winner == Some(winner))
        .max_by(|a, b| a.lead().total_cmp(&b.lead()))
}

/// The layout to lean to, by its wins of over 10%. It is unclear if both have some, and `None` if most cells are.
pub fn lean(cells: &[&Square]) -> Option<Winner> {
    let unclear = cells.iter().filter(|cell| cell.winner == Some(Winner::Unclear)).count();
    let matters = |winner| widest(cells, winner).is_some_and(|cell| cell.lead() > 1.1);
    (2 * unclear < cells.len()).then(|| match (matters(Winner::Fat), matters(Winner::Embedded)) {
        (true, false) => Winner::Fat,
        (false, true) => Winner::Embedded,
        (true, true) => Winner::Unclear,
        (false, false) => Winner::Tie,
    })
}
