//! Finds the types that a program keeps beside a flag, which matters to the counting of their objects.
//!
//! - A Rust object in a `RefCell` or a lock shares its allocation with that wrapper's state, so its size alone doesn't
//!   tell what the allocation would become.
//! - A C++ object in an `optional` or a `variant` may have been destroyed, with its vtable pointer still in place.
//!
//! The evidence is in names: those of types in the debug information, and those of Rust's generic functions.

use std::collections::{HashMap, HashSet};

use vtable_core::{Language, demangle};

use super::parsed::ParsedFile;
use super::vtable::Vtable;

/// What can come just before `dyn` in the name of a cell or a lock, with the size of that wrapper's state on Linux.
/// The last two are `parking_lot`'s.
const CELLS: [(&str, u64); 5] =
    [("RefCell<", 8), ("Mutex<", 5), ("RwLock<", 9), ("RawMutex, ", 1), ("RawRwLock, ", 8)];

/// Whether the objects of a type may be kept beside a flag.
#[derive(Clone, Copy, PartialEq)]
pub enum Wrapping {
    /// The debug information names no such wrapper of the type.
    Never,
    /// The program has a cell or a lock for one of the type's traits, with so many bytes of state.
    Cell(u64),
    Possible,
}

pub struct Wrappers {
    /// The size of the state in the cell or the lock that holds each trait's objects, by the trait's name.
    cell_bytes: HashMap<String, u64>,
    /// Every identifier in the name of any wrapper.
    identifiers: HashSet<String>,
}

impl Wrappers {
    pub fn find(file: &ParsedFile) -> Self {
        let mut wrappers = Self { cell_bytes: HashMap::new(), identifiers: HashSet::new() };
        for name in file.debug_types.iter().flat_map(|types| &types.wrappers) {
            wrappers.identifiers.extend(identifiers(name).map(String::from));
            wrappers.add_cells_in(name);
        }

        for symbol in file.symbols.iter().filter(|_| file.image.may_have_rust) {
            if ["RefCell", "Mutex", "RwLock"].iter().any(|cell| symbol.mangled.contains(cell)) {
                wrappers.add_cells_in(&demangle(&symbol.mangled));
            }
        }
        wrappers
    }

    /// Notes each part of a name that is like `RefCell<dyn Shape>` or `Mutex<(dyn Shape + Send)>`.
    fn add_cells_in(&mut self, name: &str) {
        for (position, keyword) in name.match_indices("dyn ") {
            let before = name[..position].trim_end_matches('(');
            if let Some(&(_, bytes)) = CELLS.iter().find(|(cell, _)| before.ends_with(cell)) {
                let greatest =
                    self.cell_bytes.entry(bare_path(&name[position + keyword.len()..]).into()).or_default();
                *greatest = bytes.max(*greatest);
            }
        }
    }

    /// `vtables` are all those of one type.
    pub fn wrapping_of(&self, vtables: &[&Vtable]) -> Wrapping {
        let mut traits = vtables.iter().filter_map(|vtable| vtable.interface.as_deref());
        if let Some(&bytes) = traits.find_map(|name| self.cell_bytes.get(bare_path(name))) {
            return Wrapping::Cell(bytes);
        }

        let first = vtables[0];
        let own_name = identifiers(bare_path(first.type_name.as_deref().unwrap_or_default())).last();
        let is_in_cpp_wrapper =
            first.language == Language::Cpp && own_name.is_none_or(|name| self.identifiers.contains(name));
        if first.is_described && !is_in_cpp_wrapper { Wrapping::Never } else { Wrapping::Possible }
    }
}

fn identifiers(name: &str) -> impl Iterator<Item = &str> {
    name.split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|part| !part.is_empty())
}

/// Returns the path that a text starts with, without its arguments.
fn bare_path(text: &str) -> &str {
    let text = text.trim_start_matches("(anonymous namespace)::");
    text.split(['<', '>', '(', ')', '+', ' ', ',']).next().unwrap_or_default()
}
