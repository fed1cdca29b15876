//! Tells what kind of file is at a path: code or data, compiled or not, and in a cache or not.
//!
//! A compiled file is known by its first bytes. Source has no such mark, so it is known by its
//! extension, or by a `#!` line. A cache is known by where its tool keeps it.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

pub const LLVM_BITCODE: &[u8] = b"BC\xc0\xde";
/// How ELF files, archives, thin archives and LLVM's bitcode start.
const COMPILED: [&[u8]; 4] = [b"\x7fELF", b"!<arch>", b"!<thin>", LLVM_BITCODE];

/// The extensions of source files, and of bytecode.
const SOURCE_EXTENSIONS: &str = "c cc cpp cxx c++ h hh hpp hxx inc inl ipp tcc s S rs go zig swift cu f90 hs ml \
    java kt scala groovy clj class jar cs dll py pyc pyx rb pl pm lua tcl php js mjs cjs ts wasm \
    sh bash zsh awk sed jq r R jl el scm lisp ex exs erl beam";

/// The variables that move a tool's cache, each with the cache's usual place in the user's home.
pub const CACHES: [(&str, &str); 10] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("CCACHE_DIR", ".ccache"),
    ("SCCACHE_DIR", ".cache/sccache"),
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("CONAN_HOME", ".conan2"),
    ("CPM_SOURCE_CACHE", ".cache/CPM"),
    ("GOCACHE", ".cache/go-build"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("GRADLE_USER_HOME", ".gradle"),
];
/// More caches in the user's home.
const OTHER_CACHES: [&str; 5] = [".conan", ".hunter", ".m2", ".npm", ".nuget"];

/// Whether `folder` is tagged as a cache, as Cargo's `target` is. See <https://bford.info/cachedir/>.
pub fn is_cache_folder(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists()
}

/// Whether `file` belongs to a compiler's or a package manager's cache, which all the rivals may share.
pub fn is_in_cache(file: &Path) -> bool {
    let home = env::home_dir().unwrap_or_default();
    let movable =
        CACHES.map(|(variable, usual)| env::var_os(variable).map_or(home.join(usual), PathBuf::from));
    let caches = movable.into_iter().chain(OTHER_CACHES.map(|usual| home.join(usual)));
    let is_in = |cache: PathBuf| {
        // `cargo install` puts the project's own program in ~/.cargo/bin.
        cache
            .canonicalize()
            .is_ok_and(|cache| file.starts_with(&cache) && !file.starts_with(cache.join("bin")))
    };
    file.iter().any(|folder| folder == "__pycache__") || caches.into_iter().any(is_in)
}

pub fn is_object(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "o")
}

/// Whether `file` is an executable, a library or an object.
pub fn is_compiled(file: &Path) -> bool {
    starts_with(file, &COMPILED)
}

/// Whether `file` is part of a program, compiled or not, as opposed to its input or output.
pub fn is_code(file: &Path) -> bool {
    let is_source =
        SOURCE_EXTENSIONS.split(' ').any(|extension| file.extension() == Some(extension.as_ref()));
    (is_source && file.is_file()) || is_compiled(file) || starts_with(file, &[b"#!"])
}

/// Whether `file` is a regular file whose content starts with one of `beginnings`.
pub fn starts_with(file: &Path, beginnings: &[&[u8]]) -> bool {
    let longest = beginnings.iter().map(|beginning| beginning.len()).max().unwrap_or(0);
    let mut start = Vec::new();
    // Opening a named pipe would block.
    file.is_file()
        && File::open(file).and_then(|file| file.take(longest as u64).read_to_end(&mut start)).is_ok()
        && beginnings.iter().any(|beginning| start.starts_with(beginning))
}

/// Returns the file that `file` stands for. Python reads only `__pycache__/NAME.TAG.pyc` where that is up to
/// date, and this returns `NAME.py` for it. Any other file stands for itself.
pub fn source_of(file: &Path) -> PathBuf {
    let python_source = || {
        let cache = file.parent().filter(|folder| folder.ends_with("__pycache__"))?;
        let (name, _tag) = file.file_name()?.to_str()?.split_once('.')?;
        Some(cache.with_file_name(format!("{name}.py")))
    };
    python_source().unwrap_or_else(|| file.into())
}

pub fn have_same_content(first: &Path, second: &Path) -> bool {
    let size = |file: &Path| file.metadata().map(|metadata| metadata.len()).ok();
    let is_one_file = second.canonicalize().is_ok_and(|second| second == first);
    is_one_file || (size(first) == size(second) && fs::read(first).ok() == fs::read(second).ok())
}

/// Returns `libz` for `libz.so.1.3`, and `None` for a file that isn't named as a shared library is.
pub fn library_name(file: &Path) -> Option<&str> {
    let (name, version) = file.file_name()?.to_str()?.rsplit_once(".so")?;
    version.chars().all(|character| character == '.' || character.is_ascii_digit()).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_named_without_its_version() {
        let names = ["lib/libz.so.1.3", "libz.so", "a.sort", "app"].map(|name| library_name(Path::new(name)));
        assert_eq!(names, [Some("libz"), Some("libz"), None, None]);
    }
}
