//! The map of which words of a process are in use, and of where malloc's blocks start.
//!
//! Every word starts out as in use, and each step of a snapshot clears the ones that it finds to be dead. glibc's
//! malloc is read chunk by chunk (`malloc_walk`), so what it has free is known exactly. Any data that is neither
//! glibc's, nor a stack, nor a file's static data is *foreign*: it is presumably another allocator's, and nothing tells
//! which parts of it are free.
//!
//! A table of chunk sizes would be large, since a process may have many millions of chunks. The map has a bit for each
//! size field instead, and a small chunk's size is the distance to the next such bit.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::glibc::{CHUNK_HEADER_BYTES, MALLOC_ALIGNMENT, MAX_UNSPLIT_BYTES, block_end};
use super::memory::{PAGE, ProcessMemory};
use crate::collect::file::MIN_POOL_BYTES;
use crate::data::{WORD, chunk_bytes_for};

/// What is known of each word of a process. The bitmaps are indexed by [`ProcessMemory::index`].
pub struct HeapMap<'a> {
    pub memory: &'a ProcessMemory,
    /// All the words but those that are known to be dead.
    pub in_use: FixedBitSet,
    /// The words whose allocator can't be read.
    pub foreign: FixedBitSet,
    /// The words of the threads' stacks.
    pub on_stack: FixedBitSet,
    /// The words of the chunks of a page or more.
    pub in_large_block: FixedBitSet,
    /// The words of all other chunks.
    pub in_small_block: FixedBitSet,
    /// The words that are known to be among the elements of a vector or a deque.
    pub contained: FixedBitSet,
    /// The size field of each of glibc's chunks, whether the chunk is free or not.
    size_fields: FixedBitSet,
    /// The size of each chunk of a page or more, by the address of its block.
    large_chunks: FxHashMap<u64, u64>,
    /// The blocks that have a mapping of their own.
    mmapped_blocks: FxHashSet<u64>,
    /// How much of the process's memory glibc's malloc has free.
    pub free_bytes: u64,
    /// Whether the chain of chunks in some heap broke off, as it does if a thread is stopped halfway through changing
    /// it.
    pub is_torn: bool,
}

impl<'a> HeapMap<'a> {
    /// Returns a map in which every word is in use, none is foreign, and no chunk is known.
    pub fn new(memory: &'a ProcessMemory) -> Self {
        let mut in_use = memory.new_bitmap();
        in_use.insert_range(..);
        Self {
            memory,
            in_use,
            foreign: memory.new_bitmap(),
            on_stack: memory.new_bitmap(),
            in_large_block: memory.new_bitmap(),
            in_small_block: memory.new_bitmap(),
            contained: memory.new_bitmap(),
            size_fields: memory.new_bitmap(),
            large_chunks: FxHashMap::default(),
            mmapped_blocks: FxHashSet::default(),
            free_bytes: 0,
            is_torn: false,
        }
    }

    pub fn mark_dead(&mut self, addresses: Range<u64>) {
        self.in_use.remove_range(self.memory.indices(addresses));
    }

    pub fn set_foreign(&mut self, addresses: Range<u64>, is_foreign: bool) {
        self.foreign.set_range(self.memory.indices(addresses), is_foreign);
    }

    /// Records that some addresses are glibc's, once their chunks have been added.
    pub fn add_heap(&mut self, addresses: Range<u64>) {
        self.set_foreign(addresses.clone(), false);
        self.in_small_block.insert_range(self.memory.indices(addresses));
    }

    /// Tells the words of the large chunks from those of the small, once all the heaps have been added.
    pub fn classify_chunks(&mut self) {
        for (&block, &chunk_bytes) in &self.large_chunks {
            self.in_large_block.insert_range(self.memory.indices(block..block_end(block, chunk_bytes)));
        }
        self.in_small_block.difference_with(&self.in_large_block);
    }

