//! The same objects and handles in either layout: as `dyn`, or with `--cfg thin`, with a table's address in each object.
//! Its arguments are the objects, their words and their handles. It waits for its input to end.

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

#[cfg(not(thin))]
fn handle<const WORDS: usize>() -> &'static dyn Shape {
    Box::leak(Box::new(Thing([1; WORDS])))
}

#[cfg(thin)]
fn handle<const WORDS: usize>() -> &'static (fn(&Thing<WORDS>) -> u64, Thing<WORDS>) {
    Box::leak(Box::new((Thing::area as _, Thing([1; WORDS]))))
}

fn hold<const WORDS: usize>(objects: usize, each: usize) {
    let mut handles = Vec::with_capacity(objects * each);
    (0..objects).for_each(|_| handles.extend(std::iter::repeat_n(handle::<WORDS>(), each)));
    (1..handles.len()).for_each(|at| handles.swap(at, (at.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 20) % at));
    #[cfg(not(thin))]
    println!("{}\n", black_box(&handles)[0].area());
    #[cfg(thin)]
    println!("{}\n", (black_box(&handles)[0].0)(&handles[0].1));
    std::io::stdin().lines().for_each(drop);
    black_box(&handles);
}

fn main() {
    let numbers: Vec<usize> = std::env::args().skip(1).map(|word| word.parse().unwrap()).collect();
    match numbers[..] {
        [objects, 2, each] => hold::<2>(objects, each),
        [objects, 3, each] => hold::<3>(objects, each),
        _ => panic!("give the objects, 2 or 3 words, and the handles of each"),
    }
}
