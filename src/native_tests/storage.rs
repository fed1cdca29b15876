//! The memory that each mechanism takes for a workload.

use vtable_timing::data::{Spacing, Workload};
use vtable_timing::logger::{Mechanism, family_for, footprint, storage_note};

#[test]
fn a_note_tells_of_handles_that_no_one_asked_for() {
    let says = |types, objects, handles| {
        let (workload, mechanism) =
            (Workload { types, objects, handles, ..Workload::DEFAULT }, Mechanism::named("rust-enum"));
        let note = storage_note(mechanism, family_for(mechanism, &workload).unwrap(), &workload).unwrap();
        note.contains("16,384 handles by default")
    };
    assert!(says(12, 256, None) && !says(12, 16_384, None) && !says(4, 256, Some(16_384)));
}

#[test]
fn the_total_counts_objects_gaps_and_handles() {
    let workload = Workload { objects: 10, handles: Some(100), ..Workload::DEFAULT };
    let total = |name, spacing| {
        let workload = Workload { spacing, ..workload };
        footprint(family_for(Mechanism::named(name), &workload).unwrap(), &workload).total_bytes
    };
    assert_eq!(total("c-embedded", Spacing::Packed), 10 * 24 + 100 * 8);
    assert_eq!(total("rust-dyn", Spacing::Stride(64)), 10 * 64 + 100 * 16);
}
