//! The table of the Logger's mechanisms, which joins each one's name and description to its native code.
//!
//! A mechanism is one way to build the Logger interface. Each is one source file in `csrc/` or `rsrc/`, which exports
//! one constant [`abi::Mechanism`]. To add a mechanism, write such a file and give it a row in [`MECHANISMS`].

use vtable_core::Language;
use vtable_timer::logger::abi::{self, Family};

use super::native;
use crate::data::{DispatchStyle, ExpectedDispatch, MechanismInfo};

/// A way to build the Logger, with its native code.
pub struct Mechanism {
    /// The name that the command line and the record use.
    pub name: &'static str,
    /// A short description for the reader.
    pub summary: &'static str,
    pub language: Language,
    pub style: DispatchStyle,
    /// The constant that the mechanism's source file exports.
    pub(super) native: &'static abi::Mechanism,
}

/// Makes one row of the table. It is a macro because it must declare `$symbol`, which the source file exports.
macro_rules! row {
    ($name:literal, $symbol:ident, $language:ident, $style:ident, $summary:literal) => {{
        // SAFETY: the source file defines the symbol as a constant of this type, and nothing writes to it.
        unsafe extern "C" {
            safe static $symbol: abi::Mechanism;
        }
        Mechanism {
            name: $name,
            summary: $summary,
            language: Language::$language,
            style: DispatchStyle::$style,
            native: &$symbol,
        }
    }};
}

/// Every mechanism that a user can ask for.
#[rustfmt::skip]
pub static MECHANISMS: &[Mechanism] = &[
    row!("c-embedded", vb_c_embedded, C, Embedded, "C, with the vtable pointer in the object"),
    row!("c-fat", vb_c_fat, C, Fat, "C, with the vtable pointer in a two-word handle"),
    row!("cpp-virtual", vb_cpp_virtual, Cpp, Embedded, "C++ virtual functions"),
    row!("rust-dyn", vb_rust_dyn, Rust, Fat, "Rust trait objects"),
    row!("rust-thin", vb_rust_thin, Rust, Embedded, "Rust, with the vtable pointer in the allocation"),
    row!("cpp-fat", vb_cpp_fat, Cpp, Fat, "C++, with a type-erased pair for a handle"),
    row!("c-inline", vb_c_inline, C, OtherModel, "C, with the function pointers inside the object"),
    row!("c-table-driven", vb_c_table_driven, C, OtherModel, "C, with one table for the data and one for the methods"),
    row!("c-footer", vb_c_footer, C, OtherModel, "C, with the vtable pointer after the fields"),
    row!("c-class-id", vb_c_class_id, C, OtherModel, "C, with a small class number in place of a pointer"),
    row!("rust-enum", vb_rust_enum, Rust, ClosedSet, "a Rust enum, and a match in every method"),
    row!("cpp-variant", vb_cpp_variant, Cpp, ClosedSet, "std::variant, and std::visit in every method"),
    row!("c-switch", vb_c_switch, C, ClosedSet, "a tagged union in C, and a switch in every method"),
    row!("rust-generic", vb_rust_generic, Rust, PerType, "Rust generics, with a vector for each type"),
    row!("c-direct", vb_c_direct, C, Direct, "the floor: a plain call that isn't inlined, on objects of one type"),
];

/// A second copy of `c-fat`, which the self-check must find to be as fast as the first. Users can't ask for it.
pub static TWIN: Mechanism = row!("twin", vb_twin, C, Fat, "c-fat, compiled a second time");

impl Mechanism {
    pub fn names() -> impl Iterator<Item = &'static str> {
        MECHANISMS.iter().map(|mechanism| mechanism.name)
    }

    /// Returns the names of the mechanisms that have one of these styles.
    pub fn names_with_styles(styles: &[DispatchStyle]) -> Vec<&'static str> {
        let matching = MECHANISMS.iter().filter(|mechanism| styles.contains(&mechanism.style));
        matching.map(|mechanism| mechanism.name).collect()
    }

    /// Looks up a name that the user gave.
    pub fn find(name: &str) -> Option<&'static Self> {
        MECHANISMS.iter().find(|mechanism| mechanism.name == name)
    }

    /// Looks up a name that the program itself wrote or has already checked, and panics if it is unknown.
    pub fn named(name: &str) -> &'static Self {
        if name == TWIN.name {
            return &TWIN;
        }
        Self::find(name).unwrap_or_else(|| panic!("no mechanism is called {name}"))
    }

    /// Returns the description that goes into the record.
    pub fn info(&self) -> MechanismInfo {
        MechanismInfo {
            name: self.name.into(),
            summary: Some(self.summary.into()),
            language: self.language,
            style: self.style,
        }
    }

    /// Returns the mechanism's sets of Logger types, each with the kernels that call them.
    pub fn families(&self) -> &'static [Family] {
        // SAFETY: the mechanism exports a pointer to a constant array, and that array's length.
        unsafe { std::slice::from_raw_parts(self.native.families, self.native.family_count) }
    }

    /// Has the native code tell `survey` how the compiler laid out the mechanism's objects and vtables.
    pub fn survey_layout(&self, survey: &mut abi::Survey) {
        if let Some(describe) = self.native.describe {
            describe(survey);
        }
    }

    /// Runs the demo, which logs a few lines through two types, and returns what it printed. A mechanism that can't
    /// hold two types has no demo.
    pub fn run_demo(&self) -> Option<String> {
        let demo = self.native.demo?;
        // This empties the buffer that Loggers print to, with no extra work and no muting.
        vtable_timer::native::configure(0, false);
        demo();
        Some(native::printed_text())
    }
}

impl From<abi::Dispatch> for ExpectedDispatch {
    fn from(dispatch: abi::Dispatch) -> Self {
        match dispatch {
            abi::Dispatch::Indirect => Self::Indirect,
            abi::Dispatch::Direct => Self::Direct,
            abi::Dispatch::Inlined => Self::Inlined,
        }
    }
}
