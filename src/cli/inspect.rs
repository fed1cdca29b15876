//! The commands `demo`, `explain` and `layout`, which show the code under test, and time nothing.
//!
//! A *mechanism* is one way to build the Logger, the interface that the suite times.

use anyhow::{Result, bail};
use itertools::Itertools;
use strum::IntoEnumIterator;
use vtable_report::{Table, wrap};
use vtable_timing::data::{DispatchStyle, Listing, LoadTarget, MAIN_MECHANISMS, Method, RUST_DYN, Workload};
use vtable_timing::logger::{Mechanism, family_for, tracing};

use super::{UsageError, values};
use crate::suite::collect::layout;
use crate::suite::show::{diagram, listing};

const MISPREDICTION_NOTE: &str = "Where types are met in random order, the processor can guess wrong at each indirect \
    branch, and at each test of the type. To time that:";

/// Returns the mechanism that the user named, or else the four main ones.
fn chosen_mechanisms(name: Option<&str>) -> Vec<&'static Mechanism> {
    match name {
        Some(name) => vec![Mechanism::named(name)],
        None => MAIN_MECHANISMS.map(Mechanism::named).into(),
    }
}

/// Runs the demo program with each chosen mechanism, and returns the output on which they must all agree.
pub fn demo(mechanism_name: Option<&str>) -> Result<String> {
    let mut outputs = Vec::new();
    for mechanism in chosen_mechanisms(mechanism_name) {
        let Some(output) = mechanism.run_demo() else {
            let name = mechanism.name;
            bail!(UsageError(format!(
                "{name} has one type, and the demo needs two: choose any other mechanism"
            )));
        };
        outputs.push(output);
    }

    match outputs.into_iter().all_equal_value() {
        Ok(output) => Ok(output),
        Err(_) => bail!(
            "the mechanisms' demos should all print the same, but don't: to see each, run `vtable-bench demo NAME`"
        ),
    }
}

/// Traces one call of `method` on each of `types` concrete types. Returns the instructions that each chosen mechanism
/// executed, and a table of the loads that it took to find the method.
pub fn explain(mechanism_name: Option<&str>, method: Method, types: u64) -> Result<String> {
    let workload = Workload { method, types, handles: Some(Workload::DEFAULT.objects), ..Workload::DEFAULT };
    let mut paragraphs = Vec::new();
    let mut load_table =
        Table::new(["loads to reach the method", "handle in registers", "handle from an array"]);

    for mechanism in chosen_mechanisms(mechanism_name) {
        let name = mechanism.name;
        let family = family_for(mechanism, &workload)
            .map_err(|reason| UsageError(format!("{name} can't have {types} types: {reason}")))?;
        let calls = tracing::logger_listings(mechanism, method.into(), &workload)?;

        let mut heading = format!("{name}, calling {method}: {}", mechanism.summary);
        // A closed set, such as an enum, is compiled in only a few sizes, so it may have more types than were asked
        // for.
        if mechanism.style == DispatchStyle::ClosedSet {
            heading += &format!(", with room for {} types", family.type_count);
        }
        paragraphs.push(heading);
        paragraphs.extend(list_distinct_paths(&calls, method));

        let call = &calls[0];
        let loads_from_array = format!(
            "{} + {} = {}",
            call.loads(LoadTarget::Handle),
            call.dispatch_loads(),
            call.loads_to_method()
        );
        load_table.add_row([name.into(), call.dispatch_loads().to_string(), loads_from_array]);
    }

    paragraphs.push(vtable_report::render_table(&load_table));
    let (marked_instructions, _) = listing::marked_instructions(method.into());
    paragraphs.push(format!("> marks {marked_instructions}, where there are any."));
    if types > 1 {
        paragraphs.push(suggest_timing(mechanism_name, method, types));
    }
    Ok(paragraphs.join("\n\n"))
}

/// The totals of the instructions that one call executed. Calls whose totals are equal are listed only once.
#[derive(PartialEq, Eq, Hash)]
struct PathTotals {
    instructions: usize,
    indirect_branches: u64,
    /// The number of loads of each kind, such as those of the vptr.
    loads: Vec<usize>,
}

impl PathTotals {
    fn new(call: &Listing) -> Self {
        Self {
            instructions: call.steps.len(),
            indirect_branches: call.counts().indirect_branches as u64,
            loads: LoadTarget::iter().map(|target| call.loads(target)).collect(),
        }
    }
}

/// Returns one listing for each distinct path through the code. `calls` holds one call for each concrete type.
fn list_distinct_paths(calls: &[Listing], method: Method) -> Vec<String> {
    let calls_per_path = calls.iter().counts_by(PathTotals::new);

    let mut listings = Vec::new();
    for call in calls.iter().unique_by(|call| PathTotals::new(call)) {
        let instructions = listing::annotated_lines(call, method.into()).iter().join("\n");
        let mut text = format!("{instructions}\n= {}", listing::describe_totals(call));
        if calls.len() > 1 {
            let types_on_path = calls_per_path[&PathTotals::new(call)];
            text += &format!(", for {types_on_path} of the {} types", calls.len());
        }
        listings.push(text);
    }
    listings
}

/// Returns a paragraph with the `measure` command for the same calls, since a listing can't show branch mispredictions.
fn suggest_timing(mechanism_name: Option<&str>, method: Method, types: u64) -> String {
    let mut command = format!("vtable-bench measure --types {types} --method {method}");
    if let Some(name) = mechanism_name {
        let rivals = [name, RUST_DYN].iter().unique().join(",");
        command += &format!(" --mechanisms {rivals}");
    }
    format!("{}\n  {command}", wrap("", MISPREDICTION_NOTE))
}

/// Returns the named diagram of objects, handles and vtables, or without a name, a table of all the diagrams.
pub fn layout(diagram_name: Option<&str>) -> Result<String> {
    let diagrams = layout::survey().diagrams;
    let Some(name) = diagram_name else {
        let mut table = Table::new(["name", "what `layout NAME` draws"]);
        for diagram in &diagrams {
            table.add_row([&diagram.name, &diagram.title]);
        }
        return Ok(vtable_report::render_table(&table));
    };

    let name = values::normalise_name(name);
    let Some(chosen) = diagrams.iter().find(|diagram| diagram.name == name) else {
        let choices = diagrams.iter().map(|diagram| &diagram.name).join(", ");
        bail!(UsageError(format!("there is no layout called `{name}`: choose from {choices}")));
    };
    Ok(diagram::for_terminal(chosen))
}
