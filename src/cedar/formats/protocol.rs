//! Cedar tests as messages of the engine protocols. `docs/engines.md` describes them.

mod batch;
mod message;
mod of_suite;
mod of_test;

pub(crate) use batch::{Batch, Protocol};
pub(crate) use of_suite::batches;
pub(crate) use of_test::batch_of;
