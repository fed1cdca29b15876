//! Finds the item that contains an address, by binary search among items that are sorted by their start addresses.

use std::ops::Range;

/// Returns the index of the item whose range contains `address`.
///
/// Only the last item that starts at or before the address is tried. So if ranges overlap, an earlier and longer one
/// is not found.
pub fn index_containing<T>(items: &[T], address: u64, range_of: impl Fn(&T) -> Range<u64>) -> Option<usize> {
    let first_beyond = items.partition_point(|item| range_of(item).start <= address);
    let candidate = first_beyond.checked_sub(1)?;
    (address < range_of(&items[candidate]).end).then_some(candidate)
}

/// Returns the item that [`index_containing`] finds.
pub fn item_containing<T>(items: &[T], address: u64, range_of: impl Fn(&T) -> Range<u64>) -> Option<&T> {
    index_containing(items, address, range_of).map(|index| &items[index])
}
