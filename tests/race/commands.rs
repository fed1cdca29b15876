//! Races of commands that are ready to run (`--run` without `--build`).
//!
//! The race runs each command under a shell, in rounds. Most commands here are one line of shell that logs its runs,
//! prints a known output, or fails in a known way.

use std::fs::File;
use std::process::{Command, Stdio};

use itertools::Itertools;
use serde_json::Value;

use super::{RUNS_OF_EACH_COMMAND, RaceFixture, exit_status};
use crate::common::surroundings::{forbid_subreapers, with_pre_exec};
use crate::common::tools::{is_installed, real_path};
use crate::common::{RunAndCheck, assert_no_file_contains, assert_says, contents, csv_rows, program};

/// The source of `./work MIB THREADS`. Each thread fills that many MiB, and then spins for a moment. The program then
/// prints how many CPUs it may use.
const WORK_SOURCE: &str = r#"
#include <sched.h>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>
int main(int, char **words) {
    std::vector<std::vector<char>> memory(atoi(words[2]));
    std::vector<std::thread> threads;
    for (auto &own : memory) threads.emplace_back([&] {
        own.resize(atol(words[1]) << 20);
        for (volatile int lap = 0; lap < 40'000'000; lap = lap + 1) {}
    });
    for (auto &thread : threads) thread.join();
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    printf("%d\n", CPU_COUNT(&cpus));
}"#;

/// Returns a fixture in which [`WORK_SOURCE`] has been built as `./work`.
pub fn fixture_with_work_program() -> RaceFixture {
    let fixture = RaceFixture::new();
    fixture.write("work.cpp", WORK_SOURCE);
    fixture.shell("c++ -O2 -pthread work.cpp -o work");
    fixture
}

#[test]
fn runs_are_paired_in_shuffled_order_and_each_is_prepared() {
    let fixture = RaceFixture::new();
    let commands = "--run 'echo a >>log' --run 'echo b >>log' --prepare 'echo p >>log'";
    let document = fixture.race(&format!("{commands} --name one --name two --json --out out")).json();

    // A round logs four lines, since it prepares and runs each of the two rivals. Both orders must occur.
    let log = fixture.read("log");
    let lines = log.lines().collect_vec();
    let rounds = lines.chunks(4).map(|round| round.concat()).collect_vec();
    assert_eq!(rounds.len(), RUNS_OF_EACH_COMMAND);
    assert_eq!(rounds.iter().sorted().dedup().collect_vec(), ["papb", "pbpa"]);

    assert_eq!(document["winners"][0]["scenario"], "race-run");
    let comparison = &csv_rows(fixture.path("out/comparisons.csv"))[0];
    assert_eq!(comparison["scenario"], "race-run");
    assert_eq!(comparison["mechanism"], "two");
    assert_eq!(comparison["baseline"], "one");

    assert_eq!(program(&fixture.folder, "report out --json").json(), document);
    assert_says(program(&fixture.folder, "compare out out").succeeds(), &["two ÷ one"]);
    fixture.assert_nothing_is_left();
}

#[test]
fn memory_is_the_commands_own_with_its_threads_and_children() {
    const MIB: f64 = 1024.0 * 1024.0;
    let fixture = fixture_with_work_program();
    // In `b`, the final `:` keeps the shell from replacing itself with `work`, which is therefore a child process.
    let commands = "--run : --run './work 20 2 >>cpus; :' --run './work 1 1'";
    fixture.race(&format!("{commands} --name a --name b --name c --out out")).succeeds();
    let measured = |rival, metric| fixture.measurement("race-run", rival, metric);

    // `a` is only a shell, and isn't charged with the race's own memory. `b` fills 20 MiB in each of two threads.
    let idle_peak_mib = measured("a", "peak-bytes") / MIB;
    let busy_peak_mib = measured("b", "peak-bytes") / MIB;
    assert!(idle_peak_mib < 3.0, "{idle_peak_mib}");
    assert!((40.0..48.0).contains(&busy_peak_mib), "{busy_peak_mib}");
    assert!(measured("b", "cpu-ns") > 0.0);

    // In every run, the command has all the CPUs that it has outside a race.
    let cpus_outside_a_race = fixture.shell("./work 1 1");
    assert_eq!(fixture.read("cpus").lines().dedup().collect_vec(), [cpus_outside_a_race]);

    let text_and_data_bytes = fixture.shell("size work | awk 'NR == 2 { print $1 + $2 }'");
    assert_eq!(measured("c", "code-bytes").to_string(), text_and_data_bytes);
}

