//! What a profile leaves out, and how to get more from it.

use itertools::Itertools;

use super::site::calls;
use crate::core::{count, figure, listed, percent, rough};
use crate::profile::data::{Branches, Gap, Kind, Site, UNNAMED_CODE};
use crate::profile::judge::{Priced, Prices};

/// The prices are from one site. A predictor's tables have room for some thousands of targets in all.
const MANY_SITES: usize = 500;
const SCOPE: &str = "This is the cost of the calls themselves. Cache misses and lost inlining aren't in it.";

/// With its cause and its remedy.
pub fn gap(gap: &Gap) -> String {
    let processes =
        |number: u64| if number == 1 { "1 process".into() } else { format!("{} processes", count(number)) };
    match *gap {
        Gap::UnknownInstruction => {
            "Valgrind met an instruction that it can't run, most often one of AVX-512. Build \
            without -march=native or -Ctarget-cpu=native: x86-64-v3 is the most that it runs."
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
            "{} went through retpolines, which cost more, and which callgrind can't follow. Profile a build without them.",
            calls(number)
        ),
    }
}

impl Priced<'_> {
    /// The totals of the indirect branches that aren't dispatch.
    pub fn other_branches(&self) -> String {
        let [switch, import, unknown] =
            [Kind::Switch, Kind::Import, Kind::Unknown].map(|kind| self.profile.of_kind(kind));
        let changes = match switch.calls {
            0 => String::new(),
            all => format!(" ({} to a new target)", percent(switch.changes as f64 / all as f64)),
        };
        let known = [
            format!("{} through jump tables{changes}", count(switch.calls)),
            format!("{} through the PLT or GOT", count(import.calls)),
        ];
        let unknown = (unknown.calls > 0).then(|| format!("{} of unknown kind", count(unknown.calls)));
        format!(
            "Other indirect branches, which aren't in the cost: {}.",
            listed(known.into_iter().chain(unknown))
        )
    }

    fn crowding(&self) -> Option<String> {
        let calls = self.profile.of_kind(Kind::Dispatch).calls;
        let most = self.milliseconds(Branches { calls, changes: calls, repeats: 0 })?.high;
        (self.sites.iter().filter(|site| site.kind == Kind::Dispatch).count() > MANY_SITES).then(|| {
            format!(
                "With over {MANY_SITES} sites, the processor may forget some, and miss a call whose target hasn't changed. \
                 If it missed every call, they would cost {} ms.",
                rough(most)
            )
        })
    }

    /// For a reader who is shown these sites.
    pub fn notes(&self, shown: &[&Site]) -> Vec<String> {
        let lacking = |objects: Vec<&String>| {
            Some(listed(objects.into_iter().filter(|&object| object != UNNAMED_CODE).unique()))
                .filter(|all| !all.is_empty())
        };
        let targets =
            shown.iter().flat_map(|site| &site.commonest).map(|target| (&target.object, &target.function));
        let functions = shown.iter().map(|site| (&site.object, &site.function)).chain(targets);
        let unnamed = functions.filter(|(_, name)| name.is_none()).map(|(object, _)| object).collect_vec();
        let unlined = shown.iter().filter(|site| site.line.is_none() && !unnamed.contains(&&site.object));
        let lines = lacking(unlined.map(|site| &site.object).collect()).map(|objects| {
            format!("For files and lines, build {objects} with -g (in Cargo, set debug = true).")
        });
        let names = lacking(unnamed).map(|objects| {
            format!(
                "Addresses stand for the names that were stripped from {objects}. To get names, build without -s or \
                 strip (in Cargo, set strip = false), or install the package's debug symbols."
            )
        });
        let together = self.is_teamwork().then(|| {
            "The answer is for all these programs together. For one alone, run it by its own path.".into()
        });
        let prices = self.prices.iter().map(|prices| format!("{} {SCOPE}", prices.sentence()));
        [self.other_branches()]
            .into_iter()
            .chain(prices)
            .chain(self.crowding())
            .chain(together)
            .chain(names)
            .chain(lines)
            .collect()
    }
}

impl Prices {
    fn sentence(&self) -> String {
        let sharing = match self.core.is_shared() {
            true => {
                " Another thread shared the core, which can hide a third of a direct call's time, so the high price \
                 of a predicted call is at least that."
            }
            false => "",
        };
        format!(
            "Prices, as timed for this profile at {} GHz: a predicted dynamic call takes {:.1} to {:.1} cycles more than a \
             direct one, or up to {:.1} at a site with several targets. A misprediction adds up to {:.1}.{sharing} The low \
             cost takes every call as predicted, and the high one every change of target as mispredicted.",
            figure(1.0 / self.nanos_a_cycle),
            self.predicted.low,
            self.predicted.high,
            self.repeat,
            self.misprediction
        )
    }
}
