//! The questions that readers come with, answered in plain words. What is said holds at the best placement and at
//! the typical one, so that an answer needs neither word.

use itertools::Itertools;

use crate::core::{Speed, bytes, count, counted, exact, figure, listed};
use crate::suite::data::Case;
use crate::suite::data::Design::*;
use crate::suite::data::Variant::*;
use crate::suite::judge::{Duel, Evidence, Winner, memory_crossover};
use crate::timing::data::{C_DIRECT, C_EMBEDDED, C_FAT, Method, RUST_DYN};
use crate::timing::judge::{Comparison, Summary, margin};
use crate::timing::show::{relation, span, widest_gap};

pub struct Answer {
    pub question: &'static str,
    pub text: String,
}

/// To each question that the run has sound figures for.
pub fn of(evidence: &Evidence) -> Vec<Answer> {
    let layouts = layouts(evidence);
    let answers = [
        ("What does a dynamic call cost?", cost(evidence)),
        ("When is the vtable pointer better in the handle?", better(evidence, &layouts, Winner::Fat)),
        ("When is it better in the object?", better(evidence, &layouts, Winner::Embedded)),
        ("When does it make no clear difference?", undecided(&layouts)),
        ("When should I use neither?", neither(evidence)),
    ];
    let answered = answers.into_iter().filter(|(_, sentences)| !sentences.is_empty());
    answered.map(|(question, sentences)| Answer { question, text: sentences.join(". ") + "." }).collect()
}

fn at_any_placement(summary: &Summary, name: &str, baseline: &str) -> Option<Comparison> {
    let [best, typical] = summary.compare_both(name, baseline).ok()?;
    Some(best.spanning(typical))
}

/// Completes "X is ... Y".
fn against(comparison: Comparison) -> String {
    match Winner::of(comparison) {
        Winner::Tie if comparison.speed != Speed::Same => {
            format!("within {} of", widest_gap([comparison.ratio]))
        }
        _ => relation(comparison),
    }
}

/// "5.11 to 5.46 cycles".
fn cycles(summary: &Summary) -> Option<String> {
    let timing = summary.timing(C_FAT).ok()?;
    let both = [timing.cycles.value, timing.typical.value].into_iter().sorted_by(f64::total_cmp);
    Some(both.map(figure).dedup().join(" to ") + " cycles")
}

fn time(summary: &Summary) -> Option<String> {
    Some(format!("{} (about {:.1} ns)", cycles(summary)?, summary.timing(C_FAT).ok()?.nanos.value))
}

fn cost(evidence: &Evidence) -> Vec<String> {
    let cached = evidence.trusted(Case::Cached(Method::Log));
    let predictable = cached.and_then(|cached| {
        let (time, direct) = (time(cached)?, against(at_any_placement(cached, C_FAT, C_DIRECT)?));
        Some(cached.core.label(format!(
            "With one type and the objects in cache, it takes {time}, which is {direct} a direct call"
        )))
    });
    let shared = cached.and_then(|cached| {
        let shared = cached.while_shared(evidence.context.machine)?;
        Some(format!("While another thread shared the core, it took {}", cycles(&shared)?))
    });
    let mixed = evidence.trusted(Case::ThreeTypes).and_then(|mixed| {
        Some(mixed.core.label(format!("With three types in random order, it takes {}", time(mixed)?)))
    });
    [predictable, shared, mixed].into_iter().flatten().collect()
}

/// Embedded ÷ fat, after the words for each case.
fn layouts(evidence: &Evidence) -> Vec<(String, Comparison)> {
    let cases = [
        Case::Cached(Method::Log),
        Case::SpacedMixed,
        Case::Uncached(Method::Name),
        Case::Uncached(Method::Log),
        Case::ManyHandles,
    ];
    let case = |case| {
        let summary = evidence.trusted(case)?;
        let workload = summary.scenario.workload?;
        let far = || Some(format!("{} of objects in shuffled order", bytes(workload.working_set()?)));
        let words = match case {
            Case::Cached(_) => "with one type in cache".into(),
            Case::SpacedMixed => format!("with {} types in random order, in cache", workload.types),
            Case::Uncached(Method::Name) => format!("on {} that the method never reads", far()?),
            Case::Uncached(_) => format!("on {} that the method updates", far()?),
            _ => format!("with {} handles to {} objects", count(workload.handles()), count(workload.objects)),
        };
        Some((summary.core.label(words), at_any_placement(summary, C_EMBEDDED, C_FAT)?))
    };
    cases.into_iter().filter_map(case).collect()
}

fn better(evidence: &Evidence, layouts: &[(String, Comparison)], layout: Winner) -> Vec<String> {
    let wins = layouts.iter().filter(|(_, comparison)| Winner::of(*comparison) == layout);
    let wins =
        wins.map(|(case, comparison)| format!("{} faster {case}", margin(comparison.ratio))).join("; ");
    let speed = match wins.is_empty() {
        true => format!("It is clearly faster in none of the {} here", counted(layouts.len(), "case")),
        false => format!("It is {wins}"),
    };
    let memory =
        memory_crossover(&evidence.series(Case::MemoryPacked), C_EMBEDDED, C_FAT).map(|(at, smaller)| {
            let when = match (exact(at).as_str(), (smaller == C_FAT) == (layout == Winner::Fat)) {
                ("1", true) => "handles outnumber objects".into(),
                ("1", false) => "objects outnumber handles".into(),
                (at, true) => format!("there are over {at} handles for each"),
                (at, false) => format!("there are under {at} handles for each"),
            };
            format!("With the objects in an array, it takes less memory when {when}")
        });
    (!layouts.is_empty()).then_some(speed).into_iter().chain(memory).collect()
}

