//! A race times the work that its user meant, and says when it can't tell.

use std::process::Output;

use serde_json::Value;

use super::Desk;
use crate::common::{HURRY, Outcome, assert_says, contents, program, rows};

/// On a loaded machine the timer may fail its self-check, and then rightly names no winner.
fn on_a_sound_timer(desk: &Desk, arguments: &str) -> (Output, Value) {
    let runs = (0..5).map(|_| desk.race(arguments).arg("--json").env_remove(HURRY).output().unwrap());
    let mut runs = runs.map(|output| (serde_json::from_slice::<Value>(&output.stdout).unwrap(), output));
    let sound = runs.find(|(document, _)| !document["conclusion"].to_string().contains("self-check"));
    sound.map(|(document, output)| (output, document)).expect("the timer failed its self-check five times")
}

#[test]
fn a_sort_in_place_is_judged_on_keys_that_are_not_yet_sorted() {
    let desk = Desk::new();
    let arguments = "cases/standard.cpp cases/insertion.cpp --size 1000 --fail-if-slower 50% --out out";
    let (output, document) = on_a_sound_timer(&desk, arguments);
    assert_eq!(document["winners"][0]["winner"], "standard");
    assert_says(
        document["conclusion"].to_string(),
        &["first passes on fresh states", "Later passes", "in insertion"],
    );
    assert!(desk.figure("race-1000", "insertion", "instructions") > 1000.0);

    assert_eq!(output.status.code(), Some(3));
    assert_says(String::from_utf8(output.stderr).unwrap(), &["over 50% slower", "insertion takes"]);
    let (output, _) =
        on_a_sound_timer(&desk, "cases/insertion.cpp cases/standard.cpp --size 1000 --fail-if-slower 0");
    assert!(output.status.success());
    desk.assert_tidy();
}

#[test]
fn passes_that_run_out_of_work_or_pile_it_up_are_found() {
    let desk = Desk::new();
    for (statement, is_fresh) in [
        ("", false),
        // Each of these can set up only once in a process.
        ("static int has_run; if (has_run++) return 0", true),
        ("static int passes; if (++passes > 20) count /= 2", true),
        (
            "static uint64_t passes; for (uint64_t *own = malloc(1 << 16), at = ++passes * 100; at--;) \
          ((volatile uint64_t *)own)[at % 8192] = at",
            true,
        ),
    ] {
        desk.write_sum("sum.c", statement);
        let printed = desk.race("sum.c --size 5000 --out out").succeeds();
        assert_eq!(printed.contains("from first passes on fresh states"), is_fresh, "{statement}");
        assert_eq!(desk.heat()["entries"][0]["changes_state"], is_fresh);
        assert!(desk.figure("race-5000", "sum", "instructions") > 1.0 && !printed.contains("no work"));
    }
}

#[test]
fn a_checksum_that_shows_nothing_is_refused_or_named_in_the_conclusion() {
    let desk = Desk::new();
    let complaint = desk.race("cases/half.c --cc 'cc -O2 -DKEEP=0' --cc 'cc -O2 -DKEEP=0 -DSTEP=2'").fails(1);
    assert_says(complaint, &["the checksum is always 0", "depends on every item"]);
    desk.write("seven.c", &desk.read("cases/half.c").replace("sum : 0", "sum : 7"));
    for (keep, is_named) in [(0, true), (1, false)] {
        let document = desk.race(&format!("seven.c --cc 'cc -O2 -DKEEP={keep}' --size 500 --json")).json();
        assert_eq!(
            document["conclusion"].to_string().contains("checksum is the same for every seed"),
            is_named
        );
    }
}

