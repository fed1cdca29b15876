//! `compare`: two stored runs, side by side. It collects nothing, and has no record of its own.

pub mod judge;
pub mod show;
