//! The median and the arithmetic mean, as plain numbers without a confidence interval.

use itertools::Itertools;

/// Returns the middle value, or the mean of the two middle values. It panics if there are no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let sorted = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
    // With an odd number of values, these are the same one.
    let lower_middle = sorted[(sorted.len() - 1) / 2];
    let upper_middle = sorted[sorted.len() / 2];
    (lower_middle + upper_middle) / 2.0
}

/// Returns the arithmetic mean, which is NaN if there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    sum / count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_the_middle_value_or_the_mean_of_the_middle_two() {
        assert_eq!(median([3.0, 1.0, 9.0]), 3.0);
        assert_eq!(median([4.0, 1.0, 2.0, 9.0]), 3.0);
    }
}
