//! The tables and the plots.

use anyhow::Result;
use itertools::Itertools;

use super::sentences::{difference, size};
use crate::data::{Type, WORD};
use crate::judge::{Judged, Load};
use vtable_core::shortened;
use vtable_report::Table;
use vtable_report::plot::{BLUE, Caption, Line, Lines, Picture, Row, Rows, Scale, by_place};
use vtable_stats::{Interval, bytes, count};

const NAME_WIDTH: usize = 48;
const PLOTTED: usize = 8;

impl Judged<'_> {
    fn label(&self, of: &Type) -> String {
        let library = if of.tables.is_none() { format!(", in {}", of.program) } else { String::new() };
        shortened(&of.name, NAME_WIDTH) + &library
    }

    pub(super) fn objects(&self, most: usize) -> Table {
        let mut table =
            Table::new(["type", "objects", "bytes each", "handles", "takes", "in the other layout"]);
        for Load { of, live, bytes, change, .. } in self.loads.iter().take(most) {
            let each = match of.size {
                Some(size) => count(size),
                None => format!(
                    "at {} {}",
                    if live.room / WORD > live.pointers { "most" } else { "least" },
                    count(live.room)
                ),
            };
            table.row([
                self.label(of),
                count(live.objects),
                each,
                count(live.handles),
                size(*bytes),
                difference(*change),
            ]);
        }
        table
    }

    /// Each with its number, where it has one, and its bytes.
    fn parts(&self) -> impl Iterator<Item = (&str, Option<String>, u64)> {
        let (file, tables) = (&self.weighed.file, self.tables);
        let number = |number: u64| (number > 0).then(|| count(number));
        let with_slots =
            number(tables.vtables).map(|vtables| format!("{vtables}, with {} slots", count(tables.slots)));
        let parts = [
            ("vtables", with_slots, tables.bytes),
            ("duplicates among them", number(tables.duplicates), file.duplicate_bytes),
            ("their relocations", number(tables.relocations), tables.relocation_bytes),
            ("RTTI", None, file.rtti_bytes),
            ("construction tables", None, file.construction_bytes),
            ("code that only vtables keep alive", None, file.kept_code_bytes),
            ("what 32-bit relative vtables would save", None, file.relative_saving_bytes),
        ];
        parts.into_iter().filter(|(_, number, bytes)| *bytes > 0 || number.is_some())
    }

    pub(super) fn costs(&self) -> Table {
        let mut table = Table::new(["in the file", "number", "size"]);
        for (part, number, size) in self.parts() {
            table.row([part.into(), number.unwrap_or_default(), bytes(size)]);
        }
        table
    }

    pub(super) fn vtables(&self, most: usize) -> Table {
        let mut table = Table::new(["type", "vtables", "slots", "size", "relocations", "its methods"]);
        let types = self.weighed.types.iter().filter_map(|of| Some((of, of.tables?)));
        for (of, it) in types.sorted_by_key(|(_, it)| !it.bytes.saturating_add(it.code_bytes)).take(most) {
            table.row([
                self.label(of),
                count(it.vtables),
                count(it.slots),
                bytes(it.bytes),
                count(it.relocations),
                bytes(it.code_bytes),
            ]);
        }
        table
    }

    pub(super) fn repeated(&self, most: usize) -> Table {
        let mut table = Table::new(["compiled again for each type", "copies", "size of all"]);
        for method in self.weighed.file.repeated.iter().take(most) {
            table.row([shortened(&method.name, NAME_WIDTH), count(method.copies), bytes(method.bytes)]);
        }
        table
    }

    pub(super) fn file_plot(&self) -> Result<Option<Picture>> {
        let rows =
            self.parts().map(|(part, _, bytes)| Row::new(part, BLUE, Interval::exact(bytes as f64 / 1024.0)));
        let subtitle = format!("Its code and data take {} in all.", bytes(self.weighed.file.loaded_bytes));
        Rows::new((Scale::Linear, "KiB"), [(self.weighed.file.name.clone(), rows.collect())])
            .draw(Caption::new("What vtables take in the file", &subtitle))
    }

    pub(super) fn layouts_plot(&self) -> Result<Option<Picture>> {
        let point = |(place, load): (usize, &Load)| {
            let [thin, fat] = load.layouts();
            let ratio = Interval {
                value: fat.value / thin.value,
                low: fat.low / thin.high,
                high: fat.high / thin.low,
            };
            let label = format!("{}. {}, {}", place + 1, shortened(&load.of.name, 38), size(load.bytes));
            Line::new(&label, by_place(place), [(place as f64 + 1.0, ratio)])
        };
        let has_ratio = |load: &&Load| load.layouts().iter().all(|layout| layout.low > 0.0);
        let points = self.loads.iter().filter(has_ratio).take(PLOTTED).enumerate().map(point);
        let chart = Lines::new(
            (Scale::Linear, "the types, heaviest first"),
            (Scale::Log, "fat bytes ÷ thin"),
            points,
        );
        let subtitle = "Each type's objects and handles. Above the line, a vtable pointer in each object takes less. Below it, one in each handle does.";
        Lines { y_marks: vec![(1.0, "the layouts tie".into())], ..chart }
            .draw(Caption::new("Which layout is smaller?", subtitle))
    }
}
