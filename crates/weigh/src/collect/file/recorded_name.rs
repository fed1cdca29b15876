//! The names of types and methods as a weighing records them.

use vtable_core::{redact_strings_in_name, shorten_symbol};

use crate::data::MAX_NAME_CHARS;

/// Returns a name without its strings, which may hold a secret, and of a limited length.
///
/// Different types can have the same recorded name, so it doesn't serve to identify one.
pub fn recorded_name(name: &str) -> String {
    shorten_symbol(&redact_strings_in_name(name), MAX_NAME_CHARS)
}
