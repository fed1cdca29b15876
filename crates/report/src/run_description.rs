//! Describes the conditions of a run: the machine, the build, the command, and anything to be warned of.

use vtable_core::{Machine, RecordContext};
use vtable_stats::{capitalise, format_bytes};

use crate::document::{Document, escape_markdown, markdown_code};
use crate::text::Table;

/// A row of the table of a run's conditions.
#[derive(Clone)]
pub struct RunFact {
    /// What the row is about, such as "Processor".
    pub title: String,
    pub value: String,
    /// Whether the value is a compiler's flags, separated by spaces. `compare` then shows only those that differ.
    pub is_list_of_flags: bool,
}

impl RunFact {
    pub fn new(title: impl Into<String>, value: impl Into<String>) -> Self {
        Self { title: title.into(), value: value.into(), is_list_of_flags: false }
    }
}

/// All that a report says about how a run was made, as opposed to what it found.
pub struct RunDescription<'a> {
    pub context: RecordContext<'a>,
    /// The title of the report's page.
    pub title: &'static str,
    pub warnings: Vec<String>,
    /// The compilers and the flags that built the code that was measured.
    pub builds: Vec<RunFact>,
    /// Paragraphs that say how the instruments were checked.
    pub checks: Vec<String>,
    /// Facts that differ from one run to the next even on one machine, and that `compare` therefore leaves out.
    pub circumstances: Vec<RunFact>,
}

impl<'a> RunDescription<'a> {
    /// Describes a run that neither built nor timed any code of ours.
    pub fn without_builds(context: RecordContext<'a>, title: &'static str, warnings: Vec<String>) -> Self {
        Self { context, title, warnings, builds: Vec::new(), checks: Vec::new(), circumstances: Vec::new() }
    }

    /// Returns the facts that two runs would share if they had the same machine, build and command line.
    ///
    /// The clock's tick isn't among them, since no two measurements of it agree to the nanosecond.
    pub fn comparable_facts(&self) -> Vec<RunFact> {
        [self.platform_facts(), self.build_and_command_facts()].concat()
    }

    fn all_facts(&self) -> Vec<RunFact> {
        let mut facts = self.platform_facts();
        if let Some(tick) = self.context.machine.clock_tick_nanos {
            facts.push(RunFact::new("Clock", format!("ticks every {tick} ns")));
        }
        facts.extend(self.build_and_command_facts());
        facts.extend_from_slice(&self.circumstances);
        facts
    }

    /// Returns the facts about the machine, and about the version of vtable-bench that ran on it.
    fn platform_facts(&self) -> Vec<RunFact> {
        let RecordContext { machine, build, .. } = self.context;
        let pinning = match (machine.pinned_cpu, machine.spare_cpus.len()) {
            (None, _) => "not pinned".into(),
            (Some(cpu), 0) => format!("pinned to number {cpu}"),
            (Some(_), spare_count) => format!("pinned to one of {} at a time", spare_count + 1),
        };
        let huge_pages = machine.huge_pages.as_deref().unwrap_or("unknown");
        let commit = build.commit.as_deref().unwrap_or("unknown");

        vec![
            RunFact::new("Processor", describe_processor(machine)),
            RunFact::new("CPUs", format!("{}, {pinning}", machine.cpus)),
            RunFact::new("System", format!("{}, kernel {}", machine.system, machine.kernel)),
            RunFact::new("Transparent huge pages", huge_pages),
            RunFact::new("Suite", format!("{}, commit {commit}", build.version)),
            RunFact::new("Target", build.target.clone()),
        ]
    }

    fn build_and_command_facts(&self) -> Vec<RunFact> {
        let mut facts = self.builds.clone();
        facts.push(RunFact::new("Command", self.context.command.unwrap_or("not stored")));
        facts.push(RunFact::new("Seed", self.context.seed.to_string()));
        facts
    }

    /// Writes the page's section on the machine and the build.
    pub(crate) fn write_section(&self, out: &mut Document) {
        let RecordContext { kind, machine, .. } = self.context;
        out.section("Machine", "Machine and build");
        out.paragraph(&format!("{} on {}.", capitalise(&kind.to_string()), describe_processor(machine)));
        for check in &self.checks {
            out.paragraph(check);
        }

        let mut table = Table::new(["", "This run"]);
        for RunFact { title, value, .. } in self.all_facts() {
            table.add_row([title, value]);
        }
        out.reference_part("The system, the compilers and their flags", |out| {
            out.group("context", |out| out.table(&table));
        });
    }
}

/// Returns the processor's name, the kind of core that was used, the architecture and the sizes of the caches.
pub fn describe_processor(machine: &Machine) -> String {
    let mut parts = vec![machine.cpu.clone()];
    if let Some(kind) = machine.core_kind {
        parts.push(format!("on its {kind} cores"));
    }
    parts.push(machine.architecture.clone());
    for cache in &machine.caches {
        parts.push(format!("L{} {}", cache.level, format_bytes(cache.bytes)));
    }
    parts.join(", ")
}

/// Writes the line that follows a page's answer. It says where the figures come from, and how to reproduce them.
pub fn write_conditions(context: RecordContext, out: &mut Document) {
    let mut markdown = escape_markdown(&format!("From {} on {}.", context.kind, context.machine.cpu));
    if let Some(command) = context.command {
        markdown += &format!(" To reproduce it: {}", markdown_code(command));
    }
    out.group("conditions", |out| out.raw_markdown(markdown));
}
