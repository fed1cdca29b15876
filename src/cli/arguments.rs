//! The commands and their flags, as types from which clap derives the parser.
//!
//! The doc comment of each field and variant here is the text of `--help`, so it is written for the user, and a change
//! to it changes the output. Notes for programmers are ordinary comments. Where a field is an `Option` and its help
//! names a default in brackets, the command applies that default, since it needs to know whether the flag was given.
//!
//! clap checks each value with a parser from [`values`], and checks which flags may go together. Many arguments allow
//! negative numbers or leading hyphens only so that such a value reaches its parser. clap would otherwise take it for
//! an unknown flag.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Parser, Subcommand};
use vtable_core::Language;
use vtable_race::collect::CompilerCommand;
use vtable_timing::data::{
    MAX_COUNT, MAX_TYPES, MAX_WORK, Method, Mix, Spacing, SweepParameter, TypeShares, Visit, Workload,
};

use super::values::{self, SizeList};
use crate::suite::data::Study;

/// How long a rival's set-up or one of its passes may take, unless `--timeout` is given.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// The id of the clap group that holds all of [`RaceFlags`].
const RACE_FLAGS: &str = "race-flags";
/// The id of the clap group that holds all of [`CommandRaceFlags`].
const COMMAND_RACE_FLAGS: &str = "command-race-flags";

const RACE_HELP: &str = "\
Two commands, two revisions, two builds, or the benchmarks of two revisions:
  vtable-bench race --run './old scene.txt' --run './new scene.txt'
  vtable-bench race --rev main --rev . --build 'cargo build --release' --run 'target/release/app input'
  vtable-bench race --build 'make CXX=g++' --build 'make CXX=clang++' --run ./app
  vtable-bench race --rev main --rev enum --build 'cargo bench --no-run' --run 'cargo bench'
A copy lacks the files that git ignores: reach those as \"$VTABLE_BENCH_DIR/FILE\".

