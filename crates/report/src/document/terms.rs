//! The glossary, and the terms that a reader has yet to be told.

use std::sync::LazyLock;

use vtable_stats::opening;

#[derive(Clone)]
pub struct Term {
    /// Any of these counts as a use.
    pub names: Vec<String>,
    /// Markdown.
    pub meaning: String,
}

pub static GLOSSARY: LazyLock<Vec<Term>> = LazyLock::new(|| {
    // The file is a symlink to docs/glossary.md, which `cargo package` replaces with a copy.
    let rows = include_str!("../../glossary.md").lines().filter(|line| line.starts_with('|')).skip(2);
    let term = |row: &str| {
        let (names, meaning) = row.trim_matches(['|', ' ']).split_once(" | ")?;
        Some(Term { names: names.split(", ").map(String::from).collect(), meaning: meaning.into() })
    };
    rows.filter_map(term).collect()
});

impl Term {
    /// As a whole word or its plural, and not as part of a name with hyphens.
    pub fn is_in(&self, text: &str) -> bool {
        let is_joined = |character: char| character.is_alphanumeric() || character == '-';
        let names = self.names.iter().filter(|name| !name.is_empty());
        names.flat_map(|name| [name.clone(), opening(name)]).any(|name| {
            text.match_indices(name.as_str()).any(|(at, _)| {
                let rest = &text[at + name.len()..];
                !text[..at].ends_with(is_joined)
                    && !rest.strip_prefix('s').unwrap_or(rest).starts_with(is_joined)
            })
        })
    }
}
