//! No part of a string or a comment reaches a profile's files.
//!
//! `programs/strings.cpp` has the word SEKRET on the line of each dynamic call, in a string or a comment that is hard
//! to recognise. It also spells the word in the template arguments of the calls' target,
//! `Spelled<'S', 'E', ...>::call`.

use std::collections::BTreeSet;

use tempfile::TempDir;

use crate::common::{RunAndCheck, build_programs, contents, is_installed, program};

const STRINGS: (&str, &str) = ("strings", "c++ -O2 -gdwarf-4 -w strings.cpp");

/// Checks that the files in `out` name the target of the calls, and hold the secret in neither of its forms.
fn assert_files_keep_the_secret(folder: &TempDir) {
    let files = contents(folder.path().join("out"));
    assert!(files["results.json"].contains(r#"Spelled<\"…\">::call"#));
    for (name, text) in files {
        assert!(!text.contains("SEKRET"), "{name} has a string or a comment");
        // A demangler writes a character in a template's arguments as its code, such as `(char)83`.
        assert!(!text.contains("(char)"), "{name} has a string's character codes");
    }
}

#[test]
fn a_sampled_profile_shows_each_line_without_its_strings_and_comments() {
    let folder = build_programs(&[STRINGS]);
    // With an argument, the program runs for long enough to be sampled.
    let document = program(&folder, "profile --json --out out -- ./strings long").json();

    let sites = document["sites"].as_array().unwrap();
    let shown_lines: BTreeSet<_> = sites.iter().filter_map(|site| site["source"].as_str()).collect();
    for line in [
        r#"REPEAT sum = method->call(sum + 1, R"…");"#,
        r#"REPEAT sum = method->call(sum + 2, "…");"#,
        r#"REPEAT sum = method->call(sum + 1'000 + '"', "…");"#,
        r#""…"; REPEAT sum = method->call(sum + 3, text);"#,
        r#""…"; REPEAT sum = method->call(sum + 4, text);"#,
        r#"REPEAT sum = method->call(sum + 5, "…");"#,
    ] {
        assert!(shown_lines.contains(line), "`{line}` isn't in {shown_lines:#?}");
    }
    assert_files_keep_the_secret(&folder);
}

#[test]
fn a_counted_profile_has_no_string_in_its_names() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = build_programs(&[STRINGS]);
    program(&folder, "profile --count --out out -- ./strings").succeeds();
    assert_files_keep_the_secret(&folder);
}
