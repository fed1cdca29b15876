//! The languages of the code under test.

use serde::{Deserialize, Serialize};
use strum::Display;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Display, Serialize, Deserialize)]
pub enum Language {
    C,
    #[serde(rename = "C++")]
    #[strum(to_string = "C++")]
    Cpp,
    Rust,
}
