//! The sentences of a weighing: its conclusion, its notes and its warnings.
//!
//! The conclusion is about the process if one was weighed, and otherwise about the file. The notes say which figures
//! are exact and which are bounds. The warnings say why the figures may not be those that the user wanted.

use itertools::Itertools;
use vtable_core::Language;
use vtable_stats::{
    Interval, count_with_noun, format_bytes, format_count, format_nanos, format_percent, join_with_and,
};

use crate::data::WeighedProcess;
use crate::judge::{JudgedWeighing, PointerLayout};

/// A change is given as one number if its range is within this fraction of it, so that a few objects of unknown size
/// don't turn it into a range.
const MAX_NEGLIGIBLE_SPREAD: f64 = 0.02;
/// Objects of unknown size get a note if they are over this fraction of all objects.
const NOTABLE_SIZELESS_FRACTION: f64 = 0.01;
/// A peak gets a warning if malloc had over this fraction of the process's memory free by then.
const NOTABLE_FREE_FRACTION: f64 = 0.1;
/// The most unreadable libraries that a warning names.
const MAX_NAMED_LIBRARIES: usize = 8;
const NANOS_PER_SECOND: f64 = 1e9;

/// Formats a number of bytes, without its sign.
pub fn format_magnitude(amount: f64) -> String {
    format_bytes(amount.abs().round() as u64)
}

/// Formats a change in bytes, as "3 MiB more" or as "from 1 KiB less to 2 KiB more".
pub fn format_change(change: Interval) -> String {
    if has_notable_spread(change) {
        format!("from {} to {}", format_exact_change(change.low), format_exact_change(change.high))
    } else {
        format_exact_change(change.value)
    }
}

fn format_exact_change(change: f64) -> String {
    if change == 0.0 {
        return "the same".into();
    }
    format!("{} {}", format_magnitude(change), if change < 0.0 { "less" } else { "more" })
}

fn has_notable_spread(change: Interval) -> bool {
    change.high - change.low > MAX_NEGLIGIBLE_SPREAD * change.value.abs()
}

/// Formats a number with its noun, as "1 object" or as "1,000 objects".
fn format_quantity(number: u64, noun: &str) -> String {
    count_with_noun(format_count(number), noun)
}

/// Returns the words that show a change to be a bound, with a space after them, or nothing if it isn't one.
///
/// The count of handles may be too high, and each handle favours the thin layout. So a change that favours the thin
/// layout may really be smaller, and one that favours the fat layout may really be larger.
fn bound_prefix(current_layout: Option<PointerLayout>, change: Interval) -> &'static str {
    let Some(current_layout) = current_layout else { return "" };
    if has_notable_spread(change) || change.value == 0.0 {
        return "";
    }
    let other_is_smaller = change.value < 0.0;
    let favours_thin = match current_layout {
        PointerLayout::Thin => !other_is_smaller,
        PointerLayout::Fat => other_is_smaller,
    };
    if favours_thin { "up to " } else { "at least " }
}

