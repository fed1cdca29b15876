//! A run of the main job whose answers are known, for tests.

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

/// A made-up run of the main job, with methods that change its figures.
#[derive(Clone)]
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
    Record::new(None, made.machine.clone(), made.build.clone(), 1, wrap(made.data.clone()))
}

/// The committed run, with its times replaced by 10 cycles for every rival, and a sound timer.
pub fn level_run() -> MadeRun {
    static RUN: LazyLock<MadeRun> = LazyLock::new(|| {
        let record = Record::parse(include_bytes!("../reports/reference/results.json")).unwrap();
        let Record { machine, build, data: Data::Run(data), .. } = record else { panic!() };
        let mut record = MadeRun(Made { machine, build, data: *data });
        // What fits a core's own caches decides an interval, and must not depend on where that run was taken.
        record
            .machine
            .caches
            .iter_mut()
            .filter(|cache| cache.level == 2)
            .for_each(|cache| cache.bytes = 1 << 20);
        let timed = record.every_scenario().filter(|scenario| scenario.timing.is_some());
        timed.for_each(|scenario| set_cycles(scenario, &[]));
        let [_, _, planted, chain] = KNOWN_ANSWERS;
        set_cycles(record.session.selfcheck.as_mut().unwrap(), &[(planted, 10.5), (chain, CHAIN_CYCLES)]);
        set_cycles(record.session.uncached_selfcheck.as_mut().unwrap(), &[]);
        record
    });
    RUN.clone()
}

/// Gives the named rivals these cycles, and the others 10. A study gets as many link orders as a verdict needs.
pub fn set_cycles(scenario: &mut Scenario, cycles: &[(&str, f64)]) {
    let processes = if Variant::of_scenario(scenario).is_some() { ENOUGH_LINKS } else { 2 };
    set_cycles_in_processes(scenario, cycles, processes);
}

impl MadeRun {
    pub fn evidence(&self) -> Evidence<'_> {
        Evidence::of_main_job(self.context(), self)
    }

    pub fn findings(&self) -> MainJob<'_> {
        MainJob::of(self.context(), self)
    }

    pub fn every_scenario(&mut self) -> impl Iterator<Item = &mut Scenario> {
        let catalogue = &mut self.0.data;
        catalogue.scenarios.iter_mut().chain(catalogue.studies.iter_mut().map(|heat| &mut heat.scenario))
    }

    pub fn keep(&mut self, is_wanted: impl Fn(&Scenario) -> bool) {
        self.scenarios.retain(&is_wanted);
        self.studies.retain(|heat| is_wanted(&heat.scenario));
    }

    pub fn heat(&mut self, name: &str) -> &mut Heat {
        self.studies.iter_mut().find(|heat| heat.scenario.name == name).expect(name)
    }

    pub fn entry(&mut self, scenario: &str, name: &str) -> &mut Entry {
        let heat = self.heat(scenario);
        &mut heat.entries[heat.scenario.rivals.iter().position(|rival| rival.name == name).expect(name)]
    }

    pub fn scenario_mut(&mut self, name: &str) -> &mut Scenario {
        self.every_scenario().find(|scenario| scenario.name == name).expect(name)
    }

    /// Has the hardware count these last-level misses a call, in the order of the scenario's rivals.
    pub fn count_misses(&mut self, scenario: &str, misses: &[u64]) {
        let Some(Reading::Measured(processes)) = &mut self.scenario_mut(scenario).timing else {
            panic!("{scenario}")
        };
        for process in processes {
            process.events = vec![Metric::LlcMisses; process.chain_nanos.len()];
            for (samples, misses) in process.rivals.iter_mut().zip(misses) {
                samples.events.fill(vec![Some(misses * samples.calls); process.events.len()]);
            }
        }
    }

    pub fn time(&mut self, scenario: &str, cycles: &[(&str, f64)]) {
        set_cycles(self.scenario_mut(scenario), cycles);
    }
}
