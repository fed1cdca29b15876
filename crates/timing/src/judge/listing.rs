//! Questions that the claims and the table ask of a trace.

use crate::data::{Counts, Kind, Listing, Load, Step};

impl Listing {
    pub fn counts(&self) -> Counts {
        let count = |wanted: fn(&&Step) -> bool| self.steps.iter().filter(wanted).count() as f64;
        Counts {
            instructions: count(|_| true),
            loads: count(|step| step.load.is_some()),
            indirect_branches: count(|step| step.indirect),
        }
    }

    pub fn loads(&self, label: Load) -> usize {
        self.steps.iter().filter(|step| step.load == Some(label)).count()
    }

    /// To dispatch is to load a vtable slot.
    pub fn dispatches(&self) -> usize {
        self.loads(Load::Slot)
    }

    /// The loads that it takes to find the method, once the handle is in registers.
    pub fn dispatch_loads(&self) -> usize {
        self.loads(Load::Vptr) + self.loads(Load::Slot)
    }

    /// The same, with the loads of the handle itself.
    pub fn loads_to_method(&self) -> usize {
        self.loads(Load::Handle) + self.dispatch_loads()
    }

    /// What the function under test executes, without the loop that calls it.
    pub fn callee(&self) -> impl Iterator<Item = &Step> + Clone {
        self.steps.iter().filter(|step| step.depth > 0)
    }

    pub fn computed(&self) -> usize {
        self.steps.iter().filter(|step| step.computes()).count()
    }

    pub fn produces_address(&self) -> bool {
        self.callee().any(|step| step.kind == Kind::Address)
    }

    pub fn callee_loads(&self) -> usize {
        self.steps.iter().filter(|step| step.is_callees_load()).count()
    }
}

impl Step {
    /// Whether it is the callee's, and does more than pass a value on.
    pub fn computes(&self) -> bool {
        self.depth > 0 && !matches!(self.kind, Kind::Copy | Kind::Return)
    }

    /// The stack doesn't count.
    pub fn is_callees_load(&self) -> bool {
        self.depth > 0 && self.load.is_some_and(|load| load != Load::Stack)
    }
}
