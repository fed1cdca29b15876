//! Claims about the object models that C++ and Rust didn't choose, and about checked downcasts.
//!
//! Each model is a mechanism of the Logger, written in C in `csrc/models/`. Most are compared with `c-embedded`, which
//! has C++'s model and the same compiler. A claim whose id ends in `-trade` says that a model gains one thing and loses
//! another, and holds only if both parts do.

use vtable_stats::{FASTER_RATIOS, SLOWER_RATIOS, count_with_noun};
use vtable_timing::data::{C_EMBEDDED, C_FAT, Method, Operation};

use super::Claim;
use super::exhibit::Exhibit::{Diagram, Plot, Trace};
use super::exhibit::{Chart, Highlight};
use super::outcome::{Decision, Observation, all_of, check_each_labelled, holds_if};
use super::source::{ClaimSource, DependsOn};
use super::timed::time_ratio;
use crate::suite::data::ScenarioName;
use crate::suite::judge::Evidence;

/// The mechanism whose objects hold a function pointer for each method, and have no vtable.
const C_INLINE: &str = "c-inline";
/// The mechanism whose objects are two pointers: to a table of their data, and to a table of their methods.
const C_TABLE_DRIVEN: &str = "c-table-driven";
/// The mechanism whose vtable pointer comes after the base's fields.
const C_FOOTER: &str = "c-footer";
/// The mechanism whose objects hold a 16-bit class id, in place of a vtable pointer.
const C_CLASS_ID: &str = "c-class-id";

/// This module's claims, in the report's order.
pub const CLAIMS: &[Claim] = &[
    INLINE_SLOTS_TRADE,
    TABLE_DRIVEN_TRADE,
    FOOTER_KEEPS_C_PREFIX,
    HEADER_FASTER_THAN_FOOTER,
    CLASS_ID_TRADE,
    CHECKED_CAST_COSTS,
];

const INLINE_SLOTS_TRADE: Claim = Claim {
    id: "inline-slots-trade",
    statement: "Function pointers inside the object save a load, and cost a word for each method.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[
        Diagram(
            "c-inline",
            Highlight::new("the function pointers", |cell| {
                matches!(cell.name.as_str(), "name" | "log" | "info" | "error")
            }),
        ),
        Trace(Operation::Log),
    ],
    decide: inline_slots_trade,
};

/// Compares the object's size with that of a plain struct of its fields, and its loads with those of `c-embedded`.
fn inline_slots_trade(evidence: &Evidence) -> Decision {
    let added_bytes = evidence.object_bytes(C_INLINE)? - evidence.fact_of(C_FAT, "bare-bytes")?;
    let methods = evidence.fact_of(C_INLINE, "methods")?;
    let costs_a_word_each = holds_if(
        added_bytes == methods * evidence.word_bytes()?,
        format!("Its object grows by {added_bytes} bytes for {methods} methods"),
    );
    all_of([
        ("the number of loads", inline_slots_save_a_load(evidence)),
        ("the object's size", costs_a_word_each),
    ])
}

fn inline_slots_save_a_load(evidence: &Evidence) -> Decision {
    let loads = evidence.listing(C_INLINE, Operation::Log)?.dispatch_loads();
    let embedded_loads = evidence.listing(C_EMBEDDED, Operation::Log)?.dispatch_loads();
    holds_if(
        loads + 1 == embedded_loads,
        format!(
            "{C_INLINE} takes {} to dispatch, against {embedded_loads} for {C_EMBEDDED}",
            count_with_noun(loads, "load")
        ),
    )
}

const TABLE_DRIVEN_TRADE: Claim = Claim {
    id: "table-driven-trade",
    statement: "An object that points to one table for its data and one for its methods keeps its own size as the data grows, and adds a load to a field read.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[
        Diagram(
            "c-table-driven",
            Highlight::new("the object's two pointers", |cell| {
                matches!(cell.name.as_str(), "fields" | "vptr")
            }),
        ),
        Trace(Operation::Prefix),
    ],
    decide: table_driven_trade,
};

/// Compares the object's size before and after its data gains fields, and its loads with those of `c-embedded`.
fn table_driven_trade(evidence: &Evidence) -> Decision {
    let object_bytes = evidence.object_bytes(C_TABLE_DRIVEN)?;
    let bytes_with_more_fields = evidence.fact_of(C_TABLE_DRIVEN, "bytes-with-more-fields")?;

    let mut sentence =
        format!("The object takes {object_bytes} bytes, and {bytes_with_more_fields} with many more fields");
    if let Ok(data_before) = evidence.fact_of(C_TABLE_DRIVEN, "data-bytes")
        && let Ok(data_after) = evidence.fact_of(C_TABLE_DRIVEN, "data-bytes-with-more-fields")
    {
        sentence += &format!(", which take its data from {data_before} bytes to {data_after}");
    }

    let keeps_its_size = holds_if(object_bytes == bytes_with_more_fields, sentence);
    all_of([("the object's size", keeps_its_size), ("the number of loads", data_table_adds_a_load(evidence))])
}

