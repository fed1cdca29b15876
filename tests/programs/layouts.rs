//! A program for the tests of `weigh`, which holds the same objects and handles in each of three layouts. The
//! difference in memory is what `weigh` has to predict.
//!
//! Run it as `layouts LAYOUT HOLDER WORDS OBJECTS`:
//!
//! - LAYOUT is `fat` for `dyn` handles, `thin` for objects that start with a pointer in place of a vptr, or `plain` for
//!   neither.
//! - HOLDER is `box`, `rc`, `cell` for `Rc<RefCell<_>>`, `mutex` for `Arc<Mutex<_>>`, or `rwlock`. With `mixed-box` or
//!   `mixed-rc`, the program also has a cell for the same trait.
//! - WORDS is the size of each object, which is 2 or 3.
//!
//! It prints an empty line when it is ready, and then waits for its input to end.

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::{Arc, Mutex, RwLock};

/// Defines a trait for each holder, so that the program says which holder goes with which trait.
macro_rules! shapes {
    ($($shape:ident $thing:ident $id:literal),*) => {$(
        trait $shape {
            #[allow(dead_code, reason = "it only has to be in the vtable")]
            fn area(&self) -> u64;
        }

        struct $thing<const WORDS: usize>([u64; WORDS]);

        impl<const WORDS: usize> $shape for $thing<WORDS> {
            fn area(&self) -> u64 {
                self.0[WORDS - 1] + $id
            }
        }
    )*};
}
shapes!(Owned OwnedThing 1, Counted CountedThing 2, Borrowed CellThing 3, Locked MutexThing 4, Read RwLockThing 5);
shapes!(Mixed MixedThing 6);

/// Makes the handles, and keeps them until the input ends.
fn hold<Handle>(count: usize, make: impl Fn() -> Handle) {
    let mut handles = Vec::from_iter((0..count).map(|_| make()));

    // This shuffles the handles, with a multiplicative hash in place of random numbers.
    for index in 1..handles.len() {
        let hash = index.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 20;
        handles.swap(index, hash % index);
    }

    black_box(&handles);
    println!();
    for _ in std::io::stdin().lines() {}
    black_box(&handles);
}

/// Holds the objects that `$value` makes, each wrapped by `$wrap`. In the fat layout, the handles have the type `$fat`.
macro_rules! hold_in_layout {
    ($layout:expr, $count:expr, $value:expr, $fat:ty, |$object:ident| $wrap:expr) => {
        match $layout {
            "fat" => hold($count, || -> $fat {
                let $object = $value;
                $wrap
            }),
            "thin" => hold($count, || {
                let $object = (&0u8, $value);
                $wrap
            }),
            _ => hold($count, || {
                let $object = $value;
                $wrap
            }),
        }
    };
}

fn run<const WORDS: usize>(layout: &str, holder: &str, count: usize) {
    // These zeros look like the state of a cell or a lock, so the objects' contents don't give the holder away.
    let words = [0; WORDS];
    match holder {
        "box" => hold_in_layout!(layout, count, OwnedThing(words), Box<dyn Owned>, |thing| Box::new(thing)),
        "rc" => hold_in_layout!(layout, count, CountedThing(words), Rc<dyn Counted>, |thing| Rc::new(thing)),
        "cell" => hold_in_layout!(layout, count, CellThing(words), Rc<RefCell<dyn Borrowed>>, |thing| {
            Rc::new(RefCell::new(thing))
        }),
        "mutex" => hold_in_layout!(layout, count, MutexThing(words), Arc<Mutex<dyn Locked>>, |thing| {
            Arc::new(Mutex::new(thing))
        }),
        "mixed-box" => {
            hold_in_layout!(layout, count, CellThing(words), Box<dyn Borrowed>, |thing| Box::new(thing))
        }
        "mixed-rc" => {
            let _cell: Rc<RefCell<dyn Mixed>> = black_box(Rc::new(RefCell::new(MixedThing(words))));
            hold_in_layout!(layout, count, MixedThing(words), Rc<dyn Mixed>, |thing| Rc::new(thing))
        }
        _ => hold_in_layout!(layout, count, RwLockThing(words), Arc<RwLock<dyn Read>>, |thing| {
            Arc::new(RwLock::new(thing))
        }),
    }
}

fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [layout, holder, words, count] = &arguments[..] else { panic!("give LAYOUT HOLDER WORDS OBJECTS") };
    let count = count.parse().unwrap();
    if words == "2" { run::<2>(layout, holder, count) } else { run::<3>(layout, holder, count) }
}
