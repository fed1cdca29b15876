//! Names and sizes for addresses in this program.

use std::sync::LazyLock;

use vtable_timer::native;

use crate::core::{demangled, item_over, without_modules};
use crate::system::{self, Executable, Symbol};

/// By address, and empty in a stripped program.
static SYMBOLS: LazyLock<Vec<Symbol>> = LazyLock::new(|| read().unwrap_or_default());

fn read() -> Option<Vec<Symbol>> {
    let symbols = Executable::open(&system::this_program().ok()?).ok()?.symbols();
    let landmark = symbols.iter().find(|symbol| symbol.mangled.ends_with("vb_cycle_chain"))?.address;
    let loaded =
        |address: u64| address.wrapping_sub(landmark).wrapping_add(native::cycle_chain as *const () as u64);
    Some(
        symbols
            .into_iter()
            .map(|each| Symbol { address: loaded(each.address), end: loaded(each.end), ..each })
            .collect(),
    )
}

pub fn is_stripped() -> bool {
    SYMBOLS.is_empty()
}

pub fn containing(address: u64) -> Option<&'static Symbol> {
    item_over(&SYMBOLS, address, |symbol| symbol.address..symbol.end)
}

impl Symbol {
    /// As the source spells it, less its modules and parameters.
    pub fn name(&self) -> String {
        let mangled =
            self.mangled.strip_prefix('_').filter(|_| cfg!(target_os = "macos")).unwrap_or(&self.mangled);
        without_modules(&demangled(mangled))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_leads_to_its_short_name() {
        assert_eq!(containing(native::cycle_chain as *const () as u64 + 1).unwrap().name(), "vb_cycle_chain");
    }
}
