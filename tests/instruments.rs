//! The instruments (the single-stepping tracer, callgrind and the timer), and runs that have to do without something
//! that an instrument needs: valgrind, ptrace, CPU pinning, a fine clock or memory.
//!
//! A word such as `cached-` or `upcast-free` at the start of a command line is a filter of the main job. It picks the
//! scenarios and claims that have it in their names, which keeps the run short.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, io, thread};

use nix::sys::resource::{Resource, setrlimit};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use crate::common::processes::{is_worker, main_process, wait_for_worker};
use crate::common::surroundings::{forbid_syscall, with_pre_exec, write_script};
use crate::common::{
    CsvRow, RunAndCheck, TEST_PROGRAMS, assert_says, claim_result, contents, csv_rows, is_installed, program,
    read_json, unhurried_program,
};

#[test]
fn explain_counts_the_loads_that_reach_a_method_in_each_layout() {
    let printed = program(".", "explain").succeeds();
    // A row gives the loads with the handle in registers, and then with the handle's own loads added. A thin pointer
    // is one word, and leads through the vptr and the slot. A fat pointer is two words, and leads through the slot.
    assert_says(printed, &["; load vptr", "c-embedded 2 1 + 2 = 3", "rust-dyn 1 2 + 1 = 3"]);
}

#[test]
fn explain_shows_that_a_wide_enum_has_an_indirect_branch_and_a_narrow_one_none() {
    let two_variants = program(".", "explain rust-enum --types 2").succeeds();
    assert!(!two_variants.contains("; indirect branch"));

    // A `match` on this many variants is compiled to a jump table.
    let many_variants = program(".", "explain rust-enum --types 64").succeeds();
    assert_says(
        many_variants,
        &["room for 64 types", "; indirect branch", "of the 64 types", "measure --types 64"],
    );
}

/// CI also runs this test with a compiler that keeps frame pointers and zeroes registers on return.
#[test]
fn a_compilers_own_hardening_adds_nothing_to_an_upcast() {
    let folder = tempdir().unwrap();
    program(&folder, "upcast-free --out .").succeeds();
    assert_says(claim_result(&folder, "upcast-free"), &["holds: ", "0 instructions beyond copying"]);
}

/// Returns the instructions for one call, as the instrument `source` counted them, by "MECHANISM in SCENARIO".
fn instructions_per_call(measurements: &[CsvRow], source: &str) -> HashMap<String, f64> {
    let mut counts = HashMap::new();
    for row in measurements {
        if row["metric"] == "instructions" && row["source"] == source {
            let name = format!("{} in {}", row["mechanism"], row["scenario"]);
            counts.insert(name, row["value"].parse().unwrap());
        }
    }
    counts
}

#[test]
fn the_trace_and_callgrind_agree_on_instructions() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = tempdir().unwrap();
    program(&folder, "cached- --quick --out .").succeeds();
    let measurements = csv_rows(folder.path().join("measurements.csv"));
    let by_callgrind = instructions_per_call(&measurements, "callgrind");
    let by_trace = instructions_per_call(&measurements, "trace");

    assert!(by_callgrind.len() >= 12);
    for (name, simulated) in by_callgrind {
        let traced = by_trace[&name];
        // Callgrind also counts the few instructions between two passes, which add a fraction to each call.
        let excess = simulated - traced;
        assert!((0.0..0.15).contains(&excess), "{name}: {traced} against {simulated}");
    }
}

