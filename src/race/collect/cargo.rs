//! Builds a Cargo package's library with its dependencies, and leaves its folder as it was.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::Value;

use super::native::{Compiled, archive, listing_libraries};
use super::toolchain::{Toolchain, run};

/// Cargo uses every CPU by itself, and two builds of one package would share a lock file.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// The package is in the toolchain's folder.
pub fn package(toolchain: &Toolchain, flags: &[String], out: &Path) -> Result<Compiled> {
    let _turn = ONE_AT_A_TIME.lock();
    let program = which::which("cargo").ok().context("`cargo` wasn't found, and a package needs it")?;
    let cargo = || {
        let mut command = toolchain.tool(&program);
        command.args(toolchain.compiler.head.iter().filter(|word| word.starts_with('+')));
        command
    };
    let root = run(cargo().args(["locate-project", "--workspace", "--message-format=plain"]))?.printed;
    let new_lock =
        Some(Path::new(root.trim_end()).with_file_name("Cargo.lock")).filter(|lock| !lock.exists());

    // Naming the target keeps the flags from build scripts.
    let host = toolchain
        .about
        .lines()
        .find_map(|line| line.strip_prefix("host: "))
        .context("rustc names no host")?;
    let (rustflags, lto) = for_cargo(&toolchain.compiler.flags);
    let mut command = cargo();
    command.args(["rustc", "--release", "--lib", "--crate-type=staticlib", "--target", host]);
    command
        .args(["--message-format=json-render-diagnostics", "--color=never", "--target-dir"])
        .arg(out.join("target"));
    command
        .env("RUSTC", &toolchain.program)
        .env("CARGO_ENCODED_RUSTFLAGS", rustflags.iter().chain(flags).join("\x1f"));
    command.envs(lto.map(|lto| ("CARGO_PROFILE_RELEASE_LTO", lto)));
    let said = run(listing_libraries(command.arg("--"), out));
    // It isn't there if Cargo failed early.
    let _ = new_lock.map(fs::remove_file);

    let said = said?;
    let messages =
        said.printed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).collect_vec();
    let all = |field: &'static str| {
        messages
            .iter()
            .filter_map(move |message| message[field].as_array())
            .flatten()
            .filter_map(Value::as_str)
    };
    let built =
        PathBuf::from(all("filenames").rfind(|file| file.ends_with(".a")).context("Cargo built no library")?);
    let mut compiled = archive(built.clone(), built.with_extension("d"), said.warnings, out)?;
    let folders = all("linked_paths").map(|path| path.split_once('=').map_or(path, |(_, folder)| folder));
    compiled
        .link_flags
        .extend(folders.flat_map(|folder| [format!("-L{folder}"), format!("-Wl,-rpath,{folder}")]));
    Ok(compiled)
}

/// The flags that every crate can be given, and the choice of LTO, which Cargo must make itself.
fn for_cargo(given: &[String]) -> (Vec<String>, Option<String>) {
    let joined = given.iter().cloned().coalesce(|flag, next| match flag.as_str() {
        "-C" => Ok(flag + &next),
        "--edition" => Ok(format!("{flag}={next}")),
        _ => Err((flag, next)),
    });
    let (lto, rest): (Vec<_>, Vec<_>) =
        joined.filter(|flag| !flag.starts_with("--edition")).partition(|flag| flag.starts_with("-Clto"));
    let lto = lto.last().map(|flag| match flag.split_once('=').map(|(_, choice)| choice) {
        None | Some("y" | "yes" | "on") => "fat",
        Some("n" | "no" | "false") => "off",
        Some(choice) => choice,
    });
    (rest, lto.map(String::from))
}

#[cfg(test)]
mod tests {
    #[test]
    fn lto_goes_to_the_profile_and_the_edition_stays_the_packages() {
        let given = shlex::split("-C opt-level=2 --edition 2021 -C lto -g").unwrap();
        assert_eq!(super::for_cargo(&given), (vec!["-Copt-level=2".into(), "-g".into()], Some("fat".into())));
    }
}
