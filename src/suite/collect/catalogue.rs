//! The named scenarios of the main job.

use itertools::iproduct;

use crate::suite::data::Case;
use vtable_core::Machine;
use vtable_stats::{bytes, counted};
use vtable_timing::data::{
    C_DIRECT, C_PAIR, CORE, Method, Mix, Parameter, SIMULATED_LAST_CACHE_BYTES, Spacing, Style, Visit,
    Workload,
};
use vtable_timing::logger::Mechanism;
use vtable_timing::schedule::{Builtin, Effort, LARGEST_FIXTURE, LINE_BYTES, Plan, SCATTERED};

const BASE: Workload = Workload::DEFAULT;
const ONE_PER_LINE: Workload = Workload { spacing: Spacing::Stride(LINE_BYTES), ..BASE };
/// Back to back, one embedded object in four has its vtable pointer and its count on different lines.
const STRADDLING: Workload = Workload { spacing: Spacing::Packed, ..SCATTERED };
/// A packed object with its handle, in either layout.
const PACKED_BYTES: u64 = 32;

/// Past this, only the C pair has room.
const LARGEST_FIXTURE_FOR_FOUR: u64 = LARGEST_FIXTURE / 2;

struct Planner {
    quick: bool,
    last_cache: u64,
    plans: Vec<Plan<Builtin>>,
}

pub fn plans(machine: &Machine, quick: bool) -> Vec<Plan<Builtin>> {
    let mut catalogue = Planner { quick, last_cache: machine.last_cache_bytes(), plans: Vec::new() };
    catalogue.cached();
    catalogue.choices();
    catalogue.uncached();
    catalogue.memory();
    catalogue.simulations();
    catalogue.working_sets();
    catalogue.types();
    catalogue.map();
    catalogue.probes();
    catalogue.ownership();
    catalogue.plans
}

impl Planner {
    fn effort(&self, full: (usize, usize), quick: (usize, usize)) -> Effort {
        let (processes, rounds) = if self.quick { quick } else { full };
        Effort { processes, rounds }
    }

    fn cached_effort(&self) -> Effort {
        self.effort((24, 4), (10, 2))
    }

    fn uncached_effort(&self) -> Effort {
        self.effort((8, 4), (5, 2))
    }

    fn sweep_effort(&self) -> Effort {
        self.effort((14, 4), (6, 2))
    }

    /// For a step of a sweep over the working set. Large fixtures are slow to build.
    fn effort_for(&self, objects: u64) -> Effort {
        if objects * LINE_BYTES > self.last_cache / 4 { self.uncached_effort() } else { self.sweep_effort() }
    }

    /// Four times the last cache, where the memory budget allows.
    fn uncached_bytes(&self) -> u64 {
        (4 * self.last_cache).min(LARGEST_FIXTURE)
    }

    /// All of a sweep's steps, or every other one with the last.
    fn steps(&self, all: &[u64]) -> Vec<u64> {
        let kept = |index: usize| !self.quick || index.is_multiple_of(2) || index == all.len() - 1;
        (0..all.len()).filter(|&index| kept(index)).map(|index| all[index]).collect()
    }

