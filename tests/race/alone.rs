//! A rival is the executable that its user would have built, and no other rival reaches into its process.

use super::Desk;
use crate::common::tools::{can_build, has_rusts_lld};
use crate::common::{Outcome, assert_says};

#[test]
fn a_thread_a_large_free_and_a_floating_point_mode_stay_with_the_rival_that_has_them() {
    let desk = Desk::new();
    let headers = "#include <assert.h>\n#include <malloc.h>\n#include <pthread.h>\n#include <sys/single_threaded.h>\n\
        #include <xmmintrin.h>\nvoid *spin(void *unused) { for (;;) __asm__ volatile(\"\"); return unused; }\n";
    let rude = "static pthread_t thread; static int has_begun;
        if (!has_begun++ && !pthread_create(&thread, 0, spin, 0) && !fork()) spin(0);
        void *volatile large = malloc(8 << 20); free(large); _mm_setcsr(_mm_getcsr() | 0x8040)";
    let fussy = "static void *volatile large; if (!large) large = malloc(1 << 20);
        assert(__libc_single_threaded && mallinfo2().hblks == 1 && !(_mm_getcsr() & 0x8040))";
    for (name, statement) in [("rude.c", rude), ("fussy.c", fussy)] {
        desk.write_sum(name, statement);
        desk.write(name, &(headers.to_owned() + &desk.read(name)));
    }
    desk.race("rude.c fussy.c --cc 'cc -O2 -pthread' --size 300").succeeds();
    desk.assert_tidy();
}

#[test]
fn constructors_keep_their_order_and_a_replaced_new_serves_the_standard_library() {
    let desk = Desk::new();
    for file in 0..6 {
        let text = format!("extern int order; static int own = order = order * 10 + {file};");
        desk.write(&format!("rival/{file}.cpp"), &text);
    }
    let start = "#include <cassert>\n#include <cstdlib>\n#include <stdexcept>\nint order, news;
        void *operator new(std::size_t bytes) { news++; return std::malloc(bytes); }\n";
    let check = "int before = news; std::runtime_error(\"allocates in the library\");
        assert(news == before + 1 && order == 12345); auto shapes =";
    desk.write(
        "rival/shapes.cpp",
        &(start.to_owned() + &desk.read("shapes.cpp").replace("auto shapes =", check)),
    );
    desk.race("rival --size 100").succeeds();
}

