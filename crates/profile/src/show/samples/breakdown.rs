//! Chooses and names the rows that a sampled profile lists beside its groups: their targets, and the rest of the time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::data::SiteKind;
use crate::data::samples::SampledCaller;
use crate::judge::{JudgedSamples, SiteGroup};

/// A row with less than this share of the CPU time isn't worth a reader's attention.
const MIN_SHARE: f64 = 0.001;
/// The most targets that are named for one group.
const MAX_TARGETS_SHOWN: usize = 4;
/// A part of the rest of the time gets its callers if it has this share, and a caller is shown if it has a tenth of
/// that.
const MIN_SHARE_FOR_CALLERS: f64 = 0.02;
const OTHER_ALLOCATIONS: &str = "other allocating and freeing";

/// Something that samples fell in, such as a function, under the name that a report gives it.
pub struct NamedSamples {
    pub name: String,
    pub samples: u64,
    /// The lines that led to it, with the busiest first.
    pub callers: Vec<NamedSamples>,
}

impl NamedSamples {
    fn new(name: impl Into<String>, samples: u64) -> Self {
        Self { name: name.into(), samples, callers: Vec::new() }
    }

    fn with_callers(name: impl Into<String>, samples: u64, callers: &[SampledCaller]) -> Self {
        // One line may make several calls.
        let mut samples_by_place = IndexMap::<_, u64>::new();
        for caller in callers {
            *samples_by_place.entry(caller.location().to_string()).or_default() += caller.samples;
        }
        Self { callers: busiest_first(samples_by_place), ..Self::new(name, samples) }
    }
}

fn busiest_first(samples_by_name: impl IntoIterator<Item = (String, u64)>) -> Vec<NamedSamples> {
    let mut parts: Vec<_> =
        samples_by_name.into_iter().map(|(name, samples)| NamedSamples::new(name, samples)).collect();
    parts.sort_by_key(|part| Reverse(part.samples));
    parts
}

impl JudgedSamples<'_> {
    /// Returns everything that has time outside dispatch, with the most expensive first.
    pub(super) fn rest_of_time(&self) -> Vec<NamedSamples> {
        let mut rest = Vec::new();
        for function in &self.profile.functions {
            let name = match function.address {
                0 => function.object.clone(),
                _ => function.location().short_name(),
            };
            rest.push(NamedSamples::with_callers(name, function.samples, &function.callers));
        }
        if let Some(other) = &self.profile.other_allocations {
            rest.push(NamedSamples::with_callers(OTHER_ALLOCATIONS, other.samples, &other.callers));
        }
        for site in self.profile.sites.iter().filter(|site| site.kind == SiteKind::Unknown) {
            rest.push(NamedSamples::new(format!("{}, unread", site.object), site.hits.own()));
        }
        let unsampled = if self.is_incomplete { "the kernel, and what wasn't sampled" } else { "the kernel" };
        rest.push(NamedSamples::new(unsampled, self.unsampled()));

        rest.retain(|part| part.samples > 0);
        rest.sort_by_key(|part| Reverse(part.samples));
        rest
    }

    /// Returns up to `limit` parts of [`Self::rest_of_time`] that are worth showing, with up to `max_callers` for each.
    pub(super) fn shown_rest_of_time(&self, limit: usize, max_callers: usize) -> Vec<NamedSamples> {
        let share_of = |part: &NamedSamples| self.share(part.samples).value;
        let mut rest = self.rest_of_time();
        rest.truncate(limit);
        rest.retain(|part| share_of(part) >= MIN_SHARE);
        for part in &mut rest {
            let is_large = share_of(part) >= MIN_SHARE_FOR_CALLERS;
            part.callers.truncate(if is_large { max_callers } else { 0 });
            part.callers.retain(|caller| share_of(caller) >= MIN_SHARE_FOR_CALLERS / 10.0);
        }
        rest
    }
}

/// Returns the busiest targets of a group's sites, and then all their other targets together.
pub fn targets_of(group: &SiteGroup) -> Vec<NamedSamples> {
    let sites = group.sites();
    // Several sites may call the same function.
    let mut samples_by_name = BTreeMap::new();
    for target in sites.iter().flat_map(|site| &site.busiest) {
        *samples_by_name.entry(target.location().short_name()).or_default() += target.samples;
    }
    let mut targets = busiest_first(samples_by_name);
    targets.truncate(MAX_TARGETS_SHOWN);

    let in_all_targets: u64 = sites.iter().map(|site| site.in_targets).sum();
    let in_named_targets: u64 = targets.iter().map(|target| target.samples).sum();
    if in_all_targets > in_named_targets {
        targets.push(NamedSamples::new("the others", in_all_targets - in_named_targets));
    }
    targets
}
