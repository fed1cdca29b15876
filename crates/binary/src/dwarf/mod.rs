//! Reads DWARF debug information: lines of source, the sizes of classes, and the types of variables and functions.
//!
//! `profile` needs the line of each call. `weigh` needs the types, to find vtables and the sizes of their objects.
//! `race` checks the return type of a rival's `race_run`.
//!
//! DWARF describes each compilation unit as a tree of debugging information entries. An entry has a tag (`DW_TAG_*`)
//! that says what it is, and attributes (`DW_AT_*`), some of which refer to other entries.
//!
//! `types` searches those trees for what `weigh` needs, `classes` reads the layouts of C++'s classes, and `split` finds
//! the units that are in other files.

mod classes;
mod split;
mod types;

use std::borrow::Cow;
use std::iter;

pub use classes::{CppBase, CppClass, CppClasses, TypeLayout};
use gimli::{AttributeValue, Dwarf, DwarfSections, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};
pub use types::DebugTypes;

use crate::Executable;

type DwarfBytes<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, DwarfBytes<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<DwarfBytes<'a>>;

/// The most typedefs and qualifiers that are followed from one entry. A damaged file may have a circle of them.
const MAX_TYPE_CHAIN: usize = 16;
/// A section whose name contains one of these holds location lists or address ranges, and is left out when types are
/// read. Such sections are half of the debug information. Lines do need the ranges, but `addr2line` loads its own.
const UNNEEDED_SECTIONS: [&str; 3] = ["loc", "rng", "range"];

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

    /// Decompresses the DWARF sections, and lends them to `read`.
    fn with_dwarf<T>(&self, read: impl FnOnce(&Dwarf<DwarfBytes>) -> Option<T>) -> Option<T> {
        let file = self.parsed_debug_file();
        let load = |id: gimli::SectionId| {
            let is_needed = !UNNEEDED_SECTIONS.iter().any(|part| id.name().contains(part));
            if is_needed { section_data(&file, id.name()) } else { Ok(Cow::default()) }
        };
        let sections = DwarfSections::load(load).ok()?;
        read(&sections.borrow(|section| as_dwarf_bytes(section)))
    }
}

/// Returns the content of a section, which is empty if the file lacks it.
fn section_data<'a>(file: &object::File<'a>, name: &str) -> anyhow::Result<Cow<'a, [u8]>> {
    match file.section_by_name(name) {
        Some(section) => Ok(section.uncompressed_data()?),
        None => Ok(Cow::default()),
    }
}

fn as_dwarf_bytes(section: &[u8]) -> DwarfBytes<'_> {
    EndianSlice::new(section, LittleEndian)
}

fn entry_name<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> Option<&'a str> {
    unit.attr_string(entry.attr_value(gimli::DW_AT_name)?).ok()?.to_string().ok()
}

/// Returns the entry that an attribute refers to, if that is in the same unit.
fn referenced_entry<'a>(unit: Unit<'a>, entry: &Entry<'a>, attribute: gimli::DwAt) -> Option<Entry<'a>> {
    let offset = match entry.attr_value(attribute)? {
        AttributeValue::UnitRef(offset) => offset,
        AttributeValue::DebugInfoRef(offset) => offset.to_unit_offset(&unit.header)?,
        _ => return None,
    };
    unit.entry(offset).ok()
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
