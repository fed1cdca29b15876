//! Turns a tally into what the record holds: the totals of each program, the busiest sites and the busiest functions.
//!
//! Names and lines of source are slow to look up, so only the sites and the functions that are kept get them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use vtable_binary::Executable;

use super::linker::Linker;
use super::mapped_file::{FileAddress, MappedFile};
use super::subject::SubjectFinder;
use super::tally::{CallerTally, SampleTally, SiteKey, SiteTally};
use crate::collect::redact::function_name;
use crate::collect::source::{FileAndLine, SourceFiles, UniqueNames, user_line};
use crate::data::samples::{
    MAX_FUNCTIONS, OtherAllocations, SampledCaller, SampledFunction, SampledProgram, SampledSite,
};
use crate::data::{MAX_NAMED_TARGETS, MAX_SITES_PER_KIND, SiteKind};

/// How far before a site the search for a line of source goes.
const LINE_SEARCH_BYTES: u64 = 64;
/// This many of the busiest functions get their callers, and this many callers are kept for each.
const FUNCTIONS_WITH_CALLERS: usize = 20;
const MAX_CALLERS: usize = 5;
/// The most callers that are kept for the allocator.
const MAX_ALLOCATOR_CALLERS: usize = 20;

pub struct SampleSummary {
    pub programs: Vec<SampledProgram>,
    pub sites: Vec<SampledSite>,
    pub functions: Vec<SampledFunction>,
    pub other_allocations: OtherAllocations,
    /// The number of samples that the kernel dropped.
    pub lost: u64,
}

pub fn summarise(mut tally: SampleTally) -> SampleSummary {
    let files = &tally.processes.files;
    let linker = Linker::new(files);
    let finder = SubjectFinder::new(&linker);
    let allocations = tally.counts.charge_the_rest(&linker, &finder);
    let programs = program_totals(&tally);

    let busiest_first = tally
        .counts
        .sites
        .iter()
        .sorted_by_key(|&(key, site)| (key.kind, Reverse((site.hits.own(), site.hits.body)), key));
    let mut kept = Vec::new();
    for (_kind, of_kind) in &busiest_first.chunk_by(|(key, _)| key.kind) {
        kept.extend(of_kind.take(MAX_SITES_PER_KIND));
    }
    let mut subjects = finder.subjects_of(&kept);
    subjects.extend(allocations.subjects);

    let mut sources = SourceFiles::new();
    let mut sites = Vec::new();
    for (key, site) in kept {
        let described = describe_site(files, &programs[&key.program].name, key, site, &mut sources);
        sites.push(SampledSite { subject: subjects.remove(key), ..described });
    }

    SampleSummary {
        programs: programs.into_values().collect(),
        sites,
        functions: busiest_functions(files, &tally.counts.functions, &sources),
        other_allocations: OtherAllocations {
            samples: allocations.other.samples,
            unexplained: allocations.unexplained,
            callers: busiest_callers(files, &allocations.other, MAX_ALLOCATOR_CALLERS, &sources),
        },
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
    for (key, site) in &tally.counts.sites {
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
        subject: None,
        is_forwarding: tally.is_forwarding,
        hits: tally.hits,
        targets: tally.targets.len() as u64,
        in_targets: tally.targets.values().sum(),
        busiest: busiest(&tally.targets, MAX_NAMED_TARGETS)
            .map(|(start, samples)| function_at(files, start, samples))
            .collect(),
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

/// Returns up to `limit` of the places that have samples, with the busiest first.
fn busiest(samples: &HashMap<FileAddress, u64>, limit: usize) -> impl Iterator<Item = (FileAddress, u64)> {
    let sampled =
        samples.iter().map(|(&place, &samples)| (place, samples)).filter(|&(_, samples)| samples > 0);
    sampled.sorted_by_key(|&(place, samples)| (Reverse(samples), place)).take(limit)
}

fn busiest_functions(
    files: &[MappedFile],
    tallies: &HashMap<FileAddress, CallerTally>,
    sources: &SourceFiles,
) -> Vec<SampledFunction> {
    let samples = tallies.iter().map(|(&start, tally)| (start, tally.samples)).collect();
    let mut functions = Vec::new();
    for (start, samples) in busiest(&samples, MAX_FUNCTIONS) {
        let mut function = function_at(files, start, samples);
        if functions.len() < FUNCTIONS_WITH_CALLERS {
            function.callers = busiest_callers(files, &tallies[&start], MAX_CALLERS, sources);
        }
        functions.push(function);
    }
    functions
}

fn function_at(
    files: &[MappedFile],
    FileAddress { file, address }: FileAddress,
    samples: u64,
) -> SampledFunction {
    let file = &files[file];
    SampledFunction {
        name: name_at(file, address),
        object: file.name.clone(),
        address,
        samples,
        callers: Vec::new(),
    }
}

fn busiest_callers(
    files: &[MappedFile],
    tally: &CallerTally,
    limit: usize,
    sources: &SourceFiles,
) -> Vec<SampledCaller> {
    let mut callers = Vec::new();
    for (FileAddress { file, address }, samples) in busiest(&tally.by_caller, limit) {
        let file = &files[file];
        let line = file.executable().and_then(|executable| line_of_site(executable, address));
        callers.push(SampledCaller {
            object: file.name.clone(),
            address,
            function: name_at(file, address),
            line: line.map(|line| sources.label(&line)),
            samples,
        });
    }
    callers
}

/// Returns the name of the function that holds `address`.
fn name_at(file: &MappedFile, address: u64) -> Option<String> {
    if file.executable().is_some_and(|executable| executable.plt_section_at(address).is_some()) {
        return Some(format!("the PLT of {}", file.name));
    }
    file.symbol(address).map(function_name)
}
