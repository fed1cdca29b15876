//! The `race` command, which builds the user's own rivals and times them side by side.
//!
//! The rivals are either source files, which we compile and link, or shell commands. This module checks the flags, and
//! turns them into a request for [`vtable_race`]. `study` has many of the same flags, and shares the methods of
//! [`RaceFlags`].

use std::env;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use vtable_core::{Language, Machine};
use vtable_race::collect::commands::{CommandFlags, CommandRaceRequest, Interleaving};
use vtable_race::collect::{CompilerCommand, RaceRules, RivalSource, SourceRaceRequest, recipes};
use vtable_race::data::MAX_WORKLOADS;
use vtable_race::judge::commands::JudgedCommandRace;
use vtable_race::judge::gate::{Gate, GateOutcome};
use vtable_race::show::IGNORED_INPUT;
use vtable_report::{escape_markdown, replace_control_codes};
use vtable_stats::count_with_noun;
use vtable_timing::data::MAX_RIVALS;
use vtable_timing::judge::MANY_ITEMS;
use vtable_timing::schedule::RaceGoal;
use vtable_timing::show::TIMED_SHEETS;

use super::arguments::{CommandRaceFlags, DEFAULT_TIMEOUT, OutputFlags, RaceArguments, RaceFlags};
use super::output::{ReportPublisher, judge_record_with_typed_words, new_record};
use super::{
    EXIT_FAILURE, EXIT_TOO_SLOW, EXIT_UNDECIDED, ErrorWithStatus, UsageError, print_to_stdout, variables,
    warn,
};
use crate::built::RACE_DRIVER;
use crate::record::RecordData;

const MAX_SIZES: usize = 16;

/// Runs a race of source files or of commands, and returns what to print.
pub fn race(arguments: RaceArguments, command_line: String) -> Result<String> {
    ensure!(cfg!(target_os = "linux"), "`race` works only on Linux");
    let RaceArguments { rivals, flags, markdown, commands } = &arguments;
    let output = OutputFlags { markdown: *markdown, ..OutputFlags::from_json_flag(flags.json) };
    if rivals.is_empty() {
        race_commands(commands, flags, output, command_line)
    } else {
        race_sources(rivals, flags, output, command_line)
    }
}

fn race_sources(
    paths: &[PathBuf],
    flags: &RaceFlags,
    output: OutputFlags,
    command_line: String,
) -> Result<String> {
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
    flags.run_and_publish(output, command_line, |machine| {
        request.run(machine, flags.goal()).map(RecordData::Race)
    })
}

fn race_commands(
    command_flags: &CommandRaceFlags,
    flags: &RaceFlags,
    output: OutputFlags,
    command_line: String,
) -> Result<String> {
    let CommandRaceFlags { runs, builds, revisions, names, labels, prepare, interleave, no_interleave } =
        command_flags;
    let given = CommandFlags { revisions, builds, runs, names, labels };
    check_counts(given)?;

    let request = CommandRaceRequest {
        rivals: given.rivals(),
        labels: given.workload_labels(),
        prepare: prepare.as_deref(),
        interleaving: match (interleave, no_interleave) {
            (true, _) => Interleaving::Always,
            (_, true) => Interleaving::Never,
            _ => Interleaving::IfSafe,
        },
        timeout: flags.timeout,
        seed: flags.seed,
    };
    print_legend(given, &request);

    flags.run_and_publish(output, command_line, |machine| {
        let race = request.run(machine, flags.goal());
        // A command often fails for lack of its input, and there is then no report to say so.
        if race.is_err() && vtable_system::has_redirected_input() {
            warn(IGNORED_INPUT);
        }
        race.map(RecordData::Commands)
    })
}

/// Refuses too many rivals or workloads, and more names or labels than there are of those.
fn check_counts(given: CommandFlags) -> Result<()> {
    check_build_count(given.rival_count())?;
    let workload_count = if given.are_runs_workloads() { given.runs.len() } else { 1 };
    ensure!(
        workload_count <= MAX_WORKLOADS,
        UsageError(format!("a race takes at most {MAX_WORKLOADS} workloads: give --run fewer times"))
    );

    let name_count = given.names.len();
    let label_count = given.labels.len();
    ensure!(
        name_count <= given.rival_count(),
        UsageError(format!(
            "--name is given {name_count} times, but the race has only {}",
            count_with_noun(given.rival_count(), "rival")
        ))
    );
    ensure!(
        label_count <= workload_count,
        UsageError(format!(
            "--label is given {label_count} times, but the race has only {}. Each --run is a workload only if there \
             are several revisions or builds. Otherwise each --run is a rival: use --name to name it",
            count_with_noun(workload_count, "workload")
        ))
    );
    Ok(())
}

