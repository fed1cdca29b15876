//! The addresses within a report. A claim's is its id.

use std::fmt::Display;

/// Whatever a record calls a thing, its address needs no escaping.
fn of(kind: &str, name: &str) -> String {
    format!("{kind}-{}", name.replace(|each: char| !each.is_ascii_alphanumeric() && each != '.', "-"))
}

pub fn plot(name: &str) -> String {
    of("plot", name)
}

pub fn layout(name: &str) -> String {
    of("layout", name)
}

pub fn scenario(name: &str) -> String {
    of("scenario", name)
}

pub fn listings(operation: impl Display) -> String {
    of("listings", &operation.to_string())
}

pub fn listing(subject: &str, operation: impl Display) -> String {
    of("listing", &format!("{subject}-{operation}"))
}
