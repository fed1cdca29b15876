//! Who wins a race, by how much, and where the lead changes hands.

use itertools::Itertools;

use crate::core::{count, figure, items, listed, opening};
use crate::race::judge::Judged;
use crate::timing::judge::{Finish, Ranking, margin};

/// How one size ended.
type End<'a> = (u64, Option<Ranking<'a>>);

fn finish<'a>((_, ranking): &'a End) -> Option<&'a Finish<'a>> {
    ranking.as_ref().map(|ranking| &ranking.finish)
}

/// The race in one sentence.
pub fn conclusion(race: &Judged) -> String {
    let steps = race.steps();
    let doubts: Option<Vec<_>> = steps.iter().map(|step| step.doubt.as_ref()).collect();
    if let Some([doubt, ..]) = doubts.as_deref() {
        return format!("There is no verdict, since {doubt}.");
    }
    let ends = steps.iter().map(|step| (step.heat.size, step.ranking())).collect_vec();
    let clauses = ends.chunk_by(|a, b| finish(a) == finish(b)).map(clause).join("; ");
    let changes = race.changes_of_lead().into_iter();
    let changes = listed(changes.map(|[from, to]| format!("between {} and {}", count(from), items(to))));
    let lead = if changes.is_empty() { changes } else { format!(", so the lead changes hands {changes}") };
    match ends.first().map(finish) {
        // A rival's name keeps its letter case.
        Some(Some(Finish::Unclear(_)) | None) => format!("{}{lead}.", opening(&clauses)),
        _ => format!("{clauses}{lead}."),
    }
}

/// For sizes that ended alike.
fn clause(ends: &[End]) -> String {
    let at = |(size, ranking): &End| match ranking {
        None => format!("at {}", items(*size)),
        Some(ranking) => format!("at {} ({})", items(*size), figures(ranking)),
    };
    let outcome = finish(&ends[0]).map_or("there is no verdict".into(), Finish::words);
    format!("{outcome} {}", listed(ends.iter().map(at)))
}

/// What bears the outcome out.
fn figures(ranking: &Ranking) -> String {
    let next = ranking.beaten.first().map(|(name, each)| (name, margin(each.ratio)));
    let lead = match (ranking.gap(), next) {
        (Some(gap), Some((name, margin))) => format!("{gap}; {name} is {margin} slower than the quickest"),
        (Some(gap), None) => gap,
        (None, Some((name, margin))) => format!("{margin} faster than {name}"),
        (None, None) => format!("{} cycles an item", figure(ranking.cycles)),
    };
    [lead].into_iter().chain(ranking.sharing()).join("; ")
}
