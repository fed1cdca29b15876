//! Works out the figures that follow from a weighing.
//!
//! `footprint` prices each change for one type. This module adds the types up, by base class or trait. `advice` then
//! decides whether any change is worth making.

mod advice;
mod footprint;

use std::ops::Range;

pub use advice::{FileAdvice, FileChange, MemoryAdvice, Obstacle, Saving, WORTHWHILE_SHARE};
pub use footprint::{Change, LayoutBytes, PointerLayout, TypeFootprint};
use indexmap::IndexMap;
use itertools::Itertools;
use vtable_core::{Language, RecordContext};
use vtable_stats::Interval;

use crate::data::{VtableTotals, WeighedType, Weighing};

/// A snapshot has missed the command's peak if it has less than this fraction of the peak's memory.
pub const MIN_FRACTION_OF_PEAK: f64 = 0.9;
/// The counts are estimates if the apparent objects in foreign memory exceed this fraction of all the counted objects.
const MAX_FOREIGN_FRACTION: f64 = 0.01;
/// Both layouts matter to a process if the fat one's fraction of its pointer bytes is in this range.
const MIXED_FAT_FRACTIONS: Range<f64> = 0.05..0.95;
/// The standard library's types are *small fry* if they take less than this share of the process or of the file.
const SMALL_FRY_SHARE: f64 = 0.01;
/// A group isn't shown if it takes less than this fraction of the memory that the heaviest group takes.
const MIN_FRACTION_OF_HEAVIEST: f64 = 0.001;

/// A weighing, with the figures that follow from it.
pub struct JudgedWeighing<'a> {
    pub context: RecordContext<'a>,
    pub weighing: &'a Weighing,
    /// The totals of all the file's vtables.
    pub vtable_totals: VtableTotals,
    /// The footprints of the types that have objects or handles, the largest first.
    pub footprints: Vec<TypeFootprint<'a>>,
    /// Every type in one group, with the groups that take the most memory first, and then those that take the most of
    /// the file.
    pub groups: Vec<TypeGroup<'a>>,
}

/// The types that share a base class or a trait. A type whose base isn't known is a group by itself.
pub struct TypeGroup<'a> {
    pub name: &'a str,
    pub language: Language,
    pub types: Vec<&'a WeighedType>,
    /// The footprints of those of the types that have objects or handles.
    pub footprints: Vec<TypeFootprint<'a>>,
    pub vtable_totals: VtableTotals,
}

/// Adds up ranges, end by end.
pub fn sum_of_ranges(ranges: impl IntoIterator<Item = Interval>) -> Interval {
    ranges.into_iter().fold(Interval::exact(0.0), |sum, range| Interval {
        value: sum.value + range.value,
        low: sum.low + range.low,
        high: sum.high + range.high,
    })
}

/// Returns the layout that all of some groups have now, or `None` if they differ or there are none.
pub fn common_layout<'a: 'b, 'b>(
    groups: impl IntoIterator<Item = &'b TypeGroup<'a>>,
) -> Option<PointerLayout> {
    groups.into_iter().map(TypeGroup::layout).all_equal_value().ok()
}

fn sum_of_vtables<'a>(types: impl IntoIterator<Item = &'a WeighedType>) -> VtableTotals {
    types
        .into_iter()
        .filter_map(|weighed_type| weighed_type.tables)
        .fold(VtableTotals::default(), VtableTotals::plus)
}

impl<'a> TypeGroup<'a> {
    fn new(types: Vec<&'a WeighedType>) -> Self {
        Self {
            name: types[0].group_name(),
            language: types[0].language,
            footprints: types.iter().copied().filter_map(TypeFootprint::new).collect(),
            vtable_totals: sum_of_vtables(types.iter().copied()),
            types,
        }
    }

    /// Returns the layout that the group's types have now.
    pub fn layout(&self) -> PointerLayout {
        PointerLayout::of_language(self.language)
    }

    /// Returns what the group's objects and handles take now.
    pub fn bytes(&self) -> f64 {
        self.footprints.iter().fold(0.0, |sum, footprint| sum + footprint.bytes)
    }

    pub fn objects(&self) -> Interval {
        sum_of_ranges(self.footprints.iter().map(TypeFootprint::objects))
    }

    /// Returns the bytes that a change to all the group's types would add.
    pub fn change(&self, change: Change) -> Interval {
        sum_of_ranges(self.footprints.iter().map(|footprint| footprint.change(change)))
    }
}

