//! One vtable, in a form that is the same for C, C++ and Rust.

use std::ops::Range;

use vtable_binary::Word;
use vtable_core::Language;

use crate::data::WORD;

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
    /// The alignment of those objects.
    pub alignment: u64,
    /// The addresses in it that objects or handles point to. A C++ class with several bases has several.
    pub points: Vec<VtablePoint>,
    /// The words in it that point to functions.
    pub slots: Vec<Word<'a>>,
    pub has_rtti: bool,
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
            alignment: WORD,
            points: Vec::new(),
            slots: Vec::new(),
            has_rtti: false,
        }
    }

    /// Returns the addresses of those of its functions that are in the same file.
    pub fn functions(&self) -> impl Iterator<Item = u64> {
        self.slots.iter().filter_map(|slot| slot.address())
    }
}
