//! Claims about what a call through each layout executes: its loads, its dispatches and its cache misses.
//!
//! The two *layouts* are the embedded one, whose vtable pointer is in the object, and the fat pointer. A *handle* is
//! what a caller holds: a thin pointer of one word, or a fat one of two.
//!
//! A *mechanism* is one implementation of the suite's `Logger` interface. Its method `name` ignores the object, `log`
//! updates it, and the default method `info` calls `log`. The four *core mechanisms*, [`MAIN_MECHANISMS`], form two
//! pairs that each contrast the layouts: `c-embedded` with `c-fat`, and `cpp-virtual` with `rust-dyn`.
//!
//! Most claims are decided by a *listing*, which is the instructions of one iteration of a single-stepped loop. Each
//! load in a listing is labelled by the address that it read: the handle, the object's vtable pointer, a vtable slot, a
//! field or the stack. To *dispatch* is to load a vtable slot. These counts are exact, so they have no thresholds.
//!
//! The claims about default methods also read where each type's vtable leads, and the last two claims count misses of
//! the last-level cache.

use std::ops::RangeInclusive;

use vtable_stats::{Interval, Verdict, count_with_noun, format_figure, join_with_and};
use vtable_timing::data::{C_PAIR, CPP_VIRTUAL, LoadTarget, MAIN_MECHANISMS, Method, Metric, Operation};
use vtable_timing::judge::{FigureSource, ScenarioSummary};

use super::Claim;
use super::exhibit::Chart;
use super::exhibit::Exhibit::{Plot, Trace};
use super::facts::DefaultCopies;
use super::layouts::{EMBEDDED, FAT, check_both_pairs, is_embedded};
use super::outcome::{Decision, Observation, Outcome, check_each, holds_if, verdict_for};
use super::source::{ClaimSource, DependsOn};
use crate::suite::data::ScenarioName;
use crate::suite::judge::Evidence;

/// The count that a claim gives for each layout.
struct ClaimedCounts {
    embedded: usize,
    fat: usize,
}

impl ClaimedCounts {
    fn for_mechanism(&self, mechanism: &str) -> usize {
        if is_embedded(mechanism) { self.embedded } else { self.fat }
    }
}

/// This module's claims, in the report's order.
pub const CLAIMS: &[Claim] = &[
    FAT_IN_REGISTERS,
    DISPATCH_LOADS,
    DISPATCH_LOADS_FROM_ARRAY,
    DISPATCH_LOADS_REPEATED,
    UPCAST_FREE,
    UPCAST_BUILDS_PAIR,
    SECOND_INTERFACE,
    DEFAULT_SHARED,
    DEFAULT_PER_TYPE,
    DEFAULT_DISPATCHES_AGAIN,
    DEFAULT_CODE_SIZE,
    SELF_CALL_STATIC,
    FINAL_REMOVES_SELF_DISPATCH,
    SHARED_FIELD_DIRECT,
    VPTR_SHARES_LINE,
    FAT_SKIPS_OBJECT,
];

const FAT_IN_REGISTERS: Claim = Claim {
    id: "fat-in-registers",
    statement: "A fat pointer that is a function's only argument is passed in two registers.",
    source: ClaimSource::Lore,
    depends_on: DependsOn::Compiler,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Trace(Operation::ByValue)],
    decide: fat_in_registers,
};

/// Traces a function that takes a handle by value. The handle came in registers if the caller loaded both of its words,
/// and the function read neither the stack nor the handle's memory before its indirect branch.
fn fat_in_registers(evidence: &Evidence) -> Decision {
    check_each(&FAT, |mechanism| {
        let call = evidence.listing(mechanism, Operation::ByValue)?;
        let words_loaded = call.loads(LoadTarget::Handle);
        let before_dispatch = call.callee().take_while(|step| !step.indirect);
        let fetched_by_callee = before_dispatch
            .filter(|step| matches!(step.load, Some(LoadTarget::Stack | LoadTarget::Handle)))
            .count();
        Ok(Observation {
            holds: words_loaded == 2 && fetched_by_callee == 0,
            clause: format!(
                "the caller loads {}, and the function fetches {fetched_by_callee} from memory",
                count_with_noun(words_loaded, "word")
            ),
        })
    })
}

