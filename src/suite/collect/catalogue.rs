//! The catalogue: the plan of every scenario of the main job, apart from the studies.
//!
//! A scenario has a name, a workload and some rivals. It may be timed, simulated by callgrind, both, or neither: one
//! that is neither only records how much memory each rival takes. The workloads that are meant to be out of cache are
//! scaled to the machine's last-level cache. A quick run has fewer scenarios, and takes fewer samples of each.

use itertools::{Itertools, iproduct};
use vtable_core::Machine;
use vtable_stats::{bytes, counted};
use vtable_timing::data::{
    C_DIRECT, C_PAIR, CORE, Method, Mix, Parameter, SIMULATED_LAST_CACHE_BYTES, Spacing, Style, Visit,
    Workload,
};
use vtable_timing::logger::Mechanism;
use vtable_timing::schedule::{Builtin, Effort, LARGEST_FIXTURE, LINE_BYTES, Plan, SCATTERED};

use crate::suite::data::Case;

const DEFAULT: Workload = Workload::DEFAULT;
const ONE_PER_CACHE_LINE: Workload = Workload { spacing: Spacing::Stride(LINE_BYTES), ..DEFAULT };
/// Objects that lie back to back, and are called in shuffled order. In the embedded layout, one in four then has its
/// vtable pointer and its count on different cache lines.
const PACKED_AND_SHUFFLED: Workload = Workload { spacing: Spacing::Packed, ..SCATTERED };

/// The size of a packed object together with its handle, which is the same in both layouts.
const PACKED_ITEM_BYTES: u64 = 32;
const THIN_HANDLE_BYTES: u64 = 8;

/// The largest fixture that all four main mechanisms can have at once. Beyond it, there is room only for the C pair.
const MAX_FIXTURE_BYTES_FOR_FOUR: u64 = LARGEST_FIXTURE / 2;

/// Returns the plans of the main job's scenarios. The record and the report keep this order.
// RENAME: plan_main_job
pub fn plans(machine: &Machine, quick: bool) -> Vec<Plan<Builtin>> {
    let mut planner = Planner { quick, last_cache_bytes: machine.last_cache_bytes(), plans: Vec::new() };
    planner.add_cached();
    planner.add_design_choices();
    planner.add_uncached();
    planner.add_memory_sweeps();
    planner.add_cache_simulations();
    planner.add_working_set_sweeps();
    planner.add_type_sweeps();
    planner.add_layout_map();
    planner.add_calls_and_casts();
    planner.add_body_size_sweep();
    planner.add_ownership();
    planner.plans
}

struct Planner {
    quick: bool,
    last_cache_bytes: u64,
    plans: Vec<Plan<Builtin>>,
}

/// A scenario whose rivals are all the probes of one operation.
struct ProbeScenario {
    name: Case,
    description: &'static str,
    operation: &'static str,
    /// The probe that the others are divided by.
    baseline: &'static str,
    /// About how many cycles the slowest probe takes, which sets the length of a batch. It is 0 if all are quick.
    rough_cycles: u64,
}

impl ProbeScenario {
    fn plan(&self) -> Plan<Builtin> {
        Plan::probes(self.name, self.description, self.operation, self.baseline, self.rough_cycles)
    }
}

const CALLS_AND_CASTS: [ProbeScenario; 3] = [
    ProbeScenario {
        name: Case::CallCosts,
        description: "a 3-D cross product in C++, called in several ways",
        operation: "cross",
        baseline: "member",
        rough_cycles: 0,
    },
    ProbeScenario {
        name: Case::Upcasts,
        description: "converting to a base or a supertrait",
        operation: "cast-up",
        baseline: "cpp-first-base",
        rough_cycles: 0,
    },
    ProbeScenario {
        name: Case::Downcasts,
        description: "checked casts that hit and miss, at depths 1 and 4",
        operation: "cast-down",
        baseline: "virtual-call",
        rough_cycles: 200,
    },
];

const OWNERSHIP: [ProbeScenario; 4] = [
    ProbeScenario {
        name: Case::OwnershipCreate,
        description: "creating an owned logger, and dropping it",
        operation: "owner-create",
        baseline: "box-dyn",
        rough_cycles: 100,
    },
    ProbeScenario {
        name: Case::OwnershipMove,
        description: "moving an owner into a function, and back out",
        operation: "owner-move",
        baseline: "box-dyn",
        rough_cycles: 10,
    },
    ProbeScenario {
        name: Case::OwnershipShare,
        description: "copying a shared owner into a function, and dropping the copy",
        operation: "owner-share",
        baseline: "arc-dyn",
        rough_cycles: 60,
    },
    ProbeScenario {
        name: Case::OwnershipCall,
        description: "calling name through an owner",
        operation: "owner-call",
        baseline: "box-dyn",
        rough_cycles: 0,
    },
];

