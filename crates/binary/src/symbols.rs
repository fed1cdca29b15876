//! Reads a file's symbol tables.

use object::{BinaryFormat, Object, ObjectSymbol, SymbolKind};
use vtable_core::{demangle, without_modules};

use crate::Executable;

/// A function or a variable that a file defines.
pub struct Symbol {
    pub address: u64,
    /// The size in bytes, or 0 where the file's format records none, as in Mach-O.
    pub size: u64,
    /// The address just past the symbol. In Mach-O, it is taken to be where the next symbol starts.
    pub end: u64,
    pub mangled: String,
    pub is_code: bool,
}

impl Symbol {
    /// Returns the name as the source spells it, without its modules and parameters.
    pub fn short_name(&self) -> String {
        // macOS puts an underscore before every symbol.
        let mangled = match self.mangled.strip_prefix('_') {
            Some(rest) if cfg!(target_os = "macos") => rest,
            _ => &self.mangled,
        };
        without_modules(&demangle(mangled))
    }
}

impl Executable {
    /// Returns the symbols that the file defines, sorted by address. A stripped file still has those that it exports.
    pub fn symbols(&self) -> Vec<Symbol> {
        let file = if self.is_stripped { self.parsed() } else { self.parsed_debug_file() };
        let table = if self.is_stripped { file.dynamic_symbols() } else { file.symbols() };

        // The value of a thread-local symbol is an offset, and not an address.
        let mut symbols: Vec<_> = table
            .filter(|symbol| symbol.is_definition() && symbol.kind() != SymbolKind::Tls)
            .map(|symbol| Symbol {
                address: symbol.address(),
                size: symbol.size(),
                end: symbol.address().saturating_add(symbol.size()),
                mangled: symbol.name().unwrap_or_default().into(),
                is_code: symbol.kind() == SymbolKind::Text,
            })
            .collect();
        symbols.sort_by_key(|symbol| (symbol.address, symbol.size));

        if file.format() == BinaryFormat::MachO {
            for next in 1..symbols.len() {
                symbols[next - 1].end = symbols[next].address;
            }
        }
        symbols
    }

    /// Whether the symbol table names anything that is private to the file. Stripping a Mach-O file leaves the others.
    pub(crate) fn has_local_symbols(&self) -> bool {
        self.parsed_debug_file().symbols().any(|symbol| symbol.is_definition() && symbol.is_local())
    }

    /// Returns the names that other files can import, each with its address.
    pub fn exports(&self) -> Vec<(&str, u64)> {
        let file = self.parsed();
        let defined = file.dynamic_symbols().filter(ObjectSymbol::is_definition);
        defined.filter_map(|symbol| Some((symbol.name().ok()?, symbol.address()))).collect()
    }
}
