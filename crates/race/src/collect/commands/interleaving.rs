//! Decides whether the rivals of a workload are interleaved, or take turns.
//!
//! Interleaving compares CPU time, with all the rivals alive at once on one CPU. That gives the ratio of their elapsed
//! times alone only under these conditions, which the warm-up and a trial round check:
//!
//! 1. Each rival only computes, on one thread at a time. Waiting takes no CPU time, and threads take more than elapses.
//! 2. They fit in memory together, and share no socket and no file that one of them changes.
//! 3. Slices change no rival's work. One that has to refill a cache in each slice gets slower, and one that runs for a
//!    set time gets less done.
//!
//! Where a condition can't be checked, the rivals take turns. `--interleave` skips the second one, and lengthens the
//! slices if it must.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use vtable_stats::format_percent;
use vtable_system::GroupActivity;

use super::rival::BuiltRival;
use super::runs::{CommandRunner, Run, RunOptions, SlicedRound};
use super::warm_up::FirstRun;
use crate::data::{SHORTEST_SLICE, TimingMethod};

/// A shorter run has too few slices to gain from them, and too few polls to show that it only computes.
const SHORTEST_RUN: Duration = Duration::from_millis(20);
/// The largest share of a run that may go on waiting, or on further threads. A change in either would go unseen, so
/// the limit is the gap that counts as a tie.
const MAX_UNCHARGED_SHARE: f64 = 0.02;
/// The largest share that may go on those if the user has given `--interleave`.
const MAX_UNCHARGED_SHARE_IF_FORCED: f64 = 0.1;
/// The number of polls that can show a wait of 2%. A short command is polled in several runs to get them.
const ENOUGH_POLLS: usize = 100;
const MAX_POLLED_RUNS: usize = 10;
/// The number of idle or parallel polls that are ignored. A shell that is starting its program may be caught with no
/// thread at work, or with two.
const POLLS_OF_HANDOVER: usize = 2;
/// A run can't both be idle for over the first of these shares of its time, and compute for over the second.
const MOSTLY_IDLE: f64 = 0.9;
const MUCH_CPU_TIME: f64 = 0.2;
/// The share of the available memory that the rivals may take together.
const MAX_MEMORY_SHARE: f64 = 0.75;

/// The number of slices that a long run is cut into. It has too few rounds to show a small bias, so it gets longer
/// slices, which make any bias smaller.
const SLICES_IN_LONG_RUN: u32 = 250;
const SHORTEST_SLICE_OF_LONG_RUN: Duration = Duration::from_millis(8);

/// A rival's CPU time in slices may lie between these multiples of its time alone. A busy machine moves it that much.
const MIN_SLICED_SHARE: f64 = 0.75;
const MAX_SLICED_SHARE: f64 = 1.15;
/// A rival is often paused if it gets under this share of all the slices.
const MAX_SHARE_IF_OFTEN_PAUSED: f64 = 0.75;
/// A rival whose elapsed time changes by less than this share when it is often paused is running for a set time.
const MAX_DELAY_OF_SET_TIME: f64 = 0.1;
/// The number of trial rounds in a row that must show the same effect on a rival before the slices are blamed.
const TRIALS: usize = 3;
/// If the user has asked for slices and they slow a rival, they grow by this factor.
const SLICE_GROWTH: u64 = 8;

/// What the user asked for, with `--interleave`, `--no-interleave` or neither.
#[derive(Clone, Copy, PartialEq)]
pub enum Interleaving {
    IfSafe,
    Always,
    Never,
}

pub struct MethodChoice {
    pub method: TimingMethod,
    /// Why slices would give a wrong verdict, if the user has asked for them all the same.
    pub refusal: Option<String>,
    /// The rivals that seem to run for a set time.
    pub ending_by_the_clock: Vec<usize>,
}

/// What slices did to a rival's CPU time.
#[derive(Clone, Copy, PartialEq)]
enum SliceEffect {
    Slower,
    LessWork,
}