#[test]
fn the_conclusion_opens_by_saying_that_the_outputs_differ_only_if_each_is_repeatable() {
    let conclusion = |commands: &str| {
        let document = RaceFixture::new().race(commands).arg("--json").json();
        document["conclusion"].as_str().unwrap().to_owned()
    };

    assert!(conclusion("--run 'echo 1' --run 'echo 2'").starts_with("The outputs differ"));

    let same_output = conclusion("--run 'echo 1' --run 'expr 1'");
    assert!(!same_output.contains("outputs"), "{same_output}");
    // `$$` is the shell's process id, which differs from run to run anyway.
    let varying_output = conclusion("--run 'echo $$' --run 'echo 2'");
    assert!(!varying_output.contains("outputs"), "{varying_output}");
}

#[test]
fn the_files_hold_no_argument_folder_or_output_and_an_earlier_record_is_kept() {
    // The password `hunter2` is in a variable, in arguments, in the `--prepare` command and in the program's output.
    let fixture = RaceFixture::new();
    fixture.write("private/app", "#!/bin/sh\necho hunter2\n");
    fixture.shell("chmod +x private/app");
    let absolute_app = fixture.path("private/app").display().to_string();
    let arguments = format!(
        "--run 'KEY=hunter2 {absolute_app} hunter2' --run 'private/app -phunter2' --prepare ': hunter2' --out out"
    );

    // The second race keeps the record of the first as `earlier-1.json`.
    fixture.race(&arguments).succeeds();
    fixture.race(&arguments).succeeds();

    let files = contents(fixture.path("out"));
    assert_says(&files["earlier-1.json"], &["--run 'app ARGUMENTS'", "app (2)"]);
    assert_no_file_contains(&files, &["hunter2", "private", "/tmp"]);
}

#[test]
fn a_failure_gives_its_first_and_last_lines_and_leaves_nothing() {
    let fixture = RaceFixture::new();
    let assert_race_fails = |arguments: &str, phrases: &[&str]| {
        assert_says(fixture.race(arguments).fails(1), phrases);
        fixture.assert_nothing_is_left();
    };

    // This command counts its runs in the file `n`. In the fourth it prints 1 to 99, and then an error.
    let fails_late = "echo >>n; test $(wc -l <n) -lt 4 || { seq 99; echo why >&2; exit 7; }";
    assert_race_fails(
        &format!("--name late --run '{fails_late}' --run true"),
        &["late failed (exit status: 7): 1 2 3 4 … 88 89", "99 why"],
    );
    assert_race_fails("--run true --run ./absent", &["absent has a command that wasn't found"]);
    // The shell reports a syntax error, in words that depend on the shell.
    assert_race_fails("--run true --run 'if then' --interleave", &["failed", "rror"]);
    assert_race_fails("--run 'kill -SEGV $$'", &["SIGSEGV"]);
    assert_race_fails("--run true --prepare 'exit 4'", &["--prepare for true failed"]);
    assert_race_fails("--run 'setsid sleep 999 & sleep 999' --timeout 0.2", &["timed out after 0.2 s"]);
}

#[test]
fn a_wrong_command_line_names_the_cause() {
    let fixture = RaceFixture::new();
    for (arguments, cause) in [
        ("boxed.rs --run true", "cannot be used with"),
        ("--run true --size 9", "cannot be used with"),
        ("--build make", "--run <CMD>"),
        ("--run ' '", "it is empty"),
        ("--run true --name a --name b", "2 times, but the race has only 1 rival"),
        ("--run a --run b --label c --label d", "2 times, but the race has only 1 workload"),
        ("--run true --interleave --no-interleave", "cannot be used with"),
        ("--run true --markdown --json", "cannot be used with"),
        ("--run true --strict", "--fail-if-slower"),
        ("--run true --budget 2x", "100ms or 2m"),
    ] {
        assert_says(fixture.race(arguments).fails(2), &[cause]);
    }
}