const DISPATCH_LOADS: Claim = Claim {
    id: "dispatch-loads",
    statement: "With the handle in registers, an embedded vtable takes 2 loads to dispatch, and a fat pointer 1.",
    source: ClaimSource::Article,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Trace(Operation::ByValue)],
    decide: dispatch_loads,
};

/// Counts the loads of the vtable pointer and of the slot, in a function that is given the handle by value.
fn dispatch_loads(evidence: &Evidence) -> Decision {
    check_dispatch_loads(evidence, Operation::ByValue, ClaimedCounts { embedded: 2, fat: 1 })
}

const DISPATCH_LOADS_FROM_ARRAY: Claim = Claim {
    id: "dispatch-loads-from-array",
    statement: "A fat pointer still saves a load when the handles come from an array.",
    source: ClaimSource::Inference,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Trace(Operation::Log), Plot(Chart::Loads)],
    decide: dispatch_loads_from_array,
};

/// Counts the loads of the handle too. A fat handle in memory has a second word to load, which can cancel its saving.
fn dispatch_loads_from_array(evidence: &Evidence) -> Decision {
    check_both_pairs(|[embedded, fat]| {
        let embedded_loads = evidence.listing(embedded, Operation::Log)?.loads_to_method();
        let fat_loads = evidence.listing(fat, Operation::Log)?.loads_to_method();
        holds_if(
            fat_loads < embedded_loads,
            format!(
                "{embedded} takes {} to reach the method, and {fat} {fat_loads}",
                count_with_noun(embedded_loads, "load")
            ),
        )
    })
}

const DISPATCH_LOADS_REPEATED: Claim = Claim {
    id: "dispatch-loads-repeated",
    statement: "In a loop over one object, every further call pays the loads of dispatch again: 2 when embedded, and 1 when fat.",
    source: ClaimSource::Inference,
    depends_on: DependsOn::Compiler,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Trace(Operation::Repeated)],
    decide: dispatch_loads_repeated,
};

/// Counts the loads in one further trip of a loop over one object. A compiler may have hoisted them out of the loop.
fn dispatch_loads_repeated(evidence: &Evidence) -> Decision {
    check_dispatch_loads(evidence, Operation::Repeated, ClaimedCounts { embedded: 2, fat: 1 })
}

/// Decides whether each core mechanism takes the claimed number of loads to find the method, once it has the handle.
fn check_dispatch_loads(evidence: &Evidence, operation: Operation, claimed: ClaimedCounts) -> Decision {
    check_each(&MAIN_MECHANISMS, |mechanism| {
        let loads = evidence.listing(mechanism, operation)?.dispatch_loads();
        Ok(Observation {
            holds: loads == claimed.for_mechanism(mechanism),
            clause: format!("finding the method takes {}", count_with_noun(loads, "load")),
        })
    })
}

const UPCAST_FREE: Claim = Claim {
    id: "upcast-free",
    statement: "Converting an object to its first embedded base computes nothing.",
    source: ClaimSource::Article,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Trace(Operation::Upcast)],
    decide: upcast_free,
};

/// Traces a function that converts a pointer to a concrete type into a thin handle.
fn upcast_free(evidence: &Evidence) -> Decision {
    check_each(&EMBEDDED, |mechanism| observe_free_conversion(evidence, mechanism, Operation::Upcast))
}

/// Tests that a conversion does nothing but copy registers and return.
pub fn observe_free_conversion(
    evidence: &Evidence,
    subject: &str,
    conversion: Operation,
) -> Result<Observation, String> {
    let instructions = evidence.listing(subject, conversion)?.callee_computations();
    Ok(Observation {
        holds: instructions == 0,
        clause: format!(
            "the conversion takes {} beyond copying registers",
            count_with_noun(instructions, "instruction")
        ),
    })
}

const UPCAST_BUILDS_PAIR: Claim = Claim {
    id: "upcast-builds-pair",
    statement: "Converting an object to a fat pointer has to produce the vtable's address.",
    source: ClaimSource::Article,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Trace(Operation::Upcast)],
    decide: upcast_builds_pair,
};

