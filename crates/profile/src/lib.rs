//! `profile`: does dispatch matter in the user's own program, and where?

pub mod collect;
pub mod data;
pub mod judge;
pub mod show;
