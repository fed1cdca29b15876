//! A weighing, on the terminal and as a page.

mod sentences;
mod tables;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::data::{Type, UNNAMED};
use super::judge::{Judged, Load};
use vtable_compare::judge::{Amount, Side, WHOLE};
use vtable_compare::show::Findings;
use vtable_core::Language;
use vtable_report::{About, Document, Filled, Report, Sheet, Table, conditions, paragraphs, table, wrap};

const ON_THE_TERMINAL: usize = 8;
const ON_THE_PAGE: usize = 30;

pub const TYPES: Sheet = Sheet {
    name: "types.csv",
    header: "program,type,vtables,vtable-bytes,relocations,code-bytes,objects,object-bytes,handles,thin-bytes,fat-bytes",
    decimals: 0,
};

impl Judged<'_> {
    /// Its objects and handles, and their bytes in each layout. There are none where only a file was weighed.
    fn counts(&self, load: Option<&Load>) -> [Option<u64>; 4] {
        let of = |load: &Load| {
            let [thin, fat] = load.layouts().map(|layout| layout.value as u64);
            [load.live.objects, load.live.handles, thin, fat]
        };
        load.map_or([0; 4], of).map(|count| self.weighed.process.as_ref().map(|_| count))
    }

    fn rows(&self) -> Filled {
        TYPES.with(self.weighed.types.iter().map(|of @ Type { program, name, tables, .. }| {
            let is_counted = of.language != Language::C && of.counts().is_none() && !of.is_rtti();
            let [objects, handles, thin, fat] =
                self.counts(Load::of(of).as_ref()).map(|it| json!(it.filter(|_| is_counted)));
            let columns =
                tables.map(|it| [it.vtables, it.bytes, it.relocations, it.code_bytes].map(Value::from));
            let [vtables, bytes, relocations, code] = columns.unwrap_or_default();
            [
                json!(program),
                json!(name),
                vtables,
                bytes,
                relocations,
                code,
                objects,
                json!(of.size),
                handles,
                thin,
                fat,
            ]
        }))
    }

    fn totals(&self) -> Vec<(&'static str, Option<u64>)> {
        let (file, tables, process) = (&self.weighed.file, self.tables, self.weighed.process.as_ref());
        let live = |of: &dyn Fn(&Load) -> f64| process.map(|_| self.total(of) as u64);
        vec![
            ("vtables", Some(tables.vtables)),
            ("slots", Some(tables.slots)),
            ("vtable-bytes", Some(tables.bytes)),
            ("rtti-bytes", Some(file.rtti_bytes)),
            ("relocations", Some(tables.relocations)),
            ("relocation-bytes", Some(tables.relocation_bytes)),
            ("rtti-relocations", Some(file.rtti_relocations)),
            ("duplicates", Some(tables.duplicates)),
            ("duplicate-bytes", Some(file.duplicate_bytes)),
            ("kept-code-bytes", Some(file.kept_code_bytes)),
            ("relative-saving-bytes", Some(file.relative_saving_bytes)),
            ("loaded-bytes", Some(file.loaded_bytes)),
            ("objects", live(&|load| load.live.objects as f64)),
            ("handles", live(&|load| load.live.handles as f64)),
            ("pointer-bytes", live(&|load| load.pointer_bytes)),
            ("thin-bytes", live(&|load| load.layouts()[0].value.floor())),
            ("fat-bytes", live(&|load| load.layouts()[1].value.floor())),
            ("resident-bytes", process.map(|process| process.resident_bytes)),
        ]
    }

    fn file_tables(&self, most: usize) -> impl Iterator<Item = Table> {
        [self.costs(), self.vtables(most), self.repeated(most)]
            .into_iter()
            .filter(|table| !table.rows.is_empty())
    }
}

impl Report for Judged<'_> {
    fn about(&self) -> About<'_> {
        About::plain(self.context, "What do vtables weigh here?", self.warnings())
    }

    fn text(&self, _: bool) -> String {
        let mut parts = vec![wrap("", &self.answer())];
        if let Some(process) = &self.weighed.process {
            parts.extend((!self.loads.is_empty()).then(|| table(&self.objects(ON_THE_TERMINAL))));
            parts.extend([paragraphs(self.process_notes(process)), wrap("", &self.of_the_file())]);
        }
        parts.extend(self.file_tables(ON_THE_TERMINAL).map(|each| table(&each)));
        parts.into_iter().chain([paragraphs(self.file_notes())]).filter(|part| !part.is_empty()).join("\n\n")
    }

    fn json(&self) -> Value {
        let (process, change) = (self.weighed.process.as_ref(), self.change());
        let notes = process.map(|process| self.process_notes(process)).into_iter().flatten();
        json!({
            "answer": self.answer(),
            "totals": Value::from_iter(self.totals()),
            "change-bytes": process.map(|_| json!({ "low": change.low, "high": change.high })),
            "types": self.rows().objects(),
            "repeated": self.weighed.file.repeated,
            "stopped-seconds": process.map(|process| process.stopped_seconds),
            "exit-status": process.and_then(|process| process.command).map(|it| it.run.ending.status()),
            "notes": notes.chain(self.file_notes()).collect_vec(),
        })
    }

    fn sheets(&self) -> Vec<Filled> {
        vec![self.rows()]
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        out.answer(&self.answer());
        conditions(self.context, out);
        if let Some(process) = &self.weighed.process {
            out.open_pictures([("layouts", self.layouts_plot()?)]);
            out.section("Objects", "Objects and handles");
            (!self.loads.is_empty()).then(|| out.table(&self.objects(ON_THE_PAGE)));
            self.process_notes(process).iter().for_each(|note| out.paragraph(note));
        }
        out.section("File", "The file");
        self.weighed.process.as_ref().inspect(|_| out.paragraph(&self.of_the_file()));
        out.open_pictures([("file", self.file_plot()?)]);
        self.file_tables(ON_THE_PAGE).for_each(|table| out.table(&table));
        self.file_notes().iter().for_each(|note| out.paragraph(note));
        out.section("Method", "Method and limits");
        out.prose(include_str!("method.md").trim());
        Ok(())
    }

    fn ends_with_its_answer(&self) -> bool {
        false
    }
}

impl Findings for Judged<'_> {
    fn side(&self) -> Side<'_> {
        let totals = self.totals().into_iter().map(|(measure, value)| (WHOLE, measure, value));
        let types = self.weighed.types.iter().flat_map(|of| {
            // A nameless type's address changes with every build.
            let name = if of.name.starts_with(UNNAMED) { UNNAMED } else { &of.name };
            let load = Load::of(of);
            let [objects, handles, ..] = self.counts(load.as_ref());
            let tables = [
                ("vtable-bytes", of.tables.map(|it| it.bytes)),
                ("code-bytes", of.tables.map(|it| it.code_bytes)),
            ];
            let taken = ("memory-bytes", load.map(|load| load.bytes as u64));
            tables
                .into_iter()
                .chain([("objects", objects), ("handles", handles), taken])
                .map(move |(measure, value)| (name, measure, value))
        });
        let amounts = totals
            .chain(types)
            .filter_map(|(name, measure, value)| Some(Amount { name, measure, value: value? }));
        Side { amounts: amounts.collect(), ..Side::default() }
    }
}
