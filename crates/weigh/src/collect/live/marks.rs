//! What each word of a process is the start of, in a byte a word. Handles lead to these at random, so a look-up must
//! miss the cache no more than once.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use anyhow::Result;
use memmap2::{Advice, MmapMut};
use rustc_hash::FxHashMap;

use super::known::Point;

/// The words that share a list of points.
const REGION: usize = 1 << 14;
const CROWDED: u8 = u8::MAX;

pub struct Marks {
    /// 0, or one more than a place in its region's list.
    codes: MmapMut,
    lists: Vec<Vec<Point>>,
    /// Those that a full list had no room for.
    crowded: FxHashMap<usize, Point>,
    pub count: usize,
}

#[inline]
pub fn prefetch<T>(place: &T) {
    // SAFETY: it is only a hint, and every x86-64 has it.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(place).cast()) }
}

impl Marks {
    pub fn new(words: usize) -> Result<Self> {
        let codes = MmapMut::map_anon(words)?;
        // It is only slower without them.
        _ = codes.advise(Advice::HugePage);
        Ok(Self {
            codes,
            lists: vec![Vec::new(); words.div_ceil(REGION)],
            crowded: Default::default(),
            count: 0,
        })
    }

    pub fn clear(&mut self) {
        self.codes.fill(0);
        self.count = 0;
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        prefetch(&self.codes[index])
    }

    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.codes[index] != 0
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Point> {
        match self.codes[index] {
            0 => None,
            CROWDED => self.get_crowded(index),
            code => Some(self.lists[index / REGION][usize::from(code - 1)]),
        }
    }

    #[cold]
    fn get_crowded(&self, index: usize) -> Option<Point> {
        self.crowded.get(&index).copied()
    }

    #[inline]
    pub fn insert(&mut self, index: usize, point: Point) {
        let list = &mut self.lists[index / REGION];
        let place = list.iter().position(|&listed| listed == point).unwrap_or(list.len());
        let code = u8::try_from(place + 1).unwrap_or(CROWDED);
        match code {
            CROWDED => _ = self.crowded.insert(index, point),
            _ if place == list.len() => list.push(point),
            _ => {}
        }
        self.count += usize::from(std::mem::replace(&mut self.codes[index], code) == 0);
    }
}
