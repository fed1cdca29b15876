//! How this program, and the code under test that is linked into it, were compiled. The root package's build script
//! gathers these facts, and each record stores them.

use serde::{Deserialize, Serialize};

/// The build of vtable-bench that made a record.
#[derive(Clone, Serialize, Deserialize)]
pub struct BuildInfo {
    /// The version of the vtable-bench package.
    pub version: String,
    /// The git commit that was built, if it is known.
    pub commit: Option<String>,
    /// The target triple, such as `x86_64-unknown-linux-gnu`.
    pub target: String,
    /// The compilers of the code under test, one for each language.
    pub compilers: Vec<CompilerInfo>,
    /// The C and C++ flags that the user added with `VTABLE_BENCH_CFLAGS`.
    pub extra_flags: Vec<String>,
    /// The names of the environment variables, such as `CFLAGS`, whose flags the build kept away from the code under
    /// test.
    pub set_aside: Vec<String>,
    /// Whether Cargo built the program with its release profile, or one that inherits from it.
    pub harness_optimised: bool,
}

/// A compiler of the code under test, with the flags that it was given.
#[derive(Clone, Serialize, Deserialize)]
pub struct CompilerInfo {
    pub language: String,
    pub path: String,
    pub version: String,
    pub flags: Vec<String>,
}
