//! `profile --count`, under the real valgrind.

use std::process::Command;

use super::{C, CPP, RUST, line_of, signalled};
use crate::common::tools::can_build;
use crate::common::{Outcome, Row, assert_says, contents, is_installed, program, rows};
use itertools::Itertools;
use nix::sys::signal::Signal;
use tempfile::TempDir;

/// `None` without valgrind.
fn built(programs: &[(&str, &str)]) -> Option<TempDir> {
    is_installed("valgrind").then(|| super::built(programs))
}

/// What it prints, and the rows of sites.csv.
fn profile(folder: &TempDir, script: &str) -> (String, Vec<Row>) {
    let printed = program(folder, "profile --count --out out -- sh -c").arg(script).succeeds();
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
        ("far", "-O2 -mcmodel=large"),
    ];
    let commands = flags.map(|(name, flags)| (name, format!("{CPP} {flags}")));
    let Some(folder) = built(&commands.each_ref().map(|(name, command)| (*name, command.as_str()))) else {
        return;
    };
    let (printed, sites) = profile(&folder, &flags.map(|(name, _)| format!("./{name}")).join("; "));
    // There, each direct call is to a register.
    assert_eq!(
        [1004, 1006, 1007].map(|calls| kinds(&sites, "far", calls).contains("dispatch")),
        [true, false, false]
    );
    for (name, _) in &flags[..5] {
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
    assert!(
        site(&sites, "pie", "inlined_wrapper")["site"].ends_with(&line_of("kinds.cpp", "the user's line"))
    );
    assert_says(printed, &["dynamic calls ran", "through jump tables", "without --count", "race --rev HEAD"]);
    assert!(sites.iter().all(|site| site["low-ms"].is_empty() && site["high-ms"].is_empty()));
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
    assert!(
        site(&sites, "app", "inlined_wrapper")["site"].ends_with(&line_of("kinds.cpp", "the user's line"))
    );
    assert_eq!(kinds(&sites, "moved", 1007), "import");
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
    if !can_build("gcc -static") {
        return;
    }
    let Some(folder) = built(&programs) else { return };
    // `cat` waits for the killer, which outlives the shell that it kills.
    let script = r#"./bare 7001 fork; ./thunk 900; ./inline 80; sh -c 'sh -c "kill -9 $$"; :' | cat"#;
    let (printed, sites) = profile(&folder, script);
    assert_eq!(kinds(&sites, "bare", 7001), "dispatch");
    assert_says(printed, &["Some more weren't counted"]);
    let page = &contents(folder.path().join("out"))["report.md"];
    assert_says(
        page,
        &["1 process are left out", "980 calls went through retpolines", "1 process are missing"],
    );
}

#[test]
fn a_command_that_fails_shows_what_was_gathered() {
    let Some(folder) = built(&[("family", C)]) else { return };
    for (mishap, cause) in
        [("fail", "failed, with exit status 3"), ("avx-512", "an instruction that it can't run")]
    {
        let output = program(&folder, "profile --count ./family 5000").arg(mishap).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_says(String::from_utf8_lossy(&output.stdout), &["5,000 calls to 1 target"]);
        assert_says(String::from_utf8_lossy(&output.stderr), &[cause]);
    }
    assert_says(
        program(&folder, "profile --count ./family").env("PATH", "").fails(1),
        &["apt install valgrind"],
    );
}

#[test]
fn an_interrupted_command_shows_what_was_gathered() {
    let Some(folder) = built(&[("family", C)]) else { return };
    let mut command = program(&folder, "profile --count -- sh -c");
    command.arg("./family 5000 say ready pause; :");
    assert_says(
        signalled(command, Signal::SIGINT),
        &["5,000 calls to 1 target", "(SIGINT), with exit status 130"],
    );
}

#[test]
fn the_document_has_the_counts_and_no_argument() {
    let Some(folder) = built(&[("family", C)]) else { return };
    let secret = "s3cret %p 'x'\nfn=(1) --time out of memory";
    let document = program(&folder, "profile --count --json ./family 12345 say").arg(secret).json();
    assert!(document["sites"][0]["calls"] == 12345 && document["verdict"] == "untimed", "{document}");
    assert!(document["warnings"] == serde_json::json!([]) && !document.to_string().contains("s3cret"));
    assert!(["cpu-ms", "high-share", "prices"].iter().all(|key| document.get(key).unwrap().is_null()));
}
