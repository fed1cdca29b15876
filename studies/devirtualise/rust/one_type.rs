//! The only implementation in the program.

pub trait Filter {
    fn apply(&self, value: u64) -> u64;
}

struct Scale(u64);

impl Filter for Scale {
    fn apply(&self, value: u64) -> u64 {
        value * self.0
    }
}

pub fn make_filter(roll: u64) -> Box<dyn Filter> {
    Box::new(Scale(roll))
}
