//! Assigns every resident byte of a process to a place, so that nothing is left out unnoticed.
//!
//! The kernel gives each mapping's resident size in /proc/PID/smaps. That figure shares no code with the listing of the
//! pages that are searched, so whatever the listing missed shows up here as unread.

use std::ops::Range;

use vtable_system::proc::MappingUsage;

use super::heap::HeapMap;
use super::modules::StaticRanges;
use crate::data::{MemoryAccount, WORD};

/// Makes the account. So far, `heap` must have only what malloc has free marked as dead.
pub fn account_for_memory(heap: &HeapMap, usages: &[MappingUsage], statics: &StaticRanges) -> MemoryAccount {
    let mut account = MemoryAccount::default();
    for usage in usages {
        let addresses = &usage.mapping.addresses;
        let data_bytes = bytes_that_may_hold_objects(usage);
        account.files += usage.resident_bytes - data_bytes;

        let indices = heap.memory.indices(addresses.clone());
        let searched_bytes = data_bytes.min(indices.len() as u64 * WORD);
        account.unread += data_bytes - searched_bytes;

        // More words may have been searched than are resident, since a page that was only read takes no memory. So each
        // place gets a share of the resident bytes.
        let share_of =
            |words: usize| (u128::from(searched_bytes) * words as u128 / indices.len().max(1) as u128) as u64;
        let static_words = statics.iter().map(|range| heap.memory.indices(overlap(range, addresses)).len());
        let mut remaining_bytes = searched_bytes;
        for (total, words) in [
            (&mut account.foreign, heap.foreign.count_ones(indices.clone())),
            (&mut account.stacks, heap.on_stack.count_ones(indices.clone())),
            (&mut account.static_data, static_words.sum()),
            (&mut account.malloc_free, heap.in_use.count_zeroes(indices.clone())),
        ] {
            let bytes = share_of(words).min(remaining_bytes);
            *total += bytes;
            remaining_bytes -= bytes;
        }
        account.malloc_in_use += remaining_bytes;
    }
    account
}

/// Returns how much of a mapping is resident, and could have been given an object by the running program.
fn bytes_that_may_hold_objects(usage: &MappingUsage) -> u64 {
    let mapping = &usage.mapping;
    let is_code = mapping.is_executable() && !mapping.is_writable();
    if is_code {
        0
    } else if !mapping.is_private() && mapping.is_writable() {
        usage.resident_bytes
    } else {
        usage.anonymous_bytes.min(usage.resident_bytes)
    }
}

fn overlap(first: &Range<u64>, second: &Range<u64>) -> Range<u64> {
    first.start.max(second.start)..first.end.min(second.end)
}
