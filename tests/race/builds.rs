//! Whole races of source rivals: files, folders and packages, built plainly, with LTO, and with PGO.
//!
//! LTO is link-time optimisation, and PGO is profile-guided optimisation. No test here asserts a time. They check
//! figures that are exact, such as indirect calls and bytes, and what the race prints and records.

use itertools::Itertools;

use super::RaceFixture;
use crate::common::tools::{can_build, has_rusts_lld, real_path, works};
use crate::common::{
    HURRY_VARIABLE, RunAndCheck, assert_no_file_contains, assert_says, contents, csv_rows, program,
};

/// What a race's record says about the build of one rival.
struct RecordedBuild {
    rival: String,
    /// The SHA-256 of the rival's source files.
    source_hash: String,
    /// Whether its link orders have the functions shuffled, and not merely moved all together by padding.
    is_shuffled: bool,
}

/// Returns the build of each rival, from a race that had `--out out`.
fn recorded_builds(fixture: &RaceFixture) -> Vec<RecordedBuild> {
    let record = fixture.record_of_first_size();
    let rivals = record["scenario"]["rivals"].as_array().unwrap();
    let results = record["entries"].as_array().unwrap();

    let mut builds = Vec::new();
    for (rival, result) in rivals.iter().zip_eq(results) {
        builds.push(RecordedBuild {
            rival: rival["name"].as_str().unwrap().to_owned(),
            source_hash: result["built"]["hash"].as_str().unwrap().to_owned(),
            is_shuffled: result["built"]["is_shuffled"] == true,
        });
    }
    builds
}

/// What one of the examples of the docs must measure for each shape that it holds.
struct ExampleCosts {
    rival: &'static str,
    indirect_calls: f64,
    heap_bytes: f64,
}

/// The size of glibc's smallest malloc chunk, which is enough for any one shape.
const BOX_BYTES: f64 = 32.0;

const EXAMPLES: [ExampleCosts; 3] = [
    // Each shape is boxed, behind a fat pointer.
    ExampleCosts { rival: "boxed", indirect_calls: 1.0, heap_bytes: 16.0 + BOX_BYTES },
    // Each shape lies in the vector itself, as a tag and two words.
    ExampleCosts { rival: "enum", indirect_calls: 0.0, heap_bytes: 24.0 },
    // Each shape is boxed, behind a thin pointer.
    ExampleCosts { rival: "shapes", indirect_calls: 1.0, heap_bytes: 8.0 + BOX_BYTES },
];

#[test]
fn the_examples_of_the_docs_race_and_their_record_draws_again() {
    let fixture = RaceFixture::new();
    let mut race = fixture.race("boxed.rs enum.rs shapes.cpp --size 2k,256 --out out");
    let printed = race.env_remove(HURRY_VARIABLE).succeeds();
    assert_says(&printed, &["256 items, over", "2,000 items, over", "There are no indirect calls in enum."]);
    fixture.assert_nothing_is_left();

    // The sizes come in rising order, and the first rival is the baseline.
    let comparisons = csv_rows(fixture.path("out/comparisons.csv"))
        .iter()
        .map(|row| format!("{} {} {}", row["scenario"], row["mechanism"], row["baseline"]))
        .collect_vec();
    assert_eq!(
        comparisons,
        ["race-256 enum boxed", "race-256 shapes boxed", "race-2000 enum boxed", "race-2000 shapes boxed"]
    );

    for example in EXAMPLES {
        let rival = example.rival;
        let measured = |metric| fixture.measurement("race-256", rival, metric);
        assert_eq!(measured("indirect-calls"), example.indirect_calls, "{rival}");
        // Memory is for all 256 shapes. The state and its vector add a little.
        let overhead_bytes = measured("heap-bytes") - 256.0 * example.heap_bytes;
        assert!((0.0..256.0).contains(&overhead_bytes), "{rival}: {overhead_bytes}");
        // The size of the code leaves out the language's runtime, which an empty rival has too.
        assert!((100.0..4000.0).contains(&measured("code-bytes")), "{rival}");
    }

    let files = contents(fixture.path("out"));
    assert!(files.contains_key("plots/race.svg"));
    assert!(files.contains_key("plots/race-ratios.svg"));

    // The files hold no folder's path and no source code, such as the name `Triangle`, but only a hash of the source.
    let user_folder = fixture.folder.path().to_str().unwrap();
    let temporary_folder = fixture.temporary.path().to_str().unwrap();
    assert_no_file_contains(&files, &[user_folder, temporary_folder, "Triangle"]);
    assert!(recorded_builds(&fixture).iter().map(|build| &build.source_hash).all_unique());

    program(&fixture.folder, "report out --out again").succeeds();
    assert!(contents(fixture.path("again")) == files);
    let compared = program(&fixture.folder, "compare out again --json").json();
    let ratios = compared["comparisons"].as_array().unwrap();
    assert_eq!(ratios.len(), 4);
    for ratio in ratios {
        assert_eq!(ratio["first"], ratio["second"]);
    }
}

