//! Marks the spare capacity of vectors as dead, and their elements as contained. `deques` does the same for C++'s
//! deques.
//!
//! The part of a vector's buffer beyond its length still holds whatever was once there: elements that were removed, or
//! the contents of an earlier block. malloc counts the whole buffer as in use, so those would pass for living objects
//! and handles. Only the vector's header tells where its elements end.
//!
//! No type information says where the headers are, so every word is tested for the shape of one:
//!
//! | Container | The words of its header |
//! | --- | --- |
//! | C++'s `std::vector` | start, end of the elements, end of the capacity |
//! | Rust's `Vec` | capacity, start, length |
//! | Rust's `VecDeque` | capacity, start, position of the first element, length |
//!
//! A match is believed only if the start is a block from glibc's malloc whose size agrees with the capacity. `reach`
//! deals with the vectors of other allocators.

use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};

use super::deques::{self, Deque};
use super::glibc::block_end;
use super::heap::HeapMap;
use super::memory::{PAGE, ScannedWord};
use crate::data::WORD;

/// The number of words in the header of a `std::vector`.
pub const CPP_VECTOR_WORDS: usize = 3;
/// The size of a `dyn` handle.
pub const FAT_POINTER_BYTES: u64 = 2 * WORD;

/// The sizes of a node of libstdc++'s `deque`, which has as many elements as fit in `_GLIBCXX_DEQUE_BUF_SIZE` bytes
/// (bits/stl_deque.h).
const DEQUE_NODE_BYTES: RangeInclusive<u64> = 257..=512;
/// The capacities that a Rust vector is believed to have.
const RUST_CAPACITIES: Range<u64> = 2..1 << 35;
/// Almost any block suits some small capacity, so a smaller one is believed only of elements the size of a handle.
const MIN_CAPACITY_FOR_LARGE_ELEMENTS: u64 = 16;

/// How much of a vector's buffer holds elements. If two headers disagree, the greater in this type's order is believed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Occupancy {
    /// Whether the header can be read in only one way. If not, `bytes` is the most that any reading gives.
    is_certain: bool,
    bytes: u64,
}

/// A few words that look like the header of a vector.
struct VectorHeader {
    /// The address of the vector's buffer.
    buffer: u64,
    occupancy: Occupancy,
    /// The index of the header's word that points to the buffer.
    index: u32,
    is_cpp: bool,
}

#[derive(Default)]
struct FoundHeaders {
    vectors: Vec<VectorHeader>,
    deques: Vec<Deque>,
}

/// Marks spare capacity as dead. It also marks the headers of C++'s vectors, whose pointers to elements are no handles.
pub fn mark_dead(heap: &mut HeapMap, has_rust: bool) {
    let FoundHeaders { vectors: mut headers, deques } = find_headers(heap, has_rust);
    // A stack may hold an older copy of a header, so each buffer's greatest occupancy comes first.
    headers.sort_unstable_by_key(|header| Reverse((header.buffer, header.occupancy)));

    // The spare capacity of a vector of vectors may hold old headers too. Those go once it has been marked.
    mark_spare_capacity(heap, &headers);
    let header_count = headers.len();
    headers.retain(|header| heap.in_use.contains(header.index as usize));
    if headers.len() < header_count {
        mark_spare_capacity(heap, &headers);
    }

    for of_buffer in headers.chunk_by(|a, b| a.buffer == b.buffer) {
        let buffer = of_buffer[0].buffer;
        let least_bytes = of_buffer.iter().map(|header| header.occupancy.bytes).min().unwrap_or(0);
        heap.contained.insert_range(heap.memory.indices(buffer..buffer + least_bytes));
    }
    for header in headers.iter().filter(|header| header.is_cpp) {
        let first = header.index as usize;
        heap.in_use.remove_range(first..heap.memory.word_count.min(first + CPP_VECTOR_WORDS));
    }
    deques::mark_elements(heap, &deques);
}

/// Marks as dead what lies beyond the elements of each buffer, according to the first of its headers.
fn mark_spare_capacity(heap: &mut HeapMap, headers: &[VectorHeader]) {
    for of_buffer in headers.chunk_by(|a, b| a.buffer == b.buffer) {
        let VectorHeader { buffer, occupancy, .. } = of_buffer[0];
        // The block is no longer known if its first word has been marked as dead since.
        if let Some(chunk_bytes) = heap.chunk_bytes(buffer) {
            let elements_end = (buffer + occupancy.bytes).next_multiple_of(WORD);
            heap.mark_dead(elements_end..block_end(buffer, chunk_bytes));
        }
    }
}

