//! The `weigh` command, on real programs whose vtables and objects are known from elsewhere: from binutils, from the
//! compiler's own output, or because the program counts them itself. The programs are in `tests/programs`.
//!
//! A *weighing* is the JSON document that `weigh --json` prints.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod files;
mod processes;

use std::env;

use serde_json::Value;

/// The shared library that `zoo.cpp` needs, as its file name and the command that builds it. It must be built first.
const ZOO_LIBRARY: (&str, &str) =
    ("libzoo.so", "c++ -O2 -Wall -Wextra -Werror -shared -fPIC -DLIBRARY zoo.cpp");
/// The command that builds `zoo.cpp`, which holds objects in each way that C++ can.
const BUILD_CPP_ZOO: &str = "c++ -O2 -fsized-deallocation -Wall -Wextra -Werror -pthread zoo.cpp ./libzoo.so";
/// The command that builds `zoo.rs`, which holds objects in each way that Rust can.
const BUILD_RUST_ZOO: &str = "rustc --edition 2024 -O -Dwarnings zoo.rs";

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
