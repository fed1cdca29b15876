//! Notices each link in a user's build, and keeps what is needed to repeat it.
//!
//! The build's system calls are audited anyway, so a linker is recognised when it first writes a
//! file. Nothing is added to the build's environment, which would make a compiler cache miss.
//!
//! Two things have to be done in time. The linker's inputs get a second name at once, since the
//! compiler may delete them as soon as the linker has ended. And the output's checksum is taken
//! just before another process first touches that file, since the build may go on to move it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;
use vtable_binary::Executable;
use vtable_system::Invocation;
use vtable_system::audit::{Access, Action};

use super::file_kinds::library_name;
use super::paths::resolve;

/// Matches `ld`, `ld.gold`, `x86_64-linux-gnu-ld.bfd`, `rust-lld`, `ld.lld-18`, `mold` and their like.
static LINKER_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(^|-)(ld(\.\w+)?|lld|mold)(-\d+)?$").expect("it is valid"));

pub struct LinkCatcher {
    /// The rival's own folder. Only the inputs in it are kept, since the build deletes no others.
    own_folder: PathBuf,
    /// The links whose output nothing else has touched yet.
    pending: Vec<Link>,
    caught: Vec<CaughtLink>,
    /// How many inputs have been kept so far.
    kept: usize,
}

/// A link is one run of a linker.
pub struct Link {
    pub linker: Invocation,
    /// The linker's arguments, with each `@file` expanded, and without the output.
    arguments: Vec<String>,
    pub output: PathBuf,
    kept: Vec<KeptInput>,
}

struct KeptInput {
    /// The index of the argument that names it.
    argument: usize,
    second_name: PathBuf,
}

/// A link that has made an executable or a shared library.
pub struct CaughtLink {
    pub link: Link,
    /// The checksum of the output's code and data, as the linker left them.
    pub checksum: u32,
}

impl LinkCatcher {
    pub fn new(own_folder: &Path) -> Self {
        Self { own_folder: own_folder.into(), pending: Vec::new(), caught: Vec::new(), kept: 0 }
    }

    /// Call this before each system call goes on. `path` is where its path really leads.
    pub fn observe(&mut self, access: &Access, path: &Path) {
        let is_touched = |link: &mut Link| {
            let is_affected =
                link.output == path || (access.action == Action::Remove && link.output.starts_with(path));
            is_affected && !vtable_system::threads(link.linker.process).contains(&access.thread)
        };
        self.caught.extend(self.pending.extract_if(.., is_touched).filter_map(CaughtLink::of));

        if matches!(access.action, Action::Write | Action::Update)
            && let Some(linker) = vtable_system::invocation(access.thread, |name| LINKER_NAME.is_match(name))
        {
            let is_known =
                |link: &Link| link.linker.process == linker.process && link.linker.argv == linker.argv;
            if !self.pending.iter().any(is_known) {
                let link = self.note(linker);
                self.pending.extend(link);
            }
        }
    }

    /// Returns the links that have been made since the previous call. No linker may still be running.
    pub fn take(&mut self) -> Vec<CaughtLink> {
        self.caught.extend(self.pending.drain(..).filter_map(CaughtLink::of));
        std::mem::take(&mut self.caught)
    }

    /// Returns `None` unless the linker is making an executable or a shared library.
    fn note(&mut self, linker: Invocation) -> Option<Link> {
        let mut arguments = Vec::new();
        for word in &linker.argv[1..] {
            match word.strip_prefix('@') {
                Some(file) => {
                    arguments.extend(shlex::split(&fs::read_to_string(linker.folder.join(file)).ok()?)?)
                }
                None => arguments.push(word.clone()),
            }
        }
        if arguments.iter().any(|word| word == "-r" || word == "--relocatable") {
            return None;
        }

        let mut output = "a.out".to_owned();
        while let Some(flag) = arguments.iter().position(|word| word == "-o") {
            output = arguments.drain(flag..arguments.len().min(flag + 2)).next_back()?;
        }
        let output = resolve(&linker.folder.join(output), false).path;

        let mut kept = Vec::new();
        for (argument, word) in arguments.iter().enumerate() {
            if let Some(second_name) = self.keep(&linker.folder.join(value(word))) {
                kept.push(KeptInput { argument, second_name });
            }
        }
        Some(Link { linker, arguments, output, kept })
    }

    /// Makes a hard link to an input, and returns its path. It keeps the file's name, which a linker script may match.
    fn keep(&mut self, input: &Path) -> Option<PathBuf> {
        let input = input.canonicalize().ok()?;
        // The path of a shared library would go into the program.
        if !input.starts_with(&self.own_folder) || !input.is_file() || library_name(&input).is_some() {
            return None;
        }
        self.kept += 1;
        let folder = self.own_folder.join(format!("kept/{}", self.kept));
        let second_name = folder.join(input.file_name()?);
        fs::create_dir_all(folder).and_then(|()| fs::hard_link(&input, &second_name)).ok()?;
        Some(second_name)
    }
}

impl CaughtLink {
    /// Returns `None` if the link has failed.
    fn of(link: Link) -> Option<Self> {
        let checksum = Executable::open(&link.output).ok()?.checksum();
        Some(Self { link, checksum })
    }
}

impl Link {
    /// Returns the arguments, with the second name of each input that has since been deleted or replaced.
    ///
    /// The others are used where they are, since a thin archive works only there.
    pub fn arguments(&self) -> Vec<String> {
        let inode = |file: &Path| file.metadata().ok().map(|metadata| metadata.ino());
        let mut arguments = self.arguments.clone();
        for KeptInput { argument, second_name } in &self.kept {
            let word = &mut arguments[*argument];
            let name = value(word);
            if inode(&self.linker.folder.join(name)) != inode(second_name) {
                word.replace_range(word.len() - name.len().., &second_name.to_string_lossy());
            }
        }
        arguments
    }
}

/// Returns what may be a file's name in an argument: all of it, or what follows the `=` of a flag.
pub fn value(argument: &str) -> &str {
    argument.split_once('=').filter(|_| argument.starts_with('-')).map_or(argument, |(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linker_is_known_by_its_name() {
        for linker in ["ld", "ld.gold", "x86_64-linux-gnu-ld.bfd", "rust-lld", "ld.lld-18", "ld.mold", "mold"]
        {
            assert!(LINKER_NAME.is_match(linker), "{linker}");
        }
        for other in ["build", "fold", "ldd", "ld-linux-x86-64.so.2", "collect2"] {
            assert!(!LINKER_NAME.is_match(other), "{other}");
        }
    }
}
