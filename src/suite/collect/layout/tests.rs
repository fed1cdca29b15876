use super::survey;
use crate::suite::data::{Diagram, PADDING};
use vtable_timing::data::CORE;

fn cells(diagram: &Diagram, block: usize) -> Vec<(u64, &str)> {
    diagram.blocks[block].cells.iter().map(|cell| (cell.offset, cell.name.as_str())).collect()
}

#[test]
fn every_byte_of_every_block_is_drawn_once() {
    for diagram in survey().diagrams {
        for block in &diagram.blocks {
            let end =
                block.cells.iter().try_fold(0, |end, cell| (cell.offset == end).then_some(end + cell.bytes));
            assert_eq!(end, Some(block.bytes), "{}: {}", diagram.name, block.name);
        }
    }
}

#[test]
fn pointers_lead_from_the_handle_to_the_functions() {
    let layout = survey();
    let diagram = |name| layout.diagrams.iter().find(|diagram| diagram.name == name).unwrap();
    let embedded = diagram("c-embedded");
    assert_eq!(cells(embedded, 1), [(0, "vptr"), (8, "prefix"), (16, "count"), (20, PADDING)]);
    assert_eq!(embedded.blocks[1].cells[0].target.unwrap().block, 2);
    assert_eq!(embedded.blocks[2].cells[2].value, "default_info");

    let multiple = diagram("cpp-multiple");
    let vtable = &multiple.blocks[1].cells;
    assert!(vtable.iter().any(|cell| cell.name == "offset to top" && cell.value == "-16"));
    assert!(vtable.iter().any(|cell| cell.value.ends_with("thunk to Both::other_method")));
}

#[test]
fn every_type_that_is_sized_has_answered_through_its_interfaces() {
    let facts = survey().facts;
    for (mechanism, sizes) in CORE.into_iter().zip([[24, 32, 40], [16; 3]].repeat(2)) {
        assert_eq!(
            [1, 2, 3].map(|count| facts[&format!("{mechanism}.bytes-with-{count}-interfaces")]),
            sizes
        );
    }
    assert!(
        facts["c-table-driven.data-bytes-with-more-fields"]
            > 10 * facts["c-table-driven.bytes-with-more-fields"]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn every_demo_program_was_built_and_weighed() {
    for (name, program) in survey().weights.programs {
        let program = program.get().unwrap();
        assert!(program.default_bytes.is_some_and(|bytes| bytes < program.stripped_bytes), "{name}");
    }
}

/// The claims' tests read their facts from that run, so a fact that is misspelt on either side fails a test.
#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn the_facts_and_diagrams_are_those_of_the_reference_run() {
    let names = |layout: crate::suite::data::Layout| {
        layout
            .facts
            .into_keys()
            .chain(layout.diagrams.into_iter().map(|diagram| diagram.name))
            .collect::<Vec<_>>()
    };
    assert_eq!(names(survey()), names(crate::testing::level_run().0.data.layout));
}
