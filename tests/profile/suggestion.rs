//! The `race` command with which a profile ends, which must work exactly as it is printed.

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use tempfile::{TempDir, tempdir};

use crate::common::{RunAndCheck, assert_no_file_contains, assert_says, contents, is_installed, program};

/// A C program with one dynamic call, whose work is set by the number 1000.
const C_SOURCE: &str = "
    #include <unistd.h>
    static volatile int sink;
    static void step(void) { sink++; }
    static void (*volatile method)(void) = step;
    int main(int count, char **arguments) {
        if (count > 2 && access(arguments[2], R_OK) != 0) return 1;
        for (long lap = 0; lap < 1000 * 30000L; lap++) method();
    }";
const RUST_SOURCE: &str = "fn main() { for lap in 0..1000 * 30_000u64 { std::hint::black_box(lap); } }";

/// Runs a line in a shell that finds this build of the program on its PATH, and returns what it printed.
fn shell(folder: &Path, line: &str) -> String {
    let own_folder = Path::new(env!("CARGO_BIN_EXE_vtable-bench")).parent().unwrap();
    let path = format!("{}:{}", own_folder.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-ec", line]).current_dir(folder).env("PATH", path).env("VTABLE_BENCH_HURRY", "1");
    let output = shell.env_remove("CARGO_TARGET_DIR").output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn write_files(files: &[(&str, &str)]) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn commit_all(folder: &Path) {
    shell(folder, "git init -q; git add .; git -c user.name=t -c user.email=t@example.org commit -qm first");
}

/// Profiles a command, and returns the commands that it then suggests.
fn suggested_commands(folder: &Path, command: &str) -> Vec<String> {
    let printed = shell(folder, &format!("vtable-bench profile -- {command}"));
    let (_, suggestion) = printed.split_once("Only a race shows").unwrap();
    suggestion.lines().filter_map(|line| line.strip_prefix("  ")).map(String::from).collect()
}

/// Makes the program in `source` do a fifth of its work.
fn lighten(source: &Path) {
    fs::write(source, fs::read_to_string(source).unwrap().replace("1000", "200")).unwrap();
}

/// Profiles a command, changes its source, and checks that the suggested race then times both revisions.
fn assert_races_revisions(folder: &Path, command: &str, source: &Path) -> String {
    let race = suggested_commands(folder, command).into_iter().exactly_one().unwrap();
    lighten(source);
    assert_says(shell(folder, &race), &["working tree", "HEAD"]);
    race
}

#[test]
fn a_member_of_a_cargo_workspace_is_raced_from_the_folder_of_another() {
    // Plain `cargo build` would build neither this member nor, without its feature, this example.
    let folder = write_files(&[
        (".gitignore", "target"),
        ("Cargo.toml", "[workspace]\nmembers = ['main', 'tool']\ndefault-members = ['main']\nresolver = '2'"),
        ("main/Cargo.toml", "[package]\nname = 'main'\nedition = '2024'"),
        ("main/src/lib.rs", ""),
        (
            "tool/Cargo.toml",
            "[package]\nname = 'tool'\nedition = '2024'\n[features]\nextra = []\n\
             [[example]]\nname = 'spin'\nrequired-features = ['extra']",
        ),
        ("tool/src/lib.rs", ""),
        ("tool/examples/spin.rs", RUST_SOURCE),
    ]);
    let root = folder.path().canonicalize().unwrap();
    shell(&root, "cargo build -q --release -p tool --example spin --features extra");
    commit_all(&root);

    let by_absolute_path = format!("{}/target/release/examples/spin", root.display());
    let race =
        assert_races_revisions(&root.join("main"), &by_absolute_path, &root.join("tool/examples/spin.rs"));
    assert_says(race, &["-p tool --example spin --features extra", "--run ../target/release/examples/spin"]);

    // The recipe is in the record, without the folder or the arguments.
    program(&root, "profile --out out cargo run -q --release -p tool --example spin -F extra -- s3cret")
        .succeeds();
    let files = contents(root.join("out"));
    assert_says(&files["report.md"], &["--build 'cargo build -q --release -p tool --example spin -F extra'"]);
    assert_no_file_contains(&files, &["s3cret", root.to_str().unwrap()]);
}

#[test]
fn a_program_that_make_or_cmake_builds_is_raced_by_its_revisions() {
    let folder = write_files(&[
        (".gitignore", "app\nbuild"),
        ("app.c", C_SOURCE),
        ("Makefile", "all:\napp: app.c\n\tcc -O2 app.c -o app"),
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_executable(tool app.c)",
        ),
    ]);
    let root = folder.path();
    commit_all(root);
    if is_installed("make") {
        shell(root, "make app");
        // The last commit has the first of these inputs, and lacks the second.
        fs::write(root.join("input"), "").unwrap();
        let race = assert_races_revisions(root, "./app app.c input", &root.join("app.c"));
        assert_says(race, &["'make app'", "app.c \"$VTABLE_BENCH_DIR\"/input"]);
    }
    if is_installed("cmake") {
        shell(root, "git checkout -q .; cmake -B build -DCMAKE_BUILD_TYPE=Release; cmake --build build");
        assert_says(assert_races_revisions(root, "build/tool", &root.join("app.c")), &["BUILD_TYPE=Release"]);
    }
}

#[test]
fn any_other_program_is_raced_against_a_copy_unless_it_only_starts_the_real_one() {
    let folder = write_files(&[("app.c", C_SOURCE), ("start", "#!/bin/sh\n./app")]);
    let root = folder.path();
    shell(root, "cc -O2 app.c -o app; chmod +x start");

    let (copy, race) = suggested_commands(root, "./app 'an argument'").into_iter().collect_tuple().unwrap();
    shell(root, &copy);
    lighten(&root.join("app.c"));
    assert_says(shell(root, &format!("cc -O2 app.c -o app; {race}")), &["app.before"]);

    // A copy of the script would start the changed program too.
    assert_says(&suggested_commands(root, "./start")[0], &["--build BUILD"]);
}