    /// Whether a word is in memory that may be a pool or a buffer, parts of which are often unused.
    #[inline]
    pub fn may_hold_leftovers(&self, index: usize) -> bool {
        self.foreign.contains(index) || self.in_large_block.contains(index)
    }

    pub fn add_chunk(&mut self, chunk: u64, chunk_bytes: u64) {
        if let Some(size_field) = self.memory.index(chunk + WORD) {
            self.size_fields.insert(size_field);
        }
        if chunk_bytes >= PAGE {
            self.large_chunks.insert(chunk + CHUNK_HEADER_BYTES, chunk_bytes);
        }
    }

    /// Adds a chunk that fills a mapping of its own.
    pub fn add_mmapped_chunk(&mut self, mapping: Range<u64>) {
        // No chunk follows this one to lend it a word, so its block must end before its mapping does.
        self.add_chunk(mapping.start, mapping.end - mapping.start - CHUNK_HEADER_BYTES);
        self.mmapped_blocks.insert(mapping.start + CHUNK_HEADER_BYTES);
        self.set_foreign(mapping, false);
    }

    /// Marks as foreign all the memory that a program's own allocator may have carved up: these static variables, and
    /// every large block from malloc.
    pub fn mark_pools_foreign(&mut self, static_pools: &[Range<u64>]) {
        for (&block, &chunk_bytes) in &self.large_chunks {
            if chunk_bytes >= MIN_POOL_BYTES {
                self.foreign.insert_range(self.memory.indices(block..block_end(block, chunk_bytes)));
            }
        }
        for pool in static_pools {
            self.set_foreign(pool.clone(), true);
        }
    }

    /// Returns whether a block that is in use starts here, and is one that `malloc(requested_bytes)` could have
    /// returned.
    pub fn is_block_for(&self, block: u64, requested_bytes: u64) -> bool {
        // This test spares a read at a random place in the bitmaps.
        if requested_bytes >= PAGE && !self.large_chunks.contains_key(&block) {
            return false;
        }
        let Some(chunk_bytes) = self.chunk_bytes(block) else { return false };
        if requested_bytes > chunk_bytes {
            return false;
        }

        // An mmapped chunk is rounded up to whole pages.
        let max_excess = if self.mmapped_blocks.contains(&block) { PAGE } else { MAX_UNSPLIT_BYTES };
        let needed = chunk_bytes_for(requested_bytes);
        (needed..=needed + max_excess).contains(&chunk_bytes)
    }

    /// Whether a chunk's size field lies among some addresses, which then can't all be in one block.
    #[inline]
    pub fn has_size_field_in(&self, addresses: Range<u64>) -> bool {
        self.size_fields.contains_any_in_range(self.memory.indices(addresses))
    }

    /// If a block that is in use starts at this address, returns the size of its chunk.
    #[inline]
    pub fn chunk_bytes(&self, block: u64) -> Option<u64> {
        const WORDS_PER_STEP: usize = (MALLOC_ALIGNMENT / WORD) as usize;

        if !block.is_multiple_of(MALLOC_ALIGNMENT) {
            return None;
        }
        let size_field = self.memory.index(block.wrapping_sub(WORD))?;
        if !self.size_fields.contains(size_field) || !self.in_use.contains(size_field + 1) {
            return None;
        }

        let steps_to_next_chunk = (1..PAGE / MALLOC_ALIGNMENT)
            .find(|&steps| self.size_fields.contains(size_field + WORDS_PER_STEP * steps as usize));
        let distance = steps_to_next_chunk.map(|steps| steps * MALLOC_ALIGNMENT);

        // Untouched pages have no bits, so a distance that crosses a page boundary may be too short.
        let is_within_page =
            distance.is_some_and(|bytes| block % PAGE + bytes < PAGE && !block.is_multiple_of(PAGE));
        if is_within_page { distance } else { self.large_chunks.get(&block).copied().or(distance) }
    }
}
