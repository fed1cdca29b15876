//! A file's sections as the dynamic loader leaves them, so that a pointer can be told from a number.
//!
//! In a position-independent file, a word is a pointer exactly if a relocation fills it in. An executable with a fixed
//! address needs no relocations for its own pointers, so there any word that falls within a section is taken for one.

use std::ops::Range;

use itertools::Itertools;
use vtable_core::item_containing;

use crate::Target;

/// The content of one word of data, once the file is loaded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Word<'a> {
    Number(u64),
    /// An address in the same file.
    Address(u64),
    /// The address of another file's symbol, which has this name.
    Import(&'a str),
}

impl Word<'_> {
    /// A word that the loader fills in by some other kind of relocation, such as a copy relocation.
    pub const OPAQUE: Self = Self::Import("");

    /// Returns the address, if the word points into the same file.
    pub fn address(self) -> Option<u64> {
        if let Self::Address(address) = self { Some(address) } else { None }
    }
}

/// A section that is loaded into memory.
pub struct LoadedSection<'a> {
    pub addresses: Range<u64>,
    /// The section's content, which is empty if it starts as zeros.
    pub(crate) bytes: &'a [u8],
    pub is_code: bool,
    /// Whether the section is for data that never changes once it is loaded.
    pub is_constant: bool,
    pub(crate) is_got: bool,
}

impl LoadedSection<'_> {
    fn contains_text(&self, text: &str) -> bool {
        memchr::memmem::find(self.bytes, text.as_bytes()).is_some()
    }
}

/// A word that a relocation fills in.
pub(crate) struct RelocatedWord<'a> {
    pub address: u64,
    pub word: Word<'a>,
    /// The size of the relocation's entry in the file.
    pub entry_bytes: u64,
    /// Whether the linker could have packed the relocation (RELR), so that it would take next to nothing.
    pub is_packable: bool,
}

impl<'a> RelocatedWord<'a> {
    /// Returns a word whose relocation takes no room worth counting, since it is packed or the linker will resolve it.
    pub fn without_entry(address: u64, word: Word<'a>) -> Self {
        Self { address, word, entry_bytes: 0, is_packable: false }
    }
}

/// The number of some relocations, and the room that they take in the file.
pub struct RelocationTotals {
    pub count: u64,
    pub bytes: u64,
    /// The part of those bytes that packing the relocations would save.
    pub packable_bytes: u64,
}

/// A file's code and data, with its relocations applied. [`crate::Executable::image`] makes one.
pub struct Image<'a> {
    pub target: Target,
    /// The loaded sections, sorted by address and never overlapping.
    pub sections: Vec<LoadedSection<'a>>,
    /// The relocated words, sorted by address.
    relocated: Vec<RelocatedWord<'a>>,
    /// Whether the file is always loaded at the same address, so that its own pointers need no relocation.
    pub has_fixed_address: bool,
    pub entry_point: u64,
    /// The address of the first executable segment, minus that segment's offset in the file.
    pub code_shift: u64,
    /// Whether the file shows any sign of Rust. Without one, it needn't be searched for Rust's vtables.
    pub may_have_rust: bool,
    /// Whether the file shows any sign of C++.
    pub may_have_cpp: bool,
}

impl<'a> Image<'a> {
    /// Returns a position-independent image of some sorted sections, with no relocations yet.
    pub(crate) fn new(target: Target, sections: Vec<LoadedSection<'a>>) -> Self {
        let has_constant =
            |text| sections.iter().any(|section| section.is_constant && section.contains_text(text));
        Self {
            target,
            may_have_rust: has_constant("library/core/src"),
            may_have_cpp: has_constant("__cxxabiv1"),
            sections,
            relocated: Vec::new(),
            has_fixed_address: false,
            entry_point: 0,
            code_shift: 0,
        }
    }

    pub(crate) fn set_relocated(&mut self, mut relocated: Vec<RelocatedWord<'a>>) {
        relocated.sort_by_key(|relocated| relocated.address);
        self.may_have_cpp |= relocated
            .iter()
            .any(|relocated| matches!(relocated.word, Word::Import(name) if name.starts_with("_Z")));
        self.relocated = relocated;
    }

    /// Returns the total size of the code and data, as `size` adds them up. Data that starts as zeros isn't counted.
    pub fn stored_bytes(&self) -> u64 {
        self.sections.iter().map(|section| section.bytes.len() as u64).sum()
    }

