//! The mechanisms that Rust programs use in place of `dyn`: an enum, generics, and a hand-made thin pointer.

mod enumeration;
mod generic;
mod thin;
