//! The names of the Logger's mechanisms, and what a record says about each.
//!
//! The Logger is the small interface whose calls the suite times, and a mechanism is one way to build it: C++ virtual
//! functions, Rust trait objects, a `switch` on a tag, and so on. Plots choose and colour mechanisms by the
//! descriptions in the record, so drawing a stored run doesn't need the native code.

use serde::{Deserialize, Serialize};
use vtable_core::Language;

use super::counts::ExpectedDispatch;

/// Hand-written C with the vtable pointer in the object, which is C++'s layout.
pub const C_EMBEDDED: &str = "c-embedded";
/// Hand-written C with the vtable pointer in a two-word handle, which is Rust's layout.
pub const C_FAT: &str = "c-fat";
pub const CPP_VIRTUAL: &str = "cpp-virtual";
pub const RUST_DYN: &str = "rust-dyn";
/// A plain call that isn't inlined. It is the floor against which the cost of dispatch is measured.
pub const C_DIRECT: &str = "c-direct";

/// The four mechanisms of the comparison table.
pub const MAIN_MECHANISMS: [&str; 4] = [C_EMBEDDED, C_FAT, CPP_VIRTUAL, RUST_DYN];

/// The embedded and the fat mechanism in C, where nothing but the layout differs.
pub const C_PAIR: [&str; 2] = [C_EMBEDDED, C_FAT];

/// The embedded and the fat mechanism of each language: C, C++ and Rust.
pub const LAYOUT_PAIRS: [[&str; 2]; 3] = [C_PAIR, [CPP_VIRTUAL, "cpp-fat"], ["rust-thin", RUST_DYN]];

/// A record's description of one mechanism.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct MechanismInfo {
    pub name: String,
    /// A short phrase for the reader, such as "C++ virtual functions".
    pub summary: Option<String>,
    pub language: Language,
    pub style: DispatchStyle,
}

/// How a call finds its method.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DispatchStyle {
    /// The object starts with a vtable pointer.
    Embedded,
    /// The handle is a fat pointer, half of which points to the vtable.
    Fat,
    /// The object leads to its methods in some other way, such as a class number.
    OtherModel,
    /// A tag chooses among types that are all known at compile time, as in an enum.
    ClosedSet,
    /// Each type has a loop of its own, as with generics.
    PerType,
    /// There is one type, whose method is called directly.
    Direct,
}

impl DispatchStyle {
    /// The two usual places for a vtable pointer.
    pub const LAYOUTS: &[Self] = &[Self::Embedded, Self::Fat];
    /// The styles that people use in place of dynamic dispatch.
    pub const ALTERNATIVES: &[Self] = &[Self::ClosedSet, Self::PerType];

    /// Returns what a trace must show for a kernel of this style.
    pub fn expected_dispatch(self) -> ExpectedDispatch {
        match self {
            Self::Embedded | Self::Fat | Self::OtherModel => ExpectedDispatch::Indirect,
            Self::ClosedSet | Self::PerType => ExpectedDispatch::Inlined,
            Self::Direct => ExpectedDispatch::Direct,
        }
    }
}
