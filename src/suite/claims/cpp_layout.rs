//! Claims about how C++ lays out and builds its objects.
//!
//! They come from Lippman's *Inside the C++ Object Model*, which is older than the Itanium C++ ABI that gcc and clang
//! follow. The probes in `csrc/probes/` build small classes, and report their sizes, offsets and vtable slots as facts
//! and diagrams. All of that is exact, so no claim here has a threshold.
//!
//! Vtable slots are numbered from the one that the vtable pointer points at, which is slot 0. The ABI keeps other
//! things before that one, in slots with negative numbers.

use itertools::Itertools;
use vtable_stats::{Verdict, count_with_noun, join_with_and};

use super::Claim;
use super::exhibit::Exhibit::Diagram;
use super::exhibit::{Highlight, is_vtable_pointer};
use super::outcome::{Decision, Observation, Outcome, all_of, check_each_labelled, holds_if};
use super::source::{ClaimSource, DependsOn};
use crate::suite::data::TYPE_INFORMATION;
use crate::suite::judge::Evidence;

const FIELDS: Highlight = Highlight::new("the fields", |cell| !cell.is_padding());
const TOP_FIELD: Highlight = Highlight::new("the top class's field", |cell| cell.name.starts_with("Top::"));
/// A diagram gives one name to the ABI's virtual base offsets and its virtual call offsets. In this diagram, the sign
/// tells them apart, since only the call offset is negative.
const VIRTUAL_BASE_OFFSETS: Highlight =
    Highlight::new("the slots that say how far away the virtual base is", |cell| {
        cell.name.contains("virtual base") && !cell.value.starts_with('-')
    });

/// This module's claims, in the report's order.
pub const CLAIMS: &[Claim] = &[
    PLAIN_CLASS_IS_C_STRUCT,
    METHODS_TAKE_NO_SPACE,
    MEMBERS_GROUPED_BY_ACCESS,
    TAIL_PADDING_KEPT,
    VPTR_FIRST,
    PLAIN_BASE_FIRST,
    RTTI_IN_SLOT_ZERO,
    SLOT_FIXED,
    BASES_IN_ORDER,
    DIAMOND_SHARES_BASE,
    VIRTUAL_BASE_POINTER_IN_OBJECT,
    VPTR_SET_AFTER_MEMBERS,
    CONSTRUCTOR_SEES_OWN_CLASS,
    VIRTUAL_BLOCKS_BITWISE_COPY,
    VIRTUAL_BLOCKS_TRIVIAL_DESTRUCTOR,
];

const PLAIN_CLASS_IS_C_STRUCT: Claim = Claim {
    id: "plain-class-is-c-struct",
    statement: "A class with no virtual functions and one access level is laid out as the C struct, and C can copy it.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Diagram("cpp-plain", FIELDS)],
    decide: plain_class_is_c_struct,
};

/// Compares the offsets of the fields in a C++ class and in the matching C struct, and has C code copy the object.
fn plain_class_is_c_struct(evidence: &Evidence) -> Decision {
    let field_offsets = |block| -> Result<Vec<u64>, String> {
        let cells = &evidence.block("cpp-plain", block)?.cells;
        Ok(cells.iter().filter(|cell| !cell.is_padding()).map(|cell| cell.offset).collect())
    };
    let class_offsets = field_offsets("class Point")?;
    let struct_offsets = field_offsets("struct point")?;
    let copy_is_equal = evidence.observed("cpp.survives-c-copy")?;

    let outcome = holds_if(
        class_offsets == struct_offsets && copy_is_equal,
        format!(
            "The fields are at offsets {} in C++, and at {} in C",
            join_with_and(&class_offsets),
            join_with_and(&struct_offsets)
        ),
    )?;
    let relation = if copy_is_equal { "equals" } else { "differs from" };
    Ok(outcome.note(format!("A copy that C made {relation} the original")))
}

const METHODS_TAKE_NO_SPACE: Claim = Claim {
    id: "methods-take-no-space",
    statement: "Ordinary methods and static members add nothing to an object.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[],
    decide: methods_take_no_space,
};

