//! Who wins a race, by how much, and where the lead changes hands.

use itertools::Itertools;

use super::Race;
use crate::analysis::advice::margin;
use crate::analysis::conditions::{SHARED_CORE, SHARING_COULD_TURN_IT};
use crate::analysis::{Comparison, Speed, Summary};
use crate::units::{count, figure, listed};

/// How one size ended. Sizes in a row with one of these share a clause.
#[derive(PartialEq)]
enum Outcome<'a> {
    Winner(&'a str),
    /// Between all that the quickest didn't beat.
    Tie(Vec<&'a str>),
    Unclear(Vec<&'a str>),
    Alone(&'a str),
    Untimed,
}

impl Race<'_> {
    /// The race in one sentence.
    pub fn conclusion(&self) -> String {
        if let Some(doubt) = self
            .steps
            .iter()
            .map(|step| step.doubt.as_ref())
            .collect::<Option<Vec<_>>>()
            .and_then(|all| all.first().copied())
        {
            return format!("There is no verdict, since {doubt}.");
        }
        let ends = self.steps.iter().map(|step| (step, outcome(step))).collect_vec();
        let clauses = ends.chunk_by(|(_, (a, _)), (_, (b, _))| a == b).map(|alike| {
            let at = alike.iter().map(|(step, (_, figures))| match figures {
                Some(figures) if step.core.is_shared() => {
                    format!("at {} ({figures}; {SHARED_CORE})", step.scenario.description)
                }
                Some(figures) => format!("at {} ({figures})", step.scenario.description),
                None => format!("at {}", step.scenario.description),
            });
            let subject = match &alike[0].1.0 {
                Outcome::Winner(name) => format!("{name} wins"),
                Outcome::Tie(names) => format!("{} tie for first place", listed(names)),
                Outcome::Unclear(names) => format!("there is no clear winner between {}", listed(names)),
                Outcome::Alone(name) => format!("{name} has no rival with a time"),
                Outcome::Untimed => "there is no verdict".into(),
            };
            format!("{subject} {}", listed(at))
        });
        let wins = ends.iter().filter_map(|(step, (outcome, _))| {
            matches!(outcome, Outcome::Winner(_)).then_some((step, outcome))
        });
        let changes = wins.tuple_windows().filter(|((_, before), (_, after))| before != after).map(
            |((from, _), (to, _))| {
                format!(
                    "between {} and {}",
                    count(from.scenario.size.unwrap_or_default()),
                    to.scenario.description
                )
            },
        );
        let lead = match listed(changes) {
            changes if !changes.is_empty() => format!(", so the lead changes hands {changes}"),
            _ => String::new(),
        };
        let sentence = format!("{}{lead}.", clauses.format("; "));
        // A rival's name keeps its letter case.
        sentence.strip_prefix("there is no").map_or(sentence.clone(), |rest| format!("There is no{rest}"))
    }
}

/// With the figures that bear it out.
fn outcome<'a>(step: &Summary<'a>) -> (Outcome<'a>, Option<String>) {
    let timed =
        step.rivals.iter().filter_map(|each| Some((each.rival.name.as_str(), each.timing.as_ref().ok()?)));
    let mut ranked = timed.sorted_by(|a, b| a.1.cycles.value.total_cmp(&b.1.cycles.value));
    let Some((first, timing)) = ranked.next().filter(|_| step.doubt.is_none()) else {
        return (Outcome::Untimed, None);
    };
    let others = ranked.filter_map(|(name, _)| Some((name, step.compare(first, name).ok()?))).collect_vec();
    let ahead =
        |(name, comparison): &(&str, Comparison)| format!("{} faster than {name}", margin(comparison.ratio));
    let (beaten, close): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|(_, each)| each.speed == Speed::Faster);
    // In the order given, so that it doesn't depend on noise.
    let names = step.scenario.rivals.iter().map(|rival| rival.name.as_str());
    let front =
        names.filter(|name| *name == first || close.iter().any(|(other, _)| other == name)).collect_vec();
    let rest = beaten.first().map(|next| format!(", and {first} is {}", ahead(next))).unwrap_or_default();
    match close.iter().find(|(_, each)| each.speed != Speed::Same) {
        _ if close.is_empty() => match beaten.first() {
            Some(next) => (Outcome::Winner(first), Some(ahead(next))),
            None => (Outcome::Alone(first), Some(format!("{} cycles an item", figure(timing.cycles.value)))),
        },
        None => (Outcome::Tie(front), Some(format!("within 2%{rest}"))),
        Some((name, Comparison { ratio, .. })) => {
            let why = if close.iter().any(|(_, each)| each.is_withheld()) {
                format!(", but {SHARING_COULD_TURN_IT}")
            } else {
                rest
            };
            let decimals = ratio.decimals();
            let times = format!("{:.decimals$} to {:.decimals$} times as long as", ratio.low, ratio.high);
            (Outcome::Unclear(front), Some(format!("{first} takes {times} {name}{why}")))
        }
    }
}
