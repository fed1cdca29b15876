//! Removes strings from the names of functions.
//!
//! A string that is a template argument or a const generic is part of the symbol. A C++ symbol spells it as a list of
//! character codes, which is as easy to read back as the string itself.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::span::SpanKind;
use crate::data::MAX_NAME_LENGTH;
use vtable_core::{demangle, shorten_symbol};

/// Matches one character as the C++ demangler prints it, such as `(char)83`.
const CPP_CHARACTER: &str = r"\((?:(?:signed |unsigned )?char|wchar_t|char(?:8|16|32)_t)\)-?\d+";

/// Matches each form that a string has in a demangled name. The group `kept` is for what only resembles one.
static DEMANGLED_STRING: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // A Rust character may be a quote, and C++ names a literal operator `operator"" _km`.
        r#"(?<kept>'\\?"'|operator ?"")"#,
        // C++ has an array of characters, or a pack of them. A lone character isn't a string.
        &format!(r"\{{{CPP_CHARACTER}\}}"),
        &format!("{CPP_CHARACTER}(?:, {CPP_CHARACTER})+"),
        // Rust has a string, or the array of a byte string.
        r#""(?:\\.|[^"\\])*""#,
        r"\[\d+(?:, \d+)+\]",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// Matches the string of an `abi_tag` attribute, as the C++ demangler prints it.
static ABI_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[abi:[^\]]*\]").expect("the pattern is valid"));

/// Matches a symbol that couldn't be demangled, with the group `start` up to its first character or string constant.
///
/// See the [Itanium ABI](https://itanium-cxx-abi.github.io/cxx-abi/abi.html#mangling.literal) and
/// [Rust's v0 format](https://doc.rust-lang.org/rustc/symbol-mangling/v0.html#const).
static MANGLED_STRING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?<start>_[ZR].*?)(?:L(?:[cahw]|D[usi])n?\d+E|[eh](?:[0-9a-f]{2})+_).*")
        .expect("the pattern is valid")
});

/// Returns the name under which a profile records the function with this symbol.
pub fn function_name(symbol: &str) -> String {
    redacted_name(&demangle(symbol))
}

/// Returns the name under which a profile records the function or the type with this demangled name.
pub fn redacted_name(name: &str) -> String {
    let name = MANGLED_STRING.replace(name, "${start}…");
    let name = ABI_TAG.replace_all(&name, "");
    let name = DEMANGLED_STRING.replace_all(&name, |found: &Captures| match found.name("kept") {
        Some(kept) => kept.as_str().to_owned(),
        None => SpanKind::String.placeholder().to_owned(),
    });
    shorten_symbol(&name, MAX_NAME_LENGTH)
}
