//! How a race of commands ended, and all that must be quoted with that.

use itertools::Itertools;

use crate::data::{Contestant, Pieces, SLICE};
use crate::judge::commands::{Judged, LINKERS_LUCK};
use crate::show::sentences::{figures, if_undecided};
use vtable_stats::{Speed, bytes, count, counted, listed, opening, percent, time};
use vtable_timing::data::Skipped;
use vtable_timing::judge::{Comparison, Finish, Ranking, margin};

const MOST_NAMED: usize = 8;
/// With so much of its code in one piece, a build likely has several functions in that.
const LARGE_PIECE: f64 = 0.1;

/// What each reading is of.
pub fn unit(race: &Judged) -> &'static str {
    match race.race.contestants.len() {
        _ if race.contestants().any(|(_, each)| each.pieces().is_some()) => "link",
        1 => "run",
        2 => "pair",
        _ => "repetition",
    }
}

fn those(race: &Judged, is: fn(&Contestant) -> bool) -> Option<String> {
    Some(listed(race.contestants().filter(|(_, each)| is(each)).map(|(name, _)| name)))
        .filter(|names| !names.is_empty())
}

pub fn conclusion(race: &Judged) -> String {
    let differing = Some(listed(race.differing())).filter(|names| !names.is_empty()).map(|names| {
        format!("The outputs differ: {names} each repeat their own, so they may not do the same work.")
    });
    let leftovers = those(race, |each| each.runs.has_leftovers).map(|names| {
        format!("Processes that {names} left running were stopped, and aren't counted: end a command with `wait` to count them.")
    });
    let luck = those(race, |each| each.pieces().is_none()).filter(|_| race.may_be_luck()).map(|names| {
        format!(
            "That is for {names} as linked once. Another link of the same code can differ by {}, which could explain \
             such a gap{}.",
            percent(LINKERS_LUCK - 1.0),
            if race.contestants().all(|(_, each)| each.shuffled.is_none()) { ": --build varies the link" } else { "" }
        )
    });
    let unvaried =
        race.contestants().filter_map(|(name, each)| Some((each.shuffled.as_ref()?.get().err()?, name)));
    let unvaried = unvaried
        .into_group_map()
        .into_iter()
        .sorted()
        .map(|(reason, names)| format!("For {}, the link wasn't varied, since {reason}.", listed(names)));
    differing.into_iter().chain([outcome(race)]).chain(leftovers).chain(unvaried).chain(luck).join(" ")
}

fn outcome(race: &Judged) -> String {
    let step = &race.timings.summaries[0];
    let Some(ranking) = Ranking::of(step, |_| true) else {
        let lack = step.rivals.iter().find_map(|each| each.timing.as_ref().err());
        return format!(
            "There is no verdict{}.",
            lack.map_or(String::new(), |lack| format!(", since {lack}"))
        );
    };
    if race.race.is_of_benchmarks {
        return moves(race);
    }
    // A rival's name keeps its letter case.
    let words = ranking.finish.words();
    let words = if matches!(ranking.finish, Finish::Unclear(_)) { opening(&words) } else { words };
    let measure =
        if race.race.is_interleaved() { "CPU time, run in alternate slices" } else { "elapsed time" };
    format!("{words} in {measure} ({}).", figures(&ranking, time))
}

/// Which benchmarks moved.
fn moves(race: &Judged) -> String {
    let (total, baseline) = (race.race.scenarios.len(), &race.race.scenarios[0].baseline);
    let of_rival = |(name, _)| {
        let part = |speed: Speed| {
            let found = Some(race.with_verdict(name, speed)).filter(|found| !found.is_empty())?;
            let gap = |(name, each): &(&str, Comparison)| format!("{name} by {}", margin(each.ratio));
            let rest = (found.len() > MOST_NAMED).then(|| format!("{} more", found.len() - MOST_NAMED));
            Some(match speed {
                Speed::Same => format!("the same within 2% in {}", found.len()),
                Speed::Inconclusive => format!("not clearly faster or slower in {}", found.len()),
                _ => format!(
                    "{speed} in {} ({})",
                    found.len(),
                    listed(found.iter().take(MOST_NAMED).map(gap).chain(rest))
                ),
            })
        };
        let parts =
            [Speed::Faster, Speed::Slower, Speed::Same, Speed::Inconclusive].into_iter().filter_map(part);
        format!("Of {}, against {baseline}, {name} is {}.", counted(total, "benchmark"), listed(parts))
    };
    let allowance = (total > 1)
        .then(|| format!("The intervals are widened so that all {total} hold together, 95 times in 100."));
    match race.contestants().skip(1).map(of_rival).join(" ") {
        moves if moves.is_empty() => format!("{baseline} runs unopposed in {}.", counted(total, "benchmark")),
        moves => [moves].into_iter().chain(allowance).join(" "),
    }
}

pub fn notes(race: &Judged) -> Vec<String> {
    let steps = race.timings.summaries.iter().collect_vec();
    let skipped =
        race.race.skipped.iter().map(|Skipped { name, reason }| format!("Skipped {name}: {reason}."));
    let links = race.contestants().filter(|_| steps[0].was_run()).filter_map(|(name, each)| {
        let files = each.programs.iter().map(|file| format!("{} ({})", file.name, bytes(file.bytes)));
        let pieces = each.pieces()?;
        Some(format!(
            "For {name}, each link shuffles the code of {} in {} pieces, of which the largest is {}.",
            listed(files),
            count(pieces.count),
            percent(largest_share(pieces))
        ))
    });
    let is_coarse = race
        .contestants()
        .filter_map(|(_, each)| each.pieces())
        .any(|each| largest_share(each) > LARGE_PIECE);
    let coarse = (is_coarse && steps[0].was_run()).then(|| {
        "Functions in one piece keep their order. In C and C++, -ffunction-sections parts them.".into()
    });
    let twins = race.twins().map(|[a, b]| format!("The builds of {a} and {b} made the same code and data."));
    let could_slice = !race.race.is_interleaved() && !race.race.is_of_benchmarks;
    let open = if_undecided(&steps, &format!("{}s", unit(race))).map(|note| {
        note + if could_slice { " So may --interleave, for programs that only compute." } else { "" }
    });
    let grown = race.race.slice_nanos.filter(|&nanos| nanos > SLICE.as_nanos() as u64).map(|nanos| {
        format!(
            "The slices were lengthened to {}, since a rival took longer in shorter ones than it does alone.",
            time(nanos as f64)
        )
    });
    skipped.chain(grown).chain(links).chain(coarse).chain(twins).chain(open).collect()
}

fn largest_share(pieces: Pieces) -> f64 {
    pieces.largest_bytes as f64 / pieces.bytes.max(1) as f64
}
