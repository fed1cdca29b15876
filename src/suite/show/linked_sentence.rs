//! A sentence with one figure in it. On a page, that figure is a link to its evidence.

use vtable_report::{TableCell, escape_markdown, markdown_link};

pub struct LinkedSentence {
    /// The words before the figure. A space is put after them.
    pub before: String,
    /// The figure, and the address of its evidence.
    pub figure: TableCell,
    /// The rest of the sentence, with any leading space or comma, but without the full stop.
    pub after: String,
}

impl LinkedSentence {
    pub fn plain_text(&self) -> String {
        format!("{} {}{}.", self.before, self.figure.text, self.after)
    }

    pub fn markdown(&self) -> String {
        let address = self.figure.link.as_deref().unwrap_or_default();
        format!(
            "{} {}{}.",
            escape_markdown(&self.before),
            markdown_link(&self.figure.text, address),
            escape_markdown(&self.after)
        )
    }
}
