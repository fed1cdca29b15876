//! Counts each type's objects and handles, and how they lie in blocks and in each other.

use rustc_hash::{FxHashMap, FxHashSet};

use super::objects::{Object, Objects};
use crate::weigh::data::{Live, block_bytes};

/// A place in a type is a field if one object in this many has a handle there. The rest are null.
const RAREST_FIELD: u64 = 16;

/// For each kind, with the number of `shared_ptr`s' blocks.
pub fn tally(objects: &Objects) -> (Vec<Live>, u64) {
    let (heap, kinds) = (&objects.heap, &objects.known.kinds);
    let (mut lives, mut control_blocks) = (vec![Live::default(); kinds.len()], 0);
    let (mut places, mut elsewhere) = (FxHashMap::<(usize, u64), u64>::default(), FxHashSet::default());
    // The objects that the scan is within, and the word in which a `shared_ptr`'s block keeps what to delete.
    let (mut open, mut owned) = (Vec::<Object>::new(), 0);
    heap.memory.scan(|at| {
        if !heap.used.contains(at.index) {
            return;
        }
        while open.pop_if(|object| object.addresses.end <= at.address).is_some() {}
        if let Some(object) = objects.object(at) {
            let (kind, size) = (object.kind, objects.size(object.kind));
            if let Some(counts) = kinds[kind].counts {
                (control_blocks, owned) = (control_blocks + 1, at.address + counts);
                return;
            }
            // A reference may be borrowed from an `Rc`.
            let is_counted =
                |outer: &Object| outer.kind == kind && outer.addresses.start + outer.counts == at.address;
            if !open.last().is_some_and(is_counted) {
                open.retain(|outer| outer.kind != kind && object.addresses.end <= outer.addresses.end);
                lives[kind].objects += 1;
                if let Some((outermost, outer)) = open.first().zip(open.last()) {
                    lives[outermost.kind].member_pointers += kinds[kind].pointers.max(1);
                    lives[outer.kind].member_bytes += size;
                } else if heap.foreign.contains(at.index) {
                    lives[kind].foreign += 1;
                } else if let Some((start, chunk)) = objects.block(at.address)
                    && chunk <= block_bytes(object.addresses.end - start) + 16
                    && objects
                        .kind_at(object.addresses.end)
                        .is_none_or(|_| start + chunk <= object.addresses.end + 8)
                {
                    *lives[kind].boxed.entry(at.address - start + object.counts).or_default() += 1;
                }
                open.push(object);
            }
        }
        let is_own = |object| open.iter().any(|outer| outer.addresses.start == object);
        if let Some(handle) =
            objects.handle(at).filter(|handle| at.address != owned && !is_own(handle.object))
        {
            let live = &mut lives[handle.kind];
            live.handles += 1;
            // Rust's constants have no word of their own here, and nor have objects that are smaller than one.
            if objects.size(handle.kind) > 0
                && kinds[handle.kind].is_rust
                && heap.memory.index(handle.object).is_none()
            {
                live.objects += u64::from(elsewhere.insert(handle.object));
            }
            if let Some(outer) = open.last() {
                live.held += 1;
                *places
                    .entry((
                        outer.kind,
                        at.address
                            - outer.addresses.start
                            - outer.counts.min(at.address - outer.addresses.start),
                    ))
                    .or_default() += 1;
            }
        }
    });
    for ((kind, _), handles) in places {
        lives[kind].fields += u64::from(handles * RAREST_FIELD >= lives[kind].objects);
    }
    for (index, (live, kind)) in lives.iter_mut().zip(kinds).enumerate() {
        (live.room, live.alignment, live.pointers) = (objects.size(index), kind.alignment, kind.pointers);
    }
    (lives, control_blocks)
}
