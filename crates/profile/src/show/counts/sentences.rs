//! The sentences of a counted profile: its conclusion, each site's figures, and why any counts are missing.
//!
//! The terminal, the page and the JSON all use these, so that they say the same.

use itertools::Itertools;
use vtable_stats::{count_with_noun, format_count, format_estimate, format_percent, join_with_and};

use crate::data::SiteKind;
use crate::data::counts::{CountedSite, CountedTarget, CountingGap};
use crate::judge::{JudgedCounts, calls_per_thousand};
use crate::show::location::notes_on_missing_names;

pub const COUNTS_HAVE_NO_TIME: &str =
    "Counts can't show what the calls cost. For that, profile it without --count.";

/// A target of a site, or all its remaining targets together, with the share of the calls that went there.
pub struct TargetShare {
    pub name: String,
    pub share: String,
}

impl JudgedCounts<'_> {
    pub(super) fn conclusion(&self) -> String {
        let calls = self.profile.of_kind(SiteKind::Dispatch).calls;
        let density = format_estimate(calls_per_thousand(calls, self.profile.instructions()));
        let calls = count_with_noun(format_count(calls), "dynamic call");

        let mut sentences = vec![format!("{calls} ran, {density} for each 1,000 instructions.")];
        let casts = self.profile.of_kind(SiteKind::Cast).calls;
        if casts > 0 {
            sentences.push(format!("So did {}.", count_with_noun(format_count(casts), "cast")));
        }
        if !self.profile.gaps.is_empty() {
            sentences.push("Some more weren't counted.".into());
        }
        if let Some(mishap) = self.profile.run.describe_abnormal_end() {
            sentences.push(format!("The command {mishap}: these are its counts until then."));
        }
        if let Some(cpu_ms) = self.cpu_ms() {
            sentences.push(format!(
                "A second run, without callgrind, took {} ms of CPU time.",
                format_estimate(cpu_ms)
            ));
        }
        sentences.push(COUNTS_HAVE_NO_TIME.into());
        sentences.join(" ")
    }

    /// Returns the numbered heading of `shown[index]`, with whatever is needed to tell it from the other sites.
    pub(super) fn site_heading(&self, index: usize, shown: &[&CountedSite]) -> String {
        let site = shown[index];
        let mut heading = format!("{}. {}", index + 1, site.location());

        // One site of a shared library may be listed for several programs.
        if self.profile.programs.len() > 1 {
            heading += &format!(" ({})", site.program);
        }
        let is_on_same_line = |other: &&CountedSite| other.line == site.line && other.address != site.address;
        if site.line.is_some() && shown.iter().any(is_on_same_line) {
            heading += &format!(" ({:#x})", site.address);
        }
        heading
    }

    /// Returns the notes for a reader who is shown these sites.
    pub(super) fn notes(&self, shown: &[&CountedSite]) -> Vec<String> {
        let sites = shown.iter().map(|site| site.location()).collect_vec();
        let targets =
            shown.iter().flat_map(|site| &site.commonest).map(CountedTarget::location).collect_vec();

        let mut notes = vec![self.note_on_other_branches()];
        notes.extend(notes_on_missing_names(&sites, &targets));
        notes
    }

    fn note_on_other_branches(&self) -> String {
        let jumps = self.profile.of_kind(SiteKind::Switch);
        let mut through_tables = format!("{} through jump tables", format_count(jumps.calls));
        if jumps.calls > 0 {
            through_tables +=
                &format!(" ({} to a new target)", format_percent(jumps.changes as f64 / jumps.calls as f64));
        }

        let imports = self.profile.of_kind(SiteKind::Import);
        let mut kinds =
            vec![through_tables, format!("{} through the PLT or GOT", format_count(imports.calls))];
        let unknown = self.profile.of_kind(SiteKind::Unknown);
        if unknown.calls > 0 {
            kinds.push(format!("{} of unknown kind", format_count(unknown.calls)));
        }
        format!("Other indirect branches: {}.", join_with_and(kinds))
    }
}

