//! Finds the strings and comments of a Rust file. They may hold secrets, so a profile hides them in the source that it
//! shows.
//!
//! This follows the Reference's [tokens](https://doc.rust-lang.org/reference/tokens.html) and
//! [comments](https://doc.rust-lang.org/reference/comments.html). Byte strings and C strings need no case of their own,
//! since their prefix reads as an identifier before an ordinary string. Unlike C, Rust allows no stray quote anywhere,
//! so a file that has one isn't what was compiled.

use super::span::{Doubtful, RedactedSpan, SpanKind, is_word_character};

const RAW_STRING_PREFIXES: [&str; 3] = ["r", "br", "cr"];

/// Returns the file's strings and comments, in order. Fails with [`Doubtful`] if the compiler may have read the file
/// differently, and then none of the file is shown.
pub fn spans_to_hide(text: &str) -> Result<Vec<RedactedSpan>, Doubtful> {
    let mut lexer = RustLexer { text, offset: 0, spans: Vec::new() };
    lexer.preamble()?;
    while !lexer.rest().is_empty() {
        lexer.token()?;
    }
    Ok(lexer.spans)
}

struct RustLexer<'a> {
    text: &'a str,
    offset: usize,
    spans: Vec<RedactedSpan>,
}

impl<'a> RustLexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    /// Takes one character, where the file must not end.
    fn next_character(&mut self) -> Result<char, Doubtful> {
        let character = self.rest().chars().next().ok_or(Doubtful)?;
        self.offset += character.len_utf8();
        Ok(character)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let is_next = self.rest().starts_with(wanted);
        if is_next {
            self.offset += wanted.len();
        }
        is_next
    }

    fn eat_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|character| !is_wanted(character)).unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    fn hide_from(&mut self, start: usize, kind: SpanKind) {
        self.spans.push(RedactedSpan { bytes: start..self.offset, kind });
    }

    /// Reads what may come before the first token.
    fn preamble(&mut self) -> Result<(), Doubtful> {
        if let Some(after_mark) = self.text.strip_prefix("#!") {
            let after_mark = after_mark.trim_start();
            // After a comment, this could still be either a shebang or an inner attribute.
            if after_mark.starts_with("//") || after_mark.starts_with("/*") {
                return Err(Doubtful);
            }
            if !after_mark.starts_with('[') {
                self.line_comment(0);
            }
        }
        // The frontmatter of a Cargo script is in another language.
        let has_frontmatter = self.rest().trim_start().starts_with("---");
        if has_frontmatter { Err(Doubtful) } else { Ok(()) }
    }

    /// Reads one token, one comment or one character of white space.
    fn token(&mut self) -> Result<(), Doubtful> {
        let start = self.offset;
        let word = self.eat_while(is_word_character);
        if RAW_STRING_PREFIXES.contains(&word) {
            return self.after_raw_prefix();
        }
        if !word.is_empty() {
            return Ok(());
        }
        match self.next_character()? {
            '/' if self.eat("/") => self.line_comment(start),
            '/' if self.eat("*") => self.block_comment(start)?,
            '"' => self.string(start)?,
            '\'' => self.character_or_lifetime()?,
            _ => {}
        }
        Ok(())
    }

    fn line_comment(&mut self, start: usize) {
        self.eat_while(|character| character != '\n');
        self.hide_from(start, SpanKind::Comment);
    }

    fn block_comment(&mut self, start: usize) -> Result<(), Doubtful> {
        let mut depth = 1;
        while depth > 0 {
            if self.eat("/*") {
                depth += 1;
            } else if self.eat("*/") {
                depth -= 1;
            } else {
                self.next_character()?;
            }
        }
        self.hide_from(start, SpanKind::Comment);
        Ok(())
    }

    fn string(&mut self, start: usize) -> Result<(), Doubtful> {
        while !self.eat("\"") {
            self.eat("\\");
            self.next_character()?;
        }
        self.hide_from(start, SpanKind::String);
        self.skip_suffix();
        Ok(())
    }

    /// Reads what follows `r`, `br` or `cr`: a raw string, the rest of a raw identifier, or nothing.
    fn after_raw_prefix(&mut self) -> Result<(), Doubtful> {
        let start = self.offset;
        let hashes = self.eat_while(|character| character == '#');
        if !self.eat("\"") {
            self.eat_while(is_word_character);
            return Ok(());
        }
        let closing = format!("\"{hashes}");
        self.offset += self.rest().find(&closing).ok_or(Doubtful)? + closing.len();
        self.hide_from(start, SpanKind::String);
        self.skip_suffix();
        Ok(())
    }

    /// Reads what follows an apostrophe. Neither a character nor a lifetime is hidden.
    fn character_or_lifetime(&mut self) -> Result<(), Doubtful> {
        let first = self.next_character()?;
        if first == '\\' {
            // The longest escapes are like `\u{10_ffff}`.
            self.next_character()?;
            self.eat_while(|character| character.is_ascii_hexdigit() || "{_}".contains(character));
        }
        if self.eat("'") {
            self.skip_suffix();
            return Ok(());
        }
        self.eat_while(is_word_character);
        let is_lifetime = is_word_character(first) && !self.rest().starts_with('\'');
        if is_lifetime { Ok(()) } else { Err(Doubtful) }
    }

    /// Steps over a literal's suffix. A macro may take any suffix, and an `r` there opens no raw string.
    fn skip_suffix(&mut self) {
        self.eat_while(is_word_character);
    }
}
