//! Estimates which objects are alive in *foreign* memory, which glibc's malloc doesn't manage.
//!
//! Nothing that we can read marks what jemalloc, mimalloc, tcmalloc or a program's own pool has free. So an object
//! there counts only if something reachable points to it, as in the mark phase of a conservative garbage collector.
//!
//! That alone would keep too much, because freed arrays of handles still point to freed objects, and an allocator keeps
//! pointers to its own free blocks. The work therefore has three steps:
//!
//! 1. [`evidence`] finds which foreign words are pointed to, and which lie within vectors.
//! 2. [`stale_handles`] uses that to discard the arrays of handles that appear to be dead.
//! 3. [`graph`] follows the remaining handles, from the roots to the objects.
//!
//! These are all heuristics, so the report calls the counts estimates.

mod evidence;
mod graph;
mod stale_handles;

use std::ops::Range;

use super::memory::PAGE;
use super::objects::ObjectMap;
use evidence::PointerEvidence;

/// The values that may be pointers: user space on x86-64 with four-level paging, without its first page.
const POINTER_VALUES: Range<u64> = PAGE..1 << 47;
/// This many handles in a row are taken for an array of their own, and not for part of some struct.
const MIN_ARRAY_HANDLES: u64 = 64;
/// The most words from the start of an array to its first pointer, or from one of its pointers to the next.
const MAX_GAP_WORDS: usize = 16;

/// Marks the foreign objects that nothing reachable points to as dead, and returns how many they were.
/// `registers` has the values in the threads' registers, which are roots too.
pub fn mark_unreachable_dead(objects: &mut ObjectMap, registers: &[u64]) -> u64 {
    let memory = objects.heap.memory;
    let evidence = PointerEvidence::gather(objects, registers);

    let mut dead_words = stale_handles::find(objects, &evidence);
    objects.heap.in_use.difference_with(&dead_words);

    // A Rust object is known only by its handles, so it goes if they were all stale.
    let mut unreachable_count = 0;
    if objects.known.has_rust {
        unreachable_count += objects.find_again();
    }

    let mut roots = evidence.vector_elements;
    roots.extend(registers.iter().filter_map(|&value| memory.index(value)));
    let reachable = graph::reachable_objects(objects, roots, &evidence.pointed_to);

    dead_words.clear();
    memory.scan(|word| {
        if let Some(object) = objects.object(word)
            && objects.heap.foreign.contains(word.index)
            && objects.heap.in_use.contains(word.index)
        {
            let is_dead = !reachable.contains(word.index);
            unreachable_count += u64::from(is_dead);
            // A reachable object also revives its words, in case the previous object seemed to extend over them.
            dead_words.set_range(memory.indices(object.addresses), is_dead);
        }
    });
    objects.heap.in_use.difference_with(&dead_words);
    unreachable_count
}