/// Says how many calls a site made, to how many targets, and how much each call did.
pub fn site_figures(site: &CountedSite) -> String {
    if site.kind == SiteKind::Cast {
        return cast_figures(site);
    }
    let targets = count_with_noun(format_count(site.targets), "target");
    let mut calls = format!("{} to {targets}", calls_in_words(site.branches.calls));
    if site.targets > 1 {
        let changes = format_percent(site.change_rate());
        let at_random = format_percent(site.change_rate_at_random());
        calls += &format!(", which change on {changes} of them ({at_random} in random order)");
    }

    let Some(callee) = site.callee else {
        return format!("{calls}. The callee's instructions weren't counted, since it has no symbol.");
    };
    let instructions = instructions_in_words(callee.instructions);
    let recursion = if callee.is_recursive { ", without its recursion" } else { "" };
    format!("{calls}. The callee runs {instructions} a call{recursion}.")
}

fn cast_figures(site: &CountedSite) -> String {
    let casts = count_with_noun(format_count(site.branches.calls), "cast");
    match site.callee {
        Some(callee) => format!("{casts}, of {} each.", instructions_in_words(callee.instructions)),
        None => format!("{casts}."),
    }
}

fn instructions_in_words(mean: f64) -> String {
    count_with_noun(format_estimate(mean).trim_end_matches(".0"), "instruction")
}

/// Returns the share of each of a site's commonest targets, and then that of all the others together.
pub fn target_shares(site: &CountedSite) -> Vec<TargetShare> {
    let mut shares = Vec::new();
    // A cast's target is the run-time library, which tells the reader nothing.
    if site.kind == SiteKind::Cast {
        return shares;
    }
    let mut other_calls = site.branches.calls;
    for target in &site.commonest {
        let share = format_percent(site.share_of(target.calls));
        shares.push(TargetShare { name: target.location().short_name(), share });
        other_calls = other_calls.saturating_sub(target.calls);
    }
    if site.unnamed_targets() > 0 {
        let name = count_with_noun(format_count(site.unnamed_targets()), "other");
        shares.push(TargetShare { name, share: format_percent(site.share_of(other_calls)) });
    }
    shares
}

/// Says what caused a gap in the counts, and what the user can do about it.
pub fn explain_gap(gap: &CountingGap) -> String {
    match *gap {
        CountingGap::UnknownInstruction => {
            "Valgrind met an instruction that it can't run, most often one of AVX-512. Build \
            without -march=native or -Ctarget-cpu=native: x86-64-v3 is the most that it runs. Or leave out --count."
                .into()
        }
        CountingGap::UnreadableDebugInformation => {
            "Valgrind gave up on a program's debug information. Build with -gdwarf-4 in \
            place of -g, or install a newer valgrind."
                .into()
        }
        CountingGap::TooManyThreads => {
            "A program had more than the 500 threads that valgrind allows. Give it fewer.".into()
        }
        CountingGap::ValgrindFailed => {
            "Valgrind itself failed, or ran out of memory. Try a smaller input, a build without \
            sanitizers, or a newer valgrind."
                .into()
        }
        CountingGap::PrivilegedProgram => {
            "Valgrind can't run a setuid program such as sudo. Put that in front of vtable-bench, \
            and not in the command."
                .into()
        }
        CountingGap::Unfinished(number) => format!(
            "The counts of {} are missing. Callgrind writes them only as a process ends. Make the command wait for \
             its processes, don't kill them with SIGKILL, and check that the disk isn't full.",
            processes_in_words(number)
        ),
        CountingGap::Inheriting(number) => format!(
            "The counts of {} are left out, since callgrind missed a fork, and so they include the parent's counts. \
             Link dynamically, or keep the symbols of a static program.",
            processes_in_words(number)
        ),
        CountingGap::Retpolines(number) => format!(
            "{} went through retpolines, which cost more, and which callgrind can't follow. Count a build \
             without them, or leave out --count.",
            calls_in_words(number)
        ),
    }
}

fn calls_in_words(number: u64) -> String {
    count_with_noun(format_count(number), "call")
}

fn processes_in_words(number: u64) -> String {
    if number == 1 { "1 process".into() } else { format!("{} processes", format_count(number)) }
}
