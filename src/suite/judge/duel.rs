//! Two designs of one variant, set against each other at each size and for each build.

use itertools::Itertools;

use super::evidence::Evidence;
use super::fate::Fate;
use crate::suite::data::{Case, Design, Study, Variant};
use vtable_race::data::Entry;
use vtable_race::judge::{RARE_CALLS, Raced};
use vtable_stats::{Speed, rounded};
use vtable_timing::judge::{Comparison, CoreState, Lack, Margin, Summary, margin};

/// A ratio of heaps that is worth a mention, either way round.
pub const MUCH_MEMORY: f64 = 1.5;

/// The first design is divided by the second.
#[derive(Clone, Copy)]
pub struct Duel(pub Variant, pub Design, pub Design);

/// A duel at one size, between the builds of one compiler.
#[derive(Clone, Copy)]
pub struct Bout<'a> {
    pub duel: Duel,
    pub step: &'a Summary<'a>,
    pub size: u64,
    names: [&'a str; 2],
    pub entries: [&'a Entry; 2],
    /// Empty where each design has one build.
    pub build: &'a str,
}

/// How a duel went for one build, no more finely than it is told.
#[derive(PartialEq, Debug)]
pub struct Account {
    /// At each size that has sound times, with the state of its core.
    pub standings: Vec<(Standing, u64, CoreState)>,
    pub aside: Option<Aside>,
}

/// With the margin, if there is a winner.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Standing(pub Speed, pub Option<Margin>);

/// What else a study asks about.
#[derive(PartialEq, Debug)]
pub enum Aside {
    Fates([Fate; 2]),
    /// The ratio of their heaps.
    Memory(f64),
}

impl Duel {
    pub fn variant(self) -> Variant {
        self.0
    }

    /// At least one, or the reason that there is none.
    pub fn bouts<'a>(self, evidence: &'a Evidence) -> Result<Vec<Bout<'a>>, Lack> {
        let (Self(variant, design, other), mut steps) = (self, evidence.raced());
        steps.retain(|step| Case::Study(variant).includes(step.scenario));
        let at = |&Raced { heat, summary: step }: &Raced<'a>| {
            heat.entries().filter_map(move |(name, entry)| {
                let build = design.build_of(name)?;
                let theirs = heat.entries().find(|(name, _)| other.build_of(name) == Some(build))?;
                Some(Bout {
                    duel: self,
                    step,
                    size: heat.size,
                    names: [name, theirs.0],
                    entries: [entry, theirs.1],
                    build,
                })
            })
        };
        let bouts = steps.iter().flat_map(at).collect_vec();
        if !bouts.is_empty() {
            return Ok(bouts);
        }
        let scenario = steps.first().ok_or_else(|| Lack::Unrun(variant.to_string()))?.scenario;
        let is_ours = |name: &str| [design, other].iter().any(|each| each.build_of(name).is_some());
        let skipped =
            scenario.skipped.iter().find(|each| is_ours(&each.name)).map(|each| each.reason.clone());
        let untimed = scenario.timing.as_ref().and_then(|timing| timing.get().err());
        let rivals = [design, other].map(|each| each.to_string());
        Err(skipped.or(untimed).map_or(Lack::Unmet { rivals, scenario: variant.to_string() }, Lack::Stated))
    }

    /// For each build that has sound times, or once and unnamed if they all agree.
    pub fn accounts<'a>(self, evidence: &'a Evidence) -> Vec<(&'a str, Account)> {
        let bouts = self.bouts(evidence).unwrap_or_default();
        let account = |&build: &&'a str| {
            let timed = bouts
                .iter()
                .filter(|bout| bout.build == build)
                .filter_map(|bout| Some((bout, bout.trusted()?)));
            let standings = timed.clone().map(|(bout, Comparison { ratio, speed, core, .. })| {
                let core = if core.is_shared() { CoreState::Shared } else { CoreState::Own };
                (Standing(speed, speed.has_a_winner().then(|| margin(ratio))), bout.size, core)
            });
            Some((build, Account { aside: timed.clone().next()?.0.aside(), standings: standings.collect() }))
        };
        let builds = bouts.iter().map(|bout| bout.build).unique().collect_vec();
        let accounts = builds.iter().filter_map(account).collect_vec();
        match accounts.len() == builds.len() && accounts.iter().map(|(_, account)| account).all_equal() {
            true => accounts.into_iter().take(1).map(|(_, account)| ("", account)).collect(),
            false => accounts,
        }
    }
}

impl Bout<'_> {
    pub fn fates(&self) -> Result<[Fate; 2], Lack> {
        let [ours, theirs] = self.entries.map(|entry| Fate::of(entry, self.size));
        Ok([ours?, theirs?])
    }

    /// Where they are the question, or the build has left neither design a call to pay for. The errors never had one.
    pub fn telling_fates(&self) -> Option<[Fate; 2]> {
        let study = self.duel.variant().study();
        let lacks_dispatch = matches!(self.indirect_calls(), Ok([..RARE_CALLS, ..RARE_CALLS]));
        self.fates().ok().filter(|_| study == Study::Devirtualise || lacks_dispatch && study != Study::Errors)
    }

    fn aside(&self) -> Option<Aside> {
        self.telling_fates().map(Aside::Fates).or_else(|| match self.memory().ok()? {
            ratio @ MUCH_MEMORY.. => Some(Aside::Memory(rounded(ratio, 1))),
            ratio => (ratio < MUCH_MEMORY.recip()).then(|| Aside::Memory(rounded(ratio, 2))),
        })
    }

    pub fn compare(&self) -> Result<Comparison, Lack> {
        self.step.compare(self.names[0], self.names[1])
    }

    /// `None` if it is untimed, or its timer is in doubt.
    pub fn trusted(&self) -> Option<Comparison> {
        self.compare().ok().filter(|_| self.step.doubt.is_none())
    }

    /// The ratio of their heaps.
    pub fn memory(&self) -> Result<f64, Lack> {
        let [ours, theirs] = self.entries.map(|entry| entry.heap_bytes.get());
        Ok(*ours? as f64 / (*theirs?).max(1) as f64)
    }

    /// Each one's indirect calls for an item.
    pub fn indirect_calls(&self) -> Result<[f64; 2], Lack> {
        let [ours, theirs] = self.entries.map(|entry| entry.indirect_calls(self.size));
        Ok([ours?, theirs?])
    }
}
