//! Tables and paragraphs as plain text.

use comfy_table::{ContentArrangement, LineStyle, TableStyle};

use super::tables::Table;

const WIDTH: usize = 100;
/// Only long texts, such as a compiler's flags, make a table this wide.
const TABLE_WIDTH: u16 = 160;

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

/// `text` without the control codes that a terminal would obey.
pub fn harmless(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}
