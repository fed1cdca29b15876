//! Reads C++ vtables, as the Itanium C++ ABI lays them out (section 2.5, "Virtual Table Layout").
//!
//! One `_ZTV` symbol covers a group of tables. The first is the class's primary table, and there is a secondary one for
//! each further base that has a vtable pointer of its own. Each table has this form:
//!
//! ```text
//! vcall and vbase offsets    Only where there are virtual bases.
//! offset-to-top              The offset of this base in the object, negated. In the primary table, it is 0.
//! RTTI pointer               The class's `type_info`, or 0 with `-fno-rtti`.
//! slots ...                  A vtable pointer points to the first of these: the address point.
//! ```
//!
//! This module reads a group whose bounds are known. `by_shape` finds the bounds of those that have no symbol.

use std::collections::BTreeMap;
use std::ops::Range;

use vtable_binary::{Word, demangle_class};
use vtable_core::Language;

use super::parsed::ParsedFile;
use super::vtable::{Vtable, VtablePoint, mangling};

/// The functions that fill the slot of a pure virtual method, in the Itanium ABI and in Microsoft's.
const PURE_VIRTUAL: [&str; 2] = ["__cxa_pure_virtual", "_purecall"];

/// Reads the vtables that have symbols, and returns them by their addresses.
pub fn named_vtables<'a>(file: &ParsedFile<'a>) -> BTreeMap<u64, Vtable<'a>> {
    let mut vtables = BTreeMap::new();
    for symbol in file.data_symbols(&[mangling::VTABLE]) {
        let mut addresses = symbol.address..symbol.end;
        if !file.has_symbol_sizes {
            addresses.end = end_of_group(file, addresses.clone());
        }
        let mangled_class = &symbol.mangled[mangling::VTABLE.len()..];
        let name = demangle_class(mangled_class).unwrap_or_else(|| symbol.mangled.to_string());
        vtables.insert(symbol.address, read_vtable(file, addresses, Some(name)));
    }
    vtables
}

/// Returns where a group of tables ends, given addresses that start with it and may go on to cover nameless data.
fn end_of_group(file: &ParsedFile, addresses: Range<u64>) -> u64 {
    let Some(last) = read_vtable(file, addresses.clone(), None).points.pop() else { return addresses.end };
    let slots = file.words(last.address..addresses.end).take_while(|&word| file.is_function(word));
    last.address + slots.count() as u64 * file.word_bytes
}

/// Reads the group of tables at `addresses`.
pub fn read_vtable<'a>(
    file: &ParsedFile<'a>,
    addresses: Range<u64>,
    class_name: Option<String>,
) -> Vtable<'a> {
    let words = || file.words(addresses.clone());
    let mut vtable = Vtable::new(Language::Cpp, addresses.clone(), class_name);
    vtable.type_info =
        words().take_while(|&word| !file.is_function(word)).find(|&word| is_type_info(file, word));
    vtable.slots = words().filter(|&word| file.is_function(word)).collect();

    // A program that constructs objects of a library's class has an empty copy of the vtable, for a copy relocation.
    let is_empty_copy = words().next().is_none_or(|word| word == Word::OPAQUE);
    if !is_empty_copy {
        vtable.points = address_points(file, &vtable);
    }
    vtable
}

/// Finds the address point of each table in a group, by the offset-to-top and the RTTI pointer that come before it.
fn address_points<'a>(file: &ParsedFile<'a>, vtable: &Vtable<'a>) -> Vec<VtablePoint> {
    let Range { start, end } = vtable.addresses;
    let mut points = Vec::new();
    let is_stored = |&address: &u64| file.image.word(address).is_some();
    for rtti_address in file.image.aligned_words(start + file.word_bytes..end).take_while(is_stored) {
        let address = rtti_address + file.word_bytes;
        let is_rtti_in_place = match vtable.type_info {
            Some(type_info) => file.image.word(rtti_address) == Some(type_info),
            // A zero alone proves little, so a function or the end of the group must follow it.
            None => {
                let is_slot = || file.image.word(address).is_some_and(|slot| file.is_function(slot));
                file.is_zero_at(rtti_address) && (address >= end || is_slot())
            }
        };
        let Some(offset_to_top) = file.base_offset_at(rtti_address - file.word_bytes) else { continue };

        let is_primary = points.is_empty();
        let is_offset_in_place = if is_primary { offset_to_top == 0 } else { offset_to_top < 0 };
        if is_rtti_in_place && is_offset_in_place {
            points.push(VtablePoint { address, offset_in_object: offset_to_top.unsigned_abs() });
        }
    }
    points
}

/// Whether a word points to a `type_info`. One that a copy relocation fills in is known only by its symbol.
fn is_type_info<'a>(file: &ParsedFile<'a>, word: Word<'a>) -> bool {
    let mut symbols = word.address().into_iter().flat_map(|address| file.symbols_at(address));
    file.image.mangled_class(word).is_some()
        || symbols.any(|symbol| symbol.mangled.starts_with(mangling::TYPE_INFO))
}

/// Whether a vtable has a pure virtual method, so that its class can have no objects of its own.
pub fn is_abstract(file: &ParsedFile, vtable: &Vtable) -> bool {
    vtable.slots.iter().any(|&slot| is_pure_virtual(file, slot))
}

pub fn is_pure_virtual(file: &ParsedFile, slot: Word) -> bool {
    match slot {
        Word::Address(function) => {
            file.symbols_at(function).any(|symbol| PURE_VIRTUAL.contains(&symbol.mangled.as_str()))
        }
        Word::Import(name) => PURE_VIRTUAL.contains(&name),
        Word::Number(_) => false,
    }
}
