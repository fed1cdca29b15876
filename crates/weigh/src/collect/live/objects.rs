//! Finds objects: C++'s by the vtable pointers in them, and Rust's by the `dyn` handles that point to them.
//!
//! A handle may lie at a lower address than its object, and a C++ handle is an ordinary pointer, which can be
//! recognised only once the objects are known. So there are two passes. [`ObjectMap::find`] scans the memory and marks
//! each object. Later scans then ask of each word whether it starts an object ([`ObjectMap::object`]) or is a handle
//! ([`ObjectMap::handle`]).
//!
//! Both passes look only at words that the heap map has as in use. Stale values remain even there, and the tests in
//! this module reject the kinds that can be told apart. Looking up a pointer's target is a cache miss, so each scan
//! prefetches the target of a word that it will soon reach.

use std::ops::Range;

use anyhow::Result;
use rustc_hash::FxHashSet;
use vtable_core::index_containing;

use super::glibc::{
    MALLOC_ALIGNMENT, MAX_UNSPLIT_BYTES, MIN_CHUNK_BYTES, NON_MAIN_ARENA, PREV_INUSE, block_end,
};
use super::heap::HeapMap;
use super::marks::{ObjectMarks, prefetch};
use super::memory::{PAGE, ScannedWord, WINDOW_RADIUS};
use super::rust_blocks::{BlockPrefix, block_prefix};
use super::size_bound::SizeBound;
use super::types::{AddressPoint, KnownTypes};
use crate::data::{LIBCXX_CONTROL_BLOCK_BYTES, LIBSTDCXX_CONTROL_BLOCK_BYTES, WORD, chunk_bytes_for};

/// A program's own `operator new` is taken to bypass malloc if fewer than one object in this many has its own block.
const OBJECTS_PER_BOXED_OBJECT: usize = 100;
/// Foreign memory is ignored if it holds no more than one object in this many.
const OBJECTS_PER_FOREIGN_OBJECT: usize = 10_000;
/// The same for all the loose objects, of which a few are among the static variables of any program.
const OBJECTS_PER_LOOSE_OBJECT: usize = 1000;

/// Where the objects of a process are.
pub struct ObjectMap<'a> {
    pub heap: HeapMap<'a>,
    pub known: &'a KnownTypes,
    /// The mappings of files' data, in rising order. A handle may point to a constant there, on a page that isn't
    /// scanned.
    file_data: Vec<Range<u64>>,
    /// A mark at the start of each object, and at each further vtable pointer in it.
    marks: ObjectMarks,
    /// The size of each type, or else an upper bound on it, by type index.
    max_sizes: Vec<Option<u64>>,
    /// The number of marks that are on Rust objects, by type index.
    rust_objects: Vec<u64>,
    /// The Rust objects in foreign memory that weren't marked, because another type had been marked at their address.
    pub contested: FxHashSet<ContestedObject>,
    /// The numbers of C++ objects that start a block of glibc's malloc, and that don't.
    boxed_count: usize,
    unboxed_count: usize,
}

/// An object that a handle points to, where a handle of another type points too. One of the two handles is stale.
#[derive(PartialEq, Eq, Hash)]
pub struct ContestedObject {
    pub word_index: usize,
    type_index: usize,
}

/// An object that was found in the process.
pub struct FoundObject {
    pub type_index: usize,
    /// The object's bytes, including its prefix.
    pub addresses: Range<u64>,
    /// What a Rust handle points to before the object itself, such as the counts of an `Rc`.
    pub prefix: BlockPrefix,
}

/// A C++ pointer to an object, or a Rust `dyn` handle.
pub struct FoundHandle {
    pub type_index: usize,
    /// The address at which the object starts.
    pub object: u64,
    /// The index of the word that the handle points to. A Rust object may start at no indexed word, if it is a constant
    /// or is smaller than a word.
    pub target_index: Option<usize>,
}

/// A block from glibc's malloc that is in use.
#[derive(Clone, Copy)]
pub struct MallocBlock {
    pub start: u64,
    pub chunk_bytes: u64,
}

