//! Allocates and frees one kind of object, which its argument names, for long enough to be sampled.

use std::hint::black_box;
use std::pin::Pin;
use std::sync::Arc;

trait Shape {
    fn area(&self) -> u64;
}

struct Circle([u64; 3]);

impl Shape for Circle {
    fn area(&self) -> u64 {
        self.0[0]
    }
}

#[inline(never)]
fn boxed(seed: u64) {
    let shape = black_box(Box::new(Circle([seed; 3])) as Box<dyn Shape>);
    black_box(shape.area());
}

#[inline(never)]
fn shared(seed: u64) {
    let shape = black_box(Arc::new(Circle([seed; 3])) as Arc<dyn Shape>);
    black_box(shape.area());
}

/// The boxes are freed within the drop of their vector.
#[inline(never)]
fn owned(seed: u64) {
    let shapes: Vec<_> = (0..32).map(|_| Box::new(Circle([seed; 3])) as Box<dyn Shape>).collect();
    black_box(shapes);
}

#[inline(never)]
fn closure(seed: u64) {
    let callback = black_box(Box::new(move || seed + 1) as Box<dyn FnOnce() -> u64>);
    black_box(callback());
}

#[inline(never)]
fn future(seed: u64) {
    let future: Pin<Box<dyn Future<Output = u64>>> = Box::pin(async move { seed + 1 });
    drop(black_box(future));
}

#[inline(never)]
fn vector(seed: u64) {
    black_box(vec![Circle([seed; 3])]);
}

/// The `unwrap` brings in the vtable of `dyn Debug` for a type of the same size as the box.
#[inline(never)]
fn plain(seed: u64) {
    black_box(Box::new([seed; 3]));
    black_box(Ok::<(), [u64; 3]>(())).unwrap();
}

fn main() {
    unsafe extern "C" {
        safe fn clock() -> i64;
    }
    const DURATION_MICROS: i64 = 250_000;

    let step = match std::env::args().nth(1).unwrap().as_str() {
        "boxed" => boxed,
        "shared" => shared,
        "owned" => owned,
        "closure" => closure,
        "future" => future,
        "vector" => vector,
        _ => plain,
    };
    while clock() < DURATION_MICROS {
        (0..10_000).for_each(step);
    }
}
