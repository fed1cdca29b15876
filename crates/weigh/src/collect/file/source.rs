//! All that is known of a file before its vtables are looked for.

use std::ops::Range;

use super::code::Code;
use crate::data::WORD;
use vtable_binary::{Described, Executable, Image, Symbol, Word};
use vtable_core::{Language, demangled, item_over};

pub struct Source<'a> {
    pub image: Image<'a>,
    pub symbols: Vec<Symbol>,
    pub pointers: Vec<(u64, Word<'a>)>,
    pub code: Code,
    pub described: Option<Described>,
    pub is_stripped: bool,
}

pub struct Vtable<'a> {
    pub language: Language,
    pub addresses: Range<u64>,
    /// Of its type.
    pub name: Option<String>,
    pub interface: Option<String>,
    pub size: Option<u64>,
    pub alignment: u64,
    /// The addresses that objects or handles hold, each with how far into its object it is held.
    pub points: Vec<(u64, u64)>,
    pub slots: Vec<Word<'a>>,
    pub has_rtti: bool,
}

impl Vtable<'_> {
    pub fn new(language: Language, addresses: Range<u64>, name: Option<String>) -> Self {
        let (points, slots) = Default::default();
        let (interface, size) = (None, None);
        Self { language, addresses, name, interface, size, alignment: WORD, points, slots, has_rtti: false }
    }

    pub fn functions(&self) -> impl Iterator<Item = u64> {
        self.slots.iter().filter_map(|slot| slot.address())
    }
}

impl<'a> Source<'a> {
    pub fn of(executable: &'a Executable, image: Image<'a>) -> Self {
        let (symbols, pointers) = (executable.symbols(), image.pointers());
        let named = symbols.iter().filter(|symbol| symbol.is_code).map(|symbol| symbol.address..symbol.end);
        let code = Code::of(&image, named.chain(executable.functions()), &pointers);
        let (described, is_stripped) = (executable.described(), executable.is_stripped);
        Self { image, symbols, pointers, code, described, is_stripped }
    }

    /// There are several where the compiler or the linker has merged functions that were alike.
    pub fn symbols_at(&self, address: u64) -> impl Iterator<Item = &Symbol> {
        let first = self.symbols.partition_point(|symbol| symbol.address < address);
        self.symbols[first..].iter().take_while(move |symbol| symbol.address == address).take(64)
    }

    pub fn names_at(&self, address: u64) -> impl Iterator<Item = String> {
        self.symbols_at(address).map(|symbol| demangled(&symbol.mangled))
    }

    pub fn symbol_over(&self, address: u64) -> Option<&Symbol> {
        item_over(&self.symbols, address, |symbol| symbol.address..symbol.end)
    }

    /// Those of data that start so, and lie within a section and beyond each other.
    pub fn named(&self, prefixes: &[&str]) -> Vec<&Symbol> {
        let mut end = 0;
        let is_wanted = |symbol: &&Symbol| {
            let is_it = prefixes.iter().any(|prefix| symbol.mangled.starts_with(prefix))
                && symbol.address >= end
                && self.is_whole(symbol);
            end = if is_it { symbol.end } else { end };
            is_it
        };
        self.symbols.iter().filter(is_wanted).collect()
    }

    pub fn is_whole(&self, symbol: &Symbol) -> bool {
        let section = self.image.section(symbol.address);
        symbol.size > 0 && section.is_some_and(|section| symbol.end <= section.addresses.end)
    }

    pub fn words(&self, addresses: Range<u64>) -> impl Iterator<Item = Word<'a>> {
        addresses.step_by(WORD as usize).map_while(|address| self.image.word(address))
    }

    pub fn is_function(&self, word: Word) -> bool {
        const DATA: [&str; 4] = ["_ZTV", "_ZTI", "_ZTS", "_ZTT"];
        match word {
            Word::Address(address) => self.image.is_code(address),
            Word::Import(name) => !name.is_empty() && !DATA.iter().any(|data| name.starts_with(data)),
            Word::Number(_) => false,
        }
    }

    /// Where the table ends whose slots start here. It may have empty slots, though not at its end.
    pub fn end_of_slots(&self, start: u64, is_slot: impl Fn(Word) -> bool) -> u64 {
        const MOST_EMPTY: u64 = 16;
        let (mut end, mut at) = (start, start);
        while at - end <= MOST_EMPTY * WORD && (at == start || !self.code.is_taken(at)) {
            match self.image.word(at) {
                Some(Word::Number(0)) => {}
                Some(word) if is_slot(word) => end = at + WORD,
                _ => break,
            }
            at += WORD;
        }
        end
    }
}
