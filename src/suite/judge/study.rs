//! Groups a run's scenarios by study, and lists the pairs of designs that each study's report compares.
//!
//! A variant may have ten designs, and most of their pairings answer no question. So the pairs are chosen here. Most
//! set a design against the plain dynamic call in the same language.

use itertools::Itertools;
use strum::IntoEnumIterator;
use vtable_race::judge::Raced;
use vtable_timing::judge::Comparison;

use super::design_pair::{Bout, Duel};
use super::evidence::Evidence;
use crate::suite::data::{Design, Study, Variant};

/// The scenarios that a run has of one study, which may be only some of them.
// RENAME: StudyResults
pub struct Studied<'a> {
    pub study: Study,
    /// Each variant that the run has, with a step for each of its sizes.
    pub variants: Vec<(Variant, Vec<Raced<'a>>)>,
}

impl<'a> Studied<'a> {
    /// Returns each study of which the run has any scenario, in the order of [`Study`].
    pub fn all(evidence: &'a Evidence) -> Vec<Self> {
        let mut studies = Study::iter().map(|study| Self { study, variants: Vec::new() }).collect_vec();

        // The sizes of a variant form one series, and are stored next to each other.
        for steps in evidence.raced().chunk_by(|a, b| a.scenario.series() == b.scenario.series()) {
            if let Some(variant) = Variant::of_scenario(steps[0].scenario)
                && let Some(results) = studies.iter_mut().find(|results| results.study == variant.study())
            {
                results.variants.push((variant, steps.to_vec()));
            }
        }

        studies.retain(|results| !results.variants.is_empty());
        studies
    }

    /// Returns the steps of all the variants.
    pub fn steps(&self) -> impl Iterator<Item = &Raced<'a>> {
        self.variants.iter().flat_map(|(_, steps)| steps)
    }

    /// Returns whether any step has times. A quick run, for one, lists the studies' scenarios without timing them.
    pub fn is_timed(&self) -> bool {
        self.steps().any(|step| step.processes > 0)
    }
}

/// Returns the pairs of designs that the report on a variant compares, in the order of its sentences.
// RENAME: design_pairs
pub fn duels(variant: Variant) -> impl Iterator<Item = Duel> {
    compared_designs(variant).iter().map(move |&[design, baseline]| Duel { variant, design, baseline })
}

/// Returns each design that is worth a sentence, followed by the baseline that it is compared with.
fn compared_designs(variant: Variant) -> &'static [[Design; 2]] {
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

/// A pair of rivals, with the ratio of their times.
// RENAME: TimedPair
pub type Trial<'a> = (Bout<'a>, Comparison);

/// Returns the rivals that stand for these designs, at every size and in every build that has trusted times.
// RENAME: timed_pairs
pub fn trials<'a>(design_pairs: &[Duel], evidence: &'a Evidence) -> Vec<Trial<'a>> {
    let mut timed = Vec::new();
    for designs in design_pairs {
        for pair in designs.bouts(evidence).unwrap_or_default() {
            if let Some(comparison) = pair.trusted() {
                timed.push((pair, comparison));
            }
        }
    }
    timed
}
