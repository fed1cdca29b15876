//! Raw room for objects and handles, which only native code reads and writes.

use std::ffi::c_void;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use itertools::Itertools;
use memmap2::{MmapOptions, MmapRaw};

use crate::data::SMALLEST_PAGE;
use crate::system;

/// A huge page: long enough to keep neighbouring pages together, as any large allocation does.
const PIECE_BYTES: usize = 2 << 20;

/// Numbered slots of equal size, in address order.
pub enum Slots {
    Spaced { memory: MmapRaw, stride: usize },
    Malloced { blocks: Vec<*mut c_void>, size: usize },
}

fn is_sparse(stride: usize) -> bool {
    stride as u64 > SMALLEST_PAGE
}

impl Slots {
    pub fn spaced(count: usize, stride: usize) -> Result<Self> {
        let size = (count * stride).max(1);
        let memory = MmapOptions::new().len(size).no_reserve_swap().map_anon();
        let memory =
            memory.with_context(|| format!("can't allocate {}", bytesize::ByteSize(size as u64)))?.into();
        if is_sparse(stride) {
            system::keep_pages_small(&memory);
        }
        Ok(Self::Spaced { memory, stride })
    }

    pub fn malloced(count: usize, size: usize) -> Result<Self> {
        // SAFETY: malloc takes any size.
        let mut blocks = (0..count).map(|_| unsafe { libc::malloc(size) }).collect_vec();
        blocks.sort_unstable();
        let slots = Self::Malloced { blocks, size };
        ensure!(!slots.at(0).is_null(), "malloc ran out of memory");
        Ok(slots)
    }

    pub fn at(&self, index: usize) -> *mut c_void {
        match self {
            Self::Spaced { memory, stride } => memory.as_mut_ptr().wrapping_add(index * stride).cast(),
            Self::Malloced { blocks, .. } => blocks[index],
        }
    }

    pub fn addresses(&self) -> Range<u64> {
        let start = self.at(0) as u64;
        match self {
            Self::Spaced { memory, .. } => start..start + memory.len() as u64,
            Self::Malloced { blocks, size } => start..blocks[blocks.len() - 1] as u64 + *size as u64,
        }
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        if let Self::Malloced { blocks, .. } = self {
            // SAFETY: each block came from malloc, and is freed once.
            blocks.iter().for_each(|&block| unsafe { libc::free(block) });
        }
    }
}

/// Gives all these slots their pages, a piece at a time in shuffled order. The pages that a process
/// gets first can be slower to reach than its later ones, and no rival may have more than its share.
pub fn deal_pages<'a>(all: impl Iterator<Item = &'a Slots>, rng: &mut Rng) {
    for (memory, piece) in shuffled_pieces(all, rng) {
        system::populate(memory, piece);
    }
}

fn shuffled_pieces<'a>(
    all: impl Iterator<Item = &'a Slots>,
    rng: &mut Rng,
) -> Vec<(&'a MmapRaw, Range<usize>)> {
    let mut pieces = Vec::new();
    for slots in all {
        if let &Slots::Spaced { ref memory, stride } = slots {
            // Of sparse slots, only the page that each starts on is wanted.
            let (step, length) = if is_sparse(stride) { (stride, 1) } else { (PIECE_BYTES, PIECE_BYTES) };
            let starts = (0..memory.len()).step_by(step);
            pieces.extend(starts.map(|start| (memory, start..memory.len().min(start + length))));
        }
    }
    rng.shuffle(&mut pieces);
    pieces
}

/// What one block really takes, header and rounding included: the usual gap between neighbours.
pub fn malloc_stride(size: usize) -> u64 {
    const SAMPLE: usize = 16_384;
    let slots = Slots::malloced(SAMPLE, size).expect("a small sample fits");
    let gaps = (1..SAMPLE).map(|index| slots.at(index) as u64 - slots.at(index - 1) as u64);
    gaps.sorted().nth(SAMPLE / 2).expect("the sample has a middle")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rivals_share_the_first_pages_and_get_all_of_theirs() {
        let size = 64 * PIECE_BYTES + 100;
        let rivals = [(); 2].map(|()| Slots::spaced(size, 1).unwrap());
        let pieces = shuffled_pieces(rivals.iter(), &mut Rng::with_seed(1));
        for rival in &rivals {
            let bytes_among = |pieces: &[(&MmapRaw, Range<usize>)]| -> usize {
                let own = pieces.iter().filter(|(memory, _)| memory.as_mut_ptr().cast() == rival.at(0));
                own.map(|(_, piece)| piece.len()).sum()
            };
            assert_eq!(bytes_among(&pieces), size);
            assert!((size / 3..size * 2 / 3).contains(&bytes_among(&pieces[..pieces.len() / 2])));
        }
    }

    #[test]
    #[cfg(target_env = "gnu")]
    fn glibc_adds_a_header_and_rounds_to_16_bytes() {
        assert_eq!([16, 24, 48].map(malloc_stride), [32, 32, 64]);
    }
}
