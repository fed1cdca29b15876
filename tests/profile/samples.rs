//! A sampled profile, which is the default. It samples with `perf_event_open`, or with ptrace where that is refused.
//!
//! Sampling is random, so these tests assert which sites have samples, and never how many.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use itertools::Itertools;
use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;

use super::{
    BUILD_FAMILY, BUILD_KINDS_CPP, BUILD_KINDS_RUST, signal_when_ready, source_location, with_compiler,
    with_each_sampler,
};
use crate::common::surroundings::{forbid_syscall, with_pre_exec, write_script};
use crate::common::tools::works;
use crate::common::{
    RunAndCheck, assert_no_file_contains, assert_says, build_programs, compile, contents,
    copy_program_sources, csv_rows, is_installed, program,
};

/// Profiles a shell script in `folder`, together with every program that it starts, and returns the JSON document.
fn profile_script(folder: &TempDir, script: &str) -> Value {
    program(folder, "profile --json -- sh -c").arg(script).json()
}

fn string_field<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap()
}

/// Returns the sites in one executable or library. A site's name starts with its file, as in `app+0x1262`.
///
/// Sites of the kind `unknown` are left out. They are in the start-up code, which has no unwind tables.
fn sites_in<'a>(profile: &'a Value, file: &str) -> Vec<&'a Value> {
    let prefix = format!("{file}+");
    let all_sites = profile["sites"].as_array().unwrap().iter();
    all_sites
        .filter(|site| string_field(site, "site").starts_with(&prefix) && site["kind"] != "unknown")
        .collect()
}

/// Returns `FUNCTION: KIND` for the sites in a test program's own functions, sorted and without repeats.
fn own_sites(profile: &Value, file: &str) -> Vec<String> {
    let mut labels = BTreeSet::new();
    for site in sites_in(profile, file) {
        let function = string_field(site, "function");
        // The standard libraries make calls of their own as a program starts and ends. Their functions have qualified
        // names, whereas the test programs' are either plain, or in the Rust crate `kinds`.
        if !function.contains("::") || function.starts_with("kinds::") {
            labels.insert(format!("{function}: {}", string_field(site, "kind")));
        }
    }
    labels.into_iter().collect()
}

/// Asserts that `file` has a site of this kind at a location from [`source_location`].
#[track_caller]
fn assert_has_site_at(profile: &Value, file: &str, kind: &str, location: &str) {
    let sites = sites_in(profile, file);
    let is_found =
        sites.iter().any(|site| site["kind"] == kind && string_field(site, "site").ends_with(location));
    assert!(is_found, "no {kind} at{location} in {file}: {:?}", own_sites(profile, file));
}

/// The sites of `kinds.cpp`, as [`own_sites`] lists them. Its call to the C library isn't dynamic, and isn't
/// among them.
const CPP_SITES: [&str; 7] = [
    "cast: cast",
    "chosen_once: dispatch",
    "inlined_wrapper: dispatch",
    "jump_table: switch",
    "table_tail_call: dispatch",
    "tail_call: dispatch",
    "virtual_call: dispatch",
];

