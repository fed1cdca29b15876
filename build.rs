//! Compiles the C, C++ and Rust under test with fixed flags, and writes down what built them.
//!
//! A comparison between languages is fair only if no Cargo profile, `CFLAGS` or `RUSTFLAGS` can reach the code that is
//! timed. So this script runs all three compilers itself, even rustc. `VTABLE_BENCH_CFLAGS` is the one way to add flags
//! for C and C++, and the record says when it was used.
//!
//! The script leaves these in `OUT_DIR`:
//!
//! - `libunder_test.a`: everything in `csrc` and `rsrc` that is linked into the program
//! - `driver.o`: the `main` that a race links into each of its rivals
//! - `weights.json`: the sizes that only the build can measure
//! - `build.json`: the version, the commit, the compilers and their flags, which go into every record

#[path = "build/toolchain.rs"]
mod toolchain;
#[path = "build/weights.rs"]
mod weights;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use rayon::prelude::*;
use serde_json::{Value, json};
use toolchain::{Language, RUST_ABI, Result, Toolchain, stdout_of};

/// A change to any of these runs the script again. The suite's own sources and git's log are among them, because the
/// record names the commit, and says whether the checkout differs from it.
const WATCHED_PATHS: [&str; 6] = ["build", "csrc", "rsrc", "src", "crates", ".git/logs/HEAD"];

/// The number of hexadecimal digits by which the record names the commit.
const COMMIT_DIGITS: usize = 12;

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<()> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    for path in WATCHED_PATHS {
        // Cargo would take a missing path for a changed one, and run the script every time.
        if Path::new(path).exists() {
            println!("cargo::rerun-if-changed={path}");
        }
    }

    let ignored_variables = hide_user_flags();
    println!("cargo::rerun-if-env-changed=VTABLE_BENCH_CFLAGS");
    let extra_flags = shlex::split(&env::var("VTABLE_BENCH_CFLAGS").unwrap_or_default())
        .ok_or("VTABLE_BENCH_CFLAGS has an unclosed quote")?;

    copy_abi(&out_dir)?;
    let c = Toolchain::find(Language::C, &extra_flags)?;
    let cpp = Toolchain::find(Language::Cpp, &extra_flags)?;
    let rust = Toolchain::find(Language::Rust, &[])?;

    let objects = compile_in_parallel(&[&rust, &cpp, &c], &out_dir)?;
    // The whole archive is linked, because the timer's crate calls into it too, and comes after it on the command line.
    cc::Build::new().cpp(true).objects(&objects).link_lib_modifier("+whole-archive").compile("under_test");
    c.compile_driver(&extra_flags, &out_dir)?;

    let weights_path = out_dir.join("weights.json");
    if is_out_of_date(&weights_path, &objects)? {
        write_record_part(&weights_path, &weights::measure(&c, &cpp, &rust, &out_dir)?)?;
    }

    let description = json!({
        "version": env::var("CARGO_PKG_VERSION")?,
        "commit": commit(),
        "target": env::var("TARGET")?,
        "compilers": [c.describe(), cpp.describe(), rust.describe()],
        "extra_flags": extra_flags,
        "set_aside": ignored_variables,
        "harness_optimised": env::var("PROFILE")? == "release",
    });
    write_record_part(&out_dir.join("build.json"), &description)
}

/// Compiles every translation unit of these toolchains, and returns the objects in that order.
fn compile_in_parallel(toolchains: &[&Toolchain], out_dir: &Path) -> Result<Vec<PathBuf>> {
    let mut units = Vec::new();
    for toolchain in toolchains {
        for source in toolchain.sources() {
            units.push((toolchain, source));
        }
    }
    // The units differ widely in how long they take, so each one is a task of its own.
    units.par_iter().with_max_len(1).map(|(toolchain, source)| toolchain.compile(source, out_dir)).collect()
}

/// Returns whether `output` is missing, or is no newer than one of the `objects` or than this script.
fn is_out_of_date(output: &Path, objects: &[PathBuf]) -> Result<bool> {
    // A missing file has no time, and `None` sorts before every time.
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let this_script = env::current_exe()?;
    Ok(objects.iter().chain([&this_script]).any(|input| modified(input) >= modified(output)))
}

/// Copies the timer's `abi.rs` to where rsrc/harness/mod.rs includes it from. crates/timer/build.rs supplies the path.
fn copy_abi(out_dir: &Path) -> Result<()> {
    let published = env::var_os("DEP_VTABLE_TIMER_ABI").ok_or("vtable-timer didn't publish its abi.rs")?;
    fs::copy(published, out_dir.join(RUST_ABI))?;
    Ok(())
}

/// Writes JSON that will become part of a record. Records are shared, so the user's home folder is replaced with `~`.
fn write_record_part(path: &Path, part: &Value) -> Result<()> {
    let mut text = part.to_string();
    // A home folder of `/` has no parent, and gives nothing away.
    if let Some(home) = env::home_dir()
        && home.parent().is_some()
    {
        text = text.replace(&format!("{}/", home.display()), "~/");
    }
    Ok(fs::write(path, text)?)
}

/// Removes the user's compiler flags from the environment, where the `cc` crate would let them override ours.
///
/// Returns the names of the variables whose flags are thus ignored, so that the report can say so.
fn hide_user_flags() -> Vec<String> {
    let mut ignored = Vec::new();
    for (name, value) in env::vars_os() {
        // `cc` also reads forms such as `HOST_CFLAGS` and `CFLAGS_x86_64_unknown_linux_gnu`.
        let name_text = name.to_string_lossy();
        let unprefixed = name_text.trim_start_matches("HOST_").trim_start_matches("TARGET_");
        if !["CFLAGS", "CXXFLAGS", "CPPFLAGS"].iter().any(|stem| unprefixed.starts_with(stem)) {
            continue;
        }

        // SAFETY: no other thread has started yet.
        unsafe { env::remove_var(&name) };
        if !value.is_empty() {
            ignored.push(name_text.into_owned());
        }
    }

    // rustc itself never reads RUSTFLAGS, so that needs no hiding.
    if env::var_os("CARGO_ENCODED_RUSTFLAGS").is_some_and(|flags| !flags.is_empty()) {
        ignored.push("RUSTFLAGS".into());
    }
    ignored.sort();
    ignored
}

/// Returns the commit that is being built, if it is known. It ends in `-dirty` if the checkout has been changed.
fn commit() -> Option<String> {
    // `cargo package` leaves this file in place of the repository.
    if let Ok(vcs_info) = fs::read(".cargo_vcs_info.json") {
        let vcs_info: Value = serde_json::from_slice(&vcs_info).ok()?;
        let hash = vcs_info["git"]["sha1"].as_str()?;
        return Some(hash.get(..COMMIT_DIGITS)?.into());
    }

    // Without this test, git would describe whatever repository lies above the sources.
    if !Path::new(".git").exists() {
        return None;
    }
    // Excluding every tag makes git print the bare hash.
    let abbreviation = format!("--abbrev={COMMIT_DIGITS}");
    stdout_of(Command::new("git").args(["describe", "--always", "--dirty", &abbreviation, "--exclude=*"]))
        .ok()
}
