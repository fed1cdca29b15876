//! Makes one interval of what several processes timed.

use super::conditions::Reach;
use super::neighbours;
use super::stats::{Interval, median};

#[derive(Clone, Copy)]
pub struct Pool {
    pub reach: Reach,
    /// A slow link is no outlier to trim, since a linker is as likely to give it as any other.
    pub is_of_links: bool,
}

impl Pool {
    fn interval(self, by_process: impl Iterator<Item = f64>) -> Interval {
        if self.is_of_links {
            Interval::of_all_positive(by_process)
        } else {
            Interval::of_positive(by_process)
        }
    }

    pub fn time<'a>(self, processes: impl IntoIterator<Item = &'a Vec<f64>>) -> Interval {
        let medians = processes.into_iter().map(|rounds| median(rounds.iter().copied()));
        neighbours::time(self.interval(medians), self.reach)
    }

    pub fn ratio(self, by_process: impl Iterator<Item = f64>) -> Interval {
        neighbours::ratio(self.interval(by_process), self.reach)
    }

    /// Each half of the rounds is read at the link that won the other half, so that luck isn't taken for speed.
    pub fn best_link(self, cycles: &[Vec<f64>]) -> Interval {
        let half = |rounds: &[f64], which: usize| median(rounds.iter().copied().skip(which).step_by(2));
        let readings = [(0, 1), (1, 0)].into_iter().filter_map(|(chosen_on, read_on)| {
            let winner = cycles.iter().min_by(|a, b| half(a, chosen_on).total_cmp(&half(b, chosen_on)))?;
            Some(half(winner, read_on))
        });
        let (best, typical) =
            (neighbours::time(Interval::of_positive(readings), self.reach), self.time(cycles));
        // Where the links are alike, the winner is as likely as not to read slower than their mean.
        if best.value < typical.value { best } else { typical }
    }
}
