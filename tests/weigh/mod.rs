//! The `weigh` command, on real programs whose vtables and objects are known from elsewhere: from binutils, from the
//! compiler's own output, or because the program counts them itself. The programs are in `tests/programs`.
//!
//! A *weighing* is the JSON document that `weigh --json` prints.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod counts;
mod files;
mod lineages;
mod llvm_ir;
mod predictions;
mod processes;
mod redaction;
mod running;
mod targets;

use std::process::Command;
use std::{env, fs};

use fastrand::Rng;
use serde_json::Value;
use tempfile::TempDir;

use crate::common::{RunAndCheck, program};

/// The shared library that `zoo.cpp` needs, as its file name and the command that builds it. It must be built first.
const ZOO_LIBRARY: (&str, &str) =
    ("libzoo.so", "c++ -O2 -Wall -Wextra -Werror -shared -fPIC -DLIBRARY zoo.cpp");
/// The command that builds `zoo.cpp`, which holds objects in each way that C++ can.
const BUILD_CPP_ZOO: &str = "c++ -O2 -fsized-deallocation -Wall -Wextra -Werror -pthread zoo.cpp ./libzoo.so";
/// The command that builds `zoo.rs`, which holds objects in each way that Rust can.
const BUILD_RUST_ZOO: &str = "rustc --edition 2024 -O -Dwarnings zoo.rs";

fn weigh_file(folder: &TempDir, file: &str) -> Value {
    program(folder, &format!("weigh --json {file}")).json()
}

/// Runs a shell command in `folder`, asserts that it succeeds, and returns its standard output with its lines intact.
fn shell(folder: &TempDir, command_line: &str) -> String {
    let output = Command::new("sh").args(["-ec", command_line]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{command_line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Returns the row of a weighing for one type.
fn type_row<'a>(weighing: &'a Value, type_name: &str) -> &'a Value {
    let rows = weighing["types"].as_array().unwrap();
    let row = rows.iter().find(|row| row["type"] == type_name);
    row.unwrap_or_else(|| panic!("{type_name} isn't in {weighing}"))
}

/// Returns one of a weighing's totals over all types, such as `vtable-bytes`.
fn total(weighing: &Value, name: &str) -> u64 {
    weighing["totals"][name].as_u64().unwrap()
}

/// How far a count may be from the true one, in either direction. The two parts are added together.
#[derive(Clone, Copy)]
struct Tolerance {
    /// A fraction of the true count.
    relative: f64,
    /// A fixed number, which allows for such things as the stale pointers that a stack holds by chance.
    absolute: u64,
}

impl Tolerance {
    const fn relative(relative: f64) -> Self {
        Self { relative, absolute: 0 }
    }

    const fn absolute(absolute: u64) -> Self {
        Self { relative: 0.0, absolute }
    }
}

/// Asserts that `found` is within `tolerance` of `expected`. `what` names the count in a failure's message.
#[track_caller]
fn assert_near(found: u64, expected: u64, tolerance: Tolerance, what: &str) {
    let allowed_error = (expected as f64 * tolerance.relative) as u64 + tolerance.absolute;
    assert!(found.abs_diff(expected) <= allowed_error, "{what}: {found} for {expected}");
}

/// Returns how many rounds of random damage a fuzzing test tries. Set `VTABLE_BENCH_MUTATIONS` for a longer search.
fn fuzzing_rounds(default: u32) -> u32 {
    match env::var("VTABLE_BENCH_MUTATIONS") {
        Ok(rounds) => rounds.parse().unwrap(),
        Err(_) => default,
    }
}

/// Overwrites random words of a file with values that are likely to upset a parser.
///
/// The damage doubles with each round, from 1 word to 256, and then starts again. The lightest three rounds of the nine
/// aim at the end of the file, where ELF's section headers and the others' symbols are.
fn mutate(file: &mut [u8], round: u32, random: &mut Rng) {
    const WORD_BYTES: usize = 8;
    const SECTION_HEADER_WORDS: usize = 250;

    let severity = round % 9;
    let words = file.len() / WORD_BYTES;
    let first_target = if severity < 3 { words.saturating_sub(SECTION_HEADER_WORDS) } else { 0 };

    for _ in 0..1 << severity {
        let target = WORD_BYTES * random.usize(first_target..words);

        // The new value is an extreme one, or else is made from another word of the file, and so may look plausible.
        let source = WORD_BYTES * random.usize(..words);
        let other = u64::from_le_bytes(file[source..source + WORD_BYTES].try_into().unwrap());
        let value =
            random.choice([0, 8, u64::MAX, u64::MAX - 7, 1 << 63, other, other ^ 8, other << 32]).unwrap();
        file[target..target + WORD_BYTES].copy_from_slice(&value.to_le_bytes());
    }
}

/// Weighs damaged copies of a file, and asserts that `weigh` neither panics nor crashes.
fn assert_survives_mutations(folder: &TempDir, file: &str, rounds: u32, random: &mut Rng) {
    let mut successes = 0;
    for round in 0..rounds {
        let mut bytes = fs::read(folder.path().join(file)).unwrap();
        mutate(&mut bytes, round, random);
        fs::write(folder.path().join("mutant"), bytes).unwrap();

        let output = program(folder, "weigh mutant").output().unwrap();
        if output.status.success() {
            successes += 1;
        } else {
            let error = String::from_utf8_lossy(&output.stderr);
            assert!(error.starts_with("error: can't weigh mutant"), "{file}, round {round}: {error}");
        }
    }
    // If every mutant were refused at once, the test would reach little of the code.
    assert!(successes > 0, "{file}");
}
