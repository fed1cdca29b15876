//! Chooses the change that usually removes some sites, and the study that measures that change.

use itertools::Itertools;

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
    /// Call the expected function with no test, where a guard isn't for a virtual call and may be written by hand.
    DropTheTest,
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
            (SiteKind::Dispatch, _) if has_most_samples(sites, |site| site.is_forwarding) => {
                Self::ComposeTheChain
            }
            (SiteKind::Dispatch, Some(Subject::StdFunction(_) | Subject::Closure)) => Self::GenericCallback,
            (SiteKind::Dispatch, _) if has_one_target_for_each_line(sites) => Self::CallByName,
            (SiteKind::Dispatch, _) => Self::SeparateTheTypes,
            (SiteKind::Guard, Some(Subject::Hierarchy(_) | Subject::Method(_))) => Self::NameTheClass,
            (SiteKind::Guard, _) => Self::DropTheTest,
            (SiteKind::Cast, _) => Self::TestATag,
            (SiteKind::Allocation, _) => Self::StoreInline,
            (SiteKind::Switch, _) if can_use_computed_goto(first) => Self::ComputedGoto,
            (SiteKind::Switch, _) => Self::CommonCasesFirst,
            (SiteKind::Import | SiteKind::Unknown, _) => return None,
        })
    }

    /// Returns the name of the study that shows what this change gains.
    pub fn study(self) -> &'static str {
        match self {
            Self::CallByName | Self::NameTheClass | Self::DropTheTest => "devirtualise",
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

/// Whether the sites that pass a test have more than half of all the sites' own samples.
fn has_most_samples(sites: &[&SampledSite], test: impl Fn(&SampledSite) -> bool) -> bool {
    let in_all: u64 = sites.iter().map(|site| site.hits.own()).sum();
    let in_passing: u64 = sites.iter().filter(|site| test(site)).map(|site| site.hits.own()).sum();
    2 * in_passing > in_all
}

/// Whether most of the samples are at sites that were seen to have one target, and no line was seen to have two.
fn has_one_target_for_each_line(sites: &[&SampledSite]) -> bool {
    let mut targets = Vec::new();
    for site in sites {
        targets.extend(site.busiest.iter().map(|target| (&site.line, &target.object, target.address)));
    }
    let is_one_for_each_line = targets.into_iter().unique().map(|(line, _, _)| line).all_unique();
    is_one_for_each_line
        && sites.iter().all(|site| site.targets <= 1)
        && has_most_samples(sites, |site| site.targets == 1)
}

/// Whether a site is known to be in C or C++, since Rust has no computed goto.
fn can_use_computed_goto(site: &SampledSite) -> bool {
    site.line.as_ref().is_some_and(|line| !line.contains(".rs:"))
}
