//! The names under which the main job stores things. A released name never changes.

use strum::Display;

use super::study::Variant;
use vtable_timing::data::{Method, Mix, Scenario};

/// A scenario of the catalogue, or a series of them.
#[derive(Clone, Copy, PartialEq, Debug, Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Case {
    #[strum(to_string = "cached-{0}")]
    Cached(Method),
    CachedEarly,
    SpacedLog,
    SpacedMixed,
    Printing,
    ThreeTypes,
    ThreeTypesSorted,
    ScatteredName,
    #[strum(to_string = "uncached-{0}")]
    Uncached(Method),
    UncachedMixed,
    UncachedPacked,
    ManyHandles,
    MemoryPacked,
    MemoryMalloc,
    #[strum(to_string = "simulated-{0}")]
    Simulated(Method),
    SimulatedPacked,
    #[strum(to_string = "working-set-{0}")]
    WorkingSet(Method),
    #[strum(to_string = "types-{0}")]
    Types(Mix),
    #[strum(to_string = "map-{0}-{1}")]
    Map(Mix, Method),
    CallCosts,
    Upcasts,
    Downcasts,
    BodySize,
    OwnershipCreate,
    OwnershipMove,
    OwnershipShare,
    OwnershipCall,
    #[strum(to_string = "{0}")]
    Study(Variant),

    /// What `measure` was asked for.
    Custom,
}

impl Case {
    /// Returns whether `scenario` is this case, or one step of its sweep.
    pub fn includes(self, scenario: &Scenario) -> bool {
        scenario.series_or_name() == self.to_string()
    }
}

impl Variant {
    /// Returns the variant of a study that `scenario` times, or `None` if it is no part of a study.
    pub fn of_scenario(scenario: &Scenario) -> Option<Self> {
        scenario.series()?.parse().ok()
    }
}
