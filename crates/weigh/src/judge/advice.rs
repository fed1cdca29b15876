//! Decides whether any change is worth the reader's time, and which would save the most.
//!
//! A verdict must hold at both ends of every range, and whatever lies in the memory that wasn't read. Otherwise there
//! is none, and the advice names the greatest obstacle to one.

use itertools::Itertools;
use vtable_core::Language;
use vtable_stats::Interval;

use super::{Change, JudgedWeighing, PointerLayout, TypeFootprint, TypeGroup, common_layout, sum_of_ranges};
use crate::data::{WeighedProcess, is_standard_name};

/// A change is worth making if it saves at least this share of a process's memory. A file's vtables are worth
/// attention if they take at least this share of it.
pub const WORTHWHILE_SHARE: f64 = 0.05;
/// The most that any change saves for one object: glibc's smallest chunk, less the one word that must stay.
const MAX_SAVING_PER_OBJECT: f64 = 24.0;
/// A change to the build is offered only if one language has at least this share of the vtables' bytes.
const DOMINANT_LANGUAGE_SHARE: f64 = 0.9;

/// What one change would save, in bytes.
pub struct Saving<'a, 'b> {
    pub change: Change,
    /// The saving if the change is made to every group that gains from it.
    pub total: Interval,
    /// The group that gains the most, and what it gains.
    pub group: &'b TypeGroup<'a>,
    pub in_group: Interval,
    /// The layout that the groups which gain have now, or `None` if some have one layout and some the other.
    pub layout: Option<PointerLayout>,
    /// Whether the change would add memory to a notable group, which `total` leaves out.
    pub is_selective: bool,
}

pub enum MemoryAdvice<'a, 'b> {
    Worthwhile {
        best: Saving<'a, 'b>,
        /// Whether no other change is estimated to save more. One that is can still be passed over, because the low end
        /// of its range is too low.
        is_largest: bool,
    },
    NotWorthwhile {
        /// The most that any change could save.
        max_bytes: f64,
        best: Option<Saving<'a, 'b>>,
    },
    /// The memory that wasn't read could change the answer.
    Unread,
    /// The objects whose vtables weren't recognised could change the answer.
    Unrecognised,
    /// The command had more memory at a moment that wasn't weighed, which could change the answer.
    MissedPeak,
    /// The range of a saving holds both answers.
    Undecided(Saving<'a, 'b>, Obstacle),
}

/// What makes the range of a saving wide.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    /// Living objects can't be told from dead ones.
    Liveness,
    /// The rounding of an allocator other than glibc's isn't known.
    Allocator,
    /// The file doesn't tell the layouts of the types.
    Shape,
}

/// A change to a build that makes vtables cost less in the file.
#[derive(Clone, Copy, PartialEq)]
pub enum FileChange {
    NoRtti,
    RelativeVtables,
    PackedRelocations,
    MergedDuplicates,
}

pub struct FileAdvice {
    /// The share of the file in vtables, their relocations and RTTI.
    pub share: f64,
    /// The verdict, or `None` if the tables that couldn't be confirmed could change it.
    pub is_worthwhile: Option<bool>,
    /// The change that would save the most, and the bytes that it would save.
    pub best: Option<(FileChange, u64)>,
}

impl MemoryAdvice<'_, '_> {
    pub fn is_worthwhile(&self) -> Option<bool> {
        match self {
            Self::Worthwhile { .. } => Some(true),
            Self::NotWorthwhile { .. } => Some(false),
            Self::Unread | Self::Unrecognised | Self::MissedPeak | Self::Undecided(..) => None,
        }
    }
}

/// Turns the bytes that a change adds into those that it saves. A change that would add some wouldn't be made.
fn as_saving(added: Interval) -> Interval {
    let saved = |added: f64| if added < 0.0 { -added } else { 0.0 };
    Interval { value: saved(added.value), low: saved(added.high), high: saved(added.low) }
}

impl<'a> TypeGroup<'a> {
    /// Returns what a change would save in this group. The C++ standard library's own classes are left out, since the
    /// reader can't change them.
    pub fn saving(&self, change: Change) -> Interval {
        let is_cpp = self.language != Language::Rust;
        // A subclass of a standard class inherits its vtable pointer, but can still be allocated in another way.
        if is_cpp && is_standard_name(self.name, self.language) && change != Change::NoAllocation {
            return Interval::exact(0.0);
        }
        let changeable =
            self.footprints.iter().filter(|footprint| !(is_cpp && footprint.weighed_type.is_standard()));
        as_saving(sum_of_ranges(changeable.map(|footprint| footprint.change(change))))
    }
}

