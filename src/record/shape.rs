//! What analysis and the renderers take for granted of a record, beyond its types.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::{Diagram, Process, Reading, Record, Scenario};

/// Each is far beyond any real run, and keeps a made-up one quick to draw.
const MOST_SCENARIOS: usize = 1000;
pub const MOST_RIVALS: usize = 32;
const MOST_PLACEMENTS: usize = 1000;
const MOST_DIAGRAMS: usize = 100;
const MOST_CELLS: usize = 256;
const LARGEST_BLOCK: u64 = 4096;

impl Record {
    pub(super) fn check_shape(&self) -> Result<()> {
        ensure!(self.scenarios.len() <= MOST_SCENARIOS, "it has over {MOST_SCENARIOS} scenarios");
        ensure!(self.mechanisms.len() <= MOST_SCENARIOS, "it has over {MOST_SCENARIOS} mechanisms");
        ensure!(self.layout.diagrams.len() <= MOST_DIAGRAMS, "it has over {MOST_DIAGRAMS} diagrams");
        for scenario in self.all_scenarios() {
            check_scenario(scenario).with_context(|| format!("in the scenario {}", scenario.name))?;
        }
        for diagram in &self.layout.diagrams {
            ensure!(is_drawable(diagram), "the diagram {} can't be drawn", diagram.name);
        }
        Ok(())
    }
}

fn check_scenario(scenario: &Scenario) -> Result<()> {
    let rivals = scenario.rivals.len();
    ensure!(rivals <= MOST_RIVALS, "there are over {MOST_RIVALS} rivals");
    ensure!(scenario.size != Some(0), "its size is 0");
    if let Some(Reading::Measured(processes)) = &scenario.timing {
        ensure!(processes.len() >= 2, "an interval needs two processes or more");
        let whole = processes.iter().all(|process| is_whole(process, rivals));
        let placements =
            |process: &Process| process.rivals.iter().map(|samples| samples.nanos.len()).collect_vec();
        let whole = whole && processes.iter().map(placements).all_equal();
        ensure!(whole, "some times are missing, or are 0");
    }
    Ok(())
}

fn is_whole(process: &Process, rivals: usize) -> bool {
    let rounds = process.chain_nanos.len();
    let timed = |nanos: &Vec<u64>| nanos.len() == rounds && !nanos.contains(&0);
    let every_batch = process.rivals.iter().all(|samples| {
        samples.calls > 0
            && (1..=MOST_PLACEMENTS).contains(&samples.nanos.len())
            && samples.events.len() == samples.nanos.len()
            && samples.nanos.iter().all(timed)
    });
    rounds >= 2
        && process.chain_cycles > 0
        && timed(&process.chain_nanos)
        && process.rivals.len() == rivals
        && every_batch
}

fn is_drawable(diagram: &Diagram) -> bool {
    let mut cells = diagram.blocks.iter().flat_map(|block| &block.cells);
    diagram.blocks.len() + cells.clone().count() <= MOST_CELLS
        && cells.all(|cell| {
            cell.offset + cell.bytes <= LARGEST_BLOCK
                && cell.target.is_none_or(|target| target.block < diagram.blocks.len())
        })
}
