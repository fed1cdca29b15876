//! Words what a reader must know of a race of source files beyond its ratios.
//!
//! The *provisos* must be quoted with the result, such as a different winner on fresh states. The *notes* say how the
//! rivals were built, and why a figure is missing.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;
use vtable_stats::{count_with_noun, format_count, format_items, format_small_figure, join_with_and};
use vtable_timing::judge::{Ranking, margin_of};
use vtable_timing::show::omission_notes;

use crate::data::RivalBuild;
use crate::judge::{JudgedSize, JudgedSourceRace, is_unoptimised, rival_builds, without_dispatch};

/// A note on missing figures names at most this many rivals, and otherwise points to the tables.
const MOST_NAMED: usize = 3;

/// Returns all the notes that follow a race's tables.
pub fn notes(sizes: &[JudgedSize]) -> Vec<String> {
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
    notes.extend(caveats(sizes));
    notes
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
        notes.push(format!("The compiler command for {unoptimised} doesn't turn the optimiser on."));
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
            "The functions of {padded} weren't shuffled, since the lld linker that comes with Rust couldn't be used. \
             Instead, padding moved all the functions together, to {}.",
            count_with_noun(link_orders.unwrap_or_default(), "different offset")
        ));
    }
    for (name, built) in rival_builds(sizes).filter(|(_, built)| !built.left_out.is_empty()) {
        let verb = if built.left_out.len() > 1 { "define" } else { "defines" };
        notes.push(format!(
            "The build of {name} leaves out {}, which {verb} main.",
            join_with_and(&built.left_out)
        ));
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

/// Says so if nothing shows that the rivals do the same work.
pub fn doubts(race: &JudgedSourceRace) -> Vec<String> {
    let sentence = "The checksum is the same for every seed and size that was tried, so nothing shows that the rivals \
        do the same work.";
    Vec::from_iter(race.race.has_constant_checksum.then(|| sentence.into()))
}

/// Says where the lead changes hands, and what fresh states change.
pub fn provisos(race: &JudgedSourceRace) -> Vec<String> {
    let mut sentences = Vec::new();
    let changes = race.changes_of_lead();
    if !changes.is_empty() {
        let between =
            |&[from, to]: &[u64; 2]| format!("between {} and {}", format_count(from), format_items(to));
        sentences.push(format!("The lead changes hands {}.", join_with_and(changes.iter().map(between))));
    }
    sentences.extend(fresh_states(race));

    let upsets = race.upsets();
    if !upsets.is_empty() {
        sentences.push(
            "That is for passes that repeat on one state, whose branches a predictor can learn.".into(),
        );
    }
    for (size, ranking) in upsets {
        let outcome = ranking.outcome.in_words();
        sentences.push(format!(
            "On fresh states, {outcome} at {} ({}).",
            format_items(size),
            winning_margin(&ranking)
        ));
    }
    sentences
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

/// Returns the figures that bear a ranking out.
fn winning_margin(ranking: &Ranking) -> String {
    let next = ranking.beaten.first().map(|(name, comparison)| (name, margin_of(comparison.ratio)));
    let lead = match (ranking.closeness_proviso(), next) {
        (None, Some((name, margin))) => Some(format!("{margin} faster than {name}")),
        (closeness, _) => closeness,
    };
    lead.into_iter().chain(ranking.sharing_proviso()).join("; ")
}
