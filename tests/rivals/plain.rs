//! Runs tree.rs as a plain executable: `plain SIZE SEED PASSES`.

mod tree;

fn main() {
    let numbers: Vec<u64> = std::env::args().skip(1).map(|number| number.parse().unwrap()).collect();
    let mut state = tree::race_setup(numbers[0], numbers[1]);
    for _ in 0..numbers[2] {
        std::hint::black_box(tree::race_run as extern "C" fn(_) -> _)(&mut state);
    }
}
