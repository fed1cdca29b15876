//! A file's sections as the dynamic loader leaves them, so that a pointer can be told from a number.
//!
//! In a position-independent file, a word is a pointer exactly if a relocation fills it in. An executable with a fixed
//! address needs no relocations for its own pointers, so there any word that falls within a section is taken for one.

use std::ops::Range;

use itertools::Itertools;
use vtable_core::item_containing;

const WORD_BYTES: u64 = 8;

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

/// A word that a dynamic relocation fills in.
pub(crate) struct RelocatedWord<'a> {
    pub address: u64,
    pub word: Word<'a>,
    /// The size of the relocation in the file. A packed one (RELR) takes next to nothing, and counts as 0.
    pub relocation_bytes: u64,
}

/// The number of some relocations, and the room that they take in the file.
pub struct RelocationTotals {
    pub count: u64,
    pub bytes: u64,
}

/// A linked file's code and data, with its relocations applied. [`crate::Executable::image`] makes one.
pub struct Image<'a> {
    /// The loaded sections, sorted by address and never overlapping.
    pub sections: Vec<LoadedSection<'a>>,
    /// The relocated words, sorted by address.
    pub(crate) relocated: Vec<RelocatedWord<'a>>,
    /// Whether the file is always loaded at the same address, so that its own pointers need no relocation.
    pub(crate) has_fixed_address: bool,
    pub entry_point: u64,
    /// The address of the first executable segment, minus that segment's offset in the file.
    pub code_shift: u64,
    /// Whether the file shows any sign of Rust. Without one, it needn't be searched for Rust's vtables.
    pub may_have_rust: bool,
    /// Whether the file shows any sign of C++.
    pub may_have_cpp: bool,
}

impl<'a> Image<'a> {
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
        Some(u64::from_le_bytes(*self.bytes_from(address).first_chunk()?))
    }

    /// Takes `value` for an address if it falls within a section, and otherwise for a number.
    pub(crate) fn address_or_number(&self, value: u64) -> Word<'a> {
        if self.section_at(value).is_some() { Word::Address(value) } else { Word::Number(value) }
    }

    /// Returns what the word at `address` holds once the file is loaded.
    pub fn word(&self, address: u64) -> Option<Word<'a>> {
        if let Ok(index) = self.relocated.binary_search_by_key(&address, |relocated| relocated.address) {
            return Some(self.relocated[index].word);
        }
        let value = self.stored_value(address)?;
        Some(if self.has_fixed_address { self.address_or_number(value) } else { Word::Number(value) })
    }

    /// Returns every word of data that is a pointer, each after its own address, sorted by that address.
    pub fn pointers(&self) -> Vec<(u64, Word<'a>)> {
        let relocated = self.relocated.iter().map(|relocated| (relocated.address, relocated.word));

        let may_hide_pointers = |section: &&LoadedSection| {
            self.has_fixed_address && !section.is_code && !section.bytes.is_empty()
        };
        let stored = self
            .sections
            .iter()
            .filter(may_hide_pointers)
            .flat_map(|section| aligned_words(&section.addresses))
            .filter_map(|address| Some((address, self.address_or_number(self.stored_value(address)?))));

        // Where both have an address, the relocated word comes first and is kept.
        relocated
            .merge_by(stored, |a, b| a.0 <= b.0)
            .dedup_by(|a, b| a.0 == b.0)
            .filter(|&(address, word)| !matches!(word, Word::Number(_)) && self.section_at(address).is_some())
            .collect()
    }

    /// Adds up the relocations that fill in words within `addresses`.
    pub fn relocations_in(&self, addresses: Range<u64>) -> RelocationTotals {
        let first = self.relocated.partition_point(|relocated| relocated.address < addresses.start);
        let end = self.relocated.partition_point(|relocated| relocated.address < addresses.end);
        let within = &self.relocated[first..end];
        let bytes = within.iter().map(|relocated| relocated.relocation_bytes).sum();
        RelocationTotals { count: within.len() as u64, bytes }
    }
}

fn aligned_words(addresses: &Range<u64>) -> impl Iterator<Item = u64> {
    (addresses.start.next_multiple_of(WORD_BYTES)..addresses.end).step_by(WORD_BYTES as usize)
}
