//! What the debug information says of types and of static variables.

use std::collections::{HashMap, HashSet};

use gimli::{AttributeValue, Dwarf, DwarfSections, EndianSlice, LittleEndian, Operation, UnitOffset};
use itertools::Itertools;
use object::{Object, ObjectSection};
use rayon::prelude::*;

use super::{Executable, parsed};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, Bytes<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Bytes<'a>>;

/// Of typedefs and qualifiers. A damaged file may have a circle of them.
const LONGEST_CHAIN: usize = 16;

#[derive(Default)]
pub struct Described {
    /// The name and the size of each C++ class that has a vtable. The names have no spaces.
    pub classes: HashSet<(String, u64)>,
    /// By address, such as `<Circle as Shape>`.
    pub rust_vtables: HashMap<u64, String>,
    /// C's static structs and arrays by address, each with the name of its type, if that has one.
    pub aggregates: HashMap<u64, Option<String>>,
}

impl Executable {
    fn with_dwarf<T>(&self, read: impl FnOnce(&Dwarf<Bytes>) -> Option<T>) -> Option<T> {
        let file = parsed(&self.debug.1);
        let section = |id: gimli::SectionId| {
            // Only lines and local variables need these, which are half of the whole.
            let is_needed = !["loc", "rng", "range"].iter().any(|part| id.name().contains(part));
            let section = file.section_by_name(id.name()).filter(|_| is_needed);
            section.map_or(Ok(Default::default()), |section| section.uncompressed_data())
        };
        read(&DwarfSections::load(section).ok()?.borrow(|section| EndianSlice::new(section, LittleEndian)))
    }

    /// Of a C function. `None` unless its debug information tells.
    pub fn returns_64_bit_integer(&self, function: &str) -> Option<bool> {
        self.with_dwarf(|dwarf| {
            let mut units = dwarf.units().map_while(|header| dwarf.unit(header.ok()?).ok());
            units.find_map(|unit| returns_64_bit_integer(unit.unit_ref(dwarf), function))
        })
    }

    /// `None` if it has no debug information.
    pub fn described(&self) -> Option<Described> {
        self.with_dwarf(|dwarf| {
            let headers = dwarf.units().map_while(Result::ok).collect_vec();
            headers.first()?;
            let with_unit = |mut described: Described, header| {
                // What came before any damage still holds.
                _ = dwarf.unit(header).and_then(|unit| described.add(unit.unit_ref(dwarf)));
                described
            };
            headers.into_par_iter().fold(Described::default, with_unit).reduce_with(|mut all, more| {
                all.classes.extend(more.classes);
                all.rust_vtables.extend(more.rust_vtables);
                all.aggregates.extend(more.aggregates);
                all
            })
        })
    }
}