#[test]
fn each_kind_is_charged_to_its_own_function_however_it_was_built() {
    let builds_with_symbols = [
        ("pie", "-O2"),
        ("fixed", "-O2 -fno-pie -no-pie -fno-plt -fcf-protection"),
        ("far", "-O2 -mcmodel=large"),
        ("debug", "-O0"),
        ("library.so", "-O2 -shared -fPIC"),
    ];
    let folder = copy_program_sources();
    for (name, flags) in builds_with_symbols {
        compile(&folder, name, &format!("{BUILD_KINDS_CPP} -g {flags}"));
    }
    compile(&folder, "stripped", &format!("{BUILD_KINDS_CPP} -g -O2 -s"));
    // `host` has no code of its own. Even its `main` is the library's.
    compile(&folder, "host", "c++ ./library.so");
    let profile =
        profile_script(&folder, "for each in pie fixed far debug host stripped; do ./$each long; done");

    for (name, _) in builds_with_symbols {
        assert_eq!(own_sites(&profile, name), CPP_SITES, "{name}");
        // These two sites are in the standard library's code, but must be shown on the lines that call it.
        assert_has_site_at(&profile, name, "dispatch", &source_location("kinds.cpp", "the user's line"));
        assert_has_site_at(&profile, name, "cast", &source_location("kinds.cpp", "the user's cast"));
    }

    // Without symbols, the sites have no function names, but they still have their kinds.
    let stripped_kinds =
        sites_in(&profile, "stripped").into_iter().map(|site| string_field(site, "kind")).counts();
    assert_eq!(stripped_kinds["cast"], 1, "{stripped_kinds:?}");
    assert_eq!(stripped_kinds["switch"], 1, "{stripped_kinds:?}");
    assert!(stripped_kinds["dispatch"] >= 5, "{stripped_kinds:?}");

    // A site has its line of source and its targets. Sampling can't tell how many calls it made.
    let debug_sites = sites_in(&profile, "debug");
    let virtual_call = debug_sites.iter().find(|site| site["function"] == "virtual_call").unwrap();
    assert!(string_field(virtual_call, "source").ends_with("sink = shape->area(2); }"), "{virtual_call}");
    assert!(virtual_call["calls"].is_null(), "{virtual_call}");
    let targets = virtual_call["commonest"].as_array().unwrap();
    let target_names = targets.iter().map(|target| string_field(target, "function")).sorted().collect_vec();
    assert_eq!(target_names, ["Circle::area", "Square::area"]);

    // Every site lists its targets from the most samples to the fewest.
    for site in profile["sites"].as_array().unwrap() {
        let targets = site["commonest"].as_array().unwrap();
        assert!(
            targets.iter().rev().is_sorted_by_key(|target| target["samples"].as_u64().unwrap()),
            "{site}"
        );
    }

    // These programs do little but dispatch. The two shares are the range of what removing it could gain.
    assert_eq!(profile["verdict"], "large");
    assert!(profile["low-share"].as_f64() < profile["high-share"].as_f64());
}

/// A retpoline replaces an indirect branch with a thunk, which is either shared or inlined. Samples in a shared thunk
/// must be charged to the site that called it.
#[test]
fn a_retpoline_is_a_dynamic_call_at_its_own_site() {
    if !is_installed("g++") {
        return;
    }
    let build = format!("{} -O2 -fcf-protection=none", with_compiler("g++", BUILD_KINDS_CPP));
    let folder = build_programs(&[
        ("thunk", &format!("{build} -mindirect-branch=thunk")),
        ("inline", &format!("{build} -mindirect-branch=thunk-inline")),
    ]);
    let profile = profile_script(&folder, "./thunk long; ./inline long");

    // With retpolines, gcc makes no jump table.
    let expected = CPP_SITES.into_iter().filter(|&site| site != "jump_table: switch").collect_vec();
    assert_eq!(own_sites(&profile, "thunk"), expected);
    assert_eq!(own_sites(&profile, "inline"), expected);
}

#[test]
fn rusts_downcast_is_a_cast_and_its_calls_through_the_got_are_no_dispatch() {
    let folder = build_programs(&[
        ("fast", &format!("{BUILD_KINDS_RUST} -g -Copt-level=3")),
        ("debug", &format!("{BUILD_KINDS_RUST} -g")),
    ]);
    let profile = profile_script(&folder, "./fast long; ./debug long");

    // The function `imports` calls the C library through the GOT, and must have no site in either build.
    assert_eq!(
        own_sites(&profile, "fast"),
        [
            "kinds::cast: cast",
            "kinds::hoisted: dispatch",
            "kinds::jump_table: switch",
            "kinds::tail_call: dispatch"
        ]
    );
    assert!(!own_sites(&profile, "debug").iter().any(|site| site.contains("imports")));

    for name in ["fast", "debug"] {
        for site in sites_in(&profile, name) {
            assert!(string_field(site, "site").contains(".rs:"), "{name}: {site}");
        }
        assert_has_site_at(&profile, name, "cast", &source_location("kinds.rs", "the user's cast"));
    }
}

