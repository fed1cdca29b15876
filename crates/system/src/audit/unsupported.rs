//! Stands in for the listener where there is no seccomp.

use std::io;
use std::process::Command;
use std::sync::Arc;

use super::{AuditScope, Auditor};

pub fn attach(_: &mut Command, _: AuditScope, _: Arc<dyn Auditor>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