#[test]
fn folders_packages_spaces_and_one_name_twice_all_work() {
    let fixture = RaceFixture::new();

    // The first rival is a folder of C++ and C, with a header in `include`. What it prints mustn't spoil the
    // race's JSON.
    let shapes =
        fixture.read("shapes.cpp").replace("auto shapes = new State;", "auto shapes = new State; greet();");
    fixture.write("my code/a/shapes/main.cpp", &format!("#include \"greet.h\"\n{shapes}"));
    fixture.write("my code/a/shapes/include/greet.h", "extern \"C\" void greet();");
    fixture.write(
        "my code/a/shapes/more/greet.c",
        "#include <stdio.h>\nvoid greet(void) { puts(\"{\"); fputs(\"!\", stderr); }",
    );

    // The second is a Cargo package, in a folder of the same name, which depends on a package beside it.
    let manifest = |name| format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
    let dependencies = "[dependencies]\nseven.path = \"../seven\"";
    let library = fixture.read("enum.rs").replace("side, 7", "side, seven::seven()");
    fixture.write("my code/b/shapes/Cargo.toml", &(manifest("shapes") + dependencies));
    fixture.write("my code/b/shapes/src/lib.rs", &library);
    fixture.write("my code/b/seven/Cargo.toml", &manifest("seven"));
    fixture.write("my code/b/seven/src/lib.rs", "pub fn seven() -> u64 { 7 }");
    let files_before = contents(fixture.path("my code"));

    let document = fixture.race("'my code/a/shapes' 'my code/b/shapes/Cargo.toml' --size 100 --json").json();

    // Each name has as much of its path as tells the two apart.
    assert_eq!(document["comparisons"][0]["mechanism"], "b/shapes");
    assert_eq!(document["comparisons"][0]["baseline"], "a/shapes");
    assert_eq!(document["winners"][0]["scenario"], "race-100");
    assert!(contents(fixture.path("my code")) == files_before);
    fixture.assert_nothing_is_left();
}

#[test]
fn link_time_optimisation_keeps_its_link_orders_and_a_profile_is_used() {
    const WITHOUT_PGO: &str = "shapes [g++ -O2 -flto]";
    const WITH_PGO: &str = "shapes [g++ -O2 -flto +pgo]";

    if !can_build("g++ -flto -fprofile-generate") || !has_rusts_lld() {
        return;
    }
    let fixture = RaceFixture::new();
    fixture.race("shapes.cpp --cxx 'g++ -O2 -flto' --pgo --size 256 --out out").succeeds();

    let builds = recorded_builds(&fixture);
    assert_eq!(builds.iter().map(|build| &build.rival).collect_vec(), [WITHOUT_PGO, WITH_PGO]);
    assert!(builds.iter().all(|build| build.is_shuffled));

    let calls_without_pgo = fixture.measurement("race-256", WITHOUT_PGO, "indirect-calls");
    let calls_with_pgo = fixture.measurement("race-256", WITH_PGO, "indirect-calls");
    assert!(calls_with_pgo < calls_without_pgo, "the profile lets gcc guess the commoner type");
}

#[test]
fn a_profile_that_is_trained_at_several_sizes_still_knows_a_calls_targets() {
    // The instrumented program needs compiler-rt, and its counts need the llvm-profdata of the same LLVM.
    let has_matching_profdata = r#"major=$(clang++ -dumpversion | cut -d. -f1)
        "$(clang++ -print-prog-name=llvm-profdata)" merge --version | grep "LLVM version $major\.""#;
    if !can_build("clang++ -fprofile-generate") || !works(has_matching_profdata) {
        return;
    }
    let fixture = RaceFixture::new();
    fixture.race("shapes.cpp --cxx 'clang++ -O2' --pgo --size 256,20k --out out").succeeds();

    // The two types are about equally common, so a direct call to either one removes about half of the indirect calls.
    assert!(fixture.measurement("race-256", "shapes [clang++ -O2 +pgo]", "indirect-calls") < 0.6);
}

#[test]
fn without_its_tools_a_race_says_what_it_lacks_and_goes_on() {
    if !can_build("clang") {
        return;
    }
    let fixture = RaceFixture::new();
    fixture.write_summing_rival("sum.c", "");

    // This wrapper makes clang claim a version for which no llvm-profdata is installed.
    let clang = real_path("clang");
    let wrapper =
        format!("case $1 in --version) echo clang version 999;; *) exec {} \"$@\";; esac", clang.display());
    fixture.write("future-clang", &wrapper);

    // This `PATH` has no llvm-profdata, no valgrind, and no rustc to lead to lld.
    let mut race = fixture.race("sum.c --cc 'sh future-clang -O2' --pgo --size 1000 --out out");
    let printed = race.env("PATH", fixture.path_with_only(&["sh", "as", "ld"])).succeeds();

    // The PGO build is skipped, padding stands in for lld's shuffling, and the tracer counts in place of callgrind.
    assert_says(&printed, &["Skipped sum [sh future-clang -O2 +pgo]", "apt install llvm-999"]);
    assert_says(&printed, &["weren't shuffled", "to 16 different offsets"]);
    assert_eq!(fixture.record_of_first_size()["entries"][0]["pass"]["measured"]["is_traced"], true);
}

#[test]
fn a_rival_whose_work_is_gone_gets_no_verdict() {
    let fixture = RaceFixture::new();
    fixture.write_summing_rival("sum.c", "");
    // This rival gets the sum from a formula, without reading its items. Its name would also be a formula to a
    // spreadsheet, and a tag to a browser, unless it is escaped.
    fixture.write_summing_rival("=formula<b>.c", "return count * first + count * (count - 1) / 2");

    let printed = fixture.race("sum.c '=formula<b>.c' --size 20 --out out").succeeds();
    assert_says(printed, &["=formula<b> does no work on its items"]);
    assert_eq!(csv_rows(fixture.path("out/comparisons.csv")).len(), 0);

    // Both rivals are still measured. In the CSV file, an apostrophe before the name disarms the formula.
    assert!(fixture.measurement("race-20", "'=formula<b>", "instructions") < 1.0);
    assert!(fixture.measurement("race-20", "sum", "cycles") > 0.0);
    assert!(!fixture.read("out/index.html").contains("<b>"));
}
