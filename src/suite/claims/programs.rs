//! Claims about real programs, which the studies decide.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::Claim;
use super::exhibit::Exhibit;
use super::outcome::*;
use super::source::{Ground, Source, thread};
use crate::suite::data::Design::*;
use crate::suite::data::Design::{self};
use crate::suite::data::Variant::*;
use crate::suite::data::{Case, Study};
use crate::suite::judge::{Bout, Duel, Evidence, Fate};
use vtable_race::judge::RARE_CALLS;
use vtable_stats::{FASTER, SAME, Verdict, bytes, listed};
use vtable_timing::judge::Comparison;
use vtable_timing::show::takes;

const SEVERAL: f64 = 3.0;
const SHAPES: &[Exhibit] = &[Exhibit::Study(Study::Shapes)];
const CALLBACKS: &[Exhibit] = &[Exhibit::Study(Study::Callbacks)];
const DEVIRTUALISE: &[Exhibit] = &[Exhibit::Study(Study::Devirtualise)];

pub const CLAIMS: &[Claim] = &[
    Claim {
        id: "enum-tenfold",
        statement: "An enum is about ten times faster than Box<dyn> (five times or more), over shapes of four kinds in random order.",
        source: Source::Discussed(&[
            ("the documentation of enum_dispatch", "https://docs.rs/enum_dispatch/"),
            thread!("aptos-labs/aptos-indexer-processors", "pull", 615),
        ]),
        ground: Ground::Machine,
        needs: &[Case::Study(ShapesEven)],
        exhibits: SHAPES,
        decide: |evidence| one(evidence, Duel(ShapesEven, RustEnum, RustDyn), time(0.0..=1.0 / 5.0)),
    },
    Claim {
        id: "enum-always-faster",
        statement: "An enum is never slower than Box<dyn>, as the nodes of an interpreter's tree of any size.",
        source: Source::Discussed(&[
            thread!("Unleash/unleash-rust-sdk", "issues", 7),
            thread!("light-curve/light-curve", "issues", 60),
        ]),
        ground: Ground::Machine,
        needs: &[Case::Study(InterpreterTree)],
        exhibits: &[Exhibit::Study(Study::Interpreter)],
        decide: |evidence| one(evidence, Duel(InterpreterTree, RustEnum, RustDyn), time(0.0..=*SAME.end())),
    },
    Claim {
        id: "enum-saves-memory",
        statement: "An enum takes less memory than boxes, even when one shape in 100 is large.",
        source: Source::Discussed(&[thread!("quinlan-lab/bedder-rs", "issues", 2)]),
        ground: Ground::Abi,
        needs: &[Case::Study(ShapesRareLarge)],
        exhibits: &[],
        decide: |evidence| {
            one(evidence, Duel(ShapesRareLarge, RustEnum, RustDyn), |bout| {
                let [ours, theirs] =
                    bout.entries.map(|entry| entry.heap_bytes.get().map(|&heap| bytes(heap)));
                let [name, other] = bout.words();
                let seen =
                    format!("At {}, {name} takes {} of memory, and {other} {}", bout.items(), ours?, theirs?);
                holds_if(bout.memory()? < 1.0, seen)
            })
        },
    },
    Claim {
        id: "sorting-pointers-helps",
        statement: "Sorting the pointers by type makes the calls faster, for few objects and for many, even without counting the sort.",
        source: Source::Lore,
        ground: Ground::Machine,
        needs: &[Case::Study(ShapesEven)],
        exhibits: SHAPES,
        decide: |evidence| {
            let parts = [("Rust", RustSorted, RustDyn), ("C++", CppSorted, CppVirtual)];
            those_run(
                evidence,
                parts.map(|(name, sorted, plain)| (name, Duel(ShapesEven, sorted, plain))),
                time(FASTER),
            )
        },
    },
    Claim {
        id: "vector-per-type-fastest",
        statement: "A vector for each type beats every other way to store the shapes.",
        source: Source::Discussed(&[(
            "the documentation of Boost.PolyCollection",
            "https://www.boost.org/doc/libs/1_65_1/doc/html/poly_collection.html",
        )]),
        ground: Ground::Machine,
        needs: &[Case::Study(ShapesEven)],
        exhibits: SHAPES,
        decide: |evidence| {
            let against = |vectors| move |other: Design| (other.words(), Duel(ShapesEven, vectors, other));
            let rust = [RustDyn, RustEnum, RustSorted, RustByType].map(against(RustVectors));
            let cpp = [CppVirtual, CppVariant, CppSorted, CppByType].map(against(CppVectors));
            those_run(evidence, rust.into_iter().chain(cpp), time(FASTER))
        },
    },
    Claim {
        id: "inlining-is-the-cost",
        statement: "With a tiny body, a template or impl Fn is several times faster (three or more) than any erased callback.",
        source: Source::Discussed(&[thread!("SophistSolutions/Stroika", "issues", 1158)]),
        ground: Ground::Machine,
        needs: &[Case::Study(CallbacksCallSmall)],
        exhibits: CALLBACKS,
        decide: |evidence| {
            let over =
                |inlined| move |erased: Design| (erased.words(), Duel(CallbacksCallSmall, inlined, erased));
            let cpp = [CppPointer, CppFunctionRef, CppStdFunction].map(over(CppTemplate));
            let rust = [RustDynFn, RustBoxFn].map(over(RustImplFn));
            those_run(evidence, cpp.into_iter().chain(rust), time(0.0..=1.0 / SEVERAL))
        },
    },
    Claim {
        id: "std-function-slow-call",
        statement: "Calling a std::function is over 25% slower than calling a function pointer, with a tiny body.",
        source: Source::Discussed(&[thread!("facebook/folly", "issues", 344)]),
        ground: Ground::Machine,
        needs: &[Case::Study(CallbacksCallSmall)],
        exhibits: CALLBACKS,
        decide: |evidence| {
            one(evidence, Duel(CallbacksCallSmall, CppStdFunction, CppPointer), time(1.25..=f64::INFINITY))
        },
    },
    Claim {
        id: "function-ref-saves-allocation",
        statement: "With a capture of 32 bytes, making and calling a function_ref is faster than a std::function.",
        source: Source::Discussed(&[thread!("realm/realm-core", "pull", 3425)]),
        ground: Ground::Machine,
        needs: &[Case::Study(CallbacksMakeLarge)],
        exhibits: CALLBACKS,
        decide: |evidence| {
            one(evidence, Duel(CallbacksMakeLarge, CppFunctionRef, CppStdFunction), time(FASTER))
        },
    },
    Claim {
        id: "final-is-faster",
        statement: "Marking a class final makes its calls faster, through a base pointer and through the leaf's.",
        source: Source::Discussed(&[thread!("llvm/llvm-project", "issues", 90685)]),
        ground: Ground::Machine,
        needs: &[Case::Study(DevirtualiseOneType)],
        exhibits: DEVIRTUALISE,
        decide: |evidence| {
            let base = ("a base pointer", Duel(DevirtualiseOneType, CppFinal, CppVirtual));
            let leaf = ("the leaf's pointer", Duel(DevirtualiseOneType, CppLeafFinal, CppLeaf));
            every(evidence, &[base, leaf], sped_up)
        },
    },
    Claim {
        id: "lto-devirtualises",
        statement: "Link-time optimisation (LTO) removes the indirect call, with no test left in its place, when an interface has one implementation, in another file or crate.",
        source: Source::Discussed(&[thread!("rust-lang/rust", "issues", 68262)]),
        ground: Ground::Compiler,
        needs: &[Case::Study(DevirtualiseOneType)],
        exhibits: DEVIRTUALISE,
        decide: |evidence| {
            let cpp = ("C++", Duel(DevirtualiseOneType, CppLto, CppVirtual));
            let rust = ("Rust", Duel(DevirtualiseOneType, RustLto, RustDyn));
            every(evidence, &[cpp, rust], |bout| {
                let fates @ [fate, _] = bout.fates()?;
                let test = if fate == Fate::Guarded { " by a test of its target" } else { "" };
                let verdict = match fates {
                    [Fate::Removed, Fate::Left] => Verdict::Holds,
                    [Fate::Guarded | Fate::Left, Fate::Left] => Verdict::Refuted,
                    _ => Verdict::Inconclusive,
                };
                Ok(Outcome::new(verdict, format!("In {}, the call is {fate}{test}", bout.words()[0]))
                    .note(calls(bout)?.1))
            })
        },
    },
    Claim {
        id: "pgo-devirtualises",
        statement: "Optimising with a profile (PGO) makes calls faster when one type has 90% of them, given LTO to reach across files.",
        source: Source::Discussed(&[thread!("facebook/rocksdb", "pull", 6704)]),
        ground: Ground::Machine,
        needs: &[Case::Study(DevirtualiseTwoTypes)],
        exhibits: DEVIRTUALISE,
        decide: |evidence| {
            let cpp = ("C++", Duel(DevirtualiseTwoTypes, CppLtoPgo, CppLto));
            let rust = ("Rust", Duel(DevirtualiseTwoTypes, RustLtoPgo, RustLto));
            let outcome = those_run(evidence, [cpp, rust], time(FASTER))?;
            let alone = Duel(DevirtualiseTwoTypes, CppPgo, CppVirtual).bouts(evidence).unwrap_or_default();
            Ok(outcome.notes(alone.iter().filter_map(|bout| Some(times(bout, bout.compare().ok()?)))))
        },
    },
    Claim {
        id: "fat-optimises-better",
        statement: "Where the optimiser can see the type, it removes a fat pointer's dispatch, and not that of a pointer kept in the object.",
        source: Source::Discussed(&[thread!("ziglang/zig", "issues", 10052)]),
        ground: Ground::Compiler,
        needs: &[Case::Study(DevirtualiseOneType)],
        exhibits: DEVIRTUALISE,
        decide: |evidence| {
            one(evidence, Duel(DevirtualiseOneType, CFat, CInline), |bout| {
                let ([fat, inline], seen) = calls(bout)?;
                holds_if(fat < RARE_CALLS && inline >= RARE_CALLS, seen)
            })
        },
    },
    Claim {
        id: "extra-load-hidden-chained",
        statement: "The embedded pointer's extra load costs under 10% when each call returns the next object, in a small list and among 2,000,000 nodes.",
        source: Source::Inference,
        ground: Ground::Machine,
        needs: &[
            Case::Study(ListCached),
            Case::Study(ListCachedMixed),
            Case::Study(ListUncached),
            Case::Study(ListUncachedMixed),
        ],
        exhibits: &[Exhibit::Study(Study::List)],
        decide: |evidence| {
            let lists = [
                ("one type in a small list", ListCached),
                ("two types in a small list", ListCachedMixed),
                ("one type among 2,000,000 nodes", ListUncached),
                ("two types among 2,000,000 nodes", ListUncachedMixed),
            ];
            every(evidence, &lists.map(|(name, list)| (name, Duel(list, CEmbedded, CFat))), time(0.0..=1.1))
        },
    },
    Claim {
        id: "thin-error-faster",
        statement: "Passing up a Result with a one-word boxed error is faster than with a two-word one, when nothing fails.",
        source: Source::Discussed(&[thread!("rust-lang-deprecated/failure", "issues", 9)]),
        ground: Ground::Machine,
        needs: &[Case::Study(ErrorsNever)],
        exhibits: &[Exhibit::Study(Study::Errors)],
        decide: |evidence| one(evidence, Duel(ErrorsNever, RustThinError, RustDynError), time(FASTER)),
    },
    Claim {
        id: "boxed-future-costs",
        statement: "Awaiting a boxed future that is ready at once costs several dyn calls (three or more).",
        source: Source::Discussed(&[thread!("scylladb/cql-stress", "pull", 34)]),
        ground: Ground::Machine,
        needs: &[Case::Study(AsyncReady)],
        exhibits: &[Exhibit::Study(Study::Async)],
        decide: |evidence| {
            one(evidence, Duel(AsyncReady, RustBoxedFuture, RustDynCall), time(SEVERAL..=f64::INFINITY))
        },
    },
];

