//! Works out what each type's objects and handles take now, and what they would take in the other layout.
//!
//! Moving a C++ type to Rust's layout takes the vtable pointers out of each object, and adds a word to each handle.
//! Moving a Rust type to C++'s does the reverse. Counting those words isn't enough, for three reasons:
//!
//! - Sizes are rounded: to the type's alignment, and again by malloc if the object has a block to itself. Blocks of 8
//!   and of 16 bytes both take a chunk of 32, so a saving may vanish, or may double.
//! - A handle that is a field of an object changes that object's size, and is rounded with it.
//! - An object that is a member of another changes the size of the outer one's block.
//!
//! Where a type's size or its allocator isn't known, the result is a range. The [`Interval`]s here are such ranges, and
//! are not confidence intervals.

use std::ops::Range;

use itertools::Itertools;
use vtable_core::{Language, RecordContext};
use vtable_stats::Interval;

use crate::data::{LiveCounts, VtableTotals, WeighedType, Weighing, chunk_bytes_for};

const WORD: f64 = crate::data::WORD as f64;
/// Sizes are capped at this before malloc's rounding, so that an absurd one in a stored record can't overflow.
const MAX_BLOCK_BYTES: f64 = 1e15;
/// A snapshot has missed the command's peak if it has less than this fraction of the peak's memory.
const MIN_FRACTION_OF_PEAK: f64 = 0.9;
/// The counts are estimates if the apparent objects in foreign memory exceed this fraction of all the counted objects.
const MAX_FOREIGN_FRACTION: f64 = 0.01;
/// Both layouts matter to a process if the fat one's fraction of its pointer bytes is in this range.
const MIXED_FAT_FRACTIONS: Range<f64> = 0.05..0.95;

/// Where the vtable pointer is kept.
#[derive(Clone, Copy, PartialEq)]
pub enum PointerLayout {
    /// The pointer is in the object, as in C++, and a handle is one word.
    Thin,
    /// The pointer is in the handle, as in Rust, and a handle is two words.
    Fat,
}

/// What one type's objects and handles take in each layout.
pub struct LayoutBytes {
    pub thin: Interval,
    pub fat: Interval,
}

/// The memory that one type's objects and handles take.
pub struct TypeFootprint<'a> {
    pub weighed_type: &'a WeighedType,
    pub counts: &'a LiveCounts,
    /// The layout that the type has now.
    pub layout: PointerLayout,
    /// The bytes in vtable pointers, whether those are in the objects or in the handles.
    pub pointer_bytes: f64,
    /// The bytes that the objects and handles take now, with malloc's overhead.
    pub bytes: f64,
    /// The bytes that the other layout would add, which are negative if it would save.
    pub change: Interval,
}

impl<'a> TypeFootprint<'a> {
    /// Returns the footprint of a type, or `None` if it has no objects and no handles.
    pub fn new(weighed_type: &'a WeighedType) -> Option<Self> {
        let counts = weighed_type.live.as_ref()?;
        let layout =
            if weighed_type.language == Language::Rust { PointerLayout::Fat } else { PointerLayout::Thin };
        let model = LayoutModel { counts, layout };
        Some(Self {
            weighed_type,
            counts,
            layout,
            pointer_bytes: model.pointer_bytes(),
            bytes: model.current_bytes(),
            change: model.change_range(weighed_type.size.is_some()),
        })
    }

    pub fn layout_bytes(&self) -> LayoutBytes {
        let current = Interval::exact(self.bytes);
        let other = self.change.map(|change| (self.bytes + change).max(0.0));
        match self.layout {
            PointerLayout::Thin => LayoutBytes { thin: current, fat: other },
            PointerLayout::Fat => LayoutBytes { thin: other, fat: current },
        }
    }
}

/// The arithmetic of moving one type to the other layout. Every size is in bytes.
struct LayoutModel<'a> {
    counts: &'a LiveCounts,
    /// The layout that the type has now.
    layout: PointerLayout,
}

