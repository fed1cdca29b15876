//! What the studies show: which duels each has, and whether a change to a program pays.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::duel::{Bout, Duel, MUCH_MEMORY};
use super::evidence::Evidence;
use crate::core::Speed;
use crate::race::judge::Raced;
use crate::suite::data::{Design, Study, Variant};
use crate::timing::judge::Comparison;

/// A study that the run has, in whole or in part.
pub struct Studied<'a> {
    pub study: Study,
    pub variants: Vec<(Variant, Vec<Raced<'a>>)>,
}

impl<'a> Studied<'a> {
    pub fn all(evidence: &'a Evidence) -> Vec<Self> {
        let raced = evidence.raced();
        let races = raced.chunk_by(|a, b| a.scenario.series() == b.scenario.series());
        let races = races.filter_map(|steps| Some((steps[0].scenario.variant()?, steps.to_vec())));
        let studied = Study::iter().map(|study| {
            let variants = races.clone().filter(|(variant, _)| variant.study() == study).collect();
            Self { study, variants }
        });
        studied.filter(|studied| !studied.variants.is_empty()).collect()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Raced<'a>> {
        self.variants.iter().flat_map(|(_, steps)| steps)
    }

    pub fn is_timed(&self) -> bool {
        self.steps().any(|step| step.processes > 0)
    }
}

/// The comparisons that a variant's sentences make.
pub fn duels(variant: Variant) -> impl Iterator<Item = Duel> {
    pairs(variant).iter().map(move |&[design, other]| Duel(variant, design, other))
}

fn pairs(variant: Variant) -> &'static [[Design; 2]] {
    use Design::*;
    use Variant::*;
    match variant {
        InterpreterTree => &[
            [RustEnum, RustDyn],
            [RustArena, RustDyn],
            [RustClosures, RustDyn],
            [CppVariant, CppVirtual],
            [CppVisitor, CppVirtual],
        ],
        ShapesEven => &[
            [RustEnum, RustDyn],
            [CppVariant, CppVirtual],
            [RustSorted, RustDyn],
            [RustByType, RustDyn],
            [RustVectors, RustDyn],
        ],
        ShapesRareLarge => &[[RustEnum, RustDyn], [CppVariant, CppVirtual]],
        CallbacksCallSmall => {
            &[[CppTemplate, CppPointer], [CppStdFunction, CppPointer], [RustImplFn, RustDynFn]]
        }
        CallbacksCallLarge => &[[CppStdFunction, CppPointer], [RustBoxFn, RustDynFn]],
        CallbacksMakeSmall | CallbacksMakeLarge => {
            &[[CppStdFunction, CppFunctionRef], [RustBoxFn, RustDynFn]]
        }
        DevirtualiseOneType => &[
            [CppFinal, CppVirtual],
            [CppLeafFinal, CppLeaf],
            [CppLto, CppVirtual],
            [RustLto, RustDyn],
            [CFat, CInline],
        ],
        DevirtualiseTwoTypes => &[[CppPgo, CppVirtual], [CppLtoPgo, CppLto], [RustLtoPgo, RustLto]],
        ListCached | ListCachedMixed | ListUncached | ListUncachedMixed => &[[CEmbedded, CFat]],
        ErrorsNever | ErrorsOften => &[[RustThinError, RustDynError], [RustEnumError, RustDynError]],
        AsyncReady => &[[RustBoxedFuture, RustDynCall], [RustAsyncFn, RustDynCall]],
    }
}

pub type Trial<'a> = (Bout<'a>, Comparison);

pub struct Payoff<'a> {
    pub cases: usize,
    pub wins: usize,
    pub best: Option<Trial<'a>>,
    /// The case that bears the change out least, which a reader must check against their own.
    pub worst: Trial<'a>,
    /// The largest ratio of heaps, if it is large.
    pub memory: Option<(Bout<'a>, f64)>,
}

/// The first design of each duel has made the change. `None` without sound times.
pub fn payoff<'a>(duels: &[Duel], evidence: &'a Evidence) -> Option<Payoff<'a>> {
    let bouts = duels.iter().flat_map(|duel| duel.bouts(evidence)).flatten().collect_vec();
    let cases = bouts.iter().filter_map(|&bout| Some((bout, bout.trusted()?)));
    let cases = cases.sorted_by(|a, b| a.1.ratio.value.total_cmp(&b.1.ratio.value)).collect_vec();
    let with = |speed| cases.iter().filter(move |(_, comparison)| comparison.speed == speed);
    let undecided = cases.iter().rfind(|(_, comparison)| comparison.speed != Speed::Faster);
    let ratios = bouts.iter().filter_map(|&bout| Some((bout, bout.memory().ok()?)));
    Some(Payoff {
        cases: cases.len(),
        wins: with(Speed::Faster).count(),
        best: with(Speed::Faster).next().copied(),
        worst: *with(Speed::Slower).next_back().or(undecided).or(cases.last())?,
        memory: ratios.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, ratio)| *ratio >= MUCH_MEMORY),
    })
}
