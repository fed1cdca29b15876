//! Which layout wins, over working set and predictability of types, in the C pair.

use std::ops::RangeInclusive;

use itertools::iproduct;

use super::{Comparison, Evidence, Speed};
use crate::record::{C_EMBEDDED, C_FAT, Case, Method, Mix};

/// Each row's title and mix, from the easiest to predict to the hardest.
const ROWS: [(&str, Option<Mix>); 3] = [
    ("one type", None),
    ("4 types in rotation", Some(Mix::Cyclic)),
    ("4 types at random", Some(Mix::Random)),
];

const TIE: RangeInclusive<f64> = 0.95..=1.05;

pub struct Cell {
    pub method: Method,
    pub types: &'static str,
    pub working_set_bytes: u64,
    /// Embedded ÷ fat.
    pub comparison: Comparison,
    pub typical: Comparison,
    /// `None` where it depends on the placement.
    pub winner: Option<Winner>,
}

impl Cell {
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

pub fn cells(evidence: &Evidence) -> Vec<Cell> {
    let cell = |(method, (types, mix), objects): (Method, (&'static str, Option<Mix>), f64)| {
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
        Some(Cell { method, types, working_set_bytes, comparison, typical, winner })
    };
    let sizes: Vec<_> =
        evidence.series(Case::Map(Mix::Random, Method::Log)).iter().map(|step| step.step()).collect();
    iproduct!([Method::Log, Method::Name], ROWS, sizes).filter_map(cell).collect()
}
