//! The tests of the program, as a user meets it. They are one executable, which links once and keeps every CPU busy.

mod arguments;
mod browser;
mod common;
mod docs;
mod instruments;
mod mishaps;
mod profile;
mod race;
mod runs;
mod stored;
mod structure;
mod studies;
mod watching;
mod weigh;