/// Chooses the method for one workload.
pub struct MethodChooser<'a, 'r> {
    pub rivals: &'a [BuiltRival<'a>],
    pub workload: usize,
    /// Each rival's first run of the workload.
    pub first_runs: &'a [FirstRun],
    pub runner: &'a mut CommandRunner<'r>,
    pub cpu: usize,
}

impl MethodChooser<'_, '_> {
    pub fn choose(&mut self, interleaving: Interleaving) -> Result<MethodChoice> {
        match interleaving {
            Interleaving::IfSafe if self.rivals.len() == 1 => {
                Ok(MethodChoice::turns("there is only one".into()))
            }
            Interleaving::IfSafe => self.interleave_if_safe(),
            Interleaving::Always => self.interleave_if_possible(),
            Interleaving::Never => Ok(MethodChoice::turns("--no-interleave was given".into())),
        }
    }

    fn interleave_if_safe(&mut self) -> Result<MethodChoice> {
        if let Some(reason) = self.reason_to_doubt()? {
            return Ok(MethodChoice::turns(reason));
        }
        let shortest_run =
            self.first_runs.iter().map(|first| first.run.outcome.cpu).min().unwrap_or_default();
        let slice = (shortest_run / SLICES_IN_LONG_RUN).clamp(SHORTEST_SLICE, SHORTEST_SLICE_OF_LONG_RUN);
        let Ok(effects) = self.try_slices(slice) else {
            return Ok(MethodChoice::turns("a run failed when the rivals ran at the same time".into()));
        };

        let mut choice = MethodChoice::slices(slice, false, &effects);
        match effects.first() {
            Some(&(rival, SliceEffect::Slower)) => choice.method.avoid_bias(self.rivals[rival].name()),
            Some(&(rival, SliceEffect::LessWork)) => {
                let reason = format!(
                    "{} uses less CPU time when it is interleaved, as if it ran until a deadline",
                    self.rivals[rival].name()
                );
                choice.method = TimingMethod::Turns { reason: Some(reason) };
            }
            None => {}
        }
        Ok(choice)
    }

    fn interleave_if_possible(&mut self) -> Result<MethodChoice> {
        if let Some(misfit) = self.find_misfit(MAX_UNCHARGED_SHARE_IF_FORCED, 0)? {
            let refusal = format!("{misfit}, so it can't be interleaved: race again without --interleave");
            return Ok(MethodChoice {
                refusal: Some(refusal),
                ..MethodChoice::slices(SHORTEST_SLICE, true, &[])
            });
        }
        let mut slice = SHORTEST_SLICE;
        loop {
            let effects = self.try_slices(slice)?;
            if effects.iter().all(|&(_, effect)| effect != SliceEffect::Slower) {
                return Ok(MethodChoice::slices(slice, true, &effects));
            }
            slice *= SLICE_GROWTH as u32;
        }
    }

    /// Returns the first reason that the warm-up gives not to interleave.
    fn reason_to_doubt(&mut self) -> Result<Option<String>> {
        if self.runner.prepare.is_some() {
            return Ok(Some("each run has to follow its own --prepare".into()));
        }
        for (rival, first) in self.rivals.iter().zip(self.first_runs) {
            if first.run.outcome.cpu < SHORTEST_RUN {
                let limit = SHORTEST_RUN.as_millis();
                return Ok(Some(format!("{} computes for under {limit} ms", rival.name())));
            }
        }
        if let Some(sharing) = self.find_sharing() {
            return Ok(Some(sharing));
        }
        let memory_needed: u64 = self.first_runs.iter().map(peak_bytes).sum();
        if memory_needed as f64 > MAX_MEMORY_SHARE * vtable_system::available_memory() as f64 {
            return Ok(Some("they might not fit in memory together".into()));
        }
        self.find_misfit(MAX_UNCHARGED_SHARE, ENOUGH_POLLS)
    }

