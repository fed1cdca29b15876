//! Finds the strings and comments of a C or C++ file.
//!
//! This follows translation phases 2 and 3 (<https://eel.is/c++draft/lex.phases>). A backslash at the end of a line
//! splices it to the next, even in the middle of `/*`, so [`Cursor`] steps over splices and the lexer never sees them.
//! Only a raw string, in which splices are undone, is read from the text directly.
//!
//! Conditionals aren't evaluated. They needn't be, since a compiler finds the strings and comments under `#if 0` just
//! as it does elsewhere.
//!
//! In a few places the tokens depend on the compiler, or on whether the line is skipped: after a quote that is never
//! closed, in the message of an `#error`, and in a header name that looks as if it held a comment or a quote. There
//! the rest of the line is hidden. All readings agree again on the next line, unless the hidden part could have opened
//! a block comment or a raw string, and then the file is doubtful.

use super::span::{Doubtful, RedactedSpan, SpanKind, is_word_character};
use vtable_core::Language;

/// These prefixes and the limit on a delimiter are from <https://eel.is/c++draft/lex.string>.
const RAW_STRING_PREFIXES: [&str; 5] = ["R", "LR", "uR", "UR", "u8R"];
const LONGEST_RAW_DELIMITER: usize = 16;

/// Where flags enable trigraphs, the first of these is a backslash and the second is no quote.
const TRIGRAPHS_THAT_MATTER: [&str; 2] = ["??/", "??'"];

pub fn spans_to_hide(text: &str, language: Language) -> Result<Vec<RedactedSpan>, Doubtful> {
    // Compilers end a line at a lone carriage return, so their line numbers would differ from ours too.
    let has_lone_carriage_return = text.matches('\r').count() != text.matches("\r\n").count();
    let has_trigraph = TRIGRAPHS_THAT_MATTER.iter().any(|trigraph| text.contains(trigraph));
    if has_lone_carriage_return || has_trigraph {
        return Err(Doubtful);
    }

    let cursor = Cursor { text, offset: 0 };
    let mut lexer = CLexer { cursor, language, expected: Expected::Anything, spans: Vec::new() };
    while lexer.cursor.peek().is_some() {
        lexer.token()?;
    }
    Ok(lexer.spans)
}

/// Iterates over the characters of the text as they are after line splicing.
#[derive(Clone)]
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
}

impl Iterator for Cursor<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        self.skip_splices();
        let character = self.text[self.offset..].chars().next()?;
        self.offset += character.len_utf8();
        Some(character)
    }
}

impl Cursor<'_> {
    /// Steps over each backslash that ends a line. Like gcc and clang, it allows white space after the backslash.
    fn skip_splices(&mut self) {
        while let Some(after_backslash) = self.text[self.offset..].strip_prefix('\\') {
            let after_spaces = after_backslash.trim_start_matches([' ', '\t', '\x0b', '\x0c', '\r']);
            let Some(next_line) = after_spaces.strip_prefix('\n') else { return };
            self.offset = self.text.len() - next_line.len();
        }
    }

    fn peek(&self) -> Option<char> {
        self.clone().next()
    }

    fn next_if(&mut self, is_wanted: impl Fn(char) -> bool) -> Option<char> {
        if is_wanted(self.peek()?) { self.next() } else { None }
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.next_if(|character| character == wanted).is_some()
    }

    fn eat_while(&mut self, is_wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.next_if(&is_wanted)).collect()
    }

    /// Advances to the newline that ends the logical line, and returns what came before it.
    fn eat_line(&mut self) -> String {
        self.eat_while(|character| character != '\n')
    }
}

/// What the tokens so far on this line make of the next one.
#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Anything,
    DirectiveName,
    HeaderName,
}

struct CLexer<'a> {
    cursor: Cursor<'a>,
    language: Language,
    expected: Expected,
    spans: Vec<RedactedSpan>,
}

