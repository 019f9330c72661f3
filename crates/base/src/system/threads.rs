//! The worker threads on which all loading and deciding happens.

use std::num::NonZeroUsize;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// Cedar's parser, validator and evaluator recurse, and the last two give wrong answers when the
/// stack runs low. This much holds the deepest input that `input::limits` lets through.
const STACK_BYTES: usize = 128 << 20;

/// Each worker reserves its whole stack, so more are only started on request.
const MOST_BY_DEFAULT: usize = 12;

pub fn pool(jobs: Option<NonZeroUsize>) -> Result<ThreadPool, ThreadPoolBuildError> {
    let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    ThreadPoolBuilder::new()
        .num_threads(jobs.map_or_else(|| cores().min(MOST_BY_DEFAULT), NonZeroUsize::get))
        .stack_size(STACK_BYTES)
        .build()
}