/// Compares the sizes of two classes that have the same fields.
fn methods_take_no_space(evidence: &Evidence) -> Decision {
    let bytes_with = evidence.fact("cpp.bytes-with-methods")?;
    let bytes_without = evidence.fact("cpp.bytes-without-methods")?;
    holds_if(
        bytes_with == bytes_without,
        format!("An object takes {bytes_with} bytes with them, and {bytes_without} without"),
    )
}

const MEMBERS_GROUPED_BY_ACCESS: Claim = Claim {
    id: "members-grouped-by-access",
    statement: "The compiler gathers a class's private fields together, and its public ones.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Diagram(
        "cpp-access",
        Highlight::new("the private fields", |cell| cell.name.starts_with("private")),
    )],
    decide: members_grouped_by_access,
};

/// Reads a class that declares public and private fields alternately. If the compiler gathered them, they form two runs
/// in memory. The probe starts the name of each field with its access level.
fn members_grouped_by_access(evidence: &Evidence) -> Decision {
    let fields = &evidence.block("cpp-access", "Alternating")?.cells;
    let runs = fields.iter().map(|field| field.name.starts_with("public")).dedup().count();
    let order = join_with_and(fields.iter().map(|field| &field.name));
    holds_if(runs == 2, format!("In memory, the order of the fields is {order}"))
}

const TAIL_PADDING_KEPT: Claim = Claim {
    id: "tail-padding-kept",
    statement: "A derived class never uses the padding at the end of its base.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Diagram(
        "cpp-tail-padding",
        Highlight::new("the derived class's char", |cell| cell.name == "added char"),
    )],
    decide: tail_padding_kept,
};

/// Adds a `char` to a base that ends in padding. If the object doesn't grow, the `char` went into that padding.
///
/// Two bases are tried, since the ABI keeps the tail padding only of a POD, which a class with private fields isn't.
fn tail_padding_kept(evidence: &Evidence) -> Decision {
    let base_bytes = evidence.fact("cpp.padded-base-bytes")?;
    let bases = [("public", "a base with public fields"), ("private", "a base with private fields")];
    check_each_labelled(&bases, |access| {
        let derived_bytes = evidence.fact(&format!("cpp.from-{access}-base-bytes"))?;
        Ok(Observation {
            holds: derived_bytes > base_bytes,
            clause: format!(
                "an object takes {base_bytes} bytes, and {derived_bytes} once a derived class adds a char"
            ),
        })
    })
}

const VPTR_FIRST: Claim = Claim {
    id: "vptr-first",
    statement: "An object with virtual functions starts with a vtable pointer.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Diagram("cpp-single", Highlight::VPTR), Diagram("cpp-plain-base", Highlight::VPTR)],
    decide: vptr_first,
};

/// Finds the first vtable pointer under single inheritance, over a base with no virtual functions, and with two bases.
fn vptr_first(evidence: &Evidence) -> Decision {
    let starts_with_vptr = |diagram, class| {
        let offset = evidence.field_offset(diagram, class, "vptr")?;
        holds_if(offset == 0, format!("An object of the class {class} has its first vptr at offset {offset}"))
    };
    let classes = [("cpp-single", "Derived"), ("cpp-plain-base", "AddsVirtuals"), ("cpp-multiple", "Both")];
    all_of(classes.map(|(diagram, class)| (class, starts_with_vptr(diagram, class))))
}

const PLAIN_BASE_FIRST: Claim = Claim {
    id: "plain-base-first",
    statement: "A base with no virtual functions stays at offset 0 when the derived class adds some.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Diagram(
        "cpp-plain-base",
        Highlight::new("the base's field", |cell| cell.name.starts_with("Plain::")),
    )],
    decide: plain_base_first,
};

/// Reads the base's offset. The base and the new vtable pointer can't both come first.
fn plain_base_first(evidence: &Evidence) -> Decision {
    let offset = evidence.fact("cpp.plain-base-offset")?;
    holds_if(offset == 0, format!("The base is at offset {offset}"))
}

