//! Runs that meet trouble, and lose nothing.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::{fs, io};

use crate::common::surroundings::{confined, heed_signals, wait_for_worker, write_script};
use crate::common::{
    Outcome, REFERENCE, assert_says, claim, contents, is_installed, program, rows, unhurried,
};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::unistd::Pid;
use tempfile::tempdir;

const PLAIN_RIVAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rivals/plain.c");

fn start(command: &mut Command) -> Child {
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn send(run: &Child, signal: Signal) {
    kill(Pid::from_raw(run.id() as i32), signal).unwrap();
}

fn ignore(ignored: Signal) -> io::Result<()> {
    // SAFETY: no handler is set.
    Ok(unsafe { signal(ignored, SigHandler::SigIgn) }.map(drop)?)
}

#[test]
fn a_run_whose_output_no_one_reads_still_writes_its_report() {
    let (folder, (_, closed)) = (tempdir().unwrap(), io::pipe().unwrap());
    let mut run = program(&folder, "printing --quick --out .");
    assert!(run.stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap().success());
    assert!(folder.path().join("index.html").exists());
}

#[test]
fn a_run_goes_on_when_its_program_is_replaced() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = folder.path().join("program");
    fs::hard_link(env!("CARGO_BIN_EXE_vtable-bench"), &path).unwrap();
    let mut run =
        start(Command::new(&path).args(["cached-name", "--quick", "--out", "run"]).current_dir(&folder));
    fs::remove_file(&path).unwrap();
    write_script(&path, "exit 1");
    assert!(run.wait().unwrap().success());
    let measurements = &contents(folder.path().join("run"))["measurements.csv"];
    assert_says(
        measurements,
        &["cached-name,c-fat,cycles,timer", "cached-name,c-fat,instructions,callgrind"],
    );
}

#[test]
fn a_worker_that_is_killed_costs_only_its_own_scenario() {
    let folder = tempdir().unwrap();
    let mut run = start(&mut program(&folder, "measure --objects 4M --mechanisms c-fat --out ."));
    // The first may end by itself just before.
    (0..2).for_each(|_| _ = kill(wait_for_worker(&mut run), Signal::SIGKILL));
    assert!(run.wait().unwrap().success());
    assert_says(&contents(&folder)["report.md"], &["its process was killed"]);
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let ignore_hang_ups = || ignore(Signal::SIGHUP);
    let mut run = start(&mut confined(unhurried(".", "measure --mechanisms c-fat"), ignore_hang_ups));
    wait_for_worker(&mut run);
    send(&run, Signal::SIGHUP);
    assert!(run.wait().unwrap().success());
}

#[test]
fn ctrl_c_leaves_no_temporary_folder() {
    let (folder, temporary) = (tempdir().unwrap(), tempdir().unwrap());
    write_script(folder.path().join("valgrind"), "/bin/sleep 100");
    let mut command = confined(program(&folder, "simulated-name --quick"), heed_signals);
    let mut run = start(command.env("PATH", folder.path()).env("TMPDIR", temporary.path()));
    wait_for_worker(&mut run);
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 1);
    send(&run, Signal::SIGINT);
    assert_eq!(run.wait().unwrap().signal(), Some(libc::SIGINT));
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
}

#[test]
fn writers_to_one_folder_take_turns_and_leave_one_whole_run() {
    let folder = tempdir().unwrap();
    let records = ["memory-many", "handle-width"].map(|filter| {
        program(&folder, &format!("{filter} --out {filter}")).succeeds();
        contents(folder.path().join(filter))
    });
    for _ in 0..4 {
        let commands = ["report memory-many --out both", "report handle-width --out both"].repeat(3);
        let writers: Vec<_> = commands.iter().map(|command| start(&mut program(&folder, command))).collect();
        assert!(writers.into_iter().all(|mut writer| writer.wait().unwrap().success()));
        assert!(records.contains(&contents(folder.path().join("both"))));
    }
}

