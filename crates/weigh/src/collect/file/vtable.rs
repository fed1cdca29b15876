//! One vtable, in a form that is the same for C, C++ and Rust.

use std::ops::Range;

use vtable_binary::{TypeLayout, Word};
use vtable_core::Language;

/// How the Itanium C++ ABI mangles the symbols that matter here. Each can be checked with `c++filt`.
pub mod mangling {
    /// The prefix that the next five share. Thunks have it too.
    pub const SPECIAL_TABLE: &str = "_ZT";
    pub const VTABLE: &str = "_ZTV";
    /// The prefix of a `std::type_info` object.
    pub const TYPE_INFO: &str = "_ZTI";
    /// The prefix of the string that names a `std::type_info`.
    pub const TYPE_NAME: &str = "_ZTS";
    /// The prefix of a vtable that a base class uses while an object with virtual bases is being constructed.
    pub const CONSTRUCTION_VTABLE: &str = "_ZTC";
    /// The prefix of a virtual table table (VTT), which lists the vtables that such a constructor uses.
    pub const VTT: &str = "_ZTT";
    /// The whole name of `operator new(size_t)`.
    pub const OPERATOR_NEW: &str = "_Znwm";
    /// The prefix of `operator delete(void *, size_t)`, which may take an alignment too.
    pub const SIZED_DELETE: &str = "_ZdlPvm";

    /// Whether a symbol is in either of Rust's manglings. The legacy one ends with a hash of 16 digits.
    pub fn is_rust(symbol: &str) -> bool {
        let legacy_hash = symbol.strip_suffix('E').and_then(|rest| rest.rsplit_once("17h"));
        symbol.starts_with("_RN") || legacy_hash.is_some_and(|(_, hash)| hash.len() == 16)
    }
}

pub struct Vtable<'a> {
    pub language: Language,
    pub addresses: Range<u64>,
    /// The name of the type that it belongs to. For a table in C, this is the name of the variable.
    pub type_name: Option<String>,
    /// The Rust trait that it implements, or the type of C's variable.
    pub interface: Option<String>,
    /// The size of one object of its type, if the file tells.
    pub object_size: Option<u64>,
    /// The layout that those objects have, or would have, without a vtable pointer, if the file tells.
    pub plain_layout: Option<TypeLayout>,
    /// Whether the debug information describes its type.
    pub is_described: bool,
    /// The addresses in it that objects or handles point to. A C++ class with several bases has several.
    pub points: Vec<VtablePoint>,
    /// The words in it that point to functions.
    pub slots: Vec<Word<'a>>,
    /// The pointer in it to its class's `type_info`, if it has one.
    pub type_info: Option<Word<'a>>,
}

/// All that the search of one file has found.
pub struct FoundVtables<'a> {
    pub vtables: Vec<Vtable<'a>>,
    /// The addresses of C++'s RTTI.
    pub rtti: Vec<Range<u64>>,
    /// The size of the RTTI that belongs to a statically linked C++ runtime.
    pub runtime_rtti_bytes: u64,
    /// The total size of the tables that may be vtables too, but that only a decoder could confirm.
    pub unconfirmed_bytes: u64,
}

/// What the C++ ABI calls an address point: the address within a vtable that a vtable pointer holds.
pub struct VtablePoint {
    pub address: u64,
    /// How far into its object that vtable pointer lies.
    pub offset_in_object: u64,
}

impl Vtable<'_> {
    /// Returns a vtable of which nothing more is known yet.
    pub fn new(language: Language, addresses: Range<u64>, type_name: Option<String>) -> Self {
        Self {
            language,
            addresses,
            type_name,
            interface: None,
            object_size: None,
            plain_layout: None,
            is_described: false,
            points: Vec::new(),
            slots: Vec::new(),
            type_info: None,
        }
    }

    /// Whether it is only a space into which the dynamic loader copies a library's vtable.
    pub fn is_empty_copy(&self) -> bool {
        self.language == Language::Cpp && self.slots.is_empty() && self.points.is_empty()
    }

    /// Returns the addresses of those of its functions that are in the same file.
    pub fn functions(&self) -> impl Iterator<Item = u64> {
        self.slots.iter().filter_map(|slot| slot.address())
    }
}
