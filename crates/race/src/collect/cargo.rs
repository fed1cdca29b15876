//! Has Cargo build a package's library into a program, as `cargo build --release` would in the package's folder.
//!
//! The package needs a `[[bin]]` target that links its library, but the user's folder must stay as it was. So Cargo is
//! given a mirror of the folder (see `mirror`), in which only the manifest and the lock file are ours. That manifest
//! has two more programs: the rival, and an empty one whose size is subtracted from the rival's.
//!
//! Flags from `--rustc`, and those for PGO, have to reach every crate of the build. Setting `RUSTFLAGS` would replace
//! the flags in the user's Cargo configuration, so `RUSTC` names a script that appends ours to each run of the
//! compiler.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use cargo_metadata::{Message, Metadata, MetadataCommand, Target};
use itertools::Itertools;
use toml::{Table, Value};
use vtable_stats::join_with_and;

use super::link::CompilerOutput;
use super::link::Driver;
use super::mirror::Mirror;
use super::rust::{self, EMPTY};
use super::source::MANIFEST;
use super::toolchain::{Toolchain, run};

/// The names of the two programs that are added to the package's manifest.
const RIVAL: &str = "vb-rival";
const NO_RIVAL: &str = "vb-empty";

/// Only one Cargo runs at a time, since it uses every CPU by itself.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub struct Package<'a> {
    /// The toolchain, whose tools run in the package's folder. That is where Cargo finds its configuration.
    toolchain: &'a Toolchain,
    driver: Driver,
    name: String,
    /// The mirror's copy of the manifest, which has our two programs.
    manifest: PathBuf,
    workspace: PathBuf,
    /// Whether the flags in the user's variables and in Cargo's configuration apply.
    keeps_rustflags: bool,
    out: &'a Path,
}

impl<'a> Package<'a> {
    pub fn open(
        toolchain: &'a Toolchain,
        driver: Driver,
        keeps_rustflags: bool,
        out: &'a Path,
    ) -> Result<Self> {
        let output = run(cargo(toolchain)?.args(["metadata", "--no-deps", "--format-version=1"]))?;
        let metadata = MetadataCommand::parse(output.printed)?;
        let original = toolchain.folder.join(MANIFEST);
        let (name, library) = library(&metadata, &original)?;

        let mut manifest: Table = fs::read_to_string(&original)?.trim_start_matches('\u{feff}').parse()?;
        let rival = format!("extern crate {library};\nfn main() {{}}\n");
        for (program, text) in [(RIVAL, rival.as_str()), (NO_RIVAL, EMPTY)] {
            let file = out.join(program).with_extension("rs");
            fs::write(&file, text)?;
            let target = [("name", program.into()), ("path", file.display().to_string())];
            let programs = manifest.entry("bin").or_insert(Value::Array(Vec::new())).as_array_mut();
            let target = Table::from_iter(target.map(|(key, value)| (key.into(), value.into())));
            programs
                .context("`bin` in its Cargo.toml isn't an array: write each target as [[bin]]")?
                .push(target.into());
        }
        // A program can use only Cargo's default kind of library, an rlib.
        if let Some(Value::Table(library)) = manifest.get_mut("lib") {
            library.retain(|key, _| !["crate-type", "crate_type"].contains(&key));
        }
        let workspace = PathBuf::from(metadata.workspace_root);
        let lock = workspace.join("Cargo.lock");
        let files = [(&*original, Some(manifest.to_string().into())), (&lock, fs::read(&lock).ok())];
        let manifest = Mirror::new(out.join("mirror"), &files)?.of(&original);
        Ok(Self { toolchain, driver, name, manifest, workspace, keeps_rustflags, out })
    }

    pub fn build(&self, flags: &[String]) -> Result<CompilerOutput> {
        self.program(RIVAL, flags, self.out)
    }

    pub fn empty(&self, flags: &[String], out: &Path) -> Result<PathBuf> {
        Ok(self.program(NO_RIVAL, flags, out)?.program)
    }

    /// Returns whether `race_run` returns a 64-bit integer, if that can be found out.
    ///
    /// Call this before the build, because it could replace the library that the build made.
    pub fn returns_64_bits(&self) -> Option<bool> {
        let _turn = ONE_AT_A_TIME.lock();
        run(self.rustc(&[]).ok()?.args(["--lib", "--"]).args(rust::to_outline(self.out))).ok()?;
        rust::returns_64_bits(self.out)
    }

