//! A rival executes what the same code does in a plain executable.

use std::process::Command;

use super::Desk;
use crate::common::{Outcome, is_installed};

const RIVALS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rivals");

/// Of the pass that is timed, over 1,000 items: by the race, and by callgrind on what `build` makes.
fn instructions(rival: &str, build: &str) -> [u64; 2] {
    let (desk, words) = (Desk::new(), shlex::split(build).unwrap());
    desk.race(&format!("--size 1000 --seed 5 --out out {}/{rival}", shlex::try_quote(RIVALS).unwrap()))
        .succeeds();
    let raced = desk.heat()["entries"][0]["pass"]["measured"]["instructions"].as_u64();

    Command::new(&words[0])
        .args(&words[1..])
        .arg("-o")
        .arg(desk.path("plain"))
        .current_dir(RIVALS)
        .succeeds();
    let [one, two] = ["1", "2"].map(|passes| {
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--tool=callgrind", "--toggle-collect=race_run", "--callgrind-out-file=dump"]);
        valgrind
            .args(["./plain", "1000", "5", passes])
            .env("LD_BIND_NOW", "1")
            .current_dir(&desk.folder)
            .succeeds();
        desk.read("dump").lines().find_map(|line| line.strip_prefix("totals: ")?.parse::<u64>().ok()).unwrap()
    });
    [raced.unwrap(), if desk.heat()["is_fresh"] == true { one } else { two - one }]
}

#[test]
fn a_rival_in_each_language_executes_what_a_plain_executable_does() {
    if !is_installed("valgrind") {
        return;
    }
    for (rival, build) in [
        ("words.c", "cc -O2 -Wall -Wextra -Werror words.c plain.c"),
        ("calls.cpp", "c++ -O2 -Wall -Wextra -Werror calls.cpp plain.c"),
        ("tree.rs", "rustc --edition=2024 -Copt-level=3 plain.rs"),
        (
            "cases/tally.c --cc 'cc -O2 -DLOCAL=_Thread_local'",
            "cc -O2 -DLOCAL=_Thread_local cases/tally.c plain.c",
        ),
        ("cases/counted.cpp --cxx 'c++ -O2 -DTHREAD'", "c++ -O2 -DTHREAD cases/counted.cpp plain.c"),
        ("cases/standard.cpp", "c++ -O2 -Wall -Wextra -Werror cases/standard.cpp plain.c"),
    ] {
        let [raced, plain] = instructions(rival, build);
        assert_eq!(raced, plain, "{rival}");
    }
}

#[test]
fn both_instruments_tell_a_dispatch_from_a_switch_and_from_a_library_call() {
    if !is_installed("valgrind") {
        return;
    }
    let desk = Desk::new();
    let [simulated, traced] =
        [std::env::var_os("PATH").unwrap(), desk.only(&["cc", "as", "ld"]).into()].map(|path| {
            desk.race("--size 300 --out out").arg(format!("{RIVALS}/words.c")).env("PATH", path).succeeds();
            ["indirect-calls", "indirect-branches"].map(|metric| desk.figure("race-300", "words", metric))
        });
    assert_eq!(simulated, traced);
    assert!(traced[0] == 1.0 && traced[1] > 2.0, "{traced:?}");
}

#[test]
fn both_instruments_count_an_instruction_that_repeats_once() {
    if !is_installed("valgrind") {
        return;
    }
    let desk = Desk::new();
    let fill = "static char bytes[999]; char *to = bytes; long left = BYTES;
        __asm__ volatile(\"rep stosb\" : \"+D\"(to), \"+c\"(left) : \"a\"(0) : \"memory\")";
    desk.write_sum("fill.c", fill);
    let counts = [std::env::var_os("PATH").unwrap(), desk.only(&["cc", "as", "ld"]).into()].map(|path| {
        let arguments = "fill.c --cc 'cc -O2 -DBYTES=2' --cc 'cc -O2 -DBYTES=999' --size 300 --out out";
        desk.race(arguments).env("PATH", path).succeeds();
        [0, 1]
            .map(|rival| desk.heat()["entries"][rival]["pass"]["measured"]["instructions"].as_u64().unwrap())
    });
    assert_eq!(counts, [[counts[0][0]; 2]; 2]);
}

#[test]
fn a_rival_with_its_items_in_a_static_starts_afresh_at_each_size() {
    let desk = Desk::new();
    desk.write("shapes.cpp", &desk.read("shapes.cpp").replace("auto shapes =", "static auto shapes ="));
    desk.race("shapes.cpp --size 100,200 --out out").succeeds();
    assert_eq!(["race-100", "race-200"].map(|size| desk.figure(size, "shapes", "indirect-calls")), [1.0; 2]);
}

#[test]
fn a_retpoline_is_still_an_indirect_call() {
    if !is_installed("g++") {
        return;
    }
    let desk = Desk::new();
    desk.race("shapes.cpp --cxx 'g++ -O2 -mindirect-branch=thunk -fcf-protection=none' --size 100 --out out")
        .succeeds();
    assert_eq!(desk.figure("race-100", "shapes", "indirect-calls"), 1.0);
}
