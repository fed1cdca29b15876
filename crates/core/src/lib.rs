//! The types and helpers that all of vtable-bench's commands share. Nothing here knows any one command.
//!
//! # Parts of the record
//!
//! Each run is stored as a *record*, `results.json`, and every report is drawn from that alone. These types appear in
//! the records of several commands. The names of their fields and variants are part of the record's format.
//!
//! - [`Machine`] and [`BuildInfo`] say where the run took place, and how the program was compiled. A command's code
//!   receives both in a [`RecordContext`].
//! - [`Reading`] holds what an instrument measured, or the reason why it couldn't.
//! - [`CommandOutcome`] says how a user's command ended, and how much CPU time it took.
//! - [`Language`] is the language of some code under test.
//!
//! # Redaction
//!
//! A record is made to be shared, so it shouldn't name the user's folders or hold their secrets.
//! [`redact_command`], [`redact_shell_line`] and [`redact_path`] clean what the user typed, before it is stored.
//! [`redact_secrets`] and [`redact_folders`] clean a tool's messages. [`redact_paths_in_reasons`] goes over a whole
//! record, and cleans the reasons that it gives for whatever is missing. [`redact_strings_in_name`] hides a string in
//! the template arguments of a function or a type.
//!
//! # Symbols and addresses
//!
//! [`demangle`] turns a C++ or Rust symbol back into its name in the source, and [`shorten_symbol`] fits that into a
//! column. [`item_containing`] finds what lies at an address, in a sorted list of functions, mappings or the like.

mod build_info;
mod context;
mod language;
mod machine;
mod outcome;
mod privacy;
mod ranges;
mod reading;
mod secrets;
mod shell_line;
mod symbol;
mod symbol_strings;

pub use build_info::*;
pub use context::*;
pub use language::*;
pub use machine::*;
pub use outcome::*;
pub use privacy::*;
pub use ranges::*;
pub use reading::*;
pub use secrets::*;
pub use shell_line::*;
pub use symbol::*;
pub use symbol_strings::*;

/// The program's name, as it appears in messages, in records and in the signatures of the files that it writes.
pub const SUITE_NAME: &str = "vtable-bench";
