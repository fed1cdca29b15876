//! Finds C++'s run-time type information (RTTI) by its shape, which needs no symbols.
//!
//! Stripping leaves each `std::type_info`, which holds the mangled name of its type. It can be recognised because it is
//! itself a polymorphic object, of one of the classes that `<cxxabi.h>` declares in the namespace `__cxxabiv1`:
//!
//! | Class | Describes | Words after the vtable pointer and the name |
//! | --- | --- | --- |
//! | `__class_type_info` | A class with no base | None |
//! | `__si_class_type_info` | A class with one plain base | The base |
//! | `__vmi_class_type_info` | Any other class | Flags with the number of bases, and then two for each base |
//! | `__pointer_type_info` | A pointer | Flags, and the type pointed to |

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ops::Range;

use vtable_binary::{Word, demangle_class};
use vtable_core::Language;

use super::parsed::ParsedFile;
use super::vtable::mangling;
use crate::data::is_standard_name;

/// The start of the mangled name of a class in the namespace `__cxxabiv1`.
const ABI_NAMESPACE: &str = "N10__cxxabiv1";
/// The words that every `type_info` starts with: its vtable pointer, and the pointer to its name.
const COMMON_WORDS: u64 = 2;
const FLAGS_AND_COUNT_BYTES: u64 = 8;
// The next two limits keep a damaged file quick to read.
const MAX_BASES: u64 = 1 << 10;
const MAX_NAME_BYTES: usize = 1 << 14;

/// A `std::type_info` object.
pub struct TypeInfo {
    pub object: Range<u64>,
    /// The addresses of the mangled name, with its terminating zero.
    pub name_string: Range<u64>,
    /// Whether it describes a class with anything but one plain base, so that the class may have virtual bases.
    pub lists_bases: bool,
}

impl TypeInfo {
    /// Returns the demangled name of the type that this describes.
    pub fn type_name(&self, file: &ParsedFile) -> Option<String> {
        // gcc puts a star before the name of a class that is private to its file.
        demangle_class(string_at(file, self.name_string.start)?.trim_start_matches('*'))
    }
}

/// Returns all the `type_info` objects in a file, by their addresses.
pub fn find_type_infos(file: &ParsedFile) -> BTreeMap<u64, TypeInfo> {
    file.pointers.iter().filter_map(|&(address, _)| Some((address, type_info_at(file, address)?))).collect()
}

/// Returns the size of the standard library's RTTI if the file holds the C++ runtime, and otherwise 0.
pub fn runtime_bytes(file: &ParsedFile, type_infos: &BTreeMap<u64, TypeInfo>) -> u64 {
    let is_in_abi = |type_info: &TypeInfo| {
        string_at(file, type_info.name_string.start).is_some_and(|name| name.starts_with(ABI_NAMESPACE))
    };
    if !type_infos.values().any(is_in_abi) {
        return 0;
    }
    let is_standard = |type_info: &&TypeInfo| {
        type_info.type_name(file).is_none_or(|name| is_standard_name(&name, Language::Cpp))
    };
    let parts = type_infos
        .values()
        .filter(is_standard)
        .flat_map(|type_info| [&type_info.object, &type_info.name_string]);
    parts.map(|part| part.end - part.start).sum()
}

fn type_info_at(file: &ParsedFile, address: u64) -> Option<TypeInfo> {
    let class = class_of_object(file, address)?;
    let abi_class = class.trim_start_matches(mangling::VTABLE).strip_prefix(ABI_NAMESPACE)?;
    let lists_bases = abi_class.contains("__vmi_class");
    let further_bytes = if lists_bases {
        let base_count = file.image.listed_base_count(address)?.min(MAX_BASES);
        FLAGS_AND_COUNT_BYTES + 2 * base_count * file.word_bytes
    } else if abi_class.contains("__si_class") {
        file.word_bytes
    } else if abi_class.contains("__pointer") {
        2 * file.word_bytes
    } else {
        0
    };

    let name_address = file.image.name_pointer(address)?;
    let name = string_at(file, name_address)?;
    Some(TypeInfo {
        object: address..address + COMMON_WORDS * file.word_bytes + further_bytes,
        name_string: name_address..name_address + name.len() as u64 + 1,
        lists_bases,
    })
}

/// Takes the word at `address` for a vtable pointer, and returns the mangled name of that vtable or of its class.
fn class_of_object<'a>(file: &'a ParsedFile, address: u64) -> Option<&'a str> {
    match file.image.word(address)? {
        Word::Import(vtable_symbol) => Some(vtable_symbol),
        Word::Address(address_point) => match file.symbol_over(address_point) {
            Some(symbol) => Some(&symbol.mangled),
            // The C++ runtime was linked statically and then stripped, but its own vtables have RTTI too.
            None => file.image.mangled_class(file.image.word(address_point.checked_sub(file.word_bytes)?)?),
        },
        Word::Number(_) => None,
    }
}

fn string_at<'a>(file: &ParsedFile<'a>, address: u64) -> Option<&'a str> {
    let bytes = file.image.bytes_from(address);
    CStr::from_bytes_until_nul(&bytes[..bytes.len().min(MAX_NAME_BYTES)]).ok()?.to_str().ok()
}
