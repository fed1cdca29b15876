//! Each kind of indirect branch, a number of times that no other has. With an argument, each gets the same time.

use std::any::Any;
use std::hint::black_box;

trait Shape {
    fn area(&self) -> u64;
}

impl Shape for u8 {
    fn area(&self) -> u64 {
        u64::from(*self) * 3
    }
}

impl Shape for u32 {
    fn area(&self) -> u64 {
        u64::from(*self) + 7
    }
}

#[inline(never)]
fn tail_call(shape: &dyn Shape) -> u64 {
    shape.area()
}

#[inline(never)]
fn hoisted(callback: &dyn Fn(u64) -> u64, laps: u64) -> u64 {
    (0..laps).fold(0, |sum, _| callback(sum))
}

#[inline(never)]
fn jump_table(code: u64, value: u64) -> u64 {
    match code {
        0 => value / 3,
        1 => value % 11,
        2 => value.rotate_left(7),
        3 => value ^ (value >> 9),
        4 => value.swap_bytes(),
        5 => value.count_ones().into(),
        _ => 0,
    }
}

/// Optimised, this keeps the GOT's entry in a register. Unoptimised, it keeps it on the stack for the second call.
#[inline(never)]
fn imports(laps: u64) {
    unsafe extern "C" {
        safe fn rand() -> i32;
    }
    for _ in 0..laps {
        rand();
        rand();
    }
}

#[inline(never)]
fn cast(value: &dyn Any) -> u8 {
    *value.downcast_ref().unwrap_or(&0) // the user's cast
}

fn each_kind() {
    let shapes: [&dyn Shape; 2] = black_box([&1u8, &2u32]);
    for lap in 0..black_box(1002) {
        black_box(tail_call(shapes[lap % 2]));
    }
    black_box(hoisted(black_box(&|sum| sum + 1), black_box(1004)));
    for lap in 0..black_box(1006) {
        black_box(jump_table(black_box(lap % 6), lap));
    }
    imports(black_box(1007));
}

/// A branch that is always predicted can run for a second and get no sample, so each step chooses at random.
fn for_a_while<T>(step: impl Fn(usize) -> T) {
    unsafe extern "C" {
        safe fn clock() -> i64;
    }
    let (start, mut state) = (clock(), 1usize);
    while clock() - start < 200_000 {
        for _ in 0..10_000 {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            black_box(step(state >> 33));
        }
    }
}

fn each_kind_for_a_while() {
    let shapes: [&dyn Shape; 2] = black_box([&1u8, &2u32]);
    let callbacks: [&dyn Fn(u64) -> u64; 2] = black_box([&|sum| sum + 1, &|sum| sum + 2]);
    let values: [&dyn Any; 2] = black_box([&1u8, &2u32]);
    for_a_while(|any| tail_call(shapes[any % 2]));
    for_a_while(|any| hoisted(callbacks[any % 2], black_box(2)));
    for_a_while(|any| jump_table(black_box(any as u64 % 6), any as u64));
    for_a_while(|_| imports(black_box(2)));
    for_a_while(|any| cast(values[any % 2]));
}

fn main() {
    if std::env::args().len() > 1 { each_kind_for_a_while() } else { each_kind() }
}
