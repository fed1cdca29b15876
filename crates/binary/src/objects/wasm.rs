//! Reads a WebAssembly object file, as the [tool conventions] define one.
//!
//! Each function's body and each data segment becomes a section. A pointer to a function is really an index into a
//! table, but its relocation names the function, so it can be treated as an address.
//!
//! [tool conventions]: https://github.com/WebAssembly/tool-conventions/blob/main/Linking.md

use anyhow::{Context, Result, ensure};
use vtable_core::index_containing;
use wasmparser::{
    KnownCustom, Linking, Parser, Payload, RelocationEntry, RelocationType, SymbolFlags, SymbolInfo, TypeRef,
};

use super::{Definition, Destination, ObjectUnit, Place, Pointer};
use crate::Target;
use crate::image::LoadedSection;

pub const MAGIC: &[u8] = b"\0asm";

/// Whether a module is an object file. Linking drops this section, and with it all that tells a pointer from a number.
pub fn has_linking_section(bytes: &[u8]) -> Result<bool> {
    for payload in Parser::new(0).parse_all(bytes) {
        if matches!(payload?, Payload::CustomSection(section) if section.name() == "linking") {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The parts of a module that matter here.
#[derive(Default)]
struct Module<'a> {
    /// The names of the imported functions, whose indices come before those of the module's own.
    imported_functions: Vec<&'a str>,
    function_bodies: Vec<&'a [u8]>,
    /// The content of each data segment, after its offset in the data section.
    segments: Vec<(u64, &'a [u8])>,
    segment_names: Vec<&'a str>,
    symbols: Vec<SymbolInfo<'a>>,
    data_relocations: Vec<RelocationEntry>,
}

pub(super) fn read(bytes: &[u8]) -> Result<ObjectUnit<'_>> {
    let module = Module::parse(bytes)?;
    let mut unit = ObjectUnit {
        target: Target::WASM,
        has_symbol_sizes: true,
        sections: module.sections(),
        definitions: Vec::new(),
        pointers: Vec::new(),
    };

    let mut destinations = Vec::new();
    for symbol in &module.symbols {
        let definition = module.definition(symbol);
        destinations.push(match &definition {
            Some(definition) if !definition.is_global => Destination::Local(definition.place),
            _ => Destination::Global(module.name_of(symbol)),
        });
        unit.definitions.extend(definition);
    }

    for relocation in &module.data_relocations {
        if matches!(relocation.ty, RelocationType::TableIndexI32 | RelocationType::MemoryAddrI32) {
            unit.pointers.push(Pointer {
                place: module
                    .place_in_data(relocation.offset.into())
                    .context("a relocation is outside the data")?,
                destination: *destinations.get(relocation.index as usize).context("a symbol is missing")?,
                addend: relocation.addend,
            });
        }
    }
    Ok(unit)
}

impl<'a> Module<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut module = Self::default();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        let import = import?;
                        match import.ty {
                            TypeRef::Func(_) => module.imported_functions.push(import.name),
                            TypeRef::Memory(memory) => ensure!(!memory.memory64, "wasm64 isn't supported"),
                            _ => {}
                        }
                    }
                }
                Payload::CodeSectionEntry(body) => module.function_bodies.push(body.as_bytes()),
                Payload::DataSection(segments) => {
                    let section_start = segments.range().start;
                    for segment in segments {
                        let segment = segment?;
                        let content_start = segment.range.end - segment.data.len() as u64;
                        module.segments.push((content_start - section_start, segment.data));
                    }
                }
                Payload::CustomSection(section) => match section.as_known() {
                    KnownCustom::Linking(subsections) => {
                        for subsection in subsections {
                            module.add_linking_subsection(subsection?)?;
                        }
                    }
                    KnownCustom::Reloc(relocations) if section.name() == "reloc.DATA" => {
                        module.data_relocations =
                            relocations.entries().into_iter().collect::<Result<_, _>>()?;
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(module)
    }

    fn add_linking_subsection(&mut self, subsection: Linking<'a>) -> Result<()> {
        match subsection {
            Linking::SymbolTable(symbols) => self.symbols = symbols.into_iter().collect::<Result<_, _>>()?,
            Linking::SegmentInfo(segments) => {
                for segment in segments {
                    self.segment_names.push(segment?.name);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns a section for each data segment, and then one for each function.
    fn sections(&self) -> Vec<LoadedSection<'a>> {
        let section = |bytes: &'a [u8], is_code, is_constant| LoadedSection {
            addresses: 0..bytes.len() as u64,
            bytes,
            is_code,
            is_constant,
            is_got: false,
        };
        let mut sections = Vec::new();
        for (index, &(_, bytes)) in self.segments.iter().enumerate() {
            let name = self.segment_names.get(index).copied().unwrap_or_default();
            sections.push(section(bytes, false, crate::is_name_of_constants(name)));
        }
        sections.extend(self.function_bodies.iter().map(|body| section(body, true, false)));
        sections
    }

    fn name_of(&self, symbol: &SymbolInfo<'a>) -> &'a str {
        match *symbol {
            SymbolInfo::Data { name, .. } | SymbolInfo::Func { name: Some(name), .. } => name,
            SymbolInfo::Func { index, .. } => self.imported_functions.get(index as usize).unwrap_or(&""),
            _ => "",
        }
    }

    /// Returns the definition of a symbol, if it is one of the module's own functions or variables.
    fn definition(&self, symbol: &SymbolInfo<'a>) -> Option<Definition<'a>> {
        let (flags, place, size) = match *symbol {
            SymbolInfo::Func { flags, index, .. } => {
                let position = (index as usize).checked_sub(self.imported_functions.len())?;
                let size = self.function_bodies.get(position)?.len() as u64;
                (flags, Place { section: self.segments.len() + position, offset: 0 }, size)
            }
            SymbolInfo::Data { flags, symbol: Some(data), .. }
                if (data.index as usize) < self.segments.len() =>
            {
                (flags, Place { section: data.index as usize, offset: data.offset.into() }, data.size.into())
            }
            _ => return None,
        };
        let is_global = !flags.contains(SymbolFlags::BINDING_LOCAL);
        Some(Definition { name: self.name_of(symbol), place, size, is_global })
    }

    /// Converts an offset in the data section to a place in one of its segments.
    fn place_in_data(&self, offset: u64) -> Option<Place> {
        let section =
            index_containing(&self.segments, offset, |&(start, bytes)| start..start + bytes.len() as u64)?;
        Some(Place { section, offset: offset - self.segments[section].0 })
    }
}
