//! Each kind of indirect branch, a number of times that no other has. With an argument, it goes on for a second.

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

fn main() {
    unsafe extern "C" {
        safe fn clock() -> i64;
    }
    each_kind();
    while std::env::args().len() > 1 && clock() < 1_000_000 {
        each_kind();
        for _ in 0..black_box(1000) {
            black_box(cast(black_box(&1u8)));
        }
    }
}
