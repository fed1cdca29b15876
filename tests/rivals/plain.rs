//! Runs the rival in `tree.rs` as a plain executable, with none of the race's code: `plain SIZE SEED PASSES`.

mod tree;

fn main() {
    let numbers: Vec<u64> = std::env::args().skip(1).map(|number| number.parse().unwrap()).collect();
    let mut state = tree::race_setup(numbers[0], numbers[1]);

    // A call through an opaque pointer keeps `race_run` a function of its own, whose instructions callgrind can count.
    let run: extern "C" fn(&mut _) -> u64 = tree::race_run;
    for _ in 0..numbers[2] {
        std::hint::black_box(run)(&mut state);
    }
}
