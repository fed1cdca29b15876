//! Chooses and names the rows that a sampled profile lists: its lines, their targets, and the rest of the time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::data::SiteKind;
use crate::judge::{JudgedSamples, SourceLine};

/// A row with less than this share of the CPU time isn't worth a reader's attention.
const MIN_SHARE: f64 = 0.001;
/// The most targets that are named under one line.
const MAX_TARGETS_SHOWN: usize = 4;

/// Something that samples fell in, such as a function, under the name that a report gives it.
pub struct NamedSamples {
    pub name: String,
    pub samples: u64,
}

impl JudgedSamples<'_> {
    /// Returns up to `limit` lines that are worth showing. The most expensive always is.
    pub(super) fn shown_lines(&self, limit: usize) -> &[SourceLine<'_>] {
        let is_worth_showing = |line: &SourceLine| {
            let samples = line.samples.own();
            samples > 1 && self.share(samples).value >= MIN_SHARE
        };
        let worth_showing = self.lines.partition_point(is_worth_showing);
        let shown = worth_showing.clamp(1, limit).min(self.lines.len());
        &self.lines[..shown]
    }

    /// Returns everything that has time outside dispatch, with the most expensive first.
    pub(super) fn rest_of_time(&self) -> Vec<NamedSamples> {
        let mut rest = Vec::new();
        for function in &self.profile.functions {
            let name = match function.address {
                0 => function.object.clone(),
                _ => function.location().short_name(),
            };
            rest.push(NamedSamples { name, samples: function.samples });
        }
        for site in self.profile.sites.iter().filter(|site| site.kind == SiteKind::Unknown) {
            rest.push(NamedSamples { name: format!("{}, unread", site.object), samples: site.hits.own() });
        }
        let unsampled = if self.is_incomplete { "the kernel, and what wasn't sampled" } else { "the kernel" };
        rest.push(NamedSamples { name: unsampled.into(), samples: self.unsampled() });

        rest.retain(|part| part.samples > 0);
        rest.sort_by_key(|part| Reverse(part.samples));
        rest
    }

    /// Returns up to `limit` parts of [`Self::rest_of_time`] that are worth showing.
    pub(super) fn shown_rest_of_time(&self, limit: usize) -> Vec<NamedSamples> {
        let mut rest = self.rest_of_time();
        rest.truncate(limit);
        rest.retain(|part| self.share(part.samples).value >= MIN_SHARE);
        rest
    }
}

/// Returns the busiest targets of a line's sites, and then all their other targets together.
pub fn targets_of(line: &SourceLine) -> Vec<NamedSamples> {
    // Several sites of one line may call the same function.
    let mut samples_by_name = BTreeMap::new();
    for target in line.sites.iter().flat_map(|site| &site.busiest) {
        *samples_by_name.entry(target.location().short_name()).or_default() += target.samples;
    }
    let mut targets: Vec<_> =
        samples_by_name.into_iter().map(|(name, samples)| NamedSamples { name, samples }).collect();
    targets.sort_by_key(|target| Reverse(target.samples));
    targets.truncate(MAX_TARGETS_SHOWN);

    let in_all_targets: u64 = line.sites.iter().map(|site| site.in_targets).sum();
    let in_named_targets: u64 = targets.iter().map(|target| target.samples).sum();
    if in_all_targets > in_named_targets {
        targets.push(NamedSamples { name: "the others".into(), samples: in_all_targets - in_named_targets });
    }
    targets
}
