//! `profile --count`, which counts every indirect branch exactly, under the real valgrind.
//!
//! Counts are exact, so the tests compare them with what the programs' sources say. Valgrind is slow to start, so a
//! test builds all its programs first, and then profiles one shell script that runs them in turn.

use std::process::Command;

use itertools::Itertools;
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    BUILD_FAMILY, BUILD_KINDS_CPP, BUILD_KINDS_RUST, signal_when_ready, source_location, with_compiler,
};
use crate::common::tools::can_build;
use crate::common::{
    CsvRow, RunAndCheck, assert_says, build_programs, compile, contents, copy_program_sources, csv_rows,
    is_installed, program,
};

// `kinds.cpp` runs each of its sites a different number of times, so that a site can be recognised by its count even in
// a stripped executable. `kinds.rs` has four of these sites, with the same counts.
const VIRTUAL_CALLS: u64 = 1000;
const VIRTUAL_TAIL_CALLS: u64 = 1002;
const TABLE_TAIL_CALLS: u64 = 1003;
/// The calls to a function pointer or closure that is chosen before its loop.
const HOISTED_CALLS: u64 = 1004;
const STD_FUNCTION_CALLS: u64 = 1005;
const JUMP_TABLE_JUMPS: u64 = 1006;
const IMPORT_CALLS: u64 = 1007;

/// The results of one run of `profile --count`.
struct CountedProfile {
    printed: String,
    /// The rows of `sites.csv`.
    sites: Vec<CsvRow>,
    /// The text of `report.md`.
    report: String,
}

impl CountedProfile {
    /// Profiles a shell script in `folder`, together with every program that it starts.
    fn of_script(folder: &TempDir, script: &str) -> Self {
        let printed = program(folder, "profile --count --out out -- sh -c").arg(script).succeeds();
        let out = folder.path().join("out");
        Self { printed, sites: csv_rows(out.join("sites.csv")), report: contents(out)["report.md"].clone() }
    }

    /// Returns the distinct kinds of those sites in `program` that ran exactly `calls` times.
    fn kinds_of_sites_with(&self, program: &str, calls: u64) -> Vec<&str> {
        let mut kinds = Vec::new();
        for site in &self.sites {
            // The C library has branches of its own in the imported function, which run as often as the import.
            let is_in_libc = site["site"].starts_with("libc.");
            if site["program"] == program && site["calls"] == calls.to_string() && !is_in_libc {
                kinds.push(site["kind"].as_str());
            }
        }
        kinds.into_iter().unique().collect()
    }

    /// Returns the first site in one function of `program`.
    fn site(&self, program: &str, function: &str) -> &CsvRow {
        let found = self.sites.iter().find(|site| site["program"] == program && site["function"] == function);
        found.expect(function)
    }
}

/// Asserts that the call in `inlined_wrapper` is shown on the user's line, and not inside `std::function`'s header.
#[track_caller]
fn assert_wrapped_call_has_the_users_line(profile: &CountedProfile, program: &str) {
    let site = &profile.site(program, "inlined_wrapper")["site"];
    assert!(site.ends_with(&source_location("kinds.cpp", "the user's line")), "{site}");
}

/// How the calls at one site must be spread over its targets, as the columns of `sites.csv` give it.
struct TargetSpread {
    function: &'static str,
    targets: &'static str,
    /// The fraction of the calls that went to the commonest target.
    top_share: &'static str,
    /// The fraction of the calls that went to another target than the call before.
    changes: &'static str,
}

