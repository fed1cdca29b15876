//! A program for the tests of `weigh`, which holds the same objects and handles in either layout.
//!
//! By default a handle is a `&dyn Shape`, a fat pointer. With `--cfg thin`, a handle is one word, and each object
//! starts with a function pointer that stands for a vptr. The difference in memory is what `weigh` has to predict.
//!
//! Run it as `layouts OBJECTS WORDS HANDLES`, with 2 or 3 words in each object, and that many handles to each. It
//! prints an empty line when it is ready, and then waits for its input to end.

use std::hint::black_box;

struct Thing<const WORDS: usize>([u64; WORDS]);

trait Shape {
    fn area(&self) -> u64;
}

impl<const WORDS: usize> Shape for Thing<WORDS> {
    fn area(&self) -> u64 {
        self.0[0]
    }
}

/// Allocates an object, and returns a fat pointer to it.
#[cfg(not(thin))]
fn handle<const WORDS: usize>() -> &'static dyn Shape {
    Box::leak(Box::new(Thing([1; WORDS])))
}

/// Allocates an object together with its method's address, and returns a thin pointer to the pair.
#[cfg(thin)]
fn handle<const WORDS: usize>() -> &'static (fn(&Thing<WORDS>) -> u64, Thing<WORDS>) {
    Box::leak(Box::new((Thing::area as _, Thing([1; WORDS]))))
}

/// Builds the objects and their handles, and keeps them until the input ends.
fn hold<const WORDS: usize>(objects: usize, handles_per_object: usize) {
    let mut handles = Vec::with_capacity(objects * handles_per_object);
    for _ in 0..objects {
        handles.extend(std::iter::repeat_n(handle::<WORDS>(), handles_per_object));
    }

    // This shuffles the handles, with a multiplicative hash in place of random numbers.
    for index in 1..handles.len() {
        let hash = index.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 20;
        handles.swap(index, hash % index);
    }

    // One call keeps the method in the executable. The second newline says that the program is ready.
    #[cfg(not(thin))]
    println!("{}\n", black_box(&handles)[0].area());
    #[cfg(thin)]
    println!("{}\n", (black_box(&handles)[0].0)(&handles[0].1));

    for _ in std::io::stdin().lines() {}
    black_box(&handles);
}

fn main() {
    let numbers: Vec<usize> = std::env::args().skip(1).map(|word| word.parse().unwrap()).collect();
    match numbers[..] {
        [objects, 2, handles] => hold::<2>(objects, handles),
        [objects, 3, handles] => hold::<3>(objects, handles),
        _ => panic!("give the objects, 2 or 3 words, and the handles of each"),
    }
}
