//! Counts each type's objects and handles, and how they lie in blocks and in each other.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::known::Kind;
use super::objects::{Handle, Object, Objects};
use crate::data::{Live, WORD, block_bytes};

/// A place in a type is a field if one object in this many has a handle there. The rest are null.
const RAREST_FIELD: u64 = 16;

#[derive(Default)]
pub struct Tally {
    /// For each kind.
    pub lives: Vec<Live>,
    pub control_blocks: u64,
    /// The handles at each distance from the end of each kind.
    places: FxHashMap<(usize, u64), u64>,
    /// The kind of each object that starts at no word of the memory.
    elsewhere: FxHashMap<u64, usize>,
    /// Those that the scan is within, the outermost first.
    open: Vec<Object>,
    /// Where the latest `shared_ptr`'s block keeps what to delete.
    owned: u64,
    /// What malloc added to the latest object's block, which still holds what was there before.
    slack: Range<u64>,
}

impl Tally {
    pub fn of(objects: &Objects) -> Self {
        let live = |(index, kind): (usize, &Kind)| Live {
            room: objects.size(index),
            alignment: kind.alignment,
            pointers: kind.pointers,
            ..Live::default()
        };
        let new =
            || Self { lives: objects.known.kinds.iter().enumerate().map(live).collect(), ..Self::default() };
        let parts = objects.heap.memory.scan_parts(new, |tally, at| {
            if !objects.is_of_note(at) || tally.slack.contains(&at.address) {
                return;
            }
            while tally.open.pop_if(|object| object.addresses.end <= at.address).is_some() {}
            if let Some(object) = objects.object(at) {
                tally.add_object(objects, object, objects.heap.foreign.contains(at.index));
            }
            if let Some(handle) = objects.handle(at) {
                tally.add_handle(handle, at.address);
            }
        });
        let mut all = parts.into_iter().fold(new(), Self::plus);
        all.elsewhere.values().for_each(|&kind| all.lives[kind].objects += 1);
        for (&(kind, _), handles) in &all.places {
            all.lives[kind].fields += u64::from(handles * RAREST_FIELD >= all.lives[kind].objects);
        }
        all
    }

    fn plus(mut self, other: Self) -> Self {
        for (live, more) in self.lives.iter_mut().zip(other.lives) {
            more.boxed
                .into_iter()
                .for_each(|(counts, objects)| *live.boxed.entry(counts).or_default() += objects);
            (live.objects, live.foreign) = (live.objects + more.objects, live.foreign + more.foreign);
            (live.handles, live.held) = (live.handles + more.handles, live.held + more.held);
            live.member_bytes += more.member_bytes;
            live.member_pointers += more.member_pointers;
        }
        other
            .places
            .into_iter()
            .for_each(|(place, handles)| *self.places.entry(place).or_default() += handles);
        self.elsewhere.extend(other.elsewhere);
        Self { control_blocks: self.control_blocks + other.control_blocks, ..self }
    }

    fn add_object(&mut self, objects: &Objects, object: Object, is_foreign: bool) {
        let (kind, Range { start, end }) = (object.kind, object.addresses.clone());
        // A reference may be borrowed from an `Rc`.
        if self
            .open
            .last()
            .is_some_and(|outer| outer.kind == kind && outer.addresses.start + outer.counts == start)
        {
            return;
        }
        let is_alone = |&(block, chunk): &(u64, u64)| {
            let mut rest = (end.next_multiple_of(WORD)..block + chunk - WORD).step_by(WORD as usize);
            chunk <= block_bytes(end - block) + 16 && rest.all(|address| objects.kind_at(address).is_none())
        };
        self.open.retain(|outer| outer.kind != kind && end <= outer.addresses.end);
        let block = self.open.is_empty().then(|| objects.block(start).filter(is_alone)).flatten();
        if let Some((block, chunk)) = block {
            self.slack = end..block + chunk - WORD;
        }
        if let Some(counts) = objects.known.kinds[kind].counts {
            (self.control_blocks, self.owned) = (self.control_blocks + 1, start + counts);
            return;
        }
        if let Some((outermost, outer)) = self.open.first().zip(self.open.last()) {
            self.lives[outermost.kind].member_pointers += self.lives[kind].pointers.max(1);
            self.lives[outer.kind].member_bytes += end - start;
        }
        let live = &mut self.lives[kind];
        live.objects += 1;
        live.foreign += u64::from(is_foreign && block.is_none());
        if let Some((block, _)) = block {
            *live.boxed.entry(start - block + object.counts).or_default() += 1;
        }
        self.open.push(object);
    }

    fn add_handle(&mut self, Handle { kind, object, index }: Handle, address: u64) {
        if address == self.owned || self.open.last().is_some_and(|outer| outer.addresses.start == object) {
            return;
        }
        let live = &mut self.lives[kind];
        live.handles += 1;
        if index.is_none() && live.room > 0 {
            self.elsewhere.insert(object, kind);
        }
        if let Some(outer) = self.open.last() {
            live.held += 1;
            *self.places.entry((outer.kind, outer.addresses.end - address)).or_default() += 1;
        }
    }
}
