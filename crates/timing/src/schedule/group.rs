//! Plans that are timed in the same processes. A workload with two names is timed once.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;
use vtable_timer::{Job, Task, Timed};

use super::own::SELFCHECK;
use super::plan::{Contest, Effort, Plan};
use crate::data::{ENOUGH_LINKS, Pace, Process, Rival, Scenario, Workload};
use crate::judge::{Summary, is_blurred};
use vtable_core::{Machine, Reading};

pub struct Group<'a> {
    pub effort: Effort,
    /// The first has every rival of the others.
    plans: Vec<&'a mut Plan<dyn Contest>>,
    pub started: usize,
    /// What the last process took, without its wait.
    pub cost: Duration,
    /// The processes that were started only to get the core, and didn't.
    pub vain_attempts: usize,
}

pub fn groups<'a>(plans: impl Iterator<Item = &'a mut Plan<dyn Contest>>) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    for plan in plans.sorted_by_key(|plan| Reverse(plan.scenario.rivals.len())) {
        let Some(effort) = plan.effort else { continue };
        match groups.iter_mut().find(|group| covers(&group.plans[0].scenario, &plan.scenario)) {
            Some(group) => {
                group.effort = group.effort.max(effort);
                group.plans.push(plan);
            }
            None => groups.push(Group {
                effort,
                started: plan
                    .scenario
                    .processes()
                    .iter()
                    .filter_map(|each| Some(each.link? + 1))
                    .max()
                    .unwrap_or(0),
                plans: vec![plan],
                cost: Duration::ZERO,
                vain_attempts: 0,
            }),
        }
    }
    groups
}

/// Whether the fixtures of one scenario serve the other too, for any method.
fn covers(ours: &Scenario, theirs: &Scenario) -> bool {
    let is_ours = |wanted: &Rival| ours.rivals.iter().any(|rival| rival.name == wanted.name);
    ours.workload.zip(theirs.workload).is_some_and(|(workload, other)| {
        workload.normalised() == Workload { method: workload.method, ..other.normalised() }
            && theirs.rivals.iter().all(is_ours)
    })
}

impl Group<'_> {
    pub fn scenario(&self) -> &Scenario {
        &self.plans[0].scenario
    }

    pub fn contest(&self) -> &dyn Contest {
        &self.plans[0].contest
    }

    /// Each process starts with another, so that none is always the first on a fresh fixture.
    pub fn tasks(&self) -> Vec<Task> {
        let mut tasks = self.plans.iter().map(|plan| plan.task()).unique().collect_vec();
        let first = self.started % tasks.len();
        tasks.rotate_left(first);
        tasks
    }

    /// The processes that had the core, in the plan that has fewest.
    pub fn own_processes(&self, free_pace: Option<Pace>) -> usize {
        self.counts(free_pace).map(|[own, _]| own).min().unwrap_or(0)
    }

    /// Whether every plan has the two processes in one state that an interval needs, or the links that a winner does.
    pub fn has_figures(&self, free_pace: Option<Pace>) -> bool {
        let enough = self.contest().links().map_or(2, |_| ENOUGH_LINKS);
        self.counts(free_pace).all(|[own, shared]| own.max(shared) >= enough)
    }

    pub fn summary(&self, machine: &Machine) -> Summary<'_> {
        self.contest().summary(self.scenario(), machine)
    }

    pub fn set_risk(&mut self, risk: f64) {
        self.plans[0].scenario.risk = Some(risk);
    }

    /// Whether only the sharing of the core keeps some two rivals from a verdict.
    pub fn has_withheld_verdict(&self, machine: &Machine) -> bool {
        let summary = self.summary(machine);
        let mut pairs = summary.scenario.rivals.iter().array_combinations();
        pairs.any(|[a, b]| summary.compare(&a.name, &b.name).is_ok_and(|each| each.is_withheld()))
    }

    fn is_selfcheck(&self) -> bool {
        self.scenario().name == SELFCHECK
    }

    pub fn is_blurred_check(&self, machine: &Machine) -> bool {
        self.is_selfcheck() && is_blurred(&Summary::of(self.scenario(), machine))
    }

    /// Gives up the timing of all its plans.
    pub fn forgo(&mut self, reason: &str) {
        self.plans.iter_mut().for_each(|plan| plan.forgo(reason.into()));
        self.effort.processes = 0;
    }

    pub fn is_made_up(&self) -> bool {
        self.plans[0].is_made_up
    }

    /// Whether so many processes missed the core that time is better spent waiting than on more of them.
    /// The self-check needs all of its own to pass on a shared core, and a race enough for an interval.
    pub fn has_shown_sharing(&self, free_pace: Option<Pace>) -> bool {
        let missed = self.started.saturating_sub(self.own_processes(free_pace));
        let least = if self.contest().links().is_some() { 2 * ENOUGH_LINKS } else { 5 };
        !self.is_selfcheck() && self.is_made_up() && missed >= (self.effort.processes / 3).max(least)
    }

    fn counts(&self, free_pace: Option<Pace>) -> impl Iterator<Item = [usize; 2]> {
        self.plans.iter().map(move |plan| {
            let (own, others) = plan.scenario.by_core(free_pace);
            [own.len(), others.len()]
        })
    }

    /// A race's links take turns, and each needs the core once.
    fn next_link(&self, links: usize, free_pace: Option<Pace>) -> usize {
        let (own, _) = self.scenario().by_core(free_pace);
        let is_lacking = |link: &usize| own.iter().all(|process| process.link != Some(*link));
        (0..links).map(|step| (self.started + step) % links).find(is_lacking).unwrap_or(0)
    }

    /// Runs one process, and gives each plan the samples of its own task and rivals.
    pub fn run(&mut self, job: Job) -> Result<Timed> {
        let (start, tasks) = (Instant::now(), job.tasks.clone());
        let link = self.contest().links().map(|links| self.next_link(links, job.cores.free_pace));
        let timed = self.contest().time(link.unwrap_or(0), job);
        let mut timed = timed.with_context(|| format!("timing {}", self.scenario().name))?;
        timed.processes.iter_mut().flatten().for_each(|process| process.link = link);
        (self.started, self.cost) = (self.started + 1, start.elapsed().saturating_sub(timed.waited));
        self.share_out(&tasks, &timed.processes);
        Ok(timed)
    }

    pub fn share_out(&mut self, tasks: &[Task], by_task: &[Vec<Process>]) {
        let names = self.scenario().rivals.iter().map(|rival| rival.name.clone()).collect_vec();
        for (&task, processes) in tasks.iter().zip(by_task) {
            for plan in self.plans.iter_mut().filter(|plan| plan.task() == task) {
                let rivals = &plan.scenario.rivals;
                let places =
                    rivals.iter().filter_map(|rival| names.iter().position(|name| *name == rival.name));
                let own_part = |process: &Process| Process {
                    rivals: places.clone().map(|place| process.rivals[place].clone()).collect(),
                    ..process.clone()
                };
                match plan.scenario.timing.get_or_insert(Reading::Measured(Vec::new())) {
                    Reading::Measured(earlier) => earlier.extend(processes.iter().map(own_part)),
                    Reading::Missing(_) => unreachable!("a plan that was forgone is in no group"),
                }
            }
        }
    }
}
