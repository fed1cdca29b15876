//! Claims about what executes.

use super::Claim;
use super::exhibit::Chart;
use super::exhibit::Exhibit::{Plot, Trace};
use super::outcome::*;
use super::source::{Ground, Source};
use crate::suite::data::Case;
use crate::suite::judge::Evidence;
use vtable_stats::{Interval, Verdict, counted, figure, listed};
use vtable_timing::data::{C_PAIR, CORE, CPP_VIRTUAL, Load, Method, Metric, Operation};
use vtable_timing::judge::{Source as Instrument, Summary};

pub const CLAIMS: &[Claim] = &[
    Claim {
        id: "fat-in-registers",
        statement: "A fat pointer that is a function's only argument is passed in two registers.",
        source: Source::Lore,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Trace(Operation::ByValue)],
        decide: |evidence| {
            let check = |name: &str| {
                let call = evidence.listing(name, Operation::ByValue)?;
                let before_dispatch = call.callee().take_while(|step| !step.indirect);
                let fetched = before_dispatch
                    .filter(|step| matches!(step.load, Some(Load::Stack | Load::Handle)))
                    .count();
                let words = call.loads(Load::Handle);
                Ok((words == 2 && fetched == 0, (words, fetched)))
            };
            for_each(&FAT, check, |(words, fetched)| {
                format!(
                    "the caller loads {}, and the function fetches {fetched} from memory",
                    counted(words, "word")
                )
            })
        },
    },
    Claim {
        id: "dispatch-loads",
        statement: "With the handle in registers, an embedded vtable takes 2 loads to dispatch, and a fat pointer 1.",
        source: Source::Article,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Trace(Operation::ByValue)],
        decide: |evidence| two_loads_against_one(evidence, Operation::ByValue),
    },
    Claim {
        id: "dispatch-loads-from-array",
        statement: "A fat pointer still saves a load when the handles come from an array.",
        source: Source::Inference,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Trace(Operation::Log), Plot(Chart::Loads)],
        decide: |evidence| {
            for_pairs(|[embedded, fat]| {
                let loads = |name| evidence.listing(name, Operation::Log).map(|call| call.loads_to_method());
                let (thin, wide) = (loads(embedded)?, loads(fat)?);
                holds_if(
                    wide < thin,
                    format!(
                        "{embedded} takes {} to reach the method, and {fat} {wide}",
                        counted(thin, "load")
                    ),
                )
            })
        },
    },
    Claim {
        id: "dispatch-loads-repeated",
        statement: "In a loop over one object, every further call pays the loads of dispatch again: 2 when embedded, and 1 when fat.",
        source: Source::Inference,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Trace(Operation::Repeated)],
        decide: |evidence| two_loads_against_one(evidence, Operation::Repeated),
    },
    Claim {
        id: "upcast-free",
        statement: "Converting an object to its first embedded base computes nothing.",
        source: Source::Article,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Trace(Operation::Upcast)],
        decide: |evidence| computes_nothing(evidence, &EMBEDDED.map(|name| (name, name)), Operation::Upcast),
    },
    Claim {
        id: "upcast-builds-pair",
        statement: "Converting an object to a fat pointer has to produce the vtable's address.",
        source: Source::Article,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Trace(Operation::Upcast)],
        decide: |evidence| {
            let check =
                |name: &str| Ok([evidence.listing(name, Operation::Upcast)?.produces_address(); 2].into());
            for_each(&FAT, check, |&built| {
                format!("{} instruction produces an address", if built { "an" } else { "no" })
            })
        },
    },
    Claim {
        id: "second-interface",
        statement: "Another, unrelated interface makes an embedded object larger, and leaves a fat one alone.",
        source: Source::Article,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Plot(Chart::Interfaces)],
        decide: |evidence| {
            let check = |name: &str| {
                let sizes @ [one, two, three] = evidence.sizes_by_interfaces(name)?;
                Ok((by_layout(name, one < two && two < three, one == two && two == three), sizes))
            };
            for_each(&CORE, check, |sizes| {
                format!("an object takes {} bytes with 1, 2 and 3 interfaces", listed(sizes))
            })
        },
    },
    Claim {
        id: "default-shared",
        statement: "In C++, and in C written to match, types that keep a default method all share one function.",
        source: Source::Article,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Plot(Chart::CodeSize)],
        decide: |evidence| default_copies(evidence, &EMBEDDED),
    },
    Claim {
        id: "default-per-type",
        statement: "In Rust, and in C written to match, each type gets its own copy of a default method that calls another.",
        source: Source::Article,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Plot(Chart::CodeSize)],
        decide: |evidence| default_copies(evidence, &FAT),
    },
    Claim {
        id: "default-dispatches-again",
        statement: "A default method that calls another dispatches twice where types share it, as in C++, and once where each has its own, as in Rust.",
        source: Source::Article,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Trace(Operation::Info)],
        decide: |evidence| dispatches(evidence, Operation::Info, [2, 1]),
    },
    Claim {
        id: "default-code-size",
        statement: "With more types, the code of a default method that calls another stays the same size in C++, and grows in Rust, as in C written to match each.",
        source: Source::Article,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Plot(Chart::CodeSize)],
        decide: |evidence| {
            let check = |name: &str| {
                let sizes = evidence.default_code_bytes(name)?;
                let (first, last) = (sizes[0], sizes[sizes.len() - 1]);
                Ok((by_layout(name, first == last, first < last), (first, last, sizes.len())))
            };
            for_each(&CORE, check, |(first, last, types)| {
                format!("the code takes {first} bytes for 1 type, and {last} for {types}")
            })
        },
    },
    Claim {
        id: "self-call-static",
        statement: "A method that calls another on itself dispatches again in a C++ class that isn't final, and doesn't in Rust, as in C written to match each.",
        source: Source::Inference,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Trace(Operation::SelfCall)],
        decide: |evidence| dispatches(evidence, Operation::SelfCall, [2, 1]),
    },
    Claim {
        id: "final-removes-self-dispatch",
        statement: "In C++, marking the class `final` makes a method's call on its own object static.",
        source: Source::Lore,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Trace(Operation::Final), Trace(Operation::SelfCall)],
        decide: |evidence| {
            let count = |operation| evidence.listing(CPP_VIRTUAL, operation).map(|call| call.dispatches());
            let (with, without) = (count(Operation::Final)?, count(Operation::SelfCall)?);
            let seen =
                format!("A call loads {} with final, and {without} without", counted(with, "vtable slot"));
            if with == 1 && without <= 1 {
                return Ok(Outcome::new(Verdict::Inconclusive, seen).note("So final had nothing to remove"));
            }
            holds_if(with == 1, seen)
        },
    },
    Claim {
        id: "shared-field-direct",
        statement: "A field that all types have is read with no call from an embedded base, and takes a call through a fat pointer.",
        source: Source::Article,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Trace(Operation::Prefix)],
        decide: |evidence| dispatches(evidence, Operation::Prefix, [0, 1]),
    },
    Claim {
        id: "vptr-shares-line",
        statement: "When the method uses the object, and each object starts a cache line and fits in it, reading the vtable pointer adds no cache miss.",
        source: Source::Inference,
        ground: Ground::Machine,
        needs: &[Case::Simulated(Method::Log), Case::Uncached(Method::Log), Case::SimulatedPacked],
        exhibits: &[Plot(Chart::MissesLog)],
        decide: |evidence| {
            let outcome = extra_misses(evidence, Method::Log, f64::NEG_INFINITY..=0.1)?;
            let packed = evidence.scenario(Case::SimulatedPacked).map_err(String::from);
            let packed = packed.and_then(|packed| misses(packed, Instrument::Callgrind, C_PAIR));
            Ok(outcome.notes(
                packed.map(|(_, seen)| format!("With packed objects, which straddle cache lines, {seen}")),
            ))
        },
    },
    Claim {
        id: "fat-skips-object",
        statement: "When the method ignores an object that is out of cache, a fat pointer avoids the object's cache miss.",
        source: Source::Inference,
        ground: Ground::Machine,
        needs: &[Case::Simulated(Method::Name), Case::Uncached(Method::Name)],
        exhibits: &[Plot(Chart::MissesName)],
        decide: |evidence| extra_misses(evidence, Method::Name, 0.5..=f64::INFINITY),
    },
];

