//! A scenario's figures, and how each of its rivals compares with another.
//!
//! A summary first chooses the processes that met the core in one state, so that no figure mixes a free core with a
//! shared one. It then computes each rival's times from those processes. Comparisons are made on request, and each
//! allows for the conditions:
//!
//! - If the timer failed its self-check, or too few link orders were timed, the ratio is shown and gets no verdict.
//! - If the core was shared, the ratio is widened by a third each way before it gets one, unless sharing is known to
//!   slow both rivals alike.

use vtable_core::{Machine, Reading};
use vtable_stats::{Interval, RISK, Speed};

use super::answer::Doubt;
use super::comparison::Comparison;
use super::conditions::{ChosenProcesses, CoreState, MIN_PROCESSES_FOR_INTERVAL, Reach, widen_for_sharing};
use super::defect::find_defect;
use super::missing::{Lack, Source};
use super::timing::{At, Timing};
use crate::data::{ENOUGH_LINKS, Footprint, Metric, Rival, Scenario};

const CACHE_LINE_BYTES: u64 = 64;

/// The figures of one scenario, and the conditions under which they were timed.
// RENAME: ScenarioSummary
pub struct Summary<'a> {
    pub scenario: &'a Scenario,
    pub rivals: Vec<Contender<'a>>,
    /// The state of the core in the processes that the times come from.
    pub core: CoreState,
    // RENAME: memory_level
    pub reach: Reach,
    /// The number of processes that the times come from. In a race, it is the number of link orders.
    // RENAME: process_count
    pub processes: usize,
    /// The wrong answers of the self-check that bear on this scenario. If there are any, no timing gets a verdict.
    // RENAME: selfcheck_failure
    pub doubt: Option<Doubt>,
    /// Whether each process timed one link order, as in a race. Every figure is then for the typical placement.
    // RENAME: is_over_link_orders
    pub is_linked: bool,
    /// Whether the times are of whole commands. Those are judged on the machine as they found it, shared or not.
    pub is_of_commands: bool,
}

/// The figures of one rival in one scenario.
// RENAME: RivalSummary
pub struct Contender<'a> {
    pub rival: &'a Rival,
    pub timing: Result<Timing, Lack>,
    /// The figures that the command which made the record adds, such as a race's counts for a pass.
    // RENAME: extra_figures
    pub further: Vec<Figure>,
    core: CoreState,
    /// Whether the times were calibrated in cycles. Those of whole commands are only in nanoseconds.
    has_cycles: bool,
}

/// A measured quantity of a rival. An exact count has an interval of no width.
#[derive(Clone, Copy)]
pub struct Figure {
    pub metric: Metric,
    pub source: Source,
    pub interval: Interval,
}

impl<'a> Summary<'a> {
    /// Summarises a scenario of the suite's own kernels, on a free core if enough processes had one.
    // RENAME: of_kernels
    pub fn of(scenario: &'a Scenario, machine: &Machine) -> Self {
        let chosen = ChosenProcesses::for_kernels(scenario, machine);
        Self::from_processes(scenario, Reach::of(scenario, machine), chosen)
    }

    /// Summarises a scenario of the suite's own kernels, in the state of the core that more of its processes met.
    ///
    /// This is for a self-check that didn't wait for a free core. It may have had one in only a few processes, whose
    /// intervals would be too wide to pass.
    pub fn in_commoner_state(scenario: &'a Scenario, machine: &Machine) -> Self {
        let chosen = ChosenProcesses::in_commoner_state(scenario, machine);
        Self::from_processes(scenario, Reach::of(scenario, machine), chosen)
    }

    /// Summarises a scenario in which each process timed one link order of every rival.
    // RENAME: of_link_orders
    pub fn of_links(scenario: &'a Scenario, machine: &Machine, memory_level: Reach) -> Self {
        let chosen = ChosenProcesses::for_link_orders(scenario, machine);
        Self { is_linked: true, ..Self::from_processes(scenario, memory_level, chosen) }
    }

    /// Summarises a scenario in which whole commands were timed.
    pub fn of_commands(scenario: &'a Scenario, machine: &Machine) -> Self {
        // Nothing tells how much of a command's memory it works on, so the intervals aren't widened for the caches.
        let memory_level = Reach::Nearest;
        let chosen = ChosenProcesses::for_commands(scenario, machine);
        Self { is_linked: true, is_of_commands: true, ..Self::from_processes(scenario, memory_level, chosen) }
    }

    /// Summarises the same scenario on a shared core, if this summary is of a free core and the run met both.
    pub fn while_shared(&self, machine: &Machine) -> Option<Self> {
        let chosen = ChosenProcesses::without_free_core(self.scenario, machine);
        let met_both_states = self.core == CoreState::Own
            && chosen.core.is_shared()
            && chosen.processes.len() >= MIN_PROCESSES_FOR_INTERVAL;
        if !met_both_states {
            return None;
        }

        let mut shared = Self::from_processes(self.scenario, self.reach, chosen);
        shared.is_linked = self.is_linked;
        shared.rivals.retain(|summary| self.timing(&summary.rival.name).is_ok());
        Some(shared)
    }

