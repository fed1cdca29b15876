//! Chooses the steps of `measure --sweep`: a series of workloads that differ in one parameter.

use itertools::Itertools;
use vtable_timing::data::{MAX_COUNT, MAX_TYPES, SweepParameter, Workload};

/// The least memory that an object takes together with its handle, in bytes.
const MIN_OBJECT_AND_HANDLE_BYTES: u64 = 32;
/// The least memory that a handle takes, in bytes.
const MIN_HANDLE_BYTES: u64 = 8;

/// Where a sweep of `--objects` starts.
const FEWEST_OBJECTS: u64 = 64;
/// Where a sweep of `--work` ends, unless the user says otherwise.
const DEFAULT_MOST_WORK: u64 = 1024;

/// Returns the steps of a sweep of `parameter`, each as its value on the sweep's axis and its workload.
///
/// `given` is the workload of the command line. If the user typed a value for `parameter` itself (`is_given`), the
/// sweep ends at that value. A step with too few objects or handles to hold every type is left out.
pub fn plan_steps(
    parameter: SweepParameter,
    given: Workload,
    is_given: bool,
    last_cache_bytes: u64,
) -> Vec<(f64, Workload)> {
    let workloads = match parameter {
        SweepParameter::Objects => {
            let beyond_cache = count_beyond_cache(MIN_OBJECT_AND_HANDLE_BYTES, last_cache_bytes);
            vary_objects(given, if is_given { given.objects } else { beyond_cache })
        }
        SweepParameter::Handles => {
            let beyond_cache = count_beyond_cache(MIN_HANDLE_BYTES, last_cache_bytes);
            let default_most = beyond_cache.max(given.objects * 4).min(MAX_COUNT);
            vary_handles(given, given.handles.unwrap_or(default_most))
        }
        SweepParameter::Types => vary_types(given, if is_given { given.types } else { MAX_TYPES }),
        SweepParameter::Work => vary_work(given, if is_given { given.work } else { DEFAULT_MOST_WORK }),
    };

    workloads
        .into_iter()
        .filter(|workload| workload.objects.min(workload.handles()) >= workload.min_items())
        .map(|workload| (value_on_axis(parameter, &workload), workload))
        .collect()
}

/// Returns a number of items of `item_bytes` each that fills the last-level cache at least twice, if a workload can
/// have that many.
fn count_beyond_cache(item_bytes: u64, last_cache_bytes: u64) -> u64 {
    (2 * last_cache_bytes / item_bytes).next_power_of_two().min(MAX_COUNT)
}

fn vary_objects(given: Workload, most: u64) -> Vec<Workload> {
    geometric_series(FEWEST_OBJECTS, 4, most).map(|objects| Workload { objects, ..given }).collect()
}

/// Starts with one handle to 16 objects, and multiplies the handles by 4 at each step.
fn vary_handles(given: Workload, most: u64) -> Vec<Workload> {
    let fewer_than_objects = [given.objects / 16, given.objects / 4];
    fewer_than_objects
        .into_iter()
        .filter(|&handles| handles < most)
        .chain(geometric_series(given.objects, 4, most))
        .map(|handles| Workload { handles: Some(handles), ..given })
        .collect()
}

/// Tries 1, 2, 3 and 4 types, and then doubles.
fn vary_types(given: Workload, most: u64) -> Vec<Workload> {
    let type_counts = (1..=3.min(most)).chain(geometric_series(4, 2, most)).dedup();
    type_counts.map(|types| Workload { types, ..given }).collect()
}

/// Tries no work and one step of work, and then doubles.
fn vary_work(given: Workload, most: u64) -> Vec<Workload> {
    let amounts = [0].into_iter().chain(geometric_series(1, 2, most)).dedup();
    amounts.map(|work| Workload { work, ..given }).collect()
}

/// Yields `first`, `first * factor` and so on while they are under `last`, and then `last` itself.
fn geometric_series(first: u64, factor: u64, last: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(first), move |value| Some(value * factor))
        .take_while(move |&value| value < last)
        .chain([last])
}

/// Returns the value of `parameter` in `workload`. Handles are counted for each object.
fn value_on_axis(parameter: SweepParameter, workload: &Workload) -> f64 {
    match parameter {
        SweepParameter::Objects => workload.objects as f64,
        SweepParameter::Handles => workload.handles() as f64 / workload.objects as f64,
        SweepParameter::Types => workload.types as f64,
        SweepParameter::Work => workload.work as f64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the values of a sweep's steps, on a machine whose last-level cache holds 1 MiB.
    fn values(parameter: SweepParameter, given: Workload, is_given: bool) -> Vec<f64> {
        plan_steps(parameter, given, is_given, 1 << 20).into_iter().map(|(value, _)| value).collect()
    }

    #[test]
    fn sizes_run_past_the_last_cache() {
        let objects = values(SweepParameter::Objects, Workload::DEFAULT, false);
        assert_eq!(objects, [64.0, 256.0, 1024.0, 4096.0, 16_384.0, 65_536.0]);

        let handles = values(SweepParameter::Handles, Workload::DEFAULT, false);
        assert_eq!(handles, [0.0625, 0.25, 1.0, 4.0, 16.0, 64.0, 256.0, 1024.0]);
    }

    #[test]
    fn a_given_value_counts_even_if_it_is_the_default() {
        assert_eq!(values(SweepParameter::Objects, Workload::DEFAULT, true), [64.0, 256.0]);
        assert_eq!(values(SweepParameter::Types, Workload::DEFAULT, true), [1.0]);
        assert_eq!(values(SweepParameter::Work, Workload::DEFAULT, true), [0.0]);
    }

    #[test]
    fn a_given_value_ends_the_sweep() {
        let five_steps_of_work = Workload { work: 5, ..Workload::DEFAULT };
        assert_eq!(values(SweepParameter::Work, five_steps_of_work, true), [0.0, 1.0, 2.0, 4.0, 5.0]);

        let two_types = Workload { types: 2, ..Workload::DEFAULT };
        assert_eq!(values(SweepParameter::Types, two_types, true), [1.0, 2.0]);
    }

    #[test]
    fn steps_with_more_types_than_objects_are_left_out() {
        let five_objects = Workload { objects: 5, ..Workload::DEFAULT };
        assert_eq!(values(SweepParameter::Types, five_objects, false), [1.0, 2.0, 3.0, 4.0]);
    }
}
