//! Turns judged times, and the conditions that they were taken in, into sentences, tables, CSV rows and JSON.
//!
//! These are the parts that the reports of several commands have in common. Nothing here runs an instrument.

mod json;
pub mod selfcheck;
mod sheets;
mod tables;
mod warnings;
mod winner;
mod wording;

pub use json::*;
pub use sheets::*;
pub use tables::*;
pub use warnings::*;
pub use wording::*;