/// The scenarios, group by group.
impl Planner {
    /// Adds the scenarios whose objects all stay in cache. The first three are also simulated.
    fn add_cached(&mut self) {
        let every_mechanism = Mechanism::names().collect_vec();
        let layouts_and_direct = Mechanism::of_styles(&[Style::Embedded, Style::Fat, Style::Direct]);
        let main_and_direct = [&CORE[..], &[C_DIRECT]].concat();
        let samples = self.cached_sample_size();

        for (method, mechanisms) in [
            (Method::Name, &layouts_and_direct),
            (Method::Log, &every_mechanism),
            (Method::Info, &layouts_and_direct),
        ] {
            let plan = Plan::loggers(Case::Cached(method), Workload { method, ..DEFAULT }, mechanisms);
            self.plans.push(plan.timed(samples).simulated());
        }

        let advancing_early = Workload { advances_early: true, ..DEFAULT };
        let four_types = Workload { types: 4, ..SCATTERED };
        let printing = Workload { types: 2, mix: Mix::Cyclic, printing: true, ..DEFAULT };
        self.add_timed(Case::CachedEarly, advancing_early, &main_and_direct, samples);
        self.add_timed(Case::SpacedLog, ONE_PER_CACHE_LINE, &CORE, samples);
        self.add_timed(Case::SpacedMixed, four_types, &CORE, samples);
        self.add_timed(Case::Printing, printing, &CORE, samples);
    }

    /// Adds the scenarios that help a reader to choose a design. No claim needs them, so a quick run has only the
    /// first.
    fn add_design_choices(&mut self) {
        let samples = self.sweep_sample_size();

        let three_types = Workload { types: 3, objects: 16_384, ..DEFAULT };
        self.add_timed(Case::ThreeTypes, three_types, &Mechanism::names().collect_vec(), samples);
        if self.quick {
            return;
        }

        let sorted = Workload { mix: Mix::Sorted, ..three_types };
        let main_and_alternatives = [&CORE[..], &Mechanism::of_styles(Style::ALTERNATIVES)].concat();
        self.add_timed(Case::ThreeTypesSorted, sorted, &main_and_alternatives, samples);

        let scattered = Workload { method: Method::Name, objects: 65_536, ..SCATTERED };
        self.add_timed(Case::ScatteredName, scattered, &Mechanism::of_styles(Style::LAYOUTS), samples);
    }

    /// Adds the scenarios whose objects or handles outgrow the last-level cache.
    fn add_uncached(&mut self) {
        let fixture_bytes = self.uncached_bytes();
        let is_c_pair_only = self.quick || fixture_bytes > MAX_FIXTURE_BYTES_FOR_FOUR;
        let mechanisms = if is_c_pair_only { &C_PAIR[..] } else { &CORE };

        let many_objects = Workload { objects: fixture_bytes / LINE_BYTES, ..SCATTERED };
        for method in [Method::Name, Method::Log] {
            self.add_uncached_scenario(
                Case::Uncached(method),
                Workload { method, ..many_objects },
                mechanisms,
            );
        }
        self.add_uncached_scenario(Case::UncachedMixed, Workload { types: 4, ..many_objects }, mechanisms);

        // In a quick run, the thin handles take at most twice the last-level cache.
        let bytes_of_handles =
            if self.quick { fixture_bytes.min(2 * self.last_cache_bytes) } else { fixture_bytes };
        let handles = Some(bytes_of_handles / THIN_HANDLE_BYTES);
        let many_handles = Workload { objects: 64, handles, visit: Visit::Shuffled, ..DEFAULT };
        self.add_uncached_scenario(Case::ManyHandles, many_handles, mechanisms);

        // This scenario decides no claim, so a quick run does without it.
        if !self.quick {
            let packed = Workload { objects: fixture_bytes / PACKED_ITEM_BYTES, ..PACKED_AND_SHUFFLED };
            self.add_uncached_scenario(Case::UncachedPacked, packed, &C_PAIR);
        }
    }

