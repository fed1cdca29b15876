//! Gathers a profile's sites into lines of source, and the lines into groups that one change would remove.
//!
//! A group is the sites of one kind that have the same [`Subject`], such as all the casts within one hierarchy. A line
//! with no known subject is a group by itself, and so is each jump table.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use super::REMOVABLE_KINDS;
use super::rule::expected_saving;
use crate::data::SiteKind;
use crate::data::samples::{SampledSite, SiteSamples, Subject};

/// The number of standard errors by which two estimates must differ to be told apart, at the 95% level.
const Z_95: f64 = 1.96;
/// A site that frees an unnamed trait object joins the group of allocations that has this fraction of the named ones.
const MIN_DOMINANT_FRACTION: f64 = 0.9;

/// The sites of one kind and subject on one line of source. Inlining and templates give a line several. A site whose
/// line isn't known stands alone.
pub struct SourceLine<'a> {
    /// The sites, with the most expensive first. There is at least one.
    pub sites: Vec<&'a SampledSite>,
    /// The samples of all those sites together.
    pub samples: SiteSamples,
}

/// The sites that one change would remove.
pub struct SiteGroup<'a> {
    pub kind: SiteKind,
    pub subject: Option<&'a Subject>,
    /// The lines, with the most expensive first. Lines that the samples can't tell apart are in the order of the
    /// source.
    pub lines: Vec<SourceLine<'a>>,
    /// How many of the first lines the samples can't tell from the most expensive one, which counts among them.
    pub leading_lines: usize,
    /// Whether any two lines are too close to rank.
    pub has_ties: bool,
    pub samples: SiteSamples,
    /// The middle of the range for the gain, as a number of samples. Groups are ranked by this.
    pub expected_saving: f64,
}

impl<'a> SourceLine<'a> {
    /// Returns the most expensive site, which stands for the line in a report.
    pub fn top_site(&self) -> &'a SampledSite {
        self.sites[0]
    }

    /// The count of a line's samples has a Poisson distribution, whose variance is the count itself.
    fn is_clearly_above(&self, other: &Self) -> bool {
        let ours = self.samples.own() as f64;
        let theirs = other.samples.own() as f64;
        ours - theirs > Z_95 * (ours + theirs).sqrt()
    }

    fn position_in_source(&self) -> (&'a str, Option<u64>, u64) {
        let site = self.top_site();
        match site.line.as_deref().and_then(|line| line.rsplit_once(':')) {
            Some((file, number)) => (file, number.parse().ok(), site.address),
            None => (&site.object, None, site.address),
        }
    }
}

impl<'a> SiteGroup<'a> {
    fn new(key: GroupKey<'a>, mut lines: Vec<SourceLine<'a>>) -> Self {
        lines.sort_by_key(|line| Reverse(line.samples.own()));
        let mut tier_lengths = Vec::new();
        let mut rest = &mut lines[..];
        while let Some(first) = rest.first() {
            let length = rest.iter().take_while(|line| !first.is_clearly_above(line)).count();
            let (tier, below) = rest.split_at_mut(length);
            tier.sort_by_key(SourceLine::position_in_source);
            tier_lengths.push(length);
            rest = below;
        }

        let sites = lines.iter().flat_map(|line| line.sites.iter().copied()).collect_vec();
        Self {
            kind: key.kind,
            subject: key.subject,
            leading_lines: tier_lengths[0],
            has_ties: tier_lengths.len() < lines.len(),
            samples: lines.iter().map(|line| line.samples).sum(),
            expected_saving: expected_saving(&sites),
            lines,
        }
    }

    pub fn sites(&self) -> Vec<&'a SampledSite> {
        self.lines.iter().flat_map(|line| line.sites.iter().copied()).collect()
    }

    /// Whether this group would save more than `other`, by more than the sampling error explains.
    pub fn is_clearly_above(&self, other: &Self) -> bool {
        let variance = |group: &Self| group.expected_saving.powi(2) / group.samples.own() as f64;
        self.expected_saving - other.expected_saving > Z_95 * (variance(self) + variance(other)).sqrt()
    }
}

/// What the sites on one line have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct LineKey<'a> {
    kind: SiteKind,
    program: &'a str,
    line: Option<&'a str>,
    source: Option<&'a str>,
    /// The file and the address of a site whose line isn't known, which keep it apart from all others.
    lone_site: Option<(&'a str, u64)>,
}

/// What the sites of one group have in common. Its order breaks ties between equally expensive groups.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct GroupKey<'a> {
    kind: SiteKind,
    subject: Option<&'a Subject>,
    /// The line of sites that have no subject, which keeps them apart from all others.
    lone_line: Option<LineKey<'a>>,
}

impl<'a> LineKey<'a> {
    fn of(site: &'a SampledSite) -> Self {
        Self {
            kind: site.kind,
            program: &site.program,
            line: site.line.as_deref(),
            source: site.source.as_deref(),
            lone_site: site.line.is_none().then_some((&site.object, site.address)),
        }
    }
}

/// Returns the groups of the removable sites that have samples of their own, with the most promising first.
pub fn group_sites(sites: &[SampledSite]) -> Vec<SiteGroup<'_>> {
    let removable = sites.iter().filter(|site| REMOVABLE_KINDS.contains(&site.kind));
    let busiest_first = removable.sorted_by_key(|site| Reverse(site.hits.own())).collect_vec();

    // A site with few samples may have shown no target, while another copy of its line has.
    let mut subject_of_line = HashMap::new();
    for &site in &busiest_first {
        if let Some(subject) = &site.subject {
            subject_of_line.entry(LineKey::of(site)).or_insert(subject);
        }
    }
    let usual_allocation = dominant_allocation(&busiest_first);
    let keys_of = |site| {
        let line = LineKey::of(site);
        let fallback = usual_allocation.filter(|_| site.kind == SiteKind::Allocation);
        let subject = site.subject.as_ref().or(subject_of_line.get(&line).copied()).or(fallback);
        (GroupKey { kind: site.kind, subject, lone_line: subject.is_none().then_some(line) }, line)
    };

    let mut lines = Vec::new();
    let sites_by_line = busiest_first.iter().copied().into_group_map_by(|&site| keys_of(site));
    for ((group, _), sites) in sites_by_line.into_iter().sorted_by_key(|(keys, _)| *keys) {
        let samples: SiteSamples = sites.iter().map(|site| site.hits).sum();
        if samples.own() > 0 {
            lines.push((group, SourceLine { sites, samples }));
        }
    }

    let lines_by_group = lines.into_iter().into_group_map().into_iter().sorted_by_key(|(key, _)| *key);
    let mut groups = lines_by_group.map(|(key, lines)| SiteGroup::new(key, lines)).collect_vec();
    groups.sort_by(|a, b| b.expected_saving.total_cmp(&a.expected_saving));
    groups
}

/// Returns the kind of object that nearly all the allocations are for, if there is one.
///
/// Without debug information, the code that frees a Rust trait object doesn't show its trait.
fn dominant_allocation<'a>(sites: &[&'a SampledSite]) -> Option<&'a Subject> {
    let allocations = sites.iter().filter(|site| site.kind == SiteKind::Allocation);
    let named = allocations.filter_map(|site| Some((site.subject.as_ref()?, site.hits.own())));
    let samples_by_subject = named.into_grouping_map().sum();
    let total: u64 = samples_by_subject.values().sum();
    let is_dominant = |samples: u64| total > 0 && samples as f64 >= MIN_DOMINANT_FRACTION * total as f64;
    samples_by_subject.into_iter().find(|&(_, samples)| is_dominant(samples)).map(|(subject, _)| subject)
}
