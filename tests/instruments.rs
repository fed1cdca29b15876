//! The tracer and callgrind, and runs that have to do without something.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;
use std::{fs, io, iter, thread};

use crate::common::surroundings::{confined, forbid, is_worker, main_process, wait_for_worker, write_script};
use crate::common::{Outcome, Row, assert_says, claim, contents, is_installed, program, rows, unhurried};
use nix::sys::resource::{Resource, setrlimit};
use tempfile::tempdir;

#[test]
fn explain_shows_two_loads_against_one_and_three_against_three() {
    let printed = program(".", "explain").succeeds();
    assert_says(printed, &["; load vptr", "c-embedded 2 1 + 2 = 3", "rust-dyn 1 2 + 1 = 3"]);
}

#[test]
fn a_compilers_own_hardening_adds_nothing_to_an_upcast() {
    let folder = tempdir().unwrap();
    program(&folder, "upcast-free --out .").succeeds();
    assert_says(claim(&folder, "upcast-free"), &["holds: ", "0 instructions beyond copying"]);
}

#[test]
fn the_trace_and_callgrind_agree_on_instructions() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = tempdir().unwrap();
    program(&folder, "cached- --quick --out .").succeeds();
    let measurements = rows(folder.path().join("measurements.csv"));
    let counts = |source| {
        let wanted =
            measurements.iter().filter(|row| row["metric"] == "instructions" && row["source"] == source);
        let count = |row: &Row| {
            (format!("{} in {}", row["mechanism"], row["scenario"]), row["value"].parse().unwrap())
        };
        wanted.map(count).collect::<HashMap<_, f64>>()
    };
    assert!(counts("callgrind").len() >= 12);
    for (name, simulated) in counts("callgrind") {
        let traced = counts("trace")[&name];
        // Callgrind also counts the few instructions between two laps.
        assert!((0.0..0.15).contains(&(simulated - traced)), "{name}: {traced} against {simulated}");
    }
}

