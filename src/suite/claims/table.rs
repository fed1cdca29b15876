//! The comparison table, which sets the four core mechanisms side by side.
//!
//! The table follows the one in the article that the Logger comes from, but here every cell is measured. Each row is a
//! question, with a function that answers it for one mechanism in a few words. The table gives no verdicts.

use itertools::Itertools;
use vtable_stats::{count_with_noun, format_bytes};
use vtable_timing::data::{LoadTarget, MAIN_MECHANISMS, Operation};

use super::exhibit::{Chart, Exhibit, Highlight};
use super::facts::DefaultCopies;
use crate::suite::judge::Evidence;

/// The text of a cell, or the reason that the cell is unmeasured.
type CellText = Result<String, String>;

/// A row of the table. Its arrays have an item for each mechanism, in the order of [`MAIN_MECHANISMS`].
pub struct ComparisonTableRow {
    pub title: &'static str,
    /// The exhibit that each cell links to.
    pub exhibits: [Exhibit; 4],
    pub cells: [CellText; 4],
}

/// How to fill in one row. Both functions are given the name of a mechanism.
struct RowSpec {
    title: &'static str,
    exhibit: fn(&'static str) -> Exhibit,
    cell: fn(&Evidence, &str) -> CellText,
}

const ROWS: &[RowSpec] = &[
    RowSpec {
        title: "Handle width",
        exhibit: |mechanism| Exhibit::Diagram(mechanism, Highlight::VPTR),
        cell: handle_width,
    },
    RowSpec {
        title: "Overhead in each instance",
        exhibit: |mechanism| Exhibit::Diagram(mechanism, Highlight::VPTR),
        cell: instance_overhead,
    },
    RowSpec {
        title: "Loads to dispatch",
        exhibit: |mechanism| Exhibit::Listing(mechanism, Operation::ByValue),
        cell: dispatch_loads,
    },
    RowSpec {
        title: "Concrete to abstract",
        exhibit: |mechanism| Exhibit::Listing(mechanism, Operation::Upcast),
        cell: upcast_cost,
    },
    RowSpec {
        title: "A second interface",
        exhibit: |_| Exhibit::Plot(Chart::Interfaces),
        cell: second_interface_cost,
    },
    RowSpec {
        title: "Where a default method lives",
        exhibit: |_| Exhibit::Plot(Chart::CodeSize),
        cell: default_method_sharing,
    },
    RowSpec {
        title: "A default calling another method",
        exhibit: |mechanism| Exhibit::Listing(mechanism, Operation::Info),
        cell: call_from_default_method,
    },
    RowSpec {
        title: "Code for 64 types using a default",
        exhibit: |_| Exhibit::Plot(Chart::CodeSize),
        cell: default_method_code,
    },
    RowSpec {
        title: "A field common to all types",
        exhibit: |mechanism| Exhibit::Listing(mechanism, Operation::Prefix),
        cell: common_field_access,
    },
];

/// Fills in the table from a run.
pub fn rows(evidence: &Evidence) -> Vec<ComparisonTableRow> {
    ROWS.iter()
        .map(|row| ComparisonTableRow {
            title: row.title,
            exhibits: MAIN_MECHANISMS.map(row.exhibit),
            cells: MAIN_MECHANISMS.map(|mechanism| (row.cell)(evidence, mechanism)),
        })
        .collect()
}

fn handle_width(evidence: &Evidence, mechanism: &str) -> CellText {
    let handle_bytes = evidence.fact_of(mechanism, "handle-bytes")?;
    Ok(evidence.size_in_words(handle_bytes))
}

fn instance_overhead(evidence: &Evidence, mechanism: &str) -> CellText {
    Ok(match evidence.instance_overhead(mechanism)? {
        0 => "none".into(),
        added_bytes => evidence.size_in_words(added_bytes),
    })
}

/// Counts the loads that find the method, and names them in the order in which they ran, as in "2 (vptr, slot)".
fn dispatch_loads(evidence: &Evidence, mechanism: &str) -> CellText {
    let call = evidence.listing(mechanism, Operation::ByValue)?;
    let labels = call.steps.iter().filter_map(|step| match step.load {
        Some(LoadTarget::Vptr) => Some("vptr"),
        Some(LoadTarget::Slot) => Some("slot"),
        _ => None,
    });
    Ok(format!("{} ({})", call.dispatch_loads(), labels.format(", ")))
}

/// Says what it takes to convert a pointer to a concrete type into a handle.
fn upcast_cost(evidence: &Evidence, mechanism: &str) -> CellText {
    let upcast = evidence.listing(mechanism, Operation::Upcast)?;
    Ok(match upcast.callee_computations() {
        0 => "free".into(),
        // The address is the vtable's, which makes a fat pointer of the object's.
        _ if upcast.produces_address() => "builds the pair".into(),
        instructions => count_with_noun(instructions, "instruction"),
    })
}

fn second_interface_cost(evidence: &Evidence, mechanism: &str) -> CellText {
    let [with_one, with_two, _] = evidence.sizes_by_interfaces(mechanism)?;
    if with_one == with_two {
        return Ok("same object".into());
    }
    Ok(format!("object + {}", evidence.size_in_words(with_two - with_one)))
}

fn default_method_sharing(evidence: &Evidence, mechanism: &str) -> CellText {
    let DefaultCopies { functions, types } = evidence.default_copies(mechanism)?;
    Ok(if functions == 1 {
        "one function".into()
    } else if functions == types {
        "in each type".into()
    } else {
        format!("{functions} for {types} types")
    })
}

/// Says how the default method `info` reaches `log`. It takes one dispatch to reach `info`, so any more are its own.
fn call_from_default_method(evidence: &Evidence, mechanism: &str) -> CellText {
    let dispatches = evidence.listing(mechanism, Operation::Info)?.dispatches();
    let text = if dispatches > 1 { "dispatches" } else { "static call" };
    Ok(text.into())
}

/// Counts the copies of the default method, and adds their total size if the symbol table gives it.
fn default_method_code(evidence: &Evidence, mechanism: &str) -> CellText {
    let copies = evidence.default_copies(mechanism)?.functions;
    let mut text = format!("{copies} {}", if copies == 1 { "copy" } else { "copies" });
    if let Ok(running_totals) = evidence.default_code_bytes(mechanism)
        && let Some(&total) = running_totals.last()
    {
        text += &format!(", {}", format_bytes(total));
    }
    Ok(text)
}

/// Says how a caller reads `prefix`, a field that every Logger type has.
fn common_field_access(evidence: &Evidence, mechanism: &str) -> CellText {
    let dispatches = evidence.listing(mechanism, Operation::Prefix)?.dispatches();
    let text = if dispatches == 0 { "read directly" } else { "through a call" };
    Ok(text.into())
}