#[test]
fn a_command_that_leaves_work_running_names_no_winner_and_fails_the_gate() {
    let fixture = RaceFixture::new();
    // The first `sleep` stays in the command's process group, and the second starts a session of its own.
    for unfinished in ["sleep 999 &", "{ sleep 0.05; false; } &", "setsid -f sleep 999; sleep 0.1"] {
        let race =
            |flags| fixture.race(&format!("--name done --name left --run true --run '{unfinished}' {flags}"));
        let document = race("--json").json();
        assert_says(document["conclusion"].to_string(), &["no verdict", "left left running processes"]);
        assert_eq!(document["winners"][0]["winner"], Value::Null);
        assert_eq!(exit_status(race("--fail-if-slower 5")), 1);
        fixture.assert_nothing_is_left();
    }

    // Work that ends a moment after its command is waited for.
    fixture.race("--run '{ sleep 0.005; echo >>late; } &'").succeeds();
    assert_eq!(fixture.read("late").lines().count(), RUNS_OF_EACH_COMMAND);

    // A server that the command has killed was no part of its work.
    let document = fixture.race("--run true --run 'sleep 999 & kill $!' --json").json();
    assert_eq!(document["comparisons"].as_array().unwrap().len(), 1);
}

#[test]
fn a_line_means_what_it_does_in_the_users_shell_and_fails_if_a_part_of_it_does() {
    for shell in ["bash", "zsh"].into_iter().filter(|shell| is_installed(shell)) {
        let fixture = RaceFixture::new();
        let race = |line: &str| {
            let mut command = fixture.race("--name line --run");
            command.arg(line).env("SHELL", real_path(shell));
            command
        };

        // dash would start the group in the background, and leave the braces as they are.
        race("{ sleep 0.01; echo {a,b}; } &>> log").succeeds();
        assert_eq!(fixture.read("log"), "a b\n".repeat(RUNS_OF_EACH_COMMAND));

        assert_says(race("./mistyped | wc -l").fails(1), &["wasn't found", "./mistyped"]);
        assert_says(race("./mistyped; true").fails(1), &["the shell couldn't run", "./mistyped"]);
        assert_says(race("true && sh -c 'exit 7' | wc -l").fails(1), &["failed (exit status: 7)"]);
        assert_says(race("true | sh -c 'exit 8'").fails(1), &["failed (exit status: 8)"]);
        for harmless in [
            "yes | head -1",
            "{ false || true; } | cat",
            "false | cat; true # a comment",
            "while read line; do true | cat; done",
        ] {
            race(harmless).succeeds();
        }
    }
}

/// A failed build that `| tee` hides could leave an old executable to be timed.
#[test]
fn a_build_or_a_preparation_fails_if_a_stage_of_its_pipeline_does() {
    let fixture = RaceFixture::new();
    let error = fixture.race(r#"--build "sh -c 'exit 7' | tee log" --run 'cat boxed.rs'"#).fails(1);
    assert_says(error, &["the build of", "failed (exit status: 7)"]);

    let error = fixture.race(r#"--prepare "sh -c 'exit 8' | cat" --run true"#).fails(1);
    assert_says(error, &["--prepare for", "failed (exit status: 8)"]);
}

#[test]
fn without_a_subreaper_a_race_of_commands_is_refused_and_the_suite_still_runs() {
    let fixture = RaceFixture::new();
    let error = with_pre_exec(fixture.race("--run true"), forbid_subreapers).fails(1);
    assert_says(error, &["PR_SET_CHILD_SUBREAPER"]);

    let printed = with_pre_exec(program(".", "run --list"), forbid_subreapers).succeeds();
    assert_says(printed, &["scenario cached-log"]);
}

#[test]
fn redirected_input_is_said_to_be_ignored() {
    let fixture = RaceFixture::new();
    let input = || File::open(fixture.path("boxed.rs")).unwrap();
    let warnings = |race: &mut Command| race.json()["warnings"].to_string();
    assert_says(warnings(fixture.race("--run cat --json").stdin(input())), &["input was ignored"]);
    assert!(!warnings(fixture.race("--run cat --json").stdin(Stdio::piped())).contains("input"));
    assert_says(fixture.race("--run 'grep fn'").stdin(input()).fails(1), &["input was ignored"]);
}

#[test]
fn a_warm_up_that_makes_a_cache_is_reported() {
    let fixture = RaceFixture::new();
    let document =
        fixture.race("--name cached --run 'test -e cache || { sleep 2; touch cache; }' --json").json();
    assert_says(document["warnings"].to_string(), &["The warm-up of cached took"]);
}

#[test]
fn strict_also_fails_a_gate_whose_rivals_print_different_output() {
    let fixture = RaceFixture::new();
    let status = |second: &str, flags: &str| {
        exit_status(fixture.race(&format!("--run 'echo 1' --run '{second}' --fail-if-slower 1e9 {flags}")))
    };
    assert_eq!([status("echo 2", ""), status("echo 2", "--strict"), status("echo 1", "--strict")], [0, 4, 0]);
}
