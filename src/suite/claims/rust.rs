//! Claims about Rust's trait objects: the width of their pointers, the contents of their vtables, and what they cost.
//!
//! The probes in `rsrc/probes/` report sizes and addresses from live objects, and some of their operations are traced.
//! All of that is exact. Rust promises little about vtables, so most verdicts are only for the rustc that built the
//! suite.

use itertools::Itertools;
use vtable_stats::{count_with_noun, format_bytes};
use vtable_timing::data::{C_FAT, Operation, RUST_DYN};

use super::Claim;
use super::execution::observe_free_conversion;
use super::exhibit::Exhibit::{Diagram, Plot, Trace};
use super::exhibit::{Chart, Highlight};
use super::outcome::{Decision, Observation, check_each, check_each_labelled, holds_if};
use super::source::{ClaimSource, DependsOn, github_thread};
use crate::suite::data::ScenarioName;
use crate::suite::judge::Evidence;

const FAT_POINTER: Highlight =
    Highlight::new("the two words of a handle", |cell| matches!(cell.name.as_str(), "object" | "vtable"));

/// This module's claims, in the report's order.
pub const CLAIMS: &[Claim] = &[
    RUST_POINTER_WIDTHS,
    RUST_VTABLE_LAYOUT,
    RUST_DROP_SLOT_FILLED,
    RUST_VTABLE_PER_TYPE,
    RUST_VTABLE_PER_TRAIT,
    RUST_IMPL_TRAIT_STATIC,
    RUST_UPCAST_FREE,
    RUST_SIZE_IS_STD,
];

const RUST_POINTER_WIDTHS: Claim = Claim {
    id: "rust-pointer-widths",
    statement: "&, &mut, *const, *mut, Box, Rc and Arc take one word for a struct, and two for a dyn.",
    source: ClaimSource::RustReference,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Diagram("rust-dyn", FAT_POINTER)],
    decide: rust_pointer_widths,
};

/// Compares the size of each kind of pointer, to a struct and to a `dyn`, with that of a word.
fn rust_pointer_widths(evidence: &Evidence) -> Decision {
    check_each(&["&", "&mut", "*const", "*mut", "Box", "Rc", "Arc"], |pointer| {
        let thin_bytes = evidence.fact(&format!("rust.{pointer}.thin"))?;
        let fat_bytes = evidence.fact(&format!("rust.{pointer}.fat"))?;
        let word_bytes = evidence.word_bytes()?;
        Ok(Observation {
            holds: thin_bytes == word_bytes && fat_bytes == 2 * word_bytes,
            clause: format!(
                "a pointer to a struct takes {}, and one to a dyn {}",
                evidence.size_in_words(thin_bytes),
                evidence.size_in_words(fat_bytes)
            ),
        })
    })
}

const RUST_VTABLE_LAYOUT: Claim = Claim {
    id: "rust-vtable-layout",
    statement: "With this rustc, which promises no layout, the vtable of a trait with no supertraits holds the drop function, the size and the alignment, and then the methods.",
    source: ClaimSource::DynMetadata,
    depends_on: DependsOn::Compiler,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Diagram(
        "rust-two-traits",
        Highlight::new("what comes before the methods", |cell| {
            matches!(cell.name.as_str(), "drop" | "size" | "alignment")
        }),
    )],
    decide: rust_vtable_layout,
};

/// Reads the vtable of `Shape`, a trait whose one method is `area`. The probe has named each word of it by matching the
/// word's value with a known size or address.
fn rust_vtable_layout(evidence: &Evidence) -> Decision {
    let vtable = evidence.block("rust-two-traits", "vtable for Shape")?;
    let slots = vtable.cells.iter().map(|cell| cell.name.as_str()).collect_vec();
    holds_if(
        slots == ["drop", "size", "alignment", "area"],
        format!("Matched to known values, a vtable's words are these: {}", slots.join(", ")),
    )
}

const RUST_DROP_SLOT_FILLED: Claim = Claim {
    id: "rust-drop-slot-filled",
    statement: "The drop slot of a Rust vtable always points to a function.",
    source: ClaimSource::DynMetadata,
    depends_on: DependsOn::Compiler,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Diagram("rust-dyn", Highlight::new("the drop slot", |cell| cell.name == "drop"))],
    decide: rust_drop_slot_filled,
};

/// Reads the drop slot for a type that has nothing to drop, which is where rustc could leave it null.
fn rust_drop_slot_filled(evidence: &Evidence) -> Decision {
    let vtable = evidence.block(RUST_DYN, "vtable")?;
    let drop_slot = vtable.cells.first().ok_or("the vtable is empty")?;
    holds_if(
        drop_slot.value != "null",
        format!("For a type with nothing to drop, the first slot is {}", drop_slot.value),
    )
}

const RUST_VTABLE_PER_TYPE: Claim = Claim {
    id: "rust-vtable-per-type",
    statement: "Within one codegen unit of one crate, two types with different methods have two vtables for one trait, and two objects of a type share one. Rust promises neither.",
    source: ClaimSource::Discussed(&[github_thread!("rust-lang/rust", "issues", 83109)]),
    depends_on: DependsOn::Compiler,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[],
    decide: rust_vtable_per_type,
};

