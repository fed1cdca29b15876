//! Writes GitHub's flavour of Markdown, in such a way that text from a record stays text.
//!
//! A name such as `vector<T*>` would otherwise be read as markup, and a crafted record could put links or HTML on a
//! page.

use std::iter;

use itertools::Itertools;
use vtable_core::RecordContext;

use crate::text::{Table, TableCell};

/// The characters that have a meaning within a line, to Markdown, to HTML or to GitHub.
const SPECIAL_CHARACTERS: &str = "\\`*_[]<>|&~#$!@";

/// Escapes text that is to appear within a line of Markdown. A control character, such as a newline, becomes a space.
pub fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if SPECIAL_CHARACTERS.contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    // GitHub turns a bare URL into a link.
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

/// Escapes text that starts a line. There, it could also begin a list, a rule or the underline of a heading.
pub fn escape_at_line_start(text: &str) -> String {
    let text = escape_markdown(text.trim());
    let digit_count = text.find(|character: char| !character.is_ascii_digit()).unwrap_or(0);
    let (digits, rest) = text.split_at(digit_count);

    let starts_a_block = if digits.is_empty() {
        rest.starts_with(['-', '+', '='])
    } else {
        rest.starts_with(". ") || rest.starts_with(") ")
    };
    if starts_a_block { format!("{digits}\\{rest}") } else { text }
}

/// Returns the id that GitHub gives a heading. The HTML page uses the same one.
pub fn heading_anchor(heading: &str) -> String {
    let is_kept = |character: &char| character.is_alphanumeric() || " -_".contains(*character);
    let without_punctuation: String = heading.chars().filter(is_kept).collect();
    without_punctuation.to_lowercase().replace(' ', "-")
}

/// Returns a link to an address within the report.
pub fn markdown_link(text: &str, address: &str) -> String {
    format!("[{}](#{address})", escape_markdown(text))
}

/// Returns `text` as code within a line. Markdown drops the spaces, which keep a backtick in the text off the fence.
pub fn markdown_code(text: &str) -> String {
    let fence = backtick_fence(text, 1);
    format!("{fence} {text} {fence}")
}

pub fn fenced_block(text: &str) -> String {
    let fence = backtick_fence(text, 3);
    format!("{fence}text\n{text}\n{fence}")
}

/// Returns a run of backticks that is longer than any in `text`. Nothing can be escaped inside code, so that is the
/// only way to stop the text from closing it.
fn backtick_fence(text: &str, min_length: usize) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(min_length.max(longest_run + 1))
}

/// Returns the line of a Markdown summary that says where and how a record was taken.
pub fn origin_as_markdown(context: RecordContext) -> String {
    let machine = escape_markdown(&format!("Measured on {}", context.machine.cpu));
    match context.command {
        Some(command) => format!("{machine}, by {}", markdown_code(command)),
        None => machine,
    }
}

/// Returns a bulleted list of items that are Markdown already.
pub fn markdown_list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {item}")).join("\n")
}

pub fn table(table: &Table) -> String {
    let mut lines = vec![
        table_line(table.header.iter().map(|title| escape_markdown(title))),
        table_line(iter::repeat_n("---".into(), table.header.len())),
    ];
    for row in &table.rows {
        lines.push(table_line(row.iter().map(table_cell)));
    }
    lines.join("\n")
}

fn table_line(mut cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", cells.join(" | "))
}

fn table_cell(cell: &TableCell) -> String {
    match &cell.link {
        Some(address) => markdown_link(&cell.text, address),
        None => escape_markdown(&cell.text),
    }
}
