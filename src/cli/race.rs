//! `race`: the user's own code, built and timed side by side.

use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::arguments::{self, Form, RaceFlags, USUAL_TIMEOUT};
use super::output::{Output, findings, new_record};
use super::{Misuse, print, variables, warn};
use crate::built::RACE_DRIVER;
use crate::record::Data;
use vtable_core::{Language, Machine};
use vtable_race::collect::{Compiler, Request, Source, Terms, commands, recipes};
use vtable_race::show::against_limit;
use vtable_report::harmless;
use vtable_stats::counted;
use vtable_timing::data::MOST_RIVALS;
use vtable_timing::judge::MANY_ITEMS;
use vtable_timing::schedule::Aim;
use vtable_timing::show::TIMED_SHEETS;

const MOST_SIZES: usize = 16;

/// What `--fail-if-slower` found.
#[derive(Debug)]
pub struct TooSlow(String);

impl std::fmt::Display for TooSlow {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for TooSlow {}

pub fn race(arguments::Race { rivals, flags, commands }: arguments::Race, typed: String) -> Result<String> {
    ensure!(cfg!(target_os = "linux"), "a race needs Linux, and its linkers");
    if rivals.is_empty() {
        return race_commands(&commands, &flags, typed);
    }
    let sizes = flags.sizes()?.into_iter().pad_using(1, |_| MANY_ITEMS).collect_vec();
    check_builds(rivals.len())?;

    let sources: Vec<_> = rivals.iter().map(|path| Source::find(path)).try_collect()?;
    let compilers = flags.compilers(&sources.iter().map(|source| source.language).collect_vec());
    let recipes = recipes(&sources, &compilers, flags.pgo);
    check_builds(recipes.len())?;
    // The first links may take half of a budget.
    let share = flags.budget.map_or(Duration::MAX, |budget| budget / (2 * sizes.len() as u32));
    let terms = Terms { time_for_a_size: share.min(Terms::RACE.time_for_a_size), ..Terms::RACE };
    let timeout = flags.timeout.unwrap_or(USUAL_TIMEOUT);
    let race = Request { recipes, sizes, timeout, seed: flags.seed, terms, driver: RACE_DRIVER };
    flags.publish(typed, |machine| race.run(machine, flags.aim()).map(Data::Race))
}

fn race_commands(asked: &arguments::Commands, flags: &RaceFlags, typed: String) -> Result<String> {
    let arguments::Commands { runs, builds, revisions, names, prepare, interleave } = asked;
    let copies = revisions.len().max(1) * builds.len().max(1);
    ensure!(
        copies == 1 || runs.len() == 1,
        Misuse("several revisions or builds take one --run, which is the same for each".into())
    );
    check_builds(copies * runs.len())?;
    let rivals = commands::rivals(revisions, builds, runs, names);
    ensure!(
        names.len() <= rivals.len(),
        Misuse(format!("--name is given {} times, for {}", names.len(), counted(rivals.len(), "rival")))
    );
    // The report holds no arguments, so it can't say which of two rivals with the same name is which.
    if names.is_empty() && rivals.iter().any(|rival| rival.is_name_numbered) {
        for rival in &rivals {
            let differing_command = rival.build.as_ref().filter(|_| builds.len() > 1).unwrap_or(&rival.run);
            vtable_system::tell(&harmless(&format!("{}: {differing_command}", rival.name)));
        }
    }
    let (prepare, timeout) = (prepare.as_deref(), flags.timeout);
    let race = commands::Request { rivals, prepare, is_interleaved: *interleave, timeout, seed: flags.seed };
    flags.publish(typed, |machine| race.run(machine, flags.aim()).map(Data::Commands))
}

pub fn check_builds(builds: usize) -> Result<(), Misuse> {
    match builds {
        ..=MOST_RIVALS => Ok(()),
        _ => Err(Misuse(format!("a race takes at most {MOST_RIVALS} builds, of all its rivals together"))),
    }
}

impl RaceFlags {
    /// In rising order.
    pub fn sizes(&self) -> Result<Vec<u64>> {
        let sizes = self.sizes.iter().flat_map(|sizes| sizes.0.clone()).sorted().dedup().collect_vec();
        ensure!(sizes.len() <= MOST_SIZES, Misuse(format!("a race takes at most {MOST_SIZES} sizes")));
        Ok(sizes)
    }

    /// Warns of any that is for none of the rivals' `languages`, and of variables that were meant for one.
    pub fn compilers(&self, languages: &[Language]) -> Vec<Compiler> {
        let compilers = [&self.cc[..], &self.cxx, &self.rustc].concat();
        for unused in compilers.iter().filter(|each| !languages.contains(&each.language)) {
            warn(&format!("No rival is in {}, so \"{}\" builds nothing.", unused.language, unused.text));
        }
        variables::not_for_rivals(languages, &compilers).iter().for_each(|warning| warn(warning));
        compilers
    }

    /// Runs the race once its folder is known to be fit, and returns what to print.
    pub fn publish(&self, typed: String, run: impl FnOnce(&mut Machine) -> Result<Data>) -> Result<String> {
        let (output, mut machine) = (
            Output::new(self.out.as_deref(), TIMED_SHEETS, Form::json_if(self.json))?,
            vtable_system::machine(),
        );
        let data = run(&mut machine)?;
        let record = new_record(typed, machine, self.seed, data)?;
        let findings = findings(&record);
        let text = output.publish(&record, &*findings)?;
        let Some((timings, percent)) = findings.side().timings.zip(self.fail_if_slower) else {
            return Ok(text);
        };
        let (slower, unclear) = against_limit(timings, percent);
        unclear.inspect(|warning| warn(warning));
        let Some(slower) = slower else { return Ok(text) };
        print(text).and(Err(TooSlow(slower).into()))
    }

    pub fn aim(&self) -> Aim {
        Aim { budget: self.budget, limit: self.fail_if_slower.map(|percent| 1.0 + percent / 100.0) }
    }
}
