//! Finds what lies at an address, among items that are sorted by where they start.

use std::ops::Range;

/// Where they overlap, only the last to start by this address is tried.
pub fn index_over<T>(items: &[T], address: u64, range: impl Fn(&T) -> Range<u64>) -> Option<usize> {
    let index = items.partition_point(|item| range(item).start <= address).checked_sub(1)?;
    (address < range(&items[index]).end).then_some(index)
}

pub fn item_over<T>(items: &[T], address: u64, range: impl Fn(&T) -> Range<u64>) -> Option<&T> {
    index_over(items, address, range).map(|index| &items[index])
}