    fn mixes(&self) -> &'static [Mix] {
        if self.quick { &[Mix::Random] } else { &[Mix::Random, Mix::Cyclic] }
    }

    fn cached(&mut self) {
        let with_floor = Mechanism::of_styles(&[Style::Embedded, Style::Fat, Style::Direct]);
        let all: Vec<_> = Mechanism::names().collect();
        let core_and_floor = [&CORE[..], &[C_DIRECT]].concat();
        let scenarios = [
            (Case::Cached(Method::Name), Workload { method: Method::Name, ..BASE }, &with_floor[..]),
            (Case::Cached(Method::Log), BASE, &all),
            (Case::Cached(Method::Info), Workload { method: Method::Info, ..BASE }, &with_floor),
            (Case::CachedEarly, Workload { advances_early: true, ..BASE }, &core_and_floor),
            (Case::SpacedLog, ONE_PER_LINE, &CORE),
            (Case::SpacedMixed, Workload { types: 4, ..SCATTERED }, &CORE),
            (Case::Printing, Workload { types: 2, mix: Mix::Cyclic, printing: true, ..BASE }, &CORE),
        ];
        for (name, workload, mechanisms) in scenarios {
            let plan = Plan::loggers(name, workload, mechanisms).timed(self.cached_effort());
            self.plans.push(if matches!(name, Case::Cached(_)) { plan.simulated() } else { plan });
        }
    }

    /// What a choice of design turns on. No claim needs these, so a quick run has only the first.
    fn choices(&mut self) {
        let all: Vec<_> = Mechanism::names().collect();
        let three_types = Workload { types: 3, objects: 16_384, ..BASE };
        self.plans.push(Plan::loggers(Case::ThreeTypes, three_types, &all).timed(self.sweep_effort()));
        if self.quick {
            return;
        }
        let closed_sets = [&CORE[..], &Mechanism::of_styles(Style::ALTERNATIVES)].concat();
        for (name, workload, mechanisms) in [
            (Case::ThreeTypesSorted, Workload { mix: Mix::Sorted, ..three_types }, &closed_sets),
            (
                Case::ScatteredName,
                Workload { method: Method::Name, objects: 65_536, ..SCATTERED },
                &Mechanism::of_styles(Style::LAYOUTS),
            ),
        ] {
            self.plans.push(Plan::loggers(name, workload, mechanisms).timed(self.sweep_effort()));
        }
    }

    fn uncached(&mut self) {
        let size = self.uncached_bytes();
        let far = Workload { objects: size / LINE_BYTES, ..SCATTERED };
        // Thin handles take 8 bytes. A quick run gives them twice the last cache, if it can.
        let handles = if self.quick { size.min(2 * self.last_cache) } else { size } / 8;
        let many_handles = Workload { objects: 64, handles: Some(handles), visit: Visit::Shuffled, ..BASE };
        let mechanisms = if self.quick || size > LARGEST_FIXTURE_FOR_FOUR { &C_PAIR[..] } else { &CORE };
        let deciding = [
            (Case::Uncached(Method::Name), Workload { method: Method::Name, ..far }, mechanisms),
            (Case::Uncached(Method::Log), far, mechanisms),
            (Case::UncachedMixed, Workload { types: 4, ..far }, mechanisms),
            (Case::ManyHandles, many_handles, mechanisms),
        ];
        // This one decides no claim, so a quick run does without.
        let packed =
            (Case::UncachedPacked, Workload { objects: size / PACKED_BYTES, ..STRADDLING }, &C_PAIR[..]);
        for (name, workload, mechanisms) in deciding.into_iter().chain((!self.quick).then_some(packed)) {
            let mut plan = Plan::loggers(name, workload, mechanisms).timed(self.uncached_effort());
            if size < self.last_cache * 3 / 2 {
                plan.forgo(format!(
                    "outgrowing a cache of {} would take more than the main job's 2 GiB; use `measure`",
                    bytes(self.last_cache)
                ));
            }
            self.plans.push(plan);
        }
    }

    fn memory(&mut self) {
        const OBJECTS: u64 = 4096;
        for (series, spacing) in
            [(Case::MemoryPacked, Spacing::Packed), (Case::MemoryMalloc, Spacing::Malloc)]
        {
            for handles in (8..=16).map(|power| 1 << power) {
                let workload = Workload { objects: OBJECTS, handles: Some(handles), spacing, ..BASE };
                let plan = Plan::loggers(series, workload, &CORE);
                self.plans.push(plan.step(Parameter::Handles, handles as f64 / OBJECTS as f64));
            }
        }
    }

    /// From within the simulated L1 to four times the simulated last cache.
    fn simulations(&mut self) {
        let largest = 4 * SIMULATED_LAST_CACHE_BYTES / LINE_BYTES;
        for method in [Method::Name, Method::Log] {
            for objects in self.steps(&[256, 64, 16, 4, 1].map(|part| largest / part)) {
                let plan =
                    Plan::loggers(Case::Simulated(method), Workload { method, objects, ..SCATTERED }, &CORE);
                self.plans.push(plan.step(Parameter::Objects, objects as f64).simulated());
            }
        }
        let packed = Workload { objects: 8 * SIMULATED_LAST_CACHE_BYTES / PACKED_BYTES, ..STRADDLING };
        self.plans.push(Plan::loggers(Case::SimulatedPacked, packed, &C_PAIR).simulated());
    }

    fn working_sets(&mut self) {
        let largest = self.uncached_bytes() / LINE_BYTES;
        let smaller = (4..).map(|power| 4u64.pow(power)).take_while(|&objects| objects * 2 <= largest);
        let sizes: Vec<_> = smaller.chain([largest]).collect();
        // Large fixtures are slow to build, and the largest is there for the uncached scenarios anyway.
        let affordable = |objects: &u64| !self.quick || *objects == largest || objects * 8 <= largest;
        for objects in self.steps(&sizes).into_iter().filter(affordable).collect::<Vec<_>>() {
            for method in [Method::Name, Method::Log] {
                let workload = Workload { method, objects, ..SCATTERED };
                let plan = Plan::loggers(Case::WorkingSet(method), workload, &C_PAIR);
                self.plans
                    .push(plan.step(Parameter::Objects, objects as f64).timed(self.effort_for(objects)));
            }
        }
    }

    /// The rows of the map with several types. The row with one comes from the working sets.
    fn map(&mut self) {
        let largest = self.uncached_bytes() / LINE_BYTES;
        let sizes = [256, 4096, 65_536].into_iter().filter(|objects| objects * 8 <= largest).chain([largest]);
        for (&mix, objects, method) in iproduct!(self.mixes(), sizes, [Method::Name, Method::Log]) {
            let workload = Workload { method, types: 4, mix, objects, ..SCATTERED };
            let plan = Plan::loggers(Case::Map(mix, method), workload, &C_PAIR);
            self.plans.push(plan.step(Parameter::Objects, objects as f64).timed(self.effort_for(objects)));
        }
    }

    fn probes(&mut self) {
        for (name, description, operation, baseline, rough_cycles) in [
            (Case::CallCosts, "a 3-D cross product in C++, called in several ways", "cross", "member", 0),
            (Case::Upcasts, "converting to a base or a supertrait", "cast-up", "cpp-first-base", 0),
            (
                Case::Downcasts,
                "checked casts that hit and miss, at depths 1 and 4",
                "cast-down",
                "virtual-call",
                200,
            ),
        ] {
            let plan = Plan::probes(name, description, operation, baseline, rough_cycles);
            self.plans.push(plan.timed(self.cached_effort()));
        }
        for &products in if self.quick { &[1, 4, 16][..] } else { &[1, 2, 4, 8, 16, 32] } {
            let description = format!("a body of {}", counted(products, "cross product"));
            let plan = Plan::probes(
                Case::BodySize,
                &description,
                &format!("cross-{products}"),
                "member",
                12 * products,
            );
            self.plans.push(plan.step(Parameter::Work, products as f64).timed(self.cached_effort()));
        }
    }

    fn ownership(&mut self) {
        for (name, operation, description, baseline, rough_cycles) in [
            (
                Case::OwnershipCreate,
                "owner-create",
                "creating an owned logger, and dropping it",
                "box-dyn",
                100,
            ),
            (
                Case::OwnershipMove,
                "owner-move",
                "moving an owner into a function, and back out",
                "box-dyn",
                10,
            ),
            (
                Case::OwnershipShare,
                "owner-share",
                "copying a shared owner into a function, and dropping the copy",
                "arc-dyn",
                60,
            ),
            (Case::OwnershipCall, "owner-call", "calling name through an owner", "box-dyn", 0),
        ] {
            let plan = Plan::probes(name, description, operation, baseline, rough_cycles);
            self.plans.push(plan.timed(self.sweep_effort()));
        }
    }

    fn types(&mut self) {
        for &mix in self.mixes() {
            for types in self.steps(&[1, 2, 4, 8, 16, 32, 64]) {
                let workload = Workload { types, mix, handles: Some(16_384), ..BASE };
                let plan = Plan::loggers(Case::Types(mix), workload, &C_PAIR);
                self.plans.push(plan.step(Parameter::Types, types as f64).timed(self.sweep_effort()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use vtable_timing::data::described;
    use vtable_timing::schedule::{Contest, groups};
    use vtable_timing::testing::machine;

    #[test]
    fn with_no_l3_reported_the_uncached_scenarios_outgrow_any_system_cache() {
        let mut machine = machine();
        machine.caches.truncate(2);
        let plans = super::plans(&machine, true);
        let uncached = plans.iter().filter(|plan| plan.scenario.name.starts_with("uncached")).collect_vec();
        assert!(!uncached.is_empty() && uncached.iter().all(|plan| !plan.contest.is_cached(256 << 20)));
    }

    #[test]
    fn the_catalogue_builds_no_workload_twice() {
        for quick in [false, true] {
            let mut plans = super::plans(&machine(), quick);
            let workloads = groups(plans.iter_mut().map(|plan| plan as _))
                .into_iter()
                .filter_map(|group| group.scenario().workload);
            let spelt = workloads.map(|workload| described(workload.normalised())).collect_vec();
            assert_eq!(spelt.iter().duplicates().collect_vec(), Vec::<&String>::new());
        }
    }
}
