//! A race of source rivals measures the work and the memory that its user meant, and says when it can't tell.
//!
//! A race normally repeats passes on one state, which misleads if a pass leaves other work for the next. It must then
//! time first passes on fresh states. That is one of the traps that the rivals here set. Most are in `rivals/cases`.

use std::process::Output;

use itertools::Itertools;
use serde_json::Value;

use super::RaceFixture;
use crate::common::{
    HURRY_VARIABLE, RunAndCheck, assert_no_file_contains, assert_says, contents, csv_rows, program,
};

/// A race that has ended, with any exit status.
struct FinishedRace {
    output: Output,
    /// The JSON that it printed.
    document: Value,
}

/// Repeats an unhurried race until its timer passes the self-check. On a loaded machine the timer may fail, and the
/// race then rightly names no winner.
fn race_with_a_sound_timer(fixture: &RaceFixture, arguments: &str) -> FinishedRace {
    const ATTEMPTS: usize = 5;
    for _ in 0..ATTEMPTS {
        let output = fixture.race(arguments).arg("--json").env_remove(HURRY_VARIABLE).output().unwrap();
        let document: Value = serde_json::from_slice(&output.stdout).unwrap();
        if !document["conclusion"].to_string().contains("self-check") {
            return FinishedRace { output, document };
        }
    }
    panic!("the timer failed its self-check {ATTEMPTS} times");
}

/// After its first pass, a sort in place has sorted keys. On those, insertion sort takes linear time, and would win.
#[test]
fn a_sort_in_place_is_judged_on_keys_that_are_not_yet_sorted() {
    let fixture = RaceFixture::new();
    let arguments = "cases/standard.cpp cases/insertion.cpp --size 1000 --fail-if-slower 50% --out out";
    let race = race_with_a_sound_timer(&fixture, arguments);
    assert_eq!(race.document["winners"][0]["winner"], "standard");
    assert_says(
        race.document["conclusion"].to_string(),
        &["first passes on fresh states", "Later passes", "in insertion"],
    );
    // Among 1,000 random keys, insertion sort moves each about 250 places, with several instructions for each move.
    assert!(fixture.measurement("race-1000", "insertion", "instructions") > 1000.0);

    // `--fail-if-slower` exits with 3 if a rival is that much slower than the first, but not if it is faster.
    assert_eq!(race.output.status.code(), Some(3));
    assert_says(String::from_utf8(race.output.stderr).unwrap(), &["over 50% slower", "insertion takes"]);
    let reversed = "cases/insertion.cpp cases/standard.cpp --size 1000 --fail-if-slower 0";
    assert!(race_with_a_sound_timer(&fixture, reversed).output.status.success());
    fixture.assert_nothing_is_left();
}

#[test]
fn passes_that_run_out_of_work_or_pile_it_up_are_found() {
    // These three keep their state in static variables, so only a new process gives them a fresh state.
    const WORKS_ONLY_ONCE: &str = "static int has_run; if (has_run++) return 0";
    const WORKS_LESS_AFTER_20_PASSES: &str = "static int passes; if (++passes > 20) count /= 2";
    const WORKS_MORE_IN_EACH_PASS: &str = "
        static uint64_t passes;
        for (uint64_t *own = malloc(1 << 16), at = ++passes * 100; at--;) ((volatile uint64_t *)own)[at % 8192] = at";
    const REPEATS_THE_SAME_WORK: &str = "";

    let fixture = RaceFixture::new();
    for (statement, needs_fresh_states) in [
        (REPEATS_THE_SAME_WORK, false),
        (WORKS_ONLY_ONCE, true),
        (WORKS_LESS_AFTER_20_PASSES, true),
        (WORKS_MORE_IN_EACH_PASS, true),
    ] {
        fixture.write_summing_rival("sum.c", statement);
        let printed = fixture.race("sum.c --size 5000 --out out").succeeds();
        assert_eq!(printed.contains("from first passes on fresh states"), needs_fresh_states, "{statement}");
        assert_eq!(fixture.record_of_first_size()["entries"][0]["changes_state"], needs_fresh_states);

        // The pass that was counted is one that still did its work.
        assert!(fixture.measurement("race-5000", "sum", "instructions") > 1.0, "{statement}");
        assert!(!printed.contains("no work"), "{statement}");
    }
}

#[test]
fn a_checksum_that_shows_nothing_is_refused_or_named_in_the_conclusion() {
    let fixture = RaceFixture::new();

    // With KEEP=0, `half.c` returns 0 in place of its sum, which hides that STEP=2 skips half of the items.
    let error = fixture.race("cases/half.c --cc 'cc -O2 -DKEEP=0' --cc 'cc -O2 -DKEEP=0 -DSTEP=2'").fails(1);
    assert_says(error, &["the checksum is always 0", "depends on every item"]);

    // With KEEP=0, this version returns 7. A constant other than 0 is allowed, but the conclusion mentions it.
    fixture.write("seven.c", &fixture.read("cases/half.c").replace("sum : 0", "sum : 7"));
    let is_called_constant = |flag: &str| {
        let document = fixture.race(&format!("seven.c --cc 'cc -O2 {flag}' --size 500 --json")).json();
        document["conclusion"].to_string().contains("checksum is the same for every seed")
    };
    assert!(is_called_constant("-DKEEP=0"));
    assert!(!is_called_constant("-DKEEP=1"));
}

