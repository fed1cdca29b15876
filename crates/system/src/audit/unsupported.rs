//! Stands in for the listener where there is no seccomp.

use std::io;
use std::process::Command;
use std::sync::Arc;

use super::{Auditor, Scope};

pub fn attach(_: &mut Command, _: Scope, _: Arc<dyn Auditor>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
