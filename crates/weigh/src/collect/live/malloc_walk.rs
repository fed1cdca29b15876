//! Finds the heaps of glibc's malloc and walks their chunks, to learn which words of another process are free.
//!
//! Freed memory may still hold a vtable pointer, and would otherwise be counted as an object. The walk marks such words
//! as *dead* in a [`HeapMap`]. Memory that is neither glibc's, nor a stack, nor static data is *foreign*: it
//! is presumably another allocator's, and nothing tells which parts of it are free.
//!
//! A *chunk* starts with malloc's header, and its *block* is the part that `malloc` returns. The constants of that
//! layout are in the sibling module `glibc`.
//!
//! glibc doesn't export its arenas, so everything is recognised by its shape:
//!
//! - The main arena's heap is the `[heap]` mapping. The arena itself is found by searching the static data for a
//!   pointer to that heap's top chunk.
//! - A heap of a thread's arena starts with a `heap_info`, at a multiple of `HEAP_MAX_SIZE`.
//! - An mmapped chunk starts at a page, and has only the `IS_MMAPPED` flag in its size field.
//!
//! Within a heap, each size field leads to the next chunk, whose `PREV_INUSE` flag tells whether this one is free. That
//! covers the unsorted, small and large bins without reading their lists. A chunk in a tcache bin or a fastbin still
//! counts as in use by that flag, so the walk also gathers what `free_lists` needs to follow those lists afterwards.
//!
//! No version of glibc is assumed, and the program may have overwritten anything. So each size is checked before it is
//! followed, and each free chunk against its boundary tag. Where a chain of chunks
//! breaks off, the rest of that heap stays foreign, and the map is marked as *torn*. That also happens if a thread was
//! stopped halfway through changing the heap.

use std::ops::Range;

use vtable_system::proc::Mapping;

use super::free_lists::FreeLists;
use super::glibc::{
    ARENA_OFFSETS_IN_HEAP, CHUNK_HEADER_BYTES, HEAP_MAX_SIZE, IS_MMAPPED, MALLOC_ALIGNMENT,
    MAX_FASTBIN_CHUNK_BYTES, PREV_INUSE, SIZE_BITS, TOP_OFFSET_IN_ARENA, mapping_bytes_of_chunk,
};
use super::heap::HeapMap;
use super::memory::{PAGE, ProcessMemory, SequentialReader, WORDS_PER_PAGE};
use super::modules::StaticRanges;
use super::stacks::ThreadStack;
use crate::data::WORD;

/// How far into a heap the search for its first chunk goes.
const MAX_FIRST_CHUNK_OFFSET: u64 = 16 * PAGE;
/// An address is accepted as a heap's first chunk if this many valid size fields follow from it, or if they reach the
/// end of the heap.
const CHUNKS_TO_CONFIRM: usize = 16;

/// Returns the map of a process in which the free chunks, and nothing else, are marked as dead.
pub fn map_heap<'a>(
    memory: &'a ProcessMemory,
    mappings: &[Mapping],
    statics: &StaticRanges,
    stacks: &[ThreadStack],
) -> HeapMap<'a> {
    let writable: Vec<&Mapping> = mappings.iter().filter(|mapping| mapping.is_writable()).collect();

    // All memory is foreign until it turns out to be static data, a stack, or glibc's.
    let mut map = HeapMap::new(memory);
    map.foreign.insert_range(..);
    for addresses in statics.iter() {
        map.set_foreign(addresses.clone(), false);
    }
    for stack in stacks {
        map.set_foreign(stack.addresses.clone(), false);
        map.on_stack.insert_range(memory.indices(stack.addresses.clone()));
    }

    let mut walker = HeapWalker { memory, map, free_lists: FreeLists::new(memory) };
    walker.walk_main_arena(&writable, statics);
    for mapping in &writable {
        if mapping.inode == 0 && !is_brk_heap(mapping) {
            walker.search_anonymous_mapping(mapping.addresses.clone());
        }
    }
    let HeapWalker { mut map, free_lists, .. } = walker;
    map.classify_chunks();
    free_lists.mark_chunks_dead(&mut map);
    free_lists.disown_unlisted_chunks(&mut map);
    map.free_bytes = map.in_use.count_zeroes(..) as u64 * WORD;
    map
}

fn is_brk_heap(mapping: &Mapping) -> bool {
    mapping.path.as_os_str() == "[heap]"
}

/// The results of the walk so far.
struct HeapWalker<'a> {
    memory: &'a ProcessMemory,
    map: HeapMap<'a>,
    free_lists: FreeLists,
}

