//! The sentences that follow a weighing's conclusion: its summaries, its notes and its warnings.
//!
//! The notes say which figures are ranges or are missing, and why. The warnings say why the figures may not be those
//! that the user wanted.

use itertools::Itertools;
use vtable_core::Language;
use vtable_stats::{format_bytes, format_count, format_nanos, format_percent, join_with_and};

use super::words::{format_count_range, format_magnitude, format_quantity, has_notable_spread, short_name};
use crate::data::WeighedProcess;
use crate::judge::{Change, JudgedWeighing, PointerLayout};

/// Objects of unknown layout get a note if they are over this fraction of all objects.
const NOTABLE_SHAPELESS_FRACTION: f64 = 0.01;
/// The same for the warning about pointers to unrecognised vtables.
const NOTABLE_UNRECOGNISED_FRACTION: f64 = 0.1;
/// A peak gets a warning if malloc had over this fraction of the process's memory free by then.
const NOTABLE_FREE_FRACTION: f64 = 0.1;
/// The most unreadable libraries that a warning names.
const MAX_NAMED_LIBRARIES: usize = 8;
const NANOS_PER_SECOND: f64 = 1e9;

/// Says what the last column of the table of groups means. `layout` is the one that all its rows have now, if any.
pub fn key_to_last_column(layout: Option<PointerLayout>) -> &'static str {
    match layout {
        Some(PointerLayout::Thin) => {
            "With fat pointers, the vtable pointer moves out of each object and into every pointer to it, as in Rust."
        }
        Some(PointerLayout::Fat) => {
            "With thin pointers, the vtable pointer moves out of every pointer to an object and into the object, as \
             in C++."
        }
        None => {
            "The last column gives C++ fat pointers, with the vtable pointer in every pointer to an object. It gives \
             Rust thin pointers, with the vtable pointer in the object."
        }
    }
}

/// Says how to read the table of groups. `layout` is as for [`key_to_last_column`].
pub fn key_to_changes(layout: Option<PointerLayout>) -> String {
    format!(
        "{} The three changes are priced separately, so their savings don't add up. malloc rounds sizes up, so \
         removing a pointer of 8 bytes may save 16, or nothing.",
        key_to_last_column(layout)
    )
}

/// Lists up to `max_names` names, and says how many more there are.
fn list_names(names: impl IntoIterator<Item = String>, max_names: usize) -> String {
    let mut names = names.into_iter().collect_vec();
    if names.len() > max_names {
        let more = names.len() - max_names;
        names.truncate(max_names);
        names.push(format!("{} more", format_count(more as u64)));
    }
    join_with_and(names)
}

