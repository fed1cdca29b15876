//! A profile, on the terminal and as a page. Here is what samples and counts have in common.

mod counts;
mod samples;

use std::fmt;

use itertools::Itertools;
use serde_json::{Value, json};

use super::data::{Location, UNNAMED_CODE};
use super::judge::Verdict;
pub use counts::gap;
use vtable_core::{Context, Run, SUITE, shortened};
use vtable_report::{Document, Sheet, wrap};
use vtable_stats::listed;

const NAME_WIDTH: usize = 64;
const SITES_ON_THE_TERMINAL: usize = 6;
const SITES_ON_THE_PAGE: usize = 20;
const BARS: usize = 8;
const TITLE: &str = "Does dispatch matter here?";
const RACE: &str =
    "Only a race shows whether a change helps. This one sets your working tree against your last commit";

pub const SITES: Sheet = Sheet {
    name: "sites.csv",
    header: "program,site,function,kind,calls,targets,top-share,changes,callee-instructions,low-ms,high-ms",
    decimals: 9,
};

impl Location<'_> {
    fn address(self) -> String {
        format!("{}+{:#x}", self.object, self.address)
    }

    /// What tells a site from every other of its program, and then its line.
    fn id(self) -> String {
        [self.address().as_str()].into_iter().chain(self.line).join(" ")
    }

    fn function_or_address(self) -> String {
        self.function.map_or_else(|| self.address(), String::from)
    }

    /// A plot has no room for both.
    fn label(self) -> String {
        self.line.map_or_else(|| self.function_or_address(), String::from)
    }

    fn short_name(self) -> String {
        shortened(&self.function_or_address(), NAME_WIDTH)
    }
}

/// "file:line, in function", with an address where the line isn't known.
impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.line.map_or_else(|| self.address(), String::from))?;
        self.function.map_or(Ok(()), |function| write!(f, ", in {}", shortened(function, NAME_WIDTH)))
    }
}

/// How to get the names and the lines that these sites and their targets lack.
fn naming_notes<'a>(sites: &[Location<'a>], targets: impl Iterator<Item = Location<'a>>) -> Vec<String> {
    let lacking = |objects: Vec<&str>| {
        Some(listed(objects.into_iter().filter(|&object| object != UNNAMED_CODE).unique()))
            .filter(|all| !all.is_empty())
    };
    let unnamed = sites
        .iter()
        .copied()
        .chain(targets)
        .filter(|at| at.function.is_none())
        .map(|at| at.object)
        .collect_vec();
    let unlined = sites.iter().filter(|at| at.line.is_none() && !unnamed.contains(&at.object));
    let lines = lacking(unlined.map(|at| at.object).collect())
        .map(|objects| format!("For files and lines, build {objects} with -g (in Cargo, set debug = true)."));
    let names = lacking(unnamed).map(|objects| {
        format!(
            "Addresses stand for the names that were stripped from {objects}. To get names, build without -s or \
             strip (in Cargo, set strip = false), or install the package's debug symbols."
        )
    });
    names.into_iter().chain(lines).collect()
}

/// The race that would test a change to the program of these words.
pub fn race_of(words: &[String]) -> String {
    let cargos =
        |folder| words.first().is_some_and(|program| program.trim_start_matches("./").starts_with(folder));
    let build = match () {
        _ if cargos("target/release/") => "'cargo build --release'",
        _ if cargos("target/debug/") => "'cargo build'",
        _ => "BUILD",
    };
    let quoted = |word: &str| shlex::try_quote(word).map(String::from).ok();
    // shlex would quote every flag with a value.
    let is_plain = |word: &str| {
        word.starts_with('-') && quoted(&word.replace(['=', ','], "")).is_some_and(|it| it.starts_with('-'))
    };
    let line = words
        .iter()
        .filter_map(|word| if is_plain(word) { Some(word.clone()) } else { quoted(word) })
        .join(" ");
    let line = quoted(&line).filter(|_| !words.is_empty());
    format!("{SUITE} race --rev HEAD --rev . --build {build} --run {}", line.as_deref().unwrap_or("COMMAND"))
}

/// As [`race_of`], for the command as a record has it.
pub fn race(context: Context) -> String {
    let words = context.command.and_then(shlex::split).unwrap_or_default();
    race_of(&words.into_iter().skip_while(|word| word != "--").skip(1).collect_vec())
}

fn invitation(race: &str) -> String {
    format!(
        "{RACE}{}:",
        if race.contains("--build BUILD") { ", once your build command replaces BUILD" } else { "" }
    )
}

fn ending(context: Context) -> String {
    format!("{}\n  {}", wrap("", &invitation(&race(context))), race(context))
}

fn last_section(context: Context, out: &mut Document) {
    out.section("Race", "Test a change");
    out.paragraph(&invitation(&race(context)));
    out.code(&race(context));
}

/// The keys that every profile has, with `null` for those that `own` doesn't give.
fn document(context: Context, run: Run, verdict: Verdict, own: Value) -> Value {
    let is_partial = run.is_interrupted || run.has_failed();
    let common = json!({
        "verdict": <&str>::from(verdict),
        "provisos": Vec::from_iter(is_partial.then_some("part-is-typical")),
        "exit-status": run.ending.status(),
        "interrupted": run.is_interrupted,
        "race": race(context),
    });
    with_keys(common, own, &["cpu-ms", "low-share", "high-share", "prices", "samples", "shares", "functions"])
}

const TOTALS: [&str; 8] =
    ["instructions", "dispatch", "switch", "import", "unknown", "per-1000-instructions", "low-ms", "high-ms"];

/// The keys of both objects, and `null` for any other of `released`.
fn with_keys(first: Value, second: Value, released: &[&str]) -> Value {
    let given = [first, second]
        .into_iter()
        .filter_map(|object| serde_json::from_value::<serde_json::Map<_, _>>(object).ok());
    released.iter().map(|&key| (key.to_owned(), Value::Null)).chain(given.flatten()).collect()
}
