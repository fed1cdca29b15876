//! The one way in which this program writes messages to standard error.

use std::io::{self, Write};

/// Writes a line to standard error, and ignores any failure.
///
/// `eprintln!` would panic if the stream were a closed pipe. A run should go on when nobody is reading any more.
pub fn print_to_stderr(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
