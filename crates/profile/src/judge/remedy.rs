//! Chooses the change that usually removes some sites, and the study that measures that change.

use crate::data::SiteKind;
use crate::data::samples::{SampledSite, Subject};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Remedy {
    /// Call the one type's method directly.
    CallByName,
    /// Keep the objects of each type together, or make the types an enum.
    SeparateTheTypes,
    /// Pass a callback as a template or generic parameter.
    GenericCallback,
    /// Compose a chain of wrappers at compile time.
    ComposeTheChain,
    /// Use a future of a known type.
    ConcreteFuture,
    /// Use a pointer to the final class, which needs no guard.
    NameTheClass,
    /// Test a tag in the base class in place of a cast.
    TestATag,
    /// Store an object without a block of its own on the heap.
    StoreInline,
    /// End each case of an interpreter's `switch` with a jump of its own.
    ComputedGoto,
    /// Test for the commonest cases ahead of a jump table.
    CommonCasesFirst,
}

impl Remedy {
    /// Returns the remedy for some sites of one kind and subject, or `None` if they can't be removed.
    pub fn for_sites(sites: &[&SampledSite], subject: Option<&Subject>) -> Option<Self> {
        let first = sites.first()?;
        Some(match (first.kind, subject) {
            (SiteKind::Dispatch | SiteKind::Allocation, Some(Subject::Future)) => Self::ConcreteFuture,
            (SiteKind::Dispatch, _) if is_mostly_forwarding(sites) => Self::ComposeTheChain,
            (SiteKind::Dispatch, Some(Subject::StdFunction(_) | Subject::Closure)) => Self::GenericCallback,
            (SiteKind::Dispatch, _) if sites.iter().all(|site| has_one_target(site)) => Self::CallByName,
            (SiteKind::Dispatch, _) => Self::SeparateTheTypes,
            (SiteKind::Guard, _) => Self::NameTheClass,
            (SiteKind::Cast, _) => Self::TestATag,
            (SiteKind::Allocation, _) => Self::StoreInline,
            (SiteKind::Switch, _) if has_computed_goto(first) => Self::ComputedGoto,
            (SiteKind::Switch, _) => Self::CommonCasesFirst,
            (SiteKind::Import | SiteKind::Unknown, _) => return None,
        })
    }

    /// Returns the name of the study that shows what this change gains.
    pub fn study(self) -> &'static str {
        match self {
            Self::CallByName | Self::NameTheClass => "devirtualise",
            Self::SeparateTheTypes => "shapes",
            Self::GenericCallback => "callbacks",
            Self::ComposeTheChain => "forwarding",
            Self::ConcreteFuture => "async",
            Self::TestATag => "casts",
            Self::StoreInline => "storage",
            Self::ComputedGoto | Self::CommonCasesFirst => "predictor",
        }
    }
}

fn is_mostly_forwarding(sites: &[&SampledSite]) -> bool {
    let (forwarding, others): (Vec<&SampledSite>, _) = sites.iter().partition(|site| site.is_forwarding);
    let samples = |sites: Vec<&SampledSite>| sites.iter().map(|site| site.hits.own()).sum::<u64>();
    samples(forwarding) > samples(others)
}

/// A site with few samples may have shown no target at all.
fn has_one_target(site: &SampledSite) -> bool {
    site.targets <= 1 && !site.is_forwarding
}

/// Whether a site is known to be in C or C++, since Rust has no computed goto.
fn has_computed_goto(site: &SampledSite) -> bool {
    site.line.as_ref().is_some_and(|line| !line.contains(".rs:"))
}
