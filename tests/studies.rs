//! The studies, on real compilers. An emulated machine's would build for the wrong processor.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::common::{HURRY, Outcome, REFERENCE, assert_says, claim, contents, program, rows};
use itertools::Itertools;
use rayon::prelude::*;
use tempfile::{TempDir, tempdir};

/// Each study that the program lists, with its variants.
fn studies() -> Vec<(String, Vec<String>)> {
    let list = String::from_utf8(program(".", "study").output().unwrap().stdout).unwrap();
    let names = list.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split(' ').next());
    let variants = list.split("variants:").skip(1).map(|rest| {
        rest.split("designs:").next().unwrap().split(',').map(|name| name.trim().into()).collect()
    });
    names.filter(|name| !name.is_empty()).map(String::from).zip_eq(variants).collect()
}

/// A folder in which every study has been copied to `mine`.
fn copies() -> TempDir {
    let folder = tempdir().unwrap();
    for (study, _) in studies() {
        program(&folder, "study --copy mine").arg(study).succeeds();
    }
    folder
}

fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).sorted().collect()
}

fn name(path: impl AsRef<Path>) -> String {
    path.as_ref().file_name().unwrap().to_str().unwrap().into()
}

/// Builds a design as it stands, with warnings as errors.
fn library(design: &Path, out: &Path) -> PathBuf {
    let native = |variable, usual: &str| {
        // The variable may name a wrapper before the compiler, as in `ccache gcc`.
        let compiler = env::var(variable).unwrap_or(usual.into());
        let mut words = compiler.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command
            .args(["-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o"])
            .arg(out.join("librace.so"));
        command
    };
    let is_cpp = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "cpp");
    let rust = ["-Dwarnings", "--edition=2024", "--crate-type=cdylib", "--crate-name=race", "--out-dir"];
    match design.extension().and_then(|extension| extension.to_str()) {
        Some("c") => native("CC", "cc").arg(design).succeeds(),
        Some("cpp") => native("CXX", "c++").arg("-std=c++17").arg(design).succeeds(),
        Some(_) => Command::new("rustc").args(rust).arg(out).arg(design).succeeds(),
        None if design.join("Cargo.toml").exists() => {
            let cargo =
                ["rustc", "--crate-type=cdylib", "--config=build.rustflags=['-Dwarnings']", "--target-dir"];
            Command::new("cargo").current_dir(design).args(cargo).arg(out).succeeds();
            return out.join("debug/librace.so");
        }
        None => native("CXX", "c++").args(entries(design).into_iter().filter(is_cpp)).succeeds(),
    };
    out.join("librace.so")
}

/// Two passes for each of several sizes and seeds.
fn checksums(design: &Path) -> Vec<[u64; 2]> {
    let out = tempdir().unwrap();
    // SAFETY, here and below: it is a rival, with a rival's two functions.
    let library = unsafe { libloading::Library::new(library(design, out.path())) }.unwrap();
    let set_up = *unsafe { library.get::<extern "C" fn(u64, u64) -> *mut c_void>("race_setup") }.unwrap();
    let pass = *unsafe { library.get::<extern "C" fn(*mut c_void) -> u64>("race_run") }.unwrap();
    let cases = [1, 2, 3, 100, 5001].into_iter().cartesian_product([0, 7, u64::MAX]);
    // These build 2,000,000 nodes for every case, and their sources meet the rest in the cached variants.
    let step = if name(design.parent().unwrap()).contains("uncached") { 7 } else { 1 };
    cases
        .step_by(step)
        .map(|(size, seed)| set_up(size, seed))
        .map(|state| [pass(state), pass(state)])
        .collect()
}

#[test]
fn every_design_builds_by_itself_and_agrees_with_the_rest_of_its_variant() {
    let folder = copies();
    let variants = entries(folder.path().join("mine"));
    assert!(variants.iter().map(name).eq(studies().into_iter().flat_map(|(_, variants)| variants).sorted()));
    let of_variant = |variant: &PathBuf| {
        let designs = entries(variant);
        let sums: Vec<_> = designs.par_iter().map(|design| checksums(design)).collect();
        for (design, own) in designs.iter().zip(&sums) {
            assert_eq!(*own, sums[0], "{}", design.display());
        }
        assert!(
            designs.len() >= 2 && sums[0][sums[0].len() * 3 / 5..].iter().all_unique(),
            "{}",
            variant.display()
        );
        (name(variant).split('-').next().map(String::from), sums[0].clone())
    };
    let sums: Vec<_> = variants.par_iter().map(of_variant).collect();
    // Within a study, making a callback afresh is the one change that leaves the answer alone.
    assert_eq!(sums.iter().unique().count(), variants.len() - 2);
}

#[test]
fn the_list_has_every_study_and_a_wrong_command_line_names_the_cause() {
    let folder = tempdir().unwrap();
    let sources = entries(concat!(env!("CARGO_MANIFEST_DIR"), "/studies"));
    assert!(sources.iter().map(name).eq(studies().into_iter().map(|(study, _)| study).sorted()));
    for (arguments, phrases) in [
        ("study circles", &["circles", "shapes"][..]),
        ("study --copy mine", &["NAME"]),
        ("study --size 5", &["NAME"]),
        ("study shapes --copy mine --pgo", &["--copy", "cannot be used with"]),
        ("study shapes --pgo --cxx a --cxx b --cxx c", &["at most 32 builds"]),
    ] {
        assert_says(program(&folder, arguments).fails(2), phrases);
    }
    assert!(contents(&folder).is_empty());
}

