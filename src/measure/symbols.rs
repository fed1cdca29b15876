//! Names and sizes for addresses in this program, from its own symbol table.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use object::{Object, ObjectSymbol, SymbolKind};

use super::native;

pub struct Symbol {
    pub address: u64,
    /// 0 where the file format keeps no sizes.
    pub size: u64,
    /// Where it ends, or failing that, where the next one starts.
    pub end: u64,
    mangled: String,
}

/// Sorted by address, and empty in a stripped program.
static SYMBOLS: LazyLock<Vec<Symbol>> = LazyLock::new(|| read().unwrap_or_default());

fn read() -> Result<Vec<Symbol>> {
    let file = std::fs::File::open(std::env::current_exe()?)?;
    // SAFETY: a running program's file doesn't change.
    let bytes = unsafe { memmap2::Mmap::map(&file) }?;
    let program = object::File::parse(&*bytes)?;
    let landmark =
        program.symbols().find(|symbol| symbol.name().is_ok_and(|name| name.ends_with("vb_cycle_chain")));
    let slide =
        (native::cycle_chain as *const () as u64).wrapping_sub(landmark.context("stripped")?.address());

    let wanted =
        program.symbols().filter(|symbol| symbol.is_definition() && symbol.kind() != SymbolKind::Tls);
    let mut symbols: Vec<_> = wanted
        .map(|symbol| {
            let (address, size) = (symbol.address().wrapping_add(slide), symbol.size());
            Symbol { address, size, end: address + size, mangled: symbol.name().unwrap_or_default().into() }
        })
        .collect();
    symbols.sort_by_key(|symbol| (symbol.address, symbol.size));
    if program.format() == object::BinaryFormat::MachO {
        for index in 1..symbols.len() {
            symbols[index - 1].end = symbols[index].address;
        }
    }
    Ok(symbols)
}

pub fn containing(address: u64) -> Option<&'static Symbol> {
    let after = SYMBOLS.partition_point(|symbol| symbol.address <= address);
    SYMBOLS[..after].last().filter(|symbol| address < symbol.end)
}

impl Symbol {
    /// As the source spells it, less its modules and parameters.
    pub fn name(&self) -> String {
        let mangled =
            self.mangled.strip_prefix('_').filter(|_| cfg!(target_os = "macos")).unwrap_or(&self.mangled);
        let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        let cpp = || cpp_demangle::Symbol::new(mangled).ok()?.demangle_with_options(&options).ok();
        let rust = rustc_demangle::try_demangle(mangled).ok().map(|name| format!("{name:#}"));
        let name = rust.or_else(|| cpp().filter(|_| mangled.starts_with("_Z")));
        without_modules(&plain_words(name.as_deref().unwrap_or(mangled)))
    }
}

/// The demangler writes a vtable's name in braces.
fn plain_words(name: &str) -> String {
    let class = name.strip_prefix("{vtable(").and_then(|rest| rest.strip_suffix(")}"));
    class.map_or(name.into(), |class| format!("vtable for {class}"))
}

/// Modules and namespaces start in lower case, and types don't.
fn without_modules(name: &str) -> String {
    let mut short = String::new();
    for piece in name.replace("::<", "<").split_inclusive("::") {
        let body = piece.strip_suffix("::").unwrap_or_default();
        let start = body.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
        let is_module = body[start..].starts_with(char::is_lowercase);
        short += if is_module { &body[..start] } else { piece };
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_leads_to_its_short_name() {
        assert_eq!(containing(native::cycle_chain as *const () as u64 + 1).unwrap().name(), "vb_cycle_chain");
        assert_eq!(without_modules("<a::b::Quiet<0> as a::Logger>::log"), "<Quiet<0> as Logger>::log");
        assert_eq!(without_modules("core::ptr::drop_in_place::<a::Button>"), "drop_in_place<Button>");
        assert_eq!(without_modules("cpp_virtual::Logger::info"), "Logger::info");
    }
}
