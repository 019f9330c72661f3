//! From the paths that a user gives to each command's result. Only this module lists the languages.

pub(crate) mod baseline;
pub(crate) mod check;
pub(crate) mod claims;
mod classify;
pub(crate) mod diff;
pub(crate) mod discover;
pub(crate) mod explain;
pub(crate) mod find;
pub(crate) mod history;
pub(crate) mod init;
pub(crate) mod load;
pub(crate) mod mutate;
pub(crate) mod project;
mod projects;
pub(crate) mod provenance;
pub(crate) mod questions;
pub(crate) mod save;
pub(crate) mod test;
pub(crate) mod update;

pub(crate) const DEFAULT_FIXTURE: &str = "authorization.tests.yaml";
pub(crate) const DEFAULT_MANIFEST: &str = "rulegate.yaml";
