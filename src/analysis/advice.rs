//! The run in plain words: its headlines, and advice for the machine that it ran on.

use itertools::Itertools;

use super::claims::{Judgement, Verdict};
use super::conditions::SHARING_COULD_TURN_IT;
use super::map::{Cell, Winner};
use super::sweep::memory_crossover;
use super::{Comparison, Evidence, Interval, Speed, Summary};
use crate::record::{C_DIRECT, C_EMBEDDED, C_FAT, Case, Method, RUST_DYN};
use crate::units::{bytes, counted, exact, figure, listed};

pub fn headlines(evidence: &Evidence, claims: &[Judgement]) -> Vec<String> {
    let timed = [cost_of_a_call(evidence), used_object(evidence), ignored_object(evidence)];
    timed.into_iter().flatten().chain(refuted_claims(claims)).collect()
}

pub fn advice(evidence: &Evidence, map: &[Cell]) -> Vec<String> {
    let sentences = [
        by_method(map, Method::Log, "use"),
        by_method(map, Method::Name, "ignore"),
        many_handles(evidence),
        default_methods(evidence),
        closed_set(evidence),
    ];
    sentences.into_iter().flatten().collect()
}

/// Nothing is said of a scenario whose timer is in doubt.
fn trusted<'a>(evidence: &'a Evidence, case: Case) -> Option<&'a Summary<'a>> {
    evidence.scenario(case).ok().filter(|summary| summary.doubt.is_none())
}

/// By how much one of two times is the longer. A loose figure comes with its interval.
pub(super) fn margin(ratio: Interval) -> String {
    let Interval { value, low, high } = ratio;
    let [factor, least, most] =
        if value >= 1.0 { [value, low, high] } else { [value, high, low].map(f64::recip) };
    let (show, unit): (fn(f64) -> String, _) = match factor {
        2.0.. => (|factor| format!("{factor:.1}"), " times"),
        _ => (|factor| format!("{:.0}", (factor - 1.0) * 100.0), "%"),
    };
    let size = if most / least > 1.04 { format!("{} to {}", show(least), show(most)) } else { show(factor) };
    size + unit
}

/// Completes "X is ... Y".
fn relation(Comparison { ratio, speed, .. }: Comparison) -> String {
    match speed {
        Speed::Faster => format!("{} faster than", margin(ratio)),
        Speed::Slower => format!("{} slower than", margin(ratio)),
        Speed::Same => "as fast as".into(),
        Speed::Inconclusive => "not clearly faster or slower than".into(),
    }
}

/// "X is 20% faster than Y", where each rival is a name in the scenario and the words for it.
fn versus(
    summary: &Summary,
    (name, subject): (&str, &str),
    (baseline, other): (&str, &str),
) -> Option<String> {
    let [best, typical] = summary.compare_both(name, baseline).ok()?;
    if best.core.is_shared() && best.speed == Speed::Inconclusive {
        return Some(format!(
            "how {subject} compares with {other} is inconclusive, since {SHARING_COULD_TURN_IT}"
        ));
    }
    let said = format!("{subject} is {} {other}", relation(best));
    Some(summary.core.label(match typical.contradicts(&best) {
        false => said,
        true => format!("{said} at the best placement, and {} that at the typical one", relation(typical)),
    }))
}