fn two_loads_against_one(evidence: &Evidence, operation: Operation) -> Decision {
    let check = |name: &str| {
        let loads = evidence.listing(name, operation)?.dispatch_loads();
        Ok((loads == by_layout(name, 2, 1), loads))
    };
    for_each(&CORE, check, |loads| format!("finding the method takes {}", counted(loads, "load")))
}

fn dispatches(evidence: &Evidence, operation: Operation, [embedded, fat]: [usize; 2]) -> Decision {
    let check = |name: &str| {
        let count = evidence.listing(name, operation)?.dispatches();
        Ok((count == by_layout(name, embedded, fat), count))
    };
    for_each(&CORE, check, |count| format!("it loads {}", counted(count, "vtable slot")))
}

pub fn computes_nothing(evidence: &Evidence, subjects: &[(&str, &str)], operation: Operation) -> Decision {
    let check = |subject: &str| {
        evidence.listing(subject, operation).map(|call| (call.computed() == 0, call.computed()))
    };
    for_each_called(subjects, check, |computed| {
        format!("the conversion takes {} beyond copying registers", counted(computed, "instruction"))
    })
}

fn default_copies(evidence: &Evidence, names: &[&str]) -> Decision {
    let check =
        |name: &str| evidence.default_copies(name).map(|seen| (seen.0 == by_layout(name, 1, seen.1), seen));
    for_each(names, check, |(copies, types)| {
        format!("{types} vtables lead to {}", counted(copies, "function"))
    })
}

