//! Makes one interval of what several processes timed.

use itertools::Itertools;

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
    pub fn best_link(self, cycles: &[Vec<f64>], nanos: &[Vec<f64>]) -> [Interval; 2] {
        let half = |rounds: &[f64], which: usize| median(rounds.iter().copied().skip(which).step_by(2));
        let winners = [1, 0]
            .map(|other| cycles.iter().map(|rounds| half(rounds, other)).position_min_by(f64::total_cmp));
        let best = [cycles, nanos].map(|times| {
            let readings =
                winners.iter().flatten().enumerate().map(|(which, &link)| half(&times[link], which));
            neighbours::time(Interval::of_positive(readings), self.reach)
        });
        // Where the links are alike, the winner is as likely as not to read slower than their mean.
        let typical = [cycles, nanos].map(|times| self.time(times));
        if best[0].value < typical[0].value { best } else { typical }
    }
}