#[test]
fn a_race_run_of_another_type_is_refused_by_name() {
    let desk = Desk::new();
    desk.write(
        "void.cpp",
        &desk.read("shapes.cpp").replace("\" uint64_t", "\" void").replace("return sum;", ""),
    );
    let float = desk
        .read("enum.rs")
        .replace("State) -> u64", "State) -> f64")
        .replace(".sum()", ".sum::<u64>() as f64");
    desk.write("float.rs", &float);
    desk.write("package/src/lib.rs", &format!("mod inner {{ {float} }}"));
    desk.write("package/Cargo.toml", "[package]\nname = \"package\"\nedition = \"2024\"\n[workspace]");
    for arguments in [
        "cases/half.c --cc 'cc -O2 -DRESULT=double'",
        "cases/half.c --cc 'cc -O2 -flto -s -DRESULT=uint32_t'",
        "void.cpp",
        "float.rs",
        "package",
    ] {
        assert_says(desk.race(arguments).fails(1), &["its race_run doesn't return a 64-bit integer"]);
    }
    desk.write("signed.c", &desk.read("cases/half.c").replace("RESULT uint64_t", "RESULT long long"));
    desk.race("signed.c --size 500").succeeds();
    desk.assert_tidy();
}

#[test]
fn memory_is_what_the_set_up_used_wherever_it_got_it_and_size_has_the_data() {
    let desk = Desk::new();
    let pool = desk.read("cases/pool.c");
    let filled = "static struct item *pool;
        __attribute__((constructor)) static void fill(void) {
            pool = malloc(sizeof *pool << 18);
            for (int item = 0; item < 1 << 18; item++) pool[item].more[0] = 1;
        }\nvoid *race_setup";
    let from = |source| pool.replace("malloc(size * sizeof *items)", source);
    desk.write("malloc.c", &pool);
    desk.write("static.c", &format!("#define STATIC\n{pool}"));
    desk.write("mapped.c", &format!("#define MAPPED\n{pool}"));
    desk.write("spare.c", &from("malloc(1 << 30)"));
    desk.write("filled.c", &from("pool").replace("void *race_setup", filled));
    desk.write("table.c", &format!("{pool}const char table[100000] = {{1}};"));
    let names = ["malloc", "static", "mapped", "spare", "filled", "table"];
    desk.race("--out out").args(names.map(|name| format!("{name}.c"))).succeeds();
    for name in names {
        let kibibytes = desk.figure("race-16384", name, "heap-bytes") / 1024.0;
        assert!((512.0..=524.0).contains(&kibibytes), "{name}: {kibibytes}");
    }
    let [plain, table] = ["malloc", "table"].map(|name| desk.figure("race-16384", name, "code-bytes"));
    assert!(plain < 1000.0 && (table - plain - 100_000.0).abs() < 64.0, "{plain}, {table}");
}

#[test]
fn no_folder_and_no_secret_reaches_the_files_and_another_races_record_is_kept() {
    let desk = Desk::new();
    desk.write_sum("private/x.c", "");
    desk.write_sum("project/x.c", "");
    let race = |arguments: &str| {
        let mut race = desk.race(&format!("{arguments} --size 300 --out ../out"));
        race.current_dir(desk.path("project")).succeeds()
    };
    let build = |key| format!("--cc 'cc -O2 -I../private -L private -DSTEP=2 -DAPI_KEY={key}'");
    race(&format!("../private/x.c x.c {} {}", build("hunter"), build("sk_9f8e7d")));
    let files = contents(desk.path("out"));
    for secret in ["private", "hunter", "sk_9f8e7d"] {
        files.iter().for_each(|(name, text)| assert!(!text.contains(secret), "{name} has {secret}"));
    }
    let rivals = rows(desk.path("out/comparisons.csv")).into_iter().map(|row| row["mechanism"].clone());
    let name = "x [cc -O2 -I… -L … -DSTEP=2 -DAPI_KEY=…]";
    assert!(rivals.eq([2, 3, 4].map(|number| format!("{name} ({number})"))));

    race("x.c");
    desk.write_sum("project/x.c", "sum = 1");
    race("x.c");
    assert!(
        desk.read("out/earlier-1.json") == files["results.json"] && !desk.path("out/earlier-2.json").exists()
    );
    program(&desk.folder, "report out/earlier-1.json --out again").succeeds();
}
