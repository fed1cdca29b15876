//! Repeats a caught link once, with the build's own linker.
//!
//! That serves two ends. The result shows whether the link can still make the very program that the
//! build left. And where the link included link-time optimisation (LTO), this time the machine code
//! is kept, so that the many shuffled links needn't optimise again.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;
use vtable_binary::Executable;

use super::catch::{Link, value};
use super::file_kinds::{LLVM_BITCODE, starts_with};
use crate::collect::toolchain::run;

/// How the name of each object that LTO made starts.
const COMPILED: &str = "compiled";
/// The flags that mean nothing once LTO is done, or to another linker. Each takes the next word as its value.
const DROPPED_WITH_VALUE: [&str; 5] = ["-plugin", "--plugin", "-plugin-opt", "--plugin-opt", "-flavor"];

pub struct RepeatedLink {
    /// The fingerprint of the file that the link made this time.
    pub fingerprint: Option<u32>,
    /// The arguments with which lld makes the same program, with machine code in place of LTO's inputs.
    pub arguments: Vec<String>,
}

/// `folder` is a new folder, which must stay for as long as the arguments are used.
pub fn repeat(link: &Link, folder: &Path) -> Result<RepeatedLink> {
    fs::create_dir_all(folder.join("output"))?;
    let output_name = link.output.file_name().context("the linker command names no output file")?;
    let output = folder.join("output").join(output_name);
    let given = link.arguments();

    let mut command = Command::new(&link.linker.executable);
    command.arg0(&link.linker.argv[0]).current_dir(&link.linker.folder);
    // The build's jobserver is gone.
    command.env_clear().envs(&link.linker.variables).env_remove("MAKEFLAGS");
    // lld reads `-flavor` before it expands any `@file`.
    let flavor_words = if given.first().is_some_and(|word| word == "-flavor") { 2 } else { 0 };
    let (flavor, rest) = given.split_at(flavor_words);
    command.args(flavor).arg(response_file(&folder.join("arguments"), &keeping_machine_code(rest, folder)?)?);
    run(command.arg("-o").arg(&output))?;

    let fingerprint = Executable::open(&output)?.fingerprint();
    fs::remove_file(output)?;
    Ok(RepeatedLink { fingerprint, arguments: without_lto(given, &link.linker.folder, folder)? })
}

/// Writes `arguments` to a file, and returns the `@file` that stands for them. They may be too many for a command.
pub fn response_file(file: &Path, arguments: &[String]) -> Result<String> {
    let quoted = |word: &String| format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""));
    fs::write(file, arguments.iter().map(quoted).join("\n"))?;
    Ok(format!("@{}", file.display()))
}

/// Returns the arguments, changed so that LTO leaves its objects in `folder`.
fn keeping_machine_code(arguments: &[String], folder: &Path) -> Result<Vec<String>> {
    if !arguments.iter().any(|word| is_for_lto(word)) {
        return Ok(arguments.into());
    }
    // ThinLTO doesn't write out what it finds in its cache.
    let is_cache = |word: &&String| is_for_lto(word) && word.contains("cache-dir=");
    let mut arguments = arguments.iter().filter(|word| !is_cache(word)).cloned().collect_vec();
    let is_gccs_wrapper =
        |word: &&mut String| word.starts_with("-plugin-opt=") && word.ends_with("/lto-wrapper");
    match arguments.iter_mut().find(is_gccs_wrapper) {
        Some(word) => *word = format!("-plugin-opt={}", copying_wrapper(value(word), folder)?.display()),
        None => arguments.push(format!("-plugin-opt=obj-path={}/{COMPILED}", folder.display())),
    }
    Ok(arguments)
}

/// gcc's `lto-wrapper` prints the names of its objects. This writes a script that runs it, and copies those.
fn copying_wrapper(real: &str, folder: &Path) -> Result<PathBuf> {
    let real = shlex::try_quote(real)?;
    let copy = shlex::try_quote(&format!("{}/{COMPILED}", folder.display()))?.into_owned();
    let script = format!(
        "#!/bin/sh\n\
         made=$({real} \"$@\") || exit\n\
         echo \"$made\" | while IFS= read -r file; do cp \"$file\" {copy}$((n += 1)); done\n\
         echo \"$made\"\n"
    );
    // lld ignores gcc's wrapper only under this name.
    let path = folder.join("lto-wrapper");
    fs::write(&path, script)?;
    fs::set_permissions(&path, PermissionsExt::from_mode(0o700))?;
    Ok(path)
}

/// Drops the flags for LTO, and puts the objects that it left in `folder` in place of its inputs.
fn without_lto(given: Vec<String>, working_folder: &Path, folder: &Path) -> Result<Vec<String>> {
    let mut arguments = Vec::new();
    let mut given = given.into_iter();
    while let Some(word) = given.next() {
        if DROPPED_WITH_VALUE.contains(&word.as_str()) {
            given.next();
        } else if !is_for_lto(&word) && !word.starts_with("-fuse-ld=") {
            arguments.push(word);
        }
    }

    let mut compiled = Vec::new();
    for file in fs::read_dir(folder)?.flatten() {
        if file.file_name().to_string_lossy().starts_with(COMPILED) && file.metadata()?.len() > 0 {
            compiled.push(file.path().display().to_string());
        }
    }
    if compiled.is_empty() {
        return Ok(arguments);
    }
    // The names end in numbers, so a shorter one comes first.
    compiled.sort_by_key(|name| (name.len(), name.clone()));

    // The objects go before every archive, whose members for LTO are then never needed.
    let is_archive =
        |word: &String| word.starts_with("-l") || word.ends_with(".a") || word.ends_with(".rlib");
    let is_input_to_lto = |word: &String| is_uncompiled(&working_folder.join(word));
    let place = arguments.iter().position(|word| is_archive(word) || is_input_to_lto(word)).unwrap_or(0);
    arguments.retain(|word| !is_input_to_lto(word));
    arguments.splice(place..place, compiled);
    Ok(arguments)
}

fn is_for_lto(word: &str) -> bool {
    ["-plugin", "--plugin", "--thinlto-", "--lto-"].iter().any(|start| word.starts_with(start))
}

/// Whether `file` is an object that the compiler left for the linker to compile.
fn is_uncompiled(file: &Path) -> bool {
    starts_with(file, &[LLVM_BITCODE])
        || Executable::open(file).is_ok_and(|object| object.is_gcc_lto_object())
}
