//! A corpus on disk. `docs/corpus.md` describes it.

mod layout;
mod provenance;
mod read;
mod save;

pub(super) use layout::{path_of, suite_of};
pub(super) use provenance::ALL_GENERATED;
pub use provenance::is_generated_test;
pub use read::as_written;
pub(super) use read::{Expectations, Stored, is_generated, read, read_one};
pub use save::{KNOWN, PAGE, Saved};
pub(super) use save::{check_apart, check_replaceable, write, write_with};
