//! Commands that are ready to run, and the harnesses that they may be.

use itertools::Itertools;
use serde_json::json;

use super::Desk;
use crate::common::{Outcome, assert_says, contents, program, rows};

/// Fills so many MiB in each of so many threads, and prints how many CPUs it may use.
const WORK: &str = r#"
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

fn with_work() -> Desk {
    let desk = Desk::new();
    desk.write("work.cpp", WORK);
    desk.shell("c++ -O2 -pthread work.cpp -o work");
    desk
}

#[test]
fn runs_are_paired_in_shuffled_order_and_each_is_prepared() {
    let desk = Desk::new();
    let race = "--run 'echo a >>log' --run 'echo b >>log' --prepare 'echo p >>log' --name one --name two --json --out out";
    let said = desk.race(race).json();
    let log = desk.read("log").lines().join("");
    let pairs = log.as_bytes().chunks(4).map(|pair| str::from_utf8(pair).unwrap()).collect_vec();
    assert_eq!((pairs.len(), pairs.into_iter().sorted().dedup().collect_vec()), (7, vec!["papb", "pbpa"]));
    assert_eq!(said["winners"][0]["scenario"], "race-run");
    let row = &rows(desk.path("out/comparisons.csv"))[0];
    assert_eq!([&row["scenario"], &row["mechanism"], &row["baseline"]], ["race-run", "two", "one"]);
    assert_eq!(program(&desk.folder, "report out --json").json(), said);
    assert_says(program(&desk.folder, "compare out out").succeeds(), &["two ÷ one"]);
    desk.assert_tidy();
}

#[test]
fn memory_is_the_commands_own_with_its_threads_and_children() {
    let desk = with_work();
    desk.race(
        "--run : --run './work 20 2 >>cpus; :' --run './work 1 1' --name a --name b --name c --out out",
    )
    .succeeds();
    let peak = |rival| desk.figure("race-run", rival, "peak-bytes") / f64::from(1 << 20);
    assert!(peak("a") < 3.0 && (40.0..48.0).contains(&peak("b")), "{}, {}", peak("a"), peak("b"));
    assert!(desk.figure("race-run", "b", "cpu-ns") > 0.0);
    assert_eq!(desk.read("cpus").lines().dedup().collect_vec(), [desk.shell("./work 1 1")]);
    let size = desk.shell("size work | awk 'NR == 2 { print $1 + $2 }'");
    assert_eq!(desk.figure("race-run", "c", "code-bytes").to_string(), size);
}

#[test]
fn outputs_that_repeat_and_differ_are_told_first() {
    let conclusion = |race| Desk::new().race(race).json()["conclusion"].as_str().unwrap().to_owned();
    assert!(conclusion("--run 'echo 1' --run 'echo 2' --json").starts_with("The outputs differ"));
    for race in ["--run 'echo 1' --run 'expr 1' --json", "--run 'echo $$' --run 'echo 2' --json"] {
        assert!(!conclusion(race).contains("outputs"), "{race}");
    }
}

#[test]
fn slices_are_only_for_commands_that_compute_on_one_cpu() {
    let desk = with_work();
    let race = |other| desk.race(&format!("--run './work 1 1' --run '{other}' --interleave --json")).json();
    assert_eq!(race("./work 2 1")["comparisons"].as_array().unwrap().len(), 1);
    for (other, cause) in [("sleep 0.4", "sleep waits for"), ("./work 1 4", "several threads")] {
        let said = race(other);
        assert_says(said["conclusion"].to_string(), &["There is no verdict", cause]);
        assert_eq!([&said["comparisons"], &said["winners"][0]["winner"]], [&json!([]), &json!(null)]);
    }
    desk.assert_tidy();
}

#[test]
fn slices_grow_for_a_rival_that_they_slow() {
    let desk = Desk::new();
    // Each turn starts with 3 ms of CPU time that gets no work done, as if it had to fill a cache.
    let cold = "#include <signal.h>\n#include <time.h>\n#include <stdlib.h>\n\
        static volatile clock_t lost, cost;\n\
        static void fill(int number) { lost += cost; }\n\
        int main(int count, char **words) { cost = atoi(words[1]); signal(SIGCONT, fill);\n\
        while (clock() < 150000 + (lost < 150000 ? lost : 150000)); }";
    desk.write("cold.c", cold);
    desk.shell("cc cold.c -o cold");
    let said = desk.race("--run './cold 0' --run './cold 3000' --interleave --json").json();
    assert_says(said["notes"].to_string(), &["The slices were lengthened"]);
    assert!(said["comparisons"][0]["ratio"].as_f64().unwrap() < 1.5, "short slices give 2");
}

