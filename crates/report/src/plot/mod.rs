//! Draws plots as SVG, with the `plotters` crate. This module knows how to draw, and each command knows what.
//!
//! A [`Picture`] is a caption and some [`Panel`]s. There are three ways to make one:
//!
//! - A [`RowChart`] has a bar or a dot for each of several labelled values.
//! - A [`LineChart`] shows how values change with some parameter.
//! - [`Panel::draw`] gives a [`Canvas`] for anything else, such as the diagram of an object's layout.
//!
//! A [`Plot`] is a picture with a name, and is what a [`Document`](crate::Document) shows.

mod axes;
mod canvas;
mod legend;
mod lines;
mod palette;
mod picture;
mod rows;

use crate::address;
use crate::folder::PLOTS_FOLDER;
pub use axes::{AxisSpec, Scale};
pub use canvas::*;
pub use lines::*;
pub use palette::*;
pub use picture::*;
pub use rows::*;

/// A picture, with the name that gives it a file and an address in the report.
pub struct Plot {
    /// The stem of the file's name. The program chooses it, and it must never come from a record.
    pub name: String,
    pub address: String,
    pub picture: Picture,
}

impl Plot {
    pub fn new(name: impl ToString, picture: Picture) -> Self {
        let name = name.to_string();
        Self { address: address::plot(&name), name, picture }
    }

    /// Returns the path of the plot's SVG file, within the output folder.
    pub fn path(&self) -> String {
        format!("{PLOTS_FOLDER}/{}.svg", self.name)
    }

    pub fn title(&self) -> &str {
        &self.picture.caption.title
    }
}
