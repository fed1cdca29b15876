//! A profile that counted: how many calls ran, from where, and to what.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    BARS, SITES, SITES_ON_THE_PAGE, SITES_ON_THE_TERMINAL, TITLE, TOTALS, document, ending, last_section,
    naming_notes, with_keys,
};
use crate::data::Kind;
use crate::data::counts::{Branches, Gap, Program, Site, Target};
use crate::judge::counts::Judged;
use vtable_compare::judge::Side;
use vtable_compare::show::Findings;
use vtable_core::Context;
use vtable_report::plot::{BLUE, Caption, Picture, Row, Rows, Scale, VERMILION};
use vtable_report::{About, Document, Filled, Report, Table, address, conditions, paragraphs, table, wrap};
use vtable_stats::{Interval, count, counted, listed, opening, percent, rough};
use vtable_timing::show::{own_builds, own_code_warnings, times};

const UNTIMED: &str = "Counts can't show what the calls cost. For that, profile it without --count.";

/// With its cause and its remedy.
pub fn gap(gap: &Gap) -> String {
    let processes =
        |number: u64| if number == 1 { "1 process".into() } else { format!("{} processes", count(number)) };
    match *gap {
        Gap::UnknownInstruction => {
            "Valgrind met an instruction that it can't run, most often one of AVX-512. Build \
            without -march=native or -Ctarget-cpu=native: x86-64-v3 is the most that it runs. Or leave out --count."
                .into()
        }
        Gap::UnreadableDebugInformation => {
            "Valgrind gave up on a program's debug information. Build with -gdwarf-4 in \
            place of -g, or install a newer valgrind."
                .into()
        }
        Gap::TooManyThreads => {
            "A program had more than the 500 threads that valgrind allows. Give it fewer.".into()
        }
        Gap::ValgrindFailed => {
            "Valgrind itself failed, or ran out of memory. Try a smaller input, a build without \
            sanitizers, or a newer valgrind."
                .into()
        }
        Gap::PrivilegedProgram => {
            "Valgrind can't run a setuid program such as sudo. Put that in front of vtable-bench, \
            and not in the command."
                .into()
        }
        Gap::Unfinished(number) => format!(
            "The counts of {} are missing. Callgrind writes them as a process ends, and none if it is killed by SIGKILL, \
             is still running, or finds the disk full.",
            processes(number)
        ),
        Gap::Inheriting(number) => format!(
            "The counts of {} are left out, since they include a parent's from before a fork that callgrind didn't see. \
             Link dynamically, or keep the symbols of a static program.",
            processes(number)
        ),
        Gap::Retpolines(number) => format!(
            "{} went through retpolines, which cost more, and which callgrind can't follow. Count a build without them, or leave out --count.",
            calls(number)
        ),
    }
}

impl Site {
    fn figures(&self) -> String {
        let callee = self.callee.map_or(
            "The callee's instructions weren't counted, since it has no symbol.".into(),
            |callee| {
                let recursion = if callee.is_recursive { ", without its recursion" } else { "" };
                let instructions = counted(rough(callee.instructions).trim_end_matches(".0"), "instruction");
                format!("The callee runs {instructions} a call{recursion}.")
            },
        );
        let [changes, at_random] = [self.change_rate(), self.change_rate_at_random()].map(percent);
        let changes = (self.targets > 1)
            .then(|| format!(", which change on {changes} of them ({at_random} in random order)"));
        let targets = counted(count(self.targets), "target");
        format!("{} to {targets}{}. {callee}", calls(self.branches.calls), changes.unwrap_or_default())
    }

    /// Each of the commonest with its share, and then the rest together.
    fn shares(&self) -> impl Iterator<Item = (String, String)> {
        let named = self.commonest.iter().map(|target| (target.location().short_name(), target.calls));
        let others = self.targets - self.commonest.len() as u64;
        let rest = self.branches.calls.saturating_sub(self.commonest.iter().map(|target| target.calls).sum());
        let all = named.chain((others > 0).then(|| (counted(count(others), "other"), rest)));
        all.map(|(name, calls)| (name, percent(self.share_of(calls))))
    }
}

fn calls(number: u64) -> String {
    counted(count(number), "call")
}