/// Traces a function that converts a pointer to a concrete type into a fat handle. It is given the object's address, so
/// any address that it produces is the vtable's.
fn upcast_builds_pair(evidence: &Evidence) -> Decision {
    check_each(&FAT, |mechanism| {
        let produces_address = evidence.listing(mechanism, Operation::Upcast)?.produces_address();
        let how_many = if produces_address { "an" } else { "no" };
        Ok(Observation {
            holds: produces_address,
            clause: format!("{how_many} instruction produces an address"),
        })
    })
}

const SECOND_INTERFACE: Claim = Claim {
    id: "second-interface",
    statement: "Another, unrelated interface makes an embedded object larger, and leaves a fat one alone.",
    source: ClaimSource::Article,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Plot(Chart::Interfaces)],
    decide: second_interface,
};

/// Compares an object's sizes with one, two and three interfaces, each of which needs its own vtable pointer.
fn second_interface(evidence: &Evidence) -> Decision {
    check_each(&MAIN_MECHANISMS, |mechanism| {
        let sizes = evidence.sizes_by_interfaces(mechanism)?;
        let [with_one, with_two, with_three] = sizes;
        let always_grows = with_one < with_two && with_two < with_three;
        let never_changes = with_one == with_two && with_two == with_three;
        Ok(Observation {
            holds: if is_embedded(mechanism) { always_grows } else { never_changes },
            clause: format!("an object takes {} bytes with 1, 2 and 3 interfaces", join_with_and(sizes)),
        })
    })
}

const DEFAULT_SHARED: Claim = Claim {
    id: "default-shared",
    statement: "In C++, and in C written to match, types that keep a default method all share one function.",
    source: ClaimSource::Article,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Plot(Chart::CodeSize)],
    decide: default_shared,
};

/// Tests that the vtables of all the types lead to one function for `info`.
fn default_shared(evidence: &Evidence) -> Decision {
    check_each(&EMBEDDED, |mechanism| {
        let copies = evidence.default_copies(mechanism)?;
        Ok(Observation { holds: copies.functions == 1, clause: describe_copies(&copies) })
    })
}

const DEFAULT_PER_TYPE: Claim = Claim {
    id: "default-per-type",
    statement: "In Rust, and in C written to match, each type gets its own copy of a default method that calls another.",
    source: ClaimSource::Article,
    depends_on: DependsOn::Compiler,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Plot(Chart::CodeSize)],
    decide: default_per_type,
};

/// Tests that the vtable of each type leads to a different function for `info`.
fn default_per_type(evidence: &Evidence) -> Decision {
    check_each(&FAT, |mechanism| {
        let copies = evidence.default_copies(mechanism)?;
        Ok(Observation { holds: copies.functions == copies.types, clause: describe_copies(&copies) })
    })
}

fn describe_copies(copies: &DefaultCopies) -> String {
    format!("{} vtables lead to {}", copies.types, count_with_noun(copies.functions, "function"))
}

const DEFAULT_DISPATCHES_AGAIN: Claim = Claim {
    id: "default-dispatches-again",
    statement: "A default method that calls another dispatches twice where types share it, as in C++, and once where each has its own, as in Rust.",
    source: ClaimSource::Article,
    depends_on: DependsOn::Compiler,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Trace(Operation::Info)],
    decide: default_dispatches_again,
};

/// Traces `info`, which calls `log`. A shared `info` doesn't know its object's type, and so must dispatch that call.
fn default_dispatches_again(evidence: &Evidence) -> Decision {
    check_dispatches(evidence, Operation::Info, ClaimedCounts { embedded: 2, fat: 1 })
}

/// Decides whether each core mechanism loads the claimed number of vtable slots in one operation.
fn check_dispatches(evidence: &Evidence, operation: Operation, claimed: ClaimedCounts) -> Decision {
    check_each(&MAIN_MECHANISMS, |mechanism| {
        let dispatches = evidence.listing(mechanism, operation)?.dispatches();
        Ok(Observation {
            holds: dispatches == claimed.for_mechanism(mechanism),
            clause: format!("it loads {}", count_with_noun(dispatches, "vtable slot")),
        })
    })
}

const DEFAULT_CODE_SIZE: Claim = Claim {
    id: "default-code-size",
    statement: "With more types, the code of a default method that calls another stays the same size in C++, and grows in Rust, as in C written to match each.",
    source: ClaimSource::Article,
    depends_on: DependsOn::Compiler,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Plot(Chart::CodeSize)],
    decide: default_code_size,
};

