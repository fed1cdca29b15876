//! Turns a tally into what the record holds: the totals of each program, the busiest sites and the busiest functions.
//!
//! Names and lines of source are slow to look up, so only the sites and the functions that are kept get them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use vtable_binary::Executable;

use super::mapped_file::{FileAddress, MappedFile};
use super::tally::{SampleTally, SiteKey, SiteTally};
use crate::collect::redact::function_name;
use crate::collect::source::{FileAndLine, SourceFiles, UniqueNames, user_line};
use crate::data::samples::{MAX_FUNCTIONS, SampledFunction, SampledProgram, SampledSite};
use crate::data::{MAX_NAMED_TARGETS, MAX_SITES_PER_KIND, SiteKind};

/// How far before a site the search for a line of source goes.
const LINE_SEARCH_BYTES: u64 = 64;

pub struct SampleSummary {
    pub programs: Vec<SampledProgram>,
    pub sites: Vec<SampledSite>,
    pub functions: Vec<SampledFunction>,
    /// The number of samples that the kernel dropped.
    pub lost: u64,
}

pub fn summarise(mut tally: SampleTally) -> SampleSummary {
    tally.finish();
    let files = &tally.processes.files;
    let programs = program_totals(&tally);

    let busiest_first = tally
        .sites
        .iter()
        .sorted_by_key(|&(key, site)| (key.kind, Reverse((site.hits.own(), site.hits.body)), key));
    let mut sources = SourceFiles::new();
    let mut sites = Vec::new();
    for (_kind, of_kind) in &busiest_first.chunk_by(|(key, _)| key.kind) {
        for (key, site) in of_kind.take(MAX_SITES_PER_KIND) {
            sites.push(describe_site(files, &programs[&key.program].name, key, site, &mut sources));
        }
    }

    SampleSummary {
        programs: programs.into_values().collect(),
        sites,
        functions: busiest_functions(files, &tally.samples_by_function, MAX_FUNCTIONS),
        lost: tally.lost,
    }
}

/// Returns the totals of each program, by the index of its executable's file.
fn program_totals(tally: &SampleTally) -> BTreeMap<usize, SampledProgram> {
    let mut names = UniqueNames::default();
    let mut programs = BTreeMap::new();
    for (&file, &samples) in tally.samples_by_program.iter().sorted() {
        let name = names.make_unique(tally.processes.files[file].name.clone());
        programs.insert(file, SampledProgram { name, samples, hits: BTreeMap::new() });
    }
    for (key, site) in &tally.sites {
        if let Some(program) = programs.get_mut(&key.program) {
            *program.hits.entry(key.kind).or_default() += site.hits;
        }
    }
    programs
}

fn describe_site(
    files: &[MappedFile],
    program: &str,
    key: &SiteKey,
    tally: &SiteTally,
    sources: &mut SourceFiles,
) -> SampledSite {
    let file = &files[key.place.file];
    let address = key.place.address;
    let mut site = SampledSite {
        program: program.into(),
        object: file.name.clone(),
        address,
        function: None,
        line: None,
        source: None,
        kind: key.kind,
        hits: tally.hits,
        targets: tally.targets.len() as u64,
        in_targets: tally.targets.values().sum(),
        busiest: busiest_functions(files, &tally.targets, MAX_NAMED_TARGETS),
    };

    // A site of unknown kind stands for all the unreadable code of its file, and has no real address.
    if key.kind != SiteKind::Unknown
        && let Some(executable) = file.executable()
    {
        site.function = name_at(file, address);
        if let Some(line) = line_of_site(executable, address) {
            site.line = Some(sources.label(&line));
            site.source = sources.text(executable, &line);
        }
    }
    site
}

/// Returns a site's line of source, outside the standard library if possible.
///
/// LLVM gives the jump of a jump table no line, so a site without one gets that of the nearest code before it.
fn line_of_site(executable: &Executable, site: u64) -> Option<FileAndLine> {
    let earliest = executable.function_at(site)?.start.max(site.saturating_sub(LINE_SEARCH_BYTES));
    for address in (earliest..=site).rev() {
        if let Some((file, line)) = executable.source_lines(address).next() {
            return Some(user_line(executable, address).unwrap_or(FileAndLine { file: file.into(), line }));
        }
    }
    None
}

fn busiest_functions(
    files: &[MappedFile],
    samples: &HashMap<FileAddress, u64>,
    limit: usize,
) -> Vec<SampledFunction> {
    samples
        .iter()
        .filter(|&(_, &samples)| samples > 0)
        .sorted_by_key(|&(start, samples)| (Reverse(samples), start))
        .take(limit)
        .map(|(&FileAddress { file, address }, &samples)| SampledFunction {
            name: name_at(&files[file], address),
            object: files[file].name.clone(),
            address,
            samples,
        })
        .collect()
}

/// Returns the name of the function that holds `address`.
fn name_at(file: &MappedFile, address: u64) -> Option<String> {
    if file.executable().is_some_and(|executable| executable.plt_section_at(address).is_some()) {
        return Some(format!("the PLT of {}", file.name));
    }
    file.symbol(address).map(function_name)
}
