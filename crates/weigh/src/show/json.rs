//! The document that `weigh --json` prints, whose rows for the types are also those of `types.csv`.
//!
//! A figure that doesn't apply is `None`, which is `null` in the JSON and an empty cell in the CSV.

use serde::Serialize;
use vtable_core::Language;
use vtable_stats::Interval;

use crate::data::{MemoryAccount, RepeatedMethod, SoleImplementation, WeighedType, Weighing};
use crate::judge::{Change, JudgedWeighing, TypeFootprint, TypeGroup};

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct WeighJson<'a> {
    /// The sentences that the text starts with.
    conclusion: String,
    /// The same as `conclusion`.
    answer: String,
    /// The verdict of the conclusion, or `None` if it gives none.
    is_worthwhile: Option<bool>,
    /// The file's format and processor.
    target: Option<&'a str>,
    /// The figures for the whole file and the whole process.
    totals: WeighTotals,
    /// The bytes that the other layout would add, if a process was weighed.
    change_bytes: Option<ChangeRange>,
    /// Where all the resident memory was.
    memory: Option<MemoryPlaces>,
    /// A row for each base class or trait, the heaviest first.
    groups: Vec<GroupRow<'a>>,
    /// A row for each type.
    types: Vec<TypeRow<'a>>,
    /// The methods that are compiled again for each type, the largest first.
    repeated: &'a [RepeatedMethod],
    /// The interfaces that have one implementation in the file.
    sole_implementations: &'a [SoleImplementation],
    /// The classes that have a vtable, and no subclass in the file.
    leaf_classes: Vec<LeafClassRow<'a>>,
    /// How long the process was stopped for, in all.
    stopped_seconds: Option<f64>,
    /// The command's exit status as a shell would give it, if we ran a command.
    exit_status: Option<i32>,
    /// The notes on the process, and then those on the file.
    notes: Vec<String>,
}

impl<'a> WeighJson<'a> {
    pub fn new(judged: &JudgedWeighing<'a>) -> Self {
        let weighing = judged.weighing;
        let process = weighing.process.as_ref();
        let conclusion = judged.conclusion();
        let findings = weighing.file.hierarchy.as_ref();
        let leaf_classes = findings.iter().flat_map(|findings| &findings.leaf_classes);

        let mut notes = process.map_or_else(Vec::new, |process| judged.process_notes(process));
        notes.extend(judged.hierarchy_caveats());
        notes.extend(judged.file_notes());

        Self {
            answer: conclusion.clone(),
            conclusion,
            totals: WeighTotals::new(judged),
            change_bytes: process.is_some().then(|| judged.total_change(Change::OtherLayout).into()),
            is_worthwhile: judged.is_worthwhile(),
            target: weighing.file.target.as_deref(),
            memory: process.and_then(|process| process.account).map(MemoryPlaces::from),
            groups: judged.groups.iter().map(|group| GroupRow::new(group, process.is_some())).collect(),
            sole_implementations: findings.map_or(&[], |findings| &findings.sole_implementations),
            leaf_classes: leaf_classes
                .map(|class| LeafClassRow { name: &class.name, has_base: class.has_base })
                .collect(),
            types: TypeRow::all(weighing),
            repeated: &weighing.file.repeated,
            stopped_seconds: process.map(|process| process.stopped_seconds),
            exit_status: process
                .and_then(|process| process.command)
                .map(|command| command.run.ending.shell_status()),
            notes,
        }
    }
}

/// The range of a change in bytes, which is negative for a saving.
#[derive(Serialize)]
struct ChangeRange {
    /// The least that would be added.
    low: f64,
    /// The most that would be added.
    high: f64,
}

impl From<Interval> for ChangeRange {
    fn from(range: Interval) -> Self {
        Self { low: range.low, high: range.high }
    }
}

/// The parts of the resident memory, as [`MemoryAccount`] describes them.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct MemoryPlaces {
    malloc_in_use_bytes: u64,
    malloc_free_bytes: u64,
    other_allocator_bytes: u64,
    stack_bytes: u64,
    static_bytes: u64,
    file_bytes: u64,
    unread_bytes: u64,
}

