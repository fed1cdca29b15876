//! A race's counts of instructions and indirect branches are exact, and are those of the same code in a plain
//! executable.
//!
//! A race has two instruments that count. It uses callgrind if it can, and otherwise its own single-stepping tracer.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use super::RaceFixture;
use crate::common::{RunAndCheck, is_installed};

const RIVALS_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rivals");

// The race and the plain executable both get this size and seed, so that they build the same items.
const SIZE: &str = "1000";
const SEED: &str = "5";

/// Returns the instructions in one whole pass of the rival at `index`, from a race that had `--out out`.
fn recorded_instructions(fixture: &RaceFixture, index: usize) -> u64 {
    fixture.record_of_first_size()["entries"][index]["pass"]["measured"]["instructions"].as_u64().unwrap()
}

/// Builds the executable `plain` in the user's folder. The command's paths are relative to [`RIVALS_FOLDER`].
fn build_plain_executable(fixture: &RaceFixture, command_line: &str) {
    let words = shlex::split(command_line).unwrap();
    let mut compiler = Command::new(&words[0]);
    compiler.args(&words[1..]).arg("-o").arg(fixture.path("plain"));
    compiler.current_dir(RIVALS_FOLDER).succeeds();
}

/// Runs `plain` under callgrind, and returns the instructions within `race_run`, over all of `passes`.
fn plain_instructions(fixture: &RaceFixture, passes: u32) -> u64 {
    Command::new("valgrind")
        .args(["--tool=callgrind", "--toggle-collect=race_run", "--callgrind-out-file=dump"])
        .args(["./plain", SIZE, SEED, &passes.to_string()])
        // With lazy binding, the first pass would include the dynamic linker's work.
        .env("LD_BIND_NOW", "1")
        .current_dir(&fixture.folder)
        .succeeds();

    let dump = fixture.read("dump");
    let total = dump.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok());
    total.unwrap()
}

/// Two ways to build one rival with the same optimisation.
struct RivalAndPlainBuild {
    /// The rival's path in [`RIVALS_FOLDER`], and then any more arguments for the race.
    rival: &'static str,
    /// The command that builds it with an ordinary `main`, from `plain.c` or `plain.rs`.
    plain_build: &'static str,
}

#[test]
fn a_rival_in_each_language_executes_what_a_plain_executable_does() {
    if !is_installed("valgrind") {
        return;
    }
    let cases = [
        RivalAndPlainBuild { rival: "words.c", plain_build: "cc -O2 -Wall -Wextra -Werror words.c plain.c" },
        RivalAndPlainBuild {
            rival: "calls.cpp",
            plain_build: "c++ -O2 -Wall -Wextra -Werror calls.cpp plain.c",
        },
        RivalAndPlainBuild { rival: "tree.rs", plain_build: "rustc --edition=2024 -Copt-level=3 plain.rs" },
        // A thread-local variable would cost more if the rival were built as a shared library.
        RivalAndPlainBuild {
            rival: "cases/tally.c --cc 'cc -O2 -DLOCAL=_Thread_local'",
            plain_build: "cc -O2 -DLOCAL=_Thread_local cases/tally.c plain.c",
        },
        // A `shared_ptr` counts atomically only in a process that has started a thread.
        RivalAndPlainBuild {
            rival: "cases/counted.cpp --cxx 'c++ -O2 -DTHREAD'",
            plain_build: "c++ -O2 -DTHREAD cases/counted.cpp plain.c",
        },
        // This one sorts in place, so its first pass differs from later ones.
        RivalAndPlainBuild {
            rival: "cases/standard.cpp",
            plain_build: "c++ -O2 -Wall -Wextra -Werror cases/standard.cpp plain.c",
        },
    ];

    let quoted_folder = shlex::try_quote(RIVALS_FOLDER).unwrap();
    for RivalAndPlainBuild { rival, plain_build } in cases {
        let fixture = RaceFixture::new();
        fixture.race(&format!("--size {SIZE} --seed {SEED} --out out {quoted_folder}/{rival}")).succeeds();

        build_plain_executable(&fixture, plain_build);
        let first_pass = plain_instructions(&fixture, 1);
        let second_pass = plain_instructions(&fixture, 2) - first_pass;

        // The race counts the kind of pass that it timed: the first on a fresh state, or a later one.
        let timed_first_passes = fixture.record_of_first_size()["is_fresh"] == true;
        let expected = if timed_first_passes { first_pass } else { second_pass };
        assert_eq!(recorded_instructions(&fixture, 0), expected, "{rival}");
    }
}

