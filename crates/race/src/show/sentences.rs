//! Words the conclusion and the notes of a race of source files.
//!
//! The *conclusion* says who wins and by how much, with one clause for each run of sizes that ended alike. It goes on
//! to whatever must be quoted with that, such as a different winner on fresh states. The *notes* have what a reader
//! should know of the rivals beyond their figures: how they were built, and why a figure is missing.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;
use vtable_stats::{
    capitalise, count_with_noun, format_count, format_figure, format_items, format_small_figure,
    join_with_and,
};
use vtable_timing::data::Scenario;
use vtable_timing::judge::{Ranking, RankingOutcome, RunTimings, ScenarioSummary, margin_of};
use vtable_timing::show::{describe_time_ratio, omission_notes};

use crate::data::RivalBuild;
use crate::judge::{JudgedSize, JudgedSourceRace, is_unoptimised, rival_builds, without_dispatch};

/// A note on missing figures names at most this many rivals, and otherwise points to the tables.
const MOST_NAMED: usize = 3;

/// Returns all the notes that follow a race's tables.
pub fn race_notes(sizes: &[JudgedSize]) -> Vec<String> {
    let summaries = sizes.iter().map(|judged| judged.summary).collect_vec();
    let mut notes = Vec::from_iter(omission_notes(&summaries));

    let (names, most_calls): (Vec<_>, Vec<_>) = without_dispatch(sizes).into_iter().unzip();
    if !names.is_empty() {
        let amount = if most_calls.iter().all(|&calls| calls == 0.0) { "no" } else { "almost no" };
        notes.push(format!(
            "There are {amount} indirect calls in {}. If the source has dynamic dispatch, the compiler removed it.",
            join_with_and(names)
        ));
    }
    notes.extend(if_undecided(&summaries, "links"));
    notes.extend(caveats(sizes));
    notes
}

/// Suggests a longer budget if any scenario is undecided. `more` names, in the plural, what that would take more of.
pub fn if_undecided(summaries: &[&ScenarioSummary], more: &str) -> Option<String> {
    let is_open =
        summaries.iter().any(|summary| summary.selfcheck_failure.is_none() && !summary.is_decided(None));
    is_open.then(|| format!("A longer --budget takes more {more}, which may decide what is unclear."))
}

/// Returns a warning for each rival whose work the compiler seems to have removed.
pub fn removed_work_warnings(sizes: &[JudgedSize]) -> Vec<String> {
    let warning = |idle| {
        format!(
            "{idle}, so it gets no verdict. The compiler has probably removed the work: make the checksum \
             depend on every item, and the items on the seed."
        )
    };
    sizes.iter().copied().flat_map(JudgedSize::idle).unique().map(warning).collect()
}

/// Returns the notes on how the rivals were built, and on the figures that they lack.
pub fn caveats(sizes: &[JudgedSize]) -> Vec<String> {
    let names_where = |is_wanted: fn(&RivalBuild) -> bool| {
        join_with_and(rival_builds(sizes).filter(|(_, built)| is_wanted(built)).map(|(name, _)| name))
    };
    let mut notes = Vec::new();

    let unoptimised = names_where(is_unoptimised);
    if !unoptimised.is_empty() {
        notes.push(format!("The command for {unoptimised} doesn't turn the optimiser on."));
    }
    if let Some(caveat) = rival_builds(sizes).find_map(|(_, built)| built.caveat) {
        notes.push(caveat.into());
    }
    let padded = names_where(|built| !built.is_shuffled);
    if !padded.is_empty() {
        let link_orders = rival_builds(sizes)
            .filter(|(_, built)| !built.is_shuffled)
            .map(|(_, built)| built.max_link_orders)
            .min();
        notes.push(format!(
            "Rust's linker, lld, couldn't be used for {padded}. So there are only {}, which move all the \
             functions together.",
            count_with_noun(link_orders.unwrap_or_default(), "placement")
        ));
    }
    for (name, built) in rival_builds(sizes).filter(|(_, built)| !built.left_out.is_empty()) {
        let verb = if built.left_out.len() > 1 { "define" } else { "defines" };
        notes.push(format!("Left out of {name}: {}, which {verb} main.", join_with_and(&built.left_out)));
    }
    notes.extend(missing_figures(sizes));
    notes
}

