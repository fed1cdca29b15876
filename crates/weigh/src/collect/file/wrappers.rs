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

/// What comes just before `dyn` in the name of a shared object that has no cell.
const SHARED_POINTERS: [&str; 2] = ["Rc<", "Arc<"];

/// Whether the objects of a type may be kept beside a flag.
#[derive(Clone, Copy, PartialEq)]
pub enum Wrapping {
    /// The debug information names no such wrapper of the type.
    Never,
    /// The program has a cell or a lock for one of the type's traits, with so many bytes of state. It doesn't share
    /// that trait's objects without one.
    Cell(u64),
    Possible,
}

#[derive(Default)]
pub struct Wrappers {
    /// The size of the state in the cell or the lock that holds each trait's objects, by the trait's name.
    cell_bytes: HashMap<String, u64>,
    /// The traits whose objects are shared without a cell or a lock.
    shared_without_cell: HashSet<String>,
    /// Every identifier in the name of any wrapper.
    identifiers: HashSet<String>,
}

impl Wrappers {
    pub fn find(file: &ParsedFile) -> Self {
        let mut wrappers = Self::default();
        for name in file.debug_types.iter().flat_map(|types| &types.wrappers) {
            wrappers.identifiers.extend(identifiers(name).map(String::from));
            wrappers.add_rust_wrappers_in(name);
        }

        for symbol in file.symbols.iter().filter(|_| file.image.may_have_rust) {
            if ["RefCell", "Mutex", "RwLock", "Rc", "Arc"]
                .iter()
                .any(|wrapper| symbol.mangled.contains(wrapper))
            {
                wrappers.add_rust_wrappers_in(&demangle(&symbol.mangled));
            }
        }
        wrappers
    }

    /// Notes each part of a name that is like `RefCell<dyn Shape>`, `Mutex<(dyn Shape + Send)>` or `Rc<dyn Shape>`.
    fn add_rust_wrappers_in(&mut self, name: &str) {
        for (position, keyword) in name.match_indices("dyn ") {
            let before = name[..position].trim_end_matches('(');
            let trait_name = bare_path(&name[position + keyword.len()..]);
            if let Some(&(_, bytes)) = CELLS.iter().find(|(cell, _)| before.ends_with(cell)) {
                let greatest = self.cell_bytes.entry(trait_name.into()).or_default();
                *greatest = bytes.max(*greatest);
            } else if SHARED_POINTERS.iter().any(|pointer| before.ends_with(pointer)) {
                self.shared_without_cell.insert(trait_name.into());
            }
        }
    }

    /// `vtables` are all those of one type.
    pub fn wrapping_of(&self, vtables: &[&Vtable]) -> Wrapping {
        for trait_name in vtables.iter().filter_map(|vtable| vtable.interface.as_deref()).map(bare_path) {
            if let Some(&bytes) = self.cell_bytes.get(trait_name) {
                return if self.shared_without_cell.contains(trait_name) {
                    Wrapping::Possible
                } else {
                    Wrapping::Cell(bytes)
                };
            }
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