/// Must be true of each duel, at each size and for each build. A duel's name can follow "true of".
fn every(evidence: &Evidence, duels: &[(&str, Duel)], check: impl Fn(&Bout) -> Decision) -> Decision {
    let (mut parts, mut compilers, mut job) = (Vec::new(), Vec::new(), None);
    for &(name, duel) in duels {
        let bouts =
            duel.bouts(evidence).inspect_err(|reason| parts.push((name.into(), Err(reason.to_string()))));
        let bouts = bouts.unwrap_or_default();
        let has_sizes = !bouts.iter().map(|bout| bout.size).all_equal();
        for bout in &bouts {
            let place = match (duels.len(), has_sizes) {
                (1, _) => bout.items(),
                (_, true) => format!("{name} at {}", bout.items()),
                (_, false) => name.into(),
            };
            let mut part = check(bout);
            if let Ok(outcome) = &mut part
                && job.replace(duel.variant()) != Some(duel.variant())
            {
                outcome.evidence.insert(0, format!("The job is {}.", duel.variant().setting()));
            }
            parts.push((place + bout.build, part));
            compilers.push(&bout.entries[0].built.compiler);
        }
    }
    let compilers = listed(compilers.into_iter().unique());
    Ok(all_of(parts)?
        .notes((!compilers.is_empty()).then(|| format!("The programs were built by {compilers}"))))
}