impl From<MemoryAccount> for MemoryPlaces {
    fn from(account: MemoryAccount) -> Self {
        Self {
            malloc_in_use_bytes: account.malloc_in_use,
            malloc_free_bytes: account.malloc_free,
            other_allocator_bytes: account.foreign,
            stack_bytes: account.stacks,
            static_bytes: account.static_data,
            file_bytes: account.files,
            unread_bytes: account.unread,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct LeafClassRow<'a> {
    name: &'a str,
    has_base: bool,
}

/// The figures for all the types of one base class or trait. From `objects` on, they need a process.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct GroupRow<'a> {
    name: &'a str,
    types: usize,
    vtable_bytes: u64,
    objects: Option<u64>,
    /// What the objects and handles take now.
    bytes: Option<u64>,
    /// What they would take with no vtable pointer.
    plain_bytes: Option<u64>,
    /// What they would take without an allocation for each object.
    pooled_bytes: Option<u64>,
    /// The range of the bytes that each of the three changes would add.
    plain_change: Option<ChangeRange>,
    pooled_change: Option<ChangeRange>,
    layout_change: Option<ChangeRange>,
}

impl<'a> GroupRow<'a> {
    fn new(group: &TypeGroup<'a>, has_process: bool) -> Self {
        let if_process = |figure: f64| has_process.then_some(figure as u64);
        let range_of = |change| has_process.then(|| group.change(change).into());
        Self {
            name: group.name,
            types: group.types.len(),
            vtable_bytes: group.vtable_totals.bytes,
            objects: if_process(group.objects().value),
            bytes: if_process(group.bytes()),
            plain_bytes: if_process(group.bytes() + group.change(Change::NoVtable).value),
            pooled_bytes: if_process(group.bytes() + group.change(Change::NoAllocation).value),
            plain_change: range_of(Change::NoVtable),
            pooled_change: range_of(Change::NoAllocation),
            layout_change: range_of(Change::OtherLayout),
        }
    }
}

/// The figures for the whole file and, from `objects` on, for the whole process.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct WeighTotals {
    /// The number of vtables in the file.
    vtables: u64,
    /// The number of slots in those vtables.
    slots: u64,
    /// The size of the vtables themselves.
    vtable_bytes: u64,
    /// The size of C++'s run-time type information (RTTI).
    rtti_bytes: u64,
    /// The number of relocations within the vtables. Only a linked file has the figures about relocations.
    relocations: Option<u64>,
    /// The size of those relocations' entries in the file.
    relocation_bytes: Option<u64>,
    /// The number of pages that those relocations write to.
    dirty_pages: Option<u64>,
    /// The number of relocations within the RTTI.
    rtti_relocations: Option<u64>,
    /// The number of vtables that have the same contents as an earlier one.
    duplicates: u64,
    /// The size of those duplicates.
    duplicate_bytes: u64,
    /// The size of the functions that nothing but vtables refers to, if the code can be decoded.
    kept_code_bytes: Option<u64>,
    /// What relative vtables, with 32-bit offsets, would save.
    relative_saving_bytes: u64,
    /// The size of all the file's code and data.
    loaded_bytes: u64,
    /// The best estimate of the number of living objects.
    objects: Option<u64>,
    /// The fewest and the most living objects that there can have been.
    min_objects: Option<u64>,
    max_objects: Option<u64>,
    /// The number of handles to them.
    handles: Option<u64>,
    /// The bytes in vtable pointers, whether those are in objects or in handles.
    pointer_bytes: Option<u64>,
    /// What all the objects and handles take with the vtable pointers in the objects.
    thin_bytes: Option<u64>,
    /// What they take with the vtable pointers in the handles.
    fat_bytes: Option<u64>,
    /// What they take with no vtable pointers.
    plain_bytes: Option<u64>,
    /// The process's resident memory.
    resident_bytes: Option<u64>,
    /// The part of that which could hold objects, and wasn't searched.
    unread_bytes: Option<u64>,
}

