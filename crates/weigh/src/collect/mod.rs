//! Takes the measurements: `file` reads the vtables of an ELF file, and `live` counts the objects of a process.
//!
//! A file can be weighed on any host, but a process only on x86-64 Linux. This module has the crate's only conditions
//! on the platform.

mod file;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod live;

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod live {
    use std::time::Duration;

    use anyhow::{Result, bail};
    use vtable_system::UserCommand;

    use super::FinishedCommand;
    use crate::data::Weighing;

    pub fn weigh_process(_id: i32) -> Result<Weighing> {
        bail!("a process can be weighed only on x86-64 Linux")
    }

    pub fn weigh_command(_request: &UserCommand, _at: Option<Duration>) -> Result<FinishedCommand> {
        bail!("a command can be weighed only on x86-64 Linux")
    }
}

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use vtable_binary::Executable;
use vtable_core::CommandOutcome;
use vtable_stats::count_with_noun;

use crate::data::{MAX_TYPES, VtableTotals, WeighedType, Weighing};
pub use live::{weigh_command, weigh_process};

/// A command that has run to its end.
pub struct FinishedCommand {
    /// How the command ended, which matters to the user even if it couldn't be weighed.
    pub run: CommandOutcome,
    pub weighing: Result<Weighing>,
}

/// Weighs the vtables of an executable or a shared library.
pub fn weigh_file(path: &Path) -> Result<Weighing> {
    read_vtables(path).with_context(|| format!("can't weigh {}", path.display()))
}

fn read_vtables(path: &Path) -> Result<Weighing> {
    let executable = open_elf(path)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (contents, file) = file::read_program(&executable, executable.image()?, &name);
    let types = contents.types.into_iter().map(|class| class.row).collect();
    Ok(Weighing { file, types: sort_and_limit_types(types), process: None })
}

/// Opens an ELF file. If the path names something else, the error says what, and what the user may have meant.
fn open_elf(path: &Path) -> Result<Executable> {
    if !path.exists()
        && let Ok(found) = which::which(path)
    {
        bail!("there is no such file here: the one on the PATH is {}", found.display());
    }
    ensure!(!path.is_dir(), "it is a folder: name the executable or the library that was built from it");
    ensure!(path.metadata()?.is_file(), "it isn't a file");

    let mut magic = Vec::new();
    fs::File::open(path)?.take(4).read_to_end(&mut magic)?;
    match &magic[..] {
        [] => bail!("it is empty"),
        [b'#', b'!', ..] => {
            bail!("it is a script: name the program that it runs, or run it after `weigh --`")
        }
        b"!<ar" => bail!("it is a static library: name a program that is linked with it"),
        b"\x7fELF" => Executable::open(path).context("it is cut short or damaged"),
        _ => bail!("it isn't an executable or a shared library in Linux's format, ELF"),
    }
}

/// Sorts types with the heaviest first: by their objects and handles, and then by their bytes in the file. Beyond
/// [`MAX_TYPES`], the lightest are merged into one row rather than dropped, so that the file's totals stay right.
fn sort_and_limit_types(mut types: Vec<WeighedType>) -> Vec<WeighedType> {
    let weight = |weighed_type: &WeighedType| {
        let population = weighed_type.live.as_ref().map(|counts| counts.objects + counts.handles);
        let file_bytes = weighed_type.tables.map(|totals| totals.bytes + totals.code_bytes);
        (population, file_bytes)
    };
    types.sort_by(|a, b| weight(b).cmp(&weight(a)).then_with(|| a.name.cmp(&b.name)));

    if types.len() > MAX_TYPES {
        let lightest = types.split_off(MAX_TYPES - 1);
        types.push(WeighedType {
            name: count_with_noun(lightest.len(), "more type"),
            size: None,
            tables: lightest.iter().filter_map(|weighed_type| weighed_type.tables).reduce(VtableTotals::plus),
            live: None,
            ..lightest[0].clone()
        });
    }
    types
}
