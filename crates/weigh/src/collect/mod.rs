//! Takes the measurements: `file` reads the vtables in a file, and `live` counts the objects of a process.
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

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use vtable_binary::{Executable, FileContents, FileFormat, ObjectFiles};
use vtable_core::CommandOutcome;
use vtable_stats::count_with_noun;

use crate::data::{MAX_TYPES, VtableTotals, WeighedType, Weighing};
pub use live::{weigh_command, weigh_process};

const WEIGH_ITS_OBJECTS: &str = "Weigh its object files instead: `llvm-ar rc all.a OBJECTS...` puts them in one static library, which can be weighed";

/// A command that has run to its end.
pub struct FinishedCommand {
    /// How the command ended, which matters to the user even if it couldn't be weighed.
    pub run: CommandOutcome,
    pub weighing: Result<Weighing>,
}

/// Weighs the vtables of a program, a library or an object file, for any supported target.
pub fn weigh_file(path: &Path) -> Result<Weighing> {
    read_vtables(path).with_context(|| format!("can't weigh {}", path.display()))
}

fn read_vtables(path: &Path) -> Result<Weighing> {
    if !path.exists()
        && let Ok(found) = which::which(path)
    {
        bail!("there is no such file here: the one on the PATH is {}", found.display());
    }
    ensure!(!path.is_dir(), "it is a folder: name the executable or the library that was built from it");
    ensure!(path.metadata()?.is_file(), "it isn't a file");

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match FileFormat::of_file(path)? {
        FileFormat::Linked => Ok(weigh_contents(Executable::open(path)?.contents()?, &name)),
        FileFormat::Object | FileFormat::Archive | FileFormat::Bitcode => {
            Ok(weigh_contents(ObjectFiles::open(path)?.contents()?, &name))
        }
        FileFormat::LinkedPe => {
            bail!("it is a linked Windows program or DLL, which can't be read. {WEIGH_ITS_OBJECTS}")
        }
        FileFormat::LinkedWasm => {
            bail!("it is a linked wasm module, which can't be read. {WEIGH_ITS_OBJECTS}")
        }
        FileFormat::Damaged => bail!("it is cut short or damaged"),
        FileFormat::Script => {
            bail!("it is a script: name the program that it runs, or run it after `weigh --`")
        }
        FileFormat::Empty => bail!("it is empty"),
        FileFormat::Unknown => {
            bail!("it isn't an executable, a library or an object file in a format that can be read")
        }
    }
}

fn weigh_contents(contents: FileContents, name: &str) -> Weighing {
    let (contents, file) = file::read_program(contents, name);
    let types = contents.types.into_iter().map(|class| class.row).collect();
    Weighing { file, types: sort_and_limit_types(types), process: None }
}

/// Sorts types with the heaviest first: by their objects and handles, and then by their bytes in the file. Beyond
/// [`MAX_TYPES`], the lightest are merged into one row rather than dropped, so that the file's totals stay right.
fn sort_and_limit_types(mut types: Vec<WeighedType>) -> Vec<WeighedType> {
    let weight = |weighed_type: &WeighedType| {
        let population =
            weighed_type.live.as_ref().map(|counts| counts.objects + counts.uncounted + counts.handles);
        let file_bytes = weighed_type.tables.map(VtableTotals::file_bytes);
        (population, file_bytes)
    };
    types.sort_by(|a, b| weight(b).cmp(&weight(a)).then_with(|| a.name.cmp(&b.name)));

    if types.len() > MAX_TYPES {
        let lightest = types.split_off(MAX_TYPES - 1);
        types.push(WeighedType {
            name: count_with_noun(lightest.len(), "more type"),
            base: None,
            size: None,
            tables: lightest.iter().filter_map(|weighed_type| weighed_type.tables).reduce(VtableTotals::plus),
            live: None,
            ..lightest[0].clone()
        });
    }
    types
}
