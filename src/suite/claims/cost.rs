//! Claims about time and memory.

use itertools::Itertools;

use super::Claim;
use super::exhibit::Chart;
use super::exhibit::Exhibit::Plot;
use super::outcome::*;
use super::source::{Ground, Source};
use crate::suite::data::Case;
use crate::suite::judge::Evidence;
use vtable_stats::{FASTER, SLOWER, bytes};
use vtable_timing::data::{C_EMBEDDED, C_FAT, C_PAIR, CORE, CPP_VIRTUAL, Method, RUST_DYN};

pub const CLAIMS: &[Claim] = &[
    Claim {
        id: "same-behaviour",
        statement: "In the demo, all four Loggers print the same bytes.",
        source: Source::Article,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[],
        decide: |evidence| {
            let demo = |name: &str| evidence.layout()?.demos.get(name).ok_or(format!("{name} ran no demo"));
            let check = |name: &str| {
                let (printed, usual) = (demo(name)?, demo(C_EMBEDDED)?);
                let same_bytes = (printed.is_empty() || printed == usual).then_some(printed.len());
                Ok((same_bytes > Some(0), same_bytes))
            };
            for_each(&CORE, check, |same_bytes| match same_bytes {
                Some(0) => "the demo prints nothing".into(),
                None => "the demo prints something else".into(),
                Some(length) => format!("the demo prints the same {length} bytes"),
            })
        },
    },
    Claim {
        id: "handle-width",
        statement: "A thin handle takes one word, and a fat one two.",
        source: Source::Article,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Plot(Chart::Layouts)],
        decide: |evidence| {
            let check = |name: &str| {
                let size = evidence.fact_of(name, "handle-bytes")?;
                Ok((size == by_layout(name, 1, 2) * evidence.word_bytes()?, size))
            };
            for_each(&CORE, check, |&size| format!("a handle takes {}", evidence.words(size)))
        },
    },
    Claim {
        id: "instance-overhead",
        statement: "An embedded vtable pointer adds one word to a Logger, and a fat pointer adds nothing.",
        source: Source::Article,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Plot(Chart::Layouts)],
        decide: |evidence| adds_a_word(evidence, &CORE, |name| evidence.instance_overhead(name)),
    },
    Claim {
        id: "instance-overhead-any-type",
        statement: "The cost of embedding is one word whatever the type, even for a type of one byte.",
        source: Source::Inference,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[],
        decide: |evidence| {
            adds_a_word(evidence, &EMBEDDED, |name| Ok(evidence.fact_of(name, "one-byte-type-bytes")? - 1))
        },
    },
    Claim {
        id: "memory-many-instances",
        statement: "With one handle to 16 objects that are packed back to back, fat pointers take less memory in all.",
        source: Source::Inference,
        ground: Ground::Abi,
        needs: &[Case::MemoryPacked, Case::MemoryMalloc],
        exhibits: &[Plot(Chart::Memory)],
        decide: |evidence| for_pairs(|[embedded, fat]| smaller(evidence, 1.0 / 16.0, [fat, embedded])),
    },
    Claim {
        id: "memory-many-handles",
        statement: "With 16 handles to each object, and the objects packed back to back, embedded vtable pointers take less memory in all.",
        source: Source::Inference,
        ground: Ground::Abi,
        needs: &[Case::MemoryPacked, Case::MemoryMalloc],
        exhibits: &[Plot(Chart::Memory)],
        decide: |evidence| for_pairs(|pair| smaller(evidence, 16.0, pair)),
    },
    Claim {
        id: "extra-load-hidden",
        statement: "With one type whose method uses the object, and each object at the start of a cache line, embedding's extra load costs under 10%, cached or not.",
        source: Source::Inference,
        ground: Ground::Machine,
        needs: &[
            Case::SpacedLog,
            Case::Uncached(Method::Log),
            Case::Cached(Method::Log),
            Case::UncachedPacked,
        ],
        exhibits: &[Plot(Chart::Scenarios)],
        decide: |evidence| {
            let packed = "With packed objects, which straddle cache lines,";
            Ok(under_ten_percent(evidence, [Case::SpacedLog, Case::Uncached(Method::Log)])?
                .beside(evidence, &format!("{packed} in L1"), Case::Cached(Method::Log), C_PAIR)
                .beside(evidence, &format!("{packed} out of cache"), Case::UncachedPacked, C_PAIR))
        },
    },
    Claim {
        id: "extra-load-hidden-mixed",
        statement: "With four types in random order, and each object at the start of a cache line, embedding's extra load still costs under 10%, cached or not.",
        source: Source::Inference,
        ground: Ground::Machine,
        needs: &[Case::SpacedMixed, Case::UncachedMixed],
        exhibits: &[Plot(Chart::Scenarios)],
        decide: |evidence| under_ten_percent(evidence, [Case::SpacedMixed, Case::UncachedMixed]),
    },
    Claim {
        id: "fat-wins-untouched",
        statement: "With one type, a fat pointer is faster when the method ignores objects that are far out of cache, and met in shuffled order.",
        source: Source::Inference,
        ground: Ground::Machine,
        needs: &[Case::Uncached(Method::Name), Case::WorkingSet(Method::Name)],
        exhibits: &[Plot(Chart::WorkingSetName)],
        decide: |evidence| embedded_over_fat(evidence, Case::Uncached(Method::Name), SLOWER),
    },
    Claim {
        id: "fat-wins-untouched-cached",
        statement: "With one type, a fat pointer is faster when the method ignores the object, even if the object is in L1.",
        source: Source::Inference,
        ground: Ground::Machine,
        needs: &[Case::Cached(Method::Name)],
        exhibits: &[Plot(Chart::Scenarios)],
        decide: |evidence| embedded_over_fat(evidence, Case::Cached(Method::Name), SLOWER),
    },
    Claim {
        id: "thin-wins-many-handles",
        statement: "With one type, thin handles in an array are faster when the handles outgrow the cache and the objects don't.",
        source: Source::Inference,
        ground: Ground::Machine,
        needs: &[Case::ManyHandles],
        exhibits: &[Plot(Chart::Scenarios)],
        decide: |evidence| embedded_over_fat(evidence, Case::ManyHandles, FASTER),
    },
    Claim {
        id: "default-faster-fat",
        statement: "A default method that calls another is faster through a fat pointer, with a copy for each type, than through an embedded one, with one copy that dispatches again.",
        source: Source::Inference,
        ground: Ground::Machine,
        needs: &[Case::Cached(Method::Info)],
        exhibits: &[Plot(Chart::Scenarios)],
        decide: |evidence| {
            let lead =
                "That measures the sharing of the default too. With a copy for each type in both layouts";
            let outcome = embedded_over_fat(evidence, Case::Cached(Method::Info), SLOWER)?;
            Ok(outcome.beside(evidence, lead, Case::Cached(Method::Info), ["rust-thin", C_FAT]))
        },
    },
    Claim {
        id: "dispatch-lost-in-real-work",
        statement: "Once there is a real log line to format with snprintf, the two layouts are within 5%.",
        source: Source::Lore,
        ground: Ground::Machine,
        needs: &[Case::Printing],
        exhibits: &[Plot(Chart::Scenarios)],
        decide: |evidence| embedded_over_fat(evidence, Case::Printing, 0.95..=1.05),
    },
    Claim {
        id: "c-models-native",
        statement: "With one type in L1, dispatch written by hand in C costs what it does in C++ and in Rust, within 10%.",
        source: Source::Lore,
        ground: Ground::Machine,
        needs: &[Case::Cached(Method::Name), Case::Cached(Method::Log), Case::Cached(Method::Info)],
        exhibits: &[Plot(Chart::Scenarios)],
        decide: |evidence| {
            let pairs = [[CPP_VIRTUAL, C_EMBEDDED], [RUST_DYN, C_FAT]];
            all_of([Method::Name, Method::Log, Method::Info].into_iter().cartesian_product(pairs).map(
                |(method, pair)| {
                    let decision = match pair {
                        [RUST_DYN, _] if !evidence.context.build.extra_flags.is_empty() => {
                            Err("the C was built with extra flags, so it can't be set against the Rust"
                                .into())
                        }
                        _ => time_ratio(evidence, Case::Cached(method), pair, 1.0 / 1.1..=1.0 / 0.9),
                    };
                    (
                        format!("calling {method} in {}", pair[0]),
                        decision.map(|part| part.given(&format!("For {method}"))),
                    )
                },
            ))
        },
    },
];

