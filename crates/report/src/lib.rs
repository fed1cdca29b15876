//! The forms in which vtable-bench shows its results: terminal text, Markdown, HTML, SVG plots, CSV and JSON.
//!
//! This crate knows how to write those, and the commands' crates know what to say. Nothing here knows any one command.
//!
//! # The way through
//!
//! 1. A command implements [`Report`] for what it has found in a record. That includes a [`RunDescription`], which
//!    holds the warnings and the facts about the machine and the build.
//! 2. For the terminal, the command builds its own text with [`wrap`] and [`render_table`]. For `--json`,
//!    [`render_json`] completes the command's JSON.
//! 3. For `--out`, [`render_files`] has the command write its page into a [`Document`], which produces Markdown and
//!    HTML together. A page holds text, each [`Table`], and the pictures of the [`plot`] module. Its parts link to each
//!    other by the names in [`address`]. Each [`Sheet`] that the command fills becomes a CSV file.
//! 4. An [`OutputFolder`] writes the resulting files, and never overwrites one that vtable-bench didn't write.
//!
//! # Text from a record isn't trusted
//!
//! A record may come from someone else, and its names come from the programs that were measured. So the methods of
//! [`Document`] escape their text, except for [`Document::raw_markdown`]. A CSV cell can't start a formula,
//! [`replace_control_codes`] protects the terminal, and no file's name comes from a record.

pub mod address;
mod document;
mod folder;
pub mod plot;
mod render;
mod run_description;
mod sheet;
mod text;

pub use document::*;
pub use folder::*;
pub use render::*;
pub use run_description::*;
pub use sheet::*;
pub use text::*;
