//! Works out what comes before a Rust object in its malloc block.
//!
//! A handle such as `Rc<RefCell<dyn Shape>>` has the same vtable as a `Box<dyn Shape>`, and that gives only the size of
//! the shape. But it points to two reference counts and a borrow flag, which the shape follows. Those bytes decide how
//! malloc would round the block if the object grew, and so can turn a saving into a loss.
//!
//! The block's size doesn't settle it, since malloc's rounding may hide a word. So three things have to agree: that
//! size, the values of the first words, and whether the program has such a cell or lock for the trait at all.

use super::glibc::MAX_UNSPLIT_BYTES;
use super::memory::{ScannedWord, WINDOW_RADIUS};
use super::types::KnownType;
use crate::collect::file::Wrapping;
use crate::data::{WORD, chunk_bytes_for};

/// The size of the strong and weak counts that come before the value in an `Rc` or an `Arc`.
pub const RC_COUNTS_BYTES: u64 = 2 * WORD;
/// A word of this value or more isn't taken for a reference count.
const REFERENCE_COUNT_LIMIT: u64 = 1 << 32;
/// The most bytes that an unknown wrapper, such as another library's lock, is believed to add.
const MAX_WRAPPER_BYTES: u64 = 64;
/// The greatest number of borrows or of readers that a cell or a lock is believed to have.
const MAX_BORROWS: u8 = 8;

/// What comes before an object in its block.
#[derive(Clone, Copy, Default)]
pub struct BlockPrefix {
    pub bytes: u64,
    /// Whether it could be a word longer.
    pub may_hide_word: bool,
}

/// Returns whether a word and the next could be the strong and weak counts of an `Rc` or an `Arc`.
#[inline(always)]
pub fn may_be_reference_counts(word: ScannedWord) -> bool {
    word.value() < REFERENCE_COUNT_LIMIT && (1..REFERENCE_COUNT_LIMIT).contains(&word.neighbour(1))
}

/// Returns the prefix of the block that starts at `word`, and that a handle to a Rust type of `size` bytes points to.
#[inline(always)]
pub fn block_prefix(word: ScannedWord, known: &KnownType, size: u64, chunk_bytes: u64) -> BlockPrefix {
    let alignment = known.alignment.max(WORD);
    let chunk_with = |prefix_bytes| chunk_bytes_for(prefix_bytes + size);
    let starts_with_counts = may_be_reference_counts(word) && chunk_bytes >= chunk_with(RC_COUNTS_BYTES);
    let counts_bytes = if starts_with_counts { RC_COUNTS_BYTES.next_multiple_of(alignment) } else { 0 };

    // The state of a cell or a lock starts with a small count, or with all ones while it is held for writing.
    let first_byte = word.neighbour((counts_bytes / WORD).min(WINDOW_RADIUS as u64) as isize) as u8;
    let may_be_state = first_byte <= MAX_BORROWS || first_byte == u8::MAX;
    if let Wrapping::Cell(state_bytes) = known.wrapping
        && may_be_state
    {
        let bytes = counts_bytes + state_bytes.next_multiple_of(alignment);
        if (chunk_with(bytes)..=chunk_with(bytes) + MAX_UNSPLIT_BYTES).contains(&chunk_bytes) {
            // A cell is usually shared. A block with no counts that would fit the object alone is more likely a plain
            // `Box`.
            if !starts_with_counts && chunk_with(0) == chunk_bytes {
                return BlockPrefix { bytes: 0, may_hide_word: true };
            }
            return BlockPrefix { bytes, may_hide_word: false };
        }
    }
    if !starts_with_counts {
        return BlockPrefix::default();
    }

    let unexplained_bytes = chunk_bytes.saturating_sub(chunk_with(counts_bytes));
    if (1..=MAX_WRAPPER_BYTES).contains(&unexplained_bytes) {
        // This is the shorter of the two prefixes that would need such a chunk.
        let bytes = (chunk_bytes - 2 * WORD - size).next_multiple_of(WORD).max(counts_bytes);
        return BlockPrefix { bytes, may_hide_word: chunk_with(bytes + WORD) == chunk_bytes };
    }
    let may_hide_word = known.wrapping == Wrapping::Possible
        && may_be_state
        && chunk_with(counts_bytes + WORD) == chunk_bytes;
    BlockPrefix { bytes: counts_bytes, may_hide_word }
}
