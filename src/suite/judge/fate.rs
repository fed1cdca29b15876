//! What a compiler made of the dynamic call in a study's loop.

use strum::Display;

use super::evidence::Evidence;
use crate::suite::data::{Case, Design, Variant};
use vtable_race::data::Entry;
use vtable_race::judge::RARE_CALLS;
use vtable_timing::judge::Lack;

#[derive(Clone, Copy, PartialEq, Debug, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Fate {
    Removed,
    /// The code tests for the likely target, and keeps the call for any other.
    Guarded,
    Left,
    /// It never ran, and its code wasn't read.
    #[strum(to_string = "removed or guarded")]
    Unseen,
}

impl Fate {
    /// Of a program that has one call for each of its `size` items.
    pub fn of(entry: &Entry, size: u64) -> Result<Self, Lack> {
        let calls = entry.indirect_calls(size)?;
        Ok(match (calls, entry.built.keeps_indirect_call) {
            _ if calls > 1.0 - RARE_CALLS => Self::Left,
            (RARE_CALLS.., _) | (_, Some(true)) => Self::Guarded,
            (_, Some(false)) => Self::Removed,
            (_, None) => Self::Unseen,
        })
    }
}

pub struct Compiled<'a> {
    pub compiler: &'a str,
    /// Empty where each design has one build.
    pub build: &'a str,
    pub fate: Option<Fate>,
}

/// Each build of a design, at the smallest size, which is the likeliest to have been counted.
pub fn builds_of<'a>(evidence: &'a Evidence, variant: Variant, design: Design) -> Vec<Compiled<'a>> {
    let steps = evidence.raced();
    let smallest = steps.iter().find(|step| Case::Study(variant).includes(step.scenario));
    let Some(heat) = smallest.map(|step| step.heat) else { return Vec::new() };
    let compiled = |(name, entry): (&'a str, &'a Entry)| {
        let (build, fate) = (design.build_of(name)?, Fate::of(entry, heat.size).ok());
        Some(Compiled { compiler: &entry.built.compiler, build, fate })
    };
    heat.entries().filter_map(compiled).collect()
}