impl MallocBlock {
    pub fn end(self) -> u64 {
        block_end(self.start, self.chunk_bytes)
    }
}

impl<'a> ObjectMap<'a> {
    /// Scans the memory, and marks every object.
    pub fn find(heap: HeapMap<'a>, known: &'a KnownTypes, file_data: Vec<Range<u64>>) -> Result<Self> {
        let marks = ObjectMarks::new(heap.memory.word_count)?;
        let max_sizes = known.types.iter().map(|known_type| known_type.size).collect();
        let mut objects = Self {
            heap,
            known,
            file_data,
            marks,
            max_sizes,
            rust_objects: Vec::new(),
            contested: FxHashSet::default(),
            boxed_count: 0,
            unboxed_count: 0,
        };
        objects.mark_objects();

        // An `operator new` that only wraps malloc does no harm. One that carves up pools hides what is free in them.
        if let Some(static_pools) = &known.static_pools
            && OBJECTS_PER_BOXED_OBJECT * objects.boxed_count < objects.unboxed_count
        {
            objects.heap.mark_pools_foreign(static_pools);
        }
        Ok(objects)
    }

    /// Repeats the search after more words have been marked as dead. Returns how many more objects each Rust type
    /// could have than it now finds, by type index.
    pub fn find_again(&mut self) -> Vec<u64> {
        let mut before = std::mem::take(&mut self.rust_objects);
        for object in self.contested.drain() {
            before[object.type_index] += 1;
        }
        self.marks.clear();
        self.mark_objects();
        before.iter().zip(&self.rust_objects).map(|(before, after)| before.saturating_sub(*after)).collect()
    }

    /// Fills in the marks and the bounds on sizes.
    fn mark_objects(&mut self) {
        let known = self.known;
        self.rust_objects = vec![0; known.types.len()];
        self.boxed_count = 0;
        self.unboxed_count = 0;
        let mut size_bounds = vec![SizeBound::default(); known.types.len()];
        // This is the type of the latest C++ object, if that type's size is unknown.
        let mut awaiting_successor: Option<usize> = None;

        self.heap.memory.scan(|word| {
            if !self.may_hold_pointer(word) || !self.heap.in_use.contains(word.index) {
                return;
            }
            if let Some(handle) = self.rust_handle(word) {
                if let Some(index) = self.upcoming_target(word) {
                    self.marks.prefetch(index);
                    prefetch(&self.heap.in_use.as_slice()[index / usize::BITS as usize]);
                }
                self.mark_rust_object(handle);
                return;
            }

            let Some(point) = known.address_point(word.value()) else { return };
            if !self.may_be_vptr(word, point) {
                return;
            }
            if point.offset == 0 && self.is_known_to_be_destroyed(word, point.type_index) {
                self.heap.in_use.remove(word.index);
                return;
            }
            self.marks.insert(word.index, point);

            let starts_object = point.offset == 0;
            if starts_object && self.block_of(word.address).is_some() {
                self.boxed_count += 1;
            } else if starts_object {
                self.unboxed_count += 1;
            }
            if starts_object && let Some(previous_type) = awaiting_successor.take() {
                size_bounds[previous_type].add_successor(word.address);
            }
            if starts_object && known.types[point.type_index].size.is_none() {
                let bytes_to_block_end = self.block_of(word.address).map(|block| block.end() - word.address);
                size_bounds[point.type_index].add_object(word.address, bytes_to_block_end);
                awaiting_successor = Some(point.type_index);
            }
        });

        for (type_index, bound) in size_bounds.iter().enumerate() {
            self.max_sizes[type_index] = known.types[type_index].size.or_else(|| bound.max_size());
        }
    }

