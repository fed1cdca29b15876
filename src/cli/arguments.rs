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

const MAIN_HELP: &str = "\
With no command, this does `run`, and takes the arguments above.

To find whether dispatch matters in your own program, start with:
  vtable-bench profile -- ./my-program its arguments";

const RACE_HELP: &str = "\
Each thing that is raced is a rival, and the first is the baseline. A race runs their code with your rights.

To race two commands:
  vtable-bench race --run './old input' --run './new input'
To race a branch against your working tree:
  vtable-bench race --rev main --rev . --build make --run './app input'
To race two ways of building:
  vtable-bench race --build 'make CXX=g++' --build 'make CXX=clang++' --run ./app
To race your benchmarks (Google Benchmark, criterion or libtest):
  vtable-bench race --rev main --rev . --build 'cargo bench --no-run' --run 'cargo bench'
Each revision or build gets its own copy of the project, which lacks the files that git ignores. If a command \
needs such a file, write its path as $VTABLE_BENCH_DIR/FILE, inside single quotes.

To race source files:
  vtable-bench race boxed.cpp variant.cpp --size 1k,1M
Each file defines two functions, which must be extern \"C\" in C++:
  void *race_setup(uint64_t size, uint64_t seed);  // Builds `size` items. This isn't timed.
  uint64_t race_run(void *state);                  // Returns a checksum of them. This is timed.
In Rust, they are:
  #[unsafe(no_mangle)] pub extern \"C\" fn race_setup(size: u64, seed: u64) -> Box<State>
  #[unsafe(no_mangle)] pub extern \"C\" fn race_run(state: &mut State) -> u64
The first call of race_run must return the same checksum in every rival.";

const PROFILE_HELP: &str = "\
The command runs once. You needn't rebuild it, but with -g the profile can name lines of source. For example:
  vtable-bench profile -- ./my-program its arguments";

const WEIGH_HELP: &str = "\
You needn't rebuild the program, but with -g the layout of each type is known exactly. For example:
  vtable-bench weigh -- ./app input    # a command's objects, when its memory is at its peak
  vtable-bench weigh --pid 1234        # the objects of a running process, now
  vtable-bench weigh ./app             # the vtables in a file, which may be for another processor";

const MEASURE_HELP: &str = "\
A loop goes through an array of handles, which are pointers to objects, and calls one method through each. The \
objects implement a small interface, the Logger. A mechanism is one way to build it, such as cpp-virtual or \
rust-dyn. For example:
  vtable-bench measure --objects 1M --types 4
  vtable-bench measure --sweep work";

/// Measures what dynamic dispatch costs in C, C++ and Rust, and judges the common claims about it.
#[derive(Parser)]
#[command(name = "vtable-bench", bin_name = "vtable-bench", version, args_conflicts_with_subcommands = true)]
#[command(after_help = MAIN_HELP)]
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
    /// Measure this machine, judge the common claims, and write a report (the default)
    Run(RunArguments),
    /// Time a dynamic call on one workload that you describe
    #[command(after_help = MEASURE_HELP)]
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
    /// Time several designs of a small built-in program, such as an interpreter
    Study(StudyArguments),
    /// Run the Logger, the interface that `run` and `measure` time, and print what it logs
    Demo {
        /// The way of building the Logger to run [default: c-embedded, c-fat, cpp-virtual and rust-dyn, which must all
        /// print the same]
        #[arg(value_parser = values::mechanism)]
        mechanism: Option<&'static str>,
    },
    /// List the instructions that one dynamic call executes, and what each of them loads
    Explain {
        /// The way of building the call to show [default: c-embedded, c-fat, cpp-virtual and rust-dyn]
        #[arg(value_parser = values::mechanism)]
        mechanism: Option<&'static str>,
        /// The method to call
        #[arg(long, ignore_case = true, default_value_t = Workload::DEFAULT.method)]
        method: Method,
        /// The number of types, from 1 to 64. An enum of many types compiles to other code than an enum of few
        #[arg(long, value_name = "N", value_parser = values::count(1..=MAX_TYPES), default_value_t = 1, allow_negative_numbers = true)]
        types: u64,
    },
    /// Draw objects, handles and vtables, byte by byte
    Layout {
        /// The layout to draw. Leave it out to list them all
        name: Option<String>,
    },
    /// Write the report of a stored run again, without measuring anything
    Report {
        /// A run's folder, or its results.json
        run: PathBuf,
        /// The folder for the report [default: the run's own]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        output_flags: OutputFlags,
    },
    /// Show what differs between two stored runs, such as those of two machines
    Compare {
        /// The first run's folder, or its results.json
        #[arg(value_name = "RUN")]
        first: PathBuf,
        /// The second run's folder, or its results.json
        #[arg(value_name = "RUN")]
        second: PathBuf,
        /// Also write compare.html and compare.md to this folder
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Print one JSON document in place of the tables
        #[arg(long)]
        json: bool,
    },
    /// Test the timer on code of known speed, to see whether it can be trusted on this machine
    Selfcheck {
        /// Repeat the check this many times, and count how often it is wrong
        #[arg(long, value_name = "N", value_parser = values::count(1..=10_000), default_value_t = 1)]
        trials: u64,
        #[command(flatten)]
        seed: SeedFlag,
    },
}

