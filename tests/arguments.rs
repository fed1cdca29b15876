//! The command line: what people type, right and wrong.

use std::fs;

use tempfile::tempdir;

use crate::common::{RunAndCheck, assert_says, contents, program};

#[test]
fn a_wrong_command_line_names_the_cause_and_the_choices() {
    let folder = tempdir().unwrap();
    let assert_refused = |arguments: &str, phrases: &[&str]| {
        assert_says(program(&folder, arguments).fails(2), phrases);
    };

    // An unknown name gets a list of the valid ones.
    assert_refused("measure --mechanisms c-fat,c-slim", &["c-slim", "rust-dyn"]);
    assert_refused("demo java", &["no such mechanism", "c-embedded"]);
    assert_refused("no-such-thing", &["no-such-thing", "cached-log", "handle-width"]);
    assert_refused("layout nothing", &["nothing", "cpp-diamond"]);
    assert_refused("measure --sweep colours", &["objects", "work"]);

    // A wrong number gets the rule that it breaks.
    assert_refused("explain --types 65", &["--types", "1 to 64"]);
    assert_refused("measure --types 65", &["--types", "1 to 64"]);
    assert_refused("measure --objects 0", &["--objects", "from 1"]);
    assert_refused("measure --objects 1,5M", &["decimal point"]);
    assert_refused("measure --shares 80,0,20", &["--shares", "above 0"]);
    assert_refused("measure --spacing 16", &["smaller than a c-embedded object", "24"]);
    assert_refused("measure --spacing 28", &["misaligned", "multiple of 8"]);

    // Each of these flags is valid alone, but contradicts another flag or a default.
    assert_refused("--list --json", &["--list", "--json"]);
    assert_refused("measure --types 8 --objects 4", &["too few for 8 types"]);
    assert_refused("measure --shares 80,20 --types 3", &["--types 3 doesn't match the 2 shares in --shares"]);
    assert_refused("measure --shares 999,1", &["--objects 256 is too few", "at least 1000"]);
    assert_refused("measure --shares 80,20 --sweep types", &["--shares fixes the number of types"]);
    assert_refused("measure --sweep work --method name", &["never reads the object"]);
    assert_refused(
        "measure --handles 9 --mechanisms rust-generic",
        &["rust-generic", "--handles equal to --objects"],
    );

    assert!(contents(&folder).is_empty(), "a refused command writes nothing");
}

#[test]
fn names_may_be_in_any_letter_case() {
    let printed = |arguments| program(".", arguments).succeeds();
    // The demo prints the same for every mechanism.
    assert_eq!(printed("demo RUST_Enum"), printed("demo"));
    assert_eq!(printed("Cached-INFO --list"), printed("run cached-info --list"));
    assert_says(printed("layout CPP-Diamond"), &["offset to top", "vptr"]);
}

#[test]
fn a_workload_too_large_for_memory_is_refused() {
    let error = program(".", "measure --objects 4G --spacing 1MiB").fails(1);
    assert_says(error, &["of memory", "is available"]);
}

#[test]
fn a_folder_that_cannot_be_written_is_refused_before_any_measuring() {
    let folder = tempdir().unwrap();
    // Not even root can make a folder inside a regular file.
    fs::write(folder.path().join("file"), "mine").unwrap();

    let error = program(&folder, "--out file/run").fails(1);
    assert!(error.starts_with("error: can't write to file/run"), "{error}");
}