    fn from_processes(scenario: &'a Scenario, memory_level: Reach, chosen: ChosenProcesses) -> Self {
        let ChosenProcesses { core, processes } = chosen;
        let significance_level = scenario.risk.unwrap_or(RISK);
        let has_cycles = processes.iter().all(|process| process.chain_cycles > 0);

        let mut rivals = Vec::new();
        for (index, rival) in scenario.rivals.iter().enumerate() {
            let timing = check_timing_is_usable(scenario, rival, processes.len())
                .map(|()| Timing::new(&processes, index, memory_level, significance_level));
            rivals.push(Contender { rival, timing, further: Vec::new(), core, has_cycles });
        }

        Self {
            scenario,
            rivals,
            core,
            reach: memory_level,
            processes: processes.len(),
            doubt: None,
            is_linked: false,
            is_of_commands: false,
        }
    }

    /// Returns whether any process timed the scenario.
    // RENAME: was_timed
    pub fn was_run(&self) -> bool {
        !self.scenario.processes().is_empty()
    }

    /// Returns whether so few link orders were timed that they could all have happened to favour one rival.
    pub fn has_too_few_link_orders(&self) -> bool {
        self.is_linked && self.processes < ENOUGH_LINKS
    }

    pub fn rival(&self, name: &str) -> Result<&Contender<'a>, Lack> {
        let found = self.rivals.iter().find(|summary| summary.rival.name == name);
        found.ok_or_else(|| Lack::Absent { rival: name.into(), scenario: self.scenario.name.clone() })
    }

    pub fn timing(&self, name: &str) -> Result<&Timing, Lack> {
        self.rival(name)?.timing.as_ref().map_err(Lack::clone)
    }

    pub fn footprint(&self, name: &str) -> Result<Footprint, Lack> {
        self.rival(name)?.rival.footprint.ok_or_else(|| Lack::NoFixture(name.into()))
    }

    /// Divides the named rival's time by the baseline's, each at its best placement. In a race a process has only
    /// one placement, so the result is for the typical link order.
    pub fn compare(&self, name: &str, baseline: &str) -> Result<Comparison, Lack> {
        self.compare_at(At::Best, name, baseline)
    }

    /// Returns the comparison at the best placement, and then the one at the typical placement.
    // RENAME: compare_best_and_typical
    pub fn compare_both(&self, name: &str, baseline: &str) -> Result<[Comparison; 2], Lack> {
        Ok([self.compare(name, baseline)?, self.compare_at(At::Typical, name, baseline)?])
    }

    /// Returns one comparison that holds at both the best placement and the typical one.
    // RENAME: compare_at_any_placement
    pub fn at_any_placement(&self, name: &str, baseline: &str) -> Option<Comparison> {
        let [best, typical] = self.compare_both(name, baseline).ok()?;
        Some(best.spanning(typical))
    }

    fn compare_at(&self, placement: At, name: &str, baseline: &str) -> Result<Comparison, Lack> {
        let mut ratio = self.timing(name)?.ratio_to(self.timing(baseline)?, placement);
        if let Some(rounding_error) = self.scenario.rounding {
            ratio = ratio.with_error(rounding_error);
        }

        // A rival in a race may bear a mechanism's name without being that mechanism.
        let survives_sharing = !self.is_linked && self.reach.ratio_survives_sharing(name, baseline);
        Ok(self.weigh(ratio, survives_sharing || self.is_of_commands))
    }

    /// Gives a verdict on a ratio that was timed in this scenario, allowing for the conditions. `survives_sharing`
    /// is whether the ratio stands even if the core was shared.
    // RENAME: judge_ratio
    pub fn weigh(&self, ratio: Interval, survives_sharing: bool) -> Comparison {
        let bounds = if self.doubt.is_some() || self.has_too_few_link_orders() {
            Interval { low: 0.0, high: f64::INFINITY, ..ratio }
        } else if self.core.is_shared() && !survives_sharing {
            widen_for_sharing(ratio)
        } else {
            ratio
        };
        Comparison { ratio, bounds, speed: Speed::of(bounds), core: self.core }
    }

    /// Compares each other rival that has a time with the scenario's baseline.
    pub fn comparisons(&self) -> impl Iterator<Item = (&'a str, Comparison)> {
        let baseline = &self.scenario.baseline;
        let others = self.scenario.rivals.iter().filter(move |rival| rival.name != *baseline);
        others.filter_map(|rival| {
            let comparison = self.compare(&rival.name, baseline).ok()?;
            Some((rival.name.as_str(), comparison))
        })
    }

    /// Returns the value of the swept parameter at this step, or 0 if the scenario isn't part of a sweep.
    // RENAME: sweep_value
    pub fn step(&self) -> f64 {
        self.scenario.sweep.as_ref().map_or(0.0, |sweep| sweep.value)
    }

    /// Returns the working set at this step of a sweep over objects. Such a sweep gives each object a cache line.
    pub fn working_set_bytes(&self) -> f64 {
        self.step() * CACHE_LINE_BYTES as f64
    }
}

