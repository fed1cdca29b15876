//! All that is known of a file before its vtables are looked for, and the questions that every language's search asks.

use std::ops::Range;

use vtable_binary::{DebugTypes, FileContents, Image, Processor, Symbol, Word};
use vtable_core::{demangle, item_containing};

use super::code_graph::CodeGraph;
use super::vtable::mangling;

/// The most symbols at one address that are considered.
const MAX_ALIASES: usize = 64;
/// The most null slots in a row that a vtable is believed to have.
const MAX_EMPTY_SLOTS: u64 = 16;
/// No base is believed to lie further than this into its object.
const MAX_BASE_OFFSET: i64 = 1 << 30;
/// A smaller word may be a number even if the file has a section at that address.
const MIN_CERTAIN_ADDRESS: u64 = 1 << 16;
/// The prefixes of the imports that a vtable may point to, and that aren't functions.
const IMPORTED_DATA: [&str; 4] = [mangling::VTABLE, mangling::TYPE_INFO, mangling::TYPE_NAME, mangling::VTT];

pub struct ParsedFile<'a> {
    pub image: Image<'a>,
    /// The size of a pointer on the file's target.
    pub word_bytes: u64,
    /// The decoder of the file's machine code, if there is one.
    pub processor: Option<&'static dyn Processor>,
    /// The symbols, sorted by address.
    pub symbols: Vec<Symbol>,
    /// Whether a symbol's end is known. If not, it is where the next symbol starts, which may be too far.
    pub has_symbol_sizes: bool,
    /// The addresses of the symbols that other files can import.
    pub exports: Vec<u64>,
    /// Every word of data that is a pointer, each after its own address, sorted by that address.
    pub pointers: Vec<(u64, Word<'a>)>,
    pub code: CodeGraph,
    /// What DWARF says, if the file has any.
    pub debug_types: Option<DebugTypes>,
    pub is_stripped: bool,
    /// Whether the symbols or the unwind table tell where most functions end.
    pub has_function_bounds: bool,
    pub is_linked: bool,
}

impl<'a> ParsedFile<'a> {
    pub fn new(contents: FileContents<'a>) -> Self {
        let FileContents { mut image, symbols, processor, .. } = contents;
        image.may_have_rust |= symbols.iter().any(|symbol| mangling::is_rust(&symbol.mangled));
        image.may_have_cpp |=
            symbols.iter().any(|symbol| symbol.mangled.starts_with(mangling::SPECIAL_TABLE));
        let pointers = image.pointers();

        let has_function_bounds =
            !contents.is_stripped || covers_most_code(&contents.unwound_functions, &image);

        let named_functions =
            symbols.iter().filter(|symbol| symbol.is_code).map(|symbol| symbol.address..symbol.end);
        let code =
            CodeGraph::new(&image, processor, named_functions.chain(contents.unwound_functions), &pointers);
        Self {
            word_bytes: image.target.word_bytes,
            image,
            processor,
            symbols,
            has_symbol_sizes: contents.has_symbol_sizes,
            exports: contents.exports,
            pointers,
            code,
            debug_types: contents.debug_types,
            is_stripped: contents.is_stripped,
            has_function_bounds,
            is_linked: contents.is_linked,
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
        addresses.step_by(self.word_bytes as usize).map_while(|address| self.image.word(address))
    }

    /// Whether the word at `address` is a plain zero.
    pub fn is_zero_at(&self, address: u64) -> bool {
        self.image.word(address) == Some(Word::Number(0))
    }

    /// Returns the word at `address` if it could be the offset of a base: a signed number that is aligned and not huge.
    pub fn base_offset_at(&self, address: u64) -> Option<i64> {
        let number = self.image.number(address)?;
        let offset = self.image.target.sign_extend(number);
        let is_pointer =
            offset >= MIN_CERTAIN_ADDRESS as i64 && self.image.word(address)?.address().is_some();
        let is_in_range = (-MAX_BASE_OFFSET..MAX_BASE_OFFSET).contains(&offset);
        (number.is_multiple_of(self.word_bytes) && is_in_range && !is_pointer).then_some(offset)
    }

    /// Whether a word points to a function. An import is taken for one, unless its name is that of C++'s data.
    pub fn is_function(&self, word: Word<'a>) -> bool {
        match word {
            Word::Address(address) => self.is_function_at(address),
            Word::OPAQUE | Word::Number(_) => false,
            Word::Import(name) => !IMPORTED_DATA.iter().any(|prefix| name.starts_with(prefix)),
        }
    }

    fn is_function_at(&self, address: u64) -> bool {
        let Some(section) = self.image.section_at(address).filter(|section| section.is_code) else {
            return false;
        };
        // Firmware may keep its constants among its code, and its code at addresses that are also small numbers.
        let is_doubtful =
            section.is_constant || (self.image.has_fixed_address && address < MIN_CERTAIN_ADDRESS);
        if !is_doubtful {
            true
        } else if self.is_stripped {
            self.image.mangled_class(Word::Address(address)).is_none()
        } else {
            self.symbols_at(address).any(|symbol| symbol.is_code)
        }
    }

    /// Returns the end of a run of slots that starts at `start`, where no symbol gives its length.
    ///
    /// The run may have null slots, though not at its end. It stops before any word whose address is taken, since that
    /// must be the start of something else. `is_slot` is given each word after its own address.
    pub fn end_of_slots(&self, start: u64, is_slot: impl Fn(u64, Word<'a>) -> bool) -> u64 {
        let mut end = start;
        let mut address = start;
        while address - end <= MAX_EMPTY_SLOTS * self.word_bytes
            && (address == start || !self.code.is_referenced(address))
        {
            match self.image.word(address) {
                Some(Word::Number(0)) => {}
                Some(word) if is_slot(address, word) => end = address + self.word_bytes,
                _ => break,
            }
            address += self.word_bytes;
        }
        end
    }
}

/// Whether some functions make up at least half of a file's code.
fn covers_most_code(functions: &[Range<u64>], image: &Image) -> bool {
    // In a damaged file, a function may have any bounds.
    let length = |addresses: &Range<u64>| addresses.end.saturating_sub(addresses.start);
    let code_sections = image.sections.iter().filter(|section| section.is_code);
    let code_bytes: u64 = code_sections.map(|section| length(&section.addresses)).sum();
    let function_bytes = functions.iter().map(length).fold(0, u64::saturating_add);
    function_bytes >= code_bytes / 2
}
