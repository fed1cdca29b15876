//! How a race of commands chooses between interleaving its rivals and letting them take turns.
//!
//! The programs here count their own CPU time or their own wake-ups, so no test depends on the machine's speed.

use nix::sys::resource::{Resource, setrlimit};
use serde_json::{Value, json};

use super::commands::fixture_with_work_program;
use super::{RaceFixture, exit_status};
use crate::common::surroundings::with_pre_exec;
use crate::common::{RunAndCheck, assert_says};

/// The source of `./spin MODE [NUMBER]`, which computes for 120 ms of CPU time, and does what its mode says.
const SPIN_SOURCE: &str = r#"
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>
static volatile clock_t lost, cost;
static void refill(int number) { lost += cost; }
static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}
int main(int count, char **words) {
    const clock_t work = 120000;
    const char *mode = words[1];
    if (!strcmp(mode, "until")) {
        for (double end = seconds() + 0.5; seconds() < end;) {}
        return 0;
    }
    if (!strcmp(mode, "brief")) {
        while (clock() < 10000) {}
        if (atoi(words[2])) usleep(atoi(words[2]));
        while (clock() < 30000) {}
        return 0;
    }
    if (!strcmp(mode, "socket")) socket(AF_INET, SOCK_DGRAM, 0);
    if (!strcmp(mode, "sleep")) usleep(100000);
    if (!strcmp(mode, "write")) fopen(words[2], "w");
    if (!strcmp(mode, "read")) fopen(words[2], "r");
    /* Each slice starts with SIGCONT, and adds NUMBER microseconds, as if the program had to refill a cache. */
    if (!strcmp(mode, "cold")) cost = atoi(words[2]);
    signal(SIGCONT, refill);
    while (clock() < work + (lost < work ? lost : work)) {}
    /* This makes every fifth process slow, as ASLR may. */
    if (!strcmp(mode, "unlucky")) {
        FILE *log = fopen(words[2], "a");
        fputc('.', log);
        while (ftell(log) % 5 == 0 && clock() < 3 * work) {}
    }
}"#;

fn fixture_with_spin_program() -> RaceFixture {
    let fixture = RaceFixture::new();
    fixture.write("spin.c", SPIN_SOURCE);
    fixture.shell("cc spin.c -o spin");
    fixture
}

/// Races `./spin FIRST` against `./spin SECOND`, as `a` and `b`.
fn race_spins(fixture: &RaceFixture, [first, second]: [&str; 2], flags: &str) -> Value {
    fixture
        .race(&format!("--run './spin {first}' --run './spin {second}' --name a --name b --json {flags}"))
        .json()
}

fn method(document: &Value) -> &str {
    document["notes"].as_array().unwrap().last().unwrap().as_str().unwrap()
}

fn ratio(document: &Value) -> f64 {
    document["comparisons"][0]["ratio"].as_f64().unwrap()
}

#[test]
fn rivals_that_only_compute_are_interleaved_even_if_each_writes_a_file_of_its_own() {
    let fixture = fixture_with_spin_program();
    for modes in [["read spin.c", "read spin.c"], ["write a.txt", "write b.txt"], ["write /dev/null"; 2]] {
        assert_says(method(&race_spins(&fixture, modes, "")), &["were interleaved", "only compute"]);
    }
    fixture.assert_nothing_is_left();
}

#[test]
fn rivals_take_turns_for_each_reason_that_interleaving_would_be_unsafe() {
    let fixture = fixture_with_spin_program();
    fixture.shell("cp /bin/true privileged; chmod u+s privileged");
    for (modes, flags, reason) in [
        (["write out.txt", "write ./out.txt"], "", "a writes to a file that b uses too"),
        (["read out.txt", "write out.txt"], "", "b writes to a file that a uses too"),
        (["plain", "socket"], "", "b uses a socket"),
        (["plain", "sleep"], "", "b waits for"),
        (["plain", "plain | ./spin plain"], "", "b runs several threads or processes"),
        (["plain", "plain; ./privileged"], "", "the files that b uses couldn't be watched"),
        (["plain", "plain"], "--prepare true", "its own --prepare"),
        (["plain", "plain"], "--no-interleave", "--no-interleave was given"),
    ] {
        assert_says(method(&race_spins(&fixture, modes, flags)), &["took turns", reason]);
    }
    assert_says(method(&fixture.race("--run true --run true --json").json()), &["took turns", "under 20 ms"]);
}

#[test]
fn a_wait_in_a_short_run_is_seen() {
    let fixture = fixture_with_spin_program();
    assert_says(method(&race_spins(&fixture, ["brief 0", "brief 25000"], "")), &["took turns"]);
}

#[test]
fn rivals_that_might_not_fit_in_memory_together_take_turns() {
    const LIMIT_BYTES: u64 = 640 << 20;
    let fixture = fixture_with_work_program();
    let race = fixture.race("--run './work 256 1' --run './work 256 1' --json");
    let limit_memory = || Ok(setrlimit(Resource::RLIMIT_AS, LIMIT_BYTES, LIMIT_BYTES)?);
    assert_says(
        method(&with_pre_exec(race, limit_memory).json()),
        &["took turns", "might not fit in memory"],
    );
}

#[test]
fn slices_that_slow_a_rival_give_way_to_turns_or_grow_if_they_were_asked_for() {
    let fixture = fixture_with_spin_program();
    // At first a slice lasts 2 ms, so a loss of 3 ms in each doubles the second rival's time.
    let modes = ["cold 0", "cold 3000"];
    assert_says(method(&race_spins(&fixture, modes, "")), &["took turns", "interleaving slows b down"]);

    let forced = race_spins(&fixture, modes, "--interleave");
    assert_says(method(&forced), &["The slices were lengthened"]);
    assert!(ratio(&forced) < 1.5, "short slices give 2");
}

#[test]
fn a_bias_too_small_for_the_trial_round_is_found_by_comparing_short_slices_with_long_ones() {
    // This loss adds about 11% in slices of 2 ms, and 3% in those of 8 ms.
    let document =
        race_spins(&fixture_with_spin_program(), ["cold 0", "cold 200"], "--interleave --budget 60");
    assert_says(method(&document), &["The slices were lengthened"]);
    assert!(ratio(&document) < 1.02, "{document}");
}

#[test]
fn a_program_that_runs_for_a_set_time_is_not_interleaved_and_is_reported() {
    let document = race_spins(&fixture_with_spin_program(), ["until"; 2], "");
    assert_says(method(&document), &["took turns"]);
    assert_says(document["conclusion"].to_string(), &["to run for a fixed duration"]);
}

#[test]
fn a_process_that_is_slow_now_and_then_does_not_move_the_ratio() {
    let document =
        race_spins(&fixture_with_spin_program(), ["plain", "unlucky log"], "--interleave --budget 60");
    // The mean of all the runs would give 1.25.
    assert!((ratio(&document) - 1.0).abs() < 0.05, "{document}");
}

/// `--interleave` runs the rivals in alternate time slices on one CPU, and compares their CPU time. That would be
/// unfair to a rival that waits, or that uses several threads.
#[test]
fn forced_slices_are_only_for_commands_that_compute_on_one_cpu() {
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
    assert_eq!(
        exit_status(fixture.race("--run true --run 'sleep 0.4' --interleave --fail-if-slower 1e9")),
        1
    );
    fixture.assert_nothing_is_left();
}
