//! Finds the stack of each thread, so that what lies below its stack pointer can be taken for dead.
//!
//! A stack is believed only if its bounds are certain. Any other, such as a coroutine's, may share its mapping with
//! living data.

use std::ops::Range;

use vtable_core::index_containing;
use vtable_system::proc::Mapping;
use vtable_system::tracing::HeldThread;

use super::memory::{PAGE, ProcessMemory};
use crate::data::WORD;

/// The furthest above a stack pointer that the thread's descriptor is sought.
const MAX_USED_STACK_BYTES: u64 = 64 << 20;
/// The alignment of glibc's `struct pthread` (`TCB_ALIGNMENT`).
const DESCRIPTOR_ALIGNMENT: u64 = 64;
/// No version's `struct pthread` is larger than this.
const MAX_DESCRIPTOR_BYTES: u64 = PAGE;

pub struct ThreadStack {
    pub addresses: Range<u64>,
    /// The lowest address that is in use. Everything below it is left over from calls that have returned.
    pub lowest_used_address: u64,
}

pub fn find_stack(memory: &ProcessMemory, mappings: &[Mapping], thread: &HeldThread) -> Option<ThreadStack> {
    let position = index_containing(mappings, thread.stack_pointer, |mapping| mapping.addresses.clone())?;
    let mapping = &mappings[position];
    let below = &mappings[position.checked_sub(1)?];

    let is_main_stack = mapping.path.as_os_str() == "[stack]";
    let has_guard_mapping = below.addresses.end == mapping.addresses.start && !below.is_readable();
    let by_descriptor =
        if is_main_stack { None } else { bounds_in_descriptor(memory, mapping, thread.stack_pointer) };
    let addresses =
        by_descriptor.or((is_main_stack || has_guard_mapping).then(|| mapping.addresses.clone()))?;
    Some(ThreadStack { addresses, lowest_used_address: thread.stack_top })
}

/// Reads the bounds of a stack from glibc's descriptor of its thread, which lies at the top of the stack.
///
/// Since glibc 2.42 a stack's guard needn't be a mapping, so the kernel may merge a stack with its neighbours. The
/// descriptor's layout changes between versions, and is recognised by its shape. It starts with a pointer to itself,
/// as the x86-64 ABI requires, and somewhere has the start and the size of the stack (`stackblock`, `stackblock_size`).
fn bounds_in_descriptor(memory: &ProcessMemory, mapping: &Mapping, stack_pointer: u64) -> Option<Range<u64>> {
    let mut reader = memory.sequential_reader();
    let search_end = mapping.addresses.end.min(stack_pointer + MAX_USED_STACK_BYTES);
    let candidates = stack_pointer.next_multiple_of(DESCRIPTOR_ALIGNMENT)..search_end;

    for descriptor in candidates.step_by(DESCRIPTOR_ALIGNMENT as usize) {
        if reader.word_at(descriptor) != descriptor || reader.word_at(descriptor + 2 * WORD) != descriptor {
            continue;
        }
        for field in (descriptor..descriptor + MAX_DESCRIPTOR_BYTES).step_by(WORD as usize) {
            let start = reader.word_at(field);
            let end = start.wrapping_add(reader.word_at(field + WORD));
            let ends_with_descriptor = end > field && end - descriptor <= 2 * MAX_DESCRIPTOR_BYTES;
            if start >= PAGE && start <= stack_pointer && ends_with_descriptor {
                return Some(start.max(mapping.addresses.start)..end.min(mapping.addresses.end));
            }
        }
    }
    None
}
