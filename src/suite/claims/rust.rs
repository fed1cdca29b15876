//! Claims about Rust's trait objects.

use itertools::Itertools;

use super::Claim;
use super::execution::computes_nothing;
use super::exhibit::Exhibit::{Diagram, Plot, Trace};
use super::exhibit::{Chart, Mark};
use super::outcome::*;
use super::source::{Ground, Source, thread};
use crate::suite::data::Case;
use vtable_stats::{bytes, counted};
use vtable_timing::data::{C_FAT, Operation, RUST_DYN};

const HANDLE: Mark = Mark("the two words of a handle", |cell| ["object", "vtable"].contains(&&*cell.name));

pub const CLAIMS: &[Claim] = &[
    Claim {
        id: "rust-pointer-widths",
        statement: "&, &mut, *const, *mut, Box, Rc and Arc take one word for a struct, and two for a dyn.",
        source: Source::RustReference,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram("rust-dyn", HANDLE)],
        decide: |evidence| {
            let check = |pointer: &str| {
                let width = |kind| evidence.fact(&format!("rust.{pointer}.{kind}"));
                let (thin, fat, word) = (width("thin")?, width("fat")?, evidence.word_bytes()?);
                Ok((thin == word && fat == 2 * word, [thin, fat]))
            };
            for_each(&["&", "&mut", "*const", "*mut", "Box", "Rc", "Arc"], check, |widths| {
                let [thin, fat] = widths.map(|width| evidence.words(width));
                format!("a pointer to a struct takes {thin}, and one to a dyn {fat}")
            })
        },
    },
    Claim {
        id: "rust-vtable-layout",
        statement: "With this rustc, which promises no layout, the vtable of a trait with no supertraits holds the drop function, the size and the alignment, and then the methods.",
        source: Source::DynMetadata,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Diagram(
            "rust-two-traits",
            Mark("what comes before the methods", |cell| {
                ["drop", "size", "alignment"].contains(&&*cell.name)
            }),
        )],
        decide: |evidence| {
            let vtable = evidence.block("rust-two-traits", "vtable for Shape")?;
            let words = vtable.cells.iter().map(|cell| &cell.name).join(", ");
            holds_if(
                words == "drop, size, alignment, area",
                format!("Matched to known values, a vtable's words are these: {words}"),
            )
        },
    },
    Claim {
        id: "rust-drop-slot-filled",
        statement: "The drop slot of a Rust vtable always points to a function.",
        source: Source::DynMetadata,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Diagram("rust-dyn", Mark("the drop slot", |cell| cell.name == "drop"))],
        decide: |evidence| {
            let first = evidence.block(RUST_DYN, "vtable")?.cells.first().ok_or("the vtable is empty")?;
            holds_if(
                first.value != "null",
                format!("For a type with nothing to drop, the first slot is {}", first.value),
            )
        },
    },
    Claim {
        id: "rust-vtable-per-type",
        statement: "Within one codegen unit of one crate, two types with different methods have two vtables for one trait, and two objects of a type share one. Rust promises neither.",
        source: Source::Discussed(&[thread!("rust-lang/rust", "issues", 83109)]),
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[],
        decide: |evidence| {
            let objects = evidence.observed("rust.two-objects-share-vtable")?;
            let types = evidence.observed("rust.two-types-share-vtable")?;
            let seen =
                format!("Two objects have {} vtable, and two types {} one", same(objects), same(types));
            holds_if(objects && !types, seen)
        },
    },
    Claim {
        id: "rust-vtable-per-trait",
        statement: "One object seen through two unrelated traits keeps its data pointer, and changes its vtable.",
        source: Source::RustReference,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Diagram("rust-two-traits", HANDLE)],
        decide: |evidence| {
            let data = evidence.observed("rust.two-traits-share-data")?;
            let vtable = evidence.observed("rust.two-traits-share-vtable")?;
            holds_if(
                data && !vtable,
                format!("The two handles have {} data pointer, and {} vtable", same(data), same(vtable)),
            )
        },
    },
    Claim {
        id: "rust-impl-trait-static",
        statement: "Returning impl Trait needs no indirect call and no allocation. Returning a Box<dyn Trait> that isn't empty, from a function that the caller can't see into, needs both.",
        source: Source::Lore,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Trace(Operation::Returned)],
        decide: |evidence| {
            let check = |name: &str| {
                // Only the caller's own calls count: the allocator may make others.
                let steps = evidence.listing(name, Operation::Returned)?.steps.iter();
                let indirect = steps.filter(|step| step.depth == 0 && step.indirect).count();
                let allocated = evidence.fact_of(name, "allocated-bytes")?;
                Ok(([indirect > 0, allocated > 0] == [name == "box-dyn"; 2], (indirect, allocated)))
            };
            for_each_called(
                &[("impl-trait", "impl Trait"), ("box-dyn", "Box<dyn Trait>")],
                check,
                |(calls, bytes)| {
                    format!(
                        "the caller makes {}, and {bytes} bytes are allocated",
                        counted(calls, "indirect call")
                    )
                },
            )
        },
    },
    Claim {
        id: "rust-upcast-free",
        statement: "Converting a trait object to any of its supertraits is free.",
        source: Source::Lore,
        ground: Ground::Compiler,
        needs: &[Case::Upcasts],
        exhibits: &[
            Trace(Operation::Supertrait),
            Diagram(
                "rust-supertraits",
                Mark("the slot that leads to the second supertrait's vtable", |cell| {
                    cell.name.ends_with("'s vtable")
                }),
            ),
            Plot(Chart::Casts),
        ],
        decide: |evidence| {
            let supertraits = [("first", "the first supertrait"), ("second", "the second supertrait")];
            computes_nothing(evidence, &supertraits, Operation::Supertrait)
        },
    },
    Claim {
        id: "rust-size-is-std",
        statement: "With both stripped, over half of what the Rust demo weighs beyond the C one is its statically linked library.",
        source: Source::Lore,
        ground: Ground::Compiler,
        needs: &[],
        exhibits: &[Plot(Chart::Programs)],
        decide: |evidence| {
            let size = |name| evidence.program(name).map(|program| program.stripped_bytes);
            let (c, rust, shared) = (size(C_FAT)?, size(RUST_DYN)?, size("rust-dyn-shared-std")?);
            holds_if(
                rust > c && rust.saturating_sub(shared) > (rust - c) / 2,
                format!(
                    "Stripped, the demo takes {} in C, {} in Rust, and {} in Rust with a shared standard library",
                    bytes(c),
                    bytes(rust),
                    bytes(shared)
                ),
            )
        },
    },
];

fn same(is_same: bool) -> &'static str {
    if is_same { "the same" } else { "a different" }
}
