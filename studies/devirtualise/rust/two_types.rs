//! Two implementations, one of which has 90% of the calls.

pub trait Filter {
    fn apply(&self, value: u64) -> u64;
}

struct Scale(u64);

impl Filter for Scale {
    fn apply(&self, value: u64) -> u64 {
        value * self.0
    }
}

struct Offset(u64);

impl Filter for Offset {
    fn apply(&self, value: u64) -> u64 {
        value + self.0
    }
}

pub fn make_filter(roll: u64) -> Box<dyn Filter> {
    if roll % 100 < 90 { Box::new(Scale(roll)) } else { Box::new(Offset(roll)) }
}
