//! The catalogue: the plan of every scenario of the main job, apart from the studies.
//!
//! A scenario has a name, a workload and some rivals. It may be timed, simulated by callgrind, both, or neither: one
//! that is neither only records how much memory each rival takes. The workloads that are meant to be out of cache are
//! scaled to the machine's last-level cache. A quick run has fewer scenarios, and takes fewer samples of each.
//!
//! The order of a loop's instructions can decide which layout wins. So each timed scenario that an answer or a claim
//! rests on is planned with its *early twin*, whose loop advances to the next item before the call.

use itertools::{Itertools, iproduct};
use vtable_core::Machine;
use vtable_stats::{count_with_noun, format_bytes};
use vtable_timing::data::{
    C_DIRECT, C_PAIR, CACHE_LINE_BYTES, DispatchStyle, MAIN_MECHANISMS, Method, Mix,
    SIMULATED_LAST_CACHE_BYTES, Spacing, SweepParameter, Visit, Workload,
};
use vtable_timing::logger::Mechanism;
use vtable_timing::schedule::{
    BuiltinRivals, MAX_FIXTURE_BYTES, SCATTERED_WORKLOAD, SampleSize, ScenarioPlan,
};

use crate::suite::data::{ScenarioName, early_name};

const DEFAULT: Workload = Workload::DEFAULT;
const ONE_PER_CACHE_LINE: Workload = Workload { spacing: Spacing::Stride(CACHE_LINE_BYTES), ..DEFAULT };
/// Objects that lie back to back, and are called in shuffled order. In the embedded layout, one in four then has its
/// vtable pointer and its count on different cache lines.
const PACKED_AND_SHUFFLED: Workload = Workload { spacing: Spacing::Packed, ..SCATTERED_WORKLOAD };

/// The size of a packed object together with its handle, which is the same in both layouts.
const PACKED_ITEM_BYTES: u64 = 32;
/// The rounds in each process. A round times all eight placements, and processes differ more than rounds do.
const ROUNDS: usize = 2;

/// The object model that the claim `header-faster-than-footer` sets against `c-embedded`.
const C_FOOTER: &str = "c-footer";

const THIN_HANDLE_BYTES: u64 = 8;

/// The largest fixture that all four main mechanisms can have at once. Beyond it, there is room only for the C pair.
const MAX_FIXTURE_BYTES_FOR_FOUR: u64 = MAX_FIXTURE_BYTES / 2;

/// Returns the plans of the main job's scenarios. The record and the report keep this order.
pub fn plan_main_job(machine: &Machine, quick: bool) -> Vec<ScenarioPlan<BuiltinRivals>> {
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
    plans: Vec<ScenarioPlan<BuiltinRivals>>,
}

/// A scenario whose rivals are all the probes of one operation.
struct ProbeScenario {
    name: ScenarioName,
    description: &'static str,
    operation: &'static str,
    /// The probe that the others are divided by.
    baseline: &'static str,
    /// About how many cycles the slowest probe takes, which sets the length of a batch. It is 0 if all are quick.
    rough_cycles: u64,
}

impl ProbeScenario {
    fn plan(&self) -> ScenarioPlan<BuiltinRivals> {
        ScenarioPlan::probes(self.name, self.description, self.operation, self.baseline, self.rough_cycles)
    }

    /// Plans the early twin. It has no rivals unless some of the probes also have a loop that advances early.
    fn plan_early_twin(&self) -> ScenarioPlan<BuiltinRivals> {
        ScenarioPlan::probes(
            early_name(&self.name.to_string()),
            &format!("{}, in a loop that advances before the call", self.description),
            &format!("{}-early", self.operation),
            self.baseline,
            self.rough_cycles,
        )
    }
}

