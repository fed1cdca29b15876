//! Room for temporary files. No error here has a path, since a reason may go into the record.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Error, Result, anyhow};
use tempfile::{NamedTempFile, TempDir};

use vtable_core::SUITE;

/// With less, a tool's failure is put down to that.
const LEAST_ROOM: usize = 1 << 20;
const ONLY_FOR_OWNER: u32 = 0o700;

/// The folder that holds all of this run's temporary files, which the keeper deletes.
static OWN_ROOT: OnceLock<PathBuf> = OnceLock::new();

/// Makes this run's own folder in `TMPDIR`. If that fails, so will the first use of a temporary
/// file, which then reports the cause.
///
/// The folder gets the lowest free number, and not a random name. A race then builds at the same
/// paths as the race before it, so a compiler cache gets its hits.
pub(super) fn make_root() {
    let Ok(parent) = root() else { return };
    for number in 0.. {
        let folder = parent.join(format!("{SUITE}-{number}"));
        match DirBuilder::new().mode(ONLY_FOR_OWNER).create(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            Err(_) => {}
            Ok(()) => _ = OWN_ROOT.set(folder),
        }
        return;
    }
}

pub(super) fn remove_root() {
    let Some(root) = OWN_ROOT.get() else { return };
    if fs::remove_dir_all(root).is_err() {
        // A build may have left folders read-only, as Go does with its modules.
        make_writable(root);
        let _ = fs::remove_dir_all(root);
    }
}

/// Makes `folder` and every folder in it writable. It follows no symbolic link.
fn make_writable(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(ONLY_FOR_OWNER));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}

/// Returns where temporary files go, as a path that holds wherever a tool runs.
pub fn root() -> Result<PathBuf> {
    if let Some(root) = OWN_ROOT.get() {
        return Ok(root.clone());
    }
    let named = Some(std::env::temp_dir()).filter(|path| !path.as_os_str().is_empty());
    std::path::absolute(named.unwrap_or("/tmp".into())).map_err(unusable)
}

/// Returns the same folder as [`root`], by a path that has no symbolic link.
pub fn real_root() -> Result<PathBuf> {
    root()?.canonicalize().map_err(unusable)
}

/// Makes a folder whose path is the same from one run to the next. The keeper deletes it.
pub fn named_folder(name: &str) -> Result<PathBuf> {
    let folder = root()?.join(name);
    fs::create_dir(&folder).and_then(|()| folder.canonicalize()).map_err(unusable)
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
        true => unusable(ErrorKind::StorageFull.into()),
        false => check_room().err().unwrap_or(error),
    }
}

fn unusable(error: io::Error) -> Error {
    let cause = match error.kind() {
        ErrorKind::NotFound => "doesn't exist".into(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "is full".into(),
        kind => format!("can't be written to ({kind})"),
    };
    anyhow!("the folder for temporary files {cause}: set TMPDIR to one with room")
}
