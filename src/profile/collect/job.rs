//! The user's command, with its input and output for each run.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::{Result, bail};
use tempfile::NamedTempFile;

use super::Request;
use crate::core::Run;
use crate::system::foreground::Foreground;
use crate::system::{scratch, tell};

pub struct Job<'a> {
    request: &'a Request,
    foreground: Foreground,
    replay: Replay,
}

/// How a second run gets the input of the first.
enum Replay {
    Nothing,
    Rewind(File, u64),
    /// With what kept the copy from being whole.
    Copy(NamedTempFile, Receiver<io::Error>),
}

impl<'a> Job<'a> {
    pub fn new(request: &'a Request) -> Result<Self> {
        Ok(Self { request, foreground: Foreground::new()?, replay: Replay::Nothing })
    }

    pub fn has_leftovers(&self) -> bool {
        self.foreground.has_leftovers
    }

    pub fn run_under(&mut self, mut tool: Command, meanwhile: impl FnMut()) -> Result<Run> {
        tool.args(&self.request.words);
        if self.request.is_diverted {
            tool.stdout(io::stderr());
        }
        if self.request.is_timed && !io::stdin().is_terminal() {
            tool.stdin(self.keep_input()?);
        }
        self.foreground.run(tool, meanwhile)
    }

    fn keep_input(&mut self) -> Result<Stdio> {
        let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        if let Ok(start) = input.stream_position() {
            self.replay = Replay::Rewind(input, start);
            return Ok(Stdio::inherit());
        }
        let ((reader, mut writer), kept, (sender, failure)) =
            (io::pipe()?, scratch::file()?, mpsc::channel());
        let mut copy = Some(kept.reopen()?);
        // The input may never end, so nothing waits for this.
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = input.read(&mut buffer) {
                copy.take_if(|copy| {
                    copy.write_all(&buffer[..count]).map_err(|error| sender.send(error)).is_err()
                });
                writer.write_all(&buffer[..count])?;
            }
            io::Result::Ok(())
        });
        self.replay = Replay::Copy(kept, failure);
        Ok(reader.into())
    }

    /// Its output has been seen once, and is thrown away.
    pub fn run_natively(&mut self) -> Result<Run> {
        let input = match &mut self.replay {
            Replay::Nothing => Stdio::null(),
            Replay::Rewind(file, start) => file.seek(SeekFrom::Start(*start)).map(|_| Stdio::inherit())?,
            Replay::Copy(kept, failure) => match failure.try_recv() {
                Ok(error) => bail!("its input couldn't be kept: {error}"),
                Err(_) => kept.reopen()?.into(),
            },
        };
        // Some programs, such as grep, skip their work when they write to /dev/null.
        let (mut reader, writer) = io::pipe()?;
        thread::spawn(move || io::copy(&mut reader, &mut io::sink()));
        let mut command = Command::new(&self.request.words[0]);
        command.args(&self.request.words[1..]).stdin(input).stdout(writer.try_clone()?).stderr(writer);
        tell("Running it natively, for its CPU time.");
        self.foreground.run(command, || ())
    }
}

pub fn check_runnable(program: &Path) -> Result<()> {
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
