//! A program for the tests of `profile`, with one function for each kind of indirect branch.
//!
//! With no argument, it runs each kind a number of times that no other has, so that a test can recognise a site by its
//! count. With any argument, it runs each kind for the same time, to be sampled. The tests depend on the counts, on the
//! functions' names, and on the comment at the end of the line in `cast`.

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

/// Optimised, this is an indirect jump through the vtable, and no call.
#[inline(never)]
fn tail_call(shape: &dyn Shape) -> u64 {
    shape.area()
}

/// Optimised, this loads the target from the vtable before the loop, so the call itself is through a register.
#[inline(never)]
fn hoisted(callback: &dyn Fn(u64) -> u64, laps: u64) -> u64 {
    (0..laps).fold(0, |sum, _| callback(sum))
}

/// The arms do unrelated things, so that the compiler needs a jump table and can't use a table of values.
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

/// Calls the C library through the GOT, which is an indirect call but no dispatch. Optimised, this keeps the GOT's
/// entry in a register. Unoptimised, it keeps it on the stack for the second call.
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

/// A downcast calls `type_id` through the vtable, in code that belongs to the standard library.
#[inline(never)]
fn cast(value: &dyn Any) -> u8 {
    *value.downcast_ref().unwrap_or(&0) // the user's cast
}

/// Runs each kind but the cast an exact number of times. The counts are those of the same kinds in `kinds.cpp`.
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

/// Calls `step` with pseudo-random numbers, for 0.2 s of CPU time. A branch that is always predicted can run for a
/// second and get no sample, so each step chooses its target by the number.
fn for_a_while<T>(step: impl Fn(usize) -> T) {
    unsafe extern "C" {
        safe fn clock() -> i64;
    }
    const DURATION_MICROS: i64 = 200_000;

    let start = clock();
    let mut state = 1usize;
    while clock() - start < DURATION_MICROS {
        for _ in 0..10_000 {
            // This is a linear congruential generator, whose high bits are the most random.
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            black_box(step(state >> 33));
        }
    }
}

fn each_kind_for_a_while() {
    let shapes: [&dyn Shape; 2] = black_box([&1u8, &2u32]);
    let callbacks: [&dyn Fn(u64) -> u64; 2] = black_box([&|sum| sum + 1, &|sum| sum + 2]);
    let values: [&dyn Any; 2] = black_box([&1u8, &2u32]);
    for_a_while(|random| tail_call(shapes[random % 2]));
    for_a_while(|random| hoisted(callbacks[random % 2], black_box(2)));
    for_a_while(|random| jump_table(black_box(random as u64 % 6), random as u64));
    for_a_while(|_| imports(black_box(2)));
    for_a_while(|random| cast(values[random % 2]));
}

fn main() {
    if std::env::args().len() > 1 { each_kind_for_a_while() } else { each_kind() }
}
