//! The run in a few sentences.

use itertools::Itertools;

use super::claims::{Judgement, Verdict};
use super::study::Duel;
use super::wording::{opening, relation, trusted, versus, which_layout};
use super::{Evidence, Summary};
use crate::record::study::Design::*;
use crate::record::study::Variant::*;
use crate::record::{C_DIRECT, C_FAT, Case, Method};
use crate::units::{counted, figure};

/// What people ask most of the studies. Each variant makes a headline.
const STUDIED: &[Duel] = &[
    Duel(ShapesEven, RustEnum, RustDyn),
    Duel(ShapesEven, RustSorted, RustDyn),
    Duel(ShapesEven, RustVectors, RustDyn),
    Duel(InterpreterTree, RustEnum, RustDyn),
    Duel(CallbacksCallSmall, CppTemplate, CppPointer),
    Duel(CallbacksMakeLarge, CppStdFunction, CppFunctionRef),
    Duel(DevirtualiseOneType, CppLto, CppVirtual),
    Duel(DevirtualiseOneType, RustLto, RustDyn),
];

pub fn of(evidence: &Evidence, claims: &[Judgement]) -> Vec<String> {
    let timed = [cost_of_a_call(evidence), used_object(evidence), ignored_object(evidence)];
    timed.into_iter().flatten().chain(refuted_claims(claims)).collect()
}

pub fn of_studies(evidence: &Evidence) -> Vec<String> {
    STUDIED
        .chunk_by(|a, b| a.variant() == b.variant())
        .filter_map(|duels| of_variant(evidence, duels))
        .collect()
}

fn of_variant(evidence: &Evidence, duels: &[Duel]) -> Option<String> {
    let mut sentences = duels.iter().flat_map(|duel| duel.sentences(evidence));
    let first = format!("{}: {}", opening(duels[0].variant().setting()), sentences.next()?);
    Some([first].into_iter().chain(sentences.map(|sentence| opening(&sentence))).join(". ") + ".")
}

/// "5.02 cycles".
fn cycles(summary: &Summary, name: &str) -> Option<String> {
    Some(format!("{} cycles", figure(summary.timing(name).ok()?.cycles.value)))
}

fn cost_of_a_call(evidence: &Evidence) -> Option<String> {
    let cached = trusted(evidence, Case::Cached(Method::Log))?;
    let typical = figure(cached.timing(C_FAT).ok()?.typical.value);
    let cost =
        format!("{} at its loop's best placement, and {typical} at a typical one", cycles(cached, C_FAT)?);
    // Two times side by side would show a difference that only their paired ratio can vouch for.
    let against_direct = versus(cached, (C_FAT, "it"), (C_DIRECT, "a direct call"))?;
    let shared = cached.while_shared(&evidence.record.machine).and_then(|shared| {
        let against_direct = relation(shared.weigh(shared.compare(C_FAT, C_DIRECT).ok()?.ratio, true));
        let cost = cycles(&shared, C_FAT)?;
        Some(format!(
            "While another thread shared the core, it took {cost}, and was {against_direct} a direct call"
        ))
    });
    let mixed = trusted(evidence, Case::ThreeTypes).and_then(|mixed| {
        Some(
            mixed.core.label(format!("With three types in random order, it takes {}", cycles(mixed, C_FAT)?)),
        )
    });
    let sentences = [
        Some(cached.core.label(format!("A predictable dynamic call in cache takes {cost}"))),
        Some(opening(&against_direct)),
        shared,
        mixed,
    ];
    Some(sentences.into_iter().flatten().join(". ") + ".")
}

fn used_object(evidence: &Evidence) -> Option<String> {
    let cases = [
        (Case::Cached(Method::Log), "With one type whose method uses an object in L1"),
        (Case::Uncached(Method::Log), "Out of cache"),
        (Case::SpacedMixed, "With four types in random order, and the objects in L1"),
    ];
    let [first, rest @ ..] =
        cases.map(|(scenario, case)| Some(format!("{case}, {}.", which_layout(evidence, scenario)?)));
    Some([first?].into_iter().chain(rest.into_iter().flatten()).join(" "))
}

fn ignored_object(evidence: &Evidence) -> Option<String> {
    let uncached = which_layout(evidence, Case::Uncached(Method::Name))?;
    Some(format!("With one type whose method ignores an object that is out of cache, {uncached}."))
}

fn refuted_claims(claims: &[Judgement]) -> Option<String> {
    let count = |verdict| claims.iter().filter(|judged| judged.outcome.verdict == verdict).count();
    let (held, refuted) = (count(Verdict::Holds), count(Verdict::Refuted));
    let decided = counted(held + refuted, "common claim");
    (held + refuted > 0)
        .then(|| format!("This run decided {decided} of {}, and refuted {refuted}.", claims.len()))
}

#[cfg(test)]
mod tests {
    use crate::analysis::Findings;
    use crate::analysis::testing::{level_run, set_cycles};

    #[test]
    fn a_tie_for_one_type_does_not_hide_a_lead_for_several() {
        let mut run = level_run();
        run.time("spaced-mixed", &[("c-embedded", 13.0)]);
        let headline = &Findings::of(&run).headlines[1];
        assert!(headline.contains("one type whose method uses an object in L1, the two layouts tie"));
        assert!(headline.contains("the objects in L1, the fat pointer is 30% faster"), "{headline}");
    }

    #[test]
    fn a_timer_in_doubt_gives_no_advice_and_no_timed_headline() {
        let mut run = level_run();
        assert_eq!(Findings::of(&run).headlines.len(), 4);
        assert_eq!(Findings::of(&run).studied.len(), 5);
        assert!(
            Findings::of(&run).headlines[0].contains("10.0 at a typical one. It is as fast as a direct call")
        );
        set_cycles(run.selfcheck.as_mut().unwrap(), &[]);
        let findings = Findings::of(&run);
        assert_eq!((findings.advice.len(), findings.headlines.len(), findings.studied.len()), (0, 1, 0));
        assert!(findings.warnings[0].contains("failed its self-check"));
    }
}
