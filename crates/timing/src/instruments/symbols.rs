//! Finds the symbol that an address in this running program belongs to.
//!
//! The symbols are read once, from the program's own executable. ASLR loads that at a random address, so the addresses
//! in the file must all be moved by the same amount, the *load bias*. One function whose address is known both in the
//! file and in memory gives the bias on any platform.

use std::sync::LazyLock;

use vtable_binary::{Executable, Symbol};
use vtable_core::item_containing;
use vtable_timer::native;

/// This program's symbols, sorted by their addresses in memory. There are none if it is stripped.
static SYMBOLS: LazyLock<Vec<Symbol>> = LazyLock::new(|| read_own_symbols().unwrap_or_default());

fn read_own_symbols() -> Option<Vec<Symbol>> {
    let program = vtable_system::this_program().ok()?;
    let mut symbols = Executable::open(&program).ok()?.symbols();

    // Only the end of the name is compared, since Mach-O puts an underscore in front of it.
    let address_in_file = symbols.iter().find(|symbol| symbol.mangled.ends_with("vb_cycle_chain"))?.address;
    let address_in_memory = native::cycle_chain as *const () as u64;
    let load_bias = address_in_memory.wrapping_sub(address_in_file);

    for symbol in &mut symbols {
        symbol.address = symbol.address.wrapping_add(load_bias);
        symbol.end = symbol.end.wrapping_add(load_bias);
    }
    Some(symbols)
}

/// Returns whether this program has no symbols that can be read.
pub fn is_stripped() -> bool {
    SYMBOLS.is_empty()
}

/// Returns the function or the data of this program that contains an address in memory.
pub fn containing(address: u64) -> Option<&'static Symbol> {
    item_containing(&SYMBOLS, address, |symbol| symbol.address..symbol.end)
}
