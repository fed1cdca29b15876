//! The groups with which a sampled profile opens, on programs whose one problem is known.
//!
//! Sampling is random, so these tests assert only which of two things has far more samples than the other.

use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;

use super::{source_location, with_each_sampler};
use crate::common::tools::can_build;
use crate::common::{RunAndCheck, assert_says, build_programs, csv_rows, is_installed, program, read_json};

const BUILD_PATTERNS: &str = "g++ -Wall -Wextra -Werror -O2 -g patterns.cpp";
const BUILD_ERASED_CPP: &str = "-std=c++17 -Wall -Wextra -Werror erased.cpp";
const BUILD_ERASED_RUST: &str = "rustc --edition 2024 -Dwarnings erased.rs";

fn profile(folder: &TempDir, command: &str) -> Value {
    program(folder, &format!("profile --json --out out -- {command}")).json()
}

fn samples(time: &Value) -> u64 {
    time["samples"].as_u64().unwrap()
}

fn first_site_of(group: &Value) -> &str {
    group["sites"][0].as_str().unwrap()
}

#[test]
fn a_chain_of_decorators_is_charged_to_the_forwarding_line() {
    let folder = build_programs(&[("app", BUILD_PATTERNS)]);
    let profile = profile(&folder, "./app decorators");

    let group = &profile["groups"][0];
    assert_eq!(group["name"], "the calls of Source objects");
    assert_eq!(group["study"], "forwarding");
    assert!(
        first_site_of(group).ends_with(&source_location("patterns.cpp", "the forwarding line")),
        "{group}"
    );
    assert!(2 * samples(&profile["sites"][0]) > samples(group), "{profile}");

    // The program does nothing but dispatch, and still some of its time would remain.
    assert!(profile["high-share"].as_f64().unwrap() < 0.99);
    assert!(group["low-share"].as_f64() < group["high-share"].as_f64());
}

#[test]
fn a_guarded_call_is_a_site_however_it_was_linked() {
    let builds = [
        ("pie", BUILD_PATTERNS.to_string()),
        ("fixed", format!("{BUILD_PATTERNS} -fno-pie -no-pie")),
        ("pic", format!("{BUILD_PATTERNS} -fPIC")),
        ("stripped", format!("{BUILD_PATTERNS} -s")),
    ];
    let folder = build_programs(&builds.each_ref().map(|(name, build)| (*name, build.as_str())));
    for (name, _) in builds {
        let profile = profile(&folder, &format!("./{name} guarded"));
        let group = &profile["groups"][0];
        assert_eq!(group["name"], "the guarded calls of Shape objects", "{name}");
        assert_eq!(profile["verdict"], "large", "{name}");
        assert_eq!(csv_rows(folder.path().join("out/sites.csv"))[0]["kind"], "guard");

        let line = source_location("patterns.cpp", "the guarded line");
        assert!(name == "stripped" || first_site_of(group).ends_with(&line), "{group}");
    }
}

#[test]
fn the_casts_within_one_hierarchy_are_one_group() {
    let folder = build_programs(&[("app", BUILD_PATTERNS)]);
    let profile = profile(&folder, "./app casts");

    let group = &profile["groups"][0];
    assert_eq!(group["name"], "the casts of Node objects");
    let sites = group["sites"].as_array().unwrap();
    for comment in ["the first cast", "the second cast"] {
        let line = source_location("patterns.cpp", comment);
        assert!(sites.iter().any(|site| site.as_str().unwrap().ends_with(&line)), "{group}");
    }

    let summary = program(&folder, "profile --markdown ./app casts").succeeds();
    assert!(summary.starts_with("Dispatch is worth your time"), "{summary}");
    assert_says(
        summary,
        &["of the whole run. Start with the casts of Node objects", "| The casts of Node objects"],
    );
}

#[test]
fn the_rest_of_the_time_names_the_users_line_that_called_it() {
    let folder = build_programs(&[("app", BUILD_PATTERNS)]);
    let profile = profile(&folder, "./app search");

    let caller = &profile["functions"][0]["callers"][0];
    let line = source_location("patterns.cpp", "the caller of the C library");
    assert!(caller["site"].as_str().unwrap().ends_with(&line), "{caller}");
    assert_ne!(profile["verdict"], "large");
}