impl<'a> JudgedWeighing<'a> {
    pub fn new(context: RecordContext<'a>, weighing: &'a Weighing) -> Self {
        let types = &weighing.types;
        let footprints = types
            .iter()
            .filter_map(TypeFootprint::new)
            .sorted_by(|a, b| b.bytes.total_cmp(&a.bytes))
            .collect();

        let mut types_by_group = IndexMap::<_, Vec<_>>::new();
        for weighed_type in types {
            types_by_group
                .entry((weighed_type.language, weighed_type.group_name()))
                .or_default()
                .push(weighed_type);
        }
        let mut groups = types_by_group.into_values().map(TypeGroup::new).collect_vec();
        groups.sort_by_cached_key(|group| {
            std::cmp::Reverse((group.bytes() as u64, group.vtable_totals.file_bytes()))
        });

        Self { context, weighing, vtable_totals: sum_of_vtables(types), footprints, groups }
    }

    /// Adds up one figure over all the footprints.
    pub fn total(&self, figure: impl Fn(&TypeFootprint) -> f64) -> f64 {
        // `sum` would give -0.0 if there are none.
        self.footprints.iter().map(figure).fold(0.0, |sum, value| sum + value)
    }

    /// Returns the number of living objects. Each word that points to an unrecognised vtable may be one more.
    pub fn objects(&self) -> Interval {
        let of_known_types = sum_of_ranges(self.footprints.iter().map(TypeFootprint::objects));
        Interval { high: of_known_types.high + self.unrecognised_words() as f64, ..of_known_types }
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

    /// Returns the bytes that making a change to every type would add.
    pub fn total_change(&self, change: Change) -> Interval {
        sum_of_ranges(self.footprints.iter().map(|footprint| footprint.change(change)))
    }

    /// Returns the size of the memory that could hold objects and wasn't searched, if that was recorded.
    pub fn unread_bytes(&self) -> Option<u64> {
        Some(self.weighing.process.as_ref()?.account?.unread)
    }

    pub fn unrecognised_words(&self) -> u64 {
        let census = self.weighing.process.as_ref().and_then(|process| process.census);
        census.map_or(0, |census| census.unrecognised_words)
    }

    /// Returns the command's peak memory in bytes, if the moment that was weighed fell well short of it.
    pub fn missed_peak(&self) -> Option<u64> {
        let process = self.weighing.process.as_ref()?;
        let peak_bytes = process.command?.peak_bytes?;
        let is_missed = (process.resident_bytes as f64) < MIN_FRACTION_OF_PEAK * peak_bytes as f64;
        is_missed.then_some(peak_bytes)
    }

    /// Returns whether the counts are only estimates, because many objects lay where nothing marks what is free.
    pub fn is_estimate(&self) -> bool {
        self.foreign_object_count() > MAX_FOREIGN_FRACTION * self.objects().value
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

    /// Returns the footprints to show, which are all but the small fry.
    pub fn notable_footprints(&self) -> impl Iterator<Item = &TypeFootprint<'a>> {
        self.footprints
            .iter()
            .filter(|footprint| self.is_notable_in_memory(footprint.weighed_type, footprint.bytes))
    }

    /// Returns the groups that have objects or handles, without the small fry.
    pub fn notable_groups_in_memory(&self) -> impl Iterator<Item = &TypeGroup<'a>> {
        let min_bytes = MIN_FRACTION_OF_HEAVIEST * self.groups.first().map_or(0.0, TypeGroup::bytes);
        self.groups.iter().filter(move |group| group.bytes() >= min_bytes).filter(|group| {
            group
                .footprints
                .iter()
                .any(|footprint| self.is_notable_in_memory(footprint.weighed_type, group.bytes()))
        })
    }

    fn is_notable_in_memory(&self, weighed_type: &WeighedType, bytes: f64) -> bool {
        let resident_bytes = self.weighing.process.as_ref().map_or(0, |process| process.resident_bytes);
        !weighed_type.is_standard() || bytes >= SMALL_FRY_SHARE * resident_bytes as f64
    }

    /// Whether a type is worth a row, given the totals of its own vtables or of its group's.
    pub fn is_notable_in_file(&self, weighed_type: &WeighedType, totals: VtableTotals) -> bool {
        let is_small =
            (totals.file_bytes() as f64) < SMALL_FRY_SHARE * self.weighing.file.loaded_bytes as f64;
        totals.vtables > 0 && !(is_small && weighed_type.is_standard())
    }
}