#[test]
fn without_a_working_valgrind_the_claims_on_misses_say_why() {
    let folder = tempdir().unwrap();
    // Only the test's folder is on `PATH`, so the run finds no valgrind but the one that is written there.
    let run_and_read_claim = || {
        program(&folder, "simulated-name --quick --out run").env("PATH", folder.path()).succeeds();
        claim_result(folder.path().join("run"), "fat-skips-object")
    };
    assert_says(run_and_read_claim(), &["unmeasured", "apt install valgrind"]);

    for (fake_valgrind, reason) in [
        // It fails, with a private path in its message.
        ("echo unhandled instruction at /srv/ann/lib.so >&2; exit 1", "unhandled instruction at …/lib.so"),
        // It succeeds, but what it prints isn't a worker's reply.
        ("echo []", "ended without giving a result"),
        // It prints a worker's reply, but has measured nothing.
        (r#"echo '{"Ok":"[]"}'"#, "didn't run all of its loops"),
    ] {
        write_script(folder.path().join("valgrind"), fake_valgrind);
        assert_says(run_and_read_claim(), &["unmeasured", reason]);
    }
}

#[test]
fn without_ptrace_the_timer_goes_on() {
    let folder = tempdir().unwrap();
    let forbid_ptrace = || forbid_syscall(libc::SYS_ptrace);

    // The filter matches one claim that needs the trace, and one that needs the timer.
    with_pre_exec(program(&folder, "dispatch-lo --quick --out ."), forbid_ptrace).succeeds();
    assert_says(
        claim_result(&folder, "dispatch-loads"),
        &["unmeasured", "ptrace is forbidden", "SYS_PTRACE"],
    );
    assert_says(claim_result(&folder, "dispatch-lost-in-real-work"), &["times as long as c-fat"]);

    // `explain` has nothing to show but the trace.
    let error = with_pre_exec(program(".", "explain"), forbid_ptrace).fails(1);
    assert_says(error, &["ptrace is forbidden"]);
}

#[test]
fn where_pinning_is_forbidden_the_timer_goes_on_with_a_warning() {
    let folder = tempdir().unwrap();
    let measure = program(&folder, "measure --mechanisms c-fat,rust-dyn --out .");
    with_pre_exec(measure, || forbid_syscall(libc::SYS_sched_setaffinity)).succeeds();

    assert_says(&contents(&folder)["report.md"], &["doesn't allow pinning", "not pinned"]);
    assert_eq!(csv_rows(folder.path().join("comparisons.csv")).len(), 1);
}

/// Measures `c-fat` and `rust-generic` with a clock that advances only every `tick_nanos`, and returns the record.
///
/// The clock is `programs/coarse_clock.c`, which is preloaded. `clock_getres` still reports the real clock's
/// resolution.
fn measure_with_coarse_clock(folder: &TempDir, tick_nanos: u64) -> Value {
    let library = folder.path().join("clock.so");
    Command::new("cc")
        .args(["-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"])
        .arg(format!("-DTICK_NANOS={tick_nanos}"))
        .arg("-DONE_THREAD_A_CORE")
        .arg(format!("{TEST_PROGRAMS}/coarse_clock.c"))
        .arg("-o")
        .arg(&library)
        .succeeds();

    let mut measure = unhurried_program(folder, "measure --mechanisms c-fat,rust-generic --out run");
    measure.env("LD_PRELOAD", library).succeeds();
    read_json(folder.path().join("run/results.json"))
}

#[test]
fn batches_are_sized_from_the_clocks_real_tick_and_too_coarse_a_clock_times_nothing() {
    const CALLS_WITH_A_FINE_CLOCK: u64 = 4096;
    let folder = tempdir().unwrap();

    let record = measure_with_coarse_clock(&folder, 500);
    assert_eq!(record["machine"]["clock_tick_nanos"], 500);

    let processes = record["data"]["measure"]["scenarios"][0]["timing"]["measured"].as_array().unwrap();
    let calls_per_batch = |rival: usize| {
        processes.iter().map(move |process| process["rivals"][rival]["calls"].as_u64().unwrap())
    };
    let most_c_fat_calls = calls_per_batch(0).max().unwrap();
    let fewest_c_fat_calls = calls_per_batch(0).min().unwrap();
    let most_rust_generic_calls = calls_per_batch(1).max().unwrap();
    assert!(most_c_fat_calls > CALLS_WITH_A_FINE_CLOCK);
    // `rust-generic` inlines its method, so it needs more calls to last for as many ticks.
    assert!(most_rust_generic_calls > fewest_c_fat_calls);

    // With a tick of over 2 µs, nothing is timed.
    let record = measure_with_coarse_clock(&folder, 1_000_000);
    let reason = record["data"]["measure"]["scenarios"][0]["timing"]["missing"].as_str().unwrap();
    assert_says(reason, &["every 1,000,000 ns"]);
}

/// Limits the calling process's address space, as `ulimit -v` does.
fn limit_memory_to_300_mib() -> io::Result<()> {
    const LIMIT_BYTES: u64 = 300 << 20;
    setrlimit(Resource::RLIMIT_AS, LIMIT_BYTES, LIMIT_BYTES)?;
    Ok(())
}

#[test]
fn a_scenario_that_outgrows_the_memory_limit_is_unmeasured() {
    // A single workload that doesn't fit is refused at once.
    let error = with_pre_exec(program(".", "measure --objects 20M"), limit_memory_to_300_mib).fails(1);
    assert_says(error, &["300 MiB is available"]);

    // This sweep's last step spans 1,024 × 512 KiB = 512 MiB. The steps that fit are still measured.
    let folder = tempdir().unwrap();
    let sweep =
        program(&folder, "measure --sweep objects --objects 1024 --spacing 512KiB --mechanisms c-fat");
    let printed = with_pre_exec(sweep, limit_memory_to_300_mib).succeeds();
    assert_says(printed, &["Unmeasured: it needs"]);
}

/// Two fields of `/proc/PID/status`.
struct ProcessSize {
    threads: u64,
    address_space_kib: u64,
}

/// Returns `None` once the process has ended.
fn process_size(process: Pid) -> Option<ProcessSize> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let number_after = |label: &str| {
        let (_, rest) = status.split_once(label)?;
        rest.split_whitespace().next()?.parse().ok()
    };
    Some(ProcessSize { threads: number_after("Threads:")?, address_space_kib: number_after("VmSize:")? })
}

