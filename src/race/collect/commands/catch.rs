//! Stands in for the linker during a user's build. It lets each link go on as asked, and notes how to repeat it.

use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::core::SUITE;
use crate::system::{self, Executable};

/// The hidden command that a stand-in starts this program with.
pub const LINKER: &str = "__linker";
/// gcc and clang look in these folders for their tools.
pub const SEARCH_PATH: &str = "COMPILER_PATH";
/// gcc prefers the first to any other, even to one that it is told to use.
const NAMES: [&str; 6] = ["real-ld", "ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold"];
const NOTE: &str = "link.json";
/// How the name of each object that LTO made starts.
const COMPILED: &str = "compiled";

/// A link that succeeded.
#[derive(Serialize, Deserialize)]
pub struct Caught {
    pub folder: PathBuf,
    /// With machine code in place of what LTO compiled.
    pub arguments: Vec<String>,
    pub output: PathBuf,
    pub checksum: u32,
    pub is_lld: bool,
    /// Each input that the build may delete, with another name of the same file.
    kept: Vec<[String; 2]>,
}

/// Puts the stand-ins in `trap`, a new folder, and returns the [`SEARCH_PATH`] that leads to them. They keep those of
/// a link's inputs that lie in the folder above.
pub fn set(trap: &Path) -> Result<OsString> {
    fs::create_dir(trap)?;
    // This program's own file may be moved or rebuilt meanwhile.
    let program = trap.join(SUITE);
    fs::copy(system::this_program()?, &program)?;
    let start = [quoted(&program)?, LINKER.into(), quoted(trap)?].join(" ");
    NAMES.iter().try_for_each(|name| script(&trap.join(name), &format!("exec {start} {name} \"$@\"")))?;
    Ok(env::join_paths([trap.into()].into_iter().chain(folders(SEARCH_PATH)))?)
}

/// Once the build is over.
pub fn caught(trap: &Path) -> Result<Vec<Caught>> {
    let notes = fs::read_dir(trap)?.flatten().filter_map(|entry| fs::read(entry.path().join(NOTE)).ok());
    let mut links: Vec<Caught> = notes.map(|note| serde_json::from_slice(&note)).try_collect()?;
    for Caught { folder, arguments, kept, .. } in &mut links {
        // A thin archive only works where it is, so a file that is still there is used there.
        let file = |name: &String| folder.join(name).metadata().ok().map(|file| file.ino());
        for [name, other] in kept.iter().filter(|[name, other]| file(name) != file(other)) {
            for argument in arguments.iter_mut().filter(|argument| value(argument) == name) {
                argument.replace_range(argument.len() - name.len().., other);
            }
        }
    }
    Ok(links)
}

/// What a stand-in runs, with its trap, its name and the linker's arguments.
pub fn link(words: &[OsString]) -> Result<ExitCode> {
    let [trap, name, given @ ..] = words else { anyhow::bail!("{LINKER} is only for a race") };
    let (trap, arguments) = (Path::new(trap), expanded(given).filter(|words| is_final(words)));
    let linker = real_linker(trap, &name.to_string_lossy(), arguments.as_deref().unwrap_or_default())?;
    let run = |arguments: &mut dyn Iterator<Item = &OsStr>| Command::new(&linker).args(arguments).status();
    let status = match arguments {
        None => run(&mut given.iter().map(AsRef::as_ref))?,
        Some(arguments) => {
            let keep = tempfile::tempdir_in(trap)?.keep();
            let status = match keeping_lto(&arguments, &keep)? {
                Some(list) => run(&mut [list.as_ref()].into_iter())?,
                None => run(&mut given.iter().map(AsRef::as_ref))?,
            };
            if status.success() {
                // The build goes on without a note, and the race then says that it caught none.
                let _ = note(arguments, linker.to_string_lossy().ends_with("lld"), trap, &keep);
            }
            status
        }
    };
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

/// The one that the compiler would have found.
fn real_linker(trap: &Path, name: &str, arguments: &[String]) -> Result<PathBuf> {
    let options = shlex::split(&env::var("COLLECT_GCC_OPTIONS").unwrap_or_default()).unwrap_or_default();
    let chosen =
        options.iter().chain(arguments).filter_map(|word| word.strip_prefix("-fuse-ld=")).next_back();
    let name =
        if name == NAMES[0] { chosen.map_or("ld".into(), |kind| format!("ld.{kind}")) } else { name.into() };
    // gcc adds its own folders to the search path, and clang doesn't.
    let compiler = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
    let command = fs::read_to_string(compiler.join("cmdline")).unwrap_or_default().replace("\0-B\0", "\0-B");
    let given = command.split('\0').filter_map(|word| word.strip_prefix("-B")).map(PathBuf::from);
    let beside = compiler.join("exe").read_link().map(|program| program.with_file_name(""));
    let all = folders(SEARCH_PATH).into_iter().chain(given).chain(beside).chain(folders("PATH"));
    let found =
        all.filter(|folder| folder != trap).map(|folder| folder.join(&name)).find(|path| path.is_file());
    found.with_context(|| format!("the linker {name} wasn't found"))
}

fn folders(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map_or(Vec::new(), |list| env::split_paths(&list).collect())
}

/// With the words of each `@file` in its place.
fn expanded(given: &[OsString]) -> Option<Vec<String>> {
    let words = |word: &OsString| match word.to_str()?.strip_prefix('@') {
        Some(file) => shlex::split(&fs::read_to_string(file).ok()?),
        None => Some(vec![word.to_str()?.into()]),
    };
    given.iter().map(words).collect::<Option<Vec<_>>>().map(|words| words.concat())
}

/// Whether it makes a program or a shared library.
fn is_final(arguments: &[String]) -> bool {
    let others = ["-r", "--relocatable", "--version", "--help"];
    arguments.len() > 2 && !arguments.iter().any(|word| others.contains(&word.as_str()))
}

/// If a link may optimise, an `@file` that also has it leave its machine code in `keep`.
fn keeping_lto(arguments: &[String], keep: &Path) -> Result<Option<String>> {
    if !arguments.iter().any(|word| is_for_lto(word)) {
        return Ok(None);
    }
    // What comes from a cache isn't written out.
    let is_cache = |word: &&String| is_for_lto(word) && word.contains("cache-dir=");
    let mut arguments = arguments.iter().filter(|word| !is_cache(word)).cloned().collect_vec();
    match arguments.iter_mut().find(|word| word.starts_with("-plugin-opt=") && word.ends_with("/lto-wrapper"))
    {
        // gcc's prints the names of its objects. lld ignores it only under this name.
        Some(word) => {
            let (real, ours) = (quoted(Path::new(value(word)))?, keep.join("lto-wrapper"));
            let copy = format!(
                "while IFS= read -r file; do cp \"$file\" {}/{COMPILED}$((n += 1)); done",
                quoted(keep)?
            );
            script(
                &ours,
                &format!("made=$({real} \"$@\") || exit\necho \"$made\" | {copy}\necho \"$made\""),
            )?;
            *word = format!("-plugin-opt={}", ours.display());
        }
        None => arguments.push(format!("-plugin-opt=obj-path={}/{COMPILED}", keep.display())),
    }
    listed_in(&keep.join("arguments"), &arguments).map(Some)
}

fn is_for_lto(word: &str) -> bool {
    ["-plugin", "--plugin", "--thinlto-", "--lto-"].iter().any(|start| word.starts_with(start))
}

/// A link's arguments may be too many for a command.
pub fn listed_in(file: &Path, arguments: &[String]) -> Result<String> {
    let quoted = |word: &String| format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""));
    fs::write(file, arguments.iter().map(quoted).join("\n"))?;
    Ok(format!("@{}", file.display()))
}

