//! Finds the handles in foreign memory that belong to no living container.
//!
//! Such handles would keep dead objects reachable, besides being counted themselves. One scan finds three kinds:
//!
//! - The handles in a vector's spare capacity.
//! - The buffers that a vector has outgrown ([`OutgrownBufferFinder`]).
//! - Long runs of handles that nothing points to ([`OrphanedRunFinder`]).

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::evidence::PointerEvidence;
use super::{MAX_GAP_WORDS, MIN_ARRAY_HANDLES, POINTER_VALUES};
use crate::collect::live::objects::ObjectMap;

/// A shorter row of pointers isn't taken for an outgrown buffer.
const MIN_OUTGROWN_WORDS: usize = 1000;
/// An outgrown buffer may have one word that is pointed to, and one more for each so many words of its length.
const WORDS_PER_STRAY_POINTER: usize = 2048;

/// Returns a bitmap of the words that hold stale handles, or that lie in dead arrays of them.
pub fn find(objects: &ObjectMap, evidence: &PointerEvidence) -> FixedBitSet {
    let heap = &objects.heap;
    let mut dead = heap.memory.new_bitmap();
    let mut outgrown_buffers = OutgrownBufferFinder::default();
    let mut orphaned_runs = OrphanedRunFinder::default();

    heap.memory.scan(|word| {
        let is_foreign_pointer = heap.foreign.contains(word.index)
            && POINTER_VALUES.contains(&word.value())
            && objects.object(word).is_none();
        let content = if !is_foreign_pointer {
            if word.value() == 0 { WordContent::Zero } else { WordContent::Other }
        } else if objects.handle(word).is_some() {
            WordContent::Handle
        } else {
            WordContent::OtherPointer
        };

        outgrown_buffers.visit(word.index, content, evidence, &mut dead);
        if matches!(content, WordContent::Handle) && evidence.spare_capacity.contains(word.index) {
            dead.insert(word.index);
        } else {
            orphaned_runs.visit(word.index, content, evidence, &mut dead);
        }
    });
    dead
}

/// What one word holds, as far as arrays of handles are concerned.
#[derive(Clone, Copy)]
enum WordContent {
    /// A handle in foreign memory.
    Handle,
    /// Any other pointer in foreign memory, unless it starts an object.
    OtherPointer,
    Zero,
    Other,
}

impl WordContent {
    #[inline(always)]
    fn is_pointer(self) -> bool {
        matches!(self, Self::Handle | Self::OtherPointer)
    }
}

/// Finds the buffers that a vector left behind as it doubled its capacity.
///
/// An old pointer may still lead to such a buffer, so [`OrphanedRunFinder`] would spare it. But it was full when it was
/// left, so it is an unbroken row of pointers. Its length is a power of two, or one less, and is at most half the
/// capacity of the largest vector.
#[derive(Default)]
struct OutgrownBufferFinder {
    /// How many pointers outside any vector's elements come directly before the current word.
    row_length: usize,
}

impl OutgrownBufferFinder {
    #[inline(always)]
    fn visit(
        &mut self,
        index: usize,
        content: WordContent,
        evidence: &PointerEvidence,
        dead: &mut FixedBitSet,
    ) {
        if content.is_pointer() && !evidence.vector_elements.contains(index) {
            self.row_length += 1;
            return;
        }

        let length = self.row_length;
        self.row_length = 0;
        let has_outgrown_length = (MIN_OUTGROWN_WORDS..=evidence.max_capacity_words / 2).contains(&length)
            && (length.is_power_of_two() || (length + 1).is_power_of_two());
        if !has_outgrown_length {
            return;
        }

        // The nodes of a `deque` may form such a row too, but each of them is pointed to.
        let row = index - length..index;
        if evidence.pointed_to.count_ones(row.clone()) <= 1 + length / WORDS_PER_STRAY_POINTER {
            dead.insert_range(row);
        }
    }
}

/// Finds the long runs of handles that nothing leads to.
///
/// A *run* is a series of pointers with only short gaps of zeros between them. An *entrance* is a word by which the
/// program can get at a run: one that is pointed to, or that is among a vector's elements. Each entrance starts a new
/// run. A run is alive if it starts at an entrance or shortly after one.
#[derive(Default)]
struct OrphanedRunFinder {
    /// The indices from the current run's first pointer to its latest. It stays empty while the run is alive.
    orphaned_words: Range<usize>,
    /// The number of handles in `orphaned_words`.
    handle_count: u64,
    is_alive: bool,
    latest_pointer: usize,
    latest_entrance: Option<usize>,
}

impl OrphanedRunFinder {
    #[inline(always)]
    fn visit(
        &mut self,
        index: usize,
        content: WordContent,
        evidence: &PointerEvidence,
        dead: &mut FixedBitSet,
    ) {
        // An allocator points to its free blocks too, and links them by their first words. So a word that holds a
        // pointer other than a handle is no entrance, even if it is pointed to.
        let is_entrance = evidence.vector_elements.contains(index)
            || (evidence.pointed_to.contains(index) && !matches!(content, WordContent::OtherPointer));
        let is_past_run =
            matches!(content, WordContent::Other) || index - self.latest_pointer > MAX_GAP_WORDS;
        if is_past_run || is_entrance {
            self.end_run(dead);
        }

        if is_entrance {
            self.latest_entrance = Some(index);
        }
        self.is_alive |= self.latest_entrance.is_some_and(|entrance| index - entrance <= MAX_GAP_WORDS);

        if !content.is_pointer() {
            return;
        }
        self.latest_pointer = index;
        if !self.is_alive {
            if self.orphaned_words.is_empty() {
                self.orphaned_words.start = index;
            }
            self.orphaned_words.end = index + 1;
            self.handle_count += u64::from(matches!(content, WordContent::Handle));
        }
    }

    #[inline(always)]
    fn end_run(&mut self, dead: &mut FixedBitSet) {
        if self.handle_count >= MIN_ARRAY_HANDLES {
            dead.insert_range(self.orphaned_words.clone());
        }
        self.orphaned_words = 0..0;
        self.handle_count = 0;
        self.is_alive = false;
    }
}
