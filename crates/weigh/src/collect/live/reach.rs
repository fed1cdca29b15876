//! In memory that glibc's malloc doesn't manage, nothing marks what is free. There, an object counts only if something
//! that is reachable points to it.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::memory::{At, PAGE};
use super::objects::Objects;
use crate::data::WORD;

/// This many handles in a row are an array of their own, and not part of some struct.
const SHORTEST_TABLE: u64 = 64;
const SHORTEST_OUTGROWN: usize = 1000;
/// The most words from an array's start to its first pointer, or from one to the next.
const LONGEST_GAP: usize = 16;

const POINTERS: Range<u64> = PAGE..1 << 47;
/// The places at which a vector is seen to hold handles.
const SAMPLES: u64 = 16;

/// What the process's pointers tell of the foreign words.
struct Signs {
    pointed: FixedBitSet,
    /// Within a vector's length.
    claimed: FixedBitSet,
    /// Beyond it.
    spare: FixedBitSet,
    /// The words of the largest.
    longest: usize,
}

/// Marks the others as dead, and returns how many they were.
pub fn leave_out_unreached(objects: &mut Objects, registers: &[u64]) -> u64 {
    let (memory, signs) = (objects.heap.memory, Signs::of(objects, registers));
    let mut dead = dead_handles(objects, &signs);
    objects.heap.used.difference_with(&dead);
    let Signs { pointed, claimed: mut roots, .. } = signs;
    // Rust's objects were taken on the word of those handles.
    let forgotten = if objects.known.has_rust { objects.find_again() } else { 0 };
    roots.extend(registers.iter().filter_map(|&word| memory.index(word)));
    let (reached, mut unreached) = (reached(objects, roots, &pointed), forgotten);
    dead.clear();
    memory.scan(|at| {
        if let Some(object) = objects
            .object(at)
            .filter(|_| objects.heap.foreign.contains(at.index) && objects.heap.used.contains(at.index))
        {
            let is_dead = !reached.contains(at.index);
            unreached += u64::from(is_dead);
            dead.set_range(memory.indices(object.addresses), is_dead);
        }
    });
    objects.heap.used.difference_with(&dead);
    unreached
}

impl Signs {
    fn of(objects: &mut Objects, registers: &[u64]) -> Self {
        let (memory, mut vectors) = (objects.heap.memory, FxHashMap::<u64, (u64, u64)>::default());
        let [mut pointed, mut claimed, mut spare] =
            [(); 3].map(|()| FixedBitSet::with_capacity(memory.words));
        let mut headers = Vec::new();
        pointed.extend(registers.iter().filter_map(|&word| memory.index(word)));
        memory.scan(|at| {
            let is_foreign =
                |&index: &usize| objects.heap.foreign.contains(index) && objects.heap.used.contains(at.index);
            let Some(index) =
                memory.index(at.word(0)).filter(is_foreign).filter(|_| !is_a_note_of_pages(objects, at))
            else {
                return;
            };
            // A short string points at itself even when it is dead, and a stale handle at whatever came later.
            let is_stale =
                index.abs_diff(at.index) <= LONGEST_GAP || objects.known.rust_kind(at.word(1)).is_some();
            pointed.extend((!is_stale).then_some(index));
            let cpp = cpp_vector(objects, at);
            if let Some(bytes) = cpp.or_else(|| rust_vector(objects, at)) {
                vectors.entry(at.word(0)).and_modify(|most| *most = bytes.max(*most)).or_insert(bytes);
            }
            headers.extend(cpp.map(|_| at.index..memory.words.min(at.index + 3)));
        });
        headers.into_iter().for_each(|header| objects.heap.used.remove_range(header));
        let longest = vectors.values().map(|&(_, room)| (room / WORD) as usize).max().unwrap_or(0);
        for (start, (filled, room)) in vectors {
            claimed.insert_range(memory.indices(start..start + filled));
            spare.insert_range(memory.indices(start + filled..start + room));
        }
        spare.difference_with(&claimed);
        Self { pointed, claimed, spare, longest }
    }
}

/// jemalloc knows a run of pages, free or not, by its flags, its start and its size.
fn is_a_note_of_pages(objects: &Objects, at: At) -> bool {
    let (flags, size) = (at.word(-1), at.word(1));
    let are_flags = flags >= 1 << 16 && flags != size && !flags.is_power_of_two();
    objects.heap.foreign.contains(at.index)
        && are_flags
        && (1..1 << 32).contains(&size)
        && (at.word(0) | size).is_multiple_of(PAGE)
}

/// The bytes in use and in all, if this is the header of a long vector of handles.
fn rust_vector(objects: &Objects, at: At) -> Option<(u64, u64)> {
    let (capacity, memory) =
        (Some(at.word(-1)).filter(|it| (SHORTEST_TABLE..1 << 32).contains(it))?, objects.heap.memory);
    let is_deque = (1..=capacity).contains(&at.word(2)) && memory.index(at.word(3)).is_none();
    let is_handle =
        |item: u64| objects.known.rust_kind(memory.words_at::<2>(at.word(0) + 2 * WORD * item)[1]).is_some();
    let has_handles = || (0..SAMPLES).all(|step| is_handle(at.word(1) * step / SAMPLES));
    ((1..=capacity).contains(&at.word(1)) && !is_deque && has_handles())
        .then(|| (2 * WORD * at.word(1), 2 * WORD * capacity))
}

