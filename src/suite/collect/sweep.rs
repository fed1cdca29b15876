//! The steps of `measure --sweep`.

use std::iter::successors;

use itertools::Itertools;

use vtable_timing::data::{MAX_COUNT, MAX_TYPES, Parameter, Workload};

/// Each step's value and workload. With `is_given`, the parameter's own value in `given` is the last step.
pub fn steps(
    parameter: Parameter,
    given: Workload,
    is_given: bool,
    last_cache_bytes: u64,
) -> Vec<(f64, Workload)> {
    let last = |value: u64, usual: u64| if is_given { value } else { usual };
    // An object with its handle takes at least 32 bytes, and a handle at least 8.
    let beyond_cache =
        |item_bytes: u64| (2 * last_cache_bytes / item_bytes).next_power_of_two().min(MAX_COUNT);
    let workloads: Vec<_> = match parameter {
        Parameter::Objects => rising(64, 4, last(given.objects, beyond_cache(32)))
            .map(|objects| Workload { objects, ..given })
            .collect(),
        Parameter::Handles => {
            let most = given.handles.unwrap_or(beyond_cache(8).max(given.objects * 4).min(MAX_COUNT));
            let fewer =
                [16, 4].map(|part| given.objects / part).into_iter().filter(|&handles| handles < most);
            let handles = fewer.chain(rising(given.objects, 4, most));
            handles.map(|handles| Workload { handles: Some(handles), ..given }).collect()
        }
        Parameter::Types => {
            let most = last(given.types, MAX_TYPES);
            let types = (1..=3.min(most)).chain(rising(4, 2, most)).dedup();
            types.map(|types| Workload { types, ..given }).collect()
        }
        Parameter::Work => {
            let work = [0].into_iter().chain(rising(1, 2, last(given.work, 1024))).dedup();
            work.map(|work| Workload { work, ..given }).collect()
        }
    };
    let value = |step: &Workload| match parameter {
        Parameter::Objects => step.objects as f64,
        Parameter::Handles => step.handles() as f64 / step.objects as f64,
        Parameter::Types => step.types as f64,
        Parameter::Work => step.work as f64,
    };
    let enough_for_types = |step: &Workload| step.objects.min(step.handles()) >= step.least_items();
    workloads.into_iter().filter(enough_for_types).map(|step| (value(&step), step)).collect()
}

/// `first`, times `factor` again and again, and then `last`.
fn rising(first: u64, factor: u64, last: u64) -> impl Iterator<Item = u64> {
    successors(Some(first), move |value| Some(value * factor))
        .take_while(move |&value| value < last)
        .chain([last])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(parameter: Parameter, given: Workload, is_given: bool) -> Vec<f64> {
        steps(parameter, given, is_given, 1 << 20).into_iter().map(|(value, _)| value).collect()
    }

    #[test]
    fn sizes_run_past_the_last_cache() {
        let objects = values(Parameter::Objects, Workload::DEFAULT, false);
        assert_eq!(objects, [64.0, 256.0, 1024.0, 4096.0, 16_384.0, 65_536.0]);
        let handles = values(Parameter::Handles, Workload::DEFAULT, false);
        assert_eq!(handles, [0.0625, 0.25, 1.0, 4.0, 16.0, 64.0, 256.0, 1024.0]);
    }

    #[test]
    fn a_given_value_counts_even_if_it_is_the_default() {
        let given = |parameter| values(parameter, Workload::DEFAULT, true);
        assert_eq!(given(Parameter::Objects), [64.0, 256.0]);
        assert_eq!([given(Parameter::Types), given(Parameter::Work)], [[1.0], [0.0]]);
    }

    #[test]
    fn a_given_value_ends_the_sweep_and_impossible_steps_are_left_out() {
        assert_eq!(
            values(Parameter::Work, Workload { work: 5, ..Workload::DEFAULT }, true),
            [0.0, 1.0, 2.0, 4.0, 5.0]
        );
        assert_eq!(values(Parameter::Types, Workload { types: 2, ..Workload::DEFAULT }, true), [1.0, 2.0]);
        assert_eq!(
            values(Parameter::Types, Workload { objects: 5, ..Workload::DEFAULT }, false),
            [1.0, 2.0, 3.0, 4.0]
        );
    }
}
