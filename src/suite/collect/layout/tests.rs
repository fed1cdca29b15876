//! Tests of the layout survey, on the code that this build compiled.

use itertools::Itertools;
use vtable_timing::data::{C_EMBEDDED, C_FAT, CPP_VIRTUAL, RUST_DYN};

use super::survey;
use crate::suite::data::{Diagram, PADDING};

fn surveyed_diagram(name: &str) -> Diagram {
    survey().diagrams.into_iter().find(|diagram| diagram.name == name).expect(name)
}

#[test]
fn every_byte_of_every_block_is_drawn_once() {
    for diagram in survey().diagrams {
        for block in &diagram.blocks {
            let mut covered_bytes = 0;
            for cell in &block.cells {
                assert_eq!(cell.offset, covered_bytes, "{}: {}", diagram.name, block.name);
                covered_bytes += cell.bytes;
            }
            assert_eq!(covered_bytes, block.bytes, "{}: {}", diagram.name, block.name);
        }
    }
}

#[test]
fn pointers_lead_from_the_object_to_the_functions() {
    let diagram = surveyed_diagram("c-embedded");
    let object = &diagram.blocks[1];
    let vtable = &diagram.blocks[2];

    let fields = object.cells.iter().map(|cell| (cell.offset, cell.name.as_str())).collect_vec();
    assert_eq!(fields, [(0, "vptr"), (8, "prefix"), (16, "count"), (20, PADDING)]);
    assert_eq!(object.cells[0].target.unwrap().block, 2);
    assert_eq!(vtable.cells[2].value, "default_info");
}

#[test]
fn a_cpp_vtable_with_two_bases_has_an_offset_to_top_and_a_thunk() {
    let diagram = surveyed_diagram("cpp-multiple");
    let vtable = &diagram.blocks[1];
    assert!(vtable.cells.iter().any(|cell| cell.name == "offset to top" && cell.value == "-16"));
    assert!(vtable.cells.iter().any(|cell| cell.value.ends_with("thunk to Both::other_method")));
}

#[test]
fn an_object_grows_with_each_interface_only_in_the_embedded_layout() {
    let facts = survey().facts;
    for (mechanism, expected_sizes) in
        [(C_EMBEDDED, [24, 32, 40]), (C_FAT, [16; 3]), (CPP_VIRTUAL, [24, 32, 40]), (RUST_DYN, [16; 3])]
    {
        let sizes = [1, 2, 3].map(|count| facts[&format!("{mechanism}.bytes-with-{count}-interfaces")]);
        assert_eq!(sizes, expected_sizes, "{mechanism}");
    }
}

#[test]
fn a_table_driven_object_with_more_fields_is_far_smaller_than_its_data() {
    let facts = survey().facts;
    let data_bytes = facts["c-table-driven.data-bytes-with-more-fields"];
    let object_bytes = facts["c-table-driven.bytes-with-more-fields"];
    assert!(data_bytes > 10 * object_bytes);
}

#[test]
#[cfg(target_os = "linux")]
fn every_demo_program_was_built_and_weighed() {
    for (name, program) in survey().weights.programs {
        let program = program.get().unwrap();
        assert!(program.default_bytes.is_some_and(|bytes| bytes < program.stripped_bytes), "{name}");
    }
}

/// The tests of the claims read their facts from the reference run. This test ties that run to the survey, so a fact
/// that is misspelt in either a claim or the survey fails some test.
#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn the_facts_and_diagrams_are_those_of_the_reference_run() {
    fn names_in(layout: &crate::suite::data::LayoutSurvey) -> Vec<&String> {
        let diagram_names = layout.diagrams.iter().map(|diagram| &diagram.name);
        layout.facts.keys().chain(diagram_names).collect()
    }
    assert_eq!(names_in(&survey()), names_in(&crate::testing::run_with_equal_times().layout));
}
