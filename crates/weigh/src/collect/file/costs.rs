//! Adds up what vtables cost in a file, and what the changes that a build can make would save.

use std::collections::HashSet;
use std::ops::Range;

use itertools::Itertools;

use super::methods;
use super::parsed::ParsedFile;
use super::vtable::{FoundVtables, Vtable, mangling};
use crate::data::{RelocatedPages, VtableTotals, WeighedFile};

/// The size of a slot in a relative vtable.
const RELATIVE_SLOT_BYTES: u64 = 4;
/// The size of an `Elf_Rela`, in words.
const RELOCATION_WORDS: u64 = 3;

/// The start of each vtable that has the same content as an earlier one.
pub struct Duplicates(HashSet<u64>);

impl Duplicates {
    pub fn find(file: &ParsedFile, vtables: &[Vtable]) -> Self {
        let mut contents = HashSet::new();
        let mut starts = HashSet::new();
        for vtable in vtables.iter().filter(|vtable| !vtable.slots.is_empty()) {
            let is_new = contents.insert(file.words(vtable.addresses.clone()).collect_vec());
            if !is_new {
                starts.insert(vtable.addresses.start);
            }
        }
        Self(starts)
    }

    fn contains(&self, vtable: &Vtable) -> bool {
        self.0.contains(&vtable.addresses.start)
    }
}

fn length(addresses: &Range<u64>) -> u64 {
    addresses.end - addresses.start
}

/// Returns the number of the dynamic loader's relocations within `addresses`. Which of an object file's relocations
/// will be left to the loader depends on how it is linked, so none of those count.
fn relocation_count(file: &ParsedFile, addresses: Range<u64>) -> u64 {
    if file.is_linked { file.image.relocations_in(addresses).count } else { 0 }
}

pub fn of_vtable(file: &ParsedFile, vtable: &Vtable, duplicates: &Duplicates) -> VtableTotals {
    VtableTotals {
        vtables: 1,
        bytes: length(&vtable.addresses),
        slots: vtable.slots.len() as u64,
        relocations: relocation_count(file, vtable.addresses.clone()),
        relocation_bytes: file.image.relocations_in(vtable.addresses.clone()).bytes,
        code_bytes: 0,
        duplicates: duplicates.contains(vtable).into(),
    }
}

pub fn of_file(file: &ParsedFile, name: &str, found: &FoundVtables, duplicates: &Duplicates) -> WeighedFile {
    let FoundVtables { vtables, rtti, runtime_rtti_bytes, unconfirmed_bytes } = found;
    let target = file.image.target;
    let all_addresses = || vtables.iter().map(|vtable| vtable.addresses.clone());
    let construction_tables = file.data_symbols(&[mangling::CONSTRUCTION_VTABLE, mangling::VTT]);
    let duplicate_tables = vtables.iter().filter(|vtable| duplicates.contains(vtable));
    let pages = all_addresses().flat_map(|addresses| file.image.relocated_pages(addresses));

    WeighedFile {
        name: name.into(),
        target: Some(format!("{} for {}", target.format, target.processor)),
        loaded_bytes: file.image.stored_bytes(),
        is_unlinked: !file.is_linked,
        is_stripped: file.is_stripped,
        lacks_function_bounds: !file.has_function_bounds,
        has_debug_information: file.debug_types.is_some(),
        missing_debug_units: file.debug_types.as_ref().map_or(0, |types| types.missing_units),
        relocations: relocation_count(file, 0..u64::MAX),
        relocated_pages: file
            .is_linked
            .then(|| RelocatedPages { count: pages.unique().count() as u64, page_bytes: target.page_bytes }),
        packable_relocation_bytes: all_addresses()
            .map(|addresses| file.image.relocations_in(addresses).packable_bytes)
            .sum(),
        rtti_bytes: rtti.iter().map(length).sum(),
        runtime_rtti_bytes: *runtime_rtti_bytes,
        rtti_relocations: rtti.iter().map(|part| relocation_count(file, part.clone())).sum(),
        construction_bytes: construction_tables.iter().map(|symbol| symbol.size).sum(),
        duplicate_bytes: duplicate_tables.map(|vtable| length(&vtable.addresses)).sum(),
        unconfirmed_bytes: *unconfirmed_bytes,
        kept_code_bytes: methods::code_bytes_kept_by_vtables(file, vtables),
        relative_saving_bytes: saving_of_relative_vtables(file, vtables),
        can_have_relative_vtables: target.format == "ELF" && target.word_bytes == 8,
        repeated: methods::repeated_methods(file, vtables),
        hierarchy: None,
    }
}

/// Returns the bytes that would be saved if vtables held 32-bit offsets, which need no relocations, in place of
/// pointers.
fn saving_of_relative_vtables(file: &ParsedFile, vtables: &[Vtable]) -> u64 {
    let mut saved = 0;
    let mut added = 0;
    for vtable in vtables.iter().filter(|vtable| !vtable.slots.is_empty()) {
        let words = length(&vtable.addresses) / file.word_bytes;
        saved += words * (file.word_bytes - RELATIVE_SLOT_BYTES);
        let relocation_bytes = file.image.relocations_in(vtable.addresses.clone()).bytes;
        saved += relocation_bytes;
        // One of clang's relative vtables reaches its RTTI through a pointer, which may need a relocation.
        if vtable.type_info.is_some() {
            added += file.word_bytes + relocation_bytes.min(RELOCATION_WORDS * file.word_bytes);
        }
    }
    saved.saturating_sub(added)
}