    /// Says what the rivals might share, if anything.
    fn find_sharing(&self) -> Option<String> {
        let mut observations = Vec::new();
        for (rival, first) in self.rivals.iter().zip(self.first_runs) {
            match &first.seen {
                None => return Some(format!("the files that {} uses couldn't be watched", rival.name())),
                Some(seen) if seen.opens_channel => {
                    return Some(format!("{} uses a socket or shared memory", rival.name()));
                }
                Some(seen) => observations.push((rival.name(), seen)),
            }
        }
        for pair in observations.iter().permutations(2) {
            let [(name, seen), (other_name, other_seen)] = pair[..] else { unreachable!("it is a pair") };
            if seen.changes_file_used_by(other_seen) {
                return Some(format!("{name} writes to a file that {other_name} uses too"));
            }
        }
        None
    }

    /// Says which rival does anything but compute on one thread, for over `max_share` of its time. A rival is run again
    /// until it has had `min_polls`.
    fn find_misfit(&mut self, max_share: f64, min_polls: usize) -> Result<Option<String>> {
        for (rival, first) in self.rivals.iter().zip(self.first_runs) {
            let first_activity = &first.run.activity;
            if first_activity.len() >= min_polls && misfit(first_activity, max_share).is_none() {
                continue;
            }
            // A first run waits for the audit, and for files that later ones find in memory. A short one has few polls.
            let options = RunOptions { polls_activity: true, ..RunOptions::default() };
            let mut activity = Vec::new();
            for _ in 0..MAX_POLLED_RUNS {
                let run = self.runner.time_command(rival, || rival.command(self.workload), options)?;
                if works_outside_its_group(&run) {
                    let name = rival.name();
                    return Ok(Some(format!(
                        "{name} does its work in a separate process group, as a command under `timeout` does"
                    )));
                }
                activity.extend(run.activity);
                if activity.len() >= min_polls {
                    break;
                }
            }
            if let Some(misfit) = misfit(&activity, max_share) {
                return Ok(Some(format!("{} {misfit}", rival.name())));
            }
        }
        Ok(None)
    }

    /// Interleaves the rivals, and returns those whose CPU time is then clearly not what it is alone.
    fn try_slices(&mut self, slice: Duration) -> Result<Vec<(usize, SliceEffect)>> {
        let mut alone = self.first_runs.iter().map(|first| first.run.outcome.cpu).collect_vec();
        let mut elapsed_alone = self.first_runs.iter().map(|first| first.run.outcome.elapsed).collect_vec();
        let order = (0..alone.len()).collect_vec();
        let mut suspects = Vec::new();
        for trial in 0..TRIALS {
            // The machine's own speed may have changed, so each suspect runs alone once more.
            for &(rival, _) in &suspects {
                let outcome = self.runner.time(&self.rivals[rival], self.workload)?;
                alone[rival] = outcome.cpu;
                elapsed_alone[rival] = outcome.elapsed;
            }
            let expected = alone.iter().map(|time| time.max(&slice).as_secs_f64()).collect_vec();
            let round = SlicedRound {
                workload: self.workload,
                cpu: self.cpu,
                slice,
                order: &order,
                expected: &expected,
            };
            let sliced = self.runner.interleave(self.rivals, round)?;

            let effect_on = |rival: usize| {
                // A busy machine blurs the CPU time of a rival that runs for a set time, but not its end.
                let was_often_paused =
                    expected[rival] < MAX_SHARE_IF_OFTEN_PAUSED * expected.iter().sum::<f64>();
                let delay = sliced[rival].elapsed.div_duration_f64(elapsed_alone[rival]) - 1.0;
                if was_often_paused && alone[rival] >= SHORTEST_RUN && delay.abs() < MAX_DELAY_OF_SET_TIME {
                    return Some(SliceEffect::LessWork);
                }
                slice_effect(alone[rival], sliced[rival].cpu, slice)
            };
            if trial == 0 {
                suspects = order.iter().filter_map(|&rival| Some((rival, effect_on(rival)?))).collect();
            }
            suspects.retain(|&(rival, effect)| effect_on(rival) == Some(effect));
            if suspects.is_empty() {
                break;
            }
        }
        Ok(suspects)
    }
}