    /// Marks the object that a Rust handle points to, unless it is zero-sized.
    #[inline(always)]
    fn mark_rust_object(&mut self, handle: FoundHandle) {
        let FoundHandle { type_index, object, target_index } = handle;
        let Some(index) = target_index else { return };
        if self.size(type_index) == 0 {
            return;
        }

        // If two handles give different types for one address, one may be stale. The type that fits the block wins.
        let fits_block =
            |type_index| self.heap.chunk_bytes(object) == Some(chunk_bytes_for(self.size(type_index)));
        let should_mark = match self.marks.get(index) {
            None => true,
            Some(mark) if mark.type_index == type_index => false,
            Some(_) if self.heap.foreign.contains(index) => {
                self.contested.insert(ContestedObject { word_index: index, type_index });
                false
            }
            Some(mark) => fits_block(type_index) && !fits_block(mark.type_index),
        };
        if should_mark {
            self.marks.insert(index, AddressPoint { type_index, offset: 0 });
            self.rust_objects[type_index] += 1;
        }
    }

    /// Returns whether a word that holds this address point can be the vtable pointer of a C++ object.
    fn may_be_vptr(&self, word: ScannedWord, point: AddressPoint) -> bool {
        if self.known.types[point.type_index].is_rust {
            return false;
        }
        // Read-only data also holds vtables' addresses for the code's own use, as in a VTT.
        if word.is_constant && !self.known.constant_objects.contains(&word.address) {
            return false;
        }
        // The vtable pointer of a further base counts if the scan has accepted the start of its object.
        point.offset == 0 || self.type_before(word, point.offset) == Some(point.type_index)
    }

    fn is_known_to_be_destroyed(&self, word: ScannedWord, type_index: usize) -> bool {
        self.is_destroyed_shared_object(word)
            || (!self.heap.foreign.contains(word.index) && self.is_remnant_of_freed_block(word, type_index))
    }

    /// Returns whether the object at this word directly follows a `shared_ptr`'s control block that has no owner left.
    /// `make_shared` puts both in one allocation, which a `weak_ptr` keeps after the object has been destroyed.
    fn is_destroyed_shared_object(&self, word: ScannedWord) -> bool {
        let follows_control_block = |bytes| {
            self.type_before(word, bytes)
                .is_some_and(|type_index| self.known.types[type_index].control_block_bytes == Some(bytes))
        };
        // libstdc++'s `_M_use_count` is the low half of the last word. libc++'s `__shared_owners_` is the last word but
        // one, and holds one less than the number of owners.
        let libstdcxx_use_count = word.neighbour(-1) as u32;
        let libcxx_shared_owners = word.neighbour(-2) as i64;
        (libstdcxx_use_count == 0 && follows_control_block(LIBSTDCXX_CONTROL_BLOCK_BYTES))
            || (libcxx_shared_owners == -1 && follows_control_block(LIBCXX_CONTROL_BLOCK_BYTES))
    }

    /// Returns whether the object at this word was freed, and lies in a part of a newer block that hasn't been written
    /// since. It may then stick out of that block. Or the size field of its old chunk still comes before it, although
    /// no chunk starts there now.
    fn is_remnant_of_freed_block(&self, word: ScannedWord, type_index: usize) -> bool {
        if self.heap.chunk_bytes(word.address).is_some() {
            return false;
        }
        let Some(size) = self.known.types[type_index].size else { return false };
        if self.heap.has_size_field_in(word.address..word.address + size) {
            return true;
        }
        let follows_old_size_field = word.neighbour(-1) & !(PREV_INUSE | NON_MAIN_ARENA)
            == chunk_bytes_for(size)
            && word.address.is_multiple_of(MALLOC_ALIGNMENT);

        // In an array, the word before is the previous element's last field, which may have that value by chance.
        follows_old_size_field && self.type_before(word, size) != Some(type_index)
    }

    /// Returns whether enough objects lie in foreign memory to matter. A thread that has ended may leave a few on its
    /// stack, which is then foreign.
    pub fn has_foreign_objects(&self) -> bool {
        let negligible_count = self.marks.count / OBJECTS_PER_FOREIGN_OBJECT;
        let mut foreign_marks = self.heap.foreign.ones().filter(|&index| self.is_marked(index));
        foreign_marks.nth(negligible_count).is_some()
    }

    /// Returns whether enough objects are loose for their verdicts to matter.
    pub fn has_loose_objects(&self) -> bool {
        self.unboxed_count > self.marks.count / OBJECTS_PER_LOOSE_OBJECT || self.has_foreign_objects()
    }