impl Judged<'_> {
    fn answer(&self) -> String {
        let (calls, instructions) = (self.profile.of_kind(Kind::Dispatch).calls, self.profile.instructions());
        let density = rough(calls as f64 * 1e3 / instructions as f64);
        let ran =
            format!("{} ran, {density} for each 1,000 instructions.", counted(count(calls), "dynamic call"));
        let gaps = (!self.profile.gaps.is_empty()).then(|| "Some more weren't counted.".into());
        let mishap = self
            .profile
            .run
            .mishap()
            .map(|mishap| format!("The command {mishap}: these are its counts until then."));
        let timed = self
            .cpu_ms()
            .map(|time| format!("A second run, without callgrind, took {} ms of CPU time.", rough(time)));
        [ran].into_iter().chain(gaps).chain(mishap).chain(timed).chain([UNTIMED.into()]).join(" ")
    }

    /// One line may have several sites, and one library's site may be in several programs.
    fn title(&self, index: usize, shown: &[&Site]) -> String {
        let site = shown[index];
        let has_twin = shown
            .iter()
            .any(|other| site.line.is_some() && other.line == site.line && other.address != site.address);
        let program = (self.profile.programs.len() > 1).then(|| format!(" ({})", site.program));
        let address = has_twin.then(|| format!(" ({:#x})", site.address));
        format!("{}. {}{}", index + 1, site.location(), program.into_iter().chain(address).join(""))
    }

    fn notes(&self, shown: &[&Site]) -> Vec<String> {
        let [switch, import, unknown] =
            [Kind::Switch, Kind::Import, Kind::Unknown].map(|kind| self.profile.of_kind(kind));
        let changes = (switch.calls > 0)
            .then(|| format!(" ({} to a new target)", percent(switch.changes as f64 / switch.calls as f64)));
        let others = [
            format!("{} through jump tables{}", count(switch.calls), changes.unwrap_or_default()),
            format!("{} through the PLT or GOT", count(import.calls)),
        ];
        let others = others
            .into_iter()
            .chain((unknown.calls > 0).then(|| format!("{} of unknown kind", count(unknown.calls))));
        let targets = shown.iter().flat_map(|site| &site.commonest).map(Target::location);
        let naming = naming_notes(&shown.iter().map(|site| site.location()).collect_vec(), targets);
        [format!("Other indirect branches: {}.", listed(others))].into_iter().chain(naming).collect()
    }

    /// The busiest first.
    fn programs(&self) -> Table {
        let mut table = Table::new([
            "program",
            "starts",
            "instructions",
            "dynamic calls",
            "in 1,000",
            "jump tables",
            "PLT and GOT",
        ]);
        for program in
            self.profile.programs.iter().sorted_by_key(|program| !program.of_kind(Kind::Dispatch).calls)
        {
            let [dispatch, switch, import] =
                [Kind::Dispatch, Kind::Switch, Kind::Import].map(|kind| program.of_kind(kind).calls);
            let (name, density) =
                (program.name.clone(), rough(dispatch as f64 * 1e3 / program.instructions as f64));
            table.row([
                name,
                count(program.starts),
                count(program.instructions),
                count(dispatch),
                density,
                count(switch),
                count(import),
            ]);
        }
        table
    }

    fn plot(&self, shown: &[&Site]) -> Result<Option<Picture>> {
        let all = self.profile.of_kind(Kind::Dispatch).calls.max(1) as f64;
        let row = |(site, number): (&&Site, usize)| {
            let Branches { calls, changes, .. } = site.branches;
            let [calls, changes] = [calls, changes].map(|number| number as f64 * 100.0 / all);
            let parts = vec![(BLUE, calls - changes), (VERMILION, changes)];
            Row {
                label: format!("{number}. {}", site.location().label()),
                total: Interval::exact(calls),
                parts,
            }
        };
        let rows = [("Sites".into(), shown.iter().zip(1..=BARS).map(row).collect())];
        let legend = vec![(BLUE, "to the same target as the last".into()), (VERMILION, "to another".into())];
        Rows { legend, ..Rows::new((Scale::Linear, "% of the dynamic calls"), rows) }
            .draw(Caption::new("Where the calls come from", "As callgrind counted them."))
    }
}

