//! Markdown in which text from a record stays text.

use itertools::Itertools;

use crate::{Cell, Table};

/// Disarms whatever Markdown, HTML or GitHub would act on within a line.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if "\\`*_[]<>|&~#$!@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

/// As [`escape`], for text that starts a line, where a list or a rule could begin.
pub fn block(text: &str) -> String {
    let text = escape(text.trim());
    let (digits, rest) = text.split_at(text.find(|character: char| !character.is_ascii_digit()).unwrap_or(0));
    let marks: &[_] = if digits.is_empty() { &["-", "+", "="] } else { &[". ", ") "] };
    if marks.iter().any(|mark| rest.starts_with(mark)) { format!("{digits}\\{rest}") } else { text }
}

/// The id that GitHub gives a heading.
pub fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|character| character.is_alphanumeric() || " -_".contains(*character));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

pub fn link(text: &str, address: &str) -> String {
    format!("[{}](#{address})", escape(text))
}

/// The shortest run of backticks that `text` can't close.
fn fence(text: &str, least: usize) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest_run + 1))
}

pub fn code(text: &str) -> String {
    format!("{0} {text} {0}", fence(text, 1))
}

pub fn code_block(text: &str) -> String {
    format!("{0}text\n{text}\n{0}", fence(text, 3))
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {item}")).join("\n")
}

pub fn table(table: &Table) -> String {
    let cell = |cell: &Cell| cell.link.as_ref().map_or_else(|| escape(&cell.text), |to| link(&cell.text, to));
    let header = table.header.iter().map(|title| escape(title)).join(" | ");
    let rule = table.header.iter().map(|_| "---").join(" | ");
    let rows = table.rows.iter().map(|row| row.iter().map(cell).join(" | "));
    [header, rule].into_iter().chain(rows).map(|line| format!("| {line} |")).join("\n")
}
