//! The count of a process's objects is right, or is a range that holds the truth, or comes with no conclusion.
//!
//! `programs/hideouts.cpp` keeps objects of the class `Item` in many awkward places, and prints how many are alive.

use std::env;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::running::{TrueCounts, WaitingProgram, count_for_type};
use super::{BUILD_CPP_ZOO, BUILD_RUST_ZOO, Tolerance, ZOO_LIBRARY, assert_near, total, type_row};
use crate::common::skip::skip;
use crate::common::tools::works;
use crate::common::{RunAndCheck, assert_says, build_programs, program};

const BUILD_HIDEOUTS: &str = "c++ -std=c++17 -O2 -g -Wall -Wextra -Werror -pthread hideouts.cpp";
/// The environment variable that names the folder of another glibc's libraries. `.ci/run` unpacks Debian's newest.
const OTHER_GLIBC_VARIABLE: &str = "VTABLE_BENCH_OTHER_GLIBC";
const OTHER_ALLOCATORS: [&str; 2] = ["libjemalloc.so.2", "libmimalloc.so.2"];
/// A stack may hold a few stale vtable pointers, which can count as objects.
const STRAY_OBJECTS: Tolerance = Tolerance::absolute(3);
/// Under another allocator, the pointer to any reused block can make one more dead object seem alive.
const STRAY_FOREIGN_OBJECTS: Tolerance = Tolerance::absolute(50);
/// The zoos leave fewer such pointers than `hideouts` does.
const STRAY_FOREIGN_ZOO_OBJECTS: Tolerance = Tolerance::absolute(10);

/// The places where, under glibc's malloc, both ends of the range are the truth.
const CERTAIN_PLACES: [&str; 11] = [
    "boxed",
    "reserved",
    "shared",
    "read-only",
    "reused",
    "array",
    "members-in-vector",
    "members-in-map",
    "deque",
    "thread-stack",
    "after-main-thread",
];
/// The places where the destroyed items look like the living.
const DOUBTFUL_PLACES: [&str; 2] = ["pool", "optionals"];

/// A weighing of `hideouts`, with the number of items that were alive.
struct WeighedHideout {
    weighing: Value,
    truth: u64,
    place: &'static str,
}

impl WeighedHideout {
    /// `preloaded` is the library of another allocator, or is empty.
    fn new(folder: &TempDir, place: &'static str, preloaded: &str) -> Self {
        let hideouts = WaitingProgram::start_with_library(folder, &format!("hideouts {place}"), preloaded);
        let weighed =
            Self { weighing: hideouts.weigh(), truth: hideouts.printed_lines[0].parse().unwrap(), place };
        hideouts.assert_ends_well();

        let accounted =
            weighed.weighing["memory"].as_object().unwrap().values().map(|bytes| bytes.as_u64().unwrap());
        assert_eq!(accounted.sum::<u64>(), total(&weighed.weighing, "resident-bytes"), "{place}");
        weighed
    }

    fn items(&self, column: &str) -> u64 {
        count_for_type(&self.weighing, "Item", column)
    }

    #[track_caller]
    fn assert_range_holds_truth(&self, tolerance: Tolerance) {
        let range = self.items("min-objects")..=self.items("max-objects");
        let nearest = self.truth.clamp(*range.start(), *range.end());
        assert_near(nearest, self.truth, tolerance, &format!("{}, from {range:?}", self.place));
    }

    #[track_caller]
    fn assert_has_no_conclusion(&self, reason: &str) {
        assert_eq!(self.weighing["is-worthwhile"], Value::Null, "{}", self.place);
        assert_says(self.weighing["conclusion"].as_str().unwrap(), &["There is no conclusion", reason]);
    }
}

fn assert_counts_under_glibc(folder: &TempDir) {
    for place in CERTAIN_PLACES {
        let weighed = WeighedHideout::new(folder, place, "");
        weighed.assert_range_holds_truth(STRAY_OBJECTS);
        for column in ["min-objects", "objects", "max-objects"] {
            assert_near(weighed.items(column), weighed.truth, STRAY_OBJECTS, &format!("{column} of {place}"));
        }
        assert_eq!(total(&weighed.weighing, "unread-bytes"), 0, "{place}");
    }
    for place in DOUBTFUL_PLACES {
        let weighed = WeighedHideout::new(folder, place, "");
        weighed.assert_range_holds_truth(STRAY_OBJECTS);
        weighed.assert_has_no_conclusion("a live one can't be told from a destroyed one");
    }
}

/// Weighs a build of a zoo, and asserts that the range of each type's objects holds what the program itself counts.
fn assert_ranges_hold_for_zoo(folder: &TempDir, name: &str, preloaded: &str, tolerance: Tolerance) {
    let zoo = WaitingProgram::start_with_library(folder, &format!("{name} 20000"), preloaded);
    let weighing = zoo.weigh();
    for line in &zoo.printed_lines {
        let truth = TrueCounts::parse(line);
        let [min, max] =
            ["min-objects", "max-objects"].map(|end| count_for_type(&weighing, truth.type_name, end));
        let what = format!("{line} in {name} {preloaded}, from {min} to {max}");
        assert_near(truth.objects.clamp(min, max), truth.objects, tolerance, &what);
    }
    zoo.assert_ends_well();
}

