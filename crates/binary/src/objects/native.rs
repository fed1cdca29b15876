//! Reads an object file in ELF, Mach-O or COFF.

use anyhow::{Context, Result, ensure};
use object::{
    Architecture, BinaryFormat, Object, ObjectSection, ObjectSymbol, Relocation, RelocationKind,
    RelocationTarget, SectionIndex, SymbolKind,
};
use rustc_hash::FxHashMap;

use super::{Definition, Destination, ONLY_INTERMEDIATE_CODE, ObjectUnit, Place, Pointer};
use crate::Target;
use crate::contents::is_marker;
use crate::loader::{describe_section, takes_addresses};
use crate::target::WITHOUT_TOP_BYTE;

/// gcc defines this symbol in an object that holds nothing but intermediate code.
const GCC_SLIM_LTO_SYMBOL: &str = "__gnu_lto_slim";

pub(super) fn read(bytes: &[u8]) -> Result<ObjectUnit<'_>> {
    let file = object::File::parse(bytes).context("it is cut short or damaged")?;
    ensure!(file.symbol_by_name(GCC_SLIM_LTO_SYMBOL).is_none(), ONLY_INTERMEDIATE_CODE);
    let mut unit = ObjectUnit {
        target: Target::of(&file)?,
        has_symbol_sizes: file.format() == BinaryFormat::Elf,
        sections: Vec::new(),
        definitions: Vec::new(),
        pointers: Vec::new(),
    };

    let mut reader = NativeReader { file: &file, sections: FxHashMap::default() };
    for section in file.sections().filter(takes_addresses) {
        reader.sections.insert(section.index(), (unit.sections.len(), section.address()));
        unit.sections.push(describe_section(&section)?);
    }

    for symbol in file.symbols() {
        let name = reader.name_of(&symbol);
        let is_label = unit.has_symbol_sizes && symbol.size() == 0 && symbol.is_local();
        if symbol.kind() != SymbolKind::Section
            && !is_marker(name)
            && !is_label
            && let Some(place) = reader.place_of(&symbol)
        {
            unit.definitions.push(Definition {
                name,
                place,
                size: symbol.size(),
                is_global: symbol.is_global(),
            });
        }
    }

    for (position, section) in file.sections().filter(takes_addresses).enumerate() {
        if unit.sections[position].is_code {
            continue;
        }
        for (offset, relocation) in section.relocations() {
            let place = Place { section: position, offset };
            unit.pointers.extend(reader.pointer(&unit, place, &relocation));
        }
    }
    Ok(unit)
}

struct NativeReader<'a, 'b> {
    file: &'b object::File<'a>,
    /// The position in the unit of each section that would be loaded, and its address in the file. Only Mach-O gives
    /// the sections of an object different addresses.
    sections: FxHashMap<SectionIndex, (usize, u64)>,
}

impl<'a> NativeReader<'a, '_> {
    /// Returns a symbol's name, without the underscore that Mach-O and 32-bit Windows put before it.
    fn name_of(&self, symbol: &object::Symbol<'a, '_>) -> &'a str {
        let name = symbol.name().unwrap_or_default();
        let has_underscore = match self.file.format() {
            BinaryFormat::MachO => true,
            BinaryFormat::Coff => self.file.architecture() == Architecture::I386,
            _ => false,
        };
        if has_underscore { name.strip_prefix('_').unwrap_or(name) } else { name }
    }

    fn place_of(&self, symbol: &object::Symbol) -> Option<Place> {
        self.place_at(symbol.section_index()?, symbol.address())
    }

    fn place_at(&self, section: SectionIndex, address: u64) -> Option<Place> {
        let &(position, section_address) = self.sections.get(&section)?;
        Some(Place { section: position, offset: address.wrapping_sub(section_address) })
    }

    /// Returns the pointer that a relocation at `place` stands for, or `None` if it writes anything else.
    fn pointer(&self, unit: &ObjectUnit, place: Place, relocation: &Relocation) -> Option<Pointer<'a>> {
        let is_pointer = relocation.kind() == RelocationKind::Absolute
            && u64::from(relocation.size()) == 8 * unit.target.word_bytes
            && relocation.subtractor().is_none();
        if !is_pointer {
            return None;
        }

        let mut addend = relocation.addend();
        if relocation.has_implicit_addend() {
            let bytes = unit.sections[place.section].bytes.get(place.offset as usize..)?;
            addend = addend.wrapping_add(unit.target.sign_extend(unit.target.read_word(bytes)?));
        }
        if self.file.format() == BinaryFormat::MachO {
            addend &= WITHOUT_TOP_BYTE as i64;
        }
        let destination = match relocation.target() {
            RelocationTarget::Section(section) => Destination::Local(self.place_at(section, 0)?),
            RelocationTarget::Symbol(index) => {
                let symbol = self.file.symbol_by_index(index).ok()?;
                if symbol.is_global() || symbol.is_undefined() {
                    Destination::Global(self.name_of(&symbol))
                } else {
                    Destination::Local(self.place_of(&symbol)?)
                }
            }
            _ => return None,
        };
        Some(Pointer { place, destination, addend })
    }
}