#[test]
fn a_lesser_run_in_a_full_runs_folder_keeps_its_record_and_says_so() {
    let folder = tempdir().unwrap();
    for (number, command) in [(1, "measure --mechanisms c-fat --out ."), (3, "handle-width --out .")] {
        program(&folder, "report --out .").arg(REFERENCE).succeeds();
        let warnings = String::from_utf8(program(&folder, command).output().unwrap().stderr).unwrap();
        let kept = format!("earlier-{number}.json");
        assert_says(warnings, &["held a full run", &kept]);
        assert!(contents(&folder)[&kept] == contents(REFERENCE)["results.json"]);
    }
}

#[test]
fn a_tmpdir_that_cannot_be_used_is_named_as_the_cause_and_stays_out_of_the_record() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = tempdir().unwrap();
    let absent = folder.path().join("ann-lee");
    program(&folder, "simulated-name --quick --out .").env("TMPDIR", &absent).succeeds();
    assert_says(claim(&folder, "fat-skips-object"), &["unmeasured", "doesn't exist: set TMPDIR"]);
    assert!(!contents(&folder)["results.json"].contains("ann-lee"));
    for command in ["profile --count true".into(), format!("race {PLAIN_RIVAL}")] {
        assert_says(program(&folder, &command).env("TMPDIR", &absent).fails(1), &["set TMPDIR"]);
    }

    // Files can't grow, as on a full disk.
    let no_room = || {
        setrlimit(Resource::RLIMIT_FSIZE, 1024, 1024)?;
        ignore(Signal::SIGXFSZ)
    };
    assert_says(
        confined(program(&folder, &format!("race {PLAIN_RIVAL}")), no_room).fails(1),
        &["set TMPDIR"],
    );
    // The report can't be written either, so the findings are printed.
    let complaint = confined(program(&folder, "simulated-name --quick --out ."), no_room).fails(1);
    assert_says(complaint, &["fat-skips-object", "since the folder for temporary files", "can't write to ."]);
}

#[test]
fn a_relative_tmpdir_serves_even_a_command_that_changes_its_folder() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("room")).unwrap();
    program(&folder, "simulated-name --quick --out .").env("TMPDIR", "room").succeeds();
    assert!(claim(&folder, "fat-skips-object").starts_with("holds"));
    program(&folder, "profile --count --out . -- sh -c")
        .arg("cd / && /bin/true")
        .env("TMPDIR", "room")
        .succeeds();
    assert!(rows(folder.path().join("sites.csv")).iter().any(|site| site["program"] == "true"));
}

/// The most memory that the command or any of its workers had, in MiB.
fn peak_memory(command: Command, status: i32) -> i64 {
    // A child that was started without a fork would be charged with this process's memory.
    let (child, mut ending) = (start(&mut confined(command, || Ok(()))), 0);
    // SAFETY: all zeros is a valid usage, and the call only writes to its arguments.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut ending, 0, &mut usage);
        usage
    };
    assert_eq!(std::process::ExitStatus::from_raw(ending).code(), Some(status));
    usage.ru_maxrss >> 10
}

#[test]
fn the_gaps_between_objects_take_no_memory() {
    let folder = tempdir().unwrap();
    assert!(peak_memory(program(&folder, "measure --objects 4 --spacing 1Gi --out ."), 0) < 200);
    assert!(
        contents(&folder)["results.json"].contains(r#""uncached_selfcheck":null"#),
        "four objects are in cache"
    );
}

#[test]
fn a_record_of_tiny_objects_takes_little_more_memory_than_its_size() {
    let folder = tempdir().unwrap();
    let record = fs::read_to_string(format!("{REFERENCE}/results.json")).unwrap();
    let many = |item: &str| item.repeat((12 << 20) / item.len());
    for (place, filling, status) in [
        (r#""machine":{"#, format!(r#""notes":[{}0],"#, many(r#"{"a":0},"#)), 0),
        (r#""rivals":["#, many(r#"{"name":""},"#), 1),
    ] {
        fs::write(
            folder.path().join("results.json"),
            record.replacen(place, &format!("{place}{filling}"), 1),
        )
        .unwrap();
        assert!(peak_memory(program(&folder, "report ."), status) < 200);
    }
}
