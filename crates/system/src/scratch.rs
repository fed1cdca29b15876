//! Temporary files and folders.
//!
//! A run that builds or times anything has one folder in `TMPDIR` for all of them. The supervisor's keeper makes that
//! folder, and deletes it however the run ends, so nothing is left even if the main process is killed. A run without a
//! keeper uses `TMPDIR` itself.
//!
//! No error from this module names a path, since its text may go into a record that is then shared.

use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Error, Result, anyhow};
use tempfile::{NamedTempFile, TempDir};
use vtable_core::SUITE_NAME;

/// If a tool fails while fewer bytes than this are free, a full disk is taken to be the cause.
const MIN_FREE_BYTES: usize = 1 << 20;
/// The size of each write by which the free space is tested.
const TEST_WRITE_BYTES: usize = 1 << 12;
/// Parts of the C library's messages for `ENOSPC` and `EDQUOT`, which a tool's complaint may quote.
const FULL_DISK_MESSAGES: [&str; 2] = ["No space left on device", "quota exceeded"];
/// The permissions of a folder that only its owner can use.
const OWNER_ONLY_MODE: u32 = 0o700;

/// The folder that holds all of this run's temporary files, once [`make_root`] has made it.
static OWN_ROOT: OnceLock<PathBuf> = OnceLock::new();

/// Makes this run's own folder in `TMPDIR`. If that fails, so will the first use of a temporary file, which then
/// reports the cause.
///
/// The folder gets the lowest free number, and not a random name. A race then builds at the same paths as the race
/// before it, so a compiler cache gets its hits.
pub(crate) fn make_root() {
    let Ok(parent) = root() else { return };
    for number in 0.. {
        let folder = parent.join(format!("{SUITE_NAME}-{number}"));
        match DirBuilder::new().mode(OWNER_ONLY_MODE).create(&folder) {
            Ok(()) => {
                let _ = OWN_ROOT.set(folder);
                return;
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            Err(_) => return,
        }
    }
}

/// Deletes this run's own folder, with all that is in it.
pub(crate) fn remove_root() {
    let Some(root) = OWN_ROOT.get() else { return };
    if fs::remove_dir_all(root).is_err() {
        // A build may have left folders read-only, as Go does with its modules.
        make_writable(root);
        let _ = fs::remove_dir_all(root);
    }
}

/// Makes `folder` and every folder in it writable. It follows no symbolic link.
fn make_writable(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(OWNER_ONLY_MODE));
    let Ok(entries) = fs::read_dir(folder) else { return };
    for entry in entries.flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}

/// Returns the folder where temporary files go. The path is absolute, so it holds wherever a tool runs.
pub fn root() -> Result<PathBuf> {
    if let Some(root) = OWN_ROOT.get() {
        return Ok(root.clone());
    }

    let mut folder = env::temp_dir();
    // `TMPDIR` may be set to an empty string.
    if folder.as_os_str().is_empty() {
        folder = "/tmp".into();
    }
    path::absolute(folder).map_err(unusable_folder_error)
}

/// Returns the same folder as [`root`], by a path that has no symbolic link.
pub fn real_root() -> Result<PathBuf> {
    root()?.canonicalize().map_err(unusable_folder_error)
}

/// Makes a folder whose path is the same from one run to the next. The keeper deletes it.
pub fn named_folder(name: &str) -> Result<PathBuf> {
    let folder = root()?.join(name);
    fs::create_dir(&folder).map_err(unusable_folder_error)?;
    folder.canonicalize().map_err(unusable_folder_error)
}

/// Makes a folder with a random name, which is deleted when the value is dropped.
pub fn folder() -> Result<TempDir> {
    tempfile::tempdir_in(root()?).map_err(unusable_folder_error)
}

/// Makes a file with a random name, which is deleted when the value is dropped.
pub fn file() -> Result<NamedTempFile> {
    NamedTempFile::new_in(root()?).map_err(unusable_folder_error)
}

/// Fails if the folder for temporary files is nearly full, or can't be written to. It finds out by writing a file
/// there.
///
/// Call this while the files that may have filled the folder still exist.
pub fn check_room() -> Result<()> {
    let mut file = tempfile::tempfile_in(root()?).map_err(unusable_folder_error)?;
    for _ in 0..MIN_FREE_BYTES / TEST_WRITE_BYTES {
        file.write_all(&[1; TEST_WRITE_BYTES]).map_err(unusable_folder_error)?;
    }
    Ok(())
}

/// Replaces a tool's `error` with advice about `TMPDIR` if the real cause is a full disk, and otherwise returns it.
///
/// The tool's message isn't enough to go by. On a full disk, valgrind says nothing, or blames something else.
pub fn blame_full_disk(error: Error) -> Error {
    let message = format!("{error:#}");
    if FULL_DISK_MESSAGES.iter().any(|full_disk| message.contains(full_disk)) {
        return unusable_folder_error(ErrorKind::StorageFull.into());
    }
    match check_room() {
        Ok(()) => error,
        Err(lack_of_room) => lack_of_room,
    }
}

/// Words a failure to use the folder for temporary files, without the path that `error` may hold.
fn unusable_folder_error(error: io::Error) -> Error {
    let cause = match error.kind() {
        ErrorKind::NotFound => "doesn't exist".into(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "is full".into(),
        kind => format!("can't be written to ({kind})"),
    };
    anyhow!("the folder for temporary files {cause}: set TMPDIR to one with room")
}
