//! Checks that every command in `--help` has a page, and that the page's tables have every one of its flags.

use itertools::Itertools;

use super::pages;
use crate::common::program;

/// The pages that describe each command.
const PAGES: [(&str, &[&str]); 12] = [
    ("run", &["run.md"]),
    ("measure", &["measure.md"]),
    ("profile", &["profile.md"]),
    ("weigh", &["weigh.md"]),
    ("race", &["race.md", "race-sources.md"]),
    ("study", &["studies.md"]),
    ("demo", &["inspect.md"]),
    ("explain", &["inspect.md"]),
    ("layout", &["inspect.md"]),
    ("report", &["stored-runs.md"]),
    ("compare", &["stored-runs.md"]),
    ("selfcheck", &["selfcheck.md"]),
];

/// Returns the output of `--help` for a command, or for the whole program if `command` is empty.
fn help_for(command: &str) -> String {
    let output = program(".", command).arg("--help").output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// Returns the long flags that `help` defines. Each starts a line that is indented less than any description is.
fn flags_in_help(help: &str) -> Vec<&str> {
    let flag_lines = help.lines().filter(|line| line.starts_with("      --"));
    flag_lines.map(first_word).collect()
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap()
}

/// Returns the long flags that stand in the first cell of a table's row.
fn flags_in_tables(page: &str) -> Vec<&str> {
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `"));
    let first_cells = rows.filter_map(|row| row.split('|').next());
    let words = first_cells.flat_map(|cell| cell.split(['`', ' ']));
    words.filter(|word| word.starts_with("--")).collect()
}

#[test]
fn every_command_has_a_page() {
    let help = help_for("");
    let (_, after_heading) = help.split_once("Commands:\n").unwrap();
    let (list, _) = after_heading.split_once("\n\n").unwrap();

    // A description that is wrapped goes on in a line that is indented further.
    let command_lines = list.lines().filter(|line| !line.starts_with("   "));
    let commands = command_lines.map(first_word).filter(|&command| command != "help").collect_vec();
    assert_eq!(commands, PAGES.map(|(command, _)| command));
}

#[test]
fn every_flag_has_a_row_on_the_page_of_its_command() {
    let pages = pages();
    let mut checked_flags = 0;
    for (command, page_names) in PAGES {
        let text = page_names.iter().map(|name| &pages[&format!("docs/{name}")]).join("\n");
        let documented_flags = flags_in_tables(&text);

        for flag in flags_in_help(&help_for(command)) {
            assert!(documented_flags.contains(&flag), "{page_names:?} should have a row for {flag}");
            checked_flags += 1;
        }
    }
    assert!(checked_flags > 50, "the help was misread");
}
