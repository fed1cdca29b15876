//! Words the conclusion and the notes of a race of commands.
//!
//! The *conclusion* names the winner or, for a harness, the benchmarks that moved. It includes whatever could make that
//! misleading: outputs that differ, processes that weren't counted, and link orders that weren't varied. The *notes*
//! say how the race was run, and what might decide it if it is still open.

use itertools::Itertools;
use vtable_stats::{
    SpeedVerdict, capitalise, count_with_noun, format_bytes, format_count, format_nanos, format_percent,
    join_with_and,
};
use vtable_timing::data::SkippedRival;
use vtable_timing::judge::{Comparison, Ranking, RankingOutcome, margin_of};

use crate::data::{RivalResult, SHORTEST_SLICE, ShuffledSections};
use crate::judge::commands::{JudgedCommandRace, LINKERS_LUCK};
use crate::show::sentences::{if_undecided, winning_margin};

/// The most benchmarks that the conclusion names for one rival and one verdict.
const MOST_NAMED: usize = 8;
/// If one section holds over this share of a build's code, it probably has several functions, which can't be shuffled.
const LARGE_SECTION_SHARE: f64 = 0.1;

/// Returns the report's word for one sample of this race.
pub fn unit(race: &JudgedCommandRace) -> &'static str {
    match race.race.rivals.len() {
        _ if race.named_rivals().any(|(_, rival)| rival.shuffled_sections().is_some()) => "link",
        1 => "run",
        2 => "pair",
        _ => "repetition",
    }
}

/// Lists the names of the rivals that are wanted. The text is empty if there are none.
fn names_where(race: &JudgedCommandRace, is_wanted: fn(&RivalResult) -> bool) -> String {
    join_with_and(race.named_rivals().filter(|(_, rival)| is_wanted(rival)).map(|(name, _)| name))
}

/// Says who wins, with all that must be quoted with that.
pub fn conclusion(race: &JudgedCommandRace) -> String {
    let mut sentences = Vec::new();
    let differing = join_with_and(race.rivals_with_differing_output());
    if !differing.is_empty() {
        sentences.push(format!(
            "The outputs differ: {differing} each repeat their own, so they may not do the same work."
        ));
    }
    sentences.push(outcome(race));

    let with_leftovers = names_where(race, |rival| rival.runs.has_leftovers);
    if !with_leftovers.is_empty() {
        sentences.push(format!(
            "Processes that {with_leftovers} left running were stopped, and aren't counted: end a command with `wait` to \
             count them."
        ));
    }

    let unvaried =
        race.named_rivals().filter_map(|(name, rival)| Some((rival.shuffled.as_ref()?.get().err()?, name)));
    for (reason, names) in unvaried.into_group_map().into_iter().sorted() {
        sentences.push(format!("For {}, the link wasn't varied, since {reason}.", join_with_and(names)));
    }

    let linked_once = names_where(race, |rival| rival.shuffled_sections().is_none());
    if !linked_once.is_empty() && race.may_be_luck() {
        let has_no_build = race.named_rivals().all(|(_, rival)| rival.shuffled.is_none());
        let remedy = if has_no_build { ": --build varies the link" } else { "" };
        sentences.push(format!(
            "That is for {linked_once} as linked once. Another link of the same code can differ by {}, which could explain \
             such a gap{remedy}.",
            format_percent(LINKERS_LUCK - 1.0)
        ));
    }
    sentences.join(" ")
}

fn outcome(race: &JudgedCommandRace) -> String {
    let summary = &race.timings.summaries[0];
    let Some(ranking) = Ranking::among(summary, |_| true) else {
        return match summary.rivals.iter().find_map(|rival| rival.timing.as_ref().err()) {
            Some(reason) => format!("There is no verdict, since {reason}."),
            None => "There is no verdict.".into(),
        };
    };
    if race.race.is_of_benchmarks {
        return benchmark_changes(race);
    }
    // Any other outcome starts with a rival's name, which keeps its letter case.
    let words = ranking.outcome.in_words();
    let words =
        if matches!(ranking.outcome, RankingOutcome::Unclear(_)) { capitalise(&words) } else { words };
    let measure =
        if race.race.is_interleaved() { "CPU time, run in alternate slices" } else { "elapsed time" };
    format!("{words} in {measure} ({}).", winning_margin(&ranking, format_nanos))
}

