//! A traced call as annotated text, for the terminal and the report alike.

use itertools::Itertools;
use strum::IntoEnumIterator;

use vtable_report::CodeLine;
use vtable_stats::counted;
use vtable_timing::data::{Listing, Load, Operation, Step};

/// The steps of an operation that its findings count, and the words for them.
pub fn counted_steps(operation: Operation) -> (&'static str, fn(&Step) -> bool) {
    use Operation::*;
    match operation {
        ByValue | Repeated | Cross => {
            ("the loads that find the method", |step| matches!(step.load, Some(Load::Vptr | Load::Slot)))
        }
        Log | Name => ("the loads that find the method, with the handle's own", |step| {
            matches!(step.load, Some(Load::Handle | Load::Vptr | Load::Slot))
        }),
        Info | SelfCall | Final => {
            ("the load of a vtable slot, once for each dispatch", |step| step.load == Some(Load::Slot))
        }
        Upcast | Supertrait => ("whatever the conversion does beyond copying registers", Step::computes),
        Prefix | Field => ("the loads that reach the field", Step::is_callees_load),
        Returned => ("the caller's indirect calls", |step| step.depth == 0 && step.indirect),
        Guarded => ("the function's own instructions", |step| step.depth > 0),
    }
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

pub fn lines(listing: &Listing, operation: Operation) -> Vec<CodeLine> {
    let (mut lines, (_, is_counted)) = (Vec::new(), counted_steps(operation));
    for ((depth, function), steps) in &listing.steps.iter().chunk_by(|step| (step.depth, &step.function)) {
        let indent = "  ".repeat(depth.into());
        lines.push(CodeLine { code: format!("{indent}{function}:"), note: String::new(), is_marked: false });
        lines.extend(steps.map(|step| {
            let notes = step.load.map(|load| format!("load {load}")).into_iter();
            let note = notes.chain(step.indirect.then(|| "indirect branch".into())).join(", ");
            CodeLine { code: format!("{indent}  {}", step.text), note, is_marked: is_counted(step) }
        }));
    }
    lines
}

pub fn totals(listing: &Listing) -> String {
    let counts = listing.counts();
    let labels = Load::iter().map(|label| (listing.loads(label), label)).filter(|(count, _)| *count > 0);
    let labels = labels.map(|(count, label)| format!("{count} {label}")).join(", ");
    format!(
        "{}, {} indirect, {}{}",
        counted(counts.instructions, "instruction"),
        counts.indirect_branches,
        counted(counts.loads, "load"),
        if labels.is_empty() { labels } else { format!(": {labels}") },
    )
}