fn data_table_adds_a_load(evidence: &Evidence) -> Decision {
    let loads = evidence.listing(C_TABLE_DRIVEN, Operation::Prefix)?.callee_loads();
    let embedded_loads = evidence.listing(C_EMBEDDED, Operation::Prefix)?.callee_loads();
    holds_if(
        loads == embedded_loads + 1,
        format!(
            "{C_TABLE_DRIVEN} takes {} to read a field, against {embedded_loads} for {C_EMBEDDED}",
            count_with_noun(loads, "load")
        ),
    )
}

const FOOTER_KEEPS_C_PREFIX: Claim = Claim {
    id: "footer-keeps-c-prefix",
    statement: "A vtable pointer after the base's fields leaves them at their C offsets.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Diagram("c-footer", Highlight::VPTR)],
    decide: footer_keeps_c_prefix,
};

/// Compares each field's offset with its offset in `c-fat`, whose object is a plain C struct.
fn footer_keeps_c_prefix(evidence: &Evidence) -> Decision {
    let fields = [("prefix", "the field prefix"), ("count", "the field count")];
    check_each_labelled(&fields, |field| {
        let offset = evidence.field_offset(C_FOOTER, "SimpleLogger", field)?;
        let plain_offset = evidence.field_offset(C_FAT, "SimpleLogger", field)?;
        Ok(Observation {
            holds: offset == plain_offset,
            clause: format!("the offset is {offset}, against {plain_offset} in the plain struct"),
        })
    })
}

const HEADER_FASTER_THAN_FOOTER: Claim = Claim {
    id: "header-faster-than-footer",
    statement: "With the objects in L1, a vtable pointer at offset 0 dispatches faster than one behind the fields.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Machine,
    is_about_cpp: false,
    scenarios: &[ScenarioName::Cached(Method::Log)],
    exhibits: &[Plot(Chart::Models)],
    decide: header_faster_than_footer,
};

/// Times `c-embedded`, whose vtable pointer is at offset 0, against `c-footer`.
fn header_faster_than_footer(evidence: &Evidence) -> Decision {
    time_ratio(evidence, ScenarioName::Cached(Method::Log), [C_EMBEDDED, C_FOOTER], FASTER_RATIOS)
}

const CLASS_ID_TRADE: Claim = Claim {
    id: "class-id-trade",
    statement: "A 16-bit class id, which fits in a Logger's padding, makes the object smaller, and adds instructions to each call.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Compiler,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[
        Diagram("c-class-id", Highlight::new("the class id", |cell| cell.name == "class id")),
        Trace(Operation::Log),
    ],
    decide: class_id_trade,
};

/// Compares the object's size, and the instructions in a call, with those of `c-embedded`.
fn class_id_trade(evidence: &Evidence) -> Decision {
    let object_bytes = evidence.object_bytes(C_CLASS_ID)?;
    let embedded_bytes = evidence.object_bytes(C_EMBEDDED)?;
    let is_smaller = holds_if(
        object_bytes < embedded_bytes,
        format!("The object takes {object_bytes} bytes, against {embedded_bytes} for {C_EMBEDDED}"),
    );
    all_of([
        ("the object's size", is_smaller),
        ("the number of instructions", class_id_adds_instructions(evidence)),
    ])
}

fn class_id_adds_instructions(evidence: &Evidence) -> Decision {
    let instructions = evidence.listing(C_CLASS_ID, Operation::Log)?.steps.len();
    let embedded_instructions = evidence.listing(C_EMBEDDED, Operation::Log)?.steps.len();
    holds_if(
        instructions > embedded_instructions,
        format!(
            "A call executes {instructions} instructions, against {embedded_instructions} for {C_EMBEDDED}"
        ),
    )
}

const CHECKED_CAST_COSTS: Claim = Claim {
    id: "checked-cast-costs",
    statement: "A checked downcast in C++, Rust or C costs more than a predictable virtual call to a trivial method.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Machine,
    is_about_cpp: true,
    scenarios: &[ScenarioName::Downcasts],
    exhibits: &[Plot(Chart::Casts)],
    decide: checked_cast_costs,
};

/// Times every cast against a virtual call. Each language has several casts, whose names start alike, and the claim is
/// true of a language only if all of them are slower.
fn checked_cast_costs(evidence: &Evidence) -> Decision {
    let rivals = &evidence.scenario(ScenarioName::Downcasts)?.scenario.rivals;
    let kinds_of_cast = [
        ("dynamic-cast", "dynamic_cast in C++"),
        ("any", "Any in Rust"),
        ("c-chain", "a chain of classes in C"),
    ];

    let mut parts = Vec::new();
    for (name_prefix, label) in kinds_of_cast {
        let casts =
            rivals.iter().map(|rival| rival.name.as_str()).filter(|name| name.starts_with(name_prefix));
        let decisions = casts.map(|cast| {
            (cast, time_ratio(evidence, ScenarioName::Downcasts, [cast, "virtual-call"], SLOWER_RATIOS))
        });
        parts.push((label, all_of(decisions)));
    }

    let key =
        "A cast's name says whether it hits or misses, and how deep the object's class lies below the root";
    Ok(all_of(parts)?.note(key))
}
