//! What `weigh` predicts that a change would save, against what it really saves.
//!
//! Each pair is two programs that differ only in the change. The first is weighed, and the kernel says how much memory
//! each of them has. Run these tests with `--nocapture` to see the figures.

use serde_json::Value;
use tempfile::TempDir;

use super::running::WaitingProgram;
use super::{shell, total, type_row};
use crate::common::tools::works;
use crate::common::{RunAndCheck, assert_says, build_programs, copy_program_sources, program};

const OBJECTS: u32 = 300_000;
const BUILD_CPP: &str = "c++ -O2 -fsized-deallocation -Wall -Wextra -Werror layouts.cpp";
const BUILD_RUST: &str = "rustc --edition 2024 -O -Dwarnings layouts.rs";
/// Two runs of one program may differ by this much memory, so a smaller change is none.
const NOISE_BYTES: f64 = 100e3;

// These are the keys of the three changes in a group's JSON.
const NO_VTABLE: &str = "plain-change";
const ARENA: &str = "pooled-change";
const OTHER_LAYOUT: &str = "layout-change";

/// The bytes that a change adds, as predicted and as measured.
struct Outcome {
    low: f64,
    high: f64,
    real: f64,
}

impl Outcome {
    fn measure(folder: &TempDir, before: &str, after: &str, change: &str) -> Self {
        let before = WaitingProgram::start(folder, before);
        let after = WaitingProgram::start(folder, after);
        let real = after.anonymous_bytes() - before.anonymous_bytes();
        let predicted = before.weigh()["groups"][0][change].clone();
        before.assert_ends_well();
        after.assert_ends_well();
        Self { low: predicted["low"].as_f64().unwrap(), high: predicted["high"].as_f64().unwrap(), real }
    }

    /// Asserts that both ends of the prediction are within a tenth of the real change.
    #[track_caller]
    fn assert_is_close(&self, title: &str) {
        let per_object = |bytes: f64| bytes / f64::from(OBJECTS);
        println!("| {title} | {:.1} | {:.1} |", per_object(self.high), per_object(self.real));
        for predicted in [self.low, self.high] {
            let error = (predicted - self.real).abs();
            assert!(
                error <= NOISE_BYTES.max(0.1 * self.real.abs()),
                "{title}: {predicted} for {}",
                self.real
            );
        }
    }

    #[track_caller]
    fn assert_range_holds_real(&self, title: &str) {
        let range = self.low - NOISE_BYTES..=self.high + NOISE_BYTES;
        assert!(range.contains(&self.real), "{title}: {range:?} for {}", self.real);
    }
}

/// Builds `layouts.cpp` with some flags, and again with the macro that makes the change, and compares the two.
fn cpp_pair(flags: &str, change: &str) -> Outcome {
    let changed = match change {
        NO_VTABLE => "-DPLAIN",
        ARENA => "-DPACKED",
        _ => "-DFAT",
    };
    let folder = copy_program_sources();
    shell(&folder, &format!("{BUILD_CPP} {flags} -o before"));
    shell(&folder, &format!("{BUILD_CPP} {flags} {changed} -o after"));
    Outcome::measure(&folder, &format!("before {OBJECTS}"), &format!("after {OBJECTS}"), change)
}

const ONE_WORD: &str = "-DFIELDS='long side'";
const TWO_WORDS: &str = "-DFIELDS='long side, more'";
const THREE_WORDS: &str = "-DFIELDS='long side, more[2]'";
const ONE_INT: &str = "-DFIELDS='int side'";
/// The vtable pointer shares 16 bytes with the first field, so without it there would be padding.
const WORD_AND_VECTOR: &str = "-DFIELDS='long side; __m128 position'";
/// The vtable pointer has 16 bytes to itself.
const VECTOR_AND_WORD: &str = "-DFIELDS='__m128 position; long side'";

#[test]
fn the_predicted_change_to_a_cpp_program_is_the_real_one() {
    for (title, fields, flags, change) in [
        // malloc rounds sizes up. Without its vptr, an object of two words takes a chunk of 32 bytes as before, so it
        // saves nothing. One of three words takes 32 in place of 48, so it saves twice the vptr's size.
        ("24 bytes, to fat pointers", TWO_WORDS, "-DHANDLES=1", OTHER_LAYOUT),
        ("32 bytes, to fat pointers", THREE_WORDS, "-DHANDLES=1", OTHER_LAYOUT),
        (
            "in a vector with three handles each, to fat pointers",
            ONE_WORD,
            "-DHANDLES=3 -DPACKED",
            OTHER_LAYOUT,
        ),
        ("a binary tree, to fat pointers", ONE_WORD, "-DHANDLES=0 -DTREE", OTHER_LAYOUT),
        ("32 bytes, to no vtable", THREE_WORDS, "-DHANDLES=1", NO_VTABLE),
        ("from make_shared, to no vtable", ONE_WORD, "-DHANDLES=1 -DSHARED", NO_VTABLE),
        ("one int, in a vector, to no vtable", ONE_INT, "-DHANDLES=0 -DPACKED", NO_VTABLE),
        ("a word and a SIMD vector, to no vtable", WORD_AND_VECTOR, "-DHANDLES=0 -DPACKED", NO_VTABLE),
        ("a SIMD vector and a word, to no vtable", VECTOR_AND_WORD, "-DHANDLES=0 -DPACKED", NO_VTABLE),
        ("16 bytes, to an arena", ONE_WORD, "-DHANDLES=1", ARENA),
    ] {
        cpp_pair(&format!("-g {fields} {flags}"), change).assert_is_close(&format!("C++, {title}"));
    }
}

