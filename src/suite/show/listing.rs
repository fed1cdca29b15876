//! Shows a listing, which is the instructions that one traced call executed, as annotated text. The terminal and the
//! report both use it.

use itertools::Itertools;
use strum::IntoEnumIterator;
use vtable_report::CodeLine;
use vtable_stats::count_with_noun;
use vtable_timing::data::{ListedInstruction, Listing, LoadTarget, Operation};

/// Says which instructions are marked in a listing of `operation`: those that the findings on it count. Returns a
/// phrase for the reader, and the test for one instruction.
pub fn marked_instructions(operation: Operation) -> (&'static str, fn(&ListedInstruction) -> bool) {
    use Operation::*;
    match operation {
        ByValue | Repeated | Cross => ("the loads that find the method", loads_vptr_or_slot),
        Log | Name => ("the loads that find the method, with the handle's own", loads_handle_vptr_or_slot),
        Info | SelfCall | Final => ("the load of a vtable slot, once for each dispatch", loads_slot),
        Upcast | Supertrait => (
            "whatever the conversion does beyond copying registers",
            ListedInstruction::is_callee_computation,
        ),
        Prefix | Field => ("the loads that reach the field", ListedInstruction::is_callee_load),
        Returned => ("the caller's indirect calls", is_callers_indirect_branch),
        Guarded => ("the function's own instructions", is_in_callee),
    }
}

fn loads_slot(instruction: &ListedInstruction) -> bool {
    instruction.load == Some(LoadTarget::Slot)
}

fn loads_vptr_or_slot(instruction: &ListedInstruction) -> bool {
    matches!(instruction.load, Some(LoadTarget::Vptr | LoadTarget::Slot))
}

fn loads_handle_vptr_or_slot(instruction: &ListedInstruction) -> bool {
    matches!(instruction.load, Some(LoadTarget::Handle | LoadTarget::Vptr | LoadTarget::Slot))
}

fn is_callers_indirect_branch(instruction: &ListedInstruction) -> bool {
    instruction.depth == 0 && instruction.indirect
}

fn is_in_callee(instruction: &ListedInstruction) -> bool {
    instruction.depth > 0
}

pub fn title(operation: Operation) -> &'static str {
    match operation {
        Operation::ByValue => "Calling log, with the handle in registers",
        Operation::Log => "Calling log, with the handle from an array",
        Operation::Name => "Calling name",
        Operation::Info => "Calling the default method info",
        Operation::Repeated => "Calling one object again and again",
        Operation::Upcast => "Converting a concrete type to a handle",
        Operation::SelfCall => "A method that calls name on itself",
        Operation::Final => "The same in a final class",
        Operation::Prefix => "Reading a field that all types have",
        Operation::Supertrait => "Converting to a Rust supertrait",
        Operation::Returned => "Calling a returned impl Trait or Box",
        Operation::Field => "Reading an inherited field",
        Operation::Cross => "Calling a cross product",
        Operation::Guarded => "A function whose locals have destructors",
    }
}

/// Returns a line for each instruction, indented by its call depth. Each stretch of instructions from one function
/// comes after a line with that function's name.
pub fn annotated_lines(listing: &Listing, operation: Operation) -> Vec<CodeLine> {
    let (_, is_marked) = marked_instructions(operation);

    let mut lines = Vec::new();
    for stretch in listing.steps.chunk_by(|a, b| a.depth == b.depth && a.function == b.function) {
        let indent = "  ".repeat(stretch[0].depth.into());
        let function = &stretch[0].function;
        lines.push(CodeLine { code: format!("{indent}{function}:"), note: String::new(), is_marked: false });

        for instruction in stretch {
            lines.push(CodeLine {
                code: format!("{indent}  {}", instruction.text),
                note: note_on(instruction),
                is_marked: is_marked(instruction),
            });
        }
    }
    lines
}

/// Says what `instruction` loads, and whether it is an indirect branch.
fn note_on(instruction: &ListedInstruction) -> String {
    let mut notes = Vec::new();
    if let Some(target) = instruction.load {
        notes.push(format!("load {target}"));
    }
    if instruction.indirect {
        notes.push("indirect branch".to_string());
    }
    notes.join(", ")
}

/// Sums up a listing: its instructions, its indirect branches, and its loads by what they read.
pub fn describe_totals(listing: &Listing) -> String {
    let counts = listing.counts();
    let totals = format!(
        "{}, {} indirect, {}",
        count_with_noun(counts.instructions, "instruction"),
        counts.indirect_branches,
        count_with_noun(counts.loads, "load"),
    );

    let loads_by_target = LoadTarget::iter()
        .filter(|&target| listing.loads(target) > 0)
        .map(|target| format!("{} {target}", listing.loads(target)))
        .join(", ");
    if loads_by_target.is_empty() { totals } else { format!("{totals}: {loads_by_target}") }
}
