//! Claims about the object models that C++ and Rust didn't choose.

use super::Claim;
use super::exhibit::Exhibit::{Diagram, Plot, Trace};
use super::exhibit::{Chart, Mark};
use super::outcome::*;
use super::source::{Ground, Source};
use crate::suite::data::Case;
use crate::suite::judge::Evidence;
use vtable_stats::{FASTER, SLOWER, counted};
use vtable_timing::data::{C_EMBEDDED, C_FAT, Method, Operation};

pub const CLAIMS: &[Claim] = &[
    Claim {
        id: "inline-slots-trade",
        statement: "Function pointers inside the object save a load, and cost a word for each method.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[
            Diagram(
                "c-inline",
                Mark("the function pointers", |cell| ["name", "log", "info", "error"].contains(&&*cell.name)),
            ),
            Trace(Operation::Log),
        ],
        decide: |evidence| {
            let saves_a_load = || {
                let loads = |name| evidence.listing(name, Operation::Log).map(|call| call.dispatch_loads());
                let (ours, theirs) = (loads("c-inline")?, loads(C_EMBEDDED)?);
                holds_if(
                    ours + 1 == theirs,
                    format!(
                        "c-inline takes {} to dispatch, against {theirs} for {C_EMBEDDED}",
                        counted(ours, "load")
                    ),
                )
            };
            let added = object_bytes(evidence, "c-inline")? - evidence.fact_of(C_FAT, "bare-bytes")?;
            let methods = evidence.fact_of("c-inline", "methods")?;
            let costs = holds_if(
                added == methods * evidence.word_bytes()?,
                format!("Its object grows by {added} bytes for {methods} methods"),
            );
            all_of([("the number of loads", saves_a_load()), ("the object's size", costs)])
        },
    },
    Claim {
        id: "table-driven-trade",
        statement: "An object that points to one table for its data and one for its methods keeps its own size as the data grows, and adds a load to a field read.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[
            Diagram(
                "c-table-driven",
                Mark("the object's two pointers", |cell| ["fields", "vptr"].contains(&&*cell.name)),
            ),
            Trace(Operation::Prefix),
        ],
        decide: |evidence| {
            let adds_a_load = || {
                let loads = |name| evidence.listing(name, Operation::Prefix).map(|read| read.callee_loads());
                let (ours, theirs) = (loads("c-table-driven")?, loads(C_EMBEDDED)?);
                holds_if(
                    ours == theirs + 1,
                    format!(
                        "c-table-driven takes {} to read a field, against {theirs} for {C_EMBEDDED}",
                        counted(ours, "load")
                    ),
                )
            };
            let (size, wide) = (
                object_bytes(evidence, "c-table-driven")?,
                evidence.fact("c-table-driven.bytes-with-more-fields")?,
            );
            let data = |fact| evidence.fact_of("c-table-driven", fact).ok();
            let grown = data("data-bytes").zip(data("data-bytes-with-more-fields"));
            let grown = grown.map(|(from, to)| format!(", which take its data from {from} bytes to {to}"));
            let sizes = format!(
                "The object takes {size} bytes, and {wide} with many more fields{}",
                grown.unwrap_or_default()
            );
            all_of([
                ("the object's size", holds_if(size == wide, sizes)),
                ("the number of loads", adds_a_load()),
            ])
        },
    },
    Claim {
        id: "footer-keeps-c-prefix",
        statement: "A vtable pointer after the base's fields leaves them at their C offsets.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram("c-footer", Mark::VPTR)],
        decide: |evidence| {
            let check = |field: &str| {
                let offset = |diagram| evidence.offset(diagram, "SimpleLogger", field);
                let (ours, plain) = (offset("c-footer")?, offset(C_FAT)?);
                Ok((ours == plain, (ours, plain)))
            };
            let fields = [("prefix", "the field prefix"), ("count", "the field count")];
            for_each_called(&fields, check, |(ours, plain)| {
                format!("the offset is {ours}, against {plain} in the plain struct")
            })
        },
    },
    Claim {
        id: "header-faster-than-footer",
        statement: "With the objects in L1, a vtable pointer at offset 0 dispatches faster than one behind the fields.",
        source: Source::Lippman,
        ground: Ground::Machine,
        needs: &[Case::Cached(Method::Log)],
        exhibits: &[Plot(Chart::Models)],
        decide: |evidence| time_ratio(evidence, Case::Cached(Method::Log), [C_EMBEDDED, "c-footer"], FASTER),
    },
    Claim {
        id: "class-id-trade",
        statement: "A 16-bit class id, which fits in a Logger's padding, makes the object smaller, and adds instructions to each call.",
        source: Source::Lippman,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[
            Diagram("c-class-id", Mark("the class id", |cell| cell.name == "class id")),
            Trace(Operation::Log),
        ],
        decide: |evidence| {
            let adds_work = || {
                let count = |name| evidence.listing(name, Operation::Log).map(|call| call.steps.len());
                let (ours, theirs) = (count("c-class-id")?, count(C_EMBEDDED)?);
                holds_if(
                    ours > theirs,
                    format!("A call executes {ours} instructions, against {theirs} for {C_EMBEDDED}"),
                )
            };
            let (ours, theirs) = (object_bytes(evidence, "c-class-id")?, object_bytes(evidence, C_EMBEDDED)?);
            let smaller = holds_if(
                ours < theirs,
                format!("The object takes {ours} bytes, against {theirs} for {C_EMBEDDED}"),
            );
            all_of([("the object's size", smaller), ("the number of instructions", adds_work())])
        },
    },
    Claim {
        id: "checked-cast-costs",
        statement: "A checked downcast in C++, Rust or C costs more than a predictable virtual call to a trivial method.",
        source: Source::Lippman,
        ground: Ground::Machine,
        needs: &[Case::Downcasts],
        exhibits: &[Plot(Chart::Casts)],
        decide: |evidence| {
            let rivals = &evidence.scenario(Case::Downcasts)?.scenario.rivals;
            let slower = |name| (name, time_ratio(evidence, Case::Downcasts, [name, "virtual-call"], SLOWER));
            let kinds = [
                ("dynamic-cast", "dynamic_cast in C++"),
                ("any", "Any in Rust"),
                ("c-chain", "a chain of classes in C"),
            ];
            let outcome = all_of(kinds.map(|(start, kind)| {
                let casts =
                    rivals.iter().map(|rival| rival.name.as_str()).filter(|name| name.starts_with(start));
                (kind, all_of(casts.map(slower)))
            }))?;
            Ok(outcome.note("A cast's name says whether it hits or misses, and how deep the object's class lies below the root"))
        },
    },
];

fn object_bytes(evidence: &Evidence, mechanism: &str) -> Result<i64, String> {
    evidence.fact_of(mechanism, "object-bytes")
}