#[test]
fn objects_in_awkward_places_are_counted_or_bounded() {
    let folder = build_programs(&[("hideouts", BUILD_HIDEOUTS)]);
    assert_counts_under_glibc(&folder);

    // The search for objects sees neither of these rightly. Only the checks do.
    for place in ["misaligned", "unknown-free-list"] {
        WeighedHideout::new(&folder, place, "").assert_range_holds_truth(STRAY_OBJECTS);
    }

    for place in ["far-into-reserved", "inaccessible"] {
        let weighed = WeighedHideout::new(&folder, place, "");
        let item_bytes =
            weighed.truth * type_row(&weighed.weighing, "Item")["object-bytes"].as_u64().unwrap();
        assert_near(total(&weighed.weighing, "unread-bytes"), item_bytes, Tolerance::relative(0.01), place);
        weighed.assert_has_no_conclusion("couldn't be read");
    }
}

#[test]
fn another_version_of_glibc_gives_the_same_counts() {
    let Ok(glibc) = env::var(OTHER_GLIBC_VARIABLE) else {
        return skip(format!("{OTHER_GLIBC_VARIABLE} names no other glibc"));
    };
    let link =
        format!("-Wl,--dynamic-linker={glibc}/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,{glibc}");
    let folder = build_programs(&[
        ("hideouts", &format!("{BUILD_HIDEOUTS} {link}")),
        ZOO_LIBRARY,
        ("zoo", &format!("{BUILD_CPP_ZOO} {link}")),
    ]);
    assert_counts_under_glibc(&folder);

    assert_ranges_hold_for_zoo(&folder, "zoo", "", STRAY_OBJECTS);
}

#[test]
fn under_jemalloc_and_mimalloc_each_range_holds_the_truth() {
    // The dynamic linker only complains of a library that it can't preload.
    if !OTHER_ALLOCATORS
        .iter()
        .all(|library| works(&format!("LD_PRELOAD={library} grep -q {library} /proc/self/maps")))
    {
        return;
    }
    let folder = build_programs(&[
        ("hideouts", BUILD_HIDEOUTS),
        ZOO_LIBRARY,
        ("cpp", BUILD_CPP_ZOO),
        ("rust", BUILD_RUST_ZOO),
    ]);

    for allocator in OTHER_ALLOCATORS {
        for place in CERTAIN_PLACES.into_iter().chain(DOUBTFUL_PLACES) {
            let weighed = WeighedHideout::new(&folder, place, allocator);
            weighed.assert_range_holds_truth(STRAY_FOREIGN_OBJECTS);
            if ["boxed", "array", "deque"].contains(&place) {
                assert_near(weighed.items("objects"), weighed.truth, Tolerance::relative(0.01), place);
            }
        }

        for name in ["cpp", "rust"] {
            assert_ranges_hold_for_zoo(&folder, name, allocator, STRAY_FOREIGN_ZOO_OBJECTS);
        }
    }
}

/// However a vtable loses its symbol, its objects are still counted.
#[test]
fn vtables_without_symbols_are_found_by_their_shape() {
    const LTO: &str = "clang++ -flto -fvisibility=hidden -fwhole-program-vtables -fuse-ld=lld";
    let mut builds = vec![format!("{BUILD_CPP_ZOO} -Wl,-x"), format!("{BUILD_CPP_ZOO} -s")];
    if works(&format!("{LTO} main.cpp")) {
        builds.push(format!("{LTO} -O2 -pthread zoo.cpp ./libzoo.so"));
    }

    for build in builds {
        let folder = build_programs(&[ZOO_LIBRARY, ("zoo", &build)]);
        let zoo = WaitingProgram::start(&folder, "zoo 2000");
        let weighing = zoo.weigh();
        // A constant is known to be an object only by its symbol.
        for truth in
            zoo.printed_lines.iter().map(|line| TrueCounts::parse(line)).filter(|truth| truth.objects > 1)
        {
            let what = format!("{} from `{build}`", truth.type_name);
            assert_near(
                count_for_type(&weighing, truth.type_name, "objects"),
                truth.objects,
                STRAY_OBJECTS,
                &what,
            );
        }
        zoo.assert_ends_well();
    }
}

/// The objects of clang's relative vtables can't be recognised. They stand here for whatever a future linker may do.
#[test]
fn objects_whose_vtables_are_not_recognised_leave_no_conclusion() {
    const RELATIVE: &str = "clang++ -fexperimental-relative-c++-abi-vtables -fuse-ld=lld -fno-rtti";
    if !works(&format!("{RELATIVE} main.cpp")) {
        return;
    }
    let folder = build_programs(&[(
        "layouts",
        &format!("{RELATIVE} -O2 -DFIELDS=long(side) -DHANDLES=1 layouts.cpp"),
    )]);
    let layouts = WaitingProgram::start(&folder, "layouts 50000");
    let weighing = layouts.weigh();
    assert_says(weighing["conclusion"].as_str().unwrap(), &["There is no conclusion", "weren't recognised"]);
    assert_near(total(&weighing, "max-objects"), 50_000, Tolerance::relative(0.01), "objects");
    layouts.assert_ends_well();
}

#[test]
fn a_command_is_the_program_that_has_the_objects_whatever_runs_after_it() {
    let folder = build_programs(&[("hideouts", BUILD_HIDEOUTS)]);
    // bash becomes the last command of its line. In the second line, the main thread ends long before the program.
    for line in ["sleep 0.5 | ./hideouts boxed && sleep 0.2", "sleep 0.5 | ./hideouts after-main-thread"] {
        let mut weigh: Command = program(&folder, "weigh --json -- bash -c");
        let weighing = weigh.arg(line).stdin(Stdio::null()).json();
        // At its peak, the program has twice as many items as it ends with.
        assert!((50_000..=100_003).contains(&count_for_type(&weighing, "Item", "objects")), "{line}");
    }
}
