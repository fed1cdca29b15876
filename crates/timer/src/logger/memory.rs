//! Raw memory for objects and handles, which only native code reads and writes.
//!
//! The physical pages that a process gets first can be slower to reach than its later ones. If each rival's fixture
//! were simply filled in turn, the first rival would get all of those pages. So the fixtures are only mapped at first,
//! and [`prefault_in_shuffled_order`] then gives them their pages, a piece at a time, in shuffled order.

use std::ffi::c_void;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use fastrand::Rng;
use itertools::Itertools;
use memmap2::{MmapOptions, MmapRaw};

use crate::data::SMALLEST_PAGE;
use crate::system;

/// The amount that is prefaulted at a time. It is the size of a huge page, which keeps neighbouring pages together, as
/// they are in any large allocation.
const PIECE_BYTES: usize = 2 << 20;

/// Numbered slots of equal size, in the order of their addresses.
pub enum Slots {
    /// The slots are `stride` bytes apart in one anonymous mapping.
    Mapped { memory: MmapRaw, stride: usize },
    /// Each slot is a block of `size` bytes from `malloc`.
    Malloced { blocks: Vec<*mut c_void>, size: usize },
}

/// Returns whether slots that are `stride` bytes apart can leave whole pages unused between them.
fn is_sparse(stride: usize) -> bool {
    stride as u64 > SMALLEST_PAGE
}

impl Slots {
    /// Maps `count` slots that are `stride` bytes apart. No page is allocated until it is prefaulted or written to.
    pub fn mapped(count: usize, stride: usize) -> Result<Self> {
        // A mapping can't be empty.
        let size = (count * stride).max(1);
        let mapping = MmapOptions::new().len(size).no_reserve_swap().map_anon();
        let memory = mapping.with_context(|| format!("can't allocate {}", ByteSize(size as u64)))?.into();

        if is_sparse(stride) {
            system::disable_huge_pages(&memory);
        }
        Ok(Self::Mapped { memory, stride })
    }

    /// Allocates `count` slots, each with its own call of `malloc`.
    pub fn malloced(count: usize, size: usize) -> Result<Self> {
        // SAFETY: malloc takes any size.
        let mut blocks = (0..count).map(|_| unsafe { libc::malloc(size) }).collect_vec();
        blocks.sort_unstable();

        // A null pointer sorts first. The slots are made before the test, so that a failure frees the other blocks.
        let slots = Self::Malloced { blocks, size };
        ensure!(!slots.at(0).is_null(), "malloc ran out of memory");
        Ok(slots)
    }

    /// Returns the address of a slot.
    pub fn at(&self, index: usize) -> *mut c_void {
        match self {
            Self::Mapped { memory, stride } => memory.as_mut_ptr().wrapping_add(index * stride).cast(),
            Self::Malloced { blocks, .. } => blocks[index],
        }
    }

    /// Returns the addresses from the start of the first slot to the end of the last.
    pub fn addresses(&self) -> Range<u64> {
        let start = self.at(0) as u64;
        let end = match self {
            Self::Mapped { memory, .. } => start + memory.len() as u64,
            Self::Malloced { blocks, size } => blocks[blocks.len() - 1] as u64 + *size as u64,
        };
        start..end
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        if let Self::Malloced { blocks, .. } = self {
            for &block in blocks.iter() {
                // SAFETY: each block came from malloc, and is freed only here.
                unsafe { libc::free(block) };
            }
        }
    }
}

/// A part of a mapping that is prefaulted with one system call.
struct MappingPiece<'a> {
    memory: &'a MmapRaw,
    bytes: Range<usize>,
}

/// Allocates the pages of all the mapped slots in shuffled order, so that no rival has more than its share of the
/// process's first pages.
pub fn prefault_in_shuffled_order<'a>(all_slots: impl Iterator<Item = &'a Slots>, rng: &mut Rng) {
    for piece in shuffled_pieces(all_slots, rng) {
        system::prefault(piece.memory, piece.bytes);
    }
}

fn shuffled_pieces<'a>(all_slots: impl Iterator<Item = &'a Slots>, rng: &mut Rng) -> Vec<MappingPiece<'a>> {
    let mut pieces = Vec::new();
    for slots in all_slots {
        let Slots::Mapped { memory, stride } = slots else { continue };

        // A sparse slot needs only the page that it starts on, so its piece is its first byte.
        let step = if is_sparse(*stride) { *stride } else { PIECE_BYTES };
        let length = if is_sparse(*stride) { 1 } else { PIECE_BYTES };
        let starts = (0..memory.len()).step_by(step);
        pieces.extend(
            starts.map(|start| MappingPiece { memory, bytes: start..memory.len().min(start + length) }),
        );
    }
    rng.shuffle(&mut pieces);
    pieces
}

/// Returns the memory that `malloc` really uses for a block of `size` bytes, with its chunk header and rounding.
///
/// It is measured as the median distance between neighbouring blocks, so it holds for any allocator.
pub fn malloc_stride(size: usize) -> u64 {
    const BLOCKS: usize = 16_384;

    let slots = Slots::malloced(BLOCKS, size).expect("a small sample fits");
    let distances = (1..BLOCKS).map(|index| slots.at(index) as u64 - slots.at(index - 1) as u64);
    distances.sorted().nth(BLOCKS / 2).expect("the sample has a middle")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns how many bytes of the `pieces` belong to `slots`.
    fn bytes_of(slots: &Slots, pieces: &[MappingPiece]) -> usize {
        let own_pieces = pieces.iter().filter(|piece| piece.memory.as_mut_ptr().cast() == slots.at(0));
        own_pieces.map(|piece| piece.bytes.len()).sum()
    }

    #[test]
    fn each_rival_gets_all_its_pages_and_a_fair_share_of_the_first_ones() {
        let size = 64 * PIECE_BYTES + 100;
        let rivals = [Slots::mapped(size, 1).unwrap(), Slots::mapped(size, 1).unwrap()];

        let pieces = shuffled_pieces(rivals.iter(), &mut Rng::with_seed(1));
        let first_half = &pieces[..pieces.len() / 2];
        for rival in &rivals {
            assert_eq!(bytes_of(rival, &pieces), size);
            assert!((size / 3..size * 2 / 3).contains(&bytes_of(rival, first_half)));
        }
    }

    #[test]
    #[cfg(target_env = "gnu")]
    fn glibc_adds_a_header_and_rounds_to_16_bytes() {
        assert_eq!([16, 24, 48].map(malloc_stride), [32, 32, 64]);
    }
}
