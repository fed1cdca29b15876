//! Joins object files into one image. It is a linker that never writes any code.
//!
//! Every object that uses an inline function or a template has its own copy, and so it is with their vtables. The first
//! definition of each global symbol wins here. A section that holds nothing but losing definitions is dropped.

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::{Destination, ObjectUnit, Place};
use crate::contents::extend_to_next_symbol;
use crate::image::{LoadedSection, RelocatedWord};
use crate::loader::ADDRESS_LIMIT;
use crate::{FileContents, Image, Symbol, Word};

/// Each section starts at a multiple of this, after a gap, so that nothing seems to run on from the one before.
const SECTION_ALIGNMENT: u64 = 64;

/// The address that each section of one unit was given, or `None` if it was dropped.
struct SectionAddresses(Vec<Option<u64>>);

impl SectionAddresses {
    fn address_of(&self, place: Place) -> Option<u64> {
        Some(self.0[place.section]?.wrapping_add(place.offset))
    }
}

#[derive(Default)]
struct Linker<'a> {
    sections: Vec<LoadedSection<'a>>,
    symbols: Vec<Symbol>,
    /// The starts of the losing definitions in sections that were kept. They end the symbols before them.
    losers: Vec<u64>,
    globals: FxHashMap<&'a str, u64>,
}

pub(super) fn link(units: Vec<ObjectUnit<'_>>) -> Result<FileContents<'_>> {
    let first = units.first().context("it holds no object file")?;
    let target = first.target;
    let has_symbol_sizes = first.has_symbol_sizes;
    ensure!(
        units.iter().all(|unit| unit.target == target),
        "its members are for different targets: weigh each target's object files separately"
    );

    let mut linker = Linker::default();
    let mut addresses_by_unit = Vec::new();
    for unit in &units {
        let addresses = linker.place_sections(unit)?;
        linker.define_symbols(unit, &addresses);
        addresses_by_unit.push(addresses);
    }

    let Linker { sections, mut symbols, losers, globals } = linker;
    let mut image = Image::new(target, sections);
    let mut relocated = Vec::new();
    for (unit, addresses) in units.iter().zip(&addresses_by_unit) {
        for pointer in &unit.pointers {
            let Some(address) = addresses.address_of(pointer.place) else { continue };
            let at = |start: u64| image.address_or_number(start.wrapping_add_signed(pointer.addend));
            let word = match pointer.destination {
                Destination::Local(place) => addresses.address_of(place).map_or(Word::OPAQUE, at),
                Destination::Global(name) => globals.get(name).copied().map_or(Word::Import(name), at),
            };
            relocated.push(RelocatedWord::without_entry(address, word));
        }
    }
    image.set_relocated(relocated);

    let nameless =
        |address| Symbol { address, size: 0, end: address, mangled: String::new(), is_code: false };
    symbols.extend(losers.into_iter().map(nameless));
    symbols.sort_by_key(|symbol| (symbol.address, symbol.size));
    if !has_symbol_sizes {
        extend_to_next_symbol(&mut symbols, &image);
    }
    symbols.retain(|symbol| !symbol.mangled.is_empty());

    Ok(FileContents {
        image,
        symbols,
        has_symbol_sizes,
        is_stripped: false,
        is_linked: false,
        unwound_functions: Vec::new(),
        exports: Vec::new(),
        debug_types: None,
        processor: None,
    })
}

impl<'a> Linker<'a> {
    fn place_sections(&mut self, unit: &ObjectUnit<'a>) -> Result<SectionAddresses> {
        let mut has_winner = vec![false; unit.sections.len()];
        let mut has_loser = vec![false; unit.sections.len()];
        for definition in &unit.definitions {
            if definition.is_global && self.globals.contains_key(definition.name) {
                has_loser[definition.place.section] = true;
            } else {
                has_winner[definition.place.section] = true;
            }
        }

        let mut addresses = Vec::new();
        for (index, section) in unit.sections.iter().enumerate() {
            if has_loser[index] && !has_winner[index] {
                addresses.push(None);
                continue;
            }
            let previous_end = self.sections.last().map_or(0, |previous| previous.addresses.end);
            let start = (previous_end + 1).next_multiple_of(SECTION_ALIGNMENT);
            let end = start.saturating_add(section.addresses.end - section.addresses.start);
            ensure!(end <= ADDRESS_LIMIT, "it is damaged: a section is too large");
            self.sections.push(LoadedSection { addresses: start..end, ..*section });
            addresses.push(Some(start));
        }
        Ok(SectionAddresses(addresses))
    }

    fn define_symbols(&mut self, unit: &ObjectUnit<'a>, addresses: &SectionAddresses) {
        for definition in &unit.definitions {
            let Some(mut address) = addresses.address_of(definition.place) else { continue };
            let is_code = unit.sections[definition.place.section].is_code;
            if is_code {
                address = unit.target.function_address(address);
            }
            if definition.is_global && *self.globals.entry(definition.name).or_insert(address) != address {
                self.losers.push(address);
                continue;
            }
            self.symbols.push(Symbol {
                address,
                size: definition.size,
                end: address.saturating_add(definition.size),
                mangled: definition.name.into(),
                is_code,
            });
        }
    }
}
