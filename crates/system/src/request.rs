//! A user's own command, as it follows `--`.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};

pub struct Request {
    /// The program and its arguments.
    pub words: Vec<OsString>,
    /// Whether its standard output goes to standard error.
    is_diverted: bool,
}

impl Request {
    pub fn new(words: Vec<OsString>, is_diverted: bool) -> Result<Self> {
        check_runnable(Path::new(&words[0]))?;
        Ok(Self { words, is_diverted })
    }

    pub fn command(&self, tool: Option<Command>) -> Command {
        let first = usize::from(tool.is_none());
        let mut command = tool.unwrap_or_else(|| Command::new(&self.words[0]));
        command.args(&self.words[first..]);
        if self.is_diverted {
            command.stdout(io::stderr());
        }
        command
    }
}

fn check_runnable(program: &Path) -> Result<()> {
    let (name, is_path) = (program.display(), program.as_os_str().as_encoded_bytes().contains(&b'/'));
    match () {
        _ if which::which(program).is_ok() => Ok(()),
        _ if program.is_dir() => bail!("{name} is a folder: name the program that was built from it"),
        _ if program.exists() && is_path => {
            bail!("{name} isn't executable: build it, or `chmod +x` a script")
        }
        _ if program.exists() => bail!("{name} isn't on the PATH: write ./{name} for the one in this folder"),
        _ if name.to_string().contains(' ') => {
            bail!("there is no program `{name}`: give its arguments as separate words")
        }
        _ if is_path => bail!("there is no program {name}: check the path, or build it first"),
        _ => bail!("{name} isn't on the PATH: check its spelling, or give its path"),
    }
}
