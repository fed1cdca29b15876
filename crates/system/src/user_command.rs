//! The command that a user asks to have profiled or weighed, which follows `--` on our command line.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};

/// A user's command whose program is known to exist.
pub struct UserCommand {
    /// The program, and then its arguments.
    pub argv: Vec<OsString>,
    /// Whether the command's standard output goes to our standard error. That keeps it out of our JSON or Markdown.
    sends_stdout_to_stderr: bool,
}

impl UserCommand {
    /// Fails, with advice, if the first of the words isn't a program that can be run. There must be at least one word.
    pub fn new(words: Vec<OsString>, sends_stdout_to_stderr: bool) -> Result<Self> {
        check_runnable(Path::new(&words[0]))?;
        Ok(Self { argv: words, sends_stdout_to_stderr })
    }

    /// Returns the command, ready to start. With a `wrapper` such as valgrind, it becomes the end of the wrapper's
    /// arguments.
    pub fn to_command(&self, wrapper: Option<Command>) -> Command {
        let program = &self.argv[0];
        let mut command = match wrapper {
            Some(mut wrapper) => {
                wrapper.arg(program);
                wrapper
            }
            None => Command::new(program),
        };
        command.args(&self.argv[1..]);

        if self.sends_stdout_to_stderr {
            command.stdout(io::stderr());
        }
        command
    }
}

/// Checks that a shell could run `program`. If it couldn't, the error names the likeliest mistake.
fn check_runnable(program: &Path) -> Result<()> {
    if which::which(program).is_ok() {
        return Ok(());
    }

    let name = program.display().to_string();
    // A name with a slash is a path, and any other is searched for on the PATH.
    let is_path = name.contains('/');
    if program.is_dir() {
        bail!("{name} is a folder: name the program that was built from it");
    }
    if program.exists() {
        if is_path {
            bail!("{name} isn't executable: build it, or `chmod +x` a script");
        }
        bail!("{name} isn't on the PATH: write ./{name} for the one in this folder");
    }
    if name.contains(' ') {
        bail!("there is no program `{name}`: give its arguments as separate words");
    }
    if is_path {
        bail!("there is no program {name}: check the path, or build it first");
    }
    bail!("{name} isn't on the PATH: check its spelling, or give its path");
}