fn one(evidence: &Evidence, duel: Duel, check: impl Fn(&Bout) -> Decision) -> Decision {
    every(evidence, &[("", duel)], check)
}

/// As [`every`], of the duels that the run has, since one compiler is enough to decide a claim.
fn those_run(
    evidence: &Evidence,
    duels: impl IntoIterator<Item = (&'static str, Duel)>,
    check: impl Fn(&Bout) -> Decision,
) -> Decision {
    let (run, absent): (Vec<_>, Vec<_>) =
        duels.into_iter().partition(|(_, duel)| duel.bouts(evidence).is_ok());
    every(evidence, if run.is_empty() { &absent[..1] } else { &run }, check)
}

fn times(bout: &Bout, comparison: Comparison) -> String {
    format!("At {}, {}", bout.items(), takes(bout.words().each_ref().map(String::as_str), comparison))
}

/// The ratio of times must lie in `range`.
fn time(range: RangeInclusive<f64>) -> impl Fn(&Bout) -> Decision {
    move |bout| {
        let (comparison, [name, other]) = (bout.compare()?, bout.words());
        let outcome = timed(bout.step, |ratio| times(bout, ratio), [comparison; 2], &range);
        let fates = bout
            .telling_fates()
            .map(|[ours, theirs]| format!("The call is {ours} in the first, and {theirs} in the second"));
        Ok(outcome
            .truth(format!("At {}, {}", bout.items(), plainly([&name, &other], comparison)))
            .notes(fates))
    }
}

/// Where the timer can't call twins the same, the counts still show that nothing changed.
fn sped_up(bout: &Bout) -> Decision {
    let outcome = time(FASTER)(bout)?;
    let [ours, theirs] =
        bout.entries.map(|entry| entry.pass.get().ok().zip(entry.built.code_bytes.get().ok()));
    if outcome.verdict == Verdict::Inconclusive && ours.is_some() && ours == theirs {
        let same = "Both are of one size, and execute as many instructions and indirect calls";
        let [name, other] = bout.words();
        let truth = format!("With {name}, as many instructions and indirect calls run as with {other}");
        return Ok(Outcome::new(Verdict::Refuted, times(bout, bout.compare()?)).note(same).truth(truth));
    }
    Ok(outcome)
}

/// Each one's indirect calls for an item, and those as evidence.
fn calls(bout: &Bout) -> Result<([f64; 2], String), String> {
    let ([ours, theirs], [name, other]) = (bout.indirect_calls()?, bout.words());
    Ok((
        [ours, theirs],
        format!("For each object, {name} makes {ours:.2} indirect calls, and {other} makes {theirs:.2}"),
    ))
}

impl Bout<'_> {
    pub fn items(&self) -> String {
        self.duel.variant().items(self.size)
    }

    /// The two designs, each with its build where there are several.
    pub fn words(&self) -> [String; 2] {
        [self.duel.1, self.duel.2].map(|design| format!("{}{}", design.words(), self.build))
    }
}
