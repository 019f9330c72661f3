//! The `precedent` command.

// Cedar allocates a great deal from every thread, which the system allocator handles slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    precedent::main()
}
