//! Each fault names its rival, and leaves nothing behind.

use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Desk;
use crate::common::{Outcome, assert_says};

#[test]
fn a_rival_that_misbehaves_is_named() {
    let desk = Desk::new();
    desk.write_sum("good.c", "");
    for (statement, phrases) in [
        ("oops", &["can't build bad", "bad.c:", "oops"][..]),
        ("sum = 1", &["checksums differ", "good returned 55 and bad returned 56"]),
        ("*(volatile int *)8 = 1", &["at 10 items: bad crashed with SIGSEGV in race_run"]),
        ("if (first != 1) abort()", &["timing race-10: bad crashed with SIGABRT"]),
        ("fputs(\"goodbye\", stderr), exit(0)", &["bad called exit(0) in race_run", "goodbye"]),
    ] {
        desk.write_sum("bad.c", statement);
        assert_says(desk.race("good.c bad.c --size 10").fails(1), phrases);
        desk.assert_tidy();
    }
}

#[test]
fn a_pass_that_never_ends_is_stopped_with_all_that_it_started() {
    let desk = Desk::new();
    desk.write_sum("stuck.c", "for (fork();;) pause()");
    assert_says(desk.race("stuck.c --timeout 0.5").fails(1), &["stuck timed out after 0.5 s in race_run"]);
    desk.assert_tidy();

    let mut race = desk.race("stuck.c --timeout 600").stderr(Stdio::null()).spawn().unwrap();
    while desk.processes_with_a_rival() < 2 {
        assert!(race.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    kill(Pid::from_raw(race.id() as i32), Signal::SIGTERM).unwrap();
    assert!(!race.wait().unwrap().success());
    desk.assert_tidy();
}

#[test]
fn a_panic_an_exception_and_a_missing_function_are_explained() {
    let desk = Desk::new();
    for (name, old, new, phrases) in [
        (
            "enum.rs",
            "state.0.iter()",
            "assert!(state.0.is_empty(), \"why\"); state.0.iter()",
            ["enum panicked", "why"],
        ),
        (
            "shapes.cpp",
            "uint64_t sum = 0;",
            "uint64_t sum = 0; if (state) throw 1;",
            ["shapes crashed", "throwing"],
        ),
        (
            "shapes.cpp",
            "extern \"C\" uint64_t",
            "uint64_t",
            ["shapes: it doesn't export race_run.", "extern \"C\""],
        ),
        (
            "boxed.rs",
            "#[unsafe(no_mangle)]",
            "",
            ["boxed: it doesn't export race_setup and race_run", "no_mangle"],
        ),
    ] {
        desk.write(name, &desk.read(name).replace(old, new));
        assert_says(desk.race(name).fails(1), &phrases);
        desk.assert_tidy();
    }
}

#[test]
fn a_wrong_command_line_is_refused_before_anything_is_built() {
    let desk = Desk::new();
    desk.write("notes/list.txt", "");
    for (arguments, status, phrase) in [
        ("absent.c", 1, "absent.c can't be a rival"),
        ("notes/list.txt", 1, "must end in .c"),
        ("notes", 1, "no C or C++ file"),
        (
            "shapes.cpp --cxx no-such-compiler",
            1,
            "can't build shapes: the C++ compiler `no-such-compiler` wasn't found",
        ),
        ("shapes.cpp --cxx -O3", 2, "must start with a compiler"),
        ("enum.rs --size 0", 2, "from 1 to"),
        ("enum.rs --size 16,384", 2, "could mark thousands"),
        ("enum.rs --timeout 0", 2, "above 0"),
        ("enum.rs --budget 1e9", 2, "at most 86400 seconds"),
        ("enum.rs --fail-if-slower -5", 2, "a percentage of 0 or more"),
        (&"enum.rs ".repeat(33), 2, "at most 32 builds"),
    ] {
        assert_says(desk.race(arguments).fails(status), &[phrase]);
    }
    desk.assert_tidy();
}

#[test]
fn a_compiler_that_is_named_in_a_variable_is_warned_of() {
    let desk = Desk::new();
    desk.write("broken.c", "this isn't C");
    let complaint =
        |arguments| desk.race(arguments).env("CC", "my-cc").env_remove("VTABLE_BENCH_CFLAGS").fails(1);
    assert_says(complaint("broken.c"), &["CC=\"my-cc\" is ignored", "--cc"]);
    assert!(!complaint("broken.c --cc 'cc -O1'").contains("is ignored"));
}
