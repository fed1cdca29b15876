//! Finds objects: C++'s by the vtable pointers in them, and Rust's by the handles that point at them.

use std::ops::Range;

use anyhow::Result;

use super::heap::Heap;
use super::known::{Known, Point};
use super::marks::{Marks, prefetch};
use super::memory::{AROUND, At, PAGE};
use super::room::Room;
use crate::data::{WORD, block_bytes};
use vtable_core::index_over;

/// Of an `Rc` or an `Arc`, which come before its value.
const RUST_COUNTS: u64 = 16;

pub struct Objects<'a> {
    pub heap: Heap<'a>,
    pub known: &'a Known,
    /// Files' data, by address.
    mapped: Vec<Range<u64>>,
    /// At each object, and at each further vtable pointer in it.
    marks: Marks,
    /// For each kind, its size or else the most that it can be.
    rooms: Vec<Option<u64>>,
}

pub struct Handle {
    pub kind: usize,
    /// Where its object starts.
    pub object: u64,
    /// Of the word that it points at. A Rust object may start at none, as a constant does, or one that is smaller than a word.
    pub index: Option<usize>,
}

pub struct Object {
    pub kind: usize,
    pub addresses: Range<u64>,
    /// The bytes of counts that it starts with.
    pub counts: u64,
}

impl<'a> Objects<'a> {
    pub fn find(heap: Heap<'a>, known: &'a Known, mapped: Vec<Range<u64>>) -> Result<Self> {
        let (marks, rooms) =
            (Marks::new(heap.memory.words)?, known.kinds.iter().map(|kind| kind.size).collect());
        let mut objects = Self { heap, known, mapped, marks, rooms };
        let boxed = objects.search();
        if let Some(arenas) = known.arenas.as_ref().filter(|_| 100 * boxed < objects.marks.count) {
            objects.heap.distrust(arenas);
        }
        Ok(objects)
    }

    /// Now that fewer words are in use. Returns how many fewer objects it finds.
    pub fn find_again(&mut self) -> u64 {
        let before = self.marks.count;
        self.marks.clear();
        self.search();
        before.saturating_sub(self.marks.count) as u64
    }

    /// Returns how many came from malloc, if the program has its own `operator new`.
    fn search(&mut self) -> usize {
        let mut boxed = 0;
        let (known, memory) = (self.known, self.heap.memory);
        let (mut rooms, mut latest) = (vec![Room::default(); known.kinds.len()], None::<usize>);
        memory.scan(|at| {
            if !self.may_point(at) || !self.heap.used.contains(at.index) {
                return;
            }
            if let Some(Handle { kind, object, index }) = self.rust_handle(at) {
                if let Some(index) = self.coming(at) {
                    self.marks.prefetch(index);
                    prefetch(&self.heap.used.as_slice()[index / 64]);
                }
                // Of two types at one address, a stale handle may give the one that doesn't fit the block.
                let fits = |kind| self.heap.chunk_bytes(object) == Some(block_bytes(self.size(kind)));
                let is_better = |known: Point| known.kind != kind && fits(kind) && !fits(known.kind);
                if let Some(index) =
                    index.filter(|&index| self.size(kind) > 0 && self.marks.get(index).is_none_or(is_better))
                {
                    self.marks.insert(index, Point { kind, offset: 0 });
                }
            } else if let Some(point) = known.point(at.word(0)).filter(|&point| self.is_pointer(at, point)) {
                self.marks.insert(at.index, point);
                boxed += usize::from(known.arenas.is_some() && self.block(at.address).is_some());
                if point.offset == 0 {
                    latest.take().inspect(|&kind| rooms[kind].follow(at.address));
                }
                if point.offset == 0 && known.kinds[point.kind].size.is_none() {
                    let rest = self.block(at.address).map(|(start, chunk)| start + chunk - WORD - at.address);
                    rooms[*latest.insert(point.kind)].add(at.address, rest);
                }
            }
        });
        self.rooms = known.kinds.iter().zip(rooms).map(|(kind, room)| kind.size.or(room.most())).collect();
        boxed
    }

    #[inline]
    pub fn is_plain(&self, index: usize) -> bool {
        !self.marks.contains(index)
    }

    /// Enough to matter. A thread that has ended may leave a few on its stack.
    pub fn has_foreign(&self) -> bool {
        self.heap
            .foreign
            .ones()
            .filter(|&index| !self.is_plain(index))
            .nth(self.marks.count / 10_000)
            .is_some()
    }

    /// Whether a word is in use, and may be an object or a handle.
    #[inline(always)]
    pub fn is_of_note(&self, at: At) -> bool {
        (self.may_point(at) || !self.is_plain(at.index)) && self.heap.used.contains(at.index)
    }

    /// A Rust handle's first word may be a small number.
    #[inline(always)]
    fn may_point(&self, at: At) -> bool {
        at.word(0) >= PAGE || self.known.has_rust && at.word(0) != 0 && at.word(1) >= PAGE
    }

