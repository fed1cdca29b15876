//! Points a copy's symbolic links and generated build files at the shadow, and away from the user's files.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use regex_lite::{Captures, Regex};

use super::files::set_modified;
use super::shadow::Shadow;
use crate::collect::commands::paths::{resolve, walk_without_git};

/// The files in which `configure` and its like record where the project is. Paths in any other file
/// are left alone, since those may be the program's data.
const BUILD_FILE_NAMES: [&str; 6] =
    ["Makefile", "makefile", "GNUmakefile", "config.status", "libtool", ".cargo/config.toml"];
const BUILD_FILE_EXTENSIONS: [&str; 8] = ["mk", "mak", "make", "cmake", "ninja", "d", "pc", "la"];

pub fn links_and_build_files(shadow: &Shadow) -> Result<()> {
    let copy = shadow.copy();
    let absolute_paths = absolute_paths_in(&shadow.checkout)?;
    let entries: Vec<_> = walk_without_git(&copy).try_collect()?;
    for entry in entries {
        let path = entry.path();
        let relocated = if entry.path_is_symlink() {
            relocate_link(shadow, path)
        } else if entry.file_type().is_file() && is_build_file(path) {
            relocate_build_file(shadow, path, &absolute_paths)
        } else {
            Ok(())
        };
        relocated
            .with_context(|| format!("can't copy {}", path.strip_prefix(&copy).unwrap_or(path).display()))?;
    }
    Ok(())
}

fn relocate_link(shadow: &Shadow, link: &Path) -> Result<()> {
    let real_link = shadow.real_path(link).expect("the copy is in its shadow");
    let stated = real_link.with_file_name(link.read_link()?);
    let reached = resolve(link, true);
    // A link that stays within the copy is right as it is, whatever the working tree has at its target.
    let copy = shadow.copy();
    if reached.path.starts_with(&copy) {
        return Ok(());
    }

    let real_target = resolve(&stated, true).path;
    // A single file outside can stay shared. The seal keeps it from being changed.
    let is_private =
        real_target.starts_with(&shadow.checkout) || (real_target.is_dir() && shadow.import(&real_target)?);
    let target = if is_private { shadow.path_of(&real_target) } else { real_target };
    // A tracked link that was changed without need would make git call the copy dirty.
    if resolve(link, true).path != target {
        fs::remove_file(link)?;
        symlink(target, link)?;
    }
    Ok(())
}

fn is_build_file(path: &Path) -> bool {
    BUILD_FILE_NAMES.iter().any(|name| path.ends_with(name))
        || BUILD_FILE_EXTENSIONS.iter().any(|&extension| path.extension() == Some(extension.as_ref()))
}

/// Matches a word that is a path in the checkout. A flag such as `-I` may come before it.
fn absolute_paths_in(checkout: &Path) -> Result<Regex> {
    let checkout = regex_lite::escape(&checkout.to_string_lossy());
    let before = r#"(?:^|[\s=:;,"'(])(?:-[A-Za-z]+)?"#;
    Ok(Regex::new(&format!(r#"(?<before>{before})(?<path>{checkout}[^\s:;,"')]*)"#))?)
}

fn relocate_build_file(shadow: &Shadow, file: &Path, absolute_paths: &Regex) -> Result<()> {
    let Ok(text) = fs::read_to_string(file) else { return Ok(()) };
    if !text.contains(&*shadow.checkout.to_string_lossy()) {
        return Ok(());
    }
    let relocated = absolute_paths.replace_all(&text, |found: &Captures| {
        let path = Path::new(&found["path"]);
        // An ignored file that the copy lacks, such as a prebuilt library, is still read from the checkout.
        let is_only_in_checkout = path.exists() && !shadow.path_of(path).exists();
        if path.starts_with(&shadow.checkout) && !is_only_in_checkout {
            format!("{}{}{}", &found["before"], shadow.top().display(), &found["path"])
        } else {
            found[0].to_owned()
        }
    });
    // The file may be read-only, so it is replaced. Its time decides what Make generates again.
    let metadata = file.metadata()?;
    fs::remove_file(file)?;
    fs::write(file, relocated.as_bytes())?;
    fs::set_permissions(file, metadata.permissions())?;
    Ok(set_modified(file, metadata.modified()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_that_starts_with_the_checkout_is_a_path_in_it() {
        let paths = absolute_paths_in(Path::new("/src")).unwrap();
        let found = |text| paths.captures_iter(text).map(|found| found["path"].to_owned()).join(" ");
        assert_eq!(
            found("TOP=/src\nCFLAGS = -I/src/include -L'/src/lib' /src/a.c"),
            "/src /src/include /src/lib /src/a.c"
        );
        assert_eq!(found("$(TOP)/src/a.c ../src /usr/src/linux"), "");
    }
}
