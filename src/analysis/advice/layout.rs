//! Where the vtable pointer should live, by what the Logger shows.

use itertools::Itertools;

use crate::analysis::Evidence;
use crate::analysis::map::{Cell, Winner};
use crate::analysis::sweep::memory_crossover;
use crate::analysis::wording::{margin, trusted, versus, which_layout};
use crate::record::{C_EMBEDDED, C_FAT, Case, Method};
use crate::units::{bytes, counted, exact, listed};

pub fn sentences(evidence: &Evidence, map: &[Cell]) -> Vec<String> {
    let sentences = [
        by_method(map, Method::Log, "use"),
        by_method(map, Method::Name, "ignore"),
        many_handles(evidence),
        default_methods(evidence),
    ];
    sentences.into_iter().flatten().collect()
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

#[cfg(test)]
mod tests {
    use crate::analysis::Findings;
    use crate::analysis::testing::{level_run, processes};
    use crate::record::Reading;

    #[test]
    fn the_advice_follows_the_map() {
        let mut run = level_run();
        assert!(Findings::of(&run).advice[0].points[0].contains("other grounds"));
        run.time("map-random-log-4096", &[("c-embedded", 13.0)]);
        let advice = &Findings::of(&run).advice[0].points[0];
        assert!(
            advice.contains("lean to fat") && advice.contains("at 256 KiB with 4 types at random, by 30%"),
            "{advice}"
        );
        run.time("map-random-log-4096", &[("c-fat", 13.0)]);
        assert!(Findings::of(&run).advice[0].points[0].contains("lean to embedded"));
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
        let advice = &Findings::of(&run).advice[0].points[0];
        assert!(advice.contains("embedded wins none. In 1, it depends on where"), "{advice}");
    }
}
