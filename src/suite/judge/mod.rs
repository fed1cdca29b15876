//! What the scenarios show, as values.

mod duel;
mod evidence;
mod fate;
mod map;
mod study;
mod sweep;

pub use duel::*;
pub use evidence::*;
pub use fate::*;
pub use map::*;
pub use study::*;
pub use sweep::*;
