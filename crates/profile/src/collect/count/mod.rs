//! Counts a command's indirect branches under callgrind, and tells what kind each is.

mod bodies;
mod counts;
mod kind;
mod sites;
mod valgrind;

use anyhow::Result;

use super::Request;
use crate::data::counts::Profile;
use counts::Programs;
pub use valgrind::Valgrind;
use vtable_system::supervisor::foreground::Foreground;
use vtable_system::{scratch, tell};

impl Valgrind {
    /// It has no programs if valgrind gathered nothing.
    pub fn count(mut self, request: &Request) -> Result<Profile> {
        let (mut foreground, mut programs) = (Foreground::new()?, Programs::default());
        tell("Running it under callgrind, some 50 times slower than usual. Ctrl-C stops it early.");
        let run = foreground.run(request.command(Some(self.command()?)), &mut self)?;
        let mut gaps = self.read(|dump| programs.add(dump));
        let (programs, sites, unseen) = sites::of(&programs);
        if programs.is_empty() {
            scratch::check_room()?;
        }
        gaps.extend(unseen);
        if foreground.has_leftovers {
            self.leave_folder();
        }
        Ok(Profile { run, native: None, programs, sites, gaps })
    }
}
