//! `profile`, on real programs under the real valgrind.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::common::{Outcome, Row, assert_says, contents, is_installed, program, rows};
use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

const C: &str = "cc -O2 -Wall -Wextra -Werror -pthread family.c";
const CPP: &str = "c++ -Wall -Wextra -Werror kinds.cpp";
const RUST: &str = "rustc --edition 2024 -Dwarnings kinds.rs";

/// A folder with each program built in it, from a name and a command. `None` without valgrind.
fn built(programs: &[(&str, &str)]) -> Option<TempDir> {
    let folder = is_installed("valgrind").then(|| tempdir().unwrap())?;
    for (name, source) in contents(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs")) {
        fs::write(folder.path().join(name), source).unwrap();
    }
    for (name, command) in programs {
        let (compiler, flags) = command.split_once(' ').unwrap();
        Command::new(compiler).current_dir(&folder).args(flags.split(' ')).args(["-o", name]).succeeds();
    }
    Some(folder)
}

/// What it prints, and the rows of sites.csv.
fn profile(folder: &TempDir, script: &str) -> (String, Vec<Row>) {
    let printed = program(folder, "profile --out out -- sh -c").arg(script).succeeds();
    (printed, rows(folder.path().join("out/sites.csv")))
}

/// The kinds of a program's sites that ran this often.
fn kinds(sites: &[Row], program: &str, calls: u64) -> String {
    let found = sites.iter().filter(|site| site["program"] == program && site["calls"] == calls.to_string());
    // The C library has branches of its own in the function that is imported.
    found.filter(|site| !site["site"].starts_with("libc.")).map(|site| &site["kind"]).unique().join(" ")
}

fn site<'a>(sites: &'a [Row], program: &str, function: &str) -> &'a Row {
    sites.iter().find(|site| site["program"] == program && site["function"] == function).expect(function)
}

#[test]
fn dispatch_is_told_from_jump_tables_and_imports_in_c_and_cpp() {
    let flags = [
        ("pie", "-O2 -gdwarf-4"),
        ("stripped", "-O2 -s"),
        ("fixed", "-O2 -fno-pie -no-pie -fno-plt"),
        ("marked", "-O2 -fcf-protection -Wl,-z,ibtplt"),
        ("debug", "-O0"),
    ];
    let commands = flags.map(|(name, flags)| (name, format!("{CPP} {flags}")));
    let Some(folder) = built(&commands.each_ref().map(|(name, command)| (*name, command.as_str()))) else {
        return;
    };
    let (printed, sites) = profile(&folder, &flags.map(|(name, _)| format!("./{name}")).join("; "));
    for (name, _) in flags {
        let found = [1000, 1002, 1003, 1004, 1005, 1006, 1007].map(|calls| kinds(&sites, name, calls));
        assert_eq!(
            found,
            ["dispatch", "dispatch", "dispatch", "dispatch", "dispatch", "switch", "import"],
            "{name}"
        );
    }

    let columns = |site: &Row| ["targets", "top-share", "changes"].map(|column| site[column].clone());
    assert_eq!(columns(site(&sites, "pie", "virtual_call")), ["2", "0.9", "0.2"]);
    assert_eq!(columns(site(&sites, "pie", "tail_call")), ["2", "0.5", "1"]);
    assert_eq!(columns(site(&sites, "pie", "chosen_once")), ["1", "1", "0"]);
    assert!(site(&sites, "pie", "inlined_wrapper")["site"].ends_with(&users_line()));
    assert_says(printed, &["dynamic calls ran", "through jump tables", "Cache misses and lost inlining"]);
    assert_says(
        &contents(folder.path().join("out"))["report.md"],
        &["Square::area", "stripped+0x", "stripped from stripped"],
    );
}

