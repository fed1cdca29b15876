//! Whether a change to a program pays, by the studies: where it gains most, and where it reverses.

use itertools::Itertools;

use super::duel::{Bout, Duel, MUCH_MEMORY};
use super::evidence::Evidence;
use crate::core::Speed;
use crate::timing::judge::Comparison;

pub type Trial<'a> = (Bout<'a>, Comparison);

pub struct Payoff<'a> {
    pub cases: usize,
    pub wins: usize,
    pub best: Option<Trial<'a>>,
    /// The case that bears the change out least, which a reader must check against their own.
    pub worst: Trial<'a>,
    /// The largest ratio of heaps, if it is large.
    pub memory: Option<(Bout<'a>, f64)>,
}

/// The first design of each duel has made the change. `None` without sound times.
pub fn payoff<'a>(duels: &[Duel], evidence: &'a Evidence) -> Option<Payoff<'a>> {
    let bouts = duels.iter().flat_map(|duel| duel.bouts(evidence)).flatten().collect_vec();
    let cases = bouts.iter().filter_map(|&bout| Some((bout, bout.trusted()?)));
    let cases = cases.sorted_by(|a, b| a.1.ratio.value.total_cmp(&b.1.ratio.value)).collect_vec();
    let with = |speed| cases.iter().filter(move |(_, comparison)| comparison.speed == speed);
    let undecided = cases.iter().rfind(|(_, comparison)| comparison.speed != Speed::Faster);
    let ratios = bouts.iter().filter_map(|&bout| Some((bout, bout.memory().ok()?)));
    Some(Payoff {
        cases: cases.len(),
        wins: with(Speed::Faster).count(),
        best: with(Speed::Faster).next().copied(),
        worst: *with(Speed::Slower).next_back().or(undecided).or(cases.last())?,
        memory: ratios.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, ratio)| *ratio >= MUCH_MEMORY),
    })
}
