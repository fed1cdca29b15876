//! Follows the tcache bins and fastbins of glibc's malloc, and marks their chunks as dead.
//!
//! `free` puts a small chunk on a singly linked list for its size: a bin of the thread's tcache, or a fastbin of the
//! arena. It leaves the next chunk's `PREV_INUSE` flag set, so a walk over the heap takes such a chunk to be in use.
//!
//! The heads of the fastbins lie at a fixed distance from an arena's `top` field. A tcache is an ordinary block, so any
//! block of the right size is a candidate. It is accepted if each of its bins is empty or starts with a chunk of that
//! bin's size.
//!
//! Fastbins have no limit on their length, and may hold millions of chunks in any order. Reading each link from the
//! process would cost a system call. So the heap walk, which reads in large batches, notes the first word of every
//! small block that could be a link, and the lists are then followed through those notes.

use itertools::Itertools;

use super::glibc::{
    CHUNK_HEADER_BYTES, FASTBIN_COUNT, MAX_UNSPLIT_BYTES, TCACHE_BIN_COUNT, TCACHE_LAYOUTS, bin_chunk_bytes,
    block_end, reveal_link,
};
use super::heap::HeapMap;
use super::memory::ProcessMemory;
use crate::data::WORD;

/// A word is noted as a link only if it leads less than this far from its own block. An ordinary pointer mostly lands
/// further off once it has been decoded as a safe-linked one.
const MAX_LINK_DISTANCE: u64 = 1 << 32;
/// The notes on each stretch of this many words share a bucket, which keeps the search for one note short.
const WORDS_PER_BUCKET: usize = 512;
/// A few chunks may be in use and still hold a link, because the program hasn't written to their first word.
const MIN_UNLISTED_CHUNKS: usize = 1000;

/// What the heap walk has learned about where the lists may start and lead.
pub struct FreeLists {
    /// The address of the `entries` array in each block that may be a tcache.
    tcache_candidates: Vec<u64>,
    /// The address of the `top` field of each arena. An arena with several heaps is listed once for each.
    arena_top_fields: Vec<u64>,
    /// The possible links, in buckets by where they are stored. Each bucket is in rising order.
    noted_links: Vec<Vec<NotedLink>>,
}

/// A small block's first word, decoded as a safe-linked pointer. Both ends are word indices, to halve its size.
#[derive(Clone)]
struct NotedLink {
    from: u32,
    to: u32,
}

/// A list of free chunks of one size, which is either a tcache bin or a fastbin.
#[derive(Clone, Copy)]
struct FreeList {
    /// The link to the first chunk, or 0. A head is stored without safe-linking.
    head: u64,
    /// The size that every chunk on the list has.
    chunk_bytes: u64,
    /// The distance from where a link points to the block. A tcache link points at the block itself, but a fastbin link
    /// points at the chunk's header.
    header_offset: u64,
}

impl FreeList {
    /// Returns whether a link leads to a chunk of this list's size that isn't yet marked as dead.
    fn accepts(self, link: u64, map: &HeapMap) -> bool {
        map.chunk_bytes(link.wrapping_add(self.header_offset)) == Some(self.chunk_bytes)
    }
}

impl FreeLists {
    pub fn new(memory: &ProcessMemory) -> Self {
        Self {
            tcache_candidates: Vec::new(),
            arena_top_fields: Vec::new(),
            noted_links: vec![Vec::new(); memory.word_count.div_ceil(WORDS_PER_BUCKET)],
        }
    }

    /// Adds the arena whose `top` field is at this address.
    pub fn add_arena(&mut self, top_field: u64) {
        self.arena_top_fields.push(top_field);
    }

    /// Remembers a block if it has the size of a tcache in some version of glibc.
    #[inline]
    pub fn note_possible_tcache(&mut self, block: u64, chunk_bytes: u64) {
        for layout in &TCACHE_LAYOUTS {
            if (layout.chunk_bytes..=layout.chunk_bytes + MAX_UNSPLIT_BYTES).contains(&chunk_bytes) {
                self.tcache_candidates.push(block + layout.entries_offset);
            }
        }
    }

