//! Cedar tests as messages of the engine protocols. `docs/engines.md` describes them.

mod batch;
mod message;
mod of_suite;
mod of_test;

pub use batch::{Batch, Protocol};
pub use of_suite::batches;
pub use of_test::batch_of;
