//! Reads what /proc says of a process or a thread, through the `procfs` crate.
//!
//! That crate refuses a whole file if one byte of it is not UTF-8, and a thread's name or a mapped file's path may hold
//! any byte. So the files that contain names are escaped before they are parsed, and paths are unescaped afterwards.
//!
//! A process can end at any moment. Most functions here then return nothing, which their callers expect.

use std::ffi::OsString;
use std::io::Read;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use nix::unistd::Pid;
use procfs::process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps, Process, StatM, Status};
use procfs::{FromBufRead, FromRead, ProcResult};

use super::page_bytes;

/// A byte outside ASCII is escaped as this code point plus its value, which lies in Unicode's private use area.
const ESCAPE_BASE: u32 = 0xf700;

/// A range of a process's addresses, and the part of a file that it shows.
#[derive(Clone, PartialEq)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub permissions: MMPermissions,
    pub offset: u64,
    /// Memory without a file has the inode 0.
    pub inode: u64,
    /// The file's path. It is `[heap]` or `[stack]` for those two, and empty for other memory without a file.
    pub path: PathBuf,
}

impl Mapping {
    pub fn is_readable(&self) -> bool {
        self.permissions.contains(MMPermissions::READ)
    }

    pub fn is_writable(&self) -> bool {
        self.permissions.contains(MMPermissions::WRITE)
    }

    pub fn is_executable(&self) -> bool {
        self.permissions.contains(MMPermissions::EXECUTE)
    }

    pub fn is_private(&self) -> bool {
        self.permissions.contains(MMPermissions::PRIVATE)
    }

    fn from_parsed(parsed: &MemoryMap) -> Self {
        let (start, end) = parsed.address;
        let path = match &parsed.pathname {
            MMapPath::Path(path) => unescape(path),
            MMapPath::Heap => "[heap]".into(),
            MMapPath::Stack => "[stack]".into(),
            MMapPath::Vdso => "[vdso]".into(),
            MMapPath::Vsyscall => "[vsyscall]".into(),
            _ => PathBuf::new(),
        };
        Self {
            addresses: start..end,
            permissions: parsed.perms,
            offset: parsed.offset,
            inode: parsed.inode,
            path,
        }
    }
}

/// A mapping, with how much of it is in use.
pub struct MappingUsage {
    pub mapping: Mapping,
    pub resident_bytes: u64,
    pub anonymous_bytes: u64,
    pub swapped_bytes: u64,
}

/// The memory that a process has in RAM.
#[derive(Clone, Copy)]
pub struct Resident {
    pub total_bytes: u64,
    /// The part that belongs to no file, and is shared with no other process.
    pub anonymous_bytes: u64,
}

/// Opens the folder of a process. Any of its threads' ids will do.
pub fn process(id: Pid) -> ProcResult<Process> {
    Process::new(id.as_raw())
}

/// Opens the folder of one thread, whose files don't add up the figures of its siblings.
pub fn thread(id: Pid) -> ProcResult<Process> {
    Process::new_with_root(format!("/proc/{id}/task/{id}").into())
}

/// Lists a process's threads, with those that have ended and haven't been waited for.
pub fn threads(id: Pid) -> Vec<Pid> {
    let Ok(tasks) = process(id).and_then(|process| process.tasks()) else { return Vec::new() };
    tasks.flatten().map(|task| Pid::from_raw(task.tid)).collect()
}

/// Lists the children of all the threads of a process.
pub fn children(id: Pid) -> Vec<Pid> {
    let Ok(tasks) = process(id).and_then(|process| process.tasks()) else { return Vec::new() };
    let children = tasks.flatten().flat_map(|task| task.children().unwrap_or_default());
    children.map(|child| Pid::from_raw(child as i32)).collect()
}

pub fn status(id: Pid) -> Option<Status> {
    parse_escaped(id, "status").ok()
}

/// Returns a thread's state as `ps` shows it, such as `R` for running or `S` for asleep.
pub fn state(id: Pid) -> Option<char> {
    Some(thread(id).ok()?.stat().ok()?.state)
}

/// Returns the path of the program that a process runs.
pub fn program(id: Pid) -> ProcResult<PathBuf> {
    process(id)?.exe()
}

pub fn resident(id: Pid) -> Option<Resident> {
    let pages = StatM::from_file(format!("/proc/{id}/statm")).ok()?;
    Some(Resident {
        total_bytes: pages.resident * page_bytes(),
        anonymous_bytes: pages.resident.saturating_sub(pages.shared) * page_bytes(),
    })
}

/// Lists a process's mappings in the order of their addresses.
pub fn mappings(id: Pid) -> Vec<Mapping> {
    let Ok(parsed) = parse_escaped::<MemoryMaps>(id, "maps") else { return Vec::new() };
    parsed.iter().map(Mapping::from_parsed).collect()
}

/// Lists a process's mappings with their usage. This is slow, since the kernel walks the page tables for it.
pub fn mapping_usages(id: Pid) -> ProcResult<Vec<MappingUsage>> {
    let usage = |parsed: &MemoryMap| {
        let bytes = |field: &str| parsed.extension.map.get(field).copied().unwrap_or(0);
        MappingUsage {
            mapping: Mapping::from_parsed(parsed),
            resident_bytes: bytes("Rss"),
            anonymous_bytes: bytes("Anonymous"),
            swapped_bytes: bytes("Swap"),
        }
    };
    Ok(parse_escaped::<MemoryMaps>(id, "smaps")?.iter().map(usage).collect())
}

fn parse_escaped<T: FromBufRead>(id: Pid, file: &str) -> ProcResult<T> {
    let mut bytes = Vec::new();
    process(id)?.open_relative(file)?.read_to_end(&mut bytes)?;
    if bytes.is_ascii() {
        return T::from_buf_read(&bytes[..]);
    }
    T::from_buf_read(escape(&bytes).as_bytes())
}

fn escape(bytes: &[u8]) -> String {
    let escape_byte = |&byte: &u8| {
        let base = if byte.is_ascii() { 0 } else { ESCAPE_BASE };
        char::from_u32(base + u32::from(byte)).expect("the private use area has no gaps")
    };
    bytes.iter().map(escape_byte).collect()
}

fn unescape(path: &Path) -> PathBuf {
    // The low byte of each character is the original byte, whether it was escaped or not.
    let bytes = path.to_string_lossy().chars().map(|character| character as u8).collect();
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::fs::{self, File};
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn a_mapped_file_keeps_a_path_that_is_not_utf8() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().canonicalize().unwrap().join(OsStr::from_bytes(b"a \xff voil\xc3\xa0"));
        fs::write(&path, "content").unwrap();
        // SAFETY: nothing changes the file while it is mapped.
        let _mapped = unsafe { memmap2::Mmap::map(&File::open(&path).unwrap()) }.unwrap();

        assert!(mappings(Pid::this()).iter().any(|mapping| mapping.path == path));
        assert!(mapping_usages(Pid::this()).unwrap().iter().any(|usage| usage.mapping.path == path));
    }

    #[test]
    fn a_thread_whose_name_is_not_utf8_has_a_status() {
        let check = || {
            nix::sys::prctl::set_name(c"\xff: )").unwrap();
            assert_eq!(status(nix::unistd::gettid()).unwrap().tgid, Pid::this().as_raw());
        };
        std::thread::spawn(check).join().unwrap();
    }
}
