//! The Markdown that one reads through. Each fold is a line that has all its addresses, and leads to its content.

use super::markdown::escape;
use crate::EVIDENCE;
use crate::plot::Plot;

pub struct Abridged(String);

impl Abridged {
    pub fn new(so_far: &str) -> Self {
        Self(so_far.trim_end().into())
    }

    pub fn block(&mut self, markdown: &str) {
        if !markdown.is_empty() {
            self.0.extend(["\n\n", markdown]);
        }
    }

    /// A fold with a name and no tag, such as a scenario, is known by its name.
    pub fn fold(&mut self, tag: &str, address: &str, name: &str, summary: &str) {
        let is_in_list =
            self.0.rsplit('\n').next().is_some_and(|line| line.contains(&format!("]({EVIDENCE}#")));
        self.0 += if is_in_list { "\n- " } else { "\n\n- " };
        let link = |text| format!("[{}]({EVIDENCE}#{address})", escape(text));
        self.0 += &match (tag, name) {
            ("", "") => link(summary),
            ("", _) => link(name),
            (_, "") => format!("**{tag}** {}", link(summary)),
            _ => format!("**{tag}** {} {}", escape(summary), link(name)),
        };
    }

    /// One that is folded. Its line already has its title.
    pub fn plot(&mut self, plot: &Plot) {
        self.block(&format!("![{}]({})", plot.name, plot.path()));
    }

    /// Adds to the last line.
    pub fn anchor(&mut self, html: &str) {
        self.0 += html;
    }

    pub fn text(self) -> String {
        self.0 + "\n"
    }
}