/// Compares the size of the code of `info` for one type with its total size for all the types.
fn default_code_size(evidence: &Evidence) -> Decision {
    check_each(&MAIN_MECHANISMS, |mechanism| {
        let running_totals = evidence.default_code_bytes(mechanism)?;
        let types = running_totals.len();
        let for_one = running_totals[0];
        let for_all = running_totals[types - 1];
        Ok(Observation {
            holds: if is_embedded(mechanism) { for_all == for_one } else { for_all > for_one },
            clause: format!("the code takes {for_one} bytes for 1 type, and {for_all} for {types}"),
        })
    })
}

const SELF_CALL_STATIC: Claim = Claim {
    id: "self-call-static",
    statement: "A method that calls another on itself dispatches again in a C++ class that isn't final, and doesn't in Rust, as in C written to match each.",
    source: ClaimSource::Inference,
    depends_on: DependsOn::Compiler,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Trace(Operation::SelfCall)],
    decide: self_call_static,
};

/// Traces a method that calls `name` on its own object. In C++, a further subclass could override `name`, so that call
/// is dispatched too.
fn self_call_static(evidence: &Evidence) -> Decision {
    check_dispatches(evidence, Operation::SelfCall, ClaimedCounts { embedded: 2, fat: 1 })
}

const FINAL_REMOVES_SELF_DISPATCH: Claim = Claim {
    id: "final-removes-self-dispatch",
    statement: "In C++, marking the class `final` makes a method's call on its own object static.",
    source: ClaimSource::Lore,
    depends_on: DependsOn::Compiler,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Trace(Operation::Final), Trace(Operation::SelfCall)],
    decide: final_removes_self_dispatch,
};

/// Traces the same method in a `final` class, where the only dispatch should be the one that reaches the method.
///
/// The class without `final` is the control. If that has no second dispatch either, `final` wasn't the cause.
fn final_removes_self_dispatch(evidence: &Evidence) -> Decision {
    let with_final = evidence.listing(CPP_VIRTUAL, Operation::Final)?.dispatches();
    let without_final = evidence.listing(CPP_VIRTUAL, Operation::SelfCall)?.dispatches();
    let sentence = format!(
        "A call loads {} with final, and {without_final} without",
        count_with_noun(with_final, "vtable slot")
    );

    let self_call_is_static = with_final == 1;
    if self_call_is_static && without_final <= 1 {
        return Ok(Outcome::new(Verdict::Inconclusive, sentence).note("So final had nothing to remove"));
    }
    holds_if(self_call_is_static, sentence)
}

const SHARED_FIELD_DIRECT: Claim = Claim {
    id: "shared-field-direct",
    statement: "A field that all types have is read with no call from an embedded base, and takes a call through a fat pointer.",
    source: ClaimSource::Article,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Trace(Operation::Prefix)],
    decide: shared_field_direct,
};

/// Traces a read of `prefix`, a field that every Logger has. A trait has no fields, so a fat pointer needs a getter.
fn shared_field_direct(evidence: &Evidence) -> Decision {
    check_dispatches(evidence, Operation::Prefix, ClaimedCounts { embedded: 0, fat: 1 })
}

const VPTR_SHARES_LINE: Claim = Claim {
    id: "vptr-shares-line",
    statement: "When the method uses the object, and each object starts a cache line and fits in it, reading the vtable pointer adds no cache miss.",
    source: ClaimSource::Inference,
    depends_on: DependsOn::Machine,
    is_about_cpp: false,
    scenarios: &[
        ScenarioName::Simulated(Method::Log),
        ScenarioName::Uncached(Method::Log),
        ScenarioName::SimulatedPacked,
    ],
    exhibits: &[Plot(Chart::MissesLog)],
    decide: vptr_shares_line,
};

/// Counts the misses in calls of `log`, which updates its object, and so fetches that cache line in either layout.
///
/// Objects that are packed back to back can straddle two lines. That is outside the claim, and so is only shown.
fn vptr_shares_line(evidence: &Evidence) -> Decision {
    // "No miss" allows a tenth of one for each call. Thin handles are smaller, so the difference may also be negative.
    const NO_EXTRA_MISS: RangeInclusive<f64> = f64::NEG_INFINITY..=0.1;
    let mut outcome = check_extra_misses(evidence, Method::Log, NO_EXTRA_MISS)?;

    if let Ok(summary) = evidence.scenario(ScenarioName::SimulatedPacked)
        && let Ok(packed) = ExtraMisses::of(summary, FigureSource::Callgrind, C_PAIR)
    {
        outcome =
            outcome.note(format!("With packed objects, which straddle cache lines, {}", packed.sentence));
    }
    Ok(outcome)
}