const CALLS_AND_CASTS: [ProbeScenario; 3] = [
    ProbeScenario {
        name: ScenarioName::CallCosts,
        description: "a 3-D cross product in C++, called in several ways",
        operation: "cross",
        baseline: "member",
        rough_cycles: 0,
    },
    ProbeScenario {
        name: ScenarioName::Upcasts,
        description: "converting to a base or a supertrait",
        operation: "cast-up",
        baseline: "cpp-first-base",
        rough_cycles: 0,
    },
    ProbeScenario {
        name: ScenarioName::Downcasts,
        description: "checked casts that hit and miss, at depths 1 and 4",
        operation: "cast-down",
        baseline: "virtual-call",
        rough_cycles: 200,
    },
];

const OWNERSHIP: [ProbeScenario; 4] = [
    ProbeScenario {
        name: ScenarioName::OwnershipCreate,
        description: "creating an owned logger, and dropping it",
        operation: "owner-create",
        baseline: "box-dyn",
        rough_cycles: 100,
    },
    ProbeScenario {
        name: ScenarioName::OwnershipMove,
        description: "moving an owner into a function, and back out",
        operation: "owner-move",
        baseline: "box-dyn",
        rough_cycles: 10,
    },
    ProbeScenario {
        name: ScenarioName::OwnershipShare,
        description: "copying a shared owner into a function, and dropping the copy",
        operation: "owner-share",
        baseline: "arc-dyn",
        rough_cycles: 60,
    },
    ProbeScenario {
        name: ScenarioName::OwnershipCall,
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
        let layouts_and_direct = Mechanism::names_with_styles(&[
            DispatchStyle::Embedded,
            DispatchStyle::Fat,
            DispatchStyle::Direct,
        ]);
        let in_answers_and_claims = [&MAIN_MECHANISMS[..], &[C_DIRECT, C_FOOTER]].concat();
        let samples = self.cached_sample_size();

        for (method, mechanisms) in [
            (Method::Name, &layouts_and_direct),
            (Method::Log, &every_mechanism),
            (Method::Info, &layouts_and_direct),
        ] {
            let plan = ScenarioPlan::loggers(
                ScenarioName::Cached(method),
                Workload { method, ..DEFAULT },
                mechanisms,
            );
            self.push_with_early_twin(plan.timed(samples).simulated(), &in_answers_and_claims);
        }

        let four_types = Workload { types: 4, ..SCATTERED_WORKLOAD };
        let printing = Workload { types: 2, mix: Mix::Cyclic, printing: true, ..DEFAULT };
        self.add_in_both_orders(ScenarioName::SpacedLog, ONE_PER_CACHE_LINE, &MAIN_MECHANISMS, samples);
        self.add_in_both_orders(ScenarioName::SpacedMixed, four_types, &MAIN_MECHANISMS, samples);
        self.add_in_both_orders(ScenarioName::Printing, printing, &MAIN_MECHANISMS, samples);
    }

    /// Adds the scenarios that help a reader to choose a design. No claim needs them, so a quick run has only the
    /// first.
    fn add_design_choices(&mut self) {
        let samples = self.sweep_sample_size();

        let three_types = Workload { types: 3, objects: 16_384, ..DEFAULT };
        let plan =
            ScenarioPlan::loggers(ScenarioName::ThreeTypes, three_types, &Mechanism::names().collect_vec());
        self.push_with_early_twin(plan.timed(samples), &MAIN_MECHANISMS);
        if self.quick {
            return;
        }

        let sorted = Workload { mix: Mix::Sorted, ..three_types };
        let main_and_alternatives =
            [&MAIN_MECHANISMS[..], &Mechanism::names_with_styles(DispatchStyle::ALTERNATIVES)].concat();
        self.add_timed(ScenarioName::ThreeTypesSorted, sorted, &main_and_alternatives, samples);

        let scattered = Workload { method: Method::Name, objects: 65_536, ..SCATTERED_WORKLOAD };
        self.add_timed(
            ScenarioName::ScatteredName,
            scattered,
            &Mechanism::names_with_styles(DispatchStyle::LAYOUTS),
            samples,
        );
    }

    /// Adds the scenarios whose objects or handles outgrow the last-level cache.
    fn add_uncached(&mut self) {
        let fixture_bytes = self.uncached_bytes();
        let is_c_pair_only = self.quick || fixture_bytes > MAX_FIXTURE_BYTES_FOR_FOUR;
        let mechanisms = if is_c_pair_only { &C_PAIR[..] } else { &MAIN_MECHANISMS };

        let many_objects = Workload { objects: fixture_bytes / CACHE_LINE_BYTES, ..SCATTERED_WORKLOAD };
        for method in [Method::Name, Method::Log] {
            self.add_uncached_scenario(
                ScenarioName::Uncached(method),
                Workload { method, ..many_objects },
                mechanisms,
            );
        }
        self.add_uncached_scenario(
            ScenarioName::UncachedMixed,
            Workload { types: 4, ..many_objects },
            mechanisms,
        );

        // In a quick run, the thin handles take at most twice the last-level cache.
        let bytes_of_handles =
            if self.quick { fixture_bytes.min(2 * self.last_cache_bytes) } else { fixture_bytes };
        let handles = Some(bytes_of_handles / THIN_HANDLE_BYTES);
        let many_handles = Workload { objects: 64, handles, visit: Visit::Shuffled, ..DEFAULT };
        self.add_uncached_scenario(ScenarioName::ManyHandles, many_handles, mechanisms);

        // This scenario decides no claim, so a quick run does without it.
        if !self.quick {
            let packed = Workload { objects: fixture_bytes / PACKED_ITEM_BYTES, ..PACKED_AND_SHUFFLED };
            self.add_uncached_scenario(ScenarioName::UncachedPacked, packed, &C_PAIR);
        }
    }

    /// Adds one uncached scenario. It is left unmeasured if the memory limit keeps its fixture from being half as
    /// large again as the last-level cache.
    fn add_uncached_scenario(&mut self, name: ScenarioName, workload: Workload, mechanisms: &[&str]) {
        let mut plan = ScenarioPlan::loggers(name, workload, mechanisms).timed(self.uncached_sample_size());
        if self.uncached_bytes() < self.last_cache_bytes * 3 / 2 {
            plan.cancel_timing(format!(
                "a working set that outgrows a cache of {} would pass the 2 GiB limit of `run`: use `measure`, with \
                 enough --objects",
                format_bytes(self.last_cache_bytes)
            ));
        }
        self.push_with_early_twin(plan, mechanisms);
    }

    /// Adds two sweeps from 1/16 to 16 handles for each object. They record memory, and time nothing.
    fn add_memory_sweeps(&mut self) {
        const OBJECTS: u64 = 4096;

        for (series, spacing) in
            [(ScenarioName::MemoryPacked, Spacing::Packed), (ScenarioName::MemoryMalloc, Spacing::Malloc)]
        {
            for handles in (8..=16).map(|power| 1 << power) {
                let workload = Workload { objects: OBJECTS, handles: Some(handles), spacing, ..DEFAULT };
                let plan = ScenarioPlan::loggers(series, workload, &MAIN_MECHANISMS);
                self.plans
                    .push(plan.into_sweep_step(SweepParameter::Handles, handles as f64 / OBJECTS as f64));
            }
        }
    }

    /// Adds the scenarios whose cache misses callgrind simulates. Their working sets run from within the simulated L1
    /// to four times the simulated last-level cache.
    fn add_cache_simulations(&mut self) {
        let most_objects = 4 * SIMULATED_LAST_CACHE_BYTES / CACHE_LINE_BYTES;
        let object_counts = [256, 64, 16, 4, 1].map(|divisor| most_objects / divisor);

        for method in [Method::Name, Method::Log] {
            for objects in self.thin_out_if_quick(&object_counts) {
                let workload = Workload { method, objects, ..SCATTERED_WORKLOAD };
                let plan = ScenarioPlan::loggers(ScenarioName::Simulated(method), workload, &MAIN_MECHANISMS);
                self.plans.push(plan.into_sweep_step(SweepParameter::Objects, objects as f64).simulated());
            }
        }

        let objects = 8 * SIMULATED_LAST_CACHE_BYTES / PACKED_ITEM_BYTES;
        let packed = Workload { objects, ..PACKED_AND_SHUFFLED };
        self.plans.push(ScenarioPlan::loggers(ScenarioName::SimulatedPacked, packed, &C_PAIR).simulated());
    }

    /// Adds a sweep for each of two methods, from 256 objects to as many as the uncached scenarios have.
    fn add_working_set_sweeps(&mut self) {
        let most_objects = self.uncached_bytes() / CACHE_LINE_BYTES;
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
                    ScenarioName::WorkingSet(method),
                    Workload { method, objects, ..SCATTERED_WORKLOAD },
                );
            }
        }
    }

    /// Adds a sweep from 1 to 64 types, for each order in which the types can be met.
    fn add_type_sweeps(&mut self) {
        for &mix in self.mixes() {
            for types in self.thin_out_if_quick(&[1, 2, 4, 8, 16, 32, 64]) {
                let workload = Workload { types, mix, handles: Some(16_384), ..DEFAULT };
                let plan = ScenarioPlan::loggers(ScenarioName::Types(mix), workload, &C_PAIR);
                self.plans.push(
                    plan.into_sweep_step(SweepParameter::Types, types as f64).timed(self.sweep_sample_size()),
                );
            }
        }
    }

    /// Adds the cells with four types to the map of which layout wins. The cells with one type come from the sweeps of
    /// the working set.
    fn add_layout_map(&mut self) {
        let object_counts = self.object_counts_of_map();
        for (&mix, objects, method) in iproduct!(self.mixes(), object_counts, [Method::Name, Method::Log]) {
            let workload = Workload { method, types: 4, mix, objects, ..SCATTERED_WORKLOAD };
            self.add_working_set_step(ScenarioName::Map(mix, method), workload);
        }
    }

    fn add_calls_and_casts(&mut self) {
        for scenario in CALLS_AND_CASTS {
            for plan in [scenario.plan(), scenario.plan_early_twin()] {
                if !plan.scenario.rivals.is_empty() {
                    self.plans.push(plan.timed(self.cached_sample_size()));
                }
            }
        }
    }

    /// Adds a sweep over the number of cross products in the body of the function that is called.
    fn add_body_size_sweep(&mut self) {
        const ROUGH_CYCLES_PER_PRODUCT: u64 = 12;

        let product_counts: &[u64] = if self.quick { &[1, 4, 16] } else { &[1, 2, 4, 8, 16, 32] };
        for &products in product_counts {
            let description = format!("a body of {}", count_with_noun(products, "cross product"));
            let operation = format!("cross-{products}");
            let rough_cycles = ROUGH_CYCLES_PER_PRODUCT * products;
            let plan = ScenarioPlan::probes(
                ScenarioName::BodySize,
                &description,
                &operation,
                "member",
                rough_cycles,
            );
            self.plans.push(
                plan.into_sweep_step(SweepParameter::Work, products as f64).timed(self.cached_sample_size()),
            );
        }
    }

    fn add_ownership(&mut self) {
        for scenario in OWNERSHIP {
            self.plans.push(scenario.plan().timed(self.sweep_sample_size()));
        }
    }

    fn add_timed(
        &mut self,
        name: ScenarioName,
        workload: Workload,
        mechanisms: &[&str],
        samples: SampleSize,
    ) {
        self.plans.push(ScenarioPlan::loggers(name, workload, mechanisms).timed(samples));
    }

    fn add_in_both_orders(
        &mut self,
        name: ScenarioName,
        workload: Workload,
        mechanisms: &[&str],
        samples: SampleSize,
    ) {
        self.push_with_early_twin(
            ScenarioPlan::loggers(name, workload, mechanisms).timed(samples),
            mechanisms,
        );
    }

    /// Adds a plan of the Logger, and then its early twin. The twin has those of the plan's rivals that are `wanted`,
    /// and is timed unless the plan isn't.
    fn push_with_early_twin(&mut self, plan: ScenarioPlan<BuiltinRivals>, wanted: &[&str]) {
        let scenario = &plan.scenario;
        let workload = scenario.workload.expect("the plan is of the Logger");
        let rivals = scenario.rivals.iter().map(|rival| rival.name.as_str());
        let mut twin = ScenarioPlan::loggers(
            early_name(scenario.series_or_name()),
            Workload { advances_early: true, ..workload },
            &rivals.filter(|rival| wanted.contains(rival)).collect_vec(),
        );
        if let Some(step) = &scenario.sweep {
            twin = twin.into_sweep_step(step.parameter, step.value);
        }
        twin.sample_size = plan.sample_size;
        // If the plan's timing was cancelled, this is the reason.
        twin.scenario.timing = scenario.timing.clone();

        self.plans.extend([plan, twin]);
    }

    /// Adds one step of a sweep over the number of objects, in the C pair. It has an early twin if it is in the map.
    fn add_working_set_step(&mut self, series: ScenarioName, workload: Workload) {
        // A large fixture is slow to build, so it gets fewer processes.
        let is_large = workload.objects * CACHE_LINE_BYTES > self.last_cache_bytes / 4;
        let samples = if is_large { self.uncached_sample_size() } else { self.sweep_sample_size() };

        let plan = ScenarioPlan::loggers(series, workload, &C_PAIR);
        let step = plan.into_sweep_step(SweepParameter::Objects, workload.objects as f64).timed(samples);
        if self.object_counts_of_map().contains(&workload.objects) {
            self.push_with_early_twin(step, &C_PAIR);
        } else {
            self.plans.push(step);
        }
    }
}

