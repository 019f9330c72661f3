//! Cedar: its files and test formats, on top of the official engine.

pub(crate) mod analysis;
pub(crate) mod engine;
pub(crate) mod formats;
pub(crate) mod init;
mod language;
pub(crate) mod load;
pub(crate) mod official;
pub(crate) mod syntax;

pub(crate) use analysis::compare::Versions;
pub(crate) use analysis::lint::lint;
pub(crate) use analysis::search::assumptions::check_facts;
