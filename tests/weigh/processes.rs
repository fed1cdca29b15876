use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::{CPP, LIBRARY, RUST, assert_near, row, total};
use crate::common::surroundings::confined;
use crate::common::tools::{can_build, works};
use crate::common::{Outcome, assert_says, built, contents, program, rows};

const TENANT: (&str, &str) =
    ("tenant", "c++ -std=c++17 -O2 -fsized-deallocation -Wall -Wextra -Werror -pthread tenant.cpp");

/// A program that has printed up to an empty line, and waits.
struct Running {
    child: Child,
    printed: Vec<String>,
}

impl Running {
    fn new(folder: impl AsRef<Path>, line: &str) -> Self {
        let (name, arguments) = line.split_once(' ').unwrap();
        let mut command = Command::new(folder.as_ref().join(name));
        command.current_dir(folder).args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped());
        // Under Yama, only a process that asks for it may be read by one that isn't its parent.
        let asking = || {
            // SAFETY: the call only sets a flag of the process.
            unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::PR_SET_PTRACER_ANY) };
            Ok(())
        };
        let mut child = confined(command, asking).spawn().unwrap();
        let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        Self { printed: lines.take_while(|line| !line.is_empty()).collect(), child }
    }

    fn weighing(&self, folder: impl AsRef<Path>, flags: &str) -> Command {
        program(folder, &format!("weigh --pid {} {flags}", self.child.id()))
    }

    fn weigh(&self) -> Value {
        self.weighing(".", "--json").json()
    }

    fn status(&self, name: &str) -> String {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().nth(1)).unwrap().into()
    }

    #[track_caller]
    fn ends_well(mut self) {
        assert!(self.child.wait().unwrap().success());
    }
}

#[test]
fn objects_and_handles_are_those_that_the_program_counts_after_much_freeing() {
    let described = format!("{CPP} -O0 -g -fno-sized-deallocation -no-pie -fno-pie");
    let folder = built(&[LIBRARY, ("cpp", CPP), ("described", &described), ("rust", RUST)]);
    for name in ["cpp", "described", "rust"] {
        let zoo = Running::new(&folder, &format!("{name} 20000"));
        let weighed = zoo.weigh();
        assert!(zoo.printed.len() > 8);
        for (kind, objects, size, handles) in
            zoo.printed.iter().filter_map(|line| line.split(',').collect_tuple())
        {
            let (row, what) = (row(&weighed, kind), format!("{kind} in {name}"));
            // An unused part of a buffer may hold Rust's handles from before.
            let few = if name == "rust" && kind.contains("Freed") { 100 } else { u64::from(kind == "Freed") };
            assert_near(
                row["objects"].as_u64().unwrap(),
                objects.parse().unwrap(),
                0.001,
                few + u64::from(name == "rust"),
                &what,
            );
            assert_near(row["handles"].as_u64().unwrap(), handles.parse().unwrap(), 0.01, few + 4, &what);
            assert!(row["object-bytes"] == size.parse::<u64>().unwrap() || kind == "Constant", "{what}");
        }
        zoo.ends_well();
    }
}

#[test]
fn the_predicted_change_of_layout_is_the_real_one() {
    let cpp = |flags: &str| {
        let thin = format!("c++ -O2 -fsized-deallocation -Wall -Wextra -Werror layouts.cpp {flags}");
        ([format!("{thin} -DFAT"), thin], "200000", 1)
    };
    let fat = "rustc --edition 2024 -O -Dwarnings layouts.rs";
    let rust = |arguments| ([fat.into(), format!("{fat} --cfg thin")], arguments, 0);
    for (commands, arguments, weighed) in [
        // Rounding eats the first one's saving, and doubles the second's.
        cpp("-DWORDS=2 -DHANDLES=1"),
        cpp("-DWORDS=3 -DHANDLES=1"),
        cpp("-DWORDS=1 -DHANDLES=3 -DPACKED"),
        cpp("-DWORDS=1 -DHANDLES=0 -DTREE"),
        rust("200000 2 2"),
        rust("200000 3 1"),
    ] {
        let folder = built(&[("fat", &commands[0]), ("thin", &commands[1])]);
        let both = ["fat", "thin"].map(|name| Running::new(&folder, &format!("{name} {arguments}")));
        // The kernel's running count of pages lags, but this one is made on request.
        let [fat, thin] = both.each_ref().map(|it| {
            let sums = fs::read_to_string(format!("/proc/{}/smaps_rollup", it.child.id())).unwrap();
            sums.split("Anonymous:")
                .nth(1)
                .unwrap()
                .split_whitespace()
                .next()
                .unwrap()
                .parse::<f64>()
                .unwrap()
                * 1024.0
        });
        let weighed = both[weighed].weigh();
        let predicted = total(&weighed, "fat-bytes") as f64 - total(&weighed, "thin-bytes") as f64;
        assert!(
            (predicted - (fat - thin)).abs() <= 0.1 * (fat - thin).abs().max(1e6),
            "{commands:?}: {predicted} for {}",
            fat - thin
        );
        both.into_iter().for_each(Running::ends_well);
    }
}

