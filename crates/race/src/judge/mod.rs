//! Who wins a race, and what the counts say of its rivals.

pub mod commands;
#[cfg(test)]
mod tests;

use std::ops::Deref;

use itertools::Itertools;

use super::data::{Built, Entry, Heat, Race};
use vtable_core::{Context, Language, Machine};
use vtable_stats::Interval;
use vtable_timing::data::{Metric, Scenario};
use vtable_timing::judge::{
    Contender, Figure, LEAST_PASS_NANOS, LEAST_WORK, Lack, MANY_ITEMS, Ranking, Reach, Source, Summary,
    Timings,
};

/// Under this many for each item, indirect calls are no part of the work on it.
pub const RARE_CALLS: f64 = 0.01;

/// Where a fresh state's pages happen to lie in the caches can make or break a tie, by up to this factor.
const NEW_MEMORY: f64 = 1.3;

pub struct Judged<'a> {
    pub timings: Timings<'a>,
    pub race: &'a Race,
    /// Each heat's other kind of passes.
    pub asides: Vec<Option<Summary<'a>>>,
}

/// A heat with its figures.
#[derive(Clone, Copy)]
pub struct Raced<'a> {
    pub heat: &'a Heat,
    pub summary: &'a Summary<'a>,
}

impl<'a> Deref for Raced<'a> {
    type Target = Summary<'a>;

    fn deref(&self) -> &Self::Target {
        self.summary
    }
}

impl<'a> Raced<'a> {
    /// The `summaries` are the heats' own, after any others.
    pub fn all(heats: &'a [Heat], summaries: &'a [Summary<'a>]) -> Vec<Self> {
        let own = &summaries[summaries.len() - heats.len()..];
        heats.iter().zip(own).map(|(heat, summary)| Self { heat, summary }).collect()
    }

    pub fn ranking(&self) -> Option<Ranking<'a>> {
        Ranking::of(self.summary, |_| true)
    }

    /// The rivals that don't visit their items.
    pub fn idle(self) -> impl Iterator<Item = Lack> {
        let Heat { size, entries, scenario, .. } = self.heat;
        entries.iter().enumerate().filter_map(|(rival, entry)| idleness(scenario, rival, entry, *size))
    }
}

impl<'a> Judged<'a> {
    pub fn of(context: Context<'a>, race: &'a Race) -> Self {
        let (heats, machine) = (&race.heats, context.machine);
        let summaries = heats.iter().map(|heat| heat.summary(machine)).collect();
        let mut timings = Timings::new(context, &race.session, summaries, Summary::in_commoner_state);
        let aside = |(heat, summary): (&'a Heat, &mut Summary)| {
            let aside = Summary::of_links(heat.aside.as_ref()?, machine, summary.reach);
            let metric = if heat.is_fresh { Metric::CyclesLater } else { Metric::CyclesFresh };
            // A row of the files has no room to say that the core was in another state.
            let is_alike = aside.core.is_shared() == summary.core.is_shared();
            for (contender, other) in summary.rivals.iter_mut().zip(&aside.rivals).filter(|_| is_alike) {
                let timing = other.timing.iter();
                contender.further.extend(timing.map(|each| Figure {
                    metric,
                    source: Source::Timer,
                    interval: each.cycles,
                }));
            }
            Some(Summary { doubt: summary.doubt.clone(), ..aside })
        };
        let asides = heats.iter().zip(&mut timings.summaries).map(aside).collect();
        Self { timings, race, asides }
    }

    /// The sizes at which passes that repeat give one winner, and fresh states clearly give another, or none.
    pub fn upsets(&self) -> Vec<(u64, Ranking<'a>)> {
        let upset = |(step, fresh): (Raced, &Option<Summary<'a>>)| {
            let fresh = fresh.as_ref().filter(|_| !step.heat.is_fresh)?;
            let (usual, ranking) = (step.ranking()?, Ranking::of(fresh, |name| step.timing(name).is_ok())?);
            let winner =
                ranking.winner().or(usual.winner()).filter(|_| ranking.winner() != usual.winner())?;
            let is_turned = |other: &Contender| {
                let compare = |summary: &Summary| summary.compare(winner, &other.rival.name).ok();
                compare(step.summary).zip(compare(fresh)).is_some_and(|(usual, fresh)| {
                    let is_reversed = usual.speed.has_a_winner() && fresh.speed.has_a_winner();
                    let is_far = (fresh.ratio.value / usual.ratio.value).ln().abs() > NEW_MEMORY.ln();
                    fresh.speed != usual.speed && fresh.is_apart_from(&usual) && (is_reversed || is_far)
                })
            };
            step.rivals.iter().any(is_turned).then_some((step.heat.size, ranking))
        };
        self.steps().into_iter().zip(&self.asides).filter_map(upset).collect()
    }

