//! Finds libstdc++'s `std::deque`, under any allocator, and tells its elements from the unused ends of its nodes.
//!
//! A deque keeps its elements in *nodes* of equal size, and has a *map*, which is an array of pointers to those. Its
//! header has ten words (bits/stl_deque.h), which constrain each other so tightly that nothing else passes for one:
//!
//! ```text
//! map, map size
//! start:  element, start of its node, end of its node, its node's entry in the map
//! finish: the same four, for the place just past the last element
//! ```

use std::ops::{Range, RangeInclusive};

use super::heap::HeapMap;
use super::memory::{PAGE, ScannedWord};
use crate::data::WORD;

/// The words of the two iterators.
const ITERATOR_WORDS: usize = 8;
/// A node has as many elements as fit in 512 bytes, or else one.
const NODE_BYTES: RangeInclusive<u64> = 257..=1 << 20;

pub struct Deque {
    map: Range<u64>,
    /// The addresses of the map's entries for the first and the last node.
    first_entry: u64,
    last_entry: u64,
    node_bytes: u64,
    first_element: u64,
    elements_end: u64,
    /// The index of the first word of the iterators.
    index: usize,
}

impl Deque {
    /// Returns the deque whose `start` iterator is at a word, if there is one.
    #[inline(always)]
    pub fn at(heap: &HeapMap, word: ScannedWord) -> Option<Self> {
        let node_bytes = word.neighbour(2).wrapping_sub(word.neighbour(1));
        if !NODE_BYTES.contains(&node_bytes)
            || word.neighbour(6).wrapping_sub(word.neighbour(5)) != node_bytes
        {
            return None;
        }

        let map = word.neighbour(-2);
        let map_end = map.saturating_add(word.neighbour(-1).saturating_mul(WORD));
        let is_iterator = |first_word: isize| {
            let [element, node, node_end, entry] =
                [0, 1, 2, 3].map(|field| word.neighbour(first_word + field));
            (node..node_end).contains(&element)
                && (map..map_end).contains(&entry)
                && heap.memory.index(entry).is_some_and(|index| heap.in_use.contains(index))
                && heap.memory.word_at(entry) == node
        };
        let deque = Self {
            map: map..map_end,
            first_entry: word.neighbour(3),
            last_entry: word.neighbour(7),
            node_bytes,
            first_element: word.value(),
            elements_end: word.neighbour(4),
            index: word.index,
        };
        let is_in_order = deque.first_entry <= deque.last_entry;
        (map >= PAGE && is_in_order && is_iterator(0) && is_iterator(4)).then_some(deque)
    }

    /// Returns the addresses of each node, with those of the elements in it.
    fn nodes<'a>(&'a self, heap: &HeapMap<'a>) -> impl Iterator<Item = (Range<u64>, Range<u64>)> + use<'a> {
        let memory = heap.memory;
        let mut reader = (self.first_entry != self.last_entry).then(|| memory.sequential_reader());
        (self.first_entry..=self.last_entry).step_by(WORD as usize).map_while(move |entry| {
            let start = reader.as_mut().map_or_else(|| memory.word_at(entry), |reader| reader.word_at(entry));
            let node = start..start.checked_add(self.node_bytes).filter(|_| start >= PAGE)?;
            let first = if entry == self.first_entry { self.first_element } else { node.start };
            let end = if entry == self.last_entry { self.elements_end } else { node.end };
            Some((node, first..end))
        })
    }
}

/// Marks the elements of some deques as contained, and the rest of their nodes as dead.
pub fn mark_elements(heap: &mut HeapMap, deques: &[Deque]) {
    if deques.is_empty() {
        return;
    }
    let memory = heap.memory;
    // A stack may hold an older copy of a header, so a word is unused only if it is among no header's elements.
    let mut unused = memory.new_bitmap();
    for deque in deques {
        for (node, elements) in deque.nodes(heap) {
            unused.insert_range(memory.indices(node));
            heap.contained.insert_range(memory.indices(elements.start..elements.end.next_multiple_of(WORD)));
        }
        // The pointers in the map and in the iterators lead to elements, but are no handles.
        heap.mark_dead(deque.map.clone());
        heap.in_use.remove_range(deque.index..memory.word_count.min(deque.index + ITERATOR_WORDS));
    }
    unused.difference_with(&heap.contained);
    heap.in_use.difference_with(&unused);
}