/// Returns one note for each kind of figure and each reason that it is missing, with the rivals that lack it.
fn missing_figures(sizes: &[JudgedSize]) -> Vec<String> {
    let mut lacking: BTreeMap<_, IndexSet<&str>> = BTreeMap::new();
    for (name, rival) in sizes.iter().flat_map(|judged| judged.race.named_rivals()) {
        let reasons = [
            ("Instructions and indirect calls", rival.pass.get().err()),
            ("Bytes of memory", rival.heap_bytes.get().err()),
            ("Sizes", rival.build.code_bytes.get().err()),
        ];
        for (what, reason) in reasons {
            if let Some(reason) = reason {
                lacking.entry((what, reason)).or_default().insert(name);
            }
        }
    }

    let mut notes = Vec::new();
    for ((what, reason), names) in lacking {
        let place = if names.len() > MOST_NAMED {
            "where the tables say so".into()
        } else {
            format!("for {}", join_with_and(names))
        };
        notes.push(format!("{what} are unmeasured {place}, since {reason}."));
    }
    notes
}

/// What `--fail-if-slower` has to say. Each message is `None` if no rival is in that case.
pub struct LimitMessages {
    /// The error for the rivals whose whole confidence intervals lie above the limit.
    pub too_slow: Option<String>,
    /// The warning for the rivals that may lie on either side of it.
    pub undecided: Option<String>,
}

/// Checks each rival against the limit of `--fail-if-slower`.
pub fn against_limit(timings: &RunTimings, percent: f64) -> LimitMessages {
    let mut too_slow = Vec::new();
    let mut unclear = Vec::new();
    for summary in &timings.summaries {
        let Scenario { name: scenario, baseline, rivals, .. } = summary.scenario;
        for name in rivals.iter().map(|rival| &rival.name).filter(|name| *name != baseline) {
            let comparison = summary.compare(name, baseline).ok();
            let cases = match comparison.and_then(|comparison| comparison.is_within(1.0 + percent / 100.0)) {
                Some(true) => continue,
                Some(false) => &mut too_slow,
                None => &mut unclear,
            };
            let time = comparison.map_or(format!("{name} has no ratio"), |comparison| {
                describe_time_ratio([name, baseline], comparison)
            });
            cases.push(format!("in {scenario}, {time}"));
        }
    }

    let failure = (!too_slow.is_empty())
        .then(|| format!("a rival is over {percent}% slower than the baseline: {}", too_slow.join("; ")));
    let warning = (!unclear.is_empty()).then(|| {
        format!("The run doesn't show whether these are over {percent}% slower: {}.", unclear.join("; "))
    });
    LimitMessages { too_slow: failure, undecided: warning }
}

/// How the race ended at one size.
struct SizeOutcome<'a> {
    size: u64,
    /// The ranking of the rivals, or `None` if there is no verdict.
    ranking: Option<Ranking<'a>>,
}

impl<'a> SizeOutcome<'a> {
    fn finish(&self) -> Option<&RankingOutcome<'a>> {
        self.ranking.as_ref().map(|ranking| &ranking.outcome)
    }
}

/// Says who wins, followed by all that must be quoted with that.
pub fn conclusion(race: &JudgedSourceRace) -> String {
    let mut sentences = vec![outcome(race)];
    sentences.extend(fresh_states(race));

    let upsets = race
        .upsets()
        .into_iter()
        .map(|(size, ranking)| SizeOutcome { size, ranking: Some(ranking) })
        .collect_vec();
    if !upsets.is_empty() {
        sentences.push(format!(
            "That is for passes that repeat on one state, whose branches a predictor can learn. On fresh states, {}.",
            clauses(&upsets)
        ));
    }
    if race.race.has_constant_checksum {
        sentences.push(
            "The checksum is the same for every seed and size that was tried, so nothing shows that the rivals do the same \
             work."
                .into(),
        );
    }
    sentences.join(" ")
}

