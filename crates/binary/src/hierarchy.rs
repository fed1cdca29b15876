//! Finds the class at the root of a C++ hierarchy, from the run-time type information (RTTI), which stripping leaves.
//!
//! The word before a vtable's first slot points to its class's `type_info`. That starts with a vtable pointer of its
//! own and a pointer to the class's mangled name. Its bases follow, in one of two forms:
//!
//! | The class has | The words after the name |
//! | --- | --- |
//! | One public base, at offset 0 | The base's `type_info` |
//! | Any other bases | Flags with the number of bases, and then for each its `type_info` and its offset with flags |
//!
//! See the [Itanium C++ ABI](https://itanium-cxx-abi.github.io/cxx-abi/abi.html#rtti-layout).

use std::ffi::CStr;

use vtable_core::demangle;

use crate::{Image, Word};

const WORD_BYTES: u64 = 8;
// The next three limits keep a damaged file quick to read.
const MAX_DEPTH: usize = 64;
const MAX_BASES: u64 = 64;
const MAX_NAME_BYTES: usize = 4096;
/// The flags of a base are in the low byte of a word, and its offset is in the rest.
const BASE_OFFSET_SHIFT: u32 = 8;
const BASE_IS_VIRTUAL: u64 = 1;
const BASE_IS_PUBLIC: u64 = 2;

/// Returns a class's name from its mangled form, which is what follows `_ZTV` or `_ZTI` in a symbol.
pub fn demangle_class(mangled_class: &str) -> Option<String> {
    let vtable = demangle(&format!("_ZTV{mangled_class}"));
    vtable.strip_prefix("vtable for ").map(String::from)
}

/// Whether a base is one with no vtable that unrelated hierarchies share, such as `boost::noncopyable`.
/// RTTI doesn't say whether a class has a vtable, so this goes by the name.
fn is_mixin(mangled_class: &str) -> bool {
    let name = mangled_class.to_lowercase();
    ["copyable", "nocopy", "movable", "moveable", "_mutex_base"].iter().any(|word| name.contains(word))
}

impl<'a> Image<'a> {
    /// Returns the name of the class that `type_info` describes, or of its most distant base if it has any.
    ///
    /// Where a class has several bases, this follows the one that lies `offset` bytes into it. It returns `None` if the
    /// word doesn't point to a `type_info`.
    pub fn root_class(&self, type_info: Word<'a>, offset: u64) -> Option<String> {
        let mut name = self.mangled_class(type_info)?;
        let mut current = (type_info, offset);
        for _ in 0..MAX_DEPTH {
            let Some(base) = current.0.address().and_then(|address| self.base_at(address, current.1)) else {
                break;
            };
            let Some(base_name) = self.mangled_class(base.0) else { break };
            if is_mixin(base_name) {
                break;
            }
            name = base_name;
            current = base;
        }
        // gcc puts a star before the name of a class that is private to its file.
        demangle_class(name.trim_start_matches('*'))
    }

    /// Returns the root class of the objects whose vtable pointers hold `address_point`, if that is a C++ vtable's.
    pub fn root_class_of_vtable(&self, address_point: u64) -> Option<String> {
        let type_info = self.word(address_point.checked_sub(WORD_BYTES)?)?;
        // This is the distance from the vtable pointer back to the start of the whole object, as a negative number.
        let Word::Number(offset_to_top) = self.word(address_point.checked_sub(2 * WORD_BYTES)?)? else {
            return None;
        };
        self.root_class(type_info, offset_to_top.wrapping_neg())
    }

    fn mangled_class(&self, type_info: Word<'a>) -> Option<&'a str> {
        let address = match type_info {
            Word::Import(symbol) => return symbol.strip_prefix("_ZTI"),
            Word::Address(address) if self.is_constant(address) => address,
            _ => return None,
        };
        let has_vtable_pointer = !matches!(self.word(address)?, Word::Number(_));
        let name = self.word(address + WORD_BYTES)?.address()?;
        if !has_vtable_pointer || !self.is_constant(name) {
            return None;
        }
        let bytes = self.bytes_in(name..name + MAX_NAME_BYTES as u64);
        let name = CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()?;
        let starts_like_class =
            name.starts_with(|first: char| first.is_ascii_digit() || "NSZ*".contains(first));
        starts_like_class.then_some(name)
    }

    /// Returns the `type_info` of the public base that holds `offset`, and the same offset within that base.
    fn base_at(&self, type_info: u64, offset: u64) -> Option<(Word<'a>, u64)> {
        let word_after_name = |index: u64| self.word(type_info + (2 + index) * WORD_BYTES);
        let base_count = match word_after_name(0)? {
            Word::Number(flags_and_count) => flags_and_count >> 32,
            single_base => return Some((single_base, offset)),
        };
        if base_count > MAX_BASES {
            return None;
        }

        let mut nearest: Option<(Word, u64)> = None;
        for index in 0..base_count {
            let base = word_after_name(1 + 2 * index)?;
            let Word::Number(offset_and_flags) = word_after_name(2 + 2 * index)? else { return None };
            // Only the object knows where a virtual base is.
            let is_virtual = offset_and_flags & BASE_IS_VIRTUAL != 0;
            let base_offset = if is_virtual { 0 } else { offset_and_flags >> BASE_OFFSET_SHIFT };
            if offset_and_flags & BASE_IS_PUBLIC != 0
                && let Some(within_base) = offset.checked_sub(base_offset)
                && nearest.is_none_or(|(_, within_nearest)| within_base < within_nearest)
            {
                nearest = Some((base, within_base));
            }
        }
        nearest
    }
}
