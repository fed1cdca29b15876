//! Finds out whether the optional tools that a test needs work here.
//!
//! The tests must pass with only Rust, g++ and valgrind, whatever else is installed. A name on `PATH` proves little,
//! since distributions package a compiler apart from its standard library, its runtimes and its linker plugin. So a
//! probe uses the tool on a trivial program, in the way that the test will. When a probe fails, it reports the test as
//! skipped, which is a failure under CI.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::skip::skip;

const C_PROGRAM: &str = "#include <stdio.h>\nint main(void) { return puts(\"ok\") < 0; }\n";
const CPP_PROGRAM: &str = "#include <iostream>\nint main() { std::cout << \"ok\"; }\n";

/// A wrapper can stand on `PATH` under a compiler's name, and then search `PATH` for the real compiler.
const COMPILER_WRAPPERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

/// Checks that a tool is on `PATH`. That is enough for one that comes whole in one package, such as git or make.
pub fn is_installed(tool: &str) -> bool {
    let is_found = which::which(tool).is_ok();
    if !is_found {
        skip(format!("{tool} isn't installed"));
    }
    is_found
}

/// Checks that a shell script succeeds in a new folder that holds a trivial `main.c` and `main.cpp`.
pub fn works(script: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.c"), C_PROGRAM).unwrap();
    fs::write(folder.path().join("main.cpp"), CPP_PROGRAM).unwrap();
    let output = Command::new("/bin/sh").args(["-ec", script]).current_dir(&folder).output().unwrap();
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        skip(format!("`{script}` fails here: {}", complaint.trim()));
    }
    output.status.success()
}

/// Checks that a C or C++ compiler with its flags, such as `clang++ -stdlib=libc++`, builds a program that runs.
pub fn can_build(command: &str) -> bool {
    let compiler = command.split(' ').next().unwrap();
    let source = if compiler.contains("++") { "main.cpp" } else { "main.c" };
    works(&format!("{command} {source} -o probe; ./probe"))
}

/// Checks for the lld with which a race shuffles its link orders. rustup's Rust has it, but a distribution's may not.
pub fn has_rusts_lld() -> bool {
    works(r#""$(rustc --print target-libdir)/../bin/gcc-ld/ld.lld" --version"#)
}

/// Returns the path of an installed tool, passing over wrappers that wouldn't work under another `PATH`.
pub fn real_path(tool: &str) -> PathBuf {
    let is_wrapper = |path: &PathBuf| {
        let target = path.canonicalize().unwrap();
        COMPILER_WRAPPERS.iter().any(|wrapper| target.ends_with(wrapper))
    };
    which::which_all(tool).unwrap().find(|path| !is_wrapper(path)).expect(tool)
}
