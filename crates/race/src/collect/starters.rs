//! The rivals at one size, from the plans for timing them to their part of the record.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use vtable_timer::{Job, LONG_PASS, Rhythm, Timed};

use super::counts::Counted;
use super::field::{Field, Lane};
use super::fresh;
use super::link::Links;
use super::rehearsal::Rehearsal;
use super::terms::Terms;
use crate::data::{Built, Entry, Heat};
use crate::judge::summarise;
use vtable_core::{Machine, Reading};
use vtable_stats::items;
use vtable_timing::data::{ENOUGH_LINKS, Rival, Scenario, Skipped};
use vtable_timing::judge::{Reach, Summary};
use vtable_timing::schedule::{Contest, Effort, Plan};

/// Links differ more than rounds do, so the time goes on links.
const ROUNDS: usize = 2;
/// Fresh states are many, so unless a pass changes them, they are made only if that is quick.
const LONGEST_SET_UP: Duration = Duration::from_millis(10);
/// Each pass on one is timed by itself, and the clock would blur a shorter.
const SHORTEST_PASS: Duration = Duration::from_nanos(100);
/// Enough to tell whether fresh states matter.
const FRESH_LINKS: usize = 8;

/// A build, with what it did alone at one size.
pub struct Trial {
    pub links: Arc<Links>,
    pub built: Built,
    pub rehearsal: Rehearsal,
    pub counted: Counted,
    /// As from [`Rehearsal::fresh_states`], if they are to be timed.
    pub fresh_states: Option<(u64, Duration)>,
}

pub struct Starters {
    field: Field,
    entries: Vec<Entry>,
}

/// The plans for one size.
pub struct Entered {
    /// The one that gives the verdict. At first, its passes repeat on one state.
    pub plan: Plan<Starters>,
    /// The other kind of passes.
    pub aside: Option<Plan<Starters>>,
    trials: Vec<Trial>,
}

impl Contest for Starters {
    fn time(&self, link: usize, job: Job) -> Result<Timed> {
        self.field.time(link, job)
    }

    fn rhythm(&self, _: &Machine) -> Rhythm {
        self.field.rhythm()
    }

    fn fixture_bytes(&self, _: u64) -> Vec<u64> {
        self.entries.iter().map(|entry| entry.memory_bytes).collect()
    }

    fn summary<'a>(&self, scenario: &'a Scenario, machine: &Machine) -> Summary<'a> {
        summarise(scenario, &self.entries, self.field.size, machine)
    }

    fn links(&self) -> Option<usize> {
        Some(self.field.links())
    }
}

impl Starters {
    pub fn unmeasured(size: u64, reason: &str) -> Plan<Self> {
        let scenario = Scenario { timing: Some(Reading::Missing(reason.into())), ..Scenario::default() };
        Plan::new(scenario, Starters { field: Field { size, ..Field::default() }, entries: Vec::new() })
    }

    pub fn into_heat(plan: Plan<Self>) -> Heat {
        let Plan { scenario, contest: Starters { field, entries }, .. } = plan;
        Heat { size: field.size, entries, scenario, is_fresh: field.fresh_states.is_some(), aside: None }
    }
}

/// They may do other work, or a predictor may have learnt the items of a short pass.
pub fn wants_fresh_states<'a>(mut rehearsals: impl Iterator<Item = &'a Rehearsal> + Clone) -> bool {
    rehearsals.clone().any(|each| each.changes_state)
        || (rehearsals.clone().any(|each| each.pass_time < LONG_PASS)
            && rehearsals.all(|each| each.set_up_time <= LONGEST_SET_UP && each.pass_time >= SHORTEST_PASS))
}

impl Entered {
    pub fn new(trials: Vec<Trial>, size: u64, skipped: &[Skipped], timeout: Duration, terms: Terms) -> Self {
        let plan = |fresh_states: Option<u64>, most_links| {
            let enter = |Trial { links, built, rehearsal, counted, fresh_states: fresh }: &Trial| {
                let Rehearsal { set_up_time, memory_bytes, changes_state, .. } = *rehearsal;
                let entry = Entry {
                    built: built.clone(),
                    heap_bytes: rehearsal.set_up_bytes.clone(),
                    memory_bytes,
                    changes_state,
                    pass: counted.pass(fresh_states.is_some()),
                    work: counted.work,
                };
                let pass_time = fresh_states.and(*fresh).map_or(rehearsal.pass_time, |(_, time)| time);
                let lane = Lane { links: links.clone(), set_up_time, pass_time };
                (Rival { name: links.name.clone(), ..Rival::default() }, entry, lane)
            };
            let (rivals, entries, lanes): (Vec<_>, _, _) = trials.iter().map(enter).multiunzip();
            let field = Field { lanes, size, timeout, fresh_states };
            let in_time = terms.time_for_a_size.div_duration_f64(field.link_time(ROUNDS as u32)) as usize;
            let processes = in_time.min(most_links).min(field.links()).max(ENOUGH_LINKS);
            let scenario = Scenario {
                name: format!("race-{size}"),
                description: items(size),
                baseline: rivals.first().map(|rival| rival.name.clone()).unwrap_or_default(),
                rivals,
                skipped: skipped.into(),
                ..Scenario::default()
            };
            Plan {
                is_made_up: terms.is_study && field.rhythm().can_wait(),
                ..Plan::new(scenario, Starters { field, entries }).timed(Effort { processes, rounds: ROUNDS })
            }
        };
        // With one state to a process, a short pass mostly shows what it costs to run code for the first time.
        let states = trials.iter().filter_map(|trial| Some(trial.fresh_states?.0)).min();
        let states =
            states.filter(|&states| states > 1 || trials.iter().any(|each| each.rehearsal.changes_state));
        Self { plan: plan(None, terms.links), aside: states.map(|_| plan(states, FRESH_LINKS)), trials }
    }

    /// Once both plans have been timed a little, chooses the one for the verdict.
    pub fn choose(&mut self, machine: &Machine) {
        let Some(aside) = &mut self.aside else { return };
        let changing = self.trials.iter().filter(|trial| trial.rehearsal.changes_state);
        let changing =
            changing.map(|trial| (&*trial.links.name, trial.counted.passes.get().ok().map(Vec::as_slice)));
        let reach = Reach::of_bytes(aside.contest.fixture_bytes(0).into_iter(), None, machine);
        let [later, fresh] =
            [&self.plan, aside].map(|plan| Summary::of_links(&plan.scenario, machine, reach));
        if fresh::is_needed(&changing.collect_vec(), &later, &fresh) {
            std::mem::swap(&mut self.plan, aside);
        }
    }

    pub fn into_heat(self) -> Heat {
        Heat { aside: self.aside.map(|plan| plan.scenario), ..Starters::into_heat(self.plan) }
    }
}
