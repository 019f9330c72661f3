//! The operating system's side of a run: threads, child processes, signals and safe writes.

pub mod children;
pub mod cvc5;
pub mod interrupt;
pub mod progress;
pub mod threads;
pub mod write;
