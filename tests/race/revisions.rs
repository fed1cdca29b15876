//! Races of the user's own builds (`--build`), of any git revision (`--rev`).
//!
//! The race notices each time that a build runs the linker, and repeats that step with the functions shuffled, to make
//! several link orders. To show that this worked, the programs here append a line to `$NOTES/log` in each run. It has a
//! label, which tells what code ran, and the offset of one function, which should vary with the link order.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;

use super::{RUNS_OF_EACH_COMMAND, RaceFixture};
use crate::common::tools::{can_build, has_rusts_lld};
use crate::common::{RunAndCheck, assert_says, is_installed};

/// The source of `./app LOG`, which appends a line such as `1ab 11f0` to that file.
///
/// The label is the library's version, followed by `ab` if the two constructors ran in the order of their priorities.
/// The number is the offset of a function of the library, within the file that it was linked into.
const APP_SOURCE: &str = r#"
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>
const void *place();
int version();
extern std::string order;
__attribute__((constructor(300))) static void last() { order += "b"; }
int main(int, char **words) {
    Dl_info file;
    dladdr(place(), &file);
    fprintf(fopen(words[1], "a"), "%d%s %zx\n", version(), order.c_str(), (char *)place() - (char *)file.dli_fbase);
}"#;
/// The source of the library. A test makes another version of it by changing `return 1`.
const LIBRARY_SOURCE: &str = r#"
#include <string>
__attribute__((init_priority(200))) std::string order = "a";
static void inner() {}
const void *place() { return (const void *)inner; }
int version() { return 1; }
"#;
const MAKEFILE: &str = "app: app.o lib.o\n\t$(CXX) $^ -o $@\nCXXFLAGS = -O2\n";
const RUN_APP: &str = "--run './app $NOTES/log'";

/// Returns a fixture with `app.cpp`, `lib.cpp` and a Makefile, or `None` if a tool that these tests need is missing.
fn fixture_with_app() -> Option<RaceFixture> {
    if !(is_installed("git") && is_installed("make") && has_rusts_lld()) {
        return None;
    }
    let fixture = RaceFixture::new();
    fixture.write("app.cpp", APP_SOURCE);
    fixture.write("lib.cpp", LIBRARY_SOURCE);
    fixture.write("Makefile", MAKEFILE);
    Some(fixture)
}

/// Lists every file in the user's folder, with the time of its last change and its size.
fn list_files(fixture: &RaceFixture) -> String {
    fixture.shell("find . -printf '%p %T@ %s\\n' | sort")
}

/// Asserts that `$NOTES/log` shows one rival for each of `expected_labels`, and that the link order varied. It then
/// deletes the log, ready for another race. `case` is for a failure's message.
#[track_caller]
fn assert_ran_in_varied_link_orders(fixture: &RaceFixture, expected_labels: &[&str], case: &str) {
    let log = fixture.shell("cat $NOTES/log; rm $NOTES/log");
    let runs: Vec<(&str, &str)> = log.split(' ').tuples().collect();
    let rivals = expected_labels.len();
    assert_eq!(runs.len(), RUNS_OF_EACH_COMMAND * rivals, "{case}");

    // Without shuffling, each rival would have only one offset. With it, two link orders can still agree by chance.
    let offsets: HashSet<&str> = runs.iter().map(|&(_, offset)| offset).collect();
    assert!(offsets.len() > rivals + 2, "{case}: {log}");

    let labels: BTreeSet<&str> = runs.iter().map(|&(label, _)| label).collect();
    assert_eq!(labels.into_iter().collect_vec(), expected_labels, "{case}");
}

