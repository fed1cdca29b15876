//! A vector's spare room still holds what was once there. Its header tells where that starts.

use std::cmp::Reverse;

use itertools::Itertools;

use super::heap::Heap;
use super::memory::{At, PAGE};
use crate::data::WORD;

/// libstdc++'s `deque` has iterators that read as empty vectors of this size.
const DEQUE_BLOCK: std::ops::RangeInclusive<u64> = 257..=512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Filled {
    /// If not, the bytes are the most that any reading of the header gives.
    is_sure: bool,
    bytes: u64,
}

/// Marks spare room as dead, and the headers of C++'s vectors too, since they point at no object as a handle does.
pub fn leave_out(heap: &mut Heap, has_rust: bool, is_on_stack: impl Fn(u64) -> bool + Sync) {
    let memory = heap.memory;
    let parts = memory.scan_parts(Vec::new, |found, at| {
        if at.word(0) >= PAGE && heap.used.contains(at.index) {
            let cpp = cpp(heap, at).map(|bytes| (Filled { is_sure: true, bytes }, 3u8));
            // Among a stack's loose words, a length of 0 is too likely by chance.
            let rust = || rust(heap, at).filter(|it| it.bytes > 0 || !is_on_stack(at.address));
            if let Some((filled, words)) = cpp.or_else(|| Some((has_rust.then(rust)??, 0))) {
                found.push((at.word(0), filled, at.index as u32, words));
            }
        }
    });
    let mut found = parts.into_iter().concat();
    found.iter().for_each(|&(_, _, at, words)| {
        heap.used.remove_range(at as usize..memory.words.min(at as usize + words as usize))
    });
    // A stack may have an older copy of a header.
    found.sort_unstable_by_key(|&(start, filled, ..)| Reverse((start, filled)));
    found.dedup_by_key(|&mut (start, ..)| start);
    for (start, Filled { bytes, .. }, ..) in found {
        let end = start + heap.chunk_bytes(start).unwrap_or(WORD) - WORD;
        heap.used.remove_range(memory.indices((start + bytes).next_multiple_of(WORD)..end));
    }
}

/// The bytes in use, of a start, an end and the end of the room.
fn cpp(heap: &Heap, at: At) -> Option<u64> {
    let (bytes, room) = (at.word(1).checked_sub(at.word(0))?, at.word(2).checked_sub(at.word(0))?);
    let is_deque = bytes == 0 && DEQUE_BLOCK.contains(&room) && at.word(3) >= PAGE && {
        let [block] = heap.memory.words_at(at.word(3));
        block == at.word(0)
    };
    (bytes <= room && room > 0 && !is_deque && heap.suits(at.word(0), room)).then_some(bytes)
}

/// The size of an item, if a capacity, a start and a length lie round the word that is this far away.
fn rust_item(heap: &Heap, at: At, away: isize) -> Option<u64> {
    let capacity = Some(at.word(away - 1))
        .filter(|&capacity| (2..1 << 35).contains(&capacity) && at.word(away + 1) <= capacity)?;
    let chunk = heap.chunk_bytes(at.word(away))?;
    let most = (chunk - WORD) / capacity;
    [most / WORD * WORD, most]
        .into_iter()
        .find(|&item| item > 0 && heap.suits(at.word(away), item * capacity))
}

fn rust(heap: &Heap, at: At) -> Option<Filled> {
    let (capacity, length) = (at.word(-1), at.word(1));
    // Most sizes suit some small capacity.
    let item = rust_item(heap, at, 0).filter(|&item| item == 16 || item > 16 && capacity >= 16)?;
    // A `VecDeque` has its first item's place there, and then its length. The next vector's capacity is no such thing.
    let more =
        Some(at.word(2)).filter(|&more| more <= capacity && rust_item(heap, at, 3).is_none()).unwrap_or(0);
    Some(Filled { is_sure: more == 0, bytes: capacity.min(length + more) * item })
}
