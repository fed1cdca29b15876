//! The last scan of a snapshot, which counts each type's objects and handles.
//!
//! To predict the other layout, `judge` needs more than the two totals:
//!
//! - Which objects have a malloc block to themselves, since malloc's rounding applies only to those.
//! - Which objects are members of others, so that no byte is counted twice.
//! - How many handles each type has as fields, since its size would change with theirs.
//!
//! The scan goes by rising address, and keeps a stack of the objects that enclose the current word. A large memory is
//! scanned in parts, whose counts are then added up.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::memory::ScannedWord;
use super::objects::{FoundHandle, FoundObject, MallocBlock, ObjectMap};
use super::rust_blocks::{RC_COUNTS_BYTES, may_be_reference_counts};
use crate::data::{LiveCounts, WORD};

/// A position in a type is a field for a handle if at least one object in this many has a handle there. The others are
/// taken to hold null.
const MAX_OBJECTS_PER_FILLED_FIELD: u64 = 16;
/// No class is suspected of a greater alignment than that of a cache line.
const MAX_LIKELY_ALIGNMENT: u64 = 64;

pub struct ObjectCounts {
    /// The counts of each type, by type index.
    pub by_type: Vec<LiveCounts>,
    /// The number of control blocks of `shared_ptr`, which count as no type's objects.
    pub control_blocks: u64,
}

/// `unproven` has the first words of the objects that may be dead. Without it, every loose object may be.
pub fn count_objects(objects: &ObjectMap, unproven: Option<&FixedBitSet>) -> ObjectCounts {
    let parts = objects
        .heap
        .memory
        .scan_in_parallel(|| ObjectCounter::new(objects, unproven), |counter, word| counter.visit(word));
    let mut total = ObjectCounter::new(objects, unproven);
    for part in parts {
        total.merge(part);
    }
    total.finish()
}

/// A position within the objects of one type.
#[derive(PartialEq, Eq, Hash)]
struct FieldPosition {
    type_index: usize,
    /// The distance to the object's end. Unlike that from its start, it is the same with an `Rc`'s counts and without.
    bytes_from_end: u64,
}

/// What the places of one type's objects show.
#[derive(Clone, Default)]
struct Placements {
    /// All their addresses, combined with OR, so that the lowest set bit is the greatest alignment that they share.
    address_bits: u64,
    /// How many of their blocks may hold a word more than is known.
    blocks_that_may_hide_word: u64,
}

/// The state of the scan over one part of the memory.
struct ObjectCounter<'a> {
    objects: &'a ObjectMap<'a>,
    unproven: Option<&'a FixedBitSet>,
    counts: ObjectCounts,
    /// What else has been seen of each type's objects, by type index.
    placements: Vec<Placements>,
    /// How many handles have been seen at each position within objects.
    handles_by_position: FxHashMap<FieldPosition, u64>,
    /// The type index of each Rust object that starts at no indexed word, by its address. The scan never reaches such
    /// an object, so it is counted through its handles.
    unindexed_objects: FxHashMap<u64, usize>,
    /// The objects that the current word lies in, the outermost first.
    enclosing: Vec<FoundObject>,
    /// The address at which the latest control block keeps its pointer to what it will delete, which is no handle.
    owned_pointer_address: u64,
    /// The bytes that malloc added after the latest boxed object. They still hold whatever was there before.
    block_padding: Range<u64>,
    /// The address just after the latest two words in foreign memory that look like the counts of an `Rc`. Under glibc,
    /// the size of the block tells an `Rc` from a `Box`, but here that size isn't known.
    possible_rc_value: Option<u64>,
}

impl<'a> ObjectCounter<'a> {
    fn new(objects: &'a ObjectMap<'a>, unproven: Option<&'a FixedBitSet>) -> Self {
        let by_type = objects.known.types.iter().enumerate().map(|(type_index, known)| LiveCounts {
            size_or_bound: objects.size(type_index),
            plain_size: known.plain_size,
            alignment: known.alignment,
            vptrs_per_object: known.vptr_count,
            ..LiveCounts::default()
        });
        Self {
            objects,
            unproven,
            placements: vec![Placements::default(); objects.known.types.len()],
            counts: ObjectCounts { by_type: by_type.collect(), control_blocks: 0 },
            handles_by_position: FxHashMap::default(),
            unindexed_objects: FxHashMap::default(),
            enclosing: Vec::new(),
            owned_pointer_address: 0,
            block_padding: 0..0,
            possible_rc_value: None,
        }
    }

    #[inline(always)]
    fn visit(&mut self, word: ScannedWord) {
        let objects = self.objects;
        if !objects.may_be_object_or_handle(word) || self.block_padding.contains(&word.address) {
            return;
        }
        while self.enclosing.last().is_some_and(|outer| outer.addresses.end <= word.address) {
            self.enclosing.pop();
        }

        if let Some(object) = objects.object(word) {
            self.add_object(object, word);
        }
        if let Some(handle) = objects.handle(word) {
            self.add_handle(handle, word.address);
        }
    }

