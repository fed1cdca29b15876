//! Works out what one type's objects and handles take now, and what each [`Change`] would add to that or save.
//!
//! Counting the words that a change removes isn't enough, for four reasons:
//!
//! - Sizes are rounded: to the type's alignment, and again by malloc if the object has a block to itself. Blocks of 8
//!   and of 16 bytes both take a chunk of 32, so a saving may vanish, or may double.
//! - A block may also hold reference counts, a cell or a lock, which are rounded with the object.
//! - A handle that is a field of an object changes that object's size.
//! - An object that is a member of another changes the size of the outer one's block.
//!
//! Whatever the record doesn't tell, such as a class's alignment, is tried at each of its extremes, and the result is a
//! range. The [`Interval`]s here are such ranges, and are not confidence intervals.

use itertools::{Itertools, iproduct};
use vtable_core::Language;
use vtable_stats::Interval;

use crate::data::{LiveCounts, WeighedType, chunk_bytes_for};

const WORD: f64 = crate::data::WORD as f64;
/// Sizes are capped at this before malloc's rounding, so that an absurd one in a stored record can't overflow.
const MAX_BLOCK_BYTES: f64 = 1e15;
/// Other allocators round a size up to a multiple of this, or by up to [`MAX_SIZE_CLASS_WASTE`] of it.
const SIZE_CLASS_STEP: f64 = 16.0;
const MAX_SIZE_CLASS_WASTE: f64 = 0.25;

/// Where the vtable pointer is kept.
#[derive(Clone, Copy, PartialEq)]
pub enum PointerLayout {
    /// The pointer is in the object, as in C++, and a handle is one word.
    Thin,
    /// The pointer is in the handle, as in Rust, and a handle is two words.
    Fat,
}

impl PointerLayout {
    pub fn of_language(language: Language) -> Self {
        if language == Language::Rust { Self::Fat } else { Self::Thin }
    }
}

/// A change that a programmer can make to a type.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Change {
    /// Neither the objects nor the handles have a vtable pointer.
    NoVtable,
    /// The objects lie side by side in an arena or a vector. They keep their vtable pointers, counts and handles.
    NoAllocation,
    /// The vtable pointers move from the objects to the handles, or back.
    OtherLayout,
}

impl Change {
    pub const ALL: [Self; 3] = [Self::NoVtable, Self::NoAllocation, Self::OtherLayout];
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
    /// The bytes that each of [`Change::ALL`] would add, which are negative if it would save.
    changes: [Interval; 3],
}

impl<'a> TypeFootprint<'a> {
    /// Returns the footprint of a type, or `None` if it has no objects and no handles.
    pub fn new(weighed_type: &'a WeighedType) -> Option<Self> {
        let counts = weighed_type.live.as_ref()?;
        let layout = PointerLayout::of_language(weighed_type.language);
        let model = LayoutModel { counts, layout };
        let shapes = model.possible_shapes(weighed_type.size.is_some());
        Some(Self {
            weighed_type,
            counts,
            layout,
            pointer_bytes: model.pointer_bytes(),
            bytes: model.current_bytes(shapes[0]),
            changes: Change::ALL.map(|change| model.range_of(change, &shapes)),
        })
    }

    /// Returns the bytes that a change would add, which are negative if it would save.
    pub fn change(&self, change: Change) -> Interval {
        self.changes[change as usize]
    }

    /// Returns the bytes that the objects and handles would take after a change.
    pub fn bytes_after(&self, change: Change) -> Interval {
        self.change(change).map(|added| (self.bytes + added).max(0.0))
    }

    pub fn layout_bytes(&self) -> LayoutBytes {
        let current = Interval::exact(self.bytes);
        let other = self.bytes_after(Change::OtherLayout);
        match self.layout {
            PointerLayout::Thin => LayoutBytes { thin: current, fat: other },
            PointerLayout::Fat => LayoutBytes { thin: other, fat: current },
        }
    }

    /// Returns the number of living objects.
    pub fn objects(&self) -> Interval {
        let value = self.counts.objects as f64;
        Interval {
            value,
            low: value - self.counts.unproven as f64,
            high: value + self.counts.uncounted as f64,
        }
    }

