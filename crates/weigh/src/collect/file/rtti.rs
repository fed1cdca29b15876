//! Finds C++'s run-time type information (RTTI) in a stripped file.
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

use vtable_binary::Word;

use super::cpp::class_name;
use super::parsed::ParsedFile;
use super::vtable::mangling;
use crate::data::WORD;

/// The start of the mangled name of a class in the namespace `__cxxabiv1`.
const ABI_NAMESPACE: &str = "N10__cxxabiv1";
/// The words that every `type_info` starts with: its vtable pointer, and the pointer to its name.
const COMMON_WORDS: u64 = 2;
// The next two limits keep a damaged file quick to read.
const MAX_BASES: u64 = 1 << 10;
const MAX_NAME_BYTES: usize = 1 << 14;

/// A `std::type_info` object.
pub struct TypeInfo {
    /// The demangled name of the type that it describes.
    pub type_name: String,
    pub object: Range<u64>,
    /// The addresses of the mangled name, with its terminating zero.
    pub name_string: Range<u64>,
}

impl TypeInfo {
    /// Whether this is too large for a class with one plain base, so that the class may have virtual bases.
    pub fn lists_bases(&self) -> bool {
        self.object.end - self.object.start > (COMMON_WORDS + 1) * WORD
    }
}

/// Returns all the `type_info` objects in a file, by their addresses.
pub fn find_type_infos(file: &ParsedFile) -> BTreeMap<u64, TypeInfo> {
    file.pointers.iter().filter_map(|&(address, _)| Some((address, type_info_at(file, address)?))).collect()
}

fn type_info_at(file: &ParsedFile, address: u64) -> Option<TypeInfo> {
    let class = class_of_object(file, address)?;
    let abi_class = class.trim_start_matches(mangling::VTABLE).strip_prefix(ABI_NAMESPACE)?;
    let further_words = match file.image.word(address + COMMON_WORDS * WORD) {
        Some(Word::Number(flags_and_count)) if abi_class.contains("__vmi_class") => {
            let base_count = flags_and_count >> 32;
            1 + 2 * base_count.min(MAX_BASES)
        }
        _ if abi_class.contains("__si_class") => 1,
        _ if abi_class.contains("__pointer") => 2,
        _ => 0,
    };

    let name_address = pointer_at(file, address + WORD)?;
    let name = string_at(file, name_address)?;
    // gcc puts a star before the name of a class that is private to its file.
    let vtable_symbol = format!("{}{}", mangling::VTABLE, name.trim_start_matches('*'));
    Some(TypeInfo {
        type_name: class_name(&vtable_symbol),
        object: address..address + (COMMON_WORDS + further_words) * WORD,
        name_string: name_address..name_address + name.len() as u64 + 1,
    })
}

/// Takes the word at `address` for a vtable pointer, and returns the mangled name of that vtable or of its class.
fn class_of_object<'a>(file: &'a ParsedFile, address: u64) -> Option<&'a str> {
    match file.image.word(address)? {
        Word::Import(vtable_symbol) => Some(vtable_symbol),
        Word::Address(address_point) => match file.symbol_over(address_point) {
            Some(symbol) => Some(&symbol.mangled),
            // The C++ runtime was linked statically and then stripped, but its own vtables have RTTI too.
            None => {
                let type_info = pointer_at(file, address_point.checked_sub(WORD)?)?;
                string_at(file, pointer_at(file, type_info + WORD)?)
            }
        },
        Word::Number(_) => None,
    }
}

/// Returns the address that the word at `address` points to, if that is in the same file.
fn pointer_at(file: &ParsedFile, address: u64) -> Option<u64> {
    file.image.word(address)?.address()
}

fn string_at<'a>(file: &ParsedFile<'a>, address: u64) -> Option<&'a str> {
    let bytes = file.image.bytes_from(address);
    CStr::from_bytes_until_nul(&bytes[..bytes.len().min(MAX_NAME_BYTES)]).ok()?.to_str().ok()
}
