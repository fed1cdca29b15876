//! Who wins a race, by how much, and where the lead changes hands.

use itertools::Itertools;

use super::Race;
use crate::analysis::conditions::{SHARED_CORE, SHARING_COULD_TURN_IT};
use crate::analysis::wording::{margin, opening};
use crate::analysis::{Comparison, Speed, Summary};
use crate::units::{count, figure, items, listed};

#[derive(PartialEq)]
enum Outcome<'a> {
    Winner(&'a str),
    /// Among the quickest and all that it didn't beat.
    Tie(Vec<&'a str>),
    Unclear(Vec<&'a str>),
    Alone(&'a str),
    NoVerdict,
}

/// How one size ended.
struct End<'a> {
    size: u64,
    outcome: Outcome<'a>,
    /// What bears it out.
    figures: Vec<String>,
}

impl Race<'_> {
    /// The race in one sentence.
    pub fn conclusion(&self) -> String {
        let doubts: Option<Vec<_>> = self.steps.iter().map(|step| step.doubt.as_ref()).collect();
        if let Some([doubt, ..]) = doubts.as_deref() {
            return format!("There is no verdict, since {doubt}.");
        }
        let ends = self.steps.iter().map(End::of).collect_vec();
        let clauses = ends.chunk_by(|a, b| a.outcome == b.outcome).map(clause).join("; ");
        let wins = ends.iter().filter(|end| matches!(end.outcome, Outcome::Winner(_)));
        let changes = wins.tuple_windows().filter(|(before, after)| before.outcome != after.outcome);
        let changes =
            listed(changes.map(|(from, to)| format!("between {} and {}", count(from.size), items(to.size))));
        let lead =
            if changes.is_empty() { changes } else { format!(", so the lead changes hands {changes}") };
        match ends.first().map(|end| &end.outcome) {
            // A rival's name keeps its letter case.
            Some(Outcome::Unclear(_) | Outcome::NoVerdict) => format!("{}{lead}.", opening(&clauses)),
            _ => format!("{clauses}{lead}."),
        }
    }
}

/// For sizes that ended alike.
fn clause(ends: &[End]) -> String {
    let outcome = match &ends[0].outcome {
        Outcome::Winner(name) => format!("{name} wins"),
        Outcome::Tie(names) => format!("{} tie for first place", listed(names)),
        Outcome::Unclear(names) => format!("there is no clear winner between {}", listed(names)),
        Outcome::Alone(name) => format!("{name} runs unopposed"),
        Outcome::NoVerdict => "there is no verdict".into(),
    };
    let at = |end: &End| match end.figures.as_slice() {
        [] => format!("at {}", items(end.size)),
        figures => format!("at {} ({})", items(end.size), figures.join("; ")),
    };
    format!("{outcome} {}", listed(ends.iter().map(at)))
}

impl<'a> End<'a> {
    fn of(step: &Summary<'a>) -> Self {
        let size = step.scenario.size.unwrap_or_default();
        let names = step.scenario.rivals.iter().map(|rival| rival.name.as_str());
        let timed = names.clone().filter_map(|name| Some((name, step.timing(name).ok()?.cycles.value)));
        let mut ranked = timed.sorted_by(|a, b| a.1.total_cmp(&b.1));
        let Some((first, cycles)) = ranked.next().filter(|_| step.doubt.is_none()) else {
            return Self { size, outcome: Outcome::NoVerdict, figures: Vec::new() };
        };
        let others = ranked.filter_map(|(name, _)| Some((name, step.compare(first, name).ok()?)));
        let (beaten, close): (Vec<_>, Vec<_>) = others.partition(|(_, each)| each.speed == Speed::Faster);
        let next = beaten.first().map(|(name, each)| (name, margin(each.ratio)));
        // In the order given, so that it doesn't depend on noise.
        let front =
            names.filter(|name| *name == first || close.iter().any(|(other, _)| other == name)).collect();
        let (outcome, gap) = match &next {
            _ if close.iter().any(|(_, each)| each.speed != Speed::Same) => {
                (Outcome::Unclear(front), widest_gap(&close))
            }
            _ if !close.is_empty() => (Outcome::Tie(front), "within 2%".into()),
            Some((name, margin)) => (Outcome::Winner(first), format!("{margin} faster than {name}")),
            None => (Outcome::Alone(first), format!("{} cycles an item", figure(cycles))),
        };
        let behind = next
            .filter(|_| !close.is_empty())
            .map(|(name, margin)| format!("{name} is {margin} slower than the quickest"));
        let is_withheld = close.iter().any(|(_, each)| each.is_withheld());
        let sharing = step
            .core
            .is_shared()
            .then(|| if is_withheld { SHARING_COULD_TURN_IT } else { SHARED_CORE }.into());
        Self { size, outcome, figures: [Some(gap), behind, sharing].into_iter().flatten().collect() }
    }
}

/// The most that the intervals allow between the quickest and any of these.
fn widest_gap(close: &[(&str, Comparison)]) -> String {
    let factor =
        close.iter().flat_map(|(_, each)| [each.ratio.high, each.ratio.low.recip()]).fold(1.0, f64::max);
    format!("timed within {}%", ((factor - 1.0) * 100.0).ceil())
}