    /// Adds one uncached scenario. It is left unmeasured if the memory limit keeps its fixture from being half as
    /// large again as the last-level cache.
    fn add_uncached_scenario(&mut self, name: Case, workload: Workload, mechanisms: &[&str]) {
        let mut plan = Plan::loggers(name, workload, mechanisms).timed(self.uncached_sample_size());
        if self.uncached_bytes() < self.last_cache_bytes * 3 / 2 {
            plan.forgo(format!(
                "outgrowing a cache of {} would take more than the main job's 2 GiB; use `measure`",
                bytes(self.last_cache_bytes)
            ));
        }
        self.plans.push(plan);
    }

    /// Adds two sweeps from 1/16 to 16 handles for each object. They record memory, and time nothing.
    fn add_memory_sweeps(&mut self) {
        const OBJECTS: u64 = 4096;

        for (series, spacing) in
            [(Case::MemoryPacked, Spacing::Packed), (Case::MemoryMalloc, Spacing::Malloc)]
        {
            for handles in (8..=16).map(|power| 1 << power) {
                let workload = Workload { objects: OBJECTS, handles: Some(handles), spacing, ..DEFAULT };
                let plan = Plan::loggers(series, workload, &CORE);
                self.plans.push(plan.step(Parameter::Handles, handles as f64 / OBJECTS as f64));
            }
        }
    }

    /// Adds the scenarios whose cache misses callgrind simulates. Their working sets run from within the simulated L1
    /// to four times the simulated last-level cache.
    fn add_cache_simulations(&mut self) {
        let most_objects = 4 * SIMULATED_LAST_CACHE_BYTES / LINE_BYTES;
        let object_counts = [256, 64, 16, 4, 1].map(|divisor| most_objects / divisor);

        for method in [Method::Name, Method::Log] {
            for objects in self.thin_out_if_quick(&object_counts) {
                let workload = Workload { method, objects, ..SCATTERED };
                let plan = Plan::loggers(Case::Simulated(method), workload, &CORE);
                self.plans.push(plan.step(Parameter::Objects, objects as f64).simulated());
            }
        }

        let objects = 8 * SIMULATED_LAST_CACHE_BYTES / PACKED_ITEM_BYTES;
        let packed = Workload { objects, ..PACKED_AND_SHUFFLED };
        self.plans.push(Plan::loggers(Case::SimulatedPacked, packed, &C_PAIR).simulated());
    }

    /// Adds a sweep for each of two methods, from 256 objects to as many as the uncached scenarios have.
    fn add_working_set_sweeps(&mut self) {
        let most_objects = self.uncached_bytes() / LINE_BYTES;
        let powers_of_four = (4..).map(|power| 4u64.pow(power));
        let mut object_counts =
            powers_of_four.take_while(|&objects| objects * 2 <= most_objects).collect_vec();
        object_counts.push(most_objects);

        for objects in self.thin_out_if_quick(&object_counts) {
            // Large fixtures are slow to build, but the largest is built for the uncached scenarios anyway.
            let is_costly = objects != most_objects && objects * 8 > most_objects;
            if self.quick && is_costly {
                continue;
            }
            for method in [Method::Name, Method::Log] {
                self.add_working_set_step(
                    Case::WorkingSet(method),
                    Workload { method, objects, ..SCATTERED },
                );
            }
        }
    }

    /// Adds a sweep from 1 to 64 types, for each order in which the types can be met.
    fn add_type_sweeps(&mut self) {
        for &mix in self.mixes() {
            for types in self.thin_out_if_quick(&[1, 2, 4, 8, 16, 32, 64]) {
                let workload = Workload { types, mix, handles: Some(16_384), ..DEFAULT };
                let plan = Plan::loggers(Case::Types(mix), workload, &C_PAIR);
                self.plans.push(plan.step(Parameter::Types, types as f64).timed(self.sweep_sample_size()));
            }
        }
    }

    /// Adds the cells with four types to the map of which layout wins. The cells with one type come from the sweeps of
    /// the working set.
    fn add_layout_map(&mut self) {
        let most_objects = self.uncached_bytes() / LINE_BYTES;
        let smaller_counts = [256, 4096, 65_536].into_iter().filter(|objects| objects * 8 <= most_objects);
        let object_counts = smaller_counts.chain([most_objects]);

        for (&mix, objects, method) in iproduct!(self.mixes(), object_counts, [Method::Name, Method::Log]) {
            let workload = Workload { method, types: 4, mix, objects, ..SCATTERED };
            self.add_working_set_step(Case::Map(mix, method), workload);
        }
    }

