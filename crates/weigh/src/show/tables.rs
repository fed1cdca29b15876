//! The tables that the `weigh` command shows, both on the terminal and on the HTML page.
//!
//! One table is about a running process. It gives the memory that each type's objects and *handles* (the pointers to
//! them) take, and how that would change in the *other layout*. That is fat pointers for a type that keeps its vtable
//! pointer in the object, as C++ does, and the reverse for a Rust type.
//!
//! The other tables are about the *file*, which is the executable or the library that was weighed.

use std::cmp::Reverse;

use itertools::Itertools;
use vtable_core::shorten_symbol;
use vtable_report::Table;
use vtable_stats::{format_bytes, format_count};

use super::sentences::{format_change, format_magnitude};
use crate::data::{WORD, WeighedType};
use crate::judge::{JudgedWeighing, TypeFootprint};

/// The most characters of a type's or a method's name in a table.
const NAME_WIDTH: usize = 48;

/// A row in the table of what vtables cost in the file.
pub struct FileCost {
    pub label: &'static str,
    /// How many there are, in words, or `None` if they aren't counted or there are none.
    quantity: Option<String>,
    pub bytes: u64,
}

impl JudgedWeighing<'_> {
    /// Returns the table of the types whose objects and handles take the most memory.
    pub(super) fn objects_table(&self, max_rows: usize) -> Table {
        let mut table =
            Table::new(["type", "objects", "bytes each", "handles", "takes", "in the other layout"]);
        for footprint in self.footprints.iter().take(max_rows) {
            table.add_row([
                type_label(footprint.weighed_type),
                format_count(footprint.counts.objects),
                format_object_size(footprint),
                format_count(footprint.counts.handles),
                format_magnitude(footprint.bytes),
                format_change(footprint.change),
            ]);
        }
        table
    }

    /// Returns those of the tables about the file that have any rows.
    pub(super) fn file_tables(&self, max_rows: usize) -> Vec<Table> {
        let mut tables = vec![
            self.file_costs_table(),
            self.vtables_table(max_rows),
            self.repeated_methods_table(max_rows),
        ];
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    /// Returns what vtables cost in the file, without the costs that this file doesn't have.
    pub(super) fn file_costs(&self) -> Vec<FileCost> {
        let file = &self.weighing.file;
        let totals = self.vtable_totals;
        let count_if_any = |number: u64| (number > 0).then(|| format_count(number));
        let vtables_and_slots = count_if_any(totals.vtables)
            .map(|vtables| format!("{vtables}, with {} slots", format_count(totals.slots)));

        let cost = |label, quantity, bytes| FileCost { label, quantity, bytes };
        let mut costs = vec![
            cost("vtables", vtables_and_slots, totals.bytes),
            cost("duplicates among them", count_if_any(totals.duplicates), file.duplicate_bytes),
            cost("their relocations", count_if_any(totals.relocations), totals.relocation_bytes),
            cost("RTTI", None, file.rtti_bytes),
            cost("construction tables", None, file.construction_bytes),
            cost("code that only vtables keep alive", None, file.kept_code_bytes),
            cost("what 32-bit relative vtables would save", None, file.relative_saving_bytes),
        ];
        costs.retain(|cost| cost.bytes > 0 || cost.quantity.is_some());
        costs
    }

    fn file_costs_table(&self) -> Table {
        let mut table = Table::new(["in the file", "number", "size"]);
        for cost in self.file_costs() {
            table.add_row([cost.label.into(), cost.quantity.unwrap_or_default(), format_bytes(cost.bytes)]);
        }
        table
    }

    /// Returns the table of the types whose vtables and methods take the most of the file.
    fn vtables_table(&self, max_rows: usize) -> Table {
        let types = self.weighing.types.iter();
        let largest_first = types
            .filter_map(|weighed_type| Some((weighed_type, weighed_type.tables?)))
            .sorted_by_key(|(_, totals)| Reverse(totals.bytes.saturating_add(totals.code_bytes)));

        let mut table = Table::new(["type", "vtables", "slots", "size", "relocations", "its methods"]);
        for (weighed_type, totals) in largest_first.take(max_rows) {
            table.add_row([
                type_label(weighed_type),
                format_count(totals.vtables),
                format_count(totals.slots),
                format_bytes(totals.bytes),
                format_count(totals.relocations),
                format_bytes(totals.code_bytes),
            ]);
        }
        table
    }

    fn repeated_methods_table(&self, max_rows: usize) -> Table {
        let mut table = Table::new(["compiled again for each type", "copies", "size of all"]);
        for method in self.weighing.file.repeated.iter().take(max_rows) {
            table.add_row([
                shorten_symbol(&method.name, NAME_WIDTH),
                format_count(method.copies),
                format_bytes(method.bytes),
            ]);
        }
        table
    }
}

/// Returns a type's name, followed by its library's if it isn't the program's own.
fn type_label(weighed_type: &WeighedType) -> String {
    let name = shorten_symbol(&weighed_type.name, NAME_WIDTH);
    let is_from_library = weighed_type.tables.is_none();
    if is_from_library { format!("{name}, in {}", weighed_type.program) } else { name }
}

/// Returns the size of one object in bytes, or the bound on it if no file tells it.
fn format_object_size(footprint: &TypeFootprint) -> String {
    if let Some(size) = footprint.weighed_type.size {
        return format_count(size);
    }
    // `size_or_bound` is an upper bound on the size, from the space that the objects had in memory. If none was found,
    // it is only the size of one object's vtable pointers, which is a lower bound.
    let counts = footprint.counts;
    let is_upper_bound = counts.size_or_bound / WORD > counts.vptrs_per_object;
    format!("at {} {}", if is_upper_bound { "most" } else { "least" }, format_count(counts.size_or_bound))
}
