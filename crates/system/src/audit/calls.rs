//! The system calls that name a file, and where each keeps its arguments. See syscalls(2).

use libc::c_long;

use super::Action;

/// Linux 6.6 added this call, with the same number on every processor.
const SYS_FCHMODAT2: c_long = 452;

/// An operand is a file that a system call uses. Each `usize` below is the index of one of the call's arguments.
#[derive(Clone, Copy)]
pub struct Operand {
    pub call: c_long,
    pub name: OperandName,
    pub effect: OperandEffect,
}

/// How a call names the file.
#[derive(Clone, Copy)]
pub enum OperandName {
    /// The argument is a path from the current folder.
    Path(usize),
    /// The argument is the descriptor of a folder, and the next one is a path from there.
    At(usize),
    /// The argument is a descriptor of the file itself.
    Descriptor(usize),
}

#[derive(Clone, Copy)]
pub enum OperandEffect {
    /// The action depends on the `O_` flags in this argument.
    Open(usize),
    /// This argument points to an `open_how`, whose first field holds the `O_` flags.
    OpenHow(usize),
    /// If the file is a symbolic link, the action is on its target.
    OnTarget(Action),
    /// If the file is a symbolic link, the action is on the link itself.
    OnLink(Action),
    /// The action is on the target, unless this argument has `AT_SYMLINK_NOFOLLOW`.
    ByFlag(Action, usize),
}

impl OperandEffect {
    pub fn is_on_metadata(self) -> bool {
        matches!(self, OnTarget(ChangeMetadata) | OnLink(ChangeMetadata) | ByFlag(ChangeMetadata, _))
    }
}

pub fn operands() -> impl Iterator<Item = Operand> {
    let rows = EVERYWHERE.iter().chain(LEGACY);
    rows.map(|&(call, name, effect)| Operand { call, name, effect })
}

use Action::{ChangeMetadata, Create, Execute, HardLink, Read, Remove, Write};
use OperandEffect::{ByFlag, OnLink, OnTarget, Open, OpenHow};
use OperandName::{At, Descriptor, Path};

const EVERYWHERE: &[(c_long, OperandName, OperandEffect)] = &[
    (libc::SYS_openat, At(0), Open(2)),
    (libc::SYS_openat2, At(0), OpenHow(2)),
    (libc::SYS_execve, Path(0), OnTarget(Execute)),
    (libc::SYS_execveat, At(0), OnTarget(Execute)),
    (libc::SYS_chdir, Path(0), OnTarget(Read)),
    (libc::SYS_truncate, Path(0), OnTarget(Write)),
    (libc::SYS_mkdirat, At(0), OnLink(Create)),
    (libc::SYS_mknodat, At(0), OnLink(Create)),
    (libc::SYS_symlinkat, At(1), OnLink(Create)),
    (libc::SYS_linkat, At(0), OnLink(HardLink)),
    (libc::SYS_linkat, At(2), OnLink(Create)),
    (libc::SYS_unlinkat, At(0), OnLink(Remove)),
    (libc::SYS_renameat2, At(0), OnLink(Remove)),
    (libc::SYS_renameat2, At(2), OnLink(Write)),
    (SYS_RENAMEAT, At(0), OnLink(Remove)),
    (SYS_RENAMEAT, At(2), OnLink(Write)),
    (libc::SYS_fchmod, Descriptor(0), OnTarget(ChangeMetadata)),
    (libc::SYS_fchmodat, At(0), OnTarget(ChangeMetadata)),
    (SYS_FCHMODAT2, At(0), ByFlag(ChangeMetadata, 3)),
    (libc::SYS_fchown, Descriptor(0), OnTarget(ChangeMetadata)),
    (libc::SYS_fchownat, At(0), ByFlag(ChangeMetadata, 4)),
    (libc::SYS_utimensat, At(0), ByFlag(ChangeMetadata, 3)),
    (libc::SYS_setxattr, Path(0), OnTarget(ChangeMetadata)),
    (libc::SYS_lsetxattr, Path(0), OnLink(ChangeMetadata)),
    (libc::SYS_fsetxattr, Descriptor(0), OnTarget(ChangeMetadata)),
    (libc::SYS_removexattr, Path(0), OnTarget(ChangeMetadata)),
    (libc::SYS_lremovexattr, Path(0), OnLink(ChangeMetadata)),
    (libc::SYS_fremovexattr, Descriptor(0), OnTarget(ChangeMetadata)),
];

/// The libc crate lacks this one for some processors. 38 is its number in asm-generic/unistd.h.
const SYS_RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// Newer processors have only the calls whose names end in `at`.
#[cfg(not(target_arch = "x86_64"))]
const LEGACY: &[(c_long, OperandName, OperandEffect)] = &[];

#[cfg(target_arch = "x86_64")]
const LEGACY: &[(c_long, OperandName, OperandEffect)] = &[
    (libc::SYS_open, Path(0), Open(1)),
    (libc::SYS_creat, Path(0), OnTarget(Write)),
    (libc::SYS_mkdir, Path(0), OnLink(Create)),
    (libc::SYS_mknod, Path(0), OnLink(Create)),
    (libc::SYS_symlink, Path(1), OnLink(Create)),
    (libc::SYS_link, Path(0), OnLink(HardLink)),
    (libc::SYS_link, Path(1), OnLink(Create)),
    (libc::SYS_unlink, Path(0), OnLink(Remove)),
    (libc::SYS_rmdir, Path(0), OnLink(Remove)),
    (libc::SYS_rename, Path(0), OnLink(Remove)),
    (libc::SYS_rename, Path(1), OnLink(Write)),
    (libc::SYS_chmod, Path(0), OnTarget(ChangeMetadata)),
    (libc::SYS_chown, Path(0), OnTarget(ChangeMetadata)),
    (libc::SYS_lchown, Path(0), OnLink(ChangeMetadata)),
    (libc::SYS_utime, Path(0), OnTarget(ChangeMetadata)),
    (libc::SYS_utimes, Path(0), OnTarget(ChangeMetadata)),
    (libc::SYS_futimesat, At(0), OnTarget(ChangeMetadata)),
];
