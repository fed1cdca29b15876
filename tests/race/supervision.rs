//! However a race ends, it leaves no process and no temporary file. A suspension changes no result.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::{RUNS_OF_EACH_COMMAND, RaceFixture};
use crate::common::processes::{assert_is_running, first_child, main_process, pid, wait_until};
use crate::common::surroundings::{drop_privileges, restore_default_signals, with_pre_exec, write_script};
use crate::common::{RunAndCheck, assert_says};

/// Starts a daemon that has left its session and cleared its environment, and then never ends.
const FOREVER: &str =
    r#"'env -i setsid sleep 999 & echo $! >$NOTES/id; mv $NOTES/id $NOTES/begun; sleep 999'"#;

/// Starts a race as a shell starts a job, and waits until one of its commands has made `$NOTES/begun`.
fn start(fixture: &RaceFixture, arguments: &str) -> Child {
    let mut command = with_pre_exec(fixture.race(arguments), restore_default_signals);
    let mut race = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("a command began", || {
        assert_is_running(&mut race);
        fixture.notes.path().join("begun").exists()
    });
    race
}

fn assert_daemon_is_gone(fixture: &RaceFixture) {
    let daemon = Pid::from_raw(fixture.read_note("begun").trim().parse().unwrap());
    assert!(kill(daemon, None).is_err(), "the daemon is left");
}

#[test]
fn a_signal_ends_every_build_run_and_server() {
    let races = [
        format!("--run {FOREVER}"),
        format!("--build {FOREVER} --run true"),
        format!("--prepare {FOREVER} --run true"),
    ];
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT] {
        for arguments in &races {
            let fixture = RaceFixture::new();
            let mut race = start(&fixture, arguments);
            kill(pid(&race), signal).unwrap();
            assert_eq!(race.wait().unwrap().signal(), Some(signal as i32));
            fixture.assert_nothing_is_left();
            assert_daemon_is_gone(&fixture);
        }
    }
}

#[test]
fn ctrl_c_ends_rivals_that_are_paused_between_slices() {
    let fixture = RaceFixture::new();
    let spin = "test -e once || exec touch once; touch $NOTES/begun; while :; do :; done";
    let mut race = start(&fixture, &format!("--run true --interleave --run '{spin}'"));
    killpg(pid(&race), Signal::SIGINT).unwrap();
    assert_eq!(race.wait().unwrap().signal(), Some(libc::SIGINT));
    fixture.assert_nothing_is_left();
}

#[test]
fn nothing_outlives_a_race_that_is_killed() {
    let ways: [fn(&mut Child); 5] = [
        |race| race.kill().unwrap(),
        |race| killpg(pid(race), Signal::SIGKILL).unwrap(),
        |race| kill(main_process(race), Signal::SIGKILL).unwrap(),
        |race| kill(first_child(pid(race)).unwrap(), Signal::SIGKILL).unwrap(),
        |race| killpg(pid(race), Signal::SIGTSTP).and_then(|()| killpg(pid(race), Signal::SIGKILL)).unwrap(),
    ];
    for kill_race in ways {
        let fixture = RaceFixture::new();
        let mut race = start(&fixture, &format!("--build {FOREVER} --run true"));
        kill_race(&mut race);
        // The keeper holds the pipes open until it has cleaned up.
        assert_eq!(race.wait_with_output().unwrap().status.signal(), Some(libc::SIGKILL));
        fixture.assert_nothing_is_left();
        assert_daemon_is_gone(&fixture);
    }
}

#[test]
fn a_compilers_server_that_holds_its_pipes_is_not_waited_for() {
    let fixture = RaceFixture::new();
    fixture.write_summing_rival("plain.c", "");
    let server = "setsid sleep 99999 & echo $! >$NOTES/id; mv $NOTES/id $NOTES/begun";

    write_script(fixture.path("failing"), &format!("{server}; echo no licence >&2; exit 1"));
    assert_says(fixture.race("plain.c --cc ./failing").fails(1), &["no licence"]);
    assert_daemon_is_gone(&fixture);

    fs::remove_file(fixture.notes.path().join("begun")).unwrap();
    write_script(fixture.path("slow"), &format!("{server}; sleep 99999"));
    let mut race = start(&fixture, "plain.c --cc ./slow");
    killpg(pid(&race), Signal::SIGINT).unwrap();
    assert_eq!(race.wait().unwrap().signal(), Some(libc::SIGINT));
    assert_daemon_is_gone(&fixture);
    fixture.assert_nothing_is_left();
}

/// Suspends the race for longer than the 2 s that the tests give as its timeout.
fn suspend(race: &Child) {
    killpg(pid(race), Signal::SIGSTOP).unwrap();
    thread::sleep(Duration::from_secs(3));
    killpg(pid(race), Signal::SIGCONT).unwrap();
}

#[test]
fn a_run_during_a_suspension_neither_times_out_nor_counts() {
    let fixture = RaceFixture::new();
    // The third run lasts until the race has been suspended and continued.
    let wait = "touch $NOTES/begun; until test -e resumed; do sleep 0.01; done";
    let run = format!("echo >>runs; if test $(wc -l <runs) = 3; then {wait}; fi");
    let race = start(&fixture, &format!("--run '{run}' --timeout 2"));
    suspend(&race);
    fixture.write("resumed", "");
    assert!(race.wait_with_output().unwrap().status.success());
    assert!(fixture.read("runs").lines().count() > RUNS_OF_EACH_COMMAND, "the run must be repeated");
}

#[test]
fn a_pass_during_a_suspension_does_not_time_out() {
    let fixture = RaceFixture::new();
    let begun = fixture.notes.path().join("begun");
    let resumed = fixture.path("resumed");
    let wait = format!("fclose(fopen({begun:?}, \"w\")); while (access({resumed:?}, F_OK)) usleep(1000)");
    fixture.write_summing_rival("waits.c", &format!("{wait}; abort()"));
    let race = start(&fixture, "waits.c --timeout 2");
    suspend(&race);
    // This lets the race check its timeout while the pass still runs.
    thread::sleep(Duration::from_millis(200));
    fixture.write("resumed", "");
    let error = String::from_utf8(race.wait_with_output().unwrap().stderr).unwrap();
    assert_says(error, &["waits crashed with SIGABRT"]);
}

#[test]
fn a_read_only_folder_in_a_copy_is_deleted_too() {
    let fixture = RaceFixture::new();
    let build =
        "mkdir -p modules/inner && touch modules/inner/file && chmod 0 modules/inner && chmod a-w modules";
    with_pre_exec(fixture.race(&format!("--build '{build}' --run true")), drop_privileges).succeeds();
    fixture.assert_nothing_is_left();
}