A RIVAL defines two functions (extern \"C\" in C++):
  void *race_setup(uint64_t size, uint64_t seed);  // not timed: builds `size` items
  uint64_t race_run(void *state);                  // timed: one pass over them, returning a checksum
or in Rust:
  #[unsafe(no_mangle)] pub extern \"C\" fn race_setup(size: u64, seed: u64) -> Box<State>
  #[unsafe(no_mangle)] pub extern \"C\" fn race_run(state: &mut State) -> u64
The first race_run must return the same for all rivals. A race runs their code with your rights.";

const PROFILE_HELP: &str = "\
The command runs once. It needs no root and no rebuild, though -g adds files and lines. For example:
  vtable-bench profile -- ./my-program its arguments";

const WEIGH_HELP: &str = "\
It needs no root and no rebuild:
  vtable-bench weigh target/release/app    # the file's vtables, even for another processor
  vtable-bench weigh -- ./app input        # and its objects and handles, when its memory is highest
  vtable-bench weigh --pid 1234            # the same of a running process, now";

/// Measures what dynamic dispatch costs in C, C++ and Rust, and judges the common claims about it.
#[derive(Parser)]
#[command(name = "vtable-bench", bin_name = "vtable-bench", version, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
    // `run` is the default command, so its arguments may also be given without its name.
    #[command(flatten)]
    pub run: RunArguments,
    /// `cargo bench` passes this.
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

// Each command that has many arguments keeps them in a struct of its own, below.
#[derive(Subcommand)]
pub enum CliCommand {
    /// Measure the catalogue, judge every claim and write the report (the default)
    Run(RunArguments),
    /// Measure one workload of your own
    Measure(MeasureArguments),
    /// Measure how much of your own program's time goes to dispatch, and where
    #[command(after_help = PROFILE_HELP)]
    Profile(ProfileArguments),
    /// Measure what vtables cost your own program in size and memory, and what each change would save
    #[command(after_help = WEIGH_HELP, override_usage = "vtable-bench weigh [OPTIONS] <FILE | --pid PID | -- COMMAND...>")]
    Weigh(WeighArguments),
    /// Time your own commands, builds, revisions or source files side by side, and name the winner
    #[command(after_help = RACE_HELP)]
    Race(RaceArguments),
    /// Race the designs of a real program: an interpreter, shapes, callbacks and more
    Study(StudyArguments),
    /// Print the demo's output
    Demo {
        /// By default the four core mechanisms run, and must agree
        #[arg(value_parser = values::mechanism)]
        mechanism: Option<&'static str>,
    },
    /// Show the instructions that one call executes, with each load labelled
    Explain {
        /// By default, the four core mechanisms
        #[arg(value_parser = values::mechanism)]
        mechanism: Option<&'static str>,
        /// What is called
        #[arg(long, ignore_case = true, default_value_t = Workload::DEFAULT.method)]
        method: Method,
        /// Concrete types, 1 to 64. An enum of many types runs other code than one of few
        #[arg(long, value_name = "N", value_parser = values::count(1..=MAX_TYPES), default_value_t = 1, allow_negative_numbers = true)]
        types: u64,
    },
    /// Draw objects, handles and vtables, byte by byte
    Layout {
        /// Without one, this lists what can be drawn
        name: Option<String>,
    },
    /// Judge and draw a stored run again
    Report {
        /// A run's folder, or its results.json
        run: PathBuf,
        /// The folder for the report [default: the run's own]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        output_flags: OutputFlags,
    },
    /// Set two runs side by side: two machines, or two builds
    Compare {
        /// A run's folder, or its results.json
        #[arg(value_name = "RUN")]
        first: PathBuf,
        /// Another
        #[arg(value_name = "RUN")]
        second: PathBuf,
        /// Also write a page and a plot to this folder
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Print one JSON document in place of the tables
        #[arg(long)]
        json: bool,
    },
    /// Show how far this machine's timings can be trusted
    Selfcheck {
        /// Repeat the check, and count its errors
        #[arg(long, value_name = "N", value_parser = values::count(1..=10_000), default_value_t = 1)]
        trials: u64,
        #[command(flatten)]
        seed: SeedFlag,
    },
}

/// The arguments of `run`, the main job.
#[derive(Args)]
pub struct RunArguments {
    /// Part of a scenario's name or of a claim's id
    pub filter: Option<String>,
    /// Leave the studies out, and use fewer repetitions and sweep points
    #[arg(long)]
    pub quick: bool,
    /// List the scenarios and claims, and measure nothing
    #[arg(long, conflicts_with = "json")]
    pub list: bool,
    /// The folder for the record and the report
    #[arg(long, value_name = "DIR", default_value = "reports/latest")]
    pub out: PathBuf,
    #[command(flatten)]
    pub seed: SeedFlag,
    #[command(flatten)]
    pub output_flags: OutputFlags,
}

/// The flags that choose what is printed on standard output.
#[derive(Args, Clone, Copy)]
pub struct OutputFlags {
    /// Also print every claim, with its verdict and its evidence
    #[arg(long)]
    pub claims: bool,
    /// Print one JSON document in place of the text
    #[arg(long)]
    pub json: bool,
    // Only some commands have this flag, and they declare it themselves.
    #[arg(skip)]
    pub markdown: bool,
}

impl OutputFlags {
    /// Returns the flags of a command that has `--json` and no `--claims`.
    pub fn from_json_flag(json: bool) -> Self {
        Self { claims: false, json, markdown: false }
    }
}

/// The `--seed` flag of `run`, `measure` and `selfcheck`.
#[derive(Args)]
pub struct SeedFlag {
    /// Fixes the type sequences, the visiting orders and the order of timing
    #[arg(long = "seed", value_name = "N", value_parser = values::seed, default_value_t = 1)]
    pub value: u64,
}

/// The arguments of `measure`. Its private fields describe the workload.
#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct MeasureArguments {
    /// What is called
    #[arg(long, ignore_case = true, default_value_t = Workload::DEFAULT.method)]
    method: Method,
    /// Concrete types, 1 to 64 [default: 1, or one for each share]
    #[arg(long, value_name = "N", value_parser = values::count(1..=MAX_TYPES))]
    types: Option<u64>,
    /// Each type's share of the objects and of the calls, such as 80,10,10 [default: equal]
    #[arg(long, value_name = "A,B,...", value_parser = values::shares, allow_hyphen_values = true)]
    shares: Option<TypeShares>,
    /// The order in which types are met
    #[arg(long, ignore_case = true, default_value_t = Workload::DEFAULT.mix)]
    mix: Mix,
    /// Objects, such as 4000000, 4M or 4e6 [default: 256]
    #[arg(long, value_name = "N", value_parser = values::count(1..=MAX_COUNT))]
    objects: Option<u64>,
    /// Handles, spread evenly over the objects [default: one each, and at least 16384 for a random mix of types]
    #[arg(long, value_name = "N", value_parser = values::count(1..=MAX_COUNT))]
    handles: Option<u64>,
    /// The order in which addresses are met
    #[arg(long, ignore_case = true, default_value_t = Workload::DEFAULT.visit)]
    visit: Visit,
    /// Back to back, from the allocator, or at a fixed stride
    #[arg(long, value_name = "packed|malloc|BYTES", value_parser = values::spacing, default_value_t = Workload::DEFAULT.spacing)]
    spacing: Spacing,
    /// Dependent one-cycle steps in the method's body, up to 10000 [default: 0]
    #[arg(long, value_name = "N", value_parser = values::count(0..=MAX_WORK))]
    work: Option<u64>,

    /// What to compare [default: the four core mechanisms and c-direct, or the C pair in a sweep of objects or handles]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', value_parser = values::mechanism)]
    pub mechanisms: Vec<&'static str>,
    /// Vary this, and name the break-even point. A value given for it is the last step
    #[arg(long, value_name = "PARAMETER", ignore_case = true)]
    pub sweep: Option<SweepParameter>,
    /// Also write the record and a report to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub seed: SeedFlag,
    /// Print one JSON document in place of the table
    #[arg(long)]
    pub json: bool,
}

