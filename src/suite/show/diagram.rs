//! A layout diagram in words, for the terminal and for its picture.

use crate::suite::data::{Block, Cell, Diagram, TYPE_INFORMATION};
use vtable_report::Table;
use vtable_stats::counted;

pub fn text(diagram: &Diagram) -> String {
    let mut parts = vec![format!("{}: {}", diagram.name, diagram.title)];
    parts.extend((!diagram.declarations.is_empty()).then(|| diagram.declarations.join("\n")));
    for block in spelt_out(diagram).blocks {
        let mut table = Table::new(["offset", "size", "bytes", "field", "holds"]);
        for cell in block.cells {
            let mark = if cell.is_padding() { "." } else { "#" };
            let bytes = " ".repeat(cell.offset as usize % 8) + &mark.repeat(cell.bytes as usize);
            table.row([cell.offset.to_string(), cell.bytes.to_string(), bytes, cell.name, cell.value]);
        }
        parts.push(format!(
            "{} ({})\n{}",
            block.name,
            counted(block.bytes, "byte"),
            vtable_report::table(&table)
        ));
    }
    parts.join("\n\n")
}

/// With each pointer's target as its value, and a number on every slot of a C++ vtable.
pub fn spelt_out(diagram: &Diagram) -> Diagram {
    let mut blocks: Vec<_> = diagram.blocks.iter().map(numbered).collect();
    for cell in blocks.iter_mut().flat_map(|block| &mut block.cells) {
        let Some(target) = cell.target else { continue };
        let offset = if target.offset > 0 { format!(" + {}", target.offset) } else { String::new() };
        cell.value = format!("-> {}{offset}", diagram.blocks[target.block].name);
    }
    Diagram { blocks, ..diagram.clone() }
}

/// Slot 0 is where a vptr points: just after a table's type information, even if the table ends there.
fn numbered(block: &Block) -> Block {
    let is_function = |cell: &Cell| cell.name.starts_with("slot ");
    let mut cells = Vec::new();
    for (index, cell) in block.cells.iter().enumerate() {
        let before = block.cells[index..].iter().position(|each| each.name == TYPE_INFORMATION);
        cells.push(match before.filter(|_| !is_function(cell)) {
            Some(before) => Cell { name: format!("slot -{}: {}", before + 1, cell.name), ..cell.clone() },
            None => cell.clone(),
        });
        if cell.name == TYPE_INFORMATION && !block.cells.get(index + 1).is_some_and(is_function) {
            let (name, value) = ("slot 0".into(), "none: this table has no functions".into());
            cells.push(Cell { offset: cell.offset + cell.bytes, bytes: 0, name, value, target: None });
        }
    }
    Block { cells, ..block.clone() }
}

#[cfg(test)]
mod tests {
    use crate::testing::level_run;

    #[test]
    fn every_vptr_points_at_a_slot_0_and_the_slots_before_it_count_down() {
        let run = level_run();
        let diagram = super::spelt_out(run.evidence().diagram("cpp-virtual-base").unwrap());
        let [object, vtable] = &diagram.blocks[..] else { panic!() };
        let targets = object.cells.iter().filter_map(|cell| cell.target);
        let slots: Vec<_> = targets
            .map(|to| vtable.cells.iter().position(|cell| cell.offset == to.offset).unwrap())
            .collect();
        assert_eq!(slots.len(), 3);
        for slot in slots {
            let numbers =
                vtable.cells[slot - 3..=slot].iter().map(|cell| cell.name.split(':').next().unwrap());
            assert!(numbers.eq(["slot -3", "slot -2", "slot -1", "slot 0"]));
        }
    }
}
