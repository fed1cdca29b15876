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

/// The prefix of the symbol of a `type_info`.
pub(crate) const TYPE_INFO_PREFIX: &str = "_ZTI";
// The next three limits keep a damaged file quick to read.
const MAX_DEPTH: usize = 64;
const MAX_BASES: u64 = 64;
const MAX_NAME_BYTES: usize = 4096;
/// The flags of a base are in the low byte of a word, and its offset is in the rest.
const BASE_OFFSET_SHIFT: u32 = 8;
const BASE_IS_VIRTUAL: u64 = 1;
const BASE_IS_PUBLIC: u64 = 2;
/// The flags of a class that lists its bases have two bits, for repeated bases.
const MAX_CLASS_FLAGS: u32 = 3;
const FLAGS_AND_COUNT_BYTES: u64 = 8;

/// A direct base of a class.
#[derive(Clone, Copy)]
pub struct BaseClass<'a> {
    pub type_info: Word<'a>,
    pub mangled: &'a str,
    /// The base's offset in the class, or `None` if it is virtual.
    pub offset: Option<u64>,
    is_public: bool,
}

/// Returns a class's name from its mangled form, which is what follows `_ZTV` or `_ZTI` in a symbol.
pub fn demangle_class(mangled_class: &str) -> Option<String> {
    let vtable = demangle(&format!("_ZTV{mangled_class}"));
    vtable.strip_prefix("vtable for ").map(String::from)
}

impl BaseClass<'_> {
    /// Whether it seems to be a base with no vtable that unrelated hierarchies share, such as `boost::noncopyable`.
    /// RTTI doesn't say whether a class has a vtable, so this goes by the name.
    pub fn is_named_like_mixin(&self) -> bool {
        let name = self.mangled.to_lowercase();
        ["copyable", "nocopy", "movable", "moveable", "_mutex_base"].iter().any(|word| name.contains(word))
    }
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
            let Some(address) = current.0.address() else { break };
            let Some((base, within_base)) = self.base_at(address, current.1) else { break };
            name = base.mangled;
            current = (base.type_info, within_base);
        }
        demangle_class(name)
    }

    /// Returns the root class of the objects whose vtable pointers hold `address_point`, if that is a C++ vtable's.
    pub fn root_class_of_vtable(&self, address_point: u64) -> Option<String> {
        let word_bytes = self.target.word_bytes;
        let type_info = self.word(address_point.checked_sub(word_bytes)?)?;
        // This is the distance from the vtable pointer back to the start of the whole object, as a negative number.
        let offset_to_top = self.target.sign_extend(self.number(address_point.checked_sub(2 * word_bytes)?)?);
        self.root_class(type_info, offset_to_top.unsigned_abs())
    }

    /// Returns the mangled name of the class that a word's `type_info` describes.
    pub fn mangled_class(&self, type_info: Word<'a>) -> Option<&'a str> {
        let address = match type_info {
            Word::Import(symbol) => return symbol.strip_prefix(TYPE_INFO_PREFIX),
            Word::Address(address) if self.is_constant(address) => address,
            _ => return None,
        };
        let has_vtable_pointer = !matches!(self.word(address)?, Word::Number(_));
        let name = self.name_pointer(address)?;
        if !has_vtable_pointer || !self.is_constant(name) {
            return None;
        }
        let bytes = self.bytes_in(name..name + MAX_NAME_BYTES as u64);
        let name = CStr::from_bytes_until_nul(bytes).ok()?.to_str().ok()?;
        let starts_like_class =
            name.starts_with(|first: char| first.is_ascii_digit() || "NSZ*".contains(first));
        // gcc puts a star before the name of a class that is private to its file.
        starts_like_class.then_some(name.trim_start_matches('*'))
    }

    /// Returns the address of the name of the `type_info` at this address.
    pub fn name_pointer(&self, type_info: u64) -> Option<u64> {
        let field = type_info + self.target.word_bytes;
        let address = self.word(field)?.address()?;
        // Among code, an odd address has been taken for that of a Thumb function, and has lost its lowest bit.
        Some(if self.is_code(address) { self.stored_value(field)? } else { address })
    }

    /// Returns the direct bases of the class whose `type_info` is at this address.
    pub fn base_classes(&self, type_info: u64) -> Vec<BaseClass<'a>> {
        let word_bytes = self.target.word_bytes;
        let after_name = type_info + 2 * word_bytes;
        let base = |type_info: Word<'a>, offset_and_flags: u64| {
            let type_info = self.original_of(type_info);
            let mangled = self.mangled_class(type_info)?;
            let is_virtual = offset_and_flags & BASE_IS_VIRTUAL != 0;
            let offset = (!is_virtual).then_some(offset_and_flags >> BASE_OFFSET_SHIFT);
            Some(BaseClass { type_info, mangled, offset, is_public: offset_and_flags & BASE_IS_PUBLIC != 0 })
        };

        if let Some(single_base) = self.word(after_name).and_then(|word| base(word, BASE_IS_PUBLIC)) {
            return vec![single_base];
        }
        let mut bases = Vec::new();
        for index in 0..self.listed_base_count(type_info).filter(|&count| count <= MAX_BASES).unwrap_or(0) {
            let entry = after_name + FLAGS_AND_COUNT_BYTES + 2 * index * word_bytes;
            if let Some(word) = self.word(entry)
                && let Some(offset_and_flags) = self.number(entry + word_bytes)
            {
                bases.extend(base(word, offset_and_flags));
            }
        }
        bases
    }

    /// If a word points to a `type_info` that a copy relocation fills in, returns the library's symbol for it. Any
    /// other word is returned as it is.
    fn original_of(&self, type_info: Word<'a>) -> Word<'a> {
        match type_info.address().and_then(|address| self.word(address)) {
            Some(Word::Import(symbol)) if symbol.starts_with(TYPE_INFO_PREFIX) => Word::Import(symbol),
            _ => type_info,
        }
    }

    /// Reads the number of bases from a `type_info` that lists them. It follows 32 bits of flags.
    pub fn listed_base_count(&self, type_info: u64) -> Option<u64> {
        let flags = type_info + 2 * self.target.word_bytes;
        if self.number(flags)? as u32 > MAX_CLASS_FLAGS {
            return None;
        }
        Some(u32::from_le_bytes(*self.bytes_from(flags + 4).first_chunk()?).into())
    }

    /// Returns the public base that holds `offset`, and the same offset within that base.
    fn base_at(&self, type_info: u64, offset: u64) -> Option<(BaseClass<'a>, u64)> {
        let public_bases = self
            .base_classes(type_info)
            .into_iter()
            .filter(|base| base.is_public && !base.is_named_like_mixin());
        // Only the object knows where a virtual base is.
        let holders =
            public_bases.filter_map(|base| Some((base, offset.checked_sub(base.offset.unwrap_or(0))?)));
        holders.min_by_key(|&(_, within_base)| within_base)
    }
}
