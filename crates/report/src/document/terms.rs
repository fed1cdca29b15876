//! The terms that a report defines for its reader, and the test for whether some text uses one.

use std::sync::LazyLock;

use vtable_stats::capitalise;

use super::markdown::escape_markdown;

/// A Markdown table starts with its header and a rule.
const TABLE_HEADER_LINES: usize = 2;

/// The terms of docs/glossary.md, which has a row of its table for each.
pub static GLOSSARY: LazyLock<Vec<Term>> = LazyLock::new(|| {
    // The file is a symlink to docs/glossary.md, which `cargo package` replaces with a copy.
    let table_lines = include_str!("../../glossary.md").lines().filter(|line| line.starts_with('|'));
    table_lines.skip(TABLE_HEADER_LINES).filter_map(Term::from_glossary_row).collect()
});

#[derive(Clone)]
pub struct Term {
    /// The term's synonyms. Any of them counts as a use.
    pub names: Vec<String>,
    /// The definition, in Markdown.
    pub meaning: String,
}

impl Term {
    /// Parses a row such as `| thin pointer, embedded | C++'s layout. |`.
    fn from_glossary_row(row: &str) -> Option<Self> {
        let (names, meaning) = row.trim_matches(['|', ' ']).split_once(" | ")?;
        Some(Self { names: names.split(", ").map(String::from).collect(), meaning: meaning.into() })
    }

    /// Returns whether `text` has one of the term's names, either as it stands or with a capital.
    pub fn is_used_in(&self, text: &str) -> bool {
        let mut names = self.names.iter().filter(|name| !name.is_empty());
        names.any(|name| contains_word(text, name) || contains_word(text, &capitalise(name)))
    }

    /// Returns the term's names in bold, followed by its meaning, as Markdown.
    pub fn definition(&self) -> String {
        format!("**{}:** {}", escape_markdown(&self.names.join(", ")), self.meaning)
    }
}

/// Returns whether `text` has `word`, or its plural, as a whole word. Part of a name with hyphens doesn't count, so
/// "cached-load" has no "load".
fn contains_word(text: &str, word: &str) -> bool {
    let continues_word = |character: char| character.is_alphanumeric() || character == '-';
    text.match_indices(word).any(|(start, _)| {
        let before = &text[..start];
        let after = &text[start + word.len()..];
        let after_plural = after.strip_prefix('s').unwrap_or(after);
        !before.ends_with(continues_word) && !after_plural.starts_with(continues_word)
    })
}