impl JudgedWeighing<'_> {
    /// Says how large a process was, and what it spent on vtable pointers.
    pub(super) fn process_summary(&self, process: &WeighedProcess) -> String {
        let moment = match process.command {
            None => "When it was weighed".into(),
            Some(_) if self.is_at_peak() => "At its peak".into(),
            Some(command) => format!("{} into its run", format_nanos(command.seconds * NANOS_PER_SECOND)),
        };
        let size = format!(
            "{moment}, {} had {} in memory.",
            self.weighing.file.name,
            format_bytes(process.resident_bytes)
        );
        if self.objects().value + self.handle_count() == 0.0 {
            return format!("{size} No object with a vtable and no `dyn` handle was counted.");
        }

        let objects = self.objects().value as u64;
        let estimated =
            if has_notable_spread(self.objects()) || self.is_estimate() { "an estimated " } else { "" };
        let objects = format!("{estimated}{}", format_quantity(objects, "object"));
        let handles = format_quantity(self.handle_count() as u64, "handle");
        let pointers = match self.dominant_layout() {
            Some(PointerLayout::Thin) => format!("the vtable pointers of {objects}"),
            Some(PointerLayout::Fat) => format!("the vtable pointers of up to {handles}"),
            None => format!("the vtable pointers of {objects} and their handles"),
        };
        format!("{size} It spent {} on {pointers}.", format_magnitude(self.pointer_bytes()))
    }

    /// Says how many vtables the file has, and what their relocations cost each process.
    pub(super) fn file_summary(&self) -> String {
        let file = &self.weighing.file;
        let totals = self.vtable_totals;
        let target = file.target.as_ref().map(|target| format!(" ({target})")).unwrap_or_default();
        let mut summary = format!(
            "{}{target} has {} in {} of code and data.",
            file.name,
            format_quantity(totals.vtables, "vtable"),
            format_bytes(file.loaded_bytes)
        );

        if totals.relocations > 0 {
            summary += &format!(
                " The vtables cause {} of its {} at load time.",
                format_count(totals.relocations),
                format_quantity(file.relocations, "relocation")
            );
        }
        if let Some(pages) = file.relocated_pages.filter(|pages| pages.count > 0) {
            summary += &format!(
                " That gives each process its own copy of {} ({}).",
                format_quantity(pages.count, "page"),
                format_bytes(pages.count.saturating_mul(pages.page_bytes))
            );
        }
        summary
    }

    /// Returns the lists of the dispatch that the file could do without, each with at most `max_names` names.
    pub(super) fn hierarchy_notes(&self, max_names: usize) -> Vec<String> {
        let Some(findings) = &self.weighing.file.hierarchy else { return Vec::new() };
        let mut notes = Vec::new();

        let pairs = findings.sole_implementations.iter();
        let interfaces = pairs.map(|pair| {
            format!("{} (implemented by {})", short_name(&pair.interface), short_name(&pair.implementation))
        });
        let leaves = |has_base| {
            let classes = findings.leaf_classes.iter().filter(|class| class.has_base == has_base);
            classes.map(|class| short_name(&class.name)).collect_vec()
        };
        for (heading, names) in [
            ("Interfaces with one implementation, which could be used directly", interfaces.collect_vec()),
            (
                "Classes with a vtable but no base and no subclass, whose methods needn't be virtual",
                leaves(false),
            ),
            ("Derived classes with no subclass, which can be marked final", leaves(true)),
        ] {
            if !names.is_empty() {
                notes.push(format!("{heading}: {}.", list_names(names, max_names)));
            }
        }
        notes.extend(self.hierarchy_caveats());
        notes
    }

    /// Returns the notes on how far those lists can be trusted.
    pub(super) fn hierarchy_caveats(&self) -> Vec<String> {
        let Some(findings) = &self.weighing.file.hierarchy else { return Vec::new() };
        let mut notes = Vec::new();
        if !findings.sole_implementations.is_empty() || !findings.leaf_classes.is_empty() {
            notes.push(
                "These lists go by this file alone. A library's users, a plugin or a test may add more subclasses.".into(),
            );
        }

        if findings.unplaced_types > 0 {
            notes.push(format!(
                "The class hierarchy of {} isn't known. To find it, the file needs the RTTI of gcc or clang, or \
                 debug information (-g) in a linked ELF or Mach-O file.",
                format_quantity(findings.unplaced_types, "vtable")
            ));
        }
        notes
    }

    /// Returns the notes on a process: how its count was checked, and why any figure is a range.
    pub(super) fn process_notes(&self, process: &WeighedProcess) -> Vec<String> {
        let mut notes = Vec::new();
        let objects = self.objects();
        if has_notable_spread(objects)
            && self.notable_footprints().any(|footprint| has_notable_spread(footprint.objects()))
        {
            notes.push(format!(
                "There were {} living objects. The count is a range because a destroyed object still looks alive in \
                 a pool, in an optional or under another allocator.",
                format_count_range(objects)
            ));
        }
        if self.is_estimate() {
            notes.push(format!(
                "{} lay in memory that glibc's malloc doesn't manage, where nothing marks what is free. They were \
                 counted because something pointed to them, so a stale pointer may have added some dead ones.",
                format_quantity(self.foreign_object_count() as u64, "object"),
            ));
        }

        let shapeless = self.notable_footprints().filter(|footprint| {
            footprint.has_unknown_shape()
                && Change::ALL.iter().any(|&change| has_notable_spread(footprint.change(change)))
        });
        let shapeless_objects: f64 = shapeless.map(|footprint| footprint.counts.objects as f64).sum();
        if shapeless_objects > NOTABLE_SHAPELESS_FRACTION * objects.value {
            notes.push(format!(
                "The exact layout of {} isn't known, so their savings are ranges. Build with debug information (-g) \
                 to narrow them.",
                format_quantity(shapeless_objects as u64, "object"),
            ));
        }

        let has_language =
            |language| self.notable_footprints().any(|footprint| footprint.weighed_type.language == language);
        if has_language(Language::Rust) {
            notes.push("A Rust object is counted only if a `dyn` handle points to it.".into());
        }
        if has_language(Language::Rust) || has_language(Language::Cpp) {
            notes.push(
                "The counts of handles may be too high. They include stale pointers in containers and, in C++, \
                 pointers to the concrete type."
                    .into(),
            );
        }
        if process.control_blocks > 0 {
            notes.push(format!(
                "Not counted: {} of shared_ptr, whose vtable pointers would stay.",
                format_quantity(process.control_blocks, "control block"),
            ));
        }

        let stops = process.command.map_or(1, |command| command.stops);
        notes.push(format!(
            "To count its objects, the process was paused {}, for {} in all.",
            format_quantity(stops, "time"),
            format_nanos(process.stopped_seconds * NANOS_PER_SECOND),
        ));
        notes
    }

    /// Says what the count of the words that hold a vtable's address found.
    pub(super) fn census_note(&self, process: &WeighedProcess) -> Option<String> {
        let census = process.census?;
        Some(format!(
            "As a check, a separate scan found {} with a vtable's address. Of those, {} were leftovers in memory that is \
             known to be unused.",
            format_quantity(census.vtable_words, "word"),
            format_count(census.dead_words),
        ))
    }

    /// Returns the notes on what the file couldn't tell, and on what lies outside it.
    pub(super) fn file_notes(&self) -> Vec<String> {
        let file = &self.weighing.file;
        let mut notes = Vec::new();
        if file.is_unlinked {
            notes.push(
                "The file hasn't been linked, so its relocations and the code that only vtables keep alive aren't \
                 known. The linker may also drop the vtables that nothing uses."
                    .into(),
            );
        } else if file.kept_code_bytes.is_none() {
            notes.push("The code that only vtables refer to wasn't measured, because only x86-64's code can be decoded.".into());
        }

        if file.is_stripped {
            notes.push(
                "The file is stripped, so any vtable that it doesn't export was recognised by its contents alone, \
                 and a few may be missed or mistaken."
                    .into(),
            );
        }
        if file.lacks_function_bounds {
            notes.push(
                "The sizes of its methods aren't known, because nothing in it tells where they end.".into(),
            );
        }
        if file.unconfirmed_bytes > 0 {
            notes.push(format!(
                "Another {} may be vtables with neither a symbol nor RTTI. They aren't counted, since confirming \
                 them takes disassembly, which works only for x86-64.",
                format_bytes(file.unconfirmed_bytes)
            ));
        }

        let own_types = self.weighing.types.iter().filter(|weighed_type| weighed_type.tables.is_some());
        let unnamed_count = own_types.filter(|weighed_type| weighed_type.is_unnamed()).count();
        if unnamed_count > 0 && !file.is_unlinked {
            notes.push(format!(
                "No name was found for {}. For names, build with -g and don't strip (in Cargo, set debug = true).",
                format_quantity(unnamed_count as u64, "type"),
            ));
        }

        if file.missing_debug_units > 0 {
            notes.push(format!(
                "The debug information of {} is in .dwo files that weren't found. Put them, or a .dwp file, beside the \
                 program.",
                format_quantity(file.missing_debug_units, "source file"),
            ));
        } else if !file.has_debug_information && self.vtable_totals.vtables == 0 {
            notes.push(
                "C's tables of function pointers show only in a linked file with debug information (-g)."
                    .into(),
            );
        }

        let library_vtables = self.weighing.process.as_ref().map_or(0, |process| process.library_vtables);
        if library_vtables > 0 {
            notes.push(format!(
                "Its libraries have another {}. To see those, weigh each library's file.",
                format_quantity(library_vtables, "vtable")
            ));
        }
        notes
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let Some(process) = &self.weighing.process else { return warnings };
        let resident_bytes = process.resident_bytes as f64;

        warnings.extend(process.caveat.map(String::from));
        if let Some(abnormal_end) = process.command.and_then(|command| command.run.describe_abnormal_end()) {
            warnings.push(format!(
                "The command {abnormal_end}. Before you rely on the figures, check that it had done its usual \
                 work."
            ));
        }

        if let Some(peak_bytes) = self.missed_peak() {
            warnings.push(format!(
                "The command's peak of {} was too brief to weigh. The figures are from a moment when it had {} of \
                 that. Make it pause at its peak, or choose a moment with --at.",
                format_bytes(peak_bytes),
                format_percent(resident_bytes / peak_bytes as f64),
            ));
        }

        let sought_peak = process.command.is_some_and(|command| command.peak_bytes.is_some());
        let free_bytes = process.free_bytes as f64;
        if sought_peak && free_bytes > NOTABLE_FREE_FRACTION * resident_bytes {
            warnings.push(format!(
                "When the command was weighed, {} of its memory was in blocks that it had freed. So it may have had \
                 more objects at another moment. To weigh another, use --at.",
                format_percent(free_bytes / resident_bytes),
            ));
        }

        let unrecognised_words = self.unrecognised_words();
        if unrecognised_words as f64 > NOTABLE_UNRECOGNISED_FRACTION * self.objects().value {
            warnings.push(format!(
                "{} lead to tables of functions that weren't recognised as vtables, so their objects are missing. They \
                 may be C's, or from clang's relative vtables. If the program is stripped, weigh a build that isn't.",
                format_quantity(unrecognised_words, "pointer"),
            ));
        }

        if !process.unread.is_empty() {
            warnings.push(format!(
                "{} couldn't be read, so the objects of any types from there are missing. Check that you may read \
                 each file, and that it hasn't been deleted or replaced.",
                join_with_and(process.unread.iter().unique().take(MAX_NAMED_LIBRARIES)),
            ));
        }
        warnings
    }
}