    /// What a word a little further on points at, which is worth fetching now.
    #[inline]
    fn coming(&self, at: At) -> Option<usize> {
        self.heap.memory.likely_index(at.word(AROUND as isize))
    }

    /// Of the object that starts here.
    #[inline]
    pub fn kind_at(&self, address: u64) -> Option<usize> {
        self.marks
            .get(self.heap.memory.index(address)?)
            .filter(|point| point.offset == 0)
            .map(|point| point.kind)
    }

    /// Whether this vtable's address is a living C++ object's pointer to it.
    fn is_pointer(&self, at: At, Point { kind, offset }: Point) -> bool {
        let kind_before = |bytes: u64| self.kind_at(at.address.wrapping_sub(bytes));
        if self.known.kinds[kind].is_rust || !at.is_writable && !self.known.constants.contains(&at.address) {
            return false;
        } else if offset != 0 {
            return kind_before(offset) == Some(kind);
        }
        // A `weak_ptr` keeps the block of an object that has been destroyed.
        let follows = |counts| {
            kind_before(counts).is_some_and(|before| self.known.kinds[before].counts == Some(counts))
        };
        let is_destroyed = at.word(-1) as u32 == 0 && follows(16) || at.word(-2) == u64::MAX && follows(24);
        // Part of a block may never have been written since it was an object's own, whose header is then there too.
        let was_boxed = |size| {
            at.word(-1) & !5 == block_bytes(size)
                && at.address.is_multiple_of(16)
                && kind_before(size) != Some(kind)
        };
        let is_left_over = || {
            self.heap.chunk_bytes(at.address).is_none() && self.known.kinds[kind].size.is_some_and(was_boxed)
        };
        !is_destroyed && (self.heap.foreign.contains(at.index) || !is_left_over())
    }

    /// The start and the chunk of the block that has nothing before this address, or only a `shared_ptr`'s counts.
    pub fn block(&self, address: u64) -> Option<(u64, u64)> {
        let is_shared =
            |start| self.kind_at(start).is_some_and(|kind| self.known.kinds[kind].counts.is_some());
        let starts = [0, 16, 24].into_iter().map(|counts| address.wrapping_sub(counts));
        starts
            .filter(|&start| start == address || is_shared(start))
            .find_map(|start| Some((start, self.heap.chunk_bytes(start)?)))
    }

    #[inline]
    pub fn size(&self, kind: usize) -> u64 {
        self.rooms[kind].unwrap_or(0).max(self.known.kinds[kind].pointers * WORD)
    }

    #[inline(always)]
    pub fn object(&self, at: At) -> Option<Object> {
        let kind = self.marks.get(at.index).filter(|point| point.offset == 0)?.kind;
        let size = self.size(kind);
        let has_counts = self.known.kinds[kind].is_rust
            && at.word(0) < 1 << 32
            && (1..1 << 32).contains(&at.word(1))
            && self.heap.chunk_bytes(at.address) >= Some(block_bytes(RUST_COUNTS + size));
        let counts = if has_counts { RUST_COUNTS } else { 0 };
        Some(Object { kind, addresses: at.address..at.address + counts + size, counts })
    }

    /// For a word that is in use.
    #[inline(always)]
    pub fn handle(&self, at: At) -> Option<Handle> {
        // A C++ object starts with no handle.
        if !self.may_point(at)
            || self.marks.get(at.index).is_some_and(|point| !self.known.kinds[point.kind].is_rust)
        {
            return None;
        }
        self.coming(at).inspect(|&index| self.marks.prefetch(index));
        if let Some(handle) = self.rust_handle(at) {
            return Some(handle);
        }
        let index = self.heap.memory.index(at.word(0))?;
        let Point { kind, offset } = self.marks.get(index)?;
        let (is_cpp, object) = (!self.known.kinds[kind].is_rust, at.word(0) - offset);
        (is_cpp && self.known.kinds[kind].counts.is_none()).then_some(Handle {
            kind,
            object,
            index: Some(index),
        })
    }

    #[inline(always)]
    fn rust_handle(&self, at: At) -> Option<Handle> {
        let kind = self.known.rust_kind(at.word(1))?;
        let (object, alignment, size) = (at.word(0), self.known.kinds[kind].alignment, self.size(kind));
        let index = self.heap.memory.index(object & !(WORD - 1));
        let is_alive = match index {
            // A box of nothing points nowhere.
            _ if size == 0 && object == alignment => true,
            Some(index) if self.marks.get(index).is_some_and(|point| point.kind == kind) => true,
            Some(index) => {
                self.heap.used.contains(index)
                    && (size < block_bytes(0)
                        || self.heap.chunk_bytes(object).is_none_or(|chunk| chunk > size))
            }
            None => index_over(&self.mapped, object, Range::clone).is_some(),
        };
        let index = index.filter(|_| object.is_multiple_of(WORD));
        (is_alive && object & (alignment - 1) == 0).then_some(Handle { kind, object, index })
    }
}
