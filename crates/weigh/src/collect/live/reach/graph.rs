//! Finds the foreign objects that can be reached by following handles.
//!
//! The nodes of the graph are the objects in foreign memory, each named by the index of its first word. A handle that
//! lies inside such an object is an edge from it. A handle anywhere else makes its target a root, because nothing tells
//! whether the memory around that handle is alive. One scan collects the roots and the edges, and a depth-first search
//! does the rest.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use crate::collect::live::memory::ScannedWord;
use crate::collect::live::objects::ObjectMap;

/// Says that one object keeps another alive. The indices have 32 bits, since there may be an edge for every handle.
struct ObjectEdge {
    from: u32,
    to: u32,
}

impl ObjectEdge {
    fn new(from: usize, to: usize) -> Self {
        Self { from: from as u32, to: to as u32 }
    }
}

/// Returns a bitmap that has `roots`, and the first word of every reachable foreign object.
/// `pointed_to` has the words that any pointer leads to.
pub fn reachable_objects(
    objects: &ObjectMap,
    mut roots: FixedBitSet,
    pointed_to: &FixedBitSet,
) -> FixedBitSet {
    let edges = collect_edges_and_roots(objects, &mut roots, pointed_to);

    let mut reached = roots;
    let mut to_visit: Vec<u32> =
        edges.iter().map(|edge| edge.from).filter(|&from| reached.contains(from as usize)).collect();
    to_visit.dedup();

    while let Some(object) = to_visit.pop() {
        let first_edge = edges.partition_point(|edge| edge.from < object);
        for edge in edges[first_edge..].iter().take_while(|edge| edge.from == object) {
            let was_reached = reached.put(edge.to as usize);
            if !was_reached {
                to_visit.push(edge.to);
            }
        }
    }
    reached
}

/// Adds to `roots`, and returns the edges. They are sorted by their source, because the scan goes by rising address.
fn collect_edges_and_roots(
    objects: &ObjectMap,
    roots: &mut FixedBitSet,
    pointed_to: &FixedBitSet,
) -> Vec<ObjectEdge> {
    let heap = &objects.heap;
    let mut edges = Vec::new();
    // The holder is the latest foreign object that isn't a member of a C++ object. These are the indices of its words.
    let mut holder: Range<usize> = 0..0;
    let mut holder_is_cpp = false;

    heap.memory.scan(|word| {
        if !objects.may_be_object_or_handle(word) {
            return;
        }

        if let Some(object) = objects.object(word)
            && heap.foreign.contains(word.index)
        {
            let is_member = holder_is_cpp && holder.contains(&word.index);
            if is_member {
                edges.push(ObjectEdge::new(holder.start, word.index));
            } else {
                holder = heap.memory.indices(object.addresses);
                holder_is_cpp = !objects.known.types[object.type_index].is_rust;
            }
        }

        // An intrusive list points into the middle of its objects, where its pointers aren't taken for handles.
        if holder_is_cpp && holder.start == word.index {
            let mut interior = holder.start + 1..holder.end;
            if interior.any(|index| pointed_to.contains(index) && !objects.is_marked(index)) {
                roots.insert(holder.start);
            }
        }

        if let Some(target) = foreign_target(objects, word) {
            if holder.contains(&word.index) {
                edges.push(ObjectEdge::new(holder.start, target));
            } else {
                roots.insert(target);
            }
        }
    });
    edges
}

/// If a word is a handle to a foreign object, or points to a foreign control block of a `shared_ptr`, returns the index
/// of that target's first word.
#[inline(always)]
fn foreign_target(objects: &ObjectMap, word: ScannedWord) -> Option<usize> {
    let address = match objects.handle(word) {
        Some(handle) => handle.object,
        None if objects.is_control_block(word.value()) => word.value(),
        None => return None,
    };
    let index = objects.heap.memory.index(address)?;
    objects.heap.foreign.contains(index).then_some(index)
}
