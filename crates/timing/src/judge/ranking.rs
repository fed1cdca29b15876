//! Which of a scenario's rivals is quickest, and which of the others it clearly beats.

use itertools::Itertools;

use super::summary::{Comparison, Summary};
use crate::data::C_DIRECT;
use vtable_stats::{Interval, Speed, rounded};

#[derive(PartialEq, Debug)]
pub enum Finish<'a> {
    Winner(&'a str),
    /// Among the quickest and all that it didn't beat.
    Tie(Vec<&'a str>),
    Unclear(Vec<&'a str>),
    Alone(&'a str),
}

pub struct Ranking<'a> {
    pub finish: Finish<'a>,
    pub first: &'a str,
    pub cycles: f64,
    /// The quickest ÷ each that it beat, the nearest first.
    pub beaten: Vec<(&'a str, Comparison)>,
    /// The quickest ÷ each of the rest.
    pub close: Vec<(&'a str, Comparison)>,
    pub is_shared: bool,
    /// If they are too few for any verdict.
    pub few_links: Option<usize>,
}

/// By how much one of two times is the longer, no more finely than it is shown.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Margin {
    /// The figures are then factors, and otherwise percentages.
    pub is_large: bool,
    pub least: f64,
    /// `None` unless the interval is loose.
    pub most: Option<f64>,
}

pub fn margin(Interval { value, low, high }: Interval) -> Margin {
    let [factor, least, most] =
        if value >= 1.0 { [value, low, high] } else { [value, high, low].map(f64::recip) };
    let is_large = factor >= 2.0;
    let round = |factor: f64| if is_large { rounded(factor, 1) } else { rounded((factor - 1.0) * 100.0, 0) };
    match most / least > 1.04 {
        true => Margin { is_large, least: round(least), most: Some(round(most)) },
        false => Margin { is_large, least: round(factor), most: None },
    }
}

impl<'a> Ranking<'a> {
    pub fn winner(&self) -> Option<&'a str> {
        if let Finish::Winner(name) = self.finish { Some(name) } else { None }
    }

    /// Of the rivals that are `wanted`. `None` if none has a time that can be trusted.
    pub fn of(step: &Summary<'a>, wanted: impl Fn(&str) -> bool) -> Option<Self> {
        let names = step.scenario.rivals.iter().map(|rival| rival.name.as_str()).filter(|name| wanted(name));
        let timed = names.clone().filter_map(|name| Some((name, step.timing(name).ok()?.cycles.value)));
        let mut ranked = timed.sorted_by(|a, b| a.1.total_cmp(&b.1));
        let (first, cycles) = ranked.next().filter(|_| step.doubt.is_none())?;
        let others = ranked.filter_map(|(name, _)| Some((name, step.compare(first, name).ok()?)));
        let (beaten, close): (Vec<_>, Vec<_>) = others.partition(|(_, each)| each.speed == Speed::Faster);
        // In the order given, so that it doesn't depend on noise.
        let front =
            names.filter(|name| *name == first || close.iter().any(|(other, _)| other == name)).collect();
        let finish = match () {
            _ if close.iter().any(|(_, each)| each.speed != Speed::Same) => Finish::Unclear(front),
            _ if !close.is_empty() => Finish::Tie(front),
            _ if !beaten.is_empty() => Finish::Winner(first),
            _ => Finish::Alone(first),
        };
        let few_links = step.has_few_links().then_some(step.processes);
        Some(Self { finish, first, cycles, beaten, close, is_shared: step.core.is_shared(), few_links })
    }
}

impl Summary<'_> {
    /// Whether more links could add no verdict, nor put a rival's ratio to the baseline on one side of `limit`.
    pub fn is_decided(&self, limit: Option<f64>) -> bool {
        let is_placed = |each: Comparison| limit.is_none_or(|limit| each.is_within(limit).is_some());
        self.comparisons().all(|(_, each)| each.speed != Speed::Inconclusive && is_placed(each))
            && !Ranking::of(self, |_| true)
                .is_some_and(|ranking| matches!(ranking.finish, Finish::Unclear(_)))
    }
}

impl Summary<'_> {
    /// A direct call is the floor and no choice of design, so it competes only against a lone rival.
    pub fn leaves_floor_aside(&self) -> bool {
        self.timing(C_DIRECT).is_ok() && self.rivals.iter().filter(|each| each.timing.is_ok()).count() > 2
    }

    pub fn ranking(&self) -> Option<Ranking<'_>> {
        Ranking::of(self, |name| name != C_DIRECT || !self.leaves_floor_aside())
    }
}