/// Says at which sizes the verdict is from fresh states, if at any, and what the later passes took there.
fn fresh_states(race: &JudgedSourceRace) -> Option<String> {
    let fresh =
        race.race.sizes.iter().zip(&race.asides).filter(|(at_size, _)| at_size.is_fresh).collect_vec();
    if fresh.is_empty() {
        return None;
    }
    let changing =
        fresh.iter().flat_map(|(at_size, _)| at_size.named_rivals()).filter(|(_, rival)| rival.changes_state);
    let mut text = format!(
        "A pass changes the state in {}, so the verdict at {} is from first passes on fresh states.",
        join_with_and(changing.map(|(name, _)| name).unique()),
        join_with_and(fresh.iter().map(|(at_size, _)| format_items(at_size.size)))
    );

    let mut later_times = Vec::new();
    for (at_size, later) in &fresh {
        let Some(later) = later else { continue };
        let time = |(name, _)| {
            Some(format!("{} in {name}", format_small_figure(later.timing(name).ok()?.cycles.value)))
        };
        let mut times = join_with_and(at_size.named_rivals().filter_map(time));
        if times.is_empty() {
            continue;
        }
        if fresh.len() > 1 {
            times += &format!(" at {}", format_items(at_size.size));
        }
        later_times.push(later.core.label(times));
    }
    if !later_times.is_empty() {
        text += &format!(" Later passes on one state take, in cycles an item, {}.", later_times.join("; "));
    }
    Some(text)
}

/// Says who wins at each size, and where the lead changes hands.
fn outcome(race: &JudgedSourceRace) -> String {
    let sizes = race.sizes();
    let selfcheck_failures: Option<Vec<_>> =
        sizes.iter().map(|judged| judged.selfcheck_failure.as_ref()).collect();
    if let Some([failure, ..]) = selfcheck_failures.as_deref() {
        return format!("There is no verdict, since {failure}.");
    }

    let outcomes = sizes
        .iter()
        .map(|judged| SizeOutcome { size: judged.race.size, ranking: judged.ranking() })
        .collect_vec();
    let clauses = clauses(&outcomes);
    let changes = race.changes_of_lead().into_iter();
    let changes = join_with_and(
        changes.map(|[from, to]| format!("between {} and {}", format_count(from), format_items(to))),
    );
    let lead = if changes.is_empty() { changes } else { format!(", so the lead changes hands {changes}") };
    match outcomes.first().map(SizeOutcome::finish) {
        Some(Some(RankingOutcome::Unclear(_)) | None) => format!("{}{lead}.", capitalise(&clauses)),
        // The sentence starts with a rival's name, which keeps its letter case.
        _ => format!("{clauses}{lead}."),
    }
}

/// Returns a clause for each run of sizes that ended alike, with semicolons between them.
fn clauses(outcomes: &[SizeOutcome]) -> String {
    outcomes.chunk_by(|a, b| a.finish() == b.finish()).map(clause).join("; ")
}

/// Words the outcome that some sizes share, as in "a wins at 256 items (50% faster than b) and at ...".
fn clause(outcomes: &[SizeOutcome]) -> String {
    let at_size = |SizeOutcome { size, ranking }: &SizeOutcome| match ranking {
        None => format!("at {}", format_items(*size)),
        Some(ranking) => {
            let margin =
                winning_margin(ranking, |cycles| format!("{} cycles an item", format_figure(cycles)));
            format!("at {} ({margin})", format_items(*size))
        }
    };
    let outcome = outcomes[0].finish().map_or("there is no verdict".into(), RankingOutcome::in_words);
    format!("{outcome} {}", join_with_and(outcomes.iter().map(at_size)))
}

/// Returns the figures that bear a ranking out. A rival that has no other to beat gets its own time, as `alone` words
/// it.
pub fn winning_margin(ranking: &Ranking, alone: fn(f64) -> String) -> String {
    let next = ranking.beaten.first().map(|(name, comparison)| (name, margin_of(comparison.ratio)));
    let lead = match (ranking.closeness_proviso(), next) {
        (Some(gap), Some((name, margin))) => format!("{gap}; {name} is {margin} slower than the quickest"),
        (Some(gap), None) => gap,
        (None, Some((name, margin))) => format!("{margin} faster than {name}"),
        (None, None) => alone(ranking.cycles),
    };
    [lead].into_iter().chain(ranking.sharing_proviso()).join("; ")
}