impl LayoutModel<'_> {
    fn objects(&self) -> f64 {
        self.counts.objects as f64
    }

    /// Returns the number of handles outside counted objects. The others are part of their holders' sizes.
    fn loose_handles(&self) -> f64 {
        (self.counts.handles - self.counts.held) as f64
    }

    /// Returns the number of vtable pointers that an object has, or would have, in the thin layout.
    fn vptrs_per_object(&self) -> f64 {
        match self.layout {
            PointerLayout::Thin => self.counts.vptrs_per_object as f64,
            PointerLayout::Fat => 1.0,
        }
    }

    /// Returns the bytes that the move adds to an object for each vtable pointer. Each handle changes by the opposite.
    fn change_per_vptr(&self) -> f64 {
        match self.layout {
            PointerLayout::Thin => -WORD,
            PointerLayout::Fat => WORD,
        }
    }

    fn pointer_bytes(&self) -> f64 {
        let pointers = match self.layout {
            PointerLayout::Thin => self.objects() * self.vptrs_per_object(),
            PointerLayout::Fat => self.counts.handles as f64,
        };
        WORD * pointers
    }

    fn current_bytes(&self) -> f64 {
        let size = self.counts.size_or_bound as f64;
        // A member's bytes are counted under its own type.
        let object_bytes = (self.objects() * size - self.counts.member_bytes as f64).max(0.0);
        let handle_size = match self.layout {
            PointerLayout::Thin => WORD,
            PointerLayout::Fat => 2.0 * WORD,
        };
        object_bytes + self.malloc_overhead(size) + self.loose_handles() * handle_size
    }

    /// Returns what all the boxed objects' chunks take beyond the objects themselves, if each object has this size.
    fn malloc_overhead(&self, size: f64) -> f64 {
        let overheads = self.counts.boxed.iter().map(|(&prefix_bytes, &objects)| {
            let requested_bytes = (prefix_bytes as f64 + size).min(MAX_BLOCK_BYTES);
            let overhead_of_one = chunk_bytes_for(requested_bytes as u64) as f64 - size;
            objects as f64 * overhead_of_one
        });
        overheads.sum()
    }

    /// Returns the size in the other layout of an object that has this size now, if so many vtable pointers move.
    fn size_after_move(&self, size: f64, vptrs: f64) -> f64 {
        let handle_fields = self.counts.fields as f64;
        let unaligned = (size + self.change_per_vptr() * (vptrs - handle_fields)).max(0.0);
        let alignment = WORD.max(self.counts.alignment as f64);
        (unaligned / alignment).ceil() * alignment
    }

    /// Returns the bytes that the other layout would add in all, if each object has this size now.
    fn change(&self, size: f64) -> f64 {
        let own_vptrs = self.vptrs_per_object();
        let own_change = self.objects() * (self.size_after_move(size, own_vptrs) - size);

        // The members' pointers are counted under their own types, but they affect how this type's blocks are rounded.
        let member_vptrs = (self.counts.member_pointers as f64 / self.objects().max(1.0)).round();
        let size_with_members = self.size_after_move(size, own_vptrs + member_vptrs);
        let object_change = own_change + self.malloc_overhead(size_with_members) - self.malloc_overhead(size);

        object_change - self.change_per_vptr() * self.loose_handles()
    }

    /// Returns the range of [`Self::change`], allowing for what isn't known of the size and of the allocator.
    fn change_range(&self, is_size_known: bool) -> Interval {
        // A block tells its object's size only to within a word. The object is at least as large as its known pointers.
        let max_size = self.counts.size_or_bound as f64;
        let min_size = if is_size_known {
            max_size
        } else {
            let known_bytes = WORD * (self.vptrs_per_object() + self.counts.fields as f64);
            (max_size - WORD).max(known_bytes).min(max_size)
        };
        let mut changes = [self.change(max_size), self.change(min_size)];
        changes.sort_by(f64::total_cmp);
        let [low, high] = changes;

        // Another allocator's size classes may swallow the change in each object's size, or double it.
        let change_in_size = self.size_after_move(max_size, self.vptrs_per_object()) - max_size;
        let uncertainty = self.counts.foreign as f64 * change_in_size.abs();
        Interval { value: (low + high) / 2.0, low: low - uncertainty, high: high + uncertainty }
    }
}

/// A weighing, with the figures that follow from it.
pub struct JudgedWeighing<'a> {
    pub context: RecordContext<'a>,
    pub weighing: &'a Weighing,
    /// The totals of all the file's vtables.
    pub vtable_totals: VtableTotals,
    /// The footprints of the types that have objects or handles, the largest first.
    pub footprints: Vec<TypeFootprint<'a>>,
}

impl<'a> JudgedWeighing<'a> {
    pub fn new(context: RecordContext<'a>, weighing: &'a Weighing) -> Self {
        let types = &weighing.types;
        let vtable_totals = types
            .iter()
            .filter_map(|weighed_type| weighed_type.tables)
            .fold(VtableTotals::default(), VtableTotals::plus);
        let footprints = types
            .iter()
            .filter_map(TypeFootprint::new)
            .sorted_by(|a, b| b.bytes.total_cmp(&a.bytes))
            .collect();
        Self { context, weighing, vtable_totals, footprints }
    }

    /// Adds up one figure over all the footprints.
    pub fn total(&self, figure: impl Fn(&TypeFootprint) -> f64) -> f64 {
        // `sum` would give -0.0 if there are none.
        self.footprints.iter().map(figure).fold(0.0, |sum, value| sum + value)
    }

    pub fn object_count(&self) -> f64 {
        self.total(|footprint| footprint.counts.objects as f64)
    }

    pub fn handle_count(&self) -> f64 {
        self.total(|footprint| footprint.counts.handles as f64)
    }

    /// Returns the number of counted objects in memory that glibc's malloc doesn't manage.
    pub fn foreign_object_count(&self) -> f64 {
        self.total(|footprint| footprint.counts.foreign as f64)
    }

