//! Finds what the debug information says of the types that have vtables.
//!
//! A large program has millions of entries, of which few matter here. So the units are read in parallel, and an entry's
//! attributes are decoded only if its abbreviation, which lists the tag and the attributes' names, shows that it is
//! wanted.

use std::collections::{HashMap, HashSet};

use gimli::{AttributeValue, Operation};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::classes::{ClassReader, CppClasses};
use super::{Entry, MAX_TYPE_CHAIN, Unit, entry_name, referenced_entry, split};
use crate::Executable;

const C_LANGUAGES: [gimli::DwLang; 4] =
    [gimli::DW_LANG_C, gimli::DW_LANG_C89, gimli::DW_LANG_C99, gimli::DW_LANG_C11];
/// How the names end, before their arguments, of the generic types that are listed in [`DebugTypes::wrappers`].
const WRAPPER_NAMES: [&str; 8] = ["optional", "variant", "expected", "Cell", "Mutex", "Lock", "Rc", "Arc"];

#[derive(Default)]
pub struct DebugTypes {
    pub cpp_classes: CppClasses,
    /// The name of each Rust vtable, such as `<Circle as Shape>`, by its address.
    pub rust_vtables: HashMap<u64, String>,
    /// The names of all Rust's vtables, including those that were merged with an identical one or optimised away.
    pub rust_vtable_names: HashSet<String>,
    /// C's static structs and arrays by address, each with the name of its type, if the type has one. C has no
    /// vtables of its own, so these are the candidates for hand-written ones.
    pub c_aggregates: HashMap<u64, Option<String>>,
    /// The unqualified names of the types that keep a flag or a count beside a value, such as `optional<Circle>` and
    /// `RefCell<dyn Shape>`.
    pub wrappers: HashSet<String>,
    /// The number of units whose debug information was split into a file that can't be found.
    pub missing_units: u64,
}

impl Executable {
    /// Reads the types that have vtables, or returns `None` if the file has no debug information.
    pub fn debug_types(&self) -> Option<DebugTypes> {
        self.with_dwarf(|dwarf| {
            let headers = dwarf.units().map_while(Result::ok).collect_vec();
            if headers.is_empty() {
                return None;
            }
            let program = self.path.as_path();
            split::with_package(program, |package| {
                let add_unit = |mut types: DebugTypes, header| {
                    let Ok(unit) = dwarf.unit(header) else { return types };
                    let unit = unit.unit_ref(dwarf);
                    // What was read before any damage still holds.
                    let mut add = |full_unit: Unit| _ = types.add_unit(full_unit);
                    if unit.dwo_id.is_none() {
                        add(unit);
                    } else if split::read_full_unit(unit, program, package, &mut add).is_none() {
                        types.missing_units += 1;
                    }
                    types
                };
                headers.into_par_iter().fold(DebugTypes::default, add_unit).reduce_with(DebugTypes::merged)
            })
        })
    }
}

impl DebugTypes {
    fn merged(mut self, other: Self) -> Self {
        self.cpp_classes.extend(other.cpp_classes);
        self.rust_vtables.extend(other.rust_vtables);
        self.rust_vtable_names.extend(other.rust_vtable_names);
        self.c_aggregates.extend(other.c_aggregates);
        self.wrappers.extend(other.wrappers);
        self.missing_units += other.missing_units;
        self
    }

    fn add_unit(&mut self, unit: Unit) -> gimli::Result<()> {
        let root = unit.entry(unit.header.root_offset())?;
        let Some(AttributeValue::Language(language)) = root.attr_value(gimli::DW_AT_language) else {
            return Ok(());
        };
        let is_c = C_LANGUAGES.contains(&language);
        let is_rust = language == gimli::DW_LANG_Rust;

        // The path through the tree, from a child of the unit's root to the current entry.
        let mut scopes = Vec::new();
        let mut parents = FxHashMap::default();
        let mut classes_with_vtables = Vec::new();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let depth = entries.next_depth();
            let offset = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            scopes.truncate((depth - 1).max(0) as usize);
            let parent = scopes.last().copied();
            scopes.push(offset);

            let has = |name| abbreviation.attributes().iter().any(|attribute| attribute.name() == name);
            match abbreviation.tag() {
                gimli::DW_TAG_variable if is_c && has(gimli::DW_AT_location) => {
                    self.c_aggregates.extend(c_aggregate(unit, unit.entry(offset)?));
                }
                gimli::DW_TAG_variable if is_rust && depth == 1 => {
                    self.add_rust_variable(unit, &unit.entry(offset)?)
                }
                gimli::DW_TAG_namespace if !is_rust => parents.extend(parent.map(|parent| (offset, parent))),
                gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type if !is_c => {
                    parents.extend(parent.map(|parent| (offset, parent)));
                    // Compilers give this attribute to a class that has a vtable pointer.
                    if has(gimli::DW_AT_containing_type) && !is_rust {
                        classes_with_vtables.push(offset);
                    } else if let Some(name) = entry_name(unit, &unit.entry(offset)?)
                        && is_wrapper(name)
                        && !self.wrappers.contains(name)
                    {
                        self.wrappers.insert(name.into());
                    }
                }
                _ => {}
            }
        }

        let mut reader = ClassReader::new(unit, parents);
        for offset in classes_with_vtables {
            reader.add_class(offset, &mut self.cpp_classes);
        }
        Ok(())
    }

    /// Adds a variable if it is a vtable. rustc names one `<Circle as Shape>::{vtable}`.
    fn add_rust_variable<'a>(&mut self, unit: Unit<'a>, variable: &Entry<'a>) {
        let Some(name) = entry_name(unit, variable).and_then(|name| name.strip_suffix("::{vtable}")) else {
            return;
        };
        self.rust_vtable_names.insert(name.into());
        if let Some(address) = static_address(unit, variable) {
            self.rust_vtables.insert(address, name.into());
        }
    }
}

fn is_wrapper(name: &str) -> bool {
    name.split_once('<').is_some_and(|(bare, _)| WRAPPER_NAMES.iter().any(|end| bare.ends_with(end)))
}

/// Returns the address of a variable, if it is static.
fn static_address<'a>(unit: Unit<'a>, variable: &Entry<'a>) -> Option<u64> {
    let location = variable.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
    match location.operations(unit.encoding()).next().ok()?? {
        Operation::Address { address } => Some(address),
        Operation::AddressIndex { index } => unit.address(index).ok(),
        _ => None,
    }
}

/// Returns the address of a variable that is a static struct or array, with the name of its type. If the type is a
/// typedef, that is the typedef's name, and not the name of the struct behind it.
fn c_aggregate<'a>(unit: Unit<'a>, variable: Entry<'a>) -> Option<(u64, Option<String>)> {
    let address = static_address(unit, &variable)?;
    // A definition may leave its type to an earlier declaration.
    let mut entry = referenced_entry(unit, &variable, gimli::DW_AT_specification).unwrap_or(variable);

    let mut type_name = None;
    for _ in 0..MAX_TYPE_CHAIN {
        entry = referenced_entry(unit, &entry, gimli::DW_AT_type)?;
        type_name = type_name.or(entry_name(unit, &entry));
        match entry.tag() {
            gimli::DW_TAG_structure_type | gimli::DW_TAG_array_type => {
                return Some((address, type_name.map(String::from)));
            }
            gimli::DW_TAG_pointer_type => return None,
            _ => {}
        }
    }
    None
}
