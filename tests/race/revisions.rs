//! The user's own builds, of any revision, and the links that are caught in them.

use itertools::Itertools;

use super::Desk;
use crate::common::tools::{can_build, has_rusts_lld};
use crate::common::{Outcome, assert_says, is_installed};

/// It prints what shows its revision and its constructors' order, and notes where a function of its library lies.
const APP: &str = r#"
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>
const void *place();
int version();
extern std::string order;
__attribute__((constructor(300))) static void last() { order += "b"; }
int main(int, char **words) {
    Dl_info file;
    dladdr(place(), &file);
    fprintf(fopen(words[1], "a"), "%d%s %zx\n", version(), order.c_str(), (char *)place() - (char *)file.dli_fbase);
}"#;
const LIBRARY: &str = r#"
#include <string>
__attribute__((init_priority(200))) std::string order = "a";
static void inner() {}
const void *place() { return (const void *)inner; }
int version() { return 1; }
"#;
const MAKEFILE: &str = "app: app.o lib.o\n\t$(CXX) $^ -o $@\nCXXFLAGS = -O2\n";
const RUN: &str = "--run './app $NOTES/log'";
const EVERY_FILE: &str = "find . -printf '%p %T@ %s\\n' | sort";

/// Returns `None` if a tool that these tests need is missing.
fn project() -> Option<Desk> {
    if !(is_installed("git") && is_installed("make") && has_rusts_lld()) {
        return None;
    }
    let desk = Desk::new();
    [("app.cpp", APP), ("lib.cpp", LIBRARY), ("Makefile", MAKEFILE)]
        .iter()
        .for_each(|(name, text)| desk.write(name, text));
    Some(desk)
}

/// What the runs printed, if each of `rivals` had a function at several places.
fn moved(desk: &Desk, rivals: usize) -> String {
    let log = desk.shell("cat $NOTES/log; rm $NOTES/log");
    let (printed, places): (Vec<_>, Vec<_>) = log.split(' ').tuples().unzip();
    assert_eq!(places.len(), 7 * rivals);
    assert!(places.iter().unique().count() > 2 + rivals, "{log}");
    printed.iter().unique().sorted().join(" ")
}

#[test]
fn links_are_caught_and_varied_with_each_compiler_linker_and_kind_of_lto() {
    let Some(desk) = project() else { return };
    let mut builds = vec![
        "make".to_owned(),
        "g++ -O2 app.cpp lib.cpp -o built && cp built app && strip app".into(),
        "make CXX=\"g++ -g -flto -ffat-lto-objects\"".into(),
        "g++ -O2 -flto -c *b.cpp app.cpp && gcc-ar rc lib.a lib.o && g++ -flto=2 app.o lib.a -o app && rm *.o *.a".into(),
        "g++ -shared -fPIC lib.cpp -o libx.so && echo app.cpp -L. -lx -Wl,-rpath,. -o app >words && g++ @words".into(),
    ];
    let compilers = [
        "g++ -fuse-ld=gold",
        "clang++",
        "clang++ -flto",
        "clang++ -flto=thin -fuse-ld=lld -Wl,--thinlto-cache-dir=cache",
    ];
    builds.extend(
        compilers.iter().filter(|it| can_build(it)).map(|compiler| format!("make CXX=\"{compiler}\"")),
    );
    if is_installed("cmake") {
        let lists = "cmake_minimum_required(VERSION 3.13)\nproject(p CXX)\nadd_library(x lib.cpp)\n\
            add_executable(app app.cpp)\ntarget_link_libraries(app x)\n";
        desk.write("CMakeLists.txt", lists);
        builds.push(
            "cmake -B b -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON && cmake --build b && ln -s b/app".into(),
        );
    }
    for build in builds {
        assert_says(
            desk.race(&format!("--build '{build}' {RUN}")).succeeds(),
            &["over 6 links", "shuffles the code"],
        );
        assert_eq!(moved(&desk, 1), "1ab", "{build}");
    }
    desk.assert_tidy();
}