fn note(given: Vec<String>, is_lld: bool, trap: &Path, keep: &Path) -> Result<()> {
    let (mut arguments, mut output, mut given) = (Vec::new(), PathBuf::from("a.out"), given.into_iter());
    while let Some(word) = given.next() {
        match word.as_str() {
            "-o" => output = given.next().unwrap_or_default().into(),
            "-plugin" | "--plugin" | "-plugin-opt" | "--plugin-opt" => drop(given.next()),
            _ if is_for_lto(&word) || word.starts_with("-fuse-ld=") => {}
            _ => arguments.push(word),
        }
    }
    let made = fs::read_dir(keep)?.flatten().filter(|file| file.metadata().is_ok_and(|file| file.len() > 0));
    let made = made.filter(|file| file.file_name().to_string_lossy().starts_with(COMPILED));
    let made =
        made.map(|file| file.path().display().to_string()).sorted_by_key(|name| (name.len(), name.clone()));
    if let made @ [_, ..] = &made.collect_vec()[..] {
        // It goes before every archive, whose members for LTO are then never wanted.
        let is_archive =
            |word: &String| word.starts_with("-l") || word.ends_with(".a") || word.ends_with(".rlib");
        let first = arguments.iter().position(|word| is_archive(word) || is_uncompiled(word)).unwrap_or(0);
        arguments.retain(|word| !is_uncompiled(word));
        arguments.splice(first..first, made.to_vec());
    }

    let ours = trap.parent().context("a trap is in a folder")?;
    let hold = |(place, name): (usize, &str)| {
        let (file, other) = (fs::canonicalize(name).ok()?, keep.join(place.to_string()));
        // A shared library's name goes into the program.
        let is_wanted = file.starts_with(ours) && !file.file_name()?.to_string_lossy().contains(".so");
        (is_wanted && fs::hard_link(file, &other).is_ok()).then(|| [name.into(), other.display().to_string()])
    };
    let kept = arguments.iter().map(|word| value(word)).enumerate().filter_map(hold).collect();
    let (folder, checksum) = (env::current_dir()?, Executable::open(&output)?.checksum());
    let caught = Caught { folder, arguments, output: output.canonicalize()?, checksum, is_lld, kept };
    Ok(fs::write(keep.join(NOTE), serde_json::to_vec(&caught)?)?)
}

/// Whether it names an object that LTO has compiled.
fn is_uncompiled(word: &str) -> bool {
    let mut start = [0; 4];
    fs::File::open(word).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && (start == *b"BC\xc0\xde"
            || Executable::open(Path::new(word)).is_ok_and(|file| file.is_for_gccs_lto()))
}

/// What may be a file's name in an argument.
fn value(argument: &str) -> &str {
    argument.split_once('=').filter(|_| argument.starts_with('-')).map_or(argument, |(_, value)| value)
}

fn quoted(path: &Path) -> Result<String> {
    Ok(shlex::try_quote(&path.to_string_lossy())?.into())
}

fn script(path: &Path, text: &str) -> Result<()> {
    fs::write(path, format!("#!/bin/sh\n{text}\n"))?;
    Ok(fs::set_permissions(path, PermissionsExt::from_mode(0o700))?)
}
