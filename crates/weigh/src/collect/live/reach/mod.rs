//! Decides which of the *loose* objects are alive: those that don't start a block of glibc's malloc.
//!
//! malloc tells whether a block is in use, but not whether an object somewhere inside it still is. A pool, or an
//! `optional`, destroys an object and leaves its vtable pointer where it was. In *foreign* memory, which is jemalloc's,
//! mimalloc's or a program's own, nothing even tells which blocks are free.
//!
//! So each loose object gets one of three verdicts, and the number of objects becomes a range:
//!
//! | Verdict | When | Counted |
//! | --- | --- | --- |
//! | Alive | A container has it among its elements, or a chain of handles leads to it from something alive | Yes |
//! | Unproven | Nothing speaks for it or against it, or its handle lies in memory that may be unused | Yes |
//! | Probably dead | Nothing leads to it, and it is foreign, or others of its type have handles, or its flag is clear | No |
//!
//! [`survey`] gathers the facts about each object, and the handles between them. Following those is like the mark phase
//! of a conservative garbage collector. In foreign memory, that alone would keep too much, because freed arrays of
//! handles still point to freed objects. So there [`evidence`] and [`stale_handles`] discard such arrays first.

mod evidence;
mod stale_handles;
mod survey;

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::memory::PAGE;
use super::objects::ObjectMap;
use crate::data::WORD;
use evidence::PointerEvidence;
use survey::Survey;

/// The values that may be pointers: user space on x86-64 with four-level paging, without its first page.
const POINTER_VALUES: Range<u64> = PAGE..1 << 47;
/// This many handles in a row are taken for an array of their own, and not for part of some struct.
const MIN_ARRAY_HANDLES: u64 = 64;
/// The most words from the start of an array to its first pointer, or from one of its pointers to the next.
const MAX_GAP_WORDS: usize = 16;
/// A type is taken to be kept in a pool if handles lead to at least this many of its loose objects, and to at least one
/// in [`MAX_OBJECTS_PER_POOL_HANDLE`]. The program then reaches such objects by their handles, so it has lost the
/// others.
const MIN_POOL_HANDLES: u64 = 16;
const MAX_OBJECTS_PER_POOL_HANDLE: u64 = 1000;

/// The verdicts on the loose objects.
pub struct Doubts {
    /// The first word of each unproven object.
    pub unproven: FixedBitSet,
    /// The number of each type's objects that are probably dead, by type index.
    pub probably_dead: Vec<u64>,
}

/// Gives each loose object a verdict, and marks those that are probably dead as dead.
/// `registers` has the values in the threads' registers, which may be handles too.
pub fn judge_loose_objects(objects: &mut ObjectMap, registers: &[u64]) -> Doubts {
    let memory = objects.heap.memory;
    let mut probably_dead = vec![0; objects.known.types.len()];
    let mut pointed_to = FixedBitSet::new();
    if objects.has_foreign_objects() {
        let evidence = PointerEvidence::gather(objects, registers);
        let stale_handles = stale_handles::find(objects, &evidence);
        objects.heap.in_use.difference_with(&stale_handles);
        pointed_to = evidence.pointed_to;
        // A Rust object is known only by its handles, so it goes if they were all stale.
        if objects.known.has_rust {
            probably_dead = objects.find_again();
        }
    }

    let mut survey = Survey::take(objects, &pointed_to);
    survey.sure_roots.extend(registers.iter().filter_map(|&value| memory.index(value)));
    let (alive, counted) = follow_handles(objects, &survey);

    let mut unproven = counted.clone();
    unproven.difference_with(&alive);
    unproven.extend(objects.contested.iter().map(|object| object.word_index));
    let mut dead_words = memory.new_bitmap();
    for index in survey.loose.ones() {
        let type_index = objects.type_at_index(index);
        let is_dead = !counted.contains(index);
        probably_dead[type_index] += u64::from(is_dead);
        // A living object also revives its words, in case the previous object seemed to extend over them.
        let start = memory.address(index);
        dead_words.set_range(
            memory.indices(start..start + objects.size(type_index).next_multiple_of(WORD)),
            is_dead,
        );
    }
    objects.heap.in_use.difference_with(&dead_words);
    Doubts { unproven, probably_dead }
}

/// Returns the first words of the objects that are alive, and then of those that are alive or unproven.
fn follow_handles(objects: &ObjectMap, survey: &Survey) -> (FixedBitSet, FixedBitSet) {
    let is_pooled = pooled_types(objects, survey);
    let heap = &objects.heap;

    let mut alive = survey.sure_roots.clone();
    let mut counted = survey.weak_roots.clone();
    let mut has_doubtful_flag = Vec::new();
    for index in survey.loose.ones() {
        let type_index = objects.type_at_index(index);
        let flags = &survey.flags[type_index];
        if survey.has_clear_flag.contains(index)
            && flags.may_be_optional()
            && !survey.has_handle.contains(index)
        {
            has_doubtful_flag.push((index, flags.are_mixed()));
        }

        // A pool has a pointer to the start of each of its blocks, whether the object there is alive or not.
        if is_pooled[type_index]
            && heap.chunk_bytes(heap.memory.address(index)).is_some()
            && alive.contains(index)
        {
            alive.remove(index);
            counted.insert(index);
        }

        let is_foreign = heap.foreign.contains(index);
        let is_contained = survey.in_container.contains(index);
        let stands_alone = survey.stands_alone.contains(index);
        // A pool may keep its objects in a vector of bytes.
        if (stands_alone || is_contained) && !is_pooled[type_index] {
            alive.insert(index);
        } else if stands_alone
            || is_contained
            || !(is_foreign || is_pooled[type_index] || survey.members.contains(index))
        {
            counted.insert(index);
        }
    }

    survey.add_reachable(&mut alive);
    counted.union_with(&alive);
    survey.add_reachable(&mut counted);
    for (index, are_others_set) in has_doubtful_flag {
        alive.remove(index);
        if are_others_set {
            counted.remove(index);
        }
    }
    (alive, counted)
}

/// Returns whether each type seems to be kept in a pool, by type index.
fn pooled_types(objects: &ObjectMap, survey: &Survey) -> Vec<bool> {
    let mut all = vec![0; objects.known.types.len()];
    let mut with_handles = all.clone();
    for index in survey.loose.difference(&survey.stands_alone) {
        let type_index = objects.type_at_index(index);
        all[type_index] += 1;
        with_handles[type_index] += u64::from(survey.has_handle.contains(index));
    }
    let is_pooled = |(all, with_handles): (u64, u64)| {
        with_handles >= MIN_POOL_HANDLES.max(all / MAX_OBJECTS_PER_POOL_HANDLE)
    };
    all.into_iter().zip(with_handles).map(is_pooled).collect()
}
