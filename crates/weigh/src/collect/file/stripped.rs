//! Finds the C++ vtables that have lost their symbols, by their shape. `cpp` describes that shape.
//!
//! 1. A primary table has an offset-to-top of 0, then its RTTI pointer, and then pointers to functions. With RTTI, any
//!    pointer to a `type_info` that follows a zero is a candidate. Without RTTI there are only two zeros to go by, so
//!    something must also refer to the address after them.
//! 2. Each candidate is grown forwards over its secondary tables, and backwards over the offsets of its virtual bases.
//! 3. Construction vtables are weeded out. They have the same shape and the same RTTI as the class's real vtable, but
//!    serve only while one of its descendants is being built.

use std::collections::BTreeMap;
use std::ops::Range;

use vtable_binary::Word;

use super::cpp::{as_base_offset, read_vtable};
use super::parsed::ParsedFile;
use super::rtti::TypeInfo;
use super::vtable::Vtable;
use crate::data::WORD;

/// The size of the offset-to-top and the RTTI pointer, which come just before each address point.
const HEADER_BYTES: u64 = 2 * WORD;
/// The most words of offsets that are searched for the header of a secondary table.
const MAX_OFFSETS_BEFORE_SECONDARY: usize = 1 << 10;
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
pub fn add_vtables_by_shape<'a>(
    file: &ParsedFile<'a>,
    type_infos: &BTreeMap<u64, TypeInfo>,
    vtables: &mut BTreeMap<u64, Vtable<'a>>,
) {
    // A class is known by the address of its RTTI or, if it has none, by its address point.
    let mut best_by_class = BTreeMap::<u64, BestMatch>::new();
    let mut end_of_previous = 0;
    for CandidatePoint { point, type_info } in candidates(file, type_infos) {
        let end_of_named = vtables.range(..point).next_back().map_or(0, |(_, vtable)| vtable.addresses.end);
        let Some(addresses) = group_bounds(file, point, end_of_previous.max(end_of_named)) else { continue };
        end_of_previous = addresses.end;

        // Only a class with virtual bases has construction vtables. No code refers to one of those, since a constructor
        // finds it through the VTT, and its virtual bases lie further off than they do in the class's own objects.
        let may_have_virtual_bases =
            type_info.is_some_and(TypeInfo::lists_bases) || addresses.start + HEADER_BYTES < point;
        let virtual_base_offset = if may_have_virtual_bases {
            offset_at(file, point.saturating_sub(HEADER_BYTES + WORD))
        } else {
            None
        };
        let is_used_by_code =
            file.code.is_taken_by_code(point) || file.code.is_taken_by_code(addresses.start);
        if virtual_base_offset.is_some() && !is_used_by_code {
            continue;
        }

        let virtual_base_offset = virtual_base_offset.unwrap_or(0);
        let class = type_info.map_or(point, |type_info| type_info.object.start);
        if best_by_class.get(&class).is_none_or(|best| virtual_base_offset < best.virtual_base_offset) {
            let vtable = read_vtable(file, addresses, type_info.map(|type_info| type_info.type_name.clone()));
            best_by_class.insert(class, BestMatch { virtual_base_offset, vtable });
        }
    }

    for BestMatch { vtable, .. } in best_by_class.into_values() {
        vtables.insert(vtable.addresses.start, vtable);
    }
}

/// Returns the addresses that follow what looks like the header of a primary table, in order.
fn candidates<'a>(file: &ParsedFile, type_infos: &'a BTreeMap<u64, TypeInfo>) -> Vec<CandidatePoint<'a>> {
    let mut candidates = Vec::new();
    for &(address, word) in &file.pointers {
        if let Some(type_info) = word.address().and_then(|target| type_infos.get(&target)) {
            candidates.push(CandidatePoint { point: address + WORD, type_info: Some(type_info) });
        }
    }
    // Code indexes an array of function pointers by its address, but never a vtable.
    for &point in &file.code.referenced {
        if point >= WORD && !file.code.is_indexed_by_code(point) && file.is_zero_at(point - WORD) {
            candidates.push(CandidatePoint { point, type_info: None });
        }
    }

    candidates.retain(|&CandidatePoint { point, .. }| {
        let Some(header) = point.checked_sub(HEADER_BYTES) else { return false };
        point.is_multiple_of(WORD) && file.image.is_constant(header) && file.is_zero_at(header)
    });
    candidates.sort_by_key(|candidate| candidate.point);
    candidates
}

/// Returns the bounds of the group of tables whose first address point is `point`. It can't start before `floor`.
fn group_bounds(file: &ParsedFile, point: u64, floor: u64) -> Option<Range<u64>> {
    let end_of_slots = |first_slot| file.end_of_slots(first_slot, |word| file.is_function(word));
    let mut start = point - HEADER_BYTES;
    if start < floor {
        return None;
    }
    let mut end = end_of_slots(point);
    if end == point {
        return None;
    }

    let offset_before_primary = offset_at(file, start.saturating_sub(WORD));
    let mut has_virtual_bases = false;
    while let Some(header) = next_secondary_header(file, point, end) {
        // A virtual base shows by offsets before its own header, or by its offset standing before the primary's too.
        let has_own_offsets = header > end;
        let is_listed_in_primary =
            offset_before_primary.is_some_and(|offset| Some(-offset) == offset_at(file, header));
        has_virtual_bases |= has_own_offsets || is_listed_in_primary;
        end = end_of_slots(header + HEADER_BYTES);
    }

    if has_virtual_bases {
        let lowest_start = floor.max(point.saturating_sub(MAX_BYTES_BEFORE_PRIMARY));
        while start >= lowest_start + WORD && offset_at(file, start - WORD).is_some_and(|offset| offset >= 0)
        {
            start -= WORD;
        }
    }
    Some(start..end)
}

/// Finds the header of a secondary table at `from`, or after some offsets there.
///
/// Such a header has a negative offset-to-top, and the same RTTI pointer as the primary table.
fn next_secondary_header(file: &ParsedFile, primary_point: u64, from: u64) -> Option<u64> {
    let rtti = file.image.word(primary_point - WORD);
    let has_rtti = rtti != Some(Word::Number(0));

    for address in (from..).step_by(WORD as usize).take(MAX_OFFSETS_BEFORE_SECONDARY) {
        if offset_at(file, address)? < 0 && file.image.word(address + WORD) == rtti {
            // A zero in place of the RTTI proves little, so then a function must follow it.
            let first_slot = file.image.word(address + HEADER_BYTES);
            if has_rtti || first_slot.is_some_and(|slot| file.is_function(slot)) {
                return Some(address);
            }
        }
    }
    None
}

fn offset_at(file: &ParsedFile, address: u64) -> Option<i64> {
    as_base_offset(file.image.word(address)?)
}