#[test]
fn dispatch_is_told_from_jump_tables_and_imports_in_c_and_cpp() {
    if !is_installed("valgrind") {
        return;
    }
    // Each build has other instructions for the same branches.
    let usual_builds = [
        ("pie", "-O2 -gdwarf-4"),
        ("stripped", "-O2 -s"),
        ("fixed", "-O2 -fno-pie -no-pie -fno-plt"),
        ("marked", "-O2 -fcf-protection -Wl,-z,ibtplt"),
        ("debug", "-O0"),
    ];
    let folder = copy_program_sources();
    for (name, flags) in usual_builds {
        compile(&folder, name, &format!("{BUILD_KINDS_CPP} {flags}"));
    }
    compile(&folder, "far", &format!("{BUILD_KINDS_CPP} -O2 -mcmodel=large"));
    let profile = CountedProfile::of_script(&folder, "./pie; ./stripped; ./fixed; ./marked; ./debug; ./far");

    for (name, _) in usual_builds {
        for (calls, kind) in [
            (VIRTUAL_CALLS, "dispatch"),
            (VIRTUAL_TAIL_CALLS, "dispatch"),
            (TABLE_TAIL_CALLS, "dispatch"),
            (HOISTED_CALLS, "dispatch"),
            (STD_FUNCTION_CALLS, "dispatch"),
            (JUMP_TABLE_JUMPS, "switch"),
            (IMPORT_CALLS, "import"),
        ] {
            assert_eq!(profile.kinds_of_sites_with(name, calls), [kind], "{name}, {calls} calls");
        }
    }

    // In the large code model, even a direct call goes through a register. That mustn't be taken for dispatch.
    assert!(profile.kinds_of_sites_with("far", HOISTED_CALLS).contains(&"dispatch"));
    assert!(!profile.kinds_of_sites_with("far", JUMP_TABLE_JUMPS).contains(&"dispatch"));
    assert!(!profile.kinds_of_sites_with("far", IMPORT_CALLS).contains(&"dispatch"));

    for expected in [
        // One call in ten goes to the other type, so the target changes there and back.
        TargetSpread { function: "virtual_call", targets: "2", top_share: "0.9", changes: "0.2" },
        // The two types take turns.
        TargetSpread { function: "tail_call", targets: "2", top_share: "0.5", changes: "1" },
        TargetSpread { function: "chosen_once", targets: "1", top_share: "1", changes: "0" },
    ] {
        let site = profile.site("pie", expected.function);
        assert_eq!(site["targets"], expected.targets, "{site:?}");
        assert_eq!(site["top-share"], expected.top_share, "{site:?}");
        assert_eq!(site["changes"], expected.changes, "{site:?}");
    }
    assert_wrapped_call_has_the_users_line(&profile, "pie");

    // Counting gives no times, so the output says how to get them.
    assert!(profile.sites.iter().all(|site| site["low-ms"].is_empty() && site["high-ms"].is_empty()));
    assert_says(
        &profile.printed,
        &["dynamic calls ran", "through jump tables", "without --count", "race --rev HEAD"],
    );
    // The report names targets where it can, and says that the symbols were stripped from the program `stripped`.
    assert_says(&profile.report, &["Square::area", "stripped+0x", "stripped from stripped"]);
}

#[test]
fn a_stripped_program_gets_its_own_lines_from_its_debug_file_and_its_imports_from_its_relocations() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = build_programs(&[("app", &format!("{BUILD_KINDS_CPP} -O2 -gdwarf-4 -fno-plt"))]);
    let objcopy = |arguments: &str| {
        Command::new("objcopy").args(arguments.split(' ')).current_dir(&folder).succeeds();
    };
    objcopy("--only-keep-debug app app.debug");
    objcopy("--strip-all --add-gnu-debuglink=app.debug app");
    // In this copy, the GOT can't be found by its section's name.
    objcopy("--rename-section .got=.table app moved");

    let profile = CountedProfile::of_script(&folder, "./app; ./moved");
    assert_wrapped_call_has_the_users_line(&profile, "app");
    assert_eq!(profile.kinds_of_sites_with("moved", IMPORT_CALLS), ["import"]);
}

