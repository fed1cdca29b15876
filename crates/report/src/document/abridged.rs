//! The short form of a long report's Markdown.
//!
//! It has every block that the page shows unfolded. Each outermost fold becomes one item of a list, which links to the
//! fold's content in [`EVIDENCE_FILE`]. The item also gets an anchor for every address inside the fold, so that a link
//! to any part of the report works in both Markdown files.

use super::markdown::escape_markdown;
use crate::folder::EVIDENCE_FILE;
use crate::plot::Plot;

pub struct AbridgedMarkdown {
    /// The Markdown so far. It has no final newline, so that an anchor can still be added to its last line.
    text: String,
    /// Whether the last line is the list item of a fold. If so, the next fold continues that list.
    ends_with_fold: bool,
}

impl AbridgedMarkdown {
    /// Starts with the Markdown that was written before the report was found to need abridging.
    pub fn new(written_so_far: &str) -> Self {
        Self { text: written_so_far.trim_end().into(), ends_with_fold: false }
    }

    pub fn add_block(&mut self, markdown: &str) {
        if markdown.is_empty() {
            return;
        }
        self.text += "\n\n";
        self.text += markdown;
        self.ends_with_fold = false;
    }

    /// Adds the list item that stands for a fold. The arguments are those of
    /// [`Document::tagged_fold`](super::Document::tagged_fold).
    pub fn add_fold(&mut self, tag: &str, address: &str, name: &str, summary: &str) {
        let link = |text| format!("[{}]({EVIDENCE_FILE}#{address})", escape_markdown(text));
        let item = match (tag, name) {
            ("", "") => link(summary),
            // A fold with a name and no tag, such as a scenario, is known by its name alone.
            ("", _) => link(name),
            (_, "") => format!("**{tag}** {}", link(summary)),
            _ => format!("**{tag}** {} {}", escape_markdown(summary), link(name)),
        };

        self.text += if self.ends_with_fold { "\n- " } else { "\n\n- " };
        self.text += &item;
        self.ends_with_fold = true;
    }

    /// Shows a plot from inside a fold. The fold's list item has already given the plot's title.
    pub fn add_folded_plot(&mut self, plot: &Plot) {
        self.add_block(&format!("![{}]({})", plot.name, plot.path()));
    }

    /// Adds an HTML anchor to the end of the last line.
    pub fn add_anchor(&mut self, html: &str) {
        self.text += html;
    }

    pub fn finish(self) -> String {
        self.text + "\n"
    }
}
