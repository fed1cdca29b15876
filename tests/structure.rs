//! The rules on which module may use which, within one crate.
//!
//! The compiler enforces which crate may use which, but a command's stages (`data`, `collect`, `judge` and `show`) are
//! modules of one crate. Their rules are checked here by searching the source. They ensure that a stored record can be
//! judged and drawn on any machine.

use std::collections::HashSet;
use std::path::Path;

use crate::common::contents;

/// The folders that are divided into stages.
const STAGED_FOLDERS: [&str; 5] =
    ["crates/timing/src", "crates/race/src", "crates/profile/src", "crates/weigh/src", "src/suite"];

/// Paths that lead to code which measures, or which asks something of this machine.
const INSTRUMENTS: [&str; 7] = [
    "vtable_system",
    "vtable_binary",
    "::collect::",
    "instruments::",
    "schedule::",
    "logger::",
    "std::process",
];

/// Fails if any file of one of the `stages` has one of the `forbidden` texts, other than in a comment or a test.
#[track_caller]
fn assert_never_mentions(stages: &[&str], forbidden: &[&str]) {
    for folder in STAGED_FOLDERS {
        let mut files_checked = 0;
        for (path, source) in contents(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)) {
            let is_in_stage = stages.iter().any(|stage| path.starts_with(stage));
            if !is_in_stage || !path.ends_with(".rs") || path.contains("tests") {
                continue;
            }

            files_checked += 1;
            let before_tests = source.lines().take_while(|line| *line != "mod tests {");
            for line in before_tests.filter(|line| !line.trim_start().starts_with("//")) {
                let mention = forbidden.iter().find(|text| line.contains(*text));
                assert_eq!(mention, None, "{folder}/{path} has: {line}");
            }
        }
        assert!(files_checked > 0, "{folder} has no file in {stages:?}");
    }
}

#[test]
fn only_collecting_uses_an_instrument() {
    assert_never_mentions(&["data", "judge", "claims", "show"], &INSTRUMENTS);
}

#[test]
fn judging_writes_no_sentence() {
    assert_never_mentions(&["judge"], &["format!", "write!", "vtable_report", "show::"]);
}

#[test]
fn data_depends_on_no_later_stage() {
    assert_never_mentions(&["data"], &["judge::", "show::", "vtable_report"]);
}

/// Returns the names that follow `use super::` in a file, whether alone or in braces.
fn names_imported_from_parent(source: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for statement in source.split("\nuse super::").skip(1) {
        let paths = statement.split(';').next().unwrap();
        let items = paths.strip_prefix('{').map_or(vec![paths], |list| list.split([',', '}']).collect());
        for item in items {
            names.extend(item.trim().split("::").next());
        }
    }
    names
}

#[test]
fn no_modules_of_one_folder_import_each_other_in_a_circle() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut imports = Vec::new();
    for top in ["src", "crates"] {
        for (path, source) in contents(root.join(top)) {
            let Some(file) = path.strip_suffix(".rs") else { continue };
            let module = Path::new(top).join(file.trim_end_matches("/mod"));
            for name in names_imported_from_parent(&source) {
                imports.push((module.clone(), module.with_file_name(name)));
            }
        }
    }
    assert!(!imports.is_empty());

    // An import of a module that itself imports nothing can't be in a circle. Removing such imports again and again
    // leaves only those that lead into one.
    loop {
        let importers: HashSet<_> = imports.iter().map(|(importer, _)| importer.clone()).collect();
        let count_before = imports.len();
        imports.retain(|(_, imported)| importers.contains(imported));
        if imports.len() == count_before {
            break;
        }
    }
    assert_eq!(imports, []);
}
