//! A run's folder. Only the suite's own files are ever replaced or removed, and all at one go.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::sheet::Sheet;
use vtable_core::SUITE;

pub const RECORD: &str = "results.json";
pub const MARKDOWN: &str = "report.md";
/// Only beside a report that is abridged.
pub const EVIDENCE: &str = "evidence.md";
pub const PAGE: &str = "index.html";
pub const PLOTS: &str = "plots";

/// By what the suite knows its own files, beyond a page's signature.
pub struct Known {
    /// Those of every command.
    pub sheets: &'static [&'static [Sheet]],
    /// For a record that has been laid out anew.
    pub is_record: fn(&Path) -> bool,
}

pub struct File {
    /// Within the folder. It never comes from a record.
    pub path: String,
    pub content: String,
}

impl File {
    pub fn new(path: &str, content: String) -> Self {
        Self { path: path.into(), content }
    }

    /// A page or a plot, with the comment by which a later run knows it.
    pub fn signed(path: &str, content: &str) -> Self {
        Self::new(path, format!("{}\n{content}", signature(path)))
    }
}

/// It names the path, so a user's renamed copy isn't ours.
fn signature(path: &str) -> String {
    format!("<!-- {SUITE} wrote {path} -->")
}

/// While one process has this for a folder, no other changes the files there.
pub struct Turn(#[expect(dead_code, reason = "closing it ends the turn")] Option<fs::File>);

impl Turn {
    /// A file system without locks, as some network ones are, can still take a report.
    pub fn wait_for(folder: &Path) -> Self {
        Self(fs::File::open(folder).ok().filter(|folder| folder.lock().is_ok()))
    }
}

pub struct Folder {
    root: PathBuf,
    /// The files that may be written, apart from plots and the evidence.
    names: Vec<&'static str>,
    known: &'static Known,
    held: Option<Turn>,
}

impl Folder {
    /// Finds out now, and not after minutes of measuring, whether `names` can be written here.
    /// `held` is for a caller that has read the folder, and needs it to stay as it was.
    pub fn prepare(
        path: &Path,
        names: &[&'static str],
        known: &'static Known,
        held: Option<Turn>,
    ) -> Result<Self> {
        let folder = Self { root: path.into(), names: names.into(), known, held };
        let _turn = folder.enter()?;
        names.iter().try_for_each(|name| folder.check_free(name))?;
        Ok(folder)
    }

    /// The folder may have been removed during the run.
    fn enter(&self) -> Result<Option<Turn>> {
        for directory in [&self.root, &self.path(PLOTS)] {
            let writable = fs::create_dir_all(directory).and_then(|()| tempfile::tempfile_in(directory));
            writable.with_context(|| format!("can't write to {}", directory.display()))?;
        }
        Ok(self.held.is_none().then(|| Turn::wait_for(&self.root)))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    fn is_ours(&self, name: &str) -> bool {
        let signature = match self.known.sheets.concat().iter().find(|sheet| sheet.name == name) {
            Some(sheet) => sheet.header.into(),
            None if name == RECORD => format!("{{\"suite\":\"{SUITE}\""),
            None => signature(name),
        };
        let path = self.path(name);
        let mut start = vec![0; signature.len()];
        let mut is_signed = || {
            fs::File::open(&path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && start == signature.as_bytes()
        };
        path.symlink_metadata().is_ok_and(|entry| entry.is_file())
            && (is_signed() || (name == RECORD && (self.known.is_record)(&path)))
    }

    pub fn check_free(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        ensure!(
            path.symlink_metadata().is_err() || self.is_ours(name),
            "{} wasn't written by {SUITE}, and would be overwritten: move it, or choose another --out",
            path.display()
        );
        Ok(())
    }

    /// Writes a run's `files`, and removes the plots and the tables of an earlier one. If `worth_keeping` names what
    /// that one's record is, the record is kept, and this returns a warning.
    pub fn replace(
        &self,
        files: Vec<File>,
        worth_keeping: impl Fn(&Path) -> Option<String>,
    ) -> Result<Option<String>> {
        let _turn = self.enter()?;
        let warning = self.keep_earlier_record(worth_keeping)?;
        let tables = self.known.sheets.concat().into_iter().map(|sheet| sheet.name);
        let others = tables
            .filter(|name| !self.names.contains(name))
            .chain([EVIDENCE])
            .filter(|name| self.is_ours(name));
        let mut stale: Vec<_> = others.map(|name| self.path(name)).collect();
        for entry in fs::read_dir(self.path(PLOTS))? {
            let name = format!("{PLOTS}/{}", entry?.file_name().to_string_lossy());
            stale.extend(self.is_ours(&name).then(|| self.path(&name)));
        }
        self.write(files, &stale).map(|()| warning)
    }

    /// Writes `files`, and leaves any run that is here whole.
    pub fn add(&self, files: Vec<File>) -> Result<()> {
        let _turn = self.enter()?;
        self.write(files, &[])
    }

    /// All of a run's other files can be drawn again from its record.
    fn keep_earlier_record(&self, worth_keeping: impl Fn(&Path) -> Option<String>) -> Result<Option<String>> {
        let record = self.path(RECORD);
        let is_replaced = self.names.contains(&RECORD) && self.is_ours(RECORD);
        let Some(earlier) = is_replaced.then(|| worth_keeping(&record)).flatten() else { return Ok(None) };
        let mut names = (1..).map(|number| self.path(&format!("earlier-{number}.json")));
        let kept = names.find(|path| path.symlink_metadata().is_err()).expect("they never end");
        fs::copy(record, &kept).with_context(|| format!("can't write to {}", self.root.display()))?;
        Ok(Some(format!(
            "The folder held {earlier}, which this one has replaced. Its record is kept as {}, and `{SUITE} report` \
             draws it again.",
            kept.display()
        )))
    }

    fn write(&self, mut files: Vec<File>, stale: &[PathBuf]) -> Result<()> {
        files.retain(|file| {
            file.path.starts_with(PLOTS) || file.path == EVIDENCE || self.names.contains(&file.path.as_str())
        });
        files.iter().try_for_each(|file| self.check_free(&file.path))?;
        let result = vtable_system::uninterrupted(|| self.swap_in(&files, stale))?;
        result.with_context(|| format!("can't write to {}", self.root.display()))
    }

    fn swap_in(&self, files: &[File], stale: &[PathBuf]) -> std::io::Result<()> {
        // A full disk stops us here, while the earlier run is still whole.
        let staging = tempfile::tempdir_in(&self.root)?;
        let staged = |index: usize| staging.path().join(index.to_string());
        for (index, file) in files.iter().enumerate() {
            fs::write(staged(index), &file.content)?;
        }
        stale.iter().try_for_each(fs::remove_file)?;
        files
            .iter()
            .enumerate()
            .try_for_each(|(index, file)| fs::rename(staged(index), self.path(&file.path)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN: Known = Known { sheets: &[], is_record: |_| false };

    #[test]
    fn stale_plots_go_and_the_users_files_stay() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::prepare(root.path(), &[MARKDOWN, PAGE], &KNOWN, None).unwrap();
        folder
            .replace(vec![File::signed("plots/old.svg", "old"), File::signed(MARKDOWN, "old")], |_| None)
            .unwrap();
        fs::copy(folder.path("plots/old.svg"), folder.path("plots/kept.svg")).unwrap();

        folder.replace(vec![File::signed(MARKDOWN, "new")], |_| None).unwrap();
        assert!(!folder.path("plots/old.svg").exists() && folder.path("plots/kept.svg").exists());
        assert!(fs::read_to_string(folder.path(MARKDOWN)).unwrap().ends_with("new"));
    }

    #[test]
    fn a_users_file_with_one_of_our_names_is_refused() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join(PAGE), "my home page").unwrap();
        let error = Folder::prepare(root.path(), &[MARKDOWN, PAGE], &KNOWN, None).err().unwrap();
        assert!(error.to_string().contains("index.html wasn't written by"));
    }
}