    /// Returns whether the object at a word is *loose*, so that its place alone doesn't show it to be alive.
    ///
    /// An object isn't loose if it is the only one of its type at the start of a block that is in use, or was built at
    /// compile time. Nor is a Rust object outside foreign memory, which is found only through a handle.
    #[inline]
    pub fn is_loose(&self, word: ScannedWord, type_index: usize) -> bool {
        let starts_row = || self.type_at(word.address + self.size(type_index)) == Some(type_index);
        let is_vouched_for = || {
            self.known.types[type_index].is_rust
                || word.is_constant
                || (self.block_of(word.address).is_some() && !starts_row())
        };
        self.heap.foreign.contains(word.index) || !is_vouched_for()
    }

    /// Returns the type index of the object that starts at the word with this index, which must be marked.
    #[inline]
    pub fn type_at_index(&self, index: usize) -> usize {
        self.marks.get(index).expect("an object starts at the word").type_index
    }

    /// Returns whether an object starts at the word with this index, or has a vtable pointer there.
    #[inline]
    pub fn is_marked(&self, index: usize) -> bool {
        self.marks.contains(index)
    }

    /// A quick test that lets a scan skip most words. Returns whether a word is in use and may be an object or a
    /// handle.
    #[inline(always)]
    pub fn may_be_object_or_handle(&self, word: ScannedWord) -> bool {
        (self.may_hold_pointer(word) || self.is_marked(word.index)) && self.heap.in_use.contains(word.index)
    }

    /// Returns whether a word may be a pointer, or the first word of a Rust handle. The latter is a small number if the
    /// object is zero-sized.
    #[inline(always)]
    fn may_hold_pointer(&self, word: ScannedWord) -> bool {
        word.value() >= PAGE || (self.known.has_rust && word.value() != 0 && word.neighbour(1) >= PAGE)
    }

    /// Returns the index that the furthest word in the scan's window points to, which is worth prefetching now.
    #[inline]
    fn upcoming_target(&self, word: ScannedWord) -> Option<usize> {
        self.heap.memory.index_in_large_run(word.neighbour(WINDOW_RADIUS as isize))
    }

    /// Returns the type index of the object that starts at an address.
    #[inline]
    pub fn type_at(&self, address: u64) -> Option<usize> {
        let mark = self.marks.get(self.heap.memory.index(address)?)?;
        (mark.offset == 0).then_some(mark.type_index)
    }

    /// Returns the type index of the object that starts so many bytes before a word.
    fn type_before(&self, word: ScannedWord, bytes: u64) -> Option<usize> {
        self.type_at(word.address.wrapping_sub(bytes))
    }

    /// Returns whether the control block of a `shared_ptr` starts at an address.
    pub fn is_control_block(&self, address: u64) -> bool {
        self.type_at(address)
            .is_some_and(|type_index| self.known.types[type_index].control_block_bytes.is_some())
    }

    /// Returns the malloc block that starts with the object at this address, or that has only the control block of a
    /// `shared_ptr` before it.
    pub fn block_of(&self, object: u64) -> Option<MallocBlock> {
        for prefix_bytes in [0, LIBSTDCXX_CONTROL_BLOCK_BYTES, LIBCXX_CONTROL_BLOCK_BYTES] {
            let start = object.wrapping_sub(prefix_bytes);
            if (prefix_bytes == 0 || self.is_control_block(start))
                && let Some(chunk_bytes) = self.heap.chunk_bytes(start)
            {
                return Some(MallocBlock { start, chunk_bytes });
            }
        }
        None
    }

    /// Returns the rest of an object's block, if that block is no larger than malloc would give for the object alone.
    #[inline]
    pub fn padding_after(&self, object: Range<u64>) -> Option<Range<u64>> {
        let block = self.fitting_block(object.clone())?;
        Some(object.end..block.end())
    }