/// Returns the tests' own `PATH`, which has valgrind, so that a race counts with callgrind.
fn path_for_callgrind() -> OsString {
    env::var_os("PATH").unwrap()
}

/// Returns a `PATH` with a C compiler but no valgrind, so that a race counts with its tracer.
fn path_for_tracer(fixture: &RaceFixture) -> OsString {
    fixture.path_with_only(&["cc", "as", "ld"]).into()
}

/// The counts for one item. Every indirect call is also an indirect branch.
#[derive(Debug, PartialEq)]
struct IndirectCounts {
    calls: f64,
    branches: f64,
}

#[test]
fn both_instruments_tell_a_dispatch_from_a_switch_and_from_a_library_call() {
    if !is_installed("valgrind") {
        return;
    }
    let fixture = RaceFixture::new();
    let count_with = |path: OsString| {
        let mut race = fixture.race("--size 300 --out out");
        race.arg(format!("{RIVALS_FOLDER}/words.c")).env("PATH", path).succeeds();
        IndirectCounts {
            calls: fixture.measurement("race-300", "words", "indirect-calls"),
            branches: fixture.measurement("race-300", "words", "indirect-branches"),
        }
    };

    let by_callgrind = count_with(path_for_callgrind());
    let by_tracer = count_with(path_for_tracer(&fixture));
    assert_eq!(by_callgrind, by_tracer);

    // For each item, `words.c` calls one function pointer. Most items also go through a jump table, and
    // through the PLT.
    assert_eq!(by_tracer.calls, 1.0);
    assert!(by_tracer.branches > 2.0, "{by_tracer:?}");
}

/// An instrument could take each iteration of an instruction with a `rep` prefix for an instruction of its own.
#[test]
fn both_instruments_count_an_instruction_that_repeats_once() {
    const FILL_BYTES: &str = r#"
        static char bytes[999];
        char *to = bytes;
        long left = BYTES;
        __asm__ volatile("rep stosb" : "+D"(to), "+c"(left) : "a"(0) : "memory")"#;

    if !is_installed("valgrind") {
        return;
    }
    let fixture = RaceFixture::new();
    fixture.write_summing_rival("fill.c", FILL_BYTES);

    // Each instrument counts a rival that repeats the instruction twice, and one that repeats it 999 times.
    let arguments = "fill.c --cc 'cc -O2 -DBYTES=2' --cc 'cc -O2 -DBYTES=999' --size 300 --out out";
    let mut counts = Vec::new();
    for path in [path_for_callgrind(), path_for_tracer(&fixture)] {
        fixture.race(arguments).env("PATH", path).succeeds();
        counts.push(recorded_instructions(&fixture, 0));
        counts.push(recorded_instructions(&fixture, 1));
    }
    assert_eq!(counts, [counts[0]; 4]);
}

#[test]
fn a_rival_with_its_items_in_a_static_starts_afresh_at_each_size() {
    // If one process set up both sizes, this rival's vector would pile up 300 shapes, and make 1.5 calls for each item.
    let fixture = RaceFixture::new();
    fixture.write("shapes.cpp", &fixture.read("shapes.cpp").replace("auto shapes =", "static auto shapes ="));
    fixture.race("shapes.cpp --size 100,200 --out out").succeeds();

    assert_eq!(fixture.measurement("race-100", "shapes", "indirect-calls"), 1.0);
    assert_eq!(fixture.measurement("race-200", "shapes", "indirect-calls"), 1.0);
}

/// A retpoline replaces an indirect `call` with a direct one to a thunk, which reaches the target with a `ret`.
#[test]
fn a_retpoline_is_still_an_indirect_call() {
    if !is_installed("g++") {
        return;
    }
    let fixture = RaceFixture::new();
    let compiler = "g++ -O2 -mindirect-branch=thunk -fcf-protection=none";
    fixture.race(&format!("shapes.cpp --cxx '{compiler}' --size 100 --out out")).succeeds();
    assert_eq!(fixture.measurement("race-100", "shapes", "indirect-calls"), 1.0);
}
