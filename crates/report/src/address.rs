//! The addresses of a report's parts. An address is an HTML `id`, which a link names after its `#`.
//!
//! The code that writes a part and the code that links to it both get its address here, so the two agree. A claim
//! needs no function, since its address is its id.

use std::fmt::Display;

/// Joins a kind of part to a name. The name may come from a record, so each character that could need escaping, in a
/// URL or in HTML, becomes a hyphen.
fn address(kind: &str, name: &str) -> String {
    let is_unsafe = |character: char| !character.is_ascii_alphanumeric() && character != '.';
    format!("{kind}-{}", name.replace(is_unsafe, "-"))
}

pub fn plot(name: &str) -> String {
    address("plot", name)
}

/// Returns the address of the diagram of an object's layout.
pub fn layout(name: &str) -> String {
    address("layout", name)
}

pub fn scenario(name: &str) -> String {
    address("scenario", name)
}

/// Returns the address of all the listings of one operation's instructions.
pub fn listings(operation: impl Display) -> String {
    address("listings", &operation.to_string())
}

/// Returns the address of the instructions that one subject, such as a mechanism, runs for an operation.
pub fn listing(subject: &str, operation: impl Display) -> String {
    address("listing", &format!("{subject}-{operation}"))
}
