//! A traced call as annotated text, for the terminal and the report alike.

use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::record::{Listing, Load, Operation, Step};
use crate::units::counted;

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

pub fn text(listing: &Listing) -> String {
    let mut lines = Vec::new();
    for ((depth, function), steps) in &listing.steps.iter().chunk_by(|step| (step.depth, &step.function)) {
        let indent = "  ".repeat(depth.into());
        lines.push(format!("{indent}{function}:"));
        lines.extend(steps.map(|step| {
            let code = format!("{indent}  {}", step.text);
            format!("{code:<44} {}", annotation(step)).trim_end().to_string()
        }));
    }
    lines.join("\n")
}

fn annotation(step: &Step) -> String {
    let notes = step.load.map(|load| format!("load {load}")).into_iter();
    let notes = notes.chain(step.indirect.then(|| "indirect branch".into())).join(", ");
    if notes.is_empty() { notes } else { format!("; {notes}") }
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