impl MeasureArguments {
    /// Returns the workload that the flags describe, with defaults for those that weren't given.
    pub fn workload(&self) -> Workload {
        let default = Workload::DEFAULT;
        let types_with_shares = self.shares.map(TypeShares::type_count);
        Workload {
            method: self.method,
            types: self.types.or(types_with_shares).unwrap_or(default.types),
            shares: self.shares,
            mix: self.mix,
            objects: self.objects.unwrap_or(default.objects),
            handles: self.handles,
            visit: self.visit,
            spacing: self.spacing,
            work: self.work.unwrap_or(default.work),
            ..default
        }
    }

    /// Returns whether the user gave the flag for `parameter`. A sweep of that parameter then ends at its value.
    pub fn is_given(&self, parameter: SweepParameter) -> bool {
        let value = match parameter {
            SweepParameter::Objects => self.objects,
            SweepParameter::Handles => self.handles,
            SweepParameter::Types => self.types,
            SweepParameter::Work => self.work,
        };
        value.is_some()
    }
}

/// The arguments of `profile`.
#[derive(Args)]
pub struct ProfileArguments {
    /// Sample where the time goes, at the command's own speed (the default)
    #[arg(long)]
    time: bool,
    /// Count each site's calls, targets and changes of target under callgrind, some 50 times slower
    #[arg(long, conflicts_with = "time")]
    pub count: bool,
    /// Also write the record, sites.csv and a page to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print one JSON document in place of the text. The command's standard output then goes to standard error
    #[arg(long)]
    pub json: bool,
    /// Print a summary in Markdown in place of the text. The command's standard output then goes to standard error
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

/// The arguments of `weigh`. Exactly one of `file`, `pid` and `command` is given.
#[derive(Args)]
#[command(group = ArgGroup::new("subject").required(true).args(["file", "pid", "command"]))]
pub struct WeighArguments {
    /// A program, a library, firmware or an object file. It may be for another processor
    pub file: Option<PathBuf>,
    /// A running process, which is stopped for a moment
    #[arg(long, value_parser = clap::value_parser!(i32).range(1..), allow_negative_numbers = true)]
    pub pid: Option<i32>,
    /// Weigh the command this long after its start, and not at its peak
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, conflicts_with_all = ["file", "pid"], allow_negative_numbers = true)]
    pub at: Option<Duration>,
    /// Also write the record, types.csv and a page to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print one JSON document in place of the text. A command's standard output then goes to standard error
    #[arg(long)]
    pub json: bool,
    /// Print a short summary in Markdown in place of the text. A command's standard output then goes to standard error
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    /// A program to run, and its arguments
    #[arg(last = true)]
    pub command: Vec<OsString>,
}

/// The arguments of `race`, which takes either source files as `rivals`, or `commands`.
#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct RaceArguments {
    /// A file, a folder of C or C++ files, or a Cargo package. The first is the baseline
    #[arg(value_name = "RIVAL", required_unless_present = COMMAND_RACE_FLAGS, conflicts_with = COMMAND_RACE_FLAGS)]
    pub rivals: Vec<PathBuf>,
    #[command(flatten)]
    pub flags: RaceFlags,
    /// Print a short summary for a pull request in place of the text
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    #[command(flatten)]
    pub commands: CommandRaceFlags,
}

