//! Room for temporary files. No error here has a path, since a reason may go into the record.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Error, Result, anyhow};
use tempfile::{NamedTempFile, TempDir};

/// With less, a tool's failure is put down to that.
const LEAST_ROOM: usize = 1 << 20;

/// `TMPDIR`, as a path that holds wherever a tool runs.
pub fn root() -> Result<PathBuf> {
    let named = Some(std::env::temp_dir()).filter(|path| !path.as_os_str().is_empty());
    std::path::absolute(named.unwrap_or("/tmp".into())).map_err(unusable)
}

pub fn folder() -> Result<TempDir> {
    tempfile::tempdir_in(root()?).map_err(unusable)
}

pub fn file() -> Result<NamedTempFile> {
    NamedTempFile::new_in(root()?).map_err(unusable)
}

/// It must be called while the files that may have filled the folder are still there.
pub fn check_room() -> Result<()> {
    let mut file = tempfile::tempfile_in(root()?).map_err(unusable)?;
    (0..LEAST_ROOM >> 12).try_for_each(|_| file.write_all(&[1; 1 << 12])).map_err(unusable)
}

/// `error`, unless the cause is a lack of room, of which valgrind says nothing, or something else.
pub fn or_lack_of_room(error: Error) -> Error {
    let said = format!("{error:#}");
    match ["No space left on device", "quota exceeded"].iter().any(|sign| said.contains(sign)) {
        true => unusable(io::ErrorKind::StorageFull.into()),
        false => check_room().err().unwrap_or(error),
    }
}

fn unusable(error: io::Error) -> Error {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "doesn't exist".into(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "is full".into(),
        kind => format!("can't be written to ({kind})"),
    };
    anyhow!("the folder for temporary files {cause}: set TMPDIR to one with room")
}
