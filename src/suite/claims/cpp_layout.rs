//! Claims about how C++ lays out and builds its objects.

use itertools::Itertools;

use super::Claim;
use super::exhibit::Exhibit::Diagram;
use super::exhibit::Mark;
use super::outcome::*;
use super::source::{Ground, Source};
use crate::suite::data::TYPE_INFORMATION;
use crate::suite::judge::Evidence;
use vtable_stats::{Verdict, counted, listed};

const FIELDS: Mark = Mark("the fields", |cell| !cell.is_padding());
const TOP: Mark = Mark("the top class's field", |cell| cell.name.starts_with("Top::"));
const BASE_OFFSETS: Mark = Mark("the slots that say how far away the virtual base is", |cell| {
    cell.name.contains("virtual base") && !cell.value.starts_with('-')
});

pub const CLAIMS: &[Claim] = &[
    Claim {
        id: "plain-class-is-c-struct",
        statement: "A class with no virtual functions and one access level is laid out as the C struct, and C can copy it.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram("cpp-plain", FIELDS)],
        decide: |evidence| {
            let offsets = |block| {
                let cells = evidence.block("cpp-plain", block)?.cells.iter();
                Ok::<_, String>(listed(cells.filter(|cell| !cell.is_padding()).map(|cell| cell.offset)))
            };
            let (class, plain) = (offsets("class Point")?, offsets("struct point")?);
            let copied = evidence.observed("cpp.survives-c-copy")?;
            let copy = if copied { "equals" } else { "differs from" };
            let outcome = holds_if(
                class == plain && copied,
                format!("The fields are at offsets {class} in C++, and at {plain} in C"),
            )?;
            Ok(outcome.note(format!("A copy that C made {copy} the original")))
        },
    },
    Claim {
        id: "methods-take-no-space",
        statement: "Ordinary methods and static members add nothing to an object.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[],
        decide: |evidence| {
            let (with, without) =
                (evidence.fact("cpp.bytes-with-methods")?, evidence.fact("cpp.bytes-without-methods")?);
            holds_if(
                with == without,
                format!("An object takes {with} bytes with them, and {without} without"),
            )
        },
    },
    Claim {
        id: "members-grouped-by-access",
        statement: "The compiler gathers a class's private fields together, and its public ones.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram(
            "cpp-access",
            Mark("the private fields", |cell| cell.name.starts_with("private")),
        )],
        decide: |evidence| {
            let names = evidence.block("cpp-access", "Alternating")?.cells.iter().map(|cell| &cell.name);
            let groups = names.clone().map(|name| name.starts_with("public")).dedup().count();
            holds_if(groups == 2, format!("In memory, the order of the fields is {}", listed(names)))
        },
    },
    Claim {
        id: "tail-padding-kept",
        statement: "A derived class never uses the padding at the end of its base.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram(
            "cpp-tail-padding",
            Mark("the derived class's char", |cell| cell.name == "added char"),
        )],
        decide: |evidence| {
            let base = evidence.fact("cpp.padded-base-bytes")?;
            for_each_called(
                &[("public", "a base with public fields"), ("private", "a base with private fields")],
                |access| {
                    evidence
                        .fact(&format!("cpp.from-{access}-base-bytes"))
                        .map(|derived| (derived > base, derived))
                },
                |derived| {
                    format!("an object takes {base} bytes, and {derived} once a derived class adds a char")
                },
            )
        },
    },
    Claim {
        id: "vptr-first",
        statement: "An object with virtual functions starts with a vtable pointer.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram("cpp-single", Mark::VPTR), Diagram("cpp-plain-base", Mark::VPTR)],
        decide: |evidence| {
            let objects =
                [("cpp-single", "Derived"), ("cpp-plain-base", "AddsVirtuals"), ("cpp-multiple", "Both")];
            let first = |diagram, class| {
                let offset = evidence.offset(diagram, class, "vptr")?;
                holds_if(
                    offset == 0,
                    format!("An object of the class {class} has its first vptr at offset {offset}"),
                )
            };
            all_of(objects.map(|(diagram, class)| (class, first(diagram, class))))
        },
    },
    Claim {
        id: "plain-base-first",
        statement: "A base with no virtual functions stays at offset 0 when the derived class adds some.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram(
            "cpp-plain-base",
            Mark("the base's field", |cell| cell.name.starts_with("Plain::")),
        )],
        decide: |evidence| {
            let offset = evidence.fact("cpp.plain-base-offset")?;
            holds_if(offset == 0, format!("The base is at offset {offset}"))
        },
    },
    Claim {
        id: "rtti-in-slot-zero",
        statement: "The slot that the vtable pointer points at holds the type information.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram(
            "cpp-single",
            Mark("the type information", |cell| cell.name.ends_with(TYPE_INFORMATION)),
        )],
        decide: |evidence| {
            let slot = evidence.fact("cpp.type-information-slot")?;
            holds_if(slot == 0, format!("The type information is in slot {slot}"))
        },
    },
    Claim {
        id: "slot-fixed",
        statement: "Under single inheritance, an override with the same return type is found at the same index as the function that it replaces.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram(
            "cpp-single",
            Mark("the function and its override", |cell| cell.value.ends_with("::second")),
        )],
        decide: |evidence| {
            let (old, new) = (evidence.fact("cpp.slot-of-replaced")?, evidence.fact("cpp.slot-of-override")?);
            holds_if(
                old == new && old >= 0,
                format!(
                    "The function is in slot {old} in the base, and its override in slot {new} in the derived class"
                ),
            )
        },
    },
    Claim {
        id: "bases-in-order",
        statement: "Two bases that both have virtual functions lie in the order of declaration, and converting to the second moves the pointer.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram("cpp-multiple", Mark("the vptr that starts each base", Mark::VPTR.1))],
        decide: |evidence| {
            let (first, second) =
                (evidence.fact("cpp.first-base-offset")?, evidence.fact("cpp.second-base-offset")?);
            holds_if(
                first < second && second != 0,
                format!(
                    "Converting moves the pointer by {first} bytes for the first base, and by {second} for the second"
                ),
            )
        },
    },
    Claim {
        id: "diamond-shares-base",
        statement: "A diamond holds its top class twice, or once with virtual inheritance.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram("cpp-diamond", TOP), Diagram("cpp-virtual-base", TOP)],
        decide: |evidence| {
            let (plain, shared) =
                (evidence.fact("cpp.diamond-tops")?, evidence.fact("cpp.virtual-diamond-tops")?);
            let sizes = (
                evidence.block("cpp-diamond", "Diamond")?.bytes,
                evidence.block("cpp-virtual-base", "SharingDiamond")?.bytes,
            );
            holds_if(
                (plain, shared) == (2, 1),
                format!(
                    "A diamond holds {} in {} bytes, and with virtual inheritance {shared} in {}",
                    counted(plain, "top object"),
                    sizes.0,
                    sizes.1
                ),
            )
        },
    },
    Claim {
        id: "virtual-base-pointer-in-object",
        statement: "An object stores a pointer to its virtual base.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[Diagram("cpp-virtual-base", BASE_OFFSETS)],
        decide: |evidence| {
            let pointers = evidence.fact("cpp.pointers-to-virtual-base")?;
            let slot = evidence.fact("cpp.virtual-base-offset-slot");
            let instead = slot.map(|slot| format!("The base's offset is in slot {slot} of the vtable"));
            let outcome = holds_if(
                pointers > 0,
                format!("The object holds {} to its virtual base", counted(pointers, "pointer")),
            )?;
            Ok(match instead {
                Ok(instead) => outcome.note(&instead).truth(instead),
                Err(_) => outcome,
            })
        },
    },
    Claim {
        id: "vptr-set-after-members",
        statement: "A constructor sets the vtable pointer after it has initialised the members.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[],
        decide: |evidence| {
            let early = evidence.observed("cpp.vptr-final-in-initialiser")?;
            holds_if(
                !early,
                format!(
                    "A member's initialiser sees {}",
                    if early {
                        "the finished object's vtable, so the pointer is set first"
                    } else {
                        "another vtable"
                    }
                ),
            )
        },
    },
    Claim {
        id: "constructor-sees-own-class",
        statement: "A virtual call in a base's constructor or destructor never reaches the override.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[],
        decide: |evidence| {
            let reaches_override = |stage: &str| evidence.observed(&format!("cpp.{stage}-reaches-override"));
            if !reaches_override("finished-object")? {
                let reason = "The call doesn't reach the override on a finished object either";
                return Ok(Outcome::new(Verdict::Inconclusive, reason.into()));
            }
            let stages = [("constructor", "the constructor"), ("destructor", "the destructor")];
            let outcome = for_each_called(
                &stages,
                |stage| reaches_override(stage).map(|reached| (!reached, reached)),
                |&reached| {
                    format!(
                        "the call reaches the {}",
                        if reached { "override" } else { "base's own function" }
                    )
                },
            );
            Ok(outcome?.note("On a finished object, the same call reaches the override"))
        },
    },
    Claim {
        id: "virtual-blocks-bitwise-copy",
        statement: "Virtual functions or virtual bases rule out a trivial copy.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[],
        decide: |evidence| rules_out(evidence, "copy"),
    },
    Claim {
        id: "virtual-blocks-trivial-destructor",
        statement: "Virtual functions or virtual bases rule out a trivial destructor.",
        source: Source::Lippman,
        ground: Ground::Abi,
        needs: &[],
        exhibits: &[],
        decide: |evidence| rules_out(evidence, "destructor"),
    },
];

fn rules_out(evidence: &Evidence, operation: &str) -> Decision {
    for_each_called(
        &[
            ("virtual-function", "a class with a virtual function"),
            ("virtual-base", "a class with a virtual base"),
        ],
        |feature| {
            evidence
                .observed(&format!("cpp.{feature}.trivial-{operation}"))
                .map(|trivial| (!trivial, trivial))
        },
        |&trivial| format!("the {operation} {} trivial", if trivial { "is" } else { "isn't" }),
    )
}
