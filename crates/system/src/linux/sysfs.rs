//! Reads the small text files of /sys, and imitates them for tests.

use std::fs;
use std::path::Path;

/// Returns a file's text without its final newline, or `None` if the file can't be read.
pub fn read_trimmed(path: impl AsRef<Path>) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    Some(text.trim().into())
}

/// Makes a temporary folder with these files, each of which is a relative path and then its content.
#[cfg(test)]
pub fn fake_tree(files: &[(impl AsRef<Path>, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (relative_path, content) in files {
        let path = root.path().join(relative_path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{content}\n")).unwrap();
    }
    root
}