#[test]
fn threads_and_children_are_sampled_in_one_run_and_ptrace_says_so() {
    let folder = build_programs(&[("one", BUILD_FAMILY), ("two", BUILD_FAMILY), ("three", BUILD_FAMILY)]);
    // `two` runs in the background, and `three` is deleted before the profile ends. Each run adds a line to `runs`.
    let script = "echo >>runs; ./one spin fork spawn; ./two exec spin & ./three spin; rm three";

    let commands = with_each_sampler(&folder, "profile --json -- sh -c");
    for (mut command, expected_sampler) in commands.into_iter().zip(["perf", "ptrace"]) {
        fs::copy(folder.path().join("two"), folder.path().join("three")).unwrap();
        let profile = command.arg(script).json();

        // The one site of `family.c` is in a function that is itself called `dispatch`.
        for name in ["one", "two", "three"] {
            assert_eq!(own_sites(&profile, name), ["dispatch: dispatch"], "{name}");
        }
        assert_eq!(sites_in(&profile, "two")[0]["program"], "two");

        // The machine itself may refuse `perf_event_open`, and then both commands use ptrace.
        let used_ptrace = profile["instrument"] == "ptrace";
        assert!(profile["instrument"] == expected_sampler || used_ptrace);
        assert_eq!(profile["notes"].to_string().contains("sampled with ptrace"), used_ptrace);
    }

    let runs = fs::read_to_string(folder.path().join("runs")).unwrap();
    assert_eq!(runs, "\n\n", "each of the two profiles runs the script once");
}

#[test]
fn a_program_that_is_written_over_keeps_its_samples_and_gets_no_other_programs_names() {
    let folder = build_programs(&[("app", &format!("{BUILD_FAMILY} -g"))]);
    let profile = profile_script(&folder, "./app spin; echo >app");

    assert!(profile["samples"].as_u64().unwrap() > 0);
    assert!(sites_in(&profile, "app").iter().all(|site| site["source"].is_null()));
    // Code that can no longer be read may have been dispatch.
    assert_ne!(profile["verdict"], "negligible");
}

#[test]
fn a_program_in_another_mount_namespace_is_read_from_its_own_files() {
    if !works("unshare --user --map-root-user --mount true") {
        return;
    }
    // Outside the namespace, `outer/app` is another program, and `outer/only` doesn't exist.
    let folder = build_programs(&[("app", &format!("{BUILD_FAMILY} -g")), ("decoy", BUILD_KINDS_CPP)]);
    let set_up = "mkdir inner outer; cp app inner/app; cp app inner/only; cp decoy outer/app";
    Command::new("sh").args(["-ec", set_up]).current_dir(&folder).succeeds();

    for mut command in
        with_each_sampler(&folder, "profile --json -- unshare --user --map-root-user --mount sh -c")
    {
        let profile = command.arg("mount --bind inner outer; outer/app spin; outer/only spin").json();
        for name in ["app", "only"] {
            assert_eq!(own_sites(&profile, name), ["dispatch: dispatch"], "{name}");
            assert_has_site_at(&profile, name, "dispatch", &source_location("family.c", "method();"));
        }
    }
}

