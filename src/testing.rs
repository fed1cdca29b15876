//! A run of the main job whose figures a test can choose.
//!
//! Judging and drawing need a complete record, and real times differ from run to run. So tests start from the committed
//! reference run, which has real layouts, traces and counts, with every time replaced by 10 cycles. A test then changes
//! the few figures that it is about:
//!
//! ```text
//! let mut run = run_with_equal_times();
//! run.set_times("uncached-log", &[("c-embedded", 12.0)]); // That is 20% slower than the other rivals.
//! let claims = run.report().claims;
//! ```
//!
//! A method that is given the name of a scenario or a rival panics if the run doesn't have it.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use vtable_core::Reading;
use vtable_race::data::{Entry, Heat};
use vtable_timing::data::{CHAIN_CYCLES, ENOUGH_LINKS, KNOWN_ANSWERS, Metric, Scenario};
use vtable_timing::testing::{Made, set_cycles_in_processes};

use crate::record::{Data, Record};
use crate::suite::data::{Catalogue, Variant};
use crate::suite::judge::Evidence;
use crate::suite::show::MainJob;

/// The fewest processes from which a confidence interval can be computed.
const MIN_PROCESSES: usize = 2;

/// The size of the L2 cache. Whether a working set fits in a core's own caches decides how wide its intervals are, and
/// that mustn't depend on the machine on which the reference run was taken.
const L2_CACHE_BYTES: u64 = 1 << 20;

/// The time of the self-check's rival that does 5% more work than the others' 10 cycles.
const PLANTED_CYCLES: f64 = 10.5;

/// A made-up run of the main job, with methods that change its figures. It dereferences to the run's data.
#[derive(Clone)]
// RENAME: SyntheticRun
pub struct MadeRun(pub Made<Catalogue>);

impl Deref for MadeRun {
    type Target = Made<Catalogue>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for MadeRun {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Returns a record of made-up data. `wrap` chooses the kind of record.
pub fn record_of<T: Clone>(made: &Made<T>, wrap: fn(T) -> Data) -> Record {
    let seed = 1;
    Record::new(None, made.machine.clone(), made.build.clone(), seed, wrap(made.data.clone()))
}

/// Returns the reference run, changed so that every rival takes 10 cycles and the timer passes its self-checks.
// RENAME: run_with_equal_times
pub fn level_run() -> MadeRun {
    // The record is large, so it is parsed once for all the tests.
    static RUN: LazyLock<MadeRun> = LazyLock::new(build_run_with_equal_times);
    RUN.clone()
}

fn build_run_with_equal_times() -> MadeRun {
    let record = Record::parse(include_bytes!("../reports/reference/results.json")).unwrap();
    let Record { machine, build, data: Data::Run(data), .. } = record else {
        panic!("the reference record isn't of the main job")
    };
    let mut run = MadeRun(Made { machine, build, data: *data });

    for cache in &mut run.machine.caches {
        if cache.level == 2 {
            cache.bytes = L2_CACHE_BYTES;
        }
    }
    for scenario in run.every_scenario() {
        if scenario.timing.is_some() {
            set_cycles(scenario, &[]);
        }
    }

    let [_original, _twin, planted, chain] = KNOWN_ANSWERS;
    set_cycles(run.session.selfcheck.as_mut().unwrap(), &[(planted, PLANTED_CYCLES), (chain, CHAIN_CYCLES)]);
    set_cycles(run.session.uncached_selfcheck.as_mut().unwrap(), &[]);
    run
}

/// Gives the named rivals these cycles, and the others 10. A study gets as many link orders as a verdict needs.
pub fn set_cycles(scenario: &mut Scenario, cycles: &[(&str, f64)]) {
    let is_study = Variant::of_scenario(scenario).is_some();
    let processes = if is_study { ENOUGH_LINKS } else { MIN_PROCESSES };
    set_cycles_in_processes(scenario, cycles, processes);
}

impl MadeRun {
    pub fn evidence(&self) -> Evidence<'_> {
        Evidence::of_main_job(self.context(), self)
    }

    /// Judges the run, and returns its report, which has the claims' verdicts.
    // RENAME: report
    pub fn findings(&self) -> MainJob<'_> {
        MainJob::of(self.context(), self)
    }

    /// Returns every scenario, including those of the studies.
    // RENAME: scenarios_mut
    pub fn every_scenario(&mut self) -> impl Iterator<Item = &mut Scenario> {
        let data = &mut self.0.data;
        let studies = data.studies.iter_mut().map(|heat| &mut heat.scenario);
        data.scenarios.iter_mut().chain(studies)
    }

    pub fn scenario_mut(&mut self, name: &str) -> &mut Scenario {
        self.every_scenario().find(|scenario| scenario.name == name).expect(name)
    }

    /// Removes the scenarios that aren't wanted, as if a filter had left them out.
    // RENAME: retain_scenarios
    pub fn keep(&mut self, is_wanted: impl Fn(&Scenario) -> bool) {
        self.scenarios.retain(&is_wanted);
        self.studies.retain(|heat| is_wanted(&heat.scenario));
    }

    /// Returns all that is stored about one scenario of a study.
    // RENAME: heat_mut
    pub fn heat(&mut self, scenario: &str) -> &mut Heat {
        self.studies.iter_mut().find(|heat| heat.scenario.name == scenario).expect(scenario)
    }

    /// Returns the build, the counts and the heap size of one rival in a scenario of a study.
    // RENAME: rival_result_mut
    pub fn entry(&mut self, scenario: &str, name: &str) -> &mut Entry {
        let heat = self.heat(scenario);
        let index = heat.scenario.rivals.iter().position(|rival| rival.name == name).expect(name);
        &mut heat.entries[index]
    }

    /// Gives the named rivals of a scenario these cycles, and resets its other rivals to 10.
    // RENAME: set_times
    pub fn time(&mut self, scenario: &str, cycles: &[(&str, f64)]) {
        set_cycles(self.scenario_mut(scenario), cycles);
    }

    /// Makes it seem that a hardware counter saw these last-level cache misses for each call. They are in the order of
    /// the scenario's rivals.
    // RENAME: set_counted_misses
    pub fn count_misses(&mut self, scenario: &str, misses_per_call: &[u64]) {
        let Some(Reading::Measured(processes)) = &mut self.scenario_mut(scenario).timing else {
            panic!("{scenario} wasn't timed")
        };
        for process in processes {
            let rounds = process.chain_nanos.len();
            process.events = vec![Metric::LlcMisses; rounds];
            for (samples, misses) in process.rivals.iter_mut().zip(misses_per_call) {
                let misses_per_batch = misses * samples.calls;
                samples.events.fill(vec![Some(misses_per_batch); rounds]);
            }
        }
    }
}
