fn main() {
    // The bench is its own gungraun runner.
    println!("cargo::rustc-env=GUNGRAUN_RUNNER=/proc/self/exe");
}