fn undecided(layouts: &[(String, Comparison)]) -> Vec<String> {
    let sentence = |(case, comparison): &(String, Comparison)| match Winner::of(*comparison) {
        Winner::Tie => {
            Some(format!("The two are within {} of each other {case}", widest_gap([comparison.ratio])))
        }
        Winner::Unclear => Some(format!("Neither is clearly faster {case}")),
        Winner::Embedded | Winner::Fat => None,
    };
    layouts.iter().filter_map(sentence).collect()
}

/// The alternatives that people ask about, each over all the sizes of the programs that try it.
const ALTERNATIVES: [(&str, &[Duel]); 3] = [
    ("If you know every type and their order doesn't matter", &[Duel(ShapesEven, RustVectors, RustDyn)]),
    ("For a tiny callback", &[Duel(CallbacksCallSmall, CppTemplate, CppPointer)]),
    (
        "Depending on the program and its size",
        &[Duel(ShapesEven, RustEnum, RustDyn), Duel(InterpreterTree, RustEnum, RustDyn)],
    ),
];

fn neither(evidence: &Evidence) -> Vec<String> {
    let studied = ALTERNATIVES.iter().filter_map(|(lead, duels)| {
        let bouts = duels.iter().flat_map(|duel| duel.bouts(evidence)).flatten();
        let all = bouts.filter_map(|bout| bout.trusted()).collect_vec();
        let comparison = all.iter().copied().reduce(Comparison::spanning)?;
        let said = match comparison.speed {
            Speed::Inconclusive if all.iter().any(|each| each.speed.has_a_winner()) => {
                format!("from {} than", span(comparison.ratio))
            }
            _ => relation(comparison),
        };
        let Duel(_, design, other) = duels[0];
        Some(comparison.core.label(format!("{lead}, {} is {said} {}", design.words(), other.words())))
    });
    let studied = studied.collect_vec();
    if studied.is_empty() { of_the_logger(evidence).into_iter().collect() } else { studied }
}

/// For a run without the studies.
fn of_the_logger(evidence: &Evidence) -> Option<String> {
    let summary = evidence.trusted(Case::ThreeTypes)?;
    let said = [("rust-generic", "a Vec for each type"), ("rust-enum", "an enum")].map(|(name, words)| {
        Some(format!("{words} is {} dyn", against(at_any_placement(summary, name, RUST_DYN)?)))
    });
    let said = listed(said.into_iter().collect::<Option<Vec<_>>>()?);
    Some(summary.core.label(format!(
        "If you know every type, then with one-line methods and three types in random order, {said}"
    )))
}

#[cfg(test)]
mod tests {
    use crate::core::Reading;
    use crate::output::Report;
    use crate::suite::show::{advice, answers};
    use crate::testing::{Made, level_run, processes, set_cycles};

    fn answer(run: &Made, question: &str) -> String {
        let found =
            answers::of(&run.evidence()).into_iter().find(|answer| answer.question.contains(question));
        found.map(|answer| answer.text).unwrap_or_default()
    }

    #[test]
    fn each_case_goes_under_the_layout_that_wins_it() {
        let mut run = level_run();
        assert!(answer(&run, "in the handle").starts_with("It is clearly faster in none of the 5 cases"));
        run.time("spaced-mixed", &[("c-embedded", 13.0)]);
        run.time("uncached-name", &[("c-embedded", 80.0)]);
        let fat = answer(&run, "in the handle");
        assert!(fat.starts_with("It is 30% faster with 4 types in random order, in cache; "), "{fat}");
        assert!(
            fat.contains("times faster on 128 MiB of objects in shuffled order that the method never reads")
        );
        assert!(
            fat.contains("objects outnumber handles")
                && !answer(&run, "no clear difference").contains("4 types")
        );

        run.time("spaced-mixed", &[("c-fat", 13.0)]);
        assert!(answer(&run, "in the object").starts_with("It is 30% faster with 4 types"));
    }

    #[test]
    fn a_lead_at_one_placement_alone_is_no_lead() {
        let mut run = level_run();
        let lucky =
            processes(4, |rival, placement, _| [[5.0, 12.0], [10.0; 2]][rival.min(1)][placement.min(1)]);
        run.scenario_mut("spaced-mixed").timing = Some(Reading::Measured(lucky));
        assert!(answer(&run, "no clear difference").contains("Neither is clearly faster with 4 types"));
    }

    #[test]
    fn an_alternative_is_given_over_all_its_sizes_or_else_by_the_logger() {
        let mut run = level_run();
        run.time("shapes-even-1000", &[("rust-enum", 5.0)]);
        run.time("interpreter-tree-256", &[("rust-enum", 15.0)]);
        assert!(
            answer(&run, "neither")
                .ends_with("an enum is from 2.0 times faster to 50% slower than Box<dyn>.")
        );
        run.studies.clear();
        run.time("three-types", &[("rust-generic", 2.0)]);
        assert!(answer(&run, "neither").contains("a Vec for each type is 5.0 times faster than dyn"));
    }

    #[test]
    fn a_timer_in_doubt_gives_no_advice_and_no_timed_answer() {
        let mut run = level_run();
        assert!(
            answer(&run, "cost").contains("10.0 cycles (about 5.0 ns), which is as fast as a direct call")
        );
        set_cycles(run.session.selfcheck.as_mut().unwrap(), &[]);
        let findings = run.findings();
        assert!(
            advice::of(&findings.evidence).is_empty()
                && answers::of(&findings.evidence)
                    .iter()
                    .all(|each| each.text.contains("less memory") && !each.text.contains("faster"))
        );
        assert!(findings.about().warnings[0].contains("failed its self-check"));
    }
}
