//! Builds a Rust file as the root of a program, and learns from rustc how it links one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::link::{Compiled, Driver, Linker};
use super::mirror::Mirror;
use super::toolchain::{Compiler, Toolchain, run};
use vtable_core::Language;

/// A `main` of the file's own comes before one that is imported so.
const MAIN: &str =
    "\n#[allow(unused)] mod vb_main { pub(crate) fn main() {} } #[allow(unused)] use self::vb_main::*;\n";
pub const EMPTY: &str = "#[unsafe(no_mangle)] extern \"C\" fn race_setup() {}\n\
    #[unsafe(no_mangle)] extern \"C\" fn race_run() {}\nfn main() {}\n";
const LINK: &str = "link-command";
const OUTLINE: &str = "outline.ll";

pub struct RustFile<'a> {
    toolchain: &'a Toolchain,
    driver: Driver,
    /// The user's file, with a `main`.
    root: PathBuf,
}

impl<'a> RustFile<'a> {
    pub fn open(file: &Path, toolchain: &'a Toolchain, driver: Driver, out: &Path) -> Result<Self> {
        let (folder, name) = file.parent().zip(file.file_name()).context("it isn't a file")?;
        let (text, file) = ([fs::read(file)?, MAIN.into()].concat(), folder.canonicalize()?.join(name));
        Ok(Self {
            toolchain,
            driver,
            root: Mirror::new(out.join("mirror"), &[(&file, Some(text))])?.of(&file),
        })
    }

    pub fn build(&self, flags: &[String], out: &Path) -> Result<Compiled> {
        let mut command = self.rustc(&self.root, out);
        let warnings =
            run(command.args(flags).arg("--emit=link,dep-info").args(to_link(self.driver, out)?))?.warnings;
        let (linker, dependency_lists) = (linker(&self.toolchain.folder, out)?, vec![out.join("rival.d")]);
        Ok(Compiled { program: out.join("rival"), linker, dependency_lists, warnings })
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

/// Has rustc link the driver in, keep its objects, and write down its link.
pub fn to_link(driver: Driver, out: &Path) -> Result<Vec<String>> {
    let noting = ["-Csave-temps".into(), format!("--print=link-args={}", out.join(LINK).display())];
    Ok(driver.link_flags(out)?.map(|flag| format!("-Clink-arg={flag}")).into_iter().chain(noting).collect())
}

/// The link that it then wrote down, having run in `folder`.
pub fn linker(folder: &Path, out: &Path) -> Result<Linker> {
    let command = fs::read_to_string(out.join(LINK))?.replace("\\'", "'");
    // Its variables come first, and only their names aren't in quotes.
    let start = command.find(" \"").filter(|_| !command.starts_with('"')).unwrap_or(0);
    let mut arguments = shlex::split(&command[start..]).context("rustc's link can't be read")?;
    let head = arguments.drain(..1).collect_vec();
    if let Some(output) = arguments.iter().position(|word| word == "-o") {
        arguments.drain(output..output + 2);
    }
    let driver = Toolchain::find(&Compiler { head, ..Compiler::usual(Language::C) }, folder, out)?;
    Ok(Linker { driver, arguments })
}

/// Has rustc write its functions out unoptimised. Debug information would show their types too, but can change the code.
pub fn to_outline(out: &Path) -> [String; 5] {
    let emit = format!("--emit=llvm-ir={}", out.join(OUTLINE).display());
    [&emit, "-Copt-level=0", "-Clto=off", "-Ccodegen-units=1", "--cap-lints=allow"].map(String::from)
}

/// Of `race_run`, if what it then wrote has that.
pub fn returns_64_bits(out: &Path) -> Option<bool> {
    let outline = fs::read_to_string(out.join(OUTLINE)).ok()?;
    let start =
        outline.lines().find_map(|line| Some(line.strip_prefix("define ")?.split_once(" @race_run(")?.0));
    start.map(|start| start.ends_with("i64"))
}
