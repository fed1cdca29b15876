//! A sampled profile, by the kernel's clock and by ptrace. Which sites have samples is asserted, and never how many.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use super::{C, CPP, RUST, built, line_of, signalled};
use crate::common::surroundings::{confined, forbid, write_script};
use crate::common::{Outcome, assert_says, contents, is_installed, program, rows};
use itertools::Itertools;
use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;

/// As it is, and where `perf_event_open` is refused.
fn both_ways(folder: &TempDir, arguments: &str) -> [Command; 2] {
    [program(folder, arguments), confined(program(folder, arguments), || forbid(libc::SYS_perf_event_open))]
}

fn profile(folder: &TempDir, script: &str) -> Value {
    program(folder, "profile --json -- sh -c").arg(script).json()
}

fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap()
}

/// Those in one file, less the start-up code that has no unwinding tables.
fn sites<'a>(document: &'a Value, file: &str) -> Vec<&'a Value> {
    let all = document["sites"].as_array().unwrap().iter();
    all.filter(|site| text(site, "site").starts_with(&format!("{file}+")) && site["kind"] != "unknown")
        .collect()
}

/// The functions of the standard libraries have their own calls, as a program starts and ends.
fn kinds(document: &Value, file: &str) -> String {
    let found = sites(document, file)
        .into_iter()
        .map(|site| format!("{} {}", text(site, "function"), text(site, "kind")));
    let found = found.filter(|site| !site.contains("::") || site.starts_with("kinds::"));
    found.collect::<BTreeSet<_>>().into_iter().join(", ")
}

#[track_caller]
fn assert_has_line(document: &Value, file: &str, kind: &str, line: &str) {
    let is_it = |site: &&Value| site["kind"] == kind && text(site, "site").ends_with(line);
    assert!(
        sites(document, file).iter().any(is_it),
        "no {kind} at{line} in {file}: {}",
        kinds(document, file)
    );
}

const CALLS: &str = "cast cast, chosen_once dispatch, inlined_wrapper dispatch, jump_table switch, \
    table_tail_call dispatch, tail_call dispatch, virtual_call dispatch";

#[test]
fn each_kind_is_charged_to_its_own_function_however_it_was_built() {
    let flags = [
        ("pie", "-O2"),
        ("fixed", "-O2 -fno-pie -no-pie -fno-plt -fcf-protection"),
        ("far", "-O2 -mcmodel=large"),
        ("debug", "-O0"),
        ("library.so", "-O2 -shared -fPIC"),
        ("stripped", "-O2 -s"),
    ];
    let commands = flags.map(|(name, flags)| (name, format!("{CPP} -g {flags}")));
    let folder = built(&commands.each_ref().map(|(name, command)| (*name, command.as_str())));
    Command::new("c++").args(["./library.so", "-o", "host"]).current_dir(&folder).succeeds();
    let document = profile(&folder, "for each in pie fixed far debug host stripped; do ./$each long; done");
    for (name, _) in &flags[..5] {
        assert_eq!(kinds(&document, name), CALLS, "{name}");
        assert_has_line(&document, name, "dispatch", &line_of("kinds.cpp", "the user's line"));
        assert_has_line(&document, name, "cast", &line_of("kinds.cpp", "the user's cast"));
    }
    let unnamed = sites(&document, "stripped").into_iter().map(|site| text(site, "kind")).counts();
    assert!(unnamed["cast"] == 1 && unnamed["switch"] == 1 && unnamed["dispatch"] >= 5, "{unnamed:?}");

    let site = sites(&document, "debug").into_iter().find(|site| site["function"] == "virtual_call").unwrap();
    assert!(text(site, "source").ends_with("sink = shape->area(2); }") && site["calls"].is_null(), "{site}");
    let targets = site["commonest"].as_array().unwrap().iter().map(|target| text(target, "function"));
    assert_eq!(targets.sorted().collect_vec(), ["Circle::area", "Square::area"]);
    for site in document["sites"].as_array().unwrap() {
        let targets = site["commonest"].as_array().unwrap().iter();
        assert!(targets.rev().is_sorted_by_key(|target| target["samples"].as_u64().unwrap()), "{site}");
    }
    assert!(
        document["verdict"] == "large" && document["low-share"].as_f64() < document["high-share"].as_f64()
    );
}