/// Embedded's last-level misses a call, less fat's, must lie in `range`. The simulation decides, since it
/// is exact and the same everywhere. Hardware counters are shown beside it, and decide only without it.
fn extra_misses(evidence: &Evidence, method: Method, range: std::ops::RangeInclusive<f64>) -> Decision {
    let counted = evidence.scenario(Case::Uncached(method)).map_err(String::from);
    let simulated =
        evidence.series(Case::Simulated(method)).pop().ok_or("the simulation wasn't run".to_string());
    for_pairs(|pair| {
        let [counted, simulated] = [(&counted, Instrument::Perf), (&simulated, Instrument::Callgrind)]
            .map(|(summary, instrument)| misses(summary.clone()?, instrument, pair));
        let beside = counted.clone().ok().filter(|_| simulated.is_ok()).map(|(_, seen)| seen);
        let (extra, seen) = simulated.or_else(|reason| counted.map_err(|_| reason))?;
        Ok(Outcome::new(within(extra, &range), seen).notes(beside))
    })
}

/// Embedded's last-level misses a call less fat's, and both in words.
fn misses(
    summary: &Summary,
    instrument: Instrument,
    [embedded, fat]: [&str; 2],
) -> Result<(Interval, String), String> {
    let misses = |name| summary.rival(name)?.figure(Metric::LlcMisses, instrument);
    let (thin, wide) = (misses(embedded)?, misses(fat)?);
    let extra =
        Interval { value: thin.value - wide.value, low: thin.low - wide.high, high: thin.high - wide.low };
    let (thin, wide) = (figure(thin.value), figure(wide.value));
    let seen = format!(
        "{embedded} misses the last cache {thin} times a call, handles included, and {fat} {wide} times"
    );
    let seen = match instrument {
        Instrument::Perf => summary.core.label(format!("{seen} (counted)")),
        _ => format!("{seen} (simulated)"),
    };
    Ok((extra, seen))
}
