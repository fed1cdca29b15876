//! Removes strings and comments from the source and the names that a profile shows.
//!
//! A profile's files are made to be shared, and a string or a comment may hold a secret. A line can't be redacted by
//! itself, since it may begin inside a string or a comment that an earlier line opened. So a lexer for the file's
//! language reads the file from its start and lists the [`RedactedSpan`]s to hide, and the text is split into lines
//! afterwards.
//!
//! Redaction fails closed. A lexer that disagreed with the compiler about one quote could show every later string as
//! code. A file therefore gives no text at all if its language has no lexer here, if it ends inside a string or a
//! comment, or if its meaning depends on the compiler or its flags.

mod c;
mod names;
mod rust;
mod span;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use names::{function_name, redacted_name};
use span::RedactedSpan;
use vtable_core::Language;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Returns the lines of the file at `path` without their strings and comments, or `None` if that can't be done safely.
pub fn source_lines(path: &str, contents: &[u8]) -> Option<Vec<String>> {
    let language = language_of(path)?;
    if has_doubtful_encoding(contents) {
        return None;
    }
    let text = String::from_utf8_lossy(contents);
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text);
    let spans = match language {
        Language::C | Language::Cpp => c::spans_to_hide(text, language),
        Language::Rust => rust::spans_to_hide(text),
    };
    let redacted = replace_spans(text, &spans.ok()?);
    Some(redacted.lines().map(|line| line.trim().to_owned()).collect())
}

/// Tells the language from the file's name. Endings that several languages share, such as `.inc`, are left out.
fn language_of(path: &str) -> Option<Language> {
    let Some(extension) = Path::new(path).extension() else {
        let is_standard_header = path.contains("/include/c++/");
        return is_standard_header.then_some(Language::Cpp);
    };
    match extension.to_str()? {
        "c" => Some(Language::C),
        "cc" | "cpp" | "cxx" | "c++" | "C" | "cppm" | "ixx" => Some(Language::Cpp),
        "h" | "hh" | "hpp" | "hxx" | "h++" | "H" | "inl" | "ipp" | "tcc" | "tpp" => Some(Language::Cpp),
        "rs" => Some(Language::Rust),
        _ => None,
    }
}

/// Checks for an encoding in which an ASCII byte may be part of another character.
///
/// UTF-16 has zero bytes. In Shift JIS, Big5 and GBK, the second byte of a character can be that of a backslash. Other
/// text that isn't UTF-8, such as a comment in Latin-1, does no harm.
fn has_doubtful_encoding(contents: &[u8]) -> bool {
    if contents.contains(&0) {
        return true;
    }
    let is_utf8 = str::from_utf8(contents).is_ok();
    !is_utf8 && contents.windows(2).any(|pair| !pair[0].is_ascii() && pair[1] == b'\\')
}

/// Puts a placeholder on each line that a span covers, so that every line keeps its number.
fn replace_spans(text: &str, spans: &[RedactedSpan]) -> String {
    let mut redacted = String::new();
    let mut copied_to = 0;
    for span in spans {
        redacted += &text[copied_to..span.bytes.start];
        redacted += span.kind.placeholder();
        for _ in text[span.bytes.clone()].matches('\n') {
            redacted.push('\n');
            redacted += span.kind.placeholder();
        }
        copied_to = span.bytes.end;
    }
    redacted + &text[copied_to..]
}
