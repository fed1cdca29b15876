//! Intervals that hold for the next run too. Other programs use the last cache and memory, and what they
//! do there changes from hour to hour. More processes in one run don't average that away.

use super::conditions::Reach;
use super::stats::Interval;

/// How far neighbours move a figure between runs, as natural logarithms. docs/method.md has the runs.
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

/// From the interval over one run's processes.
pub fn time(interval: Interval, reach: Reach) -> Interval {
    drift(reach).map_or(interval, |drift| interval.with_error(drift.time))
}

/// Likewise.
pub fn ratio(interval: Interval, reach: Reach) -> Interval {
    drift(reach)
        .map_or(interval, |drift| interval.with_error(drift.tie + drift.lead * interval.value.ln().abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_runs_that_neighbours_set_apart_still_overlap() {
        let overlap =
            |reach| ratio(Interval::exact(14.1), reach).low <= ratio(Interval::exact(10.2), reach).high;
        assert_eq!([Reach::Private, Reach::LastCache, Reach::Memory].map(overlap), [false, true, true]);
    }

    #[test]
    fn a_ratio_is_stated_no_more_finely_than_it_repeats() {
        assert_eq!(ratio(Interval::exact(1.125), Reach::Nearest).to_string(), "1.125 (1.125 to 1.125)");
        assert!(ratio(Interval::exact(9.7312), Reach::Memory).to_string().starts_with("9.7 ("));
    }
}
