//! Finds the C++ vtables that have no symbols, by their shape. `cpp` describes that shape.
//!
//! Stripping drops every symbol, but LTO and `-Wl,-x` drop only some, so every linked file is searched.
//!
//! 1. A primary table has an offset-to-top of 0, then its RTTI pointer, and then pointers to functions. With RTTI, any
//!    pointer to a `type_info` that follows a zero is a candidate. Without RTTI there are only two zeros to go by, so
//!    there must be more evidence: see [`is_confirmed`].
//! 2. Each candidate is grown forwards over its secondary tables, and backwards over the offsets of its virtual bases.
//! 3. Construction vtables are weeded out. They have the same shape and the same RTTI as the class's real vtable, but
//!    serve only while one of its descendants is being built.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use vtable_binary::Word;

use super::cpp::{is_pure_virtual, read_vtable};
use super::parsed::ParsedFile;
use super::rtti::TypeInfo;
use super::vtable::Vtable;

/// The offset-to-top and the RTTI pointer, which come just before each address point.
const HEADER_WORDS: u64 = 2;
/// The most words of offsets that are searched for the header of a secondary table.
const MAX_OFFSETS_BEFORE_SECONDARY: usize = 1 << 10;
/// gcc aligns a large array to this many bytes, but a vtable only to a word.
const ARRAY_ALIGNMENT: u64 = 32;
/// The most null slots that an abstract class's vtable is believed to start with.
const MAX_NULL_SLOTS: u64 = 16;
/// The furthest that a vtable may start before its first address point.
const MAX_BYTES_BEFORE_PRIMARY: u64 = 1 << 12;

/// What may be the address point of a primary table.
struct CandidatePoint<'a> {
    point: u64,
    type_info: Option<&'a TypeInfo>,
}

/// The likeliest vtable of one class so far.
struct BestMatch<'a> {
    /// The offset just before the header, which is that of a virtual base. It is 0 if the class has none.
    virtual_base_offset: i64,
    vtable: Vtable<'a>,
}

/// Adds to `vtables`, which holds those that still have symbols, by their addresses.
///
/// Returns the total size of the tables that may be vtables without RTTI, but that only a decoder could confirm.
pub fn add_vtables<'a>(
    file: &ParsedFile<'a>,
    type_infos: &BTreeMap<u64, TypeInfo>,
    vtables: &mut BTreeMap<u64, Vtable<'a>>,
) -> u64 {
    let header_bytes = HEADER_WORDS * file.word_bytes;
    // A class is known by the address of its RTTI or, if it has none, by its address point.
    let mut best_by_class = BTreeMap::<u64, BestMatch>::new();
    let named_classes: HashSet<_> =
        vtables.values().filter_map(|vtable| vtable.type_info?.address()).collect();
    let mut end_of_previous = 0;
    let mut previous_vtable = 0..0;
    let mut unconfirmed_bytes = 0;

    for CandidatePoint { point, type_info } in candidates(file, type_infos) {
        let end_of_named = vtables.range(..point).next_back().map_or(0, |(_, vtable)| vtable.addresses.end);
        let floor = end_of_previous.max(end_of_named);
        let Some(mut addresses) = group_bounds(file, point, type_info, floor) else { continue };
        let has_offsets_before_header = addresses.start + header_bytes < point;
        if type_info.is_none() && !is_confirmed(file, point, &addresses) {
            if !is_base_of_previous(file, &addresses, &previous_vtable) {
                if file.processor.is_none() {
                    unconfirmed_bytes += addresses.end - addresses.start;
                    end_of_previous = addresses.end;
                }
                continue;
            }
            addresses.start = previous_vtable.end;
        }
        previous_vtable = addresses.clone();
        end_of_previous = addresses.end;

        // Only a class with virtual bases has construction vtables. No code refers to one of those, since a constructor
        // finds it through the VTT, and its virtual bases lie further off than they do in the class's own objects.
        let may_have_virtual_bases =
            type_info.is_some_and(|type_info| type_info.lists_bases) || has_offsets_before_header;
        let virtual_base_offset = if may_have_virtual_bases {
            file.base_offset_at(point.saturating_sub(header_bytes + file.word_bytes))
        } else {
            None
        };
        let is_unused_by_code = file.processor.is_some()
            && !file.code.is_taken_by_code(point)
            && !file.code.is_taken_by_code(addresses.start);
        let class = type_info.map_or(point, |type_info| type_info.object.start);
        if named_classes.contains(&class) || (virtual_base_offset.is_some() && is_unused_by_code) {
            continue;
        }

        let virtual_base_offset = virtual_base_offset.unwrap_or(0);
        if best_by_class.get(&class).is_none_or(|best| virtual_base_offset < best.virtual_base_offset) {
            let vtable =
                read_vtable(file, addresses, type_info.and_then(|type_info| type_info.type_name(file)));
            best_by_class.insert(class, BestMatch { virtual_base_offset, vtable });
        }
    }

    for BestMatch { vtable, .. } in best_by_class.into_values() {
        vtables.insert(vtable.addresses.start, vtable);
    }
    unconfirmed_bytes
}

