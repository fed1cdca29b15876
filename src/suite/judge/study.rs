//! Groups a run's scenarios by study, and lists the pairs of designs that each study's report compares.
//!
//! A variant may have ten designs, and most of their pairings answer no question. So the pairs are chosen here. Most
//! set a design against the plain dynamic call in the same language.

use itertools::Itertools;
use strum::IntoEnumIterator;
use vtable_race::judge::JudgedSize;
use vtable_timing::judge::Comparison;

use super::case::Case;
use super::design_pair::{DesignPair, RivalPair};
use super::evidence::Evidence;
use crate::suite::data::{Design, Study, StudyVariant};

/// The scenarios that a run has of one study, which may be only some of them.
pub struct StudyResults<'a> {
    pub study: Study,
    /// Each variant that the run has, with a step for each of its sizes.
    pub variants: Vec<(StudyVariant, Vec<JudgedSize<'a>>)>,
}

impl<'a> StudyResults<'a> {
    /// Returns each study of which the run has any scenario, in the order of [`Study`].
    pub fn all(evidence: &'a Evidence) -> Vec<Self> {
        let all_steps = evidence.study_steps();
        let with_steps = |variant| {
            let steps =
                all_steps.iter().filter(|step| StudyVariant::of_scenario(step.scenario) == Some(variant));
            let steps = steps.copied().collect_vec();
            (!steps.is_empty()).then_some((variant, steps))
        };
        Study::iter()
            .map(|study| Self { study, variants: study.variants().filter_map(with_steps).collect() })
            .filter(|results| !results.variants.is_empty())
            .collect()
    }

    /// Returns the steps of all the variants.
    pub fn steps(&self) -> impl Iterator<Item = &JudgedSize<'a>> {
        self.variants.iter().flat_map(|(_, steps)| steps)
    }

    /// Returns whether any step has times. A quick run, for one, lists the studies' scenarios without timing them.
    pub fn is_timed(&self) -> bool {
        self.steps().any(|step| step.process_count > 0)
    }
}

/// Returns the pairs of designs that the report on a variant compares, in the order of its sentences.
pub fn design_pairs(variant: StudyVariant) -> impl Iterator<Item = DesignPair> {
    compared_designs(variant).iter().map(move |&[design, baseline]| DesignPair { variant, design, baseline })
}

/// Returns each design that is worth a sentence, followed by the baseline that it is compared with.
fn compared_designs(variant: StudyVariant) -> &'static [[Design; 2]] {
    use Design::*;
    use StudyVariant::*;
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
        ShapesRuns | ShapesRareLarge => &[[RustEnum, RustDyn], [CppVariant, CppVirtual]],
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
        PredictorSequence => &[[CppCompares, CppVirtual]],
        StorageShortLived | StorageKept => &[
            [RustSmallBuffer, RustDyn],
            [RustBumpArena, RustDyn],
            [RustEnum, RustDyn],
            [CppSmallBuffer, CppUniquePtr],
            [CppBumpArena, CppUniquePtr],
            [CppVariant, CppUniquePtr],
        ],
        HardeningPredictable | HardeningRandom => {
            &[[CppCfi, CppLto], [CppCfProtection, CppVirtual], [CppRetpoline, CppVirtual]]
        }
        CastsRandom => &[[CppTag, CppDynamicCast]],
        ForwardingChain => &[[CppTemplate, CppVirtual]],
    }
}

/// A pair of rivals, with the ratio of their times.
pub type TimedPair<'a> = (RivalPair<'a>, Comparison);

/// Returns the rivals that stand for these designs, at every size and in every build that has trusted times.
pub fn timed_pairs<'a>(design_pairs: &[DesignPair], evidence: &'a Evidence) -> Vec<TimedPair<'a>> {
    let mut timed = Vec::new();
    for designs in design_pairs {
        for pair in designs.rival_pairs(evidence).unwrap_or_default() {
            if let Some(comparison) = pair.trusted_comparison() {
                timed.push((pair, comparison));
            }
        }
    }
    timed
}

/// Returns a case for each size and each build at which these designs have trusted times.
pub fn study_cases<'a>(design_pairs: &[DesignPair], evidence: &'a Evidence) -> Vec<Case<'a>> {
    let timed = timed_pairs(design_pairs, evidence).into_iter();
    timed.map(|(pair, comparison)| Case::in_one_order(pair.summary, comparison)).collect()
}