    /// Whether the file doesn't tell the size or the alignment of a C++ class, or what shares a Rust object's block.
    pub fn has_unknown_shape(&self) -> bool {
        self.counts.may_hide_word || (self.layout == PointerLayout::Thin && self.counts.plain_size.is_none())
    }
}

/// One possibility for the shape of a type's objects. Every size is in bytes.
#[derive(Clone, Copy)]
struct Shape {
    size: f64,
    /// The size without the object's own vtable pointers.
    plain_size: f64,
    /// The alignment that goes with `plain_size`.
    alignment: f64,
    /// What each block holds beyond its recorded prefix and its object.
    hidden_bytes: f64,
}

/// The bytes that a change adds, in two parts that depend on different counts.
#[derive(Clone, Copy)]
struct AddedBytes {
    to_objects: f64,
    to_handles: f64,
}

/// The arithmetic of changing one type.
struct LayoutModel<'a> {
    counts: &'a LiveCounts,
    /// The layout that the type has now.
    layout: PointerLayout,
}

fn round_up(size: f64, alignment: f64) -> f64 {
    (size / alignment).ceil() * alignment
}

impl LayoutModel<'_> {
    fn objects(&self) -> f64 {
        self.counts.objects as f64
    }

    /// Returns the number of handles outside counted objects. The others are part of their holders' sizes.
    fn loose_handles(&self) -> f64 {
        (self.counts.handles - self.counts.held) as f64
    }

    fn pointer_bytes(&self) -> f64 {
        let pointers = match self.layout {
            PointerLayout::Thin => self.objects() * self.counts.vptrs_per_object as f64,
            PointerLayout::Fat => self.counts.handles as f64,
        };
        WORD * pointers
    }

    /// Returns the likeliest shape of the objects, and then the extremes of what isn't known.
    fn possible_shapes(&self, is_size_known: bool) -> Vec<Shape> {
        let counts = self.counts;
        let size = counts.size_or_bound as f64;
        let alignment = counts.alignment.max(1) as f64;
        if self.layout == PointerLayout::Fat {
            let shape = Shape { size, plain_size: size, alignment, hidden_bytes: 0.0 };
            let hidden_bytes = if counts.may_hide_word { WORD } else { 0.0 };
            return vec![shape, Shape { hidden_bytes, ..shape }];
        }
        if let Some(plain_size) = counts.plain_size {
            return vec![Shape { size, plain_size: plain_size as f64, alignment, hidden_bytes: 0.0 }];
        }

        // A block tells its object's size only to within a word. The object is at least as large as its known pointers.
        let vptrs = counts.vptrs_per_object as f64;
        let known_bytes = WORD * (vptrs + counts.fields as f64);
        let min_size = if is_size_known { size } else { (size - WORD).max(known_bytes).min(size) };

        let mut shapes = Vec::new();
        for size in [size, min_size] {
            let with_plain_size = |plain_size: f64, alignment| Shape {
                size,
                plain_size: plain_size.max(1.0),
                alignment,
                hidden_bytes: 0.0,
            };
            let without_vptrs = size - WORD * vptrs;
            shapes.push(with_plain_size(without_vptrs, WORD));
            // If no member needs the alignment of a pointer, the padding at the end goes too.
            shapes.push(with_plain_size(without_vptrs - (WORD - 1.0), 1.0));
            // If one needs more, the pointer may only become padding, or may take some padding with it.
            if alignment > WORD && size % alignment == 0.0 {
                shapes.push(with_plain_size(round_up(without_vptrs, alignment), WORD));
                shapes.push(with_plain_size(size - alignment * vptrs, WORD));
            }
        }
        shapes
    }

    fn current_bytes(&self, shape: Shape) -> f64 {
        // A member's bytes are counted under its own type.
        let object_bytes = (self.objects() * shape.size - self.counts.member_bytes as f64).max(0.0);
        let handle_size = match self.layout {
            PointerLayout::Thin => WORD,
            PointerLayout::Fat => 2.0 * WORD,
        };
        object_bytes + self.block_overhead(shape.size, shape) + self.loose_handles() * handle_size
    }

    /// Returns what all the boxed objects' chunks take beyond the objects themselves, if each object has this size.
    fn block_overhead(&self, size: f64, shape: Shape) -> f64 {
        let overheads = self.counts.boxed.iter().map(|(&prefix_bytes, &objects)| {
            let requested_bytes = (prefix_bytes as f64 + shape.hidden_bytes + size).min(MAX_BLOCK_BYTES);
            // An over-aligned block leaves a gap before the next one.
            let chunk_bytes = round_up(chunk_bytes_for(requested_bytes as u64) as f64, shape.alignment);
            objects as f64 * (chunk_bytes - size)
        });
        overheads.sum()
    }

    /// Returns what the boxed objects' blocks hold besides the objects, such as reference counts.
    fn prefix_bytes(&self, shape: Shape) -> f64 {
        let boxed = self.counts.boxed.iter();
        boxed
            .map(|(&prefix_bytes, &objects)| objects as f64 * (prefix_bytes as f64 + shape.hidden_bytes))
            .sum()
    }

    /// Returns the bytes that a change adds to each handle.
    fn added_per_handle(&self, change: Change) -> f64 {
        match (self.layout, change) {
            (PointerLayout::Thin, Change::OtherLayout) => WORD,
            (PointerLayout::Fat, Change::OtherLayout | Change::NoVtable) => -WORD,
            _ => 0.0,
        }
    }

    /// Returns the size of an object after a change, which its members' vtable pointers have no part in yet.
    fn size_after(&self, change: Change, shape: Shape) -> f64 {
        let added_to_fields = self.counts.fields as f64 * self.added_per_handle(change);
        let pointer_alignment = shape.alignment.max(WORD);
        match (self.layout, change) {
            (_, Change::NoAllocation) => shape.size,
            (PointerLayout::Fat, Change::OtherLayout) => {
                round_up((shape.size + WORD + added_to_fields).max(WORD), pointer_alignment)
            }
            _ if added_to_fields == 0.0 => shape.plain_size,
            _ => round_up((shape.plain_size + added_to_fields).max(0.0), pointer_alignment),
        }
    }

    fn added_bytes(&self, change: Change, shape: Shape) -> AddedBytes {
        let to_handles = self.added_per_handle(change) * self.loose_handles();
        let current_overhead = self.block_overhead(shape.size, shape);
        if change == Change::NoAllocation {
            return AddedBytes { to_objects: self.prefix_bytes(shape) - current_overhead, to_handles };
        }

        // The members' pointers are counted under their own types, but they affect how this type's blocks are rounded.
        let member_vptrs = (self.counts.member_pointers as f64 / self.objects().max(1.0)).round();
        let added_per_member_vptr = match (self.layout, change) {
            (PointerLayout::Thin, _) => -WORD,
            (PointerLayout::Fat, Change::OtherLayout) => WORD,
            (PointerLayout::Fat, _) => 0.0,
        };
        let new_size = self.size_after(change, shape);
        let size_with_members = (new_size + member_vptrs * added_per_member_vptr).max(0.0);
        let added_overhead = self.block_overhead(size_with_members, shape) - current_overhead;
        AddedBytes { to_objects: self.objects() * (new_size - shape.size) + added_overhead, to_handles }
    }

    /// Returns the bytes that a change would add, allowing for what isn't known of the shape, the count and the
    /// allocator.
    fn range_of(&self, change: Change, shapes: &[Shape]) -> Interval {
        let added = shapes.iter().map(|&shape| self.added_bytes(change, shape)).collect_vec();
        let value = added[0].to_objects + added[0].to_handles;
        let mut range = Interval::exact(value);

        // An unproven object may be dead, and may or may not have had handles.
        let alive_fractions = [1.0, 1.0 - self.counts.unproven as f64 / self.objects().max(1.0)];
        for (added, of_objects, of_handles) in iproduct!(&added, alive_fractions, alive_fractions) {
            let total = added.to_objects * of_objects + added.to_handles * of_handles;
            range.low = range.low.min(total);
            range.high = range.high.max(total);
        }

        let foreign = self.counts.foreign as f64;
        let uncounted = self.counts.uncounted as f64;
        let size = shapes[0].size;
        if change == Change::NoAllocation {
            let most_waste = (round_up(size, SIZE_CLASS_STEP) - size).max(size * MAX_SIZE_CLASS_WASTE);
            range.low -= if foreign > 0.0 { (foreign + uncounted) * most_waste } else { 0.0 };
            return range;
        }

        // Another allocator's size classes may swallow the change in each object's size, or double it.
        let added_per_object = self.size_after(change, shapes[0]) - size;
        range.low -= foreign * added_per_object.abs();
        range.high += foreign * added_per_object.abs();
        let most_per_uncounted = if foreign > 0.0 { 2.0 * added_per_object } else { added_per_object };
        range.low += uncounted * most_per_uncounted.min(0.0);
        range.high += uncounted * most_per_uncounted.max(0.0);
        range
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OBJECTS: u64 = 100;

    /// Returns a type with 100 objects, and the rest of their counts as given. Unless those say otherwise, the file
    /// tells the layout of a class whose size is known, and its members are words.
    fn weighed_type(language: Language, size: Option<u64>, counts: LiveCounts) -> WeighedType {
        let vptrs_per_object = u64::from(language == Language::Cpp);
        let is_layout_given = counts.alignment > 0;
        let counts = LiveCounts {
            objects: OBJECTS,
            vptrs_per_object,
            size_or_bound: size.unwrap_or(counts.size_or_bound),
            plain_size: if is_layout_given {
                counts.plain_size
            } else {
                size.map(|size| size - 8 * vptrs_per_object)
            },
            alignment: if is_layout_given { counts.alignment } else { 8 },
            ..counts
        };
        WeighedType {
            program: String::new(),
            name: String::new(),
            base: None,
            language,
            size,
            tables: None,
            live: Some(counts),
        }
    }

    /// Returns the two ends of the range of bytes that a change would add to each object.
    fn added_per_object(
        language: Language,
        size: Option<u64>,
        counts: LiveCounts,
        change: Change,
    ) -> [f64; 2] {
        let range = TypeFootprint::new(&weighed_type(language, size, counts)).unwrap().change(change);
        [range.low, range.high].map(|bytes| bytes / OBJECTS as f64)
    }

    /// Returns the counts of objects that each have a block, with `prefix_bytes` before them in it.
    fn boxed(prefix_bytes: u64, handles: u64) -> LiveCounts {
        LiveCounts { boxed: [(prefix_bytes, OBJECTS)].into(), handles, ..LiveCounts::default() }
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
            (Language::Rust, 16, boxed(16, 100), 5600.0, 6400.0),
            (Language::Rust, 16, boxed(24, 100), 7200.0, 6400.0),
            (Language::Rust, 16, over_aligned, 4000.0, 3200.0),
        ] {
            let weighed_type = weighed_type(language, Some(size), counts);
            let bytes = TypeFootprint::new(&weighed_type).unwrap().layout_bytes();
            assert_eq!([bytes.thin.low, bytes.thin.high], [thin, thin], "{language}, {size}");
            assert_eq!([bytes.fat.low, bytes.fat.high], [fat, fat], "{language}, {size}");
        }
    }

    #[test]
    fn without_its_allocation_an_object_keeps_its_reference_counts() {
        // The 40 bytes of the counts and the object take a chunk of 48.
        assert_eq!(
            added_per_object(Language::Cpp, Some(24), boxed(16, 100), Change::NoAllocation),
            [-8.0, -8.0]
        );
    }

    #[test]
    fn whatever_is_unknown_gives_a_range() {
        let unknown_size = LiveCounts { size_or_bound: 40, ..boxed(0, 0) };
        let unknown_alignment = LiveCounts { alignment: 16, ..LiveCounts::default() };
        let other_allocator = LiveCounts { foreign: OBJECTS, ..LiveCounts::default() };
        let unknown_count = LiveCounts { unproven: 50, uncounted: 100, ..LiveCounts::default() };
        for (size, counts, expected) in [
            (None, unknown_size, [-16.0, 0.0]),
            (Some(32), unknown_alignment, [-16.0, 0.0]),
            (Some(24), other_allocator, [-16.0, 0.0]),
            (Some(24), unknown_count, [-16.0, -4.0]),
        ] {
            assert_eq!(added_per_object(Language::Cpp, size, counts, Change::NoVtable), expected);
        }

        let unknown_cell = LiveCounts { may_hide_word: true, ..boxed(16, 100) };
        assert_eq!(
            added_per_object(Language::Rust, Some(16), unknown_cell, Change::OtherLayout),
            [-8.0, 8.0]
        );
    }
}