    /// Returns the block of an object, if it is no larger than malloc would give for that object alone.
    #[inline]
    pub fn fitting_block(&self, object: Range<u64>) -> Option<MallocBlock> {
        let block = self.block_of(object.start)?;
        (block.chunk_bytes <= chunk_bytes_for(object.end - block.start) + MAX_UNSPLIT_BYTES).then_some(block)
    }

    /// Returns the size of a type, or else an upper bound on it. If nothing bounds it, returns the size of its vtable
    /// pointers alone.
    #[inline]
    pub fn size(&self, type_index: usize) -> u64 {
        self.max_sizes[type_index].unwrap_or(0).max(self.known.types[type_index].vptr_count * WORD)
    }

    /// Returns the object that starts at a word.
    #[inline(always)]
    pub fn object(&self, word: ScannedWord) -> Option<FoundObject> {
        let type_index = self.marks.get(word.index).filter(|mark| mark.offset == 0)?.type_index;
        let size = self.size(type_index);

        let known = &self.known.types[type_index];
        let chunk_bytes = if known.is_rust { self.heap.chunk_bytes(word.address) } else { None };
        let prefix =
            chunk_bytes.map(|chunk_bytes| block_prefix(word, known, size, chunk_bytes)).unwrap_or_default();

        let addresses = word.address..word.address + prefix.bytes + size;
        Some(FoundObject { type_index, addresses, prefix })
    }

    /// Returns the handle that starts at a word. The caller must check that the word is in use.
    #[inline(always)]
    pub fn handle(&self, word: ScannedWord) -> Option<FoundHandle> {
        if !self.may_hold_pointer(word) {
            return None;
        }
        let is_vptr =
            self.marks.get(word.index).is_some_and(|mark| !self.known.types[mark.type_index].is_rust);
        if is_vptr {
            return None;
        }

        if let Some(index) = self.upcoming_target(word) {
            self.marks.prefetch(index);
        }
        match self.rust_handle(word) {
            Some(handle) => Some(handle),
            None => self.cpp_handle(word),
        }
    }

    /// Returns a handle if a word points to a C++ object, or to one of its polymorphic bases. A pointer to the control
    /// block of a `shared_ptr` is no handle.
    #[inline(always)]
    fn cpp_handle(&self, word: ScannedWord) -> Option<FoundHandle> {
        let index = self.heap.memory.index(word.value())?;
        let AddressPoint { type_index, offset } = self.marks.get(index)?;
        let target_type = &self.known.types[type_index];
        if target_type.is_rust || target_type.control_block_bytes.is_some() {
            return None;
        }
        Some(FoundHandle { type_index, object: word.value() - offset, target_index: Some(index) })
    }

    /// Returns a handle if the next word is a Rust vtable's address, and this one points to where such an object can
    /// be.
    #[inline(always)]
    fn rust_handle(&self, word: ScannedWord) -> Option<FoundHandle> {
        let type_index = self.known.rust_type(word.neighbour(1))?;
        let alignment = self.known.types[type_index].alignment;
        let size = self.size(type_index);
        let object = word.value();
        let containing_word = self.heap.memory.index(object & !(WORD - 1));

        let is_alive = match containing_word {
            // A box of a zero-sized type allocates nothing, and holds the type's alignment as a dangling pointer.
            _ if size == 0 && object == alignment => true,
            // Another handle has already been accepted for this object.
            Some(index) if self.marks.get(index).is_some_and(|mark| mark.type_index == type_index) => true,
            // The handle is stale if the object's memory is free, or has become a block that is too small for it.
            Some(index) => {
                self.heap.in_use.contains(index)
                    && (size < MIN_CHUNK_BYTES
                        || self.heap.chunk_bytes(object).is_none_or(|chunk_bytes| chunk_bytes > size))
            }
            // Outside the scanned pages, an object can only be a constant.
            None => index_containing(&self.file_data, object, Range::clone).is_some(),
        };
        let is_aligned = object & (alignment - 1) == 0;

        let target_index = containing_word.filter(|_| object.is_multiple_of(WORD));
        (is_alive && is_aligned).then_some(FoundHandle { type_index, object, target_index })
    }
}