/// Checks that a rival's samples exist, are of a sound kernel, and come from enough processes for an interval.
fn check_timing_is_usable(scenario: &Scenario, rival: &Rival, process_count: usize) -> Result<(), Lack> {
    match &scenario.timing {
        None => return Err(Lack::Untimed(scenario.name.clone())),
        Some(Reading::Missing(reason)) => return Err(Lack::Stated(reason.clone())),
        Some(Reading::Measured(_)) => {}
    }
    if let Some(defect) = rival.kernel_defect() {
        return Err(defect);
    }
    if process_count < MIN_PROCESSES_FOR_INTERVAL {
        return Err(Lack::Unpaired);
    }
    Ok(())
}

impl Rival {
    /// Returns the reason to discard this rival's time, if its trace shows that the kernel doesn't do what was timed.
    pub fn kernel_defect(&self) -> Option<Lack> {
        let Some(Reading::Measured(trace)) = &self.traced else { return None };
        Some(Lack::Defeated(self.name.clone(), find_defect(trace)?))
    }
}

impl Contender<'_> {
    /// Returns one instrument's figure for one metric.
    pub fn figure(&self, metric: Metric, source: Source) -> Result<Interval, Lack> {
        let is_wanted = |figure: &Figure| figure.metric == metric && figure.source == source;
        if let Some(figure) = self.figures().into_iter().find(is_wanted) {
            return Ok(figure.interval);
        }
        match (source, &self.rival.simulated) {
            (Source::Callgrind, Some(Reading::Missing(reason))) => Err(Lack::Stated(reason.clone())),
            _ => Err(Lack::NoFigure(source, metric)),
        }
    }

    /// Returns every figure that any instrument has for this rival.
    pub fn figures(&self) -> Vec<Figure> {
        let mut figures = Vec::new();
        let mut add = |source, metric, interval| figures.push(Figure { metric, source, interval });

        if let Ok(timing) = &self.timing {
            add(Source::Timer, Metric::Cycles, timing.cycles);
            add(Source::Timer, Metric::Ns, timing.nanos);
            add(Source::Timer, Metric::CyclesTypical, timing.typical);
            add(Source::Timer, Metric::CyclesBest, timing.best_link.unwrap_or(timing.cycles));
            if let Some(nanos) = timing.best_link_nanos() {
                add(Source::Timer, Metric::NsBest, nanos);
            }
            if self.core != CoreState::Unknown {
                let was_free = self.core == CoreState::Own;
                add(Source::Timer, Metric::OwnCore, Interval::exact(f64::from(was_free)));
            }
            for &(metric, per_call) in &timing.counted {
                add(Source::Perf, metric, per_call);
            }
        }
        if let Some(Reading::Measured(trace)) = &self.rival.traced
            && let Some(counts) = trace.counts
        {
            add(Source::Trace, Metric::Instructions, Interval::exact(counts.instructions));
            add(Source::Trace, Metric::Loads, Interval::exact(counts.loads));
            add(Source::Trace, Metric::IndirectBranches, Interval::exact(counts.indirect_branches));
        }
        if let Some(Reading::Measured(counts)) = self.rival.simulated {
            add(Source::Callgrind, Metric::Instructions, Interval::exact(counts.instructions));
            add(Source::Callgrind, Metric::Loads, Interval::exact(counts.loads));
            add(Source::Callgrind, Metric::L1dMisses, Interval::exact(counts.l1d_misses));
            add(Source::Callgrind, Metric::LlcMisses, Interval::exact(counts.llc_misses));
        }
        if let Some(footprint) = self.rival.footprint {
            add(Source::Layout, Metric::ObjectBytes, Interval::exact(footprint.object_bytes as f64));
            add(Source::Layout, Metric::HandleBytes, Interval::exact(footprint.handle_bytes as f64));
            add(Source::Layout, Metric::TotalBytes, Interval::exact(footprint.total_bytes as f64));
        }

        if !self.has_cycles {
            let metrics_in_cycles = [Metric::Cycles, Metric::CyclesTypical, Metric::CyclesBest];
            figures.retain(|figure| !metrics_in_cycles.contains(&figure.metric));
        }
        figures.extend(&self.further);
        figures
    }
}
