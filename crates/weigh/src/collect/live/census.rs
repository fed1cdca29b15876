//! Counts the words that hold a vtable's address, as a check on the counting of objects.
//!
//! The search for objects has many rules, and any of them could wrongly discard an object. This scan has none. Every
//! word that it finds must be a counted object or be known to be dead, and the rest widen the range of the answer.
//!
//! It also checks what the search takes for granted:
//!
//! - That objects are aligned. A vtable's address is sought at every byte.
//! - That every vtable was found in the files. Many words that point to the same unknown table of functions show that
//!   one wasn't, whatever the linker did to it.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use vtable_core::{index_containing, item_containing};
use vtable_system::proc::Mapping;

use super::heap::HeapMap;
use super::memory::{PAGE, ScannedWord};
use super::types::KnownTypes;
use crate::data::{WORD, WordCensus};

/// An unknown table is examined if at least this many words point to it.
const MIN_WORDS_FOR_UNKNOWN_TABLE: u64 = 16;

pub struct Census {
    pub totals: WordCensus,
    /// The most objects that each C++ type can have, by type index.
    pub max_objects: Vec<u64>,
}

/// The code and the data of the programs and libraries in a process, each sorted by address.
struct ModuleRanges {
    code: Vec<Range<u64>>,
    data: Vec<Range<u64>>,
}

/// The state of the scan over one part of the memory.
struct WordCounter<'a> {
    heap: &'a HeapMap<'a>,
    known: &'a KnownTypes,
    modules: &'a ModuleRanges,
    census: Census,
    /// How many words in use point to each other address in a module's data.
    other_targets: FxHashMap<u64, u64>,
}

pub fn take_census(heap: &HeapMap, known: &KnownTypes, mappings: &[Mapping]) -> Census {
    let modules = ModuleRanges::new(mappings);
    let new_counter = || WordCounter {
        heap,
        known,
        modules: &modules,
        census: Census { totals: WordCensus::default(), max_objects: vec![0; known.types.len()] },
        other_targets: FxHashMap::default(),
    };

    let mut total = new_counter();
    for part in heap.memory.scan_in_parallel(new_counter, |counter, word| counter.visit(word)) {
        total.merge(part);
    }
    for (&target, &words) in &total.other_targets {
        if words >= MIN_WORDS_FOR_UNKNOWN_TABLE && total.is_unknown_vtable(target) {
            total.census.totals.unrecognised_words += words;
        }
    }
    total.census
}

impl ModuleRanges {
    fn new(mappings: &[Mapping]) -> Self {
        let code = mappings.iter().filter(|mapping| mapping.is_executable()).collect_vec();
        let inodes =
            code.iter().map(|mapping| mapping.inode).filter(|&inode| inode != 0).sorted().collect_vec();
        let data = mappings
            .iter()
            .filter(|mapping| !mapping.is_executable() && inodes.binary_search(&mapping.inode).is_ok());
        Self {
            code: code.iter().map(|mapping| mapping.addresses.clone()).collect(),
            data: data.map(|mapping| mapping.addresses.clone()).collect(),
        }
    }

    fn is_code(&self, address: u64) -> bool {
        index_containing(&self.code, address, Range::clone).is_some()
    }

    #[inline(always)]
    fn is_data(&self, address: u64) -> bool {
        index_containing(&self.data, address, Range::clone).is_some()
    }
}

impl WordCounter<'_> {
    #[inline(always)]
    fn visit(&mut self, word: ScannedWord) {
        let value = word.value();
        // Read-only data also holds vtables' addresses for the code's own use, as in a VTT.
        let is_small = value < PAGE && word.neighbour(1) < PAGE;
        if is_small || (word.is_constant && !self.known.constant_objects.contains(&word.address)) {
            return;
        }
        if !value.is_multiple_of(WORD) || !self.modules.is_data(value) {
            self.count_misaligned_vptr(word);
            return;
        }

        let is_in_use = self.heap.in_use.contains(word.index);
        match self.known.address_point(value) {
            Some(point) if point.offset == 0 => {
                self.census.totals.vtable_words += 1;
                self.census.totals.dead_words += u64::from(!is_in_use);
                self.census.max_objects[point.type_index] += u64::from(is_in_use);
            }
            None if is_in_use => *self.other_targets.entry(value).or_default() += 1,
            _ => {}
        }
    }

    /// Counts a vtable pointer that starts within a word and ends in the next, as one in a packed class does.
    #[inline(always)]
    fn count_misaligned_vptr(&mut self, word: ScannedWord) {
        let both_words = u128::from(word.neighbour(1)) << u64::BITS | u128::from(word.value());
        for byte in 1..WORD {
            let value = (both_words >> (8 * byte)) as u64;
            if self.known.program_vtables.contains(&value)
                && let Some(point) = self.known.address_point(value)
                && point.offset == 0
                && self.heap.in_use.contains(word.index)
            {
                self.census.totals.vtable_words += 1;
                self.census.max_objects[point.type_index] += 1;
            }
        }
    }

    /// Whether an address that is no known address point is nevertheless that of a vtable.
    fn is_unknown_vtable(&self, address: u64) -> bool {
        if let Some(table) = item_containing(&self.known.tables, address, |table| table.addresses.clone()) {
            return !table.is_understood;
        }
        let [offset_to_top, rtti, first, second, third, fourth] =
            self.heap.memory.words_anywhere(address.wrapping_sub(2 * WORD));
        let is_code = |word| self.modules.is_code(word);
        let is_cpp = offset_to_top == 0 && (rtti == 0 || self.modules.is_data(rtti)) && is_code(first);

        let drop = first;
        let size = second;
        let alignment = third;
        let is_rust = self.known.has_rust
            && (drop == 0 || is_code(drop))
            && alignment.is_power_of_two()
            && alignment <= PAGE
            && size.is_multiple_of(alignment)
            && (size > 0 || is_code(fourth));
        is_cpp || is_rust
    }

    fn merge(&mut self, part: Self) {
        self.census.totals.vtable_words += part.census.totals.vtable_words;
        self.census.totals.dead_words += part.census.totals.dead_words;
        for (total, objects) in self.census.max_objects.iter_mut().zip(part.census.max_objects) {
            *total += objects;
        }
        for (target, words) in part.other_targets {
            *self.other_targets.entry(target).or_default() += words;
        }
    }
}
