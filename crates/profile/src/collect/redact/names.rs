//! The names of functions and types as a profile records them: without their strings, and of a limited length.

use vtable_core::{demangle, redact_strings_in_name, shorten_symbol};

use crate::data::MAX_NAME_LENGTH;

/// Returns the name under which a profile records the function with this symbol.
pub fn function_name(symbol: &str) -> String {
    redacted_name(&demangle(symbol))
}

/// Returns the name under which a profile records the function or the type with this demangled name.
pub fn redacted_name(name: &str) -> String {
    shorten_symbol(&redact_strings_in_name(name), MAX_NAME_LENGTH)
}
