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
//! This module reads a group whose bounds are known. `stripped` finds the bounds of those that have no symbol.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use vtable_binary::Word;
use vtable_core::{Language, demangle};

use super::parsed::ParsedFile;
use super::vtable::{Vtable, VtablePoint, mangling};
use crate::data::WORD;

/// No base is believed to lie further than this into its object.
const MAX_BASE_OFFSET: i64 = 1 << 30;
/// The function that fills the slot of a pure virtual method.
const PURE_VIRTUAL: &str = "__cxa_pure_virtual";

/// Reads the vtables that have symbols, and returns them by their addresses.
pub fn named_vtables<'a>(file: &ParsedFile<'a>) -> BTreeMap<u64, Vtable<'a>> {
    let mut vtables = BTreeMap::new();
    for symbol in file.data_symbols(&[mangling::VTABLE]) {
        let vtable = read_vtable(file, symbol.address..symbol.end, Some(class_name(&symbol.mangled)));
        vtables.insert(symbol.address, vtable);
    }
    vtables
}

/// Returns the name of a class, given the mangled name of its vtable.
pub fn class_name(vtable_symbol: &str) -> String {
    demangle(vtable_symbol).trim_start_matches("vtable for ").into()
}

/// Returns the value of a word that could be the offset of a base: a signed number that is aligned and not huge.
pub fn as_base_offset(word: Word) -> Option<i64> {
    let Word::Number(number) = word else { return None };
    let offset = number as i64;
    (number.is_multiple_of(WORD) && (-MAX_BASE_OFFSET..MAX_BASE_OFFSET).contains(&offset)).then_some(offset)
}

/// Reads the group of tables at `addresses`.
pub fn read_vtable<'a>(
    file: &ParsedFile<'a>,
    addresses: Range<u64>,
    class_name: Option<String>,
) -> Vtable<'a> {
    let words = file.words(addresses.clone()).collect_vec();
    let mut vtable = Vtable::new(Language::Cpp, addresses, class_name);
    vtable.has_rtti = words.iter().any(|&word| is_rtti_pointer(file, word));
    vtable.slots = words.iter().copied().filter(|&word| file.is_function(word)).collect();

    // A program that constructs objects of a library's class has an empty copy of the vtable, for a copy relocation.
    let is_empty_copy = words.first().is_none_or(|&word| word == Word::OPAQUE);
    if !is_empty_copy {
        vtable.points = address_points(file, &words, vtable.addresses.start, vtable.has_rtti);
    }
    vtable
}

/// Finds the address point of each table in a group, by the offset-to-top and the RTTI pointer that come before it.
fn address_points(file: &ParsedFile, words: &[Word], start: u64, has_rtti: bool) -> Vec<VtablePoint> {
    let mut points = Vec::new();
    for first_slot in 2..=words.len() {
        let rtti = words[first_slot - 1];
        let is_rtti_in_place = if has_rtti {
            is_rtti_pointer(file, rtti)
        } else {
            // A zero alone proves little, so a function or the end of the group must follow it.
            rtti == Word::Number(0) && words.get(first_slot).is_none_or(|&slot| file.is_function(slot))
        };
        let Some(offset_to_top) = as_base_offset(words[first_slot - 2]) else { continue };

        let is_primary = points.is_empty();
        let is_offset_in_place = if is_primary { offset_to_top == 0 } else { offset_to_top < 0 };
        if is_rtti_in_place && is_offset_in_place {
            let address = start + first_slot as u64 * WORD;
            points.push(VtablePoint { address, offset_in_object: offset_to_top.unsigned_abs() });
        }
    }
    points
}

/// Within a vtable, the only pointer that isn't to a function is the one to the RTTI.
fn is_rtti_pointer(file: &ParsedFile, word: Word) -> bool {
    !matches!(word, Word::Number(_) | Word::OPAQUE) && !file.is_function(word)
}

/// Whether a vtable has a pure virtual method, so that its class can have no objects of its own.
pub fn is_abstract(file: &ParsedFile, vtable: &Vtable) -> bool {
    vtable.slots.iter().any(|&slot| match slot {
        Word::Address(function) => file.symbols_at(function).any(|symbol| symbol.mangled == PURE_VIRTUAL),
        Word::Import(name) => name == PURE_VIRTUAL,
        Word::Number(_) => false,
    })
}
