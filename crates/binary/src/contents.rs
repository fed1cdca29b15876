//! Everything that a search for vtables needs from a file, in one form for linked files and for object files.

use std::ops::Range;

use anyhow::Result;
use object::BinaryFormat;

use crate::{DebugTypes, Executable, Image, Processor, Symbol};

pub struct FileContents<'a> {
    pub image: Image<'a>,
    /// The symbols, sorted by address. Their names lack the underscore that some platforms put before each.
    pub symbols: Vec<Symbol>,
    /// Whether the format records the sizes of symbols. If not, each is taken to reach the next, which may be too far.
    pub has_symbol_sizes: bool,
    pub is_stripped: bool,
    pub is_linked: bool,
    /// The bounds of the functions in the unwind table.
    pub unwound_functions: Vec<Range<u64>>,
    /// The addresses of the symbols that other files can import.
    pub exports: Vec<u64>,
    /// What DWARF says, if a linked file has any.
    pub debug_types: Option<DebugTypes>,
    /// The decoder of the machine code. There is none for most processors, nor for code that hasn't been linked.
    pub processor: Option<&'static dyn Processor>,
}

impl Executable {
    /// Reads the rest of a file whose [`Executable::image`] has been made.
    pub fn contents_with<'a>(&self, image: Image<'a>) -> FileContents<'a> {
        let is_macho = self.parsed().format() == BinaryFormat::MachO;
        let mut symbols = self.symbols();
        symbols.retain(|symbol| !is_marker(&symbol.mangled));
        for symbol in &mut symbols {
            if is_macho && symbol.mangled.starts_with('_') {
                symbol.mangled.remove(0);
            }
            if symbol.is_code {
                symbol.address = image.target.function_address(symbol.address);
                symbol.end = symbol.address.saturating_add(symbol.size);
            }
        }
        symbols.sort_by_key(|symbol| (symbol.address, symbol.size));
        if is_macho {
            extend_to_next_symbol(&mut symbols, &image);
        }

        FileContents {
            symbols,
            has_symbol_sizes: !is_macho,
            is_stripped: self.is_stripped || (is_macho && !self.has_local_symbols()),
            is_linked: true,
            unwound_functions: self.functions().collect(),
            exports: self.exports().into_iter().map(|(_name, address)| address).collect(),
            debug_types: self.debug_types(),
            processor: self.processor,
            image,
        }
    }

    pub fn contents(&self) -> Result<FileContents<'_>> {
        Ok(self.contents_with(self.image()?))
    }
}

/// Whether a symbol only marks a place for the tools, as Arm's and RISC-V's `$d` marks where data starts.
pub(crate) fn is_marker(name: &str) -> bool {
    name.is_empty() || name.starts_with('$') || name.starts_with("ltmp")
}

/// Makes each of some sorted symbols end where the next one starts, or where its section ends.
pub(crate) fn extend_to_next_symbol(symbols: &mut [Symbol], image: &Image) {
    let mut next_start = u64::MAX;
    for aliases in symbols.chunk_by_mut(|a, b| a.address == b.address).rev() {
        let start = aliases[0].address;
        let end = image.section_at(start).map_or(start, |section| section.addresses.end.min(next_start));
        for symbol in aliases {
            symbol.end = end;
            symbol.size = end - start;
        }
        next_start = start;
    }
}