#[test]
fn a_retpoline_is_a_dynamic_call_at_its_own_site() {
    if !is_installed("g++") {
        return;
    }
    let command = |kind| format!("g{} -O2 -fcf-protection=none -mindirect-branch={kind}", &CPP[1..]);
    let folder = built(&[("thunk", &command("thunk")), ("inline", &command("thunk-inline"))]);
    let document = profile(&folder, "./thunk long; ./inline long");
    for name in ["thunk", "inline"] {
        // With retpolines, gcc makes no jump table.
        assert_eq!(kinds(&document, name), CALLS.replace("jump_table switch, ", ""), "{name}");
    }
}

#[test]
fn rusts_downcast_is_a_cast_and_its_calls_through_the_got_are_no_dispatch() {
    let folder = built(&[("fast", &format!("{RUST} -g -Copt-level=3")), ("debug", &format!("{RUST} -g"))]);
    let document = profile(&folder, "./fast long; ./debug long");
    let expected =
        "kinds::cast cast, kinds::hoisted dispatch, kinds::jump_table switch, kinds::tail_call dispatch";
    assert_eq!(kinds(&document, "fast"), expected);
    assert!(!kinds(&document, "debug").contains("imports"));
    for name in ["fast", "debug"] {
        assert!(sites(&document, name).iter().all(|site| text(site, "site").contains(".rs:")), "{name}");
        assert_has_line(&document, name, "cast", &line_of("kinds.rs", "the user's cast"));
    }
}

#[test]
fn threads_and_children_are_sampled_in_one_run_and_ptrace_says_so() {
    let folder = built(&[("one", C), ("two", C), ("three", C)]);
    let script = "echo >>runs; ./one spin fork spawn; ./two exec spin & ./three spin; rm three";
    for (mut command, instrument) in
        both_ways(&folder, "profile --json -- sh -c").into_iter().zip(["perf", "ptrace"])
    {
        fs::copy(folder.path().join("two"), folder.path().join("three")).unwrap();
        let document = command.arg(script).json();
        assert_eq!(["one", "two", "three"].map(|name| kinds(&document, name)), ["dispatch dispatch"; 3]);
        assert_eq!(sites(&document, "two")[0]["program"], "two");
        // The machine itself may refuse the first.
        assert!(document["instrument"] == instrument || document["instrument"] == "ptrace");
        assert_eq!(document["notes"].to_string().contains("by ptrace"), document["instrument"] == "ptrace");
    }
    assert_eq!(fs::read_to_string(folder.path().join("runs")).unwrap(), "\n\n");
}

#[test]
fn a_program_that_is_written_over_keeps_its_samples_and_gets_no_other_programs_names() {
    let folder = built(&[("app", &format!("{C} -g"))]);
    let document = profile(&folder, "./app spin; echo >app");
    assert!(
        document["samples"].as_u64() > Some(0)
            && sites(&document, "app").iter().all(|site| site["source"].is_null())
    );
    assert_ne!(document["verdict"], "negligible");
}

