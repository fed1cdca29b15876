//! A file's data as the dynamic loader leaves it, so that a pointer can be told from a number.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use object::elf::{R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT, R_X86_64_RELATIVE};
use object::read::elf::SectionHeader;
use object::{
    Endianness, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable,
    RelocationFlags, RelocationTarget, SectionKind,
};

use super::{Executable, addresses, parsed};
use vtable_core::item_over;

/// All of a process's addresses lie below this, so sums of a few can't overflow.
const ADDRESSES: u64 = 1 << 47;
/// An entry of `.rela.dyn`.
const RELOCATION_BYTES: u64 = 24;
const DAMAGED: &str = "it is damaged: a section lies outside it, or over another";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Word<'a> {
    Number(u64),
    /// In the same file.
    Address(u64),
    /// The address of another file's symbol.
    Import(&'a str),
}

impl Word<'_> {
    pub fn address(self) -> Option<u64> {
        if let Self::Address(address) = self { Some(address) } else { None }
    }
}

pub struct Section<'a> {
    pub addresses: Range<u64>,
    /// Empty if it starts as zeros.
    pub bytes: &'a [u8],
    pub is_code: bool,
    /// Whether it is for data that never changes once it is loaded.
    pub is_constant: bool,
    is_offset_table: bool,
}

pub struct Image<'a> {
    /// By address.
    pub sections: Vec<Section<'a>>,
    /// By address, each with the bytes that it takes in the file, which are next to none if it is packed.
    relocated: Vec<(u64, Word<'a>, u64)>,
    /// Whether it is always loaded at the same address, so that its own pointers need no relocation.
    pub is_fixed: bool,
    pub entry: u64,
    /// The address of its first code, less the offset of that in the file.
    pub code_shift: u64,
    pub may_have_rust: bool,
    pub may_have_cpp: bool,
}

impl Executable {
    pub fn mentions(&self, section: &str, text: &str) -> bool {
        let file = parsed(&self.bytes);
        let bytes = file.section_by_name(section).and_then(|section| section.data().ok());
        bytes.is_some_and(|bytes| memchr::memmem::find(bytes, text.as_bytes()).is_some())
    }

    pub fn image(&self) -> Result<Image<'_>> {
        let file = parsed(&self.bytes);
        ensure!(self.is_x86_64, "it is for {:?}, and only x86-64 is supported", file.architecture());
        let object::File::Elf64(elf) = &file else {
            anyhow::bail!("only Linux's 64-bit ELF files are supported")
        };
        let is_linked = matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic);
        ensure!(is_linked, "it is an object file or a core dump: name an executable or a shared library");

        let mut sections = Vec::new();
        for section in file.sections().filter(|section| section.address() != 0 && section.size() != 0) {
            let (name, kind) = (section.name().unwrap_or_default(), section.kind());
            let is_constant = name.starts_with(".rodata") || name.starts_with(".data.rel.ro");
            let (addresses, bytes) = (addresses(&section), section.data().ok().context(DAMAGED)?);
            let is_code = kind == SectionKind::Text && !bytes.is_empty();
            // A thread's zeros take no addresses.
            sections.extend((kind != SectionKind::UninitializedTls).then_some(Section {
                addresses,
                bytes,
                is_code,
                is_constant,
                is_offset_table: name.starts_with(".got"),
            }));
        }
        sections.sort_by_key(|section| section.addresses.start);
        let ends = sections.iter().flat_map(|section| [section.addresses.start, section.addresses.end]);
        let bytes = sections.iter().map(|section| section.bytes.len()).sum::<usize>();
        ensure!(ends.chain([ADDRESSES]).is_sorted() && bytes <= self.bytes.len(), DAMAGED);
        ensure!(
            !sections.is_empty(),
            "it has no section headers, as after `sstrip` or packing: name the file from before"
        );
        let has_content = sections
            .iter()
            .any(|section| (section.is_code || section.is_constant) && !section.bytes.is_empty());
        ensure!(has_content, "it holds neither code nor constants: if it is a debug file, name its program");

        let code = file.segments().find(|segment| segment.permissions().executable());
        let mut image = Image {
            sections,
            relocated: Vec::new(),
            is_fixed: file.kind() == ObjectKind::Executable,
            entry: file.entry(),
            code_shift: code.map_or(0, |code| code.address().wrapping_sub(code.file_range().0)),
            may_have_rust: self.mentions(".comment", "rustc") || self.mentions(".rodata", "library/core/src"),
            may_have_cpp: self.mentions(".dynstr", "\0_Z") || self.mentions(".rodata", "__cxxabiv1"),
        };

        let symbols = file.dynamic_symbol_table();
        let filled = |(at, relocation): (u64, object::Relocation)| {
            let RelocationFlags::Elf { r_type } = relocation.flags() else { return None };
            let word = match (r_type, relocation.target()) {
                (R_X86_64_RELATIVE, _) => image.own(relocation.addend() as u64),
                (R_X86_64_64 | R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT, RelocationTarget::Symbol(index)) => {
                    match symbols.as_ref()?.symbol_by_index(index).ok()? {
                        symbol if symbol.is_undefined() => Word::Import(symbol.name().ok()?),
                        symbol => image.own(symbol.address().wrapping_add_signed(relocation.addend())),
                    }
                }
                _ => Word::Import(""),
            };
            Some((at, word, RELOCATION_BYTES))
        };
        let packed = elf
            .elf_section_table()
            .iter()
            .filter_map(|section| section.relr(Endianness::Little, elf.data()).ok()?);
        let packed = packed.flatten().filter_map(|at| Some((at, image.own(image.number(at)?), 0)));
        let all = self.relocations().into_iter().filter_map(filled).chain(packed);
        image.relocated = all.sorted_by_key(|&(at, ..)| at).collect();
        Ok(image)
    }
}

