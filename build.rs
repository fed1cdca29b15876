//! Compiles the C, C++ and Rust under test with fixed flags, and writes down what built them.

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
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let watched = ["build", "csrc", "rsrc", "src", "crates", ".git/logs/HEAD"];
    for path in watched.iter().filter(|path| Path::new(path).exists()) {
        println!("cargo::rerun-if-changed={path}");
    }

    let set_aside = set_user_flags_aside();
    println!("cargo::rerun-if-env-changed=VTABLE_BENCH_CFLAGS");
    let extra_flags = shlex::split(&env::var("VTABLE_BENCH_CFLAGS").unwrap_or_default())
        .ok_or("VTABLE_BENCH_CFLAGS has an unclosed quote")?;

    fetch_abi(&out)?;
    let c = Toolchain::find(Language::C, &extra_flags)?;
    let cpp = Toolchain::find(Language::Cpp, &extra_flags)?;
    let rust = Toolchain::find(Language::Rust, &[])?;
    let units: Vec<_> = [&rust, &cpp, &c]
        .into_iter()
        .flat_map(|toolchain| toolchain.units().map(move |unit| (toolchain, unit)))
        .collect();
    let objects = units
        .par_iter()
        .with_max_len(1)
        .map(|(toolchain, unit)| toolchain.compile(unit, &out))
        .collect::<Result<Vec<_>>>()?;
    // The timer's crate calls into these too, and comes later in the link.
    cc::Build::new().cpp(true).objects(&objects).link_lib_modifier("+whole-archive").compile("under_test");

    c.compile_driver(&extra_flags, &out)?;

    let weights = out.join("weights.json");
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let program = env::current_exe()?;
    if objects.iter().chain([&program]).any(|object| modified(object) >= modified(&weights)) {
        write_record(&weights, &weights::weigh(&c, &cpp, &rust, &out)?)?;
    }

    let description = json!({
        "version": env::var("CARGO_PKG_VERSION")?,
        "commit": commit(),
        "target": env::var("TARGET")?,
        "compilers": [c.describe(), cpp.describe(), rust.describe()],
        "extra_flags": extra_flags,
        "set_aside": set_aside,
        "harness_optimised": env::var("PROFILE")? == "release",
    });
    write_record(&out.join("build.json"), &description)
}

/// Puts the timer's `abi.rs` where rsrc/harness/mod.rs includes it from. crates/timer/build.rs supplies the path.
fn fetch_abi(out: &Path) -> Result<()> {
    let published = env::var_os("DEP_VTABLE_TIMER_ABI").ok_or("vtable-timer didn't publish its abi.rs")?;
    fs::copy(published, out.join(RUST_ABI))?;
    Ok(())
}

/// Writes a part of the record, which must not name the user's home.
fn write_record(path: &Path, part: &Value) -> Result<()> {
    let description = part.to_string();
    let description = match env::home_dir().filter(|home| home.parent().is_some()) {
        Some(home) => description.replace(&format!("{}/", home.display()), "~/"),
        None => description,
    };
    Ok(fs::write(path, description)?)
}

/// Hides the user's flags from `cc`, where they would beat ours, and returns their names.
fn set_user_flags_aside() -> Vec<String> {
    let mut names = Vec::new();
    for (name, value) in env::vars_os() {
        let text = name.to_string_lossy();
        let general = text.trim_start_matches("HOST_").trim_start_matches("TARGET_");
        if ["CFLAGS", "CXXFLAGS", "CPPFLAGS"].iter().any(|flags| general.starts_with(flags)) {
            // SAFETY: no other thread has started yet.
            unsafe { env::remove_var(&name) };
            names.extend((!value.is_empty()).then(|| text.into_owned()));
        }
    }
    if env::var_os("CARGO_ENCODED_RUSTFLAGS").is_some_and(|flags| !flags.is_empty()) {
        names.push("RUSTFLAGS".into());
    }
    names.sort();
    names
}

fn commit() -> Option<String> {
    if let Ok(packaged) = fs::read(".cargo_vcs_info.json") {
        let packaged: Value = serde_json::from_slice(&packaged).ok()?;
        return Some(packaged["git"]["sha1"].as_str()?.get(..12)?.into());
    }
    // Without this test, git would describe whatever repository lies above the sources.
    Path::new(".git").exists().then_some(())?;
    let describe = ["describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"];
    stdout_of(Command::new("git").args(describe)).ok()
}