/// The linker doesn't check types, so such a rival would link, and its checksum would be whatever a register held.
#[test]
fn a_race_run_of_another_type_is_refused_by_name() {
    let fixture = RaceFixture::new();

    let returns_void = fixture
        .read("shapes.cpp")
        .replace(r#"extern "C" uint64_t"#, r#"extern "C" void"#)
        .replace("return sum;", "");
    fixture.write("void.cpp", &returns_void);

    let returns_float = fixture
        .read("enum.rs")
        .replace("State) -> u64", "State) -> f64")
        .replace(".sum()", ".sum::<u64>() as f64");
    fixture.write("float.rs", &returns_float);
    fixture.write("package/src/lib.rs", &format!("mod inner {{ {returns_float} }}"));
    fixture.write("package/Cargo.toml", "[package]\nname = \"package\"\nedition = \"2024\"\n[workspace]");

    for arguments in [
        "cases/half.c --cc 'cc -O2 -DRESULT=double'",
        // The type must be found even with LTO, and when the user asks for a stripped executable.
        "cases/half.c --cc 'cc -O2 -flto -s -DRESULT=uint32_t'",
        "void.cpp",
        "float.rs",
        "package",
    ] {
        assert_says(fixture.race(arguments).fails(1), &["its race_run doesn't return a 64-bit integer"]);
    }

    // A signed integer of 64 bits is accepted.
    fixture.write("signed.c", &fixture.read("cases/half.c").replace("RESULT uint64_t", "RESULT long long"));
    fixture.race("signed.c --size 500").succeeds();
    fixture.assert_nothing_is_left();
}

#[test]
fn memory_is_what_the_set_up_wrote_wherever_it_got_it_and_code_size_includes_constant_data() {
    /// A pool of 8 MiB that a constructor allocates and writes to, before the set-up runs.
    const FILLED_POOL: &str = "
        static struct item *pool;
        __attribute__((constructor)) static void fill(void) {
            pool = malloc(sizeof *pool << 18);
            for (int item = 0; item < 1 << 18; item++) pool[item].more[0] = 1;
        }
    ";
    const TABLE_BYTES: f64 = 100_000.0;

    // Each rival is a version of `pool.c`, which gets the memory for its items in another way.
    let fixture = RaceFixture::new();
    let source = fixture.read("cases/pool.c");
    let with_items_from = |allocation: &str| source.replace("malloc(size * sizeof *items)", allocation);
    let rivals = [
        ("malloc", source.clone()),
        ("static", format!("#define STATIC\n{source}")),
        ("mapped", format!("#define MAPPED\n{source}")),
        ("spare", with_items_from("malloc(1 << 30)")),
        (
            "filled",
            with_items_from("pool").replace("void *race_setup", &format!("{FILLED_POOL}void *race_setup")),
        ),
        ("table", format!("{source}const char table[{TABLE_BYTES}] = {{1}};")),
    ];

    let mut race = fixture.race("--out out");
    for (name, source) in &rivals {
        let file = format!("{name}.c");
        fixture.write(&file, source);
        race.arg(file);
    }
    race.succeeds();

    // The default size is 16,384 items. At 32 bytes each they take 512 KiB, and up to three more pages are allowed.
    for (name, _) in &rivals {
        let memory_kib = fixture.measurement("race-16384", name, "heap-bytes") / 1024.0;
        assert!((512.0..=524.0).contains(&memory_kib), "{name}: {memory_kib}");
    }

    let size_without_table = fixture.measurement("race-16384", "malloc", "code-bytes");
    let size_with_table = fixture.measurement("race-16384", "table", "code-bytes");
    assert!(size_without_table < 1000.0, "{size_without_table}");
    let added_bytes = size_with_table - size_without_table;
    assert!((added_bytes - TABLE_BYTES).abs() < 64.0, "{added_bytes}");
}

#[test]
fn no_folder_and_no_secret_reaches_the_files_and_another_races_record_is_kept() {
    // The races start in `project`, so the folder `private` is outside it, and its name mustn't be recorded.
    let fixture = RaceFixture::new();
    fixture.write_summing_rival("private/x.c", "");
    fixture.write_summing_rival("project/x.c", "");
    let race_in_project = |arguments: &str| {
        let mut race = fixture.race(&format!("{arguments} --size 300 --out ../out"));
        race.current_dir(fixture.path("project")).succeeds();
    };

    let build_with_key = |key| format!("--cc 'cc -O2 -I../private -L private -DSTEP=2 -DAPI_KEY={key}'");
    race_in_project(&format!(
        "../private/x.c x.c {} {}",
        build_with_key("hunter"),
        build_with_key("sk_9f8e7d")
    ));
    let first_files = contents(fixture.path("out"));
    assert_no_file_contains(&first_files, &["private", "hunter", "sk_9f8e7d"]);

    // Two files and two builds make four rivals. Once redacted they all have one name, so those after the baseline are
    // numbered. `STEP=2` is short, and its name suggests no secret, so it stays.
    let redacted_name = "x [cc -O2 -I… -L … -DSTEP=2 -DAPI_KEY=…]";
    let comparisons = csv_rows(fixture.path("out/comparisons.csv"));
    let compared_rivals = comparisons.iter().map(|row| row["mechanism"].clone()).collect_vec();
    assert_eq!(compared_rivals, [2, 3, 4].map(|number| format!("{redacted_name} ({number})")));

    // A race of other rivals keeps the first record. Racing the same rivals again, even after an edit, keeps no more.
    race_in_project("x.c");
    fixture.write_summing_rival("project/x.c", "sum = 1");
    race_in_project("x.c");
    assert!(fixture.read("out/earlier-1.json") == first_files["results.json"]);
    assert!(!fixture.path("out/earlier-2.json").exists());
    program(&fixture.folder, "report out/earlier-1.json --out again").succeeds();
}