fn under_ten_percent(evidence: &Evidence, [cached, uncached]: [Case; 2]) -> Decision {
    let parts = [("objects in L1", cached), ("objects out of cache", uncached)];
    all_of(parts.map(|(name, scenario)| {
        (
            name,
            embedded_over_fat(evidence, scenario, 0.0..=1.1).map(|part| part.given(&format!("With {name}"))),
        )
    }))
}

fn adds_a_word(evidence: &Evidence, names: &[&str], added: impl Fn(&str) -> Result<i64, String>) -> Decision {
    let check = |name: &str| Ok((added(name)? == by_layout(name, evidence.word_bytes()?, 0), added(name)?));
    for_each(names, check, |&added| match added {
        0 => "the object doesn't grow".into(),
        _ => format!("the object grows by {}", evidence.words(added)),
    })
}

/// Decided on packed objects. malloc's rounding is shown beside it.
fn smaller(evidence: &Evidence, handles_per_object: f64, [name, other]: [&str; 2]) -> Decision {
    let totals = |series| {
        let step = evidence.step(series, handles_per_object)?;
        Ok::<_, String>((step.footprint(name)?.total_bytes, step.footprint(other)?.total_bytes))
    };
    let (ours, theirs) = totals(Case::MemoryPacked)?;
    let from_malloc = totals(Case::MemoryMalloc).map(|from_malloc| {
        let agrees = (from_malloc.0 < from_malloc.1) == (ours < theirs);
        let lead = if agrees { "From malloc" } else { "But malloc's rounding turns that: from malloc" };
        format!("{lead}, {name} takes {}, and {other} {}", bytes(from_malloc.0), bytes(from_malloc.1))
    });
    let packed = format!("With packed objects, {name} takes {}, and {other} {}", bytes(ours), bytes(theirs));
    Ok(holds_if(ours < theirs, packed)?.notes(from_malloc))
}
