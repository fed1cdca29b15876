//! What the scenarios show, as values.

mod duel;
mod evidence;
mod listing;
mod map;
mod study;
mod sweep;

pub use duel::*;
pub use evidence::*;
pub use map::*;
pub use study::*;
pub use sweep::*;