/// Compares the vtable pointers of two objects of one type, and of two objects of different types.
fn rust_vtable_per_type(evidence: &Evidence) -> Decision {
    let objects_share_vtable = evidence.observed("rust.two-objects-share-vtable")?;
    let types_share_vtable = evidence.observed("rust.two-types-share-vtable")?;
    holds_if(
        objects_share_vtable && !types_share_vtable,
        format!(
            "Two objects have {} vtable, and two types {} one",
            same_or_different(objects_share_vtable),
            same_or_different(types_share_vtable)
        ),
    )
}

const RUST_VTABLE_PER_TRAIT: Claim = Claim {
    id: "rust-vtable-per-trait",
    statement: "One object seen through two unrelated traits keeps its data pointer, and changes its vtable.",
    source: ClaimSource::RustReference,
    depends_on: DependsOn::Compiler,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Diagram("rust-two-traits", FAT_POINTER)],
    decide: rust_vtable_per_trait,
};

/// Compares two fat pointers to one object, word by word.
fn rust_vtable_per_trait(evidence: &Evidence) -> Decision {
    let share_data = evidence.observed("rust.two-traits-share-data")?;
    let share_vtable = evidence.observed("rust.two-traits-share-vtable")?;
    holds_if(
        share_data && !share_vtable,
        format!(
            "The two handles have {} data pointer, and {} vtable",
            same_or_different(share_data),
            same_or_different(share_vtable)
        ),
    )
}

fn same_or_different(is_same: bool) -> &'static str {
    if is_same { "the same" } else { "a different" }
}

const RUST_IMPL_TRAIT_STATIC: Claim = Claim {
    id: "rust-impl-trait-static",
    statement: "Returning impl Trait needs no indirect call and no allocation. Returning a Box<dyn Trait> that isn't empty, from a function that the caller can't see into, needs both.",
    source: ClaimSource::Lore,
    depends_on: DependsOn::Abi,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Trace(Operation::Returned)],
    decide: rust_impl_trait_static,
};

/// Traces a caller that gets a value from a function and calls its method, and counts the bytes that this allocates.
fn rust_impl_trait_static(evidence: &Evidence) -> Decision {
    const IMPL_TRAIT: &str = "impl-trait";
    const BOX_DYN: &str = "box-dyn";
    check_each_labelled(&[(IMPL_TRAIT, "impl Trait"), (BOX_DYN, "Box<dyn Trait>")], |probe| {
        // Only the caller's own indirect calls count, which are those at depth 0. The allocator may make others.
        let steps = &evidence.listing(probe, Operation::Returned)?.steps;
        let indirect_calls = steps.iter().filter(|step| step.depth == 0 && step.indirect).count();
        let allocated_bytes = evidence.fact_of(probe, "allocated-bytes")?;

        let calls_indirectly = indirect_calls > 0;
        let allocates = allocated_bytes > 0;
        Ok(Observation {
            holds: if probe == BOX_DYN {
                calls_indirectly && allocates
            } else {
                !calls_indirectly && !allocates
            },
            clause: format!(
                "the caller makes {}, and {allocated_bytes} bytes are allocated",
                count_with_noun(indirect_calls, "indirect call")
            ),
        })
    })
}

const RUST_UPCAST_FREE: Claim = Claim {
    id: "rust-upcast-free",
    statement: "Converting a trait object to any of its supertraits is free.",
    source: ClaimSource::Lore,
    depends_on: DependsOn::Compiler,
    is_about_cpp: false,
    scenarios: &[ScenarioName::Upcasts],
    exhibits: &[
        Trace(Operation::Supertrait),
        Diagram(
            "rust-supertraits",
            Highlight::new("the slot that leads to the second supertrait's vtable", |cell| {
                cell.name.ends_with("'s vtable")
            }),
        ),
        Plot(Chart::Casts),
    ],
    decide: rust_upcast_free,
};

/// Traces a conversion to each of two supertraits. The first can use the start of the subtrait's own vtable, but the
/// second may need to load the address of another.
fn rust_upcast_free(evidence: &Evidence) -> Decision {
    let supertraits = [("first", "the first supertrait"), ("second", "the second supertrait")];
    check_each_labelled(&supertraits, |probe| observe_free_conversion(evidence, probe, Operation::Supertrait))
}

const RUST_SIZE_IS_STD: Claim = Claim {
    id: "rust-size-is-std",
    statement: "With both stripped, over half of what the Rust demo weighs beyond the C one is its statically linked library.",
    source: ClaimSource::Lore,
    depends_on: DependsOn::Compiler,
    is_about_cpp: false,
    scenarios: &[],
    exhibits: &[Plot(Chart::Programs)],
    decide: rust_size_is_std,
};

/// Takes the standard library's part of the Rust demo to be what the demo loses by linking that library dynamically.
fn rust_size_is_std(evidence: &Evidence) -> Decision {
    let c_bytes = evidence.demo_program(C_FAT)?.stripped_bytes;
    let rust_bytes = evidence.demo_program(RUST_DYN)?.stripped_bytes;
    let bytes_with_shared_std = evidence.demo_program("rust-dyn-shared-std")?.stripped_bytes;

    let library_bytes = rust_bytes.saturating_sub(bytes_with_shared_std);
    holds_if(
        rust_bytes > c_bytes && library_bytes > (rust_bytes - c_bytes) / 2,
        format!(
            "Stripped, the demo takes {} in C, {} in Rust, and {} in Rust with a shared standard library",
            format_bytes(c_bytes),
            format_bytes(rust_bytes),
            format_bytes(bytes_with_shared_std)
        ),
    )
}