#[test]
fn the_link_order_is_varied_with_each_compiler_linker_and_kind_of_lto() {
    const CMAKE_LISTS: &str = "
        cmake_minimum_required(VERSION 3.13)
        project(p CXX)
        add_library(x lib.cpp)
        add_executable(app app.cpp)
        target_link_libraries(app x)
    ";
    let Some(fixture) = fixture_with_app() else { return };

    let mut builds = Vec::from(
        [
            "make",
            // The file that runs is a stripped copy of the one that was linked.
            "g++ -O2 app.cpp lib.cpp -o built && cp built app && strip app",
            "make CXX=\"g++ -g -flto -ffat-lto-objects\"",
            // The linker's inputs, which include an archive, are deleted afterwards.
            "g++ -O2 -flto -c *b.cpp app.cpp && gcc-ar rc lib.a lib.o && g++ -flto=2 app.o lib.a -o app && rm *.o *.a",
            // The function is in a shared library, and the compiler's arguments come from a response file.
            "g++ -shared -fPIC lib.cpp -o libx.so && echo app.cpp -L. -lx -Wl,-rpath,. -o app >words && g++ @words",
        ]
        .map(String::from),
    );
    for optional_compiler in [
        "g++ -fuse-ld=gold",
        "clang++",
        "clang++ -flto",
        "clang++ -flto=thin -fuse-ld=lld -Wl,--thinlto-cache-dir=cache",
    ] {
        if can_build(optional_compiler) {
            builds.push(format!("make CXX=\"{optional_compiler}\""));
        }
    }
    if is_installed("cmake") {
        fixture.write("CMakeLists.txt", CMAKE_LISTS);
        let build = "cmake -B b -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON && cmake --build b && ln -s b/app";
        builds.push(build.to_owned());
    }

    for build in builds {
        let printed = fixture.race(&format!("--build '{build}' {RUN_APP}")).succeeds();
        assert_says(printed, &["over 6 link orders"]);
        assert_ran_in_varied_link_orders(&fixture, &["1ab"], &build);
    }
    fixture.assert_nothing_is_left();
}