/// By default, glibc reserves 64 MiB of address space for each thread's malloc arena. Under `ulimit -v`, that could
/// leave no room for a new thread's stack.
#[test]
fn the_threads_that_watch_workers_leave_room_under_a_memory_limit() {
    const LIMIT_KIB: u64 = 128 * 1024;
    let mut run = unhurried_program(".", "measure --mechanisms c-fat").stdout(Stdio::null()).spawn().unwrap();
    let main_process = main_process(&mut run);

    let mut sizes_kib = Vec::new();
    loop {
        thread::sleep(Duration::from_millis(10));
        let Some(size) = process_size(main_process) else { break };
        // Before it has threads, the program reads its own file, which is large in a debug build.
        if size.threads > 1 {
            sizes_kib.push(size.address_space_kib);
        }
    }

    let peak_kib = sizes_kib.into_iter().max().unwrap();
    assert!(run.wait().unwrap().success());
    assert!(peak_kib < LIMIT_KIB, "{peak_kib} KiB");
}

#[test]
fn a_killed_run_leaves_the_last_report_whole_and_no_worker() {
    let folder = tempdir().unwrap();
    program(&folder, "handle-width --out .").succeeds();
    let last_report = contents(&folder);

    let mut measure = program(&folder, "measure --objects 4M --mechanisms c-fat --out .");
    let mut run = measure.stdout(Stdio::null()).spawn().unwrap();
    let worker = wait_for_worker(&mut run);
    run.kill().unwrap();
    run.wait().unwrap();

    // The worker is killed a moment later. It gets 500 × 10 ms = 5 s to go.
    for _ in 0..500 {
        thread::sleep(Duration::from_millis(10));
        if !is_worker(worker) {
            break;
        }
    }
    assert!(!is_worker(worker));
    assert!(contents(&folder) == last_report);
}
