//! Compiles a rival's files, with no flag of ours that changes its instructions.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rayon::prelude::*;

use super::source::{Source, language_of};
use super::toolchain::{Toolchain, run};
use crate::core::Language;

/// What a plain executable gets.
pub const EXECUTABLE_CODE: &[&str] = &["-fPIE"];
/// For a rival that reaches a library's data, such as `std::cout`, or has thread-local variables.
pub const LIBRARY_CODE: &[&str] = &["-fPIC", "-fvisibility=hidden"];
/// The linker can then move each function.
const SECTIONS: [&str; 2] = ["-ffunction-sections", "-fdata-sections"];
const RUST_LIBRARIES: &str = "libraries";

/// What a compiler leaves for the linker.
pub struct Compiled {
    pub objects: Vec<PathBuf>,
    pub link_flags: Vec<String>,
    /// The files in which it listed all that it read, as Make would.
    pub dependency_lists: Vec<PathBuf>,
    pub warnings: String,
}

pub fn c_or_cpp(source: &Source, toolchain: &Toolchain, flags: &[String], out: &Path) -> Result<Compiled> {
    let flags = [flags, &SECTIONS.map(String::from)].concat();
    let compile = |(index, file): (usize, &PathBuf)| {
        let (object, is_c) = (out.join(format!("{index}.o")), language_of(file) == Some(Language::C));
        // A C file among C++ ones goes to the same compiler, which must not be told a C++ standard for it.
        let applies = |flag: &&String| !(is_c && flag.starts_with("-std=") && flag.contains("++"));
        let mut command = toolchain.bare();
        command.args(toolchain.compiler.flags.iter().filter(applies)).args(&flags);
        if source.path.is_dir() {
            command.arg("-I").arg(&source.path).arg("-I").arg(source.path.join("include"));
        }
        command.args(["-MMD", "-c", "-x", if is_c { "c" } else { "c++" }]).arg(file).arg("-o").arg(&object);
        Ok((object, run(&mut command)?.warnings))
    };
    let (objects, warnings): (Vec<_>, String) =
        source.files.par_iter().enumerate().map(compile).collect::<Result<_>>()?;
    Ok(Compiled {
        dependency_lists: objects.iter().map(|object| object.with_extension("d")).collect(),
        objects,
        link_flags: [&toolchain.compiler.flags, &flags, &["-lm".into()][..]].concat(),
        warnings,
    })
}

pub fn rust(source: &Source, toolchain: &Toolchain, flags: &[String], out: &Path) -> Result<Compiled> {
    let given = &toolchain.compiler.flags;
    let edition = (!given.iter().any(|flag| flag.starts_with("--edition"))).then_some("--edition=2024");
    let mut command = toolchain.bare();
    command.args(given).args(edition).args(flags).arg(&source.path).arg("--out-dir").arg(out);
    command.args(["--crate-name=rival", "--crate-type=staticlib", "--emit=link,dep-info"]);
    let warnings = run(listing_libraries(&mut command, out))?.warnings;
    archive(out.join("librival.a"), out.join("rival.d"), warnings, out)
}

/// Has rustc write down the system's libraries that its archive needs.
pub fn listing_libraries<'a>(command: &'a mut Command, out: &Path) -> &'a mut Command {
    command.arg(format!("--print=native-static-libs={}", out.join(RUST_LIBRARIES).display()))
}

pub fn archive(archive: PathBuf, dependency_list: PathBuf, warnings: String, out: &Path) -> Result<Compiled> {
    let link_flags =
        fs::read_to_string(out.join(RUST_LIBRARIES))?.split_whitespace().map(String::from).collect();
    Ok(Compiled { objects: vec![archive], link_flags, dependency_lists: vec![dependency_list], warnings })
}
