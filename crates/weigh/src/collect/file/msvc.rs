//! Reads C++ vtables in Microsoft's ABI, from an object file.
//!
//! That ABI calls them *vftables*. A class has one for each of its vtable pointers, each with a symbol and a section of
//! its own. The symbol is at the first slot. With RTTI, one word comes before it, which points to a "complete object
//! locator".

use vtable_core::{Language, demangle};

use super::parsed::ParsedFile;
use super::vtable::Vtable;

const VFTABLE_PREFIX: &str = "??_7";
/// The prefix of the five kinds of symbol that make up the RTTI.
pub const RTTI_PREFIX: &str = "??_R";

pub fn find_vtables<'a>(file: &ParsedFile<'a>) -> Vec<Vtable<'a>> {
    let mut vtables = Vec::new();
    for symbol in file.data_symbols(&[VFTABLE_PREFIX]) {
        let locator = symbol.address.saturating_sub(file.word_bytes);
        let start = if file.image.word(locator).is_some() { locator } else { symbol.address };

        let name = demangle(&symbol.mangled);
        let class = name.split("::`vftable'").next().unwrap_or_default().trim_start_matches("const ");
        let mut vtable = Vtable::new(Language::Cpp, start..symbol.end, Some(class.into()));
        vtable.slots =
            file.words(symbol.address..symbol.end).filter(|&word| file.is_function(word)).collect();
        vtables.push(vtable);
    }
    vtables
}