/// Returns the addresses that follow what looks like the header of a primary table, in order.
fn candidates<'a>(file: &ParsedFile, type_infos: &'a BTreeMap<u64, TypeInfo>) -> Vec<CandidatePoint<'a>> {
    let mut candidates = Vec::new();
    for &(address, word) in &file.pointers {
        if let Some(type_info) = word.address().and_then(|target| type_infos.get(&target)) {
            candidates.push(CandidatePoint { point: address + file.word_bytes, type_info: Some(type_info) });
        } else if file.is_zero_at(address.wrapping_sub(file.word_bytes)) && file.is_function(word) {
            candidates.push(CandidatePoint { point: address, type_info: None });
        }
    }

    candidates.retain(|&CandidatePoint { point, .. }| {
        let Some(header) = point.checked_sub(HEADER_WORDS * file.word_bytes) else { return false };
        // Whatever has a symbol is either a vtable that has been read already, or something else.
        let has_symbol = if file.has_symbol_sizes {
            file.symbol_over(point - 1).is_some()
        } else {
            file.symbols_at(header).next().is_some()
        };
        point.is_multiple_of(file.word_bytes)
            && file.image.is_constant(header)
            && file.is_zero_at(header)
            && !has_symbol
    });
    candidates.sort_by_key(|candidate| candidate.point);
    candidates
}

/// Whether a table with no RTTI is a vtable, and not an array of pointers to functions with some padding before it.
///
/// A pure virtual method settles that. Otherwise, something must refer to the address point, and no code may index it
/// as an array. Such arrays are common in C, so a file with no other sign of C++ must also have the table in a row with
/// others of its kind.
fn is_confirmed(file: &ParsedFile, point: u64, addresses: &Range<u64>) -> bool {
    if file.words(point..addresses.end).any(|slot| is_pure_virtual(file, slot)) {
        return true;
    }
    let is_used_as_vtable = |point| {
        let is_variable = file.symbols_at(point).next().is_some();
        file.code.is_referenced(point) && !file.code.is_indexed_by_code(point) && !is_variable
    };
    if file.image.may_have_cpp {
        return is_used_as_vtable(point);
    }

    let header_bytes = HEADER_WORDS * file.word_bytes;
    let is_function_at = |address| file.image.word(address).is_some_and(|word| file.is_function(word));
    let has_header_at = |address| file.is_zero_at(address) && file.is_zero_at(address + file.word_bytes);
    let next_point = addresses.end + header_bytes;
    let precedes_table =
        has_header_at(addresses.end) && is_function_at(next_point) && is_used_as_vtable(next_point);
    let follows_table = is_function_at(addresses.start.wrapping_sub(file.word_bytes));
    // A large array would have been aligned, with padding that looks like a header.
    let is_large = addresses.end - point >= ARRAY_ALIGNMENT;
    let may_be_padded = |point: u64| is_large && point.is_multiple_of(ARRAY_ALIGNMENT);
    let is_in_row =
        (follows_table && !may_be_padded(point)) || (precedes_table && !may_be_padded(next_point));
    is_used_as_vtable(point) && is_in_row
}