#[test]
fn a_harnesss_figures_are_raced_in_place_of_its_time() {
    let desk = Desk::new();
    let line = |name, nanos| format!("test {name} ... bench: {nanos} ns/iter (+/- 1)\n");
    desk.write(
        "old",
        &[line("a", "100.00"), line("<b>", "100.00"), line("gone", "5"), line("none", "0")].concat(),
    );
    desk.write("new", &[line("<b>", "150.00"), line("a", "100.00"), line("none", "0")].concat());
    let race = "--run 'cat old' --run 'cat new' --name old --name new";
    let said = desk.race(&format!("{race} --json --out out")).json();
    assert_eq!(
        said["winners"],
        json!([{ "scenario": "a", "winner": null }, { "scenario": "<b>", "winner": "old" }])
    );
    assert_says(
        said.to_string(),
        &["slower in 1 (<b> by 50%)", "Skipped gone: it isn't in new", "Skipped none"],
    );
    assert_eq!(desk.figure("<b>", "new", "ns"), 150.0);
    assert!(!desk.read("out/index.html").contains("<b>"));
    assert!(desk.read("out/results.json").contains(r#""risk":0.0025"#), "the first look's is shared by two");

    let status =
        |percent| desk.race(&format!("{race} --fail-if-slower {percent}")).output().unwrap().status.code();
    assert_eq!([status(40), status(60)], [Some(3), Some(0)]);
    assert_says(desk.race(&format!("{race} --interleave")).fails(1), &["leave --interleave out"]);
    assert_says(desk.race("--run 'cat old' --run true").fails(1), &["none can be raced", "isn't in true"]);
    desk.write("other", "a  fastest │ slowest │ median\n");
    assert_says(desk.race("--run 'cat other' --run 'cat other'").succeeds(), &["no verdict", "divan"]);
}

#[test]
fn the_files_hold_no_argument_folder_or_output_and_an_earlier_record_is_kept() {
    let desk = Desk::new();
    desk.write("private/app", "#!/bin/sh\necho hunter2\n");
    desk.shell("chmod +x private/app");
    let app = desk.path("private/app").display().to_string();
    let race = format!(
        "--run 'KEY=hunter2 {app} hunter2' --run 'private/app -phunter2' --prepare ': hunter2' --out out"
    );
    for _ in 0..2 {
        desk.race(&race).succeeds();
    }
    let files = contents(desk.path("out"));
    assert_says(&files["earlier-1.json"], &["--run 'app ARGUMENTS'", "app (2)"]);
    for ((name, text), secret) in files.iter().cartesian_product(["hunter2", "private", "/tmp"]) {
        assert!(!text.contains(secret), "{name} has {secret}");
    }
}

#[test]
fn a_failure_gives_its_last_lines_and_leaves_nothing() {
    let desk = Desk::new();
    let later = "--name late --run 'echo >>n; test $(wc -l <n) -lt 4 || { seq 99; echo why >&2; exit 7; }' --run true";
    for (race, phrases) in [
        (later, &["late failed (exit status: 7)", "99 why"][..]),
        ("--run true --run ./absent", &["absent has a command that wasn't found"]),
        ("--run true --run 'if then' --interleave", &["failed", "rror"]),
        ("--run 'kill -SEGV $$'", &["SIGSEGV"]),
        ("--run true --prepare 'exit 4'", &["--prepare for true failed"]),
        ("--run 'setsid sleep 999 & sleep 999' --timeout 0.2", &["timed out after 0.2 s"]),
    ] {
        assert_says(desk.race(race).fails(1), phrases);
        desk.assert_tidy();
    }
    for (race, phrase) in [
        ("boxed.rs --run true", "cannot be used with"),
        ("--run true --size 9", "cannot be used with"),
        ("--build make", "--run <CMD>"),
        ("--run ' '", "it is empty"),
        ("--run true --name a --name b", "2 times, for 1 rival"),
        ("--build a --build b --run c --run d", "take one --run"),
    ] {
        assert_says(desk.race(race).fails(2), &[phrase]);
    }
}

#[test]
fn what_a_run_leaves_running_is_stopped_and_told() {
    let desk = Desk::new();
    assert_says(
        desk.race("--run 'sleep 999 & setsid sleep 999 &' --run true").succeeds(),
        &["sleep left running"],
    );
    desk.assert_tidy();
}