#[test]
fn a_stripped_program_gets_its_own_lines_from_its_debug_file_and_its_imports_from_its_relocations() {
    let Some(folder) = built(&[("app", &format!("{CPP} -O2 -gdwarf-4 -fno-plt"))]) else { return };
    let split =
        "objcopy --only-keep-debug app app.debug && objcopy --strip-all --add-gnu-debuglink=app.debug app";
    Command::new("sh").args(["-c", split]).current_dir(&folder).succeeds();
    Command::new("objcopy")
        .args(["--rename-section", ".got=.table", "app", "moved"])
        .current_dir(&folder)
        .succeeds();
    let (_, sites) = profile(&folder, "./app; ./moved");
    assert!(site(&sites, "app", "inlined_wrapper")["site"].ends_with(&users_line()));
    assert_eq!(kinds(&sites, "moved", 1007), "import");
}

/// Where the call in an inlined `std::function` is to be shown.
fn users_line() -> String {
    let line = include_str!("programs/kinds.cpp").lines().position(|line| line.ends_with("the user's line"));
    format!(" kinds.cpp:{}", line.unwrap() + 1)
}

#[test]
fn rusts_calls_through_the_got_are_no_dispatch() {
    let [fast, stripped] =
        ["-Copt-level=3", "-Copt-level=3 -Cstrip=symbols"].map(|flags| format!("{RUST} {flags}"));
    let Some(folder) = built(&[("fast", &fast), ("stripped", &stripped), ("debug", RUST)]) else { return };
    let (_, sites) = profile(&folder, "./fast; ./stripped; ./debug");
    for name in ["fast", "stripped", "debug"] {
        let found = [1002, 1004, 1006, 1007].map(|calls| kinds(&sites, name, calls));
        let is_right = found
            .iter()
            .zip(["dispatch", "dispatch", "switch", "import"])
            .all(|(all, kind)| all.contains(kind));
        let dispatched = sites.iter().filter(|site| site["program"] == name && site["kind"] == "dispatch");
        let calls: u64 = dispatched.map(|site| site["calls"].parse::<u64>().unwrap()).sum();
        assert!(is_right && (2006..2100).contains(&calls), "{name}: {found:?}, {calls}");
    }
    assert_eq!(site(&sites, "fast", "kinds::tail_call")["targets"], "2");
}

#[test]
fn threads_and_children_are_counted_once_each() {
    let Some(folder) = built(&[("one", C), ("two", C)]) else { return };
    let (printed, sites) =
        profile(&folder, "./one 20 thread fork spawn exec 600000 fork exec 1; ./two 7 & exit");
    assert_eq!(site(&sites, "one", "dispatch")["calls"], "658321");
    assert_eq!(site(&sites, "two", "dispatch")["calls"], "7");
    assert_says(printed, &["program starts instructions", " one 4 ", " two 1 "]);
}

#[test]
fn what_cannot_be_counted_is_said_and_withholds_the_verdict() {
    let [bare, thunk, inline] = [
        "-static -s",
        "-fcf-protection=none -mindirect-branch=thunk",
        "-fcf-protection=none -mindirect-branch=thunk-inline -mfunction-return=thunk -s",
    ]
    .map(|flags| format!("g{C} {flags}"));
    let programs = [("bare", &*bare), ("thunk", &thunk), ("inline", &inline)];
    let Some(folder) = is_installed("gcc").then(|| built(&programs)).flatten() else { return };
    // `cat` waits for the killer, which outlives the shell that it kills.
    let script = r#"./bare 7001 fork; ./thunk 900; ./inline 80; sh -c 'sh -c "kill -9 $$"; :' | cat"#;
    let (printed, sites) = profile(&folder, script);
    assert_eq!(kinds(&sites, "bare", 7001), "dispatch");
    assert_says(printed, &["no verdict on the whole command"]);
    let page = &contents(folder.path().join("out"))["report.md"];
    assert_says(
        page,
        &["1 process are left out", "980 calls went through retpolines", "1 process are missing"],
    );
}

