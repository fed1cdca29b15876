//! Faulty source rivals and wrong command lines. Each error names its rival, and the race leaves nothing behind.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};

use super::RaceFixture;
use crate::common::processes::{assert_is_running, pid};
use crate::common::{RunAndCheck, assert_says};

#[test]
fn a_rival_that_misbehaves_is_named() {
    let fixture = RaceFixture::new();
    fixture.write_summing_rival("good.c", "");
    let assert_race_fails = |statement_in_bad_rival: &str, phrases: &[&str]| {
        fixture.write_summing_rival("bad.c", statement_in_bad_rival);
        assert_says(fixture.race("good.c bad.c --size 10").fails(1), phrases);
        fixture.assert_nothing_is_left();
    };

    assert_race_fails("oops", &["can't build bad", "bad.c:", "oops"]);
    // Checksums are compared with the seed 1, so the items are 1 to 10, which add up to 55.
    assert_race_fails("sum = 1", &["checksums differ", "good returned 55 and bad returned 56"]);
    assert_race_fails("*(volatile int *)8 = 1", &["at 10 items: bad crashed with SIGSEGV in race_run"]);
    // This rival passes that first check, and crashes once the timing gives it another seed.
    assert_race_fails("if (first != 1) abort()", &["timing race-10: bad crashed with SIGABRT"]);
    assert_race_fails(r#"fputs("goodbye", stderr), exit(0)"#, &["bad called exit(0) in race_run", "goodbye"]);
}

#[test]
fn a_pass_that_never_ends_is_stopped_with_all_that_it_started() {
    // The rival forks, and then both processes sleep for ever.
    let fixture = RaceFixture::new();
    fixture.write_summing_rival("stuck.c", "for (fork();;) pause()");

    let error = fixture.race("stuck.c --timeout 0.5").fails(1);
    assert_says(error, &["stuck timed out after 0.5 s in race_run"]);
    fixture.assert_nothing_is_left();

    // This time a signal ends the race, once both processes exist. Each count reads all of `/proc`, so polls
    // are sparse.
    let mut race = fixture.race("stuck.c --timeout 600").stderr(Stdio::null()).spawn().unwrap();
    while fixture.count_rival_processes() < 2 {
        assert_is_running(&mut race);
        thread::sleep(Duration::from_millis(20));
    }
    kill(pid(&race), Signal::SIGTERM).unwrap();
    assert!(!race.wait().unwrap().success());
    fixture.assert_nothing_is_left();
}

/// A change that breaks one of the examples of the docs, and what the race's error must then say.
struct BreakingEdit {
    file: &'static str,
    old: &'static str,
    new: &'static str,
    error_phrases: [&'static str; 2],
}

#[test]
fn a_panic_an_exception_and_a_missing_function_are_explained() {
    let edits = [
        BreakingEdit {
            file: "enum.rs",
            old: "state.0.iter()",
            new: r#"assert!(state.0.is_empty(), "why"); state.0.iter()"#,
            error_phrases: ["enum panicked", "why"],
        },
        BreakingEdit {
            file: "shapes.cpp",
            old: "uint64_t sum = 0;",
            new: "uint64_t sum = 0; if (state) throw 1;",
            error_phrases: ["shapes crashed", "throwing"],
        },
        // The last two edits leave a function's name mangled.
        BreakingEdit {
            file: "shapes.cpp",
            old: r#"extern "C" uint64_t"#,
            new: "uint64_t",
            error_phrases: ["shapes: it doesn't export race_run.", r#"extern "C""#],
        },
        BreakingEdit {
            file: "boxed.rs",
            old: "#[unsafe(no_mangle)]",
            new: "",
            error_phrases: ["boxed: it doesn't export race_setup and race_run", "no_mangle"],
        },
    ];

    let fixture = RaceFixture::new();
    for edit in edits {
        fixture.write(edit.file, &fixture.read(edit.file).replace(edit.old, edit.new));
        assert_says(fixture.race(edit.file).fails(1), &edit.error_phrases);
        fixture.assert_nothing_is_left();
    }
}

#[test]
fn a_wrong_command_line_is_refused_before_anything_is_built() {
    let fixture = RaceFixture::new();
    fixture.write("notes/list.txt", "");

    // These are well formed, but name something unusable, so their exit status is 1.
    for (arguments, cause) in [
        ("absent.c", "absent.c can't be a rival"),
        ("notes/list.txt", "must end in .c"),
        ("notes", "no C or C++ file"),
        (
            "shapes.cpp --cxx no-such-compiler",
            "can't build shapes: the C++ compiler `no-such-compiler` wasn't found",
        ),
    ] {
        assert_says(fixture.race(arguments).fails(1), &[cause]);
    }

    // These are wrong in themselves, so their exit status is 2.
    for (arguments, cause) in [
        ("shapes.cpp --cxx -O3", "must start with a compiler"),
        ("enum.rs --size 0", "from 1 to"),
        ("enum.rs --size 16,384", "could mark thousands"),
        ("enum.rs --timeout 0", "above 0"),
        ("enum.rs --budget 1e9", "at most 86400 seconds"),
        ("enum.rs --fail-if-slower -5", "a percentage of 0 or more"),
        (&"enum.rs ".repeat(33), "at most 32 builds"),
    ] {
        assert_says(fixture.race(arguments).fails(2), &[cause]);
    }
    fixture.assert_nothing_is_left();
}

#[test]
fn a_compiler_that_is_named_in_a_variable_is_warned_of() {
    // The rival doesn't compile, which ends the race soon after any warning.
    let fixture = RaceFixture::new();
    fixture.write("broken.c", "this isn't C");
    // CI sets VTABLE_BENCH_CFLAGS, which could get a warning of its own.
    let stderr_with_cc_set =
        |arguments| fixture.race(arguments).env("CC", "my-cc").env_remove("VTABLE_BENCH_CFLAGS").fails(1);

    assert_says(stderr_with_cc_set("broken.c"), &["CC=\"my-cc\" is ignored", "--cc"]);
    assert!(!stderr_with_cc_set("broken.c --cc 'cc -O1'").contains("is ignored"));
}

#[test]
fn a_compiler_for_no_rivals_language_is_warned_of() {
    // The rival doesn't compile, which ends the race soon after any warning.
    let fixture = RaceFixture::new();
    fixture.write("broken.c", "this isn't C");

    let stderr = fixture.race("broken.c --cxx 'c++ -O1'").fails(1);
    assert_says(stderr, &["--cxx \"c++ -O1\" has no effect", "no C++ rival", "--cc for C"]);
}
