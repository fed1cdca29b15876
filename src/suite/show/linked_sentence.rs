//! A sentence whose figure leads to its evidence.

use vtable_report::{Cell, escape, link};

/// The words that lead up to the figure, the figure, and the rest.
pub struct Point(pub String, pub Cell, pub String);

impl Point {
    pub fn sentence(&self) -> String {
        format!("{} {}{}.", self.0, self.1.text, self.2)
    }

    pub fn markdown(&self) -> String {
        let Self(lead, Cell { text, link: to }, rest) = self;
        format!("{} {}{}.", escape(lead), link(text, to.as_deref().unwrap_or_default()), escape(rest))
    }
}
