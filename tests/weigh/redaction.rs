//! No string in the name of a type reaches a weighing's files.

use crate::common::{RunAndCheck, build_programs, contents, program};

#[test]
fn a_string_in_a_template_argument_is_hidden() {
    // Without RTTI, the names of the bases come from the debug information.
    for build in ["c++ -std=c++20 -O1 named.cpp", "c++ -std=c++20 -O1 -g -fno-rtti named.cpp"] {
        let folder = build_programs(&[("named", build)]);
        let weighing = program(&folder, "weigh --json --out out named").json();

        // The two types whose names differ only in their strings keep a row each.
        let rows = weighing["types"].as_array().unwrap();
        assert_eq!(rows.iter().filter(|row| row["type"] == r#"Spelled<"…">"#).count(), 2, "{weighing}");

        for (name, text) in contents(folder.path().join("out")) {
            for spelling in ["SEKRET", "(char)83", "'S', 'E'", "83, 69"] {
                assert!(!text.contains(spelling), "{build}: {name} has {spelling}");
            }
        }
    }
}
