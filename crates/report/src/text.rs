//! Tables, paragraphs and listings of code, as plain text for the terminal.
//!
//! A [`Table`] and a [`CodeLine`] hold only content, so a [`Document`](crate::Document) can show the same ones.

use std::fmt;

use comfy_table::{ContentArrangement, LineStyle, TableStyle};
use itertools::Itertools;

/// Paragraphs are wrapped at this many columns.
const PARAGRAPH_WIDTH: usize = 100;
/// A table's cells are wrapped if it would be wider than this. Only long texts, such as a compiler's flags, need that.
const MAX_TABLE_WIDTH: u16 = 160;
/// Each instruction of a listing is padded to this width, so that the notes line up.
const INSTRUCTION_WIDTH: usize = 44;

/// A table of plain text, in which nothing has been escaped.
pub struct Table {
    /// The title of each column.
    pub header: Vec<String>,
    pub rows: Vec<Vec<TableCell>>,
}

pub struct TableCell {
    pub text: String,
    /// The address of the part of the report that the cell links to. The terminal doesn't show links.
    pub link: Option<String>,
}

impl<T: ToString> From<T> for TableCell {
    fn from(text: T) -> Self {
        Self { text: text.to_string(), link: None }
    }
}

impl Table {
    pub fn new<T: ToString>(header: impl IntoIterator<Item = T>) -> Self {
        Self { header: header.into_iter().map(|title| title.to_string()).collect(), rows: Vec::new() }
    }

    pub fn add_row<T: Into<TableCell>>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }
}

/// Lays a table out for the terminal, with a rule under its header and no other borders.
pub fn render_table(table: &Table) -> String {
    let mut layout = comfy_table::Table::new();
    layout.load_style(TableStyle::new().header_separator(LineStyle::none().fill('-')));
    layout.set_content_arrangement(ContentArrangement::Dynamic).set_width(MAX_TABLE_WIDTH);

    layout.set_header(&table.header);
    for row in &table.rows {
        layout.add_row(row.iter().map(|cell| &cell.text));
    }
    layout.trim_fmt()
}

/// Wraps a paragraph for the terminal. Its first line starts with `prefix`, and the others are indented to match.
///
/// Lines break only between words, so that a name such as `cpp-virtual` stays whole.
pub fn wrap(prefix: &str, text: &str) -> String {
    let indent = " ".repeat(prefix.len());
    let options = textwrap::Options::new(PARAGRAPH_WIDTH)
        .initial_indent(prefix)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(text, options)
}

/// Wraps several paragraphs. Each starts on a new line, with no blank line between them.
pub fn wrap_paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().map(|text| wrap("", &text)).join("\n")
}

/// Replaces each control character except the newline, so that a name can't send escape sequences to the terminal.
pub fn replace_control_codes(text: &str) -> String {
    const REPLACEMENT_CHARACTER: &str = "\u{fffd}";
    text.replace(|character: char| character.is_control() && character != '\n', REPLACEMENT_CHARACTER)
}

/// A line of a disassembly listing.
pub struct CodeLine {
    /// An instruction, or the name of the function that the next instructions are in.
    pub code: String,
    /// A comment on the line, which may be empty.
    pub note: String,
    /// Whether the line is highlighted.
    pub is_marked: bool,
}

impl fmt::Display for CodeLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mark = if self.is_marked { '>' } else { ' ' };
        let comment_sign = if self.note.is_empty() { "" } else { "; " };
        let line = format!("{mark} {:<INSTRUCTION_WIDTH$} {comment_sign}{}", self.code, self.note);
        f.write_str(line.trim_end())
    }
}
