//! Finds the separate file that holds a stripped program's symbols and DWARF.
//!
//! The search is the one that gdb makes: first by the build ID, and then by the name in the `.gnu_debuglink` section.
//! On Apple's platforms, the file is in a `.dSYM` bundle.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use object::Object;

use crate::{DebugFile, map_file};

/// Returns the debug file of the executable at `path`, unless the executable has debug information of its own.
///
/// A file that another build left behind would give wrong lines, and so is passed over.
pub fn find(path: &Path, file: &object::File, debug_folder: &Path) -> Option<DebugFile> {
    if file.has_debug_symbols() {
        return None;
    }
    if let Ok(Some(uuid)) = file.mach_uuid() {
        return open_dsym(path, uuid);
    }
    let build_id = file.build_id().ok()?;
    let debug_link = file.gnu_debuglink().ok()?;

    let mut candidates = Vec::new();
    if let Some([first, rest @ ..]) = build_id {
        candidates
            .push(debug_folder.join(format!(".build-id/{first:02x}/{:02x}.debug", rest.iter().format(""))));
    }
    if let Some((name, _crc)) = debug_link
        && let Some(paths) = debug_link_paths(path, name, debug_folder)
    {
        candidates.extend(paths);
    }

    let crc = debug_link.map(|(_name, crc)| crc);
    candidates
        .into_iter()
        .filter(|path| path.is_file())
        .find_map(|path| open_if_same_build(path, build_id, crc))
}

/// Opens the file in the bundle that `dsymutil` puts beside a Mach-O program, if it has the same UUID.
fn open_dsym(executable: &Path, uuid: [u8; 16]) -> Option<DebugFile> {
    let bundle = executable.with_added_extension("dSYM");
    let path = bundle.join("Contents/Resources/DWARF").join(executable.file_name()?);
    let bytes = map_file(&path).ok()?;
    let is_same_build = object::File::parse(&*bytes).ok()?.mach_uuid().ok()? == Some(uuid);
    is_same_build.then_some(DebugFile { path, bytes })
}

/// Returns the places where the file that `.gnu_debuglink` names may be.
fn debug_link_paths(executable: &Path, name: &[u8], debug_folder: &Path) -> Option<[PathBuf; 3]> {
    let name = str::from_utf8(name).ok()?;
    let folder = executable.canonicalize().ok()?.with_file_name("");
    let installed_folder = debug_folder.join(folder.strip_prefix("/").ok()?);
    Some([folder.join(name), folder.join(".debug").join(name), installed_folder.join(name)])
}

/// Compares the build IDs if both files have one, and otherwise the CRC that `.gnu_debuglink` gives.
fn open_if_same_build(path: PathBuf, build_id: Option<&[u8]>, crc: Option<u32>) -> Option<DebugFile> {
    let bytes = map_file(&path).ok()?;
    let candidate_id = object::File::parse(&*bytes).ok()?.build_id().ok()?;
    let is_same_build = match (build_id, candidate_id) {
        (Some(ours), Some(theirs)) => ours == theirs,
        _ => crc? == crc32fast::hash(&bytes),
    };
    is_same_build.then_some(DebugFile { path, bytes })
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use std::process::Command;

    use crate::Executable;

    /// Builds `app`, splits its debug information into `app.debug`, and runs `script`, which may move or replace that.
    /// Returns the line of `main`, which is 2 if the right debug file is found.
    fn line_of_main(build_id: &str, script: &str) -> Option<u64> {
        let folder = tempfile::tempdir().unwrap();
        let script = format!(
            "build() {{ printf \"$1int main() {{}}\" | cc -g -xc - -Wl,--build-id={build_id} -o $2; }}
            build '\\n' app
            objcopy --only-keep-debug app app.debug
            strip app
            objcopy --add-gnu-debuglink=app.debug app
            mkdir -p .debug debug/.build-id/ab debug$PWD
            {script}"
        );
        let status = Command::new("sh").args(["-ec", &script]).current_dir(&folder).status();
        assert!(status.unwrap().success());

        let debug_folder = folder.path().join("debug");
        let app = Executable::open_with_debug_folder(&folder.path().join("app"), &debug_folder).unwrap();
        let main = app.symbols().into_iter().find(|symbol| symbol.mangled == "main")?;
        assert_eq!(app.function_at(main.address), Some(main.address..main.end));
        app.source_lines(main.address).next().map(|(_file, line)| line)
    }

    #[test]
    fn a_debug_file_is_found_by_its_debug_link() {
        for script in [":", "mv app.debug .debug", "mv app.debug debug$PWD"] {
            assert_eq!(line_of_main("none", script), Some(2), "{script}");
        }
    }

    #[test]
    fn a_debug_file_is_found_by_its_build_id() {
        assert_eq!(line_of_main("0xabcd0123", "mv app.debug debug/.build-id/ab/cd0123.debug"), Some(2));
    }

    #[test]
    fn a_debug_file_of_another_build_is_ignored() {
        for build_id in ["none", "sha1"] {
            assert_eq!(line_of_main(build_id, "build 'int a;' app.debug"), None, "{build_id}");
        }
    }
}