const RTTI_IN_SLOT_ZERO: Claim = Claim {
    id: "rtti-in-slot-zero",
    statement: "The slot that the vtable pointer points at holds the type information.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Diagram(
        "cpp-single",
        Highlight::new("the type information", |cell| cell.name.ends_with(TYPE_INFORMATION)),
    )],
    decide: rtti_in_slot_zero,
};

/// Reads which slot holds the address of the class's `std::type_info`.
fn rtti_in_slot_zero(evidence: &Evidence) -> Decision {
    let slot = evidence.fact("cpp.type-information-slot")?;
    holds_if(slot == 0, format!("The type information is in slot {slot}"))
}

const SLOT_FIXED: Claim = Claim {
    id: "slot-fixed",
    statement: "Under single inheritance, an override with the same return type is found at the same index as the function that it replaces.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Diagram(
        "cpp-single",
        Highlight::new("the function and its override", |cell| cell.value.ends_with("::second")),
    )],
    decide: slot_fixed,
};

/// Compares the slots of a function and of its override. The probe finds each by calling the slots in turn, and gives
/// -1 if none was the right one.
fn slot_fixed(evidence: &Evidence) -> Decision {
    let base_slot = evidence.fact("cpp.slot-of-replaced")?;
    let override_slot = evidence.fact("cpp.slot-of-override")?;
    let was_found = base_slot >= 0;
    holds_if(
        was_found && base_slot == override_slot,
        format!(
            "The function is in slot {base_slot} in the base, and its override in slot {override_slot} in the derived class"
        ),
    )
}

const BASES_IN_ORDER: Claim = Claim {
    id: "bases-in-order",
    statement: "Two bases that both have virtual functions lie in the order of declaration, and converting to the second moves the pointer.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Diagram("cpp-multiple", Highlight::new("the vptr that starts each base", is_vtable_pointer))],
    decide: bases_in_order,
};

/// Reads how far a conversion to each base moves the pointer.
fn bases_in_order(evidence: &Evidence) -> Decision {
    let first_offset = evidence.fact("cpp.first-base-offset")?;
    let second_offset = evidence.fact("cpp.second-base-offset")?;
    holds_if(
        first_offset < second_offset && second_offset != 0,
        format!(
            "Converting moves the pointer by {first_offset} bytes for the first base, and by {second_offset} for the second"
        ),
    )
}

const DIAMOND_SHARES_BASE: Claim = Claim {
    id: "diamond-shares-base",
    statement: "A diamond holds its top class twice, or once with virtual inheritance.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Diagram("cpp-diamond", TOP_FIELD), Diagram("cpp-virtual-base", TOP_FIELD)],
    decide: diamond_shares_base,
};

/// Counts the copies of the top class, which the probe does by reaching its field along both sides of each diamond.
fn diamond_shares_base(evidence: &Evidence) -> Decision {
    let plain_tops = evidence.fact("cpp.diamond-tops")?;
    let virtual_tops = evidence.fact("cpp.virtual-diamond-tops")?;
    let plain_bytes = evidence.block("cpp-diamond", "Diamond")?.bytes;
    let virtual_bytes = evidence.block("cpp-virtual-base", "SharingDiamond")?.bytes;
    holds_if(
        plain_tops == 2 && virtual_tops == 1,
        format!(
            "A diamond holds {} in {plain_bytes} bytes, and with virtual inheritance {virtual_tops} in {virtual_bytes}",
            count_with_noun(plain_tops, "top object")
        ),
    )
}

const VIRTUAL_BASE_POINTER_IN_OBJECT: Claim = Claim {
    id: "virtual-base-pointer-in-object",
    statement: "An object stores a pointer to its virtual base.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[Diagram("cpp-virtual-base", VIRTUAL_BASE_OFFSETS)],
    decide: virtual_base_pointer_in_object,
};

/// Counts the words of an object that hold its virtual base's address. If the probe found the base's offset in the
/// vtable, that is the correction.
fn virtual_base_pointer_in_object(evidence: &Evidence) -> Decision {
    let pointers = evidence.fact("cpp.pointers-to-virtual-base")?;
    let mut outcome = holds_if(
        pointers > 0,
        format!("The object holds {} to its virtual base", count_with_noun(pointers, "pointer")),
    )?;

    if let Ok(slot) = evidence.fact("cpp.virtual-base-offset-slot") {
        let sentence = format!("The base's offset is in slot {slot} of the vtable");
        outcome = outcome.note(&sentence).with_correction(&sentence);
    }
    Ok(outcome)
}

