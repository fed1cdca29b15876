//! Removes strings from the names of functions and types, since a string may hold a secret.
//!
//! A string that is a template argument or a const generic is part of the symbol. A C++ symbol spells it as a list of
//! character codes, which is as easy to read back as the string itself.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// What is shown in place of a string.
pub const HIDDEN_STRING: &str = "\"…\"";

/// Matches one character as the C++ demangler prints it, such as `(char)83`.
const CPP_CHARACTER: &str = r"\((?:(?:signed |unsigned )?char|wchar_t|char(?:8|16|32)_t)\)-?\d+";

/// Matches one character as a C++ compiler writes it in debug information, such as `'S'` or `L'\n'`.
const QUOTED_CHARACTER: &str = r"(?:L|u8?|U)?'(?:\\.[^']*|[^'\\])'";

/// Matches each form that a string has in a demangled name. The group `kept` is for what only resembles one.
static DEMANGLED_STRING: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // Debug information has a pack of quoted characters. That of clang has an array as its character codes.
        &format!("{QUOTED_CHARACTER}(?:, {QUOTED_CHARACTER})+"),
        r"\{\{-?\d+(?:, -?\d+)+\}\}",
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

/// Matches a symbol in Microsoft's ABI that couldn't be demangled, with the group `start` up to its first template
/// argument that is an object of a class. That is the form that a string has there.
static MICROSOFT_MANGLED_STRING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?<start>\?.*?)\$2.*").expect("the pattern is valid"));

/// Hides the strings in the name of a function or a type. The name may be demangled, or from debug information, or a
/// symbol that couldn't be demangled.
pub fn redact_strings_in_name(name: &str) -> String {
    let name = MANGLED_STRING.replace(name, "${start}…");
    let name = MICROSOFT_MANGLED_STRING.replace(&name, "${start}…");
    let name = ABI_TAG.replace_all(&name, "");
    let name = DEMANGLED_STRING.replace_all(&name, |found: &Captures| match found.name("kept") {
        Some(kept) => kept.as_str().to_owned(),
        None => HIDDEN_STRING.to_owned(),
    });
    name.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_hidden_as_debug_information_spells_it() {
        assert_eq!(redact_strings_in_name(r#"Base<Fixed<4>{"KEY"}>"#), r#"Base<Fixed<4>{"…"}>"#);
        assert_eq!(redact_strings_in_name("Base<{{75, 69, 89, 0}}>"), r#"Base<"…">"#);
        assert_eq!(redact_strings_in_name(r#"Base<'"', 'K', '\'', '\x01', L'Y'>"#), r#"Base<"…">"#);
    }

    #[test]
    fn a_string_is_cut_off_a_symbol_in_microsofts_abi() {
        let symbol = "??_7?$Named@$2U?$Fixed@$02@@3D0FD@@0EF@@0A@@@@@@6B@";
        assert_eq!(redact_strings_in_name(symbol), "??_7?$Named@…");
    }

    #[test]
    fn other_arguments_stay() {
        for name in ["Op<'+'>", "Grid<2, 3>", "Buffer<[u8; 4]>", "Pair<&'a str, &'b str>"] {
            assert_eq!(redact_strings_in_name(name), name);
        }
    }
}