const FAT_SKIPS_OBJECT: Claim = Claim {
    id: "fat-skips-object",
    statement: "When the method ignores an object that is out of cache, a fat pointer avoids the object's cache miss.",
    source: ClaimSource::Inference,
    depends_on: DependsOn::Machine,
    is_about_cpp: false,
    scenarios: &[ScenarioName::Simulated(Method::Name), ScenarioName::Uncached(Method::Name)],
    exhibits: &[Plot(Chart::MissesName)],
    decide: fat_skips_object,
};

/// Counts the misses in calls of `name`, which ignores its object, so that only the embedded layout fetches it.
fn fat_skips_object(evidence: &Evidence) -> Decision {
    // Avoiding the object saves about one miss for each call, and the threshold is halfway between that and none.
    const AT_LEAST_HALF_A_MISS: RangeInclusive<f64> = 0.5..=f64::INFINITY;
    check_extra_misses(evidence, Method::Name, AT_LEAST_HALF_A_MISS)
}

/// Decides whether the embedded layout's extra misses for each call lie in the range `claimed`.
///
/// Callgrind's simulation decides, since it is exact, and the same on every machine. The hardware's counts are shown
/// beside it, and decide only if there is no simulation.
fn check_extra_misses(evidence: &Evidence, method: Method, claimed: RangeInclusive<f64>) -> Decision {
    // The simulation is run at a series of rising sizes. The last of them outgrows the simulated cache.
    let simulation = evidence.series(ScenarioName::Simulated(method)).pop();
    let hardware_run = evidence.scenario(ScenarioName::Uncached(method)).ok();
    let judge = |misses: ExtraMisses| Outcome::new(verdict_for(misses.per_call, &claimed), misses.sentence);

    check_both_pairs(|pair| {
        let simulated = match simulation {
            Some(summary) => ExtraMisses::of(summary, FigureSource::Callgrind, pair),
            None => Err("the simulation wasn't run".into()),
        };
        let from_hardware =
            hardware_run.and_then(|summary| ExtraMisses::of(summary, FigureSource::Perf, pair).ok());

        match (simulated, from_hardware) {
            (Ok(simulated), Some(from_hardware)) => Ok(judge(simulated).note(from_hardware.sentence)),
            (Ok(simulated), None) => Ok(judge(simulated)),
            (Err(_), Some(from_hardware)) => Ok(judge(from_hardware)),
            (Err(reason), None) => Err(reason),
        }
    })
}

/// How much more often an embedded mechanism misses the last-level cache than a fat one does.
struct ExtraMisses {
    /// The embedded mechanism's misses for each call, less the fat one's.
    per_call: Interval,
    /// A sentence that gives both counts, and says how they were obtained.
    sentence: String,
}

impl ExtraMisses {
    fn of(
        summary: &ScenarioSummary,
        instrument: FigureSource,
        [embedded, fat]: [&str; 2],
    ) -> Result<Self, String> {
        let embedded_misses = summary.rival(embedded)?.figure(Metric::LlcMisses, instrument)?;
        let fat_misses = summary.rival(fat)?.figure(Metric::LlcMisses, instrument)?;
        let per_call = Interval {
            value: embedded_misses.value - fat_misses.value,
            low: embedded_misses.low - fat_misses.high,
            high: embedded_misses.high - fat_misses.low,
        };

        let counts = format!(
            "{embedded} misses the last cache {} times a call, handles included, and {fat} {} times",
            format_figure(embedded_misses.value),
            format_figure(fat_misses.value)
        );
        // A shared core can affect the hardware's counts, but not a simulation.
        let sentence = match instrument {
            FigureSource::Perf => summary.core.label(format!("{counts} (counted)")),
            _ => format!("{counts} (simulated)"),
        };
        Ok(Self { per_call, sentence })
    }
}
