//! A scenario's figures, and how each rival compares with another.

use super::conditions::{ByState, CoreState, Reach, shifted};
use super::doubt::{Doubt, Lack, Source, defeat};
use super::timing::{At, Timing};
use crate::data::{ENOUGH_LINKS, Footprint, Metric, Process, Rival, Scenario};
use vtable_core::{Machine, Reading};
use vtable_stats::{Interval, RISK, Speed};

pub struct Summary<'a> {
    pub scenario: &'a Scenario,
    pub rivals: Vec<Contender<'a>>,
    /// The state in which all of its times were taken.
    pub core: CoreState,
    pub reach: Reach,
    /// How many processes its times are from.
    pub processes: usize,
    /// Why none of its timings may be given a verdict.
    pub doubt: Option<Doubt>,
    /// Whether each process has one link, and so every figure is for the typical placement.
    pub is_linked: bool,
    /// Whether its times are of whole commands, on the machine as they found it.
    pub is_of_commands: bool,
}

pub struct Contender<'a> {
    pub rival: &'a Rival,
    pub timing: Result<Timing, Lack>,
    /// What only its feature knows how to read.
    pub further: Vec<Figure>,
    core: CoreState,
    has_cycles: bool,
}

#[derive(Clone, Copy)]
pub struct Comparison {
    pub ratio: Interval,
    /// Where the ratio could lie for a sound timer on a free core. Every verdict rests on this.
    pub bounds: Interval,
    pub speed: Speed,
    pub core: CoreState,
}

impl Comparison {
    /// Whether only the sharing of the core keeps it from a verdict.
    pub fn is_withheld(&self) -> bool {
        self.bounds.high.is_finite() && self.speed != Speed::of(self.ratio)
    }

    /// Whether the ratio is at most `limit`, if its bounds lie on one side of that.
    pub fn is_within(&self, limit: f64) -> Option<bool> {
        self.bounds.lies_in(&(0.0..=limit))
    }

    pub fn is_apart_from(&self, other: &Self) -> bool {
        self.bounds.lies_in(&(other.bounds.low..=other.bounds.high)) == Some(false)
    }

    /// One that is true wherever either is.
    pub fn spanning(self, other: Self) -> Self {
        let both =
            |a: Interval, b: Interval| Interval { low: a.low.min(b.low), high: a.high.max(b.high), ..a };
        let (ratio, bounds) = (both(self.ratio, other.ratio), both(self.bounds, other.bounds));
        let core = if other.core.is_shared() { other.core } else { self.core };
        Self { ratio, bounds, speed: Speed::of(bounds), core }
    }

    /// Whether it gives another verdict, for a better reason than a wider interval.
    pub fn contradicts(&self, other: &Self) -> bool {
        self.speed != other.speed && (self.speed != Speed::Inconclusive || self.is_apart_from(other))
    }
}

#[derive(Clone, Copy)]
pub struct Figure {
    pub metric: Metric,
    pub source: Source,
    pub interval: Interval,
}

impl<'a> Summary<'a> {
    pub fn of(scenario: &'a Scenario, machine: &Machine) -> Self {
        Self::in_state(
            scenario,
            Reach::of(scenario, machine),
            false,
            ByState::of(scenario, machine, false).best(),
        )
    }

    pub fn of_links(scenario: &'a Scenario, machine: &Machine, reach: Reach) -> Self {
        Self::in_state(scenario, reach, true, ByState::of(scenario, machine, true).best())
    }

    /// Nothing tells how much of a command's memory it works on, so no reach widens these.
    pub fn of_commands(scenario: &'a Scenario, machine: &Machine) -> Self {
        let state = ByState::of(scenario, machine, true).own_or_all();
        Self { is_of_commands: true, ..Self::in_state(scenario, Reach::Nearest, true, state) }
    }

    /// In the state that more of its processes met. That is for a self-check that didn't wait to get the core, where a
    /// few processes would blur its answers.
    pub fn in_commoner_state(scenario: &'a Scenario, machine: &Machine) -> Self {
        Self::in_state(
            scenario,
            Reach::of(scenario, machine),
            false,
            ByState::of(scenario, machine, false).commoner(),
        )
    }

    /// The same scenario on a shared core, if these figures are a free one's and the run met both.
    pub fn while_shared(&self, machine: &Machine) -> Option<Self> {
        let shared = ByState::of(self.scenario, machine, self.is_linked).without_the_core();
        let met_both = self.core == CoreState::Own && shared.0.is_shared() && shared.1.len() >= 2;
        let mut shared =
            met_both.then(|| Self::in_state(self.scenario, self.reach, self.is_linked, shared))?;
        shared.rivals.retain(|each| self.timing(&each.rival.name).is_ok());
        Some(shared)
    }

    fn in_state(
        scenario: &'a Scenario,
        reach: Reach,
        is_linked: bool,
        (core, processes): (CoreState, Vec<&Process>),
    ) -> Self {
        let contender = |(index, rival)| {
            let timing = check_timed(scenario, rival, &processes)
                .map(|()| Timing::of(&processes, index, reach, scenario.risk.unwrap_or(RISK)));
            let has_cycles = processes.iter().all(|process| process.chain_cycles > 0);
            Contender { rival, timing, further: Vec::new(), core, has_cycles }
        };
        let rivals = scenario.rivals.iter().enumerate().map(contender).collect();
        Self {
            scenario,
            rivals,
            core,
            reach,
            processes: processes.len(),
            doubt: None,
            is_linked,
            is_of_commands: false,
        }
    }

    pub fn was_run(&self) -> bool {
        !self.scenario.processes().is_empty()
    }

