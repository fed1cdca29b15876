//! `weigh --pid` and `weigh -- COMMAND`, which count the objects in a live process, and the handles that point to them.
//!
//! Most tests use `programs/tenant.cpp`, as `tenant MODE NUMBER`. It holds objects of the type `Circle`, each boxed and
//! behind one handle, in a way that is awkward to weigh:
//!
//! | Mode | What the program does |
//! | --- | --- |
//! | `halved` | It makes twice NUMBER objects, and frees half of them. |
//! | `busy` | It has NUMBER objects, and a thread that keeps replacing them and starting other threads. |
//! | `coroutine` | It waits on a stack of its own, just above 1,000 objects that have no handles. |
//! | `scribble` | It makes 2,000 objects, frees a third, and corrupts its heap at random, with NUMBER as the seed. |
//! | `peak` | It echoes its input, holds NUMBER objects for 0.5 s and a tenth of them for 0.2 s, and exits with 7. |
//! | `leak` | It holds half of NUMBER objects for 0.3 s, and exits as soon as it has made the rest. |

use std::io::{self, Write};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use nix::sys::ptrace;
use nix::sys::signal::{Signal, kill};
use serde_json::Value;
use tempfile::TempDir;

use super::running::{TrueCounts, WaitingProgram, count_for_type};
use super::{
    BUILD_CPP_ZOO, BUILD_RUST_ZOO, Tolerance, ZOO_LIBRARY, assert_near, fuzzing_rounds, total, type_row,
};
use crate::common::processes::pid;
use crate::common::surroundings::with_pre_exec;
use crate::common::tools::{can_build, works};
use crate::common::{
    RunAndCheck, assert_no_file_contains, assert_says, build_programs, collapse_white_space, contents,
    csv_rows, program,
};

/// The exit status of `tenant peak`.
const PEAK_EXIT_STATUS: i32 = 7;

// These are the states in `/proc/PID/status` of a process that is stopped by a tracer, and by a signal.
const TRACING_STOP: &str = "t";
const SIGNAL_STOP: &str = "T";

/// Returns a folder in which `tenant.cpp` has been built as `tenant`, with `extra_flags`.
fn build_tenant(extra_flags: &[&str]) -> TempDir {
    let mut words = vec!["c++ -std=c++17 -O2 -fsized-deallocation -Wall -Wextra -Werror -pthread tenant.cpp"];
    words.extend(extra_flags);
    build_programs(&[("tenant", &words.join(" "))])
}

#[test]
fn objects_and_handles_are_those_that_the_program_counts_after_much_freeing() {
    let folder = build_programs(&[
        ZOO_LIBRARY,
        ("cpp", BUILD_CPP_ZOO),
        // Without sized deallocation, a destructor doesn't give its type's size, so that has to come from DWARF.
        ("cpp-debug", &format!("{BUILD_CPP_ZOO} -O0 -g -fno-sized-deallocation -no-pie -fno-pie")),
        ("rust", BUILD_RUST_ZOO),
    ]);

    for name in ["cpp", "cpp-debug", "rust"] {
        let is_rust = name == "rust";
        let zoo = WaitingProgram::start(&folder, &format!("{name} 20000"));
        let weighing = zoo.weigh();
        assert!(zoo.printed_lines.len() > 8, "each zoo has at least nine types");

        for line in &zoo.printed_lines {
            let expected = TrueCounts::parse(line);
            let type_name = expected.type_name;
            let what = format!("{type_name} in {name}");

            // The zoos free nearly all their objects of the type `Freed`, but traces may remain. In Rust, the unused
            // part of a buffer may still hold old handles, and an object is counted if a handle points to it.
            let leftovers = match type_name {
                "zoo::Freed as zoo::Shape" => 100,
                "Freed" => 1,
                _ => 0,
            };
            // The relative parts are the accuracy that docs/weigh-method.md gives.
            let object_tolerance = Tolerance { relative: 0.001, absolute: leftovers + u64::from(is_rust) };
            let handle_tolerance = Tolerance { relative: 0.01, absolute: leftovers + 4 };
            assert_near(
                count_for_type(&weighing, type_name, "objects"),
                expected.objects,
                object_tolerance,
                &what,
            );
            assert_near(
                count_for_type(&weighing, type_name, "handles"),
                expected.handles,
                handle_tolerance,
                &what,
            );

            // `Constant` has no virtual destructor that could give its size.
            if type_name != "Constant" {
                assert_eq!(type_row(&weighing, type_name)["object-bytes"], expected.object_bytes, "{what}");
            }
        }
        zoo.assert_ends_well();
    }
}

