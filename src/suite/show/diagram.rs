//! A layout diagram as text for the terminal, and the annotations that its picture shares with that text.

use vtable_report::{Table, render_table};
use vtable_stats::count_with_noun;

use crate::suite::data::{Diagram, DiagramBlock, DiagramCell, TYPE_INFORMATION};

const WORD_BYTES: usize = 8;

/// Returns the diagram's title, any C++ declarations, and a table for each block.
pub fn for_terminal(diagram: &Diagram) -> String {
    let mut parts = vec![format!("{}: {}", diagram.name, diagram.title)];
    if !diagram.declarations.is_empty() {
        parts.push(diagram.declarations.join("\n"));
    }
    for block in annotated(diagram).blocks {
        parts.push(format!(
            "{} ({})\n{}",
            block.name,
            count_with_noun(block.bytes, "byte"),
            render_table(&block_table(&block))
        ));
    }
    parts.join("\n\n")
}

fn block_table(block: &DiagramBlock) -> Table {
    let mut table = Table::new(["offset", "size", "bytes", "field", "holds"]);
    for cell in &block.cells {
        // There is one character for each byte, indented to where the cell starts in its word.
        let indent = " ".repeat(cell.offset as usize % WORD_BYTES);
        let byte = if cell.is_padding() { "." } else { "#" };
        let picture = indent + &byte.repeat(cell.bytes as usize);
        table.add_row([
            cell.offset.to_string(),
            cell.bytes.to_string(),
            picture,
            cell.name.clone(),
            cell.value.clone(),
        ]);
    }
    table
}

/// Returns a copy of `diagram` in which the value of each pointer names its target, and every word of a C++ vtable
/// has a slot number.
pub fn annotated(diagram: &Diagram) -> Diagram {
    let mut blocks: Vec<_> = diagram.blocks.iter().map(with_slot_numbers).collect();
    for cell in blocks.iter_mut().flat_map(|block| &mut block.cells) {
        let Some(target) = cell.target else { continue };
        let block_name = &diagram.blocks[target.block].name;
        cell.value = match target.offset {
            0 => format!("-> {block_name}"),
            offset => format!("-> {block_name} + {offset}"),
        };
    }
    Diagram { blocks, ..diagram.clone() }
}

/// Gives negative slot numbers to the words of a C++ vtable that lie before its functions. Any other block has no
/// type information, and is returned as it is.
///
/// Slot 0 is where a vptr points, which is just after the type information. If a table has no functions, an empty cell
/// is added there, so that the vptr has something to point at.
fn with_slot_numbers(block: &DiagramBlock) -> DiagramBlock {
    let mut cells = Vec::new();
    for (index, cell) in block.cells.iter().enumerate() {
        let cells_to_type_information = block.cells[index..].iter().position(is_type_information);
        let name = match cells_to_type_information {
            Some(distance) if !is_function_slot(cell) => format!("slot -{}: {}", distance + 1, cell.name),
            _ => cell.name.clone(),
        };
        cells.push(DiagramCell { name, ..cell.clone() });

        let is_followed_by_function = block.cells.get(index + 1).is_some_and(is_function_slot);
        if is_type_information(cell) && !is_followed_by_function {
            cells.push(DiagramCell {
                offset: cell.offset + cell.bytes,
                bytes: 0,
                name: "slot 0".into(),
                value: "none: this table has no functions".into(),
                target: None,
            });
        }
    }
    DiagramBlock { cells, ..block.clone() }
}

// A record tells the kinds of cell apart only by their names.

fn is_type_information(cell: &DiagramCell) -> bool {
    cell.name == TYPE_INFORMATION
}

fn is_function_slot(cell: &DiagramCell) -> bool {
    cell.name.starts_with("slot ")
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use crate::testing::run_with_equal_times;

    #[test]
    fn every_vptr_points_at_a_slot_0_and_the_slots_before_it_count_down() {
        let run = run_with_equal_times();
        let diagram = super::annotated(run.evidence().diagram("cpp-virtual-base").unwrap());
        let [object, vtable] = &diagram.blocks[..] else { panic!("expected an object and its vtable") };

        let vptr_targets = object.cells.iter().filter_map(|cell| cell.target).collect_vec();
        assert_eq!(vptr_targets.len(), 3);

        for target in vptr_targets {
            let index = vtable.cells.iter().position(|cell| cell.offset == target.offset).unwrap();
            let cells = &vtable.cells[index - 3..=index];
            let slots = cells.iter().map(|cell| cell.name.split(':').next().unwrap()).collect_vec();
            assert_eq!(slots, ["slot -3", "slot -2", "slot -1", "slot 0"]);
        }
    }
}