impl JudgedWeighing<'_> {
    pub(super) fn conclusion(&self) -> String {
        match &self.weighing.process {
            Some(process) => self.process_summary(process),
            None => self.file_summary(),
        }
    }

    /// Says what a process spent on vtable pointers, and what the other layout would change.
    fn process_summary(&self, process: &WeighedProcess) -> String {
        let moment = self.describe_moment(process);
        let name = &self.weighing.file.name;
        let resident_bytes = process.resident_bytes as f64;
        let resident = format_magnitude(resident_bytes);
        if self.footprints.is_empty() {
            return format!(
                "{moment}, {name} had no object with a vtable and no `dyn` handle in its {resident}."
            );
        }

        let layout = self.dominant_layout();
        let objects = format_quantity(self.object_count() as u64, "object");
        let handles = format_quantity(self.handle_count() as u64, "handle");
        let pointers = match layout {
            Some(PointerLayout::Thin) => format!("the vtable pointers of {objects} with up to {handles}"),
            Some(PointerLayout::Fat) => format!("the second words of up to {handles} for {objects}"),
            None => format!("vtable pointers for {objects} with up to {handles}"),
        };
        let estimated = if self.is_estimate() { "an estimated " } else { "" };
        let spent = format_magnitude(self.pointer_bytes());
        let spent_share = format_percent(self.pointer_bytes() / resident_bytes);

        let in_other_layout = match layout {
            Some(PointerLayout::Thin) => "with the pointer in each handle, as in Rust,",
            Some(PointerLayout::Fat) => "with the pointer in each object, as in C++,",
            None => "with each type in the other layout,",
        };
        let change = self.total_change();
        let bound = bound_prefix(layout, change);
        let difference = format_change(change);
        let at_most = if has_notable_spread(change) { "at most " } else { "" };
        let change_share = format_percent(change.low.abs().max(change.high.abs()) / resident_bytes);

        format!(
            "{moment}, {name} spent {estimated}{spent} on {pointers}, which is {spent_share} of its {resident}; \
             {in_other_layout} it would take {bound}{difference} ({at_most}{change_share}), after malloc's rounding."
        )
    }

    /// Says when a process was weighed, in words that can start a sentence.
    fn describe_moment(&self, process: &WeighedProcess) -> String {
        let Some(command) = process.command else { return "When it was weighed".into() };
        if command.peak_bytes.is_some() && self.missed_peak().is_none() {
            "At its peak".into()
        } else {
            format!("{} into its run", format_nanos(command.seconds * NANOS_PER_SECOND))
        }
    }

    /// Says how much of the file, and how many of its relocations, its vtables take.
    pub(super) fn file_summary(&self) -> String {
        let file = &self.weighing.file;
        let totals = self.vtable_totals;
        if totals.vtables == 0 {
            return format!("No vtable was found in {}.", file.name);
        }

        let relocations = match totals.relocations {
            0 => "no relocation".into(),
            number => {
                format!("{} of its {}", format_count(number), format_quantity(file.relocations, "relocation"))
            }
        };
        format!(
            "{} has {} of {}, which is {} of its {} of code and data, and they take {relocations} at each start.",
            file.name,
            format_quantity(totals.vtables, "vtable"),
            format_bytes(totals.bytes),
            format_percent(totals.bytes as f64 / file.loaded_bytes.max(1) as f64),
            format_bytes(file.loaded_bytes),
        )
    }

    /// Returns the notes on a process: what belongs to no type, what is exact, and what is only a bound.
    pub(super) fn process_notes(&self, process: &WeighedProcess) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.footprints.is_empty() {
            notes.push(self.memory_breakdown(process));
            notes.extend(self.accuracy_notes().into_iter().map(String::from));
        }

        if self.is_estimate() {
            notes.push(format!(
                "{} lay in the {} that glibc's malloc doesn't manage, where nothing marks what is free and the \
                 rounding isn't known. Left out are {} more that nothing reachable pointed to. The counts are \
                 estimates, and stale handles may swell them.",
                format_quantity(self.foreign_object_count() as u64, "object"),
                format_bytes(process.foreign_bytes),
                format_count(process.unreached),
            ));
        }

        let sizeless_objects = self.total(|footprint| match footprint.weighed_type.size {
            Some(_) => 0.0,
            None => footprint.counts.objects as f64,
        });
        if sizeless_objects > NOTABLE_SIZELESS_FRACTION * self.object_count() {
            notes.push(format!(
                "No file tells the size of {}, so it is bounded by the room that each had. Build with -g or \
                 -fsized-deallocation for exact sizes.",
                format_quantity(sizeless_objects as u64, "object"),
            ));
        }

        if process.control_blocks > 0 {
            notes.push(format!(
                "The {} of shared_ptr would keep their vtable pointers in either layout, and aren't counted.",
                format_quantity(process.control_blocks, "control block"),
            ));
        }

        let stops = process.command.map_or(1, |command| command.stops);
        notes.push(format!(
            "It was stopped {}, for {} in all.",
            format_quantity(stops, "time"),
            format_nanos(process.stopped_seconds * NANOS_PER_SECOND),
        ));
        notes
    }

    /// Accounts for all of a process's resident memory.
    fn memory_breakdown(&self, process: &WeighedProcess) -> String {
        let counted_bytes = self.total(|footprint| footprint.bytes);
        let other_bytes =
            (process.resident_bytes as f64 - counted_bytes - process.free_bytes as f64).max(0.0);
        format!(
            "These objects and handles took {}, and malloc had {} free. The other {} belongs to no type here: it is \
             other data, code and stacks.",
            format_magnitude(counted_bytes),
            format_bytes(process.free_bytes),
            format_magnitude(other_bytes),
        )
    }

    /// Says how far the counts can be trusted, for each language that has any.
    fn accuracy_notes(&self) -> Vec<&'static str> {
        let has_language =
            |language| self.footprints.iter().any(|footprint| footprint.weighed_type.language == language);

        let mut notes = Vec::new();
        if has_language(Language::Cpp) && !self.is_estimate() {
            notes.push(
                "C++'s objects on the heap are exact, but for any that were destroyed in a block that is still in \
                 use. A stack may add a few.",
            );
        }
        if has_language(Language::Rust) {
            notes.push(
                "Rust's objects are those that a `dyn` handle points to. Others of the same types can't be seen.",
            );
        }
        notes.push(
            "Handles are an upper bound: a stale one in a container counts, and in C++ so does a pointer to the \
             concrete type.",
        );
        notes
    }

    /// Returns the notes on what the file couldn't tell, and on what lies outside it.
    pub(super) fn file_notes(&self) -> Vec<String> {
        let file = &self.weighing.file;
        let mut notes = Vec::new();
        if file.is_stripped {
            notes.push(
                "It is stripped, so any vtable that it doesn't export was found by its shape, and a few may be \
                 missed or mistaken."
                    .into(),
            );
        }

        let own_types = self.weighing.types.iter().filter(|weighed_type| weighed_type.tables.is_some());
        let unnamed_count = own_types.filter(|weighed_type| weighed_type.is_unnamed()).count();
        if unnamed_count > 0 {
            notes.push(format!(
                "Nothing names {}. For names, build with -g and don't strip (in Cargo, set debug = true).",
                format_quantity(unnamed_count as u64, "type"),
            ));
        }

        if !file.has_debug_information {
            notes.push(
                "It has no debug information, which alone shows C's tables of function pointers.".into(),
            );
        }

        let library_vtables = self.weighing.process.as_ref().map_or(0, |process| process.library_vtables);
        if library_vtables > 0 {
            notes.push(format!(
                "Its libraries have {} more, which `weigh FILE` lists.",
                format_count(library_vtables)
            ));
        }
        notes
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let Some(process) = &self.weighing.process else { return warnings };
        let resident_bytes = process.resident_bytes as f64;

        if let Some(abnormal_end) = process.command.and_then(|command| command.run.describe_abnormal_end()) {
            warnings.push(format!("The command {abnormal_end}."));
        }

        if let Some(peak_bytes) = self.missed_peak() {
            warnings.push(format!(
                "Its peak of {} was too brief to weigh. The figures are from a moment with {} of that.",
                format_bytes(peak_bytes),
                format_percent(resident_bytes / peak_bytes as f64),
            ));
        }

        let sought_peak = process.command.is_some_and(|command| command.peak_bytes.is_some());
        let free_bytes = process.free_bytes as f64;
        if sought_peak && free_bytes > NOTABLE_FREE_FRACTION * resident_bytes {
            warnings.push(format!(
                "By then malloc had {} of its memory free, so it may have had more objects at another moment, which \
                 --at can choose.",
                format_percent(free_bytes / resident_bytes),
            ));
        }

        if !process.unread.is_empty() {
            warnings.push(format!(
                "No type was looked for in {}, which couldn't be read.",
                join_with_and(process.unread.iter().unique().take(MAX_NAMED_LIBRARIES)),
            ));
        }
        warnings
    }
}