/// rustc calls a function of another crate or library through the GOT, with an indirect call and no PLT stub.
#[test]
fn rusts_calls_through_the_got_are_no_dispatch() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = build_programs(&[
        ("fast", &format!("{BUILD_KINDS_RUST} -Copt-level=3")),
        ("stripped", &format!("{BUILD_KINDS_RUST} -Copt-level=3 -Cstrip=symbols")),
        ("debug", BUILD_KINDS_RUST),
    ]);
    let profile = CountedProfile::of_script(&folder, "./fast; ./stripped; ./debug");

    for name in ["fast", "stripped", "debug"] {
        // A loop may also call the standard library in each lap, so a count can belong to sites of several kinds.
        for (calls, kind) in [
            (VIRTUAL_TAIL_CALLS, "dispatch"),
            (HOISTED_CALLS, "dispatch"),
            (JUMP_TABLE_JUMPS, "switch"),
            (IMPORT_CALLS, "import"),
        ] {
            let kinds = profile.kinds_of_sites_with(name, calls);
            assert!(kinds.contains(&kind), "{name}, {calls} calls: {kinds:?}");
        }

        // The runtime makes a few dynamic calls of its own. One import that was taken for dispatch would add 1,007.
        let dispatch_sites =
            profile.sites.iter().filter(|site| site["program"] == name && site["kind"] == "dispatch");
        let dynamic_calls: u64 = dispatch_sites.map(|site| site["calls"].parse::<u64>().unwrap()).sum();
        let programs_own_calls = VIRTUAL_TAIL_CALLS + HOISTED_CALLS;
        assert!((programs_own_calls..2100).contains(&dynamic_calls), "{name}: {dynamic_calls}");
    }
    assert_eq!(profile.site("fast", "kinds::tail_call")["targets"], "2");
}

#[test]
fn a_cast_is_counted_at_the_users_line_and_two_counts_are_compared() {
    if !is_installed("valgrind") {
        return;
    }
    let build = "g++ -O2 -gdwarf-4 patterns.cpp";
    let folder = build_programs(&[
        ("stub", build),
        ("got", &format!("{build} -fno-plt")),
        ("static", &format!("{build} -static-libstdc++")),
    ]);
    let profile = CountedProfile::of_script(
        &folder,
        "for each in stub got static; do ./$each counted-casts 7001; done",
    );
    for name in ["stub", "got", "static"] {
        let site = profile.site(name, "is_number");
        assert_eq!((site["kind"].as_str(), site["calls"].as_str()), ("cast", "7001"), "{name}");
        assert!(site["site"].ends_with(&source_location("patterns.cpp", "the first cast")), "{site:?}");
        // The virtual calls that the run-time library makes for each cast are part of it.
        assert!(!profile.kinds_of_sites_with(name, 7001).contains(&"dispatch"), "{name}");
    }
    assert_says(&profile.printed, &["21,003 casts"]);

    let summary =
        program(&folder, "profile --count --markdown --out after ./stub counted-casts 3000").succeeds();
    assert_says(summary, &["in is\\_number | cast | 3,000 |"]);
    let compared = program(&folder, "compare out after").succeeds();
    assert_says(compared, &["casts in is_number 21,003 3,000 −18,003", "Casts fell from 21,003 to 3,000."]);
    let counts = &program(&folder, "compare --json out after").json()["counts"];
    assert_eq!(counts[1], json!({"group": "all", "name": "casts", "first": 21_003, "second": 3000}));
}

#[test]
fn threads_and_children_are_counted_once_each() {
    // These are the calls that `family.c` makes for each of these steps.
    const THREAD: u64 = 300;
    const FORK: u64 = 4000;
    const SPAWN: u64 = 50_000;

    if !is_installed("valgrind") {
        return;
    }
    let folder = build_programs(&[("one", BUILD_FAMILY), ("two", BUILD_FAMILY)]);
    // The shell exits without waiting for `two`.
    let script = "./one 20 thread fork spawn exec 600000 fork exec 1; ./two 7 & exit";
    let profile = CountedProfile::of_script(&folder, script);

    let calls_of_one = 20 + THREAD + FORK + SPAWN + 600_000 + FORK + 1;
    assert_eq!(profile.site("one", "dispatch")["calls"], calls_of_one.to_string());
    assert_eq!(profile.site("two", "dispatch")["calls"], "7");
    // This is a table of programs. `one` starts four times: from the shell, by `spawn`, and twice by `exec`.
    assert_says(profile.printed, &["program starts instructions", " one 4 ", " two 1 "]);
}

