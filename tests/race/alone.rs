//! A rival is the executable that its user would have built, and no other rival reaches into its process.
//!
//! Most rivals here make their own checks with `assert`. A rival that fails one crashes, and so the race fails.

use std::process::Command;

use super::RaceFixture;
use crate::common::tools::{can_build, has_rusts_lld};
use crate::common::{RunAndCheck, assert_says, contents};

#[test]
fn a_thread_a_large_free_and_a_floating_point_mode_stay_with_the_rival_that_has_them() {
    const PRELUDE: &str = r#"
        #include <assert.h>
        #include <malloc.h>
        #include <pthread.h>
        #include <sys/single_threaded.h>
        #include <xmmintrin.h>

        // These are the flush-to-zero and denormals-are-zero bits of the register MXCSR.
        #define FAST_DENORMALS 0x8040

        void *spin(void *unused) { for (;;) __asm__ volatile(""); return unused; }
    "#;
    // This pass changes three things for its whole process. It starts a thread (and a child process), it raises glibc's
    // dynamic mmap threshold by freeing a large block, and it changes the floating-point mode.
    const RUDE_PASS: &str = "
        static pthread_t thread;
        static int has_begun;
        if (!has_begun++ && !pthread_create(&thread, 0, spin, 0) && !fork()) spin(0);
        void *volatile large = malloc(8 << 20);
        free(large);
        _mm_setcsr(_mm_getcsr() | FAST_DENORMALS)";
    // This pass checks that none of the three has reached it. `hblks` counts the blocks that malloc got from mmap.
    const FUSSY_PASS: &str = "
        static void *volatile large;
        if (!large) large = malloc(1 << 20);
        assert(__libc_single_threaded && mallinfo2().hblks == 1 && !(_mm_getcsr() & FAST_DENORMALS))";

    let fixture = RaceFixture::new();
    for (name, pass) in [("rude.c", RUDE_PASS), ("fussy.c", FUSSY_PASS)] {
        fixture.write_summing_rival(name, pass);
        fixture.write(name, &format!("{PRELUDE}{}", fixture.read(name)));
    }
    fixture.race("rude.c fussy.c --cc 'cc -O2 -pthread' --size 300").succeeds();
    fixture.assert_nothing_is_left();
}

/// Shuffling the link order mustn't shuffle the static constructors, which run in the order of their files.
#[test]
fn constructors_keep_their_order_and_a_replaced_new_serves_the_standard_library() {
    const PRELUDE: &str = "
        #include <cassert>
        #include <cstdlib>
        #include <stdexcept>
        int order, news;
        void *operator new(std::size_t bytes) { news++; return std::malloc(bytes); }
    ";
    const CHECK: &str = r#"
        int before = news;
        std::runtime_error("allocates in the library");
        assert(news == before + 1 && order == 12345);
    "#;

    // The constructor in each file appends that file's digit to `order`, so the right order gives 012345.
    let fixture = RaceFixture::new();
    for digit in 0..6 {
        let source = format!("extern int order; static int own = order = order * 10 + {digit};");
        fixture.write(&format!("rival/{digit}.cpp"), &source);
    }
    fixture.write("rival/shapes.cpp", &shapes_with_check(&fixture, PRELUDE, CHECK));
    fixture.race("rival --size 100").succeeds();
}

/// Returns the source of `shapes.cpp`, with `prelude` before it, and with `check` at the start of its `race_setup`.
fn shapes_with_check(fixture: &RaceFixture, prelude: &str, check: &str) -> String {
    let shapes = fixture.read("shapes.cpp").replace("auto shapes =", &format!("{check} auto shapes ="));
    format!("{prelude}{shapes}")
}

#[test]
fn the_users_flags_decide_what_kind_of_executable_it_is() {
    // Each build defines CHECK as one of the macros here, which tests that its flags had their effect.
    const PRELUDE: &str = r#"
        #include <cassert>
        #include <fstream>
        #include <string>

        static bool maps(const char *name) {
            std::ifstream file("/proc/self/maps");
            for (std::string line; std::getline(file, line);) if (line.find(name) != line.npos) return true;
            return false;
        }

        #if defined __PIC__ && !defined __PIE__
        #define IS_PIC 1
        #else
        #define IS_PIC 0
        #endif
        #define HAS_LIBC maps("/libc.so")
        #define HAS_LIBCXX (maps("/libc++.so") && !maps("/libstdc++"))
        // Only an executable that isn't position-independent is loaded below 4 GiB.
        #define IS_FIXED ((unsigned long)&maps >> 32 == 0)
    "#;

    let fixture = RaceFixture::new();
    fixture.write("shapes.cpp", &shapes_with_check(&fixture, PRELUDE, "assert(CHECK);"));

    let mut race = fixture.race("shapes.cpp --size 100");
    race.args(["--cxx", "c++ -fPIC -s -DCHECK=IS_PIC"]);
    race.args(["--cxx", "c++ -fno-pie -DCHECK=IS_FIXED"]);
    // These two need libraries that are packaged apart from the compiler.
    for (compiler, check) in [("c++ -static", "!HAS_LIBC"), ("clang++ -stdlib=libc++", "HAS_LIBCXX")] {
        if can_build(compiler) {
            race.arg("--cxx").arg(format!("{compiler} -DCHECK={check}"));
        }
    }
    let printed = race.succeeds();

    // A race speaks of placements only if it couldn't shuffle a rival's functions, and had to pad them instead.
    if has_rusts_lld() {
        assert!(!printed.contains("placements"), "each can be shuffled");
    }
}

