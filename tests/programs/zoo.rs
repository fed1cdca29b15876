//! A program for the tests of `weigh`, which holds objects in each way that Rust can, after much allocating
//! and freeing.
//!
//! Run it as `zoo COUNT`. Each way has a type of its own, and most types get COUNT objects. The program prints the true
//! figures as a line `TYPE,OBJECTS,OBJECT_BYTES,HANDLES` for each type, then an empty line, and waits for its input to
//! end. The tests also depend on the types' names and sizes.

use std::collections::VecDeque;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

trait Shape: Send + Sync {
    fn area(&self) -> u64;

    /// The compiler makes a copy of this default method for each type, which `weigh` must list as repeated code.
    fn describe(&self) -> String {
        format!("an area of {}", self.area())
    }
}

/// Defines a shape for each `NAME WORDS ID`. The id makes each `area` different, so that the compiler can't merge them.
macro_rules! shapes {
    ($($name:ident $words:literal $id:literal),*) => {$(
        struct $name([u64; $words]);

        impl Shape for $name {
            fn area(&self) -> u64 {
                self.0.iter().sum::<u64>() + $id
            }
        }
    )*};
}
shapes!(Circle 2 1, Counted 1 2, Atomic 3 3, Borrowed 4 4, Queued 5 5, Freed 2 6, Global 6 7, Empty 0 8);

/// A shape that holds handles to other shapes.
struct Node([Option<Box<dyn Shape>>; 2]);

impl Shape for Node {
    fn area(&self) -> u64 {
        self.0.iter().flatten().map(|child| child.area()).sum()
    }
}

/// Builds a complete binary tree, which has 2^depth - 1 nodes.
fn tree(depth: u32) -> Box<dyn Shape> {
    Box::new(Node([(); 2].map(|()| (depth > 1).then(|| tree(depth - 1)))))
}

static GLOBAL: Global = Global([1; 6]);

/// Prints one type's true figures, under the name that `weigh` gives its vtable.
fn print_counts<T>(name: &str, objects: usize, handles: usize) {
    println!("zoo::{name} as zoo::Shape,{objects},{},{handles}", size_of::<T>());
}

fn main() {
    // On wasm, the compiler knows that there are no arguments, and would otherwise remove the rest of the program.
    let count: usize = black_box(std::env::args().nth(1)).unwrap().parse().unwrap();

    // This churns the heap. Of twice COUNT circles, half are freed, and the rest are replaced four times over. A prime
    // stride scatters the order. All but one `Freed` are dropped, but their handles stay in the vector's unused part.
    let mut circles = Vec::<Box<dyn Shape>>::new();
    let mut freed = Vec::<Box<dyn Shape>>::new();
    for _ in 0..2 * count {
        circles.push(Box::new(Circle([1; 2])));
        freed.push(Box::new(Freed([1; 2])));
    }
    for step in 0..count {
        drop(circles.swap_remove(step * 7919 % count));
    }
    freed.truncate(1);
    for step in 0..4 * count {
        circles[step * 7919 % count] = Box::new(Circle([2; 2]));
    }

    // Each `Counted` has three handles: two `Rc`s, which point to its reference counts, and a reference to the object.
    let counted: Vec<Rc<dyn Shape>> = (0..count).map(|_| Rc::new(Counted([1])) as _).collect();
    let copies = counted.clone();
    let lent: Vec<&dyn Shape> = counted.iter().map(|shape| &**shape).collect();

    // Another thread allocates these, so they are in another malloc arena.
    let atomic = move || (0..count).map(|_| Arc::new(Atomic([1; 3])) as _).collect::<Vec<Arc<dyn Shape>>>();
    let atomic = std::thread::spawn(atomic).join().unwrap();

    // These objects lie side by side in one allocation.
    let values: Vec<_> = (0..count).map(|_| Borrowed([1; 4])).collect();
    let borrowed: Vec<&dyn Shape> = values.iter().map(|value| value as _).collect();

    // Rotating the queue makes its handles wrap round the end of the buffer.
    let mut queue: VecDeque<Box<dyn Shape>> = (0..count).map(|_| Box::new(Queued([1; 5])) as _).collect();
    queue.rotate_left(count / 3);

    // These handles all point to one static object, or to no memory at all.
    let globals: Vec<&dyn Shape> = vec![&GLOBAL; count];
    let empties: Vec<Box<dyn Shape>> = (0..count).map(|_| Box::new(Empty([])) as _).collect();

    // `black_box` keeps the compiler from removing any of this, or the method `describe`.
    let all = (circles, freed, copies, lent, atomic, borrowed, queue, globals, empties, tree(12));
    black_box(black_box(&all).0[0].describe());

    print_counts::<Circle>("Circle", count, count);
    print_counts::<Counted>("Counted", count, 3 * count);
    print_counts::<Atomic>("Atomic", count, count);
    print_counts::<Borrowed>("Borrowed", count, count);
    print_counts::<Queued>("Queued", count, count);
    print_counts::<Freed>("Freed", 1, 1);
    print_counts::<Global>("Global", 1, count);
    print_counts::<Empty>("Empty", 0, count);
    print_counts::<Node>("Node", 4095, 4095);
    println!();

    for _ in std::io::stdin().lines() {}
    black_box((&all, &counted));
}
