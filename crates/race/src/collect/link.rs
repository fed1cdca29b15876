//! Repeats a build's link many times, since where its functions fall can matter more than what they do.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow};
use itertools::Itertools;

use super::toolchain::{Toolchain, run};
use vtable_stats::listed;

/// The driver runs in place of `main`. Rust's stays in the file, as it does in the user's. Linkers name it differently.
const AS_MAIN: &str = "-Wl,--wrap=main,-u,main,-u,__real_main";
/// Beyond this, a record would grow large.
const MOST_LINKS: usize = 2000;
/// Padding can only move all the functions together, so more of these would show nothing new.
const PADDED_LINKS: usize = 16;
/// A cache line, and the usual alignment of a function.
const PADDING_STEP: usize = 64 + 16;
/// Code and plain data. The order of any other section, such as that of the constructors, has a meaning.
const SHUFFLED: [&str; 4] = [".text*", ".rodata*", ".data*", ".bss*"];
/// Symbols are never loaded, and the counts need them.
const STRIPPING: [&str; 3] = ["-s", "-Wl,-s", "-Wl,--strip-all"];
const FUNCTIONS: [&str; 2] = ["race_setup", "race_run"];

/// The `main` function that turns a rival's code into a program which the race can time.
#[derive(Clone, Copy)]
pub struct Driver {
    /// The object file of csrc/driver/main.c. The root package compiles it, with the flags of the code under test.
    pub object: &'static [u8],
}

impl Driver {
    /// Writes the object file into `out`, and returns the linker flags that must follow the rival's code.
    pub(super) fn link_flags(self, out: &Path) -> Result<[String; 3]> {
        let object = tempfile::Builder::new().suffix(".o").tempfile_in(out)?.into_temp_path().keep()?;
        fs::write(&object, self.object)?;
        Ok([object.display().to_string(), AS_MAIN.into(), "-lc".into()])
    }
}

/// The folder of the lld that comes with a Rust compiler.
pub fn lld_folder(rustc: Result<Toolchain>) -> Option<PathBuf> {
    let folder = rustc.ok()?.rust_libraries().ok()?.join("../bin/gcc-ld");
    folder.is_dir().then_some(folder)
}

/// The flags with which lld gives each `link` of a race another placement.
pub fn shuffling(seed: u64, link: usize) -> Vec<String> {
    // lld takes 0 to mean a new order every time.
    let seed = fastrand::Rng::with_seed(seed).usize(1..1 << 30) + link;
    let shuffles = SHUFFLED.map(|sections| format!("--shuffle-sections={sections}={seed}"));
    // A profile would otherwise keep the hot functions together.
    let others = [format!("--randomize-section-padding={seed}"), "--no-call-graph-profile-sort".into()];
    shuffles.into_iter().chain(others).collect()
}

/// The command that links a rival, less its output.
#[derive(Clone)]
pub struct Linker {
    /// A C or C++ compiler.
    pub driver: Toolchain,
    pub arguments: Vec<String>,
}

impl Linker {
    /// `first` goes before the rival's objects, and `last` after all else.
    pub fn link(&self, first: Option<&Path>, last: &[String], program: &Path) -> Result<()> {
        let arguments = self.arguments.iter().filter(|word| !STRIPPING.contains(&word.as_str()));
        run(self.driver.bare().args(first).args(arguments).args(last).arg("-o").arg(program)).map(drop)
    }
}

/// A build's executables, which differ only in where its functions are. Each is made when it is first needed.
pub struct Links {
    pub name: String,
    linker: Linker,
    /// The folder of Rust's linker, where that can be used.
    lld: Option<PathBuf>,
    seed: u64,
    /// So many stay, for the next size.
    kept: usize,
    out: PathBuf,
}

impl Links {
    pub fn new(name: &str, linker: Linker, lld: Option<PathBuf>, seed: u64, kept: usize, out: &Path) -> Self {
        let links = Self { name: name.into(), linker, lld, seed, kept, out: out.into() };
        if links.make(0).is_ok() { links } else { Self { lld: None, ..links } }
    }

    pub fn is_shuffled(&self) -> bool {
        self.lld.is_some()
    }

    pub fn count(&self) -> usize {
        if self.is_shuffled() { MOST_LINKS } else { PADDED_LINKS }
    }

    /// The numbers go round, for a build that has fewer than its rivals.
    pub fn path(&self, link: usize) -> PathBuf {
        self.out.join(format!("link-{}", link % self.count()))
    }

    pub fn make(&self, link: usize) -> Result<PathBuf> {
        let (program, mut flags) = (self.path(link), vec!["-Wl,--strip-debug".to_string()]);
        if program.exists() {
            return Ok(program);
        }
        let padding = self.lld.is_none().then(|| self.padding(link % PADDED_LINKS)).transpose()?;
        flags.extend(padding.is_some().then(|| "-Wl,-u,vb_padding".into()));
        if let Some(lld) = &self.lld {
            flags.extend([format!("-B{}", lld.display()), "-fuse-ld=lld".into()]);
            flags.push(format!("-Wl,{},--threads=1", shuffling(self.seed, link).join(",")));
        }
        let linked = self.linker.link(padding.as_deref(), &flags, &program);
        linked.map(|()| program).with_context(|| format!("can't build {}", self.name))
    }

    pub fn release(&self, link: usize) {
        if link % self.count() >= self.kept {
            // It goes with its folder in any case.
            let _ = fs::remove_file(self.path(link));
        }
    }

    /// An object with padding in the section that linkers put first.
    fn padding(&self, steps: usize) -> Result<PathBuf> {
        let source = self.out.join(format!("padding-{steps}.s"));
        let lines = [
            format!(
                ".section .text.unlikely,\"ax\",%progbits\n.globl vb_padding\nvb_padding: .fill {}, 1, 0",
                steps * PADDING_STEP
            ),
            ".section .note.GNU-stack,\"\",%progbits\n".into(),
        ];
        fs::write(&source, lines.join("\n"))?;
        let object = source.with_extension("o");
        run(self.linker.driver.bare().arg("-c").arg(&source).arg("-o").arg(&object))?;
        Ok(object)
    }
}

/// Gives the remedy for a link that lacks a linker, or one of the two functions.
pub fn with_remedy(error: Error) -> Error {
    let complaint = error.to_string();
    if complaint.contains("linker `cc` not found") {
        return anyhow!("Rust is linked by `cc`, which wasn't found: install gcc");
    }
    let undefined = complaint.lines().filter_map(|line| Some(line.split_once("undefined")?.1));
    let words =
        undefined.flat_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_')).collect_vec();
    match listed(FUNCTIONS.iter().filter(|function| words.contains(function))) {
        absent if absent.is_empty() => error,
        absent => anyhow!(
            "it doesn't export {absent}. A rival defines race_setup and race_run: not static, with extern \"C\" in \
             C++, and as #[unsafe(no_mangle)] pub extern \"C\" fn in Rust"
        ),
    }
}

/// What the user's own tools made of a rival.
pub struct Compiled {
    pub program: PathBuf,
    pub linker: Linker,
    /// The files in which the compiler listed all that it read, as Make would.
    pub dependency_lists: Vec<PathBuf>,
    pub warnings: String,
}
