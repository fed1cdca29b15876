//! What was read from the compiled code, with no timing.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use vtable_core::Reading;

/// Each is far beyond any real run, and keeps a made-up one quick to draw.
const MOST_DIAGRAMS: usize = 100;
const MOST_CELLS: usize = 256;
const LARGEST_BLOCK: u64 = 4096;
pub const PADDING: &str = "padding";
/// The cell of a C++ vtable just before the one that a vptr points at.
pub const TYPE_INFORMATION: &str = "type information";

#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    /// Sizes, offsets and observations, by name. A yes is 1 and a no is 0.
    pub facts: BTreeMap<String, i64>,
    /// What each mechanism's demo printed.
    pub demos: BTreeMap<String, String>,
    /// For each mechanism, where each quiet type's vtable leads for the default method `info`.
    pub defaults: BTreeMap<String, Vec<Function>>,
    pub diagrams: Vec<Diagram>,
    pub weights: Weights,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Function {
    pub offset: i64,
    /// From the symbol table, if it gives sizes.
    pub bytes: Option<u64>,
}

/// Some blocks of live memory, and the pointers between them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Diagram {
    pub name: String,
    pub title: String,
    pub blocks: Vec<Block>,
    /// The lines of source that declare its C++ classes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declarations: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Block {
    pub name: String,
    pub bytes: u64,
    /// In order, and covering every byte.
    pub cells: Vec<Cell>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cell {
    pub offset: u64,
    pub bytes: u64,
    pub name: String,
    /// A number, a string, or the name of what a pointer leads to outside the diagram.
    pub value: String,
    pub target: Option<Target>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Target {
    pub block: usize,
    pub offset: u64,
}

impl Cell {
    pub fn is_padding(&self) -> bool {
        self.name == PADDING
    }
}

/// Sizes that were taken at build time.
#[derive(Clone, Serialize, Deserialize)]
pub struct Weights {
    pub programs: Vec<(String, Reading<Program>)>,
    pub with_exceptions: Reading<Unwinding>,
    pub without_exceptions: Reading<Unwinding>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Program {
    pub stripped_bytes: u64,
    pub default_bytes: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Unwinding {
    pub code_bytes: u64,
    pub table_bytes: u64,
}

impl Layout {
    /// What drawing takes for granted of one from a file.
    pub fn check(&self) -> Result<()> {
        ensure!(self.diagrams.len() <= MOST_DIAGRAMS, "it has over {MOST_DIAGRAMS} diagrams");
        let faulty = self.diagrams.iter().find(|diagram| !is_drawable(diagram));
        faulty.map_or(Ok(()), |diagram| bail!("the diagram {} can't be drawn", diagram.name))
    }
}

fn is_drawable(diagram: &Diagram) -> bool {
    let mut cells = diagram.blocks.iter().flat_map(|block| &block.cells);
    diagram.blocks.len() + diagram.declarations.len() + cells.clone().count() <= MOST_CELLS
        && cells.all(|cell| {
            cell.offset + cell.bytes <= LARGEST_BLOCK
                && cell.target.is_none_or(|target| target.block < diagram.blocks.len())
        })
}