fn find_headers(heap: &HeapMap, has_rust: bool) -> FoundHeaders {
    let parts = heap.memory.scan_in_parallel(FoundHeaders::default, |found, word| {
        let buffer = word.value();
        if buffer < PAGE || !heap.in_use.contains(word.index) {
            return;
        }

        let index = word.index as u32;
        if let Some(deque) = Deque::at(heap, word) {
            found.deques.push(deque);
        } else if let Some(occupancy) = cpp_occupancy(heap, word) {
            found.vectors.push(VectorHeader { buffer, occupancy, index, is_cpp: true });
        } else if has_rust && let Some(occupancy) = rust_occupancy(heap, word) {
            // Among the loose words of a stack, a length of 0 is too likely to be chance.
            if occupancy.bytes > 0 || !heap.on_stack.contains(word.index) {
                found.vectors.push(VectorHeader { buffer, occupancy, index, is_cpp: false });
            }
        }
    });

    let mut all = FoundHeaders::default();
    for part in parts {
        all.vectors.extend(part.vectors);
        all.deques.extend(part.deques);
    }
    all
}

/// If a word starts the header of a `std::vector`, returns that vector's occupancy.
fn cpp_occupancy(heap: &HeapMap, word: ScannedWord) -> Option<Occupancy> {
    let buffer = word.value();
    let used_bytes = word.neighbour(1).checked_sub(buffer)?;
    let capacity_bytes = word.neighbour(2).checked_sub(buffer)?;

    // A `deque` iterator is `_M_cur`, `_M_first`, `_M_last` and `_M_node`. At the start of a node, it reads as an empty
    // vector. What gives it away is that `_M_node` points to a pointer to the node.
    let is_deque_iterator = used_bytes == 0
        && DEQUE_NODE_BYTES.contains(&capacity_bytes)
        && word.neighbour(3) >= PAGE
        && heap.memory.word_at(word.neighbour(3)) == buffer;

    let is_vector = used_bytes <= capacity_bytes
        && capacity_bytes > 0
        && !is_deque_iterator
        && heap.is_block_for(buffer, capacity_bytes);
    is_vector.then_some(Occupancy { is_certain: true, bytes: used_bytes })
}

/// If a word is the pointer in the header of a `Vec` or a `VecDeque`, returns that container's occupancy.
fn rust_occupancy(heap: &HeapMap, word: ScannedWord) -> Option<Occupancy> {
    let capacity = word.neighbour(-1);
    let element_bytes = rust_element_bytes(heap, word, 0)?;
    let is_believable = element_bytes == FAT_POINTER_BYTES
        || (element_bytes > FAT_POINTER_BYTES && capacity >= MIN_CAPACITY_FOR_LARGE_ELEMENTS);
    if !is_believable {
        return None;
    }

    // Where a `Vec` has its length, a `VecDeque` has the position of its first element, and its length follows. That
    // following word is no length if it is the capacity of the next vector.
    let length_or_position = word.neighbour(1);
    let may_be_deque = word.neighbour(2) <= capacity && rust_element_bytes(heap, word, 3).is_none();
    let deque_length = if may_be_deque { word.neighbour(2) } else { 0 };

    let elements = capacity.min(length_or_position + deque_length);
    Some(Occupancy { is_certain: deque_length == 0, bytes: elements * element_bytes })
}

/// If the word at `offset` from this one is a pointer between a capacity and a length, returns the size of an element,
/// as the size of the block implies it.
fn rust_element_bytes(heap: &HeapMap, word: ScannedWord, offset: isize) -> Option<u64> {
    let capacity = word.neighbour(offset - 1);
    let buffer = word.neighbour(offset);
    let length = word.neighbour(offset + 1);
    if !RUST_CAPACITIES.contains(&capacity) || length > capacity {
        return None;
    }

    // malloc's rounding may allow several sizes, of which a whole number of words is tried first.
    let max_bytes = (heap.chunk_bytes(buffer)? - WORD) / capacity;
    let in_whole_words = max_bytes / WORD * WORD;
    [in_whole_words, max_bytes]
        .into_iter()
        .find(|&bytes| bytes > 0 && heap.is_block_for(buffer, bytes * capacity))
}