fn which_layout(evidence: &Evidence, case: Case) -> Option<String> {
    let summary = trusted(evidence, case)?;
    let [comparison, typical] = summary.compare_both(C_EMBEDDED, C_FAT).ok()?;
    let winner = Winner::of(comparison);
    let lead = |Comparison { ratio, speed, .. }| {
        let layout = if speed == Speed::Faster { "embedded" } else { "fat" };
        format!("the {layout} pointer is {} faster", margin(ratio))
    };
    let said = match winner {
        Winner::Embedded | Winner::Fat => lead(comparison),
        Winner::Tie => "the two layouts tie".into(),
        Winner::Unclear if comparison.is_withheld() => {
            return Some(format!("the result is inconclusive, since {SHARING_COULD_TURN_IT}"));
        }
        Winner::Unclear => "neither layout is clearly faster".into(),
    };
    Some(summary.core.label(match typical.speed {
        _ if !typical.contradicts(&comparison) => said,
        Speed::Same | Speed::Inconclusive if winner == Winner::Tie => said,
        Speed::Inconclusive => format!("{said} (but not clearly at the typical placement)"),
        Speed::Same => format!("{said} (they tie at the typical placement)"),
        _ => format!("{said} ({} at the typical placement)", lead(typical)),
    }))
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
        Some(against_direct[..1].to_uppercase() + &against_direct[1..]),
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

fn by_method(map: &[Cell], method: Method, verb: &str) -> Option<String> {
    let cells = map.iter().filter(|cell| cell.method == method).collect_vec();
    let won_by = |winner| cells.iter().copied().filter(move |cell| cell.winner == Some(winner));
    let widest = |winner| won_by(winner).max_by(|a, b| a.lead().total_cmp(&b.lead()));
    let matters = |winner| widest(winner).is_some_and(|cell| cell.lead() > 1.1);
    let choice = match (matters(Winner::Fat), matters(Winner::Embedded)) {
        _ if 2 * won_by(Winner::Unclear).count() >= cells.len() => return None,
        (true, false) => "lean to fat pointers",
        (false, true) => "lean to embedded vtable pointers",
        (true, true) => "find your case in the map",
        (false, false) => "choose on other grounds than speed",
    };
    let wins =
        [(Winner::Fat, "fat"), (Winner::Embedded, "embedded")].map(|(winner, name)| match widest(winner) {
            Some(cell) => format!(
                "{name} wins {} (most at {} with {}, by {})",
                won_by(winner).count(),
                bytes(cell.working_set_bytes),
                cell.types,
                cell.comparison.core.label(margin(cell.comparison.ratio))
            ),
            None => format!("{name} wins none"),
        });
    let cases = match cells.iter().filter(|cell| cell.comparison.core.is_shared()).count() {
        0 => counted(cells.len(), "case"),
        shared => format!("{}, {shared} of them on a shared core", counted(cells.len(), "case")),
    };
    let placed = match cells.iter().filter(|cell| cell.winner.is_none()).count() {
        0 => String::new(),
        count => format!(" In {count}, it depends on where the loop is placed."),
    };
    Some(format!("If your methods {verb} the object, {choice}. Of {cases}, {}.{placed}", listed(wins)))
}

fn many_handles(evidence: &Evidence) -> Option<String> {
    let (crossover, smaller) = memory_crossover(&evidence.series(Case::MemoryPacked), C_EMBEDDED, C_FAT)?;
    Some(format!(
        "With packed objects and more than {} for each, {smaller} takes less memory. When the handles outgrow the cache, {}.",
        counted(exact(crossover), "handle"),
        which_layout(evidence, Case::ManyHandles)?
    ))
}

fn default_methods(evidence: &Evidence) -> Option<String> {
    let own_defaults = versus(
        trusted(evidence, Case::Cached(Method::Info))?,
        ("rust-thin", "a thin handle"),
        (C_FAT, "a fat one"),
    )?;
    Some(format!(
        "For a default method that calls another, {}. There, the embedded types also share one default, which \
         dispatches again. When each type has its own, as in rust-thin, {own_defaults}.",
        which_layout(evidence, Case::Cached(Method::Info))?,
    ))
}

fn closed_set(evidence: &Evidence) -> Option<String> {
    let against_dyn = |rival| versus(trusted(evidence, Case::ThreeTypes)?, rival, (RUST_DYN, "dyn"));
    Some(format!(
        "If you know every type: with three in random order, {}. If order doesn't matter, {}.",
        against_dyn(("rust-enum", "an enum"))?,
        against_dyn(("rust-generic", "a vector for each type"))?
    ))
}

#[cfg(test)]
mod tests {
    use crate::analysis::testing::{level_run, processes, set_cycles};
    use crate::analysis::{Findings, Interval};
    use crate::record::Reading;

    #[test]
    fn the_advice_follows_the_map() {
        let mut run = level_run();
        assert!(Findings::of(&run).advice[0].contains("other grounds"));
        run.time("map-random-log-4096", &[("c-embedded", 13.0)]);
        let advice = &Findings::of(&run).advice[0];
        assert!(
            advice.contains("lean to fat") && advice.contains("at 256 KiB with 4 types at random, by 30%"),
            "{advice}"
        );
        run.time("map-random-log-4096", &[("c-fat", 13.0)]);
        assert!(Findings::of(&run).advice[0].contains("lean to embedded"));
    }

    #[test]
    fn one_lucky_placement_wins_no_case() {
        let mut run = level_run();
        let lucky = |rival, placement, _| match (rival, placement) {
            (0, 4) => 5.0,
            (0, _) => 12.0,
            _ => 10.0,
        };
        run.scenario_mut("map-cyclic-log-4096").timing = Some(Reading::Measured(processes(2, lucky)));
        let advice = &Findings::of(&run).advice[0];
        assert!(advice.contains("embedded wins none. In 1, it depends on where"), "{advice}");
    }

    #[test]
    fn a_tie_for_one_type_does_not_hide_a_lead_for_several() {
        let mut run = level_run();
        run.time("spaced-mixed", &[("c-embedded", 13.0)]);
        let headline = &Findings::of(&run).headlines[1];
        assert!(headline.contains("one type whose method uses an object in L1, the two layouts tie"));
        assert!(headline.contains("the objects in L1, the fat pointer is 30% faster"), "{headline}");
    }

    #[test]
    fn a_loose_margin_is_given_as_a_range() {
        let margin = |low, value, high| super::margin(Interval { value, low, high });
        assert_eq!([margin(1.23, 1.25, 1.27), margin(0.495, 0.5, 0.505)], ["25%", "2.0 times"]);
        assert_eq!(margin(1.12, 1.17, 1.21), "12 to 21%");
        assert_eq!([margin(5.0, 6.6, 8.7), margin(0.625, 0.7, 0.8)], ["5.0 to 8.7 times", "25 to 60%"]);
    }

    #[test]
    fn a_timer_in_doubt_gives_no_advice_and_no_timed_headline() {
        let mut run = level_run();
        assert_eq!(Findings::of(&run).headlines.len(), 4);
        assert!(
            Findings::of(&run).headlines[0].contains("10.0 at a typical one. It is as fast as a direct call")
        );
        set_cycles(run.selfcheck.as_mut().unwrap(), &[]);
        let findings = Findings::of(&run);
        assert_eq!((findings.advice.len(), findings.headlines.len()), (0, 1));
        assert!(findings.warnings[0].contains("failed its self-check"));
    }
}