impl HeapWalker<'_> {
    /// Walks the `[heap]`, and then finds `main_arena` by its pointer to the top chunk.
    fn walk_main_arena(&mut self, writable: &[&Mapping], statics: &StaticRanges) {
        // The kernel may list the heap as several mappings.
        let parts = writable.iter().filter(|mapping| is_brk_heap(mapping));
        let heap = parts.map(|part| part.addresses.clone()).reduce(|first, last| first.start..last.end);
        let Some(heap) = heap else { return };
        let Some(top_chunk) = self.walk_heap(heap) else { return };

        let mut reader = self.memory.sequential_reader();
        for mapping in writable {
            if mapping.inode == 0 || !statics.contains(mapping.addresses.start) {
                continue;
            }
            for address in mapping.addresses.clone().step_by(WORD as usize) {
                if reader.word_at(address) == top_chunk {
                    // An arena is identified by the address of its `top` field.
                    self.free_lists.add_arena(address);
                }
            }
        }
    }

    /// Finds the heaps of threads' arenas and the mmapped chunks in one mapping. The kernel merges adjacent mappings,
    /// so either may start at any page of it.
    fn search_anonymous_mapping(&mut self, mapping: Range<u64>) {
        let mut reader = self.memory.sequential_reader();
        let mut end_of_latest_find = 0;
        for index in self.memory.indices(mapping.clone()).step_by(WORDS_PER_PAGE) {
            let page = self.memory.address(index);
            if page < end_of_latest_find {
                continue;
            }
            let first_words = [0, 1, 2].map(|word| reader.word_at(page + word * WORD));
            let is_valid_size =
                |bytes: u64| bytes >= PAGE && bytes.is_multiple_of(PAGE) && bytes <= mapping.end - page;

            // The fields of `heap_info` (arena.c) are `ar_ptr`, `prev` and `size`.
            let [arena, _, heap_bytes] = first_words;
            let is_thread_heap = page.is_multiple_of(HEAP_MAX_SIZE)
                && ARENA_OFFSETS_IN_HEAP.contains(&(arena % HEAP_MAX_SIZE))
                && is_valid_size(heap_bytes);
            if is_thread_heap {
                end_of_latest_find = page + heap_bytes;
                self.walk_heap(page..end_of_latest_find);
                self.free_lists.add_arena(arena.wrapping_add(TOP_OFFSET_IN_ARENA));
                continue;
            }

            let [prev_size, size_field, _] = first_words;
            let chunk_bytes = size_field & !SIZE_BITS;
            if prev_size == 0
                && size_field & SIZE_BITS == IS_MMAPPED
                && let Some(mapping_bytes) = mapping_bytes_of_chunk(chunk_bytes)
                && is_valid_size(mapping_bytes)
            {
                end_of_latest_find = page + mapping_bytes;
                self.map.add_mmapped_chunk(page..end_of_latest_find);
            }
        }
    }

    /// Records every chunk of one heap, and marks the free ones as dead. Returns the address of the last chunk, which
    /// in an arena's current heap is the top chunk, or `None` if the walk didn't get that far.
    fn walk_heap(&mut self, heap: Range<u64>) -> Option<u64> {
        let mut reader = self.memory.sequential_reader();
        let mut chunk = self.find_first_chunk(&heap, &mut reader)?;
        let mut size_field = reader.word_at(chunk + WORD);

        while let Some(next) = next_chunk(chunk, size_field, heap.end) {
            let block = chunk + CHUNK_HEADER_BYTES;
            let chunk_bytes = next - chunk;
            self.map.add_chunk(chunk, chunk_bytes);
            if next == heap.end {
                self.map.mark_dead(block..heap.end);
                self.map.add_heap(heap);
                return Some(chunk);
            }

            // The block is read before the next size field, because the reader is quick only at rising addresses.
            let first_word =
                if chunk_bytes <= MAX_FASTBIN_CHUNK_BYTES { Some(reader.word_at(block)) } else { None };
            let next_prev_size = reader.word_at(next);
            let next_size_field = reader.word_at(next + WORD);

            let is_free =
                next_size_field & PREV_INUSE == 0 && next_chunk(next, next_size_field, heap.end).is_some();
            // A free chunk has its size at both ends. If it hasn't, this isn't the layout that we know.
            if is_free && next_prev_size != chunk_bytes {
                break;
            }
            if is_free {
                // A block extends over the next chunk's `prev_size` field.
                self.map.mark_dead(block..next + WORD);
            } else if let Some(first_word) = first_word {
                self.free_lists.note_possible_link(self.memory, block, first_word);
            }
            self.free_lists.note_possible_tcache(block, chunk_bytes);

            chunk = next;
            size_field = next_size_field;
        }

        self.map.add_heap(heap.start..chunk);
        self.map.is_torn = true;
        None
    }

    /// Returns the first address in a heap from which a chain of chunks starts. An arena may come before it, and so may
    /// the thread-local storage of a statically linked program.
    fn find_first_chunk(&self, heap: &Range<u64>, reader: &mut SequentialReader) -> Option<u64> {
        let candidates = heap.start..heap.end.min(heap.start + MAX_FIRST_CHUNK_OFFSET);
        candidates.step_by(MALLOC_ALIGNMENT as usize).find(|&chunk| {
            // The first chunk has no predecessor that could be free.
            reader.word_at(chunk + WORD) & PREV_INUSE != 0 && self.starts_chain_of_chunks(chunk, heap.end)
        })
    }

    fn starts_chain_of_chunks(&self, mut chunk: u64, heap_end: u64) -> bool {
        for _ in 0..CHUNKS_TO_CONFIRM {
            if chunk == heap_end {
                break;
            }
            match next_chunk(chunk, self.memory.word_at(chunk + WORD), heap_end) {
                Some(next) => chunk = next,
                None => return false,
            }
        }
        true
    }
}

/// Returns the address at which a chunk ends, or `None` if this can't be the size field of a chunk in this heap.
#[inline]
fn next_chunk(chunk: u64, size_field: u64, heap_end: u64) -> Option<u64> {
    let chunk_bytes = size_field & !SIZE_BITS;

    // When a thread's heap is full, `sysmalloc` (malloc.c) ends it with a fencepost: a header whose size is 0.
    let is_fencepost = chunk_bytes == 0 && chunk + CHUNK_HEADER_BYTES == heap_end;
    if is_fencepost {
        return Some(heap_end);
    }

    let is_valid = chunk_bytes >= CHUNK_HEADER_BYTES
        && chunk_bytes.is_multiple_of(MALLOC_ALIGNMENT)
        && chunk_bytes <= heap_end - chunk
        && size_field & IS_MMAPPED == 0;
    is_valid.then(|| chunk + chunk_bytes)
}
