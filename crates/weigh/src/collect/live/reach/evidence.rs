//! Gathers what the pointers of a process tell about its foreign memory: which words are pointed to, and which belong
//! to vectors.
//!
//! A vector is recognised by the shape of its header, as in `spare_capacity`. But here no chunk's size can confirm a
//! match, so the buffer's contents have to: it must hold objects of one type, or a long row of handles.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{MAX_GAP_WORDS, MIN_ARRAY_HANDLES, POINTER_VALUES};
use crate::collect::live::memory::{PAGE, ScannedWord};
use crate::collect::live::objects::ObjectMap;
use crate::collect::live::spare_capacity::{CPP_VECTOR_WORDS, FAT_POINTER_BYTES};
use crate::data::WORD;

/// The number of evenly spaced places at which a buffer is read, to see whether it holds handles.
const SAMPLE_COUNT: u64 = 16;
/// The capacities that a Rust vector of handles is believed to have.
const RUST_CAPACITIES: Range<u64> = MIN_ARRAY_HANDLES..1 << 32;
/// A C++ vector is believed to have a capacity of less than this.
const CPP_CAPACITY_LIMIT_BYTES: u64 = 1 << 35;
/// The size of a `shared_ptr`, whose first word points to the object and whose second points to the control block.
const SHARED_PTR_BYTES: u64 = 2 * WORD;

/// The bitmaps are indexed by word.
pub struct PointerEvidence {
    /// The words that a register points to, and the foreign words that a credible pointer in memory does.
    pub pointed_to: FixedBitSet,
    /// The words within the length of some vector or deque.
    pub vector_elements: FixedBitSet,
    /// The words within the capacity of some vector, but within the length of none.
    pub spare_capacity: FixedBitSet,
    /// The capacity of the largest vector, in words.
    pub max_capacity_words: usize,
}

/// What a header says of its buffer. If two headers disagree, the greater in this type's order is believed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct VectorExtent {
    used_bytes: u64,
    capacity_bytes: u64,
}

impl PointerEvidence {
    /// Scans the memory. It also marks the vectors' elements as contained, and C++'s headers as dead, since their
    /// pointers are no handles.
    pub fn gather(objects: &mut ObjectMap, registers: &[u64]) -> Self {
        let memory = objects.heap.memory;
        let mut pointed_to = memory.new_bitmap();
        pointed_to.extend(registers.iter().filter_map(|&value| memory.index(value)));
        let mut vectors_by_buffer = FxHashMap::<u64, VectorExtent>::default();
        let mut least_used_bytes = FxHashMap::<u64, u64>::default();
        let mut cpp_header_indices: Vec<usize> = Vec::new();

        memory.scan(|word| {
            let Some(target) = memory.index(word.value()) else { return };
            if !objects.heap.foreign.contains(target)
                || !objects.heap.in_use.contains(word.index)
                || is_jemalloc_extent(objects, word)
            {
                return;
            }

            // A short string points into itself even when it is dead, and a stale Rust handle points at whatever has
            // taken its object's place. Neither is evidence that its target is alive.
            let is_nearby = target.abs_diff(word.index) <= MAX_GAP_WORDS;
            if !is_nearby && objects.known.rust_type(word.neighbour(1)).is_none() {
                pointed_to.insert(target);
            }

            // The end of one vector's elements would pass for the start of another's, in its spare capacity.
            let is_within_header =
                cpp_header_indices.last().is_some_and(|first| word.index < first + CPP_VECTOR_WORDS);
            let cpp_extent = if is_within_header { None } else { cpp_vector(objects, word) };
            if cpp_extent.is_some() {
                cpp_header_indices.push(word.index);
            }
            if let Some(extent) = cpp_extent.or_else(|| rust_vector(objects, word)) {
                let greatest = vectors_by_buffer.entry(word.value()).or_insert(extent);
                *greatest = extent.max(*greatest);
                let least = least_used_bytes.entry(word.value()).or_insert(extent.used_bytes);
                *least = extent.used_bytes.min(*least);
            }
        });

        for first in cpp_header_indices {
            objects.heap.in_use.remove_range(first..memory.word_count.min(first + CPP_VECTOR_WORDS));
        }

        let mut vector_elements = objects.heap.contained.clone();
        // A stack may hold an older copy of a header, so only the elements that every copy has are surely in use.
        for (buffer, used_bytes) in least_used_bytes {
            objects.heap.contained.insert_range(memory.indices(buffer..buffer + used_bytes));
        }
        let mut spare_capacity = memory.new_bitmap();
        let mut max_capacity_words = 0;
        for (buffer, extent) in vectors_by_buffer {
            let elements_end = buffer + extent.used_bytes;
            vector_elements.insert_range(memory.indices(buffer..elements_end));
            spare_capacity.insert_range(memory.indices(elements_end..buffer + extent.capacity_bytes));
            max_capacity_words = max_capacity_words.max((extent.capacity_bytes / WORD) as usize);
        }
        spare_capacity.difference_with(&vector_elements);

        Self { pointed_to, vector_elements, spare_capacity, max_capacity_words }
    }
}