/// Says, for each rival but the baseline, which benchmarks got faster or slower.
fn benchmark_changes(race: &JudgedCommandRace) -> String {
    let total = race.race.scenarios.len();
    let benchmarks = count_with_noun(total, "benchmark");
    let baseline = &race.race.scenarios[0].baseline;

    let mut sentences = Vec::new();
    for (name, _) in race.named_rivals().skip(1) {
        let verdicts =
            [SpeedVerdict::Faster, SpeedVerdict::Slower, SpeedVerdict::Same, SpeedVerdict::Inconclusive];
        let parts = verdicts.into_iter().filter_map(|speed| benchmarks_with_verdict(race, name, speed));
        sentences.push(format!("Of {benchmarks}, against {baseline}, {name} is {}.", join_with_and(parts)));
    }
    if sentences.is_empty() {
        return format!("{baseline} runs unopposed in {benchmarks}.");
    }
    if total > 1 {
        sentences
            .push(format!("The intervals are widened so that all {total} hold together, 95 times in 100."));
    }
    sentences.join(" ")
}

/// Words the benchmarks in which a rival has one verdict, as in "slower in 1 (parse by 10%)", if there are any.
fn benchmarks_with_verdict(race: &JudgedCommandRace, rival: &str, speed: SpeedVerdict) -> Option<String> {
    let found = race.with_verdict(rival, speed);
    if found.is_empty() {
        return None;
    }
    Some(match speed {
        SpeedVerdict::Same => format!("the same within 2% in {}", found.len()),
        SpeedVerdict::Inconclusive => format!("not clearly faster or slower in {}", found.len()),
        _ => {
            let gap = |(name, comparison): &(&str, Comparison)| {
                format!("{name} by {}", margin_of(comparison.ratio))
            };
            let mut named = found.iter().take(MOST_NAMED).map(gap).collect_vec();
            if found.len() > MOST_NAMED {
                named.push(format!("{} more", found.len() - MOST_NAMED));
            }
            format!("{speed} in {} ({})", found.len(), join_with_and(named))
        }
    })
}

/// Returns all the notes that follow the race's table.
pub fn notes(race: &JudgedCommandRace) -> Vec<String> {
    let summaries = race.timings.summaries.iter().collect_vec();
    let mut notes = Vec::new();
    for SkippedRival { name, reason } in &race.race.skipped {
        notes.push(format!("Skipped {name}: {reason}."));
    }
    if let Some(nanos) = race.race.slice_nanos
        && nanos > SHORTEST_SLICE.as_nanos() as u64
    {
        notes.push(format!(
            "The slices were lengthened to {}, since a rival took longer in shorter ones than it does alone.",
            format_nanos(nanos as f64)
        ));
    }
    if summaries[0].was_timed() {
        notes.extend(shuffling_notes(race));
    }
    if let Some([a, b]) = race.twins() {
        notes.push(format!("The builds of {a} and {b} made the same code and data."));
    }
    if let Some(mut note) = if_undecided(&summaries, &format!("{}s", unit(race))) {
        if !race.race.is_interleaved() && !race.race.is_of_benchmarks {
            note += " So may --interleave, for programs that only compute.";
        }
        notes.push(note);
    }
    notes
}

/// Says how finely each rival's link orders shuffled its code, and how to make that finer where it was coarse.
fn shuffling_notes(race: &JudgedCommandRace) -> Vec<String> {
    let mut notes = Vec::new();
    let mut is_coarse = false;
    for (name, rival) in race.named_rivals() {
        let Some(sections) = rival.shuffled_sections() else { continue };
        let files = rival.programs.iter().map(|file| format!("{} ({})", file.name, format_bytes(file.bytes)));
        notes.push(format!(
            "For {name}, each link shuffles the code of {} in {} pieces, of which the largest is {}.",
            join_with_and(files),
            format_count(sections.count),
            format_percent(largest_share(sections))
        ));
        is_coarse |= largest_share(sections) > LARGE_SECTION_SHARE;
    }
    if is_coarse {
        notes.push(
            "Functions in one piece keep their order. In C and C++, -ffunction-sections parts them.".into(),
        );
    }
    notes
}

fn largest_share(sections: ShuffledSections) -> f64 {
    sections.largest_bytes as f64 / sections.bytes.max(1) as f64
}