#[test]
fn under_another_allocator_what_nothing_points_to_is_left_out() {
    let folder = built(&[("tenant", &format!("{} -DARENA", TENANT.1))]);
    let tenant = Running::new(&folder, "tenant halved 20000");
    let weighed = tenant.weigh();
    for column in ["objects", "handles"] {
        assert_near(
            row(&weighed, "Circle")[column].as_u64().unwrap(),
            20_000,
            if column == "objects" { 0.01 } else { 0.1 },
            0,
            column,
        );
    }
    assert_eq!(row(&weighed, "Huge")["objects"], 1);
    assert_says(weighed.to_string(), &["spent an estimated", "nothing reachable pointed to"]);
    tenant.ends_well();
}

#[test]
fn what_lies_below_a_coroutines_stack_is_alive() {
    let folder = built(&[TENANT]);
    let tenant = Running::new(&folder, "tenant coroutine 0");
    assert_near(row(&tenant.weigh(), "Circle")["objects"].as_u64().unwrap(), 1000, 0.0, 2, "objects");
    tenant.ends_well();
}

#[test]
fn a_process_goes_on_as_it_was_even_if_its_weighing_is_killed() {
    let folder = built(&[TENANT]);
    let tenant = Running::new(&folder, "tenant busy 50000");
    for _ in 0..2 {
        assert_near(total(&tenant.weigh(), "objects"), 50_000, 0.01, 0, "objects");
    }
    tenant.ends_well();

    let tenant = Running::new(&folder, "tenant halved 300000");
    let mut weighing = tenant.weighing(".", "").stdout(Stdio::null()).spawn().unwrap();
    while tenant.status("State") != "t" {
        assert!(weighing.try_wait().unwrap().is_none(), "it was never seen to stop");
    }
    // Its registers are mended at once, but not in no time.
    std::thread::sleep(std::time::Duration::from_millis(100));
    weighing.kill().and_then(|()| weighing.wait()).unwrap();
    tenant.ends_well();

    let tenant = Running::new(&folder, "tenant scribble 0");
    let signal = |signal| kill(Pid::from_raw(tenant.child.id() as i32), signal).unwrap();
    signal(Signal::SIGSTOP);
    tenant.weigh();
    while tenant.status("State") != "T" {}
    signal(Signal::SIGCONT);
    tenant.ends_well();
}