impl<'a> JudgedWeighing<'a> {
    pub fn memory_advice(&self, process: &WeighedProcess) -> MemoryAdvice<'a, '_> {
        let threshold = WORTHWHILE_SHARE * process.resident_bytes as f64;
        let mut savings = Change::ALL.into_iter().filter_map(|change| self.saving(change)).collect_vec();
        savings.sort_by(|a, b| b.total.value.total_cmp(&a.total.value));
        let max_bytes = savings.iter().map(|saving| saving.total.high).fold(0.0, f64::max);

        // Memory that wasn't read could be nothing but vtable pointers.
        let unread_bytes = self.unread_bytes().unwrap_or(0) as f64;
        let unrecognised_bytes = self.unrecognised_words() as f64 * MAX_SAVING_PER_OBJECT;
        let unseen_bytes = unread_bytes + unrecognised_bytes;
        let unseen =
            if unread_bytes > unrecognised_bytes { MemoryAdvice::Unread } else { MemoryAdvice::Unrecognised };

        if let Some(position) = savings.iter().position(|saving| saving.total.low >= threshold) {
            let best = savings.swap_remove(position);
            // What wasn't seen can't undo the saving, but it could hide a greater one.
            if unseen_bytes > best.total.low {
                return unseen;
            }
            return MemoryAdvice::Worthwhile { best, is_largest: position == 0 };
        }
        if self.missed_peak().is_some() {
            return MemoryAdvice::MissedPeak;
        }
        if max_bytes + unseen_bytes < threshold {
            let best = savings.into_iter().find(|saving| saving.total.value > 0.0);
            return MemoryAdvice::NotWorthwhile { max_bytes: max_bytes + unseen_bytes, best };
        }
        match savings.into_iter().find(|saving| saving.total.high >= threshold.max(unseen_bytes)) {
            Some(saving) => {
                let obstacle = self.greatest_obstacle(saving.change);
                MemoryAdvice::Undecided(saving, obstacle)
            }
            None => unseen,
        }
    }

    /// Returns what a change would save, or `None` if it can't save anything.
    fn saving(&self, change: Change) -> Option<Saving<'a, '_>> {
        let by_group = self.groups.iter().map(|group| (group, group.saving(change))).collect_vec();
        let total = sum_of_ranges(by_group.iter().map(|&(_, saving)| saving));
        let gainers = by_group.iter().filter(|(_, saving)| saving.high > 0.0);
        let layout = common_layout(gainers.map(|&(group, _)| group));
        let is_selective = self.notable_groups_in_memory().any(|group| group.change(change).value > 0.0);
        let (group, in_group) = by_group
            .into_iter()
            .max_by(|(_, a), (_, b)| a.value.total_cmp(&b.value).then(a.high.total_cmp(&b.high)))?;
        (total.high > 0.0).then_some(Saving { change, total, group, in_group, layout, is_selective })
    }

    /// Returns the obstacle of the type whose range for a change is the widest.
    fn greatest_obstacle(&self, change: Change) -> Obstacle {
        let width = |footprint: &TypeFootprint| footprint.change(change).high - footprint.change(change).low;
        let widest = self.footprints.iter().max_by(|a, b| width(a).total_cmp(&width(b)));
        let Some(widest) = widest else { return Obstacle::Shape };

        let counts = widest.counts;
        let doubtful_objects = counts.unproven.saturating_add(counts.uncounted);
        if doubtful_objects > counts.objects / 2 {
            Obstacle::Liveness
        } else if counts.foreign > counts.objects / 2 {
            Obstacle::Allocator
        } else if widest.has_unknown_shape() {
            Obstacle::Shape
        } else if doubtful_objects > counts.foreign {
            Obstacle::Liveness
        } else {
            Obstacle::Allocator
        }
    }

    pub fn file_advice(&self) -> FileAdvice {
        let file = &self.weighing.file;
        let totals = self.vtable_totals;
        let costs =
            [totals.bytes, totals.relocation_bytes, self.rtti_with_relocations(), file.construction_bytes];
        let loaded_bytes = file.loaded_bytes.max(1) as f64;
        let share = costs.iter().map(|&bytes| bytes as f64).sum::<f64>() / loaded_bytes;

        let is_worthwhile = share >= WORTHWHILE_SHARE;
        let could_be_worthwhile = share + file.unconfirmed_bytes as f64 / loaded_bytes >= WORTHWHILE_SHARE;
        FileAdvice {
            share,
            is_worthwhile: (is_worthwhile == could_be_worthwhile).then_some(is_worthwhile),
            best: self.file_savings().into_iter().max_by_key(|&(_, bytes)| bytes),
        }
    }

    /// Returns the changes to the build that apply to this file, each with the bytes that it would save.
    pub fn file_savings(&self) -> Vec<(FileChange, u64)> {
        let file = &self.weighing.file;
        let own_rtti_fraction = 1.0 - file.runtime_rtti_bytes as f64 / file.rtti_bytes.max(1) as f64;
        let mut savings = vec![
            (FileChange::NoRtti, (own_rtti_fraction * self.rtti_with_relocations() as f64) as u64),
            (FileChange::PackedRelocations, file.packable_relocation_bytes),
        ];
        if file.can_have_relative_vtables && self.is_mostly_in(Language::Cpp) {
            savings.push((FileChange::RelativeVtables, file.relative_saving_bytes));
        }
        if self.is_mostly_in(Language::Rust) {
            savings.push((FileChange::MergedDuplicates, file.duplicate_bytes));
        }
        savings.retain(|&(_, bytes)| bytes > 0);
        savings
    }

    /// Returns the size of the RTTI and of its relocations, which take as much room each as the vtables' do.
    pub fn rtti_with_relocations(&self) -> u64 {
        let file = &self.weighing.file;
        let bytes_per_relocation =
            self.vtable_totals.relocation_bytes / self.vtable_totals.relocations.max(1);
        file.rtti_bytes.saturating_add(file.rtti_relocations.saturating_mul(bytes_per_relocation))
    }

    fn is_mostly_in(&self, language: Language) -> bool {
        let groups = self.groups.iter().filter(|group| group.language == language);
        let bytes: f64 = groups.map(|group| group.vtable_totals.bytes as f64).sum();
        bytes >= DOMINANT_LANGUAGE_SHARE * self.vtable_totals.bytes as f64
    }
}
