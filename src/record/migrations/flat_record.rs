//! Makes the current record of one in formats 1 to 4, which had the same fields for every command. Nothing else
//! knows of those, or of the faults of the releases that wrote them.

use anyhow::{Context, Result, ensure};
use itertools::{Either, Itertools};
use serde::Deserialize;

use super::tame::as_written;
use super::{Data, Record};
use crate::suite::data::{Catalogue, Custom, Layout, StudyRun, Variant};
use vtable_core::{Build, Language, Machine, Reading, SUITE};
use vtable_profile::data::counts::{Counted, Profile};
use vtable_race::data::{Entry, Heat, Race};
use vtable_timing::data::{
    Checked, Core, Listing, MOST_RIVALS, Mechanics, Metric, Process, Scenario, Session, Skipped, Style,
    at_most, few_scenarios,
};
use vtable_timing::judge::Reach;

#[derive(Deserialize)]
struct Flat {
    format: u32,
    scope: Scope,
    command: Option<String>,
    machine: Machine,
    build: Build,
    seed: u64,
    seconds: f64,
    #[serde(default)]
    waited_seconds: f64,
    #[serde(default)]
    mechanisms: Vec<Mechanics>,
    layout: Layout,
    listings: Reading<Vec<Listing>>,
    counters: Vec<(Metric, Reading<()>)>,
    selfcheck: Option<Scenario>,
    uncached_selfcheck: Option<Scenario>,
    #[serde(deserialize_with = "few_scenarios")]
    scenarios: Vec<Scenario>,
    profile: Option<Profile>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Scope {
    Catalogue { quick: bool, filter: Option<String> },
    Custom,
    Race,
    Study,
    Profile,
}

/// A second reading of the scenarios, for what a race kept among them.
#[derive(Deserialize)]
struct Races {
    scenarios: Vec<Size>,
}

#[derive(Deserialize)]
struct Size {
    size: Option<u64>,
    #[serde(deserialize_with = "at_most::<MOST_RIVALS, _, _>")]
    rivals: Vec<Entered>,
}

#[derive(Deserialize)]
struct Entered {
    entry: Option<Entry>,
}

pub fn read(text: &str) -> Result<Record> {
    let mut old: Flat = as_written(text)?;
    ensure!(old.profile.is_none() || old.scope == Scope::Profile, "its profile doesn't fit its scope");
    let (mechanisms, checked, command) = (old.mechanisms()?, old.checked(), old.command());
    if !old.machine.counts_last_level_misses() {
        old.scenarios.iter_mut().for_each(forget_last_level_misses);
    }
    let Flat { seconds, waited_seconds, counters, selfcheck, uncached_selfcheck, layout, listings, .. } = old;
    let session = Session { seconds, waited_seconds, counters, checked, selfcheck, uncached_selfcheck };
    let both = old.scenarios.into_iter().zip(as_written::<Races>(text)?.scenarios);
    let (scenarios, heats): (Vec<_>, _) = both.partition_map(|(mut scenario, Size { size, rivals })| {
        let Some(size) = size else { return Either::Left(scenario) };
        scenario.description =
            Variant::of_scenario(&scenario).map_or(scenario.description, |variant| variant.at(size));
        Either::Right(Heat {
            size,
            entries: rivals.into_iter().filter_map(|rival| rival.entry).collect(),
            scenario,
            is_fresh: false,
            aside: None,
        })
    });
    let is_raced = matches!(old.scope, Scope::Race | Scope::Study);
    ensure!(!is_raced || scenarios.is_empty(), "a scenario of its race has no size");
    let data = match old.scope {
        Scope::Catalogue { quick, filter } => {
            let (set_aside, studies) = (perhaps_cached(&scenarios, &old.machine), heats);
            Data::Run(
                Catalogue {
                    quick,
                    filter,
                    session,
                    mechanisms,
                    layout,
                    listings,
                    scenarios,
                    studies,
                    set_aside,
                }
                .into(),
            )
        }
        Scope::Custom => Data::Measure(Custom { session, mechanisms, scenarios }),
        Scope::Study => Data::Study(StudyRun { session, heats }),
        Scope::Race => Data::Race(Race { session, heats, has_constant_checksum: false }),
        Scope::Profile => Data::Profile(Counted {
            counts: old.profile.context("missing field `profile`")?,
            session: Some(session),
            prices: scenarios,
        }),
    };
    Ok(Record::new(command, old.machine, old.build, old.seed, data))
}

impl Flat {
    /// Before format 3 they weren't stored, and a diagram's title had the summary.
    fn mechanisms(&self) -> Result<Vec<Mechanics>> {
        use Language::*;
        use Style::*;
        let mechanisms = [
            ("c-embedded", C, Embedded),
            ("c-fat", C, Fat),
            ("cpp-virtual", Cpp, Embedded),
            ("rust-dyn", Rust, Fat),
            ("rust-thin", Rust, Embedded),
            ("cpp-fat", Cpp, Fat),
            ("c-inline", C, OtherModel),
            ("c-table-driven", C, OtherModel),
            ("c-footer", C, OtherModel),
            ("c-class-id", C, OtherModel),
            ("rust-enum", Rust, ClosedSet),
            ("cpp-variant", Cpp, ClosedSet),
            ("c-switch", C, ClosedSet),
            ("rust-generic", Rust, PerType),
            ("c-direct", C, Direct),
        ];
        let mechanisms = mechanisms.map(|(name, language, style)| Mechanics {
            name: name.into(),
            summary: None,
            language,
            style,
        });
        let mechanisms = if self.format < 3 { &mechanisms[..] } else { &self.mechanisms };
        ensure!(!mechanisms.is_empty(), "missing field `mechanisms`, at its top level");
        let title =
            |name: &str| Some(self.layout.diagrams.iter().find(|each| each.name == name)?.title.clone());
        Ok(mechanisms.iter().map(|each| Mechanics { summary: title(&each.name), ..each.clone() }).collect())
    }

