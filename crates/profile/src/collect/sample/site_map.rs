//! Decides which instructions of one function belong to a site, so that a sample on them is charged to it.
//!
//! # The problem
//!
//! Few samples fall on an indirect branch itself. An interrupt is taken a little after the instruction that the
//! processor was waiting for, which is called skid. A cache miss on the vtable pointer therefore shows just after the
//! load, and a branch misprediction shows on the first instructions of the target.
//!
//! # The approach
//!
//! A site owns three stretches of code:
//!
//! | Instructions | A sample there counts as |
//! | --- | --- |
//! | From just after the loads that make its target, up to the branch | waiting |
//! | The first two of a target | turning, or waiting if it follows a load |
//! | The one that a call returns to | turning |
//!
//! The last two stretches end where another path joins them, since the time there may not be the site's. A call's
//! targets are other functions, so those samples are charged by way of the stack, in `tally`.
//!
//! Two kinds of site differ. A function that only forwards a call belongs wholly to its tail call. And a guard has the
//! loads and the test before its jump, and the start of each of the two paths after it.

use std::collections::HashMap;

use vtable_binary::{BranchKind, Executable, FlowInstruction, FunctionBranch, FunctionBranches, Guard};

use crate::data::SiteKind;
use crate::data::samples::SiteSamples;

/// How many instructions at the start of a target belong to the branch that led there.
const SKID_INSTRUCTIONS: usize = 2;
/// The most instructions in a function that only forwards a call. Rust takes ten to find the object inside an
/// `Rc<dyn>`.
const MAX_FORWARDING_INSTRUCTIONS: usize = 12;
/// The most instructions after a guard that count as its body.
const MAX_GUARDED_INSTRUCTIONS: usize = 16;

/// A single sample at which a site may have been waiting for memory.
pub const WAITING: SiteSamples = SiteSamples { waiting: 1, turning: 0, body: 0 };
/// A single sample at which control had just passed to a site's target, or back from it.
pub const TURNING: SiteSamples = SiteSamples { waiting: 0, turning: 1, body: 0 };
/// A single sample in the rest of a call's target.
pub const BODY: SiteSamples = SiteSamples { waiting: 0, turning: 0, body: 1 };

/// What the sampler needs to know about one function's code.
#[derive(Default)]
pub struct SiteMap {
    /// The function's first instructions, which belong to whichever site called it.
    pub entry: Vec<Landing>,
    /// The instructions that belong to the function's own sites, by address.
    pub site_instructions: HashMap<u64, SiteInstruction>,
    /// Every call, by its return address.
    pub calls: HashMap<u64, CallInstruction>,
    /// The address of the first dynamic tail call. The stack doesn't show which one was taken, so it stands for all.
    pub tail_call: Option<u64>,
    /// The fixed jumps to other functions.
    pub fixed_jumps: Vec<FixedJump>,
    /// The function, the vtable or the GOT entry that each guard expects, by the guard's address.
    pub expected_by_guard: HashMap<u64, u64>,
}

pub struct FixedJump {
    pub address: u64,
    /// The function, the PLT stub or the GOT entry that the jump names.
    pub target: u64,
}

/// An instruction at the start of a branch's target.
pub struct Landing {
    pub address: u64,
    pub counts_as: SiteSamples,
}

/// An instruction whose samples are charged to a site.
#[derive(Clone, Copy)]
pub struct SiteInstruction {
    pub kind: SiteKind,
    /// The address of the site's branch.
    pub site: u64,
    pub counts_as: SiteSamples,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallInstruction {
    pub address: u64,
    /// The function, the PLT stub or the GOT entry that the call names. A dynamic call has none.
    pub fixed_target: Option<u64>,
}

impl SiteMap {
    /// Maps the function that starts at `start`. It returns `None` for the PLT, and for code with no unwind table.
    pub fn of_function(executable: &Executable, start: u64) -> Option<Self> {
        if executable.plt_section_at(start).is_some() {
            return None;
        }
        let function = executable.processor()?.function_branches(executable, executable.function_at(start)?);

        let mut map = Self::default();
        let starts_with_loop = function.instructions.first().is_some_and(|first| first.is_branched_to);
        if !starts_with_loop {
            map.entry = landings(&function.instructions);
        }
        map.add_calls(&function);
        map.add_dynamic_jumps(&function);
        map.add_guards(&function);
        map.claim_forwarding_function(&function);
        Some(map)
    }

    /// Adds the calls, and the jumps that are surely tail calls.
    fn add_calls(&mut self, function: &FunctionBranches) {
        for branch in &function.branches {
            let &FlowInstruction { address, next_address, .. } = &function.instructions[branch.index];
            match branch.kind {
                BranchKind::FixedCall { target } => {
                    self.calls.insert(next_address, CallInstruction { address, fixed_target: target });
                }
                BranchKind::DynamicCall => {
                    self.calls.insert(next_address, CallInstruction { address, fixed_target: None });
                    self.claim_branch(function, branch, SiteKind::Dispatch, address);

                    let is_joined =
                        function.instructions.get(branch.index + 1).is_some_and(|next| next.is_branched_to);
                    if !is_joined {
                        let on_return =
                            SiteInstruction { kind: SiteKind::Dispatch, site: address, counts_as: TURNING };
                        self.site_instructions.insert(next_address, on_return);
                    }
                }
                BranchKind::RetpolineTailCall => self.add_tail_call(function, branch),
                BranchKind::FixedJump { target } => self.fixed_jumps.push(FixedJump { address, target }),
                BranchKind::TableJump { .. } | BranchKind::DynamicJump { .. } => {}
            }
        }
    }