/// The same, of handles or of objects.
fn cpp_vector(objects: &Objects, at: At) -> Option<(u64, u64)> {
    let (start, memory) = (at.word(0), objects.heap.memory);
    let (filled, room) = (at.word(1).checked_sub(start)?, at.word(2).checked_sub(start)?);
    // Three handles may happen to be in order, and so are the pointers of a `deque`'s iterator.
    let is_object = |away| objects.kind_at(at.word(away)).is_some();
    let is_header =
        filled <= room && room < 1 << 35 && !is_object(-1) && !(start..=at.word(1)).contains(&at.word(-1));
    is_header.then_some(())?;
    let is_vector = match objects.kind_at(start).map(|kind| (kind, objects.size(kind))) {
        Some((kind, size)) => {
            let has = |address| objects.kind_at(address) == Some(kind);
            let is_whole = filled > size && filled.is_multiple_of(size) && room.is_multiple_of(size);
            is_whole
                && has(start + size)
                && has(start + filled - size)
                && (filled == room || !is_object(2))
                && !is_object(3)
        }
        None => {
            // An array of other pointers, such as a `deque`'s map, has many that are in order.
            let is_dense = |side: [isize; 2]| side.iter().all(|&away| POINTERS.contains(&at.word(away)));
            let is_array =
                objects.heap.foreign.contains(at.index) && (is_dense([-2, -1]) || is_dense([3, 4]));
            let sample = |step| memory.words_at::<1>(start + filled * step / SAMPLES / 16 * 16)[0];
            let samples = (0..SAMPLES).map(sample).filter(|&word| word != 0);
            room > PAGE
                && !is_array
                && samples.map(|word| objects.kind_at(word).is_some()).all_equal_value() == Ok(true)
        }
    };
    is_vector.then_some((filled, room))
}

/// Those in spare room, in long runs that nothing leads to, and in the arrays that a vector has outgrown.
fn dead_handles(objects: &Objects, signs: &Signs) -> FixedBitSet {
    let (heap, mut dead) = (&objects.heap, FixedBitSet::with_capacity(objects.heap.memory.words));
    let (mut run, mut handles, mut last, mut is_alive) = (0..0, 0, 0, false);
    // The latest word that was pointed at.
    let (mut entrance, mut unbroken) = (None, 0);
    heap.memory.scan(|at| {
        let (word, index) = (at.word(0), at.index);
        let is_pointer =
            heap.foreign.contains(index) && POINTERS.contains(&word) && objects.object(at).is_none();
        let is_handle = is_pointer && objects.handle(at).is_some();
        // An old pointer may still lead to such an array, but it is full, and its length is a power of two. A `deque`'s
        // blocks may lie in such a row too, but each is pointed at.
        let length = std::mem::replace(&mut unbroken, 0);
        if is_pointer && !signs.claimed.contains(index) {
            unbroken = length + 1;
        } else if (SHORTEST_OUTGROWN..=signs.longest / 2).contains(&length)
            && (length.is_power_of_two() || (length + 1).is_power_of_two())
            && signs.pointed.count_ones(index - length..index) <= 1 + length / 2048
        {
            dead.insert_range(index - length..index);
        }
        if is_handle && signs.spare.contains(index) {
            return dead.insert(index);
        }
        // An allocator points at its free blocks too, and links them by their first words.
        let is_entered =
            signs.claimed.contains(index) || signs.pointed.contains(index) && (is_handle || !is_pointer);
        let is_over = !is_pointer && word != 0 || index - last > LONGEST_GAP;
        if is_over || is_entered {
            dead.insert_range(if handles >= SHORTEST_TABLE { run.clone() } else { 0..0 });
            (run, handles, is_alive) = (0..0, 0, false);
        }
        entrance = if is_entered { Some(index) } else { entrance };
        is_alive |= entrance.is_some_and(|entrance| index - entrance <= LONGEST_GAP);
        if is_pointer {
            last = index;
            if !is_alive {
                run = if run.is_empty() { index } else { run.start }..index + 1;
                handles += u64::from(is_handle);
            }
        }
    });
    dead
}

/// The objects that `roots`, or any handle outside a foreign object, leads to.
fn reached(objects: &Objects, mut roots: FixedBitSet, pointed: &FixedBitSet) -> FixedBitSet {
    let (heap, kinds) = (&objects.heap, &objects.known.kinds);
    let (mut links, mut outer, mut is_cpp) = (Vec::<(u32, u32)>::new(), 0..0, false);
    heap.memory.scan(|at| {
        if !objects.is_of_note(at) {
            return;
        }
        let is_inside = outer.contains(&at.index) && is_cpp;
        match objects.object(at).filter(|_| heap.foreign.contains(at.index)) {
            Some(_) if is_inside => links.push((outer.start as u32, at.index as u32)),
            Some(object) => {
                (outer, is_cpp) = (heap.memory.indices(object.addresses), !kinds[object.kind].is_rust)
            }
            None => {}
        }
        // An intrusive list points into its objects' middles.
        let is_middle = |index| index > at.index && pointed.contains(index) && objects.is_plain(index);
        if is_cpp && outer.start == at.index && outer.clone().any(is_middle) {
            roots.insert(outer.start);
        }
        let counts = || objects.kind_at(at.word(0)).and_then(|kind| kinds[kind].counts).map(|_| at.word(0));
        let target = objects.handle(at).map(|handle| handle.object).or_else(counts);
        match target
            .and_then(|object| heap.memory.index(object))
            .filter(|&index| heap.foreign.contains(index))
        {
            Some(index) if outer.contains(&at.index) => links.push((outer.start as u32, index as u32)),
            Some(index) => roots.insert(index),
            None => {}
        }
    });
    let mut next: Vec<_> =
        links.iter().map(|link| link.0).filter(|&from| roots.contains(from as usize)).collect();
    next.dedup();
    while let Some(from) = next.pop() {
        let own =
            links[links.partition_point(|link| link.0 < from)..].iter().take_while(|link| link.0 == from);
        next.extend(own.map(|link| link.1).filter(|&to| !roots.put(to as usize)));
    }
    roots
}
