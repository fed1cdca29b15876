//! Describes the conditions of a run: the machine, the build, the command, and anything to be warned of.

use vtable_core::{Context, Machine};
use vtable_stats::{bytes, opening};

use crate::document::{Document, escape, markdown_code};
use crate::text::Table;

/// A row of the table of a run's conditions.
#[derive(Clone)]
// RENAME: RunFact
pub struct Fact {
    /// What the row is about, such as "Processor".
    pub title: String,
    pub value: String,
    /// Whether the value is a compiler's flags, separated by spaces. `compare` then shows only those that differ.
    pub is_list_of_flags: bool,
}

impl Fact {
    pub fn new(title: impl Into<String>, value: impl Into<String>) -> Self {
        Self { title: title.into(), value: value.into(), is_list_of_flags: false }
    }
}

/// All that a report says about how a run was made, as opposed to what it found.
// RENAME: RunDescription
pub struct About<'a> {
    pub context: Context<'a>,
    /// The title of the report's page.
    pub title: &'static str,
    pub warnings: Vec<String>,
    /// The compilers and the flags that built the code that was measured.
    pub builds: Vec<Fact>,
    /// Paragraphs that say how the instruments were checked.
    pub checks: Vec<String>,
    /// Facts that differ from one run to the next even on one machine, and that `compare` therefore leaves out.
    pub circumstances: Vec<Fact>,
}

impl<'a> About<'a> {
    /// Describes a run that neither built nor timed any code of ours.
    // RENAME: without_builds
    pub fn plain(context: Context<'a>, title: &'static str, warnings: Vec<String>) -> Self {
        Self { context, title, warnings, builds: Vec::new(), checks: Vec::new(), circumstances: Vec::new() }
    }

    /// Returns the facts that two runs would share if they had the same machine, build and command line.
    ///
    /// The clock's tick isn't among them, since no two measurements of it agree to the nanosecond.
    pub fn comparable_facts(&self) -> Vec<Fact> {
        [self.platform_facts(), self.build_and_command_facts()].concat()
    }

    fn all_facts(&self) -> Vec<Fact> {
        let mut facts = self.platform_facts();
        if let Some(tick) = self.context.machine.clock_tick_nanos {
            facts.push(Fact::new("Clock", format!("ticks every {tick} ns")));
        }
        facts.extend(self.build_and_command_facts());
        facts.extend_from_slice(&self.circumstances);
        facts
    }

    /// Returns the facts about the machine, and about the version of vtable-bench that ran on it.
    fn platform_facts(&self) -> Vec<Fact> {
        let Context { machine, build, .. } = self.context;
        let pinning = match (machine.pinned_cpu, machine.spare_cpus.len()) {
            (None, _) => "not pinned".into(),
            (Some(cpu), 0) => format!("pinned to number {cpu}"),
            (Some(_), spare_count) => format!("pinned to one of {} at a time", spare_count + 1),
        };
        let huge_pages = machine.huge_pages.as_deref().unwrap_or("unknown");
        let commit = build.commit.as_deref().unwrap_or("unknown");

        vec![
            Fact::new("Processor", processor(machine)),
            Fact::new("CPUs", format!("{}, {pinning}", machine.cpus)),
            Fact::new("System", format!("{}, kernel {}", machine.system, machine.kernel)),
            Fact::new("Transparent huge pages", huge_pages),
            Fact::new("Suite", format!("{}, commit {commit}", build.version)),
            Fact::new("Target", build.target.clone()),
        ]
    }

    fn build_and_command_facts(&self) -> Vec<Fact> {
        let mut facts = self.builds.clone();
        facts.push(Fact::new("Command", self.context.command.unwrap_or("not stored")));
        facts.push(Fact::new("Seed", self.context.seed.to_string()));
        facts
    }

    /// Writes the page's section on the machine and the build.
    pub(crate) fn write_section(&self, out: &mut Document) {
        let Context { kind, machine, .. } = self.context;
        out.section("Machine", "Machine and build");
        out.paragraph(&format!("{} on {}.", opening(&kind.to_string()), processor(machine)));
        for check in &self.checks {
            out.paragraph(check);
        }

        let mut table = Table::new(["", "This run"]);
        for Fact { title, value, .. } in self.all_facts() {
            table.row([title, value]);
        }
        out.for_reference("The system, the compilers and their flags", |out| {
            out.group("context", |out| out.table(&table));
        });
    }
}

/// Returns the processor's name, the kind of core that was used, the architecture and the sizes of the caches.
// RENAME: describe_processor
pub fn processor(machine: &Machine) -> String {
    let mut parts = vec![machine.cpu.clone()];
    if let Some(kind) = machine.core_kind {
        parts.push(format!("on its {kind} cores"));
    }
    parts.push(machine.architecture.clone());
    for cache in &machine.caches {
        parts.push(format!("L{} {}", cache.level, bytes(cache.bytes)));
    }
    parts.join(", ")
}

/// Writes the line that follows a page's answer. It says where the figures come from, and how to reproduce them.
// RENAME: write_conditions
pub fn conditions(context: Context, out: &mut Document) {
    let mut markdown = escape(&format!("From {} on {}.", context.kind, context.machine.cpu));
    if let Some(command) = context.command {
        markdown += &format!(" To reproduce it: {}", markdown_code(command));
    }
    out.group("conditions", |out| out.prose(markdown));
}