/// Whether a table that nothing refers to is that of an abstract class, whose subclass has the vtable just before it.
///
/// Only zeros may lie between the two, since a pure virtual method's slot may be null, and they must share a method.
fn is_base_of_previous(file: &ParsedFile, table: &Range<u64>, previous: &Range<u64>) -> bool {
    let is_next = table.start <= previous.end + MAX_NULL_SLOTS * file.word_bytes
        && file.words(previous.end..table.start).all(|word| word == Word::Number(0));
    if !is_next {
        return false;
    }
    let methods: HashSet<_> = file.words(previous.clone()).filter(|&word| file.is_function(word)).collect();
    file.words(table.clone()).any(|word| methods.contains(&word))
}

/// Returns the bounds of the group of tables whose first address point is `point`. It can't start before `floor`.
fn group_bounds(
    file: &ParsedFile,
    point: u64,
    type_info: Option<&TypeInfo>,
    floor: u64,
) -> Option<Range<u64>> {
    let word_bytes = file.word_bytes;
    let header_bytes = HEADER_WORDS * word_bytes;
    let mut start = point - header_bytes;
    if start < floor {
        return None;
    }

    let has_rtti = type_info.is_some();
    let end_of_slots = |first_slot| end_of_slots(file, first_slot, has_rtti);
    let offset_before_primary = file.base_offset_at(start.saturating_sub(word_bytes));
    let mut end = end_of_slots(point);
    let bases =
        type_info.map(|type_info| file.image.base_classes(type_info.object.start)).unwrap_or_default();
    let mut has_virtual_bases = bases.iter().any(|base| base.offset.is_none());
    // Only a class that has a virtual base and no virtual method has a vtable with no slots.
    if end == point && !(has_virtual_bases && offset_before_primary > Some(0)) {
        return None;
    }

    while let Some(header) = next_secondary_header(file, point, end) {
        // A virtual base shows by offsets before its own header, or by its offset standing before the primary's too.
        let has_own_offsets = header > end;
        let is_listed_in_primary =
            offset_before_primary.is_some_and(|offset| Some(-offset) == file.base_offset_at(header));
        has_virtual_bases |= has_own_offsets || is_listed_in_primary;
        end = end_of_slots(header + header_bytes);
    }

    if has_virtual_bases {
        let lowest_start = floor.max(point.saturating_sub(MAX_BYTES_BEFORE_PRIMARY));
        while start >= lowest_start + word_bytes && file.base_offset_at(start - word_bytes) >= Some(0) {
            start -= word_bytes;
        }
    }
    Some(start..end)
}

/// Returns the end of the slots that start at `first_slot`.
///
/// gcc leaves the destructors' slots of an abstract class null. Without RTTI, those look like the header of the next
/// table, and are taken for that unless a pure virtual method follows them.
fn end_of_slots(file: &ParsedFile, first_slot: u64, has_rtti: bool) -> u64 {
    file.end_of_slots(first_slot, |address, word| {
        let follows_two_zeros = address >= first_slot + HEADER_WORDS * file.word_bytes
            && (1..=HEADER_WORDS).all(|words| file.is_zero_at(address - words * file.word_bytes));
        let starts_next_table = !has_rtti && follows_two_zeros && !is_pure_virtual(file, word);
        file.is_function(word) && !starts_next_table
    })
}

/// Finds the header of a secondary table at `from`, or after some offsets there.
///
/// Such a header has a negative offset-to-top, and the same RTTI pointer as the primary table.
fn next_secondary_header(file: &ParsedFile, primary_point: u64, from: u64) -> Option<u64> {
    let rtti = file.image.word(primary_point - file.word_bytes);
    let has_rtti = rtti != Some(Word::Number(0));

    for address in (from..).step_by(file.word_bytes as usize).take(MAX_OFFSETS_BEFORE_SECONDARY) {
        if file.base_offset_at(address)? < 0 && file.image.word(address + file.word_bytes) == rtti {
            // A zero in place of the RTTI proves little, so then a function must follow it.
            let first_slot = file.image.word(address + HEADER_WORDS * file.word_bytes);
            if has_rtti || first_slot.is_some_and(|slot| file.is_function(slot)) {
                return Some(address);
            }
        }
    }
    None
}
