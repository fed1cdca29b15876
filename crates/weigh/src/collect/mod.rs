//! Reads a file's vtables, and a process's objects.

mod file;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod live;

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::data::{MOST_TYPES, Tables, Type, Weighed};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use live::{command, process};
use vtable_binary::Executable;
use vtable_stats::counted;

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn process(_: i32) -> Result<Weighed> {
    bail!("a process can be weighed only on x86-64 Linux")
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn command(
    _: &vtable_system::Request,
    _: Option<std::time::Duration>,
) -> Result<(vtable_core::Run, Result<Weighed>)> {
    bail!("a command can be weighed only on x86-64 Linux")
}

pub fn file(path: &Path) -> Result<Weighed> {
    let read = || {
        let executable = open(path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (contents, file) = file::program(&executable, executable.image()?, &name);
        let types = contents.classes.into_iter().map(|class| class.row).collect();
        anyhow::Ok(Weighed { file, types: within_limit(types), process: None })
    };
    read().with_context(|| format!("can't weigh {}", path.display()))
}

fn open(path: &Path) -> Result<Executable> {
    if let Some(found) = (!path.exists()).then(|| which::which(path).ok()).flatten() {
        bail!("there is no such file here: the one on the PATH is {}", found.display());
    }
    ensure!(!path.is_dir(), "it is a folder: name the executable or the library that was built from it");
    ensure!(path.metadata()?.is_file(), "it isn't a file");
    let mut start = Vec::new();
    fs::File::open(path)?.take(4).read_to_end(&mut start)?;
    match &start[..] {
        [] => bail!("it is empty"),
        [b'#', b'!', ..] => {
            bail!("it is a script: name the program that it runs, or run it after `weigh --`")
        }
        b"!<ar" => bail!("it is a static library: name a program that is linked with it"),
        b"\x7fELF" => Executable::open(path).context("it is cut short or damaged"),
        _ => bail!("it isn't an executable or a shared library in Linux's format, ELF"),
    }
}

/// The heaviest first. The lightest are merged, so that the file's totals stand.
fn within_limit(types: Vec<Type>) -> Vec<Type> {
    let weight = |it: &Type| {
        (
            it.live.as_ref().map(|live| live.objects + live.handles),
            it.tables.map(|it| it.bytes + it.code_bytes),
        )
    };
    let mut types = types
        .into_iter()
        .sorted_by(|a, b| weight(b).cmp(&weight(a)).then_with(|| a.name.cmp(&b.name)))
        .collect_vec();
    if types.len() > MOST_TYPES {
        let rest = types.split_off(MOST_TYPES - 1);
        let tables = rest.iter().filter_map(|each| each.tables).reduce(Tables::plus);
        types.push(Type {
            name: counted(rest.len(), "more type"),
            size: None,
            tables,
            live: None,
            ..rest[0].clone()
        });
    }
    types
}