/// `weigh` can't read the free lists of an allocator other than glibc's, so it counts the objects that are reachable.
#[test]
fn under_another_allocator_what_nothing_points_to_is_left_out() {
    // With ARENA, `operator new` is a bump allocator, so the 20,000 freed objects keep their vptrs.
    let folder = build_tenant(&["-DARENA"]);
    let tenant = WaitingProgram::start(&folder, "tenant halved 20000");
    let weighing = tenant.weigh();

    assert_near(count_for_type(&weighing, "Circle", "objects"), 20_000, Tolerance::relative(0.01), "objects");
    assert_near(count_for_type(&weighing, "Circle", "handles"), 20_000, Tolerance::relative(0.1), "handles");
    // This one object is in a block from malloc, which is large enough to be mistaken for another allocator's arena.
    assert_eq!(type_row(&weighing, "Huge")["objects"], 1);
    assert_says(weighing.to_string(), &["because something pointed to them"]);
    tenant.assert_ends_well();
}

/// Memory below the stack pointer is dead on a thread's own stack, but not where a stack is part of other data.
#[test]
fn what_lies_below_a_coroutines_stack_is_alive() {
    let folder = build_tenant(&[]);
    let tenant = WaitingProgram::start(&folder, "tenant coroutine 0");
    assert_near(
        count_for_type(&tenant.weigh(), "Circle", "objects"),
        1000,
        Tolerance::absolute(2),
        "objects",
    );
    tenant.assert_ends_well();
}

#[test]
fn a_process_goes_on_as_it_was_even_if_its_weighing_is_killed() {
    let folder = build_tenant(&[]);

    // A process whose threads come and go can be weighed, and then weighed again.
    let busy = WaitingProgram::start(&folder, "tenant busy 50000");
    for _ in 0..2 {
        assert_near(total(&busy.weigh(), "objects"), 50_000, Tolerance::relative(0.01), "objects");
    }
    busy.assert_ends_well();

    // This process waits in `epoll_wait`, and aborts if that fails with EINTR. It has enough objects for the test to
    // see it stopped, and to kill `weigh` in the middle of counting.
    let large = WaitingProgram::start(&folder, "tenant halved 300000");
    let mut weigh = large.weigh_command().stdout(Stdio::null()).spawn().unwrap();
    while large.state() != TRACING_STOP {
        assert!(weigh.try_wait().unwrap().is_none(), "it was never seen to stop");
    }
    // Just after the stop, `weigh` changes the registers so that the call will be made again. This lets it finish that.
    thread::sleep(Duration::from_millis(100));
    weigh.kill().unwrap();
    weigh.wait().unwrap();
    large.assert_ends_well();

    // A process that was stopped by a signal must be stopped again afterwards. Otherwise, the loop here never ends.
    let stopped = WaitingProgram::start(&folder, "tenant scribble 0");
    kill(pid(&stopped.child), Signal::SIGSTOP).unwrap();
    stopped.weigh();
    while stopped.state() != SIGNAL_STOP {}
    kill(pid(&stopped.child), Signal::SIGCONT).unwrap();
    stopped.assert_ends_well();
}

/// How `weigh -- COMMAND` ended.
struct CommandWeighing {
    status: i32,
    stdout: String,
    stderr: String,
}

