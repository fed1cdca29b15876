//! Runs that meet trouble, such as a signal, a closed pipe, a full disk or a second writer, and lose nothing.
//!
//! A word such as `printing` or `handle-width` at the start of a command line is a filter of the main job. It picks
//! the scenarios and claims that have it in their names, which keeps the run short.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{fs, io};

use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, Signal, kill, signal};
use tempfile::tempdir;

use crate::common::processes::{pid, wait_for_worker};
use crate::common::surroundings::{restore_default_signals, with_pre_exec, write_script};
use crate::common::{
    REFERENCE_RUN, RunAndCheck, assert_says, claim_result, contents, csv_rows, is_installed, program,
    stderr_of, unhurried_program,
};

/// A C file to pass to `race`, in tests where the race fails before it compiles anything.
const ANY_C_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rivals/plain.c");

/// Starts a command with its output discarded.
fn spawn_quietly(command: &mut Command) -> Child {
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Makes the calling process, and any program that it then executes, ignore a signal.
fn ignore_signal(ignored: Signal) -> io::Result<()> {
    // SAFETY: no handler is installed, so no code will run in a signal's context.
    unsafe { signal(ignored, SigHandler::SigIgn) }?;
    Ok(())
}

/// Makes every write past the first KiB of a file fail, much as on a full disk.
fn imitate_full_disk() -> io::Result<()> {
    setrlimit(Resource::RLIMIT_FSIZE, 1024, 1024)?;
    // By default, such a write would kill the process and not return an error.
    ignore_signal(Signal::SIGXFSZ)
}

#[test]
fn a_run_whose_output_no_one_reads_still_writes_its_report() {
    let folder = tempdir().unwrap();
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);

    let mut run = program(&folder, "printing --quick --out .");
    run.stdout(writer.try_clone().unwrap()).stderr(writer);
    assert!(run.status().unwrap().success());
    assert!(folder.path().join("index.html").exists());
}

/// The program starts copies of itself as workers, and a rebuild may replace its file in the middle of a run.
#[test]
fn a_run_goes_on_when_its_executable_is_replaced() {
    if !is_installed("valgrind") {
        return;
    }
    // A hard link has to be on the same file system as the executable.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let executable = folder.path().join("program");
    fs::hard_link(env!("CARGO_BIN_EXE_vtable-bench"), &executable).unwrap();

    let mut command = Command::new(&executable);
    command.args(["cached-name", "--quick", "--out", "run"]).current_dir(&folder);
    let mut run = spawn_quietly(&mut command);
    fs::remove_file(&executable).unwrap();
    write_script(&executable, "exit 1");
    assert!(run.wait().unwrap().success());

    // Both kinds of worker ran: the timer's, and the one under valgrind.
    let measurements = &contents(folder.path().join("run"))["measurements.csv"];
    assert_says(
        measurements,
        &["cached-name,c-fat,cycles,timer", "cached-name,c-fat,instructions,callgrind"],
    );
}

#[test]
fn a_worker_that_is_killed_costs_only_its_own_scenario() {
    let folder = tempdir().unwrap();
    let mut run = spawn_quietly(&mut program(&folder, "measure --objects 4M --mechanisms c-fat --out ."));

    // There are two attempts, since the first worker may end by itself just before the signal comes.
    for _ in 0..2 {
        let worker = wait_for_worker(&mut run);
        let _ = kill(worker, Signal::SIGKILL);
    }

    assert!(run.wait().unwrap().success());
    assert_says(&contents(&folder)["report.md"], &["the measuring process was killed by SIGKILL"]);
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let measure = unhurried_program(".", "measure --mechanisms c-fat");
    let mut under_nohup = with_pre_exec(measure, || ignore_signal(Signal::SIGHUP));
    let mut run = spawn_quietly(&mut under_nohup);

    wait_for_worker(&mut run);
    kill(pid(&run), Signal::SIGHUP).unwrap();
    assert!(run.wait().unwrap().success());
}

#[test]
fn ctrl_c_leaves_no_temporary_folder() {
    let folder = tempdir().unwrap();
    let temporary = tempdir().unwrap();
    let count_temporary_files = || fs::read_dir(&temporary).unwrap().count();

    // A valgrind that hangs keeps the run at a point where it has a temporary folder.
    write_script(folder.path().join("valgrind"), "/bin/sleep 100");
    let mut command = with_pre_exec(program(&folder, "simulated-name --quick"), restore_default_signals);
    command.env("PATH", folder.path()).env("TMPDIR", temporary.path());
    let mut run = spawn_quietly(&mut command);
    wait_for_worker(&mut run);
    assert_eq!(count_temporary_files(), 1);

    kill(pid(&run), Signal::SIGINT).unwrap();
    assert_eq!(run.wait().unwrap().signal(), Some(libc::SIGINT));
    assert_eq!(count_temporary_files(), 0);
}

#[test]
fn writers_to_one_folder_take_turns_and_leave_one_whole_run() {
    let folder = tempdir().unwrap();
    let mut whole_runs = Vec::new();
    for filter in ["memory-many", "handle-width"] {
        program(&folder, &format!("{filter} --out {filter}")).succeeds();
        whole_runs.push(contents(folder.path().join(filter)));
    }

    // Six processes at once draw one run or the other into the folder `both`. Their timing varies, so this is repeated.
    let command_lines = ["report memory-many --out both", "report handle-width --out both"].repeat(3);
    for _ in 0..4 {
        let writers: Vec<Child> =
            command_lines.iter().map(|arguments| spawn_quietly(&mut program(&folder, arguments))).collect();
        for mut writer in writers {
            assert!(writer.wait().unwrap().success());
        }
        assert!(whole_runs.contains(&contents(folder.path().join("both"))));
    }
}

