//! What build.rs leaves for the program, apart from the native code that it links in.

use vtable_core::BuildInfo;
use vtable_race::collect::Driver;

/// The compiled csrc/driver/main.c, which a race links into each rival.
pub const RACE_DRIVER: Driver = Driver { object: include_bytes!(concat!(env!("OUT_DIR"), "/driver.o")) };

/// Returns the version of this program, and the compilers and flags that built its code under test.
pub fn this_build() -> BuildInfo {
    let written = include_str!(concat!(env!("OUT_DIR"), "/build.json"));
    serde_json::from_str(written).expect("build.rs writes this type")
}
