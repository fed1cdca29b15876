//! Whether a race's verdict must come from first passes on fresh states, and not from passes that repeat on one.

use vtable_stats::Speed;
use vtable_timing::data::Pass;
use vtable_timing::judge::{SHARING_SHIFT, Summary};

/// Counts agree within this share, and what malloc and its like do only once.
const SAME_COUNT: f64 = 0.01;
const ONCE_ONLY: f64 = 1000.0;
/// Times agree within this factor. With the same instructions, the predictor and the caches are allowed more.
const SAME_TIME: f64 = 1.15;
const SAME_TIME_WITH_SAME_COUNT: f64 = 1.5;

/// Later passes stand for the first only where that has been shown. `changing` has each rival whose pass changes its
/// state, with its passes if they were counted.
pub fn is_needed(changing: &[(&str, Option<&[Pass]>)], later: &Summary, fresh: &Summary) -> bool {
    let is_alike = |&(name, passes): &(&str, Option<&[Pass]>)| {
        let is_as_first = |first: &Pass, pass: &Pass| {
            first.instructions.abs_diff(pass.instructions) as f64
                <= SAME_COUNT * first.instructions as f64 + ONCE_ONLY
        };
        let allowed = match passes {
            Some([first, rest @ ..]) if rest.iter().all(|pass| is_as_first(first, pass)) => {
                SAME_TIME_WITH_SAME_COUNT
            }
            Some(_) => return false,
            None => SAME_TIME,
        };
        let allowed =
            allowed * if later.core.is_shared() == fresh.core.is_shared() { 1.0 } else { SHARING_SHIFT };
        let times = later.timing(name).ok().zip(fresh.timing(name).ok());
        times.is_some_and(|(later, fresh)| (later.nanos.value / fresh.nanos.value).ln().abs() <= allowed.ln())
    };
    let is_turned = later.comparisons().zip(fresh.comparisons()).any(|((_, later), (_, fresh))| {
        later.speed != fresh.speed && fresh.speed != Speed::Inconclusive && later.is_apart_from(&fresh)
    });
    !changing.is_empty() && (is_turned || !changing.iter().all(is_alike))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::race;

    #[test]
    fn later_passes_stand_for_the_first_only_if_their_counts_and_their_times_agree() {
        let needed = |counts: &[u64], fresh: &[f64]| {
            let run = race(&["a", "b"], &[(9, &[10.0, 10.5]), (9, fresh)]);
            let [later, fresh] = [0, 1].map(|heat| run.heats[heat].summary(&run.machine));
            let pass = |&instructions| Pass {
                is_traced: false,
                instructions,
                indirect_branches: 0,
                indirect_calls: 0,
            };
            let passes: Vec<_> = counts.iter().map(pass).collect();
            assert!(!is_needed(&[], &later, &fresh));
            is_needed(&[("a", (!passes.is_empty()).then_some(&passes))], &later, &fresh)
        };
        assert!(!needed(&[90_500, 90_000, 90_000], &[13.0, 14.0]) && !needed(&[], &[11.0, 12.0]));
        assert!(needed(&[90_000, 90_000, 80_000], &[10.0, 10.5]), "particles die");
        assert!(needed(&[90_000; 3], &[30.0, 32.0]), "the same instructions meet sorted keys");
        assert!(needed(&[], &[13.0, 14.0]), "without counts, the times must be nearer");
        assert!(needed(&[90_000; 3], &[11.0, 10.0]), "the winner would change");
    }
}