#[test]
fn revisions_are_copied_with_their_submodules_and_the_checkout_is_left_alone() {
    const SET_UP: &str = r#"
        # The library gets a repository of its own.
        git init -q -b main inner
        mv lib.cpp inner
        git -C inner add .
        git -C inner commit -qm 1

        # The program is in a subfolder of another repository, with the library as a submodule. The tag v1 has
        # version 1.
        git init -q -b main top
        mkdir top/sub
        mv app.cpp Makefile top/sub
        cd top
        git -c protocol.file.allow=always submodule -q add ../inner sub/inner
        echo VPATH=inner >>sub/Makefile
        git add .
        git commit -qm 1
        git tag v1

        # The branch main has version 2, which the user has built.
        sed -i 's/return 1/return 2/' sub/inner/lib.cpp
        git -C sub/inner commit -qam 2
        git commit -qam 2
        make -sC sub

        # The working tree has version 3, from a header that git doesn't track. To make, version 2's files
        # seem up to date.
        echo '#define NEW 3' >sub/inner/new.h
        sed -i 's/return 2/return NEW/; 1i #include "new.h"' sub/inner/lib.cpp
        touch sub/*.o sub/app
    "#;
    let Some(fixture) = fixture_with_app() else { return };
    fixture.shell(SET_UP);
    let files_before = list_files(&fixture);

    // The build needs git to work in the copy too.
    let mut race =
        fixture.race(&format!("--rev v1 --rev main --rev . --build 'git describe --tags && make' {RUN_APP}"));
    race.current_dir(fixture.path("top/sub"));
    // These are set in a git hook. If the race's own git commands obeyed them, they would change the user's repository.
    race.env("GIT_INDEX_FILE", fixture.path("top/.git/index")).env("GIT_DIR", fixture.path("top/.git"));
    assert_says(race.succeeds(), &["v1", "main", "working tree"]);

    assert_ran_in_varied_link_orders(&fixture, &["1ab", "2ab", "3ab"], "submodules");
    assert_eq!(list_files(&fixture), files_before);
    fixture.assert_nothing_is_left();
}

#[test]
fn a_linked_worktree_of_a_shallow_clone_can_be_raced() {
    const SET_UP: &str = "
        # The branch main has version 1, and the branch next has version 2.
        git init -q -b main
        git add .
        git commit -qm 1
        git checkout -qb next
        sed -i 's/return 1/return 2/' lib.cpp
        git commit -qam 2

        git clone -q --depth 1 --no-single-branch file://$PWD shallow
        git -C shallow worktree add -q ../side
    ";
    let Some(fixture) = fixture_with_app() else { return };
    fixture.shell(SET_UP);

    let mut race = fixture.race(&format!("--rev origin/main --rev . --build make {RUN_APP}"));
    race.current_dir(fixture.path("side")).succeeds();
    assert_ran_in_varied_link_orders(&fixture, &["1ab", "2ab"], "a worktree");
}

/// Writes a Cargo package in the folder `p`, with a program `app`, a benchmark and a build script.
///
/// The program and the benchmark both log the label `rust`, with the offset of `main` in its page, which ASLR keeps.
fn write_cargo_package(fixture: &RaceFixture) {
    const MAIN: &str = r#"
        use std::io::Write;

        fn main() {
            let path = std::env::var("NOTES").unwrap() + "/log";
            let mut log = std::fs::File::options().create(true).append(true).open(path).unwrap();
            writeln!(log, "rust {}", main as fn() as usize % 4096).unwrap();
            println!("test a ... bench: 100.5 ns/iter");
        }
    "#;
    const MANIFEST: &str = r#"
        [package]
        name = "app"
        edition = "2024"

        [[bench]]
        name = "b"
        harness = false
    "#;
    fixture.write("p/Cargo.toml", MANIFEST);
    fixture.write("p/src/main.rs", MAIN);
    fixture.write("p/benches/b.rs", MAIN);
    fixture.write("p/build.rs", "fn main() {}");
}

/// One way to build and run a Cargo package in a race.
struct CargoUsage {
    build: &'static str,
    run: &'static str,
    /// Whether the user's target folder is named in `CARGO_TARGET_DIR`, as well as in `.cargo/config.toml`.
    sets_target_variable: bool,
}

#[test]
fn cargo_runs_each_new_link_order_and_keeps_out_of_the_users_target_folder() {
    if !has_rusts_lld() {
        return;
    }
    let fixture = RaceFixture::new();
    write_cargo_package(&fixture);
    let race_in_package = |arguments: &str| {
        let mut race = fixture.race(arguments);
        race.current_dir(fixture.path("p"));
        race
    };

    // The user's settings put Cargo's output outside the package.
    let users_target = fixture.path("theirs");
    let settings = format!("build.target-dir = {users_target:?}\nbuild.build-dir = {users_target:?}\n");
    fixture.write("p/.cargo/config.toml", &settings);

    for usage in [
        CargoUsage { build: "cargo build --release", run: "target/release/app", sets_target_variable: false },
        CargoUsage { build: "cargo build", run: "cargo run", sets_target_variable: true },
        CargoUsage { build: "cargo bench --no-run", run: "cargo bench", sets_target_variable: false },
    ] {
        let mut race = race_in_package(&format!("--build '{}' --run '{}'", usage.build, usage.run));
        if usage.sets_target_variable {
            race.env("CARGO_TARGET_DIR", &users_target);
        }
        let printed = race.succeeds();
        assert_says(&printed, &["over 6 link orders"]);
        // The build script is linked too, but is no part of what is raced.
        assert!(!printed.contains("build-script"), "{printed}");
        assert_ran_in_varied_link_orders(&fixture, &["rust"], usage.run);
    }

    // Without the second build's RUSTFLAGS, `cargo run` would build the program again, and undo the difference.
    let builds = "--build 'cargo build' --build 'RUSTFLAGS=-Copt-level=1 cargo build'";
    let error = race_in_package(&format!("{builds} --run 'cargo run'")).fails(1);
    assert_says(error, &["--run builds RUSTFLAGS=-Copt-level=1 again"]);
    assert!(!users_target.exists());
    assert!(!fixture.path("p/target").exists());

    // Now `target` is a symbolic link to a folder that already holds the user's own build.
    fixture.shell("cd p; rm -r .cargo; cargo build -q --target-dir ../disk; ln -s ../disk target");
    let files_before = list_files(&fixture);
    race_in_package("--build 'ls target >$NOTES/found; cargo build' --run target/debug/app").succeeds();
    assert_eq!(fixture.read_note("found"), "", "a rival gets an empty target folder");
    assert_eq!(list_files(&fixture), files_before);
    fixture.assert_nothing_is_left();
}

#[test]
fn a_link_order_that_cant_be_varied_is_reported_and_the_race_goes_on() {
    let Some(fixture) = fixture_with_app() else { return };
    // This executable is linked before the race, so the race can't link it again.
    fixture.shell("c++ -O0 app.cpp lib.cpp -o ready");

    for (arguments, cause) in [
        (format!("--build 'cp ready app' {RUN_APP}"), "didn't see the build run a linker"),
        ("--build make --run './ready log'".to_owned(), "runs none of the files that the build linked"),
    ] {
        assert_says(
            fixture.race(&arguments).succeeds(),
            &["over 6 samples", "the link order wasn't varied", cause],
        );
    }
}

#[test]
fn two_builds_that_make_the_same_code_are_reported() {
    let Some(fixture) = fixture_with_app() else { return };
    let printed = fixture.race(&format!("--build make --build 'make app' {RUN_APP}")).succeeds();
    assert_says(printed, &["made the same code"]);
}

#[test]
fn a_bad_revision_or_build_gets_its_cause_and_leaves_nothing() {
    let Some(fixture) = fixture_with_app() else { return };
    let assert_race_fails = |arguments: &str, phrases: &[&str]| {
        assert_says(fixture.race(arguments).fails(1), phrases);
        fixture.assert_nothing_is_left();
    };

    assert_race_fails("--rev main --build make --run ./app", &["--rev main needs a git repository"]);
    fixture.shell("git init -q -b main; echo input >.gitignore; git add .; git commit -qm 1; touch input");

    // Every revision is checked before the first one is built.
    assert_race_fails(
        "--rev . --rev absent --build 'touch $NOTES/built' --run ./app",
        &["`absent` is unknown"],
    );
    assert!(!fixture.notes.path().join("built").exists());

    // Defining `place` as a number makes a compile error.
    assert_race_fails(
        "--rev main --build 'make CXXFLAGS=-Dplace=1' --run ./app",
        &["the build of main failed", "app.cpp:", "error"],
    );

    // git ignores the file `input`, so the rival's copy of the project doesn't have it.
    assert_race_fails(
        "--build true --run 'cat input'",
        &["input: No such file", "lacks input", "$VTABLE_BENCH_DIR/FILE"],
    );

    // This run would build the second rival again, without its flags.
    assert_race_fails(
        "--build make --build 'make CXXFLAGS=-O0' --run 'make -B'",
        &["--run builds CXXFLAGS=-O0 again"],
    );

    // Both builds write one file outside their copies, so the second would replace the first's.
    let build_outside = "--build 'c++ app.cpp lib.cpp -o $NOTES/app'";
    let shared_file = format!("{}/app", fixture.notes.path().display());
    assert_race_fails(&format!("{build_outside} {build_outside} --run true"), &["share", &shared_file]);
}

/// Races one build, and returns the race's conclusion.
fn conclusion_of_race(fixture: &RaceFixture, build: &str, run: &str) -> String {
    let document = fixture.race("--json").args(["--build", build, "--run", run]).json();
    document["conclusion"].as_str().unwrap().to_owned()
}

/// Linking such a file again would lose the change, and so would race another program than the user's.
#[test]
fn a_file_that_the_build_changed_after_linking_is_raced_as_it_is() {
    let Some(fixture) = fixture_with_app() else { return };
    for change in [
        "echo payload >>app",
        "objcopy --add-section .payload=Makefile app",
        // This changes one byte of a format string, and keeps the file's size.
        "sed -i 's/%d%s %zx/%d%s.%zx/' app",
        "cp app other && echo payload >>other && mv other app",
    ] {
        let run = "./app $NOTES/log && cksum app >>$NOTES/sums";
        let conclusion = conclusion_of_race(&fixture, &format!("make && {change}"), run);
        assert_says(conclusion, &["the link order wasn't varied, since the build changed app"]);

        let distinct_executables = fixture.shell("sort -u $NOTES/sums | wc -l; rm $NOTES/sums");
        assert_eq!(distinct_executables, "1", "{change}");
    }

    // This build links version 1 of the library, and then replaces the library with version 2. Linking again would take
    // the new one, which isn't in the program that the build left.
    let build_library = "g++ -c lib.cpp && ar rc libx.a lib.o";
    let build = format!(
        "{build_library} && g++ app.cpp -L. -lx -o app && sed -i 's/return 1/return 2/' lib.cpp && {build_library}"
    );
    assert_says(
        conclusion_of_race(&fixture, &build, "./app $NOTES/versions"),
        &["the link order wasn't varied"],
    );
    assert!(fixture.read_note("versions").lines().all(|line| line.starts_with("1ab")));
}

#[test]
fn a_program_that_behaves_differently_once_it_is_relinked_is_raced_as_it_was() {
    let Some(fixture) = fixture_with_app() else { return };

    // Each run depends on the executable's checksum. Once that is relinked, the first fails, and the second prints
    // something else.
    for run in ["cksum app | cmp - sum && echo same >>$NOTES/runs", "cksum app | tee -a $NOTES/runs"] {
        let conclusion = conclusion_of_race(&fixture, "make && cksum app >sum", run);
        assert_says(
            conclusion,
            &["a relinked executable failed or printed different output, so the original was raced"],
        );

        // The last six runs are the timed ones. Each must log what the first run did, which had the original.
        let logged_by_timed_runs = fixture.shell("tail -n 6 $NOTES/runs | sort -u");
        let logged_by_original = fixture.shell("head -n 1 $NOTES/runs; rm $NOTES/runs");
        assert_eq!(logged_by_timed_runs, logged_by_original);
    }

    // Relinking isn't blamed for output that changes anyway, whether in every run or only after the first.
    for varying_output in ["echo $$", "test -e cache || { touch cache; echo made a cache; }"] {
        let conclusion = conclusion_of_race(&fixture, "make", &format!("./app /dev/null; {varying_output}"));
        assert!(!conclusion.contains("wasn't varied"), "{conclusion}");
    }
}
