//! Builds a Rust file as the root of a program, and learns from rustc how it links one.
//!
//! A program needs a `main`, so one is appended to a copy of the file, in a mirror of its folder (see `mirror`). rustc
//! is told to keep its objects and to print its link command, from which the link orders are made. `cargo` uses the
//! same functions for a package.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;
use vtable_core::Language;

use super::link::{CompilerOutput, Driver, LinkCommand};
use super::mirror::Mirror;
use super::toolchain::{CompilerCommand, Toolchain, run};

/// This is appended to the user's file. It brings in a `main` by a glob import, so a `main` of the file's own shadows
/// it.
const MAIN: &str =
    "\n#[allow(unused)] mod vb_main { pub(crate) fn main() {} } #[allow(unused)] use self::vb_main::*;\n";
/// The source of a rival that does nothing.
pub const EMPTY: &str = "#[unsafe(no_mangle)] extern \"C\" fn race_setup() {}\n\
    #[unsafe(no_mangle)] extern \"C\" fn race_run() {}\nfn main() {}\n";
/// The file into which rustc prints its link command.
const LINK: &str = "link-command";
/// The file into which rustc writes unoptimised LLVM IR, which shows the signature of `race_run`.
const OUTLINE: &str = "outline.ll";

pub struct RustFile<'a> {
    toolchain: &'a Toolchain,
    driver: Driver,
    /// The crate's root: the mirror's copy of the user's file, with [`MAIN`] appended.
    root: PathBuf,
}

impl<'a> RustFile<'a> {
    pub fn open(file: &Path, toolchain: &'a Toolchain, driver: Driver, out: &Path) -> Result<Self> {
        let (folder, name) = file.parent().zip(file.file_name()).context("it isn't a file")?;
        let text = [fs::read(file)?, MAIN.into()].concat();
        let file = folder.canonicalize()?.join(name);
        Ok(Self {
            toolchain,
            driver,
            root: Mirror::new(out.join("mirror"), &[(&file, Some(text))])?.of(&file),
        })
    }

    pub fn build(&self, flags: &[String], out: &Path) -> Result<CompilerOutput> {
        let mut command = self.rustc(&self.root, out);
        let warnings =
            run(command.args(flags).arg("--emit=link,dep-info").args(to_link(self.driver, out)?))?.warnings;
        let linker = linker(&self.toolchain.folder, out)?;
        let dependency_lists = vec![out.join("rival.d")];
        Ok(CompilerOutput { program: out.join("rival"), linker, dependency_lists, warnings })
    }

    pub fn empty(&self, out: &Path) -> Result<PathBuf> {
        let file = out.join("empty.rs");
        fs::write(&file, EMPTY)?;
        run(self.rustc(&file, out).arg("--cap-lints=allow").args(to_link(self.driver, out)?))
            .map(|_| out.join("rival"))
    }

    pub fn returns_64_bits(&self, out: &Path) -> Option<bool> {
        run(self.rustc(&self.root, out).args(to_outline(out))).ok().and_then(|_| returns_64_bits(out))
    }

    fn rustc(&self, root: &Path, out: &Path) -> Command {
        let given = &self.toolchain.compiler.flags;
        let edition = (!given.iter().any(|flag| flag.starts_with("--edition"))).then_some("--edition=2024");
        let mut command = self.toolchain.bare();
        command.args(given).args(edition).arg(root).arg("--out-dir").arg(out);
        command.args(["--crate-name=rival", "--crate-type=bin"]);
        command.arg(format!("--remap-path-prefix={}=", root.with_file_name("").display()));
        command
    }
}

/// Returns the flags with which rustc links the driver in, keeps its objects, and prints its link command to a file.
pub fn to_link(driver: Driver, out: &Path) -> Result<Vec<String>> {
    let noting = ["-Csave-temps".into(), format!("--print=link-args={}", out.join(LINK).display())];
    Ok(driver.link_flags(out)?.map(|flag| format!("-Clink-arg={flag}")).into_iter().chain(noting).collect())
}

/// Reads the link command that rustc printed when it ran in `folder` with the flags of [`to_link`].
pub fn linker(folder: &Path, out: &Path) -> Result<LinkCommand> {
    let command = fs::read_to_string(out.join(LINK))?.replace("\\'", "'");
    // The command starts with environment variables, whose names are the only words that aren't in quotes.
    let start = command.find(" \"").filter(|_| !command.starts_with('"')).unwrap_or(0);
    let mut arguments =
        shlex::split(&command[start..]).context("can't parse the linker command that rustc printed")?;
    let head = arguments.drain(..1).collect_vec();
    if let Some(output) = arguments.iter().position(|word| word == "-o") {
        arguments.drain(output..output + 2);
    }
    let driver =
        Toolchain::find(&CompilerCommand { head, ..CompilerCommand::usual(Language::C) }, folder, out)?;
    Ok(LinkCommand { driver, arguments })
}

/// Returns the flags with which rustc writes unoptimised LLVM IR. Debug information would show the functions' types
/// too, but asking for it can change the code.
pub fn to_outline(out: &Path) -> [String; 5] {
    let emit = format!("--emit=llvm-ir={}", out.join(OUTLINE).display());
    [&emit, "-Copt-level=0", "-Clto=off", "-Ccodegen-units=1", "--cap-lints=allow"].map(String::from)
}

/// Returns whether `race_run` returns a 64-bit integer, if the IR from [`to_outline`] defines that function.
pub fn returns_64_bits(out: &Path) -> Option<bool> {
    let outline = fs::read_to_string(out.join(OUTLINE)).ok()?;
    let start =
        outline.lines().find_map(|line| Some(line.strip_prefix("define ")?.split_once(" @race_run(")?.0));
    start.map(|start| start.ends_with("i64"))
}