#[test]
fn the_predicted_change_to_a_rust_program_is_the_real_one() {
    let folder = build_programs(&[
        ("layouts", &format!("{BUILD_RUST} -g")),
        ("stripped", &format!("{BUILD_RUST} -Cstrip=symbols")),
    ]);
    for (holder, words, layout) in [
        ("box", 2, "thin"),
        ("box", 3, "thin"),
        ("rc", 2, "thin"),
        ("cell", 2, "thin"),
        ("cell", 3, "thin"),
        ("mutex", 2, "thin"),
        ("rwlock", 3, "thin"),
        ("cell", 2, "plain"),
    ] {
        let change = if layout == "thin" { OTHER_LAYOUT } else { NO_VTABLE };
        let title = format!("Rust, {words} words in a {holder}, to {layout}");
        let measure = |name| {
            let command = |layout| format!("{name} {layout} {holder} {words} {OBJECTS}");
            Outcome::measure(&folder, &command("fat"), &command(layout), change)
        };
        measure("layouts").assert_is_close(&title);
        measure("stripped").assert_range_holds_real(&title);
    }

    // A cell elsewhere in the program doesn't show that these objects are in one.
    for holder in ["mixed-box", "mixed-rc"] {
        let command = |layout| format!("layouts {layout} {holder} 2 {OBJECTS}");
        Outcome::measure(&folder, &command("fat"), &command("thin"), OTHER_LAYOUT)
            .assert_range_holds_real(holder);
    }
}

#[test]
fn without_debug_information_the_prediction_is_a_range_that_holds_the_real_change() {
    for fields in [ONE_INT, WORD_AND_VECTOR, VECTOR_AND_WORD] {
        cpp_pair(&format!("{fields} -DHANDLES=0 -DPACKED"), NO_VTABLE).assert_range_holds_real(fields);
    }
}

#[test]
fn split_debug_information_gives_the_same_layouts() {
    let build = format!("c++ -O2 -fno-sized-deallocation -g -gsplit-dwarf {ONE_INT} -DHANDLES=1 layouts.cpp");
    let folder = copy_program_sources();
    let weigh = || program(&folder, "weigh --json layouts").json();

    for version in ["-gdwarf-4", "-gdwarf-5"] {
        shell(&folder, &format!("{build} {version} -c -o layouts.o"));
        shell(&folder, "c++ layouts.o -o layouts");
        assert_eq!(type_row(&weigh(), "Thing")["object-bytes"], 16, "{version}");
    }

    if works("llvm-dwp --version") {
        shell(&folder, &format!("{build} -gdwarf-4 -c -o layouts.o; c++ layouts.o -o layouts"));
        shell(&folder, "llvm-dwp layouts.dwo -o layouts.dwp; rm layouts.dwo");
        assert_eq!(type_row(&weigh(), "Thing")["object-bytes"], 16);
    }

    shell(&folder, "rm -f layouts.dwo layouts.dwp");
    let weighing = weigh();
    assert_eq!(type_row(&weighing, "Thing")["object-bytes"], Value::Null);
    assert_says(weighing["notes"].to_string(), &[".dwo files that weren't found"]);
}

#[test]
fn the_conclusion_names_the_change_that_saves_the_most() {
    for (flags, objects, conclusion) in [
        (
            format!("{ONE_WORD} -DHANDLES=1"),
            OBJECTS,
            [
                "This is worth your time: putting the objects in an arena would save",
                "Start with the Shape hierarchy, where",
            ],
        ),
        (
            format!("{ONE_WORD} -DHANDLES=1 -DPACKED"),
            OBJECTS,
            [
                "This is worth your time: removing the vtable pointers would save",
                "Start with the Shape hierarchy, where",
            ],
        ),
        (
            format!("{ONE_WORD} -DHANDLES=1"),
            1000,
            ["This isn't worth your time: even the best change,", "the most in the Shape hierarchy"],
        ),
    ] {
        let folder = copy_program_sources();
        shell(&folder, &format!("{BUILD_CPP} -g {flags} -o layouts"));
        let layouts = WaitingProgram::start(&folder, &format!("layouts {objects}"));
        let weighing = layouts.weigh();
        assert_says(weighing["conclusion"].as_str().unwrap(), &conclusion);
        assert_eq!(type_row(&weighing, "Thing")["base"], "Shape");
        assert!(total(&weighing, "plain-bytes") <= total(&weighing, "thin-bytes"));

        // The standard library has a few objects in every C++ program, which get no row.
        let summary = layouts.weigh_command().arg("--markdown").succeeds();
        assert_says(&summary, &[conclusion[0], "| base or trait |", "| Shape |"]);
        assert_says(&summary, &["| with fat pointers |", "With fat pointers, the vtable pointer moves"]);
        assert!(!summary.contains("std::") && !layouts.weigh_command().succeeds().contains("libstdc++"));
        layouts.assert_ends_well();
    }
}
