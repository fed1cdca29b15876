//! What the lexers of both languages report.

use std::ops::Range;

use vtable_core::HIDDEN_STRING;

/// A part of a source file that must not be shown. A lexer lists its spans in order, and they never overlap.
pub struct RedactedSpan {
    pub bytes: Range<usize>,
    pub kind: SpanKind,
}

#[derive(Clone, Copy)]
pub enum SpanKind {
    /// A comment, or other prose such as the message of an `#error`.
    Comment,
    String,
    /// A C literal such as `'RIFF'`. A literal of one character is shown as it is.
    MultiCharacter,
}

impl SpanKind {
    pub fn placeholder(self) -> &'static str {
        match self {
            Self::Comment => " ",
            Self::String => HIDDEN_STRING,
            Self::MultiCharacter => "'…'",
        }
    }
}

/// The error of a lexer that can't be sure of reading a file as its compiler did.
pub struct Doubtful;

/// Checks whether a character can be part of an identifier or a number.
pub fn is_word_character(character: char) -> bool {
    // Rust counts the two direction marks as white space, although Unicode's `White_Space` doesn't.
    let is_space = character.is_whitespace() || matches!(character, '\u{200e}' | '\u{200f}');
    character.is_ascii_alphanumeric() || character == '_' || !character.is_ascii() && !is_space
}
