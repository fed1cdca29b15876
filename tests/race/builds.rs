//! Whole races, of each kind of rival and of build.

use itertools::Itertools;
use serde_json::Value;

use super::Desk;
use crate::common::tools::{can_build, has_rusts_lld, real_path, works};
use crate::common::{HURRY, Outcome, assert_says, contents, program, rows};

fn builds(heat: &Value) -> Vec<(&str, &Value)> {
    let [rivals, entries] =
        [&heat["scenario"]["rivals"], &heat["entries"]].map(|all| all.as_array().unwrap());
    rivals
        .iter()
        .zip_eq(entries)
        .map(|(rival, entry)| (rival["name"].as_str().unwrap(), &entry["built"]))
        .collect()
}

#[test]
fn the_examples_of_the_docs_race_and_their_record_draws_again() {
    let desk = Desk::new();
    let printed =
        desk.race("boxed.rs enum.rs shapes.cpp --size 2k,256 --out out").env_remove(HURRY).succeeds();
    assert_says(&printed, &["256 items, over", "2,000 items, over", "There are no indirect calls in enum."]);
    desk.assert_tidy();

    let compared = rows(desk.path("out/comparisons.csv"));
    let compared = compared
        .iter()
        .map(|row| ["scenario", "mechanism", "baseline"].map(|column| &row[column]).iter().join(" "));
    let expected =
        ["race-256 enum boxed", "race-256 shapes boxed", "race-2000 enum boxed", "race-2000 shapes boxed"];
    assert_eq!(compared.collect_vec(), expected);
    let of_all = |metric| ["boxed", "enum", "shapes"].map(|rival| desk.figure("race-256", rival, metric));
    assert_eq!(of_all("indirect-calls"), [1.0, 0.0, 1.0]);
    for (heap, bytes_an_item) in of_all("heap-bytes").into_iter().zip([16 + 32, 24, 8 + 32]) {
        assert!((0.0..256.0).contains(&(heap - f64::from(256 * bytes_an_item))), "{heap}");
    }
    assert!(of_all("code-bytes").iter().all(|bytes| (100.0..4000.0).contains(bytes)));

    let files = contents(desk.path("out"));
    assert!(files.contains_key("plots/race.svg") && files.contains_key("plots/race-ratios.svg"));
    for private in [desk.folder.path().to_str().unwrap(), desk.temporary.path().to_str().unwrap(), "Triangle"]
    {
        assert!(files.values().all(|text| !text.contains(private)), "{private}");
    }
    assert!(builds(&desk.heat()).iter().map(|(_, built)| built["hash"].as_str().unwrap()).all_unique());

    program(&desk.folder, "report out --out again").succeeds();
    assert!(contents(desk.path("again")) == files);
    let compared = program(&desk.folder, "compare out again --json").json();
    let ratios = compared["comparisons"].as_array().unwrap();
    assert!(ratios.len() == 4 && ratios.iter().all(|ratio| ratio["first"] == ratio["second"]));
}

#[test]
fn folders_packages_spaces_and_one_name_twice_all_work() {
    let desk = Desk::new();
    let shapes =
        desk.read("shapes.cpp").replace("auto shapes = new State;", "auto shapes = new State; greet();");
    desk.write("my code/a/shapes/main.cpp", &format!("#include \"greet.h\"\n{shapes}"));
    desk.write("my code/a/shapes/include/greet.h", "extern \"C\" void greet();");
    desk.write(
        "my code/a/shapes/more/greet.c",
        "#include <stdio.h>\nvoid greet(void) { puts(\"{\"); fputs(\"!\", stderr); }",
    );
    let manifest = |name| format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
    desk.write(
        "my code/b/shapes/Cargo.toml",
        &(manifest("shapes") + "[dependencies]\nseven.path = \"../seven\""),
    );
    desk.write(
        "my code/b/shapes/src/lib.rs",
        &desk.read("enum.rs").replace("side, 7", "side, seven::seven()"),
    );
    desk.write("my code/b/seven/Cargo.toml", &manifest("seven"));
    desk.write("my code/b/seven/src/lib.rs", "pub fn seven() -> u64 { 7 }");
    let before = contents(desk.path("my code"));

    let printed = desk.race("'my code/a/shapes' 'my code/b/shapes/Cargo.toml' --size 100 --json").succeeds();
    let document: Value = serde_json::from_str(&printed).unwrap();
    let comparison = &document["comparisons"][0];
    assert_eq!([&comparison["mechanism"], &comparison["baseline"]], ["b/shapes", "a/shapes"]);
    assert!(document["winners"][0]["scenario"] == "race-100" && contents(desk.path("my code")) == before);
    desk.assert_tidy();
}