#[test]
fn a_command_is_weighed_at_its_peak_and_keeps_its_input_output_and_status() {
    let folder = built(&[TENANT]);
    let run = |flags: &str, words: &[&str]| {
        let mut command = program(&folder, &format!("weigh {flags} --"));
        let mut child = command
            .args(words)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(b"hunter2\n").unwrap();
        let output = child.wait_with_output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap(),
            String::from_utf8(output.stderr).unwrap(),
        )
    };
    let (status, printed, complaint) = run("--out peak", &["./tenant", "peak", "50000", "--token=hunter2"]);
    assert!(status == 7 && printed.starts_with("hunter2\nAt its peak, tenant spent"), "{printed}");
    assert_says(complaint, &["the command failed, with exit status 7"]);
    let circles = |run: &str| {
        let types = rows(folder.path().join(run).join("types.csv"));
        let circle = types.into_iter().find(|row| row["type"] == "Circle").unwrap();
        ["objects", "handles", "thin-bytes", "fat-bytes"].map(|column| circle[column].parse::<u64>().unwrap())
    };
    for (found, expected) in circles("peak").into_iter().zip([1, 1, 40, 48]) {
        assert_near(found, 50_000 * expected, 0.002, 0, "the peak");
    }
    let files = contents(folder.path().join("peak"));
    assert!(files.contains_key("plots/layouts.svg"));
    assert!(
        files
            .values()
            .all(|text| !text.contains("hunter2") && !text.contains(folder.path().to_str().unwrap()))
    );
    program(&folder, "report peak --out again").succeeds();
    assert_eq!(contents(folder.path().join("again")), files);

    // The largest process is a child, which grows to its very end.
    let (status, printed, _) = run("--json --out leak", &["sh", "-c", "./tenant leak 80000; echo done"]);
    assert_eq!((status, &serde_json::from_str::<Value>(&printed).unwrap()["exit-status"]), (0, &0.into()));
    assert_near(circles("leak")[0], 80_000, 0.03, 0, "the exit");
    let compared = program(&folder, "compare peak leak").succeeds();
    assert_says(compared, &["What grew", "Circle objects", "vtables stayed at", "objects grew from 50,"]);

    let (_, printed, _) = run("", &["sh", "-c", "./tenant peak 50000; exec ./tenant peak 5000"]);
    assert_says(printed, &["the vtable pointers of 5,0"]);
    let (_, printed, _) = run("--at 0.25", &["./tenant", "peak", "1000"]);
    assert_says(printed, &["ms into its run, tenant spent"]);
    for (flags, words, expected) in
        [("--at 60", &["sh", "-c", "cat; exit 3"][..], 3), ("", &["sh", "-c", "read a"], 1)]
    {
        let (status, _, complaint) = run(flags, words);
        assert_eq!(status, expected, "{complaint}");
        assert_says(complaint, &["before it could be weighed"]);
    }
}

#[test]
fn a_sanitizer_can_still_trace_its_own_program() {
    // The probe only links, since the program may not start with ASLR on.
    if !works("c++ -fsanitize=address main.cpp") {
        return;
    }
    let folder = built(&[("tenant", &format!("{} -fsanitize=address", TENANT.1))]);
    let mut command = program(&folder, "weigh -- ./tenant peak 20000");
    // Some kernels place things where an older sanitizer can't start at all.
    let unshuffled = || {
        // SAFETY: the call only sets a flag of the process.
        unsafe { libc::personality(libc::ADDR_NO_RANDOMIZE as _) };
        Ok(())
    };
    command.stdin(Stdio::null());
    assert_eq!(confined(command, unshuffled).output().unwrap().status.code(), Some(7));
}

#[test]
fn a_process_that_has_gone_or_is_held_by_another_gets_its_reason() {
    let folder = built(&[TENANT]);
    let tenant = Running::new(&folder, "tenant scribble 0");
    let (mut weighing, process) = (tenant.weighing(&folder, ""), Pid::from_raw(tenant.child.id() as i32));
    nix::sys::ptrace::seize(process, nix::sys::ptrace::Options::empty()).unwrap();
    assert_says(weighing.fails(1), &["traces it, as a debugger does"]);
    tenant.ends_well();
    assert_says(weighing.fails(1), &["there is no such process, or it has ended"]);
}

#[test]
fn memory_that_has_been_scribbled_on_is_weighed_all_the_same() {
    if !can_build("c++ -static-libstdc++ -static-libgcc") {
        return;
    }
    let folder =
        built(&[("tenant", &format!("{} -static-libstdc++ -static-libgcc -Wl,--gc-sections", TENANT.1))]);
    for seed in 0..std::env::var("VTABLE_BENCH_MUTATIONS").map_or(12, |rounds| rounds.parse().unwrap()) {
        let tenant = Running::new(&folder, &format!("tenant scribble {seed}"));
        assert!(total(&tenant.weigh(), "objects") < 2000 + (1 << (seed % 12)), "{seed}");
        tenant.ends_well();
    }
}
