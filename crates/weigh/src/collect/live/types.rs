//! The types of all the modules in a process, and the vtable addresses by which they are recognised there.
//!
//! An *address point*, in the words of the Itanium C++ ABI, is the address within a vtable that a vtable pointer holds.
//! A class with several polymorphic bases has several, each of which is stored at its own offset in the object. For a
//! Rust type, the address point is the start of the vtable, and it is stored in the second word of a `dyn` handle.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use vtable_core::Language;

use super::memory::PAGE;
use super::modules::{LoadedModule, LoadedModules};
use crate::collect::file::{DynamicType, Wrapping};
use crate::data::WORD;

/// What the scans need to know of one type.
#[derive(Clone, Copy)]
pub struct KnownType {
    pub is_rust: bool,
    /// The size of one object, if a file tells it.
    pub size: Option<u64>,
    /// The size of an object without its vtable pointers, if a file tells it.
    pub plain_size: Option<u64>,
    /// The alignment that goes with `plain_size`, or else that of a pointer.
    pub alignment: u64,
    pub wrapping: Wrapping,
    /// The number of vtable pointers in one object, which is 0 in Rust.
    pub vptr_count: u64,
    /// If the type is the control block of a `shared_ptr`, the number of bytes before what it owns.
    pub control_block_bytes: Option<u64>,
}

impl KnownType {
    fn new(class: &DynamicType) -> Self {
        let is_rust = class.row.language == Language::Rust;
        let vptr_offsets = class.address_points.iter().map(|&(_, offset)| offset).unique();
        Self {
            is_rust,
            size: class.row.size,
            plain_size: class.plain_layout.map(|layout| layout.size),
            alignment: class.plain_layout.map_or(WORD, |layout| layout.alignment),
            wrapping: class.wrapping,
            vptr_count: if is_rust { 0 } else { vptr_offsets.count() as u64 },
            control_block_bytes: class.row.control_block_bytes(),
        }
    }
}

/// What a vtable's address tells about the object that it belongs to.
#[derive(Clone, Copy, PartialEq)]
pub struct AddressPoint {
    /// The position of the object's type in [`KnownTypes::types`].
    pub type_index: usize,
    /// How many bytes into a C++ object this vtable pointer is stored. It is 0 in Rust.
    pub offset: u64,
}

/// A vtable that was found in a file.
pub struct KnownTable {
    pub addresses: Range<u64>,
    /// Whether its slots could be read. Those of one of clang's relative vtables can't, so its objects aren't
    /// recognised.
    pub is_understood: bool,
}

/// Every type of a process. The addresses are those in the process.
pub struct KnownTypes {
    /// The types, in the order of [`LoadedModules::classes`].
    pub types: Vec<KnownType>,
    pub has_rust: bool,
    address_points: FxHashMap<u64, AddressPoint>,
    /// The first vtable of each type, sorted by address.
    pub tables: Vec<KnownTable>,
    /// The addresses from the first of the program's own vtables to the last.
    pub program_vtables: Range<u64>,
    /// The addresses at which the modules' own constants hold a vtable pointer and are objects.
    pub constant_objects: BTreeSet<u64>,
    /// If the program has an `operator new` of its own, its large static variables, which that may carve up.
    pub static_pools: Option<Vec<Range<u64>>>,
}

impl KnownTypes {
    pub fn new(loaded: &LoadedModules) -> Self {
        let types = loaded.classes().map(|(class, _)| KnownType::new(class)).collect_vec();

        let mut constant_objects = BTreeSet::new();
        for module in &loaded.modules {
            if let Some(contents) = &module.parsed.contents {
                constant_objects
                    .extend(contents.static_vptrs.iter().map(|&address| module.relocate(address)));
            }
        }

        let known_table = |(class, module): (&DynamicType, &LoadedModule)| KnownTable {
            addresses: module.relocate(class.vtable_addresses.start)
                ..module.relocate(class.vtable_addresses.end),
            is_understood: !class.is_copy_relocated || class.row.is_rtti(),
        };
        let mut tables = loaded.classes().map(known_table).collect_vec();
        let own_tables =
            tables[..loaded.program().classes().len()].iter().map(|table| table.addresses.clone());
        let program_vtables =
            own_tables.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
        tables.sort_by_key(|table| table.addresses.start);

        Self {
            tables,
            program_vtables,
            has_rust: types.iter().any(|known| known.is_rust),
            types,
            address_points: address_points(loaded),
            constant_objects,
            static_pools: static_pools(loaded.program()),
        }
    }

    /// If a word's value is one of the address points, returns what that tells.
    #[inline]
    pub fn address_point(&self, value: u64) -> Option<AddressPoint> {
        if !value.is_multiple_of(WORD) || value < PAGE {
            return None;
        }
        self.address_points.get(&value).copied()
    }

    /// If a word's value is the address of a Rust vtable, returns the index of its type.
    #[inline(always)]
    pub fn rust_type(&self, value: u64) -> Option<usize> {
        if !self.has_rust {
            return None;
        }
        let type_index = self.address_point(value)?.type_index;
        self.types[type_index].is_rust.then_some(type_index)
    }
}

/// Returns the address points of all the types, by their addresses in the process.
///
/// With a copy relocation, the dynamic loader copies a library's vtable into the executable, whose file has only an
/// empty space for it. Such a copy has the original's address points, moved to where it lies, and they stand for the
/// original's type.
fn address_points(loaded: &LoadedModules) -> FxHashMap<u64, AddressPoint> {
    let mut originals_by_name = HashMap::new();
    for (type_index, (class, _)) in loaded.classes().enumerate() {
        if !class.is_copy_relocated {
            originals_by_name.insert(&class.full_name, (type_index, class));
        }
    }

    let mut address_points = FxHashMap::default();
    for (own_index, (class, module)) in loaded.classes().enumerate() {
        if class.row.is_rtti() {
            continue;
        }
        let (type_index, original) = match originals_by_name.get(&class.full_name) {
            Some(&original) if class.is_copy_relocated => original,
            _ => (own_index, class),
        };
        let distance_from_original =
            class.vtable_addresses.start.wrapping_sub(original.vtable_addresses.start);
        for &(address, offset) in &original.address_points {
            let address_in_process = module.relocate(address.wrapping_add(distance_from_original));
            address_points.insert(address_in_process, AddressPoint { type_index, offset });
        }
    }
    address_points
}

fn static_pools(program: &LoadedModule) -> Option<Vec<Range<u64>>> {
    let pools = program.parsed.contents.as_ref()?.pools.as_ref()?;
    Some(pools.iter().map(|pool| program.relocate(pool.start)..program.relocate(pool.end)).collect())
}
