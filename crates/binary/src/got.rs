//! Tells what the dynamic loader will put in each entry of the global offset table (GOT).
//!
//! A call through the GOT is indirect for the processor, but the linker chose its target, so it isn't dynamic dispatch.

use std::collections::HashMap;

use object::{Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

use crate::Executable;
use crate::target::RelocationEffect;

/// What an entry of the GOT will point to.
pub enum GotEntry {
    /// An address in the same file.
    Local(u64),
    /// The symbol of this name, in whichever file the loader finds it.
    Symbol(String),
}

impl Executable {
    /// Returns what the GOT entry at `address` will point to, if a relocation fills one in there.
    pub fn got_entry_at(&self, address: u64) -> Option<&GotEntry> {
        self.got_entries.get_or_init(|| self.read_got_entries()).get(&address)
    }

    /// Whether `address` is in the GOT.
    ///
    /// A linker script may put the GOT in any section, and then only the relocations show where it is.
    pub fn is_in_got(&self, address: u64) -> bool {
        self.is_in_got_section(address) || self.got_entry_at(address).is_some()
    }

    fn is_in_got_section(&self, address: u64) -> bool {
        self.got_sections.iter().any(|section| section.contains(&address))
    }

    fn read_got_entries(&self) -> HashMap<u64, GotEntry> {
        let mut entries = HashMap::new();
        let file = self.parsed();
        for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let entry = match RelocationEffect::of(file.architecture(), relocation.flags()) {
                RelocationEffect::GotEntry => {
                    GotEntry::Symbol(symbol_name(&file, relocation.target()).unwrap_or_default().into())
                }
                RelocationEffect::Relative if self.is_in_got_section(address) => {
                    GotEntry::Local(relocation.addend() as u64)
                }
                _ => continue,
            };
            entries.insert(address, entry);
        }
        entries
    }
}

fn symbol_name<'a>(file: &object::File<'a>, target: RelocationTarget) -> Option<&'a str> {
    let RelocationTarget::Symbol(index) = target else { return None };
    file.dynamic_symbol_table()?.symbol_by_index(index).ok()?.name().ok()
}