    fn add_calls_and_casts(&mut self) {
        for scenario in CALLS_AND_CASTS {
            self.plans.push(scenario.plan().timed(self.cached_sample_size()));
        }
    }

    /// Adds a sweep over the number of cross products in the body of the function that is called.
    fn add_body_size_sweep(&mut self) {
        const ROUGH_CYCLES_PER_PRODUCT: u64 = 12;

        let product_counts: &[u64] = if self.quick { &[1, 4, 16] } else { &[1, 2, 4, 8, 16, 32] };
        for &products in product_counts {
            let description = format!("a body of {}", counted(products, "cross product"));
            let operation = format!("cross-{products}");
            let rough_cycles = ROUGH_CYCLES_PER_PRODUCT * products;
            let plan = Plan::probes(Case::BodySize, &description, &operation, "member", rough_cycles);
            self.plans.push(plan.step(Parameter::Work, products as f64).timed(self.cached_sample_size()));
        }
    }

    fn add_ownership(&mut self) {
        for scenario in OWNERSHIP {
            self.plans.push(scenario.plan().timed(self.sweep_sample_size()));
        }
    }

    fn add_timed(&mut self, name: Case, workload: Workload, mechanisms: &[&str], samples: Effort) {
        self.plans.push(Plan::loggers(name, workload, mechanisms).timed(samples));
    }

    /// Adds one step of a sweep over the number of objects, in the C pair.
    fn add_working_set_step(&mut self, series: Case, workload: Workload) {
        // A large fixture is slow to build, so it gets fewer processes.
        let is_large = workload.objects * LINE_BYTES > self.last_cache_bytes / 4;
        let samples = if is_large { self.uncached_sample_size() } else { self.sweep_sample_size() };

        let plan = Plan::loggers(series, workload, &C_PAIR);
        self.plans.push(plan.step(Parameter::Objects, workload.objects as f64).timed(samples));
    }
}

/// What depends on the machine, or on whether the run is quick.
impl Planner {
    fn cached_sample_size(&self) -> Effort {
        if self.quick { Effort { processes: 10, rounds: 2 } } else { Effort { processes: 24, rounds: 4 } }
    }

    fn uncached_sample_size(&self) -> Effort {
        if self.quick { Effort { processes: 5, rounds: 2 } } else { Effort { processes: 8, rounds: 4 } }
    }

    fn sweep_sample_size(&self) -> Effort {
        if self.quick { Effort { processes: 6, rounds: 2 } } else { Effort { processes: 14, rounds: 4 } }
    }

    /// Returns the size of one rival's uncached fixture: four times the last-level cache, if the memory limit allows.
    fn uncached_bytes(&self) -> u64 {
        (4 * self.last_cache_bytes).min(LARGEST_FIXTURE)
    }

    /// Returns the steps of a sweep that this run has. A quick run keeps every other step, and the last.
    fn thin_out_if_quick(&self, steps: &[u64]) -> Vec<u64> {
        let mut kept = Vec::new();
        for (index, &step) in steps.iter().enumerate() {
            if !self.quick || index.is_multiple_of(2) || index == steps.len() - 1 {
                kept.push(step);
            }
        }
        kept
    }

    fn mixes(&self) -> &'static [Mix] {
        if self.quick { &[Mix::Random] } else { &[Mix::Random, Mix::Cyclic] }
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
        let mut without_l3 = machine();
        without_l3.caches.truncate(2);

        let plans = super::plans(&without_l3, true);
        let uncached = plans.iter().filter(|plan| plan.scenario.name.starts_with("uncached")).collect_vec();
        assert!(!uncached.is_empty());
        assert!(uncached.iter().all(|plan| !plan.contest.is_cached(256 << 20)));
    }

    #[test]
    fn the_catalogue_builds_no_workload_twice() {
        for quick in [false, true] {
            let mut plans = super::plans(&machine(), quick);
            let plan_groups = groups(plans.iter_mut().map(|plan| plan as _));
            let workloads = plan_groups.into_iter().filter_map(|group| group.scenario().workload);

            let descriptions = workloads.map(|workload| described(workload.normalised()));
            assert_eq!(descriptions.duplicates().collect_vec(), Vec::<String>::new());
        }
    }
}
