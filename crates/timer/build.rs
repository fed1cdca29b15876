//! Hands `src/logger/abi.rs` to the build script of vtable-bench, which compiles it into the Rust under test.
//!
//! A package can't name another package's files, since Cargo decides where each is unpacked. With the
//! [`links` key](https://doc.rust-lang.org/cargo/reference/build-scripts.html#the-links-manifest-key), the path that
//! this script prints reaches the other script as `DEP_VTABLE_TIMER_ABI`.

use std::path::PathBuf;
use std::{env, fs, io};

const ABI: &str = "src/logger/abi.rs";

fn main() -> io::Result<()> {
    // Cargo doesn't run this script again when a checkout moves, but it does correct a path in `OUT_DIR`.
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let published = out.join("abi.rs");
    fs::write(&published, fs::read(ABI)?)?;
    println!("cargo::rerun-if-changed={ABI}");
    println!("cargo::metadata=abi={}", published.display());
    Ok(())
}
