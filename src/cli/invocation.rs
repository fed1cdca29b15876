//! The command that reproduces a run, for its record.

use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, CommandFactory};
use itertools::Itertools;

use super::arguments::Arguments;
use vtable_core::{SUITE, public_command, public_path, public_program};

/// These change what is shown or where it goes, and not what is measured.
const OF_THE_OUTPUT: [&str; 4] = ["out", "json", "claims", "bench"];
/// Those of the user's own programs may hold secrets.
const ARGUMENTS: &str = "ARGUMENTS";

pub fn of(matches: &ArgMatches) -> String {
    let (name, matches) = matches.subcommand().unwrap_or(("run", matches));
    let definition = Arguments::command();
    let given =
        definition.find_subcommand(name).into_iter().flat_map(|command| command.get_arguments()).filter(
            |each| {
                let id = each.get_id().as_str();
                !OF_THE_OUTPUT.contains(&id) && matches.value_source(id) == Some(ValueSource::CommandLine)
            },
        );
    let uses = |argument: &Arg| {
        let uses = matches.get_raw_occurrences(argument.get_id().as_str()).into_iter().flatten();
        uses.map(|values| values.map(|value| value.to_string_lossy().into_owned()).collect_vec())
            .collect_vec()
    };
    let (mut operands, mut flags) = (Vec::new(), Vec::new());
    for argument in given {
        for values in uses(argument) {
            match argument.get_long() {
                None => operands.extend(values),
                Some(flag @ ("cc" | "cxx" | "rustc")) => {
                    flags.extend([format!("--{flag}"), public_command(&values[0])])
                }
                Some(flag @ ("run" | "build" | "prepare")) => {
                    let rest = if values[0].split_whitespace().count() > 1 { ARGUMENTS } else { "" };
                    let line = format!("{} {rest}", public_program(&values[0]));
                    flags.extend([format!("--{flag}"), line.trim_end().into()])
                }
                Some(flag) if argument.get_action().takes_values() => {
                    flags.extend([format!("--{flag}"), values.join(",")])
                }
                Some(flag) => flags.push(format!("--{flag}")),
            }
        }
    }
    let has_command = matches.try_contains_id("command").unwrap_or(false);
    if has_command && operands.len() > 1 {
        operands.splice(1.., [ARGUMENTS.into()]);
    }
    let operands = operands.iter().map(|operand| public_path(Path::new(operand))).collect_vec();
    let words = match has_command || operands.iter().any(|operand| operand.starts_with('-')) {
        true => [flags, vec!["--".into()], operands].concat(),
        false => [operands, flags].concat(),
    };
    let words = words.iter().map(|word| quoted(word));
    [SUITE.into(), name.into()].into_iter().chain(words).join(" ")
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).expect("an argument has no NUL").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(typed: &str) -> String {
        of(&Arguments::command()
            .get_matches_from([SUITE.into()].into_iter().chain(shlex::split(typed).unwrap())))
    }

    #[test]
    fn the_command_has_what_decides_the_run_and_gives_itself_again() {
        for (typed, expected) in [
            ("--bench --out mine --quick --json", "run --quick"),
            (
                "measure --out=x --objects 4M --mechanisms c-fat,rust-dyn --seed=7",
                "measure --objects 4M --mechanisms 'c-fat,rust-dyn' --seed 7",
            ),
            (
                "race --cxx 'g++ -O2' a.cpp --cxx=c++ 'my dir/b.cpp' --pgo",
                "race a.cpp 'my dir/b.cpp' --cxx 'g++ -O2' --cxx c++ --pgo",
            ),
            ("study shapes --size 1k", "study shapes --size 1k"),
            ("run -- -log", "run -- -log"),
            ("weigh app --json", "weigh app"),
            ("weigh --at=2 -- ./app --password x", "weigh --at 2 -- ./app ARGUMENTS"),
        ] {
            assert_eq!(stored(typed), format!("{SUITE} {expected}"));
            assert_eq!(stored(expected), stored(typed));
        }
    }

    #[test]
    fn it_names_no_folder_outside_the_current_one_and_none_of_a_profiles_arguments() {
        let here = std::env::current_dir().unwrap().display().to_string();
        let race = stored(&format!("race '{here}/a.c' /srv/ann/b.c --cc 'cc -I/srv/ann'"));
        assert_eq!(shlex::split(&race).unwrap()[2..], ["./a.c", "…/b.c", "--cc", "cc -I…"]);
        assert_eq!(
            stored("profile --time ./app --password x"),
            "vtable-bench profile --time -- ./app ARGUMENTS"
        );
    }
}