#[test]
fn input_output_and_arguments_pass_through_and_secrets_stay_out_of_the_files() {
    const ESCAPE: &str = "\x1b";
    // Unless it is escaped, this name is a formula in a spreadsheet, markup in HTML and in Markdown, and the start of a
    // terminal's control sequence.
    let executable_name = format!("=1+1 <b>[x](y){ESCAPE}");

    // The line of the dynamic call gets the secret in a string and in a comment, among quotes that could
    // mislead a lexer.
    let folder = copy_program_sources();
    let source_path = folder.path().join("family.c");
    let source = fs::read_to_string(&source_path).unwrap();
    let call_with_secrets = r#"(void)'"', (void)"a\"s3cret", method(); // s3cret"#;
    fs::write(source_path, source.replace("method();", call_with_secrets)).unwrap();
    compile(&folder, &executable_name, "cc -O2 -g -pthread family.c");

    for mut command in with_each_sampler(&folder, "profile --time --out out --") {
        command.arg(folder.path().join(&executable_name)).args(["read", "spin", "say", "s3cret 'x'"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // The step `read` makes the program fail unless this input reaches it.
        child.stdin.take().unwrap().write_all(b"12345").unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success());

        // The program's own output comes first, then the profile, and last the race that would test a change.
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(printed.starts_with("said s3cret 'x'\n"), "{printed}");
        assert!(!printed.contains(ESCAPE));
        assert_says(&printed, &[r#"(void)'"', (void)"…", method();"#]);
        let last_line = printed.lines().last().unwrap();
        assert_says(last_line, &["vtable-bench race --", "read spin say"]);

        let files = contents(folder.path().join("out"));
        assert_eq!(
            files.keys().collect_vec(),
            ["index.html", "plots/sites.svg", "report.md", "results.json", "sites.csv"]
        );
        assert_no_file_contains(&files, &["s3cret", ESCAPE, folder.path().to_str().unwrap()]);
        assert!(!files["index.html"].contains("<b>"));
        assert!(!files["sites.csv"].contains("\n=1+1"));

        let busiest_site = &csv_rows(folder.path().join("out/sites.csv"))[0];
        assert_eq!(busiest_site["kind"], "dispatch", "{busiest_site:?}");
        assert_eq!(busiest_site["calls"], "", "{busiest_site:?}");

        program(&folder, "report out --out again").succeeds();
        assert!(contents(folder.path().join("again")) == files);
    }
}

#[test]
fn a_command_that_fails_or_is_short_gets_no_verdict() {
    /// A shell exits with this status if its last command wasn't found.
    const COMMAND_NOT_FOUND: i32 = 127;

    // The first write makes the file executable. The second leaves it without a `#!` line, since a shell runs such a
    // script too, and so must `profile`.
    let folder = build_programs(&[("family", BUILD_FAMILY)]);
    write_script(folder.path().join("script"), "");
    fs::write(folder.path().join("script"), "./family spin; absent").unwrap();

    for mut command in with_each_sampler(&folder, "profile --json --out out ./script") {
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(1));

        let profile: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(profile["exit-status"], COMMAND_NOT_FOUND);
        assert_eq!(profile["verdict"], "failed");
        // There is no estimate of a gain, but the sites that were sampled are still shown.
        assert!(profile["high-share"].is_null());
        assert!(!sites_in(&profile, "family").is_empty());
        assert_says(&contents(folder.path().join("out"))["report.md"], &["failed, with exit status 127"]);
    }

    for mut command in with_each_sampler(&folder, "profile --json true") {
        assert_eq!(command.json()["verdict"], "too-few-samples");
    }
}

#[test]
fn a_closed_pipe_ends_the_command_and_the_profile_is_kept() {
    let folder = copy_program_sources();
    for mut command in with_each_sampler(&folder, "profile --time --out out yes") {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();

        // Like `head -n 1`, this reads the first line of `yes`, and then closes the pipe.
        let mut stdout = child.stdout.take().unwrap();
        stdout.read_exact(&mut [0; "y\n".len()]).unwrap();
        drop(stdout);

        assert_eq!(child.wait().unwrap().code(), Some(1));
        assert_says(&contents(folder.path().join("out"))["report.md"], &["SIGPIPE"]);
    }
}

#[test]
fn signals_reach_the_command() {
    let folder = build_programs(&[("family", BUILD_FAMILY)]);

    // SIGINT ends the command, and the profile is then printed as usual.
    for mut command in with_each_sampler(&folder, "profile -- sh -c") {
        command.arg("./family spin say ready pause; :");
        assert_says(signal_when_ready(command, Signal::SIGINT), &["in dispatch", "race --rev"]);
    }

    // This shell handles SIGUSR1. It also stops itself, and must stay stopped until its own child continues it.
    let handle_signal = "trap 'echo heard; exit' USR1";
    let stop_for_a_while = "(sleep 0.2; echo ready; kill -CONT $$) & kill -STOP $$";
    for mut command in with_each_sampler(&folder, "profile -- sh -c") {
        command.arg(format!("{handle_signal}; {stop_for_a_while}; while :; do :; done"));
        assert!(signal_when_ready(command, Signal::SIGUSR1).starts_with("heard"));
    }
}

#[test]
fn what_cannot_run_gets_its_cause_and_its_remedy() {
    let folder = build_programs(&[("family", BUILD_FAMILY)]);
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

    // With no way to sample, the command isn't run at all: `fails` asserts that it printed nothing.
    let forbid_both_samplers = || {
        forbid_syscall(libc::SYS_perf_event_open)?;
        forbid_syscall(libc::SYS_ptrace)
    };
    let error = with_pre_exec(program(&folder, "profile echo ran"), forbid_both_samplers).fails(1);
    assert_says(error, &["ptrace", "--count"]);
}
