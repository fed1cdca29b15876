//! The most that a type's size can be, where no file tells it.

use super::memory::PAGE;

#[derive(Clone, Default)]
pub struct Room {
    most: Option<u64>,
    /// Where the latest object was, and how far from the one before.
    latest: (u64, u64),
    /// The least and the most from one of these to the next object of any type.
    gaps: Option<(u64, u64)>,
}

impl Room {
    /// For each object, by address. It is no larger than the `rest` of its block, or than the step along an array.
    pub fn add(&mut self, address: u64, rest: Option<u64>) {
        let step = address - self.latest.0;
        let stride = (step == self.latest.1 && step <= PAGE).then_some(step);
        self.latest = (address, step);
        self.most = [self.most, rest, stride].into_iter().flatten().min();
    }

    /// Notes the object that follows the latest.
    pub fn follow(&mut self, address: u64) {
        let gap = address - self.latest.0;
        self.gaps = Some(self.gaps.map_or((gap, gap), |(least, most)| (least.min(gap), most.max(gap))));
    }

    /// What always follows at one distance may be a member.
    pub fn most(&self) -> Option<u64> {
        let gap = self.gaps.filter(|&(least, most)| least < most && least <= PAGE).map(|(least, _)| least);
        self.most.into_iter().chain(gap).min()
    }
}