impl MethodChoice {
    fn turns(reason: String) -> Self {
        Self {
            method: TimingMethod::Turns { reason: Some(reason) },
            refusal: None,
            ending_by_the_clock: Vec::new(),
        }
    }

    fn slices(slice: Duration, is_forced: bool, effects: &[(usize, SliceEffect)]) -> Self {
        let doing_less = effects.iter().filter(|(_, effect)| *effect == SliceEffect::LessWork);
        Self {
            method: TimingMethod::Slices { slice_nanos: slice.as_nanos() as u64, is_forced },
            refusal: None,
            ending_by_the_clock: doing_less.map(|&(rival, _)| rival).collect(),
        }
    }
}

impl TimingMethod {
    /// Changes the method, since its slices have been found to slow the named rival.
    pub(super) fn avoid_bias(&mut self, rival: &str) {
        match self {
            Self::Slices { slice_nanos, is_forced: true } => *slice_nanos *= SLICE_GROWTH,
            _ => *self = Self::Turns { reason: Some(format!("interleaving slows {rival} down")) },
        }
    }
}

fn slice_effect(alone: Duration, sliced: Duration, slice: Duration) -> Option<SliceEffect> {
    // A run that fits in one slice has never been paused.
    if alone.max(sliced) <= slice {
        None
    } else if sliced > alone.mul_f64(MAX_SLICED_SHARE) {
        Some(SliceEffect::Slower)
    } else if alone >= SHORTEST_RUN && sliced < alone.mul_f64(MIN_SLICED_SHARE) {
        Some(SliceEffect::LessWork)
    } else {
        None
    }
}

/// Returns the most memory that a run was seen to take, in all its processes together.
fn peak_bytes(first: &FirstRun) -> u64 {
    let polled = first.run.activity.iter().map(|poll| poll.resident_bytes);
    polled.fold(first.run.outcome.peak_bytes, u64::max)
}

/// Returns whether a run took much CPU time although the polls, which see only its process group, found it idle.
fn works_outside_its_group(run: &Run) -> bool {
    waiting_share(&run.activity) > MOSTLY_IDLE && run.outcome.cpu > run.outcome.elapsed.mul_f64(MUCH_CPU_TIME)
}

/// Returns the share of a run in which none of its threads was at work.
pub fn waiting_share(activity: &[GroupActivity]) -> f64 {
    share_of_polls(activity.iter().filter(|poll| poll.busy_threads == 0).count(), activity)
}

fn share_of_polls(count: usize, activity: &[GroupActivity]) -> f64 {
    count.saturating_sub(POLLS_OF_HANDOVER) as f64 / activity.len().max(1) as f64
}

/// Says how a run's CPU time would differ from its elapsed time, if that is by over `max_share`.
fn misfit(activity: &[GroupActivity], max_share: f64) -> Option<String> {
    let waiting = waiting_share(activity);
    let further_threads = activity.iter().map(|poll| poll.busy_threads.saturating_sub(1)).sum();
    if waiting > max_share {
        Some(format!("waits for {} of its time", format_percent(waiting)))
    } else if share_of_polls(further_threads, activity) > max_share {
        Some("runs several threads or processes at once".into())
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_computes_on_one_cpu_can_be_sliced() {
        // Of a hundred polls, these many find this number of threads at work, and the others find one.
        let with = |polls: usize, busy_threads: usize| {
            let threads = [vec![1; 100 - polls], vec![busy_threads; polls]].concat();
            let activity =
                threads.into_iter().map(|busy_threads| GroupActivity { busy_threads, resident_bytes: 0 });
            misfit(&activity.collect_vec(), MAX_UNCHARGED_SHARE)
        };
        assert_eq!([with(4, 0), with(4, 2)], [None, None]);
        assert_eq!(with(7, 0).unwrap(), "waits for 5.0% of its time");
        assert!(with(7, 2).unwrap().contains("several threads"));
        assert!(with(1, 64).unwrap().contains("several threads"));
    }
}