    pub fn section_at(&self, address: u64) -> Option<&LoadedSection<'a>> {
        item_containing(&self.sections, address, |section| section.addresses.clone())
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| section.is_code)
    }

    pub fn is_constant(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| section.is_constant)
    }

    pub fn is_in_got(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| section.is_got)
    }

    /// Returns the bytes from `address` to the end of its section, as the file stores them.
    pub fn bytes_from(&self, address: u64) -> &'a [u8] {
        let Some(section) = self.section_at(address) else { return &[] };
        section.bytes.get((address - section.addresses.start) as usize..).unwrap_or_default()
    }

    /// Returns the bytes at `addresses`, or as many of them as their section has.
    pub fn bytes_in(&self, addresses: Range<u64>) -> &'a [u8] {
        let bytes = self.bytes_from(addresses.start);
        bytes.get(..(addresses.end - addresses.start) as usize).unwrap_or(bytes)
    }

    /// Returns the word at `address` as the file stores it, before any relocation.
    pub(crate) fn stored_value(&self, address: u64) -> Option<u64> {
        self.target.read_word(self.bytes_from(address))
    }

    /// Takes `value` for an address if it falls within a section, and otherwise for a number.
    pub(crate) fn address_or_number(&self, value: u64) -> Word<'a> {
        match self.section_at(value) {
            // Firmware may start at the address 0, but a pointer with that value is still null.
            Some(_) if value == 0 => Word::Number(0),
            Some(section) if section.is_code => Word::Address(self.target.function_address(value)),
            Some(_) => Word::Address(value),
            None => Word::Number(value),
        }
    }

    fn relocated_at(&self, address: u64) -> Option<Word<'a>> {
        let index = self.relocated.binary_search_by_key(&address, |relocated| relocated.address).ok()?;
        Some(self.relocated[index].word)
    }

    /// Returns the word at `address` as a number, unless a relocation shows that it is a pointer.
    ///
    /// Use this where a number is expected. In firmware at a low address, [`Self::word`] takes small ones for pointers.
    pub fn number(&self, address: u64) -> Option<u64> {
        if self.relocated_at(address).is_some() { None } else { self.stored_value(address) }
    }

    /// Returns what the word at `address` holds once the file is loaded.
    pub fn word(&self, address: u64) -> Option<Word<'a>> {
        if let Some(word) = self.relocated_at(address) {
            return Some(word);
        }
        let value = self.stored_value(address)?;
        Some(if self.has_fixed_address { self.address_or_number(value) } else { Word::Number(value) })
    }

    /// Returns every word of data that is a pointer, each after its own address, sorted by that address.
    pub fn pointers(&self) -> Vec<(u64, Word<'a>)> {
        let relocated = self.relocated.iter().map(|relocated| (relocated.address, relocated.word));

        let may_hide_pointers = |section: &&LoadedSection| {
            self.has_fixed_address && (section.is_constant || !section.is_code) && !section.bytes.is_empty()
        };
        let stored = self
            .sections
            .iter()
            .filter(may_hide_pointers)
            .flat_map(|section| self.aligned_words(section.addresses.clone()))
            .filter_map(|address| Some((address, self.address_or_number(self.stored_value(address)?))));

        // Where both have an address, the relocated word comes first and is kept.
        relocated
            .merge_by(stored, |a, b| a.0 <= b.0)
            .dedup_by(|a, b| a.0 == b.0)
            .filter(|&(address, word)| !matches!(word, Word::Number(_)) && self.section_at(address).is_some())
            .collect()
    }

    /// Returns the address of each aligned word that starts within `addresses`.
    pub fn aligned_words(&self, addresses: Range<u64>) -> impl Iterator<Item = u64> + use<> {
        let word_bytes = self.target.word_bytes;
        (addresses.start.next_multiple_of(word_bytes)..addresses.end).step_by(word_bytes as usize)
    }

    fn relocated_within(&self, addresses: Range<u64>) -> &[RelocatedWord<'a>] {
        let first = self.relocated.partition_point(|relocated| relocated.address < addresses.start);
        let end = self.relocated.partition_point(|relocated| relocated.address < addresses.end);
        &self.relocated[first..end]
    }

    /// Adds up the relocations that fill in words within `addresses`.
    pub fn relocations_in(&self, addresses: Range<u64>) -> RelocationTotals {
        let within = self.relocated_within(addresses);
        let packable = within.iter().filter(|relocated| relocated.is_packable);
        RelocationTotals {
            count: within.len() as u64,
            bytes: within.iter().map(|relocated| relocated.entry_bytes).sum(),
            packable_bytes: packable.map(|relocated| relocated.entry_bytes).sum(),
        }
    }

    /// Returns the number of the page that each relocation within `addresses` writes to.
    pub fn relocated_pages(&self, addresses: Range<u64>) -> impl Iterator<Item = u64> {
        self.relocated_within(addresses).iter().map(|relocated| relocated.address / self.target.page_bytes)
    }
}
