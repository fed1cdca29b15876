//! Tables, and their plain text and that of paragraphs.

use std::fmt;

use comfy_table::{ContentArrangement, LineStyle, TableStyle};
use itertools::Itertools;

const WIDTH: usize = 100;
/// Only long texts, such as a compiler's flags, make a table this wide.
const TABLE_WIDTH: u16 = 160;

pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

pub struct Cell {
    pub text: String,
    /// The address that the cell leads to.
    pub link: Option<String>,
}

impl<T: ToString> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.to_string(), link: None }
    }
}

impl Table {
    pub fn new<T: ToString>(header: impl IntoIterator<Item = T>) -> Self {
        Self { header: header.into_iter().map(|title| title.to_string()).collect(), rows: Vec::new() }
    }

    pub fn row<T: Into<Cell>>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }
}

pub fn table(table: &Table) -> String {
    let mut drawn = comfy_table::Table::new();
    drawn.load_style(TableStyle::new().header_separator(LineStyle::none().fill('-')));
    drawn.set_content_arrangement(ContentArrangement::Dynamic).set_width(TABLE_WIDTH);
    drawn.set_header(&table.header);
    drawn.add_rows(table.rows.iter().map(|row| row.iter().map(|cell| &cell.text)));
    drawn.trim_fmt()
}

/// Wraps `text` after `lead`, and keeps hyphenated names whole.
pub fn wrap(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.len());
    let options = textwrap::Options::new(WIDTH).initial_indent(lead).subsequent_indent(&indent);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false))
}

/// Each on lines of its own.
pub fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().map(|text| wrap("", &text)).join("\n")
}

/// `text` without the control codes that a terminal would obey.
pub fn harmless(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}

/// An instruction, or the name of the function that the next ones are in.
pub struct CodeLine {
    pub code: String,
    pub note: String,
    pub is_marked: bool,
}

impl fmt::Display for CodeLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (mark, comment) =
            (if self.is_marked { '>' } else { ' ' }, if self.note.is_empty() { "" } else { "; " });
        f.write_str(format!("{mark} {:<44} {comment}{}", self.code, self.note).trim_end())
    }
}
