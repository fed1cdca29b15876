//! Where the vtable pointer should live, by what the Logger shows.

use itertools::Itertools;

use crate::core::{Speed, bytes, counted, exact, listed};
use crate::suite::data::Case;
use crate::suite::judge::{Evidence, Square, Winner, lean, map, memory_crossover, widest};
use crate::timing::data::{C_EMBEDDED, C_FAT, Method};
use crate::timing::judge::{Comparison, Summary, margin};
use crate::timing::show::{SHARING_COULD_TURN_IT, relation};

pub fn sentences(evidence: &Evidence) -> Vec<String> {
    let map = &map(evidence);
    let sentences = [
        by_method(map, Method::Log, "use"),
        by_method(map, Method::Name, "ignore"),
        many_handles(evidence),
        default_methods(evidence),
    ];
    sentences.into_iter().flatten().collect()
}

fn by_method(map: &[Square], method: Method, verb: &str) -> Option<String> {
    let cells = map.iter().filter(|cell| cell.method == method).collect_vec();
    let won_by = |winner| cells.iter().copied().filter(move |cell| cell.winner == Some(winner));
    let choice = match lean(&cells)? {
        Winner::Fat => "lean to fat pointers",
        Winner::Embedded => "lean to embedded vtable pointers",
        Winner::Unclear => "find your case in the map",
        Winner::Tie => "choose on other grounds than speed",
    };
    let wins = [(Winner::Fat, "fat"), (Winner::Embedded, "embedded")].map(|(winner, name)| {
        match widest(&cells, winner) {
            Some(cell) => format!(
                "{name} wins {} (most at {} with {}, by {})",
                won_by(winner).count(),
                bytes(cell.working_set_bytes),
                cell.types(),
                cell.comparison.core.label(margin(cell.comparison.ratio))
            ),
            None => format!("{name} wins none"),
        }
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
        evidence.trusted(Case::Cached(Method::Info))?,
        ("rust-thin", "a thin handle"),
        (C_FAT, "a fat one"),
    )?;
    Some(format!(
        "For a default method that calls another, {}. There, the embedded types also share one default, which \
         dispatches again. When each type has its own, as in rust-thin, {own_defaults}.",
        which_layout(evidence, Case::Cached(Method::Info))?,
    ))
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
    let summary = evidence.trusted(case)?;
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

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use crate::core::Reading;
    use crate::suite::judge::{Winner, lean, map};
    use crate::suite::show::advice;
    use crate::testing::{Made, level_run, processes};

    #[test]
    fn the_advice_follows_the_map() {
        let mut run = level_run();
        let leaning = |run: &Made| lean(&map(&run.evidence()).iter().collect_vec());
        assert_eq!(leaning(&run), Some(Winner::Tie));
        run.time("map-random-log-4096", &[("c-embedded", 13.0)]);
        let advice = &advice::of(&run.evidence())[0].points[0];
        assert!(
            advice.contains("lean to fat") && advice.contains("at 256 KiB with 4 types at random, by 30%"),
            "{advice}"
        );
        run.time("map-random-log-4096", &[("c-fat", 13.0)]);
        assert_eq!(leaning(&run), Some(Winner::Embedded));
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
        let advice = &advice::of(&run.evidence())[0].points[0];
        assert!(advice.contains("embedded wins none. In 1, it depends on where"), "{advice}");
    }
}
