//! Holds objects in each way that Rust can, after much allocating and freeing. It prints each type's objects, size and
//! handles, and waits for its input to end.

use std::collections::VecDeque;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

trait Shape: Send + Sync {
    fn area(&self) -> u64;

    fn describe(&self) -> String {
        format!("an area of {}", self.area())
    }
}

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

struct Node([Option<Box<dyn Shape>>; 2]);

impl Shape for Node {
    fn area(&self) -> u64 {
        self.0.iter().flatten().map(|child| child.area()).sum()
    }
}

fn tree(depth: u32) -> Box<dyn Shape> {
    Box::new(Node([(); 2].map(|()| (depth > 1).then(|| tree(depth - 1)))))
}

static GLOBAL: Global = Global([1; 6]);

fn tell<T>(name: &str, objects: usize, handles: usize) {
    println!("zoo::{name} as zoo::Shape,{objects},{},{handles}", size_of::<T>());
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let (mut circles, mut freed) = (Vec::<Box<dyn Shape>>::new(), Vec::<Box<dyn Shape>>::new());
    for _ in 0..2 * n {
        circles.push(Box::new(Circle([1; 2])));
        freed.push(Box::new(Freed([1; 2])));
    }
    (0..n).for_each(|step| drop(circles.swap_remove(step * 7919 % n)));
    freed.truncate(1);
    (0..4 * n).for_each(|step| circles[step * 7919 % n] = Box::new(Circle([2; 2])));

    let counted: Vec<Rc<dyn Shape>> = (0..n).map(|_| Rc::new(Counted([1])) as _).collect();
    let copies = counted.clone();
    let lent: Vec<&dyn Shape> = counted.iter().map(|each| &**each).collect();
    let atomic = move || (0..n).map(|_| Arc::new(Atomic([1; 3])) as _).collect::<Vec<Arc<dyn Shape>>>();
    let atomic = std::thread::spawn(atomic).join().unwrap();
    let values: Vec<_> = (0..n).map(|_| Borrowed([1; 4])).collect();
    let borrowed: Vec<&dyn Shape> = values.iter().map(|each| each as _).collect();
    let mut queue: VecDeque<Box<dyn Shape>> = (0..n).map(|_| Box::new(Queued([1; 5])) as _).collect();
    queue.rotate_left(n / 3);
    let globals: Vec<&dyn Shape> = vec![&GLOBAL; n];
    let empties: Vec<Box<dyn Shape>> = (0..n).map(|_| Box::new(Empty([])) as _).collect();
    let all = (circles, freed, copies, lent, atomic, borrowed, queue, globals, empties, tree(12));
    black_box(black_box(&all).0[0].describe());

    tell::<Circle>("Circle", n, n);
    tell::<Counted>("Counted", n, 3 * n);
    tell::<Atomic>("Atomic", n, n);
    tell::<Borrowed>("Borrowed", n, n);
    tell::<Queued>("Queued", n, n);
    tell::<Freed>("Freed", 1, 1);
    tell::<Global>("Global", 1, n);
    tell::<Empty>("Empty", 0, n);
    tell::<Node>("Node", 4095, 4095);
    println!();
    std::io::stdin().lines().for_each(drop);
    black_box((&all, &counted));
}
