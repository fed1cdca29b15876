//! Makes one interval of what several processes timed.

use super::conditions::Reach;
use vtable_stats::{Interval, median};

#[derive(Clone, Copy)]
pub struct Pool {
    pub reach: Reach,
    /// A slow link is no outlier to trim, since a linker is as likely to give it as any other.
    pub is_of_links: bool,
    /// How often an interval over links may miss.
    pub risk: f64,
}

impl Pool {
    fn interval(self, by_process: impl Iterator<Item = f64>) -> Interval {
        if self.is_of_links {
            Interval::of_all_positive(by_process, self.risk)
        } else {
            Interval::of_positive(by_process)
        }
    }

    /// A link has two rounds. Only in logarithms is the middle of their ratios the ratio of their middles, whichever
    /// rival is divided by the other.
    pub fn of_rounds(self, rounds: impl Iterator<Item = f64>) -> f64 {
        if self.is_of_links { median(rounds.map(f64::ln)).exp() } else { median(rounds) }
    }

    pub fn time<'a>(self, processes: impl IntoIterator<Item = &'a Vec<f64>>) -> Interval {
        let medians = processes.into_iter().map(|rounds| self.of_rounds(rounds.iter().copied()));
        drifting_time(self.interval(medians), self.reach)
    }

    pub fn ratio(self, by_process: impl Iterator<Item = f64>) -> Interval {
        drifting_ratio(self.interval(by_process), self.reach)
    }

    /// Each half of the rounds is read at the link that won the other half, so that luck isn't taken for speed.
    pub fn best_link(self, cycles: &[Vec<f64>]) -> Interval {
        let half = |rounds: &[f64], which: usize| median(rounds.iter().copied().skip(which).step_by(2));
        let readings = [(0, 1), (1, 0)].into_iter().filter_map(|(chosen_on, read_on)| {
            let winner = cycles.iter().min_by(|a, b| half(a, chosen_on).total_cmp(&half(b, chosen_on)))?;
            Some(half(winner, read_on))
        });
        let (best, typical) = (drifting_time(Interval::of_positive(readings), self.reach), self.time(cycles));
        // Where the links are alike, the winner is as likely as not to read slower than their mean.
        if best.value < typical.value { best } else { typical }
    }
}

/// Other programs use the last cache and memory, and what they do there changes from hour to hour. More processes in
/// one run don't average that away. This is how far it moves a figure between runs, as natural logarithms.
/// They were chosen from runs on Zen 3, and checked on Zen 4.
struct Drift {
    time: f64,
    /// Of two rivals that tie, and so wait for memory alike.
    tie: f64,
    /// What is added for each unit of the ratio's own logarithm, since then one rival waits more.
    lead: f64,
}

fn drift(reach: Reach) -> Option<Drift> {
    match reach {
        Reach::Nearest | Reach::Private => None,
        Reach::LastCache => Some(Drift { time: 0.2, tie: 0.02, lead: 0.2 }),
        Reach::Memory => Some(Drift { time: 0.15, tie: 0.02, lead: 0.08 }),
    }
}

/// An interval that holds for the next run too, from that over one run's processes.
fn drifting_time(interval: Interval, reach: Reach) -> Interval {
    drift(reach).map_or(interval, |drift| interval.with_error(drift.time))
}

/// Likewise.
fn drifting_ratio(interval: Interval, reach: Reach) -> Interval {
    drift(reach)
        .map_or(interval, |drift| interval.with_error(drift.tie + drift.lead * interval.value.ln().abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_runs_that_neighbours_set_apart_still_overlap() {
        let overlap = |reach| {
            drifting_ratio(Interval::exact(14.1), reach).low
                <= drifting_ratio(Interval::exact(10.2), reach).high
        };
        assert_eq!([Reach::Private, Reach::LastCache, Reach::Memory].map(overlap), [false, true, true]);
    }

    #[test]
    fn a_ratio_is_stated_no_more_finely_than_it_repeats() {
        assert_eq!(
            drifting_ratio(Interval::exact(1.125), Reach::Nearest).to_string(),
            "1.125 (1.125 to 1.125)"
        );
        assert!(drifting_ratio(Interval::exact(9.7312), Reach::Memory).to_string().starts_with("9.7 ("));
    }
}