    /// Remembers where a block's first word leads, if it could be a link. A heap's blocks must come in rising order.
    #[inline]
    pub fn note_possible_link(&mut self, memory: &ProcessMemory, block: u64, first_word: u64) {
        let link = reveal_link(first_word, block);
        if link.abs_diff(block) < MAX_LINK_DISTANCE
            && let Some(to) = memory.index(link)
            && let Some(from) = memory.index(block)
        {
            self.noted_links[from / WORDS_PER_BUCKET].push(NotedLink { from: from as u32, to: to as u32 });
        }
    }

    /// Marks the chunks of every tcache bin and fastbin as dead.
    pub fn mark_chunks_dead(&self, map: &mut HeapMap) {
        for &entries in &self.tcache_candidates {
            let heads = map.memory.words_at::<TCACHE_BIN_COUNT>(entries);
            let bins = non_empty_lists(&heads, 0);
            let is_tcache = bins.iter().all(|bin| bin.accepts(bin.head, map));
            if is_tcache {
                for bin in bins {
                    self.mark_list_dead(bin, map);
                }
            }
        }

        for top_field in self.arena_top_fields.iter().unique() {
            let fastbins = top_field.wrapping_sub(FASTBIN_COUNT as u64 * WORD);
            let heads = map.memory.words_at::<FASTBIN_COUNT>(fastbins);
            for bin in non_empty_lists(&heads, CHUNK_HEADER_BYTES) {
                self.mark_list_dead(bin, map);
            }
        }
    }

    /// Checks that no list was missed, as one would be if a new version of glibc kept it elsewhere.
    ///
    /// A safe-linked pointer to a chunk of the same size hardly occurs by chance. If many chunks that seem to be in use
    /// start with one, they are marked as foreign, since it isn't known whether they are free.
    pub fn disown_unlisted_chunks(&self, map: &mut HeapMap) {
        let memory = map.memory;
        let mut unlisted = Vec::new();
        for link in self.noted_links.iter().flatten().filter(|link| map.in_use.contains(link.from as usize)) {
            let block = memory.address(link.from as usize);
            let target = memory.address(link.to as usize);
            if let Some(chunk_bytes) = map.chunk_bytes(block)
                && [target, target + CHUNK_HEADER_BYTES]
                    .iter()
                    .any(|&next| map.chunk_bytes(next) == Some(chunk_bytes))
            {
                unlisted.push(block..block_end(block, chunk_bytes));
            }
        }
        if unlisted.len() >= MIN_UNLISTED_CHUNKS {
            for addresses in unlisted {
                map.set_foreign(addresses, true);
            }
        }
    }

    /// Walks one list, and marks each chunk that holds a valid link. A list with a cycle ends too, since a link to a
    /// chunk that is already marked isn't valid.
    fn mark_list_dead(&self, list: FreeList, map: &mut HeapMap) {
        let mut link = list.head;
        while list.accepts(link, map) {
            let block = link + list.header_offset;
            let Some(next_link) = self.link_in(block, list, map) else { return };
            map.mark_dead(block..block_end(block, list.chunk_bytes));
            link = next_link;
        }
    }

    /// Returns the link in a block's first word, which is 0 at the end of the list, or `None` if the word isn't one.
    fn link_in(&self, block: u64, list: FreeList, map: &HeapMap) -> Option<u64> {
        let is_valid = |&link: &u64| link == 0 || list.accepts(link, map);
        if let Some(link) = self.noted_link(map.memory, block).filter(is_valid) {
            return Some(link);
        }

        // The version of glibc isn't known, so the word is tried with safe-linking and then without.
        let stored = map.memory.word_at(block);
        [reveal_link(stored, block), stored].into_iter().find(is_valid)
    }

    fn noted_link(&self, memory: &ProcessMemory, block: u64) -> Option<u64> {
        let from = memory.index(block)?;
        let bucket = &self.noted_links[from / WORDS_PER_BUCKET];
        let position = bucket.binary_search_by_key(&(from as u32), |link| link.from).ok()?;
        Some(memory.address(bucket[position].to as usize))
    }
}

/// Returns the lists that start in an array with one head for each size of chunk.
fn non_empty_lists(heads: &[u64], header_offset: u64) -> Vec<FreeList> {
    let mut lists = Vec::new();
    for (bin, &head) in heads.iter().enumerate() {
        if head != 0 {
            lists.push(FreeList { head, chunk_bytes: bin_chunk_bytes(bin), header_offset });
        }
    }
    lists
}