#[test]
fn link_time_optimisation_keeps_its_placements_and_a_profile_is_used() {
    if !can_build("g++ -flto -fprofile-generate") || !has_rusts_lld() {
        return;
    }
    let desk = Desk::new();
    desk.race("shapes.cpp --cxx 'g++ -O2 -flto' --pgo --size 256 --out out").succeeds();
    let (record, names) = (desk.heat(), ["shapes [g++ -O2 -flto]", "shapes [g++ -O2 -flto +pgo]"]);
    assert_eq!(builds(&record).iter().map(|(name, _)| *name).collect_vec(), names);
    assert!(builds(&record).iter().all(|(_, built)| built["is_shuffled"] == true));
    let [plain, trained] = names.map(|name| desk.figure("race-256", name, "indirect-calls"));
    assert!(trained < plain, "the profile lets gcc guess the commoner type");
}

#[test]
fn a_profile_that_is_trained_at_several_sizes_still_knows_a_calls_targets() {
    // The instrumented program needs compiler-rt, and its counts need the llvm-profdata of the same LLVM.
    let has_matching_profdata = r#"major=$(clang++ -dumpversion | cut -d. -f1)
        "$(clang++ -print-prog-name=llvm-profdata)" merge --version | grep "LLVM version $major\.""#;
    if !can_build("clang++ -fprofile-generate") || !works(has_matching_profdata) {
        return;
    }
    let desk = Desk::new();
    desk.race("shapes.cpp --cxx 'clang++ -O2' --pgo --size 256,20k --out out").succeeds();
    assert!(desk.figure("race-256", "shapes [clang++ -O2 +pgo]", "indirect-calls") < 0.6);
}

#[test]
fn without_its_tools_a_race_says_what_it_lacks_and_goes_on() {
    if !can_build("clang") {
        return;
    }
    let desk = Desk::new();
    desk.write_sum("sum.c", "");
    // It has no llvm-profdata of its own, and this PATH has neither that, nor rustc's linker, nor valgrind.
    let clang = real_path("clang");
    let script =
        format!("case $1 in --version) echo clang version 999;; *) exec {} \"$@\";; esac", clang.display());
    desk.write("future-clang", &script);
    let mut race = desk.race("sum.c --cc 'sh future-clang -O2' --pgo --size 1000 --out out");
    let printed = race.env("PATH", desk.only(&["sh", "as", "ld"])).succeeds();
    assert_says(
        printed,
        &["Skipped sum [sh future-clang -O2 +pgo]", "apt install llvm-999", "only 16 placements"],
    );
    assert_eq!(desk.heat()["entries"][0]["pass"]["measured"]["is_traced"], true);
}

#[test]
fn a_rival_whose_work_is_gone_gets_no_verdict() {
    let desk = Desk::new();
    desk.write_sum("sum.c", "");
    desk.write_sum("=formula<b>.c", "return count * first + count * (count - 1) / 2");
    let printed = desk.race("sum.c '=formula<b>.c' --size 20 --out out").succeeds();
    assert_says(printed, &["=formula<b> does no work on its items"]);
    assert_eq!(rows(desk.path("out/comparisons.csv")).len(), 0);
    assert!(
        desk.figure("race-20", "'=formula<b>", "instructions") < 1.0
            && desk.figure("race-20", "sum", "cycles") > 0.0
    );
    assert!(!desk.read("out/index.html").contains("<b>"));
}
