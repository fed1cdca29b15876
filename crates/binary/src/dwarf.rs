//! Reads DWARF debug information: lines of source, the sizes of classes, and the types of variables and functions.
//!
//! `profile` needs the line of each call. `weigh` needs the types, to find vtables and the sizes of their objects.
//! `race` checks the return type of a rival's `race_run`.
//!
//! DWARF describes each compilation unit as a tree of debugging information entries. An entry has a tag (`DW_TAG_*`)
//! that says what it is, and attributes (`DW_AT_*`), some of which refer to other entries. A large program has millions
//! of entries, of which few matter here. So the units are read in parallel, and an entry's attributes are decoded only
//! if its abbreviation, which lists the tag and the attributes' names, shows that it is wanted.

use std::collections::{HashMap, HashSet};
use std::iter;

use gimli::{AttributeValue, Dwarf, DwarfSections, EndianSlice, LittleEndian, Operation, UnitOffset};
use itertools::Itertools;
use object::{Object, ObjectSection};
use rayon::prelude::*;

use crate::Executable;

type DwarfBytes<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, DwarfBytes<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<DwarfBytes<'a>>;

/// The most typedefs and qualifiers that are followed from one entry. A damaged file may have a circle of them.
const MAX_TYPE_CHAIN: usize = 16;
const C_LANGUAGES: [gimli::DwLang; 4] =
    [gimli::DW_LANG_C, gimli::DW_LANG_C89, gimli::DW_LANG_C99, gimli::DW_LANG_C11];
/// A section whose name contains one of these holds location lists or address ranges, and is left out when types are
/// read. Such sections are half of the debug information. Lines do need the ranges, but `addr2line` loads its own.
const UNNEEDED_SECTIONS: [&str; 3] = ["loc", "rng", "range"];

/// What the debug information says about the types that have vtables.
#[derive(Default)]
pub struct DebugTypes {
    /// The qualified name and the size of each C++ class that has a vtable. The names have their spaces removed,
    /// so that they can be matched with demangled names, which may be spaced differently.
    pub cpp_classes: HashSet<(String, u64)>,
    /// The name of each Rust vtable, such as `<Circle as Shape>`, by its address.
    pub rust_vtables: HashMap<u64, String>,
    /// C's static structs and arrays by address, each with the name of its type, if the type has one. C has no
    /// vtables of its own, so these are the candidates for hand-written ones.
    pub c_aggregates: HashMap<u64, Option<String>>,
}

/// A function that an instruction belongs to. Inlining gives one instruction several.
pub struct InlinedFrame<'a> {
    /// The function's mangled name, or its plain one if it has no other.
    pub function: Option<String>,
    /// The file and the line of the instruction or, in an outer function, those of the call that was inlined.
    pub line: Option<(&'a str, u64)>,
}

impl Executable {
    /// Returns the function that an instruction was compiled from, and then each function that it was inlined into.
    /// There are none if the file has no debug information for it.
    pub fn inlined_frames(&self, address: u64) -> impl Iterator<Item = InlinedFrame<'_>> {
        let mut frames = self.line_table().and_then(|table| table.find_frames(address).ok());
        iter::from_fn(move || frames.as_mut()?.next().ok()?).map(|frame| InlinedFrame {
            function: frame.function.and_then(|function| Some(function.raw_name().ok()?.into_owned())),
            line: frame.location.and_then(|location| Some((location.file?, location.line?.into()))),
        })
    }

    /// Returns the file and the line of an instruction, and then those of each call that it was inlined into.
    pub fn source_lines(&self, address: u64) -> impl Iterator<Item = (&str, u64)> {
        self.inlined_frames(address).filter_map(|frame| frame.line)
    }

    pub(crate) fn line_table(&self) -> Option<&addr2line::Loader> {
        let load = || {
            // The loader opens the path again, and would give wrong lines if the program has been rebuilt since.
            if !self.is_unchanged_on_disk() {
                return None;
            }
            addr2line::Loader::new(&self.debug_file.path).ok()
        };
        self.line_table.get_or_init(load).as_ref()
    }

    /// Whether the C function of this name returns a 64-bit integer, or `None` if the debug information doesn't say.
    pub fn returns_64_bit_integer(&self, function: &str) -> Option<bool> {
        self.with_dwarf(|dwarf| {
            let mut units = dwarf.units().map_while(|header| dwarf.unit(header.ok()?).ok());
            units.find_map(|unit| {
                let unit = unit.unit_ref(dwarf);
                has_64_bit_integer_type(unit, find_c_function(unit, function)?)
            })
        })
    }

    /// Reads the types that have vtables, or returns `None` if the file has no debug information.
    pub fn debug_types(&self) -> Option<DebugTypes> {
        self.with_dwarf(|dwarf| {
            let headers = dwarf.units().map_while(Result::ok).collect_vec();
            if headers.is_empty() {
                return None;
            }
            let add_unit = |mut types: DebugTypes, header| {
                // What was read before any damage still holds.
                if let Ok(unit) = dwarf.unit(header) {
                    _ = types.add_unit(unit.unit_ref(dwarf));
                }
                types
            };
            headers.into_par_iter().fold(DebugTypes::default, add_unit).reduce_with(DebugTypes::merged)
        })
    }

    /// Decompresses the DWARF sections, and lends them to `read`.
    fn with_dwarf<T>(&self, read: impl FnOnce(&Dwarf<DwarfBytes>) -> Option<T>) -> Option<T> {
        let file = self.parsed_debug_file();
        let load_section = |id: gimli::SectionId| {
            let is_needed = !UNNEEDED_SECTIONS.iter().any(|part| id.name().contains(part));
            match file.section_by_name(id.name()) {
                Some(section) if is_needed => section.uncompressed_data(),
                _ => Ok(Default::default()),
            }
        };
        let sections = DwarfSections::load(load_section).ok()?;
        read(&sections.borrow(|section| EndianSlice::new(section, LittleEndian)))
    }
}

