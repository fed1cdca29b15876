//! Makes an [`Image`] of a file by doing the dynamic loader's work: it lays out the sections and applies the
//! relocations.
//!
//! The file is one that a user named, and may be damaged. Its layout is checked here, so that readers of the image can
//! add offsets to addresses without overflow, and can search the sections by address.

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{
    Endianness, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable,
    Relocation, RelocationTarget, SectionKind, SymbolTable,
};

use crate::image::{Image, LoadedSection, RelocatedWord, Word};
use crate::processor::{Processor, RelocationEffect};
use crate::{Executable, is_loaded, is_name_of_constants, section_addresses};

/// All of a process's addresses lie below this, so the sum of a few of them can't overflow.
const ADDRESS_LIMIT: u64 = 1 << 47;
/// The size of an entry of `.rela.dyn`, an `Elf64_Rela`.
const RELA_BYTES: u64 = 24;
const DAMAGED: &str = "it is damaged: a section lies outside it, or over another";

impl Executable {
    /// Returns the file's code and data as they are once loaded. It succeeds only if the file has a [`Processor`].
    pub fn image(&self) -> Result<Image<'_>> {
        let file = self.parsed();
        let Some(processor) = self.processor else {
            bail!("it is for {:?}, and only x86-64 is supported", file.architecture())
        };
        let object::File::Elf64(elf) = &file else { bail!("only Linux's 64-bit ELF files are supported") };
        let is_linked = matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic);
        ensure!(is_linked, "it is an object file or a core dump: name an executable or a shared library");

        let sections = loaded_sections(&file)?;
        check_layout(&sections, self.bytes.len())?;

        let code_segment = file.segments().find(|segment| segment.permissions().executable());
        let mut image = Image {
            sections,
            relocated: Vec::new(),
            has_fixed_address: self.has_fixed_address,
            entry_point: file.entry(),
            code_shift: code_segment.map_or(0, |code| code.address().wrapping_sub(code.file_range().0)),
            may_have_rust: self.section_contains(".comment", "rustc")
                || self.section_contains(".rodata", "library/core/src"),
            may_have_cpp: self.section_contains(".dynstr", "\0_Z")
                || self.section_contains(".rodata", "__cxxabiv1"),
        };

        let mut relocated = apply_relocations(&image, &file, processor);
        relocated.extend(apply_packed_relocations(&image, elf));
        relocated.sort_by_key(|relocated| relocated.address);
        image.relocated = relocated;
        Ok(image)
    }
}

/// Returns the sections that take up addresses, sorted by address.
fn loaded_sections<'a>(file: &object::File<'a>) -> Result<Vec<LoadedSection<'a>>> {
    let mut sections = Vec::new();
    for section in file.sections().filter(|section| is_loaded(section) && section.size() != 0) {
        let name = section.name().unwrap_or_default();
        let bytes = section.data().ok().context(DAMAGED)?;
        // Thread-local zeros (`.tbss`) have an address, but take no room there.
        if section.kind() == SectionKind::UninitializedTls {
            continue;
        }
        sections.push(LoadedSection {
            addresses: section_addresses(&section),
            bytes,
            is_code: section.kind() == SectionKind::Text && !bytes.is_empty(),
            is_constant: is_name_of_constants(name),
            is_got: name.starts_with(".got"),
        });
    }
    sections.sort_by_key(|section| section.addresses.start);
    Ok(sections)
}

fn check_layout(sections: &[LoadedSection], file_bytes: usize) -> Result<()> {
    let bounds = sections.iter().flat_map(|section| [section.addresses.start, section.addresses.end]);
    let are_disjoint = bounds.chain([ADDRESS_LIMIT]).is_sorted();
    let stored_bytes: usize = sections.iter().map(|section| section.bytes.len()).sum();
    ensure!(are_disjoint && stored_bytes <= file_bytes, DAMAGED);

    ensure!(
        !sections.is_empty(),
        "it has no section headers, as after `sstrip` or packing: name the file from before"
    );

    let has_content =
        sections.iter().any(|section| (section.is_code || section.is_constant) && !section.bytes.is_empty());
    ensure!(has_content, "it holds neither code nor constants: if it is a debug file, name its program");
    Ok(())
}

fn apply_relocations<'a>(
    image: &Image<'a>,
    file: &object::File<'a>,
    processor: &dyn Processor,
) -> Vec<RelocatedWord<'a>> {
    let symbols = file.dynamic_symbol_table();
    let mut relocated = Vec::new();
    for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let effect = processor.relocation_effect(relocation.flags());
        if let Some(word) = relocated_word(image, symbols.as_ref(), &relocation, effect) {
            relocated.push(RelocatedWord { address, word, relocation_bytes: RELA_BYTES });
        }
    }
    relocated
}

/// Returns what a relocation writes, or `None` if it refers to a symbol that can't be read.
fn relocated_word<'a>(
    image: &Image<'a>,
    symbols: Option<&SymbolTable<'a, '_>>,
    relocation: &Relocation,
    effect: RelocationEffect,
) -> Option<Word<'a>> {
    match (effect, relocation.target()) {
        (RelocationEffect::Relative, _) => Some(image.address_or_number(relocation.addend() as u64)),
        (RelocationEffect::SymbolAddress | RelocationEffect::GotEntry, RelocationTarget::Symbol(index)) => {
            let symbol = symbols?.symbol_by_index(index).ok()?;
            if symbol.is_undefined() {
                Some(Word::Import(symbol.name().ok()?))
            } else {
                Some(image.address_or_number(symbol.address().wrapping_add_signed(relocation.addend())))
            }
        }
        _ => Some(Word::OPAQUE),
    }
}

/// Applies the packed relocations (RELR). All of them are relative, and each word holds its own addend.
fn apply_packed_relocations<'a>(
    image: &Image<'a>,
    elf: &ElfFile64<'a>,
) -> impl Iterator<Item = RelocatedWord<'a>> {
    let sections = elf.elf_section_table().iter();
    let addresses =
        sections.filter_map(|section| section.relr(Endianness::Little, elf.data()).ok()?).flatten();
    addresses.filter_map(|address| {
        let word = image.address_or_number(image.stored_value(address)?);
        Some(RelocatedWord { address, word, relocation_bytes: 0 })
    })
}
