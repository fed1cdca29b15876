//! The command line.

mod arguments;
mod inspect;
mod invocation;
mod measure;
mod output;
mod profile;
mod race;
mod run;
mod selfcheck;
mod stored;
mod study;
#[cfg(test)]
mod tests;
mod values;
mod variables;
mod weigh;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches};

use arguments::{Arguments, Command};
use vtable_report::{harmless, wrap};
use vtable_system::supervisor::{keeper, presence};
use vtable_timing::schedule::{self, WORKER};

/// A command line that parses, and still makes no sense.
#[derive(Debug)]
struct Misuse(String);

impl std::fmt::Display for Misuse {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Misuse {}

/// The exit status of the user's command, which becomes ours, and what to say of it.
#[derive(Debug)]
struct Status(u8, String);

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.1)
    }
}

/// Runs the `vtable-bench` command on this process's arguments.
pub fn main() -> ExitCode {
    // Hundreds of workers start in a run, some under valgrind, so they do without the parser.
    let printed = |text| print(text).map(|()| presence::exit(0));
    let outcome = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [first, ..] if first == WORKER => schedule::serve().and_then(printed),
        _ => execute(&Arguments::command().get_matches()).and_then(printed),
    };
    outcome.unwrap_or_else(|error| {
        vtable_system::tell(&harmless(&format!("error: {error:#}")));
        let code = match error {
            _ if error.is::<Misuse>() => 2,
            _ if error.is::<race::TooSlow>() => 3,
            _ => error.downcast_ref().map_or(1, |Status(status, _)| *status),
        };
        presence::exit(code)
    })
}

/// Returns what to print.
fn execute(matches: &ArgMatches) -> Result<String> {
    let arguments = Arguments::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    let command = arguments.command.unwrap_or(Command::Run(arguments.run));
    let typed = || invocation::of(matches);
    vtable_system::share_one_heap();
    if matches!(
        command,
        Command::Run(_)
            | Command::Measure(_)
            | Command::Race(_)
            | Command::Study(_)
            | Command::Selfcheck { .. }
    ) {
        keeper::start()?;
    }
    if matches!(
        command,
        Command::Run(_)
            | Command::Measure(_)
            | Command::Explain { .. }
            | Command::Layout { .. }
            | Command::Selfcheck { .. }
    ) {
        variables::too_late().for_each(|warning| warn(&warning));
    }
    match command {
        Command::Run(arguments) => run::run(arguments, typed()),
        Command::Measure(arguments) => measure::measure(arguments, typed()),
        Command::Profile(arguments) => profile::profile(arguments, typed()),
        Command::Weigh(arguments) => weigh::weigh(arguments, typed()),
        Command::Race(arguments) => race::race(arguments, typed()),
        Command::Study(arguments) => study::study(arguments, typed()),
        Command::Demo { mechanism } => inspect::demo(mechanism),
        Command::Explain { mechanism, method, types } => inspect::explain(mechanism, method, types),
        Command::Layout { name } => inspect::layout(name.as_deref()),
        Command::Report { run, out, form } => stored::report(&run, out, form),
        Command::Compare { first, second, out, json } => stored::compare([&first, &second], out, json),
        Command::Selfcheck { trials, seed } => selfcheck::selfcheck(trials, seed.value),
    }
}

fn print(text: String) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn warn(warning: &str) {
    vtable_system::tell(&wrap("warning: ", &harmless(warning)));
}
