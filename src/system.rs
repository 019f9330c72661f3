//! The operating system's side of a run: threads, child processes, signals and safe writes.

pub(crate) mod children;
pub(crate) mod interrupt;
pub(crate) mod progress;
pub(crate) mod threads;
pub(crate) mod write;
