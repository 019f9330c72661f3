//! Results as one page that works offline. `page` builds any page; the rest fill one in.

pub(super) mod code;
pub(super) mod diff;
mod failures;
mod grids;
mod listings;
mod mutants;
pub(super) mod page;
mod policies;
mod results;
mod run;
pub(super) mod table;
pub(super) mod text;

pub(crate) use run::page;