/// Asserts that nearly all of the allocator's time is in the group of this name or, with `None`, in no group.
#[track_caller]
fn assert_allocates(folder: &TempDir, command: &str, expected_group: Option<&str>) {
    let profile = profile(folder, command);
    let at_sites = samples(&profile["shares"]["allocation"]);
    let other = samples(&profile["other-allocations"]);

    let Some(expected_group) = expected_group else {
        assert!(other > 10 * at_sites, "{command}: {}", profile["groups"]);
        assert!(!profile["other-allocations"]["callers"].as_array().unwrap().is_empty(), "{command}");
        return;
    };
    let groups = profile["groups"].as_array().unwrap();
    let in_group = groups.iter().find(|group| group["name"] == expected_group).map_or(0, samples);
    let names = groups.iter().map(|group| &group["name"]).collect_vec();
    assert!(
        in_group > 3 * (at_sites + other - in_group),
        "{command}: {names:?}, {}",
        profile["other-allocations"]
    );
}

#[test]
fn only_the_memory_of_a_type_erased_cpp_object_is_an_allocation_site() {
    let mut builds = vec![("gcc", "g++ -O2 -g"), ("no-lines", "g++ -O2"), ("debug", "g++ -O0 -g")];
    if can_build("clang++ -stdlib=libc++") {
        builds.extend([("clang", "clang++ -O2 -g"), ("libcxx", "clang++ -stdlib=libc++ -O2 -g")]);
    }
    let shapes = Some("the allocations of Shape objects");
    let kinds = [
        ("unique", shapes),
        ("raw", shapes),
        ("shared", shapes),
        ("function", Some("the allocations of std::function")),
        ("any", Some("the allocations of std::any")),
        ("vector", None),
        ("member", None),
        ("plain", None),
        ("hook", None),
    ];
    for (name, compiler) in builds {
        let folder = build_programs(&[(name, &format!("{compiler} {BUILD_ERASED_CPP}"))]);
        for (kind, group) in kinds {
            assert_allocates(&folder, &format!("./{name} {kind}"), group);
        }
    }
}

#[test]
fn only_the_memory_of_a_rust_trait_object_is_an_allocation_site() {
    let shapes = Some("the allocations of dyn Shape objects");
    let kinds = [
        ("boxed", shapes),
        ("shared", shapes),
        ("owned", shapes),
        ("closure", Some("the allocations of dyn Fn closures")),
        ("future", Some("the allocations of boxed futures")),
        ("vector", None),
        ("plain", None),
    ];
    for (name, flags) in [("lines", "-O -g"), ("no-lines", "-O"), ("lto", "-O -Clto")] {
        let folder = build_programs(&[(name, &format!("{BUILD_ERASED_RUST} {flags}"))]);
        for (kind, group) in kinds {
            assert_allocates(&folder, &format!("./{name} {kind}"), group);
        }
    }
}

#[test]
fn a_stripped_programs_allocations_keep_dispatch_from_being_dismissed() {
    for flags in ["-s", "-s -static"].into_iter().filter(|flags| can_build(&format!("g++ {flags}"))) {
        let folder = build_programs(&[("app", &format!("g++ -O2 {flags} {BUILD_ERASED_CPP}"))]);
        let all_samples = samples(&profile(&folder, "./app function"));
        let record = read_json(folder.path().join("out/results.json"));
        let other = &record["data"]["samples"]["other_allocations"];
        assert!(4 * other["unexplained"].as_u64().unwrap() > all_samples, "{flags}: {other}");
    }
}

#[test]
fn a_jump_table_is_found_whichever_linker_laid_it_out() {
    for linker in ["lld", "mold"].into_iter().filter(|linker| is_installed(&format!("ld.{linker}"))) {
        let folder = build_programs(&[
            ("cpp", &format!("g++ -O2 -fuse-ld={linker} kinds.cpp")),
            ("rust", &format!("rustc --edition 2024 -O -Clink-arg=-fuse-ld={linker} kinds.rs")),
        ]);
        for name in ["cpp", "rust"] {
            let profile = profile(&folder, &format!("./{name} long"));
            let sites = profile["sites"].as_array().unwrap().iter();
            let in_function = sites.filter(|site| site["function"].as_str().unwrap().ends_with("jump_table"));
            let kinds = in_function.map(|site| site["kind"].as_str().unwrap()).collect_vec();
            assert_eq!(kinds, ["switch"], "{name} by {linker}");
        }
    }
}

/// The program spends as long in page faults as in dispatch. Were the faults sampled as its own code, they would halve
/// the time that each sample stands for.
#[test]
fn a_page_fault_is_the_kernels_time_under_either_sampler() {
    let folder = build_programs(&[("app", BUILD_PATTERNS)]);
    for mut command in with_each_sampler(&folder, "profile --json ./app faults") {
        let profile = command.json();
        let functions = profile["functions"].as_array().unwrap();
        let at_faults =
            functions.iter().find(|function| function["function"] == "touch_fresh_pages").map_or(0, samples);
        assert!(
            3 * at_faults < samples(&profile["shares"]["dispatch"]),
            "{}: {at_faults}",
            profile["instrument"]
        );
    }
}