/// Returns whether a word looks like the address in jemalloc's record of a run of pages, which it keeps whether the
/// pages are free or not. That record, `edata_t`, starts with `e_bits`, `e_addr` and `e_size_esn`.
fn is_jemalloc_extent(objects: &ObjectMap, word: ScannedWord) -> bool {
    const MIN_FLAGS: u64 = 1 << 16;
    const SIZES: Range<u64> = 1..1 << 32;

    let flags = word.neighbour(-1);
    let address = word.value();
    let size = word.neighbour(1);

    // A Rust vector has its capacity in that place, which is usually small, equal to its length, or a power of two.
    let looks_like_flags = flags >= MIN_FLAGS && flags != size && !flags.is_power_of_two();
    objects.heap.foreign.contains(word.index)
        && looks_like_flags
        && SIZES.contains(&size)
        && address.is_multiple_of(PAGE)
        && size.is_multiple_of(PAGE)
}

/// If a word is the pointer in the header of a long `Vec` of `dyn` handles, returns that vector's extent.
fn rust_vector(objects: &ObjectMap, word: ScannedWord) -> Option<VectorExtent> {
    let memory = objects.heap.memory;
    let capacity = word.neighbour(-1);
    let buffer = word.value();
    let length = word.neighbour(1);
    if !RUST_CAPACITIES.contains(&capacity) || !(1..=capacity).contains(&length) {
        return None;
    }

    // A `VecDeque` has one more number, its real length. If a pointer follows, that is the next vector's capacity
    // instead.
    let is_deque = (1..=capacity).contains(&word.neighbour(2)) && memory.index(word.neighbour(3)).is_none();
    if is_deque {
        return None;
    }

    let holds_handles = (0..SAMPLE_COUNT).all(|sample| {
        let element = length * sample / SAMPLE_COUNT;
        let [_, vtable] = memory.words_at(buffer + FAT_POINTER_BYTES * element);
        objects.known.rust_type(vtable).is_some()
    });
    holds_handles.then_some(VectorExtent {
        used_bytes: FAT_POINTER_BYTES * length,
        capacity_bytes: FAT_POINTER_BYTES * capacity,
    })
}

/// If a word starts the header of a `std::vector` of objects or of handles, returns that vector's extent.
fn cpp_vector(objects: &ObjectMap, word: ScannedWord) -> Option<VectorExtent> {
    let buffer = word.value();
    let elements_end = word.neighbour(1);
    let used_bytes = elements_end.checked_sub(buffer)?;
    let capacity_bytes = word.neighbour(2).checked_sub(buffer)?;
    if used_bytes > capacity_bytes || capacity_bytes >= CPP_CAPACITY_LIMIT_BYTES {
        return None;
    }

    // Three handles in an array may happen to be in rising order, and so may the pointers of a `deque`'s iterator. The
    // word before gives them away: it is another handle, or the iterator's position within its node.
    let previous = word.neighbour(-1);
    let may_be_handles = objects.type_at(previous).is_some() && objects.type_at(buffer).is_some();
    if may_be_handles || (buffer..=elements_end).contains(&previous) {
        return None;
    }

    let extent = VectorExtent { used_bytes, capacity_bytes };
    let is_vector = match objects.type_at(buffer) {
        Some(type_index) => is_vector_of_objects(objects, word, extent, type_index),
        None => is_vector_of_handles(objects, word, extent),
    };
    is_vector.then_some(extent)
}

/// Returns whether the supposed header at `word` describes two or more objects of one type, lying back to back.
fn is_vector_of_objects(
    objects: &ObjectMap,
    word: ScannedWord,
    extent: VectorExtent,
    type_index: usize,
) -> bool {
    let VectorExtent { used_bytes, capacity_bytes } = extent;
    let buffer = word.value();
    let size = objects.size(type_index);
    let is_element = |address| objects.type_at(address) == Some(type_index);
    let points_to_object = |offset| objects.type_at(word.neighbour(offset)).is_some();

    let has_whole_elements =
        used_bytes > size && used_bytes.is_multiple_of(size) && capacity_bytes.is_multiple_of(size);
    if !has_whole_elements || !is_element(buffer + size) || !is_element(buffer + used_bytes - size) {
        return false;
    }

    // If the end of the spare capacity or the word after the header points to an object, these are more likely handles.
    let is_full = used_bytes == capacity_bytes;
    (is_full || !points_to_object(2)) && !points_to_object(3)
}

/// Returns whether the supposed header at `word` describes a buffer of over a page, whose samples are all handles or
/// null.
fn is_vector_of_handles(objects: &ObjectMap, word: ScannedWord, extent: VectorExtent) -> bool {
    // An array of other pointers, such as a `deque`'s map, has many triples that are in rising order.
    let is_pointer = |offset| POINTER_VALUES.contains(&word.neighbour(offset));
    let is_within_pointer_array = objects.heap.foreign.contains(word.index)
        && ((is_pointer(-2) && is_pointer(-1)) || (is_pointer(3) && is_pointer(4)));
    if extent.capacity_bytes <= PAGE || is_within_pointer_array {
        return false;
    }

    // Each offset is rounded down so that, in a vector of `shared_ptr`, it falls on the pointer to the object.
    let samples = (0..SAMPLE_COUNT).map(|sample| {
        let offset = extent.used_bytes * sample / SAMPLE_COUNT / SHARED_PTR_BYTES * SHARED_PTR_BYTES;
        objects.heap.memory.word_at(word.value() + offset)
    });
    let non_null_samples = samples.filter(|&value| value != 0);
    non_null_samples.map(|value| objects.type_at(value).is_some()).all_equal_value() == Ok(true)
}
