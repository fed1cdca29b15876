//! Which layout wins, over working set and predictability of types, in the C pair.

use std::ops::RangeInclusive;

use itertools::{Itertools, iproduct};

use super::evidence::Evidence;
use super::study::{duels, trials};
use crate::suite::data::{Case, Study};
use vtable_stats::Speed;
use vtable_timing::data::{C_EMBEDDED, C_FAT, Method, Mix};
use vtable_timing::judge::{Comparison, Summary};

/// The mix of each row's types, from the easiest to predict to the hardest.
const ROWS: [Option<Mix>; 3] = [None, Some(Mix::Cyclic), Some(Mix::Random)];

const TIE: RangeInclusive<f64> = 0.95..=1.05;

pub struct Square<'a> {
    step: &'a Summary<'a>,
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

impl Square<'_> {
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

pub fn map<'a>(evidence: &'a Evidence) -> Vec<Square<'a>> {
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
        Some(Square { step, method, mix, working_set_bytes, comparison, typical, winner })
    };
    let sizes: Vec<_> =
        evidence.series(Case::Map(Mix::Random, Method::Log)).iter().map(|step| step.step()).collect();
    iproduct!([Method::Log, Method::Name], ROWS, sizes).filter_map(cell).collect()
}

/// Embedded ÷ fat in C, wherever a run with a map has timed both: there, in two cases more, and in the lists.
pub fn layout_trials<'a>(evidence: &'a Evidence) -> Vec<(&'a Summary<'a>, Comparison)> {
    let mut steps = map(evidence).iter().map(|square| square.step).collect_vec();
    if steps.is_empty() {
        return Vec::new();
    }
    steps.extend(
        [Case::Cached(Method::Log), Case::ManyHandles].into_iter().filter_map(|case| evidence.trusted(case)),
    );
    let lists = trials(&Study::List.variants().flat_map(duels).collect_vec(), evidence);
    let loggers =
        steps.into_iter().filter_map(|step| Some((step, step.at_any_placement(C_EMBEDDED, C_FAT)?)));
    loggers.chain(lists.into_iter().map(|(bout, comparison)| (bout.step, comparison))).collect()
}

/// The layout to lean to, by its wins of over 10%. It is unclear if both have some, and `None` if neither has
/// and most cases are unclear.
pub fn lean(cases: &[Comparison]) -> Option<Winner> {
    let won_by = |winner| cases.iter().filter(move |&&case| Winner::of(case) == winner);
    let matters = |winner| won_by(winner).any(|case| case.ratio.value.ln().abs() > 1.1f64.ln());
    match (matters(Winner::Fat), matters(Winner::Embedded)) {
        (true, false) => Some(Winner::Fat),
        (false, true) => Some(Winner::Embedded),
        (true, true) => Some(Winner::Unclear),
        (false, false) => (2 * won_by(Winner::Unclear).count() < cases.len()).then_some(Winner::Tie),
    }
}
