//! Finds one function's dynamic calls and jump tables from its x86-64 code alone.

use std::collections::{BTreeMap, HashMap};

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind, Register};
use itertools::Itertools;

use crate::collect::flow::Flow;
use crate::data::Kind;
use crate::data::samples::Hits;
use vtable_binary::{Executable, Frame, decode};

/// A sample falls a little after the instruction that was waited for.
const SKID: usize = 2;
/// How far before a branch its target may be loaded, in instructions.
const REACH: usize = 8;
const MOST_CASES: usize = 4096;
pub const WAITING: Hits = Hits { waiting: 1, turning: 0, body: 0 };
pub const TURNING: Hits = Hits { waiting: 0, turning: 1, body: 0 };
pub const BODY: Hits = Hits { waiting: 0, turning: 0, body: 1 };

#[derive(Default)]
pub struct Code {
    /// Its first instructions, each with what a sample there counts as.
    pub entry: Vec<(u64, Hits)>,
    /// The instructions whose samples are a site's.
    pub spots: HashMap<u64, Spot>,
    /// By where each returns to.
    pub calls: HashMap<u64, Call>,
    /// Its first dynamic tail call.
    pub tail_call: Option<u64>,
    /// What its fixed jumps to other functions name.
    pub sequels: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct Spot {
    pub kind: Kind,
    pub site: u64,
    pub hit: Hits,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub address: u64,
    /// The function, stub or entry of the GOT that it names. A dynamic call has none.
    pub fixed: Option<u64>,
}

impl Code {
    pub fn of(binary: &Executable, start: u64) -> Option<Self> {
        let function = binary.function_at(start).filter(|_| binary.stubs_at(start).is_none())?;
        let (mut flow, orphans) = Flow::guessed(binary, function);
        let (mut code, mut jumps) = (Self::default(), Vec::new());
        // A function may start with a loop.
        code.entry = opening(&flow, 0).filter(|_| !flow.is_branched_to(0)).collect();
        for (index, each) in flow.instructions.clone().into_iter().enumerate() {
            let target = (each.op0_kind() == OpKind::NearBranch64).then(|| each.near_branch_target());
            let is_call = each.mnemonic() == Mnemonic::Call;
            // A retpoline's own call stands for a jump, where it is inlined as one.
            let inlined = target.filter(|_| is_call).and_then(|target| returned_to(binary, target));
            let thunk = target.and_then(|target| retpoline_register(binary, target));
            let register = thunk.or(inlined.filter(|_| is_frameless(binary, &each)));
            let is_indirect =
                register.is_some() || each.is_call_near_indirect() || each.is_jmp_near_indirect();
            let fixed = match register {
                Some(register) => flow.constant(index, register),
                None if is_indirect => flow.fixed(index),
                None => target,
            };
            let is_dynamic = is_indirect && fixed.is_none();
            if is_dynamic && each.is_jmp_near_indirect() {
                jumps.push((index, table(&mut flow, index)));
            } else if is_call && inlined.is_none() {
                code.calls.insert(each.next_ip(), Call { address: each.ip(), fixed });
                is_dynamic.then(|| code.mark_call(&mut flow, index));
            } else if is_dynamic {
                code.mark_tail_call(&mut flow, index);
            } else if each.is_jmp_near_indirect() || target.is_some_and(|to| !flow.function.contains(&to)) {
                code.sequels.extend(fixed);
            }
        }
        code.mark_jumps(binary, &mut flow, &jumps, orphans);
        Some(code)
    }

    /// Tells jump tables from tail calls. Jumps that share their cases are one site, since a sample can't tell them apart.
    fn mark_jumps(
        &mut self,
        binary: &Executable,
        flow: &mut Flow,
        jumps: &[(usize, Option<Table>)],
        mut orphans: Vec<usize>,
    ) {
        let starts = jumps.iter().filter_map(|(_, table)| Some(table.as_ref()?.start)).collect_vec();
        let mut tables = BTreeMap::new();
        for &(index, table) in jumps {
            let Some(table) = table.filter(|table| !tables.contains_key(&table.start)) else { continue };
            let end = starts.iter().copied().filter(|&start| start > table.start).min();
            tables.insert(table.start, (flow.instructions[index].ip(), table.cases(binary, flow, end)));
        }
        orphans.retain(|orphan| tables.values().all(|(_, cases)| cases.binary_search(orphan).is_err()));
        let mut untabled = None;
        for &(index, table) in jumps {
            let jump = flow.instructions[index];
            match table.map(|table| &tables[&table.start]).filter(|(_, cases)| !cases.is_empty()) {
                Some(&(site, _)) => self.mark(flow, index, Kind::Switch, site),
                // Without calls there are no exceptions, so a computed goto leads to the orphans.
                None if !is_frameless(binary, &jump) || (self.calls.is_empty() && !orphans.is_empty()) => {
                    self.mark(flow, index, Kind::Switch, *untabled.get_or_insert(jump.ip()))
                }
                None => self.mark_tail_call(flow, index),
            }
        }
        for (site, cases) in tables.into_values().chain(untabled.map(|site| (site, orphans))) {
            for (landing, hit) in cases.into_iter().flat_map(|case| opening(flow, case)) {
                self.spots.entry(landing).or_insert(Spot { kind: Kind::Switch, site, hit });
            }
        }
    }

    fn mark_call(&mut self, flow: &mut Flow, index: usize) {
        let call = flow.instructions[index];
        self.mark(flow, index, Kind::Dispatch, call.ip());
        if !flow.is_branched_to(index + 1) {
            self.spots.insert(call.next_ip(), Spot { kind: Kind::Dispatch, site: call.ip(), hit: TURNING });
        }
    }

