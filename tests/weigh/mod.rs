//! `weigh`, on real programs whose vtables and objects are known from elsewhere.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod files;
mod processes;

use serde_json::Value;

const LIBRARY: (&str, &str) = ("libzoo.so", "c++ -O2 -Wall -Wextra -Werror -shared -fPIC -DLIBRARY zoo.cpp");
const CPP: &str = "c++ -O2 -fsized-deallocation -Wall -Wextra -Werror -pthread zoo.cpp ./libzoo.so";
const RUST: &str = "rustc --edition 2024 -O -Dwarnings zoo.rs";

fn row<'a>(weighed: &'a Value, name: &str) -> &'a Value {
    let mut rows = weighed["types"].as_array().unwrap().iter();
    rows.find(|row| row["type"] == name).unwrap_or_else(|| panic!("{name} isn't in {weighed}"))
}

fn total(weighed: &Value, name: &str) -> u64 {
    weighed["totals"][name].as_u64().unwrap()
}

/// To within a share of the second, and a few more for what a stack holds by chance.
#[track_caller]
fn assert_near(found: u64, expected: u64, share: f64, few: u64, what: &str) {
    assert!(
        found.abs_diff(expected) <= (expected as f64 * share) as u64 + few,
        "{what}: {found} for {expected}"
    );
}
