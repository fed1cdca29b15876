//! A layout diagram as text.

use super::tables::Table;
use super::text;
use crate::record::{Cell, Diagram};
use crate::units::counted;

pub fn text(diagram: &Diagram) -> String {
    let mut parts = vec![format!("{}: {}", diagram.name, diagram.title)];
    for block in &diagram.blocks {
        let mut table = Table::new(["offset", "size", "bytes", "field", "holds"]);
        for cell in &block.cells {
            let mark = if cell.is_padding() { "." } else { "#" };
            let bytes = " ".repeat(cell.offset as usize % 8) + &mark.repeat(cell.bytes as usize);
            table.row([
                cell.offset.to_string(),
                cell.bytes.to_string(),
                bytes,
                cell.name.clone(),
                holds(diagram, cell),
            ]);
        }
        parts.push(format!("{} ({})\n{}", block.name, counted(block.bytes, "byte"), text::table(&table)));
    }
    parts.join("\n\n")
}

fn holds(diagram: &Diagram, cell: &Cell) -> String {
    match cell.target {
        Some(target) if target.offset > 0 => {
            format!("-> {} + {}", diagram.blocks[target.block].name, target.offset)
        }
        Some(target) => format!("-> {}", diagram.blocks[target.block].name),
        None => cell.value.clone(),
    }
}