impl CLexer<'_> {
    /// Reads one token, one comment or one character of white space.
    fn token(&mut self) -> Result<(), Doubtful> {
        self.cursor.skip_splices();
        let start = self.cursor.offset;
        let Some(first) = self.cursor.next() else { return Ok(()) };

        // White space and block comments may come anywhere in a directive, so they leave `expected` as it is.
        if first != '\n' && first.is_whitespace() {
            return Ok(());
        }
        if first == '/' && self.cursor.eat('*') {
            return self.block_comment(start);
        }

        let expected = std::mem::replace(&mut self.expected, Expected::Anything);
        match first {
            '/' if self.cursor.eat('/') => {
                self.cursor.eat_line();
                self.hide_from(start, SpanKind::Comment);
            }
            '#' => self.expected = Expected::DirectiveName,
            '%' if self.cursor.eat(':') => self.expected = Expected::DirectiveName,
            // This is the parenthesis of `__has_include(<name>)`.
            '(' if expected == Expected::HeaderName => self.expected = Expected::HeaderName,
            '<' | '"' if expected == Expected::HeaderName && self.is_odd_header_name(first) => {
                self.hide_rest_of_line(start)?;
            }
            '"' | '\'' => self.quoted_literal(start, first)?,
            '0'..='9' => self.number()?,
            _ if is_identifier_character(first) => self.identifier(first, expected)?,
            _ => {}
        }
        Ok(())
    }

    fn hide_from(&mut self, start: usize, kind: SpanKind) {
        self.spans.push(RedactedSpan { bytes: start..self.cursor.offset, kind });
    }

    /// Hides the logical line from `start` on, where compilers may disagree about its tokens.
    fn hide_rest_of_line(&mut self, start: usize) -> Result<(), Doubtful> {
        self.cursor.offset = start;
        let rest = self.cursor.eat_line();
        let may_open_comment = rest.rsplit_once("/*").is_some_and(|(_, after)| !after.contains("*/"));
        let may_open_raw_string = rest.split("R\"").skip(1).any(|after| raw_delimiter(after).is_some());
        if may_open_comment || may_open_raw_string {
            return Err(Doubtful);
        }
        self.hide_from(start, SpanKind::Comment);
        Ok(())
    }

    fn block_comment(&mut self, start: usize) -> Result<(), Doubtful> {
        loop {
            let character = self.cursor.next().ok_or(Doubtful)?;
            if character == '*' && self.cursor.eat('/') {
                self.hide_from(start, SpanKind::Comment);
                return Ok(());
            }
        }
    }

    /// Checks whether the header name after `opening` would read differently as ordinary tokens.
    fn is_odd_header_name(&self, opening: char) -> bool {
        let closing = if opening == '<' { '>' } else { '"' };
        let name = self.cursor.clone().eat_while(|character| character != closing && character != '\n');
        ["/*", "//", "'", "\"", "\\"].iter().any(|part| name.contains(part))
    }

    /// Reads a string or a character literal, after its opening `quote`.
    fn quoted_literal(&mut self, start: usize, quote: char) -> Result<(), Doubtful> {
        let mut length = 0;
        loop {
            match self.cursor.next() {
                None | Some('\n') => return self.hide_rest_of_line(start),
                Some(character) if character == quote => break,
                Some('\\') => {
                    self.cursor.next_if(|escaped| escaped != '\n');
                }
                Some(_) => {}
            }
            length += 1;
        }
        if quote == '"' {
            self.hide_from(start, SpanKind::String);
        } else if length > 1 {
            self.hide_from(start, SpanKind::MultiCharacter);
        }
        Ok(())
    }

    /// Reads the rest of a number, in which an apostrophe before a digit is a separator.
    fn number(&mut self) -> Result<(), Doubtful> {
        loop {
            self.cursor.eat_while(|character| is_identifier_character(character) || character == '.');
            let end = self.cursor.offset;
            if !self.cursor.eat('\'') {
                return Ok(());
            }
            if self.cursor.next_if(|digit| digit.is_ascii_hexdigit()).is_none() {
                // In prose such as "the 90's", the apostrophe opens a literal only before C++14 and C23.
                return self.hide_rest_of_line(end);
            }
        }
    }

    /// Reads an identifier, with the raw string or the message that it may introduce.
    fn identifier(&mut self, first: char, expected: Expected) -> Result<(), Doubtful> {
        let mut name = self.cursor.eat_while(is_identifier_character);
        name.insert(0, first);
        let end = self.cursor.offset;
        if RAW_STRING_PREFIXES.contains(&name.as_str()) && self.cursor.eat('"') {
            return self.raw_string(end);
        }

        let is_directive = expected == Expected::DirectiveName;
        match name.as_str() {
            "error" | "warning" if is_directive => self.hide_rest_of_line(end)?,
            "include" | "include_next" | "embed" if is_directive => self.expected = Expected::HeaderName,
            "import" | "__has_include" | "__has_include_next" | "__has_embed" => {
                self.expected = Expected::HeaderName;
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads a raw string, after its opening quote.
    fn raw_string(&mut self, start: usize) -> Result<(), Doubtful> {
        // C has raw strings only as a GNU extension. Without that, `R` is a macro before an ordinary string.
        if self.language == Language::C {
            return Err(Doubtful);
        }
        let rest = &self.cursor.text[self.cursor.offset..];
        let delimiter = raw_delimiter(rest).ok_or(Doubtful)?;
        let closing = format!("){delimiter}\"");
        let length = rest.find(&closing).ok_or(Doubtful)? + closing.len();
        self.cursor.offset += length;
        self.hide_from(start, SpanKind::String);
        Ok(())
    }
}

/// Returns a raw string's delimiter, given the text after `R"`, or `None` if no raw string can begin that way.
fn raw_delimiter(after_quote: &str) -> Option<&str> {
    let (delimiter, _) = after_quote.split_once('(')?;
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && byte != b')' && byte != b'\\';
    let is_valid = delimiter.len() <= LONGEST_RAW_DELIMITER && delimiter.bytes().all(is_allowed);
    is_valid.then_some(delimiter)
}

/// gcc and clang allow `$` in an identifier.
fn is_identifier_character(character: char) -> bool {
    is_word_character(character) || character == '$'
}