/// What depends on the machine, or on whether the run is quick.
impl Planner {
    fn cached_sample_size(&self) -> SampleSize {
        SampleSize { processes: if self.quick { 10 } else { 36 }, rounds: ROUNDS }
    }

    fn uncached_sample_size(&self) -> SampleSize {
        SampleSize { processes: if self.quick { 5 } else { 8 }, rounds: ROUNDS }
    }

    fn sweep_sample_size(&self) -> SampleSize {
        SampleSize { processes: if self.quick { 6 } else { 14 }, rounds: ROUNDS }
    }

    /// Returns the size of one rival's uncached fixture: four times the last-level cache, if the memory limit allows.
    fn uncached_bytes(&self) -> u64 {
        (4 * self.last_cache_bytes).min(MAX_FIXTURE_BYTES)
    }

    /// Returns the number of objects in each row of the map of which layout wins.
    fn object_counts_of_map(&self) -> Vec<u64> {
        let most_objects = self.uncached_bytes() / CACHE_LINE_BYTES;
        let smaller_counts = [256, 4096, 65_536].into_iter().filter(|objects| objects * 8 <= most_objects);
        smaller_counts.chain([most_objects]).collect()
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
    use vtable_timing::data::describe_workload;
    use vtable_timing::schedule::{RivalSet, group_plans};
    use vtable_timing::testing::fake_machine;

    #[test]
    fn with_no_l3_reported_the_uncached_scenarios_outgrow_any_system_cache() {
        let mut without_l3 = fake_machine();
        without_l3.caches.truncate(2);

        let plans = super::plan_main_job(&without_l3, true);
        let uncached = plans.iter().filter(|plan| plan.scenario.name.starts_with("uncached")).collect_vec();
        assert!(!uncached.is_empty());
        assert!(uncached.iter().all(|plan| !plan.rival_set.fits_in_cache(256 << 20)));
    }

    #[test]
    fn the_catalogue_builds_no_workload_twice() {
        for quick in [false, true] {
            let mut plans = super::plan_main_job(&fake_machine(), quick);
            let plan_groups = group_plans(plans.iter_mut().map(|plan| plan as _));
            let workloads = plan_groups.into_iter().filter_map(|group| group.scenario().workload);

            let descriptions = workloads.map(|workload| describe_workload(workload.normalised()));
            assert_eq!(descriptions.duplicates().collect_vec(), Vec::<String>::new());
        }
    }
}
