//! Counts what a traced call executed, for the claims and the comparison table.
//!
//! A [`Listing`] has every instruction of one trip round a kernel's loop. The instructions of the loop itself are at
//! depth 0. The deeper ones belong to the *callee*, which is the function under test.

use crate::data::{Counts, Kind, Listing, Load, Step};

impl Listing {
    /// Returns the counts for the whole trip, the loop included.
    pub fn counts(&self) -> Counts {
        Counts {
            instructions: self.steps.len() as f64,
            loads: self.count_where(|instruction| instruction.load.is_some()) as f64,
            indirect_branches: self.count_where(|instruction| instruction.indirect) as f64,
        }
    }

    /// Counts the loads that read one kind of thing.
    pub fn loads(&self, target: Load) -> usize {
        self.count_where(|instruction| instruction.load == Some(target))
    }

    /// Counts the dynamic dispatches. Each load of a vtable slot is one.
    pub fn dispatches(&self) -> usize {
        self.loads(Load::Slot)
    }

    /// Counts the loads that it takes to find the method, once the handle is in registers.
    pub fn dispatch_loads(&self) -> usize {
        self.loads(Load::Vptr) + self.loads(Load::Slot)
    }

    /// Counts the loads that it takes to find the method, including those of the handle itself.
    pub fn loads_to_method(&self) -> usize {
        self.loads(Load::Handle) + self.dispatch_loads()
    }

    /// Returns the instructions of the function under test, without the loop that calls it.
    pub fn callee(&self) -> impl Iterator<Item = &Step> + Clone {
        self.steps.iter().filter(|instruction| instruction.is_in_callee())
    }

    /// Counts the callee's instructions that do more than pass a value on.
    // RENAME: callee_computations
    pub fn computed(&self) -> usize {
        self.count_where(Step::computes)
    }

    /// Returns whether the callee produces the address of something in the program, such as a vtable.
    pub fn produces_address(&self) -> bool {
        self.callee().any(|instruction| instruction.kind == Kind::Address)
    }

    /// Counts the callee's loads, other than those from the stack.
    pub fn callee_loads(&self) -> usize {
        self.count_where(Step::is_callees_load)
    }

    fn count_where(&self, is_counted: impl Fn(&Step) -> bool) -> usize {
        self.steps.iter().filter(|instruction| is_counted(instruction)).count()
    }
}

impl Step {
    fn is_in_callee(&self) -> bool {
        self.depth > 0
    }

    /// Returns whether this instruction belongs to the callee, and does more than copy a register or return.
    // RENAME: is_callee_computation
    pub fn computes(&self) -> bool {
        self.is_in_callee() && !matches!(self.kind, Kind::Copy | Kind::Return)
    }

    /// Returns whether this instruction belongs to the callee, and loads from somewhere other than the stack.
    // RENAME: is_callee_load
    pub fn is_callees_load(&self) -> bool {
        self.is_in_callee() && self.load.is_some_and(|target| target != Load::Stack)
    }
}
