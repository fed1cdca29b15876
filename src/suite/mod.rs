//! The main job, `measure` and `study`: what the Logger, the probes and the studies show of the claims.

pub mod claims;
pub mod collect;
pub mod data;
pub mod judge;
pub mod show;