#[test]
fn the_users_flags_decide_what_kind_of_executable_it_is() {
    let desk = Desk::new();
    let start = "#include <cassert>\n#include <fstream>\n#include <string>
        #if defined __PIC__ && !defined __PIE__\n#define IS_PIC 1\n#else\n#define IS_PIC 0\n#endif
        static bool maps(const char *name) {
            std::ifstream file(\"/proc/self/maps\");
            for (std::string line; std::getline(file, line);) if (line.find(name) != line.npos) return true;
            return false;
        }
        #define HAS_LIBC maps(\"/libc.so\")\n#define HAS_LIBCXX (maps(\"/libc++.so\") && !maps(\"/libstdc++\"))
        #define IS_FIXED ((unsigned long)&maps >> 32 == 0)\n";
    let shapes = desk.read("shapes.cpp").replace("auto shapes =", "assert(CHECK); auto shapes =");
    desk.write("shapes.cpp", &(start.to_owned() + &shapes));
    let mut race = desk.race("shapes.cpp --size 100");
    race.args(["--cxx", "c++ -fPIC -s -DCHECK=IS_PIC"]);
    race.args(["--cxx", "c++ -fno-pie -DCHECK=IS_FIXED"]);
    // These two need libraries that are packaged apart from the compiler.
    for (compiler, check) in [("c++ -static", "!HAS_LIBC"), ("clang++ -stdlib=libc++", "HAS_LIBCXX")] {
        if can_build(compiler) {
            race.arg("--cxx").arg(format!("{compiler} -DCHECK={check}"));
        }
    }
    let printed = race.succeeds();
    if has_rusts_lld() {
        assert!(!printed.contains("placements"), "each can be shuffled");
    }
}

#[test]
fn a_folders_own_programs_are_left_out_and_a_rival_may_have_a_main() {
    let desk = Desk::new();
    desk.write_sum("library/rival.c", "int helper(void); helper()");
    desk.write("library/rival.c", &(desk.read("library/rival.c") + "int main(void) { return 1; }"));
    desk.write("library/helper.c", "int helper(void) { return 0; }\n#ifdef TEST\nint main(void) {}\n#endif");
    desk.write("library/tests/first.c", "int main(void) { return 0; }");
    desk.write("library/tests/second.c", "#include <a_test_framework.h>\nint main(void) { return 0; }");
    let printed = desk.race("library --cc 'cc -O2 -flto' --size 300").succeeds();
    assert_says(printed, &["Left out of library: first.c and second.c, which define main."]);

    desk.write("code/parts.rs", "pub fn seven() -> u64 { crate::SEVEN }");
    let own = "mod parts; const SEVEN: u64 = 7; fn main() { panic!() }";
    desk.write("code/enum.rs", &(desk.read("enum.rs").replace("side, 7", "side, parts::seven()") + own));
    desk.race("code/enum.rs --size 100").succeeds();
}

#[test]
fn a_package_gets_what_cargo_gives_it_and_its_folder_stays_as_it_was() {
    let desk = Desk::new();
    let root = "[workspace]\nresolver = \"3\"\nmembers = [\"tuned\", \"tool\"]\n\
        [profile.release]\nopt-level = 0\nstrip = true\npanic = \"abort\"";
    desk.write("all/Cargo.toml", root);
    desk.write("all/Cargo.lock", "version = 4\n[[package]]\nname = \"stale\"\nversion = \"1.0.0\"\n");
    desk.write("all/.cargo/config.toml", "build.rustflags = [\"-Ctarget-feature=+popcnt\"]");
    desk.write("all/tool/Cargo.toml", "[package]\nname = \"tool\"\nedition = \"2024\"");
    desk.write("all/tool/src/main.rs", "fn main() {}");
    desk.write(
        "all/tuned/Cargo.toml",
        "[package]\nname = \"my-tuned\"\nedition = \"2024\"\n[lib]\ncrate-type = [\"cdylib\"]",
    );
    let script = "fn main() { println!(\"cargo::rustc-link-arg=-Wl,--defsym=linked=race_setup\") }";
    desk.write("all/tuned/build.rs", script);
    let check = "const _: () = assert!(cfg!(target_feature = \"popcnt\") && cfg!(panic = \"abort\"));
        unsafe extern \"C\" { fn linked(); } #[used] static LINKED: unsafe extern \"C\" fn() = linked;";
    desk.write("all/tuned/src/lib.rs", &(desk.read("cases/tuned.rs") + check));
    let before = crate::common::contents(desk.path("all"));

    let race = |arguments| {
        let mut race = desk.race(arguments);
        race.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
        race
    };
    race("all/tuned --size 1000 --out out").succeeds();
    let of_profile = desk.figure("race-1000", "tuned", "instructions");
    race("all/tuned --size 1000 --rustc 'rustc -Copt-level=3' --out out").succeeds();
    let of_flag = desk.figure("race-1000", "tuned", "instructions");
    assert!(of_flag < 3.0 && of_profile > 20.0, "{of_flag}, {of_profile}");
    assert_says(race("all/tuned").env("RUSTFLAGS", "-Cdebuginfo=0").fails(1), &["popcnt"]);

    assert_says(race("all").fails(1), &["workspace's root", "are in tuned"]);
    assert_says(race("all/tool").fails(1), &["has no library", "src/lib.rs"]);
    assert!(crate::common::contents(desk.path("all")) == before);
    desk.assert_tidy();
}