const VPTR_SET_AFTER_MEMBERS: Claim = Claim {
    id: "vptr-set-after-members",
    statement: "A constructor sets the vtable pointer after it has initialised the members.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[],
    decide: vptr_set_after_members,
};

/// Compares the vtable pointer that a member's initialiser sees with that of the finished object.
fn vptr_set_after_members(evidence: &Evidence) -> Decision {
    let is_already_set = evidence.observed("cpp.vptr-final-in-initialiser")?;
    let vtable_seen = if is_already_set {
        "the finished object's vtable, so the pointer is set first"
    } else {
        "another vtable"
    };
    holds_if(!is_already_set, format!("A member's initialiser sees {vtable_seen}"))
}

const CONSTRUCTOR_SEES_OWN_CLASS: Claim = Claim {
    id: "constructor-sees-own-class",
    statement: "A virtual call in a base's constructor or destructor never reaches the override.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[],
    decide: constructor_sees_own_class,
};

/// Makes one virtual call from a base's constructor and from its destructor.
///
/// The same call on the finished object is the control. Unless that reaches the override, the others show nothing.
fn constructor_sees_own_class(evidence: &Evidence) -> Decision {
    if !evidence.observed("cpp.finished-object-reaches-override")? {
        let sentence = "The call doesn't reach the override on a finished object either";
        return Ok(Outcome::new(Verdict::Inconclusive, sentence.into()));
    }

    let stages = [("constructor", "the constructor"), ("destructor", "the destructor")];
    let outcome = check_each_labelled(&stages, |stage| {
        let reaches_override = evidence.observed(&format!("cpp.{stage}-reaches-override"))?;
        let target = if reaches_override { "override" } else { "base's own function" };
        Ok(Observation { holds: !reaches_override, clause: format!("the call reaches the {target}") })
    })?;
    Ok(outcome.note("On a finished object, the same call reaches the override"))
}

const VIRTUAL_BLOCKS_BITWISE_COPY: Claim = Claim {
    id: "virtual-blocks-bitwise-copy",
    statement: "Virtual functions or virtual bases rule out a trivial copy.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[],
    decide: virtual_blocks_bitwise_copy,
};

/// Reads whether the compiler regards each class as trivial to copy.
fn virtual_blocks_bitwise_copy(evidence: &Evidence) -> Decision {
    is_never_trivial(evidence, "copy")
}

const VIRTUAL_BLOCKS_TRIVIAL_DESTRUCTOR: Claim = Claim {
    id: "virtual-blocks-trivial-destructor",
    statement: "Virtual functions or virtual bases rule out a trivial destructor.",
    source: ClaimSource::Lippman,
    depends_on: DependsOn::Abi,
    is_about_cpp: true,
    scenarios: &[],
    exhibits: &[],
    decide: virtual_blocks_trivial_destructor,
};

/// Reads whether the compiler regards each class as trivial to destroy.
fn virtual_blocks_trivial_destructor(evidence: &Evidence) -> Decision {
    is_never_trivial(evidence, "destructor")
}

/// Decides whether a virtual function, and likewise a virtual base, is enough to keep an operation from being trivial.
///
/// `operation` is both the end of the fact's name and the word for the reader.
fn is_never_trivial(evidence: &Evidence, operation: &str) -> Decision {
    let classes = [
        ("virtual-function", "a class with a virtual function"),
        ("virtual-base", "a class with a virtual base"),
    ];
    check_each_labelled(&classes, |feature| {
        let is_trivial = evidence.observed(&format!("cpp.{feature}.trivial-{operation}"))?;
        let verb = if is_trivial { "is" } else { "isn't" };
        Ok(Observation { holds: !is_trivial, clause: format!("the {operation} {verb} trivial") })
    })
}
