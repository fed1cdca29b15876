//! Times, and the conditions that they were taken in, as words, tables and rows.

pub mod selfcheck;
mod sheets;
mod tables;
mod warnings;
mod winner;
mod wording;

pub use sheets::*;
pub use tables::*;
pub use warnings::*;
pub use wording::*;
