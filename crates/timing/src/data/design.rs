//! The Logger's mechanisms: their names, and what each says of itself, by which the plots choose it and colour it.

use serde::{Deserialize, Serialize};

use super::counts::Dispatch;
use vtable_core::Language;

/// The four mechanisms of the comparison table, as every record names them.
pub const C_EMBEDDED: &str = "c-embedded";
pub const C_FAT: &str = "c-fat";
pub const CPP_VIRTUAL: &str = "cpp-virtual";
pub const RUST_DYN: &str = "rust-dyn";
pub const CORE: [&str; 4] = [C_EMBEDDED, C_FAT, CPP_VIRTUAL, RUST_DYN];
/// Embedded beside fat, where nothing but the layout differs.
pub const C_PAIR: [&str; 2] = [C_EMBEDDED, C_FAT];
pub const C_DIRECT: &str = "c-direct";
/// Embedded beside fat, in C, C++ and Rust.
pub const GRID: [[&str; 2]; 3] = [C_PAIR, [CPP_VIRTUAL, "cpp-fat"], ["rust-thin", RUST_DYN]];

/// The rivals of the self-check: a kernel, the same compiled again, the same with more work, and a
/// chain of known length.
pub const KNOWN_ANSWERS: [&str; 4] = ["original", "twin", "planted", "chain"];
pub const UNCACHED_TWINS: [&str; 2] = [C_FAT, "twin"];
pub const PLANTED_PERCENT: usize = 5;
pub const CHAIN_CYCLES: f64 = 25.0;

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Mechanics {
    pub name: String,
    pub summary: Option<String>,
    pub language: Language,
    pub style: Style,
}

/// How a call finds its method.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    /// A vtable pointer starts the object.
    Embedded,
    /// A vtable pointer is half of the handle.
    Fat,
    /// The object leads to its methods in some other way.
    OtherModel,
    /// A tag chooses among types that are all known.
    ClosedSet,
    /// Each type has a loop of its own.
    PerType,
    Direct,
}

impl Style {
    pub const LAYOUTS: &[Self] = &[Self::Embedded, Self::Fat];
    /// What people use in place of dynamic dispatch.
    pub const ALTERNATIVES: &[Self] = &[Self::ClosedSet, Self::PerType];

    pub fn dispatch(self) -> Dispatch {
        match self {
            Self::Embedded | Self::Fat | Self::OtherModel => Dispatch::Indirect,
            Self::ClosedSet | Self::PerType => Dispatch::Inlined,
            Self::Direct => Dispatch::Direct,
        }
    }
}