    /// Whether they could all have happened to favour one rival.
    pub fn has_few_links(&self) -> bool {
        self.is_linked && self.processes < ENOUGH_LINKS
    }

    pub fn rival(&self, name: &str) -> Result<&Contender<'a>, Lack> {
        let found = self.rivals.iter().find(|contender| contender.rival.name == name);
        found.ok_or_else(|| Lack::Absent { rival: name.into(), scenario: self.scenario.name.clone() })
    }

    pub fn timing(&self, name: &str) -> Result<&Timing, Lack> {
        self.rival(name)?.timing.as_ref().map_err(Lack::clone)
    }

    pub fn footprint(&self, name: &str) -> Result<Footprint, Lack> {
        self.rival(name)?.rival.footprint.ok_or_else(|| Lack::NoFixture(name.into()))
    }

    /// At the best placement, or in a race, at the typical one.
    pub fn compare(&self, name: &str, baseline: &str) -> Result<Comparison, Lack> {
        self.compare_at(At::Best, name, baseline)
    }

    /// At the best placement, and at the typical one.
    pub fn compare_both(&self, name: &str, baseline: &str) -> Result<[Comparison; 2], Lack> {
        Ok([self.compare(name, baseline)?, self.compare_at(At::Typical, name, baseline)?])
    }

    /// One comparison that is true of both.
    pub fn at_any_placement(&self, name: &str, baseline: &str) -> Option<Comparison> {
        let [best, typical] = self.compare_both(name, baseline).ok()?;
        Some(best.spanning(typical))
    }

    fn compare_at(&self, at: At, name: &str, baseline: &str) -> Result<Comparison, Lack> {
        let ratio = self.timing(name)?.ratio_to(self.timing(baseline)?, at);
        let ratio = self.scenario.rounding.map_or(ratio, |error| ratio.with_error(error));
        let in_step = !self.is_linked && self.reach.keeps_in_step(name, baseline);
        Ok(self.weigh(ratio, in_step || self.is_of_commands))
    }

    /// Allows for the conditions in which `ratio` was timed. `in_step` is whether it stands whatever shared the core.
    pub fn weigh(&self, ratio: Interval, in_step: bool) -> Comparison {
        let bounds = match self.core {
            _ if self.doubt.is_some() || self.has_few_links() => {
                Interval { low: 0.0, high: f64::INFINITY, ..ratio }
            }
            CoreState::Shared | CoreState::TooLong if !in_step => shifted(ratio),
            _ => ratio,
        };
        Comparison { ratio, bounds, speed: Speed::of(bounds), core: self.core }
    }

    /// Each timed rival against the scenario's baseline.
    pub fn comparisons(&self) -> impl Iterator<Item = (&'a str, Comparison)> {
        let baseline = &self.scenario.baseline;
        let others = self.scenario.rivals.iter().filter(move |rival| rival.name != *baseline);
        others.filter_map(|rival| Some((rival.name.as_str(), self.compare(&rival.name, baseline).ok()?)))
    }

    /// Where the scenario lies in its sweep.
    pub fn step(&self) -> f64 {
        self.scenario.sweep.as_ref().map_or(0.0, |sweep| sweep.value)
    }

    /// Sweeps over the working set give each object a cache line.
    pub fn working_set_bytes(&self) -> f64 {
        self.step() * 64.0
    }
}

fn check_timed(scenario: &Scenario, rival: &Rival, processes: &[&Process]) -> Result<(), Lack> {
    scenario.timing.as_ref().ok_or_else(|| Lack::Untimed(scenario.name.clone()))?.get()?;
    rival.defeat().or((processes.len() < 2).then_some(Lack::Unpaired)).map_or(Ok(()), Err)
}

impl Rival {
    /// If the trace shows that its kernel doesn't do what is timed.
    pub fn defeat(&self) -> Option<Lack> {
        Some(Lack::Defeated(self.name.clone(), defeat(self.traced.as_ref()?.get().ok()?)?))
    }
}

impl Contender<'_> {
    pub fn figure(&self, metric: Metric, source: Source) -> Result<Interval, Lack> {
        let found =
            self.figures().into_iter().find(|figure| (figure.metric, figure.source) == (metric, source));
        found.map(|figure| figure.interval).ok_or_else(|| match (source, &self.rival.simulated) {
            (Source::Callgrind, Some(Reading::Missing(reason))) => reason.clone().into(),
            _ => Lack::NoFigure(source, metric),
        })
    }

    /// Every figure that some instrument has for this rival.
    pub fn figures(&self) -> Vec<Figure> {
        let mut figures = Vec::new();
        let mut add = |source, metric, interval| figures.push(Figure { metric, source, interval });
        if let Ok(timing) = &self.timing {
            add(Source::Timer, Metric::Cycles, timing.cycles);
            add(Source::Timer, Metric::Ns, timing.nanos);
            add(Source::Timer, Metric::CyclesTypical, timing.typical);
            add(Source::Timer, Metric::CyclesBest, timing.best_link.unwrap_or(timing.cycles));
            timing.best_link_nanos().inspect(|&nanos| add(Source::Timer, Metric::NsBest, nanos));
            if self.core != CoreState::Unknown {
                add(Source::Timer, Metric::OwnCore, Interval::exact(f64::from(self.core == CoreState::Own)));
            }
            timing.counted.iter().for_each(|&(metric, interval)| add(Source::Perf, metric, interval));
        }
        if let Some(Reading::Measured(traced)) = &self.rival.traced
            && let Some(counts) = traced.counts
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
        let in_cycles = [Metric::Cycles, Metric::CyclesTypical, Metric::CyclesBest];
        figures.retain(|figure| self.has_cycles || !in_cycles.contains(&figure.metric));
        figures.extend(&self.further);
        figures
    }
}
