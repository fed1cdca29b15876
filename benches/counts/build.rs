//! Tells gungraun that the bench is its own runner, so that the user need not install `gungraun-runner`.

fn main() {
    println!("cargo::rustc-env=GUNGRAUN_RUNNER=/proc/self/exe");
}
