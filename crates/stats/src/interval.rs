//! The statistics: medians within a process, and Student's t across processes.

use std::fmt;
use std::ops::RangeInclusive;

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, StudentsT};
use strum::Display;

/// How often an interval may miss the truth.
pub const RISK: f64 = 0.05;

/// An estimate with its 95% interval.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Interval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let sorted = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

impl Interval {
    pub fn exact(value: f64) -> Self {
        Self { value, low: value, high: value }
    }

    /// The trimmed mean of two or more independent values, with Tukey and McLaughlin's interval.
    /// Now and then a process draws addresses that slow one kernel for its whole life, so up to a
    /// quarter is cut from each end. With five values or fewer, none is, and this is the plain t interval.
    pub fn of_mean(values: impl IntoIterator<Item = f64>) -> Self {
        let sorted = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
        Self::of_sorted(&sorted, (sorted.len() - 2) / 4, RISK)
    }

    fn of_sorted(sorted: &[f64], cut: usize, risk: f64) -> Self {
        let kept = &sorted[cut..sorted.len() - cut];
        let (count, value) = (kept.len() as f64, mean(kept.iter().copied()));
        let winsorised = sorted.iter().map(|each| each.clamp(kept[0], kept[kept.len() - 1]));
        let centre = mean(winsorised.clone());
        let squares: f64 = winsorised.map(|each| (each - centre).powi(2)).sum();
        let t = StudentsT::new(0.0, 1.0, count - 1.0).expect("there are two values or more");
        let half_width = t.inverse_cdf(1.0 - risk / 2.0) * (squares / (count * (count - 1.0))).sqrt();
        Self { value, low: value - half_width, high: value + half_width }
    }

    /// The geometric mean, which treats a ratio and its inverse alike.
    pub fn of_positive(values: impl IntoIterator<Item = f64>) -> Self {
        Self::of_mean(values.into_iter().map(f64::ln)).map(f64::exp)
    }

    /// The same with nothing cut, for values whose extremes are as real as the rest. It misses with this `risk`.
    pub fn of_all_positive(values: impl IntoIterator<Item = f64>, risk: f64) -> Self {
        Self::of_sorted(&values.into_iter().map(f64::ln).sorted_by(f64::total_cmp).collect_vec(), 0, risk)
            .map(f64::exp)
    }

    /// `hits` out of `trials`, with Wilson's interval, which holds for none and for all too.
    pub fn of_proportion(hits: f64, trials: f64) -> Self {
        let (value, spread) = ((hits / trials).min(1.0), 1.96f64.powi(2) / trials);
        let half_width = (spread * value * (1.0 - value) + spread * spread / 4.0).sqrt();
        let [low, high] = [-half_width, half_width].map(|off| (value + spread / 2.0 + off) / (1.0 + spread));
        Self { value, low: low.clamp(0.0, value), high: high.clamp(value, 1.0) }
    }

    /// The sum of two estimates whose errors are independent.
    pub fn plus(self, other: Self) -> Self {
        let (value, both) = (self.value + other.value, |end: fn(Self) -> f64| {
            (end(self) - self.value).hypot(end(other) - other.value)
        });
        Self { value, low: value - both(|each| each.low), high: value + both(|each| each.high) }
    }

    pub fn map(self, rising: impl Fn(f64) -> f64) -> Self {
        Self { value: rising(self.value), low: rising(self.low), high: rising(self.high) }
    }

    /// Wider by an independent error of this size, as a natural logarithm.
    pub fn with_error(self, error: f64) -> Self {
        let factor = (self.high / self.value).ln().hypot(error).exp();
        Self { low: self.value / factor, high: self.value * factor, ..self }
    }

    /// No more decimals than the interval's width leaves a meaning to.
    pub fn decimals(&self) -> usize {
        match self.high - self.low {
            ..0.05 if self.value < 2.0 => 3,
            ..1.0 => 2,
            ..10.0 => 1,
            _ => 0,
        }
    }

    /// `Some(true)` if all of the interval is in `range`, and `Some(false)` if none of it is.
    pub fn lies_in(&self, range: &RangeInclusive<f64>) -> Option<bool> {
        if range.contains(&self.low) && range.contains(&self.high) {
            return Some(true);
        }
        (self.high < *range.start() || self.low > *range.end()).then_some(false)
    }
}

/// As a ratio.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let decimals = self.decimals();
        write!(f, "{:.decimals$} ({:.decimals$} to {:.decimals$})", self.value, self.low, self.high)
    }
}

pub const FASTER: RangeInclusive<f64> = 0.0..=0.98;
pub const SAME: RangeInclusive<f64> = 0.98..=1.02;
pub const SLOWER: RangeInclusive<f64> = 1.02..=f64::INFINITY;

/// What a ratio of times says of its numerator.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Speed {
    Faster,
    Same,
    Slower,
    Inconclusive,
}

impl Speed {
    pub fn of(ratio: Interval) -> Self {
        let ranges = [(SAME, Self::Same), (FASTER, Self::Faster), (SLOWER, Self::Slower)];
        let found = ranges.into_iter().find(|(range, _)| ratio.lies_in(range) == Some(true));
        found.map_or(Self::Inconclusive, |(_, speed)| speed)
    }

    pub fn has_a_winner(self) -> bool {
        matches!(self, Self::Faster | Self::Slower)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_the_t_table() {
        // Standard deviation 1.5811, and t(0.975, 4) = 2.7764.
        let interval = Interval::of_mean([1.0, 2.0, 3.0, 4.0, 5.0]);
        assert_eq!(interval.value, 3.0);
        assert!((interval.high - 4.9632).abs() < 1e-3 && (interval.low - 1.0368).abs() < 1e-3);
        assert_eq!((median([3.0, 1.0, 9.0]), median([4.0, 1.0, 2.0, 9.0])), (3.0, 3.0));
    }

    #[test]
    fn the_interval_covers_the_truth_19_times_in_20() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut noisy = || 1.3 * (0.05 * ((0..12).map(|_| rng.f64()).sum::<f64>() - 6.0)).exp();
        let intervals = (0..2000).map(|_| Interval::of_positive((0..8).map(|_| noisy())));
        let covered = intervals.filter(|interval| (interval.low..interval.high).contains(&1.3)).count();
        assert!((1870..=1930).contains(&covered), "{covered}");
    }

    #[test]
    fn one_unlucky_process_moves_nothing() {
        let interval = Interval::of_positive([1.05, 1.049, 1.051, 1.05, 1.3, 1.05, 1.052, 1.048]);
        assert!(interval.low > 1.045 && interval.high < 1.055, "{interval}");
    }

    #[test]
    fn a_verdict_needs_the_whole_interval() {
        let speed = |low, high| Speed::of(Interval { value: (low + high) / 2.0, low, high });
        assert_eq!(speed(0.90, 0.97), Speed::Faster);
        assert_eq!(speed(0.99, 1.01), Speed::Same);
        assert_eq!(speed(1.03, 1.50), Speed::Slower);
        assert_eq!([speed(1.01, 1.50), speed(0.97, 1.01)], [Speed::Inconclusive; 2]);
    }
}
