//! A table that tells, for each word of a process, which type of object starts there or has a vtable pointer there.
//!
//! Every pointer in the process is looked up in this table, and pointers lead anywhere, so a look-up must miss the
//! processor's cache no more than once. The table is therefore a flat array, with one byte for each word. A byte can't
//! name every type, but one region of memory seldom holds many. So each region has a short *palette* of the marks that
//! occur in it, and the byte is a position in that palette.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use anyhow::Result;
use memmap2::{Advice, MmapMut};
use rustc_hash::FxHashMap;

use super::types::AddressPoint;

/// How many words share a palette.
const REGION_WORDS: usize = 1 << 14;
/// The code of a word that has no mark.
const UNMARKED: u8 = 0;
/// The code of a word whose mark didn't fit in its region's palette.
const OVERFLOWED: u8 = u8::MAX;

/// A map from a word's index to its mark.
pub struct ObjectMarks {
    /// A byte for each word: [`UNMARKED`], [`OVERFLOWED`], or one more than a position in the region's palette.
    codes: MmapMut,
    palettes: Vec<Vec<AddressPoint>>,
    /// The marks of the words whose code is [`OVERFLOWED`].
    overflow: FxHashMap<usize, AddressPoint>,
    /// The number of words that have a mark.
    pub count: usize,
}

/// Asks the processor to start loading the cache line that holds a value.
#[inline]
pub fn prefetch<T>(value: &T) {
    // SAFETY: a prefetch is only a hint, which can't fault, and every x86-64 processor has the instruction.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast()) }
}

impl ObjectMarks {
    pub fn new(word_count: usize) -> Result<Self> {
        let codes = MmapMut::map_anon(word_count)?;
        // Huge pages spare TLB misses. If the kernel refuses them, the table is only slower.
        _ = codes.advise(Advice::HugePage);
        Ok(Self {
            codes,
            palettes: vec![Vec::new(); word_count.div_ceil(REGION_WORDS)],
            overflow: FxHashMap::default(),
            count: 0,
        })
    }

    pub fn clear(&mut self) {
        self.codes.fill(UNMARKED);
        self.count = 0;
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        prefetch(&self.codes[index])
    }

    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.codes[index] != UNMARKED
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<AddressPoint> {
        match self.codes[index] {
            UNMARKED => None,
            OVERFLOWED => self.get_overflowed(index),
            code => Some(self.palettes[index / REGION_WORDS][usize::from(code - 1)]),
        }
    }

    #[cold]
    fn get_overflowed(&self, index: usize) -> Option<AddressPoint> {
        self.overflow.get(&index).copied()
    }

    /// Marks a word, in place of any mark that it had.
    #[inline]
    pub fn insert(&mut self, index: usize, mark: AddressPoint) {
        let palette = &mut self.palettes[index / REGION_WORDS];
        let position = palette.iter().position(|&listed| listed == mark).unwrap_or(palette.len());
        let code = u8::try_from(position + 1).unwrap_or(OVERFLOWED);
        if code == OVERFLOWED {
            self.overflow.insert(index, mark);
        } else if position == palette.len() {
            palette.push(mark);
        }

        let previous_code = std::mem::replace(&mut self.codes[index], code);
        self.count += usize::from(previous_code == UNMARKED);
    }
}