    fn add_object(&mut self, object: FoundObject, word: ScannedWord) {
        let type_index = object.type_index;
        let Range { start, end } = object.addresses;

        // A reference that is borrowed from an `Rc` points past the counts, to a value that has been counted already.
        // In foreign memory, that is certain only if the two would overlap. Otherwise they may be two small objects.
        let may_be_value_of_rc = self.possible_rc_value == Some(start)
            && self.objects.type_at(start - RC_COUNTS_BYTES) == Some(type_index);
        let is_value_of_rc = self.enclosing.last().is_some_and(|outer| {
            outer.type_index == type_index && (outer.prefix.bytes > 0 || may_be_value_of_rc)
        });
        if is_value_of_rc {
            return;
        }
        let is_foreign = self.objects.heap.foreign.contains(word.index);
        let is_rust = self.objects.known.types[type_index].is_rust;
        if is_foreign && is_rust && !may_be_value_of_rc && may_be_reference_counts(word) {
            self.possible_rc_value = Some(start + RC_COUNTS_BYTES);
        }

        // An object can't be a member of its own type, or of an object that it sticks out of.
        self.enclosing.retain(|outer| outer.type_index != type_index && end <= outer.addresses.end);
        let own_block = if self.enclosing.is_empty() { self.own_block(start..end) } else { None };
        if let Some(block) = own_block {
            self.block_padding = end..block.end();
        }

        if let Some(control_block_bytes) = self.objects.known.types[type_index].control_block_bytes {
            self.counts.control_blocks += 1;
            self.owned_pointer_address = start + control_block_bytes;
            return;
        }

        let by_type = &mut self.counts.by_type;
        if let (Some(outermost), Some(innermost)) = (self.enclosing.first(), self.enclosing.last()) {
            // A Rust object has no vtable pointer now, but would have one in the other layout.
            by_type[outermost.type_index].member_pointers += by_type[type_index].vptrs_per_object.max(1);
            by_type[innermost.type_index].member_bytes += end - start;
        }

        let counts = &mut by_type[type_index];
        counts.objects += 1;
        let may_be_dead = match self.unproven {
            Some(unproven) => unproven.contains(word.index),
            None => own_block.is_none() && self.objects.is_loose(word, type_index),
        };
        counts.unproven += u64::from(may_be_dead || may_be_value_of_rc);
        let placements = &mut self.placements[type_index];
        placements.address_bits |= start;
        if let Some(block) = own_block {
            let prefix_bytes = start - block.start + object.prefix.bytes;
            placements.blocks_that_may_hide_word += u64::from(object.prefix.may_hide_word);
            *counts.boxed.entry(prefix_bytes).or_default() += 1;
        } else if is_foreign {
            counts.foreign += 1;
        }
        self.enclosing.push(object);
    }

    /// Returns the malloc block that an object has to itself: one that is no larger than malloc would give for it, and
    /// has no other object after it.
    fn own_block(&self, object: Range<u64>) -> Option<MallocBlock> {
        let block = self.objects.fitting_block(object.clone())?;
        let mut rest_of_block = (object.end.next_multiple_of(WORD)..block.end()).step_by(WORD as usize);
        rest_of_block.all(|address| self.objects.type_at(address).is_none()).then_some(block)
    }

    /// Counts a handle that is stored at `address`.
    fn add_handle(&mut self, handle: FoundHandle, address: u64) {
        let holder = self.enclosing.last();
        let points_to_its_holder = holder.is_some_and(|holder| holder.addresses.start == handle.object);
        if address == self.owned_pointer_address || points_to_its_holder {
            return;
        }

        let counts = &mut self.counts.by_type[handle.type_index];
        counts.handles += 1;
        let is_zero_sized = counts.size_or_bound == 0;
        if handle.target_index.is_none() && !is_zero_sized {
            self.unindexed_objects.insert(handle.object, handle.type_index);
        }

        if let Some(holder) = holder {
            counts.held += 1;
            let position = FieldPosition {
                type_index: holder.type_index,
                bytes_from_end: holder.addresses.end - address,
            };
            *self.handles_by_position.entry(position).or_default() += 1;
        }
    }

    /// Adds what the scan of another part has counted.
    fn merge(&mut self, part: Self) {
        for (total, counts) in self.counts.by_type.iter_mut().zip(part.counts.by_type) {
            total.objects += counts.objects;
            total.unproven += counts.unproven;
            total.foreign += counts.foreign;
            total.handles += counts.handles;
            total.held += counts.held;
            total.member_bytes += counts.member_bytes;
            total.member_pointers += counts.member_pointers;
            for (prefix_bytes, objects) in counts.boxed {
                *total.boxed.entry(prefix_bytes).or_default() += objects;
            }
        }
        for (total, placements) in self.placements.iter_mut().zip(part.placements) {
            total.address_bits |= placements.address_bits;
            total.blocks_that_may_hide_word += placements.blocks_that_may_hide_word;
        }
        self.counts.control_blocks += part.counts.control_blocks;

        for (position, handles) in part.handles_by_position {
            *self.handles_by_position.entry(position).or_default() += handles;
        }
        self.unindexed_objects.extend(part.unindexed_objects);
    }

    /// Completes the counts with what can be decided only once all the parts have been merged.
    fn finish(mut self) -> ObjectCounts {
        for &type_index in self.unindexed_objects.values() {
            self.counts.by_type[type_index].objects += 1;
        }
        for (position, handles) in self.handles_by_position {
            let counts = &mut self.counts.by_type[position.type_index];
            if handles * MAX_OBJECTS_PER_FILLED_FIELD >= counts.objects {
                counts.fields += 1;
            }
        }

        for ((counts, placements), known) in
            self.counts.by_type.iter_mut().zip(self.placements).zip(&self.objects.known.types)
        {
            // In a few blocks, the object's own first field looks like the state of a cell by chance.
            counts.may_hide_word = 2 * placements.blocks_that_may_hide_word > counts.boxed.values().sum();
            if counts.plain_size.is_none() {
                let bits = placements.address_bits | known.size.unwrap_or(0) | MAX_LIKELY_ALIGNMENT;
                counts.alignment = 1 << bits.trailing_zeros();
            }
        }
        self.counts
    }
}
