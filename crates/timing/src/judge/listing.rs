//! Counts what a traced call executed, for the claims and the comparison table.
//!
//! A [`Listing`] has every instruction of one trip round a kernel's loop. The instructions of the loop itself are at
//! depth 0. The deeper ones belong to the *callee*, which is the function under test.

use crate::data::{InstructionKind, ListedInstruction, Listing, LoadTarget, TracedCounts};

impl Listing {
    /// Returns the counts for the whole trip, the loop included.
    pub fn counts(&self) -> TracedCounts {
        TracedCounts {
            instructions: self.steps.len() as f64,
            loads: self.count_where(|instruction| instruction.load.is_some()) as f64,
            indirect_branches: self.count_where(|instruction| instruction.indirect) as f64,
        }
    }

    /// Counts the loads that read one kind of thing.
    pub fn loads(&self, target: LoadTarget) -> usize {
        self.count_where(|instruction| instruction.load == Some(target))
    }

    /// Counts the dynamic dispatches. Each load of a vtable slot is one.
    pub fn dispatches(&self) -> usize {
        self.loads(LoadTarget::Slot)
    }

    /// Counts the loads that it takes to find the method, once the handle is in registers.
    pub fn dispatch_loads(&self) -> usize {
        self.loads(LoadTarget::Vptr) + self.loads(LoadTarget::Slot)
    }

    /// Counts the loads that it takes to find the method, including those of the handle itself.
    pub fn loads_to_method(&self) -> usize {
        self.loads(LoadTarget::Handle) + self.dispatch_loads()
    }

    /// Returns the instructions of the function under test, without the loop that calls it.
    pub fn callee(&self) -> impl Iterator<Item = &ListedInstruction> + Clone {
        self.steps.iter().filter(|instruction| instruction.is_in_callee())
    }

    /// Counts the callee's instructions that do more than pass a value on.
    pub fn callee_computations(&self) -> usize {
        self.count_where(ListedInstruction::is_callee_computation)
    }

    /// Returns whether the callee produces the address of something in the program, such as a vtable.
    pub fn produces_address(&self) -> bool {
        self.callee().any(|instruction| instruction.kind == InstructionKind::Address)
    }

    /// Counts the callee's loads, other than those from the stack.
    pub fn callee_loads(&self) -> usize {
        self.count_where(ListedInstruction::is_callee_load)
    }

    fn count_where(&self, is_counted: impl Fn(&ListedInstruction) -> bool) -> usize {
        self.steps.iter().filter(|instruction| is_counted(instruction)).count()
    }
}

impl ListedInstruction {
    fn is_in_callee(&self) -> bool {
        self.depth > 0
    }

    /// Returns whether this instruction belongs to the callee, and does more than copy a register or return.
    pub fn is_callee_computation(&self) -> bool {
        self.is_in_callee() && !matches!(self.kind, InstructionKind::Copy | InstructionKind::Return)
    }

    /// Returns whether this instruction belongs to the callee, and loads from somewhere other than the stack.
    pub fn is_callee_load(&self) -> bool {
        self.is_in_callee() && self.load.is_some_and(|target| target != LoadTarget::Stack)
    }
}
