//! Reports a test that can't run because a tool is missing. The test harness has no way to skip a test at run time.

/// Prints why the calling test is skipped, after which the caller should return.
///
/// If the variable `CI` is set, this fails the test instead, since a skipped test would look like a pass.
pub fn skip(reason: impl std::fmt::Display) {
    assert!(std::env::var_os("CI").is_none(), "{reason}, and under CI no test may be skipped");
    eprintln!("skipped: {reason}");
}
