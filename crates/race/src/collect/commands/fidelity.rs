//! Finds out whether a relinked program behaves as the one that the build made.
//!
//! A program may depend on its link in ways that can't be seen in the file. It may check its own
//! checksum, or rely on the order of two variables. So each timed run is compared with the
//! original's. A difference alone proves little, since many programs print the time or a random
//! number. It is blamed on the link only if it comes and goes with the link, several times over.

use anyhow::Result;

use super::relink::Relinker;
use super::rival::Rival;
use super::runs::Runner;

/// How many times the original and the relinked program are compared before the link is blamed.
const TRIALS: usize = 3;

/// A rival whose link order is varied.
pub struct Relinked<'a> {
    /// The rival's index among all the rivals.
    pub place: usize,
    pub relinker: &'a Relinker,
    /// The checksum of what the original prints, or `None` if that varies by itself.
    pub expected_output: Option<u32>,
}

impl Relinked<'_> {
    pub fn is_expected(&self, output: u32) -> bool {
        self.expected_output.is_none_or(|expected| expected == output)
    }

    /// Returns whether the link order with this number fails where the original doesn't, or prints something else.
    ///
    /// If it doesn't, it is in place again afterwards. If it does, the original is.
    pub fn misbehaves(&mut self, rival: &Rival, link: usize, runner: &mut Runner) -> Result<bool> {
        for trial in 0..TRIALS {
            self.relinker.restore_originals()?;
            let original = runner.run(rival).map(|ran| ran.stdout.checksum);
            self.relinker.put_in_place(link)?;
            let Ok(original) = original else { return Ok(false) };
            // The warm-up isn't compared, since a first run may say that it has made a cache.
            if trial == 0 || self.is_expected(original) {
                self.expected_output = self.expected_output.and(Some(original));
            } else {
                self.expected_output = None;
            }
            if runner.run(rival).is_ok_and(|ran| self.is_expected(ran.stdout.checksum)) {
                return Ok(false);
            }
        }
        self.relinker.restore_originals()?;
        Ok(true)
    }
}