#[test]
fn a_copy_replaces_nothing_that_the_user_has_changed() {
    let folder = tempdir().unwrap();
    program(&folder, "study Errors --copy .").succeeds();
    program(&folder, "study errors --copy .").succeeds();
    fs::remove_dir_all(folder.path().join("errors-never")).unwrap();
    fs::write(folder.path().join("errors-often/rust-enum-error.rs"), "mine").unwrap();
    let before = contents(&folder);
    assert_says(program(&folder, "study errors --copy .").fails(1), &["rust-enum-error.rs is already there"]);
    assert!(contents(&folder) == before);
}

#[test]
fn the_command_that_a_copy_prints_races_it() {
    let folder = tempdir().unwrap();
    let printed = program(&folder, "study async").arg("--copy=-my $study").output().unwrap().stdout;
    let script = format!("vtable-bench() {{ \"$0\" \"$@\"; }}\n{}", String::from_utf8(printed).unwrap());
    let mut shell = Command::new("bash");
    shell.current_dir(&folder).env(HURRY, "1").args(["-c", &script, env!("CARGO_BIN_EXE_vtable-bench")]);
    assert_says(shell.succeeds(), &["4,096 items", "rust-dyn-call", "rust-boxed-future"]);
}

#[test]
fn the_advice_names_files_that_a_copy_has() {
    let (folder, report) = (copies(), fs::read_to_string(Path::new(REFERENCE).join("evidence.md")).unwrap());
    let named = report.split([' ', '`', '\n']).filter(|word| word.starts_with("mine/")).collect_vec();
    assert!(named.len() >= studies().len());
    named.iter().for_each(|path| assert!(folder.path().join(path).exists(), "{path}"));
}

#[test]
fn a_study_builds_with_lto_and_a_profile_and_is_drawn_again_byte_for_byte() {
    let folder = tempdir().unwrap();
    let arguments = ["--cc", "gcc -O2", "--cxx", "g++ -O2", "--rustc", "false"];
    let printed = program(&folder, "study devirtualise --size 500 --out run").args(arguments).succeeds();
    assert_says(&printed, &["devirtualise-two-types-500", "fat-optimises-better", "false failed"]);
    assert_says(
        printed,
        &["One type, final left", "A pointer to the leaf class guarded", "leaf class, final removed"],
    );

    let run = folder.path().join("run");
    let calls = |scenario: &str, design: &str| {
        let is_wanted = |row: &crate::common::Row| {
            ["scenario", "mechanism", "metric"].map(|column| &row[column])
                == [scenario, design, "indirect-calls"]
        };
        rows(run.join("measurements.csv")).into_iter().find(is_wanted).unwrap()["value"]
            .parse::<f64>()
            .unwrap()
    };
    let designs = ["cpp-virtual", "cpp-final", "cpp-lto", "c-fat", "c-inline"];
    assert_eq!(designs.map(|design| calls("devirtualise-one-type-500", design)), [1.0, 1.0, 0.0, 0.0, 1.0]);
    assert!(calls("devirtualise-two-types-500", "cpp-lto-pgo") < 0.2);
    assert_says(
        claim(&run, "lto-devirtualises"),
        &["refuted", "In C++ with LTO, the call is guarded", "false failed"],
    );
    assert_says(claim(&run, "enum-tenfold"), &["unmeasured"]);

    program(&folder, "report run --out again").succeeds();
    let files = contents(&run);
    assert!(
        files.contains_key("plots/study-devirtualise.svg") && files == contents(folder.path().join("again"))
    );
    assert!(!files["results.json"].contains(&*env::temp_dir().join(".tmp").to_string_lossy()));
}

#[test]
fn without_its_compiler_a_study_fails_and_the_main_job_goes_on() {
    let folder = tempdir().unwrap();
    assert_says(program(&folder, "study list").env("PATH", "").fails(1), &["`cc` wasn't found: install it"]);
    assert_says(program(&folder, "study shapes --cxx absent").fails(1), &["`absent` wasn't found"]);
    let complaint = program(&folder, "study list --cc").arg("cc -Wfoo -Werror").fails(1);
    assert_says(complaint, &["none of the study's designs could be built", "-Wfoo"]);

    program(&folder, "enum-saves-memory --out .").env("PATH", "").succeeds();
    assert_says(claim(&folder, "enum-saves-memory"), &["unmeasured", "install"]);
}

#[test]
fn the_main_job_runs_what_a_claim_needs_and_a_quick_one_says_that_it_does_not() {
    let folder = tempdir().unwrap();
    program(&folder, "enum-saves-memory --out .").succeeds();
    assert_says(claim(&folder, "enum-saves-memory"), &["refuted", "At 1,000 shapes", "built by rustc"]);
    let measured = rows(folder.path().join("measurements.csv"));
    assert!(measured.iter().map(|row| &row["mechanism"]).unique().eq(["rust-dyn", "rust-enum"]));

    program(&folder, "enum-saves-memory --quick --out .").succeeds();
    assert_says(claim(&folder, "enum-saves-memory"), &["unmeasured", "--quick leaves the studies out"]);
}