#[test]
fn input_output_and_arguments_pass_through_and_stay_out_of_the_record() {
    let name = "=1+1 <b>[x](y)\x1b";
    let Some(folder) = built(&[(name, &format!("{C} -gdwarf-4"))]) else { return };
    let secret = "s3cret %p 'x'\nfn=(1) --time out of memory";
    let mut command = program(&folder, "profile --time --json --out out --");
    command.arg(folder.path().join(name)).args(["read", "say", secret]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"12345").unwrap();
    let output = child.wait_with_output().unwrap();
    let complaint = String::from_utf8(output.stderr).unwrap();
    assert_eq!(complaint.matches(&format!("said {secret}\n")).count(), 1, "{complaint}");
    assert_says(complaint, &["50 times slower"]);

    let document: Value = serde_json::from_slice(&output.stdout).unwrap();
    let top = &document["sites"][0];
    assert!(top["calls"] == 12345 && top["command"] == "vtable-bench study devirtualise", "{top}");
    assert!(!document["warnings"].to_string().contains("Valgrind"));
    // Without its input, the second run would have failed.
    assert!(document["exit-status"] == 0 && document["cpu-ms"].is_number(), "{}", document["conclusion"]);

    let files = contents(folder.path().join("out"));
    assert!(files.keys().eq(["index.html", "plots/sites.svg", "report.md", "results.json", "sites.csv"]));
    let leaks = ["s3cret", "\x1b", folder.path().to_str().unwrap()];
    assert!(files.values().all(|content| leaks.iter().all(|leak| !content.contains(leak))));
    assert!(!files["index.html"].contains("<b>") && !files["sites.csv"].contains("\n=1+1"));
    program(&folder, "report out --out again").succeeds();
    assert!(contents(folder.path().join("again")) == files);
}

#[test]
fn a_command_that_fails_shows_what_was_gathered() {
    let Some(folder) = built(&[("family", C)]) else { return };
    let printed = program(&folder, "profile ./family say hello 5000 fail").succeeds();
    assert!(printed.starts_with("said hello"), "{printed}");
    assert_says(printed, &["5,000 calls to 1 target", "failed, with exit status 3"]);
}

#[test]
fn an_interrupted_command_shows_what_was_gathered() {
    let Some(folder) = built(&[("family", C)]) else { return };
    let mut command = program(&folder, "profile --time -- sh -c");
    command
        .arg("./family 5000 say ready pause; :")
        .process_group(0)
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let (mut child, mut printed) = (command.spawn().unwrap(), String::new());
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.read_line(&mut printed).unwrap();
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    output.read_to_string(&mut printed).unwrap();
    assert!(child.wait().unwrap().success());
    let phrases =
        ["5,000 calls to 1 target", "(SIGINT), with exit status 130", "the first run was interrupted"];
    assert_says(printed.split_whitespace().join(" "), &phrases);
}

#[test]
fn what_cannot_run_gets_its_cause_and_its_remedy() {
    let Some(folder) = built(&[("family", C)]) else { return };
    for (command, cause) in [
        ("./absent", "build it first"),
        ("absent", "isn't on the PATH"),
        ("family", "write ./family"),
        ("./family.c", "isn't executable"),
        (".", "is a folder"),
    ] {
        assert_says(program(&folder, "profile --out out --").arg(command).fails(1), &[cause]);
    }
    assert_says(program(&folder, "profile -- ./family").env("PATH", "").fails(1), &["apt install valgrind"]);
    assert_says(program(&folder, "profile --time").fails(2), &["COMMAND"]);
    assert!(!folder.path().join("out").exists());

    let output = program(&folder, "profile -- ./family 5000 avx-512").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_says(String::from_utf8_lossy(&output.stdout), &["5,000 calls to 1 target"]);
    assert_says(
        String::from_utf8_lossy(&output.stderr),
        &["an instruction that it can't run", "-march=native"],
    );
}
