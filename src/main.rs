//! The `vtable-bench` program. All of its code is in the library, so that `cargo bench` can run it too.

fn main() -> std::process::ExitCode {
    vtable_bench::main()
}