impl<'a> Image<'a> {
    pub fn section(&self, address: u64) -> Option<&Section<'a>> {
        item_over(&self.sections, address, |section| section.addresses.clone())
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.section(address).is_some_and(|section| section.is_code)
    }

    pub fn is_offset_table(&self, address: u64) -> bool {
        self.section(address).is_some_and(|section| section.is_offset_table)
    }

    /// To the end of its section.
    pub fn bytes_from(&self, address: u64) -> &'a [u8] {
        let rest = |section: &Section<'a>| section.bytes.get((address - section.addresses.start) as usize..);
        self.section(address).and_then(rest).unwrap_or_default()
    }

    fn number(&self, address: u64) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes_from(address).first_chunk()?))
    }

    fn own(&self, value: u64) -> Word<'a> {
        if self.section(value).is_some() { Word::Address(value) } else { Word::Number(value) }
    }

    pub fn word(&self, address: u64) -> Option<Word<'a>> {
        match self.relocated.binary_search_by_key(&address, |&(at, ..)| at) {
            Ok(index) => Some(self.relocated[index].1),
            Err(_) => self
                .number(address)
                .map(|value| if self.is_fixed { self.own(value) } else { Word::Number(value) }),
        }
    }

    /// Each word of its data that is no number, by address.
    pub fn pointers(&self) -> Vec<(u64, Word<'a>)> {
        let data = self
            .sections
            .iter()
            .filter(|section| self.is_fixed && !section.is_code && !section.bytes.is_empty());
        let fixed = data.flat_map(|section| {
            (section.addresses.start.next_multiple_of(8)..section.addresses.end).step_by(8)
        });
        let fixed = fixed.filter_map(|at| Some((at, self.own(self.number(at)?))));
        let relocated = self.relocated.iter().map(|&(at, word, _)| (at, word));
        let is_pointer =
            |&(at, word): &(u64, Word)| !matches!(word, Word::Number(_)) && self.section(at).is_some();
        let all = relocated.merge_by(fixed, |a, b| a.0 <= b.0).dedup_by(|a, b| a.0 == b.0);
        all.filter(is_pointer).collect()
    }

    /// How many there are within `addresses`, and the bytes that they take in the file.
    pub fn relocations(&self, addresses: Range<u64>) -> (u64, u64) {
        let [first, last] =
            [addresses.start, addresses.end].map(|end| self.relocated.partition_point(|&(at, ..)| at < end));
        ((last - first) as u64, self.relocated[first..last].iter().map(|&(.., bytes)| bytes).sum())
    }
}
