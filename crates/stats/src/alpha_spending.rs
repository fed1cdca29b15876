//! Lets a race test its result several times, and still be wrong in at most 5% of races.
//!
//! A race goes on timing link orders until its answer is clear. The obvious way is to compute a 95% confidence
//! interval after each link order, and to stop as soon as it excludes a tie. But each test is another chance to be
//! misled by noise, so two equal rivals would be told apart far more often than 5 times in 100.
//!
//! Alpha spending divides the overall significance level among the tests. Their error rates then add up to no more
//! than 5%, however the tests are correlated (the Bonferroni inequality). The final test keeps most of it. The `k`th
//! interim test gets 1/(k(k + 1)) of the remainder. Those fractions sum to 1, so the number of tests needn't be known
//! beforehand. The tests are also spaced further and further apart, so that few are made.

/// The part of the overall 5% that all the interim tests share.
const INTERIM_SIGNIFICANCE_LEVEL: f64 = 0.01;
/// The significance level of the test that is made when the race's time has run out.
pub const FINAL_SIGNIFICANCE_LEVEL: f64 = 0.04;
/// Each interim test needs this many times the link orders of the one before.
const GROWTH: f64 = 1.5;

/// Decides when the next interim test is due, and at what significance level.
pub struct AlphaSpending {
    tests_made: usize,
    /// The number of link orders that the next test needs, if they were timed on a free core.
    due_on_free_core: usize,
    /// The same number for link orders that were timed on a shared core. The two kinds are never pooled.
    due_on_shared_core: usize,
}

impl AlphaSpending {
    /// Plans the first interim test for when this many link orders have been timed.
    pub fn starting_at(link_orders: usize) -> Self {
        Self { tests_made: 0, due_on_free_core: link_orders, due_on_shared_core: link_orders }
    }

    /// Returns the significance level for an interim test, or `None` if too few link orders have been timed for the
    /// next one.
    pub fn next_interim_test(&mut self, link_orders: usize, is_core_shared: bool) -> Option<f64> {
        let due = if is_core_shared { &mut self.due_on_shared_core } else { &mut self.due_on_free_core };
        if link_orders < *due {
            return None;
        }

        *due = (link_orders as f64 * GROWTH) as usize;
        self.tests_made += 1;
        Some(interim_significance_level(self.tests_made))
    }
}

/// Returns the significance level of an interim test. The first has the number 1.
fn interim_significance_level(test_number: usize) -> f64 {
    INTERIM_SIGNIFICANCE_LEVEL / (test_number * (test_number + 1)) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_tests_together_spend_at_most_five_percent() {
        let interim: f64 = (1..1000).map(interim_significance_level).sum();
        assert!(interim + FINAL_SIGNIFICANCE_LEVEL <= 0.05);
    }

    #[test]
    fn each_interim_test_waits_for_half_as_many_link_orders_again() {
        let mut spending = AlphaSpending::starting_at(8);
        let tested_at: Vec<_> =
            (1..30).filter(|&link_orders| spending.next_interim_test(link_orders, false).is_some()).collect();
        assert_eq!(tested_at, [8, 12, 18, 27]);
    }
}
