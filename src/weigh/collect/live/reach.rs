//! In memory that glibc's malloc doesn't manage, nothing marks what is free. There, an object counts only if something
//! that is reachable points to it.

use std::collections::BTreeMap;
use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::memory::{At, PAGE};
use super::objects::Objects;
use crate::weigh::data::WORD;

/// This many pointers in a row are an array of its own, and not part of some struct.
const SHORTEST_TABLE: usize = 64;
/// The most words from an array's start to its first pointer, or from one to the next.
const LONGEST_GAP: usize = 16;

/// Marks the others as dead, and returns how many they were.
pub fn leave_out_unreached(objects: &mut Objects, registers: &[u64]) -> u64 {
    let memory = objects.heap.memory;
    let (mut pointed, mut arrays) = (FixedBitSet::with_capacity(memory.words), BTreeMap::new());
    registers.iter().filter_map(|&word| memory.index(word)).for_each(|index| pointed.insert(index));
    let mut roots = pointed.clone();
    memory.scan(|at| {
        let is_foreign =
            |&index: &usize| objects.heap.foreign.contains(index) && objects.heap.used.contains(at.index);
        let Some(index) = memory.index(at.word(0)).filter(is_foreign) else { return };
        // A short string points at itself, even when it is dead.
        pointed.set(index, pointed.contains(index) || index.abs_diff(at.index) > LONGEST_GAP);
        if let Some((filled, room)) = vector(objects, at) {
            let array = arrays.entry(at.word(0)).or_insert((filled, room));
            *array = (filled, room).max(*array);
            let header = at.index..memory.words.min(at.index + 3);
            header
                .take(if at.word(1) >= at.word(0) { 3 } else { 0 })
                .for_each(|index| objects.heap.used.remove(index));
        }
    });
    let mut claimed = FixedBitSet::with_capacity(memory.words);
    for (&start, &(filled, room)) in &arrays {
        claimed.insert_range(memory.indices(start..start + filled));
        objects.heap.used.remove_range(memory.indices(start + filled..start + room));
    }
    dead_tables(objects, &pointed, &claimed)
        .into_iter()
        .for_each(|table| objects.heap.used.remove_range(table));
    roots.union_with(&claimed);
    let reached = reached(objects, roots, &pointed);

    let (mut unreached, mut dead) = (0, claimed);
    dead.clear();
    memory.scan(|at| {
        let is_lost = objects.heap.foreign.contains(at.index) && !reached.contains(at.index);
        if let Some(object) = is_lost.then(|| objects.object(at)).flatten() {
            unreached += 1;
            dead.insert_range(memory.indices(object.addresses));
        }
    });
    // What has been put where a dead object's end was is alive.
    reached.ones().for_each(|index| dead.remove(index));
    objects.heap.used.difference_with(&dead);
    unreached
}

/// The bytes in use and in all, if this is the header of a vector of objects or of handles.
fn vector(objects: &Objects, at: At) -> Option<(u64, u64)> {
    let (start, memory) = (at.word(0), objects.heap.memory);
    let is_rust =
        |word| objects.known.point(word).is_some_and(|point| objects.known.kinds[point.kind].is_rust);
    let long = SHORTEST_TABLE as u64;
    if (long..1 << 32).contains(&at.word(-1)) && (1..=at.word(-1)).contains(&at.word(1)) {
        let is_deque = (1..=at.word(-1)).contains(&at.word(2)) && memory.index(at.word(3)).is_none();
        return (!is_deque && is_rust(memory.words_at::<2>(start)[1]))
            .then(|| (16 * at.word(1), 16 * at.word(-1)));
    }
    let (filled, room) = (at.word(1).checked_sub(start)?, at.word(2).checked_sub(start)?);
    // Three handles may happen to be in order.
    let is_object = |away| objects.kind_at(at.word(away)).is_some();
    (filled > 0 && filled <= room && room < 1 << 35 && !is_object(-1) && (filled == room || !is_object(2)))
        .then_some(())?;
    let is_array = match objects.kind_at(start).map(|kind| (kind, objects.size(kind))) {
        Some((kind, size)) => {
            let has = |address| objects.kind_at(address) == Some(kind);
            size > 0
                && filled % size == 0
                && room % size == 0
                && filled > size
                && has(start + size)
                && has(start + filled - size)
                && !is_object(3)
        }
        None => {
            let is_handle = |address| matches!(memory.words_at(address), [word] if word == 0 || objects.kind_at(word).is_some());
            let mut places = (0..4).map(|step| start + (filled - WORD.min(filled)) * step / 3 / 16 * 16);
            room >= long * WORD && filled % WORD == 0 && room <= 4 * filled.max(PAGE) && places.all(is_handle)
        }
    };
    is_array.then_some((filled, room))
}