impl Report for Judged<'_> {
    fn about(&self) -> About<'_> {
        let gaps = self.profile.gaps.iter().map(gap).collect();
        match &self.timings {
            Some(timings) => {
                timings.about(TITLE, [gaps, own_code_warnings(timings)], own_builds(self.context.build))
            }
            None => About::plain(self.context, TITLE, gaps),
        }
    }

    fn text(&self, _: bool) -> String {
        let shown = self.top_sites().take(SITES_ON_THE_TERMINAL).collect_vec();
        let site = |(index, site): (usize, &&Site)| {
            let targets = site.shares().map(|(name, share)| format!("   {share:>10}  {name}"));
            [self.title(index, &shown), wrap("   ", &site.figures())].into_iter().chain(targets).join("\n")
        };
        let programs = (self.profile.programs.len() > 1).then(|| table(&self.programs()));
        let opening = [wrap("", &self.answer())].into_iter().chain(programs);
        opening
            .chain(shown.iter().enumerate().map(site))
            .chain([paragraphs(self.notes(&shown)), ending(self.context)])
            .join("\n\n")
    }

    fn json(&self) -> Value {
        let totals = |instructions: u64, of_kind: &dyn Fn(Kind) -> Branches| {
            let kinds = [Kind::Dispatch, Kind::Switch, Kind::Import, Kind::Unknown]
                .map(|kind| (kind.to_string(), of_kind(kind).calls));
            let density = of_kind(Kind::Dispatch).calls as f64 * 1e3 / instructions as f64;
            with_keys(
                Value::from_iter(kinds),
                json!({ "instructions": instructions, "per-1000-instructions": density }),
                &TOTALS,
            )
        };
        let program = |program: &Program| {
            let totals = totals(program.instructions, &|kind| program.of_kind(kind));
            json!({ "program": program.name, "starts": program.starts, "totals": totals })
        };
        let site = |(site, row): (&&Site, Value)| {
            let target = |target: &Target| json!({ "function": target.location().function_or_address(), "calls": target.calls });
            with_keys(
                row,
                json!({ "commonest": site.commonest.iter().map(target).collect_vec() }),
                &["hint", "command"],
            )
        };
        let own = json!({
            "instrument": "callgrind",
            "conclusion": self.answer(),
            "notes": self.notes(&self.top_sites().collect_vec()),
            "totals": totals(self.profile.instructions(), &|kind| self.profile.of_kind(kind)),
            "cpu-ms": self.cpu_ms(),
            "programs": self.profile.programs.iter().map(program).collect_vec(),
            "sites": self.sites.iter().zip(self.sheets().remove(0).objects()).map(site).collect_vec(),
        });
        document(self.context, self.profile.run, self.verdict(), own)
    }

    fn sheets(&self) -> Vec<Filled> {
        vec![SITES.with(self.sites.iter().map(|site| {
            [
                json!(site.program),
                json!(site.location().id()),
                json!(site.location().function_or_address()),
                json!(site.kind),
                json!(site.branches.calls),
                json!(site.targets),
                json!(site.top_share()),
                json!(site.change_rate()),
                json!(site.callee.map(|callee| callee.instructions)),
                Value::Null,
                Value::Null,
            ]
        }))]
    }

    fn page(&self, out: &mut Document) -> Result<()> {
        let shown = self.top_sites().take(SITES_ON_THE_PAGE).collect_vec();
        out.answer(&self.answer());
        // The command that took the prices now takes samples.
        conditions(
            Context { command: self.context.command.filter(|_| self.timings.is_none()), ..self.context },
            out,
        );
        out.open_pictures([("sites", self.plot(&shown)?)]);
        self.notes(&shown).iter().for_each(|note| out.paragraph(note));
        out.section("Programs", "Programs");
        out.table(&self.programs());
        out.section("Sites", "The busiest sites");
        out.prose(include_str!("counts.md").trim());
        for (index, site) in shown.iter().enumerate() {
            out.heading(&self.title(index, &shown));
            out.paragraph(&site.figures());
            out.list(site.shares().map(|(name, share)| format!("{share}: {name}")));
        }
        if let Some(timings) = &self.timings {
            out.section("Prices", "The timings behind the prices");
            out.paragraph("The version that took this profile multiplied its counts by these timings of a model. That was often wrong, and is left out.");
            for summary in &timings.summaries {
                let (name, setting) = (&summary.scenario.name, opening(&summary.scenario.setting()));
                out.fold(&address::scenario(name), &setting, |out| {
                    _ = times(summary).inspect(|table| out.table(table))
                });
            }
        }
        last_section(self.context, out);
        Ok(())
    }
}

impl Findings for Judged<'_> {
    fn side(&self) -> Side<'_> {
        Side { timings: self.timings.as_ref(), note: Some(UNTIMED), ..Side::default() }
    }
}
