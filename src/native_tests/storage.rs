//! Tests how each mechanism holds a workload's objects, and the memory that it takes.

use vtable_timing::data::{Spacing, Workload};
use vtable_timing::logger::{Mechanism, family_for, footprint, storage_note};

#[test]
fn a_note_mentions_extra_handles_only_if_the_user_did_not_ask_for_them() {
    let mechanism = Mechanism::named("rust-enum");
    let mentions_default_handles = |workload: Workload| {
        let note = storage_note(mechanism, family_for(mechanism, &workload).unwrap(), &workload).unwrap();
        note.contains("16,384 handles by default")
    };

    let few_objects = Workload { types: 12, objects: 256, handles: None, ..Workload::DEFAULT };
    assert!(mentions_default_handles(few_objects));
    assert!(!mentions_default_handles(Workload { objects: 16_384, ..few_objects }));
    assert!(!mentions_default_handles(Workload { types: 4, handles: Some(16_384), ..few_objects }));
}

#[test]
fn the_total_counts_objects_gaps_and_handles() {
    let total_bytes = |name, spacing| {
        let workload = Workload { objects: 10, handles: Some(100), spacing, ..Workload::DEFAULT };
        footprint(family_for(Mechanism::named(name), &workload).unwrap(), &workload).total_bytes
    };
    assert_eq!(total_bytes("c-embedded", Spacing::Packed), 10 * 24 + 100 * 8);
    assert_eq!(total_bytes("rust-dyn", Spacing::Stride(64)), 10 * 64 + 100 * 16);
}
