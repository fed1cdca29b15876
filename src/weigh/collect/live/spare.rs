//! A vector's spare room still holds what was once there. Its header tells where that starts.

use rustc_hash::FxHashMap;

use super::heap::Heap;
use super::memory::{At, PAGE};
use crate::weigh::data::{WORD, block_bytes};

/// libstdc++'s `deque` has iterators that read as empty vectors of this size.
const DEQUE_BLOCK: std::ops::RangeInclusive<u64> = 257..=512;

/// Marks spare room as dead, and the headers of C++'s vectors too, since they point at no object as a handle does.
pub fn leave_out(heap: &mut Heap, has_rust: bool, is_on_stack: impl Fn(u64) -> bool) {
    let (memory, mut filled) = (heap.memory, FxHashMap::<u64, u64>::default());
    memory.scan(|at| {
        let start = at.word(0);
        if start < PAGE || !heap.used.contains(at.index) {
            return;
        }
        let bytes = match cpp(heap, at) {
            Some(bytes) => {
                heap.used.remove_range(at.index..memory.words.min(at.index + 3));
                Some(bytes)
            }
            // Among a stack's loose words, a length of 0 is too likely by chance.
            None if has_rust => rust(heap, at).filter(|&bytes| bytes > 0 || !is_on_stack(at.address)),
            None => None,
        };
        // A stack may have an older copy of a header.
        bytes.inspect(|&bytes| {
            _ = filled.entry(start).and_modify(|most| *most = bytes.max(*most)).or_insert(bytes)
        });
    });
    for (start, bytes) in filled {
        let end = start + heap.chunk_bytes(start).unwrap_or(WORD) - WORD;
        heap.used.remove_range(memory.indices((start + bytes).next_multiple_of(WORD)..end));
    }
}

/// Whether malloc would give such a chunk for this much. It splits off no scrap, and maps whole pages.
fn suits(chunk: u64, asked: u64) -> bool {
    let slack = if chunk.is_multiple_of(PAGE) { PAGE } else { 16 };
    asked <= chunk && (block_bytes(asked)..=block_bytes(asked) + slack).contains(&chunk)
}

/// The bytes in use, of a start, an end and the end of the room.
fn cpp(heap: &Heap, at: At) -> Option<u64> {
    let (bytes, room) = (at.word(1).checked_sub(at.word(0))?, at.word(2).checked_sub(at.word(0))?);
    let is_deque = bytes == 0 && DEQUE_BLOCK.contains(&room) && at.word(3) >= PAGE && {
        let [block] = heap.memory.words_at(at.word(3));
        block == at.word(0)
    };
    (bytes <= room && room > 0 && !is_deque && suits(heap.chunk_bytes(at.word(0))?, room)).then_some(bytes)
}

/// The same of a capacity, a start and a length.
fn rust(heap: &Heap, at: At) -> Option<u64> {
    let (capacity, length) = (at.word(-1), at.word(1));
    let chunk = (capacity > 1 && length <= capacity).then(|| heap.chunk_bytes(at.word(0)))??;
    let items = (2..=(chunk - WORD) / capacity / WORD).map(|words| words * WORD);
    let item =
        items.rev().take(1).find(|&item| suits(chunk, item * capacity) && (item == 16 || capacity >= 16))?;
    // A `VecDeque` has its first item's place there, and then its length. The next vector's capacity is no such thing.
    let more = Some(at.word(2)).filter(|&more| more <= capacity && heap.chunk_bytes(at.word(3)).is_none());
    Some(capacity.min(length + more.unwrap_or(0)) * item)
}