/// The flags of a race whose rivals are shell commands, builds or revisions.
#[derive(Args)]
#[command(next_help_heading = "Commands, in place of rivals")]
#[group(id = COMMAND_RACE_FLAGS, requires = "runs", conflicts_with_all = ["sizes", "cc", "cxx", "rustc", "pgo"])]
pub struct CommandRaceFlags {
    /// What to time, as you would type it in a shell; repeat it for more. The first is the baseline. With several
    /// revisions or builds, each is a workload that they all run
    #[arg(long = "run", value_name = "CMD", value_parser = values::non_empty)]
    pub runs: Vec<String>,
    /// Build a copy of the project with this first; repeat it for more builds
    #[arg(long = "build", value_name = "CMD", value_parser = values::non_empty)]
    pub builds: Vec<String>,
    /// The git revision to copy; repeat it for more [default: ., the working tree]
    #[arg(long = "rev", value_name = "REV", value_parser = values::non_empty)]
    pub revisions: Vec<String>,
    /// A name for each rival in turn [default: its revision, what differs in its build, or its program]
    #[arg(long = "name", value_name = "NAME", value_parser = values::rival_name)]
    pub names: Vec<String>,
    /// A name for each workload in turn [default: its program, or its number]
    #[arg(long = "label", value_name = "NAME", value_parser = values::rival_name)]
    pub labels: Vec<String>,
    /// Run this before each run, untimed
    #[arg(long, value_name = "CMD", value_parser = values::non_empty)]
    pub prepare: Option<String>,
    /// Run the rivals in alternate slices on one CPU, and compare their CPU time [default: whenever that is safe]
    #[arg(long)]
    pub interleave: bool,
    /// Run the rivals one after the other, and compare their elapsed time
    #[arg(long, conflicts_with = "interleave")]
    pub no_interleave: bool,
}

/// The arguments of `study`. Every flag needs the name of a study.
#[derive(Args)]
#[command(allow_negative_numbers = true, mut_group(RACE_FLAGS, |flags| flags.requires("name")))]
pub struct StudyArguments {
    /// Without one, this lists the studies
    #[arg(ignore_case = true)]
    pub name: Option<Study>,
    /// Write its files to this folder, as the start of a race of your own, and time nothing
    #[arg(long, value_name = "DIR", requires = "name", conflicts_with = RACE_FLAGS)]
    pub copy: Option<PathBuf>,
    #[command(flatten)]
    pub flags: RaceFlags,
}

/// The flags that `race` and `study` share. The `race` module has the methods that act on them.
#[derive(Args)]
#[group(id = RACE_FLAGS)]
pub struct RaceFlags {
    /// The items to build, such as 256,16k,1M [default: 16384, or a study's own]
    #[arg(long = "size", value_name = "N,...", value_parser = values::sizes)]
    pub sizes: Vec<SizeList>,
    /// One build of every C rival; repeat it for more [default: "cc -O2"]
    #[arg(long, value_name = "CMD", value_parser = values::compiler(Language::C), allow_hyphen_values = true)]
    pub cc: Vec<CompilerCommand>,
    /// The same for C++ [default: "c++ -O2"]
    #[arg(long, value_name = "CMD", value_parser = values::compiler(Language::Cpp), allow_hyphen_values = true)]
    pub cxx: Vec<CompilerCommand>,
    /// The same for Rust [default: "rustc -Copt-level=3"]
    #[arg(long, value_name = "CMD", value_parser = values::compiler(Language::Rust), allow_hyphen_values = true)]
    pub rustc: Vec<CompilerCommand>,
    /// Beside each build, add one that is optimised with a profile of the rival itself
    #[arg(long)]
    pub pgo: bool,
    /// How long a set-up or a pass may take, or a run of a command [default: 10s, and for a command no limit]
    #[arg(long, value_name = "TIME", value_parser = values::seconds)]
    pub timeout: Option<Duration>,
    /// Go on timing until the answer is decided, for up to this long, such as 30s or 2m [default: 6s for each size, 60s
    /// for commands, or a study's own]
    #[arg(long, value_name = "TIME", value_parser = values::budget)]
    pub budget: Option<Duration>,
    /// Exit with 3 if a rival is clearly slower than the baseline by more than this, and with 1 if something couldn't
    /// be measured
    #[arg(long, value_name = "PERCENT", value_parser = values::percent)]
    pub fail_if_slower: Option<f64>,
    /// Also exit with 4 if the race can't tell whether a rival is that much slower, or if the rivals' outputs differ
    #[arg(long, requires = "fail_if_slower")]
    pub strict: bool,
    /// Also write the record and a report to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Fixes the link orders, the seeds that the rivals get, and the order of timing
    #[arg(long, value_name = "N", value_parser = values::seed, default_value_t = 1)]
    pub seed: u64,
    /// Print one JSON document in place of the tables
    #[arg(long)]
    pub json: bool,
}
