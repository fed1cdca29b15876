//! Small experiments on Rust's object model.
//!
//! A module exports a list of probes, which the suite times or traces, or a survey, which reports sizes and layouts.
//! The suite looks up each probe and fact by the name that it is given here.

mod casts;
pub mod operations;
mod ownership;
mod returning;
mod sizes;
pub mod trait_objects;