    pub fn pointer_bytes(&self) -> f64 {
        self.total(|footprint| footprint.pointer_bytes)
    }

    /// Returns the bytes that moving every type to its other layout would add.
    pub fn total_change(&self) -> Interval {
        Interval {
            value: self.total(|footprint| footprint.change.value),
            low: self.total(|footprint| footprint.change.low),
            high: self.total(|footprint| footprint.change.high),
        }
    }

    /// Returns the command's peak memory in bytes, if the moment that was weighed fell well short of it.
    pub fn missed_peak(&self) -> Option<u64> {
        let process = self.weighing.process.as_ref()?;
        let peak_bytes = process.command?.peak_bytes?;
        let is_missed = (process.resident_bytes as f64) < MIN_FRACTION_OF_PEAK * peak_bytes as f64;
        is_missed.then_some(peak_bytes)
    }

    /// Returns whether the counts are only estimates, because many apparent objects lay where nothing marks what is
    /// free.
    pub fn is_estimate(&self) -> bool {
        let unreached = self.weighing.process.as_ref().map_or(0, |process| process.unreached) as f64;
        self.foreign_object_count() + unreached > MAX_FOREIGN_FRACTION * self.object_count()
    }

    /// Returns the layout that nearly all the process's vtable pointers are in, or `None` if both layouts matter.
    pub fn dominant_layout(&self) -> Option<PointerLayout> {
        let fat_bytes = self.total(|footprint| match footprint.layout {
            PointerLayout::Thin => 0.0,
            PointerLayout::Fat => footprint.pointer_bytes,
        });
        let fat_fraction = fat_bytes / self.pointer_bytes();
        if MIXED_FAT_FRACTIONS.contains(&fat_fraction) {
            None
        } else if fat_fraction > 0.5 {
            Some(PointerLayout::Fat)
        } else {
            Some(PointerLayout::Thin)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OBJECTS: u64 = 100;

    /// Returns what 100 objects take in each layout, with the rest of their counts as given.
    fn layout_bytes(language: Language, size: Option<u64>, counts: LiveCounts) -> LayoutBytes {
        let counts = LiveCounts {
            objects: OBJECTS,
            vptrs_per_object: u64::from(language == Language::Cpp),
            size_or_bound: size.unwrap_or(counts.size_or_bound),
            ..counts
        };
        let weighed_type = WeighedType {
            program: String::new(),
            name: String::new(),
            language,
            size,
            tables: None,
            live: Some(counts),
        };
        TypeFootprint::new(&weighed_type).unwrap().layout_bytes()
    }

    /// Returns the counts of objects that each have a block, with `prefix_bytes` before them in it.
    fn boxed(prefix_bytes: u64, handles: u64) -> LiveCounts {
        LiveCounts { boxed: [(prefix_bytes, OBJECTS)].into(), handles, ..LiveCounts::default() }
    }

    fn ends(range: Interval) -> [f64; 2] {
        [range.low, range.high]
    }

    #[test]
    fn which_layout_is_smaller_depends_on_the_rounding_and_the_number_of_handles() {
        let tree_nodes = LiveCounts { held: 99, fields: 2, ..boxed(0, 100) };
        let over_aligned = LiveCounts { alignment: 16, handles: 100, ..LiveCounts::default() };
        for (language, size, counts, thin, fat) in [
            (Language::Cpp, 24, boxed(0, 100), 4000.0, 4800.0),
            (Language::Cpp, 32, boxed(0, 100), 5600.0, 4800.0),
            (Language::Cpp, 32, boxed(0, 300), 7200.0, 8000.0),
            (Language::Cpp, 16, LiveCounts::default(), 1600.0, 800.0),
            (Language::Cpp, 24, tree_nodes, 3208.0, 4816.0),
            (Language::Rust, 8, boxed(0, 100), 4000.0, 4800.0),
            (Language::Rust, 8, boxed(16, 100), 5600.0, 4800.0),
            (Language::Rust, 16, over_aligned, 4000.0, 3200.0),
        ] {
            let bytes = layout_bytes(language, Some(size), counts);
            assert_eq!(ends(bytes.thin), [thin, thin], "{language}, {size}");
            assert_eq!(ends(bytes.fat), [fat, fat], "{language}, {size}");
        }
    }

    #[test]
    fn an_unknown_size_gives_a_range() {
        let counts = LiveCounts { size_or_bound: 40, ..boxed(0, 100) };
        assert_eq!(ends(layout_bytes(Language::Cpp, None, counts).fat), [4800.0, 6400.0]);
    }

    #[test]
    fn another_allocator_gives_a_range() {
        let counts = LiveCounts { foreign: OBJECTS, ..LiveCounts::default() };
        assert_eq!(ends(layout_bytes(Language::Cpp, Some(24), counts).fat), [800.0, 2400.0]);
    }
}
