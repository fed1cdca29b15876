//! A scenario that is yet to be measured.

use anyhow::Result;
use vtable_timer::{Job, Rhythm, Task, Timed};

use crate::data::{Parameter, SMALLEST_PAGE, Scenario, Workload};
use crate::judge::Summary;
use vtable_core::{Machine, Reading};
use vtable_stats::bytes;

/// How long to time a scenario.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Effort {
    pub processes: usize,
    pub rounds: usize,
}

/// Rivals that are timed together.
pub trait Contest {
    /// In a fresh process.
    fn time(&self, link: usize, job: Job) -> Result<Timed>;
    fn rhythm(&self, machine: &Machine) -> Rhythm;
    /// What each rival takes, with at most `room` for an object, however far away the next one is.
    fn fixture_bytes(&self, room: u64) -> Vec<u64>;
    fn summary<'a>(&self, scenario: &'a Scenario, machine: &Machine) -> Summary<'a>;

    /// `None` where one process has every placement.
    fn links(&self) -> Option<usize> {
        None
    }

    /// Whether some rival's fixture would stay in a cache of this size, if it ran alone.
    fn is_cached(&self, cache_bytes: u64) -> bool {
        self.fixture_bytes(SMALLEST_PAGE).into_iter().min().unwrap_or(0) <= cache_bytes
    }

    /// The bytes that a process needs, with at most `room` for an object.
    fn bytes_needed(&self, room: u64) -> u64 {
        self.fixture_bytes(room).iter().sum()
    }
}

pub struct Plan<C: ?Sized> {
    pub scenario: Scenario,
    /// `None` where nothing is to be timed.
    pub effort: Option<Effort>,
    pub simulated: bool,
    /// Whether more processes are started for it when too few had the core.
    pub is_made_up: bool,
    pub contest: C,
}

impl<C> Plan<C> {
    pub fn new(scenario: Scenario, contest: C) -> Self {
        Self { scenario, contest, effort: None, simulated: false, is_made_up: true }
    }

    pub fn timed(self, effort: Effort) -> Self {
        Self { effort: Some(effort), ..self }
    }

    pub fn simulated(self) -> Self {
        Self { simulated: true, ..self }
    }

    pub fn step(mut self, parameter: Parameter, value: f64) -> Self {
        self.scenario.make_step(parameter, value);
        self
    }
}

impl<C: Contest + ?Sized> Plan<C> {
    pub fn task(&self) -> Task {
        self.scenario.workload.unwrap_or(Workload::DEFAULT).method.into()
    }

    /// Gives up the timing, for `reason`.
    pub fn forgo(&mut self, reason: String) {
        if self.effort.take().is_some() {
            self.scenario.timing = Some(Reading::Missing(reason));
        }
    }

    pub fn check_memory(&self, available: u64, last_cache_bytes: u64) -> Result<(), String> {
        // An object on its own can lie across two pages, and take two more of page tables.
        let limits = [
            ("memory", 4 * vtable_system::page_bytes(), available),
            ("address space", u64::MAX, vtable_system::available_addresses()),
        ];
        limits.into_iter().try_for_each(|(kind, room, available)| {
            // A worker has its own code, and may fill a buffer as large as the cache.
            let fixtures = self.contest.bytes_needed(room);
            match fixtures.saturating_add((16 << 20) + last_cache_bytes.min(fixtures)) {
                needed if needed <= available => Ok(()),
                needed => Err(format!(
                    "it needs {} of {kind}, and {} is available",
                    bytes(needed),
                    bytes(available)
                )),
            }
        })
    }
}

impl Effort {
    /// The least that `measure` spends on a plan.
    pub fn least_for(plan: &Plan<impl Contest>, last_cache_bytes: u64) -> Self {
        let processes = if plan.contest.is_cached(last_cache_bytes) { 8 } else { 5 };
        let rounds = if plan.contest.is_cached(64 << 10) { 4 } else { 2 };
        Self { processes, rounds }
    }
}