/// The long runs of pointers, up to where something first points into them. A vector leaves one each time it grows.
fn dead_tables(objects: &Objects, pointed: &FixedBitSet, claimed: &FixedBitSet) -> Vec<Range<usize>> {
    let (heap, mut dead) = (&objects.heap, Vec::new());
    let (mut run, mut handles, mut last, mut is_alive) = (0..0, 0, 0, false);
    heap.memory.scan(|at| {
        let is_pointer = heap.foreign.contains(at.index) && at.word(0) >= PAGE && at.word(0) < 1 << 47;
        if !is_pointer && at.word(0) != 0 || at.index - last > LONGEST_GAP || objects.object(at).is_some() {
            dead.extend((handles >= SHORTEST_TABLE).then_some(run.clone()));
            (run, handles) = (0..0, 0);
        }
        if is_pointer {
            if run.is_empty() {
                run = at.index..at.index + 1;
                is_alive = pointed.contains_any_in_range(at.index.saturating_sub(LONGEST_GAP)..at.index);
            }
            is_alive |= pointed.contains(at.index) || claimed.contains(at.index);
            last = at.index;
            if !is_alive {
                (run.end, handles) = (at.index + 1, handles + usize::from(objects.handle(at).is_some()));
            }
        }
    });
    dead
}

/// The objects that `roots` or any handle outside a foreign object leads to. So does a pointer into an object's middle.
fn reached(objects: &Objects, mut roots: FixedBitSet, pointed: &FixedBitSet) -> FixedBitSet {
    let (heap, mut links, mut outer) = (&objects.heap, Vec::<(u32, u32)>::new(), 0..0);
    heap.memory.scan(|at| {
        if !heap.used.contains(at.index) {
            return;
        }
        let is_inside = outer.contains(&at.index);
        match objects.object(at).filter(|_| heap.foreign.contains(at.index)) {
            Some(_) if is_inside => links.extend([(outer.start as u32, at.index as u32)]),
            Some(object) => outer = heap.memory.indices(object.addresses),
            None if is_inside && pointed.contains(at.index) && objects.known.point(at.word(0)).is_none() => {
                roots.insert(outer.start)
            }
            None => {}
        }
        // A `shared_ptr`'s counts have no handles of their own.
        let target = objects
            .handle(at)
            .map(|handle| handle.object)
            .or(objects.kind_at(at.word(0)).map(|_| at.word(0)));
        match target
            .and_then(|object| heap.memory.index(object))
            .filter(|&index| heap.foreign.contains(index))
        {
            Some(index) if outer.contains(&at.index) => links.push((outer.start as u32, index as u32)),
            Some(index) => roots.insert(index),
            None => {}
        }
    });
    let mut next = Vec::new();
    for root in roots.clone().ones().filter(|&root| objects.kind_at(heap.memory.address(root)).is_some()) {
        next.push(root as u32);
        while let Some(from) = next.pop() {
            let own =
                links[links.partition_point(|link| link.0 < from)..].iter().take_while(|link| link.0 == from);
            next.extend(own.map(|link| link.1).filter(|&to| !roots.put(to as usize)));
        }
    }
    roots
}
