//! Names and sizes for addresses in this program.

use std::sync::LazyLock;

use vtable_timer::native;

use vtable_binary::{Executable, Symbol};
use vtable_core::item_over;

/// By address, and empty in a stripped program.
static SYMBOLS: LazyLock<Vec<Symbol>> = LazyLock::new(|| read().unwrap_or_default());

fn read() -> Option<Vec<Symbol>> {
    let symbols = Executable::open(&vtable_system::this_program().ok()?).ok()?.symbols();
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