impl WeighTotals {
    pub fn new(judged: &JudgedWeighing) -> Self {
        let file = &judged.weighing.file;
        let vtables = judged.vtable_totals;
        let process = judged.weighing.process.as_ref();
        let if_process = |total: f64| process.is_some().then_some(total as u64);
        let if_linked = |total: u64| (!file.is_unlinked).then_some(total);
        Self {
            vtables: vtables.vtables,
            slots: vtables.slots,
            vtable_bytes: vtables.bytes,
            rtti_bytes: file.rtti_bytes,
            relocations: if_linked(vtables.relocations),
            relocation_bytes: if_linked(vtables.relocation_bytes),
            dirty_pages: file.relocated_pages.map(|pages| pages.count),
            rtti_relocations: if_linked(file.rtti_relocations),
            duplicates: vtables.duplicates,
            duplicate_bytes: file.duplicate_bytes,
            kept_code_bytes: file.kept_code_bytes,
            relative_saving_bytes: file.relative_saving_bytes,
            loaded_bytes: file.loaded_bytes,
            objects: if_process(judged.objects().value),
            min_objects: if_process(judged.objects().low),
            max_objects: if_process(judged.objects().high),
            handles: if_process(judged.handle_count()),
            pointer_bytes: if_process(judged.pointer_bytes()),
            // Each type's bytes are rounded down as in its row, so that the rows add up to the total.
            thin_bytes: if_process(judged.total(|footprint| footprint.layout_bytes().thin.value.floor())),
            fat_bytes: if_process(judged.total(|footprint| footprint.layout_bytes().fat.value.floor())),
            plain_bytes: if_process(
                judged.total(|footprint| footprint.bytes_after(Change::NoVtable).value.floor()),
            ),
            unread_bytes: judged.unread_bytes(),
            resident_bytes: process.map(|process| process.resident_bytes),
        }
    }

    /// Returns every total with its key in the JSON, in the order in which `compare` takes them.
    pub fn by_name(&self) -> [(&'static str, Option<u64>); 23] {
        [
            ("vtables", Some(self.vtables)),
            ("slots", Some(self.slots)),
            ("vtable-bytes", Some(self.vtable_bytes)),
            ("rtti-bytes", Some(self.rtti_bytes)),
            ("relocations", self.relocations),
            ("relocation-bytes", self.relocation_bytes),
            ("dirty-pages", self.dirty_pages),
            ("rtti-relocations", self.rtti_relocations),
            ("duplicates", Some(self.duplicates)),
            ("duplicate-bytes", Some(self.duplicate_bytes)),
            ("kept-code-bytes", self.kept_code_bytes),
            ("relative-saving-bytes", Some(self.relative_saving_bytes)),
            ("loaded-bytes", Some(self.loaded_bytes)),
            ("objects", self.objects),
            ("min-objects", self.min_objects),
            ("max-objects", self.max_objects),
            ("handles", self.handles),
            ("pointer-bytes", self.pointer_bytes),
            ("thin-bytes", self.thin_bytes),
            ("fat-bytes", self.fat_bytes),
            ("plain-bytes", self.plain_bytes),
            ("resident-bytes", self.resident_bytes),
            ("unread-bytes", self.unread_bytes),
        ]
    }
}

/// The figures for a type. A library's type has none about the file, and an uncounted type has none about objects.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct TypeRow<'a> {
    /// The executable or the library that has the type's vtables.
    program: &'a str,
    /// The type's name.
    #[serde(rename = "type")]
    name: &'a str,
    /// The number of the type's vtables.
    vtables: Option<u64>,
    /// The size of those vtables.
    vtable_bytes: Option<u64>,
    /// The number of relocations within them.
    relocations: Option<u64>,
    /// The size of the methods that the type doesn't inherit.
    code_bytes: Option<u64>,
    /// The best estimate of the number of living objects.
    objects: Option<u64>,
    /// The fewest and the most living objects that there can have been. These two aren't in the CSV.
    min_objects: Option<u64>,
    max_objects: Option<u64>,
    /// The size of one object, if the file tells it.
    object_bytes: Option<u64>,
    /// The number of handles to the objects.
    handles: Option<u64>,
    /// What all the objects and handles take with the vtable pointers in the objects.
    thin_bytes: Option<u64>,
    /// What they take with the vtable pointers in the handles.
    fat_bytes: Option<u64>,
    /// The class at the root of the type's hierarchy, or the traits that it implements, if the file tells.
    base: Option<&'a str>,
    /// What the objects and handles take with no vtable pointers.
    plain_bytes: Option<u64>,
}