    fn program(&self, name: &str, flags: &[String], out: &Path) -> Result<CompilerOutput> {
        let _turn = ONE_AT_A_TIME.lock();
        let mut command = self.rustc(flags)?;
        let output = run(command
            .args(["--bin", name, "--", "--cap-lints=allow"])
            .args(rust::to_link(self.driver, out)?))?;
        let mut program = None;
        let mut linker = rust::linker(&self.workspace, out)?;
        for message in Message::parse_stream(output.printed.as_bytes()).flatten() {
            match message {
                Message::CompilerArtifact(artifact) => program = artifact.executable.or(program),
                // `cargo run` would search a build script's folders for shared libraries, so they go into the rpath.
                Message::BuildScriptExecuted(script) => {
                    let paths = script.linked_paths.iter().map(|path| path.as_str());
                    let folders = paths.map(|path| path.split_once('=').map_or(path, |(_, folder)| folder));
                    linker.arguments.extend(folders.map(|folder| format!("-Wl,-rpath,{folder}")));
                }
                _ => {}
            }
        }
        let program = PathBuf::from(program.context("Cargo succeeded, but reported no executable")?);
        Ok(CompilerOutput {
            dependency_lists: vec![program.with_extension("d")],
            program,
            linker,
            warnings: output.warnings,
        })
    }

    /// Returns a `cargo rustc` command that lacks only its choice of target.
    fn rustc(&self, flags: &[String]) -> Result<Command> {
        let (given, lto) = for_cargo(&self.toolchain.compiler.flags);
        let mut command = cargo(self.toolchain)?;
        command.args(["rustc", "--release", "--message-format=json-render-diagnostics", "--color=never"]);
        command.args(["--package", &self.name, "--manifest-path"]).arg(&self.manifest);
        // Cargo can't see `flags`, and wouldn't rebuild when they change. So each set has a target folder of its own.
        let target = self.out.join(format!("target-{:x}", crc32fast::hash(flags.concat().as_bytes())));
        command.arg("--target-dir").arg(&target).env("CARGO_BUILD_BUILD_DIR", &target);
        command.envs(lto.map(|lto| ("CARGO_PROFILE_RELEASE_LTO", lto)));
        if !self.keeps_rustflags {
            command.env("CARGO_ENCODED_RUSTFLAGS", "");
        }
        if !(self.toolchain.compiler.is_cargos() && flags.is_empty()) {
            // Any of Cargo's own ways to add flags would replace those of another.
            let script = target.with_extension("sh");
            let rustc = self.toolchain.bare();
            let head =
                [rustc.get_program()].into_iter().chain(rustc.get_args()).flat_map(|word| word.to_str());
            let head = shlex::try_join(head)?;
            let flags = shlex::try_join(given.iter().chain(flags).map(|flag| &**flag))?;
            fs::write(&script, format!("#!/bin/sh\nexec {head} \"$@\" {flags}\n"))?;
            fs::set_permissions(&script, PermissionsExt::from_mode(0o700))?;
            // A wrapper that caches builds couldn't see the script's flags either.
            command.env("RUSTC", script).env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
        }
        Ok(command)
    }
}

fn cargo(toolchain: &Toolchain) -> Result<Command> {
    let program = which::which("cargo")
        .ok()
        .context("it is a Cargo package, and `cargo` wasn't found: install Cargo, or add it to the PATH")?;
    let mut command = toolchain.tool(&program);
    command.args(toolchain.compiler.head.iter().filter(|word| word.starts_with('+')));
    Ok(command)
}

/// Returns the names of the package that has this `manifest`, and of its library.
fn library(metadata: &Metadata, manifest: &Path) -> Result<(String, String)> {
    let is_library = |target: &&Target| {
        target.is_lib()
            || target.is_rlib()
            || target.is_dylib()
            || target.is_cdylib()
            || target.is_staticlib()
    };
    let library =
        |package: &cargo_metadata::Package| Some(package.targets.iter().find(is_library)?.name.clone());
    let Some(package) = metadata.packages.iter().find(|package| package.manifest_path == manifest) else {
        let members = metadata.packages.iter().filter(|package| library(package).is_some());
        let folders = members
            .filter_map(|member| member.manifest_path.parent()?.strip_prefix(&metadata.workspace_root).ok());
        let folders = join_with_and(folders);
        let hint = if folders.is_empty() {
            "no member has a library".into()
        } else {
            format!("the members with a library are in {folders}")
        };
        bail!(
            "it is the root of a Cargo workspace, and isn't a package itself: pass the folder of the member whose \
             library has race_setup and race_run ({hint})"
        )
    };
    let remedy =
        "the package has no library: put race_setup and race_run in its src/lib.rs, or pass one .rs file";
    Ok((package.name.to_string(), library(package).context(remedy)?.replace('-', "_")))
}

/// Splits rustc's flags into those that every crate can be given, and the choice of LTO, which has to go into Cargo's
/// profile. It drops `--edition`, since each package has its own.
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
