//! Writes shares and ranges of the CPU time as percentages.

use vtable_stats::{Interval, format_percent};

/// A share below this is too small to be written with one decimal.
const SMALLEST_WRITTEN_SHARE: f64 = 0.00095;
/// The end of a confidence interval is written as 100% from this share upwards.
const NEARLY_ALL: f64 = 0.995;

/// Writes a range of shares, such as "12 to 15%".
pub fn range_in_words(low: f64, high: f64) -> String {
    let as_percentage = |share: f64| format_percent(if share >= NEARLY_ALL { 1.0 } else { share });
    if high < SMALLEST_WRITTEN_SHARE {
        as_percentage(high)
    } else if low < SMALLEST_WRITTEN_SHARE {
        format!("0 to {}", as_percentage(high))
    } else {
        format!("{} to {}", as_percentage(low).trim_end_matches('%'), as_percentage(high))
    }
}

/// Writes a share with its confidence interval, such as "13% (12 to 15%)".
pub fn share_in_words(share: Interval) -> String {
    if share.high < SMALLEST_WRITTEN_SHARE {
        return format_percent(share.value);
    }
    format!("{} ({})", format_percent(share.value), range_in_words(share.low, share.high))
}
