//! How to draw. Each feature knows what.

mod axes;
mod canvas;
mod lines;
mod palette;
mod rows;

use super::address;
use super::folder::PLOTS;
pub use axes::Scale;
pub use canvas::*;
pub use lines::*;
pub use palette::*;
pub use rows::*;

pub struct Plot {
    /// Chosen by the program, and never by a record.
    pub name: String,
    pub address: String,
    pub picture: Picture,
}

impl Plot {
    pub fn new(name: impl ToString, picture: Picture) -> Self {
        Self { address: address::plot(&name.to_string()), name: name.to_string(), picture }
    }

    pub fn path(&self) -> String {
        format!("{PLOTS}/{}.svg", self.name)
    }

    pub fn title(&self) -> &str {
        &self.picture.caption.title
    }
}
