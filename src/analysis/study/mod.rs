//! What the studies show.

mod duel;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::race::Race;
use super::wording::opening;
use super::{Evidence, Summary};
use crate::record::study::{Design, Study, Variant};
pub use duel::{Bout, Duel, MUCH_MEMORY};

/// A study that the run has, in whole or in part.
pub struct Studied<'a> {
    pub study: Study,
    pub variants: Vec<(Variant, Race<'a>)>,
    evidence: &'a Evidence<'a>,
}

impl<'a> Studied<'a> {
    pub fn all(evidence: &'a Evidence) -> Vec<Self> {
        let races = evidence.summaries.chunk_by(|a, b| a.scenario.series() == b.scenario.series());
        let races = races.filter_map(|steps| {
            Some((steps[0].scenario.variant()?, Race { record: evidence.record, steps }))
        });
        let studied = Study::iter().map(|study| {
            let variants = races.clone().filter(|(variant, _)| variant.study() == study).collect();
            Self { study, variants, evidence }
        });
        studied.filter(|studied| !studied.variants.is_empty()).collect()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Summary<'a>> {
        self.variants.iter().flat_map(|(_, race)| race.steps)
    }

    pub fn is_timed(&self) -> bool {
        self.steps().any(|step| step.processes > 0)
    }

    /// For each variant, a phrase that says what was done, and the sentences on it.
    pub fn conclusions(&self) -> Vec<(String, Vec<String>)> {
        let conclusion = |(variant, race): &(Variant, Race)| {
            let duels = pairs(*variant).iter().map(|&[design, other]| Duel(*variant, design, other));
            let mut sentences = duels.clone().flat_map(|duel| duel.sentences(self.evidence)).collect_vec();
            if sentences.is_empty() {
                sentences.push(match race.steps.iter().find_map(|step| step.doubt.as_ref()) {
                    Some(doubt) if race.builds().count() > 0 => format!("there is no verdict, since {doubt}"),
                    _ => format!("it is unmeasured: {}", self.obstacles(duels)),
                });
            }
            (opening(variant.setting()), sentences.iter().map(|sentence| opening(sentence) + ".").collect())
        };
        self.variants.iter().map(conclusion).collect()
    }

    fn obstacles(&self, mut duels: impl Iterator<Item = Duel>) -> String {
        let obstacle = |duel: Duel| duel.bouts(self.evidence).and_then(|bouts| bouts[0].compare()).err();
        duels.find_map(obstacle).unwrap_or_default()
    }
}

/// The comparisons that a variant's sentences make.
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