#[test]
fn revisions_are_copied_with_their_submodules_and_the_checkout_is_left_alone() {
    let Some(desk) = project() else { return };
    desk.shell(
        "git init -q -b main inner; mv lib.cpp inner; git -C inner add .; git -C inner commit -qm 1
         git init -q -b main top; mkdir top/sub; mv app.cpp Makefile top/sub; cd top;
         git -c protocol.file.allow=always submodule -q add ../inner sub/inner; echo VPATH=inner >>sub/Makefile
         git add .; git commit -qm 1; git tag v1
         sed -i 's/return 1/return 2/' sub/inner/lib.cpp; git -C sub/inner commit -qam 2; git commit -qam 2
         make -sC sub
         echo '#define NEW 3' >sub/inner/new.h; sed -i 's/return 2/return NEW/; 1i #include \"new.h\"' sub/inner/lib.cpp
         touch sub/*.o sub/app",
    );
    let before = desk.shell(EVERY_FILE);
    let mut race =
        desk.race(&format!("--rev v1 --rev main --rev . --build 'git describe --tags && make' {RUN}"));
    // As in a hook.
    race.env("GIT_INDEX_FILE", desk.path("top/.git/index")).env("GIT_DIR", desk.path("top/.git"));
    assert_says(race.current_dir(desk.path("top/sub")).succeeds(), &["v1", "main", "working tree"]);
    assert_eq!(moved(&desk, 3), "1ab 2ab 3ab");
    assert_eq!(desk.shell(EVERY_FILE), before);
    desk.assert_tidy();
}

#[test]
fn a_linked_worktree_of_a_shallow_clone_can_be_raced() {
    let Some(desk) = project() else { return };
    desk.shell(
        "git init -q -b main; git add .; git commit -qm 1; git checkout -qb next; sed -i 's/return 1/return 2/' lib.cpp
         git commit -qam 2; git clone -q --depth 1 --no-single-branch file://$PWD shallow
         git -C shallow worktree add -q ../side",
    );
    desk.race(&format!("--rev origin/main --rev . --build make {RUN}"))
        .current_dir(desk.path("side"))
        .succeeds();
    assert_eq!(moved(&desk, 2), "1ab 2ab");
}

#[test]
fn cargo_runs_each_new_link_and_keeps_out_of_the_users_target_folder() {
    if !has_rusts_lld() {
        return;
    }
    let desk = Desk::new();
    let main = "fn main() { use std::io::Write; let log = std::env::var(\"NOTES\").unwrap() + \"/log\";\n\
        let mut log = std::fs::File::options().create(true).append(true).open(log).unwrap();\n\
        writeln!(log, \"rust {}\", main as fn() as usize % 4096).unwrap(); println!(\"test a ... bench: 100.5 ns/iter\"); }";
    desk.write("p/src/main.rs", main);
    desk.write("p/benches/b.rs", main);
    desk.write("p/build.rs", "fn main() {}");
    desk.write(
        "p/Cargo.toml",
        "[package]\nname = \"app\"\nedition = \"2024\"\n[[bench]]\nname = \"b\"\nharness = false\n",
    );
    let theirs = desk.path("theirs");
    desk.write(
        "p/.cargo/config.toml",
        &format!("build.target-dir = {theirs:?}\nbuild.build-dir = {theirs:?}\n"),
    );
    for (build, run) in
        [("build --release", "target/release/app"), ("build", "cargo run"), ("bench --no-run", "cargo bench")]
    {
        let mut race = desk.race(&format!("--build 'cargo {build}' --run '{run}'"));
        race.current_dir(desk.path("p")).envs((build == "build").then_some(("CARGO_TARGET_DIR", &theirs)));
        let said = race.succeeds();
        assert!(said.contains("over 6 links") && !said.contains("build-script"), "{said}");
        assert_eq!(moved(&desk, 1), "rust", "{run}");
    }
    let builds = "--build 'cargo build' --build 'RUSTFLAGS=-Copt-level=1 cargo build' --run 'cargo run'";
    assert_says(desk.race(builds).current_dir(desk.path("p")).fails(1), &["--run builds cargo (2) again"]);
    assert!(!theirs.exists() && !desk.path("p/target").exists());

    desk.shell("cd p; rm -r .cargo; cargo build -q --target-dir ../disk; ln -s ../disk target");
    let before = desk.shell(EVERY_FILE);
    let mut race = desk.race("--build 'ls target >$NOTES/found; cargo build' --run target/debug/app");
    race.current_dir(desk.path("p")).succeeds();
    assert_eq!(desk.note("found"), "", "a rival gets an empty target folder");
    assert_eq!(desk.shell(EVERY_FILE), before);
    desk.assert_tidy();
}

#[test]
fn a_link_that_cant_be_varied_is_told_and_the_race_goes_on() {
    let Some(desk) = project() else { return };
    desk.shell("c++ -O0 app.cpp lib.cpp -o ready");
    for (race, cause) in [
        (format!("--build 'cp ready app' {RUN}"), "no link that could be caught"),
        ("--build make --run './ready log'".into(), "runs none of the files that its build linked"),
    ] {
        assert_says(desk.race(&race).succeeds(), &["over 6 runs", "the link wasn't varied", cause]);
    }
    assert_says(
        desk.race(&format!("--build make --build 'make app' {RUN}")).succeeds(),
        &["made the same code"],
    );
}

#[test]
fn a_bad_revision_or_build_gets_its_cause_and_leaves_nothing() {
    let Some(desk) = project() else { return };
    let fails = |race: &str, phrases: &[&str]| {
        assert_says(desk.race(race).fails(1), phrases);
        desk.assert_tidy();
    };
    fails("--rev main --build make --run ./app", &["--rev main needs a git repository"]);
    desk.shell("git init -q -b main; echo input >.gitignore; git add .; git commit -qm 1; touch input");
    fails("--rev . --rev absent --build 'touch $NOTES/built' --run ./app", &["`absent` is unknown"]);
    assert!(!desk.notes.path().join("built").exists());
    fails(
        "--rev main --build 'make CXXFLAGS=-Dplace=1' --run ./app",
        &["the build of main failed", "app.cpp:", "error"],
    );
    fails(
        "--build true --run 'cat input'",
        &["input: No such file", "lacks input", "$VTABLE_BENCH_DIR/FILE"],
    );
    fails("--build make --build 'make CXXFLAGS=-O0' --run 'make -B'", &["--run builds make (2) again"]);
    let outside = "--build 'c++ app.cpp lib.cpp -o $NOTES/app'";
    fails(
        &format!("{outside} {outside} --run true"),
        &["share", &format!("{}/app", desk.notes.path().display())],
    );
}

/// Returns the conclusion of a race of one build.
fn conclusion(desk: &Desk, build: &str, run: &str) -> String {
    let mut race = desk.race("--json");
    race.args(["--build", build, "--run", run]).json()["conclusion"].as_str().unwrap().into()
}

#[test]
fn a_file_that_the_build_changed_after_linking_is_raced_as_it_is() {
    let Some(desk) = project() else { return };
    for change in [
        "echo payload >>app",
        "objcopy --add-section .payload=Makefile app",
        "sed -i 's/%d%s %zx/%d%s.%zx/' app",
        "cp app other && echo payload >>other && mv other app",
    ] {
        let run = "./app $NOTES/log && cksum app >>$NOTES/sums";
        let said = conclusion(&desk, &format!("make && {change}"), run);
        assert_says(said, &["the link wasn't varied, since its build changed app"]);
        assert_eq!(desk.shell("sort -u $NOTES/sums | wc -l; rm $NOTES/sums"), "1", "{change}");
    }

    // Linking again would take the new library, which isn't in the program that the build left.
    let build = "g++ -c lib.cpp && ar rc libx.a lib.o && g++ app.cpp -L. -lx -o app \
        && sed -i 's/return 1/return 2/' lib.cpp && g++ -c lib.cpp && ar rc libx.a lib.o";
    assert_says(conclusion(&desk, build, "./app $NOTES/versions"), &["the link wasn't varied"]);
    assert!(desk.note("versions").lines().all(|line| line.starts_with("1ab")));
}

#[test]
fn a_program_that_behaves_differently_once_it_is_relinked_is_raced_as_it_was() {
    let Some(desk) = project() else { return };
    for run in ["cksum app | cmp - sum && echo same >>$NOTES/runs", "cksum app | tee -a $NOTES/runs"] {
        let said = conclusion(&desk, "make && cksum app >sum", run);
        assert_says(
            said,
            &["a relinked executable failed or printed something else, so the original was raced"],
        );
        let timed_runs = desk.shell("tail -n 6 $NOTES/runs | sort -u");
        assert_eq!(timed_runs, desk.shell("head -n 1 $NOTES/runs; rm $NOTES/runs"));
    }
    for varying in ["echo $$", "test -e cache || { touch cache; echo made a cache; }"] {
        let said = conclusion(&desk, "make", &format!("./app /dev/null; {varying}"));
        assert!(!said.contains("wasn't varied"), "{said}");
    }
}
