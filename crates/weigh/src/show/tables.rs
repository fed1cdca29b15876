//! The tables that the `weigh` command shows, both on the terminal and on the HTML page.
//!
//! Three tables are about a running process. They give the memory that each group's and each type's objects and
//! *handles* (the pointers to them) take, how each change would alter that, and where all the memory is.
//!
//! The other tables are about the *file*, which is the program, library or object file that was weighed.

use std::cmp::Reverse;

use itertools::Itertools;
use vtable_report::Table;
use vtable_stats::{format_bytes, format_count, format_percent};

use super::words::{format_change, format_count_range, format_magnitude, format_quantity, short_name};
use crate::data::{VtableTotals, WORD, WeighedProcess, WeighedType};
use crate::judge::{Change, JudgedWeighing, PointerLayout, TypeFootprint, common_layout};

/// A row in the table of what vtables cost in the file.
pub struct FileCost {
    pub label: &'static str,
    /// How many there are, in words, or `None` if they aren't counted or there are none.
    quantity: Option<String>,
    pub bytes: u64,
}

impl JudgedWeighing<'_> {
    /// Returns the table of the bases and traits whose objects and handles take the most memory.
    pub(super) fn groups_table(&self, max_rows: usize) -> Table {
        let layout = self.layout_in_groups_table(max_rows);
        let changes = Change::ALL.map(|change| change.heading(layout));
        let headings = ["base or trait", "objects", "takes"].into_iter().chain(changes);
        let mut table = Table::new(headings);
        for group in self.notable_groups_in_memory().take(max_rows) {
            let now = [
                short_name(group.name),
                format_count_range(group.objects()),
                format_magnitude(group.bytes()),
            ];
            table.add_row(
                now.into_iter().chain(Change::ALL.map(|change| format_change(group.change(change)))),
            );
        }
        table
    }

    /// Returns the layout that all the rows of [`Self::groups_table`] have now, or `None` if they differ.
    pub(super) fn layout_in_groups_table(&self, max_rows: usize) -> Option<PointerLayout> {
        common_layout(self.notable_groups_in_memory().take(max_rows))
    }

    /// Returns the table of the types whose objects and handles take the most memory.
    pub(super) fn objects_table(&self, max_rows: usize) -> Table {
        let mut table =
            Table::new(["type", "objects", "bytes each", "handles", "takes", Change::NoVtable.heading(None)]);
        for footprint in self.notable_footprints().take(max_rows) {
            table.add_row([
                type_label(footprint.weighed_type),
                format_count_range(footprint.objects()),
                format_object_size(footprint),
                format_count(footprint.counts.handles),
                format_magnitude(footprint.bytes),
                format_change(footprint.change(Change::NoVtable)),
            ]);
        }
        table
    }

    /// Returns the table of where all of a process's memory is. It always says how much wasn't read.
    pub(super) fn account_table(&self, process: &WeighedProcess) -> Table {
        let mut table = Table::new(["where its memory is", "size", "share"]);
        let Some(account) = process.account else { return table };
        let places = [
            ("malloc's blocks, in use", account.malloc_in_use),
            ("malloc's blocks, free", account.malloc_free),
            ("another allocator, or its own mappings", account.foreign),
            ("stacks", account.stacks),
            ("static variables", account.static_data),
            ("code and other files", account.files),
        ];
        for (place, bytes) in places
            .into_iter()
            .filter(|&(_, bytes)| bytes > 0)
            .chain([("couldn't be searched", account.unread)])
        {
            let share = format_percent(bytes as f64 / process.resident_bytes as f64);
            table.add_row([place.into(), format_bytes(bytes), share]);
        }
        table
    }

    /// Returns the tables about the file.
    pub(super) fn file_tables(&self, max_rows: usize) -> Vec<Table> {
        vec![
            self.file_costs_table(),
            self.file_savings_table(),
            self.file_groups_table(max_rows),
            self.file_types_table(max_rows),
            self.repeated_methods_table(max_rows),
        ]
    }

    /// Returns what vtables cost in the file, without the costs that this file doesn't have.
    pub(super) fn file_costs(&self) -> Vec<FileCost> {
        let file = &self.weighing.file;
        let totals = self.vtable_totals;
        let count_if_any = |number: u64| (number > 0).then(|| format_count(number));
        let vtables_and_slots = count_if_any(totals.vtables)
            .map(|vtables| format!("{vtables}, with {}", format_quantity(totals.slots, "slot")));
        let rtti_label =
            if self.rtti_with_relocations() > file.rtti_bytes { "RTTI and its relocations" } else { "RTTI" };

        let cost = |label, quantity, bytes| FileCost { label, quantity, bytes };
        let mut costs = vec![
            cost("vtables", vtables_and_slots, totals.bytes),
            cost("duplicates among them", count_if_any(totals.duplicates), file.duplicate_bytes),
            cost("their relocations", count_if_any(totals.relocations), totals.relocation_bytes),
            cost(rtti_label, None, self.rtti_with_relocations()),
            cost("construction tables", None, file.construction_bytes),
            cost("code that only vtables keep alive", None, file.kept_code_bytes.unwrap_or(0)),
        ];
        costs.retain(|cost| cost.bytes > 0 || cost.quantity.is_some());
        costs
    }

    pub(super) fn file_costs_table(&self) -> Table {
        let mut table = Table::new(["in the file", "number", "size"]);
        for cost in self.file_costs() {
            table.add_row([cost.label.into(), cost.quantity.unwrap_or_default(), format_bytes(cost.bytes)]);
        }
        table
    }

    fn file_savings_table(&self) -> Table {
        let mut table = Table::new(["change to the build", "saves", "how"]);
        for (change, bytes) in self.file_savings().into_iter().sorted_by_key(|&(_, bytes)| Reverse(bytes)) {
            table.add_row([change.description().into(), format_bytes(bytes), change.recipe().into()]);
        }
        table
    }

    /// Returns the table of the bases and traits that take the most of the file. It is empty if none has two types.
    fn file_groups_table(&self, max_rows: usize) -> Table {
        let groups = self.groups.iter().filter(|group| {
            group.types.iter().any(|weighed_type| self.is_notable_in_file(weighed_type, group.vtable_totals))
        });
        let groups = groups.collect_vec();
        let is_informative = groups.iter().any(|group| group.types.len() > 1);
        let rows = groups
            .iter()
            .filter(|_| is_informative)
            .map(|group| (short_name(group.name), group.vtable_totals));
        self.vtables_table("base or trait", rows, max_rows)
    }

    fn file_types_table(&self, max_rows: usize) -> Table {
        let types =
            self.weighing.types.iter().filter_map(|weighed_type| Some((weighed_type, weighed_type.tables?)));
        let notable = types.filter(|&(weighed_type, totals)| self.is_notable_in_file(weighed_type, totals));
        self.vtables_table(
            "type",
            notable.map(|(weighed_type, totals)| (type_label(weighed_type), totals)),
            max_rows,
        )
    }

    fn repeated_methods_table(&self, max_rows: usize) -> Table {
        let mut table = Table::new(["compiled again for each type", "copies", "size of all"]);
        for method in self.weighing.file.repeated.iter().take(max_rows) {
            table.add_row([
                short_name(&method.name),
                format_count(method.copies),
                format_bytes(method.bytes),
            ]);
        }
        table
    }

    /// Returns a table of those of some named totals whose vtables and methods take the most of the file.
    fn vtables_table(
        &self,
        heading: &str,
        rows: impl Iterator<Item = (String, VtableTotals)>,
        max_rows: usize,
    ) -> Table {
        let has_code_bytes = !self.weighing.file.lacks_function_bounds;
        let code_heading = has_code_bytes.then_some("size of its methods");
        let mut table = Table::new([heading, "vtables", "slots", "size"].into_iter().chain(code_heading));
        for (name, totals) in rows.sorted_by_key(|(_, totals)| Reverse(totals.file_bytes())).take(max_rows) {
            let cells =
                [name, format_count(totals.vtables), format_count(totals.slots), format_bytes(totals.bytes)];
            table.add_row(cells.into_iter().chain(has_code_bytes.then(|| format_bytes(totals.code_bytes))));
        }
        table
    }
}

/// Returns a type's name, followed by its library's if it isn't the program's own.
fn type_label(weighed_type: &WeighedType) -> String {
    let name = short_name(&weighed_type.name);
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
