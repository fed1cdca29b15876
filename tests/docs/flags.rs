//! Checks that every command in `--help` has a page, and that the page's tables have every one of its flags.

use itertools::Itertools;

use super::pages;
use crate::common::{RunAndCheck, program};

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

/// Returns the first word of each line.
fn first_words(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.split_whitespace().next())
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
    let help = program(".", "--help").succeeds();
    let (_, after_heading) = help.split_once("Commands:\n").unwrap();
    let (list, _) = after_heading.split_once("\n\n").unwrap();

    let commands = first_words(list).filter(|&command| command != "help").collect_vec();
    assert_eq!(commands, PAGES.map(|(command, _)| command));
}

#[test]
fn every_flag_has_a_row_on_the_page_of_its_command() {
    let pages = pages();
    for (command, page_names) in PAGES {
        let text = page_names.iter().map(|name| &pages[&format!("docs/{name}")]).join("\n");
        let documented_flags = flags_in_tables(&text);

        let help = program(".", &format!("{command} --help")).succeeds();
        for flag in first_words(&help).filter(|word| word.starts_with("--")) {
            assert!(documented_flags.contains(&flag), "{page_names:?} should have a row for {flag}");
        }
    }
}