/// The arguments of `run`, the main job.
#[derive(Args)]
pub struct RunArguments {
    /// Measure only the scenarios (workloads) and claims that have this text in their name. --list shows the names
    pub filter: Option<String>,
    /// Take about 30 seconds, by using fewer processes and sizes, and leaving out the studies
    #[arg(long)]
    pub quick: bool,
    /// List the scenarios and claims, and measure nothing
    #[arg(long, conflicts_with = "json")]
    pub list: bool,
    /// The folder for the report and the raw measurements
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
    /// The seed for the random sequences of types and addresses, and for the order of timing
    #[arg(long = "seed", value_name = "N", value_parser = values::seed, default_value_t = 1)]
    pub value: u64,
}

/// The arguments of `measure`. Its private fields describe the workload.
#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct MeasureArguments {
    /// The method to call
    #[arg(long, ignore_case = true, default_value_t = Workload::DEFAULT.method)]
    method: Method,
    /// The number of types, from 1 to 64 [default: 1, or one for each share]
    #[arg(long, value_name = "N", value_parser = values::count(1..=MAX_TYPES))]
    types: Option<u64>,
    /// Each type's share of the objects and of the calls, such as 80,10,10 [default: equal]
    #[arg(long, value_name = "A,B,...", value_parser = values::shares, allow_hyphen_values = true)]
    shares: Option<TypeShares>,
    /// The order in which the loop meets the types
    #[arg(long, ignore_case = true, default_value_t = Workload::DEFAULT.mix)]
    mix: Mix,
    /// The number of objects, such as 4000000, 4M or 4e6 [default: 256]
    #[arg(long, value_name = "N", value_parser = values::count(1..=MAX_COUNT))]
    objects: Option<u64>,
    /// The number of handles, which are spread evenly over the objects [default: one for each object, but at least
    /// 16384 for types in random order]
    #[arg(long, value_name = "N", value_parser = values::count(1..=MAX_COUNT))]
    handles: Option<u64>,
    /// The order in which the loop meets the objects' addresses
    #[arg(long, ignore_case = true, default_value_t = Workload::DEFAULT.visit)]
    visit: Visit,
    /// Where the objects lie: back to back, in an allocation each, or this many bytes apart
    #[arg(long, value_name = "packed|malloc|BYTES", value_parser = values::spacing, default_value_t = Workload::DEFAULT.spacing)]
    spacing: Spacing,
    /// Add this many steps to the method, up to 10000. Each takes one cycle, and waits for the one before [default: 0]
    #[arg(long, value_name = "N", value_parser = values::count(0..=MAX_WORK))]
    work: Option<u64>,

    /// The mechanisms to time [default: c-embedded, c-fat, cpp-virtual, rust-dyn and c-direct, or only the first two
    /// in a sweep of objects or handles]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', value_parser = values::mechanism)]
    pub mechanisms: Vec<&'static str>,
    /// Time a series of workloads that differ in this, and say where the winner changes. If you also give that flag,
    /// the series ends at its value
    #[arg(long, value_name = "PARAMETER", ignore_case = true)]
    pub sweep: Option<SweepParameter>,
    /// Also write a report and the raw measurements to this folder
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
    /// Count each dynamic call and its targets exactly. This needs valgrind, and runs 20 to 120 times slower
    #[arg(long, conflicts_with = "time")]
    pub count: bool,
    /// Also write a report, sites.csv and the raw measurements to this folder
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
    /// Weigh this running process. It is paused while its objects are counted
    #[arg(long, value_parser = clap::value_parser!(i32).range(1..), allow_negative_numbers = true)]
    pub pid: Option<i32>,
    /// Weigh the command this long after its start, and not at its peak
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, conflicts_with_all = ["file", "pid"], allow_negative_numbers = true)]
    pub at: Option<Duration>,
    /// Also write a report, types.csv and the raw measurements to this folder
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
    /// A source file, a folder of C or C++ files, or a Cargo package. Leave these out to race commands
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
#[command(next_help_heading = "To race commands, builds or revisions")]
#[group(id = COMMAND_RACE_FLAGS, requires = "runs", conflicts_with_all = ["sizes", "cc", "cxx", "rustc", "pgo"])]
pub struct CommandRaceFlags {
    /// A shell command to time. You can repeat it. If there are several revisions or builds, each command is a
    /// workload that they all run. Otherwise each command is a rival
    #[arg(long = "run", value_name = "CMD", value_parser = values::non_empty)]
    pub runs: Vec<String>,
    /// A shell command that builds a copy of the project. Repeat it to race several ways of building
    #[arg(long = "build", value_name = "CMD", value_parser = values::non_empty)]
    pub builds: Vec<String>,
    /// A git revision to copy and race. You can repeat it [default with --build: ".", your working
    /// tree]
    #[arg(long = "rev", value_name = "REV", value_parser = values::non_empty)]
    pub revisions: Vec<String>,
    /// A name for a rival. Give one for each, in order [default: its revision, what differs in its build, or its
    /// program]
    #[arg(long = "name", value_name = "NAME", value_parser = values::rival_name)]
    pub names: Vec<String>,
    /// A name for a workload. Give one for each, in order [default: its program, or its number]
    #[arg(long = "label", value_name = "NAME", value_parser = values::rival_name)]
    pub labels: Vec<String>,
    /// A shell command to run before each run. It isn't timed
    #[arg(long, value_name = "CMD", value_parser = values::non_empty)]
    pub prepare: Option<String>,
    /// Run the rivals in alternate time slices on one CPU, and compare their CPU time. Without this flag, the race
    /// does so only if it finds that to be safe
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
    /// The study to run. Leave it out to list them all
    #[arg(ignore_case = true)]
    pub name: Option<Study>,
    /// Write the study's source files to this folder, as the start of a race of your own, and time nothing
    #[arg(long, value_name = "DIR", requires = "name", conflicts_with = RACE_FLAGS)]
    pub copy: Option<PathBuf>,
    #[command(flatten)]
    pub flags: RaceFlags,
}

