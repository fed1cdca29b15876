//! Gathers, in one scan, the facts that bear on whether each loose object is alive.
//!
//! The loose objects are the nodes of a graph, each named by the index of its first word. A handle that lies inside
//! such an object is an edge from it, and so is the link to one of its members. A handle anywhere else makes its target
//! a root.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use crate::collect::file::Wrapping;
use crate::collect::live::memory::{PAGE, ScannedWord, SequentialReader};
use crate::collect::live::objects::{FoundObject, ObjectMap};
use crate::data::WORD;

/// The bytes after a type's objects are taken for flags if no more than one in this many is other than 0 or 1.
const MAX_OBJECTS_PER_ODD_FLAG: u64 = 100;

/// Each bitmap has the first words of some objects.
pub struct Survey {
    pub loose: FixedBitSet,
    /// The objects that lie inside another loose object.
    pub members: FixedBitSet,
    /// The objects among the elements of a vector, a deque, or an array from `new[]`.
    pub in_container: FixedBitSet,
    /// The objects that seem to be fields of something that is in use, and aren't among others of their type.
    pub stands_alone: FixedBitSet,
    /// The objects that a zero byte follows, as it follows the value in an empty `optional`.
    pub has_clear_flag: FixedBitSet,
    pub has_handle: FixedBitSet,
    /// The targets of the handles that are surely in use.
    pub sure_roots: FixedBitSet,
    /// The targets of the handles that nothing vouches for, in foreign memory or in a large block.
    pub weak_roots: FixedBitSet,
    /// The bytes that follow each type's objects, by type index.
    pub flags: Vec<FlagCounts>,
    /// The edges, sorted by their source.
    edges: Vec<ObjectEdge>,
}

/// How often the byte after an object had each kind of value.
#[derive(Clone, Default)]
pub struct FlagCounts {
    clear: u64,
    set: u64,
    other: u64,
}

impl FlagCounts {
    pub fn may_be_optional(&self) -> bool {
        self.other * MAX_OBJECTS_PER_ODD_FLAG <= self.clear + self.set
    }

    pub fn are_mixed(&self) -> bool {
        self.clear > 0 && self.set > 0
    }
}

/// Says that one object keeps another alive. The indices have 32 bits, since there may be an edge for every handle.
struct ObjectEdge {
    from: u32,
    to: u32,
}

impl Survey {
    /// `pointed_to` has the foreign words that any pointer leads to.
    pub fn take(objects: &ObjectMap, pointed_to: &FixedBitSet) -> Self {
        let memory = objects.heap.memory;
        let type_count = objects.known.types.len();
        let mut surveyor = Surveyor {
            objects,
            pointed_to,
            survey: Self {
                loose: memory.new_bitmap(),
                members: memory.new_bitmap(),
                in_container: memory.new_bitmap(),
                stands_alone: memory.new_bitmap(),
                has_clear_flag: memory.new_bitmap(),
                has_handle: memory.new_bitmap(),
                sure_roots: memory.new_bitmap(),
                weak_roots: memory.new_bitmap(),
                flags: vec![FlagCounts::default(); type_count],
                edges: Vec::new(),
            },
            reader: memory.sequential_reader(),
            holder: 0..0,
            holder_is_cpp: false,
            padding: 0..0,
            array_end: 0,
            latest_addresses: vec![0; type_count],
        };
        memory.scan(|word| surveyor.visit(word));
        surveyor.survey
    }

    /// Adds to `reached` every object that its objects lead to.
    pub fn add_reachable(&self, reached: &mut FixedBitSet) {
        let mut to_visit: Vec<u32> =
            self.edges.iter().map(|edge| edge.from).filter(|&from| reached.contains(from as usize)).collect();
        to_visit.dedup();

        while let Some(object) = to_visit.pop() {
            let first_edge = self.edges.partition_point(|edge| edge.from < object);
            for edge in self.edges[first_edge..].iter().take_while(|edge| edge.from == object) {
                let was_reached = reached.put(edge.to as usize);
                if !was_reached {
                    to_visit.push(edge.to);
                }
            }
        }
    }
}

/// The state of the scan, which goes by rising address.
struct Surveyor<'a> {
    objects: &'a ObjectMap<'a>,
    pointed_to: &'a FixedBitSet,
    survey: Survey,
    reader: SequentialReader<'a>,
    /// The indices of the words of the latest loose object that isn't a member of a C++ object.
    holder: Range<usize>,
    holder_is_cpp: bool,
    /// The bytes that malloc may have added after the latest boxed object. They still hold whatever was there before.
    padding: Range<u64>,
    /// The end of the latest array from `new[]`.
    array_end: u64,
    /// The address of each type's latest loose object, by type index.
    latest_addresses: Vec<u64>,
}

