//! The table of mechanisms, and the way into their native code.

use vtable_timer::logger::abi::{self, Family};

use super::native;
use crate::data::{Dispatch, Mechanics, Style};
use vtable_core::Language;

pub struct Mechanism {
    pub name: &'static str,
    pub summary: &'static str,
    pub language: Language,
    pub style: Style,
    pub(super) native: &'static abi::Mechanism,
}

/// A row of the table. `$symbol` is what the mechanism's source file exports.
macro_rules! row {
    ($name:literal, $symbol:ident, $language:ident, $style:ident, $summary:literal) => {{
        // SAFETY: the harness defines the symbol as a constant of this type.
        unsafe extern "C" {
            safe static $symbol: abi::Mechanism;
        }
        Mechanism {
            name: $name,
            summary: $summary,
            language: Language::$language,
            style: Style::$style,
            native: &$symbol,
        }
    }};
}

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

/// For the self-check alone.
pub static TWIN: Mechanism = row!("twin", vb_twin, C, Fat, "c-fat, compiled a second time");

impl Mechanism {
    pub fn names() -> impl Iterator<Item = &'static str> {
        MECHANISMS.iter().map(|mechanism| mechanism.name)
    }

    pub fn of_styles(styles: &[Style]) -> Vec<&'static str> {
        MECHANISMS.iter().filter(|each| styles.contains(&each.style)).map(|each| each.name).collect()
    }

    pub fn find(name: &str) -> Option<&'static Self> {
        MECHANISMS.iter().find(|mechanism| mechanism.name == name)
    }

    /// For names that the program itself wrote, or has already checked.
    pub fn named(name: &str) -> &'static Self {
        let found = Self::find(name).or((name == TWIN.name).then_some(&TWIN));
        found.unwrap_or_else(|| panic!("no mechanism is called {name}"))
    }

    pub fn design(&self) -> Mechanics {
        Mechanics {
            name: self.name.into(),
            summary: Some(self.summary.into()),
            language: self.language,
            style: self.style,
        }
    }

    pub fn families(&self) -> &'static [Family] {
        // SAFETY: the harness exports a constant array with its length.
        unsafe { std::slice::from_raw_parts(self.native.families, self.native.family_count) }
    }

    pub fn describe(&self, survey: &mut abi::Survey) {
        self.native.describe.inspect(|describe| describe(survey));
    }

    /// What the demo prints, if the mechanism can hold its two types.
    pub fn demo(&self) -> Option<String> {
        let demo = self.native.demo?;
        vtable_timer::native::configure(0, false);
        demo();
        Some(native::printed())
    }
}

impl From<abi::Dispatch> for Dispatch {
    fn from(dispatch: abi::Dispatch) -> Self {
        match dispatch {
            abi::Dispatch::Indirect => Self::Indirect,
            abi::Dispatch::Direct => Self::Direct,
            abi::Dispatch::Inlined => Self::Inlined,
        }
    }
}
