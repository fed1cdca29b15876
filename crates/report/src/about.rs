//! The conditions of a run, in words.

use itertools::Itertools;

use super::document::{Document, code, escape};
use super::text::Table;
use vtable_core::{Context, Machine};
use vtable_stats::{bytes, opening};

/// A title and its value.
pub type Fact = (String, String);

pub struct About<'a> {
    pub context: Context<'a>,
    /// Of its page.
    pub title: &'static str,
    pub warnings: Vec<String>,
    /// What compiled the code that was measured.
    pub builds: Vec<Fact>,
    /// How the instruments were checked.
    pub checks: Vec<String>,
    /// What they met, which differs from one run to the next.
    pub circumstances: Vec<Fact>,
}

pub fn processor(machine: &Machine) -> String {
    let caches = machine.caches.iter().map(|cache| format!("L{} {}", cache.level, bytes(cache.bytes)));
    let kind = machine.core_kind.map(|kind| format!("on its {kind} cores"));
    [machine.cpu.clone()]
        .into_iter()
        .chain(kind)
        .chain([machine.architecture.clone()])
        .chain(caches)
        .join(", ")
}

pub const CLOCK: &str = "Clock";

impl<'a> About<'a> {
    /// Of a run that built and timed nothing of ours.
    pub fn plain(context: Context<'a>, title: &'static str, warnings: Vec<String>) -> Self {
        Self { context, title, warnings, builds: Vec::new(), checks: Vec::new(), circumstances: Vec::new() }
    }

    /// The machine, the build and the command.
    pub fn facts(&self) -> Vec<Fact> {
        let Context { machine, build, command, seed, .. } = self.context;
        let known = |value: Option<String>| value.unwrap_or_else(|| "unknown".into());
        let pinned = match (machine.pinned_cpu, machine.spare_cpus.len()) {
            (None, _) => "not pinned".into(),
            (Some(cpu), 0) => format!("pinned to number {cpu}"),
            (Some(_), spare) => format!("pinned to one of {} at a time", spare + 1),
        };
        let mut pairs = vec![
            ("Processor".into(), processor(machine)),
            ("CPUs".into(), format!("{}, {pinned}", machine.cpus)),
            ("System".into(), format!("{}, kernel {}", machine.system, machine.kernel)),
            ("Transparent huge pages".into(), known(machine.huge_pages.clone())),
            ("Suite".into(), format!("{}, commit {}", build.version, known(build.commit.clone()))),
            ("Target".into(), build.target.clone()),
        ];
        pairs.extend(machine.clock_tick_nanos.map(|tick| (CLOCK.into(), format!("ticks every {tick} ns"))));
        pairs.extend(self.builds.iter().cloned());
        pairs.push(("Command".into(), command.unwrap_or("not stored").into()));
        pairs.push(("Seed".into(), seed.to_string()));
        pairs
    }

    pub(super) fn section(&self, out: &mut Document) {
        let Context { kind, machine, .. } = self.context;
        out.section("Machine", "Machine and build");
        out.paragraph(&format!("{} on {}.", opening(&kind.to_string()), processor(machine)));
        self.checks.iter().for_each(|check| out.paragraph(check));
        let mut table = Table::new(["", "This run"]);
        self.facts().iter().chain(&self.circumstances).for_each(|(title, value)| table.row([title, value]));
        out.for_reference("The system, the compilers and their flags", |out| {
            out.group("context", |out| out.table(&table))
        });
    }
}

/// The line that follows a page's answer.
pub fn conditions(context: Context, out: &mut Document) {
    let measured = format!("From {} on {}.", context.kind, context.machine.cpu);
    let again = context.command.map(|command| format!(" To reproduce it: {}", code(command)));
    out.group("conditions", |out| out.prose(escape(&measured) + &again.unwrap_or_default()));
}