#[test]
fn input_output_and_arguments_pass_through_and_secrets_stay_out_of_the_files() {
    let (folder, name) = (built(&[]), "=1+1 <b>[x](y)\x1b");
    let source = fs::read_to_string(folder.path().join("family.c")).unwrap();
    let source = source.replace("method();", r#"(void)'"', (void)"a\"s3cret", method(); // s3cret"#);
    fs::write(folder.path().join("family.c"), source).unwrap();
    Command::new("cc")
        .args(["-O2", "-g", "-pthread", "family.c", "-o", name])
        .current_dir(&folder)
        .succeeds();
    for mut command in both_ways(&folder, "profile --time --out out --") {
        command.arg(folder.path().join(name)).args(["read", "spin", "say", "s3cret 'x'"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(b"12345").unwrap();
        let output = child.wait_with_output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(
            output.status.success() && printed.starts_with("said s3cret 'x'\n") && !printed.contains('\x1b')
        );
        assert_says(&printed, &[r#"(void)'"', (void)"…", method();"#]);
        assert_says(
            printed.lines().last().unwrap(),
            &["vtable-bench race --rev HEAD --rev . ", "read spin say"],
        );

        let files = contents(folder.path().join("out"));
        assert!(files.keys().eq(["index.html", "plots/sites.svg", "report.md", "results.json", "sites.csv"]));
        let leaks = ["s3cret", "\x1b", folder.path().to_str().unwrap()];
        assert!(files.values().all(|content| leaks.iter().all(|leak| !content.contains(leak))));
        assert!(!files["index.html"].contains("<b>") && !files["sites.csv"].contains("\n=1+1"));
        let top = &rows(folder.path().join("out/sites.csv"))[0];
        assert!(top["calls"].is_empty() && top["kind"] == "dispatch", "{top:?}");
        program(&folder, "report out --out again").succeeds();
        assert!(contents(folder.path().join("again")) == files);
    }
}

#[test]
fn a_command_that_fails_or_is_short_gets_no_verdict() {
    let folder = built(&[("family", C)]);
    write_script(folder.path().join("script"), "");
    // A shell runs one without `#!` too.
    fs::write(folder.path().join("script"), "./family spin; absent").unwrap();
    for mut command in both_ways(&folder, "profile --json --out out ./script") {
        let output = command.output().unwrap();
        let document: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(
            output.status.code() == Some(1)
                && document["exit-status"] == 127
                && document["verdict"] == "failed"
        );
        assert!(document["high-share"].is_null() && !sites(&document, "family").is_empty());
        assert_says(&contents(folder.path().join("out"))["report.md"], &["failed, with exit status 127"]);
    }
    for mut command in both_ways(&folder, "profile --json true") {
        assert_eq!(command.json()["verdict"], "too-few-samples");
    }
}

#[test]
fn a_closed_pipe_ends_the_command_and_the_profile_is_kept() {
    let folder = built(&[]);
    for mut command in both_ways(&folder, "profile --time --out out yes") {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(1));
        assert_says(&contents(folder.path().join("out"))["report.md"], &["SIGPIPE"]);
    }
}

#[test]
fn signals_reach_the_command() {
    let folder = built(&[("family", C)]);
    for mut command in both_ways(&folder, "profile -- sh -c") {
        command.arg("./family spin say ready pause; :");
        assert_says(signalled(command, Signal::SIGINT), &["in dispatch", "race --rev"]);
    }
    for mut command in both_ways(&folder, "profile -- sh -c") {
        // It also stops itself, and must stay so until it is told to go on.
        command.arg("trap 'echo heard; exit' USR1; (sleep 0.2; echo ready; kill -CONT $$) & kill -STOP $$; while :; do :; done");
        assert!(signalled(command, Signal::SIGUSR1).starts_with("heard"));
    }
}

#[test]
fn what_cannot_run_gets_its_cause_and_its_remedy() {
    let folder = built(&[("family", C)]);
    for (command, cause) in [
        ("./absent", "build it first"),
        ("absent", "isn't on the PATH"),
        ("family", "write ./family"),
        ("./family.c", "isn't executable"),
        (".", "is a folder"),
    ] {
        assert_says(program(&folder, "profile --out out --").arg(command).fails(1), &[cause]);
    }
    assert_says(program(&folder, "profile --time").fails(2), &["COMMAND"]);
    assert_says(program(&folder, "profile --time --count true").fails(2), &["cannot be used with"]);
    assert!(!folder.path().join("out").exists());

    let neither = || forbid(libc::SYS_perf_event_open).and(forbid(libc::SYS_ptrace));
    assert_says(confined(program(&folder, "profile echo ran"), neither).fails(1), &["ptrace", "--count"]);
}