impl Described {
    fn add(&mut self, unit: Unit) -> gimli::Result<()> {
        let language = unit.entry(unit.header.root_offset())?.attr_value(gimli::DW_AT_language);
        let Some(AttributeValue::Language(language)) = language else { return Ok(()) };
        let is_c = [gimli::DW_LANG_C, gimli::DW_LANG_C89, gimli::DW_LANG_C99, gimli::DW_LANG_C11]
            .contains(&language);
        let (mut entries, mut scopes) = (unit.entries_raw(None)?, Vec::new());
        while !entries.is_empty() {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(form) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(form.attributes())?;
            scopes.truncate(depth.max(0) as usize);
            scopes.push(offset);
            let has = |name| form.attributes().iter().any(|attribute| attribute.name() == name);
            match form.tag() {
                gimli::DW_TAG_variable if is_c && has(gimli::DW_AT_location) => {
                    self.aggregates.extend(aggregate(unit, unit.entry(offset)?))
                }
                gimli::DW_TAG_variable if language == gimli::DW_LANG_Rust && depth == 1 => {
                    let variable = unit.entry(offset)?;
                    let name = name(unit, &variable).and_then(|name| name.strip_suffix("::{vtable}"));
                    self.rust_vtables.extend(address(unit, &variable).zip(name.map(String::from)))
                }
                gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type
                    if has(gimli::DW_AT_containing_type) =>
                {
                    self.classes.extend(class(unit, &scopes))
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn name<'a>(unit: Unit<'a>, entry: &Entry<'a>) -> Option<&'a str> {
    unit.attr_string(entry.attr_value(gimli::DW_AT_name)?).ok()?.to_string().ok()
}

fn linked<'a>(unit: Unit<'a>, entry: &Entry<'a>, link: gimli::DwAt) -> Option<Entry<'a>> {
    let AttributeValue::UnitRef(offset) = entry.attr_value(link)? else { return None };
    unit.entry(offset).ok()
}

fn address<'a>(unit: Unit<'a>, variable: &Entry<'a>) -> Option<u64> {
    let location = variable.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
    match location.operations(unit.encoding()).next().ok()?? {
        Operation::Address { address } => Some(address),
        Operation::AddressIndex { index } => unit.address(index).ok(),
        _ => None,
    }
}

/// `scopes` go from the unit to the class.
fn class(unit: Unit, scopes: &[UnitOffset]) -> Option<(String, u64)> {
    let entries: Vec<_> =
        scopes.get(1..)?.iter().map(|&offset| unit.entry(offset).ok()).collect::<Option<_>>()?;
    let path = entries.iter().map(|entry| name(unit, entry).unwrap_or("(anonymous namespace)")).join("::");
    Some((path.replace(' ', ""), entries.last()?.attr_value(gimli::DW_AT_byte_size)?.udata_value()?))
}

fn aggregate<'a>(unit: Unit<'a>, variable: Entry<'a>) -> Option<(u64, Option<String>)> {
    let address = address(unit, &variable)?;
    let declared = linked(unit, &variable, gimli::DW_AT_specification).unwrap_or(variable);
    let chain = std::iter::successors(Some(declared), |entry| linked(unit, entry, gimli::DW_AT_type));
    let mut alias = None;
    for kind in chain.skip(1).take(LONGEST_CHAIN) {
        alias = alias.or(name(unit, &kind));
        match kind.tag() {
            gimli::DW_TAG_structure_type | gimli::DW_TAG_array_type => {
                return Some((address, alias.map(String::from)));
            }
            gimli::DW_TAG_pointer_type => break,
            _ => {}
        }
    }
    None
}

/// `None` if the unit doesn't describe the function.
fn returns_64_bit_integer(unit: Unit, function: &str) -> Option<bool> {
    let (mut entries, mut entry) = (unit.entries(), None);
    while entry.is_none() {
        let next = entries.next_dfs().ok()??;
        // A namesake in a C++ class or namespace has a mangled name.
        let is_it = next.tag() == gimli::DW_TAG_subprogram
            && name(unit, next) == Some(function)
            && next.has_attr(gimli::DW_AT_external)
            && !next.has_attr(gimli::DW_AT_linkage_name);
        entry = is_it.then(|| next.clone());
    }
    // Through any typedef, qualifier or enum.
    loop {
        let typed = entry?;
        if !typed.has_attr(gimli::DW_AT_type) {
            return Some(false);
        }
        let kind = linked(unit, &typed, gimli::DW_AT_type)?;
        match (kind.attr_value(gimli::DW_AT_encoding), kind.tag()) {
            (Some(AttributeValue::Encoding(encoding)), _) => {
                let bytes = kind.attr_value(gimli::DW_AT_byte_size)?.udata_value()?;
                return Some(
                    bytes == 8 && [gimli::DW_ATE_signed, gimli::DW_ATE_unsigned].contains(&encoding),
                );
            }
            (_, gimli::DW_TAG_typedef | gimli::DW_TAG_const_type | gimli::DW_TAG_enumeration_type) => {
                entry = Some(kind)
            }
            _ => return Some(false),
        }
    }
}
