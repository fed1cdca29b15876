//! Finds C's hand-made vtables: static structs and arrays that mostly hold pointers to functions.
//!
//! Only the debug information says which variables are C's structs and arrays, so a file without it shows none.

use itertools::Itertools;
use vtable_binary::{Symbol, Word};
use vtable_core::Language;

use super::parsed::ParsedFile;
use super::vtable::Vtable;

pub fn find_vtables<'a>(file: &ParsedFile<'a>) -> Vec<Vtable<'a>> {
    let Some(debug_types) = &file.debug_types else { return Vec::new() };

    // Of several symbols that overlap, only the first is considered.
    let symbols =
        file.symbols.iter().dedup_by(|first, next| next.address < first.end || next.address == first.address);
    let mut vtables = Vec::new();
    for symbol in symbols
        .filter(|symbol| file.fits_in_section(symbol) && symbol.address.is_multiple_of(file.word_bytes))
    {
        if let Some(type_name) = debug_types.c_aggregates.get(&symbol.address)
            && let Some(slots) = slots_of(file, symbol)
        {
            let bare = Vtable::new(Language::C, symbol.address..symbol.end, Some(symbol.mangled.clone()));
            vtables.push(Vtable { interface: type_name.clone(), slots, ..bare });
        }
    }
    vtables
}

/// Returns a variable's pointers to functions, if it has any, and they are at least half of its non-zero words.
fn slots_of<'a>(file: &ParsedFile<'a>, variable: &Symbol) -> Option<Vec<Word<'a>>> {
    let non_zero = file.words(variable.address..variable.end).filter(|&word| word != Word::Number(0));
    let (slots, others): (Vec<_>, Vec<_>) = non_zero.partition(|&word| file.is_function(word));
    (!slots.is_empty() && slots.len() >= others.len()).then_some(slots)
}
