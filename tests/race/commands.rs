//! Races of commands that are ready to run (`--run` without `--build`), including those that are benchmark harnesses.
//!
//! The race runs each command under `sh`, in rounds. Most commands here are one line of shell that logs its runs,
//! prints a known output, or fails in a known way.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{RUNS_OF_EACH_COMMAND, RaceFixture};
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
fn fixture_with_work_program() -> RaceFixture {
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

/// `--interleave` runs the rivals in alternate time slices on one CPU, and compares their CPU time. That would be
/// unfair to a rival that waits, or that uses several threads.
#[test]
fn slices_are_only_for_commands_that_compute_on_one_cpu() {
    let fixture = fixture_with_work_program();
    let race_against = |second_rival: &str| {
        fixture.race(&format!("--run './work 1 1' --run '{second_rival}' --interleave --json")).json()
    };

    assert_eq!(race_against("./work 2 1")["comparisons"].as_array().unwrap().len(), 1);

    for (second_rival, cause) in [("sleep 0.4", "sleep waits for"), ("./work 1 4", "several threads")] {
        let document = race_against(second_rival);
        assert_says(document["conclusion"].to_string(), &["There is no verdict", cause]);
        assert_eq!(document["comparisons"], json!([]));
        assert_eq!(document["winners"][0]["winner"], Value::Null);
    }
    fixture.assert_nothing_is_left();
}

#[test]
fn slices_grow_for_a_rival_that_they_slow() {
    // `./cold COST` needs 150 ms of CPU time. Each slice starts with SIGCONT, and adds COST microseconds to that, as if
    // the program had to refill a cache. The loss is capped at another 150 ms.
    const COLD_SOURCE: &str = "
        #include <signal.h>
        #include <stdlib.h>
        #include <time.h>
        static volatile clock_t lost, cost;
        static void fill(int number) { lost += cost; }
        int main(int count, char **words) {
            cost = atoi(words[1]);
            signal(SIGCONT, fill);
            while (clock() < 150000 + (lost < 150000 ? lost : 150000));
        }";

    let fixture = RaceFixture::new();
    fixture.write("cold.c", COLD_SOURCE);
    fixture.shell("cc cold.c -o cold");

    // At first a slice lasts 2 ms, so a loss of 3 ms in each reaches the cap, and doubles the second rival's time.
    let document = fixture.race("--run './cold 0' --run './cold 3000' --interleave --json").json();
    assert_says(document["notes"].to_string(), &["The slices were lengthened"]);
    assert!(document["comparisons"][0]["ratio"].as_f64().unwrap() < 1.5, "short slices give 2");
}

/// Returns the line with which Rust's libtest harness reports one benchmark.
fn libtest_line(benchmark: &str, nanos: &str) -> String {
    format!("test {benchmark} ... bench: {nanos} ns/iter (+/- 1)\n")
}

/// A benchmark harness runs for a set time, so the race compares the figures that it prints. Here `cat` imitates one.
#[test]
fn a_harnesss_figures_are_raced_in_place_of_its_time() {
    // Between the two outputs, `a` stays the same, and `<b>`, whose name needs escaping in HTML, gets 50% slower. The
    // other two benchmarks can't be raced: `gone` is missing from the second output, and `none` takes no time.
    let old_output = [
        libtest_line("a", "100.00"),
        libtest_line("<b>", "100.00"),
        libtest_line("gone", "5"),
        libtest_line("none", "0"),
    ];
    let new_output = [libtest_line("<b>", "150.00"), libtest_line("a", "100.00"), libtest_line("none", "0")];
    let fixture = RaceFixture::new();
    fixture.write("old", &old_output.concat());
    fixture.write("new", &new_output.concat());
    let race_with =
        |flags: &str| fixture.race(&format!("--run 'cat old' --run 'cat new' --name old --name new {flags}"));

    let document = race_with("--json --out out").json();
    assert_eq!(
        document["winners"],
        json!([{ "scenario": "a", "winner": null }, { "scenario": "<b>", "winner": "old" }])
    );
    assert_says(
        document.to_string(),
        &["slower in 1 (<b> by 50%)", "Skipped gone: it isn't in new", "Skipped none"],
    );
    assert_eq!(fixture.measurement("<b>", "new", "ns"), 150.0);
    assert!(!fixture.read("out/index.html").contains("<b>"));

    // The record calls the significance level `risk`. The race ends at its first interim test, whose level is 0.005,
    // and the Bonferroni correction divides that between the two benchmarks.
    assert!(fixture.read("out/results.json").contains(r#""risk":0.0025"#));

    // The exit status is 3 if a rival is slower by more than the given percentage.
    let exit_status = |flags| race_with(flags).output().unwrap().status.code();
    assert_eq!(exit_status("--fail-if-slower 40"), Some(3));
    assert_eq!(exit_status("--fail-if-slower 60"), Some(0));

    assert_says(race_with("--interleave").fails(1), &["leave --interleave out"]);
    let error = fixture.race("--run 'cat old' --run true").fails(1);
    assert_says(error, &["none can be raced", "isn't in true"]);

    // The race recognises the heading of divan's table, but can't read its figures.
    fixture.write("other", "a  fastest │ slowest │ median\n");
    assert_says(fixture.race("--run 'cat other' --run 'cat other'").succeeds(), &["no verdict", "divan"]);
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
fn a_failure_gives_its_last_lines_and_leaves_nothing() {
    let fixture = RaceFixture::new();
    let assert_race_fails = |arguments: &str, phrases: &[&str]| {
        assert_says(fixture.race(arguments).fails(1), phrases);
        fixture.assert_nothing_is_left();
    };

    // This command counts its runs in the file `n`. In the fourth it prints 1 to 99, and then an error.
    let fails_late = "echo >>n; test $(wc -l <n) -lt 4 || { seq 99; echo why >&2; exit 7; }";
    assert_race_fails(
        &format!("--name late --run '{fails_late}' --run true"),
        &["late failed (exit status: 7)", "99 why"],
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
        ("--run true --name a --name b", "2 times, for 1 rival"),
        ("--build a --build b --run c --run d", "take one --run"),
    ] {
        assert_says(fixture.race(arguments).fails(2), &[cause]);
    }
}

#[test]
fn what_a_run_leaves_running_is_stopped_and_reported() {
    // One `sleep` stays in the command's process group, and the other starts a session of its own.
    let fixture = RaceFixture::new();
    let printed = fixture.race("--run 'sleep 999 & setsid sleep 999 &' --run true").succeeds();
    assert_says(printed, &["sleep left running"]);
    fixture.assert_nothing_is_left();
}