    /// One for each size, rising.
    pub fn steps(&self) -> Vec<Raced<'_>> {
        Raced::all(&self.race.heats, &self.timings.summaries)
    }

    /// The sizes between which one winner gives way to another.
    pub fn changes_of_lead(&self) -> Vec<[u64; 2]> {
        let wins =
            self.steps().into_iter().filter_map(|step| Some((step.ranking()?.winner()?, step.heat.size)));
        wins.tuple_windows()
            .filter(|(before, after)| before.0 != after.0)
            .map(|(from, to)| [from.1, to.1])
            .collect()
    }
}

impl Heat {
    pub fn summary(&self, machine: &Machine) -> Summary<'_> {
        summarise(&self.scenario, &self.entries, self.size, machine)
    }
}

pub fn summarise<'a>(scenario: &'a Scenario, entries: &[Entry], size: u64, machine: &Machine) -> Summary<'a> {
    let reach = Reach::of_bytes(entries.iter().map(|entry| entry.memory_bytes), None, machine);
    let mut summary = Summary::of_links(scenario, machine, reach);
    for (rival, (contender, entry)) in summary.rivals.iter_mut().zip(entries).enumerate() {
        contender.further = figures(entry, size);
        if let Some(idle) =
            idleness(scenario, rival, entry, size).filter(|_| !scenario.processes().is_empty())
        {
            contender.timing = Err(idle);
        }
    }
    summary
}

fn figures(entry: &Entry, size: u64) -> Vec<Figure> {
    let counts = entry.pass.get().into_iter().flat_map(|pass| {
        let source = if pass.is_traced { Source::Trace } else { Source::Callgrind };
        let counts = [
            (Metric::Instructions, pass.instructions),
            (Metric::IndirectBranches, pass.indirect_branches),
            (Metric::IndirectCalls, pass.indirect_calls),
        ];
        counts.map(|(metric, count)| (metric, source, count as f64 / size as f64))
    });
    let sizes = [(Metric::HeapBytes, &entry.heap_bytes), (Metric::CodeBytes, &entry.built.code_bytes)];
    let sizes = sizes
        .into_iter()
        .filter_map(|(metric, bytes)| Some((metric, Source::Layout, *bytes.get().ok()? as f64)));
    counts
        .chain(sizes)
        .map(|(metric, source, value)| Figure { metric, source, interval: Interval::exact(value) })
        .collect()
}

fn idleness(scenario: &Scenario, rival: usize, entry: &Entry, size: u64) -> Option<Lack> {
    let is_idle = match (entry.pass.get().ok(), entry.work) {
        (Some(pass), _) if pass.instructions >= LEAST_WORK => false,
        (_, Some(work)) => work < LEAST_WORK,
        (_, None) => {
            let samples = &scenario.processes().first()?.rivals[rival];
            size >= MANY_ITEMS
                && samples.nanos[0][0] as f64 * size as f64 / (samples.calls as f64) < LEAST_PASS_NANOS
        }
    };
    is_idle.then(|| Lack::Idle(scenario.rivals[rival].name.clone(), entry.work))
}

/// Every size has the same.
pub fn builds<'a>(steps: &[Raced<'a>]) -> impl Iterator<Item = (&'a str, &'a Built)> + use<'a> {
    steps.first().copied().into_iter().flat_map(|step| step.heat.builds())
}

/// The rivals that make next to no indirect calls at any size, each with the most that it makes for an item.
pub fn without_dispatch<'a>(steps: &[Raced<'a>]) -> Vec<(&'a str, f64)> {
    let most = |name| {
        let calls = steps.iter().filter_map(|step| {
            let (_, entry) = step.heat.entries().find(|(each, _)| *each == name)?;
            entry.indirect_calls(step.heat.size).ok()
        });
        calls.reduce(f64::max).filter(|&most| most < RARE_CALLS)
    };
    builds(steps).filter_map(|(name, _)| Some((name, most(name)?))).collect()
}

/// A package has its release profile, and a file of flags may hold any.
pub fn is_unoptimised(built: &Built) -> bool {
    let sets_level = |word: &&str| {
        word.starts_with("-O")
            || word.starts_with('@')
            || (built.language == Language::Rust && word.contains("opt-level"))
    };
    let last = built.command.split_whitespace().rfind(sets_level);
    last.map_or(!built.is_package, |flag| flag == "-O0" || flag.ends_with("opt-level=0"))
}