/// Runs `vtable-bench weigh FLAGS -- COMMAND` in `folder`, with the line `hunter2` as its standard input.
fn run_under_weigh(folder: &TempDir, flags: &str, command: &[&str]) -> CommandWeighing {
    let mut weigh = program(folder, &format!("weigh {flags} --"));
    weigh.args(command).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = weigh.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"hunter2\n").unwrap();

    let output = child.wait_with_output().unwrap();
    CommandWeighing {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Returns one count for the type `Circle`, from the `types.csv` of a weighing that had `--out OUT`.
fn count_for_circles(folder: &TempDir, out: &str, column: &str) -> u64 {
    let types = csv_rows(folder.path().join(out).join("types.csv"));
    let circle = types.iter().find(|row| row["type"] == "Circle").unwrap();
    circle[column].parse().unwrap()
}

#[test]
fn a_command_is_weighed_at_its_peak_and_keeps_its_input_output_and_status() {
    const PEAK_OBJECTS: u64 = 50_000;
    /// A `Circle` takes 24 bytes with its vptr, and 16 without. Either way, malloc gives it a chunk of this size.
    const CHUNK_BYTES: u64 = 32;
    let folder = build_tenant(&[]);

    let peak = run_under_weigh(&folder, "--out peak", &["./tenant", "peak", "50000", "--token=hunter2"]);
    assert_eq!(peak.status, PEAK_EXIT_STATUS, "{}", peak.stderr);
    assert!(peak.stdout.starts_with("hunter2\nThis is worth your time"), "{}", peak.stdout);
    assert_says(peak.stdout, &["At its peak, tenant had"]);
    assert_says(peak.stderr, &["the command failed, with exit status 7"]);

    // Each object has one handle, of 8 bytes as a thin pointer, or 16 as a fat one.
    for (column, per_object) in
        [("objects", 1), ("handles", 1), ("thin-bytes", CHUNK_BYTES + 8), ("fat-bytes", CHUNK_BYTES + 16)]
    {
        let found = count_for_circles(&folder, "peak", column);
        assert_near(found, PEAK_OBJECTS * per_object, Tolerance::relative(0.002), column);
    }

    // The password was in the command's input, its output and its arguments.
    let files = contents(folder.path().join("peak"));
    assert_no_file_contains(&files, &["hunter2", folder.path().to_str().unwrap()]);
    assert!(files.contains_key("plots/layouts.svg"));
    program(&folder, "report peak --out again").succeeds();
    assert_eq!(contents(folder.path().join("again")), files);

    // Here the largest process is a child, which grows to its very end. What the shell prints mustn't spoil the JSON.
    let leak = run_under_weigh(&folder, "--json --out leak", &["sh", "-c", "./tenant leak 80000; echo done"]);
    assert_eq!(leak.status, 0, "{}", leak.stderr);
    let leak_weighing: Value = serde_json::from_str(&leak.stdout).unwrap();
    assert_eq!(leak_weighing["exit-status"], 0);
    assert_near(count_for_circles(&folder, "leak", "objects"), 80_000, Tolerance::relative(0.03), "the exit");

    let compared = program(&folder, "compare peak leak").succeeds();
    assert_says(compared, &["What grew", "Circle objects", "vtables stayed at", "objects grew from 50,"]);

    // The shell's first child is only a step on the way. The program that the shell then becomes is the one
    // that counts.
    let two_steps =
        run_under_weigh(&folder, "", &["sh", "-c", "./tenant peak 50000; exec ./tenant peak 5000"]);
    assert_says(collapse_white_space(&two_steps.stdout), &["the vtable pointers of 5,0"]);

    let at_given_time = run_under_weigh(&folder, "--at 0.25", &["./tenant", "peak", "1000"]);
    assert_says(at_given_time.stdout, &["ms into its run, tenant had"]);

    // A command that ends too soon keeps its exit status if it failed. If it succeeded, `weigh` itself fails.
    let failed_early = run_under_weigh(&folder, "--at 60", &["sh", "-c", "cat; exit 3"]);
    assert_eq!(failed_early.status, 3, "{}", failed_early.stderr);
    assert_says(failed_early.stderr, &["before it could be weighed"]);
    let succeeded_early = run_under_weigh(&folder, "", &["sh", "-c", "read a"]);
    assert_eq!(succeeded_early.status, 1, "{}", succeeded_early.stderr);
    assert_says(succeeded_early.stderr, &["before it could be weighed"]);
}

/// Turns ASLR off for the calling process, and for the programs that it starts.
fn disable_aslr() -> io::Result<()> {
    // SAFETY: the call only sets a flag of the process.
    unsafe { libc::personality(libc::ADDR_NO_RANDOMIZE as _) };
    Ok(())
}

/// LeakSanitizer, which is part of AddressSanitizer, uses ptrace on its own program at exit. If another tracer is still
/// attached, it fails, and changes the exit status.
#[test]
fn a_sanitizer_can_still_trace_its_own_program() {
    // This check only links, since the program may not start with ASLR on.
    if !works("c++ -fsanitize=address main.cpp") {
        return;
    }
    let folder = build_tenant(&["-fsanitize=address"]);

    // Some kernels randomise addresses so widely that an older sanitizer can't start at all.
    let mut weigh = with_pre_exec(program(&folder, "weigh -- ./tenant peak 20000"), disable_aslr);
    let output = weigh.stdin(Stdio::null()).output().unwrap();
    assert_eq!(output.status.code(), Some(PEAK_EXIT_STATUS));
}

#[test]
fn a_process_that_has_gone_or_is_held_by_another_gets_its_reason() {
    let folder = build_tenant(&[]);
    let tenant = WaitingProgram::start(&folder, "tenant scribble 0");
    let mut weigh = tenant.weigh_command();
    weigh.current_dir(&folder);

    // The test itself plays the debugger.
    ptrace::seize(pid(&tenant.child), ptrace::Options::empty()).unwrap();
    assert_says(weigh.fails(1), &["traces it, as a debugger does"]);

    tenant.assert_ends_well();
    assert_says(weigh.fails(1), &["there is no such process, or it has ended"]);
}

/// This is a small fuzzer. Whatever the damage to a heap, `weigh` mustn't crash, hang or invent many objects.
#[test]
fn memory_that_has_been_scribbled_on_is_weighed_all_the_same() {
    const OBJECTS_MADE: u64 = 2000;
    if !can_build("c++ -static-libstdc++ -static-libgcc") {
        return;
    }
    let folder = build_tenant(&["-static-libstdc++", "-static-libgcc", "-Wl,--gc-sections"]);

    for seed in 0..fuzzing_rounds(12) {
        let tenant = WaitingProgram::start(&folder, &format!("tenant scribble {seed}"));
        // The program overwrites this many words. Any of them may become a vptr, and so look like one more object.
        let scribbled_words = 1 << (seed % 12);
        assert!(total(&tenant.weigh(), "objects") < OBJECTS_MADE + scribbled_words, "{seed}");
        tenant.assert_ends_well();
    }
}