#[test]
fn without_a_working_valgrind_the_claims_on_misses_say_why() {
    let folder = tempdir().unwrap();
    let run = || program(&folder, "simulated-name --quick --out run").env("PATH", folder.path()).succeeds();
    run();
    assert_says(
        claim(folder.path().join("run"), "fat-skips-object"),
        &["unmeasured", "apt install valgrind"],
    );

    for (script, reason) in [
        ("echo unhandled instruction at /srv/ann/lib.so >&2; exit 1", "unhandled instruction at …/lib.so"),
        ("echo []", "didn't run the worker"),
        (r#"echo '{"Ok":"[]"}'"#, "didn't run the whole worker"),
    ] {
        write_script(folder.path().join("valgrind"), script);
        run();
        assert_says(claim(folder.path().join("run"), "fat-skips-object"), &["unmeasured", reason]);
    }
}

fn forbid_ptrace() -> io::Result<()> {
    forbid(libc::SYS_ptrace)
}

#[test]
fn without_ptrace_the_timer_goes_on() {
    let folder = tempdir().unwrap();
    confined(program(&folder, "dispatch-lo --quick --out ."), forbid_ptrace).succeeds();
    assert_says(claim(&folder, "dispatch-loads"), &["unmeasured", "ptrace is forbidden", "SYS_PTRACE"]);
    assert_says(claim(&folder, "dispatch-lost-in-real-work"), &["times as long as c-fat"]);
    assert_says(confined(program(".", "explain"), forbid_ptrace).fails(1), &["ptrace is forbidden"]);
}

#[test]
fn where_pinning_is_forbidden_the_timer_goes_on_with_a_warning() {
    let folder = tempdir().unwrap();
    let forbid_pinning = || forbid(libc::SYS_sched_setaffinity);
    confined(program(&folder, "measure --mechanisms c-fat,rust-dyn --out ."), forbid_pinning).succeeds();
    assert_says(&contents(&folder)["report.md"], &["doesn't allow pinning", "not pinned"]);
    assert_eq!(rows(folder.path().join("comparisons.csv")).len(), 1);
}

#[test]
fn batches_are_sized_from_the_clocks_real_tick_and_too_coarse_a_clock_times_nothing() {
    let folder = tempdir().unwrap();
    let record = |tick: u64| {
        let (source, library) = (
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/coarse_clock.c"),
            folder.path().join("clock.so"),
        );
        let flags =
            format!("-O2 -Wall -Wextra -Werror -shared -fPIC -DTICK_NANOS={tick} -DONE_THREAD_A_CORE");
        std::process::Command::new("cc").args(flags.split(' ')).args([source, "-o"]).arg(&library).succeeds();
        unhurried(&folder, "measure --mechanisms c-fat,rust-generic --out run")
            .env("LD_PRELOAD", library)
            .succeeds();
        serde_json::from_str::<serde_json::Value>(&contents(folder.path().join("run"))["results.json"])
            .unwrap()
    };
    let coarse = record(500);
    assert_eq!(coarse["machine"]["clock_tick_nanos"], 500);
    let processes = coarse["data"]["measure"]["scenarios"][0]["timing"]["measured"].as_array().unwrap();
    let calls = |rival: usize| {
        processes.iter().map(move |process| process["rivals"][rival]["calls"].as_u64().unwrap())
    };
    // A fine clock gets 4,096 calls, and the quicker kernel needs the more.
    assert!(calls(0).max() > Some(4096) && calls(1).max() > calls(0).min());

    assert_says(
        record(1_000_000)["data"]["measure"]["scenarios"][0]["timing"]["missing"].as_str().unwrap(),
        &["every 1,000,000 ns"],
    );
}

#[test]
fn a_scenario_that_outgrows_the_memory_limit_is_unmeasured() {
    let folder = tempdir().unwrap();
    let limit = || Ok(setrlimit(Resource::RLIMIT_AS, 300 << 20, 300 << 20)?);
    assert_says(confined(program(".", "measure --objects 20M"), limit).fails(1), &["300 MiB is available"]);
    let printed = confined(
        program(&folder, "measure --sweep objects --objects 1024 --spacing 512KiB --mechanisms c-fat"),
        limit,
    )
    .succeeds();
    assert_says(printed, &["Unmeasured: it needs"]);
}

#[test]
fn the_threads_that_watch_workers_leave_room_under_a_memory_limit() {
    let mut run = unhurried(".", "measure --mechanisms c-fat").stdout(Stdio::null()).spawn().unwrap();
    let main_process = main_process(&mut run);
    let threads_and_kibibytes = || {
        thread::sleep(Duration::from_millis(10));
        let status = fs::read_to_string(format!("/proc/{main_process}/status")).ok()?;
        let field = |name| status.split_once(name)?.1.split_whitespace().next()?.parse::<u64>().ok();
        field("Threads:").zip(field("VmSize:"))
    };
    // Before it has threads, the program reads its own file, which is large in a debug build.
    let (_, peak) = iter::from_fn(threads_and_kibibytes)
        .filter(|&(threads, _)| threads > 1)
        .max_by_key(|&(_, kibibytes)| kibibytes)
        .unwrap();
    assert!(run.wait().unwrap().success());
    assert!(peak < 128 << 10, "{peak} KiB");
}

#[test]
fn a_killed_run_leaves_the_last_report_whole_and_no_worker() {
    let folder = tempdir().unwrap();
    program(&folder, "handle-width --out .").succeeds();
    let before = contents(&folder);

    let mut run = program(&folder, "measure --objects 4M --mechanisms c-fat --out .")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let worker = wait_for_worker(&mut run);
    run.kill().and_then(|()| run.wait()).unwrap();

    let gone = (0..500).any(|_| {
        thread::sleep(Duration::from_millis(10));
        !is_worker(worker)
    });
    assert!(gone && contents(&folder) == before);
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn explain_shows_that_a_wide_enum_has_an_indirect_branch_and_a_narrow_one_none() {
    let explained = |types| program(".", &format!("explain rust-enum --types {types}")).succeeds();
    assert!(!explained(2).contains("; indirect branch"));
    assert_says(
        explained(64),
        &["room for 64 types", "; indirect branch", "of the 64 types", "measure --types 64"],
    );
}
