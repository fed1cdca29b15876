//! All that the instruments know of the code that they run.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::native::{self, Kernel};

/// Which of the things that a subject can do with its items. Many can do only one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Task(pub usize);

pub trait Subject {
    fn items(&self) -> usize;
    /// At how many addresses this process has its code.
    fn placements(&self) -> usize;
    /// Panics unless `items` are some of its own.
    fn call(&mut self, task: Task, placement: usize, items: Range<usize>) -> Call<'_>;
    /// What one lap over `items` adds to the checksum, if that can be worked out another way.
    fn expected(&self, task: Task, items: Range<usize>) -> Option<u64>;
    /// The part of the checksum that calls have left in the objects.
    fn left_in_objects(&self) -> u64 {
        0
    }
    fn regions(&self) -> Regions {
        Regions::default()
    }
}

/// The addresses of a subject's data, by which the tracer labels loads.
#[derive(Default)]
pub struct Regions {
    pub handles: Range<u64>,
    pub objects: Vec<Range<u64>>,
}

/// A kernel, and the items to give it, which it borrows from its subject.
pub struct Call<'a> {
    kernel: Kernel,
    items: *const c_void,
    count: usize,
    take_rest: extern "C" fn() -> u64,
    subject: PhantomData<&'a mut ()>,
}

impl Call<'_> {
    /// # Safety
    /// The kernel may run on these items, any number of times, for as long as the call lives.
    pub unsafe fn new(kernel: Kernel, items: *const c_void, count: usize) -> Self {
        extern "C" fn nothing() -> u64 {
            0
        }
        assert!(count > 0, "a kernel needs an item");
        Self { kernel, items, count, take_rest: nothing, subject: PhantomData }
    }

    /// For a kernel that leaves a part of its checksum where all subjects do.
    pub fn with_rest(self, take_rest: extern "C" fn() -> u64) -> Self {
        Self { take_rest, ..self }
    }

    /// Returns the checksum.
    pub fn run(&self, laps: usize) -> u64 {
        assert!(laps > 0, "a kernel needs a lap");
        // SAFETY: `new` was promised this.
        unsafe { (self.kernel)(self.items, self.count, laps) }.wrapping_add((self.take_rest)())
    }

    /// For an instrument that enters the kernel in its own way.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    pub fn parts(&self) -> (Kernel, *const c_void, usize) {
        (self.kernel, self.items, self.count)
    }

    /// As `run`, where callgrind counts it.
    pub fn run_counted(&self, laps: usize) -> u64 {
        assert!(laps > 0, "a kernel needs a lap");
        // SAFETY: as in `run`.
        let sum = unsafe { native::counted(self.kernel, self.items, self.count, laps) };
        sum.wrapping_add((self.take_rest)())
    }
}
