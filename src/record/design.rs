//! What a mechanism says of itself, by which the plots choose it and colour it.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::Dispatch;

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Design {
    pub name: String,
    pub language: Language,
    pub style: Style,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Display, Serialize, Deserialize)]
pub enum Language {
    C,
    #[serde(rename = "C++")]
    #[strum(to_string = "C++")]
    Cpp,
    Rust,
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
