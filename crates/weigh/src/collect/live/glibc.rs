//! The layout of glibc's malloc on x86-64. Each constant names its source in glibc's malloc/ folder.
//!
//! A *chunk* is malloc's unit of memory, and a *block* is the part of a chunk that the program is given:
//!
//! ```text
//! chunk ->      | prev_size      | the last word of the previous block, while that block is in use
//!               | size and flags | the size field
//! block ->      | user data ...  | in a tcache bin or a fastbin, the first word links to the next free chunk
//! next chunk -> | prev_size      | the last word of this block
//!               | size and flags | whose PREV_INUSE flag tells whether this chunk is in use
//! ```
//!
//! Chunks lie back to back in a *heap*, which ends with the free *top chunk*. Heaps belong to an *arena*
//! (`struct malloc_state`). The main arena is a static variable, and its heap is the `[heap]` mapping that `brk` grows.
//! The arenas that malloc makes for other threads get their heaps from `mmap`. A very large block is in no heap, but is
//! an *mmapped chunk* with a mapping of its own.

use std::ops::Range;

use super::memory::PAGE;
use crate::data::WORD;

/// The distance from a chunk to its block (`CHUNK_HDR_SZ` in malloc.c).
pub const CHUNK_HEADER_BYTES: u64 = 2 * WORD;
/// Every chunk's address and size is a multiple of this (`MALLOC_ALIGNMENT`, as malloc.c uses it).
pub const MALLOC_ALIGNMENT: u64 = 16;
/// The smallest chunk that malloc hands out (`MINSIZE` in malloc.c).
pub const MIN_CHUNK_BYTES: u64 = 32;
/// The most by which a chunk in a heap exceeds what the request needed. malloc splits off no remainder that is smaller
/// than `MINSIZE`, and leaves it in the chunk.
pub const MAX_UNSPLIT_BYTES: u64 = MIN_CHUNK_BYTES - MALLOC_ALIGNMENT;

/// The flag in a size field which says that the previous chunk is in use (`PREV_INUSE` in malloc.c).
pub const PREV_INUSE: u64 = 1;
/// The flag of a chunk that has a mapping of its own (`IS_MMAPPED` in malloc.c).
pub const IS_MMAPPED: u64 = 2;
/// The flag of a chunk that belongs to a thread's arena (`NON_MAIN_ARENA` in malloc.c).
pub const NON_MAIN_ARENA: u64 = 4;
/// All the flags in a size field (`SIZE_BITS` in malloc.c).
pub const SIZE_BITS: u64 = PREV_INUSE | IS_MMAPPED | NON_MAIN_ARENA;

/// The alignment of a heap of a thread's arena, which is also its largest size (`HEAP_MAX_SIZE` in arena.c).
pub const HEAP_MAX_SIZE: u64 = 64 << 20;
/// Where a thread's arena may lie within its first heap. It directly follows the `heap_info` (arena.c) that starts the
/// heap, and the size of that struct depends on the version of glibc.
pub const ARENA_OFFSETS_IN_HEAP: Range<u64> = 32..128;
/// The offset of `top`, the pointer to the top chunk, in `struct malloc_state` (malloc.c). The array of fastbins,
/// `fastbinsY`, comes directly before it.
pub const TOP_OFFSET_IN_ARENA: u64 = 96;

/// The number of fastbins in an arena (`NFASTBINS` in malloc.c).
pub const FASTBIN_COUNT: usize = 10;
/// The size of the chunks in the last fastbin.
pub const MAX_FASTBIN_CHUNK_BYTES: u64 = bin_chunk_bytes(FASTBIN_COUNT - 1);

/// The number of bins in a tcache that each hold one size of chunk (`TCACHE_MAX_BINS` in malloc.c, or
/// `TCACHE_SMALL_BINS` since glibc 2.42).
pub const TCACHE_BIN_COUNT: usize = 64;

/// One version's layout of a thread's tcache (`tcache_perthread_struct` in malloc.c), which is itself a block in a
/// heap.
pub struct TcacheLayout {
    /// The size of the chunk that the struct needs.
    pub chunk_bytes: u64,
    /// The offset of `entries`, the array with the head of each bin. It follows an array of counts.
    pub entries_offset: u64,
}

pub const TCACHE_LAYOUTS: [TcacheLayout; 3] = [
    // glibc 2.26 has 64 bins, with a byte for each count.
    TcacheLayout { chunk_bytes: 0x250, entries_offset: 64 },
    // glibc 2.30 has two bytes for each count.
    TcacheLayout { chunk_bytes: 0x290, entries_offset: 128 },
    // glibc 2.42 has 12 more bins, for large chunks (`TCACHE_LARGE_BINS`).
    TcacheLayout { chunk_bytes: 0x300, entries_offset: 152 },
];

/// Returns the size of the chunks in the tcache bin or fastbin with this index. It is the inverse of `csize2tidx` and
/// of `fastbin_index` in malloc.c.
pub const fn bin_chunk_bytes(bin: usize) -> u64 {
    MIN_CHUNK_BYTES + bin as u64 * MALLOC_ALIGNMENT
}

/// Returns the size of the mapping that holds an mmapped chunk of this size, if one can.
///
/// Up to glibc 2.42, such a chunk fills its pages. Since 2.43, it leaves room for a header at their end.
#[inline(always)]
pub fn mapping_bytes_of_chunk(chunk_bytes: u64) -> Option<u64> {
    let mapping_bytes = chunk_bytes.checked_next_multiple_of(PAGE)?;
    (chunk_bytes > 0 && mapping_bytes - chunk_bytes <= CHUNK_HEADER_BYTES).then_some(mapping_bytes)
}

/// Undoes safe-linking (`REVEAL_PTR` in malloc.c). Since glibc 2.32, each link of a tcache bin or a fastbin is XORed
/// with the address at which it is stored, shifted right by 12 bits.
#[inline(always)]
pub fn reveal_link(stored: u64, stored_at: u64) -> u64 {
    stored ^ (stored_at >> 12)
}

/// Returns the end of the bytes that the program may use in a block. They include the next chunk's `prev_size`.
#[inline(always)]
pub fn block_end(block: u64, chunk_bytes: u64) -> u64 {
    block + chunk_bytes - WORD
}
