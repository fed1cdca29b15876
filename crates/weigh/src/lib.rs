//! What vtables cost a user's own program in size and in memory, and what the other layout would.

pub mod collect;
pub mod data;
pub mod judge;
pub mod show;