    /// Adds the jump tables, the computed gotos and the remaining tail calls. The calls must have been added first.
    ///
    /// A sample on a case can't tell which jump led there. So the jumps that share a table are one site, and so are all
    /// the computed gotos. Such a site has the address of its first jump.
    fn add_dynamic_jumps(&mut self, function: &FunctionBranches) {
        let address_of = |index: usize| function.instructions[index].address;
        // Without calls there are no exceptions, so only a computed goto can reach the code that nothing else does.
        let must_have_computed_goto = self.calls.is_empty() && !function.unexplained_targets.is_empty();

        let mut first_computed_goto = None;
        for branch in &function.branches {
            match branch.kind {
                BranchKind::TableJump { table } => {
                    let site = address_of(function.jump_tables[table].first_jump);
                    self.claim_branch(function, branch, SiteKind::Switch, site);
                }
                BranchKind::DynamicJump { is_frameless: true } if !must_have_computed_goto => {
                    self.add_tail_call(function, branch);
                }
                BranchKind::DynamicJump { .. } => {
                    let site = *first_computed_goto.get_or_insert(address_of(branch.index));
                    self.claim_branch(function, branch, SiteKind::Switch, site);
                }
                _ => {}
            }
        }

        for table in &function.jump_tables {
            self.claim_cases(function, &table.cases, address_of(table.first_jump));
        }
        if let Some(site) = first_computed_goto {
            self.claim_cases(function, &function.unexplained_targets, site);
        }
    }

    fn add_tail_call(&mut self, function: &FunctionBranches, branch: &FunctionBranch) {
        let site = function.instructions[branch.index].address;
        self.tail_call.get_or_insert(site);
        self.claim_branch(function, branch, SiteKind::Dispatch, site);
    }

    /// If the function runs straight into a dynamic tail call, gives that site all of its instructions.
    fn claim_forwarding_function(&mut self, function: &FunctionBranches) {
        let Some(site) = self.tail_call else { return };
        let straight_length =
            function.instructions.iter().take_while(|instruction| instruction.falls_through).count();
        let is_straight =
            function.instructions.get(straight_length).is_some_and(|branch| branch.address == site);
        if !is_straight || straight_length >= MAX_FORWARDING_INSTRUCTIONS {
            return;
        }

        let mut counts_as = TURNING;
        for instruction in &function.instructions[..straight_length] {
            self.claim_if_free(
                instruction.address,
                SiteInstruction { kind: SiteKind::Dispatch, site, counts_as },
            );
            counts_as = if instruction.accesses_memory { WAITING } else { TURNING };
        }
    }

    /// Adds the guards, whose address is that of their jump. The calls and the jump tables must have been added first.
    fn add_guards(&mut self, function: &FunctionBranches) {
        let instructions = &function.instructions;
        let of_guard = |guard: &Guard, counts_as| SiteInstruction {
            kind: SiteKind::Guard,
            site: instructions[guard.jump].address,
            counts_as,
        };

        for guard in &function.guards {
            self.expected_by_guard
                .extend(guard.expected.map(|expected| (instructions[guard.jump].address, expected)));
            for instruction in &instructions[guard.wait_start..=guard.jump] {
                self.claim_if_free(instruction.address, of_guard(guard, WAITING));
            }
        }
        // The code that one guard protects may run into the next guard, so the paths are claimed afterwards.
        for guard in &function.guards {
            for path in [guard.expected_path, guard.other_path].into_iter().flatten() {
                for Landing { address, counts_as } in landings(&instructions[path..]) {
                    self.claim_if_free(address, of_guard(guard, counts_as));
                }
            }
            let Some(path) = guard.expected_path else { continue };
            for instruction in instructions[path..].iter().take(MAX_GUARDED_INSTRUCTIONS) {
                self.claim_if_free(instruction.address, of_guard(guard, BODY));
                if !instruction.falls_through {
                    break;
                }
            }
        }
    }

    /// Gives a site an instruction, unless another site already has it.
    fn claim_if_free(&mut self, address: u64, claim: SiteInstruction) {
        self.site_instructions.entry(address).or_insert(claim);
    }

    /// Gives a site a dynamic branch, and the instructions before it that may be waiting for its target.
    fn claim_branch(
        &mut self,
        function: &FunctionBranches,
        branch: &FunctionBranch,
        kind: SiteKind,
        site: u64,
    ) {
        for instruction in &function.instructions[branch.target_wait_start..=branch.index] {
            self.site_instructions
                .insert(instruction.address, SiteInstruction { kind, site, counts_as: WAITING });
        }
    }

    /// Gives a site the first instructions of its cases, except those that another site already has.
    fn claim_cases(&mut self, function: &FunctionBranches, cases: &[usize], site: u64) {
        for &case in cases {
            for Landing { address, counts_as } in landings(&function.instructions[case..]) {
                self.claim_if_free(address, SiteInstruction { kind: SiteKind::Switch, site, counts_as });
            }
        }
    }
}

/// Returns the instructions on which a branch to the first of `code` is paid for. They end at the next branch, or where
/// another path joins them. A mark such as `endbr64` is among them, but doesn't count towards the skid.
fn landings(code: &[FlowInstruction]) -> Vec<Landing> {
    let marks = code.iter().take_while(|instruction| instruction.is_branch_target_mark).count();
    let mut landings = Vec::new();
    let mut previous: Option<&FlowInstruction> = None;
    for instruction in code.iter().take(marks + SKID_INSTRUCTIONS) {
        let counts_as = match previous {
            Some(previous) if !previous.falls_through || instruction.is_branched_to => break,
            Some(previous) if previous.accesses_memory => WAITING,
            _ => TURNING,
        };
        landings.push(Landing { address: instruction.address, counts_as });
        previous = Some(instruction);
    }
    landings
}