    /// Format 1 checked only the main job, and only in cache. Later releases stored its runs again under their own
    /// number, so it is known by having no state of the core.
    fn checked(&self) -> Checked {
        let states = self.scenarios.iter().flat_map(Scenario::processes).map(|process| process.core);
        match states.dedup().eq([Core::Unknown]) {
            true if self.scope == Scope::Custom => Checked::Never,
            true => Checked::InCache,
            false => Checked::Wholly,
        }
    }

    /// Where none was stored, the main job's follows from its scope and its seed.
    fn command(&self) -> Option<String> {
        self.command.clone().or_else(|| {
            let Scope::Catalogue { quick, filter } = &self.scope else { return None };
            let seed = self.seed.to_string();
            let words = [SUITE, "run"].into_iter().chain(filter.as_deref()).chain(quick.then_some("--quick"));
            shlex::try_join(words.chain(["--seed", &seed])).ok()
        })
    }
}

/// A nearer cache's misses were stored under that name.
fn forget_last_level_misses(scenario: &mut Scenario) {
    let Some(Reading::Measured(processes)) = &mut scenario.timing else { return };
    for Process { events, rivals, .. } in processes {
        let counts = rivals
            .iter_mut()
            .flat_map(|samples| &mut samples.events)
            .flat_map(|counts| counts.iter_mut().zip(&*events));
        counts.filter(|(_, event)| **event == Metric::LlcMisses).for_each(|(count, _)| *count = None);
    }
}

/// A machine's L2 was taken for its last cache, if it reported no L3.
fn perhaps_cached(scenarios: &[Scenario], machine: &Machine) -> Vec<Skipped> {
    let is_uncached = |name: &str| name.starts_with("uncached-") || name == "many-handles";
    let unfit = scenarios.iter().filter(|scenario| {
        is_uncached(&scenario.name)
            && !machine.reports_last_cache()
            && Reach::of(scenario, machine) != Reach::Memory
    });
    let reason =
        |name| format!("{name} could fit in a cache that the machine doesn't report: take the run again");
    unfit.map(|Scenario { name, .. }| Skipped { name: name.clone(), reason: reason(name) }).collect()
}