#[test]
fn what_cannot_be_counted_is_said_and_withholds_the_verdict() {
    if !can_build("gcc -static") || !is_installed("valgrind") {
        return;
    }
    let build = with_compiler("gcc", BUILD_FAMILY);
    let folder = build_programs(&[
        // Callgrind can't see a stripped static program fork, so the child's counts would include its parent's.
        ("bare", &format!("{build} -static -s")),
        // A retpoline reaches its target with a `ret`, so callgrind sees no indirect branch.
        ("thunk", &format!("{build} -fcf-protection=none -mindirect-branch=thunk")),
        (
            "inline",
            &format!(
                "{build} -fcf-protection=none -mindirect-branch=thunk-inline -mfunction-return=thunk -s"
            ),
        ),
    ]);
    // A shell that gets SIGKILL writes no counts. `cat` waits for the killer, which outlives the shell that it kills.
    let killed_shell = r#"sh -c 'sh -c "kill -9 $$"; :' | cat"#;
    let script = format!("./bare 7001 fork; ./thunk 900; ./inline 80; {killed_shell}");
    let profile = CountedProfile::of_script(&folder, &script);

    assert_eq!(profile.kinds_of_sites_with("bare", 7001), ["dispatch"]);
    assert_says(&profile.printed, &["Some more weren't counted"]);
    // The counts of the child of `bare` are left out, the retpolines have 900 + 80 calls, and the shell's are missing.
    assert_says(
        &profile.report,
        &["1 process are left out", "980 calls went through retpolines", "1 process are missing"],
    );
}

#[test]
fn a_command_that_fails_shows_what_was_gathered() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = build_programs(&[("family", BUILD_FAMILY)]);
    for (last_step, cause) in
        [("fail", "failed, with exit status 3"), ("avx-512", "an instruction that it can't run")]
    {
        let output = program(&folder, "profile --count ./family 5000").arg(last_step).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_says(String::from_utf8_lossy(&output.stdout), &["5,000 calls to 1 target"]);
        assert_says(String::from_utf8_lossy(&output.stderr), &[cause]);
    }

    let error_without_valgrind = program(&folder, "profile --count ./family").env("PATH", "").fails(1);
    assert_says(error_without_valgrind, &["apt install valgrind"]);
}

#[test]
fn an_interrupted_command_shows_what_was_gathered() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = build_programs(&[("family", BUILD_FAMILY)]);
    // The final `:` keeps the shell from replacing itself with `family`, so the signal has to reach a grandchild.
    let mut profile = program(&folder, "profile --count -- sh -c");
    profile.arg("./family 5000 say ready pause; :");

    let printed = signal_when_ready(profile, Signal::SIGINT);
    assert_says(printed, &["5,000 calls to 1 target", "(SIGINT), with exit status 130"]);
}

#[test]
fn the_document_has_the_counts_and_no_argument() {
    if !is_installed("valgrind") {
        return;
    }
    let folder = build_programs(&[("family", BUILD_FAMILY)]);
    // Valgrind copies the command line into its output. Parts of this argument could be mistaken there for a line of a
    // callgrind dump, or for one of valgrind's own messages.
    let awkward_secret = "s3cret %p 'x'\nfn=(1) --time out of memory";
    let document = program(&folder, "profile --count --json ./family 12345 say").arg(awkward_secret).json();

    assert_eq!(document["sites"][0]["calls"], 12345, "{document}");
    assert_eq!(document["verdict"], "untimed");
    assert_eq!(document["warnings"], json!([]));
    assert!(!document.to_string().contains("s3cret"));

    // The keys for times are still there, so that a script can read either kind of profile.
    for key in ["cpu-ms", "high-share", "prices"] {
        assert_eq!(document.get(key), Some(&Value::Null), "{key}");
    }
}
