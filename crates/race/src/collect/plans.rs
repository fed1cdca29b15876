//! Plans how the rivals are timed at one size, and turns the timed plans into that size's part of the record.
//!
//! Every size has a plan for passes that repeat on one state. If the rehearsals show that first passes on fresh states
//! may differ, it has a second and shorter plan for those. After both have been timed, `fresh` decides which gives the
//! verdict. The other is kept as the *aside*, which the report shows in a column of its own.
//!
//! A plan's rivals are a `RivalsAtSize`, which is how the scheduler in `vtable_timing` sees a race.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use vtable_core::{Machine, Reading};
use vtable_stats::format_items;
use vtable_timer::{BatchKind, LONG_PASS_TIME, TimingJob, TimingResult};
use vtable_timing::data::{MIN_LINK_ORDERS, Rival, Scenario, SkippedRival};
use vtable_timing::judge::{MemoryLevel, ScenarioSummary};
use vtable_timing::schedule::{RivalSet, SampleSize, ScenarioPlan};

use super::counts::RivalCounts;
use super::fresh;
use super::link::LinkOrders;
use super::rehearsal::{FreshStates, Rehearsal};
use super::rules::RaceRules;
use super::timing::{PlannedRival, RivalTimer};
use crate::data::{RaceAtSize, RivalAtSize, RivalBuild};
use crate::judge::summarise;

/// The rounds for each link order. Link orders differ more than rounds do, so the time is better spent on more of
/// those.
const ROUNDS: usize = 2;
/// Fresh states need many set-ups. So unless a pass changes the state, they are made only if a set-up is this quick.
const LONGEST_SET_UP: Duration = Duration::from_millis(10);
/// Each pass on a fresh state is timed by itself, and the clock would blur one that is shorter than this.
const SHORTEST_PASS: Duration = Duration::from_nanos(100);
/// The link orders that are first timed on fresh states. They are enough to tell whether fresh states matter.
const FRESH_LINK_ORDERS: usize = 8;

/// A rival's build, with what it did when it ran alone at one size.
pub struct RehearsedRival {
    pub link_orders: Arc<LinkOrders>,
    pub built: RivalBuild,
    pub rehearsal: Rehearsal,
    pub counts: RivalCounts,
    /// How it can be timed on fresh states, if those are wanted.
    pub fresh_states: Option<FreshStates>,
}

/// All the rivals at one size, with one kind of passes.
pub struct RivalsAtSize {
    timer: RivalTimer,
    /// What the record is to say of each rival, apart from its times.
    details: Vec<RivalAtSize>,
}

/// The plans for one size.
pub struct PlansAtSize {
    /// The plan that gives the verdict. At first, it is the one whose passes repeat on one state.
    pub plan: ScenarioPlan<RivalsAtSize>,
    /// The plan for the other kind of passes, if both kinds are timed.
    pub other_passes: Option<ScenarioPlan<RivalsAtSize>>,
    rivals: Vec<RehearsedRival>,
}

impl RivalSet for RivalsAtSize {
    fn time_in_fresh_process(&self, link_order: usize, job: TimingJob) -> Result<TimingResult> {
        self.timer.time(link_order, job)
    }

    fn batch_kind(&self, _: &Machine) -> BatchKind {
        self.timer.batch_kind()
    }

    fn fixture_bytes(&self, _: u64) -> Vec<u64> {
        self.details.iter().map(|rival| rival.memory_bytes).collect()
    }

    fn summarise<'a>(&self, scenario: &'a Scenario, machine: &Machine) -> ScenarioSummary<'a> {
        summarise(scenario, &self.details, self.timer.size, machine)
    }

    fn link_order_count(&self) -> Option<usize> {
        Some(self.timer.link_order_count())
    }
}

impl RivalsAtSize {
    /// Returns a plan without rivals, which only records the `reason` that this size wasn't timed.
    pub fn unmeasured(size: u64, reason: &str) -> ScenarioPlan<Self> {
        let scenario = Scenario { timing: Some(Reading::Missing(reason.into())), ..Scenario::default() };
        ScenarioPlan::new(
            scenario,
            RivalsAtSize { timer: RivalTimer { size, ..RivalTimer::default() }, details: Vec::new() },
        )
    }

    /// Turns a plan that has been timed into its part of the record.
    pub fn into_race_at_size(plan: ScenarioPlan<Self>) -> RaceAtSize {
        let ScenarioPlan { scenario, rival_set: RivalsAtSize { timer, details }, .. } = plan;
        RaceAtSize {
            size: timer.size,
            rivals: details,
            scenario,
            is_fresh: timer.fresh_states.is_some(),
            other_passes: None,
        }
    }
}