impl DebugTypes {
    fn merged(mut self, other: Self) -> Self {
        self.cpp_classes.extend(other.cpp_classes);
        self.rust_vtables.extend(other.rust_vtables);
        self.c_aggregates.extend(other.c_aggregates);
        self
    }

    fn add_unit(&mut self, unit: Unit) -> gimli::Result<()> {
        let root = unit.entry(unit.header.root_offset())?;
        let Some(AttributeValue::Language(language)) = root.attr_value(gimli::DW_AT_language) else {
            return Ok(());
        };
        let is_c = C_LANGUAGES.contains(&language);
        let is_rust = language == gimli::DW_LANG_Rust;

        // The path through the tree, from the unit's root to the current entry.
        let mut scopes = Vec::new();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let depth = entries.next_depth();
            let offset = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            scopes.truncate(depth.max(0) as usize);
            scopes.push(offset);

            let has = |name| abbreviation.attributes().iter().any(|attribute| attribute.name() == name);
            match abbreviation.tag() {
                gimli::DW_TAG_variable if is_c && has(gimli::DW_AT_location) => {
                    if let Some((address, type_name)) = c_aggregate(unit, unit.entry(offset)?) {
                        self.c_aggregates.insert(address, type_name);
                    }
                }
                gimli::DW_TAG_variable if is_rust && depth == 1 => {
                    if let Some((address, name)) = rust_vtable(unit, &unit.entry(offset)?) {
                        self.rust_vtables.insert(address, name);
                    }
                }
                // Compilers give this attribute to a class that has a vtable pointer.
                gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type
                    if has(gimli::DW_AT_containing_type) =>
                {
                    if let Some(class) = cpp_class(unit, &scopes) {
                        self.cpp_classes.insert(class);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn entry_name<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> Option<&'a str> {
    unit.attr_string(entry.attr_value(gimli::DW_AT_name)?).ok()?.to_string().ok()
}

/// Returns the entry that an attribute refers to, if that is in the same unit.
fn referenced_entry<'a>(unit: Unit<'a>, entry: &Entry<'a>, attribute: gimli::DwAt) -> Option<Entry<'a>> {
    let AttributeValue::UnitRef(offset) = entry.attr_value(attribute)? else { return None };
    unit.entry(offset).ok()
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

/// Returns the address and the name of a variable that is a vtable. rustc names one `<Circle as Shape>::{vtable}`.
fn rust_vtable<'a>(unit: Unit<'a>, variable: &Entry<'a>) -> Option<(u64, String)> {
    let name = entry_name(unit, variable)?.strip_suffix("::{vtable}")?;
    Some((static_address(unit, variable)?, name.into()))
}

/// Returns the qualified name and the size of the class that is the last of `scopes`. The first is the unit's root.
fn cpp_class(unit: Unit, scopes: &[UnitOffset]) -> Option<(String, u64)> {
    let entries: Vec<_> = scopes.get(1..)?.iter().map(|&offset| unit.entry(offset)).try_collect().ok()?;
    let mut names = entries.iter().map(|entry| entry_name(unit, entry).unwrap_or("(anonymous namespace)"));
    let qualified_name = names.join("::").replace(' ', "");
    let size = entries.last()?.attr_value(gimli::DW_AT_byte_size)?.udata_value()?;
    Some((qualified_name, size))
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

/// Finds the external function of this name that has C linkage.
fn find_c_function<'a>(unit: Unit<'a>, name: &str) -> Option<Entry<'a>> {
    let mut entries = unit.entries();
    loop {
        let entry = entries.next_dfs().ok()??;
        // A function of the same name in a C++ class or namespace has a mangled linkage name too.
        if entry.tag() == gimli::DW_TAG_subprogram
            && entry_name(unit, entry) == Some(name)
            && entry.has_attr(gimli::DW_AT_external)
            && !entry.has_attr(gimli::DW_AT_linkage_name)
        {
            return Some(entry.clone());
        }
    }
}

/// Whether an entry's type is a 64-bit integer, behind any typedef, `const` or enum. A function's type is that of its
/// result.
fn has_64_bit_integer_type<'a>(unit: Unit<'a>, mut entry: Entry<'a>) -> Option<bool> {
    for _ in 0..MAX_TYPE_CHAIN {
        let is_void = !entry.has_attr(gimli::DW_AT_type);
        if is_void {
            return Some(false);
        }
        entry = referenced_entry(unit, &entry, gimli::DW_AT_type)?;

        if let Some(AttributeValue::Encoding(encoding)) = entry.attr_value(gimli::DW_AT_encoding) {
            let bytes = entry.attr_value(gimli::DW_AT_byte_size)?.udata_value()?;
            return Some(bytes == 8 && [gimli::DW_ATE_signed, gimli::DW_ATE_unsigned].contains(&encoding));
        }
        let wraps_another_type = matches!(
            entry.tag(),
            gimli::DW_TAG_typedef | gimli::DW_TAG_const_type | gimli::DW_TAG_enumeration_type
        );
        if !wraps_another_type {
            return Some(false);
        }
    }
    None
}