/// The flags that `race` and `study` share. The `race` module has the methods that act on them.
#[derive(Args)]
#[group(id = RACE_FLAGS)]
pub struct RaceFlags {
    /// The numbers of items that each source file builds, such as 256,16k,1M [default: 16384, or a study's own]
    #[arg(long = "size", value_name = "N,...", value_parser = values::sizes)]
    pub sizes: Vec<SizeList>,
    /// The compiler and flags for C source files. Repeat it to race several builds [default: "cc -O2"]
    #[arg(long, value_name = "CMD", value_parser = values::compiler(Language::C), allow_hyphen_values = true)]
    pub cc: Vec<CompilerCommand>,
    /// The compiler and flags for C++ source files [default: "c++ -O2"]
    #[arg(long, value_name = "CMD", value_parser = values::compiler(Language::Cpp), allow_hyphen_values = true)]
    pub cxx: Vec<CompilerCommand>,
    /// The compiler and flags for Rust source files [default: "rustc -Copt-level=3"]
    #[arg(long, value_name = "CMD", value_parser = values::compiler(Language::Rust), allow_hyphen_values = true)]
    pub rustc: Vec<CompilerCommand>,
    /// Add a second build of each source file, with profile-guided optimisation
    #[arg(long)]
    pub pgo: bool,
    /// The time limit on one call of race_setup or race_run [default: 10s], or on one run of a command [default: none]
    #[arg(long, value_name = "TIME", value_parser = values::seconds)]
    pub timeout: Option<Duration>,
    /// Go on timing until the answer is decided, for up to this long, such as 30s or 2m [default: 6s for each size, 60s
    /// for commands, or a study's own]
    #[arg(long, value_name = "TIME", value_parser = values::budget)]
    pub budget: Option<Duration>,
    /// Exit with status 3 if a rival is clearly slower than the baseline by more than this, and with status 1 if
    /// something couldn't be measured
    #[arg(long, value_name = "PERCENT", value_parser = values::percent)]
    pub fail_if_slower: Option<f64>,
    /// With --fail-if-slower, exit with status 4 if the race can't tell whether a rival is that much slower, or if the
    /// rivals print different output or seem to run for a fixed duration
    #[arg(long, requires = "fail_if_slower")]
    pub strict: bool,
    /// Also write a report and the raw measurements to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The seed for shuffling each rival's functions, for the seeds that race_setup gets, and for the order of timing
    #[arg(long, value_name = "N", value_parser = values::seed, default_value_t = 1)]
    pub seed: u64,
    /// Print one JSON document in place of the tables
    #[arg(long)]
    pub json: bool,
}