/// Returns whether first passes on fresh states should be timed as well as passes that repeat.
///
/// They may do other work, if a pass changes the state. And if a pass is short, the branch predictor may learn its
/// items as it repeats.
pub fn wants_fresh_states(rehearsals: &[Rehearsal]) -> bool {
    let changes_state = rehearsals.iter().any(|rehearsal| rehearsal.changes_state);
    let may_be_learnt = rehearsals.iter().any(|rehearsal| rehearsal.pass_time < LONG_PASS_TIME);
    let is_practical = |rehearsal: &Rehearsal| {
        rehearsal.set_up_time <= LONGEST_SET_UP && rehearsal.pass_time >= SHORTEST_PASS
    };
    changes_state || (may_be_learnt && rehearsals.iter().all(is_practical))
}

impl RehearsedRival {
    /// Returns what the record is to say of this rival, if it is timed on fresh states or if it isn't.
    fn details(&self, is_fresh: bool) -> RivalAtSize {
        RivalAtSize {
            build: self.built.clone(),
            heap_bytes: self.rehearsal.set_up_bytes.clone(),
            memory_bytes: self.rehearsal.memory_bytes,
            changes_state: self.rehearsal.changes_state,
            pass: self.counts.pass(is_fresh),
            work: self.counts.work,
        }
    }

    fn planned(&self, is_fresh: bool) -> PlannedRival {
        let pass_time = match self.fresh_states {
            Some(fresh) if is_fresh => fresh.pass_time,
            _ => self.rehearsal.pass_time,
        };
        PlannedRival {
            link_orders: self.link_orders.clone(),
            set_up_time: self.rehearsal.set_up_time,
            pass_time,
        }
    }
}

impl PlansAtSize {
    pub fn new(
        rivals: Vec<RehearsedRival>,
        size: u64,
        skipped: &[SkippedRival],
        timeout: Duration,
        rules: RaceRules,
    ) -> Self {
        let make_plan = |fresh_states: Option<u64>, max_link_orders| {
            let is_fresh = fresh_states.is_some();
            let details = rivals.iter().map(|rival| rival.details(is_fresh)).collect();
            let planned = rivals.iter().map(|rival| rival.planned(is_fresh)).collect();
            let timer = RivalTimer { rivals: planned, size, timeout, fresh_states };

            let in_time =
                rules.time_for_a_size.div_duration_f64(timer.time_per_link_order(ROUNDS as u32)) as usize;
            let processes = in_time.min(max_link_orders).min(timer.link_order_count()).max(MIN_LINK_ORDERS);

            let names = rivals.iter().map(|rival| rival.link_orders.name.clone());
            let scenario = Scenario {
                name: format!("race-{size}"),
                description: format_items(size),
                baseline: names.clone().next().unwrap_or_default(),
                rivals: names.map(|name| Rival { name, ..Rival::default() }).collect(),
                skipped: skipped.into(),
                ..Scenario::default()
            };
            ScenarioPlan {
                retry_until_core_is_free: rules.is_study && timer.batch_kind().can_wait_for_free_core(),
                ..ScenarioPlan::new(scenario, RivalsAtSize { timer, details })
                    .timed(SampleSize { processes, rounds: ROUNDS })
            }
        };

        let plan = make_plan(None, rules.link_orders);
        let states_per_process =
            rivals.iter().filter_map(|rival| Some(rival.fresh_states?.per_process)).min();
        let changes_state = rivals.iter().any(|rival| rival.rehearsal.changes_state);
        let aside = match states_per_process {
            // With one state to a process, a short pass mostly shows what it costs to run code for the first time.
            Some(states) if states > 1 || changes_state => Some(make_plan(Some(states), FRESH_LINK_ORDERS)),
            _ => None,
        };
        Self { plan, other_passes: aside, rivals }
    }

    /// Chooses which plan gives the verdict. Call this once both have been timed a little.
    pub fn choose_kind_of_passes(&mut self, machine: &Machine) {
        let Some(aside) = &mut self.other_passes else { return };
        let changing = self.rivals.iter().filter(|rival| rival.rehearsal.changes_state);
        let changing = changing
            .map(|rival| (&*rival.link_orders.name, rival.counts.passes.get().ok().map(Vec::as_slice)));
        let memory_level = MemoryLevel::of_bytes(aside.rival_set.fixture_bytes(0).into_iter(), None, machine);
        let later = ScenarioSummary::of_link_orders(&self.plan.scenario, machine, memory_level);
        let fresh = ScenarioSummary::of_link_orders(&aside.scenario, machine, memory_level);
        if fresh::is_needed(&changing.collect_vec(), &later, &fresh) {
            std::mem::swap(&mut self.plan, aside);
        }
    }

    pub fn into_race_at_size(self) -> RaceAtSize {
        RaceAtSize {
            other_passes: self.other_passes.map(|plan| plan.scenario),
            ..RivalsAtSize::into_race_at_size(self.plan)
        }
    }
}