/// Prints the command behind each name that is only a number. The report holds no arguments, so it can't do that.
fn print_legend(given: CommandFlags, request: &CommandRaceRequest) {
    let print = |name: &str, command: &str| {
        vtable_system::print_to_stderr(&replace_control_codes(&format!("{name}: {command}")));
    };
    for rival in request.rivals.iter().filter(|rival| rival.has_vague_name) {
        let build = rival.build.as_ref().filter(|_| given.builds.len() > 1);
        print(&rival.name, build.unwrap_or(&rival.runs[0]));
    }
    for (label, run) in request.labels.iter().flatten().zip(given.runs).skip(given.labels.len()) {
        if !run.contains(label.as_str()) {
            print(label, run);
        }
    }
}

/// Refuses a race that would have too many builds, each of which is timed as a rival of its own.
pub fn check_build_count(builds: usize) -> Result<()> {
    ensure!(
        builds <= MAX_RIVALS,
        UsageError(format!(
            "a race takes at most {MAX_RIVALS} builds in all: give fewer rivals, or fewer ways to build each"
        ))
    );
    Ok(())
}

impl RaceFlags {
    /// Returns the distinct sizes from every use of `--size`, in rising order. There are none if it wasn't given.
    pub fn sorted_sizes(&self) -> Result<Vec<u64>> {
        let sizes = self.sizes.iter().flat_map(|list| &list.0).copied().sorted().dedup().collect_vec();
        ensure!(
            sizes.len() <= MAX_SIZES,
            UsageError(format!("a race takes at most {MAX_SIZES} sizes: give --size fewer values"))
        );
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
                    "{} \"{}\" has no effect, since there is no {} rival. Remove it, or use the flag for your rivals' \
                     language: --cc for C, --cxx for C++ or --rustc for Rust.",
                    compiler.flag(),
                    compiler.text,
                    compiler.language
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
    /// If the race fails the gate of `--fail-if-slower`, this prints the report itself, and returns the gate's error.
    pub fn run_and_publish(
        &self,
        output: OutputFlags,
        command_line: String,
        run_race: impl FnOnce(&mut Machine) -> Result<RecordData>,
    ) -> Result<String> {
        let publisher = ReportPublisher::new(self.out.as_deref(), TIMED_SHEETS, output)?;
        let mut machine = vtable_system::describe_machine();
        let data = run_race(&mut machine)?;

        let record = new_record(command_line, machine, self.seed, data)?;
        let typed_words =
            env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect_vec();
        let report = judge_record_with_typed_words(&record, Some(&typed_words));
        let text = publisher.publish(&record, &*report)?;

        let Some(percent) = self.fail_if_slower else { return Ok(text) };
        if let RecordData::Commands(race) = &record.data {
            return self.apply_gate(
                &JudgedCommandRace::new(record.context(), race).gate(percent),
                text,
                output,
            );
        }
        let timings = report.to_compared_run().timings.expect("a race has timings");
        self.apply_gate(&Gate::new(timings, percent), text, output)
    }

    /// Returns the report's `text` if the race passes the gate. Otherwise it prints that, and returns the gate's error.
    fn apply_gate(&self, gate: &Gate, mut text: String, output: OutputFlags) -> Result<String> {
        let exit_status = match gate.outcome() {
            GateOutcome::TooSlow => Some(EXIT_TOO_SLOW),
            GateOutcome::Unmeasured => Some(EXIT_FAILURE),
            GateOutcome::Undecided if self.strict => Some(EXIT_UNDECIDED),
            GateOutcome::Undecided | GateOutcome::Passed => None,
        };
        let reasons = gate.sentences().join(" ");
        let result = if exit_status.is_some() { "failed" } else { "passed" };
        if output.markdown {
            text += &format!("\n\n**The gate {result}.** {}", escape_markdown(&reasons));
        }

        if let Some(exit_status) = exit_status {
            print_to_stdout(text)?;
            bail!(ErrorWithStatus { exit_status, message: format!("the gate failed. {reasons}") });
        }
        if gate.outcome() == GateOutcome::Undecided {
            let mut warning = format!(
                "{reasons} The gate passes all the same. To make it fail in such a case, add --strict."
            );
            if !gate.undecided.is_empty() {
                warning += " A longer --budget may give a clear answer.";
            }
            warn(&warning);
        } else if !output.json && !output.markdown {
            text += &format!("\n\nThe gate passed. {reasons}");
        }
        Ok(text)
    }
}