impl Surveyor<'_> {
    #[inline(always)]
    fn visit(&mut self, word: ScannedWord) {
        let objects = self.objects;
        if !objects.may_be_object_or_handle(word) {
            return;
        }
        match objects.object(word) {
            Some(object) if objects.is_loose(word, object.type_index) => self.add_object(word, object),
            Some(object) => self.padding = objects.padding_after(object.addresses).unwrap_or_default(),
            None => {}
        }

        let target = match objects.handle(word) {
            Some(handle) => handle.object,
            None if objects.is_control_block(word.value()) => word.value(),
            None => return,
        };
        if let Some(target) = objects.heap.memory.index(target) {
            self.add_handle(word.index, target);
        }
    }

    fn add_handle(&mut self, index: usize, target: usize) {
        let heap = &self.objects.heap;
        if self.holder.contains(&index) {
            if target == self.holder.start {
                return;
            }
            self.add_edge(target);
        } else if !heap.contained.contains(index) && heap.may_hold_leftovers(index) {
            self.survey.weak_roots.insert(target);
        } else {
            self.survey.sure_roots.insert(target);
        }
        self.survey.has_handle.insert(target);
    }

    fn add_edge(&mut self, target: usize) {
        self.survey.edges.push(ObjectEdge { from: self.holder.start as u32, to: target as u32 });
    }

    fn add_object(&mut self, word: ScannedWord, object: FoundObject) {
        let objects = self.objects;
        let heap = &objects.heap;
        let type_index = object.type_index;
        let size = objects.size(type_index);
        self.survey.loose.insert(word.index);

        let distance_from_previous = word.address - self.latest_addresses[type_index];
        self.latest_addresses[type_index] = word.address;
        let is_in_row = distance_from_previous == size;
        if !is_in_row {
            self.note_flag(word.index, &object);
        }

        if self.holder_is_cpp && self.holder.contains(&word.index) {
            self.survey.members.insert(word.index);
            self.add_edge(word.index);
            return;
        }
        self.holder = heap.memory.indices(object.addresses);
        self.holder_is_cpp = !objects.known.types[type_index].is_rust;

        if !is_in_row && let Some(end) = self.end_of_array(word, type_index) {
            self.array_end = end;
        }
        let is_in_padding = self.padding.contains(&word.address);
        let is_foreign = heap.foreign.contains(word.index);
        if word.address < self.array_end || heap.contained.contains(word.index) {
            self.survey.in_container.insert(word.index);
        } else if heap.on_stack.contains(word.index) {
            // A lone vtable pointer on a stack may be a register that was saved, but a row of them is an array.
            self.survey.in_container.set(word.index, is_in_row);
        } else if !is_foreign && !is_in_padding {
            // A small block holds one struct, such as the node of a map. Anything larger may be a pool.
            let is_in_struct = heap.in_small_block.contains(word.index) && !is_in_row;
            self.survey.stands_alone.set(word.index, is_in_struct || distance_from_previous > PAGE);
        }

        // An intrusive list points into the middle of its objects, where its pointers aren't taken for handles.
        if is_foreign && self.holder_is_cpp {
            let mut interior = self.holder.start + 1..self.holder.end;
            if interior.any(|index| self.pointed_to.contains(index) && !objects.is_marked(index)) {
                self.survey.weak_roots.insert(word.index);
            }
        }
    }

    /// Reads the byte after an object, which is where an `optional` or a `variant` says whether it holds one.
    fn note_flag(&mut self, index: usize, object: &FoundObject) {
        let known = &self.objects.known.types[object.type_index];
        if known.is_rust || known.wrapping == Wrapping::Never || known.size.is_none() {
            return;
        }
        let next_word = self.reader.word_at(object.addresses.end.next_multiple_of(WORD));
        if self.objects.known.address_point(next_word).is_some() {
            return;
        }

        let flags = &mut self.survey.flags[object.type_index];
        match next_word as u8 {
            0 => {
                flags.clear += 1;
                self.survey.has_clear_flag.insert(index);
            }
            1 => flags.set += 1,
            _ => flags.other += 1,
        }
    }

    /// If an array from `new[]` starts at a word, returns its end. The Itanium ABI puts the number of elements, its
    /// *cookie*, before an array whose elements have a destructor.
    fn end_of_array(&self, word: ScannedWord, type_index: usize) -> Option<u64> {
        let objects = self.objects;
        let size = objects.size(type_index);
        let length = word.neighbour(-1);
        if length < 2 {
            return None;
        }
        let last = word.address.checked_add((length - 1).checked_mul(size)?)?;
        let is_element = |address| objects.type_at(address) == Some(type_index);
        let is_allocated = || {
            let starts_block = |cookie_bytes| objects.heap.chunk_bytes(word.address - cookie_bytes).is_some();
            self.pointed_to.contains(word.index) || starts_block(WORD) || starts_block(2 * WORD)
        };
        (is_element(last) && is_element(word.address + size) && is_allocated()).then(|| last + size)
    }
}
