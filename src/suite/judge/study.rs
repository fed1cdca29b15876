//! What the studies show: which duels each has, and whether a change to a program pays.

use strum::IntoEnumIterator;

use super::duel::{Bout, Duel};
use super::evidence::Evidence;
use crate::suite::data::{Design, Study, Variant};
use vtable_race::judge::Raced;
use vtable_timing::judge::Comparison;

/// A study that the run has, in whole or in part.
pub struct Studied<'a> {
    pub study: Study,
    pub variants: Vec<(Variant, Vec<Raced<'a>>)>,
}

impl<'a> Studied<'a> {
    pub fn all(evidence: &'a Evidence) -> Vec<Self> {
        let raced = evidence.raced();
        let races = raced.chunk_by(|a, b| a.scenario.series() == b.scenario.series());
        let races =
            races.filter_map(|steps| Some((Variant::of_scenario(steps[0].scenario)?, steps.to_vec())));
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

/// Each case that has sound times.
pub fn trials<'a>(duels: &[Duel], evidence: &'a Evidence) -> Vec<Trial<'a>> {
    let bouts = duels.iter().flat_map(|duel| duel.bouts(evidence)).flatten();
    bouts.filter_map(|bout| Some((bout, bout.trusted()?))).collect()
}