#[test]
fn a_lesser_run_in_a_full_runs_folder_keeps_its_record_and_says_so() {
    let folder = tempdir().unwrap();
    let reference_record = &contents(REFERENCE_RUN)["results.json"];

    // Between the two cases, the record of `measure` is itself replaced, and is kept as `earlier-2.json`.
    for (lesser_run, kept_name) in
        [("measure --mechanisms c-fat --out .", "earlier-1.json"), ("handle-width --out .", "earlier-3.json")]
    {
        program(&folder, "report --out .").arg(REFERENCE_RUN).succeeds();
        let warnings = stderr_of(&mut program(&folder, lesser_run));
        assert_says(warnings, &["held a full run", kept_name]);
        assert!(contents(&folder)[kept_name] == *reference_record);
    }
}

#[test]
fn a_tmpdir_that_cannot_be_used_is_named_as_the_cause_and_stays_out_of_the_record() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = tempdir().unwrap();
    let race = format!("race {ANY_C_FILE}");

    // This TMPDIR doesn't exist, and has a user's name in it. The main job loses only what callgrind would measure.
    let absent = folder.path().join("ann-lee");
    program(&folder, "simulated-name --quick --out .").env("TMPDIR", &absent).succeeds();
    assert_says(claim_result(&folder, "fat-skips-object"), &["unmeasured", "doesn't exist: set TMPDIR"]);
    assert!(!contents(&folder)["results.json"].contains("ann-lee"));

    // These commands can do nothing without temporary files.
    for arguments in ["profile --count true", &race] {
        let error = program(&folder, arguments).env("TMPDIR", &absent).fails(1);
        assert_says(error, &["set TMPDIR"]);
    }
    let error = with_pre_exec(program(&folder, &race), imitate_full_disk).fails(1);
    assert_says(error, &["set TMPDIR"]);

    // On a full disk the report can't be written either, so the findings are printed with the error.
    let error = with_pre_exec(program(&folder, "simulated-name --quick --out ."), imitate_full_disk).fails(1);
    assert_says(error, &["fat-skips-object", "since the folder for temporary files", "can't write to ."]);
}

#[test]
fn a_relative_tmpdir_serves_even_a_command_that_changes_its_folder() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("room")).unwrap();

    program(&folder, "simulated-name --quick --out .").env("TMPDIR", "room").succeeds();
    assert!(claim_result(&folder, "fat-skips-object").starts_with("holds"));

    let mut profile = program(&folder, "profile --count --out . -- sh -c");
    profile.arg("cd / && /bin/true").env("TMPDIR", "room").succeeds();
    let sites = csv_rows(folder.path().join("sites.csv"));
    assert!(sites.iter().any(|site| site["program"] == "true"));
}

/// The most memory that a command may use in the two tests below. Either fault that they look for would take far more.
const MEMORY_LIMIT_MIB: i64 = 200;

/// Runs a command that must exit with `expected_status`. Returns the peak resident set size of the largest of its
/// processes, in MiB.
fn peak_memory_mib(command: Command, expected_status: i32) -> i64 {
    // An empty hook forces a real `fork`. A child that was started without one would be charged with the memory of the
    // process that runs the tests.
    let mut forked = with_pre_exec(command, || Ok(()));
    let child = pid(&spawn_quietly(&mut forked));

    let mut wait_status = 0;
    // SAFETY: `rusage` holds only integers, so all zeros is a valid value.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: the call writes only to the two variables, which outlive it.
    unsafe { libc::wait4(child.as_raw(), &mut wait_status, 0, &mut usage) };
    assert_eq!(ExitStatus::from_raw(wait_status).code(), Some(expected_status));

    let peak_kib = usage.ru_maxrss;
    peak_kib / 1024
}

#[test]
fn the_gaps_between_objects_take_no_memory() {
    let folder = tempdir().unwrap();
    let measure = program(&folder, "measure --objects 4 --spacing 1Gi --out .");
    assert!(peak_memory_mib(measure, 0) < MEMORY_LIMIT_MIB);

    // The timer adds a self-check out of cache only if a working set is out of cache.
    let record = &contents(&folder)["results.json"];
    assert!(record.contains(r#""uncached_selfcheck":null"#), "four objects are in cache");
}

/// Parsed into a tree, a tiny JSON object takes many times the bytes of its text.
#[test]
fn a_record_of_tiny_objects_takes_little_more_memory_than_its_size() {
    /// This leaves the record under the limit of 16 MiB, above which it would be refused unread.
    const PADDING_BYTES: usize = 12 << 20;

    let folder = tempdir().unwrap();
    let record = fs::read_to_string(format!("{REFERENCE_RUN}/results.json")).unwrap();
    let many = |item: &str| item.repeat(PADDING_BYTES / item.len());
    let insert_after = |marker: &str, padding: &str| {
        let padded = record.replacen(marker, &format!("{marker}{padding}"), 1);
        fs::write(folder.path().join("results.json"), padded).unwrap();
    };

    // An unknown field is ignored.
    insert_after(r#""machine":{"#, &format!(r#""notes":[{}0],"#, many(r#"{"a":0},"#)));
    assert!(peak_memory_mib(program(&folder, "report ."), 0) < MEMORY_LIMIT_MIB);

    // A scenario with so many rivals is refused.
    insert_after(r#""rivals":["#, &many(r#"{"name":""},"#));
    assert!(peak_memory_mib(program(&folder, "report ."), 1) < MEMORY_LIMIT_MIB);
}
