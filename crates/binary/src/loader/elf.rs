//! Applies the dynamic relocations of an ELF file.

use anyhow::{Result, ensure};
use object::elf::{SHT_ANDROID_REL, SHT_ANDROID_RELA, SHT_ANDROID_RELR};
use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SymbolTable};

use crate::hierarchy::TYPE_INFO_PREFIX;
use crate::image::{Image, RelocatedWord, Word};
use crate::target::RelocationEffect;

/// An `Elf_Rel` has a word for the address and one for the type. Its addend is in the word that it fills in.
const REL_WORDS: u64 = 2;
/// An `Elf_Rela` has the addend as a third word.
const RELA_WORDS: u64 = 3;

/// Returns the words that the loader fills in. `file` and `elf` are two views of the same file.
pub fn relocated_words<'a>(
    image: &Image<'a>,
    file: &object::File<'a>,
    elf: &ElfFile<'a, impl FileHeader>,
) -> Result<Vec<RelocatedWord<'a>>> {
    let sections = elf.elf_section_table();
    let android_types = [SHT_ANDROID_REL, SHT_ANDROID_RELA, SHT_ANDROID_RELR];
    ensure!(
        !sections.iter().any(|section| android_types.contains(&section.sh_type(elf.endian()))),
        "its relocations are packed in Android's own format: link it with -Wl,--pack-dyn-relocs=none"
    );

    let mut relocated = ordinary_relocations(image, file);

    // All the packed relocations (RELR) are relative, and each word holds its own addend.
    let packed = sections.iter().filter_map(|section| section.relr(elf.endian(), elf.data()).ok()?);
    for address in packed.flatten().map(Into::into) {
        if let Some(addend) = image.stored_value(address) {
            relocated.push(RelocatedWord::without_entry(address, image.address_or_number(addend)));
        }
    }
    Ok(relocated)
}

fn ordinary_relocations<'a>(image: &Image<'a>, file: &object::File<'a>) -> Vec<RelocatedWord<'a>> {
    let symbols = file.dynamic_symbol_table();
    let mut relocated = Vec::new();
    for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let effect = RelocationEffect::of(file.architecture(), relocation.flags());
        let (addend, entry_words) = match effect {
            _ if !relocation.has_implicit_addend() => (relocation.addend() as u64, RELA_WORDS),
            RelocationEffect::GotEntry => (0, REL_WORDS),
            _ => (image.stored_value(address).unwrap_or(0), REL_WORDS),
        };
        if let Some(word) = written_word(image, symbols.as_ref(), effect, relocation.target(), addend) {
            relocated.push(RelocatedWord {
                address,
                word,
                entry_bytes: entry_words * image.target.word_bytes,
                is_packable: effect == RelocationEffect::Relative,
            });
        }
    }
    relocated
}

/// Returns what a relocation writes, or `None` if it refers to a symbol that can't be read.
fn written_word<'a>(
    image: &Image<'a>,
    symbols: Option<&SymbolTable<'a, '_>>,
    effect: RelocationEffect,
    target: RelocationTarget,
    addend: u64,
) -> Option<Word<'a>> {
    match (effect, target) {
        (RelocationEffect::Relative, _) => Some(image.address_or_number(addend)),
        (RelocationEffect::SymbolAddress | RelocationEffect::GotEntry, RelocationTarget::Symbol(index)) => {
            let symbol = symbols?.symbol_by_index(index).ok()?;
            if symbol.is_undefined() {
                Some(Word::Import(symbol.name().ok()?))
            } else {
                Some(image.address_or_number(symbol.address().wrapping_add(addend)))
            }
        }
        // A copy relocation fills in a library's `type_info` at load time, so only its symbol tells which class it is.
        (_, RelocationTarget::Symbol(index)) => {
            let name = symbols?.symbol_by_index(index).ok()?.name().ok()?;
            Some(if name.starts_with(TYPE_INFO_PREFIX) { Word::Import(name) } else { Word::OPAQUE })
        }
        _ => Some(Word::OPAQUE),
    }
}
