//! The `race` command, which builds the user's own rivals and times them side by side.
//!
//! The rivals are either source files, which we compile and link, or shell commands. This module checks the flags, and
//! turns them into a request for [`vtable_race`]. `study` has many of the same flags, and shares the methods of
//! [`RaceFlags`].

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use vtable_core::{Language, Machine};
use vtable_race::collect::{CompilerCommand, RaceRules, RivalSource, SourceRaceRequest, commands, recipes};
use vtable_race::show::against_limit;
use vtable_report::replace_control_codes;
use vtable_stats::count_with_noun;
use vtable_timing::data::MAX_RIVALS;
use vtable_timing::judge::MANY_ITEMS;
use vtable_timing::schedule::RaceGoal;
use vtable_timing::show::TIMED_SHEETS;

use super::arguments::{CommandRaceFlags, DEFAULT_TIMEOUT, OutputFlags, RaceArguments, RaceFlags};
use super::output::{ReportPublisher, judge_record, new_record};
use super::{TooSlow, UsageError, print_to_stdout, variables, warn};
use crate::built::RACE_DRIVER;
use crate::record::RecordData;

const MAX_SIZES: usize = 16;

/// Runs a race of source files or of commands, and returns what to print.
pub fn race(arguments: RaceArguments, command_line: String) -> Result<String> {
    ensure!(cfg!(target_os = "linux"), "a race needs Linux, and its linkers");
    if arguments.rivals.is_empty() {
        race_commands(&arguments.commands, &arguments.flags, command_line)
    } else {
        race_sources(&arguments.rivals, &arguments.flags, command_line)
    }
}

fn race_sources(paths: &[PathBuf], flags: &RaceFlags, command_line: String) -> Result<String> {
    let mut sizes = flags.sorted_sizes()?;
    if sizes.is_empty() {
        sizes.push(MANY_ITEMS);
    }
    // Each path gives at least one build, so too many can be refused before any is read.
    check_build_count(paths.len())?;

    let sources: Vec<_> = paths.iter().map(|path| RivalSource::find(path)).try_collect()?;
    let languages = sources.iter().map(|source| source.language).collect_vec();
    let compilers = flags.given_compilers(&languages);
    let recipes = recipes(&sources, &compilers, flags.pgo);
    check_build_count(recipes.len())?;

    let mut terms = RaceRules::RACE;
    if let Some(budget) = flags.budget {
        // The link orders that are planned at the start may take half of the budget, over all the sizes. The other half
        // is for those that it takes to decide the race.
        let time_per_size = budget / (2 * sizes.len() as u32);
        terms.time_for_a_size = terms.time_for_a_size.min(time_per_size);
    }

    let timeout = flags.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let request =
        SourceRaceRequest { recipes, sizes, timeout, seed: flags.seed, rules: terms, driver: RACE_DRIVER };
    flags.run_and_publish(command_line, |machine| request.run(machine, flags.goal()).map(RecordData::Race))
}

fn race_commands(
    command_flags: &CommandRaceFlags,
    flags: &RaceFlags,
    command_line: String,
) -> Result<String> {
    let CommandRaceFlags { runs, builds, revisions, names, prepare, interleave } = command_flags;

    // Each build of each revision has its own copy of the project. The rivals differ in that or in `--run`, never both.
    let project_copies = revisions.len().max(1) * builds.len().max(1);
    ensure!(
        project_copies == 1 || runs.len() == 1,
        UsageError("several revisions or builds take one --run, which is the same for each".into())
    );
    check_build_count(project_copies * runs.len())?;

    let rivals = commands::rivals(revisions, builds, runs, names);
    ensure!(
        names.len() <= rivals.len(),
        UsageError(format!(
            "--name is given {} times, for {}",
            names.len(),
            count_with_noun(rivals.len(), "rival")
        ))
    );

    // The report holds no arguments, so it can't say which of two rivals with the same name is which.
    if names.is_empty() && rivals.iter().any(|rival| rival.is_name_numbered) {
        for rival in &rivals {
            let differing_command = match &rival.build {
                Some(build) if builds.len() > 1 => build,
                _ => &rival.run,
            };
            vtable_system::print_to_stderr(&replace_control_codes(&format!(
                "{}: {differing_command}",
                rival.name
            )));
        }
    }

    let request = commands::CommandRaceRequest {
        rivals,
        prepare: prepare.as_deref(),
        is_interleaved: *interleave,
        timeout: flags.timeout,
        seed: flags.seed,
    };
    flags
        .run_and_publish(command_line, |machine| request.run(machine, flags.goal()).map(RecordData::Commands))
}

/// Refuses a race that would have too many builds, each of which is timed as a rival of its own.
pub fn check_build_count(builds: usize) -> Result<()> {
    ensure!(
        builds <= MAX_RIVALS,
        UsageError(format!("a race takes at most {MAX_RIVALS} builds, of all its rivals together"))
    );
    Ok(())
}

impl RaceFlags {
    /// Returns the distinct sizes from every use of `--size`, in rising order. There are none if it wasn't given.
    pub fn sorted_sizes(&self) -> Result<Vec<u64>> {
        let sizes = self.sizes.iter().flat_map(|list| &list.0).copied().sorted().dedup().collect_vec();
        ensure!(sizes.len() <= MAX_SIZES, UsageError(format!("a race takes at most {MAX_SIZES} sizes")));
        Ok(sizes)
    }

    /// Returns the compilers that `--cc`, `--cxx` and `--rustc` give.
    ///
    /// It warns of any that is for none of the rivals' `languages`, and of environment variables with which the user
    /// may have meant to choose a compiler.
    pub fn given_compilers(&self, languages: &[Language]) -> Vec<CompilerCommand> {
        let compilers = [&self.cc[..], &self.cxx, &self.rustc].concat();
        for compiler in &compilers {
            if !languages.contains(&compiler.language) {
                warn(&format!(
                    "No rival is in {}, so \"{}\" builds nothing.",
                    compiler.language, compiler.text
                ));
            }
        }
        variables::warn_of_variables_ignored_in_race(languages, &compilers);
        compilers
    }

    /// Returns how long the race may go on, and any ratio to the baseline that it must decide.
    pub fn goal(&self) -> RaceGoal {
        let limit = self.fail_if_slower.map(|percent| 1.0 + percent / 100.0);
        RaceGoal { budget: self.budget, limit }
    }

    /// Checks the output folder, calls `run_race`, publishes its data, and returns what to print.
    ///
    /// If a rival is slower than `--fail-if-slower` allows, this prints the report itself, and returns [`TooSlow`].
    pub fn run_and_publish(
        &self,
        command_line: String,
        run_race: impl FnOnce(&mut Machine) -> Result<RecordData>,
    ) -> Result<String> {
        let output =
            ReportPublisher::new(self.out.as_deref(), TIMED_SHEETS, OutputFlags::from_json_flag(self.json))?;
        let mut machine = vtable_system::describe_machine();
        let data = run_race(&mut machine)?;

        let record = new_record(command_line, machine, self.seed, data)?;
        let report = judge_record(&record);
        let text = output.publish(&record, &*report)?;

        if let Some(percent) = self.fail_if_slower
            && let Some(timings) = report.to_compared_run().timings
        {
            let messages = against_limit(timings, percent);
            if let Some(warning) = messages.undecided {
                warn(&warning);
            }
            if let Some(message) = messages.too_slow {
                print_to_stdout(text)?;
                bail!(TooSlow(message));
            }
        }
        Ok(text)
    }
}
