//! Applies the fixups of a linked Mach-O file, as dyld would.
//!
//! A *rebase* is a pointer into the same file, and a *bind* is a pointer to a symbol that dyld looks up by name. They
//! come in one of two encodings. Files for macOS 12 and later chain them through the words that they fill in, and older
//! ones list them as opcodes. Either way they take next to no room in the file.

use anyhow::{Context, Result, ensure};
use object::macho::{DyldInfoCommand, LinkeditDataCommand};
use object::read::macho::{Fixup, LoadCommandVariant, MachOFile64};
use object::{Endianness, Object, ObjectSegment, ObjectSymbol};
use rustc_hash::FxHashMap;

use crate::image::{Image, RelocatedWord, Word};
use crate::target::WITHOUT_TOP_BYTE;

pub fn relocated_words<'a>(image: &Image<'a>, file: &MachOFile64<'a>) -> Result<Vec<RelocatedWord<'a>>> {
    let definitions = file.symbols().filter(|symbol| symbol.is_definition() && symbol.is_global());
    let mut reader = FixupReader {
        image,
        file,
        definitions: definitions
            .filter_map(|symbol| Some((symbol.name_bytes().ok()?, symbol.address())))
            .collect(),
        segment_addresses: file.segments().map(|segment| segment.address()).collect(),
        words: FxHashMap::default(),
        fixup_count: 0,
    };
    reader.read_load_commands().context("it is damaged: its fixups can't be read")?;
    Ok(reader.words.into_iter().map(|(address, word)| RelocatedWord::without_entry(address, word)).collect())
}

struct FixupReader<'a, 'b> {
    image: &'b Image<'a>,
    file: &'b MachOFile64<'a>,
    /// The address of each symbol that the file exports. It binds to its own weak symbols, such as inline functions.
    definitions: FxHashMap<&'a [u8], u64>,
    segment_addresses: Vec<u64>,
    /// The words that have been filled in, by address. A later fixup of a word replaces an earlier one.
    words: FxHashMap<u64, Word<'a>>,
    fixup_count: usize,
}

impl<'a> FixupReader<'a, '_> {
    fn read_load_commands(&mut self) -> Result<()> {
        let mut commands = self.file.macho_load_commands()?;
        while let Some(command) = commands.next()? {
            if let Some(chains) = command.dyld_chained_fixups()? {
                self.read_chains(chains)?;
            } else if let LoadCommandVariant::DyldInfo(opcodes) = command.variant()? {
                self.read_opcodes(opcodes)?;
            }
        }
        Ok(())
    }

    fn read_chains(&mut self, command: &LinkeditDataCommand<Endianness>) -> Result<()> {
        let endian = self.file.endian();
        let chains = command.chained_fixups(endian, self.file.data())?;
        let imports = chains.imports(endian)?.collect::<Result<Vec<_>, _>>()?;
        let text = self.file.segments().find(|segment| segment.name() == Ok(Some("__TEXT")));
        let load_address = text.context("it has no __TEXT segment")?.address();

        for starts in chains.segments(endian)? {
            let starts = starts?;
            let index = starts.index() as usize;
            let segment = self.file.segments().nth(index).context("a segment is missing")?;
            for fixup in starts.fixups(endian, load_address, segment.data()?) {
                let (offset, fixup) = fixup?;
                let word = match fixup {
                    Fixup::Rebase(rebase) => self.rebased(load_address.wrapping_add(rebase.target_offset)),
                    Fixup::Bind(bind) => {
                        let import = imports.get(bind.ordinal as usize).context("an import is missing")?;
                        self.bound(import.name, import.addend.wrapping_add(bind.addend.into()))?
                    }
                    _ => Word::OPAQUE,
                };
                self.fill_in(self.address_in_segment(index, offset)?, word)?;
            }
        }
        Ok(())
    }

    fn read_opcodes(&mut self, command: &DyldInfoCommand<Endianness>) -> Result<()> {
        let endian = self.file.endian();
        let data = self.file.data();
        let word_bytes = self.image.target.word_bytes as u8;

        for rebase in command.rebases(endian, data, word_bytes)? {
            let rebase = rebase?;
            let address = self.address_in_segment(rebase.segment_index.into(), rebase.segment_offset)?;
            let stored = self.image.stored_value(address).context("a fixup is outside the data")?;
            self.fill_in(address, self.rebased(stored))?;
        }

        let binds = command.binds(endian, data, word_bytes)?;
        for bind in binds.chain(command.lazy_binds(endian, data, word_bytes)?) {
            let bind = bind?;
            let address = self.address_in_segment(bind.segment_index.into(), bind.segment_offset)?;
            self.fill_in(address, self.bound(bind.symbol, bind.addend)?)?;
        }
        Ok(())
    }

    fn address_in_segment(&self, index: usize, offset: u64) -> Result<u64> {
        Ok(self.segment_addresses.get(index).context("a segment is missing")?.wrapping_add(offset))
    }

    fn rebased(&self, pointer: u64) -> Word<'a> {
        self.image.address_or_number(pointer & WITHOUT_TOP_BYTE)
    }

    fn bound(&self, symbol: &'a [u8], addend: i64) -> Result<Word<'a>> {
        if let Some(address) = self.definitions.get(symbol) {
            return Ok(self.rebased(address.wrapping_add_signed(addend)));
        }
        let name = str::from_utf8(symbol)?;
        Ok(Word::Import(name.strip_prefix('_').unwrap_or(name)))
    }

    fn fill_in(&mut self, address: u64, word: Word<'a>) -> Result<()> {
        // One damaged opcode can ask for any number of repeats.
        self.fixup_count += 1;
        ensure!(self.fixup_count <= self.file.data().len(), "there are more fixups than the file has bytes");
        self.words.insert(address, word);
        Ok(())
    }
}
