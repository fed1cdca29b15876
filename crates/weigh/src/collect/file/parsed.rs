//! All that is known of a file before its vtables are looked for, and the questions that every language's search asks.

use std::ops::Range;

use vtable_binary::{DebugTypes, Executable, Image, Processor, Symbol, Word};
use vtable_core::{demangle, item_containing};

use super::code_graph::CodeGraph;
use super::vtable::mangling;
use crate::data::WORD;

/// The most symbols at one address that are considered.
const MAX_ALIASES: usize = 64;
/// The most null slots in a row that a vtable is believed to have.
const MAX_EMPTY_SLOTS: u64 = 16;
/// The prefixes of the imports that a vtable may point to, and that aren't functions.
const IMPORTED_DATA: [&str; 4] = [mangling::VTABLE, mangling::TYPE_INFO, mangling::TYPE_NAME, mangling::VTT];

pub struct ParsedFile<'a> {
    pub image: Image<'a>,
    pub processor: &'static dyn Processor,
    /// The symbols, sorted by address.
    pub symbols: Vec<Symbol>,
    /// Every word of data that is a pointer, each after its own address, sorted by that address.
    pub pointers: Vec<(u64, Word<'a>)>,
    pub code: CodeGraph,
    /// What DWARF says, if the file has any.
    pub debug_types: Option<DebugTypes>,
    pub is_stripped: bool,
}

impl<'a> ParsedFile<'a> {
    pub fn new(executable: &'a Executable, image: Image<'a>) -> Self {
        let processor = executable.processor().expect("only a file of a supported processor has an image");
        let symbols = executable.symbols();
        let pointers = image.pointers();

        let named_functions =
            symbols.iter().filter(|symbol| symbol.is_code).map(|symbol| symbol.address..symbol.end);
        let code =
            CodeGraph::new(&image, processor, named_functions.chain(executable.functions()), &pointers);
        Self {
            image,
            processor,
            symbols,
            pointers,
            code,
            debug_types: executable.debug_types(),
            is_stripped: executable.is_stripped,
        }
    }

    /// Returns the symbols that start at `address`. There are several where identical functions have been merged.
    pub fn symbols_at(&self, address: u64) -> impl Iterator<Item = &Symbol> {
        let first = self.symbols.partition_point(|symbol| symbol.address < address);
        self.symbols[first..].iter().take_while(move |symbol| symbol.address == address).take(MAX_ALIASES)
    }

    /// Returns the demangled names of the symbols that start at `address`.
    pub fn names_at(&self, address: u64) -> impl Iterator<Item = String> {
        self.symbols_at(address).map(|symbol| demangle(&symbol.mangled))
    }

    /// Returns the symbol that `address` lies within.
    pub fn symbol_over(&self, address: u64) -> Option<&Symbol> {
        item_containing(&self.symbols, address, |symbol| symbol.address..symbol.end)
    }

    /// Returns the symbols whose names start with one of `prefixes`, sorted by address.
    ///
    /// A symbol that overlaps an earlier one is left out, so that no byte is counted twice.
    pub fn data_symbols(&self, prefixes: &[&str]) -> Vec<&Symbol> {
        let mut found: Vec<&Symbol> = Vec::new();
        for symbol in &self.symbols {
            if prefixes.iter().any(|prefix| symbol.mangled.starts_with(prefix))
                && found.last().is_none_or(|last| symbol.address >= last.end)
                && self.fits_in_section(symbol)
            {
                found.push(symbol);
            }
        }
        found
    }

    /// Whether a symbol has a size, and lies wholly within one section. In a damaged file, it may not.
    pub fn fits_in_section(&self, symbol: &Symbol) -> bool {
        let section = self.image.section_at(symbol.address);
        symbol.size > 0 && section.is_some_and(|section| symbol.end <= section.addresses.end)
    }

    /// Returns the words at `addresses`, up to the first that the file doesn't hold.
    pub fn words(&self, addresses: Range<u64>) -> impl Iterator<Item = Word<'a>> {
        addresses.step_by(WORD as usize).map_while(|address| self.image.word(address))
    }

    /// Whether the word at `address` is a plain zero.
    pub fn is_zero_at(&self, address: u64) -> bool {
        self.image.word(address) == Some(Word::Number(0))
    }

    /// Whether a word points to a function. An import is taken for one, unless its name is that of C++'s data.
    pub fn is_function(&self, word: Word) -> bool {
        match word {
            Word::Address(address) => self.image.is_code(address),
            Word::OPAQUE | Word::Number(_) => false,
            Word::Import(name) => !IMPORTED_DATA.iter().any(|prefix| name.starts_with(prefix)),
        }
    }

    /// Returns the end of a run of slots that starts at `start`, where no symbol gives its length.
    ///
    /// The run may have null slots, though not at its end. It stops before any word whose address is taken, since that
    /// must be the start of something else.
    pub fn end_of_slots(&self, start: u64, is_slot: impl Fn(Word) -> bool) -> u64 {
        let mut end = start;
        let mut address = start;
        while address - end <= MAX_EMPTY_SLOTS * WORD
            && (address == start || !self.code.is_referenced(address))
        {
            match self.image.word(address) {
                Some(Word::Number(0)) => {}
                Some(word) if is_slot(word) => end = address + WORD,
                _ => break,
            }
            address += WORD;
        }
        end
    }
}
