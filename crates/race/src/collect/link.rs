//! Makes a rival's link orders: executables that differ only in where their functions and data lie.
//!
//! Where a function falls can change its speed by more than the difference that a race is measuring. One executable
//! would therefore show the linker's luck as much as the code. So the build's link is repeated many times with the lld
//! that comes with Rust, whose `--shuffle-sections` and `--randomize-section-padding` give each seed another layout.
//!
//! Where that lld is missing, or can't link the rival, the build's own linker is given an object of padding before the
//! rival's objects. That moves all the functions together, and so gives only a few different link orders.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow};
use itertools::Itertools;
use vtable_stats::join_with_and;

use super::toolchain::{Toolchain, run};

/// The flags that make the driver run in place of `main`. A Rust program's own `main` is kept in the file, as it would
/// be in the user's build. Linkers know it by different names after the wrapping, so both are given to `-u`.
const AS_MAIN: &str = "-Wl,--wrap=main,-u,main,-u,__real_main";
/// The most link orders of one rival. Beyond this, a record would grow large.
pub(super) const MAX_LINK_ORDERS: usize = 2000;
/// The number of link orders without lld. Padding can only move all the functions together, so more would show nothing
/// new.
const PADDED_LINK_ORDERS: usize = 16;
/// Each padded link order moves the code this much further: by a cache line, plus the usual alignment of a function.
const PADDING_STEP: usize = 64 + 16;
/// The sections of code and plain data. The order of any other section, such as that of the constructors, has a
/// meaning.
const SHUFFLED: [&str; 4] = [".text*", ".rodata*", ".data*", ".bss*"];
/// The flags that strip symbols, which we drop. Symbols are never loaded, and counting instructions needs them.
const STRIPPING: [&str; 3] = ["-s", "-Wl,-s", "-Wl,--strip-all"];
/// The functions that every rival must export.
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

/// Returns the folder of the lld that comes with a Rust compiler.
pub fn lld_folder(rustc: Result<Toolchain>) -> Option<PathBuf> {
    let folder = rustc.ok()?.rust_libraries().ok()?.join("../bin/gcc-ld");
    folder.is_dir().then_some(folder)
}

/// Returns the flags with which lld makes one link order of the race that has this `seed`.
pub fn shuffling(seed: u64, link_order: usize) -> Vec<String> {
    // lld takes a seed of 0 to mean a new order every time.
    let seed = fastrand::Rng::with_seed(seed).usize(1..1 << 30) + link_order;
    let shuffles = SHUFFLED.map(|sections| format!("--shuffle-sections={sections}={seed}"));
    // A profile would otherwise keep the hot functions together.
    let others = [format!("--randomize-section-padding={seed}"), "--no-call-graph-profile-sort".into()];
    shuffles.into_iter().chain(others).collect()
}

/// The command that links a rival, less its output.
#[derive(Clone)]
pub struct LinkCommand {
    /// The C or C++ compiler that runs the linker.
    pub driver: Toolchain,
    pub arguments: Vec<String>,
}

impl LinkCommand {
    /// Links `program`. The object `first` goes before the rival's objects, and the flags `last` after all else.
    pub fn link(&self, first: Option<&Path>, last: &[String], program: &Path) -> Result<()> {
        let arguments = self.arguments.iter().filter(|word| !STRIPPING.contains(&word.as_str()));
        run(self.driver.bare().args(first).args(arguments).args(last).arg("-o").arg(program)).map(drop)
    }
}

/// A build's executables, which differ only in where its functions are. Each is made when it is first needed.
pub struct LinkOrders {
    pub name: String,
    linker: LinkCommand,
    /// The folder of Rust's linker, where that can be used.
    /// The folder of Rust's lld, if that can link this rival.
    lld: Option<PathBuf>,
    seed: u64,
    /// How many of the first link orders stay on disk after they are timed, to be used again at the next size.
    kept: usize,
    out: PathBuf,
}

impl LinkOrders {
    /// Falls back to padding if `lld` fails to make the first link order.
    pub fn new(
        name: &str,
        linker: LinkCommand,
        lld: Option<PathBuf>,
        seed: u64,
        kept: usize,
        out: &Path,
    ) -> Self {
        let link_orders = Self { name: name.into(), linker, lld, seed, kept, out: out.into() };
        if link_orders.make(0).is_ok() { link_orders } else { Self { lld: None, ..link_orders } }
    }

    pub fn is_shuffled(&self) -> bool {
        self.lld.is_some()
    }

    pub fn count(&self) -> usize {
        if self.is_shuffled() { MAX_LINK_ORDERS } else { PADDED_LINK_ORDERS }
    }

    /// Returns the path of a link order's executable. The numbers wrap round, since another rival may have more.
    pub fn path(&self, link_order: usize) -> PathBuf {
        self.out.join(format!("link-{}", link_order % self.count()))
    }

    /// Links a link order's executable, unless it exists already, and returns its path.
    pub fn make(&self, link_order: usize) -> Result<PathBuf> {
        let program = self.path(link_order);
        if program.exists() {
            return Ok(program);
        }

        let mut flags = vec!["-Wl,--strip-debug".to_string()];
        let mut padding = None;
        if let Some(lld) = &self.lld {
            flags.extend([format!("-B{}", lld.display()), "-fuse-ld=lld".into()]);
            flags.push(format!("-Wl,{},--threads=1", shuffling(self.seed, link_order).join(",")));
        } else {
            padding = Some(self.padding(link_order % PADDED_LINK_ORDERS)?);
            // Nothing refers to the padding, so `--gc-sections` would otherwise drop it.
            flags.push("-Wl,-u,vb_padding".into());
        }
        self.linker
            .link(padding.as_deref(), &flags, &program)
            .with_context(|| format!("can't build {}", self.name))?;
        Ok(program)
    }

    /// Deletes a link order's executable, unless it is one of those that are kept.
    pub fn release(&self, link_order: usize) {
        if link_order % self.count() >= self.kept {
            // If this fails, the file is deleted later, with its folder.
            let _ = fs::remove_file(self.path(link_order));
        }
    }

    /// Assembles an object with padding in `.text.unlikely`, which is the code section that linkers put first.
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

/// If a link failed for lack of a linker, or of one of the rival's two functions, replaces its error with the remedy.
pub fn with_remedy(error: Error) -> Error {
    let complaint = error.to_string();
    if complaint.contains("linker `cc` not found") {
        return anyhow!("rustc needs `cc` to link, and it wasn't found: install gcc");
    }
    let undefined = complaint.lines().filter_map(|line| Some(line.split_once("undefined")?.1));
    let words =
        undefined.flat_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_')).collect_vec();
    match join_with_and(FUNCTIONS.iter().filter(|function| words.contains(function))) {
        absent if absent.is_empty() => error,
        absent => anyhow!(
            "it doesn't export {absent}. A rival must define race_setup and race_run with C linkage. In C and C++ \
             they mustn't be static, and C++ also needs extern \"C\". In Rust, declare each as #[unsafe(no_mangle)] \
             pub extern \"C\" fn"
        ),
    }
}

/// What the user's own tools made of a rival.
pub struct CompilerOutput {
    pub program: PathBuf,
    pub linker: LinkCommand,
    /// The `.d` files, in which the compiler listed all that it read as rules for Make.
    pub dependency_lists: Vec<PathBuf>,
    pub warnings: String,
}