#[test]
fn a_folders_own_programs_are_left_out_and_a_rival_may_have_a_main() {
    let fixture = RaceFixture::new();

    // The file with `race_run` is kept although it defines `main`, and so is a file whose `main` is compiled out.
    fixture.write_summing_rival("library/rival.c", "int helper(void); helper()");
    fixture.write("library/rival.c", &(fixture.read("library/rival.c") + "int main(void) { return 1; }"));
    fixture
        .write("library/helper.c", "int helper(void) { return 0; }\n#ifdef TEST\nint main(void) {}\n#endif");
    // These two are programs of their own, and the second doesn't even compile here.
    fixture.write("library/tests/first.c", "int main(void) { return 0; }");
    fixture.write("library/tests/second.c", "#include <a_test_framework.h>\nint main(void) { return 0; }");
    let printed = fixture.race("library --cc 'cc -O2 -flto' --size 300").succeeds();
    assert_says(printed, &["The build of library leaves out first.c and second.c, which define main."]);

    // A Rust rival's own `main` isn't run. Its file is still the crate's root, for `mod` and for `crate::`.
    fixture.write("code/parts.rs", "pub fn seven() -> u64 { crate::SEVEN }");
    let rival = fixture.read("enum.rs").replace("side, 7", "side, parts::seven()");
    fixture.write("code/enum.rs", &(rival + "mod parts; const SEVEN: u64 = 7; fn main() { panic!() }"));
    fixture.race("code/enum.rs --size 100").succeeds();
}

/// Writes a Cargo workspace in the folder `all`, with the rival `tuned`, and a package `tool` that has no library.
///
/// The rival builds only if it gets its settings from each place where Cargo would find them.
fn write_workspace(fixture: &RaceFixture) {
    const ROOT_MANIFEST: &str = r#"
        [workspace]
        resolver = "3"
        members = ["tuned", "tool"]

        [profile.release]
        opt-level = 0
        strip = true
        panic = "abort"
    "#;
    const RIVAL_MANIFEST: &str = r#"
        [package]
        name = "my-tuned"
        edition = "2024"

        [lib]
        crate-type = ["cdylib"]
    "#;
    const BUILD_SCRIPT: &str =
        r#"fn main() { println!("cargo::rustc-link-arg=-Wl,--defsym=linked=race_setup") }"#;
    const CHECKS: &str = r#"
        // The first setting comes from .cargo/config.toml, and the second from the release profile.
        const _: () = assert!(cfg!(target_feature = "popcnt") && cfg!(panic = "abort"));

        // This symbol exists only if the linker gets the build script's argument.
        unsafe extern "C" { fn linked(); }
        #[used]
        static LINKED: unsafe extern "C" fn() = linked;
    "#;

    fixture.write("all/Cargo.toml", ROOT_MANIFEST);
    // Cargo would rewrite this lock file, which is out of date, if it ran in the user's folder.
    fixture.write("all/Cargo.lock", "version = 4\n[[package]]\nname = \"stale\"\nversion = \"1.0.0\"\n");
    fixture.write("all/.cargo/config.toml", r#"build.rustflags = ["-Ctarget-feature=+popcnt"]"#);

    fixture.write("all/tool/Cargo.toml", "[package]\nname = \"tool\"\nedition = \"2024\"");
    fixture.write("all/tool/src/main.rs", "fn main() {}");

    fixture.write("all/tuned/Cargo.toml", RIVAL_MANIFEST);
    fixture.write("all/tuned/build.rs", BUILD_SCRIPT);
    fixture.write("all/tuned/src/lib.rs", &(fixture.read("cases/tuned.rs") + CHECKS));
}

/// Returns a race that doesn't inherit the tests' own `RUSTFLAGS`, which would override a package's `rustflags`.
fn race_without_rustflags(fixture: &RaceFixture, arguments: &str) -> Command {
    let mut race = fixture.race(arguments);
    race.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    race
}

#[test]
fn a_package_gets_what_cargo_gives_it_and_its_folder_stays_as_it_was() {
    let fixture = RaceFixture::new();
    write_workspace(&fixture);
    let files_before = contents(fixture.path("all"));
    let race = |arguments| race_without_rustflags(&fixture, arguments);

    // The profile's `opt-level = 0` takes many instructions for each item. Optimised, an item is a `popcnt`
    // and an `add`.
    race("all/tuned --size 1000 --out out").succeeds();
    let unoptimised = fixture.measurement("race-1000", "tuned", "instructions");
    assert!(unoptimised > 20.0, "{unoptimised}");
    race("all/tuned --size 1000 --rustc 'rustc -Copt-level=3' --out out").succeeds();
    let optimised = fixture.measurement("race-1000", "tuned", "instructions");
    assert!(optimised < 3.0, "{optimised}");

    // As with Cargo, RUSTFLAGS replaces the configured flags, so the rival's check for `popcnt` fails.
    assert_says(race("all/tuned").env("RUSTFLAGS", "-Cdebuginfo=0").fails(1), &["popcnt"]);

    assert_says(race("all").fails(1), &["root of a Cargo workspace", "are in tuned"]);
    assert_says(race("all/tool").fails(1), &["has no library", "src/lib.rs"]);

    assert!(contents(fixture.path("all")) == files_before);
    fixture.assert_nothing_is_left();
}