impl<'a> TypeRow<'a> {
    pub fn all(weighing: &'a Weighing) -> Vec<Self> {
        weighing.types.iter().map(|weighed_type| Self::new(weighed_type, weighing)).collect()
    }

    fn new(weighed_type: &'a WeighedType, weighing: &Weighing) -> Self {
        let is_counted = weighing.process.is_some()
            && weighed_type.language != Language::C
            && weighed_type.control_block_bytes().is_none()
            && !weighed_type.is_rtti();
        // A type that was counted, but had no objects or handles, gets zeros.
        let footprint = TypeFootprint::new(weighed_type);
        let if_counted =
            |figure: fn(&TypeFootprint) -> u64| is_counted.then(|| footprint.as_ref().map_or(0, figure));

        let totals = weighed_type.tables;
        Self {
            program: &weighed_type.program,
            name: &weighed_type.name,
            vtables: totals.map(|totals| totals.vtables),
            vtable_bytes: totals.map(|totals| totals.bytes),
            relocations: totals.filter(|_| !weighing.file.is_unlinked).map(|totals| totals.relocations),
            code_bytes: totals
                .filter(|_| !weighing.file.lacks_function_bounds)
                .map(|totals| totals.code_bytes),
            objects: if_counted(|footprint| footprint.counts.objects),
            min_objects: if_counted(|footprint| footprint.objects().low as u64),
            max_objects: if_counted(|footprint| footprint.objects().high as u64),
            object_bytes: weighed_type.size,
            handles: if_counted(|footprint| footprint.counts.handles),
            thin_bytes: if_counted(|footprint| footprint.layout_bytes().thin.value as u64),
            fat_bytes: if_counted(|footprint| footprint.layout_bytes().fat.value as u64),
            base: weighed_type.base.as_deref(),
            plain_bytes: if_counted(|footprint| footprint.bytes_after(Change::NoVtable).value as u64),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_str};
    use vtable_core::RecordContext;
    use vtable_report::to_json;

    use super::*;

    const MACHINE: &str =
        r#"{"cpu": "", "architecture": "", "cpus": 1, "caches": [], "system": "", "kernel": ""}"#;
    const BUILD: &str = r#"{
        "version": "", "target": "", "compilers": [], "extra_flags": [], "set_aside": [], "harness_optimised": true
    }"#;
    /// A file without vtables, in which no two other figures are equal.
    const WEIGHING: &str = r#"{"types": [], "file": {
        "name": "app", "is_stripped": false, "has_debug_information": true, "repeated": [],
        "loaded_bytes": 1, "relocations": 2, "rtti_bytes": 3, "rtti_relocations": 4, "construction_bytes": 5,
        "duplicate_bytes": 6, "kept_code_bytes": 7, "relative_saving_bytes": 8
    }}"#;

    fn with_judged_weighing(test: impl FnOnce(&JudgedWeighing)) {
        let machine = from_str(MACHINE).unwrap();
        let build = from_str(BUILD).unwrap();
        let weighing = from_str(WEIGHING).unwrap();
        let context =
            RecordContext { kind: &"a weighing", command: None, machine: &machine, build: &build, seed: 1 };
        test(&JudgedWeighing::new(context, &weighing));
    }

    #[test]
    fn the_conclusion_and_the_answer_are_the_same_sentence() {
        with_judged_weighing(|judged| {
            let document = to_json(&WeighJson::new(judged));
            assert_eq!(document["conclusion"], "No vtable was found in app.");
            assert_eq!(document["answer"], document["conclusion"]);
        });
    }

    #[test]
    fn compare_gets_every_total_under_its_key_in_the_json() {
        with_judged_weighing(|judged| {
            let totals = WeighTotals::new(judged);
            assert_eq!(Value::from_iter(totals.by_name()), to_json(&totals));
        });
    }
}