    fn mark_tail_call(&mut self, flow: &mut Flow, index: usize) {
        let site = flow.instructions[index].ip();
        self.tail_call.get_or_insert(site);
        self.mark(flow, index, Kind::Dispatch, site);
    }

    /// The branch, and what follows the two steps that made its target, such as the loads of a vtable and its slot.
    fn mark(&mut self, flow: &mut Flow, index: usize, kind: Kind, site: u64) {
        let (branch, mut first) = (flow.instructions[index], index);
        let (mut wanted, mut steps) = match branch.op0_kind() {
            OpKind::Memory => (branch.memory_base(), 1),
            _ => (branch.op0_register(), 2),
        };
        for earlier in (index.saturating_sub(REACH)..index).rev() {
            let instruction = flow.instructions[earlier];
            if steps == 0 || instruction.flow_control() != FlowControl::Next {
                break;
            }
            if flow.changes(earlier, wanted) {
                (first, steps) = (earlier + 1, steps - 1);
                wanted =
                    if instruction.op1_kind() == OpKind::Memory { instruction.memory_base() } else { wanted };
            }
        }
        let spot = Spot { kind, site, hit: WAITING };
        self.spots.extend(flow.instructions[first..=index].iter().map(|each| (each.ip(), spot)));
    }
}

/// The instructions at which a branch to this one is paid for, until another path joins them.
fn opening(flow: &Flow, first: usize) -> impl Iterator<Item = (u64, Hits)> {
    let from = flow.instructions.get(first..).unwrap_or_default();
    let marks = from.iter().take_while(|each| each.mnemonic() == Mnemonic::Endbr64).count();
    let goes_on = move |&step: &usize| {
        step == 0
            || (from[step - 1].flow_control() == FlowControl::Next && !flow.is_branched_to(first + step))
    };
    let is_load =
        |each: &Instruction| each.mnemonic() != Mnemonic::Lea && each.op_kinds().contains(&OpKind::Memory);
    let hit = move |step: usize| if step > 0 && is_load(&from[step - 1]) { WAITING } else { TURNING };
    (0..from.len().min(marks + SKID)).take_while(goes_on).map(move |step| (from[step].ip(), hit(step)))
}

fn is_frameless(binary: &Executable, instruction: &Instruction) -> bool {
    binary.frame_at(instruction.ip()).is_some_and(|frame| !frame.uses_frame_pointer && frame.to_top == 8)
}

#[derive(Clone, Copy)]
struct Table {
    start: u64,
    entry_bytes: usize,
}

/// What was last indexed before a jump.
fn table(flow: &mut Flow, jump: usize) -> Option<Table> {
    let is_indexed = |each: &Instruction| {
        each.memory_index() != Register::None && matches!(each.memory_size().size(), 4 | 8)
    };
    let index = (jump.saturating_sub(REACH)..=jump).rfind(|&index| is_indexed(&flow.instructions[index]))?;
    let load = flow.instructions[index];
    let base = match load.memory_base() {
        Register::None => 0,
        base => flow.constant(index, base).or_else(|| flow.constant(index, load.memory_index()))?,
    };
    Some(Table {
        start: base.wrapping_add(load.memory_displacement64()),
        entry_bytes: load.memory_size().size(),
    })
}

impl Table {
    /// The indices of the instructions that it leads to, in order. Its length isn't stored, so it is read while it makes sense.
    fn cases(self, binary: &Executable, flow: &Flow, end: Option<u64>) -> Vec<usize> {
        let most =
            end.map_or(MOST_CASES, |end| MOST_CASES.min((end - self.start) as usize / self.entry_bytes));
        let target = |entry: &[u8]| {
            let value = entry
                .try_into()
                .map(i64::from_le_bytes)
                .or(entry.try_into().map(|it| i32::from_le_bytes(it).into()))
                .ok()?;
            let absolute = (self.entry_bytes == 8).then_some(value as u64);
            let mut both = absolute.into_iter().chain([self.start.wrapping_add_signed(value)]);
            both.find(|&target| binary.code_from(target).is_some())
        };
        let entries =
            binary.constants_from(self.start).unwrap_or_default().chunks_exact(self.entry_bytes).take(most);
        let own =
            entries.map_while(target).filter(|&to| flow.function.contains(&to) && to != flow.function.start);
        own.map_while(|target| flow.index_of(target)).sorted().dedup().collect()
    }
}

/// A retpoline calls `mov [rsp], register; ret`, and so returns to that register's address.
fn returned_to(binary: &Executable, address: u64) -> Option<Register> {
    let code = binary.code_from(address)?;
    let is_it = matches!(code, [0x48 | 0x4c, 0x89, operands, 0x24, 0xc3, ..] if operands & 0xc7 == 0x04);
    is_it.then(|| Some(decode(code, address).next()?.op1_register()))?
}

/// Of the retpoline that starts here.
fn retpoline_register(binary: &Executable, address: u64) -> Option<Register> {
    let [0xe8, ahead, 0, 0, 0, ..] = binary.code_from(address)? else { return None };
    returned_to(binary, address + 5 + u64::from(*ahead))
}

/// Within a retpoline, whose unwinding tables can't be trusted.
pub fn retpoline_frame(binary: &Executable, address: u64) -> Option<Frame> {
    let is_within =
        [address, address.wrapping_sub(4)].into_iter().any(|at| returned_to(binary, at).is_some());
    let within = is_within.then_some(Frame { to_top: 16, ..Frame::EMPTY });
    within.or(retpoline_register(binary, address).map(|_| Frame::EMPTY))
}
